"""Resampling schemes, each choosing a model and estimating its error from one sample."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from statistics import NormalDist
from typing import Any, ClassVar, Self, get_args

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from selbias.arrays import Floats
from selbias.errors import InputError
from selbias.experiment import Claim, Exact, Experiment, Outcomes, Step
from selbias.experiments.problems import LinearProblem, PolynomialProblem
from selbias.parameters import check_levels
from selbias.validation.schemes import Schemes
from selbias.validation.splits import BOOTSTRAPS, FOLDED, Scheme, Splitting, fold_edges, fold_sizes
from selbias.validation.winner import best_of, judge, of_chosen

WORDS = {
    "level": "Scheme",
    "training": "training error",
    "holdout": "hold-out",
    "subsampling": "repeated hold-out",
    "kfold": "k-fold",
    "kfold_1se": "k-fold, one-SE rule",
    "loo": "leave-one-out",
    "jackknife": "jackknife",
    "bootstrap": "bootstrap",
    "boot632": ".632 bootstrap",
    "boot632plus": ".632+ bootstrap",
    "nested": "nested k-fold",
    "linear": "Linear models",
    "polynomial": "Polynomials",
}


class CrossValidation(Experiment):
    """Hold-out, k-fold, bootstrap and others each pick a model and estimate its error."""

    n_samples: int = Field(default=60, ge=2, le=5000, title="Rows in the sample")
    n_folds: int = Field(default=10, ge=2, le=100, title="Number of folds")
    test_fraction: float = Field(default=0.3, gt=0, lt=1, title="Share of rows held out")
    n_resamples: int = Field(
        default=50, ge=1, le=500, title="Resamples", description="for subsampling and bootstraps"
    )
    confidence: float = Field(
        default=0.9, gt=0, lt=1, title="Confidence", description="of the usual k-fold interval"
    )
    schemes: tuple[Scheme, ...] = Field(default=get_args(Scheme), title="Schemes")
    problem: LinearProblem | PolynomialProblem = Field(default=LinearProblem(), title="Problem")

    outcomes: ClassVar[Mapping[str, str]] = {
        "estimate": "Winner's estimated score",
        "truth": "Winner's true score",
        "optimism": "Estimated score against true score",
        "regret": "Score lost to the truly best candidate",
        "squared_error": "Squared error of the estimate",
        "covered": "Usual k-fold interval holds the true score",
        "size": "Winner's degree or number of variables",
        "n_fits": "Fits of each candidate",
    }
    _untouched_level: ClassVar[str | None] = "nested"

    @model_validator(mode="after")
    def _can_be_fitted(self) -> Self:
        check_levels("schemes", self.schemes)
        splitting, rows = self._splitting, f"n_samples={self.n_samples}"
        if splitting.uses(*FOLDED) and self.n_folds > self.n_samples:
            raise InputError(f"n_folds={self.n_folds} exceeds {rows}. Use fewer folds.")
        if splitting.uses("holdout", "subsampling") and not splitting.n_test:
            raise InputError(
                f"test_fraction={self.test_fraction:g} of {rows} holds out no row. Raise it."
            )
        # A likelihood estimates a variance, as well as the coefficients.
        n_estimated = self.problem.sizes.stop + (self.problem.metric != "mse")
        for scheme in self.schemes:
            needed = splitting.n_distinct if scheme in BOOTSTRAPS else n_estimated
            if (fitted := splitting.fewest_rows(scheme)) < needed:
                raise InputError(
                    f"With {rows}, {scheme} trains on {fitted} distinct rows, "
                    f"and the largest candidate needs {needed}. Raise n_samples, use smaller "
                    f"candidates, or leave {scheme} out of schemes."
                )
        return self

    def simulate(self, rng: Generator, runs: int) -> Outcomes:
        schemes, truths = self._draw(rng, runs)
        better = self.problem.better
        best = best_of(truths, better=better)
        found: dict[str, dict[Scheme, Any]] = defaultdict(dict)
        for scheme in self.schemes:
            _, chosen, cost = schemes.verdict(scheme)
            estimate, truth = self._score(cost), of_chosen(truths, chosen)
            outcomes = {
                "estimate": estimate,
                **judge(estimate, truth=truth, best=best, better=better),
                "squared_error": (estimate - truth) ** 2,
                "size": chosen + self.problem.sizes.start,
                "n_fits": np.full(runs, len(self._splitting.training_sizes(scheme))),
            }
            if scheme == "kfold":
                z = NormalDist().inv_cdf((1 + self.confidence) / 2)
                margin = z * schemes.usual_standard_error(chosen)
                outcomes["covered"] = abs(estimate - truth) <= margin
            for name, values in outcomes.items():
                found[name][scheme] = values
        return {name: found[name] for name in self.outcomes if name in found}

    def exact(self) -> Exact:
        sizes = self.problem.sizes
        truth = self.problem.expected_errors(self.n_samples, sizes[-1])[1]
        known: dict[str, dict[Scheme, float]] = defaultdict(dict)
        for scheme in self.schemes:
            values: dict[str, float] = {"n_fits": len(self._splitting.training_sizes(scheme))}
            if len(sizes) == 1 or scheme == "training":  # The largest candidate always wins.
                estimate = self._expected_estimate(scheme)
                values |= {"estimate": estimate, "size": sizes[-1]}
                values |= judge(estimate, truth=truth, better=self.problem.better)
            if len(sizes) == 1:
                values["regret"] = 0
            for name, value in values.items():
                known[name][scheme] = value
        return known

    def claims(self) -> list[Claim]:
        return [Claim("estimate", "truth", self.problem.better)]

    def outcome_steps(self) -> Mapping[str, float]:
        return {"size": 1} if len(self.problem.sizes) > 1 else {}

    def heavy_tailed(self) -> Collection[str | tuple[str, Any]]:
        sizes, is_heavy = self.problem.sizes, self.problem.is_heavy_tailed
        truth, truth_squared = (is_heavy(self.n_samples, sizes[-1], power) for power in (1, 2))
        heavy = []
        for scheme in self.schemes:
            # An estimate is never worse than the simplest candidate's, unless it is nested.
            size = sizes[-1] if scheme == "nested" else sizes[0]
            n_rows = self._splitting.fewest_rows(scheme)
            estimate, estimate_squared = (
                scheme != "training" and is_heavy(n_rows, size, power) for power in (1, 2)
            )
            flags = {
                "estimate": estimate,
                "truth": truth,
                "optimism": estimate or truth,
                "regret": truth and len(sizes) > 1,
                "squared_error": estimate_squared or truth_squared,
            }
            heavy += [(outcome, scheme) for outcome, flag in flags.items() if flag]
        return heavy

    def explain(self, rng: Generator, runs: int, run: int) -> Mapping[str, Step]:
        schemes, truths = self._draw(rng, runs)
        verdicts = {scheme: schemes.verdict(scheme) for scheme in self.schemes}
        sizes = np.array(self.problem.sizes)
        size = "variables" if self.problem.kind == "linear" else "degree"
        # All k-fold schemes give the candidates the same scores.
        scores: dict[str, Floats] = {
            "kfold" if scheme in FOLDED else scheme: self._score(verdict.costs[:, run])
            for scheme, verdict in verdicts.items()
        }
        chosen = [verdict.chosen[run] for verdict in verdicts.values()]
        return {
            "candidates": Step(
                f"Each scheme scores the candidates by {self.labels()['score'].lower()}, "
                f"on the same {self.n_samples:,} rows.",
                {size: sizes, **scores, "truth": truths[:, run]},
            ),
            **self._explain_folds(schemes, run),
            "winners": Step(
                "Each reports a score for its best candidate, which is refitted on all rows.",
                {
                    "scheme": self.schemes,
                    size: sizes[chosen],
                    "estimate": [self._score(each.estimate)[run] for each in verdicts.values()],
                    "truth": truths[chosen, run],
                },
            ),
        }

    def block_size(self) -> int:
        splitting, n_columns = self._splitting, self.problem.sizes.stop + 1
        is_condensed = self.problem.kind == "linear" and self.problem.condenses(splitting)
        per_row, fits_at_once = 4 if is_condensed else 4 * n_columns, 1
        if splitting.uses("nested") or (splitting.uses(*FOLDED) and self.n_folds < self.n_samples):
            fits_at_once = self.n_folds
        if splitting.uses("subsampling", *BOOTSTRAPS):
            per_row += n_columns**2 // 2 + 4 * self.n_resamples
            fits_at_once = max(fits_at_once, self.n_resamples)
        numbers = self.n_samples * per_row + 4 * n_columns**2 * fits_at_once
        # Hundreds of runs repay NumPy's overhead, even where they outgrow the cache. Large runs
        # may use more memory, so that up to 16 share that overhead.
        return max(min(2**23 // numbers, 1024), min(2**25 // numbers, 16))

    def labels(self) -> Mapping[str, str]:
        return {**self.problem.labels(), **WORDS}

    @property
    def _splitting(self) -> Splitting:
        n_test = round(self.test_fraction * self.n_samples)
        # With fewer than two rows to spare, a fit's mean error on new rows is infinite.
        n_distinct = self.problem.sizes.stop + 2
        sizes = self.n_samples, self.n_folds, n_test, self.n_resamples, n_distinct
        return Splitting(self.schemes, *sizes)

    def _score(self, cost: Floats) -> Floats:
        """The cost as users know it: an error as it is, and a log-likelihood with its own sign."""
        return (cost if self.problem.better == "lower" else -cost).astype(float)

    def _draw(self, rng: Generator, runs: int) -> tuple[Schemes, Floats]:
        """The schemes on a new sample, and each candidate's true score, (n_candidates, runs)."""
        sample, true_error = self.problem.draw(rng, self._splitting, runs)
        schemes = Schemes(sample, self._splitting, rng, self.problem.sizes[0], self.problem.metric)
        return schemes, self._score(schemes.cost(true_error(schemes.fits)))

    def _explain_folds(self, schemes: Schemes, run: int) -> dict[str, Step]:
        """The step with a row for each fold of `kfold` and of `nested`, if either is used."""
        chosen_on: dict[Scheme, str] = {"kfold": "all folds", "nested": "inner folds"}
        shown = [scheme for scheme in chosen_on if scheme in self.schemes]
        if not shown:
            return {}
        if len(self.problem.sizes) == 1:
            chosen_on = dict.fromkeys(chosen_on, "nothing")
        edges = fold_edges(self.n_samples, self.n_folds)
        chosen, costs = zip(*map(schemes.on_folds, shown), strict=True)
        table = {
            "scheme": np.repeat(shown, self.n_folds),
            "fold": np.tile(np.arange(self.n_folds) + 1, len(shown)),
            "start": np.tile(edges[:-1], len(shown)),
            "stop": np.tile(edges[1:], len(shown)),
            "chosen_on": np.repeat([chosen_on[scheme] for scheme in shown], self.n_folds),
            "size": np.concatenate(chosen)[:, run] + self.problem.sizes.start,
            "score": self._score(np.concatenate(costs)[:, run]),
        }
        text = (
            "Each fold is held out in turn, and scores a fit to the other rows. Without nesting, "
            "the same folds chose the candidate. With it, inner folds of the other rows choose."
        )
        return {"folds": Step(text, table)}

    def _expected_estimate(self, scheme: Scheme) -> float:
        """The largest candidate's mean estimate. Held-out rows see a smaller fit's true error."""
        n_rows, size, errors = self.n_samples, self.problem.sizes[-1], self.problem.expected_errors
        match scheme:
            case "training":
                return float(errors(n_rows, size)[0])
            case "holdout" | "subsampling" | "loo":
                return float(errors(self._splitting.fewest_rows(scheme), size)[1])
            case "kfold" | "kfold_1se" | "nested":
                folds = fold_sizes(n_rows, self.n_folds)
                return float(folds @ [errors(n_rows - fold, size)[1] for fold in folds] / n_rows)
        return np.nan
