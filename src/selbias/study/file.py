"""A study file: an experiment's settings, what to sweep, and the figures to draw."""

import tomllib
from collections.abc import Callable, Iterable, Mapping
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import Field, PositiveFloat, field_validator

from selbias.errors import InputError, choose
from selbias.experiment import Experiment
from selbias.parameters import Parameters
from selbias.study.figure_spec import FigureSpec
from selbias.study.ranges import MAX_CELLS, read_values

MAX_RUNS = 10**12


class Samples(Parameters):
    """The `[samples]` table of a study file: which single runs to store for the lecture's page."""

    _noun: ClassVar[str] = "samples setting"
    OUTCOMES: ClassVar[str] = "outcomes"

    outcomes: tuple[str, ...] = ()
    runs: int = Field(default=100, ge=1, le=10_000)
    """The number of runs whose `outcomes` are stored."""
    steps: tuple[str, ...] = ()
    told: int = Field(default=1, ge=1, le=100)
    """The number of runs whose `steps`, from the experiment's `explain`, are stored."""

    @classmethod
    def table(cls, name: str) -> str:
        """The stored name of a step's table, or of that of the `OUTCOMES`."""
        return f"samples-{name}"

    @classmethod
    def among(cls, tables: Iterable[str]) -> set[str]:
        """The names, among these stored tables, of the samples."""
        return {name for name in tables if name.startswith(cls.table(""))}


class StudyFile(Parameters):
    """The settings of a study, as its TOML file holds them."""

    _noun: ClassVar[str] = "study setting"

    experiment: str
    title: str = ""
    order: int = 1000
    """The study's place in the gallery."""
    chapter: str = ""
    """The page of the gallery that shows the study."""
    runs: int = Field(default=10_000, ge=1, le=MAX_RUNS)
    seed: int = Field(default=0, ge=0)
    precision: PositiveFloat | dict[str, PositiveFloat] | None = None
    skip_invalid: bool = False
    keep_going: bool = False
    parameters: dict[str, Any] = Field(default_factory=dict)
    sweep: dict[str, list[Any]] = Field(default_factory=dict)
    cases: list[dict[str, Any]] = Field(default_factory=list)
    figure: list[FigureSpec] = Field(default_factory=list)
    samples: Samples = Samples()

    @field_validator("sweep", mode="before")
    @classmethod
    def _list_values(cls, sweep: Any) -> Any:
        if not isinstance(sweep, Mapping):
            return sweep
        return {name: _listed(name, values) for name, values in sweep.items()}

    @classmethod
    def read(cls, path: Path) -> Self:
        if not path.is_file():
            raise InputError(
                f"There is no study file {path}. `selbias new` prints one to start from."
            )
        try:
            settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{path} is not valid TOML: {error}. Mend that line.") from None
        for key, table in settings.items():
            if key.lower() in ("parameters", "sweep") and isinstance(table, dict):
                settings[key] = _dotted(table)
            elif key.lower() == "cases" and isinstance(table, list):
                settings[key] = [
                    _dotted(case) if isinstance(case, dict) else case for case in table
                ]
        try:
            return cls.parse(settings)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def with_overrides(self, new: Self, names: Iterable[str]) -> Self:
        """A copy with the named settings of `new`, whose parameters replace their old entries."""
        replaced = {*new.parameters, *new.varied()}

        def kept(table: Mapping[str, Any]) -> dict[str, Any]:
            return {name: value for name, value in table.items() if name not in replaced}

        merged = {
            "parameters": kept(self.parameters) | new.parameters,
            "sweep": kept(self.sweep) | new.sweep,
            "cases": new.cases or [kept(case) for case in self.cases],
        }
        return self.model_copy(update={name: getattr(new, name) for name in names} | merged)

    def varied(self) -> list[str]:
        """The parameters named by the sweep or the cases."""
        return list(dict.fromkeys(name for table in (self.sweep, *self.cases) for name in table))

    def grid(self) -> list[dict[str, Any]]:
        """The varied settings of each cell: every case, crossed with the sweep."""
        for name in self.sweep:
            if any(name in table for table in (self.parameters, *self.cases)):
                raise InputError(f"{name} is both set and swept. Keep one of the two.")
        count = max(len(self.cases), 1) * prod(map(len, self.sweep.values()))
        if count > MAX_CELLS:
            raise InputError(
                f"The sweep has {count:,} cells, over {MAX_CELLS:,}. Split or thin it."
            )
        return [
            case | dict(zip(self.sweep, point, strict=True))
            for case, *point in product(self.cases or [{}], *self.sweep.values())
        ]

    def with_values(self, change: Callable[[str, Any], Any]) -> Self:
        """A copy with `change(name, value)` in place of each value of a parameter."""

        def changed(table: Mapping[str, Any]) -> dict[str, Any]:
            return {name: change(name, value) for name, value in table.items()}

        tables = {
            "parameters": changed(self.parameters),
            "sweep": {name: [change(name, x) for x in each] for name, each in self.sweep.items()},
            "cases": [changed(case) for case in self.cases],
        }
        return self.model_copy(update=tables)

    def spelled(self, kind: type[Experiment]) -> Self:
        """A copy with each parameter's name as the experiment spells it."""
        known = kind.names()

        def spelled(table: Mapping[str, Any]) -> dict[str, Any]:
            renamed = {choose("parameter", name, known): value for name, value in table.items()}
            if len(renamed) < len(table):
                raise InputError(f"One of {', '.join(table)} is given twice. Keep one.")
            return renamed

        changes = {
            "parameters": spelled(self.parameters),
            "sweep": spelled(self.sweep),
            "cases": [spelled(case) for case in self.cases],
            "figure": [figure.spelled(known, kind.outcomes) for figure in self.figure],
        }
        return self.model_copy(update=changes)


def _listed(name: str, values: Any) -> list[Any]:
    if isinstance(values, str):
        return read_values(name, values)
    if not isinstance(values, Iterable):
        return [values]
    listed = [value for _, value in zip(range(MAX_CELLS + 1), values, strict=False)]
    if not 0 < len(listed) <= MAX_CELLS:
        raise InputError(f"The sweep of {name} needs 1 to {MAX_CELLS:,} values.")
    return listed


def _dotted(table: dict[str, Any]) -> dict[str, Any]:
    """A TOML table with dotted names, such as `problem.noise`, in place of nested tables."""
    flat = {}
    for name, value in table.items():
        if isinstance(value, dict):
            for inner, setting in _dotted(value).items():
                flat[name if inner == "kind" else f"{name}.{inner}"] = setting
        else:
            flat[name] = value
    return flat
