"""Coin flippers: models that are right on each example by chance, and the best of them.

`EqualFlippers` has the distribution of this plain NumPy::

    right = rng.random((n_models, n_validation, runs)) < accuracy
    scores = right.sum(axis=1)
    right_on_validation = scores.max(axis=0)
    # The winner has no more skill than the others, and its luck does not repeat.
    right_on_test = (rng.random((n_test, runs)) < accuracy).sum(axis=0)

Three tricks make it fast. The first frees its cost from the number of examples.

- Inversion: a model draws one uniform number, which the inverse binomial distribution turns into a
  score. A higher number never gives a lower score, so only the highest is inverted.
- Lazy digits (`_LazyUniforms`): most models lose on their number's first byte, and draw no more.
- A guide table (`_GuideTable`): a number's first 16 bits, its bucket, nearly always fix the score.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.random import Generator

from selbias.arrays import Floats, Ints
from selbias.models.draws import random_bits

_N_BUCKETS = 2**16
_AMBIGUOUS = -1


class EqualFlippers:
    """Independent models of one accuracy, and the winner's right answers in each run."""

    MODELS_PER_BLOCK = 2**21
    """The models of all the runs to simulate at once. Each takes one byte of the cache."""

    def __init__(
        self, rng: Generator, runs: int, n_models: int, accuracy: float, sizes: tuple[int, int]
    ) -> None:
        """`sizes` are the numbers of validation and of test examples."""
        self.winners_accuracy = self.highest_accuracy = accuracy
        self._validation, test = (_guide_table(size, accuracy) for size in sizes)

        self._uniforms = uniforms = _LazyUniforms(rng, n_models, runs)
        self.right_on_validation = self._validation.look_up(uniforms.buckets, uniforms.fractions)

        buckets = random_bits(rng, np.uint16, runs)
        self.right_on_test = test.look_up(buckets, lambda which: rng.random(len(which)))

    def models_in(self, run: int, rng: Generator) -> tuple[Ints, Floats]:
        """Return every model's right answers on validation in one run, and its true accuracy."""
        scores = self._validation.invert(self._uniforms.complete(run, rng) * _N_BUCKETS)
        return scores, np.full(len(scores), self.winners_accuracy)


class VariedFlippers:
    """Models that differ in accuracy or are correlated, with the attributes of `EqualFlippers`."""

    def __init__(
        self, rng: Generator, accuracies: Floats, correlation: float, sizes: tuple[int, int]
    ) -> None:
        """`accuracies` is (runs, n_models), for a quick `argmax`. Of tied models the first wins."""
        n_validation, n_test = sizes
        self._accuracies = accuracies
        self._scores = right_answers(rng, accuracies, n_validation, correlation)
        winners = np.arange(len(accuracies)), self._scores.argmax(axis=1)
        self.winners_accuracy: Floats = accuracies[winners]
        self.highest_accuracy: Floats = accuracies.max(axis=1)
        self.right_on_validation: Ints = self._scores[winners]
        self.right_on_test: Ints = rng.binomial(n_test, self.winners_accuracy)

    def models_in(self, run: int, rng: Generator) -> tuple[Ints, Floats]:
        return self._scores[run], self._accuracies[run]


def right_answers(rng: Generator, accuracies: Floats, n_examples: int, correlation: float) -> Ints:
    """Draw each model's number of right answers, (runs, n_models).

    Each example has a uniform difficulty. With probability sqrt(correlation) a model follows it,
    and is right if its accuracy is higher. Otherwise the model flips its own coin.
    """
    if correlation == 0:
        return rng.binomial(n_examples, accuracies)
    easy = _count_easy(rng, accuracies, n_examples)
    follows = np.sqrt(correlation)
    alone = (1 - follows) * accuracies
    return rng.binomial(easy, follows + alone) + rng.binomial(n_examples - easy, alone)


def _count_easy(rng: Generator, accuracies: Floats, n_examples: int) -> Ints:
    """Draw how many of a run's difficulties lie below each model's accuracy."""
    if (accuracies == accuracies[:, :1]).all():
        return rng.binomial(n_examples, accuracies[:, :1])
    order = accuracies.argsort(axis=1)
    gaps = np.diff(np.take_along_axis(accuracies, order, axis=1), prepend=0, append=1)
    easy = np.empty_like(order)
    np.put_along_axis(easy, order, rng.multinomial(n_examples, gaps)[:, :-1].cumsum(axis=1), axis=1)
    return easy


class _LazyUniforms:
    """A uniform number for each model in each run, drawn only far enough to know the highest.

    A number is a first byte and a tail of 32 bits. Only those with the highest byte draw a tail.
    """

    def __init__(self, rng: Generator, n_models: int, runs: int) -> None:
        # NumPy is quick only along long rows, so the longer axis is the contiguous one.
        order: Literal["C", "F"] = "C" if runs >= n_models else "F"
        first_bytes = random_bits(rng, np.uint8, n_models * runs)
        self._bytes = first_bytes.reshape(n_models, runs, order=order)
        highest_byte = self._bytes.max(axis=0)
        is_leader = (self._bytes == highest_byte).view(np.uint8)
        n_leaders = is_leader.sum(axis=0, dtype=np.min_scalar_type(n_models))

        self._highest_tail = random_bits(rng, np.uint32, runs)
        tied = np.flatnonzero(n_leaders > 1)
        rivals = tied.repeat(n_leaders[tied] - 1)  # The run of each leader after its first.
        np.maximum.at(self._highest_tail, rivals, random_bits(rng, np.uint32, len(rivals)))

        second_byte = self._highest_tail >> 24
        self.buckets = highest_byte.astype(np.uint32) << 8 | second_byte
        """The first 16 bits of each run's highest number."""

    def fractions(self, runs: Ints) -> Floats:
        """Return where in its bucket the highest number of these runs lies, from 0 to 1."""
        return self._highest_tail[runs] % 2**24 / 2**24

    def complete(self, run: int, rng: Generator) -> Floats:
        """Return every model's number in one run, drawing the tails that were left out."""
        first_bytes, highest_tail = self._bytes[:, run], self._highest_tail[run] / 2**32
        leaders = np.flatnonzero(first_bytes == first_bytes.max())
        tails = rng.random(len(first_bytes))
        tails[leaders] *= highest_tail
        tails[rng.choice(leaders)] = highest_tail
        return np.asarray((first_bytes + tails) / 256)


class _GuideTable:
    """The inverse of a binomial distribution, for uniform numbers from 0 to `_N_BUCKETS`."""

    def __init__(self, n_examples: int, accuracy: float) -> None:
        counts, pmf = binomial_pmf(n_examples, accuracy)
        steps = pmf.cumsum()[:-1] * _N_BUCKETS  # Where the score rises by one.
        if accuracy == 0.5 and n_examples <= 16:
            steps = steps.round()  # These are whole numbers, but for rounding error.
        self._lowest, self._steps = counts[0], steps

        widths = np.diff(np.ceil(steps).clip(max=_N_BUCKETS), prepend=0, append=_N_BUCKETS)
        narrowest = np.min_scalar_type(-n_examples - 2)  # A small table stays in the cache.
        self._scores = counts.astype(narrowest).repeat(widths.astype(int))
        within_buckets = steps[steps % 1 > 0]
        self._scores[within_buckets.astype(int).clip(max=_N_BUCKETS - 1)] = _AMBIGUOUS

    def invert(self, uniforms: Floats) -> Ints:
        return np.asarray(self._lowest + self._steps.searchsorted(uniforms, side="right"))

    def look_up(self, buckets: Ints, fractions: Callable[[Ints], Floats]) -> Ints:
        """Return each run's score. Only runs whose bucket holds a step ask for `fractions`."""
        scores: Ints = self._scores.take(buckets, mode="wrap")  # This skips the bounds check.
        if scores.min() == _AMBIGUOUS:
            runs = np.flatnonzero(scores == _AMBIGUOUS)
            scores[runs] = self.invert(buckets[runs] + fractions(runs))
        return scores


_guide_table = lru_cache(maxsize=256)(_GuideTable)


@lru_cache(maxsize=256)  # A sweep asks for the same few in cell after cell.
def binomial_pmf(n: int, p: float) -> tuple[Ints, Floats]:
    """Return consecutive counts and their probabilities, leaving out tails of less than 1e-25."""
    if p in (0, 1):
        return np.array([round(n * p)]), np.ones(1)
    reach = 12 * np.sqrt(n * p * (1 - p)) + 40
    counts = np.arange(max(int(n * p - reach), 0), min(int(n * p + reach), n) + 1)
    k = counts[:-1]
    return counts, pmf_from_ratios((n - k) / (k + 1) * (p / (1 - p)))


def pmf_from_ratios(ratios: Floats) -> Floats:
    """Return the probabilities p for which p[k + 1] / p[k] is ratios[k]."""
    logs = np.append(0, np.log(ratios).cumsum())
    weights = np.exp(logs - logs.max())
    return np.asarray(weights / weights.sum())
