"""The loop: hand out a round of jobs, then tally, keep and save the batches that come back.

Work goes out in rounds, because a tally must see results before it knows whether more runs are
needed, and because results wait in memory until they are tallied.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import closing
from typing import Never

from tqdm import tqdm

from selbias.engine.batch import Batch, Job, Workload, simulate_batch
from selbias.engine.saved import SavedWork
from selbias.engine.tally import Tally
from selbias.engine.workers import Workers
from selbias.errors import RunError
from selbias.experiment import series_name
from selbias.progress import progress
from selbias.results.first_runs import FIRST_RUNS
from selbias.results.runs import Spool
from selbias.results.summary import CellSummary

SHORTEST_SECONDS, LONGEST_SECONDS = 0.01, 0.25
"""The range of times for a bundle, which is the jobs that go to a worker in one message."""
MOST_VALUES = 2**18
"""The most values of single runs that a bundle brings back."""
BUNDLES_PER_WORKER = 24
"""The length of a round. At its end, the other workers wait for the last bundle."""
MOST_GROWTH = 16
"""The most runs in a job for each run timed so far, since a few runs may misjudge the pace."""
TRIVIAL_SECONDS = 0.001
"""The time below which a whole cell is not saved, since reading it would take as long."""
IMPORT_SECONDS = 0.8
"""The time that a study's first batch may spend on imports, which say nothing of the pace."""


class Runner:
    """The scheduler of a study's cells. It opens them as needed, so few hold runs at a time."""

    def __init__(self, workload: Workload, saved: SavedWork | None, kept: Spool | None) -> None:
        self._cells, self._goal = workload.cells, workload.goal
        self._saved, self._kept = saved, kept
        self._waiting = deque(range(len(self._cells)))
        self._open: dict[int, Tally] = {}
        self._finished: dict[int, CellSummary] = {}
        self._all_failed: dict[int, Tally] = {}
        self._latest: Batch | None = None
        self._seconds, self._runs = 0.0, 0
        """The time and the runs of the timed batches, in all cells."""
        self._bar: tqdm[Never]
        self.reused = 0
        """The number of runs that came from the saved work."""

    def run(self, workers: Workers) -> list[CellSummary]:
        """Simulate every cell, and return their summaries in order."""
        with progress("Simulating", len(self._cells) * self._goal.runs, "runs") as self._bar:
            while self._open or self._waiting:
                if self._latest:
                    workers.start_if_worthwhile(self._seconds, self._seconds_left())
                with closing(workers.simulate(self._next_round(workers.size))) as batches:
                    for job, batch in batches:
                        self._receive(job, batch)
        self._finish_failed_cells()
        return [self._finished[number] for number in range(len(self._cells))]

    @property
    def _pace(self) -> float:
        """Seconds per run in all cells so far, or 0."""
        return self._seconds / max(self._runs, 1)

    def _seconds_left(self) -> float:
        """The estimated work left, if each waiting cell needs the most runs of any open one."""
        tallies = self._open.values()
        per_cell = max((each.runs_needed for each in tallies), default=self._goal.runs)
        in_open_cells = sum(each.runs_needed - each.done for each in tallies)
        return self._pace * (in_open_cells + len(self._waiting) * per_cell)

    def _next_round(self, n_workers: int) -> list[list[Job]]:
        """The next jobs in bundles: many for each worker, or just one for this process."""
        n_bundles = BUNDLES_PER_WORKER * n_workers
        seconds = min(max(self._seconds_left() / n_bundles, SHORTEST_SECONDS), LONGEST_SECONDS)
        workers_per_cell = max(n_workers // (len(self._open) + len(self._waiting)), 1)
        bundles: list[list[Job]] = []
        load, total_load = 0.0, 0.0
        for number in self._unfinished_cells():
            for job, job_load in self._jobs(number, seconds, workers_per_cell):
                if load >= 1 or not bundles:
                    bundles.append([])
                    load = 0
                bundles[-1].append(job)
                load, total_load = load + job_load, total_load + job_load
                is_shared_evenly = load >= 1 and len(bundles) % n_workers == 0
                if is_shared_evenly and (n_workers == 1 or total_load >= n_bundles):
                    return bundles
        return bundles

    def _jobs(self, number: int, seconds: float, n_workers: int) -> Iterator[tuple[Job, float]]:
        """A cell's next jobs of about this many seconds, each with the share of a bundle it fills.

        The first is short, to measure the pace. Under a precision, they may go past the runs that
        seem to be needed, so that each worker has one.
        """
        tally, latest = self._open[number], self._latest
        n_series, n_kept = (len(latest.series), len(latest.kept)) if latest else (0, 0)
        pace = tally.seconds / tally.timed_runs if tally.timed_runs else self._pace
        most_by_time = max(int(seconds / pace), 1) if pace else 1
        most_by_growth = MOST_GROWTH * (tally.timed_runs or tally.cell.largest_block or 0)
        most_by_memory = MOST_VALUES // n_kept if n_kept else most_by_time
        runs = min(most_by_time, most_by_growth, most_by_memory)

        start, n_jobs = tally.done, 0
        while start < self._goal.runs and (start < tally.runs_needed or n_jobs % n_workers):
            last = max(min(start + runs, tally.runs_needed) - 1, start)
            stop = min(tally.cell.group_end(last), self._goal.runs)
            n_values = n_kept * (stop - start)
            if start < FIRST_RUNS and not self._goal.covers_first_runs(start, stop):
                n_values += n_series * (min(stop, FIRST_RUNS) - start)
            share_of_time = min((stop - start) / most_by_time, 1)
            yield Job(number, start, stop), max(share_of_time, n_values / MOST_VALUES)
            if not tally.timed_runs:
                return
            start, n_jobs = stop, n_jobs + 1

    def _unfinished_cells(self) -> Iterator[int]:
        yield from list(self._open)
        while self._waiting:
            number = self._waiting.popleft()
            self._open_cell(number)
            if number in self._open:
                yield number

    def _open_cell(self, number: int) -> None:
        """Start a cell's tally, from its saved work if there is any."""
        cell, saved = self._cells[number], self._saved
        first_runs = saved.first_runs(number) if saved else None
        tally = self._open[number] = Tally(cell, self._goal, first_runs)
        while saved and not tally.finished and (batch := saved.batch(number, before := tally.done)):
            if before < FIRST_RUNS and not (tally.first_runs or batch.first_values.size):
                # They were too cheap to save.
                batch = simulate_batch(cell, before, batch.edges[-1], self._goal)
            self._add(number, batch, saved)
            if tally.done == before:
                break
        self.reused += tally.done
        self._bar.initial = self.reused  # Saved work does not count towards the pace.

    def _receive(self, job: Job, batch: Batch) -> None:
        """Time, save and tally a new batch."""
        if not (tally := self._open.get(job.cell_index)):  # It has met the precision since.
            return
        if self._latest or batch.seconds > IMPORT_SECONDS:
            self._seconds += batch.seconds
            self._runs += job.stop - job.start
            tally.seconds += batch.seconds
            tally.timed_runs += job.stop - job.start
        self._latest = batch
        batch.show_warnings()
        is_trivial = job.stop - job.start == self._goal.runs and batch.seconds < TRIVIAL_SECONDS
        saved = None if is_trivial or self._goal.is_stopped_by(batch) else self._saved
        if saved:
            saved.save_batch(job.cell_index, batch)
        self._add(job.cell_index, batch, saved)

    def _add(self, number: int, batch: Batch, saved: SavedWork | None) -> None:
        """Add a batch to its cell's tally, and save its first runs once they are summarised."""
        tally = self._open[number]
        before, was_summarised = tally.done, bool(tally.first_runs)
        tally.add(batch)
        if self._kept:
            names = [series_name(*tally.series[row]) for row in self._goal.kept_rows(tally.series)]
            self._kept.add(number, names, batch.kept[:, : tally.done - before])
        if saved and tally.first_runs and not was_summarised:
            saved.save_first_runs(number, tally.first_runs)
        self._bar.update((self._goal.runs if tally.finished else tally.done) - before)
        if tally.finished and tally.series:
            self._finished[number] = self._open.pop(number).summary()
        elif tally.finished:
            self._all_failed[number] = self._open.pop(number)

    def _finish_failed_cells(self) -> None:
        """Give each cell whose runs all raised the outcomes of the first cell that worked."""
        for number, tally in self._all_failed.items():
            if not self._finished:
                raise RunError(f"Every run failed. {tally.first_error}")
            tally.begin(self._finished[min(self._finished)].series)
            self._finished[number] = tally.summary()
