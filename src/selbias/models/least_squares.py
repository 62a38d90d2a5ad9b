"""Least-squares fits to the first term, the first two, and so on, for many samples at once.

Data are *columns*, (n_terms + 1, n_rows, ...): the terms, and then y. The last axes number the
samples. A Gram matrix holds the columns' sums of products, (n_terms + 1, n_terms + 1, ...).
The arithmetic has the precision of the data.
"""

from functools import cached_property

import numpy as np

from selbias.arrays import Bools, Floats, Ints

SINGULAR = 1e-10
"""A term is undetermined if those before it leave less than this share of its sum of squares."""
ROUNDING = 1e-15
"""The share of a sum of squares that a subtraction cannot resolve."""
_BLAS_THRESHOLD = 2000
"""The number of multiplications in one sample above which a call to BLAS beats `einsum`."""


class FitsBySize:
    """The fits of every size, from one Cholesky factorisation of the upper triangle of `gram`.

    Each term is made orthogonal to those before it, so that each fit adds one step to the last.
    The rows whose Gram matrix is `without` are left out. Terms outside `kept`, (n_terms, ...),
    are skipped, and so are an undetermined term and all after it.

    `slopes[j, i]` is the slope of a later column i on orthogonal term j, and `steps[j]` that of y.
    `norms[j]` is that term's sum of squares, so that of a constant counts the rows.
    """

    def __init__(
        self, gram: Floats, *, without: Floats | None = None, kept: Bools | None = None
    ) -> None:
        if without is None:
            without = np.zeros(gram.shape[:2] + (1,) * (gram.ndim - 2), gram.dtype)
        self._y_squares = gram[-1, -1] - without[-1, -1]
        # A loop over the terms serves all samples at once. For a few large ones, LAPACK is faster.
        few_and_large = kept is None and len(gram) > 20 + 4 * self._y_squares.size
        self._by_lapack = _factorise_by_lapack(gram - without) if few_and_large else None
        self.slopes, self.norms = self._by_lapack or _factorise(gram, without, kept)
        self.steps = self.slopes[:, -1]

    @cached_property
    def squares(self) -> Floats:
        """Each fit's residual sum of squares, (n_terms, ...), never below its rounding error.

        These are in double precision, so that a term which explains very little still counts.
        """
        explained = accumulate((self.steps**2 * self.norms).astype(float))
        return np.asarray(np.maximum(self._y_squares - explained, ROUNDING * self._y_squares))

    @cached_property
    def weights(self) -> tuple[Floats, Floats]:
        """The weights on the columns that give the orthonormal terms, and each fit's residuals.

        Both are (n_terms, n_terms + 1, ...).
        """
        terms = np.zeros_like(self.slopes)
        for j, term in enumerate(terms):
            term[:j], term[j] = combine(terms[:j, :j], -self.slopes[:j, j]), 1
        residuals = accumulate(terms * -self.steps[:, None])
        residuals[:, -1] = 1
        terms /= np.sqrt(self.norms)[:, None]
        return terms, residuals

    def squares_on(self, gram: Floats) -> Floats:
        """Each fit's sum of squared errors, (n_terms, ...), on the rows with this Gram matrix.

        Regressing the later columns on term j subtracts s u' + u s' from that matrix, where s holds
        their slopes, and u their products with the term less half of s times its square.
        """
        if self._by_lapack:
            return _squares_by_lapack(self.slopes, gram)
        slopes, u = self.slopes, np.empty_like(self.slopes)
        for j in range(len(slopes)):
            row = combine(slopes[:j, j:], u[:j, j])
            row += combine(u[:j, j:], slopes[:j, j])
            np.subtract(gram[j, j:], row, out=row)
            np.multiply(slopes[j, j + 1 :], row[0] / -2, out=u[j, j + 1 :])
            u[j, j + 1 :] += row[1:]
        explained = 2 * accumulate(self.steps * u[:, -1])
        return np.asarray(np.maximum(gram[-1, -1] - explained, 0))

    def coefficients(self, last: Ints | None = None) -> Floats:
        """The coefficients, (n_terms, ...), of the fit up to the `last` term, or of the largest."""
        coefficients = self.steps.copy()
        if last is not None:
            for j, step in enumerate(coefficients):
                step *= j <= last
        for j in range(len(coefficients) - 1, 0, -1):
            coefficients[:j] -= self.slopes[:j, j] * coefficients[j]
        return coefficients


class LeaveOneOutFits:
    """The fits that each lack one row, computed from the `fits` to all rows of `columns`.

    Without its row, a residual grows by 1 / (1 - leverage). A row's leverage is its sum of squares
    over the orthonormal terms of the fit. Results are (n_terms, runs, n_rows).
    """

    def __init__(self, columns: Floats, fits: FitsBySize) -> None:
        _, n_rows, runs = columns.shape
        weights = by_run(np.concatenate(fits.weights))
        # With a spare run, a run's rows do not all compete for the same lines of the cache.
        values = np.empty((weights.shape[1], runs + 1, n_rows), columns.dtype)[:, :runs]
        np.matmul(weights, by_run(columns), out=values.swapaxes(0, 1))
        terms, self._residuals = np.split(values, 2)
        self._squares = fits.squares[..., None].astype(columns.dtype)

        leverages = accumulate(np.square(terms, out=terms))
        divisors = np.subtract(1, leverages, out=leverages)
        self._undetermined: Bools | None = None
        if divisors[-1].min() <= SINGULAR:
            self._undetermined = divisors <= SINGULAR
            divisors[self._undetermined] = 1
        self.errors = self._skip_undetermined(np.divide(self._residuals, divisors, out=divisors))
        """Each fit's error on the row that it lacks."""

    @cached_property
    def squares(self) -> Floats:
        """Each fit's residual sum of squares, on the rows that it has."""
        squares = self._skip_undetermined(self._squares - self._residuals * self.errors)
        return np.asarray(np.maximum(squares, ROUNDING * self._squares, out=squares))

    def _skip_undetermined(self, values: Floats) -> Floats:
        """The values, in which a fit whose last term is undetermined repeats the fit before."""
        if self._undetermined is not None:
            for k in range(1, len(values)):
                np.copyto(values[k], values[k - 1], where=self._undetermined[k])
        return values


def _factorise(gram: Floats, without: Floats, kept: Bools | None) -> tuple[Floats, Floats]:
    """The slopes and norms of `FitsBySize`, found a term at a time."""
    n_terms = len(gram) - 1
    shape = np.broadcast(gram, without).shape[2:] if kept is None else kept.shape[1:]
    slopes = np.empty((n_terms, n_terms + 1, *shape), gram.dtype)
    norms = np.empty((n_terms, *shape), gram.dtype)
    determined = np.ones(shape, bool)
    for j in range(n_terms):
        original = gram[j, j:] - without[j, j:]
        row = combine(slopes[:j, j:], slopes[:j, j] * norms[:j])
        np.subtract(original, row, out=row)
        determined &= row[0] > SINGULAR * original[0]
        used = determined if kept is None else determined & kept[j]
        norms[j] = row[0] if used.all() else np.where(used, row[0], 1)
        np.multiply(row[1:], used / norms[j], out=slopes[j, j + 1 :])
    return slopes, norms


def _factorise_by_lapack(gram: Floats) -> tuple[Floats, Floats] | None:
    """The slopes and norms of `FitsBySize`, or None if any Gram matrix is singular."""
    try:
        factor = np.linalg.cholesky(gram.T)
    except np.linalg.LinAlgError:
        return None
    lengths = np.linalg.diagonal(factor).T
    if (lengths**2 <= SINGULAR * np.linalg.diagonal(gram.T).T).any():
        return None
    return (factor.T / lengths[:, None])[:-1], lengths[:-1] ** 2


def _squares_by_lapack(slopes: Floats, gram: Floats) -> Floats:
    """The result of `FitsBySize.squares_on`, found from the coefficients of every fit."""
    triangle, steps = slopes.T[..., :-1, :], slopes.T[..., -1:, :]
    coefficients = (np.tri(len(slopes)) * steps) @ np.linalg.inv(triangle)
    gram = np.where(np.tri(len(gram), dtype=bool), gram.T, gram.T.mT)
    xx, xy, yy = gram[..., :-1, :-1], gram[..., -1:, :-1], gram[..., -1:, -1]
    return np.asarray(np.maximum(yy + np.vecdot(coefficients @ xx - 2 * xy, coefficients), 0).T)


def products(left: Floats, right: Floats) -> Floats:
    """The sums of products, (m, n, runs), of columns (m, n_rows, runs) and (n, n_rows, runs)."""
    if len(left) * len(right) * left.shape[1] < _BLAS_THRESHOLD:
        left, right = np.ascontiguousarray(left), np.ascontiguousarray(right)
        return np.asarray(np.einsum("ikr,jkr->ijr", left, right))
    left_matrices = by_run(left)
    right_matrices = left_matrices if right is left else by_run(right)
    return np.ascontiguousarray(np.moveaxis(left_matrices @ right_matrices.mT, 0, -1))


def gram_of(columns: Floats) -> Floats:
    return products(columns, columns)


def by_run(columns: Floats) -> Floats:
    """The columns as a matrix for each run, (runs, n_columns, n_rows), laid out for BLAS."""
    if columns.strides[1] == columns.itemsize:
        return np.moveaxis(columns, -1, 0)
    matrices = np.empty((columns.shape[-1], *columns.shape[:2]), columns.dtype)
    for j, column in enumerate(columns):  # One at a time, as a whole copy would leave the cache.
        matrices[:, j] = column.T
    return matrices


def squared_errors(columns: Floats, coefficients: Floats) -> Floats:
    """The sum of squared errors on these rows, for coefficients of shape (n_terms, ...)."""
    errors = columns[-1] - combine(columns[:-1], coefficients)
    return np.asarray(np.einsum("r...,r...->...", errors, errors))


def accumulate(values: Floats) -> Floats:
    """The running sums down the first axis, in place. On wide arrays `cumsum` is far slower."""
    for j in range(1, len(values)):
        values[j] += values[j - 1]
    return values


def combine(vectors: Floats, weights: Floats) -> Floats:
    """The sum, (n, ...), of k vectors (k, n, ...) times their weights (k, ...)."""
    return np.asarray(np.einsum("ki...,k...->i...", vectors, weights))
