"""`Study`: an experiment and its settings, expanded into checked cells that are ready to run."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager, nullcontext
from copy import copy
from functools import cached_property
from pathlib import Path, PurePath
from pickle import PicklingError
from types import NoneType
from typing import Any

from selbias.errors import InputError
from selbias.experiment import COLUMNS, Experiment, simulation_method
from selbias.parameters import describe, spell
from selbias.study.catalogue import find, name_of
from selbias.study.file import StudyFile
from selbias.users_code import forgetting_imports, is_built_in

Target = Experiment | type[Experiment] | str | Path
"""What a study starts from: an experiment, its class or name, or a study file."""


class Study:
    """A study that is ready to run, with one experiment object for each cell.

    `overrides` replace settings of the study file. Those that are None or empty are ignored.
    """

    def __init__(self, target: Target, **overrides: Any) -> None:
        self.has_file = isinstance(target, str | Path) and str(target).lower().endswith(".toml")
        self.home = Path(str(target)).absolute().parent if self.has_file else Path.cwd()
        """The folder from which the experiment finds its code and its data."""
        original, kind, self.source = self._resolve(target)
        _check_contract(kind)
        self.experiment_class, self.name = kind, name_of(kind)
        self.origin = f"{self.name} {PurePath(original.experiment).name}"
        """A name for the experiment and its file that does not depend on the current folder."""

        given = {name: value for name, value in overrides.items() if not _is_empty(value)}
        self.override_names = [name for name in given if name not in ("skip_invalid", "keep_going")]
        """The overrides that bear on the numbers."""
        self.is_overridden = bool(self.override_names)
        self.overrides = StudyFile.parse({"experiment": self.name, **given}).spelled(kind)
        written = self._seen_from_home(original.spelled(kind), typed=False)
        self.file = written.with_overrides(self._seen_from_home(self.overrides, typed=True), given)
        """The settings in force. Without a study file they take the same form."""
        with self.at_home():
            self._convert_values()
            self._make_cells(target)

    @contextmanager
    def at_home(self) -> Iterator[None]:
        """The context for all of the experiment's code, whose current folder is `home`."""
        imports = nullcontext() if is_built_in(self.experiment_class) else forgetting_imports()
        with chdir(self.home), imports:
            yield

    @cached_property
    def depends_on_user(self) -> bool:
        """Whether the numbers depend on a class, a file or an object of the user's."""
        plain = int, float, str, tuple, list, NoneType
        values = (value for cell in self.settings for value in cell.values())
        has_objects = not all(isinstance(value, plain) for value in values)
        return has_objects or not is_built_in(self.experiment_class)

    @cached_property
    def fixed(self) -> dict[str, Any]:
        """The settings that all cells share."""
        first, varied = self.settings[0], self.file.varied()
        return {
            name: value
            for name, value in first.items()
            if name not in varied
            and all(name in other and _same(other[name], value) for other in self.settings)
        }

    def non_default_parameters(self) -> dict[str, Any]:
        """The shared settings that differ from the defaults, or that override a study file."""
        fields = self.experiment_class.names()

        def is_usual(name: str, value: Any) -> bool:
            if self.has_file and name in self.overrides.parameters:
                return False
            default = fields[name].default
            return name not in self.file.parameters or _same(value, default)

        return {name: value for name, value in self.fixed.items() if not is_usual(name, value)}

    def labels(self) -> dict[str, str]:
        """The axis labels of parameters, outcomes and levels, where all cells agree on them."""
        fields = self.experiment_class.names()
        titles = {name: field.title for name, field in fields.items() if field.title}
        said = dict.fromkeys(pair for each in self.experiments for pair in each.labels().items())
        names = [name for name, _ in said]
        agreed = {name: words for name, words in said if names.count(name) == 1}
        return {**titles, **self.experiment_class.outcomes, **agreed}

    def _resolve(self, target: Target) -> tuple[StudyFile, type[Experiment], str]:
        """The study file that `target` stands for, its experiment, and what to call its source."""
        if self.has_file:
            file = StudyFile.read(Path(str(target)))
            with chdir(self.home):
                kind = find(file.experiment)
            return file, kind, Path(os.path.relpath(str(target))).as_posix()
        parameters = {}
        if isinstance(target, str | Path):
            kind = find(str(target))
            source = name_of(kind) if is_built_in(kind) else os.path.relpath(target)
        elif isinstance(target, Experiment):
            kind, source = type(target), name_of(type(target))
            parameters = target.settings(given_only=True)
        elif isinstance(target, type) and issubclass(target, Experiment):
            kind, source = target, name_of(target)
        else:
            raise InputError(
                f"Cannot run {target!r}. Give an Experiment, its name or a study file."
            )
        return StudyFile(experiment=source, parameters=parameters), kind, source

    def _seen_from_home(self, file: StudyFile, *, typed: bool) -> StudyFile:
        """A copy of the settings whose relative paths start from `home`.

        A path that was `typed`, or that leads nowhere from `home`, starts in the current folder.
        """
        fields = self.experiment_class.names()

        def rerouted(name: str, value: Any) -> Any:
            if isinstance(value, list | tuple):
                return type(value)(rerouted(name, item) for item in value)
            if not isinstance(value, str | Path) or Path(value).is_absolute():
                return value
            if named := re.fullmatch(r"(.+\.py)(:\w+)", str(value)):  # Something in a file.
                return f"{rerouted(name, named[1])}{named[2]}"
            is_path = "Path" in str(fields[name].annotation) or Path(value).suffix
            is_here = is_path and os.path.exists(value)  # noqa: PTH110 (it takes any text)
            if is_here and (typed or not (self.home / value).exists()):
                return os.path.relpath(value, self.home)
            return value

        return file if self.home == Path.cwd() else file.with_values(rerouted)

    def _convert_values(self) -> None:
        """Put the user's objects into the form that the experiment keeps, also in the overrides."""
        self.file = file = self.file.with_values(self.experiment_class._as_parameter)
        converted = {
            "parameters": {name: file.parameters[name] for name in self.overrides.parameters},
            "sweep": {name: file.sweep[name] for name in self.overrides.sweep},
            "cases": self.overrides.cases and file.cases,
        }
        self.overrides = self.overrides.model_copy(update=converted)

    def _make_cells(self, target: Target) -> None:
        """Make an experiment for each distinct cell, and note why any impossible one is skipped."""
        self.experiments: list[Experiment] = []
        self.skipped: list[str] = []
        distinct: dict[str, dict[str, Any]] = {}
        assigned = _assigned_attributes(target) if isinstance(target, Experiment) else {}
        for point in (grid := self.file.grid()):
            try:
                experiment = self.experiment_class.parse(self.file.parameters | point)
                if isinstance(target, Experiment):
                    experiment = _with_attributes(experiment, target, assigned)
                experiment._try_out()
            except InputError as error:
                self.skipped.append(f"{describe(point)}: {error}" if len(grid) > 1 else str(error))
                continue
            settings = experiment.settings()
            if (twin := distinct.setdefault(describe(settings), settings)) is settings:
                self.experiments.append(experiment)
            else:
                _check_really_alike(settings, twin)
        if not distinct:
            raise InputError(self.skipped[0])
        if self.skipped and not self.file.skip_invalid:
            raise InputError(f"{self.skipped[0]}\nTo leave out such cells, add --skip-invalid.")
        self.settings = list(distinct.values())


def _check_contract(kind: type[Experiment]) -> None:
    simulation_method(kind)
    if not isinstance(kind.outcomes, Mapping):
        raise InputError(f"{kind.__name__}.outcomes should map each outcome to a few words.")
    if reserved := [name for name in kind.model_fields if name in COLUMNS]:
        raise InputError(f"The parameter {reserved[0]!r} is named like a column. Rename it.")


def _with_attributes(cell: Experiment, given: Experiment, assigned: dict[str, Any]) -> Experiment:
    """A cell's experiment, with the private attributes of the object that the user gave."""
    if describe(cell.settings()) == describe(given.settings()):
        cell, assigned = given.model_copy(), _private_attributes(given)
    for name, value in assigned.items():
        # A container may serve as a cache, which must not pass from one cell to another.
        setattr(cell, name, copy(value) if isinstance(value, dict | list | set) else value)
    return cell


def _assigned_attributes(given: Experiment) -> dict[str, Any]:
    """The private attributes that the user assigned, as against those that settings produce."""
    plain = _private_attributes(type(given).parse(given.settings(given_only=True)))
    private = _private_attributes(given).items()
    return {name: x for name, x in private if name not in plain or _differ(x, plain[name])}


def _private_attributes(experiment: Experiment) -> dict[str, Any]:
    attributes = vars(experiment) | (experiment.__pydantic_private__ or {})
    return {
        name: value
        for name, value in attributes.items()
        if name.startswith("_")
        and not isinstance(getattr(type(experiment), name, None), cached_property)
    }


def _differ(one: Any, other: Any) -> bool:
    from joblib import hash as digest

    try:
        return bool(one is not other and digest(one) != digest(other))
    except (PicklingError, TypeError):  # A lock, say.
        return True


def _check_really_alike(one: dict[str, Any], other: dict[str, Any]) -> None:
    """Refuse two cells whose settings read the same but hold different functions."""
    for name, value in one.items():
        if callable(value) and value != other[name]:
            raise InputError(
                f"Two values of {name} are both called {spell(value)}, so their rows could not be "
                "told apart. Make the parameter a word, and look the object up by that."
            )


def _is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, dict | list) and not value)


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, int | float):
        return isinstance(other, int | float) and one == other
    return spell(one) == spell(other)
