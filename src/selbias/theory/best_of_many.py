"""The best of many models that are right or wrong by chance."""

import numpy as np
import scipy

from selbias.arrays import Floats
from selbias.models.flippers import binomial_pmf, pmf_from_ratios


def expected_best(n_models: int, n_examples: int, accuracy: float) -> float:
    """The mean best accuracy of independent, equally good models."""
    first, pmf = binomial_pmf(n_examples, accuracy)
    return (first + _expected_maximum(pmf, n_models)) / n_examples


def chance_of_best(n_models: int, n_examples: int, accuracy: float, correct: int) -> float:
    """The probability that the best of such models gets at least `correct` examples right."""
    if not 0 < correct <= n_examples:
        return float(correct <= 0)
    one = scipy.special.betainc(correct, n_examples - correct + 1, accuracy)
    return float(_at_least_once(np.asarray(one), n_models))


def expected_best_correlated(
    n_models: int, n_examples: int, accuracy: float, correlation: float
) -> float:
    """Given how many shared outcomes are right, scores are independent sums of two binomials."""
    follows = np.sqrt(correlation)
    alone = (1 - follows) * accuracy

    def best_given(shared: int) -> float:
        first_easy, easy = binomial_pmf(shared, follows + alone)
        first_hard, hard = binomial_pmf(n_examples - shared, alone)
        return first_easy + first_hard + _expected_maximum(np.convolve(easy, hard), n_models)

    # A smooth sum under a bell curve is exact to rounding with two terms per standard deviation.
    stride = max(1, int(np.sqrt(n_examples * accuracy * (1 - accuracy)) / 2))
    first, pmf = binomial_pmf(n_examples, accuracy)
    bests = [best_given(first + offset) for offset in range(0, len(pmf), stride)]
    return float(np.average(bests, weights=pmf[::stride])) / n_examples


def expected_best_beta(n_models: int, n_examples: int, a: float, b: float) -> tuple[float, float]:
    """With accuracies from Beta(a, b): the winner's mean score, and its mean true accuracy.

    Scores are beta-binomial, and the winner's accuracy is on average its posterior mean.
    """
    k = np.arange(n_examples)
    pmf = pmf_from_ratios((n_examples - k) / (k + 1) * (k + a) / (n_examples - k - 1 + b))
    best = _expected_maximum(pmf, n_models)
    return best / n_examples, (a + best) / (a + b + n_examples)


def expected_highest_beta(n_models: int, a: float, b: float) -> float:
    """The mean of the highest of `n_models` draws from Beta(a, b)."""
    chances = np.array([30, 5, 1, 0.1, 1e-3, 1e-6, 1e-12]) / n_models  # Where the integrand falls.
    landmarks = scipy.special.betainccinv(a, b, chances.clip(max=1 - 1e-12))
    return scipy.integrate.quad(
        lambda x: float(_at_least_once(np.asarray(scipy.special.betaincc(a, b, x)), n_models)),
        0,
        1,
        points=landmarks[(landmarks > 1e-9) & (landmarks < 1 - 1e-9)],
        limit=200,
    )[0]


def _expected_maximum(pmf: Floats, draws: int) -> float:
    """Of independent draws on 0, 1, ...: the sum over k > 0 of the chance of reaching k."""
    return float(_at_least_once(pmf[:0:-1].cumsum(), draws).sum())


@np.errstate(divide="ignore")
def _at_least_once(chance: Floats, tries: int) -> Floats:
    return np.asarray(-np.expm1(tries * np.log1p(-np.minimum(chance, 1))))


def expected_vote(n_guessers: int, n_examples: int, needed: int) -> float:
    """Its mean accuracy on that hold-out, if guessers with `needed` right answers are kept.

    On any one example those kept are independent, and each is right with the same chance.
    """
    kept = chance_of_best(1, n_examples, 0.5, needed)
    right = chance_of_best(1, n_examples - 1, 0.5, needed - 1) / 2 / kept
    first, pmf = binomial_pmf(n_guessers, kept)
    # With ties broken at random, 2h voters are right as often as 2h - 1.
    half = (first + np.arange(len(pmf)) + 1) // 2
    votes = np.where(half > 0, scipy.special.betainc(half, half, min(right, 1)), 0.5)
    return float(pmf @ votes)
