"""A data set that stands for a population, and the rows that one run draws from it."""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.random import Generator
from sklearn import datasets
from sklearn.utils import _safe_indexing, indexable

from selbias.arrays import Floats, Ints
from selbias.errors import InputError, choose
from selbias.experiments.tuning.inputs import Named

FEWEST_LEFT = 30
"""The fewest rows that are left to measure a truth on."""
MOST_CATEGORIES = 100
MOST_CLASSES = 20
"""Unless told, the default search takes a target with more whole numbers than this for amounts."""


class Draw(NamedTuple):
    """All the rows in a new order, of which the first `n_rows` are drawn."""

    features: Any
    target: Any
    groups: Ints | None
    n_rows: int

    @property
    def drawn(self) -> Ints:
        return np.arange(self.n_rows)

    @property
    def left(self) -> Ints:
        return np.arange(self.n_rows, len(self.target))


@dataclass(frozen=True, eq=False)
class Population:
    features: Any
    """An array, a sparse matrix, a frame or a list."""
    target: Any
    groups: Ints | None = None
    is_pairwise: bool = False
    """Whether the features are a kernel or distances, with a column for each row."""

    @classmethod
    def of(cls, data: str | Path | Named, target: str | None, groups: Named | str | None) -> Self:
        """From a bundled set's name, a file, a frame or `(X, y)`. Text names a column."""
        table = data.value if isinstance(data, Named) else _table(data)
        if isinstance(table, pd.DataFrame):
            if target is None:
                raise InputError(
                    f"Name the column to predict, as target=COLUMN: one of {_listed(table)}."
                )
            features, values = _split_off(table, target)
        elif target is not None:
            raise InputError(f"data={data} has its own target. Leave out target=.")
        else:
            features, values = table
        labels = groups.value if isinstance(groups, Named) else None
        if isinstance(groups, str):
            features, labels = _split_off(features, groups)
        values = _complete(values, "target")
        try:
            features, values, labels = indexable(features, values, labels)
        except ValueError as error:
            raise InputError(f"{error}. Give X, y and any groups one entry for each row.") from None
        codes = None if labels is None else pd.factorize(_complete(labels, "group"))[0]
        return cls(features, values, codes)

    def __len__(self) -> int:
        return len(self.target)

    @cached_property
    def has_classes(self) -> bool:
        """Whether the target is text, or a few whole numbers."""
        if self.target.dtype.kind not in "iuf":
            return True
        distinct = np.unique(self.target)
        return len(distinct) <= MOST_CLASSES and bool((distinct % 1 == 0).all())

    def in_numbers(self, *, classes: bool) -> "Population":
        """With a column of 0 and 1 for each category, and with any classes numbered in order."""
        if not classes and self.target.dtype.kind not in "biuf":
            raise InputError("The target is text, so it holds classes. Leave out task=regression.")
        target = np.unique(self.target, return_inverse=True)[1] if classes else self.target * 1.0
        return Population(_indicators(self.features), target, self.groups)

    def draw(self, rng: Generator, n_rows: int, *, shuffle_labels: bool) -> Draw:
        """Draw rows without replacement, or whole groups until there are enough."""
        order, groups = rng.permutation(len(self)), None
        if self.groups is not None:
            turn = rng.permutation(self.groups.max() + 1)[self.groups]
            order = order[np.argsort(turn[order], kind="stable")]
            groups = turn[order]
            n_rows = int(np.searchsorted(groups, groups[n_rows - 1], side="right"))
            if len(self) - n_rows < FEWEST_LEFT:
                raise ValueError(f"the groups drawn leave under {FEWEST_LEFT} rows for the truth")
        target = self.target[rng.permutation(len(self)) if shuffle_labels else order]
        features = take(self.features, order)
        return Draw(features[:, order] if self.is_pairwise else features, target, groups, n_rows)


def take(features: Any, rows: Ints) -> Any:
    return features[rows] if type(features) is np.ndarray else _safe_indexing(features, rows)


def _table(data: str | Path) -> Any:
    if isinstance(data, str):
        return _bundled(data)
    return _read(data.absolute(), data.stat().st_mtime_ns if data.is_file() else 0)


@cache
def _bundled(name: str) -> Any:
    return getattr(datasets, f"load_{name.replace('-', '_')}")(return_X_y=True)


@lru_cache(maxsize=1)
def _read(path: Path, _modified: int) -> pd.DataFrame:
    """A file's columns as numbers or as text. One without a name only numbers the rows."""
    from selbias.auditing.readers.files import read_file

    table = read_file(path)
    names = [name for name in table.names if not str(name).startswith("Unnamed: ")]
    numeric = set(table.numeric(names))
    return pd.DataFrame(
        {x: (table.numbers if x in numeric else table.cells)([x])[:, 0] for x in names}
    )


def _split_off(table: Any, name: str) -> tuple[Any, Any]:
    """A frame without this column, and the column."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"The data has no named columns, so no {name!r}. Give its values instead.")
    columns = {str(column): column for column in table}
    column = columns[choose("column", name, columns)]
    return table.drop(columns=column), table[column]


def _complete(values: Any, what: str) -> Any:
    """One value for each row, as an array."""
    array = np.asarray(values)
    if array.ndim != 1 and array.shape[1:] != (1,):
        raise InputError(f"The {what} has shape {array.shape}. Give one value for each row.")
    if n_missing := pd.isna(array).sum():
        raise InputError(f"The {what} is missing in {n_missing:,} rows. Leave those rows out.")
    if array.dtype == object:  # Numbers, or text that may have numbers among it.
        inferred = pd.Series(array.ravel()).infer_objects()
        return inferred.to_numpy(None if pd.api.types.is_numeric_dtype(inferred) else str)
    return array.ravel()


def _indicators(features: Any) -> Floats:
    """The features as numbers, for the default search."""
    remedy = "or give a search whose pipeline handles it"
    if hasattr(features, "tocsr"):
        raise InputError(f"The default search takes no sparse matrix. Make it dense, {remedy}.")
    frame = pd.DataFrame(features).infer_objects()
    for name, column in frame.items():
        is_text = not pd.api.types.is_numeric_dtype(column)
        if is_text and column.nunique() > MOST_CATEGORIES:
            raise InputError(
                f"Column {name!r} has over {MOST_CATEGORIES} different texts. Remove it, {remedy}."
            )
        if not (is_text or np.isfinite(column.to_numpy(float, na_value=np.nan)).all()):
            raise InputError(f"Column {name!r} has a gap or an infinity. Fill it in, {remedy}.")
    if frame.empty:
        raise InputError("The data has no features. Give it a column besides the target.")
    texts = [name for name in frame if not pd.api.types.is_numeric_dtype(frame[name])]
    return np.ascontiguousarray(pd.get_dummies(frame, columns=texts).to_numpy(float))


def _listed(table: pd.DataFrame) -> str:
    names = list(map(str, table))
    return ", ".join(names if len(names) <= 8 else [*names[:4], "...", *names[-3:]])
