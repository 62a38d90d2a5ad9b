"""Adaptive reuse of a hold-out: an analyst sees each score, and builds the last model on them."""

from collections.abc import Mapping
from math import ceil
from typing import Any, ClassVar, Literal, Self, get_args

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from selbias.errors import InputError
from selbias.experiment import Claim, Exact, Experiment, Outcomes, Step, runs_that_fit
from selbias.parameters import check_levels
from selbias.theory.best_of_many import expected_best, expected_vote
from selbias.validation import reused_holdout as holdout
from selbias.validation.winner import by_outcome, judge

GuardName = Literal["none", "rounded", "ladder", "thresholdout"]

_MOST_PREDICTIONS = 5 * 10**8
_SETTINGS_OF_GUARDS = {"rounded": ["decimals"], "thresholdout": ["threshold", "noise", "budget"]}


class AdaptiveReuse(Experiment):
    """An analyst queries one hold-out again and again, with and without a guard."""

    n_validation: int = Field(default=4000, ge=1, le=10**6, title="Validation examples")
    n_queries: int = Field(default=100, ge=1, le=10**5, title="Number of queries")
    guards: tuple[GuardName, ...] = Field(default=get_args(GuardName), title="Guards")
    analyst: Literal["vote", "best"] = Field(
        default="vote",
        title="Analyst",
        description="ends with the vote of models reported at 1/2 or better, or with the best one",
    )
    progress: float = Field(
        default=0,
        ge=0,
        le=0.499,
        title="True accuracy gained",
        description="from the first model to the last, in even steps",
    )
    decimals: int = Field(default=2, ge=1, le=6, title="Decimals of a rounded score")
    threshold: float = Field(default=0.04, ge=0, le=1, title="Thresholdout's threshold")
    noise: float = Field(
        default=0.01,
        ge=0,
        le=1,
        title="Thresholdout's noise",
        description="the standard deviation, on the threshold and on an answer",
    )
    budget: int | None = Field(
        default=None,
        ge=2,
        le=10**6,
        title="Thresholdout's budget",
        description="the most answers from the hold-out; no limit, unless given",
    )

    outcomes: ClassVar[Mapping[str, str]] = {
        "validation": "Last model's accuracy on the hold-out",
        "estimate": "Accuracy that the guard reports",
        "truth": "Last model's true accuracy",
        "optimism": "Reported minus true accuracy",
        "regret": "Accuracy lost to the truly best model",
    }

    @model_validator(mode="after")
    def _can_be_run(self) -> Self:
        check_levels("guards", self.guards)
        if self.n_validation * self.n_queries > _MOST_PREDICTIONS:
            raise InputError(
                f"n_validation={self.n_validation} times n_queries={self.n_queries} exceeds "
                f"{_MOST_PREDICTIONS:,} predictions a run. Lower one of them."
            )
        if self.progress and self.analyst == "vote":
            raise InputError(
                f"progress={self.progress:g} needs analyst=best: only coin flippers vote."
            )
        for guard, names in _SETTINGS_OF_GUARDS.items():
            for name in names:
                value = getattr(self, name)
                if guard not in self.guards and value != type(self).model_fields[name].default:
                    raise InputError(f"{name}={value} does nothing here. Add {guard} to guards.")
        return self

    def simulate(self, rng: Generator, runs: int) -> Outcomes:
        attempts = self._attempts(rng, runs)
        return {name: attempts[name] for name in self.outcomes}

    def _attempts(self, rng: Generator, runs: int) -> dict[str, dict[str, Any]]:
        """Return by guard each outcome, the `answers` to the queries, and the models `kept`."""
        n, n_sets = self.n_validation, 2 if "thresholdout" in self.guards else 1
        accuracies = np.linspace(0.5, 0.5 + self.progress, self.n_queries)
        analyst = (
            holdout.Voter(rng, n, self.n_queries, runs, n_sets)
            if self.analyst == "vote"
            else holdout.Picker(rng, n, accuracies, runs, n_sets)
        )
        guards = {
            "none": holdout.Guard(n),
            "rounded": holdout.Rounded(n, self.decimals),
            "ladder": holdout.Ladder(n, analyst.disagreements),
            "thresholdout": holdout.Thresholdout(n, rng, self.threshold, self.noise, self.budget),
        }
        attempts: dict[str, dict[str, Any]] = {}
        for name in self.guards:
            answers = guards[name].answer(analyst.queries)
            last, truth, kept = analyst.last_model(answers, guards[name].n_sets)
            validation, estimate = last.right[0] / n, guards[name].answer_last(last)
            outcomes = judge(estimate, truth=truth, best=accuracies[-1], better="higher")
            attempts[name] = dict(
                outcomes, validation=validation, estimate=estimate, answers=answers, kept=kept
            )
        return by_outcome(attempts)

    def exact(self) -> Exact:
        if self.progress and self.n_queries > 1:
            return {}
        n = self.n_validation
        if self.analyst == "best":
            validation = {"none": expected_best(self.n_queries, n, 0.5)}
        else:
            scale = 10**self.decimals
            needed = {"none": ceil(n / 2), "rounded": ceil(n * (scale - 1) / (2 * scale))}
            validation = {name: expected_vote(self.n_queries, n, needed[name]) for name in needed}
        return {
            "validation": validation,
            "estimate": {"none": validation["none"]},
            "truth": dict.fromkeys(self.guards, 0.5),
            "optimism": {"none": validation["none"] - 0.5},
            "regret": dict.fromkeys(self.guards, 0),
        }

    def claims(self) -> list[Claim]:
        return [Claim("estimate", "truth", better="higher")]

    def outcome_steps(self) -> Mapping[str, float]:
        one_example = 1 / self.n_validation
        one_digit = 10.0**-self.decimals if "rounded" in self.guards else 0
        reported = max(one_example, one_digit)
        steps = {"validation": one_example, "estimate": reported, "optimism": reported}
        if self.progress and self.n_queries > 1:
            steps |= dict.fromkeys(("truth", "regret"), self.progress / (self.n_queries - 1))
        return steps

    def explain(self, rng: Generator, runs: int, run: int) -> Mapping[str, Step]:
        attempts = self._attempts(rng, runs)
        queries: dict[str, Any] = {"query": range(1, self.n_queries + 1)}
        for guard, answers in attempts["answers"].items():
            queries[guard] = np.where(answers[:, run] == holdout.NO_ANSWER, np.nan, answers[:, run])
        n_kept = [kept[:, run].sum() for kept in attempts["kept"].values()]
        last: dict[str, Any] = {"guard": self.guards, "kept": n_kept}
        for name in "validation", "estimate", "truth":
            last[name] = [values[run] for values in attempts[name].values()]
        ending = {
            "vote": "the majority vote of those reported at one half or better",
            "best": "the first model with the best report",
        }
        return {
            "queries": Step(
                f"The analyst submits {self.n_queries:,} models to a hold-out of "
                f"{self.n_validation:,} examples. Each guard reports an accuracy, or nothing new.",
                queries,
            ),
            "last": Step(f"The analyst ends by submitting {ending[self.analyst]}.", last),
        }

    def block_size(self) -> int:
        words = self.n_validation / 64 if self.analyst == "vote" else 0
        return runs_that_fit((self.n_queries + 4) * (words + 8) / 6)

    def labels(self) -> Mapping[str, str]:
        return {
            "score": "Accuracy",
            "level": "Guard",
            "none": "no guard",
            "rounded": "rounded scores",
            "ladder": "the Ladder",
            "thresholdout": "Thresholdout",
            "vote": "takes a vote",
            "best": "picks the best",
        }
