"""Fitting many candidates on the same rows, with the steps that they share fitted once."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any, NamedTuple, TypeVar

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags

from selbias.arrays import Ints

T = TypeVar("T")

Split = tuple[Ints, Ints]
"""The rows that train, and those that test."""

Settings = dict[str, Any]
"""One candidate, as `set_params` takes it."""


class _SplitData(NamedTuple):
    train_features: Any
    train_target: Any
    test_features: list[Any]


class _Node(NamedTuple):
    """An unfitted model that some candidates share, and the steps that take its output."""

    model: Any
    """Or the exception that came of setting it up."""
    candidates: list[int]
    followers: list["_Node"]


class FitPlan:
    """Some candidates of an estimator, set up once so that they can be fitted on many splits.

    Candidates that agree on a pipeline's first steps share one fit of those steps. They are then
    evaluated as the rest of the pipeline, on features that have passed through them. An evaluation
    that looks inside the model or the features needs `share_steps=False`.
    """

    def __init__(
        self, estimator: Any, candidates: Sequence[Settings], *, share_steps: bool = True
    ) -> None:
        self._n_candidates, self._share_steps = len(candidates), share_steps
        self._first_steps = self._steps(estimator, dict(enumerate(candidates)))
        self._has_worked = False

    def fit(
        self,
        features: Any,
        target: Any,
        train: Ints,
        tests: Sequence[Ints],
        evaluate: Callable[[Any, Any, Ints], T],
    ) -> list[list[T] | Exception]:
        """Fit each candidate on the rows `train`, and evaluate it on each set of rows in `tests`.

        Returns, for each candidate, what `evaluate(model, test_features, test_rows)` gave for each
        test set, or else the exception that stopped it.
        """
        results: dict[int, list[T] | Exception] = {}

        def fit(steps: list[_Node], data: _SplitData | None) -> None:
            """`data` is the output of the step before, if there was one."""
            for template, candidates, followers in steps:
                try:
                    if isinstance(template, Exception):
                        raise template
                    model = deepcopy(template)
                    # A step may overwrite its input, so each gets its own.
                    own = deepcopy(data) or _split_data(model, features, target, train, tests)
                    if followers:
                        fit(followers, _transformed(model, own))
                        continue
                    model.fit(own.train_features, own.train_target)
                    pairs = zip(own.test_features, tests, strict=True)
                    results[candidates[0]] = [evaluate(model, *pair) for pair in pairs]
                except Exception as error:  # As in a search, the other candidates go on.
                    results.update(dict.fromkeys(candidates, error))

        # Settings that have all been fitted once are valid, and checking them is a tenth of a fit.
        with config_context(skip_parameter_validation=self._has_worked or None):
            fit(self._first_steps, None)
        self._has_worked |= not any(isinstance(each, Exception) for each in results.values())
        return [results[number] for number in range(self._n_candidates)]

    def _steps(self, estimator: Any, group: dict[int, Settings]) -> list[_Node]:
        """The distinct first steps of these candidates, each with the steps that follow it."""
        name = _first_step(estimator, group) if self._share_steps else None
        steps = []
        for settings, rest in _sharing(name, group):
            try:
                model = clone(estimator if name is None else estimator[:1])
                model.set_params(**clone(settings, safe=False))
            except Exception as error:
                model = error
            if self._share_steps and type(model) is Pipeline and len(model) == 1:
                # The pipeline's own checks would cost as much as a small fit.
                model = model[0] if hasattr(model[0], "fit_transform" if name else "fit") else model
            followers = [] if name is None else self._steps(estimator[1:], rest)
            steps.append(_Node(model, list(rest), followers))
        return steps


def _first_step(estimator: Any, group: dict[int, Settings]) -> str | None:
    """The name of a pipeline's first step, if that step can be fitted apart from the rest."""
    if type(estimator) is not Pipeline or len(estimator) < 2:  # A subclass may fit another way.
        return None
    steps = [name for name, _ in estimator.steps]
    tuned = {_step_of(key) for settings in group.values() for key in settings}
    return steps[0] if tuned <= set(steps) else None


def _sharing(
    step: str | None, group: dict[int, Settings]
) -> list[tuple[Settings, dict[int, Settings]]]:
    """Each distinct setting of `step`, with the candidates that have it and their other settings.

    Without a step, each candidate stands alone.
    """
    if step is None:
        return [(settings, {number: {}}) for number, settings in group.items()]
    shared: dict[Any, tuple[Settings, dict[int, Settings]]] = {}
    for number, settings in group.items():
        own = {key: value for key, value in settings.items() if _step_of(key) == step}
        # A grid hands out the same objects again, and not every value can be compared.
        identity = frozenset((key, id(value)) for key, value in own.items())
        _, followers = shared.setdefault(identity, (own, {}))
        followers[number] = {key: value for key, value in settings.items() if key not in own}
    return list(shared.values())


def _step_of(key: str) -> str:
    return key.partition("__")[0]


def _split_data(
    model: Any, features: Any, target: Any, train: Ints, tests: Sequence[Ints]
) -> _SplitData:
    """The rows of a split, from an array, a frame, a list or a precomputed kernel."""
    if get_tags(model).input_tags.pairwise:
        parts = [features[np.ix_(rows, train)] for rows in (train, *tests)]
    else:
        parts = [_safe_indexing(features, rows) for rows in (train, *tests)]
    return _SplitData(parts[0], _safe_indexing(target, train), parts[1:])


def _transformed(step: Any, data: _SplitData) -> _SplitData:
    train_features = step.fit_transform(data.train_features, data.train_target)
    test_features = [step.transform(each) for each in data.test_features]
    return _SplitData(train_features, data.train_target, test_features)
