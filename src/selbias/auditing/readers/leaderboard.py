"""One score for each candidate, and its noise, which the score alone does not show."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from selbias.arrays import Bools, Floats
from selbias.auditing.options import NOISE_OPTIONS, AuditOptions, flag
from selbias.auditing.readers import Reading, candidate_rows, names
from selbias.auditing.readers.dependence import (
    FOLDS,
    MOST_PLAIN_FOLDS,
    independent_count,
    independent_folds,
)
from selbias.auditing.readers.grid import direction
from selbias.auditing.readers.names import Measure
from selbias.auditing.readers.question import Answer, Blank, Question
from selbias.auditing.readers.table import UserTable
from selbias.auditing.report import count
from selbias.auditing.single_scores import Share, SingleScores, StandardErrors
from selbias.errors import InputError

_SHARES = ("accuracy", "error_rate", "exact_match", "correct", "brier_score", "roc_auc")
"""Measures whose noise follows from the number of examples."""

MOST_SPLITS = 100
"""Up to so many "examples" behind a column of errors may be splits, so the user is asked."""

EXAMPLES = Blank("N", "the number of examples behind each score", 1000)
_SPLITS = Blank("J", "the number of splits behind each score, with all repeats", 10)
_POSITIVES = Blank("P", "how many of the examples are positive", 1)
_SD = Blank("SD", "the standard deviation of the score from one example to the next", 1)


def read_leaderboard(
    table: UserTable,
    options: AuditOptions,
    layout: str = "a row per candidate",
    measure: Measure | None = None,
    excluded: Bools | bool = False,
) -> Reading:
    """Read one score each. A program's format may name the `measure`, and rows that cannot win."""
    options.allow("one score per candidate", *NOISE_OPTIONS, "folds", "score", "model_column")
    label = table.columns(options.model_column)
    aside = table.matching(f"{names.CONTEXT}|{names.MODEL}|{names.SETTING}|{names.SD}|{names.SE}|n")
    score = candidate_rows.score_column(
        table, options, table.numeric(table.others([*aside, *label]))
    )
    rows = _rows_that_compete(table, score, label)
    unfinished = (candidate_rows.unfinished_rows(table) | excluded)[rows]
    table = table.rows(rows)
    scores = table.numbers([score])[:, 0].astype(float)
    for name in table.numeric(table.matching("n")):
        counts = table.numbers([name])[:, 0].astype(float)
        n = int(counts.max(where=np.isfinite(counts), initial=2))
        if options.given("se") or n == (options.examples or (options.given("sd") and n)):
            unfinished |= counts < n
            options = options.told(examples=n)
    was_tried = np.isfinite(scores)
    for state in table.matching("state"):
        was_tried |= table.says(state, "pruned")
    n_stopped = int((unfinished & was_tried).sum())
    scores[unfinished | np.isinf(scores)] = np.nan
    if not np.isfinite(scores).any():
        raise InputError("No candidate has finished with a finite score.")

    measure = names.measure_of(options.metric, measure or names.measure_called(score))
    noise: Share | StandardErrors
    if options.given("sd", "se"):
        noise, independent = _standard_errors(table, options, scores, measure)
    elif measure and measure.name in _SHARES:
        noise, independent = _share(options, scores, measure)
    else:
        raise _about_noise(table, score, scores, measure)
    higher = direction(options, measure, [score], scores)

    notes = [f"Read {count(len(table), 'candidate')}, as {layout}, with one score each in {score}."]
    notes += [f"The {n} is {getattr(options, n)}." for n in ("sd", "se") if options.given(n)]
    if n_stopped:
        notes.append(f"Stopped or ruled out: {n_stopped:,}. These cannot win, but count as tries.")
    n_examples = options.examples or round(options.folds or 0)
    single = SingleScores(scores, higher, noise, n_examples, n_stopped)
    named = candidate_rows.row_candidates(
        table, label or candidate_rows.label_column(table), [score]
    )
    return Reading(single, named, notes, independent)


def _rows_that_compete(table: UserTable, score: Hashable, label: list[Hashable]) -> Bools:
    """The rows that are candidates.

    A row without a score has failed if it has a name of its own. Otherwise it is a note, or a step
    of a log that was not scored.
    """
    if not (scored := table.filled([score])).any():
        raise InputError(f"Column {score!r} has no score. Name another with {flag('score')}.")
    label = label or candidate_rows.label_column(table.rows(scored))
    if not label or names.is_called(label[-1], names.STEP):
        return scored
    is_named = table.filled(label[-1:]) & ~table.repeated(label)
    return np.asarray(scored | (is_named & table.filled(table.matching("state|status") or label)))


def _about_noise(
    table: UserTable, score: Hashable, scores: Floats, measure: Measure | None
) -> Question:
    """Ask how noisy the scores are: by a column that says so, by their metric, or by their sd."""

    def unlikeness(name: Hashable) -> int:
        return len({*names.plain(name).split("_")} ^ {*names.plain(score).split("_")})

    hint = measure or names.measure_hint(score)
    metric = {"metric": hint.name} if hint and names.measure_called(hint.name) else {}
    answers = [
        Answer(f"{name} is the {kind} of {score}", **{"score": score, kind: name}, **metric)
        for kind, pattern in (("se", names.SE), ("sd", names.SD))
        for name in sorted(table.numeric(table.matching(pattern)), key=unlikeness)[:1]
    ]
    best = scores[np.isfinite(scores)].max()
    if not (hint or answers) and 0 <= best <= 100:
        share = best if best <= 1 else best / 100
        hint = names.measure_called("accuracy" if share > 0.5 else "error_rate")
    if hint and hint.name in _SHARES:
        answers.append(Answer(f"{score} is the {hint.name}", metric=hint.name))
        metric = {}
    if len(answers) < 2:
        answers.append(Answer(f"{score} is a mean whose sd you know", sd=_SD, **metric))
    return Question(f"One score each does not show how noisy {score} is.", *answers)


def _standard_errors(
    table: UserTable, options: AuditOptions, scores: Floats, measure: Measure | None
) -> tuple[StandardErrors, str]:
    """The noise from `se` or `sd`, and what is taken to be independent."""
    kind, other = ("sd", "se") if options.given("sd") else ("se", "sd")
    options.forbid(f"a score whose {kind} is given", other, "positives", "percent")
    given, scored = getattr(options, kind), np.isfinite(scores)
    number = pd.to_numeric(str(given), errors="coerce") if kind == "sd" else np.nan
    is_column = np.isnan(number)
    spread = (
        table.numbers([table.column(given)])[:, 0] if is_column else np.full(len(table), number)
    )
    is_valid = np.isfinite(spread) & (spread >= 0 if is_column else spread > 0)
    if not is_valid[scored].all():
        raise InputError(f"{flag(kind)} needs a positive number by each score. {given} lacks one.")

    # Repeats hardly change an sd, but they shrink a standard error, so that needs their number.
    n = options.examples or (max(2, round(options.folds)) if options.folds and kind == "sd" else 0)
    if not n:
        n_splits = _SPLITS if kind == "se" else None
        over_folds = Answer("it is over folds", examples=n_splits, folds=options.folds or FOLDS)
        over_examples = Answer("it is over examples", examples=EXAMPLES)
        answers = [over_folds] if options.folds else [over_folds, over_examples]
        reason = f"The {kind} needs the number of examples or folds behind it."
        raise Question(reason, *(answers if is_column else [Answer(examples=EXAMPLES)]))
    if is_column and not options.folds and MOST_PLAIN_FOLDS < n <= MOST_SPLITS:
        raise Question(
            f"Each {kind} could be over {n} examples, or over splits that share their examples.",
            Answer("it is over splits", folds=FOLDS),
            Answer("it is over examples, or folds that share none", folds=n),
        )
    n_independent = independent_count(n, options.folds or n)
    errors = spread * np.sqrt((n if kind == "se" else 1) / (n_independent or n))
    what = independent_folds(n, n_independent) if options.folds else f"the {n:,} examples"
    if not (is_column or options.folds):
        return StandardErrors(errors, None), what
    if measure and (scores == scores.clip(*measure.limits))[scored].all():
        return StandardErrors(errors, n, measure.limits), what
    return StandardErrors(errors, n), what


def _share(options: AuditOptions, scores: Floats, measure: Measure) -> tuple[Share, str]:
    """The noise of a share of examples, and what is taken to be independent."""
    options.forbid(f"one {measure.name} for each candidate, without its sd or se", "folds")
    whole, n, positives = 100 if options.percent else 1, options.examples, options.positives
    if len(outside := scores[np.isfinite(scores) & ((scores < 0) | (scores > whole))]):
        reason = f"{outside[0]:g} is no {measure.name} between 0 and {whole}."
        raise Question(reason, Answer("it is in percent", percent=True))
    reason = f"The noise of one {measure.name} depends on the examples behind it."
    if n is None:
        raise Question(reason, Answer(examples=EXAMPLES))
    if measure.name != "roc_auc":
        options.forbid(measure.name, "positives")
        return Share(n, whole), f"the {n:,} examples behind each {measure.name}"
    if positives is None:
        raise Question(reason, Answer(positives=_POSITIVES))
    if positives >= n:
        raise InputError(f"{flag('positives')} should be fewer than the {n:,} examples.")
    # An AUC varies most if each of the smaller class ranks above all of the other or below all.
    classes = f"the {positives:,} positives and {n - positives:,} negatives behind each AUC"
    return Share(min(positives, n - positives), whole), classes
