"""Lower confidence bounds on the true accuracy of the best of many models."""

from collections.abc import Mapping
from functools import lru_cache
from typing import ClassVar

import numpy as np
import scipy
from numpy.random import Generator
from pydantic import Field

from selbias.arrays import Floats, Ints
from selbias.experiment import Exact, Experiment, Outcomes, Step
from selbias.models.flippers import EqualFlippers, binomial_pmf
from selbias.theory.best_of_many import chances_of_best


class Bounds(Experiment):
    """Lower bounds on the accuracy of the best of many models: which hold, and how tightly."""

    n_models: int = Field(default=20, ge=1, le=10**6, title="Number of models")
    n_validation: int = Field(default=100, ge=1, le=10**6, title="Validation examples")
    n_test: int = Field(default=100, ge=1, le=10**6, title="Test examples")
    confidence: float = Field(default=0.95, ge=0.5, lt=1, title="Confidence")
    accuracy: float = Field(default=0.5, ge=0, le=1, title="True accuracy of every model")

    outcomes: ClassVar[Mapping[str, str]] = {
        "violated": "Chance that the truth is below the bound",
        "slack": "True accuracy minus the bound",
    }
    _untouched_level: ClassVar[str | None] = "test"

    def simulate(self, rng: Generator, runs: int) -> Outcomes:
        _, bounds = self._draw(rng, runs)
        return {
            "violated": {name: bound > self.accuracy for name, bound in bounds.items()},
            "slack": {name: self.accuracy - bound for name, bound in bounds.items()},
        }

    def _draw(self, rng: Generator, runs: int) -> tuple[EqualFlippers, dict[str, Floats]]:
        """Return the models, and each bound on their winner's accuracy."""
        sizes = self.n_validation, self.n_test
        flippers, bounds = EqualFlippers(rng, runs, self.n_models, self.accuracy, sizes), {}
        for name, (scores, bound) in _bounds_by_score(self).items():
            right = flippers.right_on_test if name == "test" else flippers.right_on_validation
            bounds[name] = bound.take(right - scores[0], mode="wrap")  # No index needs a check.
        return flippers, bounds

    def exact(self) -> Exact:
        violated, slack = {}, {}
        for name, (scores, bound) in _bounds_by_score(self).items():
            sizes = (1, self.n_test) if name == "test" else (self.n_models, self.n_validation)
            at_least = chances_of_best(*sizes, self.accuracy, np.append(scores, scores[-1] + 1))
            chances = -np.diff(at_least)
            violated[name] = float(chances @ (bound > self.accuracy))
            slack[name] = float(chances @ (self.accuracy - bound))
        return {"violated": violated, "slack": slack}

    def outcome_steps(self) -> Mapping[str, float]:
        return {"slack": 1 / min(self.n_validation, self.n_test)}

    def explain(self, rng: Generator, runs: int, run: int) -> Mapping[str, Step]:
        flippers, bounds = self._draw(rng, runs)
        best, test = flippers.right_on_validation[run], flippers.right_on_test[run]
        at_least = np.array([bound[run] for bound in bounds.values()])
        return {
            "winner": Step(
                f"The best of {self.n_models:,} models gets {best:,} of {self.n_validation:,} "
                f"validation examples right, then {test:,} of {self.n_test:,} fresh test examples."
            ),
            "bounds": Step(
                f"Each bound says, with {100 * self.confidence:g}% confidence, that the winner is "
                f"at least this accurate. Its true accuracy is {self.accuracy:.1%}.",
                {"bound": list(bounds), "at_least": at_least, "holds": at_least <= self.accuracy},
            ),
        }

    def block_size(self) -> int:
        return min(2**14, EqualFlippers.MODELS_PER_BLOCK // self.n_models)

    def labels(self) -> Mapping[str, str]:
        return {
            "level": "Bound",
            "hoeffding": "Hoeffding, for one model",
            "union": "Hoeffding, for all models",
            "binomial": "Binomial, for all models",
            "test": "Binomial, on a test set",
        }


@lru_cache(maxsize=64)
def _bounds_by_score(cell: Bounds) -> dict[str, tuple[Ints, Floats]]:
    """Return for each bound the numbers of right answers that can occur, and its value at each."""
    validation, _ = binomial_pmf(cell.n_validation, cell.accuracy)
    test, _ = binomial_pmf(cell.n_test, cell.accuracy)
    risk = 1 - cell.confidence
    return {
        "hoeffding": (validation, hoeffding(validation, cell.n_validation, risk)),
        "union": (validation, hoeffding(validation, cell.n_validation, risk, cell.n_models)),
        "binomial": (validation, binomial(validation, cell.n_validation, risk, cell.n_models)),
        "test": (test, binomial(test, cell.n_test, risk)),
    }


def hoeffding(right: Ints, n_examples: int, risk: float, n_models: int = 1) -> Floats:
    """Return Hoeffding's lower bound. The union bound shares the risk among any `n_models`."""
    margin = np.sqrt(np.log(n_models / risk) / (2 * n_examples))
    return np.asarray(np.maximum(right / n_examples - margin, 0))


def binomial(right: Ints, n_examples: int, risk: float, n_models: int = 1) -> Floats:
    """Return the Clopper-Pearson lower bound, with Šidák's correction for independent models.

    It is the accuracy at which the best of `n_models` scores this well with probability `risk`.
    """
    share = -np.expm1(np.log1p(-risk) / n_models)
    bound = scipy.special.betaincinv(np.maximum(right, 1), n_examples - right + 1, share)
    return np.where(right > 0, bound, 0)
