import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from selbias.models.least_squares import FitsBySize, gram_of, squared_errors


def solve(columns):
    return np.linalg.lstsq(columns[:-1].T, columns[-1])[0]


def upper_triangle(gram):
    return gram * np.tri(len(gram)).T[..., None]


@given(n_terms=st.integers(1, 8), spare=st.integers(2, 20), seed=st.integers(0, 99))
@example(n_terms=35, spare=9, seed=0)  # Large enough for LAPACK.
def test_the_fit_of_every_size_matches_lstsq(n_terms, spare, seed):
    train, other = np.random.default_rng(seed).normal(1, size=(2, n_terms + 1, n_terms + spare, 3))
    both, tested = (upper_triangle(gram_of(each)) for each in (np.hstack([train, other]), other))
    fit = FitsBySize(both, without=tested)
    on_other, (terms, residuals) = fit.squares_on(tested), fit.weights
    for run in range(3):
        for k in range(n_terms):
            used = [*range(k + 1), -1]
            signed = np.append(-solve(train[used, :, run]), 1)
            errors = signed @ train[used, :, run]
            assert fit.squares[k, run] == pytest.approx(errors @ errors)
            assert on_other[k, run] == pytest.approx(np.sum((signed @ other[used, :, run]) ** 2))
            assert_allclose(residuals[k, :, run] @ train[..., run], errors, atol=1e-9)
        orthonormal = terms[..., run] @ train[..., run]
        assert_allclose(orthonormal @ orthonormal.T, np.eye(n_terms), atol=1e-9)


def test_terms_that_are_not_kept_get_no_coefficient(rng):
    columns, kept = rng.normal(size=(6, 20, 30)), rng.random((5, 30)) < 0.5
    fit = FitsBySize(gram_of(columns), kept=kept)
    expected = np.zeros((5, 30))
    for run, mask in enumerate(kept.T):
        expected[mask, run] = solve(columns[[*mask, True], :, run])
    assert_allclose(fit.coefficients(), expected, atol=1e-12)
    assert_allclose(squared_errors(columns, expected), fit.squares[-1])


@pytest.mark.parametrize(("n_columns", "rest"), [(6, 0), (40, 0), (40, 1e-6)])
def test_an_undetermined_term_and_those_after_it_add_nothing(rng, n_columns, rest):
    train, other = rng.normal(size=(2, n_columns, 60, 4))
    train[2] = train[0] - 3 * train[1] + rest * train[2]
    fit = FitsBySize(gram_of(train))
    for squares in (fit.squares, fit.squares_on(gram_of(other))):
        assert (squares[2:] == squares[1]).all()
    assert_allclose(fit.coefficients()[:2], FitsBySize(gram_of(train[[0, 1, -1]])).coefficients())


def test_the_scale_of_a_term_does_not_matter(rng):
    columns = rng.normal(size=(4, 20, 5))
    scaled = columns * np.array([1e-12, 1e12, 1, 1])[:, None, None]
    assert_allclose(FitsBySize(gram_of(scaled)).squares, FitsBySize(gram_of(columns)).squares)


def test_a_perfect_fit_has_a_tiny_positive_error(rng):
    squares = FitsBySize(gram_of(rng.normal(size=(4, 3, 100)))).squares[-1]
    assert ((squares > 0) & (squares < 1e-6)).all()
