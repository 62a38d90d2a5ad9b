"""The choice of a table's reader, by a known header or by the user's options.

About any other table the user is asked. Names and values only choose and fill in the suggestions.
"""

from itertools import compress

import numpy as np

from selbias.auditing.options import NOISE_OPTIONS, AuditOptions
from selbias.auditing.readers import Reading, leaderboard, programs, records, roles
from selbias.auditing.readers.grid import FOLDS
from selbias.auditing.readers.leaderboard import read_leaderboard, read_transposed
from selbias.auditing.readers.question import Answer, Blank, Question
from selbias.auditing.readers.records import read_records
from selbias.auditing.readers.table import FILE, UNNAMED, Columns, UserTable, is_called
from selbias.auditing.readers.wide import read_array, read_wide
from selbias.auditing.report import listing
from selbias.errors import InputError


class _Clues:
    """What the names of a table's columns of numbers suggest about its layout."""

    def __init__(self, table: UserTable) -> None:
        self.numeric = table.numeric(table.others(table.matching(f"{roles.CONTEXT}|{roles.MODEL}")))
        self.scores = [name for name in self.numeric if roles.sounds_like_a_score(name)]
        ids = table.numeric(table.matching(roles.ROW_ID))
        self.has_row_ids = bool(ids) and not table.matching(roles.MODEL)
        series = leaderboard.series_in(self.numeric)
        self.has_column_per_split = any(is_called(name, roles.ONE_SPLIT) for name in series)

        # A log holds one score, or measures and settings, rather than many scores of one kind.
        is_mixed = self.scores != self.numeric or len({*map(roles.measure_hint, self.scores)}) > 1
        has_measures = bool(self.scores and (is_mixed or table.matching(roles.HELD_OUT)))
        self.is_a_log = len(self.numeric) < 2 or (has_measures and not self.has_column_per_split)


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

    if read := programs.reader_of(table, options) or _reader_of(table, options):
        return read(table, options)
    if _has_right_answers(table, options):
        return read_wide(table, options.higher_by_default())
    if table.names == list(range(len(table.names))):  # A bare array in a DataFrame.
        return read_array(table.cells(table.names), options)
    raise Question("Say what this table is, since its header does not.", *_layouts(table, options))


def _reader_of(table: UserTable, options: AuditOptions) -> programs.Reader | None:
    """Return the reader that the options name, or that a header from the manual does."""
    if options.rows == "candidates":  # Without its options, a leaderboard's reader only asks.
        is_one_each = options.given("score", *NOISE_OPTIONS) or _Clues(table).is_a_log
        return read_leaderboard if is_one_each and not options.given("columns") else read_transposed
    is_stacked = table.files or options.given("model_column")
    if options.rows:
        return read_records if options.rows == "records" or is_stacked else read_wide

    has_record_header = (table.files or table.matching("model")) and table.matching("example_id")
    if options.given("truth"):
        if is_stacked or has_record_header:
            return read_records
        model, example = _record_keys(table, options)
        return None if example or (model and not options.given("columns")) else read_wide

    columns = table.others(table.matching(UNNAMED))
    has_one_measure = len(columns) == 2 and roles.measure_called(columns[1])
    if options.given(*NOISE_OPTIONS) or (has_one_measure and not _Clues(table).has_row_ids):
        scored = table.rows(table.filled(_Clues(table).scores[-1:] or table.names))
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
    rest = table.columns(options.columns) or table.others([*labels, str(options.group)])
    are_losses = any(hint and not hint.higher_is_better for hint in map(roles.measure_hint, rest))
    are_measures = len(rest) > 1 and any(map(roles.measure_called, rest))
    if are_losses or are_measures or table.matching(f"{roles.TRUTH}|{roles.PREDICTION}"):
        return False
    return bool(rest) and _binary(table, table.numeric(rest)) == rest


def _layouts(table: UserTable, options: AuditOptions) -> list[Answer]:
    """Return the ways to read a table, the likeliest first."""
    model, example = _record_keys(table, options)
    by_example = _rows_as_examples(table, options, model, example)
    one_each = Answer("each row is a candidate of its own", rows="candidates")
    if table.files:
        return [one_each] if table.is_key(FILE) else by_example
    if options.given("truth") or table.matching(f"{roles.EXAMPLE}|{roles.TRUTH}"):
        return by_example

    clues, label = _Clues(table), roles.label_column(table)
    numeric, scores = clues.numeric, clues.scores
    has_row_keys = model or roles.split_columns(table)
    if clues.is_a_log:
        if has_row_keys or clues.has_row_ids or not numeric:
            return [*by_example, one_each]
        one_model = Answer("each row is one fold of a single model", rows="folds", columns=scores)
        may_be_folds = len(scores) == 1 and (not label or roles.measure_called(scores[0]))
        return [one_each, one_model] if may_be_folds else [one_each]
    if has_row_keys:
        return by_example

    each = "each row is a candidate, with a column for each"
    per_fold = Answer(f"{each} fold", rows="candidates")
    per_example = Answer(f"{each} example", rows="candidates")
    if clues.has_column_per_split:
        return [per_fold, *by_example[:1]]
    if len(table) >= len(numeric) and (not label or is_called(label[0], roles.ID)):
        return by_example
    if table.matching(f"{roles.MODEL}|name") and not leaderboard.series_in(numeric):
        return [one_each + Answer(examples=leaderboard.EXAMPLES), per_example]
    return [per_example, per_fold + Answer(folds=options.folds or FOLDS), *by_example]


def _rows_as_examples(
    table: UserTable, options: AuditOptions, model: Columns, example: Columns
) -> list[Answer]:
    """Return the readings in which a row is an example or a fold, of all candidates or of one."""
    each = "each file is a candidate, and each row is one" if table.files else "each row is one"
    keys = Answer(**dict.fromkeys(NOISE_OPTIONS))  # These fit only one score for each candidate.
    if model and not table.files:
        each += " candidate on one"
        keys += Answer(model_column=model, example_column=example or None)
    if options.given("truth"):
        wide = Answer("each row is an example, with a column for each candidate", rows="examples")
        return [Answer(f"{each} example, with predictions") + keys, wide]

    numeric, predicted = _Clues(table).numeric[:50], table.matching(roles.PREDICTION)
    binary = _binary(table, numeric)
    truth = [name for name in table.matching(roles.TRUTH) if name not in predicted]
    splits = roles.split_columns(table)
    are_splits = splits and ({*example} <= {*splits} if model else table.is_key(*splits))

    answers = []
    if not (table.matching(roles.EXAMPLE) or truth or binary == numeric):
        answers.append(Answer(f"{each} fold", rows="folds") + keys)
    if not (answers and (are_splits or options.folds)):
        answers.append(Answer(f"{each} example, with scores", rows="examples") + keys)

    free = table.others(table.matching(roles.CONTEXT))
    if not truth and (model or are_splits or len(free) < 2):
        return answers
    guess = [*truth, *binary, *numeric, *free][0]
    if not truth and len(binary) > 1:
        meaning = "the column of true values. Predictions cannot be audited without one"
        guess = Blank("COLUMN", meaning, guess)
    predictions = Answer(f"{each} example, with predictions of {guess}", truth=guess) + keys
    if truth and predicted:
        return [predictions]
    return [predictions, *answers] if truth or len(binary) == 1 else [*answers, predictions]


def _record_keys(table: UserTable, options: AuditOptions) -> tuple[Columns, Columns]:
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
    factors = [name for name in free if 1 < table.n_distinct(name) < 0.8 * len(table)]
    factors.sort(key=table.n_distinct)
    if example:  # Most examples occur with each value of a setting, and equally often.
        most = 0.75 * table.n_distinct(*known)
        model = [n for n in factors if table.n_distinct(*known, n) > most * table.n_distinct(n)]
        is_grid = table.is_balanced(*known, *factors) and table.others([*known, *factors])
        return (model[:1], example) if model and (is_grid or _Clues(table).scores) else ([], [])
    if options.given("truth") and not table.numeric(truth):  # Text may be predictions.
        return model, []

    # Candidates and examples are two balanced factors that cross.
    factors = list(filter(table.is_balanced, factors))
    guess = model or [name for name in factors if not table.numeric([name])][:1]
    example = [name for name in factors if name not in guess and table.is_key(*guess, name)][:1]
    return (guess, example) if example or truth or _Clues(table).is_a_log else (model, [])


def _binary(table: UserTable, columns: Columns) -> Columns:
    cells = table.numbers(columns)
    return list(compress(columns, ((cells == 0) | (cells == 1) | np.isnan(cells)).all(axis=0)))
