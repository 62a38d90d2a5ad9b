"""Sends a study's cells to other processes, with the user's code as this one has loaded it."""

import linecache
import marshal
import os
import pickle
import sys
import warnings
from contextlib import ExitStack, suppress
from functools import cache, cached_property, lru_cache
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple, Self, cast
from uuid import uuid4

import cloudpickle
import numpy as np
import scipy
from numpy.typing import NDArray

import selbias
from selbias.engine.batch import Batch, Job, Workload
from selbias.engine.simulate import OneThread, routing_warnings
from selbias.errors import InputError, RunError
from selbias.parameters import Parameters
from selbias.users_code import is_built_in, is_users_file, users_modules

LARGE_ARRAY_BYTES = 2**20


class UnsendableError(RunError):
    """The error for an experiment that cannot run on workers as it does in this process."""


class Shipment(NamedTuple):
    """A pickled workload. Its large arrays travel beside the pickle, so that workers share them."""

    token: str
    versions: dict[str, str]
    folder: Path
    search_path: list[str]
    pickled: NDArray[np.uint8]
    arrays: list[NDArray[np.uint8]]

    @classmethod
    def of(cls, workload: Workload) -> Self:
        # Unpickling a warning filter imports its library, so only the user's code pays for them.
        filters = list(warnings.filters) if workload.depends_on_user else []
        pickler = _CodePickler(file := BytesIO())
        try:
            pickler.dump((workload, filters, pickler.sources))
        except Exception as error:
            raise UnsendableError(
                f"cannot be sent to workers ({error}). Make such an object inside simulate"
            ) from None
        search_path = [
            path for each in sys.path if is_users_file(path := str(Path(each).absolute()))
        ]
        pickled = np.frombuffer(file.getbuffer(), np.uint8)
        return cls(uuid4().hex, versions(), Path.cwd(), search_path, pickled, pickler.arrays)

    def unpack(self, conditions: ExitStack) -> Workload:
        """Load the workload on a worker, and set up the conditions that it had at home."""
        for name, ours in self.versions.items():
            if (theirs := versions().get(name)) != ours:
                raise InputError(
                    f"A worker has {name} {theirs} and this process has {ours}, so their numbers "
                    "could differ. Install the same versions on both."
                )
        sys.path[:] = dict.fromkeys([*self.search_path, *sys.path])
        sys.dont_write_bytecode = True  # Cached bytecode can miss an edit made within a second.
        with suppress(OSError):  # Another machine may have no such folder.
            os.chdir(self.folder)
        try:
            workload, filters, sources = pickle.loads(self.pickled.data, buffers=self.arrays)
        except Exception as error:
            raise UnsendableError(f"cannot be loaded by workers ({error!r})") from None
        for file, lines in sources.items():  # For tracebacks.
            linecache.cache[file] = 0, None, lines, file
        conditions.enter_context(routing_warnings(filters or warnings.filters))
        return cast(Workload, workload)


_unpacked: dict[str, Workload] = {}
_conditions = ExitStack()
_one_thread = cache(OneThread)


def simulate_on_worker(bundle: list[Job], shipment: Shipment) -> list[Batch]:
    """Simulate a bundle of jobs in a worker process, which unpacks each shipment once."""
    if not (workload := _unpacked.get(shipment.token)):
        _unpacked.clear()
        _conditions.close()
        workload = _unpacked[shipment.token] = shipment.unpack(_conditions)
    _one_thread().renew()
    return workload.simulate(bundle)


@cache
def versions() -> dict[str, str]:
    """The versions that the numbers depend on. Ours has a digest of the source, for checkouts."""
    root = Path(selbias.__file__).parent
    sources = (
        file.read_bytes()
        for file in sorted(root.rglob("*.py"))
        if file.relative_to(root).parts[0] not in ("cli", "plots")
    )
    ours = f"{selbias.__version__}+{sha256(b''.join(sources)).hexdigest()[:12]}"
    return {"selbias": ours, "numpy": np.__version__, "scipy": scipy.__version__}


class _CodePickler(cloudpickle.Pickler):  # type: ignore[misc]
    """A pickler that sends the user's modules by value, since their files may have changed."""

    def __init__(self, file: BytesIO) -> None:
        self.arrays: list[NDArray[np.uint8]] = []
        self.sources: dict[str, list[str]] = {}
        """The lines of the files and notebook cells that the user's functions came from."""
        super().__init__(file, buffer_callback=self._is_small)

    def dump(self, thing: object) -> None:
        registered = cloudpickle.list_registry_pickle_by_value()
        with ExitStack() as stack:
            for name, module in users_modules().items():
                if name not in registered:
                    cloudpickle.register_pickle_by_value(module)
                    stack.callback(cloudpickle.unregister_pickle_by_value, module)
            super().dump(thing)

    def reducer_override(self, thing: Any) -> Any:
        """Pickle what cloudpickle cannot: file names, caches (which start empty) and .npz files."""
        if isinstance(thing, CodeType):  # cloudpickle would drop the name of its file.
            self.sources[thing.co_filename] = linecache.getlines(thing.co_filename)
            return marshal.loads, (marshal.dumps(thing),)
        if isinstance(thing, type) and issubclass(thing, Parameters) and not is_built_in(thing):
            thing.model_rebuild(raise_errors=False)  # An old pydantic cannot unpickle it unbuilt.
        if isinstance(thing, type(versions)):
            code = getattr(thing.__wrapped__, "__code__", None)
            if code and is_users_file(code.co_filename):
                return _cached, (thing.__wrapped__, thing.cache_parameters())
        if isinstance(thing, cached_property):
            return cached_property, (thing.func,), {"attrname": thing.attrname}
        if isinstance(thing, np.lib.npyio.NpzFile):
            return dict, (dict(thing),)
        return super().reducer_override(thing)

    def _is_small(self, buffer: pickle.PickleBuffer) -> bool:
        """Whether an array's data goes inside the pickle. If not, it is set aside."""
        if buffer.raw().nbytes < LARGE_ARRAY_BYTES:
            return True
        self.arrays.append(np.frombuffer(buffer.raw(), np.uint8))
        return False


def _cached(function: Any, options: dict[str, Any]) -> Any:
    return lru_cache(**options)(function)
