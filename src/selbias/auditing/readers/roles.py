"""The usual names of columns, and the role that each suggests: a label, a setting or the score.

Only the exact name of a measure decides anything. Other names fill in suggestions, raise questions,
and find a lone column of scores or of labels.
"""

import ast
import re
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from selbias.arrays import Bools, Floats, Ints
from selbias.auditing.metrics import METRICS, SHARE, find_metric
from selbias.auditing.options import AuditOptions
from selbias.auditing.readers import CandidateNames
from selbias.auditing.readers.question import which_one
from selbias.auditing.readers.table import FILE, UNNAMED, Columns, UserTable, is_called, snake_case
from selbias.auditing.report import describe_settings, listing
from selbias.errors import choose

_ID = r"(_?(id|idx|index|name|key|no|num|number))?"
MODEL = rf"(model|candidate|system|config(uration)?|method|estimator|algorithm|trial|run){_ID}"
STEP = r"epoch|(global_)?step|checkpoint|iteration"
EXAMPLE = rf"(example|sample|item|instance|question|doc|document|row|case|problem|prompt){_ID}"
SPLIT = rf"((cv_)?(fold|split)|repeat|repetition|rep|resample|seed){_ID}"
ONE_SPLIT = r"(.*_)?(fold|split|cv|repeat|resample|bootstrap)_?\d+(_.*)?"  # As in Fold03.Rep1.
ID = rf"(.*_)?(id|idx|index|uid|uuid)|qid|no|nr|number|{UNNAMED}|"
ROW_ID = r"id|idx|index|qid|uid"
GROUP = rf"(group|cluster|patient|user){_ID}"
CONTEXT = rf"{ID}|{EXAMPLE}|{SPLIT}|{GROUP}|{STEP}|(subject|task){_ID}|(fit|score)_time"
"""Columns that say where a score comes from."""

TRUTH = r"(.*_)?(labels?|class|target|gold|truth|true|actual|obs|observed|outcome)|y(_test|_val)?"
PREDICTION = r"(.*_)?(preds?|predicted|predictions?|proba?|probability)(_.*)?"
SD = r"(.*_)?(sd|std|stdev|std_?dev)(?!_err)(_.*)?"
SE = r"(.*_)?(se|sem|std_?err(or)?)(_.*)?"
HELD_OUT = r"(.*_)?(val|valid|validation|eval|dev|cv)(_.*)?"
SETTING = r"(params?|config)_.+"

_SCORE = r"(.*_)?(score|values?|mean|objective|estimate)(_.*)?"
_GAIN = r"reward|success|passed|precision|recall|pr_auc|auc_pr|bleu|rouge\w*|dice|iou|ndcg"
_LOSS = r"losses|errors?|err|wrong|incorrect|r?msle|s?mape|nll|perplexity|ppl|[cw]er|cost|latency"


class Measure(NamedTuple):
    """What a score measures: a metric, or a quantity such as a loss."""

    name: str
    higher_is_better: bool
    limits: tuple[float, float] | None = None

    def range_of(self, scores: Floats) -> tuple[float, float] | None:
        """Return the limits, unless these scores lie outside them, as percentages do."""
        fits = self.limits and not ((scores < self.limits[0]) | (scores > self.limits[1])).any()
        return self.limits if fits else None


_MEASURES = {
    **{name: Measure(name, each.higher_is_better, each.limits) for name, each in METRICS.items()},
    "error_rate": Measure("error_rate", False, SHARE),
    "exact_match": Measure("exact_match", True, SHARE),
    "correct": Measure("correct", True, SHARE),
    "loss": Measure("loss", False),
}


def measure_called(name: Hashable) -> Measure | None:
    """Return the measure of exactly this name. As in scikit-learn, `neg_` negates a loss."""
    text = snake_case(name)
    if text.startswith("neg_") and (loss := measure_called(text.removeprefix("neg_"))):
        return Measure(f"neg_{loss.name}", True, loss.limits and (-loss.limits[1], -loss.limits[0]))
    metric = find_metric(text)
    return _MEASURES.get(metric.name if metric else text)


def measure_of(options: AuditOptions, otherwise: Measure | None) -> Measure | None:
    """Return the measure that the user named as `metric`, if any. An unknown one is refused."""
    if options.metric is None:
        return otherwise
    return measure_called(options.metric) or _MEASURES[choose("metric", options.metric, _MEASURES)]


@lru_cache(maxsize=2**16, typed=True)
def measure_hint(name: Hashable) -> Measure | None:
    """Return the measure in the longest phrase of a name: accuracy for `best_val_acc`."""
    words = snake_case(name).split("_")
    for length in range(min(5, len(words)), 0, -1):
        for start in range(len(words) - length + 1):
            phrase = "_".join(words[start : start + length])
            if re.fullmatch(f"{_GAIN}|{_LOSS}", phrase):
                return Measure(phrase, bool(re.fullmatch(_GAIN, phrase)))
            if measure := measure_called(phrase):
                return measure
    return None


def sounds_like_a_score(name: Hashable) -> bool:
    if is_called(name, rf"{SD}|{SE}|{SETTING}|(.*_)?(rank|attrs)(_.*)?"):
        return False
    return bool(measure_hint(name)) or is_called(name, _SCORE)


def sounds_like_a_result(name: Hashable) -> bool:
    return sounds_like_a_score(name) or is_called(name, f"{PREDICTION}|{TRUTH}")


def preferring(names: Columns, test: Callable[[Hashable], Any]) -> Columns:
    """Return the names that pass a test, or all of them if none does."""
    return list(filter(test, names)) or names


def score_column(table: UserTable, options: AuditOptions, choices: Columns) -> Hashable:
    """Return the column that the user named, or else the only one of `choices` that can be meant.

    Part of a name, as in `val_acc`, singles out a column only if it is the user's metric. A score
    on the training data is never taken unasked.
    """
    if options.score is not None:
        return table.column(options.score)
    wanted = measure_called(options.metric)
    likely = preferring(choices, sounds_like_a_score)
    if len(likely) == 1:
        (name,) = likely
        is_clear = len(choices) == 1 or measure_hint(name) in (None, wanted or measure_called(name))
        if is_clear and not is_called(name, r"(.*_)?train(ing)?(_.*)?"):
            return name
        likely = choices[choices.index(name) :]  # Settings tend to come before results.

    if wanted:
        likely = [name for name in likely if measure_called(name) in (None, wanted)] or choices
        likely = preferring(likely, lambda name: measure_hint(name) == wanted)
    likely = preferring(likely, lambda name: is_called(name, HELD_OUT))
    reason = f"Which column holds the validation scores ({listing(choices) or 'none can'})?"
    raise which_one(reason, "score", likely[:8])


def split_columns(table: UserTable) -> Columns:
    """Return the columns that name a fold or a repeat, by their own name or their first cell."""
    first_row = [str(cell)[:40] for cell in table.frame.iloc[0]]
    return [
        name
        for name, cell in zip(table.names, first_row, strict=True)
        if is_called(cell, ONE_SPLIT)
        or (is_called(name, SPLIT) and re.search(r"\d", cell))  # Not split=test.
    ]


def label_column(table: UserTable) -> Columns:
    """Return the column that gives each row a candidate's name of its own, if there is one.

    Of several files, the file's name is part of the label.
    """
    row_keys = [*split_columns(table), *table.matching(EXAMPLE)]
    row_numbers = table.numeric(table.matching(UNNAMED))
    free = table.others([*row_keys, *row_numbers, *table.matching(SETTING)])
    patterns = r"(.*_)?(run|team|model|trial)_name|name", MODEL, "number", STEP
    choices = [name for pattern in patterns for name in free if is_called(name, pattern)]
    if not (choices or row_keys):  # Beside those, a unique column may only number the rows.
        choices = [name for name in free[:20] if not table.numeric([name])]
        choices += [name for name in free if is_called(name, ID)]

    files: Columns = [FILE] if table.files else []
    for label in [files, *([*files, name] for name in choices)]:
        if label and table.is_key(*label) and not table.labels(label[-1]).hasnans:
            return label
    return []


def unfinished_rows(table: UserTable) -> Bools:
    """Return which rows have a `state` or `status` that says that they did not finish."""
    for state in table.matching("state|status"):
        finished = table.says(state, r"(^|\.)(completed?|finished|terminated|ok|succe\w+|done)$")
        if finished.any():
            return ~finished
        return table.says(state, r"fail|error|crash|kill|prune|running|pending|waiting|preempt")
    return np.zeros(len(table), bool)


def named_by(table: UserTable, columns: Columns, rows: Ints) -> CandidateNames:
    """Return the candidates of these rows, named by one column's cells or by several settings."""
    if len(columns) > 1:
        return named_by_settings(table, columns, rows)
    labels = table.labels(columns[0]).iloc[rows]
    noun = "trial" if is_called(columns[0], "number") else str(columns[0])
    return CandidateNames(labels.tolist(), noun if labels.dtype.kind in "iuf" else None)


def named_by_settings(table: UserTable, columns: Columns, rows: Ints) -> CandidateNames:
    """Return the candidates of these rows, with names such as "alpha=0.1, depth=3"."""
    settings = _by_row({str(name): table.labels(name).iloc[rows] for name in columns})
    return CandidateNames(list(map(describe_settings, settings)), settings=settings)


def settings_of(table: UserTable, pattern: str) -> list[dict[str, Any]]:
    """Return each row's settings, from a column `params` or else from the columns that match.

    Only the dictionaries in `params` tell `1.0` from `1`, and a setting of `None` from no setting.
    """
    for name in table.matching("params"):
        with suppress(SyntaxError, ValueError, TypeError):  # Not every setting is a literal.
            return [_dictionary(cell) for cell in table.frame[name]]
    prefix = re.compile(r"(?i)^(params?|config)[_\W]")
    columns = {prefix.sub("", str(name)): table.frame[name] for name in table.matching(pattern)}
    return _by_row(columns) or [{} for _ in range(len(table))]


def _by_row(columns: dict[str, "pd.Series[Any]"]) -> list[dict[str, Any]]:
    """Return a dictionary for each row, of its cells that are filled."""
    return [
        {name: cell for name, cell in zip(columns, row, strict=True) if pd.isna(cell) is not True}
        for row in zip(*(column.tolist() for column in columns.values()), strict=True)
    ]


def _dictionary(cell: Any) -> dict[str, Any]:
    """Parse a cell of `params`. In a file, NumPy's numbers are written as `np.float64(0.1)`."""
    if isinstance(cell, str):
        cell = ast.literal_eval(re.sub(r"\bnp\.\w+\(", "(", cell.strip()))
    return dict(cell)
