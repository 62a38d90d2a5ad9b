"""What a hold-out tells an analyst who submits one model after another."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from selbias.arrays import Bools, Floats, Ints
from selbias.models.draws import quick_normals

SILENCE = -np.inf
"""The answer that says nothing about a model. It is below every score."""

_CHALLENGERS_AT_ONCE = 4096


class Queries(NamedTuple):
    """Models in the order submitted."""

    models: Ints
    """(n_queries, runs, ...): what is known of each one's predictions on the hold-out."""
    right: Ints
    """(n_queries, runs): how many of those are right."""
    right_in_training: Ints | None = None
    """(n_queries, runs): the same on a training set of the same size. Thresholdout needs it."""


class Guard:
    """No guard at all: every score is reported in full. An instance serves one block of runs."""

    def __init__(self, n_examples: int) -> None:
        self.n_examples = n_examples

    def answer(self, queries: Queries) -> Floats:
        """(n_queries, runs): the accuracy reported for each model."""
        return queries.right / self.n_examples

    def final(self, query: Queries) -> Floats:
        """(runs,): the accuracy reported once the analyst has submitted one last model."""
        return np.asarray(self.answer(query)[0])


class Rounded(Guard):
    """Reports scores to so many decimals. Halves go up."""

    def __init__(self, n_examples: int, decimals: int) -> None:
        super().__init__(n_examples)
        self._scale: int = 10**decimals

    def answer(self, queries: Queries) -> Floats:
        # One division of whole numbers, so that a half is exactly a half.
        scaled = self._scale * queries.right / self.n_examples
        return np.floor(scaled + 0.5) / self._scale


class Ladder(Guard):
    """Blum and Hardt's parameter-free leaderboard, which moves only for a clear improvement.

    A model takes the lead if its gain exceeds one standard error of the paired differences.
    In counts, that is when the gain squared exceeds the `disagreements` between the two models.
    """

    def __init__(self, n_examples: int, disagreements: Callable[[Ints, Ints], Ints]) -> None:
        super().__init__(n_examples)
        self._disagreements = disagreements

    def answer(self, queries: Queries) -> Floats:
        models, right, _ = queries
        n_queries, runs = right.shape
        answers = np.full(right.shape, SILENCE)
        answers[0] = right[0] / self.n_examples
        self._leaders, self._board = models[0].copy(), right[0].copy()
        # A new leader must meet the challengers again, and leads change most often at first.
        start = 1
        while start < n_queries:
            stop = start + min(7 * start, max(_CHALLENGERS_AT_ONCE // runs, 1))
            self._climb(models[start:stop], right[start:stop], answers[start:stop])
            start = stop
        return answers

    def final(self, query: Queries) -> Floats:
        wins = self._wins(query.models[0], query.right[0], np.arange(len(self._board)))
        return np.asarray(np.where(wins, query.right[0], self._board) / self.n_examples)

    def _climb(self, models: Ints, right: Ints, answers: Floats) -> None:
        """Each pass finds every run's next leader, among the later models that score higher."""
        query, run = np.nonzero(right > self._board)
        while len(run):
            wins = self._wins(models[query, run], right[query, run], run)
            first_win = np.full(len(self._board), len(right))
            np.minimum.at(first_win, run[wins], query[wins])
            (moved,) = np.nonzero(first_win < len(right))
            leader = first_win[moved], moved
            self._leaders[moved], self._board[moved] = models[leader], right[leader]
            answers[leader] = right[leader] / self.n_examples
            still_in = (query > first_win[run]) & (right[query, run] > self._board[run])
            query, run = query[still_in], run[still_in]

    def _wins(self, models: Ints, right: Ints, run: Ints) -> Bools:
        gain = right - self._board[run]
        return np.asarray((gain > 0) & (gain**2 > self._disagreements(models, self._leaders[run])))


class Thresholdout(Guard):
    """Dwork et al.'s reusable hold-out, by the rule of their experiment.

    It repeats a model's training score, unless the hold-out score is further from it than the
    threshold plus Gaussian noise. It then gives the hold-out score plus more such noise, which
    spends one unit of the budget. The analyst keeps the last unit for the last model.
    """

    def __init__(
        self, n_examples: int, rng: Generator, threshold: float, noise: float, budget: int | None
    ) -> None:
        super().__init__(n_examples)
        self._rng, self._threshold, self._noise, self._budget = rng, threshold, noise, budget

    def answer(self, queries: Queries) -> Floats:
        answers, spends = self._reply(queries)
        if self._budget is not None:
            spent_before = spends.cumsum(axis=0) - spends
            answers[spent_before >= self._budget - 1] = SILENCE
        return answers

    def final(self, query: Queries) -> Floats:
        answers, _ = self._reply(query)
        return np.asarray(answers[0])

    def _reply(self, queries: Queries) -> tuple[Floats, Bools]:
        """The answers, and which of them come from the hold-out."""
        assert queries.right_in_training is not None
        training, holdout = queries.right_in_training / self.n_examples, super().answer(queries)
        on_threshold, on_answer = self._noise * quick_normals(self._rng, 2, *holdout.shape)
        far = abs(holdout - training) > self._threshold + on_threshold
        return np.where(far, holdout + on_answer, training), far
