"""Small experiments for testing the engine."""

import os
from pathlib import Path
from textwrap import dedent

import pandas as pd

import selbias


class Dice(selbias.Experiment):
    n_dice: int = 3

    def simulate(self, rng, runs):
        return {"best": rng.integers(1, 7, (self.n_dice, runs)).max(axis=0)}


class Logged(selbias.Experiment):
    """Leaves a line in `calls.log` for each block: its process and its runs."""

    scale: float = 1

    def simulate(self, rng, runs):
        with open("calls.log", "a") as log:  # noqa: PTH123
            print(os.getpid(), runs, file=log)
        x = self.scale * rng.standard_normal(runs)
        return {"x": x, "power": {2: x**2, 3: x**3}}


class Single(selbias.Experiment):
    """One run at a time, with a line in `calls.log` for each."""

    scale: float = 1

    def simulate_one(self, rng):
        with open("calls.log", "a") as log:  # noqa: PTH123
            print(os.getpid(), 1, file=log)
        x = self.scale * rng.standard_normal()
        return {"x": x, "power": {2: x**2, 3: x**3}}


def calls():
    """The processes that logged calls and their total runs, since the last time of asking."""
    log = Path("calls.log")
    lines = [line.split() for line in log.read_text().splitlines()] if log.exists() else []
    log.unlink(missing_ok=True)
    return {int(process) for process, _ in lines}, sum(int(runs) for _, runs in lines)


def drawing(draw):
    """An experiment whose outcome `x` is `draw(rng, runs)`."""

    class Drawn(selbias.Experiment):
        copy_number: int = 0

        def simulate(self, rng, runs):
            return {"x": draw(rng, runs)}

    return Drawn


def one_by_one(draw):
    """An experiment whose outcome `x` is `draw(rng)`, a run at a time."""

    class Drawn(selbias.Experiment):
        copy_number: int = 0

        def simulate_one(self, rng):
            return {"x": draw(rng)}

    return Drawn


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True, parents=True)
    Path(name).write_text(dedent(text), encoding="utf-8")


def assert_same(one, other):
    """To the last bit, in every table."""
    assert one.tables.keys() == other.tables.keys()
    for name, table in one.tables.items():
        pd.testing.assert_frame_equal(table, other.tables[name], check_exact=True)
