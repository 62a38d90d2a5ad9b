"""Tables with a row for each candidate: its one score, or its scores on each example or fold."""

import re
from collections import Counter
from collections.abc import Hashable

import numpy as np
import pandas as pd

from selbias.arrays import Bools, Floats
from selbias.auditing.options import NOISE_OPTIONS, AuditOptions, flag
from selbias.auditing.readers import CandidateNames, Reading, grid, roles
from selbias.auditing.readers.question import Answer, Blank, Question
from selbias.auditing.readers.table import UNNAMED, Columns, UserTable, is_called, snake_case
from selbias.auditing.report import count, listing
from selbias.auditing.single_scores import Share, SingleScores, StandardErrors
from selbias.errors import InputError

_SHARES = ("accuracy", "error_rate", "exact_match", "correct", "brier_score", "roc_auc")
"""The measures whose noise follows from the number of examples."""

LAYOUT = "a row per candidate"

MOST_SPLITS = 100
"""Up to so many "examples" behind a column of errors may be splits, so the user is asked."""

EXAMPLES = Blank("N", "the number of examples behind each score", 1000)
_SPLITS = Blank("J", "the number of splits behind each score, with all repeats", 10)
_POSITIVES = Blank("P", "how many of the examples are positive", 1)
_SD = Blank("SD", "the standard deviation of the score from one example to the next", 1)


def read_transposed(table: UserTable, options: AuditOptions) -> Reading:
    """Read a table with a column for each example or fold."""
    options.allow_only("model_column", "columns", "drop", "folds", on=LAYOUT)
    label = table.columns(options.model_column) or roles.label_column(table)
    table.refuse_summaries(label[-1] if label else table.names[0])
    numeric = table.numeric(table.others([*label, *table.matching(UNNAMED)]))
    if not (columns := table.columns(options.columns) or series_in(numeric) or numeric):
        raise InputError("No column holds scores. Give each example or fold a column of numbers.")
    if not options.given("columns") and series_in(numeric) != numeric:
        others = [name for name in numeric if name not in columns]
        is_long = others and len(columns) > 60  # Ignored settings cannot name the candidates.
        choice = Answer(ignore=options.ignoring(others)) if is_long else Answer(columns=columns)
        reason = "Some columns may be settings or summaries, not scores on one example or fold."
        raise Question(reason, Answer(f"the scores are in {listing(columns, 3)}") + choice)

    cells = np.where(roles.unfinished_rows(table), np.nan, table.numbers(columns).T)
    transposed = grid.Grid(
        cells,
        _candidates(table, label, columns),
        layout=LAYOUT,
        notes=[f"Examples or folds: {listing(columns)}."],
        measure=grid.measure_or_ask(options, None, columns, cells),
        split_names=columns if is_called(columns[0], roles.ONE_SPLIT) else (),
    )
    return grid.read_grid(transposed, options)


def series_in(columns: Columns) -> Columns:
    """Return the longest series of names that differ only in a number, as `fold1` and `fold2`."""
    stems = {name: re.sub(r"\d+", "#", snake_case(name)) for name in columns}
    commonest = [stem for stem, size in Counter(stems.values()).most_common(1) if size > 1]
    return [name for name in columns if stems[name] in commonest]


def read_leaderboard(table: UserTable, options: AuditOptions, layout: str = LAYOUT) -> Reading:
    """Read one score for each candidate. `layout` is what the report calls the table."""
    options.allow_only(*NOISE_OPTIONS, "folds", "score", "model_column", on="single scores")
    label = table.columns(options.model_column)
    aside = table.matching(f"{roles.CONTEXT}|{roles.MODEL}|{roles.SETTING}|{roles.SD}|{roles.SE}|n")
    score = roles.score_column(table, options, table.numeric(table.others([*aside, *label])))
    rows = _candidate_rows(table, score, label)
    unfinished = roles.unfinished_rows(table)[rows]
    table = table.rows(rows)

    for name in table.numeric(table.matching("n")):  # A count, or a setting of that name.
        counts = table.numbers([name])[:, 0].astype(float)
        n = int(counts.max(where=np.isfinite(counts), initial=2))
        if options.given("se") or options.examples == n or (options.sd and not options.examples):
            unfinished |= counts < n
            options = options.with_implied(examples=n)

    scores = table.numbers([score])[:, 0].astype(float)
    was_tried = np.isfinite(scores)
    for state in table.matching("state"):
        was_tried |= table.says(state, "pruned")
    n_stopped = int((unfinished & was_tried).sum())
    scores[unfinished | np.isinf(scores)] = np.nan
    if np.isnan(scores).all():
        raise InputError("No candidate has finished with a finite score.")

    measure = roles.measure_of(options, roles.measure_called(score))
    noise: Share | StandardErrors
    if options.given("sd", "se"):
        noise, independent = _standard_errors(table, options, scores, measure)
    elif measure and measure.name in _SHARES:
        noise, independent = _share(options, scores, measure)
    else:
        raise _about_noise(table, score, scores, measure)
    higher = grid.measure_or_ask(options, measure, [score], scores).higher_is_better

    notes = [f"Read {count(len(table), 'candidate')}, as {layout}, with one score each in {score}."]
    notes += [f"The {n} is {getattr(options, n)}." for n in ("sd", "se") if options.given(n)]
    if n_stopped:
        notes.append(f"Stopped or ruled out: {n_stopped:,}. These cannot win, but count as tries.")
    n_examples = options.examples or round(options.folds or 0)
    single = SingleScores(scores, higher, noise, n_examples, n_stopped)
    candidates = _candidates(table, label or roles.label_column(table), [score])
    return Reading(single, candidates, notes, independent)


def _candidates(table: UserTable, label: Columns, scores: Columns) -> CandidateNames:
    """Return each row as a candidate, named by `label`, or its settings, or else its number."""
    rows, settings = np.arange(len(table)), roles.settings_of(table, roles.SETTING)
    if label and table.is_key(*label):
        candidates = roles.named_by(table, label, rows)
        return candidates._replace(settings=settings) if any(settings) else candidates
    aside = [*scores, *table.matching(f"{UNNAMED}|{roles.SD}|{roles.SE}|state|status")]
    free = [n for n in table.names if n not in aside and not roles.sounds_like_a_result(n)]
    varied = [name for name in free if table.n_distinct(name) > 1]
    if varied and table.is_key(*varied):
        return roles.named_by_settings(table, varied, rows)
    return CandidateNames((table.frame.index + 1).tolist(), "row", settings)


def _candidate_rows(table: UserTable, score: Hashable, label: Columns) -> Bools:
    """Return which rows are candidates.

    A row without a score has failed if it has a name of its own. Otherwise it is a note, or a step
    of a log that was not scored.
    """
    if not (scored := table.filled([score])).any():
        raise InputError(f"Column {score!r} has no score. Name another with {flag('score')}.")
    label = label or roles.label_column(table.rows(scored))
    if not label or is_called(label[-1], roles.STEP):
        return scored
    is_named = table.filled(label[-1:]) & ~table.repeated(label)
    return np.asarray(scored | (is_named & table.filled(table.matching("state|status") or label)))


def _about_noise(
    table: UserTable, score: Hashable, scores: Floats, measure: roles.Measure | None
) -> Question:
    """Return the question of how noisy the scores are: by a column, their metric or their sd."""

    def n_other_words(name: Hashable) -> int:
        return len({*snake_case(name).split("_")} ^ {*snake_case(score).split("_")})

    hint = measure or roles.measure_hint(score)
    metric = hint.name if hint and roles.measure_called(hint.name) else None
    answers = []
    for kind, pattern in (("se", roles.SE), ("sd", roles.SD)):
        if columns := table.numeric(table.matching(pattern)):
            name = min(columns, key=n_other_words)
            options = {"score": score, kind: name, "metric": metric}
            answers.append(Answer(f"{name} is the {kind} of {score}", **options))

    best = np.nanmax(scores)
    if metric in _SHARES:
        answers.append(Answer(f"{score} is the {metric}", metric=metric))
    elif not (hint or answers) and 0 <= best <= 100:
        guess = "accuracy" if 0.5 < best <= 1 or best > 50 else "error_rate"
        answers.append(Answer(f"{score} is the {guess}", metric=guess))
    if len(answers) < 2:
        answers.append(Answer(f"{score} is a mean whose sd you know", sd=_SD, metric=metric))
    return Question(f"One score each does not show how noisy {score} is.", *answers)


def _standard_errors(
    table: UserTable, options: AuditOptions, scores: Floats, measure: roles.Measure | None
) -> tuple[StandardErrors, str]:
    """Return the noise that `se` or `sd` gives, and what is taken to be independent."""
    kind, other = ("sd", "se") if options.given("sd") else ("se", "sd")
    options.forbid(other, "positives", "percent", on=f"a score whose {kind} is given")
    given, scored = getattr(options, kind), np.isfinite(scores)
    spread = np.full(len(table), pd.to_numeric(str(options.sd), errors="coerce"))
    if is_column := np.isnan(spread).all():
        spread = table.numbers([table.column(given)])[:, 0]
    is_valid = np.isfinite(spread) & (spread >= 0 if is_column else spread > 0)
    if not is_valid[scored].all():
        raise InputError(f"{flag(kind)} needs a positive number by each score. {given} lacks one.")

    n, folds = _sample_size(options, kind, bool(is_column)), options.folds
    n_independent = grid.effective_count(n, options) if folds else None
    errors = spread * np.sqrt((n if kind == "se" else 1) / (n_independent or n))
    what = grid.describe_folds(n, n_independent) if folds else f"the {n:,} examples"
    limits = measure.range_of(scores) if measure else None
    return StandardErrors(errors, n if is_column or folds else None, limits), what


def _sample_size(options: AuditOptions, kind: str, is_column: bool) -> int:
    """Return the number of examples or splits behind an sd or se, or ask for it."""
    n = options.examples
    if n is None and options.folds and kind == "sd":  # Repeats shrink an se, but hardly an sd.
        n = max(2, round(options.folds))
    if n is None:
        reason = f"The {kind} needs the number of examples or folds behind it."
        if not is_column:
            raise Question(reason, Answer(examples=EXAMPLES))
        n_splits = _SPLITS if kind == "se" else None
        folds = Answer("it is over folds", examples=n_splits, folds=options.folds or grid.FOLDS)
        examples = Answer("it is over examples", examples=EXAMPLES)
        raise Question(reason, *([folds] if options.folds else [folds, examples]))
    if is_column and not options.folds and grid.MOST_PLAIN_FOLDS < n <= MOST_SPLITS:
        raise Question(
            f"Each {kind} could be over {n} examples, or over splits that share their examples.",
            Answer("it is over splits", folds=grid.FOLDS),
            Answer("it is over examples, or folds that share none", folds=n),
        )
    return n


def _share(options: AuditOptions, scores: Floats, measure: roles.Measure) -> tuple[Share, str]:
    """Return the binomial noise of a share of examples, and what is taken to be independent."""
    options.forbid("folds", on=f"one {measure.name} for each candidate, without its sd or se")
    whole, n, positives = 100 if options.percent else 1, options.examples, options.positives
    if len(outside := scores[(scores < 0) | (scores > whole)]):
        reason = f"{outside[0]:g} is no {measure.name} between 0 and {whole}."
        raise Question(reason, Answer("it is in percent", percent=True))

    reason = f"The noise of one {measure.name} depends on the examples behind it."
    if n is None:
        raise Question(reason, Answer(examples=EXAMPLES))
    if measure.name != "roc_auc":
        options.forbid("positives", on=measure.name)
        return Share(n, whole), f"the {n:,} examples behind each {measure.name}"

    if positives is None:
        raise Question(reason, Answer(positives=_POSITIVES))
    if positives >= n:
        raise InputError(f"{flag('positives')} should be fewer than the {n:,} examples.")
    # An AUC varies most if each of the smaller class ranks above all of the other or below all.
    classes = f"the {positives:,} positives and {n - positives:,} negatives behind each AUC"
    return Share(min(positives, n - positives), whole), classes
