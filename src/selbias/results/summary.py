"""The summary and the other tables: how they are computed, and how their columns are read.

A summary has the columns "cell", one for each parameter, "outcome", "level", and the statistics.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from selbias.arrays import Floats, Ints
from selbias.errors import InputError
from selbias.experiment import COLUMNS, OVERALL
from selbias.parameters import spell
from selbias.results.means import HEAVY_TAILS, TOO_FEW_RUNS, Traits, mean_from_sums
from selbias.results.wording import NOT_SET, distinctly, plain

LOG = "errors-and-warnings"
"""The name of the log among a result's tables. It is there only if it has rows."""
LOG_COLUMNS = ["cell", "kind", "message", "count", "first_run"]
_NEEDED = set(COLUMNS) - {"cell", "level", "sd", "exact", "median", "median_low", "median_high"}


class CellSummary(NamedTuple):
    """The statistics of a finished cell, at each point of its convergence curves."""

    series: list[tuple[str, str]]
    """Each outcome and level."""
    traits: Traits
    pivot: Floats
    """(n_series,)"""
    counts: Floats
    """(n_points,): the number of runs at each point. The last point has all the runs."""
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
    """A result's tables by name. All cells are computed at once, as a sweep may have thousands."""
    n_series = [len(cell.series) for cell in cells]
    keys = pd.DataFrame([each for cell in cells for each in cell.series], columns=COLUMNS[1:3])
    keys.insert(0, "cell", np.arange(len(cells)).repeat(n_series))
    traits = Traits(*map(np.concatenate, zip(*(cell.traits for cell in cells), strict=True)))
    points = _running_statistics(cells, traits)

    summary = _summary(cells, traits, points[~points.index.duplicated(keep="last")])
    summary = keys.join(settings_table(settings), on="cell").join(summary)
    summary = summary[["cell", *(name for name in summary if name not in COLUMNS), *COLUMNS[1:]]]

    needs_medians = summary.groupby("cell")["heavy_tailed"].transform("any").to_numpy()
    points["median"] = points["median"].where(needs_medians[points.index])
    frames = {
        "summary": summary,
        "convergence": _with_keys(keys, points[["runs", "mean", "mcse", "low", "high", "median"]]),
    }
    if log := [(number, *row) for number, cell in enumerate(cells) for row in cell.log]:
        frames[LOG] = pd.DataFrame(log, columns=LOG_COLUMNS)
    return frames | {"distribution": _with_keys(keys, _histograms(cells))}


def _running_statistics(cells: list[CellSummary], traits: Traits) -> pd.DataFrame:
    """A row per series and point, indexed by the series' row in the summary."""
    counts = [cell.counts for cell in cells for _ in cell.series]
    series = np.arange(len(counts)).repeat(list(map(len, counts)))
    sums = np.hstack([cell.sums.transpose(1, 2, 0).reshape(4, -1) for cell in cells])
    pivots = np.concatenate([cell.pivot for cell in cells])
    means = mean_from_sums(sums, pivots[series], Traits._make(np.take(x, series) for x in traits))
    runs = np.concatenate(counts).astype(int)
    columns = means._asdict() | {
        "no_interval": pd.Series(means.no_interval, series, object),  # Few are ever needed as text.
        "runs": runs,
        "failed": runs - sums[0].astype(int),
        "median": np.concatenate([cell.medians.T for cell in cells], axis=None),
    }
    return pd.DataFrame(columns, copy=False)


def _summary(cells: list[CellSummary], traits: Traits, last: pd.DataFrame) -> pd.DataFrame:
    """The summary's statistics, given the last point of each series."""
    intervals = np.hstack([cell.median_interval for cell in cells])
    median_low, median_high = np.where(traits.dependent, np.nan, intervals)
    # Where most runs give one value, the others are rare events, and the median says nothing.
    reasons = last["no_interval"]
    is_rare = (reasons == HEAVY_TAILS) & (median_low == median_high)
    return last.assign(
        exact=traits.exact,
        heavy_tailed=last["low"].isna(),
        no_interval=as_text(reasons.mask(is_rare & ~np.array(traits.heavy_tailed), TOO_FEW_RUNS)),
        median_low=median_low,
        median_high=median_high,
    )


def _histograms(cells: list[CellSummary]) -> pd.DataFrame:
    """A row per bar, indexed by the series' row in the summary."""
    series, left, right, share = np.hstack([cell.bars for cell in cells])
    first_rows = np.cumsum([0, *(len(cell.series) for cell in cells[:-1])])
    rows = first_rows.repeat([cell.bars.shape[1] for cell in cells]) + series.astype(int)
    return pd.DataFrame({"left": left, "right": right, "share": share}, rows)


def _with_keys(keys: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([keys.iloc[rows.index], rows], axis="columns").reset_index(drop=True)


def settings_table(settings: list[dict[str, Any]]) -> pd.DataFrame:
    """The parameters with a row per cell. A column is text unless all its values are numbers."""

    def column(name: str) -> list[Any]:
        values = [cell.get(name) for cell in settings]
        if all(isinstance(value, int | float | None) for value in values):
            return [np.nan if value is None else value for value in values]
        return [spell(cell[name]) if name in cell else np.nan for cell in settings]

    names = dict.fromkeys(name for cell in settings for name in cell)
    return pd.DataFrame({name: column(name) for name in names}, range(len(settings)))


def as_text(column: pd.Series) -> pd.Series:
    """A column in the dtype that the installed pandas gives to text, with NaN where missing."""
    values = column.to_numpy(object, na_value=np.nan)
    text: pd.Series = pd.Series(values, column.index, dtype=pd.Series([""]).dtype)
    return text


def parameters(rows: pd.DataFrame) -> list[str]:
    """The names of the parameter columns: all before "outcome", except "cell" and "level"."""
    names = list(rows.columns)
    return [name for name in names[: names.index("outcome")] if name not in ("cell", "level")]


def varying(rows: pd.DataFrame, names: Iterable[str]) -> list[str]:
    """Those of these columns that differ between the rows. A missing value counts as a value."""
    return [name for name in names if rows[name].nunique(dropna=False) > 1]


def has_own(rows: pd.DataFrame, name: str) -> bool:
    """Whether the rows have a column, such as "measure" or "baseline", that is no parameter."""
    return name in rows and name not in parameters(rows)


def measures_as_outcomes(rows: pd.DataFrame) -> pd.Series:
    """Each row's measure, prefixed by its outcome if the rows have several outcomes."""
    several = varying(rows, ["outcome"])
    return rows["outcome"] + " " + rows["measure"] if several else rows["measure"]


def checked(rows: object, caller: str) -> pd.DataFrame:
    """A checked copy of rows of `summary`, `compare` or `performance`, with a level column."""
    if not isinstance(rows, pd.DataFrame) or rows.empty or not set(rows) >= _NEEDED:
        raise InputError(
            f"{caller} takes one or more rows of a result's summary, of compare() or of "
            "performance(), with all their columns."
        )
    return rows.reset_index(drop=True).assign(**{} if "level" in rows else {"level": OVERALL})


def outcome_groups(summary: pd.DataFrame) -> dict[tuple[str, ...], list[str]]:
    """The outcomes that have each set of levels, in the order that the experiment gave them."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for outcome, levels in summary.groupby("outcome", sort=False)["level"]:
        groups.setdefault(tuple(levels.unique()), []).append(str(outcome))
    return groups


def ranks(column: pd.Series) -> Ints:
    """Each value's rank in the column: numbers in rising order, and names as they first appear.

    A categorical column keeps the order of its categories. A missing number comes last.
    """
    is_ordered = column.dtype.kind in "iuf" or isinstance(column.dtype, pd.CategoricalDtype)
    places, values = pd.factorize(column, sort=is_ordered, use_na_sentinel=False)
    if not is_ordered and column.name == "level" and all(map(_is_a_written_number, values)):
        return np.argsort(np.argsort(np.array(values, float)))[places]
    return places


def texts(column: pd.Series) -> pd.Series:
    """A column's values as text, with distinct texts for distinct values."""
    places, values = pd.factorize(column, use_na_sentinel=False)
    distinct = np.array([text or NOT_SET for text in distinctly(values)], object)
    return pd.Series(distinct[places], column.index)


def is_numeric(column: pd.Series) -> bool:
    """Whether all of a column's values are finite numbers.

    Levels are stored as text, and count only if written as Python writes numbers: 3.1, not 3.10.
    """
    if column.dtype.kind in "iuf":
        return bool(np.isfinite(column.to_numpy(float, na_value=np.nan)).all())
    return column.name == "level" and all(map(_is_a_written_number, column.unique()))


def _is_a_written_number(level: object) -> bool:
    try:
        value = float(str(level))
    except ValueError:
        return False
    return math.isfinite(value) and level in (str(value), str(int(value)), plain(value))
