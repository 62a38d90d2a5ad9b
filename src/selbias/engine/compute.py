"""The engine's entry point: opens the saved work, runs the cells and makes the tables."""

import logging
import warnings
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any

from selbias.engine.batch import Goal, Job, Keep, Workload
from selbias.engine.cell import Cell
from selbias.engine.checks import differing_outcomes
from selbias.engine.runner import Runner
from selbias.engine.saved import DamagedCheckpointError, SavedWork
from selbias.engine.simulate import routing_warnings
from selbias.engine.workers import Workers
from selbias.errors import InputError
from selbias.progress import progress
from selbias.results.result import About, Result
from selbias.results.runs import Spool
from selbias.results.summary import tables
from selbias.study.study import Study

DETAILED_CELLS = 4
"""The most cells for which a study with no figures stores fine curves and histograms."""
MOST_SECONDS_REDONE = 60
"""The most unfinished work that is dropped without asking the user."""

log = logging.getLogger("selbias")


@dataclass
class Resources:
    """The workers and files that a study may use. The paths are absolute."""

    workers: int | None = None
    cluster: Any = None
    checkpoint: Path | None = None
    resume: bool = False
    """Whether the user says that their code and data are unchanged since the work was saved."""
    fresh: bool = False
    """Whether to drop the saved work in any case."""
    runs_file: Path | None = None
    """The file for kept runs. Without it they stay in memory."""


def compute(study: Study, keep: Keep, resources: Resources) -> Result:
    """Run a study and return its Result."""
    file = study.file
    is_asked = any(figure.kind in ("convergence", "distribution") for figure in file.figure)
    detailed = is_asked if file.figure else len(study.experiments) <= DETAILED_CELLS
    keep_going = file.keep_going or study.experiment_class._keeps_going
    goal = Goal(file.runs, file.precision, keep, detailed, keep_going)
    try:
        return _compute(study, goal, resources)
    except DamagedCheckpointError:
        path = resources.checkpoint
        assert path
        aside = path.replace(path.with_suffix(".damaged"))
        log.warning(f"{path.name} is damaged. It is set aside as {aside}; starting afresh.")
        return _compute(study, goal, resources)


def _compute(study: Study, goal: Goal, resources: Resources) -> Result:
    with ExitStack() as stack:
        stack.enter_context(study.at_home())
        stack.enter_context(routing_warnings(warnings.filters))
        cells = [Cell(experiment, study.file.seed) for experiment in study.experiments]
        workload = Workload(cells, goal, study.depends_on_user)
        saved = kept = None
        if goal.keep:
            folder = str(resources.runs_file.parent) if resources.runs_file else None
            kept = Spool(stack.enter_context(SpooledTemporaryFile(2**24, dir=folder)))
        with closing(Workers(workload, resources.workers, resources.cluster)) as workers:
            if path := resources.checkpoint:
                saved = stack.enter_context(closing(SavedWork(path, cells, goal, study.origin)))
                _open_saved_work(saved, workload, workers, resources)
            runner = Runner(workload, saved, kept)
            finished = runner.run(workers)
        if saved and workload.depends_on_user:
            saved.mark(finished=True)
        if runner.reused:
            log.info(f"Reused {runner.reused:,} saved runs.")

        with progress("Making tables"):
            capped = [n for n, cell in enumerate(finished) if goal.precision and not cell.precise]
            about = About.of(study).model_copy(update={"capped": capped})
            frames = tables(finished, study.settings)
            if not goal.detailed:
                del frames["distribution"]
            if kept and resources.runs_file:
                kept.write(resources.runs_file)
                return Result(about, frames, kept=resources.runs_file)
            return Result(about, frames, kept=kept.frame() if kept else None)


def _open_saved_work(
    saved: SavedWork, workload: Workload, workers: Workers, resources: Resources
) -> None:
    """Keep a built-in experiment's work, and a user's only if they ask to resume."""
    saved.open()
    if not saved.found:
        if resources.resume:
            log.warning("There is no saved work of these settings and versions. Starting afresh.")
    elif resources.fresh:
        saved.drop()
    elif not workload.depends_on_user:
        return
    elif resources.resume:
        _check_saved_work(saved, workload, workers)
        saved.mark(finished=False)
    elif saved.unfinished_seconds > MOST_SECONDS_REDONE:
        raise InputError(
            f"This study was stopped with {saved.unfinished_seconds / 60:,.1f} minutes of work "
            "saved. If its code and data are as they were, add --resume to carry on. "
            "Otherwise add --fresh to start again."
        )
    else:
        log.warning("Simulating afresh. With unchanged code and data, --resume reuses saved work.")
        saved.drop()


def _check_saved_work(saved: SavedWork, workload: Workload, workers: Workers) -> None:
    """Simulate the end of the saved work again, and refuse a difference."""
    with progress("Checking saved work"):
        for number, batch in saved.latest_batches():
            ((_, again),) = workers.simulate([[Job(number, *batch.edges[-2:])]])
            cell = workload.cells[number]
            if names := differing_outcomes(cell, batch, again):
                raise InputError(
                    f"Cannot resume: {cell} now gives other values of {', '.join(names)}. "
                    "If its code or data has changed, use --fresh. If not, take every draw from "
                    "rng, and name any timing in the method unrepeatable()."
                )
