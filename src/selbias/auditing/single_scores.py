"""Bounds on the winner's true score from one score per candidate, however they are related.

The bound on the winner's lucky side must hold for all candidates at once, so they share its 2.5%
(Bonferroni). If all are equally noisy, the other need hold only for the truly best, which scored
no better than the winner.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy

from selbias.arrays import Floats
from selbias.auditing.method import Judgement

TAIL = 0.025
RIVAL_ERRORS = 3
"""A candidate within so many standard errors of the winner is its rival."""


class Share(NamedTuple):
    """The noise of scores from 0 to `whole`: no more than that of a share of `n` right answers."""

    n: int
    whole: int


class StandardErrors(NamedTuple):
    """The noise of scores, as a standard error for each."""

    values: Floats
    n: int | None
    """How many examples or splits each was estimated from. None if they are known exactly."""
    limits: tuple[float, float] = (-np.inf, np.inf)
    """The metric's range."""


class SingleScores(NamedTuple):
    """One score for each candidate, with NaN for a failure."""

    values: Floats
    higher_is_better: bool
    noise: Share | StandardErrors
    n_examples: int
    n_stopped: int = 0
    """Candidates that were scored and did not finish. They cannot win, but each was a try."""


def bound(scores: SingleScores, settings: Sequence[Any]) -> Judgement:
    """Bounds that hold the winner's true score at least 95% of the time.

    A copy has another's score and `settings`: different models often get as many examples right.
    """
    means = scores.values
    complete = np.flatnonzero(np.isfinite(means))
    firsts = {(means[i], repr((settings and settings[i]) or i)): i for i in complete[::-1]}
    winner = complete[(np.argmax if scores.higher_is_better else np.argmin)(means[complete])]
    ends = _ends(scores, winner, n_tries=len(firsts) + scores.n_stopped)
    return Judgement(means, np.sort(list(firsts.values())), None, None, *ends)


def _ends(scores: SingleScores, winner: int, n_tries: int) -> tuple[float, float]:
    best, noise, shared = float(scores.values[winner]), scores.noise, TAIL / n_tries
    below, above = (shared, TAIL) if scores.higher_is_better else (TAIL, shared)
    if isinstance(noise, Share):
        low, high = _clopper_pearson(best / noise.whole, noise.n, below, above)
        return low * noise.whole, high * noise.whole
    if noise.n is None:
        down, up = -scipy.special.ndtri([below, above]) * noise.values[winner]
        return float(best - down), float(best + up)
    error = _winners_error(scores.values, noise.values, winner)
    return _from_estimated_error(best, error, noise.n, noise.limits, shared)


def _winners_error(scores: Floats, errors: Floats, winner: int) -> float:
    """The winner's error, or its rivals' median if larger: luck tends to come with a small one."""
    are_rivals = abs(scores - scores[winner]) <= RIVAL_ERRORS * np.hypot(errors, errors[winner])
    return float(max(errors[winner], np.median(errors[are_rivals])))


def _clopper_pearson(share: float, n: float, below: float, above: float) -> tuple[float, float]:
    hits, misses = share * n, (1 - share) * n
    low = scipy.special.betaincinv(hits, misses + 1, below) if hits else 0
    high = scipy.special.betainccinv(hits + 1, misses, above) if misses else 1
    return float(low), float(high)


def _from_estimated_error(
    score: float, error: float, n: int, limits: tuple[float, float], tail: float
) -> tuple[float, float]:
    """A t interval, stretched away from the end of the metric's range, where noise dies down."""
    t, z = -scipy.special.stdtrit(n - 1, tail), -scipy.special.ndtri(tail)
    least, most = limits
    if (least, most) == (0, 1):  # As a share of as many examples as would give this error.
        variance = score * (1 - score)
        worth = variance / (error * t / z) ** 2 if variance and error else n
        return _clopper_pearson(score, worth, tail, tail)
    low, high = score - t * error, score + t * error
    if np.isfinite(end := least if np.isfinite(least) else most) and score != end:
        with np.errstate(over="ignore"):
            far = end + (score - end) * np.exp(t * error / abs(score - end))
        low, high = min(low, far), max(high, far)
    return float(max(low, least)), float(min(high, most))
