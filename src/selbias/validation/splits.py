"""How each resampling scheme splits a sample into rows that train and rows that test.

Rows are independent and identically distributed, so folds of consecutive rows are as random as
shuffled ones, and all runs may share them. Resamples are drawn afresh for each run.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.random import Generator
from numpy.typing import DTypeLike

from selbias.arrays import Bools, Floats, Ints
from selbias.models.draws import random_bits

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
    """The schemes in use, and the sizes of their splits."""

    schemes: tuple[Scheme, ...]
    n_rows: int
    n_folds: int
    n_test: int
    n_resamples: int
    n_distinct: int
    """The fewest different rows that a bootstrap resample may have."""

    def uses(self, *schemes: str) -> bool:
        """Whether any of these schemes is in use."""
        return any(scheme in self.schemes for scheme in schemes)

    def training_sizes(self, scheme: Scheme) -> list[int]:
        """The number of rows in each of the scheme's fits. A bootstrap's are the distinct ones."""
        n_rows = self.n_rows
        match scheme:
            case "training":
                return [n_rows]
            case "holdout":
                return [n_rows - self.n_test]
            case "subsampling":
                return [n_rows - self.n_test] * self.n_resamples
            case "kfold" | "kfold_1se":
                return self._without_each_fold(n_rows)
            case "nested":
                outer = self._without_each_fold(n_rows)
                return outer + [inner for size in outer for inner in self._without_each_fold(size)]
            case "loo":
                return [n_rows - 1] * n_rows
            case "jackknife":
                return [n_rows, *self.training_sizes("loo")]
            case "bootstrap":
                share_never_drawn = (1 - 1 / n_rows) ** n_rows
                return [int(n_rows * (1 - share_never_drawn))] * self.n_resamples
            case "boot632" | "boot632plus":
                return [n_rows, *self.training_sizes("bootstrap")]

    def fewest_rows(self, scheme: Scheme) -> int:
        """The number of rows in the scheme's smallest fit."""
        return min(self.training_sizes(scheme))

    def cuts(self) -> Ints:
        """The edges of the longest ranges of rows that no scheme in use ever separates."""
        if self.uses("subsampling", "loo", "jackknife", *BOOTSTRAPS):
            return np.arange(self.n_rows + 1)
        folds, cuts = fold_edges(self.n_rows, self.n_folds), {0, self.n_rows}
        if self.uses("holdout"):
            cuts.add(self.n_rows - self.n_test)
        if self.uses(*FOLDED):
            cuts.update(folds)
        if self.uses("nested"):
            cuts.update(*inner_edges(folds, self.n_folds))
        return np.array(sorted(cuts))

    def draw_subsamples(self, rng: Generator, runs: int) -> Bools:
        """Random hold-outs, (runs, n_resamples, n_rows), which are true on the rows that test."""
        keys = random_bits(rng, np.uint32, runs, self.n_resamples, self.n_rows)
        # The row's number in the low bits breaks ties.
        keys <<= np.uint32(self.n_rows.bit_length())
        keys |= np.arange(self.n_rows, dtype=np.uint32)
        return keys < np.sort(keys)[..., self.n_test, None]

    def draw_bootstrap(self, rng: Generator, runs: int, dtype: DTypeLike) -> tuple[Floats, Floats]:
        """The rows' weights in training and in testing, each (runs, n_resamples, n_rows).

        A row trains as often as it is drawn. Each row that is ever left out has an equal share of
        a run's test weights. A resample with too few rows, or with none left out, is drawn again.
        """
        n_rows, n_resamples = self.n_rows, self.n_resamples
        counts = bootstrap_counts(rng, runs * n_resamples, n_rows).astype(dtype)
        while True:
            left_out = (counts == 0).astype(dtype)
            n_left_out = left_out @ np.ones(n_rows, dtype)
            unfit = (n_left_out == 0) | (n_left_out > n_rows - self.n_distinct)
            if not unfit.any():
                break
            counts[unfit] = bootstrap_counts(rng, int(unfit.sum()), n_rows)
        shares = left_out.reshape(runs, n_resamples, n_rows)
        times_out = np.ones((1, n_resamples), dtype) @ shares
        rows_out = (times_out > 0).sum(axis=2, keepdims=True, dtype=dtype)
        shares *= 1 / (np.maximum(times_out, 1) * rows_out)
        return counts.reshape(shares.shape), shares

    def _without_each_fold(self, n_rows: int) -> list[int]:
        return [n_rows - int(size) for size in fold_sizes(n_rows, self.n_folds)]


def fold_sizes(n_rows: int, n_folds: int) -> Ints:
    """The rows in each fold, the longer folds first. With too few rows, each row is a fold."""
    return np.bincount(np.arange(n_rows) % n_folds)


def fold_edges(n_rows: int, n_folds: int) -> Ints:
    """The row at which each fold begins, and then `n_rows`."""
    return np.append(0, fold_sizes(n_rows, n_folds).cumsum())


def inner_edges(outer: Ints, n_folds: int) -> list[Ints]:
    """For each outer fold, the edges of the folds of the other rows. One of them spans the gap."""
    inner = []
    for start, stop in pairwise(outer):
        edges = fold_edges(outer[-1] - (stop - start), n_folds)
        edges[1:] += np.where(edges[1:] >= start, stop - start, 0)
        inner.append(edges)
    return inner


def bootstrap_counts(rng: Generator, n_resamples: int, n_rows: int) -> Ints:
    """How often each row is drawn with replacement, (n_resamples, n_rows)."""
    drawn = rng.integers(n_rows, size=(n_resamples, n_rows))
    drawn += n_rows * np.arange(n_resamples)[:, None]
    return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
