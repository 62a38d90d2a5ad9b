"""One sample for each run, from which the resampling schemes take Gram matrices and errors.

Only the upper triangle of a Gram matrix is sure to be filled.
"""

from functools import cached_property, reduce
from itertools import pairwise

import numpy as np
from numpy.random import Generator
from numpy.typing import DTypeLike

from selbias.arrays import Floats, Ints
from selbias.models.draws import quick_normals
from selbias.models.least_squares import by_run, combine, gram_of
from selbias.models.linear import LinearPopulation


class RowSample:
    """A sample with all of its rows, as columns of shape (n_terms + 1, n_rows, runs)."""

    def __init__(self, columns: Floats) -> None:
        self.columns = columns

    def gram(self, start: int, stop: int) -> Floats:
        """The Gram matrix of the rows from `start` to `stop`."""
        return gram_of(self.columns[:, start:stop])

    def errors(self, coefficients: Floats, edges: Ints) -> Floats:
        """Each row's error, (n_rows, runs), under the coefficients of its fold.

        `coefficients` is (n_terms, n_folds, runs), and the folds lie between `edges`.
        """
        matrices, by_fold = by_run(self.columns), coefficients.T.copy()
        errors = matrices[:, -1].copy()
        for fold, (start, stop) in enumerate(pairwise(edges)):
            errors[:, start:stop] -= (by_fold[:, fold, None] @ matrices[:, :-1, start:stop])[:, 0]
        return errors.T

    def weighted_grams(self, weights: Floats) -> Floats:
        """A Gram matrix for each weighting of the rows, (n_columns, n_columns, runs, n_resamples).

        `weights` is (runs, n_resamples, n_rows).
        """
        n_columns, (runs, n_resamples, _) = len(self.columns), weights.shape
        grams = np.empty((n_columns, n_columns, runs, n_resamples), weights.dtype)
        if n_columns <= 20 + n_resamples:  # The resamples repay multiplying all pairs of columns.
            sums = np.empty((len(self._pairs), runs, n_resamples), weights.dtype)
            np.matmul(self._pairs.swapaxes(0, 1), weights.mT, out=sums.swapaxes(0, 1))
            grams[np.triu_indices(n_columns)] = sums
            return grams
        for run in range(runs):
            columns = np.ascontiguousarray(self.columns[..., run])
            for resample, weight in enumerate(weights[run]):
                (rows,) = weight.nonzero()
                scaled = columns.take(rows, axis=1)
                scaled *= np.sqrt(weight[rows])
                grams[..., run, resample] = scaled @ scaled.T
        return grams

    @cached_property
    def _pairs(self) -> Floats:
        """Each column times itself and each later column, (n_pairs, runs, n_rows)."""
        columns = by_run(self.columns).swapaxes(0, 1)
        return np.concatenate([column * columns[j:] for j, column in enumerate(columns)])


class CondensedSample:
    """A sample whose parts, the rows between `cuts`, are each drawn in condensed form.

    It serves the schemes that never split a part, at a cost that hardly grows with the rows.
    """

    def __init__(
        self, rng: Generator, population: LinearPopulation, cuts: Ints, runs: int, dtype: DTypeLike
    ) -> None:
        self._rng = rng
        ranges = [range(start, stop) for start, stop in pairwise(cuts)]
        self._parts = {
            rows: population.draw_condensed(rng, len(rows), runs, dtype) for rows in ranges
        }
        self._grams = {rows: _triangular_gram(columns) for rows, columns in self._parts.items()}

    def gram(self, start: int, stop: int) -> Floats:
        """The Gram matrix of the rows from `start` to `stop`."""
        grams = [gram for rows, gram in self._grams.items() if start <= rows.start < stop]
        return reduce(np.add, grams)

    def errors(self, coefficients: Floats, edges: Ints) -> Floats:
        """A draw of `RowSample.errors`, from its exact distribution given the parts.

        A part's first row fixes the mean of its errors, and its other rows fix the length of their
        deviations from that mean. The direction of those deviations is uniform.
        """
        runs, dtype = coefficients.shape[2], coefficients.dtype
        errors = quick_normals(self._rng, edges[-1], runs, dtype=dtype)
        for rows, columns in self._parts.items():
            fold = np.searchsorted(edges, rows.start, side="right") - 1
            condensed = columns[-1] - combine(columns[:-1], coefficients[:, fold])
            part = errors[rows.start : rows.stop]
            part -= part.mean(axis=0)
            part /= np.maximum(np.linalg.norm(part, axis=0), 1e-20)  # A lone row has length 0.
            part *= np.linalg.norm(condensed[1:], axis=0)
            part += condensed[0] / len(rows) ** 0.5
        return errors


Sample = RowSample | CondensedSample


def _triangular_gram(columns: Floats) -> Floats:
    """The Gram matrix of condensed columns, in which column j ends at row j."""
    gram = np.zeros((len(columns), len(columns), columns.shape[2]), columns.dtype)
    for j, column in enumerate(columns):
        np.einsum("kr,ikr->ir", column[: j + 1], columns[j:, : j + 1], out=gram[j, j:])
    return gram
