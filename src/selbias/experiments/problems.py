"""The populations and candidates of the experiments on resampling, as groups of parameters."""

from collections.abc import Callable, Mapping
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from selbias.arrays import Floats
from selbias.errors import InputError
from selbias.experiments.curves import MetricSettings
from selbias.models import targets
from selbias.models.least_squares import FitsBySize, gram_of
from selbias.models.linear import LinearPopulation
from selbias.models.polynomials import Basis
from selbias.models.samples import CondensedSample, RowSample, Sample
from selbias.parameters import Parameters
from selbias.theory import linear_errors, polynomial_errors
from selbias.validation.splits import Splitting
from selbias.validation.winner import Better

TrueError = Callable[[FitsBySize], Floats]
"""A function that gives the true mean squared errors of the fits to a whole sample."""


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
        return LinearPopulation.of(self.n_variables, *effects, self.noise, self.correlation)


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
    metric: ClassVar[targets.Metric] = "mse"
    better: ClassVar[Better] = "lower"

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

    def labels(self) -> Mapping[str, str]:
        return {"score": targets.METRIC_WORDS[self.metric], "choice": "Variables"}

    def condenses(self, splitting: Splitting) -> bool:
        """Whether the schemes keep enough rows together for a `CondensedSample` to be faster."""
        n_parts, n_columns = len(splitting.cuts()) - 1, self.sizes.stop + 1
        break_even = max(1.5 * n_columns + 3, n_parts / 2)  # Rows in a part, as measured.
        return splitting.n_rows / n_parts >= break_even

    def draw(self, rng: Generator, splitting: Splitting, runs: int) -> tuple[Sample, TrueError]:
        population = self.population().first(self.sizes[-1])
        fewest_rows = min(map(splitting.fewest_rows, splitting.schemes))
        dtype = population.dtype_for(fewest_rows, splitting.n_rows)
        sample: Sample
        if self.condenses(splitting):
            sample = CondensedSample(rng, population, splitting.cuts(), runs, dtype)
        else:
            sample = RowSample(population.draw(rng, splitting.n_rows, runs, dtype))
        moments = gram_of(population.whole).astype(dtype)
        return sample, lambda fits: fits.squares_on(moments)

    def expected_errors(self, n_rows: int, size: int) -> Floats:
        """The mean training error and true error of one candidate, or NaN where not known."""
        errors = linear_errors.training_error(n_rows, size), linear_errors.true_error(n_rows, size)
        return np.asarray(self.population().unexplained[size] * np.array(errors))

    def is_heavy_tailed(self, n_rows: int, size: int, power: int) -> bool:
        """Whether this power of a candidate's true cost is too heavy-tailed for an interval."""
        return linear_errors.is_heavy_tailed(n_rows, size, power)


class PolynomialProblem(MetricSettings):
    """The candidates are polynomials, fitted to a noisy curve at uniform x."""

    kind: Literal["polynomial"] = "polynomial"

    @model_validator(mode="after")
    def _can_be_refitted(self) -> Self:
        # Resampling refits from Gram matrices, which keep only half the digits.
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

    def draw(self, rng: Generator, splitting: Splitting, runs: int) -> tuple[Sample, TrueError]:
        x = rng.random((splitting.n_rows, runs))
        y = targets.observe(rng, self.function, self.noise, x, runs)
        basis = Basis(x, self.max_degree)
        sample = RowSample(np.concatenate([basis.values, y[None]]))
        # The basis is orthogonal already, so the steps are its coefficients.
        return sample, lambda fits: targets.true_mse(self.function, self.noise, basis, fits.steps)

    def expected_errors(self, n_rows: int, size: int) -> Floats:
        return np.full(2, np.nan)

    def is_heavy_tailed(self, n_rows: int, size: int, power: int) -> bool:
        likelihood = self.uses_likelihood
        return polynomial_errors.is_heavy_tailed(
            n_rows // power, size, random_x=True, likelihood=likelihood
        )
