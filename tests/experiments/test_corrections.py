from typing import get_args

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import selbias
from selbias.experiments.corrections import Corrections
from selbias.models.score_tables import Kind, simulated
from selbias.theory.best_of_many import expected_best
from tests.agreement import agrees, assert_matches_theory, row


def test_the_audit_beats_bbc_cv():
    runs = 384
    sweep = {"search": list(get_args(Kind))}
    result = selbias.run(Corrections(n_resamples=200), sweep=sweep, runs=runs, workers=1)
    means = result.summary.pivot(index="search", columns=["outcome", "level"], values="mean")

    def ratio(outcome):
        return np.exp(np.log(means[outcome, "audit"] / means[outcome, "bbc-cv"]).mean())

    least = 0.95 - 3 * np.sqrt(0.95 * 0.05 / runs)
    assert means["covered", "audit"].min() >= least
    assert means["covered", "bbc-cv"].min() < least
    assert ratio("width") <= 0.82
    assert ratio("squared_error") <= 1
    sides = means["covered"] + means["flattered"] + means["undersold"]
    assert sides.to_numpy() == pytest.approx(1)
    assert means["flattered", "bbc-cv"].idxmax() == "near-perfect"
    assert means["undersold", "bbc-cv"].idxmax() == "standout"


def test_equal_models_agree_with_theory():
    experiment = Corrections(search="equal", n_examples=30, n_models=10, n_resamples=100)
    result = selbias.run(experiment, runs=300, workers=1)
    assert agrees(result, "estimate", expected_best(10, 30, 0.7), level="naive")
    assert agrees(result, "optimism", 0, level="bbc-cv")
    assert_matches_theory(result)
    assert not agrees(result, "optimism", 0, level="naive")


@pytest.mark.parametrize("kind", get_args(Kind))
def test_simulated_scores_average_to_their_truth(rng, kind):
    scores, truth, _ = simulated(rng, kind, (2000, 40, 5))
    errors = scores.mean(axis=1) - truth
    assert (abs(errors.mean(axis=0)) < 4 * stats.sem(errors)).all()


def test_the_hard_kinds_are_hard(rng):
    scores, truth, _ = simulated(rng, "noisy", (400, 20, 50))
    noisy = truth[0] < truth.max()
    assert scores[..., noisy].std() == pytest.approx(3 * scores[..., ~noisy].std(), rel=0.02)
    assert 0.1 < noisy[scores.mean(axis=1).argmax(axis=1)].mean() < 0.5

    scores, _, groups = simulated(rng, "groups", (200, 63, 2))
    assert np.bincount(groups).tolist() == [32, 16, 8, 4, 2, 1]
    assert scores.mean(axis=1).var() > 3 * 0.7 * 0.3 / 63


def test_a_users_losses_are_resampled(rng, tmp_path):
    losses = pd.DataFrame(rng.random((40, 3)) + np.array([5, 1, 9]), columns=["a", "b", "c"])
    losses.to_csv(tmp_path / "losses.csv")
    experiment = Corrections.parse({"table": tmp_path / "losses.csv", "lower_is_better": True})
    assert (experiment.search, experiment.n_models) == ("table", 3)
    result = selbias.run(experiment, runs=50, workers=1)
    assert row(result, "truth").mean == pytest.approx(losses.b.mean())
    assert agrees(result, "estimate", losses.b.mean(), level="audit")


def test_a_lucky_loss_counts_as_optimism(rng, tmp_path):
    pd.DataFrame(rng.random((400, 20))).add_prefix("model_").to_csv("losses.csv", index=False)
    experiment = Corrections(table=tmp_path / "losses.csv", lower_is_better=True, n_examples=20)
    outcomes = experiment.simulate(rng, 40)
    assert outcomes["optimism"]["naive"].mean() > 0
    assert outcomes["flattered"]["naive"].sum() > outcomes["undersold"]["naive"].sum()


def test_coverage_on_cifar(reference_data):
    experiment = Corrections(table=reference_data / "cifar10_test_correct.csv", n_examples=200)
    covered = row(selbias.run(experiment, runs=300, workers=1), "covered", "audit")
    assert covered.mean >= 0.95 - 3 * np.sqrt(0.95 * 0.05 / 300)


def test_explain_tells_the_run_that_was_simulated():
    experiment = Corrections(n_examples=20, n_models=4)
    outcomes = experiment.simulate(np.random.default_rng(0), 3)
    told = experiment.explain(np.random.default_rng(0), 3, 1)["estimates"].table
    expected = {
        "estimate": told["estimate"],
        "width": told["high"] - told["low"],
        "squared_error": (told["estimate"] - outcomes["truth"][1]) ** 2,
    }
    for name, values in expected.items():
        assert [runs[1] for runs in outcomes[name].values()] == pytest.approx(values)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"search": "table"}, "table=FILE"),
        ({"lower_is_better": True}, "describes a table"),
        ({"table": "nowhere.csv"}, "no file"),
        ({"n_examples": 20_000, "n_models": 5000}, "at most"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(selbias.InputError, match=message):
        Corrections.parse(settings)
