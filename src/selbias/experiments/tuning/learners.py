"""The two kinds of search: the user's own from scikit-learn, and the default nearest neighbours."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import ClassifierMixin, clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    ParameterGrid,
    ParameterSampler,
    StratifiedGroupKFold,
    StratifiedKFold,
)
from sklearn.pipeline import Pipeline

from selbias.arrays import Floats, Ints
from selbias.auditing.fitting import FitPlan, Settings, Split
from selbias.auditing.metrics import METRICS, Metric, Terms
from selbias.auditing.out_of_fold import RowScorer
from selbias.auditing.refit import metric_of, scoring_of
from selbias.errors import InputError
from selbias.experiments.tuning.population import Draw, take
from selbias.models import neighbours

NEIGHBOUR_COUNTS = np.arange(1, 16, 2)

GROUP_SPLITTERS = StratifiedGroupKFold, GroupKFold

PLAIN_MEANS = ("accuracy", "mean_squared_error", "mean_absolute_error")
"""Metrics whose values on the rows give scikit-learn's score to the last bit, in far less time."""


class Scored(NamedTuple):
    """Candidates that were fitted on the same rows. A failure is NaN."""

    scores: Floats
    """(n_tests, n_candidates)"""
    terms: Terms
    """The values of each row of the first test set, if they were asked for."""
    errors: Sequence[Exception] = ()


class Learner(ABC):
    """A search in one run: its candidates, its splitter, and a way to fit and score."""

    candidates: list[Settings]
    cv: Any
    is_classifier: bool
    metric: Metric | None
    """What its scorer computes, if the audit can judge that row by row."""

    @abstractmethod
    def score(
        self,
        sample: Draw,
        train: Ints,
        tests: Sequence[Ints],
        scorer: RowScorer | None,
        *,
        winner: int | None = None,
        by_row: bool = False,
    ) -> Scored:
        """Fit the candidates, or just the winner, on `train`, and score on each of the `tests`."""

    def splits(self, sample: Draw, rows: Ints) -> list[Split]:
        """The search's own splits of these rows. A number of folds keeps any groups whole."""
        target = sample.target[rows]
        groups = None if sample.groups is None else sample.groups[rows]
        splitter = deepcopy(self.cv)
        if isinstance(splitter, int):
            stratified, plain = (StratifiedKFold, KFold) if groups is None else GROUP_SPLITTERS
            splitter = (stratified if self.is_classifier else plain)(splitter)
        splits = splitter.split(take(sample.features, rows), target, groups)
        return [(rows[train], rows[test]) for train, test in splits]


class Neighbours(Learner):
    """A scaler and nearest neighbours, tuned on five folds by accuracy or squared error."""

    def __init__(self, *, classes: bool) -> None:
        self.candidates = [{"n_neighbors": count} for count in NEIGHBOUR_COUNTS.tolist()]
        self.cv, self.is_classifier = 5, classes
        self.metric: Metric = METRICS["accuracy" if classes else "mean_squared_error"]

    def score(
        self,
        sample: Draw,
        train: Ints,
        tests: Sequence[Ints],
        scorer: RowScorer | None,
        *,
        winner: int | None = None,
        by_row: bool = False,
    ) -> Scored:
        counts = NEIGHBOUR_COUNTS if winner is None else NEIGHBOUR_COUNTS[[winner]]
        possible, rows = np.minimum(counts, len(train)), np.concatenate(tests)
        near = neighbours.nearest(sample.features[train], sample.features[rows], possible.max())
        predict = neighbours.vote if self.is_classifier else neighbours.average
        predictions = predict(sample.target[train][near], possible)
        values, bias = self.metric.terms(predictions, sample.target[rows])
        values = np.where((counts == possible)[:, None], self.metric.sign * values, np.nan)
        sizes = np.array(list(map(len, tests)))
        scores = np.add.reduceat(values, sizes.cumsum() - sizes, axis=1) / sizes
        return Scored(scores.T, Terms(values[:, : sizes[0]], bias))

    def splits(self, sample: Draw, rows: Ints) -> list[Split]:
        with warnings.catch_warnings():  # A small draw may have a class with under five rows.
            warnings.filterwarnings("ignore", "The least populated class")
            return super().splits(sample, rows)


class UsersSearch(Learner):
    """A `GridSearchCV` or `RandomizedSearchCV`, with `seed` for every unset `random_state`."""

    def __init__(self, search: Any, seed: int) -> None:
        self._estimator = _seeded(search.estimator, seed)
        if hasattr(search, "param_grid"):
            drawn = ParameterGrid(search.param_grid)
        else:
            state = seed if search.random_state is None else deepcopy(search.random_state)
            drawn = ParameterSampler(search.param_distributions, search.n_iter, random_state=state)
        self.candidates = [{key: _seeded(x, seed) for key, x in each.items()} for each in drawn]
        self.cv, self.is_classifier = deepcopy(search.cv or 5), is_classifier(search.estimator)
        if getattr(self.cv, "random_state", 0) is None:
            self.cv.random_state = seed
        self._key, self._error_score = _deciding_score(search), search.error_score
        scoring = scoring_of(search, self._key)
        self.metric = metric_of(scoring)
        self._uses_own_score = search.scoring is None
        self._scorer = check_scoring(search.estimator, None if self._uses_own_score else scoring)
        # A function of the user's may look at a pipeline's first steps, or at the raw features.
        self._shares_steps = type(self._scorer).__module__.startswith("sklearn.")
        self._plans: dict[int | None, FitPlan] = {}

    def score(
        self,
        sample: Draw,
        train: Ints,
        tests: Sequence[Ints],
        scorer: RowScorer | None,
        *,
        winner: int | None = None,
        by_row: bool = False,
    ) -> Scored:
        edges = np.cumsum([0, *map(len, tests)])
        parts = [np.arange(*ends) for ends in pairwise(edges)]

        def evaluate(model: Any, features: Any, rows: Ints) -> tuple[list[float], Terms | None]:
            """The test sets come as one, since a call of `predict` costs more than its rows."""
            if scorer and self._is_plain_mean(scorer.metric, model):
                values, bias = scorer.evaluate(model, features, rows)
                return [values[0, part].mean() for part in parts], Terms(values[:, parts[0]], bias)
            own = [take(features, part) for part in parts]
            scores = [
                self._score(model, x, sample.target[y]) for x, y in zip(own, tests, strict=True)
            ]
            if scorer and by_row:
                with suppress(Exception), np.errstate(all="ignore"):  # The folds will do instead.
                    return scores, scorer.evaluate(model, own[0], tests[0])
            return scores, None

        data = sample.features, sample.target, train, [np.concatenate(tests)]
        fits = self._plan(winner).fit(*data, evaluate)
        scores = np.empty((len(tests), len(fits)))
        terms = Terms(np.full((len(fits), len(tests[0])), np.nan), np.zeros(len(fits)))
        for number, fit in enumerate(fits):
            if isinstance(fit, Exception):
                scores[:, number] = self._failure(fit)
                continue
            scores[:, number], own_terms = fit[0]
            if own_terms:
                terms.values[number], terms.bias[number] = own_terms.values[0], own_terms.bias[0]
        return Scored(scores, terms, [fit for fit in fits if isinstance(fit, Exception)])

    def _plan(self, winner: int | None) -> FitPlan:
        if winner not in self._plans:
            candidates = self.candidates if winner is None else [self.candidates[winner]]
            self._plans[winner] = FitPlan(
                self._estimator, candidates, share_steps=self._shares_steps
            )
        return self._plans[winner]

    def _score(self, model: Any, features: Any, target: Any) -> float:
        score = self._scorer(model, features, target)
        return float(score[self._key] if isinstance(score, dict) else score)

    def _is_plain_mean(self, metric: Metric, model: Any) -> bool:
        if not self._uses_own_score:
            return metric.name in PLAIN_MEANS
        last_step = model.steps[-1][1] if type(model) is Pipeline else model
        return metric.name == "accuracy" and type(last_step).score is ClassifierMixin.score

    def _failure(self, error: Exception) -> float:
        """The score of a candidate that failed. As in the search, the others go on."""
        if self._error_score == "raise":
            raise error
        reason = f"{type(error).__name__}: {error}"
        warnings.warn(f"A candidate failed. {reason}", FitFailedWarning, stacklevel=1)
        return float(self._error_score)


def _deciding_score(search: Any) -> str:
    """The name of the score that picks the winner."""
    has_several = isinstance(search.scoring, dict | list | tuple | set)
    if callable(search.refit) or (has_several and not isinstance(search.refit, str)):
        raise InputError(
            "The search has no best score, since no one score picks its winner. "
            "Set its refit to True or, with several scorers, to the name of one."
        )
    return search.refit if isinstance(search.refit, str) else "score"


def _seeded(value: Any, seed: int) -> Any:
    """A copy of an estimator with every unset `random_state` set. Anything else as it is."""
    if not hasattr(value, "get_params") or isinstance(value, type):
        return value
    settings = value.get_params()
    unset = [key for key in settings if key.endswith("random_state") and settings[key] is None]
    return clone(value).set_params(**dict.fromkeys(unset, seed))
