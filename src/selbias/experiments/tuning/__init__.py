"""How much does a real search's best cross-validated score flatter, on real data?

Each run draws rows from a data set (population.py), tunes a learner on them (learners.py), and
sets three estimates against the winner's score on the other rows (search.py). Those files are
imported only once there is a cell, since they bring scikit-learn and every worker loads this one.
"""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from selbias.errors import InputError
from selbias.experiment import Claim, Experiment, Numbers, Step
from selbias.experiments.tuning import inputs

if TYPE_CHECKING:
    from selbias.experiments.tuning.population import Population
    from selbias.experiments.tuning.search import Search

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
        with self._new_search(rng) as search:
            means, winner, truth, nested, (audited, low, high) = search.run()
        estimates = np.array([means[winner], nested, audited])
        return {
            "estimate": dict(zip(METHODS, estimates, strict=True)),
            "optimism": dict(zip(METHODS, estimates - truth, strict=True)),
            "squared_error": dict(zip(METHODS, (estimates - truth) ** 2, strict=True)),
            "truth": truth,
            "covered": np.nan if np.isnan(low + high) else low <= truth <= high,
        }

    def claims(self) -> list[Claim]:
        return [Claim("estimate", "truth", "higher")]

    def explain(self, rng: Generator, runs: int, run: int) -> dict[str, Step]:
        with self._new_search(rng) as search:
            means, winner, truth, nested, (audited, low, high) = search.run()
        is_winner, n_drawn = np.arange(len(means)) == winner, len(search.draw.drawn)
        scores = {"estimate": means, "truth": np.where(is_winner, truth, np.nan)}
        return {
            "scores": Step(
                f"The search scores {len(means):,} candidates by cross-validation on the "
                f"{n_drawn:,} rows drawn. The best scores {means[winner]:.4g}. Fitted on all those "
                f"rows, it scores {truth:.4g} on the other {len(search.draw.left):,}: its truth.",
                {**_settings_table(search.candidates), **scores, "winner": is_winner},
            ),
            "estimates": Step(
                f"From the drawn rows alone, nested cross-validation estimates {nested:.4g}. The "
                f"audit estimates {audited:.4g}, with a 95% interval from {low:.4g} to {high:.4g}."
            ),
        }

    def labels(self) -> dict[str, str]:
        labels = {"score": "Score", "level": "Estimate", "n_neighbors": "Neighbours", **METHODS}
        labels |= {"False": "real labels", "True": "shuffled labels"}
        labels["note: data"] = "These results describe this data set, and not the world behind it."
        if len(self._population) < 4 * self.n_rows:
            labels["note: covered"] = (
                "Where over a quarter of the rows are drawn, the truth is itself noisy. The "
                "outcome `covered` then understates how often the audit's interval holds."
            )
        if self._is_default:
            score = "accuracy" if self._population.has_classes else "negated mean squared error"
            labels |= {"score": score.capitalize(), "note: score": f"The score is the {score}."}
        return labels

    @contextmanager
    def _new_search(self, rng: Generator) -> Iterator["Search"]:
        """Draw one run's rows, and yield the search on them. All randomness comes from `rng`."""
        from sklearn import config_context

        from selbias.experiments.tuning.learners import NeighbourSearch, UsersSearch

        draw = self._population.draw(rng, self.n_rows, shuffle_labels=self.shuffle_labels)
        if self._is_default:
            yield NeighbourSearch(draw, classifies=self._population.has_classes)
        else:
            seed = int(rng.integers(2**31))
            with config_context(**self._sklearn_config), _global_seed(seed):
                yield UsersSearch(draw, self.search.value, seed)

    @property
    def _is_default(self) -> bool:
        return isinstance(self.search, str)

    @cached_property
    def _sklearn_config(self) -> dict[str, Any]:
        """The result of `sklearn.set_config` at the trial run, which travels to the workers."""
        from sklearn import get_config

        return dict(get_config())

    @cached_property
    def _population(self) -> "Population":
        from selbias.experiments.tuning.population import Population

        population = Population.of(self.data, self.target, self.groups)
        if self._is_default:
            return population.for_neighbours(self.task)
        return population.for_estimator(self.search.value.estimator)

    @classmethod
    def _as_parameter(cls, name: str, value: Any) -> Any:
        convert = {"search": inputs.as_search, "data": inputs.as_data, "groups": inputs.as_groups}
        return convert[name](value) if name in convert else value

    @model_validator(mode="before")
    @classmethod
    def _name_the_objects(cls, given: Any) -> Any:
        """Convert the objects of a direct call. Those of a study are converted already."""
        return {name: cls._as_parameter(name, value) for name, value in given.items()}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.task and not self._is_default:
            raise InputError("task is for the default search. Yours has its own, so leave it out.")
        self._population.check_n_rows(self.n_rows)
        return self

    def _try_out(self) -> None:
        """Refuse a search whose splits have no truth here, or that fails on every draw."""
        for seed in range(TRIAL_DRAWS):
            rng = np.random.default_rng(seed)
            try:
                with warnings.catch_warnings(action="ignore"), self._new_search(rng) as search:
                    search.check_splits()
                    search.run(nest=False)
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
    """Return a column for each tuned setting, and the candidates' numbers if there are several."""
    keys = dict.fromkeys(key for each in candidates for key in each)
    columns = {key: [_short(each.get(key, "")) for each in candidates] for key in keys}
    return columns if len(columns) == 1 else {"candidate": range(len(candidates)), **columns}


def _short(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3g}"
    return type(value).__name__ if hasattr(value, "get_params") else str(value)
