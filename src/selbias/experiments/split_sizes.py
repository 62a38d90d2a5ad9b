"""How to divide a sample between training and testing."""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar, Self

from numpy.random import Generator
from pydantic import Field, model_validator

from selbias.arrays import Floats
from selbias.errors import InputError
from selbias.experiment import Claim, Exact, Experiment, Outcomes, Step, runs_that_fit
from selbias.models.linear import errors_of_full_fit
from selbias.theory import linear_errors as theory
from selbias.validation.winner import judge


class SplitSizes(Experiment):
    """Split a sample once: training rows buy a better model, and test rows a surer score."""

    n_samples: int = Field(default=200, ge=2, le=10**7, title="Rows in the sample")
    test_fraction: float = Field(default=0.2, gt=0, lt=1, title="Share of rows kept for testing")
    n_test: int | None = Field(
        default=None,
        ge=1,
        le=10**7,
        title="Rows kept for testing",
        description="in place of test_fraction",
    )
    n_variables: int = Field(default=10, ge=0, le=100, title="Number of variables")
    noise: float = Field(default=1, ge=1e-6, le=1e6, title="Noise (standard deviation)")

    outcomes: ClassVar[Mapping[str, str]] = {
        "test": "Test error",
        "truth": "True error",
        "optimism": "True error minus test error",
        "model_variation": "Squared excess error of the model",
        "estimate_variation": "Squared error of its test score",
        "combined_variation": "Square of test minus best possible error",
    }
    _default_figure: ClassVar[Mapping[str, Any]] = {
        "outcomes": ["model_variation", "estimate_variation"],
        "panels": ["outcome"],
        "root": True,
    }

    @model_validator(mode="after")
    def _both_parts_have_rows(self) -> Self:
        if self.n_test and self.test_fraction != SplitSizes.model_fields["test_fraction"].default:
            raise InputError("n_test and test_fraction both set the test rows. Keep one.")
        given = f"n_test={self.n_test}" if self.n_test else f"test_fraction={self.test_fraction:g}"
        given += f" of n_samples={self.n_samples}"
        n_train, n_test = self._sizes
        if not n_test:
            raise InputError(f"{given} holds out no row. Raise it.")
        if n_train <= self.n_variables:
            raise InputError(
                f"{given} leaves {max(n_train, 0)} training rows for {self.n_variables + 1} "
                "coefficients. Test on fewer rows, or raise n_samples."
            )
        return self

    def simulate(self, rng: Generator, runs: int) -> Outcomes:
        test, truth = self._errors(rng, runs)
        return {
            "test": test,
            **judge(test, truth=truth, better="lower"),
            "model_variation": (truth - self.noise**2) ** 2,
            "estimate_variation": (test - truth) ** 2,
            "combined_variation": (test - self.noise**2) ** 2,
        }

    def exact(self) -> Exact:
        n_train, n_test = self._sizes
        truth = self.noise**2 * theory.true_error(n_train, self.n_variables)
        model = self.noise**4 * theory.squared_excess(n_train, self.n_variables)
        estimate = self.noise**4 * theory.variance_of_loss(n_train, self.n_variables) / n_test
        return {
            "test": truth,
            **judge(truth, truth=truth, better="lower"),
            "model_variation": model,
            "estimate_variation": estimate,
            "combined_variation": model + estimate,
        }

    def claims(self) -> list[Claim]:
        return [Claim("test", "truth", better="lower")]

    def heavy_tailed(self) -> Collection[str | tuple[str, Any]]:
        n_train, _ = self._sizes
        powers = {name: 2 if name.endswith("variation") else 1 for name in self.outcomes}
        return [
            name
            for name, power in powers.items()
            if theory.is_heavy_tailed(n_train, self.n_variables, power)
        ]

    def explain(self, rng: Generator, runs: int, run: int) -> Mapping[str, Step]:
        (n_train, n_test), (test, truth) = self._sizes, self._errors(rng, runs)
        return {
            "model": Step(
                f"We fit {self.n_variables + 1} coefficients to {n_train:,} rows. The model's true "
                f"error is {truth[run]:.4g}, and the best possible is {self.noise**2:.4g}."
            ),
            "estimate": Step(f"The other {n_test:,} rows put its error at {test[run]:.4g}."),
        }

    def block_size(self) -> int:
        return runs_that_fit(2 * (self.n_variables + 2))

    def labels(self) -> Mapping[str, str]:
        return {"score": "Mean squared error"}

    @property
    def _sizes(self) -> tuple[int, int]:
        """The numbers of training rows and test rows."""
        n_test = self.n_test or round(self.test_fraction * self.n_samples)
        return self.n_samples - n_test, n_test

    def _errors(self, rng: Generator, runs: int) -> tuple[Floats, Floats]:
        """Each run's test error and true error."""
        test, truth = errors_of_full_fit(rng, self.n_variables, *self._sizes, runs)
        return self.noise**2 * test, self.noise**2 * truth
