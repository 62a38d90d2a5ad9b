"""One run: a search on the drawn rows, its winner's true score, and three estimates of that."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from selbias.arrays import Floats
from selbias.auditing import out_of_fold
from selbias.auditing.method import winner_intervals
from selbias.experiments.tuning.searches import Fits, Search


class Tuned(NamedTuple):
    """What one run found. Scores have scikit-learn's sign, so higher is better."""

    means: Floats
    """Each candidate's cross-validated score, or NaN if it failed."""
    winner: int
    truth: float
    """The winner's score on the rows that were not drawn, once it is fitted on all that were."""
    nested: float
    audit: Sequence[float]
    """The audit's estimate, and the ends of its interval."""


def tune(search: Search, *, nest: bool = True) -> Tuned:
    """Run the search, and raise if it can fit no candidate. Nesting is most of the cost."""
    folds = [search.fit(train, [test], by_row=True) for train, test in search.splits]
    by_fold = np.array([fold.scores[0] for fold in folds])
    means = _means(by_fold)
    _require_a_score(means, folds)
    winner = int(np.nanargmax(means))

    drawn, left = search.draw.drawn, search.draw.left
    final = search.fit(drawn, [drawn, left], only=winner, by_row=True)
    _require_a_score(final.scores[1], [final])

    audit = _audit(search, folds, winner, final)
    nested = _nested_score(search, by_fold) if nest else np.nan
    return Tuned(means, winner, float(final.scores[1, 0]), nested, audit)


def _audit(search: Search, folds: list[Fits], winner: int, final: Fits) -> Sequence[float]:
    """Audit the search row by row if the rows' values give its scores, or else by its folds."""
    splits, rows = search.splits, [fold.rows for fold in folds]
    by_fold = np.array([fold.scores[0] for fold in folds])
    from_rows = [each.values.mean(axis=1) for each in rows]
    if search.target and np.allclose(from_rows, by_fold, rtol=1e-5, equal_nan=True):
        means, groups = _means(by_fold), search.draw.groups
        scores = out_of_fold.row_scores(search.target, splits, rows, means, groups)
        repeats = [
            search.fit(train, [test], only=winner, by_row=True).rows
            for train, test in out_of_fold.reshuffled(splits)
        ]
        refits = [final.rows, *repeats]
        scores = out_of_fold.allow_for_final_fit(scores, splits, rows, winner, refits)
    else:
        scores = out_of_fold.fold_scores(by_fold, splits)

    n_independent = len(scores.values) if scores.groups is None else scores.groups.max() + 1
    return [each[0] for each in winner_intervals(scores)] if n_independent > 1 else [np.nan] * 3


def _nested_score(search: Search, by_fold: Floats) -> float:
    """Return the nested score: each split tests the candidate that its training rows choose.

    The inner splits of split i are the other splits, cut down to its training rows. With K folds
    they are the other K - 1. So one fit on the rows that train in both i and j serves both, and
    the outer fits are the search's own.
    """
    splits = search.splits
    trains = [np.isin(search.draw.drawn, train, kind="table") for train, _ in splits]
    inner: list[list[Floats]] = [[] for _ in splits]
    for i, j in combinations(range(len(splits)), 2):
        (train, test_i), (_, test_j) = splits[i], splits[j]
        in_both = train[trains[j][train]]
        tests = [test_j[trains[i][test_j]], test_i[trains[j][test_i]]]
        if len(in_both) and all(map(len, tests)):
            for_i, for_j = search.fit(in_both, tests).scores
            inner[i].append(for_i)
            inner[j].append(for_j)

    outer_scores = []
    for (train, _), scores, outer in zip(splits, inner, by_fold, strict=True):
        if not scores:  # With one split or two folds, the training rows must be split anew.
            scores = [search.fit(rows, [test]).scores[0] for rows, test in search.split(train)]
        defined = [each for each in scores if np.isfinite(each).any()]
        means = _means(np.array(defined or scores))
        outer_scores.append(outer[np.nanargmax(means)] if np.isfinite(means).any() else np.nan)
    return float(np.mean(outer_scores))


def _means(by_fold: Floats) -> Floats:
    """Return each candidate's mean, summed in scikit-learn's order so that ties fall alike."""
    return np.asarray(np.ascontiguousarray(by_fold.T).mean(axis=1))


def _require_a_score(scores: Floats, fits: Sequence[Fits]) -> None:
    """Raise the first error of these fits, unless some candidate has a score."""
    if not np.isfinite(scores).any():
        errors = [error for fit in fits for error in fit.errors]
        raise errors[0] if errors else ValueError("the score is undefined on some test rows")
