"""Files as tables. pandas decodes and parses them, and this module finds the header and dialect."""

import csv
import io
import os
import re
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from selbias.auditing.options import flag
from selbias.auditing.readers.table import FILE, UserTable
from selbias.errors import InputError, choose

MAX_BYTES = 2 * 10**9
CHUNK_CELLS = 4_000_000
_COMPRESSION = re.compile(r"(\.(tar|gz|gzip|bz2|xz|zip|zst|snappy))+$")
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+(e[-+]?\d+)?|true|false", re.IGNORECASE)
# A comma followed by three digits could also mark thousands.
_DECIMAL_COMMA = re.compile(r"[-+]?(0,\d+|\d+,(\d\d?|\d{4,}))(e[-+]?\d+)?\s?%?", re.IGNORECASE)


def read_files(paths: list[Path], encoding: str | None, sheet: str | None) -> UserTable:
    """Return one file's table, or several stacked, with their names in a column `FILE`."""
    tables = [read_file(path, encoding, sheet) for path in paths]
    if len(tables) == 1:
        return tables[0]
    files = dict(zip(file_names(paths), paths, strict=True))
    if len(files) < len(paths):
        raise InputError("A file is named twice. Give each candidate one file, with its own name.")
    if len({table.decimal for table in tables}) > 1:
        raise InputError("Some files have decimal commas and some do not. Save them all one way.")
    frame = pd.concat([table.frame for table in tables], ignore_index=True)
    names = pd.Series(np.repeat(list(files), list(map(len, tables))), name=FILE)
    return UserTable(pd.concat([names, frame], axis=1), tables[0].decimal, files)


def file_names(paths: list[Path]) -> list[str]:
    """Return a name for each file: its folder's if that tells the files apart, or else its own."""
    paths = [Path(os.path.normpath(path.absolute())) for path in paths]
    root = os.path.commonpath([path.parent for path in paths])
    places = [path.relative_to(root) for path in paths]
    folders = [place.parent.as_posix() for place in places]
    if len(set(folders)) == len(paths) and "." not in folders:
        return folders
    return [place.with_suffix("").as_posix() for place in places]


def read_file(path: Path, encoding: str | None = None, sheet: str | None = None) -> UserTable:
    """Return the table in a CSV, JSON, Parquet or Excel file, by the ending of its name."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Name a CSV, JSON, Parquet or Excel file.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of 2 GB. Audit a random sample of examples.")
    ending, codec = Path(_COMPRESSION.sub("", path.name.lower())).suffix, encoding or "utf-8-sig"
    try:
        if ending in (".xlsx", ".xlsm"):
            return _delimited(_worksheet(path, sheet).encode(), "utf-8")
        if sheet is not None:
            raise InputError(f"{path} is no Excel workbook. Leave {flag('sheet')} out.")
        if ending in (".parquet", ".pq"):
            return UserTable.tidy(pd.read_parquet(path))
        if ending in (".json", ".jsonl", ".ndjson"):
            return _json(path, codec, lines=ending != ".json")
        return _delimited(path, codec)
    except (InputError, MemoryError):
        raise
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{path} is not {encoding or 'UTF-8'} text ({error}). "
            f"Save it as UTF-8 CSV, or name its encoding with {flag('encoding')}."
        ) from None
    except Exception as error:  # Each format's library has errors of its own.
        raise InputError(
            f"{path} is not one table ({str(error).strip()[:200]}). Check that it is whole, and "
            "that its name ends as its format's do: .csv, .csv.gz, .json, .jsonl, .parquet, .xlsx."
        ) from None


def _worksheet(path: Path, wanted: str | None) -> str:
    """Return a worksheet as CSV text, since it too may have titles above its table."""
    book = pd.read_excel(path, sheet_name=None, header=None, keep_default_na=False)
    used = [name for name, cells in book.items() if not cells.empty] or list(book)
    if wanted is None and len(used) > 1:
        raise InputError(f"{path} has sheets {', '.join(used)}. Name one with {flag('sheet')}.")
    return book[choose("sheet", wanted or used[0], book)].to_csv(header=False, index=False)


def _json(path: Path, encoding: str, *, lines: bool) -> UserTable:
    frame = pd.read_json(path, lines=lines, encoding=encoding, dtype=False, precise_float=True)
    if dict in map(type, frame.head(1).to_numpy().flat):  # Nested keys become `metrics.acc`.
        records: Any = frame.to_dict("records")
        frame = pd.json_normalize(records).set_axis(frame.index)
    return UserTable.tidy(frame)


def _delimited(file: Path | bytes, encoding: str) -> UserTable:
    def read(**settings: Any) -> Any:
        source = file if isinstance(file, Path) else io.BytesIO(file)
        return pd.read_csv(  # A model may be called "None".
            source, encoding=encoding, index_col=False, keep_default_na=False, **settings
        )

    whole_lines = {"sep": "\x1f", "quoting": csv.QUOTE_NONE, "skip_blank_lines": False}
    lines = read(names=["line"], nrows=200, dtype=str, **whole_lines)["line"].tolist()
    lines = lines if sum(map(len, lines)) < 10**5 else lines[:30]
    delimiter, width, records = _split(lines)
    n_above, header = _header(records, width)
    decimal = _decimal_mark(delimiter, {cell for row in records[n_above:] for cell in row})

    chunks = read(
        sep=delimiter,
        decimal=decimal,
        skiprows=n_above,
        names=range(len(header)),
        skipinitialspace=True,
        na_values=[""],
        chunksize=1 + CHUNK_CELLS // len(header),
        low_memory=False,
    )
    # pandas only warns of a row with more values than there are names.
    with chunks, warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
        first, *rest = map(_compact, chunks)
    frame = pd.concat([first, *rest]) if rest else first
    frame.columns = pd.Index(header, dtype=object)
    return UserTable.tidy(frame, decimal)


def _split(lines: list[str]) -> tuple[str, int, list[list[str]]]:
    """Return the delimiter that splits the most lines alike, their width, and each line's cells."""
    csv.field_size_limit(MAX_BYTES)  # To a wrong delimiter, a whole line is one field.
    splits = []
    for delimiter in "\t;|,":
        records = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter)]
        if not (widths := Counter(len(row) for row in records if any(row))):
            raise InputError("The file is empty. It needs a header and rows of scores.")
        n_alike, width = max((n_alike, width) for width, n_alike in widths.items())
        splits.append((n_alike if width > 1 else 0, delimiter, width, records))
    return max(splits, key=lambda split: split[0])[1:]


def _header(records: list[list[str]], width: int) -> tuple[int, list[str]]:
    """Return how many records precede the first row of values, and the columns' names.

    The header is the first record that is nearly full, since it may leave an index unnamed.
    """
    n_columns = max(sum(map(bool, row)) for row in records if len(row) == width)
    fewest = max(n_columns - 1, min(n_columns, 2))
    rows = [row for row in records if any(row)]
    start = next(i for i, row in enumerate(rows) if sum(map(bool, row)) >= fewest)
    header, *body = rows[start:]
    if len(header) < width and body and not any(map(_NUMBER.fullmatch, body[0])):
        header = body[0]  # The short record was a title.

    names = [""] * (n_columns - len(header)) + header
    if all(map(_NUMBER.fullmatch, names)) and names != list(map(str, range(len(names)))):
        raise InputError("The file starts with numbers. Add a first line that names each column.")
    return records.index(header) + 1, names


def _decimal_mark(delimiter: str, cells: set[str]) -> str:
    if any(map(_DECIMAL_COMMA.fullmatch, cells)):
        return ","
    has_points = any("." in cell and _NUMBER.fullmatch(cell) for cell in cells)
    return "." if has_points or delimiter in ",\t" else ","


def _compact(chunk: pd.DataFrame) -> pd.DataFrame:
    """Return a chunk with small whole numbers, such as right answers, in one byte each."""
    whole = chunk.select_dtypes("int64")
    if 2 * whole.size < chunk.size:  # There is little to save.
        return chunk
    values = whole.to_numpy()
    narrow = values.astype(np.int8)
    fits = (narrow == values).all(axis=0)
    small = pd.DataFrame(narrow[:, fits], chunk.index, whole.columns[fits])
    return pd.concat([small, chunk.drop(columns=small.columns)], axis=1)[chunk.columns]
