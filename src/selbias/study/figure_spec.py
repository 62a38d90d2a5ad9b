"""The description of a figure, as in a `[[figure]]` table of a study file."""

import re
from collections.abc import Callable, Collection
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, NonNegativeInt, field_validator, model_validator

from selbias.errors import InputError, choose
from selbias.parameters import Parameters

Format = Literal["png", "svg", "pdf"]
Style = Literal["paper", "slide"]

LONGEST_PATH = 100_000


class Look(Parameters):
    """The file format and the style of pictures."""

    format: Format = "png"
    style: Style = "paper"


class FigureSpec(Parameters):
    """The description of one figure. A *dimension* is a swept parameter, "outcome" or "level".

    Dimensions that vary and are given no place take the free ones: x, then colour, then panels.
    Any others go to further figures.
    """

    _noun: ClassVar[str] = "figure setting"

    kind: Literal["sweep", "difference", "heatmap", "convergence", "distribution", "replay"]
    """A sweep draws lines over a numeric x, and rows of dots with intervals over a named one."""
    name: str | None = Field(default=None, pattern=r"^\w[\w-]*$", max_length=80)
    """The picture's file name, without its suffix."""
    title: str | None = None
    """The finding that the figure shows."""
    note: str | None = None
    """Text that replaces the small print."""
    question: str = ""
    caption: str = ""
    """How to read the figure. The gallery adds the numbers."""
    quote: dict[str, Any] = Field(default_factory=dict)
    """The rows whose numbers the gallery prints, picked as in `where`."""
    percent: bool = False
    """Whether its values are shares, which the lecture's table gives as percentages."""
    advice: str = ""
    """What to do about the finding. The gallery gathers these."""
    lecture: int | None = None
    """Its place in the lecture, which opens the gallery and makes the slides."""
    outcomes: tuple[str, ...] = ()
    where: dict[str, Any] = Field(default_factory=dict)
    """The value, or the values, of a parameter or of "level" whose rows are kept."""
    x: str | None = None
    y: str | None = None
    """A heat map's second dimension."""
    colour: str | None = None
    panels: tuple[str, ...] = Field(default=(), max_length=2)
    """One dimension, or two for the rows and the columns of a grid."""
    label: str | None = None
    """Words for the axis of values."""
    words: dict[str, str] = Field(default_factory=dict)
    """Other words for outcomes, levels and parameters, or for a parameter's values."""
    log: bool = False
    """Whether the axis of values is logarithmic."""
    one_scale: bool | None = None
    """Whether panels share their axis of values. Unless told, they do if they share a unit."""
    root: bool = False
    """Whether to show the square root of each mean and interval: an RMSE from squared errors."""
    marks: dict[str, float] = Field(default_factory=dict)
    """Labelled vertical lines, at these values of x."""
    baselines: dict[str, float] = Field(default_factory=dict)
    """Labelled lines across the axis of values, such as a nominal rate."""
    claim: str | None = None
    """A parameter whose value names the outcome that is claimed. That is set against the truth."""
    baseline: str | None = Field(default=None, coerce_numbers_to_str=True)
    """The level that a difference figure subtracts from the others."""
    runs: int | None = Field(default=None, ge=2)
    """Where a convergence figure ends."""
    paths: int = Field(default=0, ge=0, le=200)
    """How many further repeats of those runs it draws, faintly."""
    run: NonNegativeInt | Literal["typical"] = 0
    """The run that a replay figure shows."""

    @field_validator("panels", mode="before")
    @classmethod
    def _none_is_no_panels(cls, panels: Any) -> Any:
        return () if panels is None else panels

    @model_validator(mode="after")
    def _has_what_its_kind_needs(self) -> Self:
        if self.kind == "difference" and (self.baseline is None or not self.outcomes):
            raise InputError("A difference figure needs `outcomes`, and a level as `baseline`.")
        if self.baseline is not None and self.kind != "difference":
            raise InputError('`baseline` is for kind = "difference". For a line, use `baselines`.')
        if self.paths and (self.kind != "convergence" or not 0 < (self.runs or 0) <= LONGEST_PATH):
            raise InputError(
                '`paths` needs kind = "convergence", and their length as `runs`, '
                f"up to {LONGEST_PATH:,}."
            )
        if self.claim and self.kind != "sweep":
            raise InputError('`claim` is for kind = "sweep". Remove it.')
        return self

    @property
    def dimensions(self) -> list[str]:
        """The dimensions that are given a place."""
        return [name for name in (self.x, self.y, self.colour, *self.panels) if name]

    def run_table(self, step: str) -> str:
        """The stored name of one step of the replayed run."""
        return f"run-{self.run}-{step}"

    def differences_table(self, outcome: str) -> str:
        """The stored name of an outcome's differences from the baseline."""
        return re.sub(r"[^\w-]+", "-", f"{outcome[:60]}-minus-{str(self.baseline)[:60]}")

    @property
    def paths_table(self) -> str:
        """The stored name of the further paths of a convergence figure."""
        return f"paths-{self.paths}-of-{self.runs}"

    def replace(self, **changes: Any) -> Self:
        """A copy with these changes, which are not validated."""
        return self.model_copy(update=changes)

    def renamed(self, new_name: Callable[[str], str]) -> Self:
        """A copy in which this function has replaced the name of every dimension."""
        places = {key: getattr(self, key) for key in ("x", "y", "colour", "claim")}
        return self.replace(
            **{key: new_name(name) for key, name in places.items() if name},
            panels=tuple(map(new_name, self.panels)),
            where={new_name(name): value for name, value in self.where.items()},
            quote={new_name(name): value for name, value in self.quote.items()},
        )

    def spelled(self, parameters: Collection[str], outcomes: Collection[str]) -> Self:
        """A copy with every name as the result spells it. `outcomes` is empty if unknown."""
        dimensions = [*parameters, "cell", "outcome", "level"]
        spec = self.renamed(lambda name: choose("figure dimension", name, dimensions))
        if not outcomes:
            return spec
        return spec.replace(outcomes=tuple(choose("outcome", x, outcomes) for x in self.outcomes))


def file_names(figures: Collection[FigureSpec]) -> list[str]:
    """Each figure's name or kind, numbered from the second use on."""
    stems = [figure.name or figure.kind for figure in figures]
    uses = [stems[: index + 1].count(stem) for index, stem in enumerate(stems)]
    return [stem if use == 1 else f"{stem}-{use}" for stem, use in zip(stems, uses, strict=True)]
