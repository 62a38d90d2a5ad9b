"""The bias-variance decomposition of the true error of polynomial fits."""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from selbias.experiment import Exact, Experiment, Outcomes, Step
from selbias.experiments import curves
from selbias.experiments.curves import TrainingSettings
from selbias.models.polynomials import Points, PolynomialFits
from selbias.models.targets import projection

SHOWN_FITS = 20


class BiasVariance(TrainingSettings, Experiment):
    """Split each degree's true error into squared bias, variance and noise."""

    outcomes: ClassVar[Mapping[str, str]] = {
        "squared_bias": "Squared bias",
        "variance": "Variance",
        "truth": "True error",
    }
    _default_figure: ClassVar[Mapping[str, Any]] = {"x": "level", "colour": "outcome"}

    def simulate(self, rng: Generator, runs: int) -> Outcomes:
        samples = self._draw_sample(rng, runs), self._draw_sample(rng, runs)
        # No degree fits better than the curve's projection, whose own error is pure bias.
        nearest = projection(self.function, self.max_degree)
        x, y = nearest.points
        one, other = (PolynomialFits(sample, self.max_degree).at(x) - y for sample in samples)
        # A residual is bias plus luck, and independent samples share only the bias. So on average
        # the bias alone remains in the product of two, and luck alone in their difference.
        squared_bias = nearest.weights @ (one * other) + nearest.error
        variance = nearest.weights @ (one - other) ** 2 / 2
        truth = squared_bias + variance + self.noise**2  # The mean true error of the two fits.
        parts = {"squared_bias": squared_bias, "variance": variance, "truth": truth}
        return {name: self.by_degree(each[self.min_degree :]) for name, each in parts.items()}

    def _draw_sample(self, rng: Generator, runs: int) -> Points:
        return self.observe(rng, self.draw_training_x(rng, runs), runs)

    def exact(self) -> Exact:
        if self.design != "grid":
            return {}
        errors = self.expected_errors()
        return {name: self.by_degree(getattr(errors, name)) for name in self.outcomes}

    def heavy_tailed(self) -> Collection[str | tuple[str, Any]]:
        return [(name, degree) for name in self.outcomes for degree in self.heavy_tailed_degrees()]

    def explain(self, rng: Generator, runs: int, run: int) -> Mapping[str, Step]:
        samples = [self._draw_sample(rng, runs).of_run(run) for _ in range(2)]
        samples += [self._draw_sample(rng, 1) for _ in range(SHOWN_FITS - 2)]
        x = curves.DRAWN_X
        fitted = np.array([PolynomialFits(sample, self.max_degree).at(x) for sample in samples])
        panels = []
        for degree in self.degrees:
            lines = {f"fit {number}": y for number, y in enumerate(fitted[:, degree], start=1)}
            lines |= {"mean": fitted[:, degree].mean(axis=0), "truth": self.curve_at(x)}
            panels.append(curves.long_table({name: Points(x, y) for name, y in lines.items()}))
        names = np.repeat([f"degree {degree}" for degree in self.degrees], len(panels[0]["x"]))
        columns = {name: np.concatenate([each[name] for each in panels]) for name in panels[0]}
        text = (
            f"We fit each degree to {SHOWN_FITS} samples of {self.n_train:,} points. Bias is the "
            "distance from their mean to the curve, and variance their scatter around that mean. "
            "This run estimates both from the first two."
        )
        return {"fits": Step(text, {"panel": names, **columns})}

    def block_size(self) -> int:
        return curves.block_size(2 * (self.n_train + (self.max_degree + 1) ** 2), self.max_degree)

    def labels(self) -> Mapping[str, str]:
        return curves.WORDS | {"score": "Mean squared error", "level": "Degree of the polynomial"}
