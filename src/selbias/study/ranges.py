"""Parses typed settings and sweeps: `a=1`, `a=1,2`, `a=[x,y]`, `a=1:9`, `a=1:99:x3`."""

import re
from collections.abc import Iterable
from decimal import Decimal

from selbias.errors import InputError

MAX_CELLS = 100_000

_NUMBER = r"\s*([+-]?(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:e[+-]?\d{1,2})?)\s*"
_RANGE = re.compile(rf"{_NUMBER}:{_NUMBER}(?::\s*(x?){_NUMBER})?", re.IGNORECASE | re.ASCII)
_ITEM = re.compile(r'\s*(?:\[(?P<list>[^\[\]]*)\]|"(?P<text>[^"]*)"|(?P<bare>[^,\[\]"]+))\s*(,|\Z)')

Value = str | list[str]
"""A value as it was typed. The parameter's own type later decides what it means."""


def read_assignments(words: Iterable[str]) -> dict[str, list[Value]]:
    """The values of each `NAME=VALUE`, whether or not the shell split it at its spaces."""
    joined: list[str] = []
    for word in words:
        if joined and (joined[-1].endswith(("=", ",")) or word.startswith(("=", ","))):
            joined[-1] += word
        else:
            joined.append(word)
    assignments = {}
    for word in joined:
        name, equals, text = (part.strip() for part in word.partition("="))
        if not (name and equals):
            raise InputError(f"Cannot read {word!r}. Write NAME=VALUE, such as n_models=2,20,200.")
        if name in assignments:
            raise InputError(f"{name} is given twice. To sweep it, write {name}=A,B.")
        assignments[name] = read_values(name, text)
    return assignments


def read_values(name: str, text: str) -> list[Value]:
    """The values in a text, split at commas outside brackets and quotes, with ranges expanded."""
    values: list[Value] = []
    position = 0
    while not values or position < len(text):
        if not (item := _ITEM.match(text, position)):
            raise InputError(
                f"Cannot read {name}={text}. Write a value, a sweep (1,2,5), a range (1:10), "
                'a list ([a,b]) or "quoted text".'
            )
        position = item.end()
        if item["list"] is not None:
            values.append([part.strip(" \"'") for part in item["list"].split(",") if part.strip()])
        elif item["text"] is not None:
            values.append(item["text"])
        elif span := _RANGE.fullmatch(item["bare"]):
            values.extend(_expand_range(name, span))
        else:
            values.append(item["bare"].strip())
    return values


def _expand_range(name: str, span: re.Match[str]) -> list[str]:
    """The values of `FIRST:LAST`, `FIRST:LAST:STEP` or `FIRST:LAST:xFACTOR`, in exact decimals."""
    first, last, step = Decimal(span[1]), Decimal(span[2]), Decimal(span[4] or 1)
    geometric = bool(span[3])
    if first > last or (first <= 0 or step <= 1 if geometric else step <= 0):
        raise InputError(
            f"{name}={span[0]} does not rise. Write FIRST:LAST:STEP with a positive step, "
            "or FIRST:LAST:xFACTOR from above 0 with a factor above 1."
        )
    is_whole = geometric and (span[1] + span[2]).replace("_", "").isdigit()
    values: list[str] = []
    while first <= last:
        if len(values) == MAX_CELLS:
            raise InputError(f"{name}={span[0]} has over {MAX_CELLS:,} values. Take longer steps.")
        values.append(str(round(first)) if is_whole else f"{first.normalize():f}")
        first = first * step if geometric else first + step
    return list(dict.fromkeys(values))
