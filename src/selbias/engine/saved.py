"""Saved work: each cell's batches and first runs, as records of arrays in an SQLite file.

Commands that write to different folders can share one file.
"""

import json
import sqlite3
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from itertools import accumulate
from math import prod
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import pyarrow

from selbias.arrays import Floats
from selbias.engine.batch import Batch, Goal
from selbias.engine.cell import Cell
from selbias.engine.shipping import versions
from selbias.engine.simulate import LogEntry
from selbias.errors import RunError
from selbias.parameters import describe
from selbias.results.first_runs import FIRST_RUNS, FirstRuns

CHECKPOINT = "selbias-checkpoint.sqlite"
WRITE_SECONDS = 1.0
WRITE_BYTES = 2**24

_CODEC = pyarrow.Codec("zstd", compression_level=1)
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS work (
        key BLOB, part TEXT, start INTEGER, stop INTEGER, command TEXT, seconds REAL,
        size INTEGER, checksum INTEGER, record BLOB, UNIQUE (key, part, start)
    )"""
_INSERT = """
    INSERT INTO work VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (key, part, start) DO UPDATE
    SET (stop, command, seconds, size, checksum, record) = (?4, ?5, ?6, ?7, ?8, ?9)
    WHERE stop < ?4"""


class DamagedCheckpointError(Exception):
    """The error for a checkpoint that no longer holds what was written."""


class SavedWork:
    """The saved work of one study's cells, which are known by their numbers."""

    def __init__(self, path: Path, cells: list[Cell], goal: Goal, origin: str) -> None:
        """Connect to the file. `origin` tells this experiment from others in it."""
        self._path, self._cells, self._command = path, cells, uuid4().hex
        names = (f"{versions()} {origin} {describe(cell.settings)} {goal.keep}" for cell in cells)
        self._keys = [
            sha256(cell.entropy + name.encode(errors="replace")).digest()[:16]
            for cell, name in zip(cells, names, strict=True)
        ]
        self._first_part = f"first {min(goal.runs, FIRST_RUNS)} {goal.precision} {goal.detailed}"
        self._unwritten: list[tuple[Any, ...]] = []
        self._bytes, self._written = 0, time.monotonic()
        with self._guard():
            self._db = sqlite3.connect(path, timeout=60)
        self.found: set[int] = set()
        """The cells that have saved work."""
        self.unfinished_seconds = 0.0
        """The time spent on the saved work of a study that did not finish."""

    def open(self) -> None:
        """Find this study's work. All work that other versions saved is dropped."""
        with self._guard():
            version = zlib.crc32(str(versions()).encode()) >> 1
            if self._db.execute("PRAGMA user_version").fetchone()[0] != version:
                self._db.executescript(
                    "DROP TABLE IF EXISTS pieces; DROP TABLE IF EXISTS records;"
                    "DROP TABLE IF EXISTS work; PRAGMA auto_vacuum = FULL; VACUUM;"
                    f"{_SCHEMA}; PRAGMA user_version = {version}"
                )
        totals = "SELECT key, total(seconds), max(part = 'finished') FROM work GROUP BY key"
        for cell, seconds, is_finished in self._of_our_cells(totals):
            self.found.add(cell)
            self.unfinished_seconds += 0 if is_finished else seconds

    def latest_batches(self) -> Iterator[tuple[int, Batch]]:
        """The last batch that each earlier command saved for these cells, with its cell."""
        latest = self._of_our_cells(
            "SELECT key, start, command, max(rowid) FROM work WHERE part = 'batch' "
            "GROUP BY key, command ORDER BY 4"
        )
        for cell, start in {command: place for *place, command, _ in latest}.values():
            if batch := self.batch(cell, start):
                yield cell, batch

    def batch(self, cell: int, start: int) -> Batch | None:
        """The batch that starts at this run, if one is saved."""
        if not (record := self._read(cell, "batch", start)):
            return None
        (stop, log, series, is_event), arrays = record
        batch = Batch(self._cells[cell].group_edges(start, stop), list(map(LogEntry._make, log)))
        batch.series, batch.is_event = [(name, level) for name, level in series], is_event
        batch.sums, batch.first_values, batch.kept = arrays
        return batch

    def save_batch(self, cell: int, batch: Batch) -> None:
        start, stop = batch.edges[0], batch.edges[-1]
        arrays = batch.sums, batch.costly_first_values(), batch.kept
        log = [each if each.kind == "error" else each._replace(details=None) for each in batch.log]
        record = _encode([stop, log, batch.series, batch.is_event], arrays)
        self._add(self._keys[cell], "batch", start, stop, self._command, batch.seconds, *record)

    def first_runs(self, cell: int) -> FirstRuns | None:
        record = self._read(cell, self._first_part, 0)
        return FirstRuns(*record[1]) if record else None

    def save_first_runs(self, cell: int, summary: FirstRuns) -> None:
        record = _encode(None, summary)
        self._add(self._keys[cell], self._first_part, 0, 0, self._command, 0, *record)

    def mark(self, *, finished: bool) -> None:
        """Note whether the study has finished, for the next command that finds this work."""
        if finished:
            self._change("INSERT OR IGNORE INTO work (key, part, start) VALUES (?, 'finished', 0)")
        else:
            self._change("DELETE FROM work WHERE key = ? AND part = 'finished'")

    def drop(self) -> None:
        self._change("DELETE FROM work WHERE key = ?")
        self.found.clear()

    def close(self) -> None:
        try:
            self._write()
        finally:
            self._db.close()

    def _of_our_cells(self, query: str) -> list[tuple[Any, ...]]:
        """The rows that start with one of our keys, with the cell's number in its place."""
        cells = {key: number for number, key in enumerate(self._keys)}
        with self._guard():
            return [(cells[key], *rest) for key, *rest in self._db.execute(query) if key in cells]

    def _change(self, statement: str) -> None:
        with self._guard(), self._db:
            self._db.executemany(statement, [(key,) for key in self._keys])

    def _read(self, cell: int, part: str, start: int) -> tuple[Any, list[Floats]] | None:
        if cell not in self.found:
            return None
        with self._guard():
            row = self._db.execute(
                "SELECT size, checksum, record FROM work WHERE (key, part, start) = (?, ?, ?)",
                (self._keys[cell], part, start),
            ).fetchone()
        return _decode(*row) if row else None

    def _add(self, *row: Any) -> None:
        self._unwritten.append(row)
        self._bytes += len(row[-1])
        if self._bytes > WRITE_BYTES or time.monotonic() - self._written > WRITE_SECONDS:
            self._write()

    def _write(self) -> None:
        if self._unwritten:
            with self._guard(), self._db:
                self._db.executemany(_INSERT, self._unwritten)
            self._unwritten, self._bytes, self._written = [], 0, time.monotonic()

    @contextmanager
    def _guard(self) -> Iterator[None]:
        """A context that tells a damaged file from a full or read-only disk."""
        try:
            yield
        except sqlite3.DatabaseError as error:
            cause = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
            if cause.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
                raise DamagedCheckpointError from error
            raise RunError(
                f"Cannot save work in {self._path}: {error}. Make room there or allow writing, "
                "then run the same command with --resume."
            ) from None


def _encode(notes: Any, arrays: Sequence[Floats]) -> tuple[int, int, bytes]:
    """A record's size, checksum and compressed bytes: a line of JSON, and then the numbers."""
    layout = json.dumps([notes, [each.shape for each in arrays]]).encode()
    content = b"\n".join([layout, np.concatenate(arrays, axis=None, dtype="<f8").data])
    record: bytes = _CODEC.compress(content, asbytes=True)
    return len(content), zlib.crc32(record, len(content)), record


def _decode(size: Any, checksum: Any, record: Any) -> tuple[Any, list[Floats]]:
    if (type(size), type(record)) != (int, bytes) or checksum != zlib.crc32(record, size):
        raise DamagedCheckpointError
    layout, _, numbers = _CODEC.decompress(record, size, asbytes=True).partition(b"\n")
    notes, shapes = json.loads(layout)
    parts = np.split(np.frombuffer(numbers, "<f8"), list(accumulate(map(prod, shapes[:-1]))))
    return notes, [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
