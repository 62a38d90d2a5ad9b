"""The last step of most readers: settling a grid's gaps, metric or direction, and folds."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from selbias.arrays import Bools, Floats, Ints
from selbias.auditing.metrics import Metric, metric_named
from selbias.auditing.options import DIRECTIONS, AuditOptions
from selbias.auditing.predictions import score_predictions
from selbias.auditing.readers import CandidateNames, Reading, roles
from selbias.auditing.readers.question import Answer, Blank, Question, which_one
from selbias.auditing.readers.table import snake_case
from selbias.auditing.report import count, listing
from selbias.auditing.scores import Scores, effective_n_splits, per_example
from selbias.errors import InputError

MAX_EXAMPLES, MAX_CANDIDATES, MAX_SCORES = 1_000_000, 20_000, 200_000_000

ARRAY_OPTIONS = ("group", "drop", "folds", "truth", "positive")
TABLE_OPTIONS = (*ARRAY_OPTIONS, "columns", "example_column")

FEW_GAPS = 0.05
"""A candidate that lacks more than this share of the examples is unfinished."""

MOST_PLAIN_FOLDS = 10
"""Up to so many splits are taken as one pass over the data, unless their names say otherwise."""

FOLDS = Blank(
    "K",
    "the number of splits in one pass over the data: 5 for 5-fold cross-validation, however often "
    "it was repeated, or for random test sets of 20%. If no example is tested twice, it is the "
    "number of splits",
    stand_in=5,
)


class Grid(NamedTuple):
    """Cells `(n_rows, n_candidates)`, which are predictions if there is a truth, or else scores."""

    cells: Any
    candidates: CandidateNames
    layout: str
    notes: Sequence[str] = ()
    measure: roles.Measure | None = None
    """What the cells measure, unless they are predictions."""
    truth: Any = None
    groups: Any = None
    examples: Ints | None = None
    """Each row's example, if some were scored several times."""
    split_names: Sequence[Any] = ()
    """The names of the rows, if they show the rows to be splits."""


def read_grid(grid: Grid, options: AuditOptions) -> Reading:
    """Return a grid's scores, on the rows that can be used."""
    n_rows, n_candidates = grid.cells.shape
    for name, given in (("group", grid.groups), ("truth", grid.truth)):
        if given is not None and len(given) != n_rows:
            raise InputError(f"{name}= should have a value for each of the {n_rows:,} rows.")
    check_size(n_rows, n_candidates)
    are_folds = grid.truth is None and rows_are_folds(options, grid.split_names)

    usable = _usable_rows(grid, options, are_folds)
    rows = slice(None) if usable.all() else usable  # A slice does not copy a large table.
    cells = grid.cells[rows]
    check_size(*cells.shape)

    if grid.measure:
        options.forbid("positive", on="scores")
        limits, notes = grid.measure.range_of(cells), list[str]()
        scores = Scores(cells, grid.measure.higher_is_better, limits)
    else:
        options.forbid("folds", on="predictions, where a repeated example counts once in any case")
        truth, labels = np.asarray(grid.truth)[rows], grid.candidates.labels
        metric = _prediction_metric(options, truth, cells[:, -1])
        scores, notes = score_predictions(cells, truth, metric, options.positive, labels)
    if len(cells) < n_rows:
        notes.append(f"Left out for gaps: {n_rows - len(cells):,} of {count(n_rows, 'row')}.")

    if are_folds:
        options.forbid("group", on="folds")
        n_independent = effective_count(len(cells), options, grid.split_names)
        scores = replace(scores, n_independent=n_independent)
    else:
        if grid.groups is not None:
            scores = replace(scores, groups=group_codes(np.asarray(grid.groups)[rows], len(cells)))
        if grid.examples is not None:
            scores = _one_row_each(scores, pd.factorize(grid.examples[rows], sort=True)[0])
            notes.append("An example that was scored several times counts once.")
        elif grid.measure and grid.split_names:  # Splits that overlap are no examples.
            folds_in_a_pass(len(cells), options, grid.split_names)

    independent = describe_rows(scores, options, are_folds=are_folds)
    size = count(len(scores.values), "split" if are_folds else "example")
    opening = f"Read {size} of {count(n_candidates, 'candidate')}, as {grid.layout}."
    return Reading(scores, grid.candidates, [opening, *grid.notes, *notes], independent)


def rows_are_folds(options: AuditOptions, split_names: Sequence[Any]) -> bool:
    """Return whether scores are on folds: as the user says, or else as the rows' names show."""
    seem_folds = bool(split_names) and options.rows != "examples"
    return options.rows == "folds" or options.given("folds") or seem_folds


def measure_or_ask(
    options: AuditOptions, measure: roles.Measure | None, columns: Sequence[Hashable], cells: Floats
) -> roles.Measure:
    """Return what the scores measure: the user's metric, the table's measure, or only a direction.

    Failing those the user is asked, and the `columns`, or else their `cells`, suggest the answer.
    """
    if measure := roles.measure_of(options, measure):
        options.check_direction(measure.higher_is_better, measure.name)
        return measure
    if options.higher_is_better is not None:
        return roles.Measure("score", options.higher_is_better)
    hints = {hint.higher_is_better for hint in map(roles.measure_hint, columns) if hint}
    likely = hints or ([False, True] if ((cells < 0) | (cells > 1)).any() else [True, False])
    answers = [Answer(f"{DIRECTIONS[each]} is better", higher_is_better=each) for each in likely]
    raise Question("These could be scores or losses. Say whether higher is better.", *answers)


def effective_count(n: int, options: AuditOptions, names: Sequence[Any] = ()) -> float | None:
    """Return the effective number of splits if they overlap, or None if they are disjoint."""
    folds = folds_in_a_pass(n, options, names)
    return None if folds == n else effective_n_splits(n, folds)


def folds_in_a_pass(n_splits: int, options: AuditOptions, splits: Sequence[Any] = ()) -> float:
    """Return how many splits make one pass over the data: as the user says, or else all of them.

    The user is asked if the splits are many, or if their names suggest overlap, as `Fold3.Rep2`
    and `Bootstrap7` do.
    """
    if options.folds is not None:
        return options.folds
    text = " ".join(map(snake_case, splits))
    n_named = len(set(re.findall(r"(?:fold|split|cv)[a-z_]*\d+", text)))
    if n_splits <= MOST_PLAIN_FOLDS and (n_named >= n_splits or not splits):
        return n_splits
    raise Question(
        f"These {n_splits:,} splits may test the same examples again, and would then overstate the "
        "evidence.",
        Answer(folds=n_named if 1 < n_named < n_splits else FOLDS),
    )


def describe_folds(n_splits: int, n_independent: float | None) -> str:
    """Return the report's words for what is independent, if scores are on splits."""
    if n_independent is None:
        return f"the {n_splits:,} folds, of which no two test the same example"
    return f"the examples. The {n_splits:,} splits share them, and count as {n_independent:.2g}"


def describe_rows(scores: Scores, options: AuditOptions, *, are_folds: bool = False) -> str:
    """Return the report's words for which rows of the scores are independent."""
    if scores.groups is None and are_folds:
        return describe_folds(len(scores.values), scores.n_independent)
    if scores.groups is None:
        return f"the {len(scores.values):,} examples. If some are related, give their group"
    if options.group is None:
        return f"{scores.groups.max() + 1} blocks of consecutive rows, since the splits follow time"
    column = "" if pd.api.types.is_list_like(options.group) else f" in {options.group}"
    return f"the {scores.groups.max() + 1:,} groups{column}"


def group_codes(groups: Any, n_rows: int) -> Ints:
    """Return each row's group as a number from 0."""
    numbers, distinct = pd.factorize(np.ravel(groups), sort=True)
    if len(numbers) != n_rows or (numbers < 0).any():
        raise InputError(f"Groups should have a label for each of the {n_rows:,} rows, and no gap.")
    if len(distinct) < 2:
        raise InputError("All examples are in one group. The audit needs 2 or more groups.")
    return numbers


def check_size(n_examples: int, n_candidates: int) -> None:
    size = f"The table has {count(n_examples, 'example')} and {count(n_candidates, 'candidate')}."
    if n_examples < 2 or n_candidates < 1:
        raise InputError(f"{size} It needs a row for each of 2 or more examples, and a candidate.")
    is_too_large = n_examples > MAX_EXAMPLES or n_candidates > MAX_CANDIDATES
    if is_too_large or n_examples * n_candidates > MAX_SCORES:
        raise InputError(
            f"{size} The limits are {MAX_EXAMPLES:,} examples, {MAX_CANDIDATES:,} candidates and "
            f"{MAX_SCORES:,} scores. Check that rows are examples, or audit a random sample."
        )


def _prediction_metric(options: AuditOptions, truth: Any, predictions: Any) -> Metric:
    """Return the metric that the user named, or ask, suggesting two that suit the predictions."""
    if options.metric is not None:
        metric = metric_named(options.metric)
        options.check_direction(metric.higher_is_better, metric.name)
        return metric
    usual = "accuracy", "f1_macro"
    if predictions.dtype.kind == "f" and has_fractions(predictions):
        usual = ("auc", "log_loss") if len(pd.unique(truth.ravel())) == 2 else ("rmse", "mae")
    raise which_one("Predictions need the metric that they were compared by.", "metric", usual)


def has_fractions(values: Floats) -> bool:
    return bool((np.floor(values) < values).any())


def _one_row_each(scores: Scores, examples: Ints) -> Scores:
    """Return the scores with the rows of each example merged into one."""
    firsts = np.unique(examples, return_index=True)[1]
    check_size(len(firsts), scores.values.shape[1])
    weights = per_example(np.ones((len(examples), 1)), examples)
    with np.errstate(invalid="ignore", over="ignore"):
        means = scores.values.mean(axis=0, dtype=float)
        values = per_example(scores.values, examples) + (1 - weights) * means
    groups = None if scores.groups is None else scores.groups[firsts]
    size = scores.mistake_size * len(examples) / len(firsts)
    return replace(scores, values=values, means=means, groups=groups, mistake_size=size)


def _usable_rows(grid: Grid, options: AuditOptions, are_folds: bool) -> Bools:
    """Return which rows to audit. A candidate that has a gap in them fails.

    A few examples are left out to let a candidate with gaps compete. None are left out for an
    unfinished candidate, and a fold never is.
    """
    rows = np.ones(len(grid.cells), bool)
    if grid.truth is not None:
        rows &= pd.notna(np.asarray(grid.truth)).reshape(len(rows), -1).all(axis=1)
    if grid.cells.dtype.kind in "fiub" and not np.isnan(grid.cells.min()):
        return rows

    gaps = pd.isna(grid.cells)
    rows &= ~gaps.all(axis=1)
    n_gaps, n_rows = gaps[rows].sum(axis=0), rows.sum()
    complete, partial = n_gaps == 0, (n_gaps > 0) & (n_gaps < n_rows)
    shared: Bools = rows & ~gaps[:, partial].any(axis=1)
    if options.drop == "examples":
        return shared
    if options.drop == "candidates" or not partial.any() or (are_folds and complete.any()):
        return rows

    nearly = partial & (n_gaps <= FEW_GAPS * n_rows)
    if (complete | nearly).sum() >= (partial & ~nearly).sum():  # Most have finished.
        if complete.any() and not _might_win(grid, rows, nearly):
            return rows
        remaining: Bools = rows & ~gaps[:, nearly].any(axis=1)
        if remaining.sum() >= (1 - FEW_GAPS) * n_rows:
            return remaining

    answers = []
    if complete.any():
        answers.append(Answer("those with gaps did not finish", drop="candidates"))
    if shared.sum() > 1:
        answers.append(Answer(f"the {shared.sum():,} rows that all share will do", drop="examples"))
    lacking = listing(grid.candidates.labels[i] for i in np.flatnonzero(partial))
    reason = "gaps are not zeros. All must be scored on the same examples."
    raise Question(f"Some candidates have gaps ({lacking}), and {reason}", *answers)


def _might_win(grid: Grid, rows: Bools, partial: Bools) -> bool:
    """Return whether a candidate with gaps may match the best complete one, on the rows it has."""
    if grid.measure is None:
        return bool(partial.any())
    scores = grid.cells if rows.all() else grid.cells[rows]
    sign = 1 if grid.measure.higher_is_better else -1
    with np.errstate(invalid="ignore", over="ignore"):
        means = sign * scores.mean(axis=0, dtype=float)
        best = np.where(np.isfinite(means), means, -np.inf).argmax()
        leads = sign * (scores[:, partial] - scores[:, [best]])
        return bool((np.nansum(leads, axis=0) >= 0).any())
