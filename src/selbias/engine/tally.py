"""`Tally`: a cell's running sums. Groups are added one by one in order, so no bit ever varies."""

from bisect import bisect_right
from collections.abc import Mapping

import numpy as np

from selbias.arrays import Bools, Floats
from selbias.engine.batch import Batch, Goal, check_same_series
from selbias.engine.cell import Cell
from selbias.engine.checks import GroupSpread
from selbias.engine.simulate import MOST_MESSAGES, LogEntry, Series, by_series
from selbias.errors import RunError, blame, choose
from selbias.results.first_runs import FIRST_RUNS, FirstRuns
from selbias.results.means import Traits, Z, about_pivot, mean_from_sums
from selbias.results.summary import CellSummary

# A spread seen in fewer runs is too rough to stop on; seeing no spread at all proves even less.
FEWEST_RUNS_TO_STOP = 100
FEWEST_RUNS_IF_CONSTANT = 1000


class Tally:
    """The sums of a cell's batches, added until it has all its runs or meets the precision."""

    def __init__(self, cell: Cell, goal: Goal, first_runs: FirstRuns | None = None) -> None:
        """Start a tally. With saved `first_runs`, batches need not bring those runs' values."""
        self.cell, self.goal, self.first_runs = cell, goal, first_runs
        self.done = 0
        self.precise = False
        self.series: list[Series] = []
        """The outcomes and levels. It is empty while every run has failed."""
        self.first_error = ""
        self._log: dict[tuple[str, str], tuple[int, int]] = {}
        """For each kind and message, its count and first run."""
        self.seconds, self.timed_runs = 0.0, 0
        self.runs_needed = min(goal.runs, FEWEST_RUNS_TO_STOP) if goal.precision else goal.runs
        """The runs to simulate. Under a precision it is a low estimate from the runs so far."""

    @property
    def finished(self) -> bool:
        return self.precise or self.done == self.goal.runs

    def add(self, batch: Batch) -> None:
        """Add the groups of the next batch, as far as they are whole and wanted."""
        if not batch.series:
            batch.allocate(self.series, self.goal)
        elif not self.series:
            self.begin(batch.series)
        check_same_series(self.cell, self.series, batch.series)

        if not (ends := self._wanted_ends(batch.edges)):
            return
        if self.series:
            ends = self._add_sums(batch, ends)
        before, self.done = self.done, ends[-1]
        for entry in batch.log:
            if entry.start < self.done:
                self._add_to_log(entry)
        if self.runs_needed <= self.done:  # Nothing foretells the end, so grow by a half.
            self.runs_needed = min(self.done * 3 // 2, self.goal.runs)
        self.first_runs = self.first_runs or batch.first_runs
        if self.series and not self.first_runs:
            self._first_values.append(batch.first_values[:, : self.done - before])
            if self.finished or self.done >= FIRST_RUNS:
                self._summarise_first_runs()

    def begin(self, series: list[Series]) -> None:
        """Start the sums of these series. Any runs so far have failed."""
        self.series = series
        self._traits = _declared_traits(self.cell, series)
        self._wanted_error = _wanted_errors(self.goal, series)
        self._spread = GroupSpread(self.cell, series)
        self._pivot = np.full(len(series), np.nan)
        self._sums = np.zeros((4, len(series)))
        """The sums of (value - pivot)^k, for k = 0 to 3."""
        self._curve: dict[int, Floats] = {}
        """The sums after certain numbers of runs past the first runs."""
        self._first_values = [np.full((len(series), min(self.done, FIRST_RUNS)), np.nan)]

    def summary(self) -> CellSummary:
        """The cell's summary. Its curves start with the points of the first runs."""
        first = self.first_runs or self._summarise_first_runs()
        n_early = int((first.counts < self.done).sum())
        late = self._curve | {self.done: self._sums}
        medians = [*first.medians[:n_early], *[first.medians[-1]] * len(late)]
        return CellSummary(
            self.series,
            self._traits._replace(dependent=self._spread.is_too_wide | (first.dependent > 0)),
            self._pivot,
            counts=np.array([*first.counts[:n_early], *late]),
            sums=np.array([*first.sums[:n_early], *late.values()]),
            medians=np.array(medians),
            median_interval=first.median_interval,
            bars=first.bars,
            precise=self.precise,
            log=[(*key, *numbers) for key, numbers in self._log.items()],
        )

    def _add_to_log(self, entry: LogEntry) -> None:
        """Count an error for each run that it cost, and a warning each time that it was issued."""
        kind, message, start, stop, details = entry
        if kind == "error":
            self.first_error = self.first_error or details
            if not self.goal.keep_going:
                raise RunError(f"{details}\nTo count such runs as failed, add --keep-going.")
        is_new = (kind, message) not in self._log
        if is_new and sum(logged == kind for logged, _ in self._log) >= MOST_MESSAGES:
            message = "(other messages)"
        count, first_run = self._log.get((kind, message), (0, start))
        count += min(stop, self.done) - start if kind == "error" else 1
        self._log[kind, message] = count, first_run

    def _wanted_ends(self, edges: list[int]) -> list[int]:
        """The ends of a batch's usable groups. A saved one may be too long, or end mid-group."""
        ends = edges[1 : bisect_right(edges, self.goal.runs)]
        if ends and ends[-1] not in (self.goal.runs, self.cell.group_end(ends[-1] - 1)):
            ends.pop()
        return ends

    def _add_sums(self, batch: Batch, ends: list[int]) -> list[int]:
        """Add the groups that end here, and return the ends up to where the precision is met."""
        sums = batch.sums[: len(ends)]
        if np.isnan(self._pivot).any():  # It is the first finite value.
            earliest = sums[np.isfinite(sums[:, 0]).argmax(axis=0), 0, np.arange(len(self.series))]
            self._pivot = np.where(np.isnan(self._pivot), earliest, self._pivot)
        groups = about_pivot(sums, self._pivot)
        running = np.concatenate([self._sums[None], groups]).cumsum(axis=0)
        is_event = np.logical_and(self._traits.is_event, batch.is_event)
        self._traits = self._traits._replace(is_event=is_event)
        if self.goal.precision and (met := self._meets_precision(running[1:], ends)).any():
            self.precise, ends = True, ends[: met.argmax() + 1]

        self._sums = running[len(ends)].copy()
        for index in range(bisect_right(ends, FIRST_RUNS), len(ends)):
            if _is_on_curve(ends[index], 8 if self.goal.detailed else 1):
                self._curve[ends[index]] = running[index + 1].copy()
        self._spread.add(groups[: len(ends)], running[: len(ends)])
        return ends

    def _meets_precision(self, running: Floats, ends: list[int]) -> Bools:
        """Whether the precision is met at each end. It also projects the runs that are needed.

        It goes by the interval's width, which for a rare event is wide even when the MCSE is 0.
        """
        now = mean_from_sums(running.swapaxes(0, 1), self._pivot, self._traits)
        error = np.maximum(now.mcse, (now.high - now.low) / (2 * Z))
        fewest = np.where(now.sd > 0, FEWEST_RUNS_TO_STOP, FEWEST_RUNS_IF_CONSTANT)
        named = np.isfinite(self._wanted_error)
        met = (error <= self._wanted_error) & (np.array(ends)[:, None] >= fewest)

        runs = ends[-1]
        projected = runs * (error[-1] / self._wanted_error)[named].max() ** 2
        if runs >= FEWEST_RUNS_TO_STOP and np.isfinite(projected):
            cautious = projected * (1 - 2 / np.sqrt(runs))  # Runs past the stop are wasted.
            self.runs_needed = int(min(max(cautious, runs + 1), self.goal.runs))
        return np.asarray(met[:, named].all(axis=1))

    def _summarise_first_runs(self) -> FirstRuns:
        self.first_runs = self.goal.summarise(self.cell, self.series, np.hstack(self._first_values))
        self._first_values.clear()
        return self.first_runs


def _declared_traits(cell: Cell, series: list[Series]) -> Traits:
    """What the experiment declares about each series."""
    experiment = cell.experiment
    with blame(cell, "in exact(), outcome_steps() or heavy_tailed()"):
        exact, steps = by_series(experiment.exact()), experiment.outcome_steps()
        heavy = {
            name if isinstance(name, str) else (name[0], str(name[1]))
            for name in experiment.heavy_tailed()
        }
        return Traits(
            exact=np.array([float(exact.get(each, np.nan)) for each in series]),
            step=np.array([float(steps.get(name, 0)) for name, _ in series]),
            is_event=np.ones(len(series), bool),  # Until a batch brings other numbers.
            heavy_tailed=np.array([each in heavy or each[0] in heavy for each in series]),
        )


def _wanted_errors(goal: Goal, series: list[Series]) -> Floats:
    """The MCSE at which each series is precise: infinite if none is asked of it."""
    if not isinstance(goal.precision, Mapping):
        return np.full(len(series), goal.precision or np.inf)
    names = [name for name, _ in series]
    wanted = {choose("outcome", name, names): mcse for name, mcse in goal.precision.items()}
    return np.array([wanted.get(name, np.inf) for name in names])


def _is_on_curve(runs: int, points_per_doubling: int) -> bool:
    """Whether the convergence curve has a point at this number of runs."""
    last_doubling: int = 2 ** (runs.bit_length() - 1)
    return runs % (last_doubling // points_per_doubling) == 0
