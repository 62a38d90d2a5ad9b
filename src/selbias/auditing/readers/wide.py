"""Wide tables, with a column for each candidate and a row for each example or fold."""

from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from selbias.arrays import Bools
from selbias.auditing.options import AuditOptions, flag
from selbias.auditing.readers import CandidateNames, Reading, grid, records, roles
from selbias.auditing.readers.question import Answer, Question
from selbias.auditing.readers.table import UNNAMED, Columns, UserTable, is_called
from selbias.auditing.report import listing
from selbias.errors import InputError


def read_array(cells: Any, options: AuditOptions) -> Reading:
    """Read an array. By default a row is an example, and higher is better."""
    options.allow_only(*grid.ARRAY_OPTIONS, on="an array")
    options.forbid("where", "ignore", on="an array")
    if cells.ndim not in (1, 2) or options.rows == "records":
        raise InputError(f"The array has shape {cells.shape}. Give examples x candidates.")
    for name, given in (("group", options.group), ("truth", options.truth)):
        if given is not None and not pd.api.types.is_list_like(given):
            raise InputError(f"An array has no column names. Give {name}= a value for each row.")

    noun = "row" if options.rows == "candidates" else "column"
    cells = np.atleast_2d(cells).T if cells.ndim == 1 or noun == "row" else cells
    if options.truth is None and cells.dtype.kind not in "fiub":
        try:
            cells = cells.astype(float)
        except (TypeError, ValueError) as error:
            reason = f"The scores are not numbers ({error})."
            raise InputError(f"{reason} For predictions, give truth= and metric=.") from None
    measure = _measure_of_array(cells, options) if options.truth is None else None
    candidates = CandidateNames(list(range(cells.shape[1])), noun)
    wide = grid.Grid(cells, candidates, "an array", [], measure, options.truth, options.group)
    return grid.read_grid(wide, options)


def _measure_of_array(cells: Any, options: AuditOptions) -> roles.Measure:
    """Return what an array measures. Whole numbers or a metric may mean a forgotten truth."""
    is_doubtful = options.metric or (cells.dtype.kind in "iu" and cells.max(initial=0) > 1)
    if is_doubtful and not options.given("rows", "folds", "higher_is_better"):
        answers = [Answer(f"they are scores on {n}", rows=n) for n in ("examples", "folds")]
        raise Question("If these are predictions, give truth= and metric=.", *answers)
    options = options if is_doubtful else options.higher_by_default()
    return grid.measure_or_ask(options, None, [], cells)


def read_wide(table: UserTable, options: AuditOptions) -> Reading:
    """Read a table in which every column that has no other role is a candidate."""
    options.allow_only(*grid.TABLE_OPTIONS, "keep", on="a column per candidate")
    if options.truth is None or table.is_key(table.names[0]):  # A class may be called "average".
        table.refuse_summaries(table.names[0])
    group, truth = table.column_if_named(options.group), table.column_if_named(options.truth)
    if {*group, *truth} & {*table.columns(options.columns)}:
        raise InputError(f"A truth or a group cannot compete. Leave it out of {flag('columns')}.")

    named = [*group, *truth, *table.columns(options.columns), *table.columns(options.keep)]
    keys = table.columns(options.example_column) or _row_labels(table, table.others(named))
    rows = records.RowKeys(np.arange(len(table)))
    if keys:
        rows = records.row_keys(table, options, [], [*keys, *group], table.matching(roles.MODEL))
    if options.group is None and not grid.rows_are_folds(options, rows.split_names):
        records.ask_about_groups(table, options, table.others([*named, *keys]), rows)

    taken = [*group, *truth, *keys, *table.matching(UNNAMED)]
    if rows.split_names or rows.examples is not None:
        taken += roles.split_columns(table)
    truths = table.cells(truth)[:, 0] if truth else options.truth
    columns, cells = _competing(table, options, table.others(taken), truths)
    if keys and pd.notna(cells[table.labels(keys[0]).array.isna()]).any():
        raise InputError(f"A row has no {keys[0]}. Name it, or remove it if it is a summary.")

    unused = table.others([*columns, *group, *truth])
    notes = [f"Not candidates: {listing(unused)}."] if unused else []
    are_numbered = all(str(name).isdecimal() for name in columns)
    wide = grid.Grid(
        cells,
        CandidateNames(columns, "column" if are_numbered else None),
        layout="a column per candidate",
        notes=notes + [f"The truth is in {name}." for name in truth],
        measure=grid.measure_or_ask(options, None, columns, cells) if truths is None else None,
        truth=truths,
        groups=table.frame[group[0]] if group else options.group,
        examples=rows.examples,
        split_names=rows.split_names,
    )
    return grid.read_grid(wide, options)


def _row_labels(table: UserTable, free: Columns) -> Columns:
    """Return the column that names the examples, or else those of the splits, or else an id."""
    examples = [name for name in free if is_called(name, f"{roles.EXAMPLE}|id")]
    splits = [name for name in roles.split_columns(table) if name in free]
    if examples or (splits and table.is_key(*splits)):
        return examples[:1] or splits
    return [name for name in free if is_called(name, roles.ID) and table.is_key(name)][:1]


def _competing(
    table: UserTable, options: AuditOptions, free: Columns, truth: Any
) -> tuple[Columns, Any]:
    """Return the candidates' columns and cells. A column that raises a doubt is asked about."""
    read = table.numbers if truth is None else table.cells
    if columns := table.columns(options.columns):
        options.forbid("keep", on="the columns that are named")
        return columns, read(columns)
    takes_text = truth is not None and np.asarray(truth).dtype.kind in "OU"
    if not (columns := free if takes_text else table.numeric(free)):
        raise InputError("No column holds a candidate's scores or predictions.")

    other_roles = set(table.matching(f"{roles.CONTEXT}|{roles.TRUTH}"))
    likely = roles.preferring(columns, lambda name: name not in other_roles)
    if truth is not None:
        likely = roles.preferring(likely, lambda name: is_called(name, roles.PREDICTION))
    cells = read(likely)
    is_typical = _like_the_rest(cells[:: 1 + len(cells) // 500], truth)
    sure = {*compress(likely, is_typical), *table.columns(options.keep)}
    if not (doubtful := [name for name in columns if name not in sure]):
        return columns, cells if likely == columns else read(columns)

    rest = [name for name in columns if name in sure]
    if len(rest) < len(doubtful):
        answer = Answer(f"only {listing(rest, 3)} should compete", columns=rest, keep=None)
    else:
        ignore = options.ignoring(doubtful)
        answer = Answer(f"{listing(doubtful, 3)} should not compete", ignore=ignore)
    reason = f"Some columns may not be candidates: {listing(doubtful)}."
    raise Question(f"{reason} Name any that are with {flag('keep')}.", answer)


def _like_the_rest(cells: Any, truth: Any) -> Bools:
    """Return which columns hold the usual kind of value, as ages among right answers do not.

    The kinds are labels that the truth has, other text, 0 and 1, whole numbers, and fractions.
    """
    if cells.dtype == object:
        are_labels = np.isin(cells.astype(str), pd.unique(np.ravel(truth)).astype(str)).any(axis=0)
        return np.asarray(are_labels | ~are_labels.any())
    cells = np.where(np.isfinite(cells), cells, 0).astype(float)
    are_whole, are_binary = (cells % 1 == 0).all(axis=0), np.isin(cells, [0, 1]).all(axis=0)
    kinds = are_whole.astype(int) + are_binary
    varies = np.ptp(cells, axis=0) > 0
    return np.asarray(~varies | (kinds == np.bincount(kinds[varies], minlength=1).argmax()))
