import numpy as np
import pytest
from numpy.polynomial import Legendre

import selbias
from selbias import BiasVariance, InputError, Polynomial
from tests.agreement import agrees, assert_matches_theory, row, told


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"n_train": 17, "max_degree": 7, "noise": 0.45},
        {"function": "step", "n_train": 40, "min_degree": 3, "max_degree": 12},
        {"noise": 0},
        {"n_train": 1, "max_degree": 0},
    ],
)
def test_every_part_matches_theory(settings):
    result = selbias.run(BiasVariance(**settings), runs=20_000, workers=1)
    assert result.summary.exact.notna().all()
    assert_matches_theory(result)


def test_a_constant_has_the_textbook_bias_and_variance():
    """The mean of the sine is 0, its mean square 1/2, and a mean of n has variance sigma² / n."""
    exact = BiasVariance(n_train=20, noise=2, max_degree=0).exact()
    assert {name: levels[0] for name, levels in exact.items()} == pytest.approx(
        {"squared_bias": 0.5, "variance": 0.2, "truth": 4.7}
    )


def test_with_random_x_the_parts_are_those_of_many_plain_fits(rng):
    n, degree, batches, fits_each = 60, 1, 20, 100
    at = (np.arange(200) + 0.5) / 200

    def miss():
        x = rng.random(n)
        y = np.sin(2 * np.pi * x) + 0.3 * rng.standard_normal(n)
        return np.polyval(np.polyfit(x, y, degree), at) - np.sin(2 * np.pi * at)

    misses = np.array([[miss() for _ in range(fits_each)] for _ in range(batches)])
    variance = misses.var(axis=1, ddof=1).mean(axis=1)
    squared_bias = (misses.mean(axis=1) ** 2).mean(axis=1) - variance / fits_each
    settings = {"design": "random", "n_train": n, "max_degree": degree}
    result = selbias.run(BiasVariance(**settings), runs=20_000, workers=1)
    for name, plain in {"variance": variance, "squared_bias": squared_bias}.items():
        assert agrees(result, name, plain.mean(), plain.std() / batches**0.5, level=degree)
    polynomial = selbias.run(Polynomial(**settings), runs=20_000, workers=1)
    other = row(polynomial, "truth_by_degree", degree)
    assert agrees(result, "truth", other.mean, other.mcse, level=degree)


@pytest.mark.parametrize("design", ["grid", "random"])
def test_a_run_is_the_first_two_fits_that_are_drawn(design):
    outcomes, tables = told(BiasVariance(design=design, n_train=40, min_degree=2), 8, 5)
    assert list(tables["fits"].panel.unique()) == [f"degree {degree}" for degree in range(2, 10)]
    lines = tables["fits"].query("panel == 'degree 4'").pivot(index="x", columns="series").y
    np.testing.assert_allclose(lines["mean"], lines.filter(like="fit").mean(axis=1), atol=1e-6)
    np.testing.assert_allclose(lines["truth"], np.sin(2 * np.pi * lines.index), atol=1e-6)
    at = (np.arange(10_000) + 0.5) / 10_000
    one, other = (
        Legendre.fit(lines.index, lines[name], 4)(at) - np.sin(2 * np.pi * at)
        for name in ("fit 1", "fit 2")
    )
    expected = {
        "squared_bias": np.mean(one * other),
        "variance": np.mean((one - other) ** 2) / 2,
        "truth": 0.09 + np.mean(one**2 + other**2) / 2,
    }
    assert {name: outcomes[name][4] for name in expected} == pytest.approx(expected, abs=1e-6)


def test_wild_degrees_are_declared():
    assert not BiasVariance().heavy_tailed()
    heavy = BiasVariance(design="random", n_train=30, max_degree=3).heavy_tailed()
    assert set(heavy) == {(name, 3) for name in BiasVariance.outcomes}


def test_too_few_points_are_refused():
    with pytest.raises(InputError, match="max_degree=9 needs 10 training points"):
        BiasVariance.parse({"n_train": 9})


def test_theory_keeps_its_digits_where_a_fit_is_most_sensitive():
    """Without noise, degree 30 through 31 points is the sine to within rounding."""
    exact = BiasVariance(noise=0, n_train=31, max_degree=30).exact()
    assert exact["squared_bias"][30] < 1e-16
