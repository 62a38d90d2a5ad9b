"""Means from power sums, with their Monte Carlo standard errors (MCSE) and 95% intervals.

The power sums of a series are the sums of (value - pivot)^k for k = 0 to 3. The pivot is its first
finite value, which keeps 1e9 + noise accurate. NaN and infinite values are left out.
"""

from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from selbias.arrays import Bools, Floats

Z = NormalDist().inv_cdf(0.975)

HEAVY_TAILS = "heavy tails"
TOO_FEW_RUNS = "too few runs"
NEVER_VARIED = "never varied"
DEPENDENT_RUNS = "dependent runs"

FEWEST_RUNS = 29
MANY_RUNS = 1000
"""From this many runs on, extreme skewness is put down to heavy tails and not to too few runs."""
LONG_ROW = 2**12
"""From this many runs on, series are summed one by one, which keeps each in the cache."""


class Traits(NamedTuple):
    """The properties of each series, besides its sums, that decide its interval."""

    exact: Floats | float = np.nan
    step: Floats | float = 0.0
    """The distance between neighbouring values of a discrete series, or 0."""
    is_event: Bools | bool = False
    heavy_tailed: Bools | bool = False
    dependent: Bools | bool = False
    """Whether its runs failed a test of independence."""


class Mean(NamedTuple):
    """The mean of each series, with its MCSE and 95% interval."""

    mean: Floats
    mcse: Floats
    low: Floats
    high: Floats
    sd: Floats
    no_interval: NDArray[Any]
    """The reason why `low` and `high` are NaN, or None."""


@np.errstate(all="ignore")
def power_sums(rows: Floats | list[Floats]) -> Floats:
    """The pivot and the four power sums of each row: (n_series, runs) -> (5, n_series)."""
    runs = len(rows[0])
    parts = [row[None] for row in rows] if runs >= LONG_ROW else [np.asarray(rows)]
    sums = np.empty((5, len(rows)))
    for first, part in enumerate(parts):
        if part.strides[1] == 0:  # One value, broadcast to all runs.
            part = part[:, :1]
        pivot, count = part[:, 0], np.full(len(part), runs)
        offsets: Floats = part - pivot[:, None]
        squares = np.vecdot(offsets, offsets)
        if not np.isfinite(squares).all():
            pivot, offsets, finite = _finite_offsets(part)
            count, squares = finite.sum(axis=1), np.vecdot(offsets, offsets)
        cubes = np.vecdot(offsets * offsets, offsets)
        totals = np.einsum("ij->i", offsets)  # Faster than `sum`.
        sums[:, first : first + len(part)] = pivot, count, totals, squares, cubes
    return sums


def sums_of_each(values: Floats) -> Floats:
    """The `power_sums` of each run on its own: (n_series, runs) -> (runs, 5, n_series)."""
    finite = np.isfinite(values.T)
    sums = np.zeros((len(finite), 5, len(values)))
    sums[:, 0], sums[:, 1] = np.where(finite, values.T, np.nan), finite
    return sums


@np.errstate(all="ignore")
def running_sums(values: Floats, counts: list[int]) -> Floats:
    """The power sums after each count of runs: (n_series, runs) -> (n_counts, 4, n_series)."""
    _, offsets, finite = _finite_offsets(values[:, : counts[-1]])
    squares = offsets * offsets
    starts = [0, *counts[:-1]]
    powers = finite, offsets, squares, squares * offsets
    between = np.array([np.add.reduceat(each, starts, axis=1, dtype=float) for each in powers])
    return between.cumsum(axis=2).transpose(2, 0, 1)


@np.errstate(all="ignore")
def about_pivot(sums: Floats, pivot: Floats) -> Floats:
    """Power sums about another pivot: (n_groups, 5, n_series) -> (n_groups, 4, n_series)."""
    own_pivot, n, s1, s2, s3 = sums.swapaxes(0, 1)
    d = np.where(n > 0, own_pivot - pivot, 0)
    moved = n, s1 + d * n, s2 + d * (2 * s1 + d * n), s3 + d * (3 * s2 + d * (3 * s1 + d * n))
    return np.array(moved).swapaxes(0, 1)


def _finite_offsets(values: Floats) -> tuple[Floats, Floats, Bools]:
    """The pivots, the values minus their pivot (0 where not finite), and which are finite."""
    finite = np.isfinite(values)
    first = values[np.arange(len(values)), finite.argmax(axis=1)]
    pivot = np.where(np.isfinite(first), first, np.nan)
    return pivot, np.where(finite, values - pivot[:, None], 0), finite


@np.errstate(all="ignore")
def mean_from_sums(
    sums: Floats, pivot: Floats, traits: Traits, *, spot_events: bool = True
) -> Mean:
    """The means of power sums (4, ...), with an interval wherever the runs support one.

    An event gets Wilson's interval, and any other series Student's. With `spot_events`, a series
    of zeros and ones counts as an event even if `traits` does not say so.
    """
    n = sums[0]
    first, second, third = sums[1:] / n
    mean = pivot + first
    variance = np.maximum(second - first**2, 0)
    skewness = (third - 3 * first * second + 2 * first * first * first) / variance**1.5
    sd = np.sqrt(variance * n / (n - 1))
    mcse = sd / np.sqrt(n)

    varied = sd > 1e-13 * np.abs(mean)  # By more than rounding.
    constant = ~varied & np.isclose(mean, traits.exact, rtol=1e-9, atol=1e-15)
    # Only 0 and 1 have this variance. With just one or two of either, a -1 may be as likely.
    zeros_and_ones = np.abs(variance - mean * (1 - mean)) <= 1e-7 * variance
    zeros_and_ones &= spot_events & (n * np.minimum(mean, 1 - mean) > 2.5)
    is_event = (zeros_and_ones | traits.is_event) & ~constant & (n > 0)

    # A step that no run has taken may still have a chance of Z^2 / n, as in Wilson's interval.
    unseen_step = np.where(varied, traits.step * Z**2 / n, 0)
    margin = np.maximum(_students_t(n) * mcse, unseen_step)
    interval = np.where(is_event, _wilson(mean, n), [mean - margin, mean + margin])

    needed = _runs_needed(skewness, n)
    too_skewed = varied & ~(n >= needed)
    is_bounded = np.greater(traits.step, 0)
    rules: list[tuple[Any, str | None]] = [  # The first that holds gives the reason.
        (traits.dependent, DEPENDENT_RUNS),
        (traits.heavy_tailed, HEAVY_TAILS),
        (is_event, None),
        (n < FEWEST_RUNS, TOO_FEW_RUNS),
        (~varied & ~constant, NEVER_VARIED),
        (too_skewed & ((n < MANY_RUNS) | (needed < 3 * n) | is_bounded), TOO_FEW_RUNS),
        (too_skewed, HEAVY_TAILS),
        (True, None),
    ]
    conditions, reasons = zip(*rules, strict=True)
    rule = np.argmax(np.broadcast_arrays(*conditions), axis=0)
    low, high = np.where(np.array(reasons, bool)[rule], np.nan, interval)
    return Mean(mean, mcse, low, high, sd, np.array(reasons, object)[rule])


def _students_t(n: Floats) -> Floats:
    distinct, places = np.unique(n, return_inverse=True)  # The quantile is slow to find.
    quantiles = scipy.special.stdtrit(distinct - 1, 0.975)
    return np.asarray(quantiles[places], float).reshape(np.shape(n))


def _wilson(share: Floats, n: Floats) -> list[Floats]:
    """Wilson's interval for a proportion, which holds even if the event never happened."""
    centre = (n * share + Z**2 / 2) / (n + Z**2)
    margin = Z * np.sqrt(n * share * (1 - share) + Z**2 / 4) / (n + Z**2)
    return [np.clip(centre - margin, 0, share), np.clip(centre + margin, share, 1)]


def _runs_needed(skewness: Floats, n: Floats) -> Floats:
    """The runs that an interval needs after Cochran's rule, made stricter each decade past 1,000.

    With infinite variance the squared skewness keeps pace with the runs, so a fixed rule would
    pass ever more samples that have yet to meet their outliers. The constants are
    checked by `benchmarks/intervals.py`, which counts how often the intervals miss.
    """
    decades = np.maximum(np.log10(n) - 2, 1)
    return np.asarray(FEWEST_RUNS - 1 + 23 * decades * skewness**2)
