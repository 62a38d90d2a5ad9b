"""The two kinds of search: the default nearest neighbours, and the user's own from scikit-learn."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from sklearn import model_selection as selection
from sklearn.base import ClassifierMixin, clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline

from selbias.arrays import Floats, Ints
from selbias.auditing import out_of_fold
from selbias.auditing.fitting import Fitter, Settings, Split, take
from selbias.auditing.metrics import METRICS, Metric, RowValues
from selbias.auditing.predictions import Target
from selbias.auditing.refit import metric_of, scoring_of
from selbias.errors import InputError
from selbias.experiments.tuning.population import Draw
from selbias.models import neighbours

NEIGHBOUR_COUNTS = np.arange(1, 16, 2)

PLAIN_MEANS = ("accuracy", "mean_squared_error", "mean_absolute_error")
"""Metrics whose values on the rows give scikit-learn's score to the last bit, in far less time."""


class Fits(NamedTuple):
    """The scores of candidates that were fitted on the same rows, with NaN for a failure."""

    scores: Floats
    """`(n_tests, n_candidates)`."""
    rows: RowValues
    """The values on each row of the first test set, if they were asked for."""
    errors: Sequence[Exception] = ()


class Search(ABC):
    """A search on one run's rows: its candidates, its splits, and a way to fit and score."""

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

    def split(self, rows: Ints) -> list[Split]:
        """Return the search's splits of these rows."""
        features, y, groups, _ = self.draw
        groups = None if groups is None else groups[rows]
        splits = deepcopy(self._splitter).split(take(features, rows), y[rows], groups)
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


class NeighbourSearch(Search):
    """A scaler and nearest neighbours, tuned on five folds by accuracy or squared error."""

    def __init__(self, draw: Draw, *, classifies: bool) -> None:
        candidates = [{"n_neighbors": count} for count in NEIGHBOUR_COUNTS.tolist()]
        self._metric = METRICS["accuracy" if classifies else "mean_squared_error"]
        self._predict = neighbours.vote if classifies else neighbours.average
        with warnings.catch_warnings():  # A small draw may have a class with under five rows.
            warnings.filterwarnings("ignore", "The least populated class")
            super().__init__(draw, candidates, _k_fold(5, draw, classifies), self._metric)

    def fit(
        self, train: Ints, tests: Sequence[Ints], *, only: int | None = None, by_row: bool = False
    ) -> Fits:
        features, y, rows = self.draw.features, self.draw.y, np.concatenate(tests)
        counts = NEIGHBOUR_COUNTS if only is None else NEIGHBOUR_COUNTS[[only]]
        possible = np.minimum(counts, len(train))
        near = neighbours.nearest(features[train], features[rows], possible.max())
        values, bias = self._metric.signed(self._predict(y[train][near], possible), y[rows])
        values[counts > possible] = np.nan

        sizes = np.array([len(test) for test in tests])
        scores = np.add.reduceat(values, sizes.cumsum() - sizes, axis=1) / sizes
        return Fits(scores.T, RowValues(values[:, : sizes[0]], bias))


class UsersSearch(Search):
    """A `GridSearchCV` or `RandomizedSearchCV`, with `seed` for every unset `random_state`."""

    def __init__(self, draw: Draw, search: Any, seed: int) -> None:
        self._search, self._score_name = search, _deciding_score(search)
        scoring = scoring_of(search, self._score_name)
        self._scorer = check_scoring(search.estimator, None if search.scoring is None else scoring)

        candidates = _candidates(search, seed)
        # A function of the user's may look at a pipeline's first steps, or at the raw features.
        is_standard = type(self._scorer).__module__.startswith("sklearn.")
        self._fitter = Fitter(_seeded(search.estimator, seed), candidates, share_steps=is_standard)

        splitter = deepcopy(search.cv or 5)
        if isinstance(splitter, int):
            splitter = _k_fold(splitter, draw, is_classifier(search.estimator))
        elif getattr(splitter, "random_state", 0) is None:
            splitter.random_state = seed
        super().__init__(draw, candidates, splitter, metric_of(scoring))

    def fit(
        self, train: Ints, tests: Sequence[Ints], *, only: int | None = None, by_row: bool = False
    ) -> Fits:
        # The test sets are predicted as one, since a call of `predict` costs more than its rows.
        rows, target = np.concatenate(tests), self.target
        parts = np.split(np.arange(len(rows)), np.cumsum([len(test) for test in tests])[:-1])

        def evaluate(model: Any, features: Any, rows: Ints) -> tuple[list[float], RowValues | None]:
            if target and self._is_plain_mean(target.metric, model):
                values, bias = out_of_fold.score_rows(target, model, features, rows)
                return [values[0, x].mean() for x in parts], RowValues(values[:, parts[0]], bias)
            scores = [self._score(model, take(features, part), rows[part]) for part in parts]
            if target and by_row:
                with suppress(Exception), np.errstate(all="ignore"):  # The folds will do instead.
                    first = take(features, parts[0])
                    return scores, out_of_fold.score_rows(target, model, first, tests[0])
            return scores, None

        fits = self._fitter.fit(self.draw.features, self.draw.y, (train, rows), evaluate, only)
        errors = [fit for fit in fits if isinstance(fit, Exception)]
        for error in errors:
            if self._search.error_score == "raise":
                raise error
            reason = f"{type(error).__name__}: {error}"
            warnings.warn(f"A candidate failed. {reason}", FitFailedWarning, stacklevel=1)

        failed = [self._search.error_score] * len(tests), None
        results = [failed if isinstance(fit, Exception) else fit for fit in fits]
        scores, values = zip(*results, strict=True)
        first_rows = out_of_fold.stack_candidates(values, len(tests[0]))
        return Fits(np.array(scores, float).T, first_rows, errors)

    def _score(self, model: Any, features: Any, rows: Ints) -> float:
        score = self._scorer(model, features, self.draw.y[rows])
        return float(score[self._score_name] if isinstance(score, dict) else score)

    def _is_plain_mean(self, metric: Metric, model: Any) -> bool:
        if self._search.scoring is not None:
            return metric.name in PLAIN_MEANS
        last_step = model.steps[-1][1] if type(model) is Pipeline else model
        return metric.name == "accuracy" and type(last_step).score is ClassifierMixin.score


def _k_fold(n_folds: int, draw: Draw, classifies: bool) -> Any:
    """Return scikit-learn's usual splitter for a number of folds, which keeps any groups whole."""
    if draw.groups is None:
        return (selection.StratifiedKFold if classifies else selection.KFold)(n_folds)
    return (selection.StratifiedGroupKFold if classifies else selection.GroupKFold)(n_folds)


def _candidates(search: Any, seed: int) -> list[Settings]:
    if hasattr(search, "param_grid"):
        drawn = selection.ParameterGrid(search.param_grid)
    else:
        state = seed if search.random_state is None else deepcopy(search.random_state)
        choices = search.param_distributions
        drawn = selection.ParameterSampler(choices, search.n_iter, random_state=state)
    return [{key: _seeded(value, seed) for key, value in each.items()} for each in drawn]


def _deciding_score(search: Any) -> str:
    """Return the name of the score that picks the winner."""
    has_several = isinstance(search.scoring, dict | list | tuple | set)
    if callable(search.refit) or (has_several and not isinstance(search.refit, str)):
        raise InputError(
            "The search has no best score, since no one score picks its winner. "
            "Set its refit to True or, with several scorers, to the name of one."
        )
    return search.refit if isinstance(search.refit, str) else "score"


def _seeded(value: Any, seed: int) -> Any:
    """Return a copy of an estimator with every unset `random_state` set, or anything else as is."""
    if not hasattr(value, "get_params") or isinstance(value, type):
        return value
    settings = value.get_params()
    unset = [key for key in settings if key.endswith("random_state") and settings[key] is None]
    return clone(value).set_params(**dict.fromkeys(unset, seed))
