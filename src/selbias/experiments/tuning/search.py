"""One run: a search on the drawn rows, its winner's true score, and three estimates of that."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from selbias.arrays import Floats, Ints
from selbias.auditing import out_of_fold
from selbias.auditing.fitting import Settings, Split, take
from selbias.auditing.method import winner_intervals
from selbias.auditing.metrics import Metric, RowValues
from selbias.auditing.predictions import Target
from selbias.errors import InputError
from selbias.experiments.tuning.population import Draw


class Tuned(NamedTuple):
    """What one run found. Scores have scikit-learn's sign, so higher is better."""

    means: Floats
    """Each candidate's cross-validated score, or NaN if it failed."""
    winner: int
    truth: float
    """The winner's score on the rows that were not drawn, once it is fitted on all that were."""
    nested: float
    audit: list[float]
    """The audit's estimate, and the ends of its interval."""


class Fits(NamedTuple):
    """The scores of candidates that were fitted on the same rows, with NaN for a failure."""

    scores: Floats
    """`(n_tests, n_candidates)`."""
    rows: RowValues
    """The values on each row of the first test set, if they were asked for."""
    errors: Sequence[Exception] = ()


class Search(ABC):
    """A cross-validated search on one run's rows. A subclass says how to `fit` the candidates."""

    def __init__(
        self, draw: Draw, candidates: list[Settings], splitter: Any, metric: Metric | None
    ) -> None:
        self.draw, self.candidates, self._splitter = draw, candidates, splitter
        self.splits = self.split(draw.drawn)
        self.target: Target | None = None
        """The encoded target, if the audit can score this search row by row."""
        with suppress(InputError):  # The classes or the folds are too small for the metric.
            self.target = metric and out_of_fold.search_target(metric, draw.y, self.splits)

    @abstractmethod
    def fit(
        self, train: Ints, tests: Sequence[Ints], *, only: int | None = None, by_row: bool = False
    ) -> Fits:
        """Fit each candidate, or `only` one, on `train`, and score it on each of the `tests`."""

    def run(self, *, nest: bool = True) -> Tuned:
        """Run the search, and raise if it can fit no candidate. Nesting is most of the cost."""
        folds = [self.fit(train, [test], by_row=True) for train, test in self.splits]
        by_fold = np.array([fold.scores[0] for fold in folds])
        means = _means(by_fold)
        _require_a_score(means, folds)
        winner = int(np.nanargmax(means))

        drawn, left = self.draw.drawn, self.draw.left
        final = self.fit(drawn, [drawn, left], only=winner, by_row=True)
        _require_a_score(final.scores[1], [final])

        audit = self._audit(by_fold, [fold.rows for fold in folds], winner, final.rows)
        nested = self._nested_score(by_fold) if nest else np.nan
        return Tuned(means, winner, float(final.scores[1, 0]), nested, audit)

    def _audit(
        self, by_fold: Floats, rows: list[RowValues], winner: int, final: RowValues
    ) -> list[float]:
        """Audit the search row by row if the rows' values give its scores, or else by its folds."""
        splits, groups = self.splits, self.draw.groups
        from_rows = [each.values.mean(axis=1) for each in rows]
        if self.target and np.allclose(from_rows, by_fold, rtol=1e-5, equal_nan=True):
            scores = out_of_fold.row_scores(self.target, splits, rows, _means(by_fold), groups)
            refits = [final]
            for train, test in out_of_fold.reshuffled(splits):
                refits.append(self.fit(train, [test], only=winner, by_row=True).rows)
            scores = out_of_fold.allow_for_final_fit(scores, splits, rows, winner, refits)
        else:
            scores = out_of_fold.fold_scores(by_fold, splits)

        n_independent = len(scores.values) if scores.groups is None else scores.groups.max() + 1
        return np.ravel(winner_intervals(scores)).tolist() if n_independent > 1 else [np.nan] * 3

    def _nested_score(self, by_fold: Floats) -> float:
        """Return the nested score: each split tests the candidate that its training rows choose.

        The inner splits of split i are the other splits, cut down to its training rows. With K
        folds they are the other K - 1. So one fit on the rows that train in both i and j serves
        both, and the outer fits are the search's own.
        """
        splits = self.splits
        trains = [np.isin(self.draw.drawn, train, kind="table") for train, _ in splits]
        inner: list[list[Floats]] = [[] for _ in splits]
        for i, j in combinations(range(len(splits)), 2):
            (train, test_i), (_, test_j) = splits[i], splits[j]
            in_both = train[trains[j][train]]
            tests = [test_j[trains[i][test_j]], test_i[trains[j][test_i]]]
            if len(in_both) and all(map(len, tests)):
                for_i, for_j = self.fit(in_both, tests).scores
                inner[i].append(for_i)
                inner[j].append(for_j)

        outer_scores = []
        for (train, _), scores, outer in zip(splits, inner, by_fold, strict=True):
            if not scores:  # With one split or two folds, the training rows must be split anew.
                scores = [self.fit(rows, [test]).scores[0] for rows, test in self.split(train)]
            defined = [each for each in scores if np.isfinite(each).any()]
            means = _means(np.array(defined or scores))
            outer_scores.append(outer[np.nanargmax(means)] if np.isfinite(means).any() else np.nan)
        return float(np.mean(outer_scores))

    def split(self, rows: Ints) -> list[Split]:
        """Return the search's splits of these rows."""
        draw = self.draw
        groups = None if draw.groups is None else draw.groups[rows]
        splits = deepcopy(self._splitter).split(take(draw.features, rows), draw.y[rows], groups)
        return [(rows[train], rows[test]) for train, test in splits]

    def check_splits(self) -> None:
        """Refuse splits that follow time, or that part the rows of a group."""
        if out_of_fold.follow_time(self.splits):
            raise InputError(
                "The search splits by time, but tuning draws rows at random. To see how far a "
                "search on a time series flatters, fit it and use selbias.audit(search, X, y)."
            )
        groups = self.draw.groups
        if groups is not None and any(np.isin(groups[a], groups[b]).any() for a, b in self.splits):
            raise InputError(
                "The search's splitter parts the rows of a group. Give it one that keeps groups "
                "whole, such as GroupKFold, or a number of folds."
            )


def _means(by_fold: Floats) -> Floats:
    """Return each candidate's mean, summed in scikit-learn's order so that ties fall alike."""
    return np.asarray(np.ascontiguousarray(by_fold.T).mean(axis=1))


def _require_a_score(scores: Floats, fits: Sequence[Fits]) -> None:
    """Raise the first error of these fits, unless some candidate has a score."""
    if not np.isfinite(scores).any():
        errors = [error for fit in fits for error in fit.errors]
        raise errors[0] if errors else ValueError("the score is undefined on some test rows")
