"""Looking at the validation score, and trying again."""

from collections import defaultdict
from collections.abc import Mapping
from math import ceil
from typing import Any, ClassVar, Literal, NamedTuple, Self, get_args

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from selbias.arrays import Bools, Floats
from selbias.errors import InputError
from selbias.experiment import Claim, Exact, Experiment, Outcomes, Step, runs_that_fit
from selbias.parameters import check_levels
from selbias.theory.best_of_many import expected_best, expected_vote
from selbias.validation.analysts import Picker, Voter
from selbias.validation.guards import SILENCE, Guard, Ladder, Rounded, Thresholdout
from selbias.validation.winner import judge

GuardName = Literal["none", "rounded", "ladder", "thresholdout"]

_MOST_PREDICTIONS = 5 * 10**8
_GUARD_OF = {
    "decimals": "rounded",
    "threshold": "thresholdout",
    "noise": "thresholdout",
    "budget": "thresholdout",
}


class _Attempt(NamedTuple):
    """What the analyst heard and kept, (n_queries, runs), and the last model's scores, (runs,)."""

    answers: Floats
    kept: Bools
    validation: Floats
    estimate: Floats
    truth: Floats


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
                f"progress={self.progress:g} needs analyst=best: the vote is one of guessers."
            )
        for name, guard in _GUARD_OF.items():
            value = getattr(self, name)
            if guard not in self.guards and value != type(self).model_fields[name].default:
                raise InputError(f"{name}={value} does nothing here. Add {guard} to guards.")
        return self

    def simulate(self, rng: Generator, runs: int) -> Outcomes:
        found: dict[str, dict[str, Any]] = defaultdict(dict)
        for guard, last in self._attempts(rng, runs).items():
            outcomes = {"validation": last.validation, "estimate": last.estimate}
            outcomes |= judge(
                last.estimate, truth=last.truth, best=self._accuracies[-1], better="higher"
            )
            for name, values in outcomes.items():
                found[name][guard] = values
        return found

    def exact(self) -> Exact:
        accuracies = self._accuracies
        if accuracies[0] != accuracies[-1]:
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
        answers = {name: each.answers[:, run] for name, each in attempts.items()}
        ending = {
            "vote": "the majority vote of those reported at one half or better",
            "best": "the first model with the best report",
        }
        return {
            "queries": Step(
                f"The analyst submits {self.n_queries:,} models to a hold-out of "
                f"{self.n_validation:,} examples. Each guard reports an accuracy, or nothing new.",
                {"query": range(1, self.n_queries + 1)}
                | {name: np.where(each > SILENCE, each, np.nan) for name, each in answers.items()},
            ),
            "last": Step(
                f"The analyst ends by submitting {ending[self.analyst]}.",
                {
                    "guard": self.guards,
                    "kept": [each.kept[:, run].sum() for each in attempts.values()],
                }
                | {
                    name: [getattr(each, name)[run] for each in attempts.values()]
                    for name in ("validation", "estimate", "truth")
                },
            ),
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

    @property
    def _accuracies(self) -> Floats:
        """(n_queries,): each model's true accuracy."""
        return np.linspace(0.5, 0.5 + self.progress, self.n_queries)

    def _attempts(self, rng: Generator, runs: int) -> dict[str, _Attempt]:
        """The same models, submitted to each guard."""
        analyst, attempts = self._analyst(rng, runs), {}
        for name in self.guards:
            guard = self._guard(name, rng, analyst)
            answers = guard.answer(analyst.queries)
            kept, last, truth = analyst.conclude(answers, trains=name == "thresholdout")
            validation = last.right[0] / self.n_validation
            attempts[str(name)] = _Attempt(answers, kept, validation, guard.final(last), truth)
        return attempts

    def _analyst(self, rng: Generator, runs: int) -> Voter | Picker:
        trains = "thresholdout" in self.guards
        if self.analyst == "vote":
            return Voter(rng, self.n_validation, self.n_queries, runs, trains=trains)
        return Picker(rng, self.n_validation, self._accuracies, runs, trains=trains)

    def _guard(self, name: GuardName, rng: Generator, analyst: Voter | Picker) -> Guard:
        match name:
            case "none":
                return Guard(self.n_validation)
            case "rounded":
                return Rounded(self.n_validation, self.decimals)
            case "ladder":
                return Ladder(self.n_validation, analyst.disagreements)
            case "thresholdout":
                return Thresholdout(self.n_validation, rng, self.threshold, self.noise, self.budget)
