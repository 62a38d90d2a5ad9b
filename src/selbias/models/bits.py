"""Models as rows of bits, 64 to a word: 1 on each example that the model gets right."""

from math import ceil

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from selbias.arrays import Bools, Ints
from selbias.models.draws import random_bits

Words = NDArray[np.uint64]


def guessers(rng: Generator, n_examples: int, *shape: int) -> Words:
    """(*shape, n_words): models that toss a coin. Bits past the last example are 0."""
    n_words = ceil(n_examples / 64)
    words = random_bits(rng, np.uint64, *shape, n_words)
    words[..., -1] >>= np.uint64(64 * n_words - n_examples)
    return words


def count(words: Ints) -> Ints:
    """(..., n_words) -> (...): the bits that are set."""
    return np.asarray(np.einsum("...w->...", np.bitwise_count(words), dtype=np.uint32), int)


def majority(models: Words, kept: Bools, coins: Words) -> Words:
    """(n_models, runs, n_words), (n_models, runs) -> (runs, n_words): the vote of those kept.

    `coins` is one more guesser in each run, which votes only where it has ties to break.
    """
    n_kept = kept.sum(axis=0)
    voters = _gather(models, kept, n_places=n_kept.max() + 1)
    can_tie = n_kept % 2 == 0
    voters[-1, can_tie] = coins[can_tie]
    # Count each example's right votes in binary, and compare with half, from the lowest digit up.
    half, exceeds = n_kept[:, None] // 2, np.zeros_like(coins)
    while len(voters):
        digit, voters = _add(voters)
        exceeds = np.where(half % 2, exceeds & digit, exceeds | digit)
        half //= 2
    return exceeds


def _gather(models: Words, kept: Bools, n_places: int) -> Words:
    """(n_places, runs, n_words): each run's kept models, and then rows of zeros."""
    _, runs, n_words = models.shape
    places = np.arange(n_places)
    kept_first = np.argsort(~kept, axis=0, kind="stable").take(places, axis=0, mode="clip")
    gathered = models.reshape(-1, n_words).take(kept_first * runs + np.arange(runs), axis=0)
    gathered[places[:, None] >= kept.sum(axis=0)] = 0
    return np.asarray(gathered)


def _add(rows: Words) -> tuple[Words, Words]:
    """The lowest binary digit of the rows' sum, and rows of carries. It overwrites `rows`.

    Three rows at a time become one row of sums and one of carries, as in a full adder.
    """
    carries, done = np.empty_like(rows[: len(rows) // 2]), 0
    while third := len(rows) // 3:
        a, b, c = rows[:third], rows[third : 2 * third], rows[2 * third : 3 * third]
        carry = np.bitwise_and(a, b, out=carries[done : done + third])
        a ^= b
        carry |= np.bitwise_and(a, c, out=b)
        c ^= a
        rows, done = rows[2 * third :], done + third
    if len(rows) == 2:
        carries[-1] = rows[0] & rows[1]
    return np.bitwise_xor.reduce(rows), carries
