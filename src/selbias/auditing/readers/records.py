"""Records: a row for each candidate and example or fold. Several files are read as records too."""

from collections.abc import Hashable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from selbias.arrays import Ints
from selbias.auditing.options import AuditOptions, flag
from selbias.auditing.readers import Reading, grid, roles
from selbias.auditing.readers.question import Answer, Question
from selbias.auditing.readers.table import FILE, Columns, UserTable, is_called, snake_case
from selbias.auditing.report import describe_settings, listing
from selbias.errors import InputError

FEWEST_GROUPS = 5
"""A column with fewer values is not asked about as a group, whatever it is called."""


class RowKeys(NamedTuple):
    """The place of each record among the rows of a grid."""

    rows: Ints
    examples: Ints | None = None
    """Each record's example, if some were scored several times."""
    split_names: Sequence[str] = ()


def read_records(table: UserTable, options: AuditOptions, layout: str = "records") -> Reading:
    """Read records. `layout` is what the report calls them."""
    options.allow_only(*grid.TABLE_OPTIONS, "score", "model_column", on=layout)
    if any(map(pd.api.types.is_list_like, [options.truth, options.group])):
        raise InputError("Records need their truth and groups in columns. Give the columns' names.")
    group, truth = table.column_if_named(options.group), table.column_if_named(options.truth)
    if not (model := model_columns(table, options)):
        raise InputError(f"Which column names the candidate? Give it to {flag('model_column')}.")
    example = example_columns(table, options, [*model, *group, *truth])
    value = _value_column(table, options, [*model, *example, *group, *truth])
    table = _without_notes(table, model, example, value)
    values = (table.cells if truth else table.numbers)([value])[:, 0]

    # Find each record's column and row in the grid.
    columns, unused = table.codes(model), table.others([*model, *example, *truth, value])
    if example:  # Examples may be numbered afresh in each group.
        keys = row_keys(table, options, model, [*example, *group], unused)
    else:
        keys = RowKeys(_in_order(columns, options))
    firsts = np.unique(keys.rows, return_index=True)[1]
    for name in {*truth, *table.matching("doc_hash|target")} - {value}:
        _refuse_other_examples(table, name, firsts[keys.rows])
    if not (group or grid.rows_are_folds(options, keys.split_names)):
        ask_about_groups(table, options, unused, keys)
        if not truth and options.rows != "examples" and grid.has_fractions(values):
            options = options.with_implied(rows=_examples_or_folds(model, example, len(firsts)))
    if not truth and grid.rows_are_folds(options, keys.split_names):
        values = np.where(roles.unfinished_rows(table), np.nan, values)

    shape = len(firsts), int(columns.max()) + 1
    grid.check_size(*shape)
    cells = np.full(shape, np.nan, np.result_type(values, float))
    cells[keys.rows, columns] = values
    candidates = roles.named_by(table, model, np.unique(columns, return_index=True)[1])
    if not (candidates.named_by or candidates.settings):
        _refuse_misspellings(list(compress(candidates.labels, np.bincount(columns) < len(firsts))))

    where = f"in {listing(example)}" if example else "in the same order for all"
    who = "the files" if model == [FILE] else f"in {listing(model)}"
    notes = [f"Candidates are {who}, examples or folds {where}, and values in {value}."]
    notes += [f"The truth is in {name}." for name in truth]
    options = options.higher_by_default() if not truth and is_called(value, "score") else options
    measure = roles.measure_called(value)
    pivoted = grid.Grid(
        cells,
        candidates,
        layout,
        notes,
        measure=None if truth else grid.measure_or_ask(options, measure, [value], cells),
        truth=table.cells(truth)[firsts, 0] if truth else None,
        groups=table.frame[group[0]].iloc[firsts] if group else None,
        examples=None if keys.examples is None else keys.examples[firsts],
        split_names=keys.split_names,
    )
    return grid.read_grid(pivoted, options)


def model_columns(table: UserTable, options: AuditOptions) -> Columns:
    """Return the columns that name the candidate: the file's, and the user's or the usual one."""
    model = table.columns(options.model_column)
    return [FILE, *model] if table.files else model or table.matching(roles.MODEL)[:1]


def example_columns(table: UserTable, options: AuditOptions, taken: Columns) -> Columns:
    """Return the user's columns, or else one that names the examples, or else those of splits."""
    if options.given("example_column"):
        return table.columns(options.example_column)
    splits = [name for name in roles.split_columns(table) if name not in taken]
    usual = [*table.matching(roles.EXAMPLE), *table.matching(roles.ROW_ID)]
    recurring = [name for name in usual if name not in [*taken, *splits] and not table.is_key(name)]
    return recurring[:1] or table.matching("example_id") or splits


def row_keys(
    table: UserTable, options: AuditOptions, model: Columns, keys: Columns, unused: Columns
) -> RowKeys:
    """Return the place of each record in the grid.

    `model` names the candidate and `keys` the example or fold. Records that agree in both are
    repeats if a column such as `repeat` tells them apart, or if all are equally many and none of
    the `unused` columns does.
    """
    splits = [name for name in roles.split_columns(table) if name not in model]
    if table.repeated([*model, *keys]).any():
        keys = list(dict.fromkeys([*keys, *splits]))
    rows = table.codes(keys, sort=True)
    example = [name for name in keys if name not in splits]
    if table.repeated([*model, *keys]).any():
        _ask_about_duplicates(table, options, model, keys, unused)
        rows = _occurrence(table.codes([*model, *keys])) * (rows.max() + 1) + rows
    elif example == keys:
        return RowKeys(rows)

    examples = table.codes(example, sort=True)
    found = RowKeys(rows, examples if example and examples.max() < rows.max() else None)
    if examples.max() >= grid.MOST_PLAIN_FOLDS:  # Fewer, beside repeats, may be the folds.
        return found
    cells = table.frame[keys].drop_duplicates().to_numpy(object)
    return found._replace(split_names=["/".join(map("{}_{}".format, keys, x)) for x in cells])


def ask_about_groups(
    table: UserTable, options: AuditOptions, unused: Columns, keys: RowKeys
) -> None:
    """Ask about an unused column whose values are each shared by several examples.

    It must be named like a group or an id, or else be text that recurs in each repeat.
    """
    examples = keys.rows if keys.examples is None else keys.examples
    splits, suspects = roles.split_columns(table), table.matching(f"{roles.GROUP}|{roles.ID}")
    if splits:
        suspects += [n for n in unused if not table.numeric([n]) and table.is_key(n, *splits)]
    for name in (name for name in suspects if name in unused and name not in splits):
        groups, n_examples = table.codes([name]), examples.max() + 1
        is_one_per_example = len(np.unique(groups * n_examples + examples)) == n_examples
        if is_one_per_example and FEWEST_GROUPS <= groups.max() + 1 < n_examples:
            raise Question(
                f"Column {name!r} may join examples that are not independent.",
                Answer(f"examples with the same {name} are related", group=name),
                Answer(f"{name} does not relate them", ignore=options.ignoring([name])),
            )


def _value_column(table: UserTable, options: AuditOptions, taken: Columns) -> Hashable:
    if columns := table.columns(options.columns):
        if options.given("score") or len(columns) > 1:
            raise InputError(f"Records have one column of values. Name it with {flag('score')}.")
        return columns[0]
    free = table.others([*taken, *table.matching(roles.CONTEXT)])
    if options.given("truth"):
        predicted = roles.preferring(free, lambda name: is_called(name, roles.PREDICTION))
        return roles.score_column(table, options, predicted)
    truths = table.matching(roles.TRUTH)
    numeric = table.matching("score") or table.numeric(n for n in free if n not in truths)
    value = roles.score_column(table, options, numeric)
    if truths and options.score is None and not roles.measure_hint(value):
        raise Question(
            f"Column {value!r} could hold scores, or predictions of {truths[0]!r}.",
            Answer(f"{value} predicts {truths[0]}", truth=truths[0], score=value),
            Answer(f"{value} holds scores", score=value),
        )
    return value


def _without_notes(
    table: UserTable, model: Columns, example: Columns, value: Hashable
) -> UserTable:
    """Return the rows that have a value, or a candidate and an example. Each must have its keys."""
    has_keys = table.filled(model) & table.filled(example or model)
    table = table.rows(has_keys | table.filled([value]))
    for name in (key[0] for key in (model, example) if len(key) == 1):
        if len(gaps := table.frame.index[table.labels(name).array.isna()]):
            raise InputError(f"Column {name!r} is empty in row {gaps[0] + 1}. Fill it in.")
        table.refuse_summaries(name)
    return table


def _in_order(candidates: Ints, options: AuditOptions) -> Ints:
    """Return each record's example, if all candidates list the examples in the same order."""
    may_differ = grid.rows_are_folds(options, ()) or options.drop == "candidates"
    if np.ptp(np.bincount(candidates)) and not may_differ:
        raise Question(
            "Candidates have different numbers of rows, so their order cannot pair them. If a "
            f"column names the examples, give it to {flag('example_column')}.",
            Answer("those with fewer rows did not finish", drop="candidates"),
        )
    return _occurrence(candidates)


def _occurrence(codes: Ints) -> Ints:
    """Return for each row how many earlier rows have the same code."""
    return pd.Series(codes).groupby(codes).cumcount().to_numpy()


def _examples_or_folds(model: Columns, example: Columns, n_rows: int) -> str:
    """Return what fractional scores are on, or ask. For a few, both give the same interval."""
    if any(is_called(name, f"{roles.EXAMPLE}|.+_id|qid") for name in example):
        return "examples"
    if n_rows <= grid.MOST_PLAIN_FOLDS:
        return "folds"
    named = Answer(model_column=[name for name in model if name != FILE] or None)
    raise Question(
        "No column says whether these scores are on examples or on folds.",
        Answer("each score is on one fold", rows="folds") + named,
        Answer("each score is on one example", rows="examples") + named,
    )


def _ask_about_duplicates(
    table: UserTable, options: AuditOptions, model: Columns, keys: Columns, unused: Columns
) -> None:
    """Ask about records of the same candidate and example, unless they can only be repeats."""
    known, extra = [*model, *keys], Columns()
    most_values = 2 * len(table) / table.n_distinct(*keys)  # A setting recurs for each example.
    for name in sorted(unused, key=table.n_distinct):
        is_setting = not roles.sounds_like_a_result(name) and table.n_distinct(name) <= most_values
        if is_setting and table.n_distinct(*known, *extra, name) > table.n_distinct(*known, *extra):
            extra.append(name)

    cells = table.frame.loc[table.repeated(known), known]
    twice = describe_settings({name: cells[name].iloc[0] for name in known})
    if not extra:
        if table.is_balanced(*known):
            return
        raise InputError(f"{twice} appears more than once. Keep one, or add a column `repeat`.")

    reason = f"{twice} appears more than once, with another {(first := extra[0])}."
    if is_called(first, "metric|measure|filter|split"):
        values = table.labels(first).dropna().unique().tolist()
        answers = [Answer(f"{v} counts", where=options.where | {first: v}) for v in values]
        raise Question(reason, *answers)
    settings = [name for name in table.others([]) if name in [*model, *extra]]
    rows = options.rows or "records"
    answers = [Answer(f"a candidate is one {listing(settings)}", rows=rows, model_column=settings)]
    if table.files or table.matching(roles.MODEL):
        answers += [
            Answer(f"{listing(extra)} only numbers repeats", ignore=options.ignoring(extra)),
            Answer(f"each {first} has examples of its own", example_column=[*extra, *keys]),
        ]
    raise Question(reason, *answers)


def _refuse_other_examples(table: UserTable, name: Hashable, firsts: Ints) -> None:
    """Refuse records of one example that differ in this column, as files of other tasks do."""
    codes, cells = table.codes([name]), table.frame[name]
    if (differs := codes != codes[firsts]).any():
        row = differs.argmax()
        raise InputError(
            f"One example has {name} {cells.iloc[firsts[row]]!s:.40} for one candidate and "
            f"{cells.iloc[row]!s:.40} for another. All must be scored on the same examples."
        )


def _refuse_misspellings(incomplete: Columns) -> None:
    """Refuse a name that is typed two ways, and so leaves two incomplete candidates."""
    spellings: dict[str, Hashable] = {}
    for label in incomplete:
        if (first := spellings.setdefault(snake_case(label), label)) != label:
            raise InputError(f"{first!r} and {label!r} look like one name. Spell it one way.")
