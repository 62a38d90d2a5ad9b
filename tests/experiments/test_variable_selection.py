import numpy as np
import pytest
from scipy import stats

import selbias
from selbias.errors import InputError
from selbias.experiments.variable_selection import VariableSelection
from tests.agreement import agrees, assert_matches_theory, row

# From an independent implementation that draws every row: (mean, MCSE) of each outcome.
OUTCOMES = "validation", "truth", "optimism", "n_selected"
REFERENCE = {
    "full": [(1.29226, 0.002), (1.28878, 0.00071), (-0.00347825, 0.0018), (10, 0)],
    "marginal": [(1.05891, 0.0016), (1.28152, 0.001), (0.222613, 0.0017), (5.19932, 0.0073)],
    "sequential": [(1.0087, 0.0015), (1.2799, 0.001), (0.271194, 0.0017), (5.0773, 0.0071)],
    "forward": [(0.963141, 0.0015), (1.25953, 0.001), (0.296387, 0.0017), (5.1516, 0.0077)],
    "backward": [(0.964544, 0.0015), (1.22503, 0.00091), (0.260483, 0.0017), (5.56963, 0.0072)],
    "exhaustive": [(0.957364, 0.0014), (1.24131, 0.00095), (0.283944, 0.0017), (5.36043, 0.0074)],
}


def run(runs=5000, **settings):
    return selbias.run(VariableSelection(**settings), runs=runs, workers=1)


def test_the_defaults_match_the_reference_and_theory():
    result = run()
    for strategy, values in REFERENCE.items():
        for outcome, value in zip(OUTCOMES, values, strict=True):
            assert agrees(result, outcome, *value, level=strategy), (outcome, strategy)
    assert not agrees(result, "truth", *REFERENCE["backward"][1], level="exhaustive")
    assert_matches_theory(result)
    assert not result.summary.heavy_tailed.any()


@pytest.mark.parametrize(
    "settings",
    [
        {"correlation": -0.7, "noise": 2, "n_validation": 3, "n_test": 1},
        {"n_relevant": 0, "n_train": 20},
        {"threshold": 0.05},
        {"n_relevant": 5},
        {"effect": 0, "n_train": 10**7},
    ],
)
def test_other_populations_match_theory(settings):
    assert_matches_theory(run(n_variables=5, **settings))


def test_screening_by_significance_fools_the_f_test_on_pure_noise():
    result = run(500, n_train=100, n_variables=50, n_relevant=0, strategies=("full", "significant"))
    assert row(result, "f_rejects", "full").low < 0.08
    assert row(result, "f_rejects", "significant").low > 0.8


def test_outcomes_hang_together_in_every_run(rng):
    found = VariableSelection(n_variables=4, n_relevant=1, n_train=12).simulate(rng, 500)
    for strategy, validation in found["validation"].items():
        assert (found["validation"]["exhaustive"] <= validation * (1 + 1e-5)).all()
        claimed = found["train"][strategy] if strategy == "significant" else validation
        assert (found["optimism"][strategy] == found["truth"][strategy] - claimed).all()
        assert (found["gap"][strategy] == found["test"][strategy] - claimed).all()
        assert (found["test"][strategy] != validation).all()
        k, r_squared = found["n_selected"][strategy], found["r_squared"][strategy]
        statistic = r_squared / np.maximum(k, 1) / ((1 - r_squared) / (11 - k))
        assert (found["f_rejects"][strategy] == (stats.f.sf(statistic, k, 11 - k) < 0.05)).all()
    assert (np.diff(list(found["train_by_size"].values()), axis=0) <= 0).all()


def test_a_huge_sample_keeps_the_digits_that_its_tiny_excess_needs(rng):
    truth = VariableSelection(n_train=10**7, strategies=("full",)).simulate(rng, 100)["truth"]
    assert len(np.unique(truth["full"])) == 100


def test_the_least_noise_that_is_allowed_still_matches_theory():
    assert_matches_theory(run(2000, n_variables=4, noise=1.6e-4))


def test_a_nearly_saturated_fit_gets_no_interval():
    result = run(1000, n_train=12)
    assert row(result, "truth", "full").heavy_tailed
    assert np.isnan(row(result, "truth", "full").exact)
    assert not row(result, "train", "full").heavy_tailed
    curves = {
        each for each in VariableSelection(n_train=12).heavy_tailed() if "truth_by_size" in each
    }
    assert curves == {("truth_by_size", size) for size in range(4, 11)}
    assert not result.summary.failed.any()


def test_explain_tells_the_run_that_was_simulated():
    experiment = VariableSelection()
    found = experiment.simulate(np.random.default_rng(0), 4)
    story = experiment.explain(np.random.default_rng(0), 4, 2)
    assert list(story["errors"].table["test"]) == [each[2] for each in found["test"].values()]
    sizes = [names.count("x") for names in story["choices"].table["variables"]]
    assert sizes == [each[2] for each in found["n_selected"].values()]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_variables": 21}, r"Leave it out with strategies=\[full,marginal,.*,significant\]"),
        ({"n_train": 11}, "needs 12 training rows"),
        ({"n_relevant": 11}, "exceeds n_variables=10"),
        ({"noise": 1e-6}, "lost in rounding"),
        ({"strategies": ["full"], "threshold": 0.1}, "Add significant to strategies"),
        ({"strategies": []}, "at least one"),
        ({"strategies": ["full", "full"]}, "only once"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        VariableSelection.parse(settings)
