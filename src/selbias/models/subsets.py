"""Strategies for choosing variables. Each returns a mask, (n_variables, runs), of those it keeps.

A subset is fitted by least squares with an intercept, and its cost is its squared error on the
validation rows. No subset is fitted afresh: adding a variable regresses the other columns on it,
which updates both Gram matrices as `FitsBySize.squares_on` describes.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy
from numpy.random import Generator

from selbias.arrays import Bools, Floats, Ints
from selbias.models.least_squares import FitsBySize, combine, products

_SUBSETS_AT_ONCE = 2**19


class Grams(NamedTuple):
    """The Gram matrices of two sets of rows, each (n_columns, n_columns, runs) with y last."""

    train: Floats
    validation: Floats


class SubsetSearch:
    """A method for each strategy, on the Gram matrices of the constant, the variables and y."""

    def __init__(self, grams: Grams, rng: Generator, threshold: float) -> None:
        self.grams, self._rng, self._threshold = grams, rng, threshold
        self._n_variables, self._runs = len(grams.train) - 2, grams.train.shape[-1]
        self.fits = FitsBySize(grams.train)
        """The training fits of the first 0, 1, ... variables."""

    def full(self) -> Bools:
        """Every variable."""
        return np.ones((self._n_variables, self._runs), bool)

    def marginal(self) -> Bools:
        """Each variable that, alone, beats the intercept."""
        return _Moves(self._with_none).changes_in_cost() < 0

    def sequential(self) -> Bools:
        """Each variable that helps when its turn comes, in one pass in a random order."""
        return _stepwise(self._with_none, turns=self._rng.random((self._n_variables, self._runs)))

    def forward(self) -> Bools:
        """Forward selection: from none, add the variable that helps most until none helps."""
        return _stepwise(self._with_none)

    def backward(self) -> Bools:
        """Backward elimination: from all, drop the variable that harms most until none harms."""
        return ~_stepwise(self._with_all())

    def significant(self) -> Bools:
        """Each variable whose t-test in the full training fit has a p-value below the threshold."""
        terms, residuals = self.fits.weights
        n_train = round(float(self.grams.train[0, 0, 0]))
        freedom = n_train - self._n_variables - 1
        variances = np.einsum("kjr,kjr->jr", terms, terms) * self.fits.squares[-1] / freedom
        critical = float(scipy.special.stdtrit(freedom, self._threshold / 2))
        return np.asarray(residuals[-1] ** 2 > critical**2 * variances)[1:-1]

    def exhaustive(self) -> Bools:
        """The best of all subsets."""
        train, validation = self._with_none
        best = np.full(self._runs, 2**self._n_variables)
        at_once = max(1, _SUBSETS_AT_ONCE >> self._n_variables)
        for start in range(0, self._runs, at_once):
            some = slice(start, start + at_once)
            costs = costs_of_subsets(train[..., some], validation[..., some])
            subset, run = np.divmod(np.flatnonzero(costs == costs.min(axis=0)), costs.shape[1])
            np.minimum.at(best, start + run, subset)  # Quicker than argmin, down a column.
        return np.asarray(best >> np.arange(self._n_variables)[:, None] & 1, bool)

    @cached_property
    def _with_none(self) -> Grams:
        """The Gram matrices of the variables and y, centred on their training means."""
        train, validation = self.grams
        means = train[0, 1:] / train[0, 0]
        change = means[:, None] * (validation[0, 1:] - means * (validation[0, 0] / 2))
        return Grams(
            train[1:, 1:] - means[:, None] * train[0, 1:],
            validation[1:, 1:] - change - change.swapaxes(0, 1),
        )

    def _with_all(self) -> Grams:
        """The Gram matrices of the full fit's errors, and of how dropping each variable moves them.

        Those directions are the rows of the inverse Gram matrix. With its sign reversed, dropping
        a variable takes the same arithmetic as adding one (the sweep operator).
        """
        terms, residuals = self.fits.weights
        directions = products(terms.swapaxes(0, 1)[1:], terms.swapaxes(0, 1))
        directions[-1] = residuals[-1]
        train = -directions[:, 1:]
        train[:, -1] = train[-1]
        return Grams(train, products(products(directions, self.grams.validation), directions))


def costs_of_subsets(train: Floats, validation: Floats) -> Floats:
    """The cost of every subset, (2 ** n_variables, runs). Bit j of its index marks variable j.

    Both Gram matrices, of the variables and y, are centred on the training means. Each variable
    in turn doubles the subsets, by joining a copy of each. Row j of the upper triangles is needed
    only until variable j joins, so most subsets have only the last, short rows.
    """
    size, _, runs = train.shape
    training = [np.empty((size - j, 2**j, runs), train.dtype) for j in range(size - 1)]
    validating = [np.empty((size - j, 2**j, runs), train.dtype) for j in range(size)]
    for rows, gram in (training, train), (validating, validation):
        for j, row in enumerate(rows):
            row[:, 0] = gram[j, j:]
    for j in range(size - 1):
        old, new = np.s_[:, : 2**j], np.s_[:, 2**j : 2 ** (j + 1)]
        with_later = training[j][1:]
        slopes = with_later / training[j][0]
        u = slopes * (validating[j][0] / -2)
        u += validating[j][1:]
        for i, row in enumerate(training[j + 1 :]):
            change = np.multiply(slopes[i], with_later[i:], out=row[new])
            np.subtract(row[old], change, out=change)
        for i, row in enumerate(validating[j + 1 :]):
            change = np.multiply(slopes[i], u[i:], out=row[new])
            change += u[i] * slopes[i:]
            np.subtract(row[old], change, out=change)
    return np.asarray(validating[-1][0])


class _Moves:
    """The diagonals and last rows of both Gram matrices, which give the effect of every move.

    A move adds or drops one variable. Each array is (n_variables, runs).
    """

    def __init__(self, grams: Grams) -> None:
        self.train_xx, self.validation_xx = (gram.diagonal().T[:-1].copy() for gram in grams)
        self.train_xy, self.validation_xy = (gram[-1, :-1].copy() for gram in grams)

    def changes_in_cost(self) -> Floats:
        """The amount that each variable's move would add to the cost."""
        steps = self.train_xy / self.train_xx
        return steps * (steps * self.validation_xx - 2 * self.validation_xy)

    def update(self, row: Floats, slopes: Floats, u: Floats) -> None:
        """Move the variable that has this training row. `u` is as in `FitsBySize.squares_on`."""
        self.train_xx -= slopes[:-1] * row[:-1]
        self.train_xy -= slopes[:-1] * row[-1]
        self.validation_xx -= 2 * slopes[:-1] * u[:-1]
        self.validation_xy -= slopes[:-1] * u[-1] + u[:-1] * slopes[-1]


def _stepwise(grams: Grams, turns: Floats | None = None) -> Bools:
    """The variables that move, at most once each: the most helpful first, or else in their turns.

    A row of the Gram matrices is brought up to date only when its variable moves. An infinite sum
    of squares allows no step, so it marks a variable that has had its turn.
    """
    size, _, runs = grams.train.shape
    moves, moved = _Moves(grams), np.zeros((size - 1, runs), bool)
    rows, slopes, u = np.empty((3, size - 1, size, runs), grams.train.dtype)
    for k in range(size - 1):
        changes = moves.changes_in_cost()
        helps = changes < 0
        going = helps.any(axis=0)
        if not going.any():
            break
        order = changes if turns is None else np.where(helps, turns, np.inf)
        mover = order.argmin(axis=0) * runs + np.arange(runs)
        moved.flat[mover] |= going

        its_slopes, its_u = _take(slopes[:k], mover), _take(u[:k], mover)
        rows[k] = _take(grams.train, mover) - combine(rows[:k], its_slopes)
        slopes[k] = rows[k] / np.where(going, _take(moves.train_xx, mover), np.inf)
        u[k] = _take(grams.validation, mover) - combine(u[:k], its_slopes)
        u[k] -= combine(slopes[:k], its_u) + slopes[k] * (_take(moves.validation_xx, mover) / 2)
        moves.update(rows[k], slopes[k], u[k])

        if turns is None:
            moves.train_xx.flat[mover] = np.inf
        else:
            moves.train_xx[turns <= _take(order, mover)] = np.inf
    return moved


def _take(values: Floats, at: Ints) -> Floats:
    """One entry for each run from values (..., n, runs), at these flat indices into (n, runs)."""
    *outer, n, runs = values.shape
    return values.reshape(*outer, n * runs).take(at, axis=-1)
