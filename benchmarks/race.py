"""Times selbias, its peers and its last release on the same work, in turns, on one core.

Each job gets two ratios: against the fastest of what users would otherwise run, and against the
fastest hand-tuned kernel.
"""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from functools import cache, partial
from math import ceil
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import selbias

BATCHES = [4**power for power in range(9)]
ROUNDS = 3
OUR_SECONDS = 0.5
"""How long each timing of selbias lasts. It includes the start of a study and its summary."""
PEER_SECONDS = 0.1
RELEASE = "5a6a17f"
"""The commit of the last release."""


def seconds(job, *, repeats=3):
    """The shortest processor time of `job()`."""
    times = []
    for _ in range(repeats):
        began = time.process_time()
        job()
        times.append(time.process_time() - began)
    return min(times)


def timed(function, times):
    """`function`, adding the wall time of each call to the list `times`."""

    def call(*arguments, **options):
        began = time.perf_counter()
        result = function(*arguments, **options)
        times.append(time.perf_counter() - began)
        return result

    return call


def seconds_per_run(job, *, runs=1, at_least=0.4):
    """The cost of a run, from calls of `job(runs)` that last long enough to time."""
    while (took := seconds(lambda: job(runs), repeats=1)) < at_least:  # noqa: B023
        runs *= 2 if took > at_least / 8 else 4
    return min(took, seconds(lambda: job(runs), repeats=2)) / runs


def columns(outcomes):
    for name, values in outcomes.items():
        levels = values if isinstance(values, Mapping) else {"overall": values}
        for level, column in levels.items():
            yield (name, str(level)), np.asarray(column, float)


def enough_runs(timer, duration, *, step=1):
    """The multiple of `step` for which `timer(runs)` is about `duration` seconds."""
    runs = step
    while (took := timer(runs)) < duration / 3:
        runs *= 8 if took < duration / 8 else 3
    return step * ceil(runs * duration / took / step)


class Peer:
    """Another way to get the same outcomes: `simulate(rng, runs)`, as an experiment has it.

    It is `tuned` if an expert wrote it for speed, and not if users would write it: a plain loop,
    plain NumPy or a library. It pays for a sum and a sum of squares per outcome, and runs at the
    best of `batches`.
    """

    def __init__(self, name, simulate, *, tuned=False, batches=BATCHES):
        self.name, self.simulate, self.tuned, self.batches = name, simulate, tuned, batches
        self.rng = np.random.Generator(np.random.PCG64DXSM(1))
        self.sums = {}

    def time(self, batch, runs):
        began = time.process_time()
        for _ in range(runs // batch):
            for key, values in columns(self.simulate(self.rng, batch)):
                count, total, squares = self.sums.get(key, (0, 0, 0))
                self.sums[key] = count + batch, total + values.sum(), squares + values @ values
        return time.process_time() - began

    def at_best_batch(self):
        """A timer, and the runs to give it."""
        costs = {}
        for batch in self.batches:
            self.time(batch, batch)  # Compiles, where there is a JIT.
            took = self.time(batch, batch)
            repeats = int(0.01 / max(took, 1e-5))
            costs[batch] = min([took, *(self.time(batch, batch) for _ in range(repeats))]) / batch
            if took > PEER_SECONDS / 4:
                break
        batch = min(costs, key=costs.get)
        return partial(self.time, batch), batch * ceil(PEER_SECONDS / costs[batch] / batch)

    def check(self, summary):
        """Fail unless the means match ours to six standard errors: the work must be the same."""
        for row in summary[~summary.heavy_tailed].itertuples():
            if (row.outcome, row.level) in self.sums:
                count, total, _ = self.sums[row.outcome, row.level]
                error = np.hypot(row.mcse, row.sd / np.sqrt(count))
                assert abs(total / count - row.mean) <= 6 * error + 1e-6, (self.name, row)


def race(title, experiment, peers=()):
    """Print the cost of a run: ours, each peer's and the last release's."""
    summaries = []

    def ours(runs):
        began = time.process_time()
        summaries[:] = [selbias.run(experiment, runs=runs, workers=1).summary]
        return time.process_time() - began

    def last_release(runs):
        kind, settings = type(experiment).__name__, experiment.settings(given_only=True)
        setup = f"experiment = selbias.{kind}.parse({settings!r})"
        return released_seconds(f"selbias.run(experiment, runs={runs}, workers=1)", setup)

    with threadpool_limits(1):
        timers = {"ours": ours}
        if released_source():
            timers["released"] = last_release
        entries = {}
        for name, timer in timers.items():
            timer(4)  # Imports and caches.
            entries[name] = timer, enough_runs(timer, OUR_SECONDS, step=4)
        entries |= {peer: peer.at_best_batch() for peer in peers}
        costs = dict.fromkeys(entries, np.inf)
        for _ in range(ROUNDS):
            for name, (timer, runs) in entries.items():
                costs[name] = min(costs[name], timer(runs) / runs)
    for peer in peers:
        peer.check(summaries[0])
    report(
        f"{title}, a run",
        costs["ours"],
        usual={peer.name: costs[peer] for peer in peers if not peer.tuned},
        tuned={peer.name: costs[peer] for peer in peers if peer.tuned},
        released=costs.get("released"),
    )


def report(title, ours, *, usual=None, tuned=None, released=None):
    """Print a job's times and ratios. `usual` and `tuned` map the peers' names to seconds."""
    print(f"\n{title}: selbias {_duration(ours)}")
    kinds = {
        "what users would run": usual or {},
        "the tuned kernel": tuned or {},
        "the last release": {"selbias, as released": released} if released else {},
    }
    for kind, times in kinds.items():
        for place, name in enumerate(sorted(times, key=times.get)):
            against = "" if place else f"  against {kind}"
            ratio = times[name] / ours
            print(f"  {name:<38}{_duration(times[name]):>10}{ratio:>13,.2f}x{against}", flush=True)


def _duration(took):
    unit, size = next(
        (each for each in (("s", 1), ("ms", 1e-3), ("us", 1e-6)) if took >= each[1]), ("ns", 1e-9)
    )
    return f"{took / size:.3g} {unit}"


@cache
def released_source():
    """A folder for PYTHONPATH that holds the last release, or None if git does not have it."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    export = ["git", "archive", "--output", folder / "release.zip", RELEASE]
    if subprocess.run(export, cwd=Path(__file__).parent.parent).returncode:
        print(f"Git does not have commit {RELEASE}, so the last release is not timed.")
        return None
    shutil.unpack_archive(folder / "release.zip", folder)
    return folder / "src"


_TIMER = """
import ast, sys, time
import numpy as np, selbias, threadpoolctl
for line in sys.stdin:
    statement, setup = ast.literal_eval(line)
    exec(setup)
    with threadpoolctl.threadpool_limits(1):
        began = time.process_time()
        exec(statement)
        print(time.process_time() - began, flush=True)
"""


@cache
def _released_process():
    environment = os.environ | {"PYTHONPATH": str(released_source())}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    process = subprocess.Popen([sys.executable, "-c", _TIMER], env=environment, **pipes)
    atexit.register(process.communicate)
    return process


def released_seconds(statement, setup=""):
    """The processor time of Python code under the last release, with `np` and `selbias` at hand.

    All calls share one process and its variables. Check `released_source()` first.
    """
    process = _released_process()
    print(repr((statement, setup)), file=process.stdin, flush=True)
    return float(process.stdout.readline())


class Finished(NamedTuple):
    seconds: float
    megabytes: float
    printed: str


def command(program, *arguments, repeats=3, source=None):
    """The shortest wall time of a command in a new, empty folder, and its peak memory.

    `source` is a folder with another selbias.
    """
    options = {"env": os.environ | {"PYTHONPATH": str(source)}} if source else {}
    options |= {"stdout": subprocess.PIPE, "text": True}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    timings = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder:
            began = time.perf_counter()
            line = [shutil.which(program, path=path), *arguments]
            with subprocess.Popen(line, cwd=folder, **options) as child:
                printed = child.stdout.read()
                _, status, usage = os.wait4(child.pid, 0)
            assert status == 0, line
            megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
            timings.append(Finished(time.perf_counter() - began, megabytes, printed))
    return min(timings)
