"""Margins of error: of one mean, however its scores are skewed, and of the winner's leads."""

from typing import NamedTuple, Self

import numpy as np
import scipy

from selbias.arrays import Bools, Floats
from selbias.auditing.stack import Tables, column_products

BELOW, ABOVE = 0, 1

Z = 1.959963984540054
"""The standard errors on each side of an ordinary 95% interval."""


class Spread(NamedTuple):
    """Sums over the rows of each candidate's deviations, apart for those `BELOW` and `ABOVE`."""

    squares: Floats
    """`(2, n_tables, n_candidates)`."""
    cubes: Floats
    """The same shape, and positive on both sides."""

    @classmethod
    def of(cls, tables: Tables) -> Self:
        squares, cubes = np.zeros((2, 2, *tables.means.shape))
        for _, block in tables.deviations():
            above = np.maximum(block, 0)
            below = np.subtract(above, block, out=block)
            ones = np.ones(block.shape[1])
            for side, distances in enumerate([below, above]):
                powers = distances * distances
                squares[side] += ones @ powers
                cubes[side] += ones @ np.multiply(powers, distances, out=powers)
        return cls(squares, cubes)


class Tail(NamedTuple):
    """The variance and skew of scores towards one side of their mean. Arrays are `(n_tables,)`."""

    variance: Floats
    slope: Floats
    """The variance gained per unit that the mean moves, were that side's scores more common."""
    n_rows: int

    @classmethod
    def of(cls, tables: Tables, spread: Spread, weights: Floats, side: int) -> Self:
        """The tail of all candidates pooled, with `weights` that add up to 1."""
        squares, cubes = np.vecdot(spread.squares, weights), np.vecdot(spread.cubes, weights)
        variance, mean = squares.sum(axis=0) / tables.n_rows, np.vecdot(tables.means, weights)
        varied = (variance > (1e-12 * mean) ** 2) & (cubes[side] > 0)
        with np.errstate(invalid="ignore", divide="ignore"):
            distance = cubes[side] / squares[side]
            slope = distance - variance / distance
        if tables.least_variance is not None:
            variance = np.maximum(variance, np.vecdot(tables.least_variance, weights))
            slope = np.maximum(slope, 0)  # Unequal groups skew the rows, whatever the scores do.
        # Scores that never varied may yet do so: as far as the scale, or else the table, allows.
        room = abs(tables.extremes[side] - mean)
        return cls(np.where(varied, variance, 0), np.where(varied, slope, room), tables.n_rows)

    def moved(self, distance: Floats) -> Self:
        """The tail if the mean lay `distance` further to this side. It never gets narrower."""
        return self._replace(variance=self.variance + np.maximum(0, self.slope * distance))

    def margin(self, z: float | Floats = Z) -> Floats:
        """The distance at which a true mean is `z` of its own standard errors away.

        With few rows, `z` grows in the ratio of Student's 95% point to the normal one.
        """
        t = z / Z * scipy.special.stdtrit(self.n_rows - 1, 0.975)
        stretch = t**2 / (self.n_rows - 1)
        lean = stretch * self.slope / 2
        margin: Floats = lean + np.sqrt(lean**2 + stretch * self.variance)
        return margin


class Leads(NamedTuple):
    """The winner's lead over each candidate. Arrays are `(n_tables, n_candidates)`."""

    tables: Tables
    variance: Floats
    """Of each lead."""
    covariance: Floats
    """Of each lead with the winner's score."""

    @classmethod
    def of(cls, tables: Tables) -> Self:
        squares, products = np.zeros((2, *tables.means.shape))
        for _, block in tables.deviations():
            own = block @ tables.winner[..., None]
            leads = np.subtract(own, block, out=block)
            products += (own.mT @ leads)[:, 0]
            squares += column_products(leads, leads)
        n = tables.n_rows
        return cls(tables, squares / (n * (n - 1)), products / (n * (n - 1)))

    @property
    def sizes(self) -> Floats:
        sizes: Floats = self.tables.means.max(axis=1, keepdims=True) - self.tables.means
        return sizes

    def rivals(self) -> Bools:
        """The winner, and candidates that a paired t test cannot tell from it.

        The level of 5% is shared among the comparisons, since the winner was picked for its lead.
        """
        tables = self.tables
        n_comparisons = np.maximum(1, tables.distinct.sum(axis=1, keepdims=True) - 1)
        t = scipy.special.stdtrit(tables.n_rows - 1, 1 - 0.025 / n_comparisons)
        close: Bools = self.sizes <= t * np.sqrt(self.variance)
        return tables.best | (tables.distinct & close)

    def distance_to_tie(self, error: Floats) -> Floats:
        """`(n_tables,)`: how many standard errors, `error`, the winner could lose and still win.

        Each other candidate falls with it, as far as the two share their luck.
        """
        closing = self.covariance > 0
        distances = np.full(closing.shape, np.inf)
        np.divide(self.sizes * error[:, None], self.covariance, out=distances, where=closing)
        tied = self.tables.best.sum(axis=1) > 1
        return np.where(tied, 0, distances.min(axis=1))


def hybrid_bound(greatest: Floats, distance: Floats, chance: float) -> Floats:
    """The winner's luck, in standard errors, that it exceeds with this `chance`.

    Given that it won, its luck k is a normal cut off below at k - `distance`. Given that it was
    no luckier than `greatest`, it is cut off there too. This is the hybrid bound of Andrews,
    Kitagawa and McCloskey; docs/audit-method.md has the argument.
    """
    ndtr = scipy.special.ndtr
    beyond_greatest = ndtr(-greatest)
    luck, stride = greatest / 2, greatest / 4
    for _ in range(24):  # Bisection.
        luckier = ndtr(-luck) - beyond_greatest
        possible = ndtr(distance - luck) - beyond_greatest
        luck = luck + np.where(luckier > chance * possible, stride, -stride)
        stride = stride / 2
    return luck
