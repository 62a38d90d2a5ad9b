"""Scores on each example, computed from predictions and the truth."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from selbias.arrays import Floats, Ints
from selbias.auditing.metrics import Metric, RowValues
from selbias.auditing.options import flag
from selbias.auditing.readers.question import Answer, Question
from selbias.auditing.report import listing
from selbias.auditing.scores import Scores
from selbias.errors import InputError

POSITIVE = flag("positive")

BINARY_METRICS = ("f1", "roc_auc", "log_loss", "brier_score")

MIN_CLASS_SIZE = {"labels": 5, "ranks": 5, "probabilities": 10}
"""With fewer examples of a class, the interval misses too often, for any metric but accuracy."""

OPEN_ENDED = 5
"""With fewer examples to a label, the truth holds free answers, and a wrong one may be anything."""

BATCH = 2**19
"""The number of predictions scored at once, which bounds the working memory."""


class Target(NamedTuple):
    """The true values, in the form that a metric takes."""

    metric: Metric
    values: Any
    """Amounts, or each example's index in `classes`."""
    classes: list[Any]
    """The labels, if the metric is one of classes. Of two, the positive one comes last."""

    @classmethod
    def of(cls, metric: Metric, truth: Any, positive: Any, *, binary: bool) -> Self:
        """Encode the truth, or raise if the metric or its interval would not hold on it."""
        if metric.takes == "numbers":
            amounts = _as_numbers(truth, "The truth", metric).astype(float)
            if not np.isfinite(amounts).all():
                raise InputError("The truth has an infinite value. Leave that example out.")
            if metric.name == "r2" and min((amounts != each).sum() for each in amounts[:2]) < 2:
                raise InputError("The truth hardly varies, so r2 is undefined. Use rmse.")
            return cls(metric, amounts, [])

        classes = _classes(truth, positive)
        if binary and len(classes) > 2:
            raise InputError(
                f"{metric.name} takes two classes, and the truth has {len(classes):,}: "
                f"{listing(classes)}. Audit predicted labels by accuracy or f1_macro, or give "
                "each example's loss as its score."
            )
        target = cls(metric, encode(truth, classes), classes)
        if metric.name != "accuracy":
            _check_class_sizes(target)
        return target


def score_predictions(
    predictions: Any, truth: Any, metric: Metric, positive: Any = None, names: Sequence[Any] = ()
) -> tuple[Scores, list[str]]:
    """Return the scores of predictions `(n_examples, n_candidates)`, and notes for the report.

    A candidate with a gap has failed. `names` are the candidates' labels, for messages.
    """
    predictions, is_binary = np.asarray(predictions), metric.name in BINARY_METRICS
    n_examples, n_candidates = predictions.shape
    if positive is not None and not is_binary:
        raise InputError(f"{POSITIVE} has no effect on {metric.name}. Leave it out.")
    target = Target.of(metric, one_per_example(truth, n_examples), positive, binary=is_binary)
    guessed_positive = is_binary and positive is None and target.classes[1] != 1
    if guessed_positive and metric.name == "f1":
        raise _which_positive(f"f1 needs {POSITIVE}: one of {listing(target.classes)}.", target)
    are_several = predictions.dtype.kind == "f" and n_candidates > 1
    if are_several and np.allclose(predictions[:100].clip(-1, 2).sum(axis=1), 1, atol=0.01):
        raise InputError(
            "The columns add up to 1, as one model's probabilities of each class do. Give one "
            "column for each candidate: its predicted label, or its probability of one class."
        )

    names = names or range(n_candidates)
    values, biases = np.empty((n_examples, n_candidates)), np.empty(n_candidates)
    width = max(8, BATCH // n_examples)
    for start in range(0, n_candidates, width):
        batch = slice(start, start + width)
        rows = _score(np.ascontiguousarray(predictions[:, batch].T), target, names[batch])
        values[:, batch], biases[batch] = rows.values.T, rows.bias
    if metric.takes == "labels":
        _refuse_stray_text(predictions, target)
    if guessed_positive:
        _refuse_other_positive(predictions, target)

    notes = [f"Predictions are scored by {metric.name}."]
    if is_binary:
        notes.append(f"The positive class is {target.classes[1]!r}.")
    winner = np.nan_to_num(metric.sign * values.mean(axis=0), nan=-np.inf).argmax()
    bias = metric.sign * biases[winner]
    scores = Scores(values, metric.higher_is_better, metric.limits)
    size, margins = metric.mistake_size(target.values), (max(0, bias), max(0, -bias))
    return replace(scores, mistake_size=size, extra_margins=margins), notes


def one_per_example(truth: Any, n_examples: int) -> Any:
    """Return the truth as a flat array, or raise if an example has no value or several."""
    truth = np.asarray(truth)
    if truth.shape not in [(n_examples,), (n_examples, 1)]:
        raise InputError(
            f"The truth has shape {truth.shape}. Give one value for each of the {n_examples:,} "
            "examples, in their order."
        )
    if n_gaps := pd.isna(truth).sum():
        raise InputError(f"The truth is missing for {n_gaps:,} of the examples. Leave those out.")
    return truth.ravel()


def encode(labels: Any, classes: list[Any]) -> Ints:
    """Return each label's index in `classes`. A label that they lack gets a further index."""
    codes, distinct = pd.factorize(labels)
    index = {label: i for i, label in enumerate(classes)}
    indices = [index.setdefault(_canonical(label), len(index)) for label in distinct.tolist()]
    return np.asarray(np.take([*indices, 0], codes))  # A gap, at -1, fails its candidate anyway.


def _score(predicted: Any, target: Target, names: Sequence[Any]) -> RowValues:
    """Score predictions `(n_candidates, n_examples)`, with NaN for a candidate with a gap."""
    metric = target.metric
    if metric.takes == "labels":
        failed = pd.isna(predicted).any(axis=1)
        pairs = zip(predicted, names, strict=True)
        predicted = np.array([_as_classes(labels, name, target) for labels, name in pairs])
    else:
        predicted = _as_numbers(predicted, "A prediction", metric)
        failed = ~np.isfinite(predicted).all(axis=1)
        predicted = np.where(failed[:, None], 0, predicted)
    if metric.takes == "probabilities":
        for name in compress(names, ((predicted < 0) | (predicted > 1)).any(axis=1)):
            raise InputError(
                f"Candidate {name!r} has values outside 0 to 1, and {metric.name} takes "
                "probabilities. Convert them, or use roc_auc, which takes any ranking."
            )
    with np.errstate(over="ignore", invalid="ignore"):  # A candidate that diverges has failed.
        rows = metric.function(predicted, target.values)
    rows.values[failed] = np.nan
    return rows


def _as_classes(labels: Any, name: Any, target: Target) -> Ints:
    """Encode one candidate's labels, or raise if they look like another coding than the truth's."""
    encoded, n_classes = encode(labels, target.classes), len(target.classes)
    is_unknown, class_size = encoded >= n_classes, len(labels) / n_classes
    unknown = [_canonical(label) for label in pd.unique(labels[is_unknown]).tolist()]
    if class_size < OPEN_ENDED:
        is_other_coding = bool(is_unknown.all())
    else:
        has_fractions = float in map(type, unknown) and str not in map(type, target.classes)
        lacks_a_class = not np.bincount(encoded, minlength=n_classes)[:n_classes].all()
        renames_a_class = lacks_a_class and is_unknown.sum() > class_size / 2
        is_other_coding = has_fractions or renames_a_class or is_unknown.mean() > 0.5
    if is_other_coding:
        raise InputError(
            f"Candidate {name!r} predicts {listing(unknown)}, but the truth has "
            f"{listing(target.classes)}. {target.metric.name} takes labels, written as in the "
            "truth. For probabilities use roc_auc or log_loss, and for amounts rmse. If it is not "
            "a candidate, leave it out with --ignore (ignore= in Python)."
        )
    return encoded


def _as_numbers(values: Any, what: str, metric: Metric) -> Floats:
    if values.dtype.kind in "fiub":  # Log loss clips floats at their own precision.
        return np.asarray(values, None if values.dtype.kind == "f" else float)
    try:
        return np.where(pd.isna(values), np.nan, values.astype(object)).astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{what} is not a number ({error}), and {metric.name} takes {metric.takes}. "
            "For labels, use accuracy, balanced_accuracy, f1 or f1_macro."
        ) from None


def _classes(truth: Any, positive: Any) -> list[Any]:
    """Return the truth's labels in order, or raise if two, such as "1.1" and "1.10", may be one."""
    labels, spellings = pd.unique(truth).tolist(), dict[Any, str]()
    for label in (label for label in labels if isinstance(label, str)):
        first = spellings.setdefault(_canonical(label), label)
        if first.strip().casefold() != label.strip().casefold():
            raise InputError(
                f"The truth has both {first!r} and {label!r}. Write them alike if they are "
                "one class, or start each label with a letter if they are two."
            )
    classes = sorted(set(map(_canonical, labels)), key=lambda each: (isinstance(each, str), each))
    if positive is not None:
        if _canonical(positive) not in classes:
            raise InputError(f"{POSITIVE} is {positive!r}, but the truth has {listing(classes)}.")
        classes.sort(key=lambda each: each == _canonical(positive))
    return classes


def _canonical(label: Any) -> Any:
    """Return one form for a label, however a file stored it: 1, 1.0, "1" and True are the same."""
    text = str(label).strip()
    if text.casefold() in ("true", "false"):
        return int(text.casefold() == "true")
    if text.removeprefix("-").isdecimal():
        return int(text)
    try:
        number = float(text)
    except ValueError:
        return text
    return int(number) if number.is_integer() else number if np.isfinite(number) else text


def _check_class_sizes(target: Target) -> None:
    metric, sizes = target.metric, np.bincount(target.values)
    if len(sizes) == 1:
        raise InputError(f"The truth has one class. {metric.name} needs examples of another.")
    if sizes.min() < (least := MIN_CLASS_SIZE[metric.takes]):
        raise InputError(
            f"Class {target.classes[sizes.argmin()]!r} has only {sizes.min()} of the "
            f"examples. An interval for {metric.name} would miss too often with fewer than "
            f"{least} in a class. Add examples, merge rare classes, or audit accuracy."
        )


def _refuse_stray_text(predictions: Any, target: Target) -> None:
    """Refuse text in the truth that is no class: among numbers, or an NA that none predicts."""
    for label in (label for label in target.classes if isinstance(label, str)):
        is_gap = label.casefold() in ("na", "n/a", "#n/a", "nan")
        if predictions.dtype.kind in "fiub" or (is_gap and label not in predictions.astype(str)):
            raise InputError(
                f"The truth holds {label!r}, which no candidate predicts. Correct it, or empty "
                "the cell to leave the example out."
            )


def _refuse_other_positive(predictions: Any, target: Target) -> None:
    """Refuse predictions that favour the first class: as in scikit-learn, the last is positive."""
    ranks = _as_numbers(predictions, "A prediction", target.metric)
    with np.errstate(over="ignore", invalid="ignore"):
        negatives, positives = (ranks[target.values == side].mean(axis=0) for side in (0, 1))
    if (positives < negatives).sum() > (positives > negatives).sum():
        first, second = target.classes
        reason = f"Most candidates give higher values to {first!r} than to {second!r}."
        raise _which_positive(f"{reason} Say which class they predict with {POSITIVE}.", target)


def _which_positive(reason: str, target: Target) -> Question:
    answers = (Answer(f"{each} is the positive class", positive=each) for each in target.classes)
    return Question(reason, *answers)
