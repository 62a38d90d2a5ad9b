"""Can the scores that chose a winner also say how good it is? Four corrections compared."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from selbias.arrays import Floats
from selbias.auditing import rival_methods as corrections
from selbias.auditing.half_splits import N_SPLITS
from selbias.auditing.method import audited
from selbias.auditing.scores import Scores
from selbias.errors import InputError
from selbias.experiment import Claim, Exact, Experiment, Outcomes, Step
from selbias.models import score_tables
from selbias.validation import winner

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
        n_models = _population(Path(str(given["table"]))).shape[1]
        return {"search": "table", "n_models": n_models} | given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.search == "table") != (self.table is not None):
            raise InputError("search=table and table=FILE go together. Give both or neither.")
        if self.lower_is_better and not self.table:
            raise InputError("lower_is_better describes a table. Give table=FILE, or leave it out.")
        if self.table and self.n_models > (most := _population(self.table).shape[1]):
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
        judged = winner.judge(self._sign * estimate, truth=self._sign * truth, better=self._better)
        by_method = {
            "estimate": self._sign * estimate,
            "optimism": judged["optimism"],
            "squared_error": judged["optimism"] ** 2,
            "covered": (low <= truth) & (truth <= high),
            "flattered": truth < low,
            "undersold": truth > high,
            "width": high - low,
        }
        levels = {name: dict(zip(METHODS, rows, strict=True)) for name, rows in by_method.items()}
        return {**levels, "truth": judged["truth"]}

    def exact(self) -> Exact:
        """Where all models are equally good, the winner is no better."""
        return {"truth": score_tables.EQUAL_ACCURACY} if self.search in ("equal", "groups") else {}

    def claims(self) -> list[Claim]:
        return [Claim("estimate", "truth", self._better)]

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
        """Enough runs to share the cost of each call, and few enough to stay in cache."""
        return max(1, min(64, 2**20 // (max(self.n_examples, N_SPLITS) * self.n_models)))

    def labels(self) -> dict[str, str]:
        return {"score": "Score", "level": "Method", **METHODS, **KINDS}

    @property
    def _sign(self) -> int:
        return -1 if self.lower_is_better else 1

    @property
    def _better(self) -> winner.Better:
        return "lower" if self.lower_is_better else "higher"

    def _estimate(self, rng: Generator, runs: int) -> tuple[Floats, Floats]:
        """The winners' true scores, and `(n_methods, 3, runs)` intervals, with higher better."""
        shape = runs, self.n_examples, self.n_models
        if self.search == "table":
            assert self.table
            drawn = score_tables.resampled(rng, self._sign * _population(self.table), shape)
        else:
            drawn = score_tables.simulated(rng, self.search, shape)
        scores = Scores(drawn.scores, groups=drawn.groups)
        winners = winner.first_best(-drawn.scores.mean(axis=1).T)
        naive = corrections.naive(scores, winners)
        intervals = [
            naive,
            corrections.tibshirani(scores, naive),
            corrections.bbc_cv(scores, self.n_resamples),
            audited(scores),
        ]
        return winner.of_chosen(drawn.truth.T, winners), np.array(intervals)


def _population(path: Path) -> Floats:
    return _read(path, path.stat().st_mtime_ns if path.is_file() else 0)


@lru_cache(maxsize=1)
def _read(path: Path, _modified: int) -> Floats:
    from selbias.auditing.audit import population  # Brings pandas, which few runs need.

    return population(path)
