import numpy as np
import pytest
from numpy.polynomial import Polynomial
from numpy.testing import assert_allclose
from scipy.stats import ks_2samp

import selbias
from selbias.errors import InputError
from selbias.experiments.cross_validation import CrossValidation
from selbias.models import targets
from selbias.theory.linear_errors import true_error
from tests.agreement import agrees, assert_matches_theory, row, told

# From an independent implementation: (mean, MCSE) of each outcome.
OUTCOMES = "estimate", "truth", "optimism"
REFERENCE = {
    "training": [(0.817914, 0.0017), (1.22876, 0.0011), (0.410844, 0.0019)],
    "holdout": [(1.02192, 0.0035), (1.19611, 0.0016), (0.174187, 0.0036)],
    "subsampling": [(1.0997, 0.0021), (1.10547, 0.00094), (0.00576632, 0.0023)],
    "kfold": [(1.06721, 0.0021), (1.11816, 0.0011), (0.0509575, 0.0024)],
    "loo": [(1.06162, 0.002), (1.1181, 0.0011), (0.0564894, 0.0023)],
    "bootstrap": [(1.14086, 0.0022), (1.09839, 0.00086), (-0.0424762, 0.0023)],
    "boot632": [(1.0565, 0.002), (1.11619, 0.001), (0.0596907, 0.0023)],
    "nested": [(1.13638, 0.0023), (1.11816, 0.0011), (-0.0182163, 0.0025)],
}
LIKELIHOOD = {"problem": "polynomial", "problem.metric": "log_likelihood"}
CONSTANT = {"problem.max_degree": 0}
WITHOUT_SINGLE_ROWS = ("training", "holdout", "kfold", "kfold_1se", "nested")


def run(settings, runs):
    return selbias.run(CrossValidation.parse(settings), runs=runs, workers=1)


def test_the_defaults_match_the_reference_and_theory():
    result = run({}, 2000)
    for scheme, values in REFERENCE.items():
        for outcome, value in zip(OUTCOMES, values, strict=True):
            assert agrees(result, outcome, *value, level=scheme), (outcome, scheme)
    assert not agrees(result, "optimism", *REFERENCE["kfold"][2], level="nested")
    assert_matches_theory(result)
    assert row(result, "size", "training").mean == 10
    assert not result.summary.heavy_tailed.any()


def test_one_candidate_matches_theory_though_it_lacks_a_relevant_variable():
    problem = {"min_variables": 2, "max_variables": 2, "correlation": 0.5}
    result = run({"n_samples": 23, "n_folds": 4, "n_resamples": 5, "problem": problem}, 10_000)
    assert_matches_theory(result)
    known = result.summary.query("outcome == 'estimate'").dropna(subset="exact")
    unknown = {"jackknife", "bootstrap", "boot632", "boot632plus"}
    assert set(known.level) == set(result.summary.level) - unknown
    assert (result.summary.query("outcome == 'regret'").exact == 0).all()
    assert not agrees(result, "estimate", row(result, "truth", "kfold").exact, level="kfold")


def is_condensed(cell):
    return cell.problem.condenses(cell._splitting)


def test_a_condensed_sample_matches_theory():
    problem = {"min_variables": 1, "max_variables": 1, "correlation": 0.5}
    settings = {"n_samples": 64, "n_folds": 3, "schemes": WITHOUT_SINGLE_ROWS, "problem": problem}
    assert is_condensed(CrossValidation.parse(settings))
    result = run(settings, 20_000)
    assert result.summary.query("outcome == 'estimate'").exact.notna().all()
    assert_matches_theory(result)
    assert not agrees(result, "estimate", row(result, "truth", "kfold").exact, level="kfold")


@pytest.mark.parametrize(("n_samples", "alike"), [(82, True), (94, False)])
def test_a_condensed_sample_gives_every_outcome_the_distribution_of_drawn_rows(
    rng, n_samples, alike
):
    settings = {"n_folds": 3, "problem": {"n_variables": 2, "n_relevant": 1, "effect": 0.3}}
    condensed = CrossValidation(n_samples=n_samples, schemes=WITHOUT_SINGLE_ROWS, **settings)
    by_rows = CrossValidation(n_samples=82, schemes=(*WITHOUT_SINGLE_ROWS, "loo"), **settings)
    assert is_condensed(condensed)
    assert not is_condensed(by_rows)

    runs = 8000
    ours, plain = condensed.simulate(rng, runs), by_rows.simulate(rng, runs)
    pairs = [(ours[name][level], plain[name][level]) for name in ours for level in ours[name]]
    p_values = ks_2samp(*np.array(pairs, float).swapaxes(0, 1), axis=1, method="asymp").pvalue
    assert (p_values.min() * len(pairs) > 1e-4) == alike
    covered = np.array([ours["covered"]["kfold"], plain["covered"]["kfold"]])
    assert np.ptp(covered.mean(axis=1)) < 4 * np.sqrt(2 * covered.var() / runs) or not alike


def test_the_truth_of_a_linear_fit_is_its_distance_from_the_population():
    problem = {"n_variables": 4, "noise": 2, "correlation": 0.6, "max_variables": 2}
    cell = CrossValidation(n_samples=8, schemes=("loo",), problem=problem)
    rows = cell.problem.population().first(2).draw(np.random.default_rng(1), 8, 1)[..., 0].T
    covariance = 0.6 ** np.abs(np.subtract.outer(range(4), range(4)))
    for size, truth in enumerate(told(cell, 1, 0)[1]["candidates"].truth):
        intercept, *slopes = np.linalg.lstsq(rows[:, : size + 1], rows[:, -1])[0]
        miss = np.pad(slopes, (0, 4 - size)) - [0.5, 0.5, 0.5, 0]
        assert_allclose(truth, 4 + intercept**2 + miss @ covariance @ miss)


def test_the_truth_of_a_polynomial_is_its_mean_loss_along_the_curve():
    rng, grid = np.random.default_rng(1), (np.arange(20_000) + 0.5) / 20_000
    x = rng.random((20, 1))
    y = targets.observe(rng, "sine", 0.3, x, 1)
    problem = {"kind": "polynomial", "min_degree": 2, "max_degree": 5}
    cell = CrossValidation(n_samples=20, schemes=("loo",), problem=problem)
    for degree, truth in zip(range(2, 6), told(cell, 1, 0)[1]["candidates"].truth, strict=True):
        miss = Polynomial.fit(x[:, 0], y[:, 0], degree)(grid) - np.sin(2 * np.pi * grid)
        assert_allclose(truth, 0.09 + np.mean(miss**2), rtol=1e-6)


@pytest.mark.parametrize(("n_samples", "plain"), [(40, 0.5961), (100, 0.7924), (400, 0.8689)])
def test_the_usual_interval_covers_too_rarely(n_samples, plain):
    """The plain values are from 10,000 runs of `np.linalg.solve` on each training set."""
    problem = {"n_variables": 20, "min_variables": 20}
    result = run({"n_samples": n_samples, "schemes": "kfold", "problem": problem}, 2000)
    assert agrees(result, "covered", plain, np.sqrt(plain * (1 - plain) / 10_000), level="kfold")


@pytest.mark.parametrize("settings", [{"problem.max_variables": 0}, LIKELIHOOD | CONSTANT])
def test_the_usual_interval_keeps_its_promise_for_a_constant(settings):
    result = run(settings | {"n_samples": 1000, "schemes": "kfold", "confidence": 0.7}, 2000)
    assert agrees(result, "covered", 0.7, level="kfold")


@pytest.mark.parametrize(("effect", "gains"), [(0, True), (0.5, False), (3, True)])
def test_the_simpler_choice_gains_unless_it_drops_a_real_effect(rng, effect, gains):
    cell = CrossValidation(schemes=("kfold", "kfold_1se"), problem={"effect": effect})
    found = cell.simulate(rng, 2000)
    assert (found["size"]["kfold_1se"] <= found["size"]["kfold"]).all()
    gain = found["truth"]["kfold"] - found["truth"]["kfold_1se"]
    assert (gain.mean() if gains else -gain.mean()) > 4 * gain.std() / np.sqrt(2000)
    assert found["covered"]["kfold"].dtype == bool


def test_leaving_one_out_estimates_the_likelihood_of_a_fit_to_one_row_fewer():
    settings = LIKELIHOOD | {"problem.min_degree": 1, "problem.max_degree": 1, "schemes": "loo"}
    truth = row(run(settings | {"n_samples": 29}, 20_000), "truth", "loo")
    result = run(settings | {"n_samples": 30}, 20_000)
    assert agrees(result, "estimate", truth.mean, truth.mcse, level="loo")


@pytest.mark.parametrize(("settings", "sign"), [({"problem": "polynomial"}, 1), (LIKELIHOOD, -1)])
def test_optimism_flatters_by_either_metric(rng, settings, sign):
    found = CrossValidation.parse(settings | {"problem.min_degree": 2}).simulate(rng, 64)
    assert np.median(found["optimism"]["training"]) > 0
    assert (found["size"]["training"] == 9).all()
    for scheme, optimism in found["optimism"].items():
        assert (optimism == sign * (found["truth"][scheme] - found["estimate"][scheme])).all()
        assert (found["squared_error"][scheme] == optimism**2).all()
        assert (found["regret"][scheme] >= 0).all()


@pytest.mark.parametrize(
    "settings",
    [
        {"n_samples": 21},
        {"n_samples": 21, "n_folds": 21},
        {"n_samples": 37, "problem": "polynomial", "problem.max_degree": 20},
        {"n_samples": 19, **LIKELIHOOD},
    ],
)
def test_the_smallest_samples_give_finite_numbers_and_sane_choices(rng, settings):
    found = CrossValidation.parse(settings | {"n_resamples": 10}).simulate(rng, 200)
    assert np.isfinite([each for levels in found.values() for each in levels.values()]).all()
    # The constant alone is tame, and no winner's estimate is worse than its own.
    assert all(abs(each).max() < 20 for name, each in found["estimate"].items() if name != "nested")


def test_wild_polynomials_are_declared_but_not_the_best_estimate():
    heavy = CrossValidation(problem="polynomial").heavy_tailed()
    assert {("truth", "kfold"), ("squared_error", "loo"), ("estimate", "nested")} <= set(heavy)
    assert ("estimate", "kfold") not in heavy
    alone = CrossValidation(problem={"kind": "polynomial", "min_degree": 9}).heavy_tailed()
    assert ("estimate", "kfold") in alone
    assert ("estimate", "training") not in alone


@pytest.mark.parametrize(
    ("settings", "heavy"),
    [
        ({"n_samples": 30}, set()),
        ({"n_samples": 28}, {"squared_error"}),  # A fold's fit has 15 rows to spare, not 17.
        ({"n_samples": 20}, {"estimate", "optimism", "squared_error"}),
        ({"n_samples": 18}, {"estimate", "truth", "optimism", "squared_error"}),
    ],
)
def test_one_linear_model_is_heavy_tailed_by_the_rows_it_has_to_spare(settings, heavy):
    cell = CrossValidation.parse(settings | {"problem.min_variables": 10, "schemes": "kfold"})
    assert {outcome for outcome, _ in cell.heavy_tailed()} == heavy


def test_a_polynomial_needs_twice_the_rows_for_its_squared_error():
    problem = {"kind": "polynomial", "max_degree": 4}
    heavy = CrossValidation(schemes=("kfold",), problem=problem).heavy_tailed()
    assert heavy == [("squared_error", "kfold")]


def test_unequal_folds_each_see_the_error_of_their_own_fit():
    cell = CrossValidation(
        n_samples=23, n_folds=4, schemes=("kfold",), problem={"min_variables": 10}
    )
    expected = (18 * true_error(17, 10) + 5 * true_error(18, 10)) / 23
    assert cell.exact()["estimate"]["kfold"] == pytest.approx(expected)


def test_the_smallest_fit_sets_the_precision(rng):
    def is_single(**settings):
        truth = CrossValidation(n_samples=30, **settings).simulate(rng, 8)["truth"]["loo"]
        return (truth == truth.astype(np.float32)).all()

    assert is_single(schemes=("loo",))
    assert not is_single(schemes=("loo", "kfold"), n_folds=2)


def test_explain_tells_the_run_that_was_simulated():
    found, tables = told(CrossValidation(problem="polynomial"), 4, 2)
    for column, outcome in [("degree", "size"), ("estimate", "estimate"), ("truth", "truth")]:
        assert list(tables["winners"][column]) == list(found[outcome].values())
    assert tables["candidates"].loo.min() == found["estimate"]["loo"]
    assert tables["candidates"].truth[found["size"]["loo"]] == found["truth"]["loo"]


@pytest.mark.parametrize(
    "problem",
    [{"problem.min_variables": 2}, LIKELIHOOD, {"n_samples": 900, "schemes": WITHOUT_SINGLE_ROWS}],
)
def test_the_folds_of_a_story_add_up_to_its_estimates(problem):
    found, tables = told(CrossValidation.parse({"n_folds": 7, **problem}), 4, 2)
    folds = dict(list(tables["folds"].groupby("scheme")))
    assert list(folds) == ["kfold", "nested"]
    for scheme, rows in folds.items():
        assert list(rows["fold"]) == [1, 2, 3, 4, 5, 6, 7]
        assert [*rows["start"], problem.get("n_samples", 60)] == [0, *rows["stop"]]
        mean = np.average(rows["score"], weights=rows["stop"] - rows["start"])
        assert mean == pytest.approx(found["estimate"][scheme], rel=1e-5)
    flat, nested = (rows[["size", "score"]].to_numpy() for rows in folds.values())
    assert set(flat[:, 0]) == {found["size"]["kfold"]}
    assert list(flat[:, 0] == nested[:, 0]) == list(flat[:, 1] == nested[:, 1])


def test_a_story_has_the_folds_of_the_schemes_in_use():
    assert set(told(CrossValidation(schemes=("nested",)), 4, 0)[1]["folds"].scheme) == {"nested"}
    assert "folds" not in told(CrossValidation(schemes=("loo",)), 4, 0)[1]


def test_a_setting_of_a_scheme_that_is_left_out_cannot_be_impossible():
    assert CrossValidation(n_samples=12, n_folds=50, schemes=("loo",)).n_folds == 50


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_folds": 61}, "n_folds=61 exceeds n_samples=60"),
        ({"n_samples": 21, "n_folds": 2}, "kfold trains on 10 distinct rows.* needs 11"),
        ({"n_samples": 40, "n_folds": 2}, "nested trains on 10 distinct rows"),
        ({"n_samples": 20}, "bootstrap trains on 12 distinct rows.* needs 13"),
        ({"n_samples": 11, "schemes": "loo", **LIKELIHOOD}, "loo trains on 10 .* needs 11"),
        ({"test_fraction": 0.001}, "holds out no row"),
        ({"test_fraction": 0.999}, "holdout trains on 0"),
        ({"schemes": ["loo", "loo"]}, "only once"),
        ({"problem": "cubic"}, "linear, polynomial"),
        ({"problem": 3}, "linear, polynomial"),
        ({"problem.max_variables": 11}, "exceeds n_variables=10"),
        ({"problem.min_variables": 11}, "min_variables=11 exceeds"),
        ({"problem": "polynomial", "problem.min_degree": 10}, "exceeds max_degree=9"),
        ({"problem": "polynomial", "problem.noise": -1}, "problem.noise=-1"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        CrossValidation.parse(settings)
