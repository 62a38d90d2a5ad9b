"""Resampling schemes: each scores all candidates, picks its best and estimates that one's cost."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.random import Generator

from selbias.arrays import Floats, Ints
from selbias.validation import splits
from selbias.validation.sample import Sample
from selbias.validation.winner import first_best, of_chosen

Scheme = Literal[
    "training",
    "holdout",
    "subsampling",
    "kfold",
    "kfold_1se",
    "loo",
    "jackknife",
    "bootstrap",
    "boot632",
    "boot632plus",
    "nested",
]
FOLDED = ("kfold", "kfold_1se", "nested")
BOOTSTRAPS = ("bootstrap", "boot632", "boot632plus")


@dataclass(frozen=True)
class Splitting:
    """The sizes of the splits. A bootstrap resample needs `n_distinct` different rows."""

    n_rows: int
    n_folds: int
    n_test: int
    n_resamples: int
    n_distinct: int

    def n_fits(self, scheme: Scheme) -> int:
        """How often each candidate is fitted for the estimate, by a model with no shortcut."""
        # With fewer rows than folds, an inner loop leaves one out.
        outer = splits.fold_sizes(self.n_rows, self.n_folds)
        inner_fits = int(np.minimum(self.n_rows - outer, self.n_folds).sum())
        return {
            "training": 1,
            "holdout": 1,
            "subsampling": self.n_resamples,
            "kfold": self.n_folds,
            "kfold_1se": self.n_folds,
            "loo": self.n_rows,
            "jackknife": self.n_rows + 1,
            "bootstrap": self.n_resamples,
            "boot632": self.n_resamples + 1,
            "boot632plus": self.n_resamples + 1,
            "nested": self.n_folds + inner_fits,
        }[scheme]

    def training_rows(self, scheme: Scheme) -> int:
        """The rows in the scheme's smallest fit; for a bootstrap, the distinct ones on average."""
        rows = self.n_rows
        match scheme:
            case "training":
                return rows
            case "holdout" | "subsampling":
                return rows - self.n_test
            case "loo" | "jackknife":
                return rows - 1
            case "kfold" | "kfold_1se":
                return self._without_a_fold(rows)
            case "nested":
                return self._without_a_fold(self._without_a_fold(rows))
        never_drawn = (1 - 1 / rows) ** rows
        return int(rows * (1 - never_drawn))

    def _without_a_fold(self, n_rows: int) -> int:
        return n_rows - int(splits.fold_sizes(n_rows, self.n_folds).max())


class Verdict(NamedTuple):
    costs: Floats
    """(n_candidates, runs): what the choice rests on."""
    chosen: Ints
    estimate: Floats
    """(runs,): the cost that the scheme reports for its choice."""


class Schemes:
    """The schemes on one sample. Those that rest on the same fits share them."""

    def __init__(self, sample: Sample, splitting: Splitting, rng: Generator) -> None:
        self._sample, self._splitting, self._rng = sample, splitting, rng
        self._edges = splits.fold_edges(splitting.n_rows, splitting.n_folds)
        self._fold_sizes = np.diff(self._edges)

    def verdict(self, scheme: Scheme) -> Verdict:
        """Most schemes choose the lowest cost, and report it."""
        costs = self._costs(scheme)
        chosen = first_best(costs)
        if scheme == "kfold_1se":
            chosen = within_one_standard_error(self._by_fold[0], self._fold_sizes)
        if scheme == "nested":
            return Verdict(costs, chosen, _pooled(self.on_folds(scheme)[1], self._fold_sizes))
        return Verdict(costs, chosen, of_chosen(costs, chosen))

    def on_folds(self, scheme: Scheme) -> tuple[Ints, Floats]:
        """(n_folds, runs): the candidate that one of `FOLDED` scores on each fold, and its cost."""
        if scheme == "nested":
            chosen = self._inner_choices
        else:
            chosen = np.tile(self.verdict(scheme).chosen, (len(self._fold_sizes), 1))
        return chosen, of_chosen(self._by_fold[0], chosen)

    def usual_standard_error(self, chosen: Ints) -> Floats:
        """(runs,): that of a k-fold estimate, if the losses on its rows were independent."""
        _, losses_of = self._by_fold
        losses = losses_of(chosen)
        deviations = losses - np.einsum("nr->r", losses) / len(losses)
        variance = np.einsum("nr,nr->r", deviations, deviations) / (len(losses) - 1)
        return np.asarray(np.sqrt(variance / len(losses)))

    def _costs(self, scheme: Scheme) -> Floats:
        sample, training = self._sample, self._sample.training()
        match scheme:
            case "training":
                return training
            case "holdout":
                return sample.hold_out(self._splitting.n_test)
            case "subsampling":
                return self._subsampling()
            case "kfold" | "kfold_1se" | "nested":
                return _pooled(self._by_fold[0], self._fold_sizes)
            case "loo":
                return sample.leave_one_out()
            case "jackknife":
                return training + (sample.leave_one_out() - sample.leave_one_out_on_all_rows())
            case "bootstrap":
                return self._bootstrap
            case "boot632":
                return blend_632(training, self._bootstrap)
            case "boot632plus":
                return blend_632_plus(training, self._bootstrap, sample.no_information())

    @cached_property
    def _inner_choices(self) -> Ints:
        """(n_folds, runs): for each fold, the choice of cross-validation on the other rows."""
        n_rows, n_folds = self._splitting.n_rows, self._splitting.n_folds
        inner = self._sample.by_inner_fold(self._edges, splits.inner_edges(self._edges, n_folds))
        chosen = [
            first_best(_pooled(costs, splits.fold_sizes(n_rows - skipped, n_folds)))
            for costs, skipped in zip(inner, self._fold_sizes, strict=True)
        ]
        return np.array(chosen)

    def _subsampling(self) -> Floats:
        sample, splitting = self._sample, self._splitting
        tests = splits.subsamples(
            self._rng, splitting.n_rows, splitting.n_test, splitting.n_resamples, sample.runs
        )
        return np.asarray(sample.by_resample(tests.astype(sample.dtype)).mean(axis=1))

    @cached_property
    def _by_fold(self) -> tuple[Floats, Callable[[Ints], Floats]]:
        return self._sample.by_fold(self._edges)

    @cached_property
    def _bootstrap(self) -> Floats:
        sample, splitting = self._sample, self._splitting
        sizes = splitting.n_rows, splitting.n_distinct, splitting.n_resamples, sample.runs
        shares, counts = splits.bootstrap(self._rng, *sizes, sample.dtype)
        costs = sample.by_resample(shares, counts)
        return np.asarray(np.einsum("csr,rs->cr", costs, np.einsum("rsn->rs", shares)))


def _pooled(costs: Floats, sizes: Ints) -> Floats:
    """(..., n_folds, runs) -> (..., runs): every row counts alike, whatever its fold's size."""
    shares = (sizes / sizes.sum()).astype(costs.dtype)
    return np.asarray(shares @ costs)


def within_one_standard_error(by_fold: Floats, sizes: Ints) -> Ints:
    """(n_candidates, n_folds, runs) -> (runs,): the simplest candidate that is nearly the best.

    The standard error is that of the lowest mean cost, from that candidate's spread over folds.
    """
    costs = _pooled(by_fold, sizes)
    best = first_best(costs)
    lowest, its_folds = of_chosen(costs, best), by_fold[best, :, np.arange(len(best))].T
    variance = _pooled((its_folds - lowest) ** 2, sizes) / (len(sizes) - 1)
    return np.asarray((costs <= lowest + np.sqrt(variance)).argmax(axis=0))


def blend_632(training: Floats, bootstrap: Floats) -> Floats:
    """A resample holds 63.2% of the rows, so the bootstrap's cost is too high. Dilute it."""
    return 0.368 * training + 0.632 * bootstrap


def blend_632_plus(training: Floats, bootstrap: Floats, no_information: Floats) -> Floats:
    """Dilute less as overfitting goes from none (rate 0) to all that there can be (rate 1)."""
    overfit = np.maximum(np.minimum(bootstrap, no_information) - training, 0)
    rate = overfit / np.where(overfit > 0, no_information - training, 1)
    return blend_632(training, bootstrap) + overfit * 0.368 * 0.632 * rate / (1 - 0.368 * rate)
