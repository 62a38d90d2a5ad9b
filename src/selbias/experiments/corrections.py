"""Can the scores that chose a winner also say how good it is? Four corrections compared."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from selbias.arrays import Floats, Ints
from selbias.auditing.method import N_SPLITS, Interval, winner_intervals
from selbias.auditing.scores import Scores
from selbias.errors import InputError
from selbias.experiment import Claim, Exact, Experiment, Outcomes, Step
from selbias.experiments.data_files import read_scores
from selbias.models import score_tables
from selbias.validation import winner
from selbias.validation.splits import bootstrap_counts, fold_sizes

N_FOLDS = 10
MAX_SCORES = 10**7
METHODS = {
    "naive": "own score",
    "tibshirani": "Tibshirani",
    "bbc-cv": "BBC-CV",
    "audit": "the audit",
}
KINDS = {
    "equal": "all equal",
    "beta": "widely spread",
    "cluster": "tight cluster",
    "standout": "one stands out",
    "near-perfect": "nearly perfect",
    "correlated": "shared mistakes",
    "skewed": "skewed losses",
    "noisy": "unequal noise",
    "groups": "unequal groups",
}


class Corrections(Experiment):
    """Estimates of a winner's true score, from the very scores that chose it."""

    search: score_tables.Kind | Literal["table"] = Field(default="beta", title="Kind of search")
    n_examples: int = Field(default=100, ge=5, le=20_000, title="Examples")
    n_models: int = Field(default=50, ge=1, le=5000, title="Models")
    n_resamples: int = Field(default=500, ge=100, le=2000, title="Resamples for BBC-CV")
    table: Path | None = Field(
        default=None,
        title="Your per-example scores",
        description="each run draws n_examples of its rows and n_models of its columns (all, "
        "by default); its means are the truth",
    )
    lower_is_better: bool = Field(default=False, title="The table holds losses")

    outcomes: ClassVar[Mapping[str, str]] = {
        "estimate": "Estimated score",
        "optimism": "Bias of the estimate",
        "squared_error": "Squared error of the estimate",
        "covered": "Share of 95% intervals that hold the truth",
        "flattered": "Share of intervals that are wholly better than the truth",
        "undersold": "Share of intervals that are wholly worse than the truth",
        "width": "Width of the 95% interval",
        "truth": "Winner's true score",
    }

    @model_validator(mode="before")
    @classmethod
    def _follow_table(cls, given: Any) -> Any:
        if not (isinstance(given, dict) and given.get("table")):
            return given
        n_models = read_scores(Path(str(given["table"]))).shape[1]
        return {"search": "table", "n_models": n_models} | given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.search == "table") != (self.table is not None):
            raise InputError("search=table and table=FILE go together. Give both or neither.")
        if self.lower_is_better and not self.table:
            raise InputError("lower_is_better describes a table. Give table=FILE, or leave it out.")
        if self.table and self.n_models > (most := read_scores(self.table).shape[1]):
            raise InputError(f"n_models={self.n_models}: the table has {most}. Ask for no more.")
        if self.n_examples * max(self.n_models, self.n_resamples) > MAX_SCORES:
            raise InputError(
                f"n_examples={self.n_examples}: times n_models or n_resamples, it should be at "
                f"most {MAX_SCORES:,}. Lower one of them."
            )
        return self

    def simulate(self, rng: Generator, runs: int) -> Outcomes:
        truth, intervals = self._estimate(rng, runs)
        estimate, low, high = np.swapaxes(intervals, 0, 1)
        by_method = {
            "estimate": self._sign * estimate,
            "optimism": estimate - truth,
            "squared_error": (estimate - truth) ** 2,
            "covered": (low <= truth) & (truth <= high),
            "flattered": truth < low,
            "undersold": truth > high,
            "width": high - low,
        }
        levels = {name: dict(zip(METHODS, rows, strict=True)) for name, rows in by_method.items()}
        return {**levels, "truth": self._sign * truth}

    def exact(self) -> Exact:
        """The winner's true score is known where all models are equally good."""
        return {"truth": score_tables.EQUAL_ACCURACY} if self.search in ("equal", "groups") else {}

    def claims(self) -> list[Claim]:
        return [Claim("estimate", "truth", "lower" if self.lower_is_better else "higher")]

    def explain(self, rng: Generator, runs: int, run: int) -> dict[str, Step]:
        truth, intervals = self._estimate(rng, runs)
        estimate, *ends = self._sign * intervals[..., run].T
        text = (
            f"The best of {self.n_models:,} models on {self.n_examples:,} examples has a true "
            f"score of {self._sign * truth[run]:.4g}. Each method estimates it from those scores "
            "alone."
        )
        table = {"estimate": estimate, "low": np.minimum(*ends), "high": np.maximum(*ends)}
        return {"estimates": Step(text, {"method": list(METHODS), **table})}

    def block_size(self) -> int:
        return max(1, min(64, 2**20 // (max(self.n_examples, N_SPLITS) * self.n_models)))

    def labels(self) -> dict[str, str]:
        return {"score": "Score", "level": "Method", **METHODS, **KINDS}

    @property
    def _sign(self) -> int:
        return -1 if self.lower_is_better else 1

    def _estimate(self, rng: Generator, runs: int) -> tuple[Floats, Floats]:
        """Return the winners' true scores and `(n_methods, 3, runs)` intervals, higher better."""
        shape = runs, self.n_examples, self.n_models
        if self.search == "table":
            assert self.table
            drawn = score_tables.resampled(rng, self._sign * read_scores(self.table), shape)
        else:
            drawn = score_tables.simulated(rng, self.search, shape)
        scores = Scores(drawn.scores, groups=drawn.groups)
        winners = winner.first_best(-drawn.scores.mean(axis=1).T)
        own = naive(scores, winners)
        corrected = tibshirani(scores, own), bbc_cv(scores, self.n_resamples)
        intervals = np.array([own, *corrected, winner_intervals(scores)])
        return winner.of_chosen(drawn.truth.T, winners), intervals


def naive(scores: Scores, winners: Ints) -> Interval:
    """Return each winner's own score, with the interval it would have as the only candidate."""
    own = scores.values[np.arange(len(winners)), :, winners]
    return winner_intervals(replace(scores, values=own[..., None]))


def tibshirani(scores: Scores, uncorrected: Interval) -> Interval:
    """Subtract the mean lead of each fold's own best (Tibshirani and Tibshirani, 2009).

    The interval moves with the estimate. Groups, if there are any, are the folds.
    """
    n_examples, folds = scores.values.shape[1], scores.groups
    if folds is None:
        sizes = fold_sizes(n_examples, N_FOLDS)
        folds = np.repeat(np.arange(len(sizes)), sizes)
    totals = np.eye(folds.max() + 1)[folds].T @ scores.values
    bias = (totals.max(axis=2).sum(axis=1) - totals.sum(axis=1).max(axis=1)) / n_examples
    return Interval(*(values - bias for values in uncorrected))


def bbc_cv(scores: Scores, n_resamples: int) -> Interval:
    """Choose on bootstrap samples, and score on the rows left out (Tsamardinos et al., 2018).

    Groups, if there are any, are resampled whole.
    """
    totals, sizes = scores.values, np.ones(scores.values.shape[1])
    if scores.groups is not None:
        members = np.eye(scores.groups.max() + 1)[scores.groups].T
        totals, sizes = members @ totals, members.sum(axis=1)
    counts, left_out = _resamples(n_resamples, len(sizes))

    origins = scores.values[:, 0, 0]  # Scores near 0 lose least in single precision.
    totals = (totals - origins[:, None, None] * sizes[:, None]).astype(np.float32)
    held_out = np.empty((len(totals), len(counts)))
    for table, sums in zip(totals, held_out, strict=True):
        winners = (counts @ table).argmax(axis=1)
        sums[:] = np.vecdot(left_out, table.T.copy().take(winners, axis=0))
    held_out = origins[:, None] + held_out / (left_out @ sizes)
    return Interval(held_out.mean(axis=1), *np.quantile(np.sort(held_out), [0.025, 0.975], axis=1))


@lru_cache(maxsize=1)
def _resamples(n_resamples: int, n_rows: int) -> tuple[Floats, Floats]:
    """Return each row's count in each resample that leaves some out, and 1 where it is left out.

    Like the audit's halves, the resamples come from a fixed seed and serve every table.
    """
    counts = bootstrap_counts(np.random.Generator(np.random.PCG64DXSM(0)), n_resamples, n_rows)
    counts = counts[(counts == 0).any(axis=1)]
    return counts.astype(np.float32), (counts == 0).astype(np.float32)
