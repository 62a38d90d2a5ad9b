"""Data mismatch: a test set is biased if the data to come differ from the sample."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from selbias.arrays import Floats, Ints
from selbias.experiment import Claim, Exact, Experiment, Outcomes, Step
from selbias.experiments import curves
from selbias.experiments.curves import Degree, NoisyCurve, PointCount
from selbias.models.draws import quick_normals
from selbias.models.polynomials import Points, PolynomialFits
from selbias.theory import polynomial_errors as theory
from selbias.validation.winner import by_outcome, judge

BEYOND = 1.0, 1.2
"""The range of x that only new data have. The sample lies in [0, 1]."""

N_SUBJECTS = 5
"""The number of subjects, such as patients or sites. Each supplies an equal stretch of x."""


class Mismatch(NoisyCurve, Experiment):
    """A test set vouches only for data like itself."""

    degree: Degree = Field(default=3, title="Degree of the polynomial")
    n_train: PointCount = Field(default=30, title="Training points")
    n_test: PointCount = Field(default=30, title="Test points")
    cause: Literal["range", "groups"] = Field(default="range", title="Cause of the mismatch")
    strength: float = Field(
        default=0.5,
        ge=0,
        lt=1,
        title="Strength of the mismatch",
        description="the share of new data beyond the sample's range, "
        "or of the noise's variance that a subject's rows have in common",
    )

    outcomes: ClassVar[Mapping[str, str]] = {
        "test": "Test error",
        "truth": "True error on new data",
        "optimism": "True error minus test error",
    }

    @model_validator(mode="after")
    def _can_be_fitted(self) -> Self:
        curves.check_points("degree", self.degree, self.n_train)
        return self

    def simulate(self, rng: Generator, runs: int) -> Outcomes:
        train, tests = self._draw_sets(rng, runs)
        fits = PolynomialFits(train, self.degree)
        errors = {level: fits.error_on(points)[-1] for level, points in tests.items()}
        return _judge_each(errors, self._error_on_new_data(fits))

    def _draw_sets(self, rng: Generator, runs: int) -> tuple[Points, dict[str, Points]]:
        """Draw the training set, the usual test set, and a test set like the new data."""
        train_x = curves.grid(self.n_train)
        random_x, matched_x = rng.random((2, self.n_test, runs))
        if self.cause == "range":
            is_beyond = rng.random(matched_x.shape) < self.strength
            beyond_x = BEYOND[0] + (BEYOND[1] - BEYOND[0]) * matched_x
            xs = train_x, random_x, np.where(is_beyond, beyond_x, matched_x)
            train, random, matched = (self.observe(rng, x, runs) for x in xs)
        else:
            offsets, new_offsets = quick_normals(rng, 2, N_SUBJECTS, runs)
            train = self._observe_subjects(rng, train_x, offsets)
            random = self._observe_subjects(rng, random_x, offsets)
            matched = self._observe_subjects(rng, matched_x, new_offsets)
        return train, {"random": random, "matched": matched}

    def _observe_subjects(self, rng: Generator, x: Floats, offsets: Floats) -> Points:
        """Draw points whose noise is partly their subject's offset, (N_SUBJECTS, runs)."""
        shared = np.take_along_axis(offsets, _subject_of(x), axis=0)
        own = quick_normals(rng, *shared.shape)
        noise = np.sqrt(self.strength) * shared + np.sqrt(1 - self.strength) * own
        return Points(x, self.curve_at(x) + self.noise * noise)

    def _error_on_new_data(self, fits: PolynomialFits) -> Floats:
        within: Floats = self.true_error(fits)[-1]
        if self.cause == "groups":  # To a fit, a new subject's offset is plain noise.
            return within
        beyond: Floats = self.true_error(fits, BEYOND)[-1]
        return (1 - self.strength) * within + self.strength * beyond

    def exact(self) -> Exact:
        x = curves.grid(self.n_train).ravel()
        fit = self.function, self.noise, x, self.degree
        within, beyond = theory.expected_errors(*fit), theory.expected_errors(*fit, BEYOND)
        if self.cause == "range":
            random = within.truth[-1]
            truth = (1 - self.strength) * random + self.strength * beyond.truth[-1]
        else:
            subjects = _subject_of(x)
            variance, covariance = theory.subject_effects(x, subjects, N_SUBJECTS, self.degree)
            shared = self.strength * self.noise**2
            truth = within.truth[-1] - self.strength * within.variance[-1] + shared * variance
            random = truth - 2 * shared * covariance
        return _judge_each({"random": random, "matched": truth}, truth)

    def claims(self) -> list[Claim]:
        return [Claim("test", "truth", better="lower")]

    def explain(self, rng: Generator, runs: int, run: int) -> Mapping[str, Step]:
        train, tests = self._draw_sets(rng, runs)
        sets = {name: points.of_run(run) for name, points in {"train": train, **tests}.items()}
        fits = PolynomialFits(sets["train"], self.degree)
        random, matched = (fits.error_on(sets[level])[-1, 0] for level in tests)
        x = curves.DRAWN_X * (BEYOND[1] if self.cause == "range" else 1)
        lines = {"truth": self.curve_at(x), f"degree {self.degree}": fits.at(x)[-1]}
        difference = {
            "range": f"{self.strength:.0%} of new data lie beyond the sample's range",
            "groups": f"new data come from other subjects than the sample's {N_SUBJECTS}",
        }
        return {
            "points": Step(
                f"We draw a sample and hold some of it out, but {difference[self.cause]}. "
                "So we draw a second test set, to match them.",
                curves.long_table(sets),
            ),
            "regions": self._explain_regions(),
            "curves": Step(
                f"We fit degree {self.degree} to the {self.n_train:,} training points.",
                curves.long_table({name: Points(x, y) for name, y in lines.items()}),
            ),
            "test": Step(
                f"The usual split puts its error at {random:.4g}, and the matched test set at "
                f"{matched:.4g}. On new data it is truly {self._error_on_new_data(fits)[0]:.4g}."
            ),
        }

    def block_size(self) -> int:
        return curves.block_size(self.n_train + 2 * self.n_test, self.degree)

    def labels(self) -> Mapping[str, str]:
        return curves.WORDS | {
            "score": "Mean squared error",
            "level": "Test set",
            "random": "the usual test set",
            "matched": "a test set like the new data",
            "range": "New data reach further",
            "groups": "Subjects are shared",
        }

    def _explain_regions(self) -> Step:
        """Return the step that names the stretches of x, which a replay shades."""
        if self.cause == "range":
            text = "The sample stops short of where some new data lie."
            names, edges = ["the sample's range", "new data only"], np.array([0, *BEYOND])
        else:
            text = "Each subject supplies one stretch of x, and shifts all of its points alike."
            names = [f"subject {number + 1}" for number in range(N_SUBJECTS)]
            edges = np.linspace(0, 1, N_SUBJECTS + 1)
        return Step(text, {"name": names, "start": edges[:-1], "stop": edges[1:]})


def _subject_of(x: Floats) -> Ints:
    return np.minimum(x * N_SUBJECTS, N_SUBJECTS - 1).astype(int)


def _judge_each(tests: Mapping[str, Any], truth: Any) -> dict[str, dict[str, Any]]:
    """Return the outcomes, given each test set's error as a claim about the same fit."""
    judged = {level: judge(test, truth=truth, better="lower") for level, test in tests.items()}
    return {"test": dict(tests), **by_outcome(judged)}
