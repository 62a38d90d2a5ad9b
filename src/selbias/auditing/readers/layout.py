"""The choice of a table's reader, by a known header or by the user's options.

About any other table the user is asked. Names and values only choose and fill in the suggestions.
"""

from collections.abc import Hashable
from itertools import compress

import numpy as np

from selbias.auditing.options import NOISE_OPTIONS, AuditOptions
from selbias.auditing.readers import Reading, grid, leaderboard, programs, records, roles
from selbias.auditing.readers.leaderboard import read_leaderboard, read_transposed
from selbias.auditing.readers.question import Answer, Blank, Question
from selbias.auditing.readers.records import read_records
from selbias.auditing.readers.table import FILE, UNNAMED, Columns, UserTable, is_called
from selbias.auditing.readers.wide import read_array, read_wide
from selbias.auditing.report import listing
from selbias.errors import InputError

MOST = 0.75
"""A setting occurs with most examples, whereas a column of results differs on most rows."""

_ONE_SCORE_EACH = Answer("each row is a candidate of its own", rows="candidates")
_WITHOUT_NOISE_OPTIONS = Answer(**dict.fromkeys(NOISE_OPTIONS))


class _Clues:
    """What the names of a table's columns of numbers suggest about its layout."""

    def __init__(self, table: UserTable) -> None:
        self.numeric = table.numeric(table.others(table.matching(f"{roles.CONTEXT}|{roles.MODEL}")))
        self.scores = [name for name in self.numeric if roles.sounds_like_a_score(name)]
        ids = table.numeric(table.matching(roles.ROW_ID))
        self.has_row_ids = bool(ids) and not table.matching(roles.MODEL)
        series = leaderboard.series_in(self.numeric)
        self.has_column_per_split = any(is_called(name, roles.ONE_SPLIT) for name in series)

        # A row holds one number, or measures and settings, rather than many scores of one kind.
        is_mixed = self.scores != self.numeric or len({*map(roles.measure_hint, self.scores)}) > 1
        has_measures = bool(self.scores and (is_mixed or table.matching(roles.HELD_OUT)))
        is_a_log = has_measures and not self.has_column_per_split
        self.has_one_score_per_row = len(self.numeric) < 2 or is_a_log


def read_table(table: UserTable, options: AuditOptions) -> Reading:
    """Read a table, or ask what it is."""
    for given, value in options.where.items():
        name = table.column(given)
        if not (wanted := table.equal(name, value)).any():
            values = listing(table.labels(name).dropna().unique())
            raise InputError(f"No row has {name}={value}. Choose from: {values}.")
        table = table.rows(wanted)
    if options.given("ignore"):
        table = table.without(table.columns(options.ignore))

    if reading := programs.read_export(table, options):
        return reading
    if options.rows in ("examples", "folds", "records"):
        is_stacked = options.rows == "records" or table.files or options.given("model_column")
        return read_records(table, options) if is_stacked else read_wide(table, options)
    clues = _Clues(table)
    if read := _reader_of(table, options, clues):
        return read(table, options)
    if _has_right_answers(table, options):
        return read_wide(table, options.higher_by_default())
    if table.names == list(range(len(table.names))):  # A bare array in a DataFrame.
        return read_array(table.cells(table.names), options)
    layouts = _suggest_layouts(table, options, clues)
    raise Question("Say what this table is, since its header does not.", *layouts)


def _reader_of(table: UserTable, options: AuditOptions, clues: _Clues) -> programs.Reader | None:
    """Return the reader that the options imply, or that of a header in docs/auditing.md."""
    if options.rows == "candidates":  # Without its options, a leaderboard's reader only asks.
        is_one_each = options.given("score", *NOISE_OPTIONS) or clues.has_one_score_per_row
        return read_leaderboard if is_one_each and not options.given("columns") else read_transposed

    has_record_header = (table.files or table.matching("model")) and table.matching("example_id")
    if options.given("truth"):
        if table.files or options.given("model_column") or has_record_header:
            return read_records
        model, example = _record_keys(table, options, clues)
        return None if example or (model and not options.given("columns")) else read_wide

    columns = table.others(table.matching(UNNAMED))
    has_one_measure = len(columns) == 2 and roles.measure_called(columns[1])
    if options.given(*NOISE_OPTIONS) or (has_one_measure and not clues.has_row_ids):
        scored = table.rows(table.filled(clues.scores[-1:] or table.names))
        label = table.columns(options.model_column) or roles.label_column(scored)
        return read_leaderboard if label and scored.is_key(*label) else None

    has_keys = options.given("model_column") and options.given("example_column")
    return read_records if has_keys or (has_record_header and table.matching("score")) else None


def _has_right_answers(table: UserTable, options: AuditOptions) -> bool:
    """Return whether the table is `example_id` and columns of right and wrong.

    Columns that are named like a truth, predictions, losses or several measures raise a doubt.
    """
    if table.files or not table.matching("example_id"):
        return False
    labels = table.matching(f"example_id|{UNNAMED}|{roles.GROUP}")
    labels += table.column_if_named(options.group)
    rest = table.columns(options.columns) or table.others(labels)
    are_losses = any(hint and not hint.higher_is_better for hint in map(roles.measure_hint, rest))
    are_measures = len(rest) > 1 and any(map(roles.measure_called, rest))
    if are_losses or are_measures or table.matching(f"{roles.TRUTH}|{roles.PREDICTION}"):
        return False
    return bool(rest) and _binary(table, table.numeric(rest)) == rest


def _suggest_layouts(table: UserTable, options: AuditOptions, clues: _Clues) -> list[Answer]:
    """Return the ways to read a table, the likeliest first. Comments give a typical header."""
    model, example = _record_keys(table, options, clues)
    by_example = _rows_as_examples(table, options, clues, model, example)
    if table.files:
        return [_ONE_SCORE_EACH] if table.is_key(FILE) else by_example
    if options.given("truth") or table.matching(f"{roles.EXAMPLE}|{roles.TRUTH}"):
        return by_example  # doc_id,ridge,forest

    has_row_keys, label = model or roles.split_columns(table), roles.label_column(table)
    if clues.has_one_score_per_row:
        if has_row_keys or clues.has_row_ids or not clues.numeric:
            return [*by_example, _ONE_SCORE_EACH]  # model,fold,accuracy
        scores = clues.scores
        if len(scores) == 1 and (not label or roles.measure_called(scores[0])):
            one_model = Answer("each row is one fold of a single model", rows="folds")
            return [_ONE_SCORE_EACH, one_model + Answer(columns=scores)]  # fit_time,test_score
        return [_ONE_SCORE_EACH]  # epoch,loss,val_acc

    each = "each row is a candidate, with a column for each"
    per_fold = Answer(f"{each} fold", rows="candidates")
    per_example = Answer(f"{each} example", rows="candidates")
    if clues.has_column_per_split and not has_row_keys:
        return [per_fold, *by_example[:1]]  # name,fold1,fold2
    is_tall = len(table) >= len(clues.numeric) and (not label or is_called(label[0], roles.ID))
    if has_row_keys or is_tall:
        return by_example  # fold,ridge,forest
    if table.matching(f"{roles.MODEL}|name") and not leaderboard.series_in(clues.numeric):
        one_each = _ONE_SCORE_EACH + Answer(examples=leaderboard.EXAMPLES)
        return [one_each, per_example]  # model,arc,mmlu
    per_fold += Answer(folds=options.folds or grid.FOLDS)
    return [per_example, per_fold, *by_example]  # name,q1,q2


def _rows_as_examples(
    table: UserTable, options: AuditOptions, clues: _Clues, model: Columns, example: Columns
) -> list[Answer]:
    """Return the readings in which a row is an example or a fold, of all candidates or of one."""
    each = "each file is a candidate, and each row is one" if table.files else "each row is one"
    common = _WITHOUT_NOISE_OPTIONS
    if model and not table.files:
        each += " candidate on one"
        common += Answer(model_column=model, example_column=example or None)
    if options.given("truth"):
        wide = Answer("each row is an example, with a column for each candidate", rows="examples")
        return [Answer(f"{each} example, with predictions") + common, wide]

    numeric, predicted = clues.numeric[:50], table.matching(roles.PREDICTION)
    binary, free = _binary(table, numeric), table.others(table.matching(roles.CONTEXT))
    named_truth = [name for name in table.matching(roles.TRUTH) if name not in predicted]
    two_valued = [name for name in free[:50] if name in binary or _has_two_labels(table, name)]
    truth = [*named_truth, *two_valued, *numeric, *free, None][0]
    if not named_truth and len(two_valued) > 1:
        meaning = "the column of true values. Predictions cannot be audited without one"
        truth = Blank("COLUMN", meaning, truth)
    predictions = Answer(f"{each} example, with predictions of {truth}", truth=truth)
    scores = Answer(f"{each} example, with scores", rows="examples")

    splits = roles.split_columns(table)
    are_splits = splits and ({*example} <= {*splits} if model else table.is_key(*splits))
    may_be_folds = not (table.matching(roles.EXAMPLE) or named_truth or binary == numeric)
    are_folds = may_be_folds and (are_splits or options.folds)
    are_predictions = named_truth and predicted
    may_hide_a_truth = not (model or are_splits) and len(free) > 1
    readings = [  # Each with the condition under which it is offered. A repeat is passed over.
        (predictions, named_truth or (may_hide_a_truth and len(two_valued) == 1)),
        (Answer(f"{each} fold", rows="folds"), may_be_folds),
        (scores, not (are_folds or are_predictions)),
        (predictions, may_hide_a_truth),
    ]
    return [reading + common for reading, is_offered in readings if is_offered]


def _record_keys(table: UserTable, options: AuditOptions, clues: _Clues) -> tuple[Columns, Columns]:
    """Return the columns that seem to name the candidate and the example, if rows seem records."""
    model = [n for n in records.model_columns(table, options) if table.files or not table.is_key(n)]
    example = records.example_columns(table, options, model)
    if model and example:
        return model, example
    known = [*example, *roles.split_columns(table)]
    if known and table.is_key(*known):
        return model, []

    truth = table.column_if_named(options.truth)
    free = [name for name in table.others(truth)[:20] if not roles.sounds_like_a_result(name)]
    factors = [name for name in free if 1 < table.n_distinct(name) < MOST * len(table)]
    factors.sort(key=table.n_distinct)
    if example:  # Most examples occur with each value of a setting, and equally often.
        most = MOST * table.n_distinct(*known)
        model = [n for n in factors if table.n_distinct(*known, n) > most * table.n_distinct(n)]
        is_grid = table.is_balanced(*known, *factors) and table.others([*known, *factors])
        return (model[:1], example) if model and (is_grid or clues.scores) else ([], [])
    if options.given("truth") and not table.numeric(truth):  # Text may be predictions.
        return model, []

    # Candidates and examples are two balanced factors that cross.
    factors = list(filter(table.is_balanced, factors))
    guess = model or [name for name in factors if not table.numeric([name])][:1]
    example = [name for name in factors if name not in guess and table.is_key(*guess, name)][:1]
    return (guess, example) if example or truth or clues.has_one_score_per_row else (model, [])


def _has_two_labels(table: UserTable, name: Hashable) -> bool:
    return not table.numeric([name]) and table.n_distinct(name) == 2 < len(table)


def _binary(table: UserTable, columns: Columns) -> Columns:
    cells = table.numbers(columns)
    return list(compress(columns, ((cells == 0) | (cells == 1) | np.isnan(cells)).all(axis=0)))
