"""One run: a search on the drawn rows, its winner's truth, and three estimates of that truth."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from selbias.arrays import Floats
from selbias.auditing.fitting import Split
from selbias.auditing.method import Interval, audited
from selbias.auditing.metrics import Terms
from selbias.auditing.out_of_fold import (
    RowScorer,
    allow_for_final_fit,
    fold_scores,
    follow_time,
    row_scores,
)
from selbias.auditing.scores import Scores
from selbias.errors import InputError
from selbias.experiments.tuning.learners import Learner, Scored
from selbias.experiments.tuning.population import Draw


class Tuned(NamedTuple):
    """What one run found. Scores have scikit-learn's sign, so higher is better."""

    means: Floats
    """Each candidate's cross-validated score, or NaN if it failed."""
    winner: int
    truth: float
    """The winner's score on the rows that were not drawn, once it is fitted on all that were."""
    nested: float
    audit: Interval


def tune(learner: Learner, sample: Draw, *, nest: bool = True) -> Tuned:
    """Run the search, and raise if it can fit no candidate. Nesting is most of the cost."""
    splits = learner.splits(sample, sample.drawn)
    scorer = _row_scorer(learner, sample, splits)
    folds = [learner.score(sample, train, [test], scorer, by_row=True) for train, test in splits]
    by_fold = np.array([fold.scores[0] for fold in folds])
    means = _means(by_fold)
    _require_a_score(means, folds)
    winner = int(np.nanargmax(means))

    fit_winner = partial(learner.score, sample, scorer=scorer, winner=winner, by_row=True)
    final = fit_winner(sample.drawn, [sample.drawn, sample.left])
    _require_a_score(final.scores[1], [final])

    def fit_again(_: int, others: list[Split]) -> list[Terms]:
        """The first of the audit's further fits is the final one."""
        return [final.terms, *(fit_winner(train, [test]).terms for train, test in others[1:])]

    terms = [fold.terms for fold in folds]
    by_rows = [each.values.mean(axis=1) for each in terms]
    if scorer and np.allclose(by_rows, by_fold, rtol=1e-5, equal_nan=True):
        scores = row_scores(scorer, splits, terms, groups=sample.groups, observed=means)
        scores = allow_for_final_fit(scores, sample.n_rows, splits, terms, fit_again)
    else:
        scores = fold_scores(by_fold, splits)
    nested = _nested_score(learner, sample, splits, scorer, by_fold) if nest else np.nan
    return Tuned(means, winner, float(final.scores[1, 0]), nested, _audit(scores))


def check_splits(splits: list[Split], sample: Draw) -> None:
    """Refuse splits that follow time, or that part the rows of a group."""
    if follow_time(splits):
        raise InputError(
            "The search splits by time, but tuning draws rows at random. To see how far a search "
            "on a time series flatters, fit it and use selbias.audit(search, X, y)."
        )
    if sample.groups is not None and any(
        np.isin(sample.groups[test], sample.groups[train]).any() for train, test in splits
    ):
        raise InputError(
            "The search's splitter parts the rows of a group. Give it one that keeps groups "
            "whole, such as GroupKFold, or a number of folds."
        )


def _require_a_score(scores: Floats, fits: Sequence[Scored]) -> None:
    """Raise the first error of these fits, unless some candidate has a score."""
    if not np.isfinite(scores).any():
        errors = [error for fit in fits for error in fit.errors]
        raise errors[0] if errors else ValueError("the score is undefined on some test rows")


def _nested_score(
    learner: Learner, sample: Draw, splits: list[Split], scorer: RowScorer | None, by_fold: Floats
) -> float:
    """The mean, over the splits, of the score of the candidate that the training rows choose.

    The inner splits of split i are the other splits, cut down to its training rows. With K folds
    they are the other K - 1. So one fit on the rows that train in both i and j serves both, and
    the outer fits are the search's own.
    """
    trains = [np.isin(sample.drawn, train, kind="table") for train, _ in splits]
    inner: list[list[Floats]] = [[] for _ in splits]
    for i, j in combinations(range(len(splits)), 2):
        (train, test_i), (_, test_j) = splits[i], splits[j]
        in_both = train[trains[j][train]]
        tests = [test_j[trains[i][test_j]], test_i[trains[j][test_i]]]
        if len(in_both) and all(map(len, tests)):
            for_i, for_j = learner.score(sample, in_both, tests, scorer).scores
            inner[i].append(for_i)
            inner[j].append(for_j)

    outer_scores = []
    for (train, _), scores, outer in zip(splits, inner, by_fold, strict=True):
        if not scores:  # With one split or two folds, the training rows must be split anew.
            for rows, test in learner.splits(sample, train):
                scores += [*learner.score(sample, rows, [test], scorer).scores]
        defined = [each for each in scores if np.isfinite(each).any()]
        means = _means(np.array(defined or scores))
        outer_scores.append(outer[np.nanargmax(means)] if np.isfinite(means).any() else np.nan)
    return float(np.mean(outer_scores))


def _means(by_fold: Floats) -> Floats:
    """Each candidate's mean, added up in scikit-learn's order so that ties fall the same way."""
    return np.asarray(np.ascontiguousarray(by_fold.T).mean(axis=1))


def _row_scorer(learner: Learner, sample: Draw, splits: list[Split]) -> RowScorer | None:
    with suppress(InputError):  # The target or the folds are too small for the metric.
        return learner.metric and RowScorer.of(learner.metric, sample.target, splits)
    return None


def _audit(scores: Scores) -> Interval:
    """The audit's estimate and interval, which need two independent rows or more."""
    n_rows = len(scores.values) if scores.groups is None else scores.groups.max() + 1
    return audited(scores) if n_rows > 1 else Interval(*np.full((3, 1), np.nan))
