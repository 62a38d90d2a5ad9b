"""The populations that experiments on validation draw from, as groups of parameters."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from selbias.arrays import Floats
from selbias.errors import InputError
from selbias.experiments.curves import ScoredPolynomials
from selbias.models import targets
from selbias.models.linear import LinearPopulation
from selbias.models.samples import linear_sample, polynomial_sample
from selbias.parameters import Parameters
from selbias.theory import linear, polynomial_errors
from selbias.validation.sample import Sample
from selbias.validation.winner import Better


class LinearSettings(Parameters):
    """Gaussian variables, of which the first few affect y."""

    n_variables: int = Field(default=10, ge=1, le=100, title="Number of variables")
    n_relevant: int = Field(default=3, ge=0, le=100, title="Relevant variables")
    effect: float = Field(default=0.5, ge=-1e6, le=1e6, title="Effect of a relevant variable")
    noise: float = Field(default=1, ge=1e-6, le=1e6, title="Noise (standard deviation)")
    correlation: float = Field(
        default=0, ge=-0.999, le=0.999, title="Correlation of neighbouring variables"
    )

    @model_validator(mode="after")
    def _is_a_population(self) -> Self:
        if self.n_relevant > self.n_variables:
            raise InputError(
                f"n_relevant={self.n_relevant} exceeds n_variables={self.n_variables}. Lower it."
            )
        if self.noise < (least := 1e-4 * self.n_relevant * abs(self.effect)):
            raise InputError(
                f"noise={self.noise:g} would be lost in rounding beside effect={self.effect:g}. "
                f"Use noise of {least:.3g} or more."
            )
        return self

    def population(self) -> LinearPopulation:
        effects = self.n_relevant, self.effect
        return _population(self.n_variables, *effects, self.noise, self.correlation)


_population = lru_cache(maxsize=8)(LinearPopulation.of)


class LinearProblem(LinearSettings):
    """The candidates use the first 0, 1, ... variables."""

    kind: Literal["linear"] = "linear"
    min_variables: int = Field(default=0, ge=0, le=100, title="Variables in the smallest model")
    max_variables: int | None = Field(
        default=None,
        ge=0,
        le=100,
        title="Variables in the largest model",
        description="all, unless given",
    )

    @model_validator(mode="after")
    def _has_candidates(self) -> Self:
        if self.sizes.stop > self.n_variables + 1:
            raise InputError(
                f"max_variables={self.max_variables} exceeds n_variables={self.n_variables}. "
                "Lower it."
            )
        if not self.sizes:
            raise InputError(
                f"min_variables={self.min_variables} exceeds the {self.sizes.stop - 1} variables "
                "of the largest model. Lower it."
            )
        return self

    @property
    def sizes(self) -> range:
        """Each candidate's number of terms, not counting the constant."""
        most = self.n_variables if self.max_variables is None else self.max_variables
        return range(self.min_variables, most + 1)

    @property
    def metric(self) -> targets.Metric:
        return "mse"

    @property
    def better(self) -> Better:
        return "lower"

    def labels(self) -> Mapping[str, str]:
        return {"score": targets.METRIC_WORDS[self.metric], "choice": "Variables"}

    def draw(self, rng: Generator, n_rows: int, runs: int, *, fewest_fitted: int) -> Sample:
        """Samples whose candidates may be fitted to as few as `fewest_fitted` rows."""
        population = self.population().first(self.sizes[-1])
        columns = population.draw(rng, n_rows, runs, population.dtype_for(fewest_fitted, n_rows))
        return linear_sample(columns, population, self.min_variables)

    def expected_errors(self, n_rows: int, size: int) -> Floats:
        """The mean training and true error of one candidate. NaN where theory has none."""
        errors = linear.training_error(n_rows, size), linear.true_error(n_rows, size)
        return np.asarray(self.population().unexplained[size] * np.array(errors))

    def is_heavy_tailed(self, n_rows: int, size: int, power: int) -> bool:
        """Whether this power of a candidate's cost on new rows is too wild for an interval."""
        return linear.is_heavy_tailed(n_rows, size, power)


class PolynomialProblem(ScoredPolynomials):
    """The candidates are polynomials, fitted to a noisy curve at uniform x."""

    kind: Literal["polynomial"] = "polynomial"

    @model_validator(mode="after")
    def _can_be_refitted(self) -> Self:
        """Resampling refits from Gram matrices, which keep only half the digits."""
        if self.max_degree > 20:
            raise InputError(
                f"max_degree={self.max_degree} is too high to refit accurately. Use 20 or less."
            )
        if self.noise < 1e-4:
            raise InputError(
                f"noise={self.noise:g} would be lost in rounding when refitting. Use 1e-4 or more."
            )
        return self

    @property
    def sizes(self) -> range:
        return self.degrees

    def labels(self) -> Mapping[str, str]:
        return {**super().labels(), "choice": "Degree"}

    def draw(self, rng: Generator, n_rows: int, runs: int, *, fewest_fitted: int) -> Sample:
        curve = self.function, self.noise, self.metric
        return polynomial_sample(rng, *curve, self.sizes, n_rows, runs)

    def expected_errors(self, n_rows: int, size: int) -> Floats:
        return np.full(2, np.nan)

    def is_heavy_tailed(self, n_rows: int, size: int, power: int) -> bool:
        likelihood = self.uses_likelihood
        return polynomial_errors.is_heavy_tailed(
            n_rows // power, size, random_x=True, likelihood=likelihood
        )
