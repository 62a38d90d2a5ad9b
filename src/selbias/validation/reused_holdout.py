"""A reused hold-out: analysts who submit model after model, and guards that report their scores.

With no guard, one run of `Voter` has the distribution of this plain NumPy::

    right = rng.random((n_queries, n_examples)) < 0.5
    kept = right[right.mean(axis=1) >= 0.5]
    lead = 2 * kept.sum(axis=0) - len(kept)
    vote_is_right = np.where(lead == 0, rng.random(n_examples) < 0.5, lead > 0)
    validation = vote_is_right.mean()

Two tricks make it fast. With bit packing, a model is a row of 64-bit words, with a 1 for each
example that it gets right. With bit slicing (`majority`), one operation adds 64 examples' votes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from selbias.arrays import Bools, Floats, Ints
from selbias.models.draws import quick_normals, random_bits

Words = NDArray[np.uint64]

NO_ANSWER = -np.inf
"""A guard's answer when it says nothing about a model. It is below every score."""


class Queries(NamedTuple):
    """Models in the order submitted. Each array starts with the axes (n_queries, runs)."""

    models: Ints
    """The predictions on the hold-out, in the form that the analyst's `disagreements` takes."""
    right: Ints
    right_in_training: Ints | None = None


@dataclass
class Guard:
    """The base of the guards, which reports every score in full. It serves one block of runs."""

    n_examples: int
    n_sets: ClassVar[int] = 1
    """2 if models must be scored on a training set too, of the same size as the hold-out."""

    def answer(self, queries: Queries) -> Floats:
        """Return the accuracy reported for each model, (n_queries, runs)."""
        return queries.right / self.n_examples

    def answer_last(self, query: Queries) -> Floats:
        """Return the accuracy reported for one last model, after the others, (runs,)."""
        return np.asarray(self.answer(query)[0])


@dataclass
class Rounded(Guard):
    """A guard that reports scores to so many decimals, with halves rounded up."""

    decimals: int

    def answer(self, queries: Queries) -> Floats:
        scale: int = 10**self.decimals
        # One division of whole numbers, so that a half is exactly a half.
        return np.floor(scale * queries.right / self.n_examples + 0.5) / scale


@dataclass
class Ladder(Guard):
    """Blum and Hardt's parameter-free leaderboard, which moves only for a clear improvement.

    A model takes the lead if its gain exceeds one standard error of the paired differences.
    In counts, that is when the gain squared exceeds the `disagreements` between the two models.
    """

    disagreements: Callable[[Ints, Ints], Ints]

    def answer(self, queries: Queries) -> Floats:
        models, right, _ = queries
        n_queries, runs = right.shape
        answers = np.full(right.shape, NO_ANSWER)
        answers[0] = right[0] / self.n_examples
        self._leaders, self._to_beat = models[0].copy(), right[0].copy()
        # A new leader meets the rest of its chunk again. Leads change most at first: start small.
        start = 1
        while start < n_queries:
            stop = start + min(7 * start, max(4096 // runs, 1))
            self._climb(models[start:stop], right[start:stop], answers[start:stop])
            start = stop
        return answers

    def answer_last(self, query: Queries) -> Floats:
        wins = self._wins(query.models[0], query.right[0], np.arange(len(self._to_beat)))
        return np.asarray(np.where(wins, query.right[0], self._to_beat) / self.n_examples)

    def _climb(self, models: Ints, right: Ints, answers: Floats) -> None:
        """Fill in the answers to a chunk of queries. Each pass finds every run's next leader."""
        query, run = np.nonzero(right > self._to_beat)
        while len(run):
            wins = self._wins(models[query, run], right[query, run], run)
            first_win = np.full(len(self._to_beat), len(right))
            np.minimum.at(first_win, run[wins], query[wins])
            (moved,) = np.nonzero(first_win < len(right))
            leader = first_win[moved], moved
            self._leaders[moved], self._to_beat[moved] = models[leader], right[leader]
            answers[leader] = right[leader] / self.n_examples
            still_in = (query > first_win[run]) & (right[query, run] > self._to_beat[run])
            query, run = query[still_in], run[still_in]

    def _wins(self, models: Ints, right: Ints, run: Ints) -> Bools:
        gain = right - self._to_beat[run]
        return np.asarray((gain > 0) & (gain**2 > self.disagreements(models, self._leaders[run])))


@dataclass
class Thresholdout(Guard):
    """Dwork et al.'s reusable hold-out, by the rule of their experiment.

    It reports a model's training score, unless the hold-out score is further from it than the
    threshold plus Gaussian noise. It then reports the hold-out score plus more such noise, which
    spends one unit of the budget. The analyst keeps the last unit for the last model.
    """

    rng: Generator
    threshold: float
    noise: float
    budget: int | None
    n_sets = 2

    def answer(self, queries: Queries) -> Floats:
        answers, spends = self._reply(queries)
        if self.budget is not None:
            spent_before = spends.cumsum(axis=0) - spends
            answers[spent_before >= self.budget - 1] = NO_ANSWER
        return answers

    def answer_last(self, query: Queries) -> Floats:
        answers, _ = self._reply(query)
        return np.asarray(answers[0])

    def _reply(self, queries: Queries) -> tuple[Floats, Bools]:
        """Return the answers, and which of them come from the hold-out."""
        assert queries.right_in_training is not None
        training, holdout = queries.right_in_training / self.n_examples, super().answer(queries)
        on_threshold, on_answer = self.noise * quick_normals(self.rng, 2, *holdout.shape)
        far = abs(holdout - training) > self.threshold + on_threshold
        return np.where(far, holdout + on_answer, training), far


class LastModel(NamedTuple):
    """The model that an analyst makes from a guard's answers, and its true accuracy."""

    query: Queries
    truth: Floats
    kept: Bools
    """The submitted models that went into it, (n_queries, runs)."""


class Voter:
    """An analyst who submits coin flippers, then the vote of those reported at 1/2 or better."""

    def __init__(
        self, rng: Generator, n_examples: int, n_queries: int, runs: int, n_sets: int
    ) -> None:
        self._models = packed_flips(rng, n_examples, n_sets, n_queries, runs)
        self._coins = packed_flips(rng, n_examples, n_sets, runs)
        self.queries = Queries(self._models[0], *count_bits(self._models))

    def disagreements(self, models: Ints, others: Ints) -> Ints:
        """Return the number of examples that just one of two models gets right."""
        return count_bits(models ^ others)

    def last_model(self, answers: Floats, n_sets: int) -> LastModel:
        kept = answers >= 0.5
        votes = np.array([[majority(self._models[k], kept, self._coins[k])] for k in range(n_sets)])
        return LastModel(Queries(votes[0], *count_bits(votes)), np.full(kept.shape[1], 0.5), kept)


class Picker:
    """An analyst who submits models of these true accuracies, then the first of the best reported.

    Which examples a model gets right makes no difference here, so only their number is drawn.
    """

    def __init__(
        self, rng: Generator, n_examples: int, accuracies: Floats, runs: int, n_sets: int
    ) -> None:
        self._rng, self._n_examples, self._accuracies = rng, n_examples, accuracies
        self._right = rng.binomial(n_examples, accuracies[:, None], (n_sets, len(accuracies), runs))
        self.queries = Queries(self._right[0], *self._right)

    def disagreements(self, models: Ints, others: Ints) -> Ints:
        """Draw the number of examples that just one of two models with these scores gets right."""
        both_right = self._rng.hypergeometric(others, self._n_examples - others, models)
        return np.asarray(models + others - 2 * both_right)

    def last_model(self, answers: Floats, n_sets: int) -> LastModel:
        best = answers.argmax(axis=0)
        kept = np.arange(len(answers))[:, None] == best
        right = self._right[:n_sets, best[None], np.arange(len(best))]
        return LastModel(Queries(right[0], *right), self._accuracies[best], kept)


def packed_flips(rng: Generator, n_examples: int, *shape: int) -> Words:
    """Draw a fair bit for each example, (*shape, n_words). Bits past the last example are 0."""
    n_words = ceil(n_examples / 64)
    words = random_bits(rng, np.uint64, *shape, n_words)
    words[..., -1] >>= np.uint64(64 * n_words - n_examples)
    return words


def count_bits(words: Ints) -> Ints:
    """Return the number of ones along the last axis."""
    return np.asarray(np.einsum("...w->...", np.bitwise_count(words), dtype=np.uint32), int)


def majority(models: Words, kept: Bools, coins: Words) -> Words:
    """Return the majority vote, (runs, n_words), of the kept models, (n_models, runs, n_words).

    `coins` is one more coin flipper in each run, which votes only if the others can tie.
    """
    _, runs, n_words = models.shape
    n_kept = kept.sum(axis=0)
    # Gather each run's kept models, then rows of zeros, of which the last may take the coins.
    rows = np.arange(n_kept.max() + 1)
    kept_first = np.argsort(~kept, axis=0, kind="stable").take(rows, axis=0, mode="clip")
    voters = models.reshape(-1, n_words).take(kept_first * runs + np.arange(runs), axis=0)
    voters[rows[:, None] >= n_kept] = 0
    can_tie = n_kept % 2 == 0
    voters[-1, can_tie] = coins[can_tie]

    # Count each example's right votes in binary, and compare with half, from the lowest digit up.
    half, exceeds = n_kept[:, None] // 2, np.zeros_like(coins)
    while len(voters):
        digit, voters = _add_bits(voters)
        exceeds = np.where(half % 2, exceeds & digit, exceeds | digit)
        half //= 2
    return exceeds


def _add_bits(rows: Words) -> tuple[Words, Words]:
    """Return the lowest binary digit of the rows' sum, and rows of carries. It overwrites `rows`.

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
