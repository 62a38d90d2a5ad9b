"""A user's table: its columns found by name, and its text read as numbers or as labels."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, Self
from unicodedata import normalize

import numpy as np
import pandas as pd

from selbias.arrays import Bools, Floats, Ints
from selbias.errors import InputError, choose, printable

Columns = list[Hashable]

FILE = "(file)"
"""The column that names each row's file, when there are several."""

UNNAMED = r"unnamed_\d+"

_GAPS = {"", "-", "--", "–", "?", "na", "n/a", "#n/a", "nan", "<na>", "none", "null", "```"}
_BOOLEANS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_NUMERAL = re.compile(r"[-+−]?([\d.,]+(e[-+]?\d+)?\s?%?|inf(inity)?)|true|false|yes|no")
"""What is meant as a number, even if it cannot be read, as "1,234" cannot."""
_NAMESAKE = "{} (namesake {})"
_WHOLE_NUMBER = re.compile(r"0|[1-9][0-9]{0,17}")


class UserTable:
    """A DataFrame with unique column names, whose index counts the rows as they were given."""

    def __init__(
        self, frame: pd.DataFrame, decimal: str = ".", files: Mapping[str, Path] | None = None
    ) -> None:
        if frame.empty:
            raise InputError("The table is empty. It needs a header and rows of scores.")
        self.frame, self.decimal, self.files = frame, decimal, files or {}
        self.names: Columns = list(frame.columns.tolist())
        self._as_typed = {printable(str(name)): name for name in self.names}
        self._plain_numbers = {
            name
            for name, dtype in zip(self.names, frame.dtypes, strict=True)
            if isinstance(dtype, np.dtype) and dtype.kind in "fiub"
        }
        self._factorised: dict[Hashable, tuple[Ints, list[str]]] = {}
        self._parsed: dict[Hashable, tuple[Floats, Bools]] = {}
        self._codes: dict[tuple[Hashable, bool], Ints] = {}

    @classmethod
    def tidy(cls, frame: pd.DataFrame, decimal: str = ".") -> Self:
        """Return a table with the frame's index as a column, and no blank row or column."""
        index = frame.index
        is_numbered = index.equals(pd.RangeIndex(len(frame)))
        is_concatenated = index.dtype.kind == "i" and index.has_duplicates
        if index.name is not None or not (is_concatenated or is_numbered):
            index_names = ["" if name is None else name for name in index.names]
            frame = frame.reset_index(names=index_names, allow_duplicates=True)

        frame = frame.copy(deep=False)
        frame.columns = pd.Index(_unique(frame.columns), dtype=object, tupleize_cols=False)
        unnamed = [name for name in frame if is_called(name, UNNAMED)]
        if blank := [name for name in unnamed if frame[name].isna().all()]:
            frame = frame.drop(columns=blank)
        if not frame.empty and frame.iloc[:, 0].hasnans:
            frame = frame.dropna(how="all")
        frame.index = pd.RangeIndex(len(frame))
        return cls(frame, decimal)

    def __len__(self) -> int:
        return len(self.frame)

    def rows(self, which: Bools) -> "UserTable":
        return self if which.all() else UserTable(self.frame[which], self.decimal, self.files)

    def without(self, names: Columns) -> "UserTable":
        return UserTable(self.frame.drop(columns=names), self.decimal, self.files)

    def matching(self, pattern: str) -> Columns:
        """Return the columns whose names, in snake case, match a regular expression."""
        matches = re.compile(pattern).fullmatch
        return [name for name in self.names if matches(snake_case(name))]

    def others(self, taken: Iterable[Hashable]) -> Columns:
        taken = {*taken, FILE}
        return [name for name in self.names if name not in taken]

    def column(self, given: Any) -> Hashable:
        """Return the column that the user named."""
        return self._as_typed[choose("column", printable(str(given)), self._as_typed)]

    def columns(self, given: Any) -> Columns:
        """Return the columns that the user named: none, one, a list, or names between commas."""
        if given is None:
            return []
        if (typed := printable(str(given))) in self._as_typed:
            return [self._as_typed[typed]]
        if pd.api.types.is_list_like(given):
            return list(dict.fromkeys(name for each in given for name in self.columns(each)))
        return list(dict.fromkeys(map(self.column, str(given).split(","))))

    def column_if_named(self, given: Any) -> Columns:
        """Return the column that the user named, or none if they gave a value for each row."""
        return [] if given is None or pd.api.types.is_list_like(given) else [self.column(given)]

    def numeric(self, names: Iterable[Hashable]) -> Columns:
        """Return those of these columns that hold numbers, or nothing at all."""
        return [name for name in names if name in self._plain_numbers or self._is_numeric(name)]

    def numbers(self, names: Columns) -> Floats:
        """Return these columns as `(n_rows, len(names))`, with NaN for a gap. Text is refused."""
        self._refuse_namesakes(names)
        if self._plain_numbers.issuperset(names):  # Narrow types stay narrow.
            frame = self.frame.reindex(columns=names)
            return frame.to_numpy(np.result_type(bool, *set(frame.dtypes)))
        for name in names:
            if (unread := self._parse(name)[1]).any():
                row = self.frame.index[unread][0]
                raise InputError(
                    f"Column {name!r} holds {str(self.frame[name][row])[:60]!r} in row {row + 1} "
                    "of the table. Write a plain number, or leave a gap."
                )
        return np.array([self._parse(name)[0] for name in names]).T

    def cells(self, names: Columns) -> Any:
        """Return these columns as numbers or, if any holds a word (even "no"), as text."""
        texts = [name for name in names if name not in self._plain_numbers]
        if not any(self.says(n, "^(yes|no)$").any() or self._parse(n)[1].any() for n in texts):
            return self.numbers(names)
        self._refuse_namesakes(names)
        labels = {name: self._map(name, lambda cell: cell or np.nan, object) for name in texts}
        return np.array([labels[n] if n in labels else self.frame[n] for n in names], object).T

    def labels(self, name: Hashable) -> "pd.Series[Any]":
        """Return a column of names, as whole numbers if all are such, with NA for a gap."""
        if pd.api.types.is_numeric_dtype(self.frame[name]):
            with np.errstate(invalid="ignore"):  # Blank lines turn whole numbers into floats.
                return self.frame[name].convert_dtypes()
        codes, texts = self._texts(name)
        are_whole = all(_WHOLE_NUMBER.fullmatch(cell) for cell in texts if cell)
        labels = pd.array([cell or None for cell in texts], "string")
        return pd.Series((labels.astype("Int64") if are_whole else labels)[codes], self.frame.index)

    def codes(self, names: Columns, *, sort: bool = False) -> Ints:
        """Return a number from 0 for each row, equal for rows that agree in these columns."""
        codes = np.zeros(len(self), int)
        for name in names:
            if (name, sort) not in self._codes:
                column = self.frame[name] if name in self._plain_numbers else self.labels(name)
                self._codes[name, sort] = pd.factorize(column, sort, use_na_sentinel=False)[0]
            own = self._codes[name, sort]
            codes = pd.factorize(codes * len(self) + own, sort)[0] if codes.any() else own
        return codes

    def n_distinct(self, *names: Hashable) -> int:
        return int(self.codes(list(names)).max()) + 1

    def is_key(self, *names: Hashable) -> bool:
        """Return whether these columns tell every row from every other."""
        return self.n_distinct(*names) == len(self)

    def is_balanced(self, *names: Hashable) -> bool:
        """Return whether each combination of values in these columns occurs equally often."""
        return not np.ptp(np.bincount(self.codes(list(names))))

    def repeated(self, names: Columns) -> Bools:
        """Return which rows agree with another in these columns, and are not empty in all."""
        codes = self.codes(names)
        repeated: Bools = np.bincount(codes)[codes] > 1
        if repeated.any():
            repeated &= self.frame[names].notna().any(axis=1).to_numpy()
        return repeated

    def filled(self, names: Columns) -> Bools:
        """Return which rows have something other than a gap in any of these columns."""
        filled = np.zeros(len(self), bool)
        for name in names:
            if name in self._plain_numbers:
                filled |= pd.notna(self.frame[name].to_numpy())
            else:
                filled |= self._map(name, lambda cell: cell.lower() not in _GAPS)
        return filled

    def says(self, name: Hashable, pattern: str) -> Bools:
        """Return which cells of a column contain a regular expression, in lower case."""
        return self._map(name, lambda cell: re.search(pattern, _folded(cell)))

    def equal(self, name: Hashable, value: Any) -> Bools:
        """Return which cells of a column spell this text or number."""
        text = _folded(str(value).strip())
        is_same_text = self._map(name, lambda cell: _folded(cell) == text)
        return np.asarray(is_same_text | (self._parse(name)[0] == _as_number(text)))

    def refuse_summaries(self, name: Hashable) -> None:
        for cell in self.frame[name].iloc[-3:]:
            if is_called(str(cell), r"(grand_)?totals?|sum|mean|average|avg|overall|all"):
                raise InputError(f"Row {cell!r} sounds like a summary. Remove it, or rename it.")

    def _refuse_namesakes(self, names: Columns) -> None:
        for name in names:
            if _NAMESAKE.format(name, 2) in self._as_typed:
                raise InputError(f"Two columns are called {name!r}. Rename or remove one.")

    def _texts(self, name: Hashable) -> tuple[Ints, list[str]]:
        """Return each cell's position among a column's distinct texts, and those texts."""
        if name not in self._factorised:
            column = self.frame[name]
            hashable = column.astype("string") if column.dtype == object else column
            codes, distinct = hashable.array.factorize()
            texts = [normalize("NFC", str(cell)).strip() for cell in np.asarray(distinct, object)]
            self._factorised[name] = codes, [*texts, ""]  # A missing cell has the code -1.
        return self._factorised[name]

    def _map(
        self, name: Hashable, function: Callable[[str], Any], dtype: type = bool
    ) -> np.ndarray:
        """Return `function(text)` for each cell of a column, calling it once for each text."""
        codes, texts = self._texts(name)
        return np.asarray(np.array([function(text) for text in texts], dtype)[codes])

    def _is_numeric(self, name: Hashable) -> bool:
        """Return whether at least a fifth of the first 1,000 cells, gaps aside, are numerals."""
        codes, texts = self._texts(name)
        counts = zip(map(_folded, texts), np.bincount(codes[codes >= 0][:1000]), strict=False)
        filled = [(text, n) for text, n in counts if text not in _GAPS]
        n_numerals = sum(n for text, n in filled if _NUMERAL.fullmatch(text))
        return bool(5 * n_numerals >= sum(n for _, n in filled))

    def _parse(self, name: Hashable) -> tuple[Floats, Bools]:
        """Return a column as numbers, and which cells are neither a number nor a gap."""
        if name in self._plain_numbers:
            return self.frame[name].to_numpy(float), np.zeros(len(self), bool)
        if name not in self._parsed:
            numbers = self._map(name, lambda cell: _as_number(cell, self.decimal), float)
            self._parsed[name] = numbers, np.isnan(numbers) & self.filled([name])
        return self._parsed[name]


@lru_cache(maxsize=2**16, typed=True)
def snake_case(name: Hashable) -> str:
    """Return a name in lower case with underscores: `Example ID` and `exampleId` become alike."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", normalize("NFKC", str(name))).casefold()
    return re.sub(r"[\W_]+", "_", words).strip("_")


def is_called(name: Hashable, pattern: str) -> bool:
    """Return whether a name, in snake case, matches a regular expression."""
    return bool(re.fullmatch(pattern, snake_case(name)))


def _folded(cell: str) -> str:
    return normalize("NFKC", cell).lower()


def _as_number(cell: str, decimal: str = ".") -> float:
    """Return the number that a cell spells, as "0,5", "50%" and "yes" do, or else NaN."""
    text = _folded(cell).replace("−", "-")
    if text in _BOOLEANS or "_" in text:  # Python would read "1_2" as 12.
        return _BOOLEANS.get(text, np.nan)
    try:
        number = float(text.removesuffix("%").replace(decimal, "."))
    except ValueError:
        return np.nan
    return number / 100 if text.endswith("%") else number


def _unique(header: Iterable[Hashable]) -> Columns:
    """Return a distinct name for each column. A name used twice is refused only when it is read."""
    names, uses = [], Counter[Hashable]()
    for position, name in enumerate(header):
        if isinstance(name, str):
            name = name.strip() or f"Unnamed: {position}"
        uses[name] += 1
        names.append(name if uses[name] == 1 else _NAMESAKE.format(name, uses[name]))
    return names
