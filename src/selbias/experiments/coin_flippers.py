"""The coin flippers: the best of many models with no skill looks good, until it is tested."""

from collections.abc import Mapping
from typing import ClassVar, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from selbias.errors import InputError
from selbias.experiment import Claim, Exact, Experiment, Outcomes, Step, runs_that_fit
from selbias.models.flippers import EqualFlippers, VariedFlippers
from selbias.theory import best_of_many as theory
from selbias.validation.winner import judge


class CoinFlippers(Experiment):
    """Models guess coin flips; the best on validation is then scored once on test."""

    n_models: int = Field(default=20, ge=1, le=10**6, title="Number of models")
    n_validation: int = Field(default=10, ge=1, le=10**7, title="Validation examples")
    n_test: int = Field(default=10, ge=1, le=10**7, title="Test examples")
    accuracy: float = Field(default=0.5, ge=0, le=1, title="Mean true accuracy")
    spread: float = Field(
        default=0,
        ge=0,
        title="Spread of skill",
        description="the s.d. of the Beta-distributed accuracies",
    )
    correlation: float = Field(default=0, ge=0, le=1, title="Correlation between models")

    outcomes: ClassVar[Mapping[str, str]] = {
        "validation": "Winner's validation accuracy",
        "test": "Winner's test accuracy",
        "gap": "Validation minus test accuracy",
        "truth": "Winner's true accuracy",
        "optimism": "Validation minus true accuracy",
        "regret": "Accuracy lost to the truly best model",
    }

    @model_validator(mode="after")
    def _spread_is_possible(self) -> Self:
        widest = np.sqrt(self.accuracy * (1 - self.accuracy))
        if self.spread and not 1e-6 <= self.spread < widest:
            others = f", or from 1e-6 to below {widest:.4g}" if widest else ""
            raise InputError(
                f"spread={self.spread:g} is impossible for accuracies that average "
                f"{self.accuracy:g}. Use 0{others}."
            )
        return self

    def simulate(self, rng: Generator, runs: int) -> Outcomes:
        flippers = self._flip(rng, runs)
        validation = flippers.right_on_validation / self.n_validation
        test = flippers.right_on_test / self.n_test
        truth, best = flippers.winners_accuracy, flippers.highest_accuracy
        outcomes = judge(validation, test=test, truth=truth, best=best, better="higher")
        for name in "truth", "regret":  # For equal models, these are one number for all runs.
            outcomes[name] = np.broadcast_to(outcomes[name], runs)
        return {"validation": validation, **outcomes}

    def _flip(self, rng: Generator, runs: int) -> EqualFlippers | VariedFlippers:
        """Score every model on the validation flips, and the winner on the test flips."""
        sizes = self.n_validation, self.n_test
        if self.spread:
            accuracies = rng.beta(*self._beta_shapes, (runs, self.n_models))
        elif self.correlation:
            accuracies = np.broadcast_to(self.accuracy, (runs, self.n_models))
        else:
            return EqualFlippers(rng, runs, self.n_models, self.accuracy, sizes)
        return VariedFlippers(rng, accuracies, self.correlation, sizes)

    @property
    def _beta_shapes(self) -> tuple[float, float]:
        """The a and b of the Beta distribution with mean `accuracy` and s.d. `spread`."""
        total = self.accuracy * (1 - self.accuracy) / self.spread**2 - 1
        return self.accuracy * total, (1 - self.accuracy) * total

    def exact(self) -> Exact:
        sizes = self.n_models, self.n_validation
        truth = best = self.accuracy
        if self.n_models == 1:  # Nothing is chosen.
            validation = self.accuracy
        elif self.spread and self.correlation:
            return {}
        elif self.spread:
            validation, truth = theory.expected_best_beta(*sizes, *self._beta_shapes)
            best = theory.expected_highest_beta(self.n_models, *self._beta_shapes)
        elif self.correlation:
            validation = theory.expected_best_correlated(*sizes, self.accuracy, self.correlation)
        else:
            validation = theory.expected_best(*sizes, self.accuracy)
        outcomes = judge(validation, test=truth, truth=truth, best=best, better="higher")
        return {"validation": validation, **outcomes}

    def claims(self) -> list[Claim]:
        return [
            Claim("validation", "test", better="higher", name="gap"),
            Claim("validation", "truth", better="higher"),
        ]

    def outcome_steps(self) -> Mapping[str, float]:
        validation, test = 1 / self.n_validation, 1 / self.n_test
        gap = max(validation, test)
        return {"validation": validation, "test": test, "gap": gap, "optimism": validation}

    def explain(self, rng: Generator, runs: int, run: int) -> Mapping[str, Step]:
        flippers = self._flip(rng, runs)
        right, truth = flippers.models_in(run, rng)
        right_on_test = flippers.right_on_test[run]
        validation, test = right / self.n_validation, right_on_test / self.n_test
        winner = right.argmax()
        is_winner = np.arange(self.n_models) == winner
        tie = ", the first of those tied," if (right == right[winner]).sum() > 1 else ""
        models = {
            "model": np.arange(1, self.n_models + 1),
            "validation": validation,
            "test": np.where(is_winner, test, np.nan),
            "truth": truth,
            "winner": is_winner,
        }
        flips = f"{self.n_models:,} models each guess {self.n_validation:,} validation flips."
        return {
            "scores": Step(flips, models),
            "winner": Step(
                f"Model {winner + 1}{tie} wins with {right[winner]:,} right: "
                f"it claims an accuracy of {validation[winner]:.1%}."
            ),
            "test": Step(
                f"On {self.n_test:,} fresh test flips it gets {right_on_test:,} right: "
                f"{test:.1%}. Its true accuracy is {truth[winner]:.1%}."
            ),
        }

    def block_size(self) -> int:
        if self.spread or self.correlation:
            return runs_that_fit(4 * self.n_models)
        return EqualFlippers.MODELS_PER_BLOCK // self.n_models

    def labels(self) -> Mapping[str, str]:
        return {"score": "Accuracy of the winner", "model": "Model"}
