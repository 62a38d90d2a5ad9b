from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import ks_2samp

from selbias.models.least_squares import FitsBySize
from selbias.models.linear import LinearPopulation
from selbias.models.samples import CondensedSample, RowSample

POPULATION = LinearPopulation.of(2, 1, 0.7, 1.5, -0.6)
# Parts of one row, of fewer rows than columns and of more, and a fold of two parts.
CUTS, EDGES = np.array([0, 1, 4, 10, 19]), np.array([0, 4, 10, 19])


@pytest.mark.parametrize("n_columns", [4, 30])
def test_weighted_grams_match_their_definition(rng, n_columns):
    columns, weights = rng.normal(size=(n_columns, 40, 2)), rng.integers(3, size=(2, 5, 40)) / 2
    plain = np.einsum("inr,jnr,rsn->ijrs", columns, columns, weights)
    upper = np.triu_indices(n_columns)
    assert_allclose(RowSample(columns).weighted_grams(weights)[upper], plain[upper])


def test_drawn_errors_have_the_sums_that_the_gram_matrices_give(rng):
    sample = CondensedSample(rng, POPULATION, CUTS, 5, float)
    coefficients = rng.normal(size=(3, 3, 5))
    errors = sample.errors(coefficients, EDGES)
    for fold, (start, stop) in zip([0, 0, 1, 2], pairwise(CUTS), strict=True):
        upper = sample.gram(start, stop).transpose(2, 0, 1)
        gram = np.triu(upper) + np.triu(upper, 1).mT
        signed = np.append(-coefficients[:, fold].T, np.ones((5, 1)), axis=1)
        assert_allclose(errors[start:stop].sum(axis=0), np.vecdot(gram[:, 0], signed))
        squares = np.einsum("ri,rij,rj->r", signed, gram, signed)
        assert_allclose((errors[start:stop] ** 2).sum(axis=0), squares)


@pytest.mark.parametrize(("tails", "alike"), [(None, True), (8, False)])
def test_condensed_parts_give_held_out_errors_the_distribution_of_drawn_rows(rng, tails, alike):
    """The wrong case has rows with the same moments, but the tails of Student's t."""

    def statistics(sample):
        tests = np.stack([sample.gram(start, stop) for start, stop in pairwise(EDGES)], axis=2)
        fits = FitsBySize(sample.gram(0, 19)[:, :, None], without=tests)
        errors = sample.errors(fits.coefficients(), EDGES)
        mse = np.mean(errors**2, axis=0)
        kurtosis = np.mean(errors**4, axis=0) / mse**2
        return [mse, kurtosis, errors[0], errors[1] * errors[2], errors[4] * errors[18], errors[18]]

    runs = 10_000
    rows = POPULATION.draw(rng, 19, runs)
    if tails:
        rows[1:] *= np.sqrt((tails - 2) / rng.chisquare(tails, (19, runs)))
    ours = statistics(CondensedSample(rng, POPULATION, CUTS, runs, float))
    p_values = ks_2samp(ours, statistics(RowSample(rows)), axis=1, method="asymp").pvalue
    assert (p_values.min() > 1e-5) == alike
