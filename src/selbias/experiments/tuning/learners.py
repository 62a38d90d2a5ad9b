"""The two kinds of learner: nearest neighbours in NumPy, and the user's own from scikit-learn."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from functools import cache
from typing import Any

import numpy as np
from sklearn import model_selection as selection
from sklearn.base import ClassifierMixin, clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline

from selbias.arrays import Floats, Ints
from selbias.auditing import out_of_fold
from selbias.auditing.fitting import Fitter, Settings, take
from selbias.auditing.metrics import METRICS, Metric, RowValues, find_metric
from selbias.auditing.refit import scoring_of
from selbias.errors import InputError
from selbias.experiments.tuning.population import Draw
from selbias.experiments.tuning.search import Fits, Search

NEIGHBOUR_COUNTS = np.arange(1, 16, 2)

MAX_DISTANCES = 2**18
"""The number of distances held in memory at once."""

PLAIN_MEANS = ("accuracy", "mean_squared_error", "mean_absolute_error")
"""Metrics whose values on the rows give scikit-learn's score to the last bit, in far less time."""


class NeighbourSearch(Search):
    """A scaler and nearest neighbours, tuned on five folds by accuracy or squared error."""

    def __init__(self, draw: Draw, *, classifies: bool) -> None:
        candidates = [{"n_neighbors": count} for count in NEIGHBOUR_COUNTS.tolist()]
        self._metric = METRICS["accuracy" if classifies else "mean_squared_error"]
        self._predict = vote if classifies else average
        with warnings.catch_warnings():  # A small draw may have a class with under five rows.
            warnings.filterwarnings("ignore", "The least populated class")
            super().__init__(draw, candidates, _k_fold(5, draw, classifies), self._metric)

    def fit(
        self, train: Ints, tests: Sequence[Ints], *, only: int | None = None, by_row: bool = False
    ) -> Fits:
        features, y, rows = self.draw.features, self.draw.y, np.concatenate(tests)
        counts = NEIGHBOUR_COUNTS if only is None else NEIGHBOUR_COUNTS[[only]]
        possible = np.minimum(counts, len(train))
        near = nearest(features[train], features[rows], possible.max())
        values, bias = self._metric.signed(self._predict(y[train][near], possible), y[rows])
        values[counts > possible] = np.nan

        sizes = np.array([len(test) for test in tests])
        scores = np.add.reduceat(values, sizes.cumsum() - sizes, axis=1) / sizes
        return Fits(scores.T, RowValues(values[:, : sizes[0]], bias))


def nearest(train: Floats, test: Floats, count: int) -> Ints:
    """Return the training rows nearest to each test row, in order: `(n_test, count)`.

    Each feature is scaled by its standard deviation in the training rows.
    """
    centre = train.mean(axis=0)
    train = train - centre
    spread = np.sqrt(np.einsum("ij,ij->j", train, train) / len(train))
    scale = np.where(spread > 1e-13 * np.abs(centre), spread, 1)  # A constant is left as it is.
    train /= scale
    half_norms = np.vecdot(train, train) / 2
    parts, step = [], max(MAX_DISTANCES // len(train), 1)
    for start in range(0, len(test), step):
        # Half the squared distance, less a term that is the same for all the training rows.
        distances = half_norms - (test[start : start + step] - centre) / scale @ train.T
        parts.append(_smallest(distances, count))
    return np.concatenate(parts)


def _smallest(values: Floats, count: int) -> Ints:
    """Return `values.argsort(axis=1)[:, :count]`, five times as fast, overwriting `values`.

    Each value carries its column in its last bits, which also breaks ties alike on any processor.
    """
    bits, last_bits = values.view(np.int64), 2 ** values.shape[1].bit_length() - 1
    bits &= ~last_bits
    bits |= np.arange(values.shape[1])
    values.sort(axis=1)
    return np.asarray(bits[:, :count] & last_bits)


def vote(classes: Ints, counts: Ints) -> Ints:
    """Return the commonest class among each count of neighbours: `(len(counts), n_test)`.

    `classes` is `(n_test, n_neighbours)`, the nearest first. Ties go to the lowest class.
    """
    is_class = classes.T[..., None] == np.arange(classes.max() + 1)
    return np.asarray(is_class.cumsum(axis=0, dtype=np.int16)[counts - 1].argmax(axis=2))


def average(values: Floats, counts: Ints) -> Floats:
    """Return the mean value among each count of neighbours: `(len(counts), n_test)`."""
    return np.asarray(values.T.cumsum(axis=0)[counts - 1] / counts[:, None])


class UsersSearch(Search):
    """A `GridSearchCV` or `RandomizedSearchCV`, with `seed` for every unset `random_state`."""

    def __init__(self, draw: Draw, search: Any, seed: int) -> None:
        self._search, self._score_name = search, _deciding_score(search)
        scoring = scoring_of(search, self._score_name)
        self._scorer = check_scoring(search.estimator, None if search.scoring is None else scoring)

        candidates = _candidates(search, seed)
        # A function of the user's may look at a pipeline's first steps, or at the raw features.
        is_standard = type(self._scorer).__module__.startswith("sklearn.")
        estimator = _seeded(search.estimator, seed)

        @cache
        def fitter(only: int | None) -> Fitter:
            chosen = candidates if only is None else [candidates[only]]
            return Fitter(estimator, chosen, share_steps=is_standard)

        self._fitter = fitter

        splitter = deepcopy(search.cv or 5)
        if isinstance(splitter, int):
            splitter = _k_fold(splitter, draw, is_classifier(search.estimator))
        elif getattr(splitter, "random_state", 0) is None:
            splitter.random_state = seed
        super().__init__(draw, candidates, splitter, find_metric(scoring))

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

        fits = self._fitter(only).fit(self.draw.features, self.draw.y, (train, rows), evaluate)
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
