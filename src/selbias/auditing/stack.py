"""Tables of scores in the form that the method takes: higher is better, rows are independent.

An audit has one table, which may be too large to copy, so it is read in blocks of rows. A
simulation has many small ones, so every array starts with an axis of tables.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from selbias.arrays import Bools, Floats, Ints
from selbias.auditing.scores import Scores, tie_for_best
from selbias.errors import InputError

DIVERGED = 1e90
"""A score of this size counts as infinite, since sums of its cube would overflow."""

BLOCK = 2**17
"""The number of scores read at once, which keeps the working arrays in cache."""

MOST_ROWS = 2**11
"""The longest block. Every block's length divides it."""


@dataclass(frozen=True)
class Tables:
    """A stack of tables of scores, with each candidate's mean and the range of true scores."""

    values: Floats
    """`(n_tables, n_rows, n_columns)`, as given."""
    columns: Ints
    """The columns that are candidates: those with no gap, and no score that has diverged."""
    sign: int
    """Makes higher better. All that follows is signed."""
    means: Floats
    """`(n_tables, n_candidates)`."""
    limits: Floats
    """`(2, n_tables)`: the least and the most that a true score can be."""
    extremes: Floats
    """`(2, n_tables)`: the limits or, where there is none, the furthest score seen."""
    least_variance: Floats | None = None
    """`(n_tables, n_candidates)`, if rows are unequal groups: a floor for their variance."""

    @classmethod
    def of(cls, scores: Scores) -> Self:
        values = scores.values if scores.values.ndim == 3 else scores.values[None]
        least, most = values.min(axis=1).astype(float), values.max(axis=1).astype(float)
        columns = np.flatnonzero((np.maximum(-least, most) < DIVERGED).all(axis=0))
        if not len(columns):
            raise InputError(
                "Every candidate has a gap or an infinite score, and gaps are not zeros. "
                "Fill them in, or keep only the examples on which all candidates were scored."
            )
        with np.errstate(invalid="ignore", over="ignore"):
            means = values.mean(axis=1, dtype=float) if scores.means is None else scores.means
        means = means.reshape(least.shape)[:, columns]
        seen = np.array([least[:, columns].min(axis=1), most[:, columns].max(axis=1)])
        limits = _apparent_limits(*seen)
        if scores.limits:
            limits[:] = np.reshape(scores.limits, (2, 1))
        extremes = np.where(np.isfinite(limits), limits, seen)
        if scores.higher_is_better:
            return cls(values, columns, 1, means, limits, extremes)
        return cls(values, columns, -1, -means, -limits[::-1], -extremes[::-1])

    @property
    def n_rows(self) -> int:
        return len(self.values[0])

    def deviations(self) -> Iterator[tuple[slice, Floats]]:
        """Blocks of rows, with their signed scores less each candidate's mean."""
        length = MOST_ROWS
        while length > 128 and length * self.means.size > BLOCK:
            length //= 2
        columns = self.columns if len(self.columns) < self.values.shape[2] else slice(None)
        centre = self.sign * self.means[:, None]
        for start in range(0, self.n_rows, length):
            rows = slice(start, start + length)
            block = self.values[:, rows, columns]
            yield rows, block - centre if self.sign > 0 else centre - block

    @cached_property
    def distinct(self) -> Bools:
        """False for a candidate whose every score is that of an earlier one."""
        _, first_rows = next(self.deviations())
        weights = np.sin(np.arange(first_rows.shape[1]) ** 2.0 + 1)  # Any patternless numbers.
        checksums = self.means + weights @ first_rows
        distinct, seen = np.ones(checksums.shape, bool), set()
        for table, candidate in np.argwhere(_has_twin(checksums)):
            column = self.values[table, :, self.columns[candidate]] + 0  # -0.0 + 0 is 0.0.
            distinct[table, candidate] = (table, column.tobytes()) not in seen
            seen.add((table, column.tobytes()))
        return distinct

    @cached_property
    def best(self) -> Bools:
        """The distinct candidates that tie for the best mean."""
        return tie_for_best(self.means) & self.distinct

    @cached_property
    def winner(self) -> Floats:
        """Equal weights on the best candidates: winners that tie count as one, with their mean."""
        return np.asarray(self.best / self.best.sum(axis=1, keepdims=True))

    def worth(self, n_independent: float) -> Self:
        """The tables with their rows spread out, to give the errors of so many independent ones."""
        deviations = np.concatenate([block for _, block in self.deviations()], axis=1)
        return self.with_deviations(deviations * np.sqrt(self.n_rows / n_independent))

    def with_deviations(self, deviations: Floats) -> Self:
        """The same candidates and means, on other rows."""
        values = np.zeros((*deviations.shape[:2], self.values.shape[2]))
        values[..., self.columns] = self.sign * (self.means[:, None] + deviations)
        return replace(self, values=values)


def by_group(tables: Tables, groups: Ints) -> Tables:
    """The tables with a row for each group: its jackknife value, which keeps the overall means.

    A large group draws the mean towards itself and so hides its own deviation. Leaving it out
    shows that deviation in full. A few large groups may still agree by chance, so the variance is
    at least what all the groups' means suggest.
    """
    sizes, n_groups = np.bincount(groups), groups.max() + 1
    totals, squares = _group_sums(tables, groups)
    influence = totals * ((n_groups - 1) / (tables.n_rows - sizes))[:, None]
    grouped = tables.with_deviations(influence - influence.mean(axis=1, keepdims=True))
    if sizes.min() == sizes.max():
        return grouped
    least_variance = (n_groups - 1) * _variance_of_mean(totals, squares, sizes)
    return replace(grouped, least_variance=least_variance)


def _group_sums(tables: Tables, groups: Ints) -> tuple[Floats, Floats]:
    """Each group's total deviation, `(n_tables, n_groups, n_candidates)`, and all their squares."""
    n_tables, n_candidates = tables.means.shape
    totals = np.zeros((n_tables, groups.max() + 1, n_candidates))
    squares = np.zeros((n_tables, n_candidates))
    for rows, block in tables.deviations():
        order = np.argsort(groups[rows])
        present, starts = np.unique(groups[rows][order], return_index=True)
        totals[:, present] += np.add.reduceat(block[:, order], starts, axis=1)
        squares += column_products(block, block)
    return totals, squares


def _variance_of_mean(totals: Floats, squares: Floats, sizes: Ints) -> Floats:
    """The variance of the overall mean, under a model with a random effect for each group."""
    n_examples, means = sizes.sum(), totals / sizes[:, None]
    within = (squares - (totals * means).sum(axis=1)) / max(1, n_examples - len(sizes))
    between = means.var(axis=1, ddof=1) - within * np.mean(1 / sizes)
    return np.asarray(between * np.sum((sizes / n_examples) ** 2) + within / n_examples)


def column_products(first: Floats, second: Floats) -> Floats:
    """Two blocks' products, summed over the rows."""
    return np.asarray(np.einsum("tij,tij->tj", first, second))


def _apparent_limits(least: Floats, most: Floats) -> Floats:
    """The scale that scores appear to be on: shares, percentages, one sign, or any number."""
    shares = (least >= 0) & (most <= 1)
    percentages = (least >= 0) & (most == 100)
    ceiling = np.select([shares, percentages, most <= 0], [1, 100, 0], np.inf)
    return np.array([np.where(least >= 0, 0, -np.inf), ceiling])


def _has_twin(numbers: Floats) -> Bools:
    """Which numbers equal another along the last axis, but for rounding."""
    order = np.argsort(numbers)
    ranked = np.take_along_axis(numbers, order, axis=1)
    alike = np.diff(ranked) <= 1e-9 * abs(ranked[:, 1:])
    twinned = np.zeros(numbers.shape, bool)
    twinned[:, 1:] = alike
    twinned[:, :-1] |= alike
    return np.take_along_axis(twinned, np.argsort(order), axis=1)
