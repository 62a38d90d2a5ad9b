"""The tables that figures need beyond the summary: single runs, paths and paired differences."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from time import perf_counter

import numpy as np
import pandas as pd

from selbias.engine.batch import Goal, simulate_batch
from selbias.engine.cell import Cell
from selbias.engine.simulate import OneThread, routing_warnings
from selbias.errors import InputError, RunError, blame, choose
from selbias.experiment import OVERALL, Claim, series_name
from selbias.plots.placement import EXPLICIT_LIMIT, Placement
from selbias.results.result import About, Result
from selbias.results.summary import settings_table
from selbias.study.figure_spec import FigureSpec
from selbias.study.file import MAX_RUNS, Samples
from selbias.study.study import Study

Tables = dict[str, pd.DataFrame]
EVERY_RUN = Goal(MAX_RUNS, keep=True, keep_going=True)
OTHER_RUNS = 1000  # The most runs among which a replayed run is ranked.
OTHER_BLOCKS = 32  # The most blocks of such runs, if the experiment gives its block size.
OTHER_SLOW_RUNS = 8  # The most such runs if each may be slow.
PATIENCE = 2  # Seconds after which a numbered run is ranked among no further runs.
POINTS_PER_DECADE = 20


def check_figures(study: Study) -> None:
    """Refuse, before the work, a figure of too many cells, of none, or of nothing to draw."""
    with study.at_home(), blame(Cell(study.experiments[0], study.file.seed), "in claims()"):
        study.experiments[0].claims()
    if study.file.figure and not (about := About.of(study)).other_cells:
        for figure in study.file.figure:
            if figure.kind != "replay":
                _check_placement(study, figure, list(chain(*about.claims)))
    if any(figure.kind == "replay" for figure in study.file.figure):
        from selbias.plots.replay import drawable

        with _simulating(study) as cells:
            _, steps = _explained(next(cells), 0)
        if not drawable(steps):
            problem = f"{study.experiment_class.__name__} has no scores and no curves to draw."
            raise InputError(f"{problem} Remove the replay figure.")


def outcomes_to_keep(study: Study) -> set[str]:
    """The outcomes whose runs `figure_tables` needs in `result.kept`."""
    differences = [figure for figure in study.file.figure if figure.kind == "difference"]
    return {name for figure in differences for name in figure.outcomes}


def figure_tables(study: Study, result: Result) -> Tables:
    """The further tables that the study's figures and samples need, by their stored names."""
    tables: Tables = {}
    for figure in study.file.figure:
        if figure.kind == "replay" and figure.run_table("outcomes") not in tables:
            tables |= OneRun(study, figure, among=study.file.runs).tables
            if (name := figure.run_table("fits")) in tables:
                tables[name] = _shown_fits(tables[name], study)
        elif figure.paths:
            tables[figure.paths_table] = _paths(study, figure)
        elif figure.baseline is not None:
            tables |= _differences(result, figure, figure.baseline)
    return tables | _samples(study)


class OneRun:
    """The run that a replay figure names, simulated again and ranked among its cell's first runs.

    A numbered run is ranked among at most `among` runs or, without that, as many as come quickly.
    """

    def __init__(self, study: Study, figure: FigureSpec, among: int | None = None) -> None:
        self.study, self.figure = study, figure
        with _simulating(study) as cells:
            cell, deadline, others = next(cells), perf_counter() + PATIENCE, None
            if figure.run == "typical":
                others = _runs(cell, 0, _affordable_runs(cell))
                self.run = 0 if others.empty else most_typical(others)
            else:
                self.run = figure.run
            batch = simulate_batch(cell, self.run, self.run + 1, EVERY_RUN)
            batch.show_warnings()
            if batch.error:
                raise RunError(batch.error.details)
            self.texts, self.steps = _explained(cell, self.run)
            if others is None and among:
                others = _runs(cell, 0, min(among, _affordable_runs(cell)))
            elif others is None:
                others = _runs_until(cell, deadline)
        values = pd.Series(batch.kept[:, 0], pd.MultiIndex.from_tuples(batch.series))
        self.outcomes = standings(values, others).assign(run=self.run)
        """A row per outcome and level: its `value`, and where that stands among other runs."""

    @cached_property
    def tables(self) -> Tables:
        """The tables that the run's picture reads, by their stored names. There may be none."""
        from selbias.plots.replay import drawable

        drawn = drawable(self.steps)
        tables = drawn | {"outcomes": self.outcomes} if drawn else {}
        return {self.figure.run_table(name): table for name, table in tables.items()}


def most_typical(runs: pd.DataFrame) -> int:
    """The run whose ranks lie nearest to those of the medians, with all outcomes counting alike."""
    ranks = (runs / _usual_size(runs)).round(9).rank(pct=True)  # Rounding errors make no rank.
    distances = ((ranks - ranks.median()) ** 2).fillna(1)  # A run that failed is not typical.
    by_outcome = distances.T.groupby(level=0).mean()
    return int(by_outcome.sum().to_numpy().argmin())


def standings(values: pd.Series, runs: pd.DataFrame) -> pd.DataFrame:
    """Each of a run's values, the median of other runs, and the shares of them lower and higher."""
    runs = runs.where(np.isfinite(runs)).reindex(columns=values.index)
    lead, tie, among = values - runs, 1e-9 * _usual_size(runs), runs.count()
    lower, higher = (lead > tie).sum() / among, (lead < -tie).sum() / among
    table = pd.DataFrame({"value": values, "median": runs.median()})
    table = table.assign(lower=lower, higher=higher, among=among)
    return table.rename_axis(["outcome", "level"]).reset_index()


def _usual_size(runs: pd.DataFrame) -> pd.Series:
    return runs.where(np.isfinite(runs)).abs().quantile(0.9).replace(0, 1)


def _check_placement(study: Study, figure: FigureSpec, claims: list[Claim]) -> None:
    """Try a figure on the study's own cells. Their levels, yet unknown, could only add rows."""
    cells, outcomes = settings_table(study.settings), figure.outcomes or ("unknown",)
    rows = cells.reset_index(names="cell").merge(pd.DataFrame({"outcome": outcomes}), "cross")
    figure = figure.spelled(list(cells.columns), ())
    where = {name: wanted for name, wanted in figure.where.items() if name in (*cells, "cell")}
    figure = figure.replace(outcomes=outcomes, where=where, claim=None)
    Placement(rows.assign(level=OVERALL), figure, study.file.varied(), claims).parts(EXPLICIT_LIMIT)


def _samples(study: Study) -> Tables:
    """The tables of first runs that the study asks for, each with the columns `cell` and `run`."""
    wanted, parts = study.file.samples, defaultdict(list)
    if not (wanted.outcomes or wanted.steps):
        return {}
    with _simulating(study) as cells:
        for number, cell in enumerate(cells):
            if wanted.outcomes:
                runs = _runs(cell, 0, wanted.runs)
                runs = runs[[choose("outcome", x, runs.columns.unique(0)) for x in wanted.outcomes]]
                runs.columns = pd.Index([series_name(*each) for each in runs.columns.tolist()])
                parts[Samples.OUTCOMES].append(runs.assign(cell=number, run=runs.index))
            for run in range(wanted.told) if wanted.steps else ():
                _, steps = _explained(cell, run)
                for name in wanted.steps:
                    table = steps[choose("step", name, steps)]
                    parts[name].append(table.assign(cell=number, run=run))
    # Further digits would double the files, and no picture shows them.
    return {Samples.table(x): pd.concat(parts[x], ignore_index=True).round(5) for x in parts}


def _shown_fits(fits: pd.DataFrame, study: Study) -> pd.DataFrame:
    """The fits in the panels that are drawn. All of them would make a file of megabytes."""
    from selbias.plots.replay import chosen_curves

    replays = [figure for figure in study.file.figure if figure.kind == "replay"]
    shown = {panel for figure in replays for panel in chosen_curves(fits["panel"], figure)}
    return fits[fits["panel"].isin(shown)].reset_index(drop=True)


def _differences(result: Result, figure: FigureSpec, baseline: str) -> Tables:
    levels = set(result.summary["level"][result.summary["outcome"].isin(figure.outcomes)])
    if result.about.overridden and not {baseline} < levels:
        return {}  # The figure then shows the means of the levels that are left.
    return {figure.differences_table(x): result.compare(x, baseline) for x in figure.outcomes}


def _paths(study: Study, figure: FigureSpec) -> pd.DataFrame:
    """Running means over the study's second stretch of `figure.runs` runs, its third, and so on."""
    assert figure.runs
    length = figure.runs
    n_points = int(POINTS_PER_DECADE * np.log10(length)) + 2
    counts = np.unique(np.geomspace(1, length, n_points).round().astype(int))
    # Figures of the same paths share one table, which holds the outcomes of them all.
    wanted = [each.outcomes for each in study.file.figure if each.paths_table == figure.paths_table]
    rows = []
    with _simulating(study) as cells:
        for number, cell in enumerate(cells):
            for path in range(1, min(figure.paths + 1, study.file.runs // length)):
                runs = _runs(cell, path * length, (path + 1) * length)
                for series in runs.columns:
                    if any(series[0] in outcomes or not outcomes for outcomes in wanted):
                        means = runs[series].expanding().mean().to_numpy()
                        rows += [(number, *series, path, n, means[n - 1]) for n in counts]
    return pd.DataFrame(rows, columns=["cell", "outcome", "level", "path", "runs", "mean"])


def _explained(cell: Cell, run: int) -> tuple[dict[str, str], Tables]:
    """The text and the table of each step that the experiment's `explain` gives for a run."""
    size = cell.block_size(run)
    with blame(cell, f"to explain run {run}"):
        steps = cell.experiment.explain(cell.stream(run - run % size), size, run % size)
        texts = {name: text for name, (text, _) in steps.items()}
        return texts, {name: pd.DataFrame(dict(table)) for name, (_, table) in steps.items()}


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
    batch = simulate_batch(cell, start, stop, EVERY_RUN)
    columns = pd.MultiIndex.from_tuples(batch.series, names=[None, None])
    return pd.DataFrame(batch.kept.T, columns=columns)


@contextmanager
def _simulating(study: Study) -> Iterator[Iterator[Cell]]:
    """The study's cells, in the conditions that the engine gives them."""
    with study.at_home(), routing_warnings(warnings.filters), OneThread() as one_thread:
        one_thread.renew()
        yield (Cell(experiment, study.file.seed) for experiment in study.experiments)
