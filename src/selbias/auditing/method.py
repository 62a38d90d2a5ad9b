"""An estimate and an interval for the winner's true score, from the scores that chose it.

Choosing on one half of the examples and scoring on the other is free of selection bias, but errs
low, since half of the data chooses worse than all of it. The winner's own score errs high. The
interval spans both. docs/audit-method.md gives the steps, the reasons and the evidence.
"""

from functools import lru_cache
from itertools import combinations
from math import comb
from typing import NamedTuple, Self

import numpy as np

from selbias.arrays import Bools, Floats, Ints
from selbias.auditing.margins import ABOVE, BELOW, Leads, Tail, Z, hybrid_bound
from selbias.auditing.scores import MAX_ROWS, Scores, ScoreStack, sum_of_squares

N_SPLITS = 256
"""Each split is used both ways round. Monte Carlo error is then 2% of the interval's width."""

REACH = 3
"""A candidate more than this many margins behind the winner is no contender."""

CREDIT = 0.7
"""The largest share of the estimated optimism that a winner gets back for winning on halves."""

CAUTION, MIN_NOISE = 1 / 3, 0.06
"""The share of unshared noise that the held-out score keeps: with one dominant choice; at least."""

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
    rivals: Ints | None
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
    distinct, rivals = stack.columns[stack.distinct[0]], stack.columns[leads.rivals()[0]]
    return Inference(means, distinct, rivals, estimate, min(ends), max(ends))


def winner_intervals(scores: Scores) -> Interval:
    """Return the estimate and interval for each of a stack of tables in which higher is better."""
    stack = ScoreStack.of(scores)
    return _interval(scores, stack, Leads.of(stack))


def _interval(scores: Scores, stack: ScoreStack, leads: Leads) -> Interval:
    observed = stack.means.max(axis=1)
    below, above = Tail.of(stack, stack.winner, BELOW), Tail.of(stack, stack.winner, ABOVE)

    # The estimate: search again on each half, and score its choice on the other.
    halves = HalfSplits.of(stack, reach=below.margin(REACH * Z))
    wins, held_out, repeats = halves.choose()
    held_out = np.minimum(held_out, observed)
    optimism = np.vecdot(wins, stack.means) - held_out
    estimate = held_out + CREDIT * repeats**2 * optimism

    # A margin below the held-out score. Noise that the choices do not share averages out.
    same = np.vecdot(wins, wins)
    shared = np.clip(halves.correlation(wins), same, 1)
    noise = np.sqrt(shared + (1 - shared) * np.maximum(CAUTION * same, MIN_NOISE))
    held_out_bound = held_out - Tail.of(stack, wins, BELOW).moved(optimism).margin(Z * noise)

    # The most that selection can have added, however the candidates differ in noise.
    distance = leads.distance_to_tie(error=np.sqrt(below.variance / (stack.n_rows - 1)))
    z = hybrid_bound(halves.max_z(chance=0.05), distance, chance=0.025 / 0.95)
    selection_bound = observed - np.where(below.variance > 0, below.margin(z), 0)

    # Wilson's bound for a mistake that never happened: about four may have been due.
    mistakes_bound = observed - Z**2 * scores.step / (1 + Z**2 * scores.step)

    worse, better = scores.extra_margins
    low = np.min([held_out_bound, selection_bound, mistakes_bound], axis=0) - worse
    high = observed + above.margin() + better
    return Interval(*np.clip([estimate, low, high], *stack.limits))


class HalfChoices(NamedTuple):
    """Which candidates win on one half of the examples, and how they score on the other."""

    wins: Floats
    """`(n_tables, n_candidates)`: each candidate's share of the halves won. Ties are shared."""
    held_out: Floats
    """`(n_tables,)`: the mean score, on the other half, of a half's winner."""
    repeats: Floats
    """`(n_tables,)`: the share of halves on which the real winner is best, alone or not."""


class HalfSplits(NamedTuple):
    """Each contender's score on each half of the examples, in single precision."""

    stack: ScoreStack
    z: Floats
    """`(n_tables, n_candidates, n_splits)`: the z-score of the smaller half against the whole.
    These vary, jointly, as the observed scores do around the true ones."""
    unit: Floats
    """`(n_tables,)`: the unit of the fields below, which keeps them within single precision."""
    means: Floats
    """`(n_tables, n_candidates)`: each mean less the best, or minus infinity for no contender."""
    errors: Floats
    """`(n_tables, n_candidates)`: the standard error of the smaller half's total."""

    @classmethod
    def of(cls, stack: ScoreStack, reach: Floats) -> Self:
        """Score every half, for the candidates that trail the winner by at most `reach`."""
        behind = stack.means.max(axis=1, keepdims=True) - stack.means
        contends = stack.best | (stack.distinct & (behind <= reach[:, None]))
        rows = _standardised_rows(stack, contends)
        z = rows.mT @ half_splits(rows.shape[1]).T

        squares, _ = stack.partial_moments
        errors = contends * _error_of_half(squares.sum(axis=0), stack.n_rows)
        unit = np.where(reach > 0, reach, 1)
        means = np.where(contends, -behind / unit[:, None], -np.inf)
        return cls(stack, z, unit, means, errors / unit[:, None])

    def choose(self) -> HalfChoices:
        """Choose a winner on each half, and score it on the other."""
        n = self.stack.n_rows
        smaller, larger = self._choose_on(n // 2, z_sign=1), self._choose_on(n - n // 2, z_sign=-1)
        return HalfChoices(*((one + other) / 2 for one, other in zip(smaller, larger, strict=True)))

    def _choose_on(self, size: int, z_sign: int) -> HalfChoices:
        stack, n = self.stack, self.stack.n_rows
        scores = self.z * (z_sign / size * self.errors[..., None]).astype(np.float32)
        scores += self.means[..., None].astype(np.float32)
        top = scores.max(axis=1, keepdims=True)
        won = np.greater_equal(scores, top - HALF_TIE, out=scores)

        wins = (won @ (1 / won.sum(axis=1))[..., None])[..., 0].astype(float)
        wins /= wins.sum(axis=1, keepdims=True)
        repeats = (stack.winner[:, None].astype(np.float32) @ won).mean(axis=(1, 2), dtype=float)
        # A choice's total on the other half is its total in all, less that on this half.
        on_half = stack.means.max(axis=1) + self.unit * top.mean(axis=(1, 2), dtype=float)
        held_out = (n * np.vecdot(wins, stack.means) - size * on_half) / (n - size)
        return HalfChoices(wins, held_out, repeats)

    def correlation(self, weights: Floats) -> Floats:
        """Return the mean correlation between two candidates drawn with chances `weights`."""
        norms = np.sqrt(np.vecdot(self.z, self.z))
        scaled = (weights / np.where(norms > 0, norms, np.inf)).astype(np.float32)
        mixed = (scaled[:, None] @ self.z)[:, 0]
        return np.asarray(np.vecdot(mixed, mixed), float)

    def max_z(self, chance: float) -> Floats:
        """Return the value that the largest z-score of any contender exceeds with this `chance`."""
        largest = np.hstack([self.z.max(axis=1), -self.z.min(axis=1)])
        return np.quantile(largest, 1 - chance, axis=1).astype(float)


@lru_cache(maxsize=4)
def half_splits(n_rows: int) -> Floats:
    """Return all splits, or a fixed sample: `(n_splits, n_rows)`, with 1 in the smaller half."""
    rows, size = np.arange(n_rows), n_rows // 2
    if n_rows < N_SPLITS and comb(n_rows, size) <= 4 * N_SPLITS:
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
