"""A result's folder: loading it, storing into it, and its default name.

There is one writer at a time, a result's files arrive all or none, and no other file is touched.
"""

import json
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from hashlib import sha256
from itertools import chain
from pathlib import Path, PurePath

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from selbias.errors import InputError
from selbias.parameters import spell
from selbias.results.result import About, Result
from selbias.results.summary import as_text
from selbias.results.tables import FORMULA, spreadsheet
from selbias.results.wording import UNEXPLAINED
from selbias.study.study import Study

ABOUT = "study.json"
RUNS = "runs.parquet"
ARRIVING = ".selbias-arriving"
"""The subfolder that holds a complete result's files until they are in place. `load` reads it."""
RESULTS = Path("results")
LONGEST_NAME = 80
TOLERANCE = 0.1
"""The share of an MCSE that counts as rounding, which can turn a run or two in 10,000."""
_ARROW_NAMES = {"str": "string", "object": "string", "boolean": "bool"}

Writers = Mapping[str, Callable[[Path], object]]
"""For each file's name, a function that writes it to a given path."""


def load(folder: str | Path) -> Result:
    """Open a stored result."""
    folder = Path(folder)
    about = read_about(folder)
    tables = {
        name: _read_table(_newest(folder, f"{name}.csv"), types)
        for name, types in about.tables.items()
    }
    if "summary" in tables and "no_interval" not in (old := tables["summary"]):  # Release 0.1.0.
        reasons = as_text(old["heavy_tailed"].map({True: UNEXPLAINED}))
        tables["summary"] = old.assign(no_interval=reasons, median_low=np.nan, median_high=np.nan)
    return Result(about, tables, folder, _kept(folder, about))


def read_about(folder: Path) -> About:
    """The metadata of a stored result."""
    path = _newest(folder, ABOUT)
    if not path.is_file():
        raise InputError(f"{folder} holds no result. Name a folder that `selbias run` wrote.")
    return _parse_about(path)


class Folder:
    """A result's folder, locked for writing. Files go to `staging`, and then arrive together."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.staging = path.absolute() / ".selbias-staging"
        self._move_in()
        self.about = read_about(path) if (path / ABOUT).exists() else None
        shutil.rmtree(self.staging, ignore_errors=True)
        self.staging.mkdir()

    @classmethod
    @contextmanager
    def claim(cls, path: Path) -> Iterator["Folder"]:
        """Create the folder if it is missing, and hold its lock."""
        from filelock import FileLock, Timeout

        try:
            path.mkdir(parents=True, exist_ok=True)
            locked = FileLock(path.absolute() / ".selbias.lock").acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"{path} is busy: another selbias command is writing there. "
                "Wait for it, or choose another --out."
            ) from None
        except OSError as error:
            message = f"Cannot write to {path}: {error.strerror}. Choose another --out."
            raise InputError(message) from None
        with locked:
            folder = cls(path)
            try:
                yield folder
            finally:
                shutil.rmtree(folder.staging, ignore_errors=True)

    def check(self, names: Iterable[str]) -> None:
        """Refuse if one of these names is taken by a file that selbias did not write."""
        ours = self.about.files if self.about else []
        for name in names:
            if name not in ours and (self.path / name).exists():
                raise InputError(
                    f"{self.path / name} was not written by selbias, which will not replace it. "
                    "Move it away, or choose another --out."
                )

    def store(self, result: Result, *, fresh: bool = False) -> Result:
        """Write a result's tables and any staged runs, and remove the files of older numbers."""
        others = [] if fresh else self._still_valid(result)
        for name, table in result.tables.items():
            _write_table(table, self.staging / f"{name}.csv")
        types = {name: _column_types(table) for name, table in result.tables.items()}
        about = self._commit(result.about.model_copy(update={"tables": types, "files": others}))
        return replace(result, about=about, folder=self.path, kept=_kept(self.path, about))

    def add(self, writers: Writers) -> list[Path]:
        """Write further files, such as pictures, beside the stored result."""
        assert self.about
        for name, write in writers.items():
            write(self.staging / name)
        self._commit(self.about)
        return [self.path / name for name in writers]

    def holds(self, result: Result, tables: Iterable[str]) -> bool:
        """Whether the folder has this result's study, and these tables of it up to rounding."""
        ignored = {"files", "tables", "versions"}
        new = result.about.model_dump(mode="json", exclude=ignored)
        if self.about and self.about.model_dump(mode="json", exclude=ignored) == new:
            with suppress(InputError, KeyError):
                return all(_agree(self._table(name), result.tables[name]) for name in tables)
        return False

    def _table(self, name: str) -> pd.DataFrame:
        assert self.about
        return _read_table(self.path / f"{name}.csv", self.about.tables[name])

    def _still_valid(self, result: Result) -> list[str]:
        """The stored files that fit this result: pictures up to rounding, and runs exactly."""
        if not (self.about and self.holds(result, ["summary"])):
            return []
        files = [name for name in self.about.files if not name.endswith(".csv")]
        if RUNS in files and not self._table("summary")["mean"].equals(result.summary["mean"]):
            files.remove(RUNS)
        return files

    def _commit(self, about: About) -> About:
        staged = [path.name for path in self.staging.iterdir()]
        self.check(staged)
        self.about = about = about.model_copy(update={"files": sorted({*about.files, *staged})})
        contents = about.model_dump(mode="json", exclude_defaults=True)
        text = json.dumps({"format": about.format} | contents, indent=2, ensure_ascii=False)
        (self.staging / ABOUT).write_text(text + "\n", encoding="utf-8", newline="\n")
        self.staging.rename(self.path / ARRIVING)
        self.staging.mkdir()
        self._move_in()
        return about

    def _move_in(self) -> None:
        """Move the arriving files into place. If cut short, the next command finishes this."""
        arriving = self.path / ARRIVING
        if (arriving / ABOUT).exists():
            new = _parse_about(arriving / ABOUT).files
            old = _parse_about(self.path / ABOUT).files if (self.path / ABOUT).exists() else []
            for name in (Path(each).name for each in [*old, *new, ABOUT]):
                try:
                    if (arriving / name).exists():
                        (arriving / name).replace(self.path / name)
                    elif name not in new:
                        (self.path / name).unlink(missing_ok=True)
                except OSError as error:
                    raise InputError(
                        f"Cannot replace {self.path / name}: {error.strerror or error}. Close any "
                        "program that has it open, and run this again. Nothing is lost."
                    ) from None
        shutil.rmtree(arriving, ignore_errors=True)


def _newest(folder: Path, name: str) -> Path:
    arriving = folder / ARRIVING / name
    return arriving if arriving.exists() else folder / name


def _kept(folder: Path, about: About) -> Path | None:
    return _newest(folder, RUNS).absolute() if RUNS in about.files else None


def _parse_about(path: Path) -> About:
    try:
        return About.model_validate_json(path.read_bytes())
    except ValueError:
        raise InputError(
            f"{path} is damaged, or was not written by this or an earlier selbias. "
            "Move it away, use another folder, or upgrade selbias."
        ) from None


def default_folder(study: Study, *extras: str) -> Path:
    """A folder under results/, named after the study and its overrides.

    A hash is added if the name had to be altered, or if it belongs to another study.
    """
    changes = study.overrides
    parameters = changes.parameters if study.has_file else study.file.parameters
    others = (name for name in study.override_names if name not in ("parameters", "sweep"))
    words = [PurePath(study.source).stem if study.has_file else study.name]
    words += [f"{name}={spell(value)}" for name, value in parameters.items()]
    words += [f"{name}={','.join(map(spell, values))}" for name, values in changes.sweep.items()]
    words += [f"{name}={getattr(changes, name)}" for name in others]
    full = "_".join([*words, *extras])
    name = re.sub(r"[^\w.,=+-]+", "-", full)[:LONGEST_NAME]
    if name != full or _belongs_to_another(RESULTS / name, study):
        name += "_" + sha256(f"{study.source} {full}".encode(errors="replace")).hexdigest()[:8]
    return RESULTS / name


def _belongs_to_another(folder: Path, study: Study) -> bool:
    try:
        about = read_about(folder)
    except InputError:
        return (folder / ABOUT).exists()
    return (about.source, about.experiment) != (study.source, study.name)


def _agree(old: pd.DataFrame, new: pd.DataFrame) -> bool:
    """Whether two tables are equal up to rounding, as judged by the MCSE or a column's range."""

    def agrees(name: str) -> bool:
        if old[name].dtype.kind != "f":
            return old[name].astype(str).equals(new[name].astype(str))
        tolerance = np.nan_to_num(np.asarray(_tolerance(old, name))) + 1e-12
        values = old[name].to_numpy(), new[name].to_numpy(float)
        return np.allclose(*values, rtol=1e-6, atol=tolerance, equal_nan=True)

    return old.shape == new.shape and list(old) == list(new) and all(map(agrees, old.columns))


def _tolerance(table: pd.DataFrame, name: str) -> pd.Series | float:
    if "mcse" not in table:
        return 1e-3 * float(table[name].max() - table[name].min())
    if name == "sd" or name.startswith("median"):  # A median jumps from one run's value to another.
        return TOLERANCE * table["mcse"] * table["runs"] ** 0.5
    return TOLERANCE * table["mcse"] if name in ("mean", "mcse", "low", "high") else 0


def _write_table(table: pd.DataFrame, path: Path) -> None:
    """Write a table as CSV, through Arrow, which formats numbers ten times faster than pandas."""
    texts = _distinct_texts(table)
    needs_quotes = any(re.search('[,"\r\n]', text) for text in chain(*texts.values()))
    flags = [name for name, kind in _column_types(table).items() if kind.startswith("bool")]
    table = _map_text(table, texts, spreadsheet).astype(dict.fromkeys(flags, "string"))
    quoting = "needed" if needs_quotes else "none"
    options = csv.WriteOptions(include_header=False, quoting_style=quoting)
    with path.open("wb") as file:
        file.write(table[:0].to_csv(index=False, lineterminator="\n").encode())
        csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), file, options)


def _read_table(path: Path, types: Mapping[str, str]) -> pd.DataFrame:
    """Read a CSV file with these column types. Unlike pandas 2, Arrow loses no last digit."""
    arrow_types = {name: pa.type_for_alias(_ARROW_NAMES.get(t, t)) for name, t in types.items()}
    parsing = csv.ParseOptions(newlines_in_values=True)
    converting = csv.ConvertOptions(
        column_types=arrow_types,
        include_columns=list(types),
        null_values=[""],
        strings_can_be_null=True,
    )
    try:
        table = csv.read_csv(path, parse_options=parsing, convert_options=converting).to_pandas()
    except (OSError, pa.ArrowException):
        raise InputError(f"{path} is missing or was changed. Run the study again.") from None
    for name, kind in types.items():
        if kind == "boolean":
            table[name] = table[name].astype("boolean")
        elif kind in ("str", "object"):
            table[name] = as_text(table[name])

    def unescaped(text: str) -> str:
        return text.removeprefix("'") if FORMULA.match(text) else text

    return _map_text(table, _distinct_texts(table), unescaped)


def _column_types(table: pd.DataFrame) -> dict[str, str]:
    def type_of(column: pd.Series) -> str:
        if column.dtype != object:
            return str(column.dtype)
        return "boolean" if column.isin([True, False]).any() else "str"  # Some cells lack the flag.

    return {str(name): type_of(column) for name, column in table.items()}


def _distinct_texts(table: pd.DataFrame) -> dict[str, list[str]]:
    names = [name for name, kind in _column_types(table).items() if kind == "str"]
    return {name: list(table[name].dropna().unique()) for name in names}


def _map_text(
    table: pd.DataFrame, texts: Mapping[str, list[str]], change: Callable[[str], str]
) -> pd.DataFrame:
    changes = {name: {x: change(x) for x in texts[name] if change(x) != x} for name in texts}
    return table.replace({name: pairs for name, pairs in changes.items() if pairs})
