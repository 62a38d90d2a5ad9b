"""A data set that stands for a population, and the rows that one run draws from it."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.random import Generator
from sklearn import datasets
from sklearn.utils import get_tags, indexable

from selbias.arrays import Floats, Ints
from selbias.auditing.fitting import take
from selbias.errors import InputError, choose
from selbias.experiments.data_files import read_frame
from selbias.experiments.tuning.inputs import Named

MIN_LEFT = 30
"""The fewest rows that are left to measure a true score on."""
MAX_CATEGORIES = 100
MAX_CLASSES = 20
"""Unless told, the default search takes a target with more whole numbers than this for amounts."""


class Draw(NamedTuple):
    """All the rows in a new order, of which the first are `drawn` and the others `left`."""

    features: Any
    y: Any
    groups: Ints | None
    drawn: Ints
    left: Ints


@dataclass(frozen=True, eq=False)
class Population:
    """A data set's features, its target and any groups."""

    features: Any
    """An array, a sparse matrix, a frame or a list."""
    y: Any
    groups: Ints | None
    has_classes: bool = False
    """Whether `y` holds class numbers for the default search."""
    is_pairwise: bool = False
    """Whether the features are a kernel or distances, with a column for each row."""

    @classmethod
    def of(cls, data: str | Path | Named, target: str | None, groups: Named | str | None) -> Self:
        """Load a bundled set, a file, a frame or `(X, y)`. Text for `groups` names a column."""
        if isinstance(data, Named):
            table = data.value
        else:
            table = _bundled(data) if isinstance(data, str) else read_frame(data)
        if isinstance(table, pd.DataFrame) and target is None:
            names = list(map(str, table))
            shown = ", ".join(names if len(names) <= 8 else [*names[:4], "...", *names[-3:]])
            raise InputError(f"Name the column to predict, as target=COLUMN: one of {shown}.")
        if not isinstance(table, pd.DataFrame) and target is not None:
            raise InputError(f"data={data} has its own target. Leave out target=.")

        features, y = table if target is None else _split_off(table, target)
        labels = groups.value if isinstance(groups, Named) else None
        if isinstance(groups, str):
            features, labels = _split_off(features, groups)
        y = _one_per_row(y, "target")
        try:
            features, y, labels = indexable(features, y, labels)
        except ValueError as error:
            raise InputError(f"{error}. Give X, y and any groups one entry for each row.") from None
        codes = None if labels is None else pd.factorize(_one_per_row(labels, "group"))[0]
        return cls(features, y, codes)

    def __len__(self) -> int:
        return len(self.y)

    def for_estimator(self, estimator: Any) -> Self:
        return replace(self, is_pairwise=get_tags(estimator).input_tags.pairwise)

    def for_neighbours(self, task: str | None) -> Self:
        """Return the data as numbers: categories one-hot encoded, and any classes numbered."""
        kind, (labels, classes) = self.y.dtype.kind, np.unique(self.y, return_inverse=True)
        if task == "regression" and kind not in "biuf":
            raise InputError("The target is text, so it holds classes. Leave out task=regression.")
        seem_classes = kind not in "iuf" or (len(labels) <= MAX_CLASSES and not any(labels % 1))
        has_classes = task == "classification" if task else seem_classes
        y = classes if has_classes else self.y * 1.0
        return replace(self, features=_one_hot(self.features), y=y, has_classes=has_classes)

    def check_n_rows(self, n_rows: int) -> None:
        if n_rows > (most := len(self) - MIN_LEFT):
            raise InputError(
                f"n_rows={n_rows}: of the {len(self):,} rows, {MIN_LEFT} must be left to measure "
                f"the truth. Draw at most {most:,}, or give more data."
            )

    def draw(self, rng: Generator, n_rows: int, *, shuffle_labels: bool) -> Draw:
        """Draw rows without replacement, or whole groups until there are enough rows."""
        order, groups = rng.permutation(len(self)), None
        if self.groups is not None:
            turn = rng.permutation(self.groups.max() + 1)[self.groups]
            order = order[np.argsort(turn[order], kind="stable")]
            groups = turn[order]
            n_rows = int(np.searchsorted(groups, groups[n_rows - 1], side="right"))
            if len(self) - n_rows < MIN_LEFT:
                raise ValueError(f"the groups drawn leave under {MIN_LEFT} rows for the truth")
        y = self.y[rng.permutation(len(self)) if shuffle_labels else order]
        features = take(self.features, order)
        features = features[:, order] if self.is_pairwise else features
        return Draw(features, y, groups, np.arange(n_rows), np.arange(n_rows, len(self)))


@cache
def _bundled(name: str) -> Any:
    return getattr(datasets, f"load_{name.replace('-', '_')}")(return_X_y=True)


def _split_off(table: Any, name: str) -> tuple[Any, Any]:
    """Return a frame without this column, and the column."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"The data has no named columns, so no {name!r}. Give its values instead.")
    columns = {str(column): column for column in table}
    column = columns[choose("column", name, columns)]
    return table.drop(columns=column), table[column]


def _one_per_row(values: Any, what: str) -> Any:
    """Return a flat array of numbers or of text, or raise if a row has no value or several."""
    array = np.asarray(values)
    if array.ndim != 1 and array.shape[1:] != (1,):
        raise InputError(f"The {what} has shape {array.shape}. Give one value for each row.")
    if n_missing := pd.isna(array).sum():
        raise InputError(f"The {what} is missing in {n_missing:,} rows. Leave those rows out.")
    if array.dtype == object:  # Numbers, or text that may have numbers among it.
        inferred = pd.Series(array.ravel()).infer_objects()
        return inferred.to_numpy(None if pd.api.types.is_numeric_dtype(inferred) else str)
    return array.ravel()


def _one_hot(features: Any) -> Floats:
    """Return the features as numbers, or raise if the default search cannot take them."""
    remedy = "or give a search whose pipeline handles it"
    if hasattr(features, "tocsr"):
        raise InputError(f"The default search takes no sparse matrix. Make it dense, {remedy}.")
    frame = pd.DataFrame(features).infer_objects()
    if frame.empty:
        raise InputError("The data has no features. Give it a column besides the target.")
    texts = [name for name in frame if not pd.api.types.is_numeric_dtype(frame[name])]
    for name, column in frame.items():
        if name in texts and column.nunique() > MAX_CATEGORIES:
            raise InputError(
                f"Column {name!r} has over {MAX_CATEGORIES} different texts. Remove it, {remedy}."
            )
        if name not in texts and not np.isfinite(column.to_numpy(float, na_value=np.nan)).all():
            raise InputError(f"Column {name!r} has a gap or an infinity. Fill it in, {remedy}.")
    return np.ascontiguousarray(pd.get_dummies(frame, columns=texts).to_numpy(float))
