"""Two tests of a user's experiment: that its runs are independent, and that they repeat."""

from typing import TYPE_CHECKING

import numpy as np
import scipy

from selbias.arrays import Bools, Floats, Ints
from selbias.engine.cell import Cell
from selbias.engine.simulate import Series
from selbias.errors import RunError
from selbias.experiment import series_name
from selbias.users_code import is_built_in

if TYPE_CHECKING:
    from selbias.engine.batch import Batch

DOUBTFUL = 1e-3
"""The p-value for independence below which a mean gets no interval."""
BEYOND_DOUBT = 1e-12
"""The p-value below which the experiment is refused. A study may make a million tests."""

OWN_SEED = (
    "a run's value depends on its place in the call of simulate. Set no seed there, and draw from "
    "rng alone. Make antithetic or stratified draws within one run, as simulate_one does"
)
SHARED_DRAW = (
    "the runs of one call of simulate are too much alike, so its error bar would be too small. "
    "Draw every random value once for each run, with size=runs"
)


def dependent_ranks(cell: Cell, series: list[Series], values: Floats) -> Bools:
    """Which series fail a rank test of independence on their first runs, (n_series, runs).

    The runs are compared by the call that made them, and by their place in that call.
    """
    if not _needs_tests(cell):
        return np.zeros(len(series), bool)
    edges = cell.group_edges(0, values.shape[1])
    block_size = np.repeat(list(map(cell.block_size, edges[:-1])), np.diff(edges))
    offset = np.arange(len(block_size)) % block_size
    place, call = block_size + offset, (offset == 0).cumsum()
    p_values = np.ones((2, len(series)))
    for row, is_finite in enumerate(np.isfinite(values)):
        if is_finite.any():
            ranks = _centred_ranks(values[row, is_finite])
            p_values[:, row] = [_kruskal_wallis(ranks, by[is_finite]) for by in (place, call)]
    by_place = _reject(cell, series, p_values[0], OWN_SEED)
    return by_place | _reject(cell, series, p_values[1], SHARED_DRAW)


class GroupSpread:
    """A running test of whether the means of groups differ more than their runs explain.

    A shared draw that is too slight to show in the first runs matters more as the blocks grow.
    """

    def __init__(self, cell: Cell, series: list[Series]) -> None:
        self._cell, self._series = cell, series
        self._groups, self._z_squared = 0, np.zeros(len(series))
        self.is_too_wide = np.zeros(len(series), bool)

    def add(self, groups: Floats, before: Floats) -> None:
        """Add the sums of groups, and of all the runs before each: both (n_groups, 4, n_series)."""
        if not _needs_tests(self._cell):
            return
        n, totals, squares, _ = np.array([groups, before]).transpose(2, 0, 1, 3)
        with np.errstate(all="ignore"):
            means = totals / n
            variances = squares / n - means**2
            # With the larger variance, a group that holds an outlier does not stand out.
            z_squared = (means[0] - means[1]) ** 2 / (variances.max(axis=0) * (1 / n).sum(axis=0))
        counts = (n.min(axis=0) > 30) & (variances.min(axis=0) > 1e-6 * variances.max(axis=0))
        self._z_squared += np.where(counts, z_squared, 0).sum(axis=0)
        self._groups += len(groups)
        p_values = scipy.special.chdtrc(self._groups, self._z_squared / 1.1)  # z is nearly normal.
        self.is_too_wide = _reject(self._cell, self._series, p_values, SHARED_DRAW)


@np.errstate(all="ignore")
def differing_outcomes(cell: Cell, earlier: "Batch", again: "Batch") -> list[str]:
    """The outcomes that differ by more than rounding, when a batch's end is simulated again."""
    before, now = earlier.sums[-len(again.sums) :], again.sums
    if not (before[:, 1].any() or now[:, 1].any()):
        return []  # Every run failed, both times.
    if earlier.series != again.series:
        return ["its outcomes"]
    first, n, total, squares, _ = np.array([before, now]).transpose(2, 0, 1, 3)
    mean, spread = first + total / n, np.sqrt(squares / n)
    rounding = np.nan_to_num(1e-6 * spread[0])
    same = [np.isclose(a, b, 1e-12, rounding, equal_nan=True) for a, b in (mean, spread)]
    differs = ~np.all([*same, n[0] == n[1]], axis=(0, 1))
    return sorted({earlier.series[row][0] for row in np.flatnonzero(differs)} - cell.unrepeatable)


def _needs_tests(cell: Cell) -> bool:
    """Whether a cell is a user's `simulate`. The test suite checks the built-in experiments."""
    return not (is_built_in(type(cell.experiment)) or cell.one_at_a_time)


def _reject(cell: Cell, series: list[Series], p_values: Floats, cause: str) -> Bools:
    """Which series are doubtful by their p-values. Raises for one that is beyond doubt."""
    p_values = np.where([name in cell.unrepeatable for name, _ in series], 1, p_values)
    for row in np.flatnonzero(p_values < BEYOND_DOUBT):
        raise RunError(
            f"{cell} cannot be trusted for {series_name(*series[row])!r}: {cause}. "
            "If it is a timing, name it in the method unrepeatable()."
        )
    return p_values < DOUBTFUL


def _centred_ranks(values: Floats) -> Floats:
    """The ranks of values, scaled from -1/2 to 1/2. Ties share their mean rank."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts / 2)[which] / len(values) - 0.5)


def _kruskal_wallis(ranks: Floats, labels: Ints) -> float:
    """The Kruskal-Wallis p-value for the mean rank being the same under every label."""
    sizes = np.bincount(labels)
    variances = sizes * ranks.var()
    # A rare event moves a rank by a half, and would look decisive where none is expected.
    # Such a label counts for less, in the statistic and in its degrees of freedom.
    scales = np.maximum(variances, 0.5**2)
    statistic = (np.bincount(labels, ranks) ** 2 / scales).sum()
    freedom = (variances / scales * (1 - sizes / len(ranks))).sum()
    return float(scipy.special.chdtrc(max(freedom, 1), statistic))
