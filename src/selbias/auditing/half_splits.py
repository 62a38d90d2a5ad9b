"""Repeated half splits: choose a winner on half of the examples, and score it on the rest."""

from functools import lru_cache
from itertools import combinations
from math import comb
from typing import NamedTuple, Self

import numpy as np

from selbias.arrays import Bools, Floats
from selbias.auditing.stack import MOST_ROWS, Tables, column_products

N_SPLITS = 256
"""Each is used both ways round. Monte Carlo error is then about 2% of the interval's width."""

TIE = 1e-5
"""Half scores this close, in their unit, differ by single precision's rounding alone."""


class HalfWinners(NamedTuple):
    """Who wins on one half of the examples, and how it scores on the other."""

    wins: Floats
    """`(n_tables, n_candidates)`: each one's share of the halves won. Ties are shared."""
    held_out: Floats
    """`(n_tables,)`: the mean score, on the other half, of a half's winner."""
    repeats: Floats
    """`(n_tables,)`: the share of halves on which the real winner is best, alone or not."""


class HalfSplits(NamedTuple):
    """Each contender's score on each half of the examples."""

    tables: Tables
    luck: Floats
    """`(n_tables, n_candidates, n_splits)`: how much better the smaller half is than the whole,
    in standard errors. It varies, jointly, as the observed scores do around their truths."""
    unit: Floats
    """`(n_tables,)`: a size that suits the contenders' scores."""
    means: Floats
    """`(n_tables, n_candidates)`: in those units, from the best; minus infinity if no contender."""
    errors: Floats
    """The same shape and units: the standard error of the smaller half's total."""

    @classmethod
    def of(cls, tables: Tables, squares: Floats, reach: Floats) -> Self:
        """Score every half, with one matrix product in single precision.

        `squares` is each candidate's sum of squared deviations. One that trails the winner by
        more than `reach`, `(n_tables,)`, is no contender, and has no luck.
        """
        behind = tables.means.max(axis=1, keepdims=True) - tables.means
        contends = tables.best | (tables.distinct & (behind <= reach[:, None]))
        errors = contends * _error_of_half(squares, tables.n_rows)
        rows = _standard_rows(tables, contends)
        luck = rows.mT @ splits(rows.shape[1]).T
        unit = np.where(reach > 0, reach, 1)
        means = np.where(contends, -behind / unit[:, None], -np.inf)
        return cls(tables, luck, unit, means, errors / unit[:, None])

    def choose(self) -> HalfWinners:
        """Choose on each half, and score the choice on the other."""
        n = self.tables.n_rows
        smaller, larger = self._choose_on(n // 2, 1), self._choose_on(n - n // 2, -1)
        return HalfWinners(*((one + other) / 2 for one, other in zip(smaller, larger, strict=True)))

    def _choose_on(self, size: int, direction: int) -> HalfWinners:
        """Choose on the halves of this size. `direction` is the sign of their luck."""
        tables, n = self.tables, self.tables.n_rows
        scores = self.luck * (direction / size * self.errors[..., None]).astype(np.float32)
        scores += self.means[..., None].astype(np.float32)
        top = scores.max(axis=1, keepdims=True)
        won = np.greater_equal(scores, top - TIE, out=scores)
        wins = (won @ (1 / won.sum(axis=1))[..., None])[..., 0].astype(float)
        wins /= wins.sum(axis=1, keepdims=True)
        repeats = (tables.winner[:, None].astype(np.float32) @ won).mean(axis=(1, 2), dtype=float)
        # What a choice scores in all, less what it scored on this half, it scores on the other.
        on_half = tables.means.max(axis=1) + self.unit * top.mean(axis=(1, 2), dtype=float)
        held_out = (n * np.vecdot(wins, tables.means) - size * on_half) / (n - size)
        return HalfWinners(wins, held_out, repeats)

    def correlation(self, weights: Floats) -> Floats:
        """The mean correlation between the luck of two candidates drawn with chances `weights`."""
        norms = np.sqrt(np.vecdot(self.luck, self.luck))
        scaled = (weights / np.where(norms > 0, norms, np.inf)).astype(np.float32)
        mixed = (scaled[:, None] @ self.luck)[:, 0]
        return np.asarray(np.vecdot(mixed, mixed), float)

    def greatest_luck(self, chance: float) -> Floats:
        """`(n_tables,)`: the luck that some contender exceeds, with this chance."""
        luckiest = np.hstack([self.luck.max(axis=1), -self.luck.min(axis=1)])
        return np.quantile(luckiest, 1 - chance, axis=1).astype(float)


def _standard_rows(tables: Tables, contends: Bools) -> Floats:
    """Deviations in single precision, scaled to give the smaller half's total a variance of 1.

    A long table is folded into `MOST_ROWS` rows, each the sum of many with random signs. These
    are correlated from candidate to candidate as the table's rows are, and cost far less to split.
    """
    n = min(tables.n_rows, MOST_ROWS)
    signs = np.random.Generator(np.random.PCG64DXSM(0)).choice([-1.0, 1.0], (tables.n_rows, 1))
    folded = np.zeros((len(contends), n, contends.shape[1]))
    for rows, block in tables.deviations():
        if tables.n_rows > n:
            block *= signs[rows]
        start = rows.start % n
        folded[:, start : start + block.shape[1]] += block
    folded -= folded.mean(axis=1, keepdims=True)
    errors = contends * _error_of_half(column_products(folded, folded), n)
    folded *= 1 / np.where(errors > 0, errors, np.inf)[:, None]
    return folded.astype(np.float32)


def _error_of_half(squares: Floats, n: int) -> Floats:
    """The standard error of the smaller half's total, if `n` deviations have these `squares`."""
    size = n // 2
    return np.asarray(np.sqrt(squares * (size * (n - size) / (n * (n - 1)))))


@lru_cache(maxsize=4)
def splits(n_rows: int) -> Floats:
    """`(n_splits, n_rows)`, 1 in the smaller half: all there are, or a fixed sample."""
    rows, size = np.arange(n_rows), n_rows // 2
    if n_rows < N_SPLITS and comb(n_rows, size) <= 4 * N_SPLITS:
        return np.array([np.isin(rows, half) for half in combinations(rows, size)], np.float32)
    keys = np.random.Generator(np.random.PCG64DXSM(0)).random((N_SPLITS, n_rows))
    return np.asarray(keys < np.partition(keys, size)[:, [size]], np.float32)
