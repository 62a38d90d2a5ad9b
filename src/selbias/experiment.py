"""`Experiment`, the base class of every simulation, and the types that its methods return."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

from numpy.random import Generator
from numpy.typing import ArrayLike

from selbias.errors import InputError
from selbias.parameters import Parameters

Outcomes = Mapping[str, ArrayLike | Mapping[Any, ArrayLike]]
"""For each outcome, one value per run, or a mapping from level to such values."""

Numbers = Mapping[str, float | Mapping[Any, float]]
"""For each outcome, one number, or a mapping from level to number."""

Exact = Numbers
"""Expected values, laid out as the outcomes are."""

OVERALL = "overall"
"""The level of an outcome that has none."""

COLUMNS = [
    *("cell", "outcome", "level", "runs", "failed", "mean", "mcse", "low", "high", "sd"),
    *("median", "exact", "heavy_tailed", "no_interval", "median_low", "median_high"),
]
"""The columns of a summary. The parameters stand between the first two, under other names."""


class Step(NamedTuple):
    """One step in the story of a run: what a lecturer would say, and the columns to show."""

    text: str
    table: Mapping[str, ArrayLike] = {}


@dataclass(frozen=True)
class Claim:
    """A pair of outcomes: a claimed score, and the truth that it estimates."""

    outcome: str
    truth: str
    better: Literal["higher", "lower"]
    name: str = "optimism"
    """What figures call the amount by which the claim is better than the truth."""
    levels: tuple[str, ...] | None = None
    """The levels at which the pair exists. None means all."""

    def __post_init__(self) -> None:
        if self.better not in ("higher", "lower"):
            raise InputError(f'better={self.better!r}: should be "higher" or "lower".')
        if self.levels is not None:  # As the summary spells them.
            object.__setattr__(self, "levels", tuple(map(str, self.levels)))


class Experiment(Parameters):
    """A random experiment, whose fields are its parameters.

    A subclass defines either `simulate` or `simulate_one`. The other methods are optional.
    """

    outcomes: ClassVar[Mapping[str, str]] = {}
    """Each outcome in a few words, for `selbias list` and for axes."""

    def simulate(self, rng: Generator, runs: int) -> Outcomes:
        """Replay the experiment `runs` times, independently, drawing from `rng` alone."""
        raise NotImplementedError

    def simulate_one(self, rng: Generator) -> Numbers:
        """Replay the experiment once, drawing from `rng` alone. Each run has its own stream."""
        raise NotImplementedError

    def exact(self) -> Exact:
        """The expected values that theory gives."""
        return {}

    def claims(self) -> Sequence[Claim]:
        """The pairs of outcomes between which figures draw a gap. The first is the main one."""
        return ()

    def heavy_tailed(self) -> Collection[str | tuple[str, Any]]:
        """The outcomes, or (outcome, level) pairs, whose tails are too heavy for an interval."""
        return ()

    def outcome_steps(self) -> Mapping[str, float]:
        """The step size of each discrete outcome, such as 1 / n for an accuracy on n examples.

        Its interval then allows for a step that no run has taken yet.
        """
        return {}

    def unrepeatable(self) -> Collection[str]:
        """The outcomes that differ even with the same random numbers, such as timings."""
        return ()

    def explain(self, rng: Generator, runs: int, run: int) -> Mapping[str, Step]:
        """Draw as `simulate(rng, runs)` does, and tell the story of the run at index `run`.

        With `simulate_one`, `runs` is 1 and `run` is 0.

        Steps named "points" and "curves", with columns `series`, `x` and `y`, are also drawn:
        a panel for each curve, with the points and the curve "truth" in all of them.
        """
        return {}

    def block_size(self) -> int | None:
        """The most runs to simulate at once, if their cost is known; see `runs_that_fit`.

        Without it, blocks start at four runs and grow slowly, which suits slow and fast code.
        """
        return None

    def labels(self) -> Mapping[str, str]:
        """Words for the axes: "score" for what the scores measure, "level" for the levels.

        Curves such as `train_by_size` may have their own word for the levels, under "by_size".
        Any text under a key that starts with "note:" is printed at the end of the report.
        """
        return {}

    # For the figures of built-in experiments:

    _default_figure: ClassVar[Mapping[str, Any]] = {}
    """Keys of a `[[figure]]` for the default sweep, if claim and truth would miss its lesson."""
    _untouched_level: ClassVar[str | None] = None
    """The level whose score took no part in any choice. It is drawn in the test set's blue."""

    # For built-in experiments that run the user's objects:

    _keeps_going: ClassVar[bool] = False
    """Whether a run that raises is always counted as failed."""

    @classmethod
    def _as_parameter(cls, name: str, value: Any) -> Any:
        """A given value in the form that cells, tables and folders' names take."""
        return value

    def _try_out(self) -> None:
        """Raise `InputError` if the cell cannot run. For checks too costly for a validator."""


def simulation_method(kind: type[Experiment]) -> str:
    """The name of the method that simulates: "simulate" or "simulate_one", as last defined."""
    for ancestor in kind.__mro__:
        defined = vars(ancestor).keys() & {"simulate", "simulate_one"}
        if len(defined) == 1:
            return defined.pop()
        if defined:
            break
    raise InputError(
        f"{kind.__name__} needs a method simulate(self, rng, runs), "
        "or else simulate_one(self, rng), but not both."
    )


def runs_that_fit(numbers_per_run: float) -> int:
    """The number of runs whose working arrays of float64 fit in a megabyte of cache."""
    return max(1, int(2**17 / numbers_per_run))


def series_name(outcome: str, level: str) -> str:
    """An outcome and its level as the name of one column."""
    return outcome if level == OVERALL else f"{outcome}[{level}]"
