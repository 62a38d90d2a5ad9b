"""Work goes through joblib's public interface, and follows its configuration."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import joblib
import numpy as np
import psutil
import pytest

import selbias
from tests.toys import Dice, Logged, assert_same, calls, drawing, one_by_one, write

RUNS = 20_000


@pytest.mark.parametrize(("seconds", "starts_workers"), [(1e-6, False), (1, True)])
def test_workers_start_only_for_a_job_that_repays_them(seconds, starts_workers, batches_take):
    batches_take(seconds)
    selbias.run(Logged, runs=100, workers=2)
    assert (calls()[0] > {os.getpid()}) == starts_workers


def test_a_configured_count_is_used_even_for_a_short_job():
    with joblib.parallel_config(n_jobs=2):
        selbias.run(Logged, runs=RUNS)
    assert calls()[0] > {os.getpid()}


def test_a_configured_count_of_one_keeps_even_a_long_job_here(batches_take, monkeypatch):
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT")
    batches_take(1)
    with joblib.parallel_config(n_jobs=1):
        selbias.run(Logged, runs=100)
    assert calls()[0] == {os.getpid()}


def test_a_configured_back_end_is_used():
    threads = set()

    def draw(rng, runs):
        threads.add(threading.get_ident())
        return rng.random(runs)

    with joblib.parallel_config("threading", n_jobs=2):
        selbias.run(drawing(draw), runs=RUNS)
    assert len(threads) > 1


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("backend", ["threading", "multiprocessing", "sequential"])
def test_every_back_end_gives_the_same_bits(backend):
    with joblib.parallel_config(backend, n_jobs=2):
        there = selbias.run(Dice, sweep={"n_dice": [1, 2]}, runs=RUNS)
    assert_same(there, selbias.run(Dice, sweep={"n_dice": [1, 2]}, runs=RUNS, workers=1))


def test_many_small_cells_give_the_same_bits(eager_workers):
    study = {"sweep": {"n_models": range(1, 200)}, "runs": 100}
    assert_same(*(selbias.run("coin-flippers", **study, workers=count) for count in (1, 2)))


def test_workers_are_stopped_without_pgrep():
    write(
        "mine.py",
        f"""\
        import os, joblib, selbias
        class Mine(selbias.Experiment):
            def simulate(self, rng, runs):
                return {{"x": rng.random(runs) + 1 // (runs - 2048)}}
        with joblib.parallel_config(n_jobs=2):
            selbias.run(Mine, runs={RUNS})
            try:
                selbias.run(Mine, runs=10**9)
            except selbias.RunError:
                print("refused")
        """,
    )
    done = subprocess.run(
        [sys.executable, "mine.py"], env=os.environ | {"PATH": ""}, capture_output=True, timeout=90
    )
    assert (done.stdout, done.stderr) == (b"refused\n", b"")


def test_an_initializer_of_the_configuration_runs_on_each_worker(monkeypatch):
    def prepare(value):
        os.environ["PREPARED"] = value

    def draw(rng):
        Path(f"{os.getpid()}-{os.environ['PREPARED']}").touch()
        return rng.random()

    monkeypatch.setenv("PREPARED", "here")
    with joblib.parallel_config("loky", n_jobs=2, initializer=prepare, initargs=["there"]):
        selbias.run(one_by_one(draw), runs=50)
    others = {path.name for path in Path().iterdir()} - {f"{os.getpid()}-here"}
    assert {name.partition("-")[2] for name in others} == {"there"}


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_numpys_error_settings_hold_on_every_back_end(backend, caplog):
    def draw(rng):
        try:
            return np.exp(-1000 - rng.random())
        except FloatingPointError:
            return 100

    with joblib.parallel_config(backend, n_jobs=2), np.errstate(under="raise"):
        assert selbias.run(one_by_one(draw), runs=50).summary["mean"][0] == 100
    assert not caplog.text


NESTED = """\
    import joblib, numpy as np, selbias
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import cross_val_score
    class Mine(selbias.Experiment):
        n: int = 20
        def simulate(self, rng, runs):
            data = rng.normal(size=(runs, self.n, 2))
            scores = [cross_val_score(Ridge(), d[:, :1], d[:, 1], cv=2, n_jobs=-1) for d in data]
            return {"score": np.mean(scores, axis=1)}
        def exact(self):
            joblib.Parallel(2)([joblib.delayed(abs)(1)])
            return {}
    with joblib.parallel_config(n_jobs=2):
        print(*selbias.run(Mine, sweep={"n": [20, 30]}, runs=16).summary.runs)
    """


def test_an_experiment_may_use_joblib_itself():
    write("mine.py", NESTED)
    done = subprocess.run([sys.executable, "mine.py"], capture_output=True, timeout=120)
    assert (done.stdout, done.stderr) == (b"16 16\n", b"")


AROUND = """\
    import joblib, selbias
    from concurrent.futures import ThreadPoolExecutor
    class Mine(selbias.Experiment):
        def simulate_one(self, rng):
            return {"x": rng.random()}
    def study(runs):
        with joblib.parallel_config(n_jobs=2):
            return selbias.run(Mine, runs=runs).summary.runs[0]
    with joblib.Parallel(2) as parallel, ThreadPoolExecutor(2) as threads:
        print(*parallel([joblib.delayed(abs)(-1)]), *threads.map(study, [300, 400]))
        print(*parallel([joblib.delayed(abs)(-2)]))
    """


def test_studies_disturb_neither_each_other_nor_the_users_own_joblib_workers():
    write("mine.py", AROUND)
    done = subprocess.run([sys.executable, "mine.py"], capture_output=True, timeout=120)
    assert (done.stdout, done.stderr) == (b"1 300 400\n2\n", b"")


def test_workers_share_a_large_array_and_may_still_write_to_it(eager_workers):
    data = np.arange(2**18, dtype=float)

    def draw(rng):
        data[0] = 0
        Path(f"{os.getpid()}-{is_mapped(data)}").touch()
        return rng.choice(data)

    def is_mapped(array):
        maps = psutil.Process().memory_maps(grouped=False)
        spans = (
            [int(end, 16) for end in each.addr.split("-")]
            for each in maps
            if "selbias-" in each.path
        )
        return any(low <= array.ctypes.data < high for low, high in spans)

    assert_same(*(selbias.run(one_by_one(draw), runs=20, workers=count) for count in (2, 1)))
    others = {path.name for path in Path().iterdir()} - {f"{os.getpid()}-False"}
    assert {name.partition("-")[2] for name in others} == {"True"}


@pytest.mark.parametrize("keep_runs", [False, True])
def test_twenty_threads_all_work_at_once(keep_runs, batches_take):
    """None returns until all are in a call, and the timeout is only there to fail the test."""
    here, barrier, passed = threading.get_ident(), threading.Barrier(20, timeout=60), []

    def draw(rng):
        if threading.get_ident() != here and not passed:
            passed.append(barrier.wait())
        return rng.random()

    batches_take(1)  # Slow runs go out one by one.
    with joblib.parallel_config("threading", n_jobs=20):
        selbias.run(one_by_one(draw), runs=100, keep_runs=keep_runs)
    assert sorted(passed) == list(range(20))
