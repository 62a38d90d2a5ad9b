from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import selbias
from selbias.experiments.bounds import Bounds, binomial, hoeffding
from tests.agreement import agrees, assert_matches_theory, row, told


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"n_models": 1, "n_validation": 7, "n_test": 1, "confidence": 0.8},
        {"n_models": 300, "n_validation": 5000, "accuracy": 0.9},
        {"accuracy": 0},
        {"accuracy": 1},
    ],
)
def test_simulation_matches_theory(settings):
    assert_matches_theory(selbias.run(Bounds(**settings), runs=50_000, workers=1))


def test_the_bound_for_one_model_fails_the_best_of_many(rng):
    result = selbias.run(Bounds(), runs=50_000, workers=1)
    plain = rng.binomial(100, 0.5, (50_000, 20)).max(axis=1) / 100 - np.sqrt(np.log(20) / 200) > 0.5
    assert agrees(result, "violated", plain.mean(), plain.std() / 50_000**0.5, level="hoeffding")
    assert row(result, "violated", "hoeffding").low > 0.1


@given(st.integers(1, 10**4), st.integers(1, 400), st.floats(0.5, 0.999), st.floats(0.01, 1))
def test_the_other_bounds_keep_their_promise(n_models, n_validation, confidence, accuracy):
    exact = Bounds(
        n_models=n_models, n_validation=n_validation, confidence=confidence, accuracy=accuracy
    ).exact()
    for level in "union", "binomial", "test":
        assert exact["violated"][level] <= 1 - confidence + 1e-9
    assert exact["slack"]["binomial"] <= exact["slack"]["union"] + 1e-12


def test_the_story_is_of_the_run_that_was_simulated():
    outcomes, tables = told(Bounds(), 8, 5)
    assert list(tables["bounds"].bound) == list(outcomes["slack"])
    for each in tables["bounds"].itertuples():
        assert outcomes["slack"][each.bound] == 0.5 - each.at_least
        assert outcomes["violated"][each.bound] != each.holds


def test_the_manual_has_the_exact_values():
    page = (Path(__file__).parents[2] / "docs/experiments/bounds.md").read_text("utf-8")
    exact = Bounds().exact()
    for level, violated in exact["violated"].items():
        assert f"| `{level}` | {violated:.4f} | {exact['slack'][level]:.4f} |" in page


def test_slack_moves_by_about_the_declared_step(rng):
    experiment = Bounds(n_validation=400, n_test=50)
    steps = np.diff(np.unique(experiment.simulate(rng, 2000)["slack"]["test"]))
    assert np.median(steps) == pytest.approx(experiment.outcome_steps()["slack"], rel=0.1)


def test_hoeffding_margins():
    # sqrt(ln(20) / 200) and sqrt(ln(400) / 200)
    right = np.array([60, 5])
    assert hoeffding(right, 100, 0.05) == pytest.approx([0.6 - 0.1223873, 0])
    assert hoeffding(right, 100, 0.05, 20) == pytest.approx([0.6 - 0.1730818, 0])


@pytest.mark.parametrize("right", [0, 1, 17, 30])
def test_one_model_gets_clopper_and_pearsons_bound(right):
    expected = stats.binomtest(right, 30, alternative="greater").proportion_ci(0.9).low
    assert binomial(np.array(right), 30, 0.1) == pytest.approx(expected)


def test_at_the_simultaneous_bound_the_best_scores_so_well_with_the_stated_risk():
    right = np.arange(1, 101)
    bound = binomial(right, 100, 0.05, 20)
    np.testing.assert_allclose(1 - stats.binom.cdf(right - 1, 100, bound) ** 20, 0.05)
