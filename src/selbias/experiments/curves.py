"""The parameters that the experiments on polynomials share, and how their points are drawn."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from selbias.arrays import Floats
from selbias.errors import InputError
from selbias.models import targets
from selbias.models.polynomials import FloatType, Points, PolynomialFits, dtype_of_points
from selbias.parameters import Parameters
from selbias.theory import polynomial_errors as theory
from selbias.validation.winner import Better

Degree = Annotated[int, Field(ge=0, le=30)]
PointCount = Annotated[int, Field(ge=1, le=10**5)]

DRAWN_X = np.arange(201)[:, None] / 200
"""The x through which a replay draws a curve."""

WORDS = {
    "sine": "Sine",
    "cubic": "Cubic",
    "runge": "Runge's peak",
    "step": "Step",
    "flat": "Flat line",
    "grid": "Evenly spaced",
    "random": "Uniformly random",
    **targets.METRIC_WORDS,
}
"""The words that figures use for the values of these parameters."""


class NoisyCurve(Parameters):
    """A population in which y is a curve in x, plus Gaussian noise."""

    function: targets.Function = Field(default="sine", title="Target curve")
    noise: float = Field(default=0.3, ge=0, le=1e6, title="Noise (standard deviation)")

    def curve_at(self, x: Floats) -> Floats:
        return targets.TARGETS[self.function](x)

    def observe(self, rng: Generator, x: Floats, runs: int) -> Points:
        return Points(x, targets.observe(rng, self.function, self.noise, x, runs))

    def true_error(self, fits: PolynomialFits, span: targets.Span = (0, 1)) -> Floats:
        """Return each fit's expected squared error at a uniform x in `span`."""
        return targets.true_mse(self.function, self.noise, fits.basis, fits.coefficients, span)


class DegreeRange(NoisyCurve):
    """A noisy curve, and the range of degrees to fit to it."""

    min_degree: Degree = Field(default=0, title="Lowest degree")
    max_degree: Degree = Field(default=9, title="Highest degree")

    @model_validator(mode="after")
    def _has_degrees(self) -> Self:
        if not self.degrees:
            raise InputError(
                f"min_degree={self.min_degree} exceeds max_degree={self.max_degree}. Lower it."
            )
        return self

    @property
    def degrees(self) -> range:
        return range(self.min_degree, self.max_degree + 1)

    def by_degree(self, values: Floats) -> dict[int, Any]:
        """Return the rows of `values`, one for each of `degrees`, as the levels of an outcome."""
        return dict(zip(self.degrees, values, strict=True))


class MetricSettings(DegreeRange):
    """A range of degrees, and the metric by which they compete."""

    metric: targets.Metric = Field(default="mse", title="Metric")

    @property
    def uses_likelihood(self) -> bool:
        return self.metric == "log_likelihood"

    @property
    def better(self) -> Better:
        return "higher" if self.uses_likelihood else "lower"

    def labels(self) -> Mapping[str, str]:
        return WORDS | {"score": WORDS[self.metric]}


class TrainingSettings(DegreeRange):
    """A range of degrees, and the training set that they are fitted to."""

    n_train: PointCount = Field(default=15, title="Training points")
    design: Literal["grid", "random"] = Field(default="grid", title="Training x")

    @model_validator(mode="after")
    def _can_be_fitted(self) -> Self:
        check_points("max_degree", self.max_degree, self.n_train)
        return self

    @property
    def dtype(self) -> FloatType:
        random_x = self.design == "random"
        return dtype_of_points(self.n_train, self.max_degree, self.noise, random_x=random_x)

    def draw_training_x(self, rng: Generator, runs: int) -> Floats:
        """Draw (n_train, runs) uniform x, or return the (n_train, 1) grid that all runs share."""
        if self.design == "grid":
            return grid(self.n_train).astype(self.dtype)
        return rng.random((self.n_train, runs), self.dtype)

    def expected_errors(self) -> theory.ExpectedErrors:
        """Return the exact mean errors of `degrees`, for training x on the grid."""
        x = grid(self.n_train).ravel()
        errors = theory.expected_errors(self.function, self.noise, x, self.max_degree)
        return theory.ExpectedErrors(*(each[self.min_degree :] for each in errors))

    def heavy_tailed_degrees(self, *, likelihood: bool = False) -> list[int]:
        kind = {"random_x": self.design == "random", "likelihood": likelihood}
        return [each for each in self.degrees if theory.is_heavy_tailed(self.n_train, each, **kind)]


def grid(n_points: int) -> Floats:
    """Return evenly spaced x from 0 to 1, (n_points, 1)."""
    return np.arange(n_points)[:, None] / max(n_points - 1, 1)


def check_points(name: str, degree: int, n_train: int) -> None:
    """Refuse a degree, the value of the parameter `name`, that the points cannot determine."""
    if n_train <= degree:
        raise InputError(
            f"{name}={degree} needs {degree + 1} training points, and n_train={n_train}. "
            f"Raise n_train or lower {name}."
        )


def block_size(n_points: int, degree: int) -> int:
    """Return how many runs to simulate at once, for fits of this degree to so many points."""
    # Long rows of runs repay NumPy's overhead, even where they outgrow the cache.
    return min(2**19 // n_points, 2**20 // (degree + 1) ** 2)


def long_table(series: Mapping[str, Points]) -> dict[str, Any]:
    """Return one run's named points or curves as the columns `series`, `x` and `y`."""
    xs, ys = zip(*series.values(), strict=True)
    names = np.repeat(list(series), [len(x) for x in xs])
    return {"series": names, "x": np.concatenate(xs, axis=None), "y": np.concatenate(ys, axis=None)}
