"""Medians, histograms and early running means, computed from each cell's first runs."""

from functools import cache
from typing import NamedTuple

import numpy as np

from selbias.arrays import Bools, Floats, Ints
from selbias.results.means import Z, running_sums

FIRST_RUNS = 10_000
"""The number of runs behind a median or a histogram, which need single values and not sums."""
BINS = 40


class FirstRuns(NamedTuple):
    """The statistics of a cell's first runs."""

    counts: Floats
    """(n_counts,): numbers of runs on a log scale. The last is all of the first runs."""
    sums: Floats
    """(n_counts, 4, n_series)"""
    medians: Floats
    """(n_counts, n_series)"""
    median_interval: Floats
    """(2, n_series)"""
    bars: Floats
    """(4, n_bars): the series that each bar belongs to, its two edges and its share."""
    dependent: Floats
    """(n_series,): 1 where these runs look dependent on each other, and otherwise 0."""


def summarise(values: Floats, dependent: Bools, *, detailed: bool) -> FirstRuns:
    """The statistics of values (n_series, runs). `detailed` adds a fine curve and histograms."""
    counts = _on_a_log_scale(values.shape[1], per_decade=30 if detailed else 1)
    sums = running_sums(values, counts)
    n_finite = sums[:, 0].astype(int)
    ranked = np.where(np.isfinite(values), values, np.nan)  # Sorting puts NaN last.
    medians = []
    for count, n in zip(counts, n_finite, strict=True):
        ranked[:, :count].sort()
        medians.append(sorted_median(ranked, n))
    bars = [np.empty((4, 0))]
    for row, n in enumerate(n_finite[-1]) if detailed else ():
        bars.append(np.insert(histogram(ranked[row, :n]), 0, row, axis=0))
    interval = median_interval(ranked, n_finite[-1])
    return FirstRuns(
        np.array(counts, float), sums, np.array(medians), interval, np.hstack(bars), 1.0 * dependent
    )


@cache
def _on_a_log_scale(runs: int, per_decade: int) -> list[int]:
    counts = np.unique(np.rint(np.geomspace(1, FIRST_RUNS, 4 * per_decade + 1)).astype(int))
    return [*counts[counts < runs].tolist(), runs]


def sorted_median(ranked: Floats, n: Ints) -> Floats:
    """The median of each row, given that it holds its `n` finite values in order and then NaN."""
    rows = np.arange(len(ranked))
    below, above = ranked[rows, np.maximum(n - 1, 0) // 2], ranked[rows, n // 2]
    return np.asarray(below / 2 + above / 2)


def median_interval(ranked: Floats, n: Ints) -> Floats:
    """The 95% interval of each `sorted_median`, (2, n_rows). Fewer than six values give NaN."""
    # The count of values below the true median is binomial, with a spread of half the root of n.
    rank = np.floor((n + 1 - Z * np.sqrt(n)) / 2).astype(int)
    has_one = rank > 0
    ends = ranked[np.arange(len(ranked)), np.array([rank - 1, n - rank]) * has_one]
    return np.where(has_one, ends, np.nan)


def histogram(values: Floats) -> Floats:
    """The histogram of finite values, (3, n_bars): left edges, right edges and shares.

    Up to `BINS` distinct values get a bar each. More are binned, without their far outliers.
    """
    if not len(values):
        return np.empty((3, 0))
    rising = np.sort(values)
    places = np.rint(np.array([0.002, 0.1, 0.9, 0.998]) * (len(rising) - 1)).astype(int)
    low, lower, upper, high = rising[places]

    # 0.8 - 0.5 and 0.7 - 0.4 are one value. Some outcomes come in single precision.
    rounding = max(1e-5 * (upper - lower), 1e-12 * max(abs(low), abs(high)))
    is_new = np.diff(rising, prepend=-np.inf) > rounding
    distinct = rising[is_new]
    if len(distinct) <= BINS:
        counts = np.diff(np.flatnonzero(is_new), append=len(rising))
        return np.array([distinct, distinct, counts / len(rising)])

    if spread := upper - lower:
        low, high = max(low, lower - 2 * spread), min(high, upper + 2 * spread)
    # Whole steps of the values' lattice, such as hundredths, or the bars would ripple.
    step = np.diff(distinct).min()
    n_bins = min(BINS, 2 * np.sqrt(len(rising)))
    width = step * max(np.ceil((high - low) / n_bins / step), 1)
    start = rising[rising >= low][0] - step / 2
    edges = start + width * np.arange((high - start) // width + 2)
    counts = np.diff(np.searchsorted(rising, edges))
    return np.array([edges[:-1], edges[1:], counts / len(rising)])
