"""A user's search or data as a parameter, under a name that follows from its contents."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from selbias.errors import InputError, choose
from selbias.users_code import execute, is_users_file

BUNDLED = ("breast-cancer", "digits", "wine", "diabetes")
"""scikit-learn's own data sets, which need no download."""

NEIGHBOURS = "neighbours"

_WITHOUT_EFFECT = ("n_jobs", "pre_dispatch", "verbose")


@dataclass(frozen=True, eq=False)
class Named:
    """A user's object, with a name that identifies it in tables, folders and random streams."""

    value: Any = field(repr=False)
    name: str

    def __str__(self) -> str:
        return self.name


def as_search(given: Any) -> Any:
    """Return the default's name, or a `Named` search from an object or from `FILE.py:name`."""
    if isinstance(given, Named):
        return given
    label = type(given).__name__
    if isinstance(given, str):
        if not (own := re.fullmatch(r"(.+\.py):(.+)", given.strip())):
            if given.strip().lower() == NEIGHBOURS:
                return NEIGHBOURS
            raise InputError(f"search={given}: name it as FILE.py:name, such as my.py:search.")
        names = execute(Path(own[1]))
        label = choose(f"name in {own[1]}", own[2], (x for x in names if not x.startswith("__")))
        given, label = names[label], f"{Path(own[1]).stem}.{label}"
    from sklearn.base import clone
    from sklearn.model_selection import GridSearchCV, RandomizedSearchCV

    if not isinstance(given, GridSearchCV | RandomizedSearchCV):
        raise InputError(
            f"search is a {type(given).__name__}. Give a GridSearchCV or a RandomizedSearchCV."
        )
    if not (given.cv is None or isinstance(given.cv, int) or hasattr(given.cv, "split")):
        raise InputError("Each run has other rows, so give the search a splitter as its cv.")
    return _named(clone(given), label)


def as_data(given: Any) -> Any:
    """Return a bundled set's name, a file's path, or a `Named` frame or pair `(X, y)`."""
    if isinstance(given, Named):
        return given
    if isinstance(given, str | Path):
        path = Path(given)
        return path if path.suffix or path.is_file() else choose("data set", str(given), BUNDLED)
    if hasattr(given, "columns") or (isinstance(given, tuple | list) and len(given) == 2):
        return _named(given, "data")
    raise InputError("Give data as (X, y), or as a frame or a file with target=COLUMN.")


def as_groups(given: Any) -> Any:
    """Return None, a column's name, or a `Named` array."""
    return given if isinstance(given, Named | str | None) else _named(np.asarray(given), "groups")


def _named(value: Any, label: str) -> Named:
    return Named(value, f"{label}-{sha256(repr(_contents(value)).encode()).hexdigest()[:8]}")


def _contents(value: Any, within: tuple[int, ...] = ()) -> Any:
    """Return a value's contents as nested lists of text, which are the same in every process.

    Neither `repr` nor pickle will do: the first is abridged, and the second varies by process.
    """
    if isinstance(value, str | bytes | int | float | np.generic | range | slice | None):
        return repr(value)
    if id(value) in within:
        return "itself"
    inner = partial(_contents, within=(*within, id(value)))
    match value:
        case np.ndarray() if value.dtype != object:
            return [value.shape, value.dtype.str, sha256(value.tobytes()).hexdigest()]
        case np.ndarray():
            return repr(value.tolist()) if value.size > 1000 else inner(value.tolist())
        case Mapping():
            return [[key, inner(item)] for key, item in value.items() if key not in _WITHOUT_EFFECT]
        case list() | tuple():
            return list(map(inner, value))
        case set() | frozenset():
            return sorted(map(repr, value))
        case type() | ModuleType():
            return value.__name__
        case FunctionType():
            is_own = is_users_file(value.__code__.co_filename)
            return inner(_code_and_values(value)) if is_own else value.__qualname__
        case CodeType():
            return inner([value.co_code, value.co_consts, value.co_names])
    if hasattr(value, "iloc"):  # A Series or a frame.
        return inner(value.to_numpy() if value.ndim == 1 else list(value.items()))
    if hasattr(value, "tocsr"):
        entries = value.tocsr().sorted_indices()
        return inner([entries.shape, entries.data, entries.indices, entries.indptr])
    if hasattr(value, "dist"):  # A SciPy distribution, which also holds the global generator.
        given = [getattr(value.dist, name, None) for name in ("name", "xk", "pk")]
        return inner([given, value.args, value.kwds])
    if hasattr(value, "get_params"):
        return inner([type(value), value.get_params(deep=False)])
    try:
        saved = value.__reduce_ex__(2)  # What pickle would save: a name, or a recipe.
        return inner(saved if isinstance(saved, str) else saved[:3])
    except TypeError:
        return getattr(value, "__name__", type(value).__name__)


def _code_and_values(function: FunctionType) -> list[Any]:
    """Return a function's code, with its defaults and the variables outside it that it names."""
    closure = [cell.cell_contents for cell in function.__closure__ or ()]
    codes = [function.__code__]
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
    named = [function.__globals__.get(name) for code in codes for name in code.co_names]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, closure, named]
