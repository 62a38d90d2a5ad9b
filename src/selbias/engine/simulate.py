"""Calls an experiment for one block of runs, and checks what it returns."""

import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from selbias.engine.cell import Cell
from selbias.errors import RunError, own_traceback
from selbias.experiment import OVERALL, series_name

MOST_MESSAGES = 50
"""The limit on distinct errors, and on distinct warnings, since each may quote a run's data."""

Series = tuple[str, str]
"""An outcome and a level: the key of one column of runs."""


class LogEntry(NamedTuple):
    """An exception or a warning in the call for runs `start` to `stop`."""

    kind: str
    message: str
    start: int
    stop: int
    details: Any = None
    """The report of an error, with its traceback; or the arguments of `warnings.showwarning`."""


_issued: ContextVar[list[Any] | None] = ContextVar("issued", default=None)


def simulate_block(
    cell: Cell, start: int, runs: int, log: list[LogEntry]
) -> dict[Series, NDArray[Any]]:
    """The values of each series, or nothing if the call raised. `log` gets errors and warnings."""
    experiment, rng, stop = cell.experiment, cell.stream(start), start + runs
    issued: list[Any] = []
    token = _issued.set(issued)
    try:
        returned = (
            experiment.simulate_one(rng) if cell.one_at_a_time else experiment.simulate(rng, runs)
        )
    except (Exception, SystemExit) as error:
        where = f"run {start}" if runs == 1 else f"runs {start} to {stop - 1}"
        report = f"{cell} failed in {where}:\n{own_traceback(error, skip=1)}"
        log.append(LogEntry("error", f"{type(error).__name__}: {error}", start, stop, report))
        return {}
    finally:
        _issued.reset(token)
        for warning in issued:
            text, category, _, _ = warning
            log.append(LogEntry("warning", f"{category.__name__}: {text}", start, stop, warning))

    if not isinstance(returned, Mapping) or not (columns := by_series(returned)):
        raise RunError(f"{cell} must return a dict of outcomes, such as {{'best': values}}.")
    shape = () if cell.one_at_a_time else (runs,)
    for series, values in columns.items():
        try:
            column = columns[series] = np.asanyarray(values)
        except ValueError:  # It is ragged.
            column = np.asanyarray(values, object)
        if column.shape != shape or column.dtype.kind not in "biuf":
            raise RunError(
                f"In {cell}, {series_name(*series)!r} has shape {column.shape} and type "
                f"{column.dtype}. Return one real number per run: shape {shape}. For a run that "
                "fails, return NaN."
            )
    return columns


def by_series(outcomes: Mapping[str, Any]) -> dict[Series, Any]:
    """Outcomes and their levels as one flat mapping."""
    return {
        (str(name), str(level)): values
        for name, levels in outcomes.items()
        for level, values in (levels if isinstance(levels, Mapping) else {OVERALL: levels}).items()
    }


@contextmanager
def routing_warnings(filters: Sequence[Any]) -> Iterator[None]:
    """A context that sends an experiment's warnings to its log, and prints any other once."""
    show, shown = warnings.showwarning, set[Any]()

    def route(message: object, category: type[Warning], file: str, line: int, *_: Any) -> None:
        warning = str(message), category, file, line
        if (issued := _issued.get()) is not None:
            issued.append(warning)
        elif warning not in shown and len(shown) < MOST_MESSAGES:
            shown.add(warning)
            show(*warning)

    # Python's default would pass only the first of each, once in every process.
    always: Any = [f if f[0] in ("error", "ignore") else ("always", *f[1:]) for f in filters]
    with warnings.catch_warnings():
        warnings.filters, warnings.showwarning = always, route  # type: ignore[assignment]
        warnings.simplefilter("always", append=True)
        yield


class OneThread(ExitStack):
    """A context that holds BLAS to one thread, since more threads change the last bits."""

    def __init__(self) -> None:
        super().__init__()
        self._n_modules = 0
        # Once glibc has freed one large block, it stops handing smaller ones back to the system,
        # which would have to clear them again for every block of runs.
        np.empty(30_000_000, np.uint8)

    def renew(self) -> None:
        """Apply the limit, and again after any import, which may have loaded another BLAS."""
        if self._n_modules != len(sys.modules):
            self.enter_context(threadpool_limits(1))
            self._n_modules = len(sys.modules)
