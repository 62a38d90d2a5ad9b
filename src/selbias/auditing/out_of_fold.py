"""The `Scores` of a cross-validated search: from its out-of-fold predictions, or from its folds.

The rows of a fold share one fit, so they show neither what more rows would teach the winner nor
how far another fit would stray. A few more fits of the winner do, and they widen the interval.
docs/audit-method.md has the evidence.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from selbias.arrays import Floats, Ints
from selbias.auditing.fitting import Split
from selbias.auditing.metrics import Metric, RowValues
from selbias.auditing.predictions import BINARY_METRICS, Target, encode, one_per_example
from selbias.auditing.scores import Scores, effective_n_splits, per_example
from selbias.errors import InputError

MAX_GAIN = 0.6
"""With e times as many rows, slow learners gain up to `MAX_GAIN * n_rows**0.25` standard errors."""

MAX_REFITS = 10
"""The most splits on which the winner is fitted again, to see how its fits scatter."""

BLOCK_ROWS, MIN_BLOCKS, MAX_BLOCKS = 40, 3, 10
"""A time series is cut into blocks of at least so many rows, so that neighbours share little."""

BLOCKS_OF_FOLDS = 5
"""Folds of a time series do not show how long they are, so they make fewer blocks."""


def search_target(metric: Metric, y: Any, splits: Sequence[Split]) -> Target:
    """Encode `y` as scikit-learn's scorer reads it, or raise if a class or fold is too small."""
    y, name, positive = one_per_example(y, len(y)), metric.name, None
    if name in BINARY_METRICS:
        labels = np.unique(y).tolist()
        positive = 1 if name == "f1" and 1 in labels else labels[-1]
    target = Target.of(metric, y, positive, binary=name in BINARY_METRICS and name != "log_loss")

    def is_too_small(test: Any) -> bool:
        """Whether the jackknife of the metric is undefined or erratic on these true values."""
        if name in ("roc_auc", "balanced_accuracy", "f1_macro"):
            return bool(np.bincount(test, minlength=len(target.classes)).min() < 2)
        if name == "f1":
            return bool(test.sum() < 2)
        return name in ("r2", "root_mean_squared_error") and len(test) < 5

    if any(is_too_small(target.values[test]) for _, test in splits):
        needed = "2 rows of each class" if target.classes else "5 rows"
        raise InputError(f"To show how {name} varies, each test fold needs {needed}.")
    return target


def score_rows(target: Target, model: Any, features: Any, rows: Ints) -> RowValues:
    """Return a fitted model's values on these rows, with scikit-learn's sign."""
    metric = target.metric
    if metric.takes == "numbers":
        predicted = np.ravel(model.predict(features))
    elif metric.takes == "labels":
        predicted = encode(np.ravel(model.predict(features)), target.classes)
    elif metric.takes == "ranks" and hasattr(model, "decision_function"):
        predicted = model.decision_function(features)
    else:
        order = np.argsort(encode(model.classes_, target.classes))
        chances = model.predict_proba(features)[:, order]
        predicted = chances if metric.name == "log_loss" else chances[:, 1]
    return metric.signed(predicted[None], target.values[rows])


def stack_candidates(fits: Sequence[object], n_rows: int) -> RowValues:
    """Join candidates' values on the same rows. Anything else is a failure, and gives NaN."""
    gaps = RowValues(np.full((1, n_rows), np.nan), np.full(1, np.nan))
    values, biases = zip(*(x if isinstance(x, RowValues) else gaps for x in fits), strict=True)
    return RowValues(np.concatenate(values), np.concatenate(biases))


def fold_scores(values: Floats, splits: Sequence[Split]) -> Scores:
    """Return `Scores` for fold scores `(n_splits, n_candidates)`, allowing for overlap and time."""
    tested = np.concatenate([test for _, test in splits])
    if len(np.unique(tested)) < len(tested):
        folds = np.mean([(len(train) + len(test)) / len(test) for train, test in splits])
        return Scores(values, n_independent=effective_n_splits(len(splits), float(folds)))
    blocks = _blocks(len(splits), BLOCKS_OF_FOLDS) if follow_time(splits) else None
    return Scores(values, groups=blocks)


def row_scores(
    target: Target,
    splits: Sequence[Split],
    folds: Sequence[RowValues],
    observed: Floats,
    groups: Ints | None = None,
) -> Scores:
    """Return `Scores` with a row for each row of the data that was tested.

    Args:
        folds: All candidates' values on each split's test rows, with NaN for a failure.
        observed: The search's own mean scores, which the result keeps to the last digit.
        groups: A number for each row of the data. By default rows are independent, unless the
            splits are those of a time series: then blocks of consecutive rows are.
    """
    means = np.mean([fold.values.mean(axis=1) for fold in folds], axis=0)
    observed = np.where(np.isnan(means), np.nan, observed)
    rows = np.concatenate([test for _, test in splits])
    tested, examples = np.unique(rows, return_inverse=True)
    # Each fold counts the same, so a row of a small fold counts for more.
    usual_size = len(rows) / len(splits)
    deviations = [(fold.values.T - means) * (usual_size / fold.values.shape[1]) for fold in folds]

    if groups is not None:
        groups = np.unique(groups[tested], return_inverse=True)[1]
    elif follow_time(splits):
        groups = _blocks(len(tested), np.clip(len(tested) // BLOCK_ROWS, MIN_BLOCKS, MAX_BLOCKS))
    least, most = target.metric.limits
    return Scores(
        observed + per_example(np.concatenate(deviations), examples),
        limits=(least, most) if target.metric.higher_is_better else (-most, -least),
        means=observed,
        groups=groups,
        mistake_size=target.metric.mistake_size(target.values[tested]),
    )


def follow_time(splits: Sequence[Split]) -> bool:
    """Whether there are several splits, and each trains only on rows before those that it tests."""
    return len(splits) > 1 and all(train.max() < test.min() for train, test in splits)


def _blocks(n_rows: int, n_blocks: int) -> Ints:
    """Return a group for each row: blocks of consecutive rows, as equal as possible."""
    return np.arange(n_rows) * min(n_blocks, n_rows) // n_rows


def reshuffled(splits: Sequence[Split]) -> list[Split]:
    """Return the first few splits, with their training rows in another order."""
    rng = np.random.Generator(np.random.PCG64DXSM(0))
    return [(rng.permutation(train), test) for train, test in splits[:MAX_REFITS]]


def allow_for_final_fit(
    scores: Scores,
    splits: Sequence[Split],
    folds: Sequence[RowValues],
    winner: int,
    refits: Sequence[RowValues],
) -> Scores:
    """Return `row_scores` with extra margins for the winner's final fit on all the rows.

    `refits` holds the winner's values when it is trained and tested on all the rows, and then on
    each of `reshuffled(splits)`.
    """
    fits = [fold.values[winner] for fold in folds]
    on_all_rows, *second_fits = (refit.values[0] for refit in refits)
    n_rows, error = len(on_all_rows), scores.values[:, winner].std() / np.sqrt(len(scores.values))

    # A model gains no faster than its training score leads, nor than slow learners were seen to.
    overfit = on_all_rows.mean() - np.mean([fit.mean() for fit in fits])
    growth = np.log(n_rows / np.mean([len(train) for train, _ in splits]))
    gain = max(0, growth) * max(0, np.fmin(overfit, MAX_GAIN * n_rows**0.25 * error))

    changes = [second - first for second, first in zip(second_fits, fits, strict=False)]
    below, above = scatter_margins(variance_of_a_fit(changes, n_rows), error)
    bias = np.mean([fold.bias[winner] for fold in folds])
    worse, better = max(0, bias) + gain / 4 + below, max(0, -bias) + gain + above
    return replace(scores, extra_margins=(float(worse), float(better)))


def variance_of_a_fit(changes: list[Floats], n_rows: int) -> float:
    """Return the variance of a score from fit to fit, given how each row's value changed.

    A small test set adds noise of its own, which is cut to that of a fifth of the rows.
    """
    halved = [
        (change.mean() ** 2 - np.mean(change**2) * max(0, 1 / len(change) - 5 / n_rows)) / 2
        for change in changes
        if np.isfinite(change).all()
    ]
    return float(np.mean(halved)) if halved else 0


def scatter_margins(variance: float, error: float) -> tuple[float, float]:
    """Return the extra margins, below and above, for fits of this `variance`.

    A margin is about two standard errors, and absorbs a scatter of one `error`. Any more enlarges
    that error, and counts double below, since the winner was also picked for its lucky fits.
    """
    scatter = np.sqrt(max(0, variance - error**2))
    below, above = 2 * (np.hypot(error, [2 * scatter, scatter]) - error)
    return float(below), float(above)
