"""Models that are right or wrong on each example by chance, and how many they get right."""

from collections.abc import Callable
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.random import Generator

from selbias.arrays import Floats, Ints
from selbias.models.draws import random_bits

_BUCKETS = 2**16
_UNSETTLED = -1


class EqualFlippers:
    """Independent models of one accuracy. Each draws a uniform number, which fixes its score.

    A higher number never gives a lower score, so only the highest is converted. Every model draws
    the first byte of its number, and only those that share the lead draw the rest, 32 more bits.
    """

    def __init__(
        self, rng: Generator, n_models: int, n_examples: int, accuracy: float, runs: int
    ) -> None:
        self._table = _score_table(n_examples, accuracy)
        # NumPy is quick only along long rows, so the longer axis runs along the memory.
        order: Literal["C", "F"] = "C" if runs >= n_models else "F"
        first_bytes = random_bits(rng, np.uint8, n_models * runs)
        self._first_bytes = first_bytes.reshape(n_models, runs, order=order)
        lead = self._first_bytes.max(axis=0)
        in_the_lead = (self._first_bytes == lead).view(np.uint8)
        n_leaders = in_the_lead.sum(axis=0, dtype=np.min_scalar_type(n_models))
        self._rest = rest = _highest_of(rng, n_leaders)
        buckets = lead.astype(np.uint32) << 8 | rest >> 24
        self.best_score = self._table.look_up(buckets, lambda runs: rest[runs] % 2**24 / 2**24)
        """(runs,): the most right answers of any model."""
        self.winners_accuracy = self.highest_accuracy = accuracy

    def models_in(self, run: int, rng: Generator) -> tuple[Ints, Floats]:
        """(n_models,): each model's right answers in one run, and its true accuracy.

        `rng` completes the numbers that lost: any leader may hold the highest, above the others.
        """
        first_bytes, highest_rest = self._first_bytes[:, run], self._rest[run] / 2**32
        leaders = np.flatnonzero(first_bytes == first_bytes.max())
        rests = rng.random(len(first_bytes))
        rests[leaders] *= highest_rest
        rests[rng.choice(leaders)] = highest_rest
        scores = self._table.score((first_bytes + rests) * (_BUCKETS / 256))
        return scores, np.full(len(scores), self.winners_accuracy)

    def test_winner(self, rng: Generator, n_examples: int) -> Ints:
        """(runs,): the winner's right answers on fresh examples."""
        table = _score_table(n_examples, self.winners_accuracy)
        buckets = random_bits(rng, np.uint16, len(self.best_score))
        return table.look_up(buckets, lambda runs: rng.random(len(runs)))


def runs_of_equal_guessers(n_models: int) -> int:
    """How many runs of `EqualFlippers` to simulate at once: two megabytes of first bytes."""
    return 2**21 // n_models


def _highest_of(rng: Generator, counts: Ints) -> Ints:
    """(runs,) -> (runs,): in each run, the highest of so many random words of 32 bits."""
    highest = random_bits(rng, np.uint32, len(counts))
    contested = np.flatnonzero(counts > 1)
    runs = contested.repeat(counts[contested] - 1)
    np.maximum.at(highest, runs, random_bits(rng, np.uint32, len(runs)))
    return highest


class VariedFlippers:
    """Models that differ in accuracy or share their luck. It offers what `EqualFlippers` does."""

    def __init__(
        self, rng: Generator, accuracies: Floats, n_examples: int, correlation: float
    ) -> None:
        """`accuracies` is (runs, n_models). Of tied models the first wins."""
        self._accuracies = accuracies
        self._scores = right_answers(rng, accuracies, n_examples, correlation)
        winners = np.arange(len(accuracies)), self._scores.argmax(axis=1)
        self.best_score: Ints = self._scores[winners]
        self.winners_accuracy: Floats = accuracies[winners]
        self.highest_accuracy: Floats = accuracies.max(axis=1)

    def models_in(self, run: int, rng: Generator) -> tuple[Ints, Floats]:
        return self._scores[run], self._accuracies[run]

    def test_winner(self, rng: Generator, n_examples: int) -> Ints:
        return rng.binomial(n_examples, self.winners_accuracy)


class _ScoreTable(NamedTuple):
    """The inverse of a binomial distribution, for uniform numbers from 0 to `_BUCKETS`."""

    lowest: int
    steps: Floats
    """Where the score rises by one."""
    by_bucket: Ints
    """The score of each bucket, or `_UNSETTLED` if it rises within the bucket."""

    def look_up(self, buckets: Ints, fractions_of: Callable[[Ints], Floats]) -> Ints:
        """The scores of numbers in these buckets. Few need their place within the bucket too."""
        scores = self.by_bucket.take(buckets, mode="wrap")  # None wraps, and none is checked.
        if scores.min() == _UNSETTLED:
            runs = np.flatnonzero(scores == _UNSETTLED)
            scores[runs] = self.score(buckets[runs] + fractions_of(runs))
        return scores

    def score(self, uniforms: Floats) -> Ints:
        return self.lowest + self.steps.searchsorted(uniforms, side="right")


@lru_cache(maxsize=256)
def _score_table(n_examples: int, accuracy: float) -> _ScoreTable:
    lowest, pmf = binomial_pmf(n_examples, accuracy)
    steps = pmf.cumsum()[:-1] * _BUCKETS
    if accuracy == 0.5 and n_examples <= 16:
        steps = steps.round()  # These are whole numbers, but for rounding error.
    edges = np.ceil(steps).clip(max=_BUCKETS).astype(int)
    widths = np.diff(edges, prepend=0, append=_BUCKETS)
    narrowest = np.min_scalar_type(-n_examples - 2)  # A small table stays in the cache.
    by_bucket = np.arange(lowest, lowest + len(pmf), dtype=narrowest).repeat(widths)
    within_buckets = steps[steps % 1 > 0]
    by_bucket[within_buckets.astype(int).clip(max=_BUCKETS - 1)] = _UNSETTLED
    return _ScoreTable(lowest, steps, by_bucket)


def draw_accuracies(rng: Generator, mean: float, sd: float, *shape: int) -> Floats:
    """From the Beta distribution with this mean and standard deviation, which may be 0."""
    return rng.beta(*beta_shapes(mean, sd), shape) if sd else np.broadcast_to(mean, shape)


def right_answers(rng: Generator, accuracies: Floats, n_examples: int, correlation: float) -> Ints:
    """(runs, n_models) -> the same: the right answers of models that share some of their luck.

    On each example a model follows the shared draw with probability sqrt(correlation). That draw
    is the example's difficulty: a model that follows it is right if its accuracy is higher.
    """
    if correlation == 0:
        return rng.binomial(n_examples, accuracies)
    easy = _count_easy(rng, accuracies, n_examples)
    follows = np.sqrt(correlation)
    alone = (1 - follows) * accuracies
    return rng.binomial(easy, follows + alone) + rng.binomial(n_examples - easy, alone)


def _count_easy(rng: Generator, accuracies: Floats, n_examples: int) -> Ints:
    """How many of a run's uniform difficulties lie below each model's accuracy."""
    if (accuracies == accuracies[:, :1]).all():
        return rng.binomial(n_examples, accuracies[:, :1])
    order = accuracies.argsort(axis=1)
    gaps = np.diff(np.take_along_axis(accuracies, order, axis=1), prepend=0, append=1)
    easy = np.empty_like(order)
    np.put_along_axis(easy, order, rng.multinomial(n_examples, gaps)[:, :-1].cumsum(axis=1), axis=1)
    return easy


def beta_shapes(mean: float, sd: float) -> tuple[float, float]:
    total = mean * (1 - mean) / sd**2 - 1
    return mean * total, (1 - mean) * total


@lru_cache(maxsize=256)  # A sweep asks for the same few in cell after cell.
def binomial_pmf(n: int, p: float) -> tuple[int, Floats]:
    """The first count that matters, and the probabilities from there on. The rest is < 1e-25."""
    if p in (0, 1):
        return round(n * p), np.ones(1)
    reach = 12 * np.sqrt(n * p * (1 - p)) + 40
    first, last = max(int(n * p - reach), 0), min(int(n * p + reach), n)
    k = np.arange(first, last)
    return first, pmf_from_ratios((n - k) / (k + 1) * (p / (1 - p)))


def pmf_from_ratios(ratios: Floats) -> Floats:
    """The probabilities in which each stands in these ratios to the one before."""
    logs = np.append(0, np.log(ratios).cumsum())
    weights = np.exp(logs - logs.max())
    return np.asarray(weights / weights.sum())
