"""Kept runs: writing every run's outcomes as one table, and reading it a column at a time."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from selbias.arrays import Bools, Floats, Ints
from selbias.errors import InputError
from selbias.experiment import OVERALL, series_name
from selbias.results.means import DEPENDENT_RUNS, Mean, Traits, mean_from_sums
from selbias.results.summary import parameters
from selbias.results.wording import has_heavy_tails

HOW_TO_KEEP = "Run the study again with --keep-runs, or keep_runs=True in Python."
ROWS_PER_GROUP = 2**16


class Groups:
    """A partition of a column of runs into consecutive groups of these sizes, none of them 0."""

    def __init__(self, sizes: Ints) -> None:
        self.sizes = sizes
        self.starts = np.cumsum(sizes) - sizes

    def any(self, flags: Bools) -> Bools:
        return np.logical_or.reduceat(flags, self.starts)

    def count(self, flags: Bools) -> Ints:
        return np.add.reduceat(flags, self.starts, dtype=int)

    def sum(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.starts)

    @np.errstate(all="ignore")
    def mean(self, values: Floats, used: Bools) -> Floats:
        return self.sum(np.where(used, values, 0)) / self.count(used)

    def mean_with_error(self, values: Floats, used: Bools, traits: Traits) -> Mean:
        """Each group's mean of the `used` values, with an MCSE and interval as in a summary."""
        pivot = self.mean(values, used)
        offsets = np.where(used, values - pivot.repeat(self.sizes), 0)
        squares = offsets * offsets
        sums = [self.count(used), *map(self.sum, (offsets, squares, squares * offsets))]
        # A difference or an error that was only ever 0 or 1 is no event: it may yet be -1.
        return mean_from_sums(np.array(sums), pivot, traits, spot_events=False)


class KeptSeries(NamedTuple):
    """The runs of one outcome and level in all cells."""

    values: Floats
    """(n_runs,), NaN in the cells that lack the series."""
    present: Bools
    """(n_cells,): whether each cell has the series."""
    traits: Traits
    """(n_cells,) each. They mean nothing in the cells that lack the series."""


class KeptRuns:
    """A reader of kept runs, in memory or in runs.parquet. They are ordered by cell, then run."""

    def __init__(self, source: pd.DataFrame | Path | None, summary: pd.DataFrame) -> None:
        if source is None:
            raise InputError(f"This result holds only a summary of its runs. {HOW_TO_KEEP}")
        self._source, self._summary = source, summary
        _, first_rows, self._cell_of_row = np.unique(summary["cell"], True, True)
        self._rows: dict[tuple[str, str], list[int]] = {}
        """The summary's rows for each outcome and level."""
        keys = zip(summary["outcome"].tolist(), summary["level"].tolist(), strict=True)
        for row, key in enumerate(keys):
            self._rows.setdefault(key, []).append(row)
        self._traits = {
            "exact": summary["exact"].to_numpy(),
            "heavy_tailed": has_heavy_tails(summary),
            "dependent": (summary["no_interval"] == DEPENDENT_RUNS).to_numpy(),
        }
        self.cells = Groups(summary["runs"].to_numpy()[first_rows])
        self.settings = summary[["cell", *parameters(summary)]].take(first_rows)
        self.outcomes = list(dict.fromkeys(outcome for outcome, _ in self._rows))

    def levels(self, outcome: str) -> list[str]:
        return [level for name, level in self._rows if name == outcome]

    def frame(self) -> pd.DataFrame:
        """The table of all the kept columns."""
        frame = self._read(columns=None)
        for key, rows in self._rows.items():
            if (name := series_name(*key)) in frame:
                self._check(frame[name].to_numpy(float), rows)
        return frame

    def series(self, outcome: str, level: str) -> KeptSeries:
        """The runs of an outcome at one level. An outcome without levels serves every level."""
        level = OVERALL if self.levels(outcome) == [OVERALL] else level
        name, rows = series_name(outcome, level), self._rows.get((outcome, level), [])
        frame = self._read([name])
        if rows and name not in frame:
            raise InputError(f"The runs of {outcome!r} were not kept. {HOW_TO_KEEP}")
        values = frame[name].to_numpy(float) if rows else np.full(self.cells.sizes.sum(), np.nan)
        self._check(values, rows)
        row_of_cell = np.full(len(self.settings), -1)
        row_of_cell[self._cell_of_row[rows]] = rows
        traits = Traits(**{key: column[row_of_cell] for key, column in self._traits.items()})
        return KeptSeries(values, row_of_cell >= 0, traits)

    def split(self, values: Floats) -> dict[int, Floats]:
        """Each cell's part of a column of runs, by the cell's number."""
        parts = np.split(values, self.cells.starts[1:])
        return dict(zip(self.settings["cell"], parts, strict=True))

    def _read(self, columns: list[str] | None) -> pd.DataFrame:
        """A frame with at least those of these columns that were kept."""
        if isinstance(self._source, pd.DataFrame):
            return self._source.copy(deep=False)
        from pyarrow import parquet

        try:
            with parquet.ParquetFile(self._source) as file:
                frame: pd.DataFrame = file.read(columns).to_pandas(self_destruct=True)
        except (OSError, ValueError):
            raise InputError(f"{self._source} is missing or damaged. {HOW_TO_KEEP}") from None
        return frame

    @np.errstate(all="ignore")
    def _check(self, values: Floats, rows: list[int]) -> None:
        """Refuse runs that disagree with these rows of the summary, as a replaced file would."""
        if len(values) == self.cells.sizes.sum():
            finite, cells = np.isfinite(values), self._cell_of_row[rows]
            failed, mean, mcse = (
                self._summary[name].to_numpy()[rows] for name in ("failed", "mean", "mcse")
            )
            tolerance = 0.01 * mcse + 1e-9 * np.abs(mean)  # Another seed moves it by about an MCSE.
            has_moved = np.abs(self.cells.mean(values, finite)[cells] - mean) > tolerance
            if not has_moved.any() and np.array_equal(self.cells.count(~finite)[cells], failed):
                return
        raise InputError(
            "The kept runs are not those of this summary: one or the other has changed. "
            "Load the result again, or run the study again."
        )


class Spool:
    """A temporary file that takes runs in any order of cells, and yields them as one table."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._names: dict[int, list[str]] = {}
        self._places: dict[int, list[int]] = defaultdict(list)

    def add(self, number: int, names: list[str], values: Floats) -> None:
        """Add the next runs of a cell: (len(names), runs), or no rows if all of them failed."""
        if clash := {"cell", "run"}.intersection(names):
            raise InputError(f"The table of runs has its own {clash.pop()!r}. Rename that outcome.")
        self._names[number] = names
        self._places[number].append(self._file.tell())
        np.save(self._file, values)

    def frame(self) -> pd.DataFrame:
        frame: pd.DataFrame = pa.concat_tables(self._tables()).to_pandas()
        return frame

    def write(self, path: Path) -> None:
        from pyarrow import parquet

        schema = self._schema()
        with parquet.ParquetWriter(
            path,
            schema,
            compression="zstd",
            use_dictionary=[name for name in schema.names if name != "run"],
            column_encoding={"run": "DELTA_BINARY_PACKED"},
        ) as writer:
            rows = schema.empty_table()
            for table in self._tables():
                rows = pa.concat_tables([rows, table])
                while len(rows) >= ROWS_PER_GROUP:  # The same bytes, whatever the batches were.
                    writer.write_table(rows[:ROWS_PER_GROUP].combine_chunks())
                    rows = rows[ROWS_PER_GROUP:]
            writer.write_table(rows.combine_chunks())

    def _schema(self) -> pa.Schema:
        names = dict.fromkeys(name for _, each in sorted(self._names.items()) for name in each)
        counters = [("cell", pa.int32()), ("run", pa.int64())]
        return pa.schema(counters + [(name, pa.float64()) for name in names])

    def _tables(self) -> Iterator[pa.Table]:
        schema = self._schema()
        for number, places in sorted(self._places.items()):
            done = 0
            for place in places:
                self._file.seek(place)
                values = np.load(self._file)
                count = values.shape[1]
                columns = dict(zip(self._names[number], values, strict=False))
                outcomes = [columns.get(name, pa.nulls(count)) for name in schema.names[2:]]
                counters = np.full(count, number), np.arange(done, done + count)
                yield pa.table([*counters, *outcomes], schema=schema)
                done += count


def outcomes_in(path: Path) -> set[str]:
    """The outcomes whose runs this file holds."""
    from pyarrow import parquet

    with suppress(OSError, ValueError):
        return {name.partition("[")[0] for name in parquet.read_schema(path).names[2:]}
    return set()
