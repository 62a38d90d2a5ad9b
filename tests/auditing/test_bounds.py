"""Bounds from single scores hold where they are tightest: among equal, independent candidates."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from selbias import audit
from selbias.auditing.single_scores import Share, SingleScores, StandardErrors, bound_winner

RUNS, N_MODELS = 600, 30
LEAST = 0.95 - 3 * np.sqrt(0.95 * 0.05 / RUNS)


def coverage(scores, noises, truth, higher=True):
    """Of searches `(RUNS, N_MODELS)`, with a noise for each."""
    held = 0
    for row, noise in zip(scores, noises, strict=True):
        trials = SingleScores(row, higher, noise, 0)
        *_, low, high = bound_winner(trials, settings=())
        held += low <= truth <= high
    return held / len(scores)


def aucs(rng, truth, n_positive, n_negative, *, hardest):
    """At the hardest, each positive is above all negatives or below all, which varies most."""
    if hardest:
        return rng.binomial(n_positive, truth, (RUNS, N_MODELS)) / n_positive
    scores = rng.normal(size=(RUNS, N_MODELS, n_positive + n_negative))
    scores[..., :n_positive] += np.sqrt(2) * stats.norm.ppf(truth)
    ranks = scores.argsort().argsort()[..., :n_positive]
    return (ranks.mean(axis=-1) - (n_positive - 1) / 2) / n_negative


@pytest.mark.parametrize("hardest", [False, True])
def test_an_auc_is_bounded_by_its_smaller_class_and_not_by_all_examples(rng, hardest):
    scores = aucs(rng, 0.85, 10, 190, hardest=hardest)
    assert coverage(scores, [Share(10, 1)] * RUNS, 0.85) > LEAST
    assert coverage(scores, [Share(200, 1)] * RUNS, 0.85) < 0.5


@pytest.mark.parametrize("positives", [50, 950])
def test_the_smaller_class_counts_whichever_it_is(positives):
    result = audit({"a": 0.8, "b": 0.9}, examples=1000, positives=positives, metric="auc")
    test = stats.binomtest(45, 50)
    assert (result.low, result.high) == pytest.approx(
        (test.proportion_ci(0.975).low, test.proportion_ci(0.95).high)
    )


@pytest.mark.parametrize(
    ("draw", "truth", "limits", "higher"),
    [
        (lambda rng, size: rng.normal(size=(*size, 5)), 0, (-np.inf, np.inf), True),
        (lambda rng, size: rng.random((*size, 100)) < 0.95, 0.95, (0, 1), True),
        (lambda rng, size: rng.normal(size=(*size, 100)) ** 2, 1, (0, np.inf), False),
        (lambda rng, size: 1 - rng.normal(size=(*size, 100)) ** 2, 0, (-np.inf, 1), True),
    ],
    ids=["five folds", "high accuracy", "squared error", "r2"],
)
def test_estimated_standard_errors_give_a_bound(rng, draw, truth, limits, higher):
    values = draw(rng, (RUNS, N_MODELS))
    n = values.shape[-1]
    errors = values.std(axis=-1, ddof=1) / np.sqrt(n)
    scores = values.mean(axis=-1)
    assert (
        coverage(scores, [StandardErrors(each, n, limits) for each in errors], truth, higher)
        > LEAST
    )
    assert coverage(scores, [StandardErrors(each, None) for each in errors], truth, higher) < LEAST


@pytest.mark.parametrize("higher", [True, False])
def test_a_known_spread_gives_normal_bounds(higher):
    result = audit([3.0, 7.0], examples=100, higher_is_better=higher, sd=20)
    best, tails = (7, [0.0125, 0.975]) if higher else (3, [0.025, 0.9875])
    assert (result.low, result.high) == pytest.approx(best + 2 * stats.norm.ppf(tails))


@pytest.mark.parametrize(
    ("gains", "errors", "used"),
    [([5, 6, 7], [1, 1, 2], 2), ([5, 6, 7], [3, 4, 2], 3), ([-50, -60, 7], [3, 4, 2], 2)],
    ids=["its own", "its rivals'", "no rival"],
)
def test_a_column_of_errors_gives_a_t_interval_from_its_folds(gains, errors, used):
    board = pd.DataFrame({"model": list("abc"), "gain": gains, "std_err": errors, "n": 10})
    result = audit(board, examples=1000, se="std_err", score="gain", higher_is_better=True)
    assert (result.low, result.high) == pytest.approx(stats.t.interval(1 - 0.05 / 3, 9, 7, used))


def test_a_loss_is_bounded_further_above_than_below():
    board = pd.DataFrame({"model": ["a"], "mse": [2.0], "se": [0.5]})
    told = {"examples": 50, "folds": 50, "se": "se"}
    result, t = audit(board, **told), stats.t.ppf(0.975, 49)
    assert (result.low, result.high) == pytest.approx((2 - t / 2, 2 * np.exp(t / 4)))
    mirror = audit(pd.DataFrame({"model": ["a"], "r2": [-1.0], "se": [0.5]}), **told)
    assert (mirror.low, mirror.high) == pytest.approx((1 - result.high, 1 - result.low))


def test_the_error_of_a_share_gives_about_the_bound_of_its_count():
    board = pd.DataFrame({"model": ["a"], "acc": [0.99], "se": [np.sqrt(0.99 * 0.01 / 1000)]})
    result, exact = audit(board, examples=1000, se="se"), stats.binomtest(990, 1000).proportion_ci()
    assert (result.low, result.high) == pytest.approx(exact, abs=5e-5)


def test_a_share_with_an_error_of_zero_is_bounded_by_its_count():
    board = pd.DataFrame({"model": ["a"], "acc": [0.99], "se": [0.0]})
    exact = stats.binomtest(99, 100).proportion_ci()
    assert audit(board, examples=100, folds=100, se="se").low == pytest.approx(exact.low)
