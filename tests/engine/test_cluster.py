"""A real scheduler and worker processes, on loopback."""

import os
import socket
import time
import warnings
from pathlib import Path

import dask
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster

import selbias
from selbias.engine import cluster, shipping
from tests.toys import Dice, assert_same, drawing, one_by_one, write


def local_cluster(n_workers):
    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        silence_logs=100,
    )


@pytest.fixture
def address():
    with local_cluster(n_workers=2) as local:
        yield local.scheduler_address


def killer(marker, *, once):
    """A user's file that workers cannot import, and that kills them from a few hundred runs on."""
    write(
        "mine.py",
        f"""\
        import os, selbias
        class Mine(selbias.Experiment):
            def simulate(self, rng, runs):
                spared = os.getpid() == {os.getpid()} or {once} and os.path.exists({str(marker)!r})
                if runs >= 32 and not spared:
                    open({str(marker)!r}, "w").close()
                    os._exit(1)
                return {{"x": rng.random(runs)}}
        """,
    )
    return "mine.py:Mine"


def test_a_cluster_gives_the_same_bits(address, command):
    line = "run polynomial design=grid,random --runs 30000 --no-figures"
    assert command(f"{line} --cluster {address} --out there")[0] == 0
    assert command(f"{line} --out here")[0] == 0
    assert_same(selbias.load("here"), selbias.load("there"))


def test_an_active_client_is_used_and_left_open(address):
    class Where(drawing(lambda rng, runs: [os.getpid()] * runs)):
        def unrepeatable(self):
            return ["x"]

    with Client(address) as client:
        assert selbias.run(Where, runs=4).summary["mean"][0] in client.run(os.getpid).values()


def test_a_cluster_logs_as_one_process_does_and_gets_no_copies_of_a_generator(address):
    def draw(rng):
        warnings.warn("careful", stacklevel=1)
        return 1 // int(rng.integers(4))

    with pytest.warns(UserWarning, match="careful"):
        there, here = (
            selbias.run(one_by_one(draw), runs=300, keep_going=True, **where)
            for where in ({"cluster": address}, {"workers": 1})
        )
    assert_same(there, here)
    own = np.random.default_rng(0)
    with pytest.raises(selbias.RunError, match="other values of x on a worker"):
        selbias.run(one_by_one(lambda rng: own.random()), cluster=address)


def test_a_worker_killed_midway_changes_nothing(address, tmp_path):
    mine = killer(tmp_path / "killed", once=True)
    assert_same(selbias.run(mine, cluster=address), selbias.run(mine, workers=1))
    assert Path("killed").exists()


def test_a_task_that_keeps_killing_workers_ends_in_a_message(address, tmp_path):
    with pytest.raises(selbias.RunError, match="keeps killing"):
        selbias.run(killer(tmp_path / "killed", once=False), runs=300, cluster=address)


def test_a_worker_with_other_versions_is_refused(address, monkeypatch):
    monkeypatch.setattr(shipping, "versions", lambda: {"numpy": "1.0"})
    with pytest.raises(selbias.InputError, match=r"A worker has numpy .* this process has 1\.0"):
        selbias.run("coin-flippers", cluster=address)


def test_an_unreachable_scheduler_ends_in_a_message(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(selbias.InputError, match="No Dask scheduler answers"):
            selbias.run("coin-flippers", cluster=f"tcp://127.0.0.1:{silent.getsockname()[1]}")


def test_a_cluster_without_workers_ends_in_a_message(monkeypatch):
    monkeypatch.setattr(cluster, "IDLE_SECONDS", 0.5)
    with (
        local_cluster(n_workers=0) as empty,
        pytest.raises(selbias.RunError, match="no workers"),
    ):
        selbias.run("coin-flippers", cluster=empty.scheduler_address)


def test_such_a_task_is_also_reported_under_joblibs_dask_back_end():
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        local_cluster(n_workers=2) as local,
        Client(local),
        joblib.parallel_config("dask"),
        pytest.raises(selbias.RunError, match="keeps killing"),
    ):
        selbias.run(drawing(lambda rng, runs: os._exit(1)))


def test_an_adaptive_cluster_grows_and_is_left_open():
    def draw(rng, runs):
        if len(list(marks.glob("worker-*"))) < 2:
            time.sleep(0.1)
        (marks / f"worker-{os.getpid()}").touch()
        return rng.random(runs)

    marks = Path.cwd()
    with local_cluster(n_workers=0) as local:
        local.adapt(minimum=0, maximum=2, interval="100ms")
        selbias.run(drawing(draw), runs=100_000, cluster=local)
        assert len(list(marks.glob("worker-*"))) >= 2
        assert len(selbias.run(Dice, runs=4, cluster=local).summary) == 1
