import numpy as np
import pytest

import selbias
from selbias import CoinFlippers, InputError
from tests.agreement import agrees, assert_matches_theory, row, told


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"n_models": 1, "n_validation": 1, "n_test": 33},
        {"n_models": 1000, "n_validation": 3000, "accuracy": 0.9},
        {"n_models": 300, "n_validation": 100_000},
        {"accuracy": 1},
        {"accuracy": 0.6, "spread": 0.12},
        {"accuracy": 0.6, "spread": 0.45, "n_models": 3},
        {"accuracy": 0.8, "correlation": 0.5, "n_validation": 500},
        {"correlation": 1},
    ],
)
def test_every_outcome_matches_theory(settings):
    result = selbias.run(CoinFlippers(**settings), runs=50_000, workers=1)
    assert result.summary.exact.notna().all()
    assert_matches_theory(result)


def test_the_lecture():
    result = selbias.run(CoinFlippers(), runs=10**6, workers=1)
    # The sd of a sample's sd is sd * sqrt((kurtosis - 1) / (4 runs)), and the kurtosis is below 4.
    assert row(result, "validation").sd == pytest.approx(0.079275, rel=4 * np.sqrt(3 / 4e6))
    assert not agrees(result, "validation", CoinFlippers(n_models=21).exact()["validation"])


def test_spread_and_correlation_together_are_simulated(rng):
    runs, models, n = 40_000, 5, 10
    accuracies = rng.beta(9, 6, (runs, 1, models))
    follows = rng.random((runs, n, models)) < np.sqrt(0.5)
    difficulty = np.where(follows, rng.random((runs, n, 1)), rng.random((runs, n, models)))
    scores = (difficulty < accuracies).mean(axis=1)
    plain = {
        "validation": scores.max(axis=1),
        "truth": accuracies[np.arange(runs), 0, scores.argmax(axis=1)],
    }
    experiment = CoinFlippers(n_models=models, accuracy=0.6, spread=0.015**0.5, correlation=0.5)
    result = selbias.run(experiment, runs=runs, workers=1)
    assert result.summary.exact.isna().all()
    for name, values in plain.items():
        assert agrees(result, name, values.mean(), values.std() / np.sqrt(runs))


@pytest.mark.parametrize("settings", [{}, {"n_validation": 5000}, {"spread": 0.1}])
@pytest.mark.parametrize("run", [0, 17])
def test_the_story_is_of_the_run_that_was_simulated(settings, run):
    outcomes, tables = told(CoinFlippers(n_test=7, **settings), 32, run)
    models = tables["scores"]
    (winner,) = models[models.winner].itertuples()
    assert winner.Index == models.validation.idxmax()
    assert list(models.test.notna()) == list(models.winner)
    assert outcomes == {
        "validation": winner.validation,
        "test": winner.test,
        "gap": winner.validation - winner.test,
        "truth": winner.truth,
        "optimism": winner.validation - winner.truth,
        "regret": models.truth.max() - winner.truth,
    }


def test_scores_move_in_the_declared_steps(rng):
    experiment = CoinFlippers(n_validation=8, n_test=4)
    outcomes = experiment.simulate(rng, 1000)
    for name in "validation", "test", "optimism":
        assert np.diff(np.unique(outcomes[name])).min() == experiment.outcome_steps()[name]
    assert experiment.outcome_steps()["gap"] == 1 / 4


def test_the_story_names_the_winner(rng):
    steps = CoinFlippers(n_models=3, accuracy=1).explain(rng, 4, 0)
    assert steps["winner"].text.startswith("Model 1, the first of those tied, wins with 10 right")


@pytest.mark.parametrize("spread", [1e-7, 0.3])
def test_a_spread_that_no_beta_distribution_has_is_refused(spread):
    with pytest.raises(InputError, match=r"from 1e-6 to below 0\.3\."):
        CoinFlippers.parse({"accuracy": 0.9, "spread": spread + 1e-9})
