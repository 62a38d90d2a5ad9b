"""The dimensions of a summary (parameters, outcome and level), and the order of their values."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd

from selbias.arrays import Ints
from selbias.errors import InputError
from selbias.experiment import OVERALL
from selbias.results.about import About
from selbias.results.wording import NOT_SET, distinctly, plain

_NEEDED = {"outcome", "runs", "failed", "mean", "mcse", "low", "high", "no_interval"}


def parameters(rows: pd.DataFrame) -> list[str]:
    """The names of the parameter columns: all before "outcome", except "cell" and "level"."""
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
