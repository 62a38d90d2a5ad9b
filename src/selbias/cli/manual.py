"""The text of `selbias list` and `selbias new`, made from the experiments' own declarations."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from selbias.experiment import Experiment
from selbias.parameters import Parameters, groups_of, kinds_of, spell
from selbias.study.catalogue import built_in, find, name_of

_LIMITS = {"ge": "from", "gt": "above", "le": "up to", "lt": "below"}


def index() -> str:
    """The built-in experiments, each with its purpose."""
    rows = [(name, _purpose(kind)) for name, kind in built_in().items()]
    return f"{_aligned(rows)}\n\n`selbias list EXPERIMENT` shows its parameters and outcomes."


def page(experiment: str) -> str:
    """An experiment's parameters, with their defaults and limits, and its outcomes."""
    kind = find(experiment)
    parts = [f"{name_of(kind)}: {_purpose(kind)}"]
    for condition, fields in _sections(kind):
        rows = [
            (name if field.is_required() else f"{name}={spell(_default(field))}", _meaning(field))
            for name, field in fields.items()
        ]
        parts.append(f"Parameters{condition}\n{_aligned(rows)}")
    if kind.outcomes:
        parts.append(f"Outcomes\n{_aligned(kind.outcomes.items())}")
    return "\n\n".join(parts)


def study_file(experiment: str) -> str:
    """A study file that runs as it is. Its parameters are commented out, so any can be swept."""
    kind, settings = find(experiment), []
    for condition, fields in _sections(kind):
        settings += [("", ""), (f"#{condition}:", "")] if condition else []
        for key, field in fields.items():
            setting = f"# {_toml(key) if '.' in key else key} = {_toml(_default(field))}"
            settings.append((setting, f"# {_meaning(field)}"))
    counts = {key: x.default for key, x in kind.names().items() if type(x.default) is int}
    example = max(counts, key=counts.__getitem__, default=None)
    values = [counts[example] * factor for factor in (1, 2, 4)] if example else []
    return f"""\
# {_purpose(kind)}
# Save this as STUDY.toml, then: selbias run STUDY.toml

experiment = {_toml(experiment)}
# title = "What the study finds"
runs = 10_000
seed = 0

[parameters]  # These are the defaults. Remove the # to change one.
{_aligned(settings, indent="")}

[sweep]  # Every combination is a cell. Ranges are text: "1:10", "0:1:0.25", "1:1000:x10".
# {example or "name"} = {_toml(values)}

# Each [[cases]] table lists settings that go together. Cases are crossed with the sweep.

# Without a [[figure]], the shape of the results picks the figures.
# [[figure]]
# kind = "sweep"  # or difference, heatmap, convergence, distribution, replay
# outcomes = {_toml(list(kind.outcomes)[:2])}"""


def _sections(kind: type[Experiment]) -> Iterator[tuple[str, dict[str, FieldInfo]]]:
    """The experiment's own fields, then each group's, with a phrase for when they apply."""
    yield "", kind.model_fields
    for name, field in kind.model_fields.items():
        for group in groups_of(field):
            members = {f"{name}.{inner}": member for inner, member in group.names().items()}
            own_kind = members.pop(f"{name}.kind", None)
            yield f" with {name}={own_kind.default}" if own_kind else f" of {name}", members


def _purpose(kind: type[Experiment]) -> str:
    return (kind.__doc__ or "An experiment of your own.").strip().splitlines()[0]


def _default(field: FieldInfo) -> Any:
    default = "?" if field.is_required() else field.get_default(call_default_factory=True)
    return getattr(default, "kind", default) if isinstance(default, Parameters) else default


def _meaning(field: FieldInfo) -> str:
    words = ": ".join(filter(None, [field.title, field.description]))
    bounds = (
        f"{word} {getattr(rule, key):,.10g}"
        for key, word in _LIMITS.items()
        for rule in field.metadata
        if hasattr(rule, key)
    )
    limits = " ".join(bounds).replace(" up to", " to").replace(" below", ", below")
    allowed = limits or ", ".join(kinds_of(field) or _choices(field.annotation))
    if isinstance(field.default, tuple) and ", ".join(map(str, field.default)) == allowed:
        allowed = "any of these"
    return f"{words} ({allowed})".strip() if allowed else words


def _choices(annotation: Any) -> Iterator[str]:
    for part in get_args(annotation):
        yield from [str(part)] if get_origin(annotation) is Literal else _choices(part)


def _toml(value: Any) -> str:
    return json.dumps("..." if value is None else value, ensure_ascii=False, default=spell)


def _aligned(rows: Iterable[tuple[str, str]], indent: str = "  ") -> str:
    rows = list(rows)
    width = max((len(left) for left, _ in rows if len(left) < 32), default=0)
    return "\n".join(f"{indent}{left:<{width}}  {right}".rstrip(" #") for left, right in rows)
