from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from selbias.theory import best_of_many


@pytest.mark.parametrize(
    ("case", "published", "error"),
    [
        ((20, 10, 0.5), 0.786581365910544, 1e-14),
        ((1000, 3000, 0.9), 0.917313, 5e-7),
        ((10, 100, 0.5), 0.576780, 5e-7),
        ((100, 100, 0.5), 0.624762, 5e-7),
    ],
)
def test_expected_best(case, published, error):
    assert best_of_many.expected_best(*case) == pytest.approx(published, abs=error)


def test_chances_of_the_best_of_two_on_two_flips():
    chances = best_of_many.chances_of_best(2, 2, 0.5, np.arange(-1, 5))
    assert chances == pytest.approx([1, 1, 15 / 16, 7 / 16, 0, 0])


def test_the_chances_of_mollersen_and_holsbo():
    assert best_of_many.chance_of_best(100, 20, 0.5, 15) == pytest.approx(0.87646, abs=5e-6)
    assert best_of_many.chance_of_best(1000, 20, 0.5, 18) == pytest.approx(0.1823, abs=5e-5)


@pytest.mark.parametrize(
    ("n", "models", "optimism"), [(20, 2000, 0.1712), (100, 100, 0.0371), (1000, 50, 0.0037)]
)
def test_optimism_in_the_set_up_of_tsamardinos(n, models, optimism):
    claimed, truth = best_of_many.expected_best_beta(models, n, 9, 6)
    assert claimed - truth == pytest.approx(optimism, abs=5e-5)


@given(st.integers(1, 10**6), st.floats(0.05, 500))
def test_the_highest_of_a_power_distribution(models, a):
    """The highest of m draws from Beta(a, 1) is Beta(a m, 1)."""
    assert best_of_many.expected_highest_beta(models, a, 1) == pytest.approx(
        1 - 1 / (a * models + 1), abs=1e-7
    )


@given(st.integers(1, 1000), st.integers(1, 3000), st.floats(0.01, 0.99))
def test_correlation_runs_from_independent_models_to_copies(models, n, accuracy):
    none, some, full = (
        best_of_many.expected_best_correlated(models, n, accuracy, c) for c in (0, 0.5, 1)
    )
    np.testing.assert_allclose(
        [none, full], [best_of_many.expected_best(models, n, accuracy), accuracy], 1e-8
    )
    assert full - 1e-9 <= some <= none + 1e-9


@pytest.mark.parametrize(
    ("n_models", "n_examples", "needed"), [(1, 1, 1), (3, 4, 2), (4, 3, 2), (2, 5, 0), (3, 3, 3)]
)
def test_the_vote_matches_every_case_counted(n_models, n_examples, needed):
    cases = np.array(list(product([0, 1], repeat=n_models * n_examples)))
    right = cases.reshape(-1, n_models, n_examples)
    kept = right.sum(axis=2, keepdims=True) >= needed
    lead = ((2 * right - 1) * kept).sum(axis=1)
    expected = (np.sign(lead).mean() + 1) / 2
    assert best_of_many.expected_vote(n_models, n_examples, needed) == pytest.approx(expected)
