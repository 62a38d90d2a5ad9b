import numpy as np
import pytest
from scipy import stats

from selbias.results.first_runs import FIRST_RUNS, summarise


def median_of(values):
    """The median and the ends of its interval."""
    head = summarise(values[None, :FIRST_RUNS], np.array([False]), detailed=False)
    return head.medians[-1, 0], *head.median_interval[:, 0]


def test_the_interval_covers_at_least_95_percent_and_is_about_the_narrowest_that_does():
    counts = np.array([*range(6, 1200), FIRST_RUNS - 1, FIRST_RUNS])
    _, low, high = np.transpose([median_of(np.arange(1.0, n + 1)) for n in counts])
    np.testing.assert_array_equal(high, counts + 1 - low)
    # It misses if fewer than `low` values lie below the true median, or as few above it.
    assert (2 * stats.binom.cdf(low - 1, counts, 0.5) <= 0.05).all()
    assert (2 * stats.binom.cdf(low + 1, counts, 0.5) > 0.05).all()


def test_the_median_rests_on_the_finite_values_of_the_first_runs(rng):
    values = rng.normal(size=2 * FIRST_RUNS)
    values[:2] = np.nan, np.inf
    assert median_of(values)[0] == pytest.approx(np.median(values[2:FIRST_RUNS]))


def test_five_values_have_no_interval_and_none_have_no_median():
    np.testing.assert_array_equal(median_of(np.arange(5.0)), [2, np.nan, np.nan])
    assert np.isnan(median_of(np.array([np.nan]))).all()
