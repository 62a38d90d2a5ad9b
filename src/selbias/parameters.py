"""`Parameters`: a frozen pydantic model that parses typed text and has short error messages."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from types import UnionType
from typing import Any, ClassVar, Self, Union, get_args, get_origin

from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from selbias.errors import InputError, choose


class Parameters(BaseModel):
    """A group of settings, declared as pydantic fields.

    A field may hold another group. Where it may hold one of several, each has a literal `kind`:
    `problem="linear"` picks the group, and `problem.noise` names a setting inside it.
    """

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True, defer_build=True
    )
    _noun: ClassVar[str] = "parameter"

    @classmethod
    def parse(cls, settings: Mapping[str, Any]) -> Self:
        """Build from settings whose names may be dotted, or raise a short `InputError`."""
        try:
            return cls.model_validate(nest(settings))
        except ValidationError as error:
            deepest = max(error.errors(), key=lambda each: len(each["loc"]))
            raise InputError(_message(deepest)) from None

    @classmethod
    def names(cls) -> dict[str, FieldInfo]:
        """Every field by its dotted name, including the fields of nested groups."""
        fields = {}
        for name, field in cls.model_fields.items():
            fields[name] = field
            for group in groups_of(field):
                for inner, member in group.names().items():
                    if inner != "kind":
                        fields.setdefault(f"{name}.{inner}", member)
        return fields

    def settings(self, *, given_only: bool = False) -> dict[str, Any]:
        """Every setting by its dotted name: the inverse of `parse`."""
        flat: dict[str, Any] = {}
        for name in self.__pydantic_fields__:
            value = getattr(self, name)
            if given_only and name not in self.model_fields_set and name != "kind":
                continue
            if isinstance(value, Parameters):
                for inner, setting in value.settings(given_only=given_only).items():
                    flat[name if inner == "kind" else f"{name}.{inner}"] = setting
            else:
                flat[name] = value
        return flat

    @model_validator(mode="before")
    @classmethod
    def _match_names(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        matched = {}
        for typed, value in given.items():
            name = choose(cls._noun, str(typed), cls.model_fields)
            if name in matched:
                raise InputError(f"{name} is given twice. Keep one.")
            matched[name] = value
        return matched

    @field_validator("*", mode="wrap")
    @classmethod
    def _as_typed(
        cls, value: Any, check: ValidatorFunctionWrapHandler, info: ValidationInfo
    ) -> Any:
        """Accept `1e6` for a count, `Grid` for `grid`, and one item for a list of one."""
        name = str(info.field_name)
        field = cls.__pydantic_fields__[name]
        if isinstance(value, bool) and field.annotation in (int, float):
            raise InputError(f"{name}={value}: should be a number.")
        if (
            field.annotation not in (int, float)
            and not isinstance(value, Parameters | None)
            and (kinds := kinds_of(field))
        ):
            settings = value if isinstance(value, Mapping) else {"kind": value}
            default = getattr(field.default, "kind", "")
            kind = choose(name, str(settings.get("kind", default)), kinds)
            return kinds[kind].model_validate({**settings, "kind": kind})
        with suppress(ValidationError):
            return check(value)
        if isinstance(value, str) and _tidy(value) in ("none", "null"):
            with suppress(ValidationError):
                return check(None)
        try:
            return check(_tidy(value))
        except ValidationError as error:
            if error.errors()[0]["type"] not in ("list_type", "tuple_type"):
                raise
        return check([_tidy(value)])


def groups_of(field: FieldInfo) -> list[type[Parameters]]:
    """The groups of settings that a field may hold."""
    is_choice = get_origin(field.annotation) in (Union, UnionType)
    options = get_args(field.annotation) if is_choice else [field.annotation]
    return [each for each in options if isinstance(each, type) and issubclass(each, Parameters)]


def kinds_of(field: FieldInfo) -> dict[str, type[Parameters]]:
    """The groups that a field may hold, by their `kind`."""
    named = (group for group in groups_of(field) if "kind" in group.model_fields)
    return {group.model_fields["kind"].default: group for group in named}


def check_levels(name: str, levels: Sequence[str]) -> None:
    """Refuse a list of methods that is empty or repeats one."""
    if not levels or len(set(levels)) < len(levels):
        raise InputError(f"{name}={spell(levels)}: name at least one, and each only once.")


def describe(settings: Mapping[str, Any]) -> str:
    """Settings as they would be typed after `selbias run`."""
    return " ".join(f"{name}={spell(value)}" for name, value in settings.items())


def spell(value: Any) -> str:
    """A parameter's value as text, which is the same in every process."""
    if isinstance(value, int | float | str):
        return str(value)
    if isinstance(value, set | frozenset):
        value = sorted(value)
    if getattr(value, "ndim", 0) and hasattr(value, "tolist"):  # An array.
        value = value.tolist()
    if isinstance(value, list | tuple):
        return f"[{','.join(map(spell, value))}]"
    return str(getattr(value, "__qualname__", value))


def _tidy(value: Any) -> Any:
    """Text as a number if it is one, and otherwise in lower case."""
    if isinstance(value, list | tuple):
        return [_tidy(item) for item in value]
    if not isinstance(value, str):
        return value
    with suppress(ValueError):
        return float(value)
    return value.strip().lower()


def nest(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Turn `problem` and `problem.noise` into one mapping under `problem`."""
    nested = {name: value for name, value in settings.items() if "." not in name}
    groups: dict[str, dict[str, Any]] = {}
    for name, value in settings.items():
        group, dot, inner = name.partition(".")
        if dot:
            groups.setdefault(group, {})[inner] = value
    for group, members in groups.items():
        kind = {"kind": nested[group]} if group in nested else {}
        nested[group] = kind | nest(members)
    return nested


def _message(error: ErrorDetails) -> str:
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    names = [part for part in map(str, error["loc"]) if part.isidentifier()]
    name = ".".join(dict.fromkeys(names[:1] + names[-1:]))
    if error["type"] == "missing":
        return f"{name} is missing. Give it a value."
    value = error["input"]
    shown = f"{value:.15g}" if isinstance(value, float) else str(value)[:60]
    return f"{name}={shown}: {error['msg'].removeprefix('Input ')}."
