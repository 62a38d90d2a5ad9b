"""Loads a user's Python files, and tells their code from that of libraries."""

import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from hashlib import sha256
from pathlib import Path
from types import ModuleType

from selbias.errors import InputError, own_traceback
from selbias.parameters import Parameters

_LIBRARIES = Path(__file__).parent, Path(sysconfig.get_path("stdlib"))


@cache
def is_users_file(file: str) -> bool:
    """Whether a file is outside selbias, the standard library and the installed packages."""
    is_installed = "site-packages" in file or "dist-packages" in file
    return not (is_installed or any(map(Path(file).is_relative_to, _LIBRARIES)))


def is_built_in(kind: type) -> bool:
    """Whether selbias defines this class."""
    return kind.__module__.startswith("selbias.")


def users_modules() -> dict[str, ModuleType]:
    """The user's imported modules, by name, without the running script."""
    return {
        name: module
        for name, module in list(sys.modules.items())
        if isinstance(module, ModuleType)
        and vars(module).get("__name__") == name
        and name not in ("__main__", "__mp_main__")
        and (file := str(vars(module).get("__file__"))).endswith(".py")
        and is_users_file(file)
    }


@contextmanager
def forgetting_imports() -> Iterator[None]:
    """A context that unloads the user's modules at its end, so that edits to them are seen."""
    before = set(sys.modules)
    # Cached bytecode can miss an edit made within a second.
    setting, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    finally:
        sys.dont_write_bytecode = setting
        for name in users_modules().keys() - before:
            del sys.modules[name]


def execute(path: Path) -> dict[str, object]:
    """Run a user's file and return its namespace. It may import its neighbours, as scripts do."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check its name and folder.")
    path = path.resolve()
    module = ModuleType(f"_{sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.path[:] = dict.fromkeys([str(path.parent), *sys.path])
    try:
        with forgetting_imports():
            sys.modules[module.__name__] = module
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
            for value in vars(module).values():
                if isinstance(value, type) and issubclass(value, Parameters):
                    value.model_rebuild()  # Its annotations may name what only this module knows.
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot load {path.name}:\n{own_traceback(error, skip=1)}") from None
    return vars(module)
