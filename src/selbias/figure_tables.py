"""The tables that some figures need beyond the tallies: single runs, paths, paired differences."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from time import perf_counter
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from selbias.engine.batch import Batch, Goal, simulate_batch
from selbias.engine.simulate import OneThread, routing_warnings
from selbias.engine.streams import Cell
from selbias.errors import InputError, RunError, blame, choose
from selbias.experiment import OVERALL, Claim, series_name
from selbias.plots.placement import ASKED_FOR, Design
from selbias.results.result import About, Result
from selbias.results.summary import settings_table
from selbias.study.figure_spec import FigureSpec
from selbias.study.file import MAX_RUNS, Samples
from selbias.study.study import Study

OTHER_RUNS = 1000
"""A run is compared with at most this many, the first of its cell."""
OTHER_SLOW_RUNS = 8
"""With this many, if each run may be slow."""
OTHER_BLOCKS = 32
"""With at most this many blocks of runs, if the experiment says how many runs fill one."""
PATIENCE = 2
"""Seconds after which a run that was named is compared with no further runs."""
POINTS_PER_DECADE = 20
TIE = 1e-9
"""Values that differ by this share of their usual size differ only by rounding."""


class OneRun(NamedTuple):
    number: int
    steps: dict[str, tuple[str, pd.DataFrame]]
    """What the experiment's `explain` says and shows."""
    outcomes: pd.DataFrame
    """Each outcome's value, and its standing among other runs."""

    def tables(self, figure: FigureSpec) -> dict[str, pd.DataFrame]:
        """The tables that a figure of this run reads, by their stored names. There may be none."""
        from selbias.plots.replay import drawable

        drawn = drawable({name: table for name, (_, table) in self.steps.items()})
        tables = drawn | {"outcomes": self.outcomes} if drawn else {}
        return {figure.run_table(name): table for name, table in tables.items()}


def one_run(study: Study, run: int | Literal["typical"], among: int | None = None) -> OneRun:
    """Simulate one run again, and rank it among up to `among` runs, or as many as come quickly."""
    with _simulating(study) as cell:
        deadline, others = perf_counter() + PATIENCE, None
        if run == "typical":
            others = _runs(cell, 0, _affordable_runs(cell))
            run = 0 if others.empty else most_typical(others)
        elif among:
            others = _runs(cell, 0, min(among, _affordable_runs(cell)))
        batch = _batch(cell, run, run + 1)
        batch.show_warnings()
        if batch.error:
            raise RunError(batch.error.details)
        steps = _explained(cell, run)
        if others is None:
            others = _runs_until(cell, deadline)
    outcomes = dict(zip(batch.series, batch.kept[:, 0].tolist(), strict=True))
    others = others.reindex(columns=pd.MultiIndex.from_tuples(batch.series))
    return OneRun(run, steps, standing(run, outcomes, others))


def most_typical(runs: pd.DataFrame) -> int:
    """The run whose ranks lie nearest to those of the medians, with all outcomes counting alike."""
    ranks = (runs / _scale(runs)).round(9).rank(pct=True)
    distances = ((ranks - ranks.median()) ** 2).fillna(1)  # A run that failed is not typical.
    by_outcome = distances.T.groupby(level=0).mean()
    return int(by_outcome.sum().to_numpy().argmin())


def standing(
    run: int, outcomes: Mapping[tuple[str, str], float], runs: pd.DataFrame
) -> pd.DataFrame:
    """For each outcome and level: the run's value, the median, and the shares lower and higher."""
    runs = runs.where(np.isfinite(runs))
    values = pd.Series(outcomes)
    lead, tie = values - runs, TIE * _scale(runs)
    table = pd.DataFrame(
        {
            "value": values,
            "median": runs.median(),
            "lower": (lead > tie).sum() / runs.count(),
            "higher": (lead < -tie).sum() / runs.count(),
            "among": runs.count(),
        },
        index=runs.columns,
    )
    return table.rename_axis(["outcome", "level"]).reset_index().assign(run=run)


def _scale(runs: pd.DataFrame) -> pd.Series:
    return runs.where(np.isfinite(runs)).abs().quantile(0.9).replace(0, 1)


def outcomes_to_keep(study: Study) -> set[str]:
    """The outcomes whose runs `figure_tables` needs in `result.kept`."""
    differences = [figure for figure in study.file.figure if figure.kind == "difference"]
    return {name for figure in differences for name in figure.outcomes}


def check_figures(study: Study) -> None:
    """Refuse, before the work, a figure of too many cells, of none, or of nothing to draw."""
    with study.at_home(), blame(Cell(study.experiments[0], study.file.seed), "in claims()"):
        study.experiments[0].claims()
    if study.file.figure and not (about := About.of(study)).other_cells:
        for figure in about.figures:
            if figure.kind != "replay":
                _place_the_cells(study, figure, chain(*about.claims))
    if any(figure.kind == "replay" for figure in study.file.figure):
        from selbias.plots.replay import drawable

        with _simulating(study) as cell:
            steps = _explained(cell, 0)
        if not drawable({name: table for name, (_, table) in steps.items()}):
            raise InputError(
                f"{study.kind.__name__} has no scores and no curves to draw. "
                "Remove the replay figure."
            )


def _place_the_cells(study: Study, figure: FigureSpec, claims: Iterable[Claim]) -> None:
    """Try the figure on the study's cells. Their levels, yet unknown, could only add rows."""
    cells, outcomes = settings_table(study.settings), figure.outcomes or ("unknown",)
    rows = cells.reset_index(names="cell").merge(pd.DataFrame({"outcome": outcomes}), "cross")
    figure = figure.spelled(list(cells.columns), ())
    where = {name: wanted for name, wanted in figure.where.items() if name in (*cells, "cell")}
    figure = figure.model_copy(update={"outcomes": outcomes, "where": where, "claim": None})
    Design(rows.assign(level=OVERALL), figure, study.file.varied(), claims).parts(ASKED_FOR)


def figure_tables(study: Study, result: Result) -> dict[str, pd.DataFrame]:
    """The further tables that the study's figures read, by their stored names."""
    tables: dict[str, pd.DataFrame] = {}
    for figure in study.file.figure:
        if figure.kind == "replay" and figure.run_table("outcomes") not in tables:
            among = min(study.file.runs, OTHER_RUNS)
            tables |= one_run(study, figure.run, among).tables(figure)
            if (name := figure.run_table("fits")) in tables:
                tables[name] = _shown_fits(tables[name], study)
        elif figure.paths:
            with _simulating(study):
                tables[figure.paths_table] = _paths(study, figure)
        elif figure.baseline is not None:
            tables |= _differences(result, figure)
    return tables | _samples(study)


def _samples(study: Study) -> dict[str, pd.DataFrame]:
    """The tables of first runs that the study asks for, each with the columns `cell` and `run`."""
    wanted = study.file.samples
    if not (wanted.outcomes or wanted.steps):
        return {}
    parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
    with _simulating(study):
        for number, experiment in enumerate(study.experiments):
            cell = Cell(experiment, study.file.seed)
            if wanted.outcomes:
                runs = _runs(cell, 0, wanted.runs)
                names = [choose("outcome", x, runs.columns.unique(0)) for x in wanted.outcomes]
                table = runs[names]
                table.columns = pd.Index([series_name(*each) for each in table.columns.tolist()])
                parts[Samples.OUTCOMES].append(table.assign(cell=number, run=table.index))
            for run in range(wanted.told) if wanted.steps else ():
                steps = _explained(cell, run)
                for name in wanted.steps:
                    _, table = steps[choose("step", name, steps)]
                    parts[name].append(table.assign(cell=number, run=run))
    # Further digits would double the files, and no picture shows them.
    return {
        Samples.table(x): pd.concat(each, ignore_index=True).round(5) for x, each in parts.items()
    }


def _shown_fits(fits: pd.DataFrame, study: Study) -> pd.DataFrame:
    """The fits in the panels that are drawn. All of them would make a file of megabytes."""
    from selbias.plots.replay import chosen_curves

    panels = list(fits["panel"].unique())
    replays = [figure for figure in study.file.figure if figure.kind == "replay"]
    shown = {panel for figure in replays for panel in chosen_curves(panels, figure, always=[])}
    return fits[fits["panel"].isin(shown)].reset_index(drop=True)


def _differences(result: Result, figure: FigureSpec) -> dict[str, pd.DataFrame]:
    assert figure.baseline is not None
    levels = set(result.summary["level"][result.summary["outcome"].isin(figure.outcomes)])
    if result.about.overridden and not {figure.baseline} < levels:
        return {}  # The figure then shows the means of the levels that are left.
    return {
        figure.differences_table(outcome): result.compare(outcome, baseline=figure.baseline)
        for outcome in figure.outcomes
    }


def _paths(study: Study, figure: FigureSpec) -> pd.DataFrame:
    """Running means over the study's second stretch of `figure.runs` runs, its third, and so on."""
    assert figure.runs
    length = figure.runs
    n_paths = max(min(figure.paths, study.file.runs // length - 1), 0)
    points = int(POINTS_PER_DECADE * np.log10(length)) + 2
    counts = np.unique(np.geomspace(1, length, points).round().astype(int))
    # Other figures of the same paths may show any outcome that this one does not.
    alike = [each for each in study.file.figure if each.paths_table == figure.paths_table]
    wanted = {name for each in alike for name in each.outcomes}
    rows = []
    for number, experiment in enumerate(study.experiments):
        cell = Cell(experiment, study.file.seed)
        for path in range(1, n_paths + 1):
            runs = _runs(cell, path * length, (path + 1) * length)
            means = runs.expanding().mean().iloc[counts - 1]
            for outcome, level in means.columns:
                if outcome in wanted or not all(each.outcomes for each in alike):
                    points_of_path = zip(counts, means[outcome, level], strict=True)
                    rows += [(number, outcome, level, path, *point) for point in points_of_path]
    return pd.DataFrame(rows, columns=["cell", "outcome", "level", "path", "runs", "mean"])


def _explained(cell: Cell, run: int) -> dict[str, tuple[str, pd.DataFrame]]:
    size = cell.block_size(run)
    place = run % size
    with blame(cell, f"to explain run {run}"):
        told = cell.experiment.explain(cell.stream(run - place), size, place)
        return {name: (text, pd.DataFrame(dict(table))) for name, (text, table) in told.items()}


def _affordable_runs(cell: Cell) -> int:
    """How many runs are quick to simulate. No clock decides, so every machine gets the same."""
    if cell.largest_block is None or cell.largest_block == 1:
        return OTHER_SLOW_RUNS
    return min(OTHER_BLOCKS * cell.largest_block, OTHER_RUNS)


def _runs_until(cell: Cell, deadline: float) -> pd.DataFrame:
    """The cell's first runs, doubled until the deadline has passed. There may be none."""
    runs = pd.DataFrame()
    while (done := len(runs)) < OTHER_RUNS and perf_counter() < deadline:
        more = _runs(cell, done, min(max(2 * done, cell.group_end(done)), OTHER_RUNS))
        runs = pd.concat([runs, more], ignore_index=True) if done else more
    return runs


def _runs(cell: Cell, start: int, stop: int) -> pd.DataFrame:
    """A row for each of these runs, and a column for each (outcome, level). Some may fail."""
    batch = _batch(cell, start, stop)
    columns = pd.MultiIndex.from_tuples(batch.series, names=[None, None])
    return pd.DataFrame(batch.kept.T, columns=columns)


def _batch(cell: Cell, start: int, stop: int) -> Batch:
    return simulate_batch(cell, start, stop, Goal(MAX_RUNS, keep=True, keep_going=True))


@contextmanager
def _simulating(study: Study) -> Iterator[Cell]:
    """The study's first cell, in the conditions that the engine gives it."""
    with study.at_home(), routing_warnings(warnings.filters), OneThread() as one_thread:
        one_thread.renew()
        yield Cell(study.experiments[0], study.file.seed)
