"""Choosing features before cross-validation, and within it."""

from collections.abc import Mapping
from functools import lru_cache
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from selbias.arrays import Bools, Floats, Ints
from selbias.errors import InputError
from selbias.experiment import Claim, Exact, Experiment, Outcomes, Step, runs_that_fit
from selbias.models.draws import quick_normals
from selbias.models.screening import NoiseFeatures, Screens, distances, of_kept

_MOST_VALUES = 10**7
_FRESH_ROWS = 100


class FeatureScreening(Experiment):
    """Keep the features that best match the label, outside or inside cross-validation."""

    n_samples: int = Field(default=50, ge=6, le=1000, multiple_of=2, title="Number of rows")
    n_features: int = Field(default=5000, ge=1, le=10**6, title="Number of features")
    n_kept: int = Field(default=100, ge=1, le=10**4, title="Features kept")
    n_folds: int = Field(default=5, ge=2, le=1000, title="Number of folds")
    ranking: Literal["absolute", "signed"] = Field(
        default="absolute", title="Correlation to rank by"
    )
    n_relevant: int = Field(default=0, ge=0, le=10**6, title="Features with real signal")
    effect: float = Field(
        default=1,
        ge=0,
        le=100,
        title="Signal per feature (s.d.)",
        description="the distance between the classes' means on each relevant feature",
    )

    outcomes: ClassVar[Mapping[str, str]] = {
        "estimate": "Cross-validated error rate",
        "truth": "True error rate",
        "optimism": "True minus cross-validated error rate",
    }

    @model_validator(mode="after")
    def _sizes_fit(self) -> Self:
        limits = {"n_kept": "n_features", "n_relevant": "n_features", "n_folds": "n_samples"}
        for part, whole in limits.items():
            if getattr(self, part) > getattr(self, whole):
                raise InputError(
                    f"{part}={getattr(self, part)} exceeds {whole}={getattr(self, whole)}. "
                    f"Lower {part} or raise {whole}."
                )
        if self._n_values > _MOST_VALUES:
            raise InputError(
                f"A run would draw {self._n_values:,} values, and the limit is {_MOST_VALUES:,}. "
                "Lower n_samples, n_features or n_relevant."
            )
        if self.effect not in (0, 1) and not self.n_relevant:
            raise InputError(f"effect={self.effect:g} does nothing with n_relevant=0. Raise that.")
        return self

    def simulate(self, rng: Generator, runs: int) -> Outcomes:
        _, mistakes, truth = self._classify(rng, runs)
        estimates = {level: wrong.mean(axis=1) for level, wrong in mistakes.items()}
        return {
            "estimate": estimates,
            "truth": dict.fromkeys(estimates, truth),
            "optimism": {level: truth - estimate for level, estimate in estimates.items()},
        }

    def exact(self) -> Exact:
        if self._has_signal:
            return {}
        truth = {"truth": {"outside": 0.5, "inside": 0.5}}
        if self.n_samples % (2 * self.n_folds):  # A fold's larger class is scarcer in training.
            return truth
        return truth | {"estimate": {"inside": 0.5}, "optimism": {"inside": 0}}

    def claims(self) -> list[Claim]:
        return [Claim("estimate", "truth", better="lower")]

    def outcome_steps(self) -> Mapping[str, float]:
        one_row = dict.fromkeys(("estimate", "optimism"), 1 / self.n_samples)
        return one_row | {"truth": 1 / _FRESH_ROWS} if self._has_signal else one_row

    def explain(self, rng: Generator, runs: int, run: int) -> Mapping[str, Step]:
        screens, _ = _design(self)
        kept, mistakes, truth = self._classify(rng, runs)
        wrong = {level: each[run] for level, each in mistakes.items()}
        kept_again = np.isin(kept[run, 1:], kept[run, 0]).sum(axis=1)
        folds = {
            "scheme": np.repeat(["outside", "inside"], self.n_folds),
            "fold": [*range(1, self.n_folds + 1)] * 2,
            "start": [fold.start for fold in screens.folds] * 2,
            "stop": [fold.stop for fold in screens.folds] * 2,
            "chosen_on": np.repeat(["all rows", "other rows"], self.n_folds),
            "same_features": np.r_[np.full(self.n_folds, self.n_kept), kept_again],
            "score": [each[fold].mean() for each in wrong.values() for fold in screens.folds],
        }
        return {
            "screening": Step(
                f"On all {self.n_samples:,} rows we keep the {self.n_kept:,} of "
                f"{self.n_features:,} features that best match the label. "
                f"Real signal is in {(kept[run, 0] < self.n_relevant).sum():,} of them."
            ),
            "folds": Step(
                "We classify each fold by its nearest neighbours in the others: with those "
                "features (outside), and with features chosen again without the fold (inside).",
                folds,
            ),
            "errors": Step(
                f"The error rate is {wrong['outside'].mean():.1%} with screening outside, "
                f"{wrong['inside'].mean():.1%} with it inside, and {truth[run]:.1%} on new data."
            ),
        }

    def block_size(self) -> int:
        fresh = _FRESH_ROWS * (self.n_kept + self.n_samples) * self._has_signal
        return runs_that_fit((self._n_values + 2 * self.n_samples**2 + fresh) / 16)

    def labels(self) -> Mapping[str, str]:
        return {
            "score": "Error rate",
            "level": "Screening, relative to the folds",
            "choice": "Features",
            "outside": "screened outside the folds",
            "inside": "screened inside each fold",
            "absolute": "by the correlation's size",
            "signed": "by the signed correlation",
        }

    @property
    def _n_values(self) -> int:
        """About how many values a run draws."""
        return self.n_samples * (_design(self)[1].n_drawn + self.n_relevant)

    @property
    def _has_signal(self) -> bool:
        return self.n_relevant * self.effect > 0

    def _classify(self, rng: Generator, runs: int) -> tuple[Ints, dict[str, Bools], Floats]:
        """The features that each screen keeps, each level's misclassified rows, and the truth."""
        screens, noise = _design(self)
        features = noise.draw(rng, runs)
        if self.n_relevant:
            shape = runs, self.n_relevant, self.n_samples
            relevant = quick_normals(rng, *shape, dtype=screens.dtype)
            relevant += self.effect * screens.labels
            features = np.hstack([relevant, features])
        kept = screens.keep(features, self.n_kept)
        predictions = screens.predictions(features, kept)
        mistakes = {level: each != screens.labels for level, each in predictions.items()}
        return kept, mistakes, self._true_error(rng, features, kept[:, 0], screens.labels)

    def _true_error(self, rng: Generator, features: Floats, kept: Ints, labels: Ints) -> Floats:
        """Each run's error rate on new rows, for the classifier that is built from all rows."""
        if not self._has_signal:
            return np.full(len(kept), 0.5)
        kept = np.sort(kept)  # Their order depends on the processor, and must not pick the draws.
        classes = np.arange(_FRESH_ROWS) % 2
        fresh = quick_normals(rng, *kept.shape, _FRESH_ROWS, dtype=features.dtype)
        fresh[kept < self.n_relevant] += (self.effect * classes).astype(fresh.dtype)
        nearest = distances(fresh, of_kept(features, kept)).argmin(axis=-1)
        return np.asarray((labels[nearest] != classes).mean(axis=1))


@lru_cache(maxsize=8)
def _design(cell: FeatureScreening) -> tuple[Screens, NoiseFeatures]:
    """The screens and the source of noise features, which all runs share."""
    screens = Screens(cell.n_samples, cell.n_folds, signed=cell.ranking == "signed")
    return screens, NoiseFeatures(screens, cell.n_features - cell.n_relevant, cell.n_kept)
