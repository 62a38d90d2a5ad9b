"""From finished cells to the tables of a result."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from selbias.arrays import Floats
from selbias.experiment import COLUMNS
from selbias.parameters import spell
from selbias.results.csv_files import as_text
from selbias.results.means import HEAVY_TAILS, TOO_FEW_RUNS, Traits, mean_from_sums

LOG = "errors-and-warnings"
"""The name of the log among a result's tables. It is there only if it has rows."""
LOG_COLUMNS = ["cell", "kind", "message", "count", "first_run"]


class CellSummary(NamedTuple):
    """What the tables need of a finished cell. Its curves' last point has all the runs."""

    series: list[tuple[str, str]]
    """Each outcome and level."""
    known: Traits
    pivot: Floats
    """(n_series,)"""
    counts: Floats
    """(n_points,): the number of runs at each point of the convergence curves."""
    sums: Floats
    """(n_points, 4, n_series)"""
    medians: Floats
    """(n_points, n_series)"""
    median_interval: Floats
    """(2, n_series)"""
    bars: Floats
    precise: bool
    log: list[tuple[str, str, int, int]]
    """Rows of the log, without the cell's number."""


def tables(cells: list[CellSummary], settings: list[dict[str, Any]]) -> dict[str, pd.DataFrame]:
    """A result's tables. All cells share the arithmetic, since a wide sweep has many small ones."""
    n_series = [len(cell.series) for cell in cells]
    keys = pd.DataFrame([each for cell in cells for each in cell.series], columns=COLUMNS[1:3])
    keys.insert(0, "cell", np.arange(len(cells)).repeat(n_series))
    n_points = np.repeat([len(cell.counts) for cell in cells], n_series)
    of_point, last = np.arange(len(keys)).repeat(n_points), n_points.cumsum() - 1

    # From here on, the points of each series follow those of the one before.
    pivot = np.concatenate([cell.pivot for cell in cells])
    known = Traits(*map(np.concatenate, zip(*(cell.known for cell in cells), strict=True)))
    median_low, median_high = np.where(
        known.dependent, np.nan, np.hstack([cell.median_interval for cell in cells])
    )
    runs = np.concatenate([each for cell in cells for each in [cell.counts] * len(cell.series)])
    runs = runs.astype(int)
    median = np.concatenate([cell.medians.T for cell in cells], axis=None)
    sums = np.hstack([cell.sums.transpose(1, 2, 0).reshape(4, -1) for cell in cells])
    at_points = Traits._make(np.take(each, of_point) for each in known)
    means = mean_from_sums(sums, pivot[of_point], at_points)
    has_no_interval = np.isnan(means.low[last])

    summary = keys.join(settings_table(settings), on="cell").assign(
        **{name: column[last] for name, column in means._asdict().items()},
        runs=runs[last],
        failed=runs[last] - sums[0, last].astype(int),
        median=median[last],
        exact=known.exact,
        heavy_tailed=has_no_interval,
        median_low=median_low,
        median_high=median_high,
    )
    # Where most runs give one value, the others are rare events, and the median says nothing.
    is_rare = (summary["no_interval"] == HEAVY_TAILS) & (median_low == median_high)
    summary.loc[is_rare & np.logical_not(known.heavy_tailed), "no_interval"] = TOO_FEW_RUNS
    summary["no_interval"] = as_text(summary["no_interval"])
    needs_medians = summary.groupby("cell")["heavy_tailed"].transform("any").to_numpy()
    parameters = [name for name in summary if name not in COLUMNS]
    convergence = _rows(keys, of_point).assign(
        runs=runs,
        **{name: getattr(means, name) for name in ("mean", "mcse", "low", "high")},
        median=np.where(needs_medians[of_point], median, np.nan),
    )
    frames = {"summary": summary[["cell", *parameters, *COLUMNS[1:]]], "convergence": convergence}
    if log := [(number, *row) for number, cell in enumerate(cells) for row in cell.log]:
        frames[LOG] = pd.DataFrame(log, columns=LOG_COLUMNS)
    return frames | _distribution(cells, keys, n_series)


def _distribution(
    cells: list[CellSummary], keys: pd.DataFrame, n_series: list[int]
) -> dict[str, pd.DataFrame]:
    series, left, right, share = np.hstack([cell.bars for cell in cells])
    first_of_cell = np.cumsum([0, *n_series[:-1]]).repeat([cell.bars.shape[1] for cell in cells])
    bars = _rows(keys, first_of_cell + series.astype(int))
    return {"distribution": bars.assign(left=left, right=right, share=share)}


def _rows(keys: pd.DataFrame, places: Any) -> pd.DataFrame:
    return keys.take(places).reset_index(drop=True)


def settings_table(settings: list[dict[str, Any]]) -> pd.DataFrame:
    """A row per cell. A parameter is text unless it is a number wherever it is set."""

    def column(name: str) -> dict[int, Any]:
        given = {number: cell[name] for number, cell in enumerate(settings) if name in cell}
        values = {number: value for number, value in given.items() if value is not None}
        if all(isinstance(value, int | float) for value in values.values()):
            return values
        return {number: spell(value) for number, value in given.items()}

    names = dict.fromkeys(name for cell in settings for name in cell)
    return pd.DataFrame({name: column(name) for name in names}, range(len(settings)))
