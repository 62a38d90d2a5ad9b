"""Fitting many candidates on the same rows, with the pipeline steps that they share fitted once."""

from collections.abc import Callable, Hashable, Iterator, Sequence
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


class _SharedStep(NamedTuple):
    """An unfitted step, the candidates that share it, and the steps that take its output."""

    model: Any
    candidates: list[int]
    next_steps: dict[Hashable, "_SharedStep"]


class Fitter:
    """An estimator's candidates, set up once so that they can be fitted on many splits.

    Candidates that agree on a pipeline's first steps share one fit of those steps. Each is then
    evaluated as its last step alone, on transformed features. An evaluation that looks inside the
    pipeline or at the raw features needs `share_steps=False`.
    """

    def __init__(
        self, estimator: Any, candidates: Sequence[Settings], *, share_steps: bool = True
    ) -> None:
        self._are_valid = False
        self._first_steps: dict[Hashable, _SharedStep] = {}
        for number, settings in enumerate(candidates):
            model = clone(estimator).set_params(**clone(settings, safe=False))
            steps = self._first_steps
            if share_steps and _is_separable(estimator, settings):
                for key, transformer in _transformers(model, settings):
                    shared = steps.setdefault(key, _SharedStep(transformer, [], {}))
                    shared.candidates.append(number)
                    steps = shared.next_steps
                model = model[-1]
            steps[number] = _SharedStep(model, [number], {})

    def fit(
        self, features: Any, y: Any, split: Split, evaluate: Callable[[Any, Any, Ints], T]
    ) -> list[T | Exception]:
        """Fit each candidate on the training rows, and evaluate it on the others.

        Returns, for each candidate, `evaluate(model, test_features, test_rows)` or the exception
        that stopped it.
        """
        train, test = split
        results: dict[int, T | Exception] = {}

        def fit_steps(steps: dict[Hashable, _SharedStep], inputs: tuple[Any, Any] | None) -> None:
            for template, candidates, next_steps in steps.values():
                try:
                    model, y_train = deepcopy(template), take(y, train)
                    # A step may overwrite its input, so each gets its own.
                    x_train, x_test = deepcopy(inputs) or _split_features(model, features, split)
                    if next_steps:
                        outputs = model.fit_transform(x_train, y_train), model.transform(x_test)
                        fit_steps(next_steps, outputs)
                    else:
                        model.fit(x_train, y_train)
                        results[candidates[0]] = evaluate(model, x_test, test)
                except Exception as error:  # As in a search, the other candidates go on.
                    results.update(dict.fromkeys(candidates, error))

        # Settings that have all been fitted once are valid, and checking them is a tenth of a fit.
        with config_context(skip_parameter_validation=self._are_valid or None):
            fit_steps(self._first_steps, None)
        self._are_valid |= not any(isinstance(each, Exception) for each in results.values())
        return [results[number] for number in sorted(results)]


def take(data: Any, rows: Ints) -> Any:
    """Return these rows of an array, a sparse matrix, a frame or a list."""
    return data[rows] if type(data) is np.ndarray else _safe_indexing(data, rows)


def _is_separable(estimator: Any, settings: Settings) -> bool:
    """Whether the steps can be fitted one by one. A subclass of `Pipeline` may fit another way."""
    tuned = {key.partition("__")[0] for key in settings}
    return type(estimator) is Pipeline and tuned <= estimator.named_steps.keys()


def _transformers(pipeline: Any, settings: Settings) -> Iterator[tuple[Hashable, Any]]:
    """Yield each step but the last, with a key that is equal for equal settings of that step."""
    for i, (name, step) in enumerate(pipeline.steps[:-1]):
        # A grid hands out the same objects again, and not every value can be compared.
        own = [(key, id(x)) for key, x in settings.items() if key.partition("__")[0] == name]
        yield frozenset(own), step if hasattr(step, "fit_transform") else pipeline[i : i + 1]


def _split_features(model: Any, features: Any, split: Split) -> list[Any]:
    if get_tags(model).input_tags.pairwise:  # A precomputed kernel has a column for each row.
        return [features[np.ix_(rows, split[0])] for rows in split]
    return [take(features, rows) for rows in split]
