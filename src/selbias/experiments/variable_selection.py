"""Choosing the variables of a linear model."""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar, Literal, Self, get_args

import numpy as np
import scipy
from numpy.random import Generator
from pydantic import Field, model_validator

from selbias.arrays import Bools, Floats
from selbias.errors import InputError
from selbias.experiment import Claim, Exact, Experiment, Outcomes, Step
from selbias.experiments.problems import LinearSettings
from selbias.models.least_squares import FitsBySize, gram_of, squared_errors
from selbias.models.subsets import Grams, SubsetSearch
from selbias.parameters import check_levels, spell
from selbias.theory import linear_errors as theory
from selbias.validation.winner import judge

Strategy = Literal[
    "full", "marginal", "sequential", "forward", "backward", "significant", "exhaustive"
]
TEST_LEVEL = 0.05
MOST_EXHAUSTIVE = 20


class VariableSelection(LinearSettings, Experiment):
    """Stepwise, exhaustive and other searches each choose the variables of a linear model."""

    n_train: int = Field(default=50, ge=3, le=10**7, title="Training rows")
    n_validation: int = Field(default=25, ge=1, le=10**7, title="Validation rows")
    n_test: int = Field(default=25, ge=1, le=10**7, title="Test rows")
    strategies: tuple[Strategy, ...] = Field(default=get_args(Strategy), title="Strategies")
    threshold: float = Field(
        default=0.25,
        gt=0,
        lt=1,
        title="Threshold for the p-value",
        description="significant keeps the variables below it",
    )

    outcomes: ClassVar[Mapping[str, str]] = {
        "train": "Winner's training error",
        "validation": "Winner's validation error",
        "test": "Winner's test error",
        "gap": "Test error minus claimed error",
        "truth": "Winner's true error",
        "optimism": "True error minus claimed error",
        "n_selected": "Variables chosen",
        "n_noise": "Noise variables chosen",
        "r_squared": "Winner's training R²",
        "f_rejects": "Winner's F-test rejects at 5%",
        "train_by_size": "Training error of the first variables",
        "validation_by_size": "Validation error of the first variables",
        "truth_by_size": "True error of the first variables",
    }
    _untouched_level: ClassVar[str | None] = "full"

    @model_validator(mode="after")
    def _can_be_searched(self) -> Self:
        check_levels("strategies", self.strategies)
        if "exhaustive" in self.strategies and self.n_variables > MOST_EXHAUSTIVE:
            others = [each for each in self.strategies if each != "exhaustive"] or ["forward"]
            raise InputError(
                f"exhaustive tries every subset of at most {MOST_EXHAUSTIVE} variables, and "
                f"n_variables={self.n_variables}. Leave it out with strategies={spell(others)}."
            )
        default = VariableSelection.model_fields["threshold"].default
        if self.threshold != default and "significant" not in self.strategies:
            raise InputError(
                f"threshold={self.threshold:g} does nothing here. Add significant to strategies."
            )
        if self.n_train < (needed := self.n_variables + 2):
            raise InputError(
                f"n_variables={self.n_variables} needs {needed} training rows to fit and test, "
                f"and n_train={self.n_train}. Raise n_train or lower n_variables."
            )
        return self

    def simulate(self, rng: Generator, runs: int) -> Outcomes:
        _, outcomes = self._select_and_score(rng, runs)
        return outcomes

    def exact(self) -> Exact:
        n_rows, n_variables = self.n_train, self.n_variables
        variances = list(enumerate(self.population().unexplained))
        train = {k: variance * theory.training_error(n_rows, k) for k, variance in variances}
        truth = {k: variance * theory.true_error(n_rows, k) for k, variance in variances}
        error = truth[n_variables]
        full = {"train": train[n_variables], "validation": error, "n_selected": n_variables}
        full |= judge(error, truth=error, test=error, better="lower")
        if not self._n_signal:
            full |= {"r_squared": n_variables / (n_rows - 1), "f_rejects": TEST_LEVEL}
        n_noise = n_variables - self._n_signal
        noise_kept = {"full": n_noise, "significant": self.threshold * n_noise}
        return {
            **{name: {"full": value} for name, value in full.items()},
            "n_noise": noise_kept if n_noise else dict.fromkeys(self.strategies, 0),
            "train_by_size": train,
            "validation_by_size": truth,
            "truth_by_size": truth,
        }

    def claims(self) -> list[Claim]:
        validated = tuple(name for name in self.strategies if name != "significant")
        return [
            Claim("validation", "test", "lower", "gap", validated),
            Claim("validation", "truth", "lower", "optimism", validated),
            Claim("train", "test", "lower", "gap", ("significant",)),
            Claim("train", "truth", "lower", "optimism", ("significant",)),
            Claim("train_by_size", "truth_by_size", better="lower"),
        ]

    def outcome_steps(self) -> Mapping[str, float]:
        return {"n_selected": 1, "n_noise": 1}

    def heavy_tailed(self) -> Collection[str | tuple[str, Any]]:
        sizes = range(self.n_variables + 1)
        heavy = [size for size in sizes if theory.is_heavy_tailed(self.n_train, size)]
        winner = ["validation", "test", "gap", "truth", "optimism"] if heavy else []
        curves = [(f"{name}_by_size", size) for name in ("validation", "truth") for size in heavy]
        return [*winner, *curves]

    def explain(self, rng: Generator, runs: int, run: int) -> Mapping[str, Step]:
        kept, outcomes = self._select_and_score(rng, runs)
        names = np.array([f"x{j + 1}" for j in range(self.n_variables)])
        scores = {
            name: [outcomes[name][strategy][run] for strategy in self.strategies]
            for name in ("train", "validation", "test", "truth")
        }
        return {
            "choices": Step(
                f"Of {self.n_variables} variables, the first {self._n_signal} affect y. Each "
                f"strategy chooses from the same {self.n_train:,} training rows and "
                f"{self.n_validation:,} validation rows.",
                {
                    "strategy": self.strategies,
                    "variables": [" ".join(names[mask]) or "none" for mask in kept.T[run]],
                },
            ),
            "errors": Step(
                "We fit each choice to the training rows, and take its mean squared errors.",
                {"strategy": self.strategies, **scores},
            ),
        }

    def block_size(self) -> int:
        numbers = (self.n_variables + 2) ** 2 * (6 + len(self.strategies))
        size = min(2**23 // numbers, 2048)
        if "exhaustive" in self.strategies:
            size = min(size, 2**22 // 2**self.n_variables)
        return size

    def labels(self) -> Mapping[str, str]:
        return {
            "score": "Mean squared error",
            "level": "Strategy",
            "by_size": "Number of variables",
            "full": "all variables",
            "marginal": "each alone",
            "sequential": "one pass",
            "forward": "forward",
            "backward": "backward",
            "significant": "by p-value",
            "exhaustive": "every subset",
        }

    @property
    def _n_signal(self) -> int:
        return self.n_relevant if self.effect else 0

    def _select_and_score(self, rng: Generator, runs: int) -> tuple[Bools, dict[str, Any]]:
        """The variables that are kept, (n_variables, n_strategies, runs), and the outcomes."""
        population, n_train = self.population(), self.n_train
        dtype = population.dtype_for(n_train, max(n_train, self.n_validation, self.n_test))
        train = gram_of(population.draw_condensed(rng, n_train, runs, dtype))
        # These sets are scaled, so that a sum of squared errors on them is a mean.
        validation, test = (
            population.draw_condensed(rng, n_rows, runs, dtype) / n_rows**0.5
            for n_rows in (self.n_validation, self.n_test)
        )
        whole = population.whole.astype(dtype)

        search = SubsetSearch(Grams(train, gram_of(validation)), rng, self.threshold)
        kept = np.stack([getattr(search, strategy)() for strategy in self.strategies], axis=1)
        winners = self._score(kept, train, validation, test, whole)
        curves = {
            "train_by_size": search.fits.squares / n_train,
            "validation_by_size": search.fits.squares_on(search.grams.validation),
            "truth_by_size": search.fits.squares_on(gram_of(whole)),
        }
        levels = self.strategies
        outcomes = {name: dict(zip(levels, rows, strict=True)) for name, rows in winners.items()}
        return kept, outcomes | {name: dict(enumerate(rows)) for name, rows in curves.items()}

    def _score(self, kept: Bools, train_gram: Floats, *other_sets: Floats) -> dict[str, Any]:
        """Each outcome, (n_strategies, runs), of the fits to the variables that are `kept`."""
        fits = FitsBySize(train_gram[:, :, None], kept=np.insert(kept, 0, True, axis=0))
        coefficients = fits.coefficients()
        train = fits.squares[-1] / self.n_train
        validation, test, truth = (
            squared_errors(rows[:, :, None], coefficients).astype(float) for rows in other_sets
        )
        saw_no_validation = np.equal(self.strategies, "significant")[:, None]
        claimed = np.where(saw_no_validation, train, validation)
        n_selected, r_squared = kept.sum(axis=0), 1 - fits.squares[-1] / fits.squares[0]
        return {
            "train": train,
            "validation": validation,
            **judge(claimed, truth=truth, test=test, better="lower"),
            "n_selected": n_selected,
            "n_noise": kept[self._n_signal :].sum(axis=0),
            "r_squared": r_squared,
            "f_rejects": r_squared > self._critical_r_squared()[n_selected],
        }

    def _critical_r_squared(self) -> Floats:
        """The R² above which the F-test rejects, for 0, 1, ... variables.

        On pure noise and k variables, R² is Beta(k / 2, (n_train - k - 1) / 2).
        """
        k = np.arange(1, self.n_variables + 1)
        critical = scipy.special.betainccinv(k / 2, (self.n_train - k - 1) / 2, TEST_LEVEL)
        return np.append(1, critical)
