"""The Makefile, on two small studies and with the set-up taken as done."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import selbias
from tests.toys import write

STUDY = 'experiment = "coin-flippers"\nruns = 100\n[[figure]]\nkind = "convergence"\nlecture = 1\n'
DICE = """\
    import selbias
    from sides import SIDES
    class Dice(selbias.Experiment):
        def simulate(self, rng, runs):
            return {"x": rng.integers(SIDES, size=runs) + int(open("../offset.txt").read())}
    """


def set_up(folder):
    shutil.copy(Path(__file__).parent.parent / "Makefile", folder)
    for name in ("pyproject.toml", "constraints.txt", "src/a.py", ".venv/installed"):
        write(folder / name, "")
    (folder / ".venv/bin").symlink_to(Path(sys.executable).parent)
    for name in ("one", "two"):
        write(folder / f"simulations/{name}.toml", STUDY)


def make(*arguments):
    # Not our own make's flags.
    alone = {name: os.environ.get(name, "") for name in ("PATH", "HOME", "PYTHONPATH")}
    return subprocess.run(["make", *arguments], capture_output=True, text=True, env=alone)


@pytest.fixture(scope="module")
def made_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    set_up(folder)
    assert studies(make("-C", folder)) == ["one", "two"]
    return folder


@pytest.fixture(autouse=True)
def _made(made_once, tmp_path):
    """Each test starts in a project where make has just run. The copy keeps the files' times."""
    shutil.copytree(made_once, tmp_path, symlinks=True, dirs_exist_ok=True)


def studies(done):
    assert done.returncode == 0, done.stderr
    return [line.removeprefix("== ") for line in done.stdout.splitlines() if line.startswith("==")]


def test_make_does_only_what_is_needed():
    assert make("--question").returncode == 0
    write("simulations/two.toml", f'title = "Edited"\n{STUDY}')
    assert studies(make()) == ["two"]
    assert "Edited" in Path("figures/README.md").read_text("utf-8")
    picture = Path("figures/one/convergence.png")
    drawn = picture.read_bytes()
    picture.unlink()
    assert studies(make("one")) == ["one"]
    assert picture.read_bytes() == drawn


def test_a_deleted_study_leaves_the_gallery():
    write("figures/two/mine.txt", "")
    Path("simulations/two.toml").unlink()
    assert studies(make()) == []
    assert "two/" not in Path("figures/README.md").read_text("utf-8")
    assert [path.name for path in Path("figures/two").glob("[!.]*")] == ["mine.txt"]
    assert make("--question").returncode == 0


@pytest.mark.parametrize("name", ["a copy", "it's", "a:b", "$(shell>a)", "50%", "no#1"])
def test_a_name_that_make_cannot_handle_is_refused(name):
    write(f"simulations/{name}.toml", STUDY)
    assert f'Rename "simulations/{name}.toml" with only letters' in make().stderr
    assert not Path("a").exists()


def test_a_study_is_due_when_its_own_code_or_data_change():
    write("simulations/two.toml", 'experiment = "dice.py"\nruns = 100')
    files = {"dice.py": DICE, "sides.py": "SIDES = 1", "../offset.txt": "0"}
    for name, text in files.items():
        write(f"simulations/{name}", text)
    assert studies(make()) == ["two"]
    assert make("--question").returncode == 0
    for edited in ("simulations/dice.py", "simulations/sides.py", "offset.txt"):
        assert make("two", "--question", f"--what-if={edited}").returncode == 1
        assert make("one", "--question", f"--what-if={edited}").returncode == 0
    write("simulations/dice.py", DICE.replace(") + ", ") + 1 + "))
    write("offset.txt", "5")
    assert studies(make()) == ["two"]
    assert selbias.load("figures/two").summary["mean"][0] == 6
    assert make("--question").returncode == 0


def test_make_notices_what_only_workers_read():
    write("simulations/two.toml", 'experiment = "late.py"\nruns = 2\nsweep.late = [false, true]')
    write(
        "simulations/late.py",
        """\
        import joblib, multiprocessing, selbias
        joblib.parallel_config(n_jobs=2)  # Workers get all but the first batch.
        class Late(selbias.Experiment):
            late: bool = False
            def simulate_one(self, rng):
                if not self.late:
                    return {"x": 0}
                assert multiprocessing.parent_process()
                from constants import K
                return {"x": K}
        """,
    )
    write("simulations/constants.py", "K = 1")
    assert studies(make("two", "WORKERS=2")) == ["two"]
    assert selbias.load("figures/two").summary["mean"][1] == 1
    assert make("two", "--question").returncode == 0
    write("simulations/constants.py", "K = 2")
    assert make("two", "--question").returncode == 1


def committed(folder="**"):
    return {path: path.read_bytes() for path in Path("figures").glob(f"{folder}/[!.]*.*")}


def test_committed_numbers_are_replaced_unless_they_differ_only_by_rounding():
    tables = {path.name for path in committed("one") if path.suffix == ".csv"}
    assert tables == {"summary.csv", "convergence.csv"}
    true = committed()
    for study, mcses in ("one", 1e-4), ("two", 1):
        summary = pd.read_csv(f"figures/{study}/summary.csv")
        summary["mean"] += mcses * summary.mcse
        summary.to_csv(f"figures/{study}/summary.csv", index=False)
    rounded = committed("one")
    write("src/a.py", "")
    assert studies(make()) == ["one", "two"]
    assert committed() == true | rounded


def test_other_looks_leave_the_committed_files_alone():
    before = committed()
    for arguments in (["STYLE=slide", "FORMAT=pdf"], ["slides"]):
        assert studies(make(*arguments)) == ["one", "two"]
        assert committed() == before
    assert Path("build/figures-slide-pdf/two/convergence.pdf").exists()
    assert Path("build/slides/02-convergence.png").exists()
    assert Path("build/slides/lecture.pdf").read_bytes().startswith(b"%PDF")


def test_a_sweep_passes_what_is_typed_as_text():
    done = make("sweep", "EXPERIMENT=coin-flippers", "SET=n_models=2,20 n_test=5", "RUNS=1e2")
    assert "2 cells of 100 runs" in done.stdout
    typed = "n_models=$(shell>a)`>b`;>c"
    assert f"{typed}: should be a valid integer" in make("sweep", f"SET={typed}").stderr
    assert not any(Path().glob("[abc]"))
