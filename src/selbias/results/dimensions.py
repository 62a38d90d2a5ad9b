"""The rows of a summary and of tables like it: their dimensions, and the order of their values."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from selbias.arrays import Ints
from selbias.errors import InputError, choose
from selbias.experiment import COLUMNS, OVERALL
from selbias.results.about import About
from selbias.results.means import Mean
from selbias.results.wording import NOT_SET, distinctly, plain

_NEEDED = {"outcome", "runs", "failed", "mean", "mcse", "low", "high", "heavy_tailed"}


def parameters(rows: pd.DataFrame) -> list[str]:
    """The columns that hold settings: those before "outcome", but for "cell" and "level"."""
    names = list(rows.columns)
    return [name for name in names[: names.index("outcome")] if name not in ("cell", "level")]


def varying(rows: pd.DataFrame, names: Iterable[str]) -> list[str]:
    """Those of these columns that differ between the rows. A missing value counts as a value."""
    return [name for name in names if rows[name].nunique(dropna=False) > 1]


def varied(rows: pd.DataFrame, about: About) -> list[str]:
    """The parameters that the study sweeps, and that differ between these rows."""
    swept = set(about.sweep).union(*about.cases)
    return varying(rows, (name for name in parameters(rows) if name in swept))


def has_own(rows: pd.DataFrame, name: str) -> bool:
    """Whether the rows have this column, and not as a parameter.

    Those of `performance` have a "measure", and those of `compare` a "baseline".
    """
    return name in rows and name not in parameters(rows)


def measures_as_outcomes(rows: pd.DataFrame) -> pd.Series:
    """Each row's measure, behind the name of its outcome if the rows have several."""
    several = varying(rows, ["outcome"])
    return rows["outcome"] + " " + rows["measure"] if several else rows["measure"]


def checked(rows: object, caller: str) -> pd.DataFrame:
    """A user's rows of `summary`, `compare` or `performance`, numbered from 0, with a level."""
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


def rows_of(summary: pd.DataFrame, outcomes: Iterable[str]) -> pd.DataFrame:
    """The rows of these outcomes, in this order within each cell."""
    known = summary["outcome"].unique()
    order = {choose("outcome", str(name), known): place for place, name in enumerate(outcomes)}
    rows = summary[summary["outcome"].isin(order)]
    by_outcome = rows.sort_values("outcome", key=lambda names: names.map(order), kind="stable")
    return by_outcome.sort_values("cell", kind="stable")


def summary_columns(mean: Mean, runs: Ints, failed: Ints) -> dict[str, Any]:
    """Means and their counts of runs, under the names that a summary uses."""
    has_no_interval = pd.notna(mean.no_interval)
    return {
        "runs": runs,
        "failed": failed,
        **{name: getattr(mean, name) for name in ("mean", "mcse", "low", "high")},
        "heavy_tailed": has_no_interval,
        "no_interval": np.where(has_no_interval, mean.no_interval, np.nan),
    }


def labelled(rows: pd.DataFrame, settings: pd.DataFrame, outcome: str) -> pd.DataFrame:
    """Rows in the order of their index, each behind the row of `settings` at that position."""
    rows = rows.sort_index(kind="stable")
    taken = {name: f"{name}_parameter" for name in ("outcome", *COLUMNS[3:], *rows.columns)}
    front = settings.rename(columns=taken).iloc[rows.index].assign(outcome=outcome)
    return pd.concat([each.reset_index(drop=True) for each in (front, rows)], axis="columns")


def ranks(column: pd.Series) -> Ints:
    """Each value's place among the column's values: numbers rising, and names as they come.

    A categorical column keeps the order of its categories. A missing number comes last.
    """
    is_ordered = column.dtype.kind in "iuf" or isinstance(column.dtype, pd.CategoricalDtype)
    places, values = pd.factorize(column, sort=is_ordered, use_na_sentinel=False)
    if not is_ordered and column.name == "level" and all(map(_is_a_written_number, values)):
        return np.argsort(np.argsort(np.array(values, float)))[places]
    return places


def texts(column: pd.Series) -> pd.Series:
    """A column's values as text. Values that differ read differently."""
    places, values = pd.factorize(column, use_na_sentinel=False)
    return pd.Series(
        np.array([text or NOT_SET for text in distinctly(values)], object)[places], column.index
    )


def is_numeric(column: pd.Series) -> bool:
    """Whether all of a column's values have places on a number line.

    A parameter's type says so. Levels are all stored as text, and count as numbers only if
    written as Python writes one: 3.1 is a number, and 3.10 a name.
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
