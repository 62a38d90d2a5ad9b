"""Margins of error for a mean of skewed scores, and for the winner's leads over the others."""

from typing import NamedTuple, Self

import numpy as np
import scipy

from selbias.arrays import Bools, Floats
from selbias.auditing.scores import ScoreStack, sum_of_squares

BELOW, ABOVE = 0, 1

Z = 1.959963984540054
"""The standard errors on each side of a normal 95% interval."""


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
            winner = block @ stack.winner[..., None]
            leads = np.subtract(winner, block, out=block)
            products += (winner.mT @ leads)[:, 0]
            squares += sum_of_squares(leads)
        means, n = stack.means.max(axis=1, keepdims=True) - stack.means, stack.n_rows
        return cls(stack, means, squares / (n * (n - 1)), products / (n * (n - 1)))

    def rivals(self) -> Bools:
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


def hybrid_bound(max_z: Floats, distance: Floats, chance: float) -> Floats:
    """Return the z-score that the winner's exceeds with this `chance`, given that it won.

    This is the hybrid bound of Andrews, Kitagawa and McCloskey (2024): the winner's z-score is a
    normal variable, truncated to the range from z - `distance` to `max_z`.
    """
    cdf = scipy.special.ndtr
    beyond_max = cdf(-max_z)
    z, stride = max_z / 2, max_z / 4
    for _ in range(24):  # Bisection.
        above, possible = cdf(-z) - beyond_max, cdf(distance - z) - beyond_max
        z = z + np.where(above > chance * possible, stride, -stride)
        stride = stride / 2
    return z
