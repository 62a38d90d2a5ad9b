"""Guarantees for the winner's true accuracy: analysis in place of computation."""

from collections.abc import Mapping
from functools import lru_cache
from typing import ClassVar, NamedTuple

import numpy as np
import scipy
from numpy.random import Generator
from pydantic import Field

from selbias.arrays import Floats, Ints
from selbias.experiment import Exact, Experiment, Outcomes, Step
from selbias.models.flippers import EqualFlippers, binomial_pmf, runs_of_equal_guessers
from selbias.theory.best_of_many import chance_of_best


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
        bounds = self._bounds(*self._draw(rng, runs))
        return {
            "violated": {name: bound > self.accuracy for name, bound in bounds.items()},
            "slack": {name: self.accuracy - bound for name, bound in bounds.items()},
        }

    def exact(self) -> Exact:
        violated, slack = {}, {}
        sizes = (self.n_models, self.n_validation), (1, self.n_test)
        for size, table in zip(sizes, _tables(self), strict=True):
            chances = chances_of_best(*size, self.accuracy, table.counts)
            for name, bound in table.bounds.items():
                violated[name] = float(chances @ (bound > self.accuracy))
                slack[name] = float(chances @ (self.accuracy - bound))
        return {"violated": violated, "slack": slack}

    def outcome_steps(self) -> Mapping[str, float]:
        """One more right answer moves a bound by about this much."""
        return {"slack": 1 / min(self.n_validation, self.n_test)}

    def explain(self, rng: Generator, runs: int, run: int) -> Mapping[str, Step]:
        best, test = (right[run] for right in self._draw(rng, runs))
        bounds = self._bounds(best, test)
        holds = [bound <= self.accuracy for bound in bounds.values()]
        return {
            "winner": Step(
                f"The best of {self.n_models:,} models gets {best:,} of {self.n_validation:,} "
                f"validation examples right, then {test:,} of {self.n_test:,} fresh test examples."
            ),
            "bounds": Step(
                f"Each bound says, with {100 * self.confidence:g}% confidence, that the winner is "
                f"at least this accurate. Its true accuracy is {self.accuracy:.1%}.",
                {"bound": list(bounds), "at_least": list(bounds.values()), "holds": holds},
            ),
        }

    def block_size(self) -> int:
        return min(2**14, runs_of_equal_guessers(self.n_models))

    def labels(self) -> Mapping[str, str]:
        return {
            "level": "Bound",
            "hoeffding": "Hoeffding, for one model",
            "union": "Hoeffding, for all models",
            "binomial": "Binomial, for all models",
            "test": "Binomial, on a test set",
        }

    def _draw(self, rng: Generator, runs: int) -> tuple[Ints, Ints]:
        """The winner's right answers on validation and on test."""
        models = EqualFlippers(rng, self.n_models, self.n_validation, self.accuracy, runs)
        return models.best_score, models.test_winner(rng, self.n_test)

    def _bounds(self, best: Ints, test: Ints) -> dict[str, Floats]:
        return {
            name: bound.take(right - table.counts[0])
            for right, table in zip((best, test), _tables(self), strict=True)
            for name, bound in table.bounds.items()
        }


class _Table(NamedTuple):
    """The numbers of right answers that can occur on one set, and the bounds that each gives."""

    counts: Ints
    bounds: dict[str, Floats]


@lru_cache(maxsize=64)
def _tables(cell: Bounds) -> tuple[_Table, _Table]:
    """For the validation set and for the test set."""

    def counts(n_examples: int) -> Ints:
        first, pmf = binomial_pmf(n_examples, cell.accuracy)
        return first + np.arange(len(pmf))

    best, test, risk = counts(cell.n_validation), counts(cell.n_test), 1 - cell.confidence
    on_validation = {
        "hoeffding": hoeffding_bound(best, cell.n_validation, risk),
        "union": hoeffding_bound(best, cell.n_validation, risk, cell.n_models),
        "binomial": binomial_bound(best, cell.n_validation, risk, cell.n_models),
    }
    on_test = {"test": binomial_bound(test, cell.n_test, risk)}
    return _Table(best, on_validation), _Table(test, on_test)


def hoeffding_bound(right: Ints, n_examples: int, risk: float, n_models: int = 1) -> Floats:
    """From Hoeffding's inequality. The union bound shares the risk among any `n_models`."""
    margin = np.sqrt(np.log(n_models / risk) / (2 * n_examples))
    return np.asarray(np.maximum(right / n_examples - margin, 0))


def binomial_bound(right: Ints, n_examples: int, risk: float, n_models: int = 1) -> Floats:
    """Clopper and Pearson's bound, with Šidák's share of the risk for independent models.

    It is the accuracy at which the best of `n_models` scores this well with probability `risk`.
    """
    share = -np.expm1(np.log1p(-risk) / n_models)
    bound = scipy.special.betaincinv(np.maximum(right, 1), n_examples - right + 1, share)
    return np.where(right > 0, bound, 0)


def chances_of_best(n_models: int, n_examples: int, accuracy: float, counts: Ints) -> Floats:
    """The probability that the best model gets exactly each of these consecutive counts right."""
    edges = range(counts[0], counts[-1] + 2)
    return -np.diff([chance_of_best(n_models, n_examples, accuracy, edge) for edge in edges])
