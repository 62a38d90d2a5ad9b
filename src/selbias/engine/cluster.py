"""Workers on a dask.distributed cluster.

joblib's Dask back end would wait for ever on a task that keeps killing its worker.
"""

import sys
import time
from collections.abc import Callable, Generator, Sequence
from copy import copy
from typing import Any, TypeVar

from selbias.errors import InputError, RunError, SelbiasError

T = TypeVar("T")

CONNECT_SECONDS = 10
IDLE_SECONDS = 30
"""The time for which a cluster may be without workers."""
SPARE_SIZE = 8
"""The number of extra workers for which work is queued, so that an adaptive cluster grows."""


def active_client() -> Any:
    """The client that this program has opened, if any. Dask is not imported just to ask."""
    try:
        return sys.modules["distributed"].default_client()
    except (KeyError, ValueError):
        return None


class Cluster:
    """Dask's workers, from a scheduler's address, or from a cluster or client that stays open."""

    shares_memory = False

    def __init__(self, where: Any) -> None:
        self._is_ours = not hasattr(where, "submit")
        self._client = _connect(where) if self._is_ours else where
        self._shared: list[Any] = []

    @property
    def size(self) -> int:
        return self._threads() + SPARE_SIZE

    def map(
        self, function: Callable[..., T], items: Sequence[Any], *shared: Any
    ) -> Generator[T, None, None]:
        """Yield `function(item, *shared)` for each item. `shared` is sent only once."""
        self._shared = self._shared or [self._submit(copy, each) for each in shared]
        futures = [self._submit(function, item, *self._shared) for item in items]
        try:
            for future in futures:
                yield self._result(future)
        finally:
            for future in futures:
                future.release()

    def close(self) -> None:
        self._shared.clear()
        if self._is_ours:
            self._client.close(timeout=2)

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._ask(self._client.submit, function, *arguments, pure=False)

    def _threads(self) -> int:
        return sum(self._ask(self._client.nthreads).values())

    def _result(self, future: Any) -> Any:
        last_seen = time.monotonic()
        while True:
            try:
                return self._ask(future.result, timeout=1)
            except TimeoutError:
                if self._threads():
                    last_seen = time.monotonic()
                elif time.monotonic() - last_seen > IDLE_SECONDS:
                    raise RunError(
                        f"The cluster has had no workers for {IDLE_SECONDS} s. Start some (if they "
                        "died, their logs say why), then run this again with --resume."
                    ) from None

    def _ask(self, method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """Call a method of Dask's, and turn its failures into a `RunError`."""
        try:
            return method(*arguments, **options)
        except sys.modules["distributed"].KilledWorker:
            cause = "A task keeps killing its workers. Give them more memory, or mend its crash"
        except Exception as error:
            is_ours = isinstance(error, SelbiasError)
            if is_ours or (isinstance(error, TimeoutError) and "timeout" in options):
                raise
            cause = (
                f"The cluster failed: {error!r}. Check that it is up, and that the scheduler "
                "and the workers have the same packages as this process"
            )
        raise RunError(f"{cause}; then run this again with --resume.") from None


def _connect(where: Any) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A cluster needs Dask. Install selbias with its extra [dask].") from None
    try:
        return Client(where, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, TypeError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {where}. Check that it runs, and write its address "
            "as tcp://HOST:PORT."
        ) from None
