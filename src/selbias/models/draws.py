"""Faster forms of `rng.integers` for raw bits, and of `rng.standard_normal`."""

from math import ceil, prod, tau
from typing import TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import DTypeLike, NDArray

from selbias.arrays import Floats

Word = TypeVar("Word", np.uint8, np.uint16, np.uint32, np.uint64)


def random_bits(rng: Generator, word: type[Word], *shape: int) -> NDArray[Word]:
    """Draw unsigned integers in which every bit is a fair coin, on any bit generator.

    They are cut from 64-bit draws, which is several times faster than drawing small words.
    `random_raw` would not do: some generators fill only 32 of its bits.
    """
    size = prod(shape)
    n_draws = ceil(size * np.dtype(word).itemsize / 8)
    draws = rng.integers(2**64, size=n_draws, dtype=np.uint64)
    return draws.view(word)[:size].reshape(shape)


def quick_normals(rng: Generator, *shape: int, dtype: DTypeLike = np.float64) -> Floats:
    """Draw standard normals by the Box-Muller transform, in single precision and out to 6.7.

    NumPy vectorises its logarithm and sines, which makes this several times faster than
    `rng.standard_normal`. The values are the same for either `dtype`.
    """
    size = prod(shape)
    bits = random_bits(rng, np.uint32, 2, ceil(size / 2))
    radii = bits[0].astype(np.float32)
    radii += 0.5
    radii *= 2.0**-32  # Uniform, and above 0.
    np.log(radii, out=radii)
    radii *= -2
    np.sqrt(radii, out=radii)
    angles = bits[1].view(np.int32).astype(np.float32)
    angles *= tau / 2**32
    pairs = bits.view(np.float32)  # Reuse the memory of the bits, which is in the cache.
    np.cos(angles, out=pairs[0])
    np.sin(angles, out=pairs[1])
    pairs *= radii
    return pairs.ravel()[:size].reshape(shape).astype(dtype, copy=False)
