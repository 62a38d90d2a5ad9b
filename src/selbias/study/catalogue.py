"""Finds the experiment that a user names: a built-in one, or a class in a Python file."""

import re
from pathlib import Path

from selbias import experiments
from selbias.errors import InputError, choose
from selbias.experiment import Experiment
from selbias.users_code import execute


def name_of(kind: type[Experiment]) -> str:
    """An experiment's name in commands: coin-flippers for `CoinFlippers`."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", kind.__name__).lower()


def built_in() -> dict[str, type[Experiment]]:
    """The built-in experiments, by name."""
    return {name_of(kind): kind for kind in _experiments_in(vars(experiments)).values()}


def find(name: str) -> type[Experiment]:
    """The experiment's class for a built-in name, or for `FILE.py:Class`."""
    if not (own := re.fullmatch(r"(.+\.py)(?::(.*))?", name.strip())):
        known = built_in()
        by_class = {kind.__name__: kind for kind in known.values()}
        return by_class.get(name) or known[choose("experiment", name, known)]
    classes = _experiments_in(execute(Path(own[1])))
    if not classes:
        raise InputError(f"{own[1]} has no experiment. Define a subclass of selbias.Experiment.")
    if own[2] is None and len(classes) == 1:
        return classes.popitem()[1]
    return classes[choose(f"class in {own[1]}", own[2] or "", classes)]


def _experiments_in(namespace: dict[str, object]) -> dict[str, type[Experiment]]:
    return {
        name: kind
        for name, kind in namespace.items()
        if isinstance(kind, type) and issubclass(kind, Experiment) and kind is not Experiment
    }
