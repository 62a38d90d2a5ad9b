"""A table of scores, and its standard form, in which higher is better and rows are independent."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from selbias.arrays import Bools, Floats, Ints
from selbias.errors import InputError

TIE = 1e-12
"""Means that agree to this relative precision are tied."""

DIVERGED = 1e90
"""A score of this size counts as infinite, since sums of its cube would overflow."""

BLOCK_SIZE = 2**17
"""The number of scores read at once, which keeps the working arrays in cache."""

MAX_ROWS = 2**11
"""The most rows in a block. Every block's length divides it."""


@dataclass(frozen=True)
class Scores:
    """A score for each example and candidate, with what is known about the metric and the rows."""

    values: Floats
    """`(n_examples, n_candidates)`, with NaN for a gap. Simulations stack many such tables."""
    higher_is_better: bool = True
    limits: tuple[float, float] | None = None
    """The metric's range, if it is known."""
    groups: Ints | None = None
    """Each example's group, numbered from 0, if only the groups are independent."""
    n_independent: float | None = None
    """The effective number of rows, if they are overlapping splits."""
    means: Floats | None = None
    """The observed scores to the last digit, where adding up `values` would round them."""
    mistake_size: float = 0
    """How far one bad mistake, of a kind that the sample may lack, would move the metric."""
    extra_margins: tuple[float, float] = (0, 0)
    """How much worse, and how much better, the truth may be for reasons that no row shows."""


@dataclass(frozen=True)
class ScoreStack:
    """One or more tables of scores in standard form. Every array has an axis of tables.

    A simulation has many small tables. An audit has one, which may be too large to copy, so the
    scores stay as they were given, and `deviations` reads them in blocks.
    """

    values: Floats
    """`(n_tables, n_rows, n_columns)`, as given."""
    columns: Ints
    """The columns that are candidates: those with no gap, and no score that has diverged."""
    sign: int
    """The factor that makes higher better. The fields below have been multiplied by it."""
    means: Floats
    """`(n_tables, n_candidates)`."""
    limits: Floats
    """The least and the most that a true score can be, for each table or for all."""
    extremes: Floats
    """`(2, n_tables)`: the ends of the known or apparent range, or else of the scores seen."""
    min_variance: Floats | None = None
    """`(n_tables, n_candidates)`: a floor for the rows' variance, if they are unequal groups."""

    @classmethod
    def of(cls, scores: Scores) -> Self:
        """Return the standard form of `scores`, or raise if every candidate has failed."""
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
        limits = np.reshape(scores.limits, (2, 1)) if scores.limits else _apparent_limits(*seen)
        extremes = np.where(np.isfinite(limits), limits, seen)
        if not scores.limits:  # A guess cuts the interval only if scores reach it or never vary.
            is_trusted = (limits == seen) | (seen[0] == seen[1])
            limits = np.where(is_trusted, limits, [[-np.inf], [np.inf]])
        if scores.higher_is_better:
            stack = cls(values, columns, 1, means, limits, extremes)
        else:
            stack = cls(values, columns, -1, -means, -limits[::-1], -extremes[::-1])

        if scores.groups is not None:
            stack = stack._by_group(scores.groups)
        if scores.n_independent is not None:  # Spread the rows to the standard error of so many.
            deviations = np.concatenate([block for _, block in stack.deviations()], axis=1)
            return stack._with_deviations(deviations * np.sqrt(stack.n_rows / scores.n_independent))
        return stack

    @property
    def n_rows(self) -> int:
        return len(self.values[0])

    def deviations(self) -> Iterator[tuple[slice, Floats]]:
        """Yield blocks of rows, with their signed scores less each candidate's mean."""
        length = MAX_ROWS
        while length > 128 and length * self.means.size > BLOCK_SIZE:
            length //= 2
        columns = self.columns if len(self.columns) < self.values.shape[2] else slice(None)
        centre = self.sign * self.means[:, None]
        for start in range(0, self.n_rows, length):
            rows = slice(start, start + length)
            block = self.values[:, rows, columns]
            yield rows, block - centre if self.sign > 0 else centre - block

    @cached_property
    def partial_moments(self) -> tuple[Floats, Floats]:
        """The sums of squared and of cubed distances from the mean, on each side of it.

        Each is `(2, n_tables, n_candidates)`, with the side below the mean first.
        """
        squares, cubes = np.zeros((2, 2, *self.means.shape))
        for _, block in self.deviations():
            above = np.maximum(block, 0)
            below = np.subtract(above, block, out=block)
            ones = np.ones(block.shape[1])
            for side, distances in enumerate([below, above]):
                powers = distances * distances
                squares[side] += ones @ powers
                cubes[side] += ones @ np.multiply(powers, distances, out=powers)
        return squares, cubes

    @cached_property
    def distinct(self) -> Bools:
        """Whether each candidate differs from every earlier one on some row."""
        # Only candidates that share a checksum are compared in full.
        _, first_rows = next(self.deviations())
        first_rows *= np.sin(np.arange(first_rows.shape[1]) ** 2.0 + 1)[:, None]  # No pattern.
        checksums = self.means + first_rows.sum(axis=1) + np.arange(len(self.means))[:, None]
        _, inverse, counts = np.unique(checksums, return_inverse=True, return_counts=True)

        distinct, seen = np.ones(checksums.shape, bool), set()
        for table, candidate in np.argwhere(counts[inverse] > 1).tolist():
            column = self.values[table, :, self.columns[candidate]] + 0  # -0.0 + 0 is 0.0.
            contents = table, column.tobytes()
            distinct[table, candidate] = contents not in seen
            seen.add(contents)
        return distinct

    @cached_property
    def best(self) -> Bools:
        """Whether each candidate is distinct and ties for the best mean."""
        return tie_for_best(self.means) & self.distinct

    @cached_property
    def winner_weights(self) -> Floats:
        """The winner as weights on the candidates, which are equal among those that tie."""
        return np.asarray(self.best / self.best.sum(axis=1, keepdims=True))

    def _by_group(self, groups: Ints) -> Self:
        """Return the stack with one row for each group: its jackknife pseudo-value.

        A large group draws the mean towards itself and so hides its own deviation, which leaving
        it out shows in full. A few large groups may still agree by chance, so their variance is at
        least that of a model with a random effect for each group.
        """
        sizes, n_groups = np.bincount(groups), groups.max() + 1
        totals = np.zeros((len(self.means), n_groups, len(self.columns)))
        squares = np.zeros(self.means.shape)
        for rows, block in self.deviations():
            order = np.argsort(groups[rows])
            present, starts = np.unique(groups[rows][order], return_index=True)
            totals[:, present] += np.add.reduceat(block[:, order], starts, axis=1)
            squares += sum_of_squares(block)

        influence = totals * ((n_groups - 1) / (self.n_rows - sizes))[:, None]
        grouped = self._with_deviations(influence - influence.mean(axis=1, keepdims=True))
        if sizes.min() == sizes.max():
            return grouped
        min_variance = (n_groups - 1) * _random_effects_variance(totals, squares, sizes)
        return replace(grouped, min_variance=min_variance)

    def _with_deviations(self, deviations: Floats) -> Self:
        values = np.zeros((*deviations.shape[:2], self.values.shape[2]))
        values[..., self.columns] = self.sign * (self.means[:, None] + deviations)
        return replace(self, values=values)


def effective_n_splits(n_splits: int, folds: float) -> float:
    """Return the effective number of overlapping splits (Nadeau and Bengio, 2003).

    `folds` of their test sets hold as many examples as the data.
    """
    return min(n_splits, 1 / (1 / n_splits + 1 / (folds - 1)))


def per_example(deviations: Floats, examples: Ints) -> Floats:
    """Return deviations from the mean, `(n_rows, n_candidates)`, with one row for each example.

    The rows of one example are added up, so scoring it again adds no evidence.
    """
    totals = np.zeros((examples.max() + 1, deviations.shape[1]))
    np.add.at(totals, examples, deviations)
    return np.asarray(totals * len(totals) / len(deviations))


def tie_for_best(means: Floats) -> Bools:
    """Return whether each candidate, along the last axis, has the highest mean."""
    best = means.max(axis=-1, keepdims=True)
    return np.asarray(means >= best - TIE * abs(best))


def sum_of_squares(block: Floats) -> Floats:
    """Return the sum of squares over the rows of a block `(n_tables, n_rows, n_candidates)`."""
    return np.asarray(np.einsum("tij,tij->tj", block, block))


def _random_effects_variance(totals: Floats, squares: Floats, sizes: Ints) -> Floats:
    """Return the variance of the overall mean, from each group's total deviation."""
    n_examples, means = sizes.sum(), totals / sizes[:, None]
    within = (squares - (totals * means).sum(axis=1)) / max(1, n_examples - len(sizes))
    between = means.var(axis=1, ddof=1) - within * np.mean(1 / sizes)
    return np.asarray(between * np.sum((sizes / n_examples) ** 2) + within / n_examples)


def _apparent_limits(least: Floats, most: Floats) -> Floats:
    """Return the range that scores suggest: proportions, percentages, one sign or any number."""
    proportions = (least >= 0) & (most <= 1)
    percentages = (least >= 0) & (most == 100)
    ceiling = np.select([proportions, percentages, most <= 0], [1, 100, 0], np.inf)
    return np.array([np.where(least >= 0, 0, -np.inf), ceiling])
