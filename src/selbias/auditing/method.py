"""An estimate and an interval for the winner's true score, from the scores that chose it.

Choosing on one half of the examples and scoring on the other is free of selection bias, but errs
low, since half of the data chooses worse than all of it. The winner's own score errs high. The
interval spans both. docs/audit-method.md gives the steps, the reasons and the evidence.
"""

from functools import lru_cache
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
import scipy

from selbias.arrays import Bools, Floats, Ints
from selbias.auditing.scores import MAX_ROWS, Scores, ScoreStack, sum_of_squares

BELOW, ABOVE = 0, 1

Z = 1.959963984540054
"""The standard errors on each side of a normal 95% interval."""

N_SPLITS, FEW_ROWS = 256, 12
"""Splits are sampled, with an error of 2% of the interval's width, unless the rows are few."""

MAX_MARGINS_BEHIND = 3
"""A candidate more than this many margins behind the winner is no contender."""

MAX_OPTIMISM_RETURNED = 0.7
"""The largest share of the estimated optimism that a winner gets back for winning on halves."""

MAX_UNSHARED, MIN_UNSHARED = 1 / 3, 0.06
"""The share of unshared noise that the held-out score keeps, at the most and at the least."""

HALF_TIE = 1e-5
"""Scores on a half that are this close, in their unit, differ by single precision's rounding."""


class Interval(NamedTuple):
    """An estimate of the winner's true score with its 95% interval. Arrays are `(n_tables,)`."""

    estimate: Floats
    low: Floats
    high: Floats


class Inference(NamedTuple):
    """What one table says about its winner. Candidates go by their columns."""

    means: Floats
    """Every candidate's observed score, or NaN if it failed."""
    distinct: Ints
    """The candidates, without failures and copies."""
    indistinguishable: Ints | None
    """The winner and those that cannot be told from it, if the scores are paired."""
    estimate: float | None
    low: float
    high: float


def infer_winner(scores: Scores) -> Inference:
    """Estimate the true score of one table's winner, and find its rivals."""
    stack = ScoreStack.of(scores)
    leads = Leads.of(stack)
    estimate, *ends = (stack.sign * np.ravel(_interval(scores, stack, leads)) + 0.0).tolist()
    means = np.full(scores.values.shape[1], np.nan)
    means[stack.columns] = stack.sign * stack.means[0]
    distinct, close = stack.columns[stack.distinct[0]], stack.columns[leads.indistinguishable()[0]]
    return Inference(means, distinct, close, estimate, min(ends), max(ends))


def winner_intervals(scores: Scores) -> Interval:
    """Return the estimate and interval for each of a stack of tables in which higher is better."""
    stack = ScoreStack.of(scores)
    return _interval(scores, stack, Leads.of(stack))


def _interval(scores: Scores, stack: ScoreStack, leads: "Leads") -> Interval:
    """Follow the steps of docs/audit-method.md, on the stack's scale, where higher is better."""
    observed = stack.means.max(axis=1)
    below, above = (Tail.of(stack, stack.winner_weights, side) for side in (BELOW, ABOVE))

    # The estimate: search again on each half, and score its choice on the other.
    z, wins, held_out, win_share = choose_on_halves(stack, below.margin(MAX_MARGINS_BEHIND * Z))
    held_out = np.minimum(held_out, observed)
    optimism = np.vecdot(wins, stack.means) - held_out
    estimate = held_out + MAX_OPTIMISM_RETURNED * win_share**2 * optimism

    # A margin below the held-out score. Noise that the choices do not share averages out.
    same = np.vecdot(wins, wins)
    shared = np.clip(mean_correlation(z, wins), same, 1)
    noise = np.sqrt(shared + (1 - shared) * np.maximum(MAX_UNSHARED * same, MIN_UNSHARED))
    held_out_bound = held_out - Tail.of(stack, wins, BELOW).moved(optimism).margin(Z * noise)

    # The most that selection can have added, however the candidates differ in noise.
    distance = leads.distance_to_tie(error=np.sqrt(below.variance / (stack.n_rows - 1)))
    winners_z = hybrid_bound(max_z(z, chance=0.05), distance, chance=0.025 / 0.95)
    selection_bound = observed - np.where(below.variance > 0, below.margin(winners_z), 0)

    # Wilson's bound for a mistake that never happened: about four may have been due.
    mistakes_bound = observed - Z**2 * scores.mistake_size / (1 + Z**2 * scores.mistake_size)

    worse, better = scores.extra_margins
    low = np.min([held_out_bound, selection_bound, mistakes_bound], axis=0) - worse
    high = observed + above.margin() + better
    return Interval(*np.clip([estimate, low, high], *stack.limits))


class HalfChoices(NamedTuple):
    """Which candidates win on one half of the examples, and how they score on the other."""

    z: Floats
    """`(n_tables, n_candidates, n_splits)`: the z-score of the smaller half against the whole.
    These vary, jointly, as the observed scores do around the true ones."""
    wins: Floats
    """`(n_tables, n_candidates)`: each candidate's share of the halves won. Ties are shared."""
    held_out: Floats
    """`(n_tables,)`: the mean score, on the other half, of a half's winner."""
    win_share: Floats
    """`(n_tables,)`: the share of halves on which the real winner is best, alone or not."""


def choose_on_halves(stack: ScoreStack, max_lag: Floats) -> HalfChoices:
    """Choose a winner on each half, among the candidates within `max_lag` of the best mean."""
    n, best = stack.n_rows, stack.means.max(axis=1)
    behind = best[:, None] - stack.means
    contends = stack.best | (stack.distinct & (behind <= max_lag[:, None]))
    rows = _standardised_rows(stack, contends)
    z = rows.mT @ half_splits(rows.shape[1]).T

    # Single precision is enough for scores measured from the best, in units of `max_lag`.
    unit, (squares, _) = np.where(max_lag > 0, max_lag, 1), stack.partial_moments
    means = np.where(contends, -behind / unit[:, None], -np.inf).astype(np.float32)
    errors = contends * _error_of_half(squares.sum(axis=0), n) / unit[:, None]
    winner = stack.winner_weights[:, None].astype(np.float32)

    def choose(size: int, z_sign: int) -> tuple[Floats, Floats, Floats]:
        """Return `wins`, `held_out` and `win_share` for the halves of this size."""
        # A mean on a half is the overall mean plus z errors. Its complement has the opposite z.
        half_means = z * (z_sign / size * errors[..., None]).astype(np.float32)
        half_means += means[..., None]
        top = half_means.max(axis=1, keepdims=True)
        won = np.greater_equal(half_means, top - HALF_TIE, out=half_means)  # 1.0 or 0.0, in place.

        wins = (won @ (1 / won.sum(axis=1))[..., None])[..., 0].astype(float)
        wins /= wins.sum(axis=1, keepdims=True)
        win_share = (winner @ won).mean(axis=(1, 2), dtype=float)
        # A choice's total on the other half is its total in all, less that on this half.
        on_half = best + unit * top.mean(axis=(1, 2), dtype=float)
        return wins, (n * np.vecdot(wins, stack.means) - size * on_half) / (n - size), win_share

    smaller, larger = choose(n // 2, z_sign=1), choose(n - n // 2, z_sign=-1)
    return HalfChoices(z, *((one + other) / 2 for one, other in zip(smaller, larger, strict=True)))


def mean_correlation(z: Floats, weights: Floats) -> Floats:
    """Return the mean correlation of the z-scores of two candidates drawn with these `weights`."""
    norms = np.sqrt(np.vecdot(z, z))
    scaled = (weights / np.where(norms > 0, norms, np.inf)).astype(np.float32)
    mixed = (scaled[:, None] @ z)[:, 0]
    return np.asarray(np.vecdot(mixed, mixed), float)


def max_z(z: Floats, chance: float) -> Floats:
    """Return the value that the largest z-score of any candidate exceeds with this `chance`."""
    largest = np.hstack([z.max(axis=1), -z.min(axis=1)])
    return np.quantile(largest, 1 - chance, axis=1).astype(float)


@lru_cache(maxsize=4)
def half_splits(n_rows: int) -> Floats:
    """Return all splits, or a fixed sample: `(n_splits, n_rows)`, with 1 in the smaller half."""
    rows, size = np.arange(n_rows), n_rows // 2
    if n_rows <= FEW_ROWS:
        return np.array([np.isin(rows, half) for half in combinations(rows, size)], np.float32)
    keys = np.random.Generator(np.random.PCG64DXSM(0)).random((N_SPLITS, n_rows))
    return np.asarray(keys < np.partition(keys, size)[:, [size]], np.float32)


def _standardised_rows(stack: ScoreStack, contends: Bools) -> Floats:
    """Return the contenders' deviations, scaled to give the smaller half's total a variance of 1.

    A long table is folded into `MAX_ROWS` rows, each the sum of many with random signs. These keep
    the correlations between candidates, and cost far less to split.
    """
    n = min(stack.n_rows, MAX_ROWS)
    signs = np.random.Generator(np.random.PCG64DXSM(0)).choice([-1.0, 1.0], (stack.n_rows, 1))
    folded = np.zeros((len(contends), n, contends.shape[1]))
    for rows, block in stack.deviations():
        if stack.n_rows > n:
            block *= signs[rows]
        start = rows.start % n
        folded[:, start : start + block.shape[1]] += block

    folded -= folded.mean(axis=1, keepdims=True)
    errors = contends * _error_of_half(sum_of_squares(folded), n)
    folded *= 1 / np.where(errors > 0, errors, np.inf)[:, None]
    return folded.astype(np.float32)


def _error_of_half(squares: Floats, n: int) -> Floats:
    """Return the standard error of the smaller half's total, given `n` rows' sum of `squares`."""
    size = n // 2
    return np.asarray(np.sqrt(squares * (size * (n - size) / (n * (n - 1)))))


class Tail(NamedTuple):
    """The variance of scores as their mean moves to one side. Arrays are `(n_tables,)`."""

    variance: Floats
    slope: Floats
    """The variance gained per unit that the mean moves, were that side's scores more common."""
    n_rows: int

    @classmethod
    def of(cls, stack: ScoreStack, weights: Floats, side: int) -> Self:
        """Return the tail `BELOW` or `ABOVE` of the candidates, pooled with these `weights`."""
        squares, cubes = (np.vecdot(sums, weights) for sums in stack.partial_moments)
        variance, mean = squares.sum(axis=0) / stack.n_rows, np.vecdot(stack.means, weights)
        varied = (variance > (1e-12 * mean) ** 2) & (cubes[side] > 0)
        with np.errstate(invalid="ignore", divide="ignore"):
            distance = cubes[side] / squares[side]
            slope = distance - variance / distance
        if stack.min_variance is not None:
            variance = np.maximum(variance, np.vecdot(stack.min_variance, weights))
            slope = np.maximum(slope, 0)  # Unequal groups skew the rows, whatever the scores do.
        # Scores that never varied may yet do so, as far as their range allows.
        room = abs(stack.extremes[side] - mean)
        return cls(np.where(varied, variance, 0), np.where(varied, slope, room), stack.n_rows)

    def moved(self, distance: Floats) -> Self:
        """Return the tail if the mean lay `distance` further to this side, but no narrower."""
        return self._replace(variance=self.variance + np.maximum(0, self.slope * distance))

    def margin(self, z: float | Floats = Z) -> Floats:
        """Return the distance at which a true mean is `z` of its own standard errors away.

        This generalises Wilson's score interval. With few rows, `z` grows in the ratio of
        Student's 95% point to the normal one.
        """
        t = z / Z * scipy.special.stdtrit(self.n_rows - 1, 0.975)
        scale = t**2 / (self.n_rows - 1)
        shift = scale * self.slope / 2
        return np.asarray(shift + np.sqrt(shift**2 + scale * self.variance))


class Leads(NamedTuple):
    """The winner's paired differences from each candidate: arrays `(n_tables, n_candidates)`."""

    stack: ScoreStack
    means: Floats
    variance: Floats
    """The variance of each mean lead."""
    covariance: Floats
    """The covariance of each mean lead with the winner's mean score."""

    @classmethod
    def of(cls, stack: ScoreStack) -> Self:
        squares, products = np.zeros((2, *stack.means.shape))
        for _, block in stack.deviations():
            winner = block @ stack.winner_weights[..., None]
            leads = np.subtract(winner, block, out=block)
            products += (winner.mT @ leads)[:, 0]
            squares += sum_of_squares(leads)
        means, n = stack.means.max(axis=1, keepdims=True) - stack.means, stack.n_rows
        return cls(stack, means, squares / (n * (n - 1)), products / (n * (n - 1)))

    def indistinguishable(self) -> Bools:
        """Return whether each candidate is the winner, or a paired t test cannot tell it from it.

        The comparisons share the level of 5%, since the winner was picked for its lead.
        """
        stack = self.stack
        n_comparisons = np.maximum(1, stack.distinct.sum(axis=1, keepdims=True) - 1)
        t = scipy.special.stdtrit(stack.n_rows - 1, 1 - 0.025 / n_comparisons)
        close: Bools = self.means <= t * np.sqrt(self.variance)
        return stack.best | (stack.distinct & close)

    def distance_to_tie(self, error: Floats) -> Floats:
        """Return how many of its standard errors, `error`, each winner could lose and still win.

        Every other candidate falls with the winner, as far as their scores are correlated.
        """
        closing = self.covariance > 0
        distances = np.full(closing.shape, np.inf)
        np.divide(self.means * error[:, None], self.covariance, out=distances, where=closing)
        tied = self.stack.best.sum(axis=1) > 1
        return np.where(tied, 0, distances.min(axis=1))


def hybrid_bound(limit: Floats, distance: Floats, chance: float) -> Floats:
    """Return the z-score that the winner's exceeds with this `chance`, given that it won.

    This is the hybrid bound of Andrews, Kitagawa and McCloskey (2024): the winner's z-score is a
    normal variable, truncated to the range from z - `distance` to `limit`.
    """
    cdf = scipy.special.ndtr
    beyond_limit = cdf(-limit)
    z, stride = limit / 2, limit / 4
    for _ in range(24):  # Bisection.
        above, possible = cdf(-z) - beyond_limit, cdf(distance - z) - beyond_limit
        z = z + np.where(above > chance * possible, stride, -stride)
        stride = stride / 2
    return z
