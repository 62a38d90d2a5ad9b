"""Least-squares polynomials of every degree at once, for many runs at once.

For each run, `PolynomialFits` gives the numbers of this plain NumPy::

    training_error, error_on_new = np.empty((2, max_degree + 1))
    for degree in range(max_degree + 1):
        fit = np.polynomial.Polynomial.fit(train.x, train.y, degree)
        training_error[degree] = np.mean((fit(train.x) - train.y) ** 2)
        error_on_new[degree] = np.mean((fit(new.x) - new.y) ** 2)

Three tricks make it fast.

- An orthogonal basis (`Basis`): each degree's fit is the one before plus one term, with no system
  to solve. The basis follows from Forsythe's three-term recurrence.
- A shared basis: an x of shape (n_points, 1) serves all runs, so its basis is built once.
- Single precision (`dtype_of_points`): points may be float32. Coefficients and errors are float64.

Points are (n_points, runs). Coefficients and errors are (max_degree + 1, runs).
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from selbias.arrays import Floats

FloatType = type[np.float32] | type[np.float64]


class Points(NamedTuple):
    """A set of points in each run."""

    x: Floats
    y: Floats

    def of_run(self, run: int) -> "Points":
        """Return one run's points, (n_points, 1), in double precision."""
        x, y = np.broadcast_arrays(self.x, self.y)
        return Points(x[:, [run]].astype(float), y[:, [run]].astype(float))


class PolynomialFits:
    """The polynomial of each degree up to `max_degree`, fitted to each run's training points."""

    def __init__(self, train: Points, max_degree: int) -> None:
        x, y = train
        if x.shape[1] == 1:
            self.basis = _shared_basis(x.astype(float).tobytes(), max_degree)
        else:
            self.basis = Basis(x, max_degree)
        q = self.basis.values.astype(y.dtype, copy=False)
        projections = _project(q, y)
        self.coefficients = projections * self.basis.inverse_squared_norms

        residuals = _combine(q, self.coefficients.astype(y.dtype, copy=False))
        residuals -= y
        squares = np.empty_like(self.coefficients)
        squares[-1] = _sum_over_points(np.square(residuals, out=residuals))
        if len(squares) == len(y):  # The last fit passes through every point, if they are distinct.
            squares[-1] = np.where(self.basis.inverse_squared_norms[-1] > 0, 0, squares[-1])
        # Summed downwards, the errors never rise with the degree, and tiny ones stay accurate.
        explained = projections * self.coefficients
        for k in range(max_degree, 0, -1):
            squares[k - 1] = squares[k] + explained[k]
        self.training_error: Floats = squares / len(y)

    def error_on(self, points: Points) -> Floats:
        """Return each fit's mean squared error on new points."""
        return self.basis.squared_errors(self.coefficients, points) / len(points.x)

    def at(self, x: Floats) -> Floats:
        """Return each fit's predictions, (max_degree + 1, n_points, runs)."""
        terms = np.array([q.copy() for q in self.basis.at(x)]) * self.coefficients[:, None]
        for k in range(1, len(terms)):  # `cumsum` along the first axis is many times slower.
            terms[k] += terms[k - 1]
        return terms


@contextmanager
def _unbuffered() -> Iterator[None]:
    """Keep NumPy from copying broadcast rows into its buffer, which slows fits to many points."""
    with np.errstate():  # This restores the buffer's size.
        np.setbufsize(512)
        yield


class _Recurrence(NamedTuple):
    """The coefficients of q[k + 1] = (x - shift) q[k] - ratio q[k - 1], for one k."""

    shift: Floats
    ratio: Floats

    def apply(self, q: Floats, k: int, x: Floats, scratch: Floats) -> Floats:
        """Write q[k + 1] and return it. The indices wrap around, so two rows are enough."""
        before, current, following = q[(k - 1) % len(q)], q[k % len(q)], q[(k + 1) % len(q)]
        shift = self.shift.astype(x.dtype, copy=False)
        if k == 0:
            return np.asarray(np.subtract(x, shift, out=following))
        np.multiply(before, self.ratio.astype(x.dtype, copy=False), out=following)
        np.subtract(x, shift, out=scratch)
        scratch *= current
        return np.asarray(np.subtract(scratch, following, out=following))


class Basis:
    """The monic polynomials q[0] to q[degree] that are orthogonal on each run's `x`.

    A degree that has too few distinct points adds nothing: its fit is that of the degree before.
    """

    @_unbuffered()
    def __init__(self, x: Floats, degree: int) -> None:
        # On an interval of length 4, monic polynomials neither overflow nor vanish.
        low, high = float(x.min()), float(x.max())
        self._centre, self._scale = (low + high) / 2, 4 / ((high - low) or 1)
        self._recurrences: list[_Recurrence] = []
        self._corrections: dict[int, Floats] = {}
        """For some k, the parts of q[0] to q[k] that rounding left in q[k + 1]."""
        self.values = q = np.empty((degree + 1, *x.shape), x.dtype)
        self.inverse_squared_norms = inverse = np.empty((degree + 1, x.shape[1]))

        x, scratch = (x - self._centre) * self._scale, np.empty_like(x)
        q[0] = 1
        for k in range(degree + 1):
            squares = np.square(q[k], out=scratch)
            norm = _sum_over_points(squares)
            ratio = norm * inverse[k - 1] if k else np.ones_like(norm)
            is_rounding = ratio <= 1e-20  # There are too few distinct points for this degree.
            inverse[k] = 1 / np.where(is_rounding, np.inf, norm).astype(float)
            if k == degree:
                break
            squares *= x
            shift = _sum_over_points(squares) * inverse[k]
            self._recurrences.append(_Recurrence(shift.astype(x.dtype), ratio.astype(x.dtype)))
            self._recurrences[k].apply(q, k, x, scratch)
            # At a degree that is high for so few points, rounding calls for reorthogonalisation.
            if k**2 > max(4 * len(x), 64) or k + 1 >= len(x):
                self._corrections[k] = _project(q[: k + 1], q[k + 1]) * inverse[: k + 1]
                q[k + 1] -= _combine(q[: k + 1], self._corrections[k])

    def at(self, x: Floats) -> Iterator[Floats]:
        """Yield each polynomial's values at new x, in arrays that later ones may overwrite."""
        x = (x - self._centre) * self._scale
        shape = np.broadcast_shapes(x.shape, self.values.shape[2:])
        n_rows = len(self.values) if self._corrections else 2  # Two rows stay in the cache.
        q, scratch = np.empty((n_rows, *shape), x.dtype), np.empty(shape, x.dtype)
        q[0] = 1
        yield q[0]
        for k, recurrence in enumerate(self._recurrences):
            following = recurrence.apply(q, k, x, scratch)
            if k in self._corrections:
                following -= _combine(q[: k + 1], self._corrections[k].astype(x.dtype))
            yield following

    @_unbuffered()
    def squared_errors(
        self, coefficients: Floats, points: Points, weights: Floats | None = None
    ) -> Floats:
        """Return each degree's sum of squared errors on new points, which may be weighted."""
        errors = np.empty(coefficients.shape)
        coefficients = coefficients.astype(points.x.dtype, copy=False)
        residuals = points.y - coefficients[0]
        scratch = np.empty_like(residuals)
        for k, q in enumerate(self.at(points.x)):
            if k:
                residuals -= np.multiply(q, coefficients[k], out=scratch)
            errors[k] = _sum_over_points(np.square(residuals, out=scratch), weights)
        return errors


@lru_cache(maxsize=8)
def _shared_basis(x: bytes, degree: int) -> Basis:
    return Basis(np.frombuffer(x)[:, None], degree)


def dtype_of_points(n_points: int, degree: int, noise: float, *, random_x: bool) -> FloatType:
    """Return float32, which is twice as fast, if it moves no mean by 1e-4 of a standard deviation.

    Rounding must be small beside a coefficient's noise, for curves of a size near 1. And a fit
    must have points to spare, or it magnifies rounding as it does noise. The thresholds are
    empirical, and the tests compare both types on the same draws.
    """
    noise_hides_rounding = noise / np.sqrt(n_points) >= 0.005
    fewest_points = degree**2 / 2 + 8 if random_x else max(degree**2 / 6, degree + 6)
    return np.float32 if noise_hides_rounding and n_points >= fewest_points else np.float64


def _combine(q: Floats, coefficients: Floats) -> Floats:
    """Return the sum of the polynomials, each times its coefficient, (n_points, runs)."""
    if q.shape[2] == 1:  # A shared basis.
        return q[..., 0].T @ coefficients
    return np.asarray(np.einsum("kpr,kr->pr", q, coefficients))


def _project(q: Floats, y: Floats) -> Floats:
    """Return the inner product of each polynomial with y, (degree + 1, runs)."""
    if q.shape[2] == 1:
        return q[..., 0] @ y
    return np.asarray(np.einsum("kpr,pr->kr", q, y))


def _sum_over_points(values: Floats, weights: Floats | None = None) -> Floats:
    """Return the sum over the first axis, as a product, which is twice as fast as `sum`."""
    return (np.ones(len(values), values.dtype) if weights is None else weights) @ values
