"""The `Scores` of a cross-validated search: from its out-of-fold predictions, or from its folds.

The rows of a fold share one fit, so they show neither what more rows would teach the winner nor
how far another fit would stray. A few more fits of the winner do, and they widen the interval.
docs/audit-method.md has the evidence.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from selbias.arrays import Floats, Ints
from selbias.auditing.fitting import Split
from selbias.auditing.metrics import Metric, Terms
from selbias.auditing.predictions import Classes, check_class_sizes, check_support, checked_truth
from selbias.auditing.scores import (
    Scores,
    extra_margins_for,
    independent_splits,
    per_example,
)
from selbias.errors import InputError

LEARNING = 0.6
"""The most standard errors gained per e-fold of training rows, over the fourth root of the rows."""

MOST_REPEATS = 10
"""The most splits on which the winner is fitted again, to see how its fits scatter."""

BLOCK_ROWS, FEWEST_BLOCKS, MOST_BLOCKS = 40, 3, 10
"""A time series is cut into blocks of at least so many rows, so that neighbours share little."""

BLOCKS_OF_FOLDS = 5
"""Folds of a time series do not show how long they are, so they make fewer blocks."""


class RowScorer(NamedTuple):
    """Scores predictions row by row, with scikit-learn's sign: a loss is negated."""

    metric: Metric
    truth: Any
    """The target as the metric takes it: amounts, or places in `classes`."""
    classes: Classes | None

    @classmethod
    def of(cls, metric: Metric, target: Any, splits: Sequence[Split]) -> Self:
        """Raises `InputError` if the target or the test sets are too small for this metric."""
        truth, classes = checked_truth(target, len(target)), None
        if metric.takes != "numbers":
            labels = np.unique(truth).tolist()  # The positive class is that of the search's scorer.
            classes = Classes.of(truth, 1 if metric.name == "f1" and 1 in labels else labels[-1])
        scorer = cls(metric, classes.truth if classes else truth.astype(float), classes)
        if classes and metric.name == "log_loss":  # It takes any number of classes.
            check_class_sizes(metric, classes)
        else:
            check_support(metric, scorer.truth, classes)
        if any(scorer._is_too_small(test) for _, test in splits):
            needed = "2 rows of each class" if classes else "5 rows"
            raise InputError(f"To show how {metric.name} varies, each test fold needs {needed}.")
        return scorer

    def predict(self, model: Any, features: Any) -> Any:
        """A fitted model's predictions, of the kind that the metric takes."""
        if self.classes is None:
            return np.ravel(model.predict(features))
        if self.metric.takes == "labels":
            return self.classes.number(np.ravel(model.predict(features)))
        if self.metric.takes == "ranks" and hasattr(model, "decision_function"):
            return model.decision_function(features)
        chances = model.predict_proba(features)
        in_order = chances[:, np.argsort(self.classes.number(model.classes_))]
        return in_order if self.metric.name == "log_loss" else in_order[:, 1]

    def terms(self, predictions: Any, rows: Ints) -> Terms:
        """The values of predictions `(n_candidates, len(rows))`. Their mean is the score."""
        values, bias = self.metric.terms(predictions, self.truth[rows])
        return Terms(self.metric.sign * values, self.metric.sign * bias)

    def evaluate(self, model: Any, features: Any, rows: Ints) -> Terms:
        """The values of one fitted model, as `FitPlan.fit` asks for them."""
        return self.terms(self.predict(model, features)[None], rows)

    def _is_too_small(self, test: Ints) -> bool:
        """Whether the jackknife of the metric is undefined or erratic on these rows."""
        truth, name = self.truth[test], self.metric.name
        if self.classes and name in ("roc_auc", "balanced_accuracy", "f1_macro"):
            return bool(np.bincount(truth, minlength=len(self.classes.labels)).min() < 2)
        if name == "f1":
            return bool(truth.sum() < 2)
        return name in ("r2", "root_mean_squared_error") and len(truth) < 5


def fold_scores(values: Floats, splits: Sequence[Split]) -> Scores:
    """Scores from `(n_splits, n_candidates)` fold scores, allowing for overlap and for time."""
    tested = np.concatenate([test for _, test in splits])
    if len(np.unique(tested)) < len(tested):
        folds = np.mean([(len(train) + len(test)) / len(test) for train, test in splits])
        return Scores(values, n_independent=independent_splits(len(splits), float(folds)))
    blocks = _blocks(len(splits), BLOCKS_OF_FOLDS) if follow_time(splits) else None
    return Scores(values, groups=blocks)


def row_scores(
    scorer: RowScorer,
    splits: Sequence[Split],
    terms: Sequence[Terms],
    *,
    groups: Ints | None = None,
    observed: Floats | None = None,
) -> Scores:
    """Scores with a row for each row that was tested, whose means are the means of the folds.

    Args:
        terms: All candidates' values on each split's test rows, with NaN for a failure.
        groups: A number for each row of the data. By default rows are independent, unless the
            splits are those of a time series: then blocks of consecutive rows are.
        observed: The search's own mean scores, if it ran on other fits than these.
    """
    means = np.mean([each.values.mean(axis=1) for each in terms], axis=0)
    observed = means if observed is None else np.where(np.isnan(means), np.nan, observed)
    rows = np.concatenate([test for _, test in splits])
    tested, examples = np.unique(rows, return_inverse=True)
    # Each fold counts the same, so a row of a small fold counts for more.
    usual_size = len(rows) / len(splits)
    deviations = [(each.values.T - means) * (usual_size / each.values.shape[1]) for each in terms]

    if groups is not None:
        groups = np.unique(groups[tested], return_inverse=True)[1]
    elif follow_time(splits):
        groups = _blocks(
            len(tested), min(max(len(tested) // BLOCK_ROWS, FEWEST_BLOCKS), MOST_BLOCKS)
        )
    least, most = scorer.metric.limits
    return Scores(
        observed + per_example(np.concatenate(deviations), examples),
        limits=(least, most) if scorer.metric.higher_is_better else (-most, -least),
        means=observed,
        groups=groups,
        step=scorer.metric.step(scorer.truth[tested]) if scorer.classes else 0,
    )


def follow_time(splits: Sequence[Split]) -> bool:
    """Whether there are several splits, and each trains only on rows before those that it tests."""
    return len(splits) > 1 and all(train.max() < test.min() for train, test in splits)


def _blocks(n_rows: int, n_blocks: int) -> Ints:
    """A group for each row: blocks of consecutive rows, as equal as possible."""
    return np.arange(n_rows) * min(n_blocks, n_rows) // n_rows


def allow_for_final_fit(
    scores: Scores,
    n_rows: int,
    splits: Sequence[Split],
    terms: Sequence[Terms],
    fit_again: Callable[[int, list[Split]], Sequence[Terms]],
) -> Scores:
    """`row_scores` with extra margins for the winner's final fit on all `n_rows` rows.

    `fit_again(winner, splits)` returns that candidate's values on each of some other splits, with
    NaN for a failure.
    """
    assert scores.means is not None
    winner = int(np.nanargmax(scores.means))
    error = scores.values[:, winner].std() / np.sqrt(len(scores.values))
    fits = [each.values[winner] for each in terms]

    rng, rows = np.random.Generator(np.random.PCG64DXSM(0)), np.arange(n_rows)
    shuffled = [(rng.permutation(train), test) for train, test in splits[:MOST_REPEATS]]
    on_all_rows, *repeats = (
        each.values[0] for each in fit_again(winner, [(rows, rows), *shuffled])
    )

    # A model gains no faster than its training score leads, nor than slow learners were seen to.
    overfit = on_all_rows.mean() - np.mean([fit.mean() for fit in fits])
    growth = np.log(n_rows / np.mean([len(train) for train, _ in splits]))
    gain = max(0, growth) * max(0, np.fmin(overfit, LEARNING * n_rows**0.25 * error))

    changes = [repeat - fit for repeat, fit in zip(repeats, fits, strict=False)]
    below, above = scatter_margins(variance_of_a_fit(changes, n_rows), error)
    flattered, undersold = extra_margins_for(float(np.mean([each.bias[winner] for each in terms])))
    worse, better = flattered + gain / 4 + below, undersold + gain + above
    return replace(scores, extra_margins=(float(worse), float(better)))


def variance_of_a_fit(changes: list[Floats], n_rows: int) -> float:
    """The variance of a score from fit to fit, given how each row's value changed between two.

    A small test set adds noise of its own, which is cut to that of a fifth of the rows.
    """
    halved = [
        (change.mean() ** 2 - np.mean(change**2) * max(0, 1 / len(change) - 5 / n_rows)) / 2
        for change in changes
        if np.isfinite(change).all()
    ]
    return float(np.mean(halved)) if halved else 0


def scatter_margins(variance: float, error: float) -> tuple[float, float]:
    """The extra margins, below and above, for fits of this `variance`.

    The ordinary margins absorb a scatter of one standard `error`. Beyond that the winner was also
    picked for its lucky fits, so the scatter counts twice as much below.
    """
    scatter = np.sqrt(max(0, variance - error**2))
    below, above = 2 * (np.hypot(error, [2 * scatter, scatter]) - error)
    return float(below), float(above)
