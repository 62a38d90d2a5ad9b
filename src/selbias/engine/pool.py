"""Workers on this machine: joblib's loky processes, or another back end that is configured.

`joblib.Parallel` keeps one set of processes for a whole program, and replaces it whenever a call's
arguments differ. That hangs or breaks any other call that is under way, such as the experiment's
own. So a pool starts loky's processes for itself.
"""

import os
import signal
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing, contextmanager
from multiprocessing import Pipe, resource_tracker
from multiprocessing.connection import Connection, wait
from pathlib import Path
from tempfile import mkstemp
from typing import Any, NamedTuple, Self, TypeVar

from selbias.errors import RunError

T = TypeVar("T")

RESTARTS = 2
IDLE_SECONDS = 300
"""The time for which processes wait for another study."""
SEND_SECONDS = 3
"""The time that a stopped worker gets to finish sending. loky waits for ever on half a result."""

_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}
_idle: dict[tuple[int, int | None], "_Processes"] = {}
"""The processes that earlier pools have left, by parent process and number of workers."""
_loaded: dict[Path, Any] = {}
"""The shared arguments of the latest pool, as a worker has loaded them."""
_between_calls = threading.Lock()
"""A lock that a worker holds while it is idle or sending a result."""


def configured_backend() -> Any:
    """The back end of `joblib.parallel_config`, if that has chosen one or a number of workers."""
    if "joblib" not in sys.modules:
        return None
    from joblib.parallel import LokyBackend, get_active_backend

    backend, n_jobs = get_active_backend()
    return backend if n_jobs is not None or not isinstance(backend, LokyBackend) else None


def is_warm(count: int | None) -> bool:
    """Whether an earlier pool has left its processes waiting."""
    return (os.getpid(), count) in _idle


class Pool:
    """A pool of `count` workers, or of as many as joblib is configured for, or of one per core.

    The processes of a `single_use` pool start with it and end with it, so that they have this
    process's present environment, and nothing of a user's code stays loaded.
    """

    def __init__(self, count: int | None, *, single_use: bool = False) -> None:
        from joblib.parallel import LokyBackend, effective_n_jobs, get_active_backend

        self._backend, configured = get_active_backend()
        self.size: int = effective_n_jobs(count or configured or -1)
        self.shares_memory: bool = getattr(self._backend, "supports_sharedmem", False)
        self._is_loky = isinstance(self._backend, LokyBackend) and self.size > 1
        self._key = os.getpid(), count or configured
        self._is_reusable = self._is_loky and not (single_use or self._backend.backend_kwargs)
        self._processes = _idle.pop(self._key, None) if self._is_reusable else None
        self._shared_file: Path | None = None
        self._restarts = 0

    def map(
        self, function: Callable[..., T], items: Sequence[Any], *shared: Any
    ) -> Generator[T, None, None]:
        """Yield `function(item, *shared)` for each item. `shared` must never change."""
        if not self._is_loky:
            from joblib import Parallel, delayed

            parallel = Parallel(self.size, batch_size=1)
            yield from parallel(delayed(function)(item, *shared) for item in items)
            return
        done = 0
        while done < len(items):  # If a worker dies, the rest is handed out again.
            try:
                with closing(self._on_processes(function, items[done:], shared)) as results:
                    for result in results:
                        done += 1
                        yield result
            except BrokenExecutor:
                self._restarts += 1
                if self._restarts > RESTARTS:
                    raise RunError(
                        "Workers keep dying. If memory ran out, use fewer --workers; if the "
                        "experiment crashes, mend it. Then run this again with --resume."
                    ) from None

    def close(self) -> None:
        if self._processes and self._is_reusable:
            _idle[self._key] = self._processes
        elif self._processes:
            self._processes.executor.shutdown()
        if self._shared_file:
            self._shared_file.unlink(missing_ok=True)
        self._processes = self._shared_file = None

    def _on_processes(
        self, function: Callable[..., T], items: Sequence[Any], shared: tuple[Any, ...]
    ) -> Generator[T, None, None]:
        from joblib import dump

        if not self._shared_file:  # Workers map its arrays into memory, and so share them.
            descriptor, name = mkstemp(prefix="selbias-")
            self._shared_file = Path(name)
            with os.fdopen(descriptor, "wb") as file:
                dump(shared, file)
        # loky replaces a worker whose memory has grown, as imports make it, and nothing is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        self._processes = processes = self._processes or _Processes.start(self.size, self._backend)
        try:
            with _holding_ctrl_c():
                submit = processes.executor.submit
                futures = deque(submit(_call, function, x, self._shared_file) for x in items)
            while futures:  # Each result is let go once it is used.
                yield futures.popleft().result()
        except BaseException:
            self._processes = None
            self.close()
            processes.lifeline.close()
            processes.executor.shutdown()
            raise


class _Processes(NamedTuple):
    """A loky executor and its workers."""

    executor: Any
    lifeline: "Connection[Any, Any]"
    """A pipe whose closing ends the workers, even if this process is killed outright."""

    @classmethod
    def start(cls, count: int, backend: Any) -> Self:
        from joblib.externals.loky import ProcessPoolExecutor

        their_end, our_end = Pipe(duplex=False)
        initializer = backend.backend_kwargs.get("initializer")
        initargs = their_end, initializer, backend.backend_kwargs.get("initargs", ())
        options = {"timeout": IDLE_SECONDS, "env": _ONE_THREAD, "initargs": initargs}
        return cls(ProcessPoolExecutor(count, initializer=_set_up_worker, **options), our_end)


def _set_up_worker(
    lifeline: "Connection[Any, Any]", initializer: Any, initargs: Sequence[Any]
) -> None:
    from joblib import parallel_config

    def end_with_the_parent() -> None:
        wait([lifeline])
        for file in _loaded:
            file.unlink(missing_ok=True)
        _between_calls.acquire(timeout=SEND_SECONDS)
        os._exit(1)

    _between_calls.acquire()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent.
    threading.Thread(target=end_with_the_parent, daemon=True).start()
    parallel_config("threading")  # For joblib within the experiment, as under `Parallel`.
    if initializer:
        initializer(*initargs)


def _call(function: Callable[..., T], item: Any, shared_file: Path) -> T:
    from joblib import load

    _between_calls.release()
    try:
        if shared_file not in _loaded:
            _loaded.clear()
            _loaded[shared_file] = load(shared_file, mmap_mode="c")
        return function(item, *_loaded[shared_file])
    finally:
        _between_calls.acquire()


@contextmanager
def _holding_ctrl_c() -> Iterator[None]:
    """Block SIGINT, so that no process that starts within is interrupted while it loads."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # Starting within, it would let Ctrl-C through.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
