"""Ways to split rows into those that train and those that test.

Rows are independent and alike, so stretches of them are as random as shuffled folds, and all runs
may share those. Resamples are drawn afresh for each run, which keeps the runs independent.
"""

from itertools import pairwise

import numpy as np
from numpy.random import Generator
from numpy.typing import DTypeLike

from selbias.arrays import Bools, Floats, Ints
from selbias.models.draws import random_bits


def fold_sizes(n_rows: int, n_folds: int) -> Ints:
    """As equal as can be, the longer ones first. With fewer rows than folds, each row is a fold."""
    return np.bincount(np.arange(n_rows) % n_folds)


def fold_edges(n_rows: int, n_folds: int) -> Ints:
    """The row at which each fold begins, and then `n_rows`."""
    return np.append(0, fold_sizes(n_rows, n_folds).cumsum())


def inner_edges(outer: Ints, n_folds: int) -> list[Ints]:
    """For each outer fold, the edges of folds of the other rows. One of them spans the gap."""
    inner = []
    for start, stop in pairwise(outer):
        edges = fold_edges(outer[-1] - (stop - start), n_folds)
        edges[1:] += np.where(edges[1:] >= start, stop - start, 0)
        inner.append(edges)
    return inner


def subsamples(rng: Generator, n_rows: int, n_test: int, n_resamples: int, runs: int) -> Bools:
    """(runs, n_resamples, n_rows): random hold-outs, true on the rows that test."""
    keys = random_bits(rng, np.uint32, runs, n_resamples, n_rows)
    # The row's number in the low bits breaks ties.
    keys <<= np.uint32(n_rows.bit_length())
    keys |= np.arange(n_rows, dtype=np.uint32)
    return keys < np.sort(keys)[..., n_test, None]


def bootstrap(
    rng: Generator, n_rows: int, n_distinct: int, n_resamples: int, runs: int, dtype: DTypeLike
) -> tuple[Floats, Floats]:
    """(runs, n_resamples, n_rows): each loss's share in the estimate, and each row's draws.

    Rows drawn with replacement train. Each row that is ever left out has an equal share. A
    resample with fewer than `n_distinct` different rows, or with none left out, is drawn again.
    """
    counts = bootstrap_counts(rng, runs * n_resamples, n_rows).astype(dtype)
    while True:
        left_out = (counts == 0).astype(dtype)
        n_left_out = left_out @ np.ones(n_rows, dtype)
        unfit = (n_left_out == 0) | (n_left_out > n_rows - n_distinct)
        if not unfit.any():
            break
        counts[unfit] = bootstrap_counts(rng, int(unfit.sum()), n_rows)
    shares = left_out.reshape(runs, n_resamples, n_rows)
    times_out = np.ones((1, n_resamples), dtype) @ shares
    rows_out = (times_out > 0).sum(axis=2, keepdims=True, dtype=dtype)
    shares *= 1 / (np.maximum(times_out, 1) * rows_out)
    return shares, counts.reshape(shares.shape)


def bootstrap_counts(rng: Generator, n_resamples: int, n_rows: int) -> Ints:
    """(n_resamples, n_rows): how often each row is drawn, with replacement."""
    drawn = rng.integers(n_rows, size=(n_resamples, n_rows))
    drawn += n_rows * np.arange(n_resamples)[:, None]
    return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
