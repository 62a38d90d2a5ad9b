from fractions import Fraction
from typing import get_args

import numpy as np
import pandas as pd
import pytest
import scipy.integrate
from hypothesis import given
from hypothesis import strategies as st
from numpy.polynomial import Legendre, Polynomial

from selbias.models import polynomials, targets
from selbias.models.draws import quick_normals
from selbias.models.polynomials import Points, PolynomialFits, dtype_of_points
from tests.agreement import plain_numpy


@pytest.mark.parametrize("x_columns", [1, 3], ids=["shared x", "own x"])
def test_fits_are_the_plain_numpy_in_the_docstring(x_columns, rng):
    train = Points(rng.random((30, x_columns)), rng.random((30, 3)))
    new = Points(*rng.random((2, 10, 3)))
    fits = PolynomialFits(train, 9)
    for run in range(3):
        one_train, one_new = (Points(*np.squeeze(each.of_run(run))) for each in (train, new))
        plain = plain_numpy(polynomials, train=one_train, new=one_new, max_degree=9)
        np.testing.assert_allclose(fits.training_error[:, run], plain.training_error)
        np.testing.assert_allclose(fits.error_on(new)[:, run], plain.error_on_new)


def fit_at(x, y, degree, new):
    return PolynomialFits(Points(x[:, None], y[:, None]), degree).at(new[:, None])[-1, :, 0]


def exact_fit_at(x, y, degree, new):
    """The normal equations for whole x and y, solved in fractions."""
    whole = np.array([[int(point) ** k for k in range(degree + 1)] for point in x], object)
    system = whole.T @ np.column_stack([whole, y.astype(int).astype(object)]) * Fraction(1)
    for k, pivot in enumerate(system):
        pivot /= pivot[k]
        others = np.arange(degree + 1) != k
        system[others] -= np.outer(system[others, k], pivot)
    powers = np.array([[Fraction(point) ** k for k in range(degree + 1)] for point in new])
    return (powers @ system[:, -1]).astype(float)


def test_bishops_cubic():
    t = [
        0.349486,
        0.830839,
        1.007332,
        0.971507,
        0.133066,
        0.166823,
        -0.848307,
        -0.445686,
        -0.563567,
        0.261502,
    ]
    x = np.arange(10) / 9
    cubic = Polynomial.fit(x, fit_at(x, np.array(t), 3, x), 3).convert()
    assert list(cubic.coef.round(2)) == [0.31, 7.99, -25.43, 17.37]


def test_nists_filip(reference_data):
    filip = pd.read_csv(reference_data / "nist_filip.csv")
    fits = PolynomialFits(Points(filip[["x"]].to_numpy(), filip[["y"]].to_numpy()), 10)
    squares = len(filip) * fits.training_error[-1, 0]
    assert np.sqrt(squares / (len(filip) - 11)) == pytest.approx(0.00334801051324544, rel=1e-12)


@pytest.mark.parametrize(
    ("n", "degree"), [(10, 9), (11, 9), (15, 9), (26, 25), (30, 25), (100, 25)]
)
@pytest.mark.parametrize("on_grid", [True, False])
def test_fits_equal_exact_arithmetic(n, degree, on_grid, rng):
    x = np.arange(n) if on_grid else rng.choice(1024, n, replace=False)
    x, y, new = (
        x.astype(float),
        rng.integers(-99, 99, n).astype(float),
        np.arange(8) * x.max() // 7 + 0.5,
    )
    np.testing.assert_allclose(
        fit_at(x, y, degree, new), exact_fit_at(x, y, degree, new), rtol=1e-6
    )


@given(
    st.integers(0, 2**32),
    st.sampled_from([1e-30, 1, 1e30]),
    st.sampled_from([0, 1e4]),
    st.integers(0, 25),
)
def test_scale_does_not_matter_and_training_error_never_rises(seed, scale, shift, degree):
    x, y = np.random.default_rng(seed).random((2, 60, 3))
    errors = PolynomialFits(Points(scale * (x + shift), y), degree).training_error
    np.testing.assert_allclose(
        errors, PolynomialFits(Points(x, y), degree).training_error, rtol=1e-6
    )
    assert (np.diff(errors, axis=0) <= 0).all()


def test_too_few_distinct_points_stop_the_degree(rng):
    x, y, new = rng.random(4).repeat([3, 1, 2, 1]), rng.random(7), rng.random(5)
    np.testing.assert_allclose(fit_at(x, y, 6, new), Legendre.fit(x, y, 3)(new))
    errors = PolynomialFits(Points(x[:, None], y[:, None]), 6).training_error
    assert errors[6] == errors[3] > 0


@pytest.mark.parametrize("span", [(0, 1), (1, 1.2)])
@pytest.mark.parametrize("function", get_args(targets.Function))
def test_true_error_is_the_integral(function, span, rng):
    x = rng.random((40, 1))
    y = targets.observe(rng, function, 0.2, x, 1)
    fits = PolynomialFits(Points(x, y), 12)
    ours = targets.true_mse(function, 0.2, fits.basis, fits.coefficients, span)
    for degree in (0, 5, 12):
        fit = Legendre.fit(x[:, 0], y[:, 0], degree)

        def squared_miss(at, fit=fit):
            return (fit(at) - targets.TARGETS[function](np.array([at]))[0]) ** 2

        integral = scipy.integrate.quad(squared_miss, *span, points=[np.mean(span)])[0]
        assert ours[degree, 0] == pytest.approx(0.04 + integral / np.ptp(span), rel=1e-8)
        if span == (0, 1):
            inputs = {"fit": fit, "function": function, "noise": 0.2, "n_points": 10_000}
            plain = plain_numpy(targets, TARGETS=targets.TARGETS, **inputs)
            assert ours[degree, 0] == pytest.approx(plain.true_error, rel=1e-4)


@pytest.mark.parametrize("function", ["sine", "step"])
@pytest.mark.parametrize(
    ("random_x", "n", "degree"),
    [
        *((False, n, degree) for n, degree in [(6, 0), (15, 9), (38, 15), (150, 30), (3000, 9)]),
        *((True, n, degree) for n, degree in [(9, 1), (21, 5), (49, 9), (458, 30), (3000, 9)]),
    ],
)
def test_single_precision_is_enough_at_the_edge_of_its_use(function, random_x, n, degree, rng):
    noise, runs = 0.00501 * n**0.5, min(2000, 100_000 // n)
    assert dtype_of_points(n, degree, noise, random_x=random_x) is np.float32
    assert dtype_of_points(n, degree, 0.99 * noise, random_x=random_x) is np.float64
    if n < 3000:
        assert dtype_of_points(n - 1, degree, noise, random_x=random_x) is np.float64
    train_x = rng.random((n, runs), np.float32) if random_x else np.linspace(0, 1, n)[:, None]
    draws = [(x, quick_normals(rng, len(x), runs)) for x in (train_x, rng.random((10, runs)))]

    def errors(precision):
        curve = targets.TARGETS[function]
        train, held_out = (
            Points(x := at.astype(precision), curve(x) + noise * luck.astype(precision))
            for at, luck in draws
        )
        assert train.y.dtype == precision
        fits = PolynomialFits(train, degree)
        truth = targets.true_mse(function, noise, fits.basis, fits.coefficients)
        return np.array([fits.training_error, fits.error_on(held_out), truth])

    single, double = errors(np.float32), errors(np.float64)
    moved = np.abs((single - double).mean(axis=-1))
    assert (moved < 1e-4 * double.std(axis=-1)).all()
    np.testing.assert_allclose(single, double, rtol=0.01)
    assert (single[1].argmin(axis=0) == double[1].argmin(axis=0)).mean() > 0.995


@pytest.mark.parametrize(
    ("function", "values"),
    [
        ("sine", [0, 0.5877852522924731, 1, 0, -1, 0]),
        ("cubic", [0, 0.72, 0.9375, 0, -0.9375, 0]),
        ("runge", [1 / 26, 1 / 17, 4 / 29, 1, 4 / 29, 1 / 26]),
        ("step", [-0.5, -0.5, -0.5, 0.5, 0.5, 0.5]),
        ("flat", [0, 0, 0, 0, 0, 0]),
    ],
)
def test_each_curve_is_the_one_in_the_manual(function, values):
    """Theory and simulation share the curves, so their agreement cannot check them."""
    x = np.array([0, 0.1, 0.25, 0.5, 0.75, 1])
    np.testing.assert_allclose(targets.TARGETS[function](x), values, atol=1e-15)
    np.testing.assert_allclose(targets.TARGETS[function](x.astype(np.float32)), values, atol=1e-6)
