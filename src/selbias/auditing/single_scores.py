"""Bounds on the winner's true score from one score per candidate, however they are correlated.

The bound on the side that selection flatters must hold for all candidates at once, so they share
its 2.5% (Bonferroni). If all are equally noisy, the other bound need hold only for the truly best,
which scored no better than the winner.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy

from selbias.arrays import Floats
from selbias.auditing.method import Inference

TAIL = 0.025
RIVAL_ERRORS = 3
"""A candidate within so many standard errors of the winner is its rival."""


class Share(NamedTuple):
    """Binomial noise: scores from 0 to `whole` vary no more than a proportion of `n` trials."""

    n: int
    whole: int


class StandardErrors(NamedTuple):
    """Noise that is given as a standard error for each score."""

    values: Floats
    n: int | None
    """How many examples or splits each was estimated from. None if they are known exactly."""
    limits: tuple[float, float] | None = None
    """The metric's range, if it is known."""


class SingleScores(NamedTuple):
    """One score for each candidate, with NaN for a failure."""

    values: Floats
    higher_is_better: bool
    noise: Share | StandardErrors
    n_examples: int
    n_stopped: int = 0
    """How many candidates were scored but did not finish. They cannot win, but count as tries."""


def bound_winner(scores: SingleScores, settings: Sequence[Any]) -> Inference:
    """Return bounds that hold the winner's true score at least 95% of the time.

    A copy must have another's `settings` too, since different models often have the same score.
    """
    means = scores.values
    complete = np.flatnonzero(np.isfinite(means))
    firsts = {(means[i], repr((settings and settings[i]) or i)): i for i in complete[::-1]}
    winner = complete[(np.argmax if scores.higher_is_better else np.argmin)(means[complete])]
    low, high = _bounds(scores, winner, n_tries=len(firsts) + scores.n_stopped)
    return Inference(means, np.sort(list(firsts.values())), None, None, low, high)


def _bounds(scores: SingleScores, winner: int, n_tries: int) -> tuple[float, float]:
    best, noise, shared = float(scores.values[winner]), scores.noise, TAIL / n_tries
    below, above = (shared, TAIL) if scores.higher_is_better else (TAIL, shared)
    if isinstance(noise, Share):
        low, high = _clopper_pearson(best / noise.whole, noise.n, below, above)
        return low * noise.whole, high * noise.whole

    errors, error = noise.values, float(noise.values[winner])
    if noise.n is None:
        down, up = -scipy.special.ndtri([below, above]) * error
        return float(best - down), float(best + up)
    # A lucky score tends to come with a small estimated error, so the rivals' median is a floor.
    are_rivals = abs(scores.values - best) <= RIVAL_ERRORS * np.hypot(errors, error)
    error = max(error, float(np.median(errors[are_rivals])))
    return _stretched_t_interval(best, error, noise.n, noise.limits, shared)


def _clopper_pearson(share: float, n: float, below: float, above: float) -> tuple[float, float]:
    hits, misses = share * n, (1 - share) * n
    low = scipy.special.betaincinv(hits, misses + 1, below) if hits else 0
    high = scipy.special.betainccinv(hits + 1, misses, above) if misses else 1
    return float(low), float(high)


def _stretched_t_interval(
    score: float, error: float, n: int, limits: tuple[float, float] | None, tail: float
) -> tuple[float, float]:
    """Return a t interval, stretched away from the end of the range, where noise dies down."""
    t, z = -scipy.special.stdtrit(n - 1, tail), -scipy.special.ndtri(tail)
    least, most = limits or (-np.inf, np.inf)
    if (least, most) == (0, 1):  # Treat it as a proportion of as many trials as give this error.
        variance = score * (1 - score)
        n_effective = variance / (error * t / z) ** 2 if variance and error else n
        return _clopper_pearson(score, n_effective, tail, tail)

    low, high = score - t * error, score + t * error
    end = least if np.isfinite(least) else most
    if np.isfinite(end) and score != end:
        with np.errstate(over="ignore"):
            far = end + (score - end) * np.exp(t * error / abs(score - end))
        low, high = min(low, far), max(high, far)
    return float(max(low, least)), float(min(high, most))
