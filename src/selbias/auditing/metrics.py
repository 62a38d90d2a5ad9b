"""Each metric as a value for each example, whose mean is the metric.

A metric that is a mean has such values already. Any other gets its jackknife pseudo-values: the
metric, plus n - 1 times the amount by which leaving that example out lowers it. They vary as
independent scores would, and all of them cost one pass or one sort.

Each metric's function takes predictions `(n_candidates, n_examples)` and the truth
`(n_examples,)`. Classes are numbered from 0, and of two the positive is 1.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from selbias.arrays import Floats, Ints
from selbias.errors import choose

SHARE, LOSS = (0.0, 1.0), (0.0, np.inf)


class RowValues(NamedTuple):
    """Some candidates' values on each example, whose means are their scores."""

    values: Floats
    """`(n_candidates, n_examples)`."""
    bias: Floats
    """`(n_candidates,)`: how far the metric on so few examples tends to exceed that on many."""


class Metric(NamedTuple):
    """A metric that predictions can be scored by."""

    function: Callable[[Any, Any], RowValues]
    higher_is_better: bool
    limits: tuple[float, float]
    takes: Literal["labels", "ranks", "probabilities", "numbers"]
    """What a prediction is. Ranks are any numbers that are higher for the positive class."""
    aliases: Sequence[str]

    @property
    def name(self) -> str:
        """The name in scikit-learn, without `neg_`."""
        return self.function.__name__

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    def signed(self, predicted: Any, truth: Any) -> RowValues:
        """Return the values with the sign of scikit-learn's scorers, which negate a loss."""
        values, bias = self.function(predicted, truth)
        return RowValues(self.sign * values, self.sign * bias)

    def mistake_size(self, truth: Any) -> float:
        """Return about how far one bad mistake on a class would move this metric.

        A good candidate may have made none, above all on a rare class, and its values then vary
        too little. Accuracy needs no allowance, since a mistake on any class counts the same.
        """
        if self.takes == "numbers":
            return 0
        sizes, n = np.bincount(truth), len(truth)
        match self.name:
            case "balanced_accuracy" | "f1_macro":  # The rarest class is missed.
                return float(1 / (len(sizes) * sizes.min()))
            case "f1":  # A positive is missed.
                return float(1 / (2 * sizes[1]))
            case "roc_auc":  # One of the rarer class falls behind a quarter of the other.
                return float(1 / (4 * sizes.min()))
            case "brier_score":  # The true class gets a chance of about 0.3.
                return 1 / (2 * n)
            case "log_loss":  # The true class gets a chance of one in the root of n.
                return float(np.log(n) / (2 * n))
        return 0


def accuracy(predicted: Ints, truth: Ints) -> RowValues:
    return _mean_of(predicted == truth)


def balanced_accuracy(predicted: Ints, truth: Ints) -> RowValues:
    sizes, right = np.bincount(truth), predicted == truth
    recalls = _count_by_class(truth, len(sizes), right) / np.maximum(sizes, 1)
    n_classes = np.count_nonzero(sizes)
    drops = (right - recalls[:, truth]) / (n_classes * np.maximum(sizes - 1, 1))[truth]
    return _pseudo_values(recalls.sum(axis=1) / n_classes, drops)


def f1(predicted: Ints, truth: Ints) -> RowValues:
    called = (predicted == 1).astype(int)
    hits, mentions = called * truth, called + truth
    n_hits, n_mentions = hits.sum(axis=1, keepdims=True), mentions.sum(axis=1, keepdims=True)
    metric = _f1(n_hits, n_mentions)
    return _pseudo_values(metric[:, 0], metric - _f1(n_hits - hits, n_mentions - mentions))


def f1_macro(predicted: Ints, truth: Ints) -> RowValues:
    """The mean F1 of the classes that occur in the truth or in the candidate's predictions."""
    n_classes, right = max(predicted.max(), truth.max()) + 1, predicted == truth
    hits = _count_by_class(truth, n_classes, right)
    sizes = np.bincount(truth, minlength=n_classes)
    mentions = sizes + _count_by_class(predicted, n_classes, np.ones(right.shape))
    by_class = _f1(hits, mentions)
    less_a_hit = by_class - _f1(hits - 1, mentions - 2)
    less_a_mistake = by_class - _f1(hits, mentions - 1)
    # A mistake counts against two classes: the true one and the predicted one.
    mistakes = less_a_mistake[:, truth] + np.take_along_axis(less_a_mistake, predicted, axis=1)
    n_present = np.count_nonzero(mentions, axis=1, keepdims=True)
    drops = np.where(right, less_a_hit[:, truth], mistakes) / n_present
    return _pseudo_values(by_class.sum(axis=1) / n_present[:, 0], drops)


def roc_auc(predicted: Floats, truth: Ints) -> RowValues:
    sizes = np.bincount(truth)
    placements = np.array([_placements(ranks, truth) for ranks in predicted])
    metric = placements @ truth / sizes[1]
    return _pseudo_values(metric, (placements - metric[:, None]) / (sizes - 1)[truth])


def log_loss(predicted: Floats, truth: Ints) -> RowValues:
    """Log loss, from the positive class's probability or, along a third axis, every class's."""
    if predicted.ndim == 2:
        chance = np.where(truth == 1, predicted, 1 - predicted)
    else:
        chance = predicted[:, np.arange(len(truth)), truth]
    least = np.finfo(chance.dtype).eps  # As scikit-learn clips.
    return _mean_of(-np.log(np.clip(chance, least, 1 - least), dtype=float))


def brier_score(predicted: Floats, truth: Ints) -> RowValues:
    return mean_squared_error(predicted, truth.astype(float))


def mean_squared_error(predicted: Floats, truth: Floats) -> RowValues:
    return _mean_of(np.square(predicted - truth))


def mean_absolute_error(predicted: Floats, truth: Floats) -> RowValues:
    return _mean_of(np.abs(predicted - truth))


def root_mean_squared_error(predicted: Floats, truth: Floats) -> RowValues:
    squares, n = np.square(predicted - truth), len(truth)
    totals = squares.sum(axis=1, keepdims=True)
    metric = np.sqrt(totals / n)
    return _pseudo_values(metric[:, 0], metric - np.sqrt((totals - squares) / (n - 1)))


def r2(predicted: Floats, truth: Floats) -> RowValues:
    squares, n = np.square(predicted - truth), len(truth)
    totals, variation = squares.sum(axis=1, keepdims=True), np.square(truth - truth.mean())
    unexplained = totals / variation.sum()
    without = (totals - squares) / (variation.sum() - variation * n / (n - 1))
    return _pseudo_values(1 - unexplained[:, 0], without - unexplained)


def _mean_of(values: np.ndarray) -> RowValues:
    return RowValues(np.asarray(values, float), np.zeros(len(values)))


def _pseudo_values(metric: Floats, drops: Floats) -> RowValues:
    """Return the jackknife's pseudo-values, given how far `metric` falls without each example."""
    influence = (drops.shape[1] - 1) * drops
    bias = -influence.mean(axis=1)
    return RowValues(influence + (metric + bias)[:, None], bias)


def _count_by_class(classes: Ints, n_classes: int, counted: np.ndarray) -> Floats:
    """Return the sum of `counted` over each class's examples: `(n_candidates, n_classes)`."""
    cells = classes + n_classes * np.arange(len(counted))[:, None]
    counts = np.bincount(cells.ravel(), counted.ravel(), len(counted) * n_classes)
    return np.asarray(counts, float).reshape(-1, n_classes)


def _f1(hits: np.ndarray, mentions: np.ndarray) -> Floats:
    """Return F1, or 0 if undefined. `mentions` counts a class in the truth and the predictions."""
    return np.asarray(2 * np.maximum(hits, 0) / np.maximum(mentions, 1))


def _placements(ranks: Floats, truth: Ints) -> Floats:
    """Return the share of the other class that each example is in order with. Ties count half."""
    distinct, level = np.unique(ranks, return_inverse=True)
    cell = 2 * level + truth
    negatives, positives = np.bincount(cell, minlength=2 * len(distinct)).reshape(-1, 2).T
    positives_above = 1 - (positives.cumsum() - positives / 2) / positives.sum()
    negatives_below = (negatives.cumsum() - negatives / 2) / negatives.sum()
    return np.asarray(np.column_stack([positives_above, negatives_below]).ravel()[cell])


_LOG_LOSSES = ["cross_entropy", "binary_crossentropy", "binary_logloss"]
METRICS = {
    metric.name: metric
    for metric in [
        Metric(accuracy, True, SHARE, "labels", ["acc"]),
        Metric(balanced_accuracy, True, SHARE, "labels", ["balanced_acc", "bal_acc", "bacc"]),
        Metric(f1, True, SHARE, "labels", ["binary_f1", "f1_binary"]),
        Metric(f1_macro, True, SHARE, "labels", ["macro_f1"]),
        Metric(roc_auc, True, SHARE, "ranks", ["auc", "auroc", "auc_roc"]),
        Metric(log_loss, False, LOSS, "probabilities", _LOG_LOSSES),
        Metric(brier_score, False, SHARE, "probabilities", ["brier", "brier_score_loss"]),
        Metric(mean_squared_error, False, LOSS, "numbers", ["mse"]),
        Metric(root_mean_squared_error, False, LOSS, "numbers", ["rmse"]),
        Metric(mean_absolute_error, False, LOSS, "numbers", ["mae"]),
        Metric(r2, True, (-np.inf, 1.0), "numbers", ["r²", "r_squared"]),
    ]
}


def find_metric(name: object) -> Metric | None:
    """Return the metric that a name spells, whatever its case, punctuation or prefix `neg_`."""
    return _SPELLINGS.get(_letters(name.removeprefix("neg_"))) if isinstance(name, str) else None


def metric_named(name: str) -> Metric:
    """Return the metric that `name` spells, or raise."""
    return find_metric(name) or METRICS[choose("metric", name.removeprefix("neg_"), METRICS)]


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold()).removesuffix("score")


_SPELLINGS = {
    _letters(name): metric for metric in METRICS.values() for name in [metric.name, *metric.aliases]
}
