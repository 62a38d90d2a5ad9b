"""`Cell`: one setting of the parameters, whose runs are cut into blocks with random streams.

A *block* is the runs of one call of the experiment, and has its own stream. A *group* is one or
more blocks, summed as one. Each has a power of two of runs, and starts at a multiple of that.
Nothing here depends on the machine or on other cells.
"""

import os
import re
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from selbias.errors import InputError, blame
from selbias.experiment import Experiment, simulation_method
from selbias.parameters import describe, spell

SMALLEST_GROUP = 4
LARGEST_GROUP = 2**16
SINGLE_RUNS = 2**16
"""The number of first runs of `simulate_one` that are each a group, for workers to share."""
_UNSTABLE_TEXT = re.compile(r"<lambda>|<locals>| at 0x|\.\.\. |\n")


class Cell:
    """One setting of an experiment's parameters, with the streams that a seed gives it."""

    def __init__(self, experiment: Experiment, seed: int) -> None:
        self.experiment = experiment
        self.settings = experiment.settings()
        stable = {name: _stable(name, self.settings[name]) for name in sorted(self.settings)}
        identity = f"seed={seed} {describe(stable)}"
        self.entropy = sha256(identity.encode(errors="replace")).digest()[:16]
        self.one_at_a_time = simulation_method(type(experiment)) == "simulate_one"
        with blame(self, "in block_size() or unrepeatable()"):
            size = 1 if self.one_at_a_time else experiment.block_size()
            self.largest_block = None if size is None else _power_of_two(max(size, 1))
            self.unrepeatable = frozenset(experiment.unrepeatable())

    def __str__(self) -> str:
        return f"{type(self.experiment).__name__}({describe(self.settings)})"

    def group_size(self, run: int) -> int:
        """The size of the group that holds this run.

        It grows as the square root of the runs before it, so the overhead of a fast experiment
        and the unsaved work of a slow one are both a shrinking share.
        """
        if self.one_at_a_time and run < SINGLE_RUNS:
            return 1
        square_root = 2 ** ((run.bit_length() + 1) // 2)
        size = max(SMALLEST_GROUP, square_root)
        if full_block := self.largest_block:  # The cost is known, so reach a full block soon.
            first = min(full_block // 16, 1024)  # A short study then wastes few runs.
            doubling = max(first, _power_of_two(run) // 2)
            size = max(size, min(doubling, full_block))
        return min(size, LARGEST_GROUP)

    def group_end(self, run: int) -> int:
        """The first run after the group that holds this one."""
        size = self.group_size(run)
        return run - run % size + size

    def group_edges(self, start: int, stop: int) -> list[int]:
        """The first run of each group in this range, followed by `stop`."""
        edges = [start]
        while edges[-1] < stop:
            edges.append(self.group_end(edges[-1]))
        return [*edges[:-1], stop]

    def block_size(self, run: int) -> int:
        """The size of the block that holds this run."""
        return min(self.group_size(run), self.largest_block or LARGEST_GROUP)

    def stream(self, block_start: int) -> np.random.Generator:
        """The random generator of the block that starts at this run."""
        # Words of fixed length: SeedSequence cannot tell [7] from [7, 0].
        words = np.frombuffer(self.entropy + block_start.to_bytes(8, "little"), "<u4")
        return np.random.Generator(np.random.PCG64DXSM(words))


def _stable(name: str, value: Any) -> Any:
    """A stand-in for a value that is the same in every process, wherever the project lies."""
    if isinstance(value, int | float):
        return value
    if isinstance(value, list | tuple):
        return [_stable(name, item) for item in value]
    if isinstance(value, dict):
        return {key: _stable(name, item) for key, item in value.items()}
    if isinstance(value, str):
        is_path = os.sep in value and (Path(value).is_absolute() or os.path.exists(value))  # noqa: PTH110
        return _stable(name, Path(value)) if is_path else value
    if isinstance(value, Path):  # A folder may be the project's own, which can be renamed.
        return "a folder" if value.is_dir() else value.name
    if _UNSTABLE_TEXT.search(spell(value)):
        raise InputError(
            f"{name}={spell(value).splitlines()[0][:40]} has no lasting name, which its random "
            "numbers and its rows need. Make the parameter a word, and look the object up by that."
        )
    return value


def _power_of_two(number: int) -> int:
    """The largest power of two that does not exceed `number`, or 0."""
    return (1 << int(number).bit_length()) >> 1
