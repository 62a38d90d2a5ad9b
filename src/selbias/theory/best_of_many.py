"""Exact results for many models that are right by chance: their best score, and their vote."""

import numpy as np
import scipy

from selbias.arrays import Floats, Ints
from selbias.models.flippers import binomial_pmf, pmf_from_ratios


def expected_best(n_models: int, n_examples: int, accuracy: float) -> float:
    """Return the mean of the best observed accuracy among independent, equally good models."""
    counts, pmf = binomial_pmf(n_examples, accuracy)
    return float(counts[0] + _expected_maximum(pmf, n_models)) / n_examples


def chance_of_best(n_models: int, n_examples: int, accuracy: float, correct: int) -> float:
    """Return the probability that the best of independent models gets `correct` or more right."""
    return float(chances_of_best(n_models, n_examples, accuracy, np.asarray(correct)))


def chances_of_best(n_models: int, n_examples: int, accuracy: float, correct: Ints) -> Floats:
    """Return `chance_of_best` for an array of counts."""
    one_model = scipy.special.betainc(correct, n_examples - correct + 1, accuracy)
    is_uncertain = (correct > 0) & (correct <= n_examples)
    return np.where(is_uncertain, _at_least_once(one_model, n_models), correct <= 0)


def expected_best_correlated(
    n_models: int, n_examples: int, accuracy: float, correlation: float
) -> float:
    """Return the mean of the best observed accuracy among correlated, equally good models.

    Given the number of easy examples, the scores are independent sums of two binomials.
    """
    follows = np.sqrt(correlation)
    alone = (1 - follows) * accuracy

    def best_given(n_easy: int) -> float:
        on_easy, easy = binomial_pmf(n_easy, follows + alone)
        on_hard, hard = binomial_pmf(n_examples - n_easy, alone)
        return int(on_easy[0] + on_hard[0]) + _expected_maximum(np.convolve(easy, hard), n_models)

    # A smooth sum under a bell curve is exact to rounding with two terms per standard deviation.
    stride = max(1, int(np.sqrt(n_examples * accuracy * (1 - accuracy)) / 2))
    counts, pmf = binomial_pmf(n_examples, accuracy)
    bests = [best_given(n_easy) for n_easy in counts[::stride].tolist()]
    return float(np.average(bests, weights=pmf[::stride])) / n_examples


def expected_best_beta(n_models: int, n_examples: int, a: float, b: float) -> tuple[float, float]:
    """Return the winner's mean observed and true accuracy, if accuracies are Beta(a, b).

    Scores are beta-binomial, and the winner's accuracy is on average its posterior mean.
    """
    k = np.arange(n_examples)
    pmf = pmf_from_ratios((n_examples - k) / (k + 1) * (k + a) / (n_examples - k - 1 + b))
    best = _expected_maximum(pmf, n_models)
    return best / n_examples, (a + best) / (a + b + n_examples)


def expected_highest_beta(n_models: int, a: float, b: float) -> float:
    """Return the mean of the highest of `n_models` draws from Beta(a, b)."""

    def survival(x: float) -> float:
        return float(_at_least_once(np.asarray(scipy.special.betaincc(a, b, x)), n_models))

    # The integrand may fall steeply, so tell the quadrature where.
    chances = np.array([30, 5, 1, 0.1, 1e-3, 1e-6, 1e-12]) / n_models
    points = scipy.special.betainccinv(a, b, chances.clip(max=1 - 1e-12))
    inside = points[(points > 1e-9) & (points < 1 - 1e-9)]
    return scipy.integrate.quad(survival, 0, 1, points=inside, limit=200)[0]


def expected_vote(n_models: int, n_examples: int, needed: int) -> float:
    """Return the mean accuracy of the majority vote of the coin flippers with `needed` right.

    The vote is scored on the examples that chose its voters. On any one of them the voters are
    independent, and each is right with the same probability.
    """
    kept = chance_of_best(1, n_examples, 0.5, needed)
    right = chance_of_best(1, n_examples - 1, 0.5, needed - 1) / 2 / kept
    n_voters, pmf = binomial_pmf(n_models, kept)
    half = (n_voters + 1) // 2  # With ties broken at random, 2h voters do as well as 2h - 1.
    votes = np.where(half > 0, scipy.special.betainc(half, half, min(right, 1)), 0.5)
    return float(pmf @ votes)


def _expected_maximum(pmf: Floats, draws: int) -> float:
    """Return the mean maximum of independent draws on 0, 1, ..., as the sum of P(maximum >= k)."""
    return float(_at_least_once(pmf[:0:-1].cumsum(), draws).sum())


@np.errstate(divide="ignore")
def _at_least_once(chance: Floats, tries: int) -> Floats:
    """Return 1 - (1 - chance) ** tries, accurately even for a tiny chance."""
    return np.asarray(-np.expm1(tries * np.log1p(-np.minimum(chance, 1))))
