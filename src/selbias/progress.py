"""The progress bar of long steps. It shows in a terminal or a notebook, but not in a log file."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread
from typing import Never

from tqdm import tqdm

TICK_SECONDS = 0.5


@contextmanager
def progress(doing: str, total: int | None = None, unit: str = "") -> Iterator["tqdm[Never]"]:
    """A progress bar that appears after one tick. Its clock runs even while the count stands."""
    size = shutil.get_terminal_size()  # tqdm shows nothing in a terminal that reports no size.
    bar: tqdm[Never] = tqdm(
        desc=doing,
        total=total,
        unit=f" {unit}",
        unit_scale=total is not None and total > 999,
        bar_format=None if total else "{desc} [{elapsed}]",
        delay=TICK_SECONDS,
        miniters=0,
        smoothing=0,
        leave=False,
        ncols=size.columns - 1,
        nrows=size.lines,
        disable=False if "ipykernel" in sys.modules else None,
    )
    finished = Event()

    def tick() -> None:
        while not finished.wait(TICK_SECONDS):
            bar.update(0)

    if not bar.disable:
        Thread(target=tick, daemon=True).start()
    with bar:
        try:
            yield bar
        finally:
            finished.set()
