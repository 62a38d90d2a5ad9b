"""A built-in experiment reuses saved work by itself, and a user's when they ask to resume."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import selbias
from selbias.engine import compute, saved
from tests.toys import Dice, Logged, Single, assert_same, calls, one_by_one, write

FILE = Path("out", "selbias-checkpoint.sqlite")


@pytest.fixture(autouse=True)
def _slow_batches(batches_take):
    """Runs are then worth saving, however quick the machine is."""
    batches_take(0.1)


def run(kind=Logged, **options):
    return selbias.run(
        kind, **{"runs": 1000, "out": "out", "figures": False, "workers": 1} | options
    )


def resume(kind=Logged, **options):
    """The result, and how many runs were simulated for it."""
    calls()
    return run(kind, resume=True, **options), calls()[1]


def mean(*arguments, **options):
    return run(*arguments, **options).summary["mean"][0]


@pytest.mark.parametrize(("kind", "block"), [(Logged, 32), (Single, 1)])
@pytest.mark.parametrize("runs", [333, 1000, 1001, 15_000])
def test_resuming_simulates_one_saved_block_and_what_is_new(kind, block, runs):
    run(kind)
    result, simulated = resume(kind, runs=runs)
    assert_same(result, run(kind, runs=runs, out=None))
    # Besides the check, a block may be cut short at either end.
    assert 0 <= simulated - block - max(runs - 1000, 0) <= (block > 1) * (32 + 128)


def test_fewer_runs_leave_the_saved_work_whole():
    run(runs=4096)
    for runs in (3, 20, 333, 1000):
        run(runs=runs, resume=True)
    assert resume(runs=4096)[1] <= 4 * 64


@pytest.mark.parametrize("changes", [{"runs": 30_000}, {"sweep": {"n_train": range(15, 20)}}, {}])
def test_a_built_in_experiment_reuses_its_work_unasked(changes, caplog):
    caplog.set_level("INFO")
    run("polynomial", runs=3000)
    options = {"runs": 3000} | changes
    assert_same(run("polynomial", **options), run("polynomial", **options, out=None))
    assert [message.split()[0] for message in caplog.messages] == ["Reused"]


def test_more_sweep_values_simulate_only_the_new_cells():
    run(Single, sweep={"scale": [1, 2]})
    assert resume(Single, sweep={"scale": range(1, 6)})[1] == 3000 + 1


@pytest.mark.parametrize("kind", [Logged, Single])
def test_a_precision_stops_at_the_same_run_in_saved_work(kind):
    run(kind, runs=5000)
    result, simulated = resume(kind, runs=5000, precision=0.1)
    assert_same(result, run(kind, runs=5000, precision=0.1, out=None))
    assert simulated <= 128


def test_folders_under_results_share_their_work():
    few = run(Single, runs=100, out=True)
    many, simulated = resume(Single, runs=200, out=True)
    assert few.folder != many.folder
    assert simulated == 100 + 1
    assert [path.parent.name for path in Path().rglob("*.sqlite")] == ["results"]


def test_other_seeds_and_other_versions_have_nothing_to_resume(monkeypatch, caplog):
    run(Single)
    assert resume(Single, seed=1)[1] == 1000
    monkeypatch.setattr(saved, "versions", lambda: {"numpy": "0.1"})
    assert resume(Single)[1] == 1000
    assert caplog.text.count("no saved work") == 2


SAMPLER = """\
    import threading, numpy as np, selbias
    LOCK, FILE = threading.Lock(), open("data.txt")
    class Mine(selbias.Experiment):
        part: int = 0
        def simulate(self, rng, runs):
            return {"x": COST + rng.choice(np.loadtxt("data.txt"), (runs, 30)).mean(axis=1)}
    COST = 0
    """


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_finished_study_is_simulated_afresh_so_no_old_answer_comes_back(caplog):
    write("mine.py", SAMPLER)
    np.savetxt("data.txt", [10_050] + [50] * 999)
    assert mean("mine.py") > 55
    assert not caplog.text
    np.savetxt("data.txt", [50] * 1000)
    assert mean("mine.py") == 50
    assert ["--resume" in message for message in caplog.messages] == [True]
    write("mine.py", SAMPLER.replace("COST = 0", "COST = 1"))
    assert mean("mine.py") == 51


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_difference_is_refused_whichever_command_saved_it_and_nothing_is_lost():
    write("data.txt", "1\n2")
    for part, cost in ((1, "COST = 7"), (0, "COST = 0"), (2, "COST = 0")):
        write("mine.py", SAMPLER.replace("COST = 0", cost))
        before = run("mine.py", parameters={"part": part})
    with pytest.raises(selbias.InputError, match=r"Mine\(part=1\) now gives other .* x.*--fresh"):
        run("mine.py", sweep={"part": [0, 1, 2]}, resume=True)
    assert_same(before, selbias.load("out"))
    run("mine.py", sweep={"part": [0, 2]}, resume=True)


def test_a_file_given_to_a_built_in_experiment_is_the_users_data(caplog):
    caplog.set_level("INFO")
    options = {"parameters": {"table": "t.csv", "n_examples": 10}, "runs": 64}
    for score in (0, 1):
        write("t.csv", "example_id,a,b\n" + "".join(f"{i},{score},0\n" for i in range(20)))
        assert mean("corrections", **options) == score
    assert "Reused" not in caplog.text
    assert mean("corrections", **options, resume=True) == 1
    assert "Reused 64" in caplog.text


@pytest.fixture
def stopped():
    """An experiment whose study was stopped part of the way."""

    def draw(rng):
        if (x := rng.random()) < 0.02 and Path("stop").exists():
            raise KeyboardInterrupt
        return x

    Path("stop").touch()
    with pytest.raises(KeyboardInterrupt):
        run(one_by_one(draw), sweep={"copy_number": range(9)})
    Path("stop").unlink()
    return lambda **options: run(one_by_one(draw), sweep={"copy_number": range(9)}, **options)


def test_a_little_unfinished_work_is_simply_redone(stopped):
    assert_same(stopped(), stopped(out=None))


@pytest.mark.parametrize("answer", ["resume", "fresh"])
def test_much_unfinished_work_waits_for_the_users_word(answer, stopped, monkeypatch, caplog):
    caplog.set_level("INFO")
    monkeypatch.setattr(compute, "MOST_SECONDS_REDONE", 0)
    with pytest.raises(selbias.InputError, match=r"add --resume.*add --fresh"):
        stopped()
    assert_same(stopped(**{answer: True}), stopped(out=None))
    assert ("Reused" in caplog.text) == (answer == "resume")
    stopped()  # It has finished now.
    Path("stop").touch()
    with pytest.raises(KeyboardInterrupt):
        stopped(runs=3000, resume=True)
    with pytest.raises(selbias.InputError, match="add --resume"):
        stopped(runs=3000)


@pytest.mark.parametrize("options", [{"fresh": True}, {"out": None}])
def test_resuming_is_refused_where_it_could_do_nothing(options):
    with pytest.raises(selbias.InputError, match="resume"):
        run(resume=True, **options)


MINE = """\
import os, pydantic, numpy as np, selbias
from pathlib import Path
{top}
class Mine(selbias.Experiment):
    {field}
    def simulate(self, rng, runs):
        {line}
        return {{"x": np.where(rng.random(runs) < {share}, value, 0) + rng.random(runs)}}
"""


def test_a_study_finds_its_data_beside_itself_wherever_it_lies(monkeypatch):
    write("here/k.txt", "5")
    write("here/mine.py", MINE.format(
        top="TOP = np.loadtxt('k.txt')",
        field="file: Path\n    own: Path = Path(__file__).parent / 'k.txt'",
        line="value = TOP + np.loadtxt(self.file) + np.loadtxt('k.txt') + np.loadtxt(self.own)",
        share=1,
    ))  # fmt: skip
    write("here/study.toml", 'experiment = "mine.py"\nparameters.file = "k.txt"')
    write("k.txt", "105")
    first = mean("here/study.toml", out=None)
    assert first == pytest.approx(20.5, abs=0.1)
    assert mean("here/study.toml", out=None, parameters={"file": "k.txt"}) == pytest.approx(
        first + 100
    )
    shutil.move("here", "there")
    assert mean("there/study.toml", out=None) == first
    monkeypatch.chdir("there")
    assert mean("study.toml", out=None) == first


def test_work_that_was_simulated_afresh_replaces_the_old():
    sizes = []
    for _ in range(4):
        run(Dice, runs=20_000, keep_runs=True)
        sizes.append(FILE.stat().st_size)
    assert max(sizes) < 1.5 * sizes[0]


def test_twenty_polynomial_cells_leave_a_small_folder(batches_take):
    batches_take(0.005)
    run("polynomial", sweep={"n_train": range(15, 35)}, runs=10_000)
    assert sum(path.stat().st_size for path in Path("out").iterdir()) < 5e6


@pytest.mark.parametrize("table", ["pieces", "records"])
def test_the_checkpoint_of_an_earlier_release_gives_its_space_back(table):
    Path("out").mkdir()
    with closing(sqlite3.connect(FILE)) as db, db:
        db.execute(f"CREATE TABLE {table} AS SELECT ? AS numbers", [os.urandom(10**6)])
    run()
    assert FILE.stat().st_size < 10**5


def zero_the_numbers():
    with closing(sqlite3.connect(FILE)) as db, db:
        db.execute("UPDATE work SET record = zeroblob(length(record))")


@pytest.mark.parametrize(
    "damage",
    [
        lambda: FILE.write_bytes(b"junk" * 999),
        lambda: FILE.write_bytes(FILE.read_bytes()[:20_000]),
        zero_the_numbers,
    ],
)
def test_a_damaged_checkpoint_is_set_aside(damage, caplog):
    first = run()
    damage()
    assert_same(first, run(resume=True))
    assert "is damaged" in caplog.text
    assert FILE.with_suffix(".damaged").exists()


@pytest.fixture
def fill_the_disk(monkeypatch):
    """From then on, until it is undone, no SQLite file can grow."""
    connect = sqlite3.connect

    def connect_to_a_full_disk(*arguments, **options):
        db = connect(*arguments, **options)
        db.execute("PRAGMA max_page_count = 1")
        return db

    with monkeypatch.context() as patch:
        yield lambda: patch.setattr(sqlite3, "connect", connect_to_a_full_disk) or patch


def test_a_full_disk_is_reported_and_the_saved_work_is_kept(fill_the_disk):
    before = run(runs=2000)
    full = fill_the_disk()
    with pytest.raises(selbias.RunError, match=r"disk is full.*same command with --resume"):
        resume(runs=20_000)
    full.undo()
    assert_same(before, selbias.load("out"))
    after, simulated = resume(runs=20_000)
    assert simulated < 18_500
    assert_same(after, run(runs=20_000, out=None))


def test_a_disk_that_is_full_from_the_start_is_not_taken_for_damage(fill_the_disk):
    fill_the_disk()
    with pytest.raises(selbias.RunError, match="disk is full"):
        run()


def test_kept_runs_can_be_narrowed_and_extended():
    options = {"sweep": {"scale": [1, 2]}, "keep_runs": "power"}
    run(Logged, **options)
    result = run(Logged, **options, runs=70_000, resume=True)
    runs = pd.read_parquet("out/runs.parquet")
    assert list(runs) == ["cell", "run", "power[2]", "power[3]"]
    assert list(runs.run) == 2 * list(range(70_000))
    np.testing.assert_allclose(runs.groupby("cell")["power[2]"].mean(), result.wide()["power[2]"])
    for other in (result, selbias.load("out"), run(Logged, **options, runs=70_000, out=None)):
        pd.testing.assert_frame_equal(other.runs, runs, check_exact=True)


def test_kept_runs_of_cells_with_different_levels():
    run("polynomial", sweep={"max_degree": [0, 1]}, runs=3, keep_runs=["truth_by_degree"])
    assert (
        list(pd.read_parquet("out/runs.parquet")["truth_by_degree[1]"].isna())
        == [True] * 3 + [False] * 3
    )


def test_an_unknown_outcome_to_keep_is_refused_before_the_long_work():
    with pytest.raises(selbias.InputError, match="Did you mean 'best'"):
        run(Dice, keep_runs="bets", runs=10**11)


def test_saved_work_serves_only_what_it_holds():
    """Not runs that were not kept, nor a fine curve where a coarse one was stored."""
    run(sweep={"scale": range(1, 6)})
    assert_same(run(resume=True), run(out=None))
    assert len(run(keep_runs=True, resume=True).runs) == 1000


def test_kept_runs_end_where_a_precision_stops():
    result = run(Dice, runs=10_000, precision=0.05, keep_runs=True)
    assert len(result.runs) == result.summary.runs[0] < 1000
