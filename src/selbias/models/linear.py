"""A population in which y is linear in some of many Gaussian variables.

Its columns, (n_variables + 2, n_rows, runs), are the constant 1, the variables and y.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.random import Generator
from numpy.typing import DTypeLike

from selbias.arrays import Floats
from selbias.models.draws import quick_normals


@dataclass(frozen=True, eq=False)
class LinearPopulation:
    """A population whose columns are linear combinations of 1 and independent standard normals."""

    loadings: Floats
    """The weights of those combinations: a lower triangle, with a row for each column."""

    @classmethod
    @lru_cache(maxsize=8)
    def of(
        cls, n_variables: int, n_relevant: int, effect: float, noise: float, correlation: float
    ) -> "LinearPopulation":
        """The population in which variables i and j correlate by `correlation` ** |i - j|."""
        loadings = np.eye(n_variables + 2)
        x, y = loadings[1:-1], loadings[-1]
        for j in range(1, n_variables):
            x[j] = correlation * x[j - 1] + np.sqrt(1 - correlation**2) * x[j]
        y[:] = effect * x[:n_relevant].sum(axis=0) + noise * y
        return cls(loadings)

    def first(self, n_variables: int) -> "LinearPopulation":
        """The population of the first variables, in which the others' effects count as noise."""
        used = [*range(n_variables + 1), -1]
        loadings = self.loadings[np.ix_(used, used)]
        loadings[-1, -1] = np.sqrt(self.unexplained[n_variables])
        return LinearPopulation(loadings)

    def draw(self, rng: Generator, n_rows: int, runs: int, dtype: DTypeLike = np.float64) -> Floats:
        """The columns of independent rows, laid out in memory for BLAS."""
        normals = quick_normals(rng, len(self.loadings), runs, n_rows, dtype=dtype)
        normals[0] = 1
        return self._mix(normals).swapaxes(1, 2)

    def draw_condensed(
        self, rng: Generator, n_rows: int, runs: int, dtype: DTypeLike = np.float64
    ) -> Floats:
        """At most n_variables + 2 rows, whose Gram matrix is distributed as that of `n_rows` rows.

        Rotating the rows changes no sum of products, and a rotation makes the sample triangular:
        standard normal above the diagonal, and chi-distributed on it (Bartlett's decomposition).
        """
        n_columns = len(self.loadings)
        n_condensed = min(n_rows, n_columns)
        normals = np.zeros((n_columns, n_condensed, runs), dtype)
        above = np.tri(n_columns, n_condensed, -1, bool)
        normals[above] = quick_normals(rng, int(above.sum()), runs, dtype=dtype)
        normals[0, 0] = np.sqrt(n_rows)
        for j in range(1, n_condensed):
            normals[j, j] = np.sqrt(rng.chisquare(n_rows - j, runs))
        return self._mix(normals)

    def dtype_for(self, fewest_rows: int, most_rows: int) -> DTypeLike:
        """The precision for fits to so many rows: single where their errors keep 3 digits.

        Columns must be far from dependent, in the population and in a sample. With very many
        rows, errors vary so little from run to run that even such rounding could show.
        """
        own_parts, spreads = self.loadings.diagonal(), np.linalg.norm(self.loadings, axis=1)
        distinct = (own_parts >= 0.3 * spreads).all()
        in_range = 1e-3 <= spreads[-1] <= 1e3
        rows_suit = 1.5 * len(self.loadings) + 3 <= fewest_rows and most_rows <= 1000
        return np.float32 if distinct and in_range and rows_suit else np.float64

    @property
    def whole(self) -> Floats:
        """Condensed columns, (n_columns, n_columns, 1), that stand for the whole population.

        A fit's sum of squared errors on them is its true mean squared error.
        """
        return self.loadings[..., None]

    @cached_property
    def unexplained(self) -> Floats:
        """The variance of y that the first 0, 1, ... variables leave unexplained."""
        return np.cumsum(self.loadings[-1, :0:-1] ** 2)[::-1]

    def _mix(self, normals: Floats) -> Floats:
        """Turn the constant and independent standard normals into the columns, in place."""
        flat, loadings = normals.reshape(len(normals), -1), self.loadings.astype(normals.dtype)
        correlated = np.tril(loadings[:-1], -1).any()
        mixed = slice(None) if correlated else -1
        flat[mixed] = loadings[mixed] @ flat
        return normals


def errors_of_full_fit(
    rng: Generator, n_variables: int, n_train: int, n_test: int, runs: int
) -> tuple[Floats, Floats]:
    """Each run's test error and true error for a fit to all variables, if the noise is 1.

    They do not depend on effects or correlations, so every true coefficient may be 0. The fit
    solves the rows of `draw_condensed` from the last up. A row's normals enter only as their
    weighted sum, which is one normal.
    """
    normals = quick_normals(rng, n_variables + 1, runs)
    variance = np.ones(runs)  # Of a new row's error, under the slopes that are solved so far.
    for j in range(n_variables, 0, -1):
        slope = normals[j] * np.sqrt(variance / rng.chisquare(n_train - j, runs))
        variance += slope**2
    intercept = normals[0] * np.sqrt(variance / n_train)
    # Errors on the test rows are normal, around the intercept.
    squares = variance * rng.noncentral_chisquare(n_test, n_test * intercept**2 / variance)
    return squares / n_test, variance + intercept**2
