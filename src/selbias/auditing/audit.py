"""`audit`, the entry point: read what the user gave, infer the winner's true score, and report.

A reader returns a `Reading`. Its scores go to method.py or, if each candidate has only one, to
single_scores.py. report.py puts the result into words.
"""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from selbias.arrays import Ints
from selbias.auditing.method import infer_winner
from selbias.auditing.options import AuditOptions
from selbias.auditing.readers import Reading
from selbias.auditing.readers.files import read_files
from selbias.auditing.readers.layout import read_table
from selbias.auditing.readers.programs import read_study
from selbias.auditing.readers.question import Question, read_or_ask
from selbias.auditing.readers.table import UserTable
from selbias.auditing.readers.wide import read_array
from selbias.auditing.report import Audit
from selbias.auditing.scores import Scores, tie_for_best
from selbias.auditing.single_scores import bound_winner
from selbias.errors import InputError


def audit(
    scores: Any,
    X: Any = None,  # noqa: N803
    y: Any = None,
    *,
    rows: Literal["examples", "folds", "records", "candidates"] | None = None,
    model_column: Any = None,
    example_column: Any = None,
    truth: Any = None,
    score: Any = None,
    columns: Any = None,
    ignore: Any = None,
    keep: Any = None,
    where: Mapping[Any, Any] | None = None,
    group: Any = None,
    drop: Literal["examples", "candidates"] | None = None,
    sd: Any = None,
    se: Any = None,
    examples: int | None = None,
    positives: int | None = None,
    folds: float | None = None,
    metric: str | None = None,
    positive: Any = None,
    percent: bool = False,
    higher_is_better: bool | None = None,
    workers: int | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Audit:
    """Estimate the true score of a search's winner.

    Unless a table has a known header, say what it is with `rows` or `truth`. If something is
    missing, the `InputError` shows a complete call for each way to read the table.

    Args:
        scores: An array of examples x candidates; a table of scores or predictions; a file of
            one, or a file for each candidate; one or more fitted scikit-learn searches; or an
            Optuna study.
        X, y: The data of a fitted search, to refit its candidates for a narrower interval.
        rows: What each row is. A record is one candidate's result on one example or fold.
        model_column: The column or columns that name the candidate.
        example_column: The column or columns that name the example or fold.
        truth: For predictions, the true values, or the column that holds them.
        score: The column of scores, the scorer or the objective, where there are several.
        columns: The only columns that hold candidates' scores or predictions.
        ignore: Columns to leave out.
        keep: Columns that are candidates, even if they look like something else.
        where: The value that each of these columns must have for a row to be kept.
        group: A column, or a label for each row, that joins examples which are not independent.
        drop: What to leave out when some candidates have gaps.
        sd: With one score per candidate, the standard deviation of the scores that it is the
            mean of: a number or a column.
        se: With one score per candidate, the column of standard errors.
        examples: With one score per candidate, the number of examples or splits behind each.
        positives: With one AUC per candidate, how many of those examples are positive.
        folds: For scores on splits, how many splits make one pass over the data.
        metric: What predictions are scored by, or what scores measure: "roc_auc".
        positive: The positive class, for probabilities, ranks and F1.
        percent: With one score per candidate, whether scores run from 0 to 100.
        higher_is_better: The direction of the scores, if no metric implies it.
        workers: How many processes refit a search. By default, a slow search uses all cores.
        encoding: The encoding of a file that is not UTF-8.
        sheet: The sheet to read, if an Excel workbook has several.
    """
    arguments = dict(locals())
    defaults = audit.__kwdefaults__ or {}
    given = {name: arguments[name] for name in defaults if arguments[name] is not defaults[name]}
    try:
        reading = _read(scores, X, y, AuditOptions.parse(given))
    except Question as question:
        question.arguments, question.given = _as_typed(scores, X), given
        raise question.with_traceback(None) from None
    return _infer(reading)


def _read(source: Any, features: Any, y: Any, options: AuditOptions) -> Reading:
    """Pass the source to the reader for its type: searches, files, a study, or a table."""
    if searches := _searches(source):
        from selbias.auditing.readers.fitted import read_searches  # It imports scikit-learn.

        return read_searches(searches, options, features, y)
    if features is not None or y is not None:
        raise InputError("X and y go with a fitted search. For predictions, give truth=y.")
    if paths := _paths(source):
        return read_or_ask(read_table, read_files(paths, options.encoding, options.sheet), options)
    options.forbid("encoding", "sheet", on="anything but a file")
    if hasattr(source, "trials_dataframe"):
        return read_or_ask(read_study, source, options)

    data = _frame_or_array(source, options)
    if data.ndim == 1 and options.truth is None and options.rows in (None, "candidates"):
        series = pd.Series(data)
        series = series.rename_axis([name or "candidate" for name in series.index.names])
        data = series.to_frame("score" if series.name is None else series.name)
        options = options.with_implied(rows="candidates")
    if not isinstance(data, pd.DataFrame):
        return read_or_ask(read_array, np.asarray(data), options)
    _refuse_other_order(data, options)
    return read_or_ask(read_table, UserTable.tidy(data), options)


def _listed(source: Any) -> list[Any]:
    return list(source) if isinstance(source, list | tuple) else [source]


def _paths(source: Any) -> list[Path]:
    are_paths = all(isinstance(each, str | PathLike) for each in _listed(source))
    return [Path(each) for each in _listed(source)] if are_paths else []


def _searches(source: Any) -> dict[Any, Any]:
    """Return fitted searches by their keys or their places in a list, or none for other data."""
    given = dict(source if isinstance(source, Mapping) else enumerate(_listed(source)))
    return given if all(hasattr(type(each), "get_params") for each in given.values()) else {}


def _as_typed(source: Any, features: Any) -> str:
    """Return the first arguments of the user's call, for a question to repeat."""
    if paths := [str(path) for path in _paths(source)]:
        return repr(paths[0]) if len(paths) == 1 else repr(paths) if len(paths) <= 4 else "files"
    if searches := _searches(source):
        name = "search" if len(searches) == 1 else "searches"
        return name if features is None else f"{name}, X, y"
    return "study" if hasattr(source, "trials_dataframe") else "table"


def _frame_or_array(source: Any, options: AuditOptions) -> Any:
    """Return a DataFrame or a Series if the data has names, or else an array."""
    try:
        if isinstance(source, pd.DataFrame | pd.Series):
            return source
        if hasattr(source, "to_pandas"):  # Polars, Arrow.
            return source.to_pandas()
        if isinstance(source, Mapping):
            if not any(map(pd.api.types.is_list_like, source.values())):
                return pd.Series(source)
            if options.rows == "folds":  # An unfinished candidate has fewer.
                source = {name: pd.Series(scores) for name, scores in source.items()}
            return pd.DataFrame(source)
        if isinstance(source, list) and all(isinstance(each, Mapping) for each in source):
            return pd.DataFrame(source)
        if np.ma.isMaskedArray(source):
            return np.ma.filled(source.astype(float), np.nan)
        return np.asarray(source)
    except (TypeError, ValueError) as error:
        raise InputError(f"The scores do not form a table of numbers: {error}") from None


def _refuse_other_order(frame: pd.DataFrame, options: AuditOptions) -> None:
    """Refuse a Series whose index and positions would pair it with different rows of the table."""
    for name, given in (("truth", options.truth), ("group", options.group)):
        differs = isinstance(given, pd.Series) and not given.index.equals(frame.index)
        if differs and set(given.index) == set(frame.index):
            raise InputError(
                f"{name}= has the table's index in another order. Give {name}.to_numpy() to "
                f"match rows by position, or {name}.loc[table.index] to match them by label."
            )


def _infer(reading: Reading) -> Audit:
    """Apply the method to the scores, and turn the candidates' columns into their labels."""
    scores, candidates = reading.scores, reading.candidates
    if isinstance(scores, Scores):
        found = infer_winner(scores)
        n_examples, groups = len(scores.values), scores.groups
    else:
        found = bound_winner(scores, candidates.settings)
        n_examples, groups = scores.n_examples, None

    means, distinct, close = found.means, found.distinct, found.indistinguishable
    failed = ~np.isfinite(means)
    signed = np.where(failed, -np.inf, means if scores.higher_is_better else -means)
    tied = np.flatnonzero(tie_for_best(signed))
    winner = reading.chosen if reading.chosen is not None and reading.chosen in tied else tied[0]
    signed[tied] = signed[winner]

    def ranked(positions: Ints) -> list[int]:
        return sorted(positions.tolist(), key=lambda i: (-signed[i], i != winner))

    def labels(positions: Ints) -> list[Any]:
        return [candidates.labels[i] for i in ranked(positions)]

    return Audit(
        winner=candidates.labels[winner],
        observed=float(means[winner]),
        estimate=found.estimate,
        low=found.low,
        high=found.high,
        n_examples=n_examples,
        n_candidates=len(distinct),
        n_tried=len(means),
        n_groups=None if groups is None else int(groups.max()) + 1,
        higher_is_better=scores.higher_is_better,
        tied=labels(tied) if len(tied) > 1 else [],
        indistinguishable=None if close is None else labels(close[close != winner]),
        failed=labels(np.flatnonzero(failed)),
        copies=labels(np.setdiff1d(np.flatnonzero(~failed), distinct)),
        parameters=candidates.settings[winner] if candidates.settings else {},
        ranking=[(candidates.labels[i], float(means[i])) for i in ranked(distinct)],
        notes=[*reading.notes, f"Taken as independent: {reading.independent}."],
        named_by=candidates.named_by,
        names=dict(zip(map(str, candidates.labels), candidates.names, strict=False)),
    )
