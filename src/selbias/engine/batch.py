"""Simulates a batch: a range of one cell's runs, and the unit that is saved and tallied.

Its runs are summed in the cell's fixed groups, so its length changes no bit of the result.
"""

import time
import warnings
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from selbias.arrays import Floats
from selbias.engine.cell import Cell
from selbias.engine.checks import dependent_ranks
from selbias.engine.simulate import LogEntry, Series, simulate_block
from selbias.errors import RunError, choose
from selbias.results.first_runs import FIRST_RUNS, FirstRuns, summarise
from selbias.results.means import power_sums, sums_of_each

BYTES_SAVED_PER_SECOND = 1e7

Keep = bool | tuple[str, ...]
"""Whether every run's values are wanted, or for which outcomes."""


class Goal(NamedTuple):
    """What a study asks of every cell: how many runs, and what to record."""

    runs: int
    precision: float | dict[str, float] | None = None
    keep: Keep = False
    detailed: bool = False
    """Whether figures need a fine curve and histograms."""
    keep_going: bool = False
    """Whether an exception only costs its runs, and does not stop the study."""

    def kept_rows(self, series: list[Series]) -> list[int]:
        """The indices of the series whose runs are kept."""
        if not (self.keep and series):
            return []
        names = [name for name, _ in series]
        wanted = names if self.keep is True else [choose("outcome", x, names) for x in self.keep]
        return [row for row, name in enumerate(names) if name in wanted]

    def is_stopped_by(self, batch: "Batch") -> bool:
        """Whether a batch has an error that ends the study."""
        return not self.keep_going and batch.error is not None

    def covers_first_runs(self, start: int, stop: int) -> bool:
        """Whether these runs include all of a cell's first runs, for a worker to summarise."""
        return start == 0 and stop >= min(self.runs, FIRST_RUNS) and not self.precision

    def summarise(self, cell: Cell, series: list[Series], values: Floats) -> FirstRuns:
        """The summary of a cell's first runs, (n_series, runs)."""
        return summarise(values, dependent_ranks(cell, series, values), detailed=self.detailed)


@dataclass
class Batch:
    """The sums and the log of a range of runs. A failed run is NaN, and adds nothing to a sum."""

    edges: list[int]
    """The first run of each group, and the end of the last."""
    log: list[LogEntry] = field(default_factory=list)
    seconds: float = 0
    first_runs: FirstRuns | None = None
    """The summary of the cell's first runs, if this batch holds them all."""
    series: list[Series] = field(init=False)
    """The outcomes and levels. It is empty while every call has raised."""
    is_event: list[bool] = field(init=False)
    """For each series, whether it came only as True and False."""
    sums: Floats = field(init=False)
    """(n_groups, 5, n_series): the `power_sums` of each group."""
    first_values: Floats = field(init=False)
    """(n_series, runs): the values of any runs that are among the cell's first."""
    kept: Floats = field(init=False)
    """(n_kept_series, runs): the values that the study keeps."""

    @property
    def error(self) -> LogEntry | None:
        return next((each for each in self.log if each.kind == "error"), None)

    def allocate(self, series: list[Series], goal: Goal) -> None:
        """Make the arrays for these series, with every run marked as failed."""
        start, stop = self.edges[0], self.edges[-1]
        self.series, self.is_event = series, [True] * len(series)
        self.sums = np.zeros((len(self.edges) - 1, 5, len(series)))
        self.sums[:, 0] = np.nan
        self.first_values = np.full((len(series), max(min(stop, FIRST_RUNS) - start, 0)), np.nan)
        self.kept = np.full((len(goal.kept_rows(series)), stop - start), np.nan)

    def costly_first_values(self) -> Floats:
        """`first_values`, or none if they are quicker to simulate again than to send and save."""
        is_costly = self.seconds > self.first_values.nbytes / BYTES_SAVED_PER_SECOND
        return self.first_values if is_costly else self.first_values[:, :0].copy()

    def show_warnings(self) -> None:
        for details in dict.fromkeys(each.details for each in self.log if each.kind == "warning"):
            warnings.showwarning(*details)


class Job(NamedTuple):
    """The request for a batch: a range of one cell's runs."""

    cell_index: int
    start: int
    stop: int


@dataclass
class Workload:
    """A study's cells, and the conditions under which they are simulated."""

    cells: list[Cell]
    goal: Goal
    depends_on_user: bool
    float_errors: Any = field(default_factory=np.geterr)

    def simulate(self, bundle: list[Job]) -> list[Batch]:
        with np.errstate(**self.float_errors):  # Each thread has its own.
            return [
                simulate_batch(self.cells[n], start, stop, self.goal) for n, start, stop in bundle
            ]


def simulate_batch(cell: Cell, start: int, stop: int, goal: Goal) -> Batch:
    """Simulate these runs, and sum each group while it is in the cache."""
    began, batch = time.perf_counter(), Batch(cell.group_edges(start, stop))
    batch.allocate([], goal)
    is_run_by_run = cell.group_size(stop - 1) == 1  # Such groups are summed all at once.
    for group, (first, end) in enumerate(pairwise([start, stop] if is_run_by_run else batch.edges)):
        if rows := _simulate_rows(cell, first, end, goal, batch):
            if is_run_by_run:
                batch.sums = sums_of_each(np.array(rows))
            else:
                batch.sums[group] = power_sums(rows)
            here = slice(first - start, end - start)
            if first < FIRST_RUNS:
                for target, row in zip(batch.first_values, rows, strict=True):
                    target[here] = row[: FIRST_RUNS - first]
            if goal.keep:
                batch.kept[:, here] = [rows[row] for row in goal.kept_rows(batch.series)]
        if goal.is_stopped_by(batch):
            break
    if batch.series and goal.covers_first_runs(start, stop) and not goal.is_stopped_by(batch):
        batch.first_runs = goal.summarise(cell, batch.series, batch.first_values)
    batch.seconds = time.perf_counter() - began
    if batch.first_runs:
        batch.first_values = batch.costly_first_values()
    return batch


def check_same_series(cell: Cell, before: list[Series], now: list[Series]) -> None:
    if before != now:
        raise RunError(
            f"{cell} returned {before} and then {now}. Return the same outcomes and levels, "
            "in the same order, every time."
        )


def _simulate_rows(cell: Cell, start: int, stop: int, goal: Goal, batch: Batch) -> list[Floats]:
    """Each series' values in these runs, whose blocks are of one size; or none if all raised."""
    size, rows = cell.block_size(start), list[Floats]()
    origin = start - start % size  # The blocks at the ends are simulated whole, and cut.
    for first in (firsts := range(origin, stop, size)):
        if not (columns := simulate_block(cell, first, size, batch.log)):
            if goal.keep_going:
                continue
            break
        if not batch.series:
            batch.allocate(list(columns), goal)
        check_same_series(cell, batch.series, list(columns))
        for row, column in enumerate(columns.values()):
            if batch.is_event[row] and column.dtype != bool:
                batch.is_event[row] = bool(np.isnan(column).all())
        if origin + size >= stop and not cell.one_at_a_time:  # One block needs no copy.
            rows = list(map(_as_floats, columns.values()))
            break
        rows = rows or list(np.full((len(columns), len(firsts) * size), np.nan))
        for target, column in zip(rows, columns.values(), strict=True):
            target[first - origin : first - origin + size] = _as_floats(column)
    return [row[start - origin : stop - origin] for row in rows]


def _as_floats(column: NDArray[Any]) -> Floats:
    """The column in double precision, with NaN for each masked value."""
    floats = column.astype(float, copy=False)
    return floats if type(floats) is np.ndarray else np.ma.filled(floats, np.nan)
