"""Choosing the degree of a polynomial: the score that chose the winner flatters it.

One run at the defaults has the distribution of this plain NumPy::

    def observe(x):
        return x, np.sin(2 * np.pi * x) + 0.3 * rng.standard_normal(len(x))
    def error(fit, x, y):
        return np.mean((fit(x) - y) ** 2)
    train = observe(np.linspace(0, 1, 15))
    validation, test = observe(rng.random(10)), observe(rng.random(10))
    fits = [np.polynomial.Polynomial.fit(*train, degree) for degree in range(10)]
    winner = min(fits, key=lambda fit: error(fit, *validation))
    gap = error(winner, *test) - error(winner, *validation)

The curve, the degrees, the metric and the training set are parameters from curves.py.
"""

from collections.abc import Collection, Mapping
from itertools import product
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from selbias.arrays import Floats, Ints
from selbias.errors import InputError
from selbias.experiment import Claim, Exact, Experiment, Outcomes, Step
from selbias.experiments import curves
from selbias.experiments.curves import MetricSettings, PointCount, TrainingSettings
from selbias.models.polynomials import Points, PolynomialFits
from selbias.models.targets import negative_log_likelihood
from selbias.validation.winner import best_of, first_best, judge, of_chosen

_NO_TIES = 1e-3
"""From this much noise on, the fits of any two degrees differ by far more than rounding."""


class Polynomial(MetricSettings, TrainingSettings, Experiment):
    """Fit polynomials of every degree to a noisy curve, and keep the best."""

    n_validation: PointCount = Field(default=10, title="Validation points")
    n_test: PointCount = Field(default=10, title="Test points")
    select_on: Literal["validation", "train", "test"] = Field(
        default="validation", title="Chosen on"
    )

    outcomes: ClassVar[Mapping[str, str]] = {
        "train": "Winner's training score",
        "validation": "Winner's validation score",
        "test": "Winner's test score",
        "gap": "Claimed score's lead over test score",
        "truth": "Winner's true score",
        "optimism": "Claimed score's lead over true score",
        "regret": "Score lost to the truly best degree",
        "degree": "Winning degree",
        "train_by_degree": "Training score of each degree",
        "validation_by_degree": "Validation score of each degree",
        "truth_by_degree": "True score of each degree",
    }

    @model_validator(mode="after")
    def _likelihood_is_finite(self) -> Self:
        if self.uses_likelihood and self.n_train < (needed := self.max_degree + 2):
            raise InputError(
                f"max_degree={self.max_degree} needs {needed} training points for a likelihood, or "
                f"the fit interpolates, and n_train={self.n_train}. "
                "Raise n_train or lower max_degree."
            )
        if self.uses_likelihood and self.noise < 1e-9:
            raise InputError(
                f"With noise={self.noise:g} a fit can interpolate, and its likelihood is "
                "infinite. Use noise of 1e-9 or more, or metric=mse."
            )
        return self

    def simulate(self, rng: Generator, runs: int) -> Outcomes:
        sets = self._draw_sets(rng, runs)
        scores = self._score_every_degree(sets)
        chosen = self._choose(scores[self.select_on])
        winner = {name: of_chosen(each, chosen) for name, each in scores.items()}
        outcomes = self._judge(winner, best=best_of(scores["truth"], better=self.better))
        return {**outcomes, "degree": self.min_degree + chosen, **self._every_degree(scores)}

    def _draw_sets(self, rng: Generator, runs: int) -> dict[str, Points]:
        xs = {
            "train": self.draw_training_x(rng, runs),
            "validation": rng.random((self.n_validation, runs), self.dtype),
            "test": rng.random((self.n_test, runs), self.dtype),
        }
        return {name: self.observe(rng, x, runs) for name, x in xs.items()}

    def _score_every_degree(self, sets: Mapping[str, Points]) -> dict[str, Floats]:
        """Fit each degree, and return its scores on each set and in truth, (n_degrees, runs)."""
        fits = PolynomialFits(sets["train"], self.max_degree)
        errors = {
            "train": fits.training_error,
            "validation": fits.error_on(sets["validation"]),
            "test": fits.error_on(sets["test"]),
            "truth": self.true_error(fits),
        }
        errors = {name: each[self.min_degree :] for name, each in errors.items()}
        if not self.uses_likelihood:
            return errors
        variance = errors["train"]
        return {name: -negative_log_likelihood(each, variance) for name, each in errors.items()}

    def _choose(self, scores: Floats) -> Ints:
        """Return the index of each run's best degree. `argmin` is quicker where none can tie."""
        costs = -scores if self.better == "higher" else scores
        return np.asarray(costs.argmin(axis=0)) if self.noise >= _NO_TIES else first_best(costs)

    def _judge(self, winner: Mapping[str, Any], best: Floats | None = None) -> dict[str, Any]:
        claimed, test, truth = winner[self.select_on], winner["test"], winner["truth"]
        outcomes = judge(claimed, test=test, truth=truth, best=best, better=self.better)
        return {"train": winner["train"], "validation": winner["validation"], **outcomes}

    def _every_degree(self, scores: Mapping[str, Floats]) -> dict[str, dict[int, Any]]:
        names = "train", "validation", "truth"
        return {f"{name}_by_degree": self.by_degree(scores[name]) for name in names}

    def exact(self) -> Exact:
        means: dict[str, Any] = {}
        # Each further degree fits some of the noise, so on the training set the highest wins.
        overfits = self.select_on == "train" and self.noise >= _NO_TIES
        highest_wins = overfits or len(self.degrees) == 1
        if self.design == "grid" and not self.uses_likelihood:
            errors = self.expected_errors()
            scores = dict.fromkeys(["validation", "test", "truth"], errors.truth)
            scores["train"] = errors.train
            means |= self._every_degree(scores)
            if highest_wins:
                means |= self._judge({name: each[-1] for name, each in scores.items()})
        if highest_wins:
            means["degree"] = self.max_degree
        if len(self.degrees) == 1:
            means["regret"] = 0
        if self.select_on == "test":
            means["gap"] = 0
        return means

    def claims(self) -> list[Claim]:
        gap = Claim(self.select_on, "test", self.better, name="gap")
        optimism = Claim(self.select_on, "truth", self.better)
        by_degree = Claim("train_by_degree", "truth_by_degree", self.better)
        return [optimism, by_degree] if self.select_on == "test" else [gap, optimism, by_degree]

    def heavy_tailed(self) -> Collection[str | tuple[str, Any]]:
        degrees = self.heavy_tailed_degrees(likelihood=self.uses_likelihood)
        if not degrees:
            return []
        outcomes = {"validation", "test", "gap", "truth", "optimism", "regret"}
        if self.min_degree not in degrees:  # That degree's light tail bounds the winning score.
            outcomes.discard(self.select_on)
        by_degree = product(["validation_by_degree", "truth_by_degree"], degrees)
        # With such degrees, theory knows the winner's mean only where it cannot vary.
        return [*(outcomes - self.exact().keys()), *by_degree]

    def outcome_steps(self) -> Mapping[str, float]:
        return {"degree": 1}

    def explain(self, rng: Generator, runs: int, run: int) -> Mapping[str, Step]:
        all_sets = self._draw_sets(rng, runs)
        all_scores = self._score_every_degree(all_sets)
        chosen = self._choose(all_scores[self.select_on])[run]
        sets = {name: points.of_run(run) for name, points in all_sets.items()}
        scores = {name: each[:, run] for name, each in all_scores.items()}

        x, fits = curves.DRAWN_X, PolynomialFits(sets["train"], self.max_degree)
        fitted = fits.at(x)
        lines = {"truth": Points(x, self.curve_at(x))}
        lines |= {f"degree {degree}": Points(x, fitted[degree]) for degree in self.degrees}
        table: dict[str, Any] = {"degree": self.degrees, **scores}
        table["log_likelihood"] = self._training_likelihood(fits)
        table["winner"] = np.arange(len(self.degrees)) == chosen
        metric = curves.WORDS[self.metric].lower()
        return {
            "points": Step(
                f"We draw noisy points around the {self.function} curve.", curves.long_table(sets)
            ),
            "curves": Step(
                f"We fit each degree to the {self.n_train:,} training points.",
                curves.long_table(lines),
            ),
            "scores": Step(f"We score each fit by its {metric}.", table),
            "winner": Step(
                f"Degree {self.degrees[chosen]} is best on {self.select_on}, with "
                f"{scores[self.select_on][chosen]:.4g}. It scores {scores['test'][chosen]:.4g} on "
                f"test, and truly {scores['truth'][chosen]:.4g}."
            ),
        }

    def block_size(self) -> int:
        return curves.block_size(self.n_train + self.n_validation + self.n_test, self.max_degree)

    def labels(self) -> Mapping[str, str]:
        return {**super().labels(), "level": "Degree of the polynomial"}

    def _training_likelihood(self, fits: PolynomialFits) -> Floats:
        """Return each degree's log-likelihood per point, which is infinite for an exact fit."""
        error = fits.training_error[self.min_degree :, 0]
        inexact = error > 1e-24 * max(self.noise**2, 1)
        likelihood = np.full(len(error), np.inf)
        likelihood[inexact] = -negative_log_likelihood(error[inexact], error[inexact])
        return likelihood
