"""How much does a real search's best cross-validated score flatter, on real data?

Each run draws rows from a data set, tunes a learner on them, and scores the winner on the rest.
scikit-learn and pandas are imported only once there is a cell, since every worker loads this file.
"""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from selbias.errors import InputError
from selbias.experiment import Claim, Experiment, Numbers, Step
from selbias.experiments.tuning import inputs
from selbias.validation import winner

if TYPE_CHECKING:
    from selbias.experiments.tuning.learners import Learner
    from selbias.experiments.tuning.population import Draw, Population

METHODS = {"best_score": "best score", "nested": "nested", "audit": "the audit"}
TRIAL_DRAWS = 5


class Tuning(Experiment):
    """A real search on real data: its best score, nesting and the audit against the truth."""

    data: Any = Field(
        default="breast-cancer",
        title="Data set",
        description=f"{', '.join(inputs.BUNDLED)}, a file with target=, or in Python (X, y)",
    )
    n_rows: int = Field(default=100, ge=10, title="Rows drawn")
    search: Any = Field(
        default=inputs.NEIGHBOURS,
        title="Search",
        description="the default, or your GridSearchCV or RandomizedSearchCV, as FILE.py:name",
    )
    shuffle_labels: bool = Field(default=False, title="Labels are shuffled")
    target: str | None = Field(default=None, title="The column to predict")
    groups: Any = Field(default=None, title="Groups", description="a column, or in Python an array")
    task: Literal["classification", "regression"] | None = Field(
        default=None,
        title="The default search's task",
        description="unless told, text and up to 20 whole numbers are classes",
    )

    outcomes: ClassVar[Mapping[str, str]] = {
        "estimate": "Estimated score",
        "optimism": "Bias of the estimate",
        "squared_error": "Squared error of the estimate",
        "truth": "Winner's true score",
        "covered": "Share of the audit's 95% intervals that hold the truth",
    }
    _keeps_going: ClassVar[bool] = True
    _default_figure: ClassVar[Mapping[str, Any]] = {"one_scale": False}

    def simulate_one(self, rng: Generator) -> Numbers:
        from selbias.experiments.tuning.estimates import tune

        with self._drawing(rng) as (learner, sample):
            means, best, truth, nested, audit = tune(learner, sample)
        estimates = np.array([means[best], nested, audit.estimate[0]])
        optimism = winner.judge(estimates, truth=truth, better="higher")["optimism"]
        low, high = audit.low[0], audit.high[0]
        return {
            "estimate": dict(zip(METHODS, estimates, strict=True)),
            "optimism": dict(zip(METHODS, optimism, strict=True)),
            "squared_error": dict(zip(METHODS, optimism**2, strict=True)),
            "truth": truth,
            "covered": np.nan if np.isnan(low + high) else low <= truth <= high,
        }

    def claims(self) -> list[Claim]:
        return [Claim("estimate", "truth", "higher")]

    def explain(self, rng: Generator, runs: int, run: int) -> dict[str, Step]:
        from selbias.experiments.tuning.estimates import tune

        with self._drawing(rng) as (learner, sample):
            means, best, truth, nested, audit = tune(learner, sample)
        is_winner = np.arange(len(means)) == best
        candidates = {
            **_settings_table(learner.candidates),
            "estimate": means,
            "truth": np.where(is_winner, truth, np.nan),
            "winner": is_winner,
        }
        return {
            "scores": Step(
                f"The search scores {len(means):,} candidates by cross-validation on the "
                f"{sample.n_rows:,} rows drawn. The best scores {means[best]:.4g}. Fitted on all "
                f"those rows, it scores {truth:.4g} on the other {len(sample.left):,}: its truth.",
                candidates,
            ),
            "estimates": Step(
                f"From the drawn rows alone, nested cross-validation estimates {nested:.4g}. The "
                f"audit estimates {audit.estimate[0]:.4g}, with a 95% interval from "
                f"{audit.low[0]:.4g} to {audit.high[0]:.4g}."
            ),
        }

    def labels(self) -> dict[str, str]:
        labels = {"score": "Score", "level": "Estimate", "n_neighbors": "Neighbours", **METHODS}
        labels |= {"False": "real labels", "True": "shuffled labels"}
        labels["note: data"] = "These results describe this data set, and not the world behind it."
        if len(self._population) < 4 * self.n_rows:
            labels["note: covered"] = (
                "Where under three quarters of the rows are left, the truth is itself noisy, so "
                "covered understates how often the audit's interval holds."
            )
        if self._is_default:
            labels["score"] = "Accuracy" if self._has_classes else "Negated mean squared error"
            labels["note: score"] = f"The score is the {labels['score'].lower()}."
        return labels

    @contextmanager
    def _drawing(self, rng: Generator) -> Iterator[tuple["Learner", "Draw"]]:
        """One run's search and rows. Within, all randomness comes from `rng`."""
        from selbias.experiments.tuning import learners

        sample = self._population.draw(rng, self.n_rows, shuffle_labels=self.shuffle_labels)
        if self._is_default:
            yield learners.Neighbours(classes=self._has_classes), sample
            return
        from sklearn import config_context

        seed = int(rng.integers(2**31))
        with config_context(**self._sklearn_config), _global_seed(seed):
            yield learners.UsersSearch(self.search.value, seed), sample

    @property
    def _is_default(self) -> bool:
        return isinstance(self.search, str)

    @cached_property
    def _as_given(self) -> "Population":
        from selbias.experiments.tuning.population import Population

        return Population.of(self.data, self.target, self.groups)

    @cached_property
    def _has_classes(self) -> bool:
        return self.task == "classification" if self.task else self._as_given.has_classes

    @cached_property
    def _population(self) -> "Population":
        from sklearn.utils import get_tags

        if self._is_default:
            return self._as_given.in_numbers(classes=self._has_classes)
        is_pairwise = get_tags(self.search.value.estimator).input_tags.pairwise
        return replace(self._as_given, is_pairwise=is_pairwise)

    @cached_property
    def _sklearn_config(self) -> dict[str, Any]:
        """As it stands when the study is checked. It travels to the workers with the cell."""
        from sklearn import get_config

        return dict(get_config())

    @classmethod
    def _as_parameter(cls, name: str, value: Any) -> Any:
        convert = {"search": inputs.as_search, "data": inputs.as_data, "groups": inputs.as_groups}
        return convert[name](value) if name in convert else value

    @model_validator(mode="before")
    @classmethod
    def _name_the_objects(cls, given: Any) -> Any:
        return {name: cls._as_parameter(name, value) for name, value in given.items()}

    @model_validator(mode="after")
    def _check(self) -> Self:
        from selbias.experiments.tuning.population import FEWEST_LEFT

        if self.task and not self._is_default:
            raise InputError("task is for the default search. Yours has its own, so leave it out.")
        if self.n_rows > (most := len(self._population) - FEWEST_LEFT):
            raise InputError(
                f"n_rows={self.n_rows}: of the {len(self._population):,} rows, {FEWEST_LEFT} must "
                f"be left to measure the truth. Draw at most {most:,}, or give more data."
            )
        return self

    def _try_out(self) -> None:
        """Refuse a search that splits in a way that has no truth here, or fails on every draw."""
        from selbias.experiments.tuning.estimates import check_splits, tune

        for seed in range(TRIAL_DRAWS):
            try:
                with (
                    warnings.catch_warnings(action="ignore"),
                    self._drawing(np.random.default_rng(seed)) as (learner, sample),
                ):
                    check_splits(learner.splits(sample, sample.drawn), sample)
                    tune(learner, sample, nest=False)
                    return
            except InputError:
                raise
            except Exception as error:
                failure = f"{type(error).__name__}: {str(error).strip().rstrip('.')}"
        raise InputError(
            f"The search fails on its first {TRIAL_DRAWS} draws of {self.n_rows:,} rows, with "
            f"{failure}. Mend the search, or change n_rows."
        )


@contextmanager
def _global_seed(seed: int) -> Iterator[None]:
    """Seed NumPy's global generator, for code such as `mutual_info_classif`, and restore it."""
    state = np.random.get_state()  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(state)  # noqa: NPY002


def _settings_table(candidates: list[dict[str, Any]]) -> dict[str, Any]:
    """A column for each tuned setting, after the candidates' numbers if there are several."""
    keys = dict.fromkeys(key for each in candidates for key in each)
    columns = {key: [_short(each.get(key, "")) for each in candidates] for key in keys}
    return columns if len(columns) == 1 else {"candidate": range(len(candidates)), **columns}


def _short(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3g}"
    return type(value).__name__ if hasattr(value, "get_params") else str(value)
