"""Experiments that go wrong, and commands that are stopped."""

import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import psutil
import pytest

import selbias
from tests.toys import assert_same, drawing, write

SLOW = """\
    import os, time
    import selbias

    class Slow(selbias.Experiment):
        def simulate(self, rng, runs):
            with open("processes", "a") as log:
                print(os.getpid(), file=log)
            if os.path.exists("slow"):
                time.sleep(runs * 0.002)
            return {"x": rng.random(runs)}
    """


# `make test &` ignores Ctrl-C. The function is bound here, since the fixture `command` replaces it.
HEED_CTRL_C = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)


def wait_until(condition):
    for _ in range(1200):
        with suppress(sqlite3.Error, FileNotFoundError):
            if condition():
                return
        time.sleep(0.05)
    pytest.fail("Waited a minute in vain.")


def saved_runs():
    with closing(sqlite3.connect("file:out/selbias-checkpoint.sqlite?mode=ro", uri=True)) as db:
        return db.execute("SELECT count(*) FROM work").fetchone()[0]


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_command_leaves_no_worker_and_carries_on(stop, command):
    write("slow.py", SLOW)
    write("slow", "")
    line = "run slow.py:Slow --runs 60000 --workers 2 --out out --no-figures"
    with subprocess.Popen(
        [sys.executable, "-m", "selbias", *line.split()],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=HEED_CTRL_C,
    ) as first:
        try:
            wait_until(
                lambda: len(set(Path("processes").read_text().split())) == 3 and saved_runs()
            )
            assert "is busy" in command(line)[1]
            workers = psutil.Process(first.pid).children(recursive=True)
            # A terminal sends Ctrl-C to the workers too.
            (os.killpg if stop == signal.SIGINT else os.kill)(first.pid, stop)
            said = first.communicate(timeout=60)[1]
        finally:
            first.kill()
    wait_until(lambda: all(map(is_gone, workers)))
    assert first.returncode != 0
    assert "Traceback" not in said
    assert stop == signal.SIGKILL or "the same command with --resume" in said

    Path("slow").unlink()
    assert "Reused" in command(f"{line} --resume")[1]
    assert_same(selbias.load("out"), selbias.run("slow.py:Slow", runs=60_000, workers=1))


LARGE_RESULTS = """\
    import numpy as np
    from contextlib import closing
    from selbias.engine.pool import Pool

    for _ in range(3):
        with closing(Pool(2)) as pool, closing(pool.map(np.ones, [2 * 10**6] * 99)) as results:
            print(len(next(results)))
    """


def test_workers_that_are_stopped_while_they_send_results_leave_nothing_hanging():
    """Nearly all of these workers' time goes into sending."""
    write("mine.py", LARGE_RESULTS)
    done = subprocess.run([sys.executable, "mine.py"], capture_output=True, timeout=60)
    assert (done.returncode, done.stdout) == (0, b"2000000\n" * 3)


def dying(times):
    parent = os.getpid()

    def draw(rng, runs):
        if os.getpid() != parent and len(os.listdir()) < times:  # noqa: PTH208
            Path(str(os.getpid())).touch()
            os._exit(1)
        return rng.random(runs)

    return drawing(draw)


def test_a_dead_worker_is_replaced(eager_workers):
    assert_same(selbias.run(dying(1), workers=2), selbias.run(dying(1), workers=1))
    assert any(Path().iterdir())


def test_workers_that_keep_dying_end_in_a_message(eager_workers):
    with pytest.raises(selbias.RunError, match="Workers keep dying"):
        selbias.run(dying(99), workers=2)


def test_an_experiment_that_cannot_be_sent_runs_here_and_says_so(eager_workers, caplog):
    lock = threading.Lock()
    locked = drawing(lambda rng, runs: rng.random(runs) + lock.locked())
    assert_same(selbias.run(locked, workers=2), selbias.run(locked, workers=1))
    assert "cannot be sent to workers" in caplog.text


def test_an_error_that_only_workers_meet_is_shown(eager_workers, caplog):
    here = os.getpid()
    selbias.run(drawing(lambda rng, runs: rng.random(runs) + 1 // (os.getpid() == here)), runs=99)
    assert "only on workers" in caplog.text
    assert "ZeroDivisionError" in caplog.text


def test_workers_run_the_code_that_was_loaded_and_not_a_later_edit(
    eager_workers, monkeypatch, caplog
):
    source = """\
        import functools, selbias
        @functools.cache
        def factorial(n): return n * factorial(n - 1) if n else 1
        class Mine(selbias.Experiment):
            @functools.cached_property
            def value(self): return factorial(3)
            def simulate(self, rng, runs): return {"x": [self.value] * runs}
        """
    write("edited_later.py", source)
    monkeypatch.syspath_prepend(Path.cwd())
    loaded = import_module("edited_later")
    write("edited_later.py", source.replace("else 1", "else 100"))
    assert selbias.run(loaded.Mine, workers=2).summary["mean"][0] == 6
    assert not caplog.text


def test_each_file_gets_its_own_neighbours():
    for folder, value in (("a", 1), ("b", 2)):
        write(f"{folder}/settings_of_mine.py", f"VALUE = {value}")
        write(
            f"{folder}/mine.py",
            """\
            import selbias
            from settings_of_mine import VALUE
            class Mine(selbias.Experiment):
                def simulate(self, rng, runs): return {"x": [VALUE] * runs}
            """,
        )
    means = [selbias.run(f"{folder}/mine.py", runs=4).summary["mean"][0] for folder in "aba"]
    assert means == [1, 2, 1]


@pytest.mark.parametrize("workers", [1, 2])
def test_an_exception_comes_with_the_cell_the_runs_and_the_users_traceback(workers, eager_workers):
    write(
        "mine.py",
        """\
        import selbias
        class Mine(selbias.Experiment):
            sides: int = 6
            def simulate(self, rng, runs):
                return {"x": rng.random(runs) + 1 // (runs - 16)}
        """,
    )
    with pytest.raises(
        selbias.RunError, match=r"Mine\(sides=6\) failed in runs 64 to 79"
    ) as caught:
        selbias.run("mine.py", workers=workers)
    assert 'mine.py", line 5, in simulate' in str(caught.value)
    assert "1 // (runs - 16)" in str(caught.value)
    assert "ZeroDivisionError" in str(caught.value)
    assert "simulate.py" not in str(caught.value)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda rng, runs: 1.0, r"'x' has shape \(\).*shape \(4,\)"),
        (lambda rng, runs: {"a": np.ones((runs, 2))}, r"'x\[a\]' has shape \(4, 2\)"),
        (lambda rng, runs: ["a"] * runs, "real number"),
        (lambda rng, runs: {runs: np.ones(runs)}, "same outcomes and levels"),
        (lambda rng, runs: [[1], [1, 2]], "real number"),
        (lambda rng, runs: {}, "must return a dict"),
    ],
)
def test_a_wrong_shape_is_explained(draw, message):
    with pytest.raises(selbias.RunError, match=message):
        selbias.run(drawing(draw))
