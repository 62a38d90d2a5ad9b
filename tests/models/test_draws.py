from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from selbias.models.draws import quick_normals, random_bits


@pytest.mark.parametrize("shape", [(1,), (3, 5), (2, 0, 4)])
def test_any_shape_is_filled(rng, shape):
    assert quick_normals(rng, *shape).shape == shape


def test_draws_are_normal_into_the_tails(rng):
    draws = quick_normals(rng, 2_000_000)
    edges = np.concatenate([[-np.inf], np.linspace(-4, 4, 41), [np.inf]])
    expected = len(draws) * np.diff(stats.norm.cdf(edges))
    assert stats.chisquare(np.histogram(draws, edges)[0], expected).pvalue > 1e-4
    assert stats.chisquare(np.histogram(1.01 * draws, edges)[0], expected).pvalue < 1e-4


def test_the_two_draws_from_one_radius_are_independent(rng):
    pairs = quick_normals(rng, 2, 200_000)
    cells = np.histogram2d(*stats.norm.cdf(pairs), bins=10, range=[(0, 1)] * 2)[0]
    assert stats.chisquare(cells.ravel()).pvalue > 1e-4


def test_both_precisions_give_the_same_values():
    single = quick_normals(np.random.default_rng(0), 101, dtype=np.float32)
    double = quick_normals(np.random.default_rng(0), 101)
    assert (single.dtype, double.dtype) == (np.float32, np.float64)
    assert (single == double).all()


@pytest.mark.parametrize(("bits", "radius"), [(0, 6.7637), (2**64 - 1, 0)])
def test_the_most_extreme_bits_give_finite_draws(bits, radius):
    stuck = SimpleNamespace(integers=lambda _, size, dtype: np.full(size, bits, dtype))
    assert np.hypot(*quick_normals(stuck, 2)) == pytest.approx(radius, abs=1e-4)


@pytest.mark.parametrize("bit_generator", ["PCG64DXSM", "MT19937", "Philox", "SFC64"])
@pytest.mark.parametrize("word", [np.uint8, np.uint16, np.uint32, np.uint64])
def test_every_bit_is_a_fair_coin(bit_generator, word):
    rng = np.random.Generator(getattr(np.random, bit_generator)(0))
    words = random_bits(rng, word, 10_001, 8)
    assert (words.shape, words.dtype) == ((10_001, 8), word)
    shares = np.unpackbits(words.view(np.uint8), axis=1).mean(axis=0)
    # Five standard errors, as 3,840 places are tried in all.
    assert np.abs(shares - 0.5).max() < 5 * 0.5 / np.sqrt(10_001)
