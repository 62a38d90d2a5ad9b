import csv
import json
import os
from dataclasses import replace
from pathlib import Path

import pytest

import selbias
from selbias.results.folder import Folder
from tests.toys import Dice, assert_same, drawing, write


class Named(selbias.Experiment):
    name: str = "a"
    flag: bool = True
    sizes: tuple[int, ...] = (1, 2)
    limit: float | None = None

    def simulate(self, rng, runs):
        return {"=x": {level: rng.random(runs) for level in ("NA", -1, "@sum", "007")}}


def contents(folder):
    return {
        path.name: path.read_bytes()
        for path in Path(folder).iterdir()
        if "selbias" not in path.name
    }


def test_nothing_is_written_without_out():
    selbias.run(Dice, runs=10)
    assert not any(Path().iterdir())


def test_the_summary_has_the_columns_of_format_1():
    selbias.run(Dice, runs=10, out="out", figures=False)
    header, first = Path("out/summary.csv").read_text().splitlines()
    assert header == (
        "cell,n_dice,outcome,level,runs,failed,mean,mcse,low,high,sd,median,exact,heavy_tailed,"
        "no_interval,median_low,median_high"
    )
    assert first.startswith("0,3,best,overall,10,0,")
    assert json.loads(Path("out/study.json").read_text())["format"] == 1


def test_a_result_loads_as_it_was_and_its_text_is_never_a_formula():
    sweep = {"name": ["=1+1", "'=x", "-a", "None", "1e3", "a,\n$b$"], "limit": [None, 0.1]}
    result = selbias.run(Named, sweep=sweep, runs=40, out="out", figures=False)
    assert_same(result, selbias.load("out"))
    with Path("out/summary.csv").open(newline="") as file:
        texts = {cell for line in csv.reader(file) for cell in line}
    assert {text for text in texts if text.startswith(("=", "@", "-", "+"))} == {"-1"}


def test_cells_with_different_parameters_load_as_they_were():
    sweep = {"problem": ["linear", "polynomial"]}
    result = selbias.run("cross-validation", sweep=sweep, runs=4, out="out", figures=False)
    assert_same(result, selbias.load("out"))


def test_a_result_stored_in_format_1_opens():
    result = selbias.load(Path(__file__).with_name("format-1"))
    assert result.wide()["validation"].round(2).tolist() == [0.59, 0.79]
    assert len(selbias.plot(result)) == 1


@pytest.mark.parametrize("format", ["png", "svg", "pdf"])
def test_the_same_study_gives_the_same_bytes(format):
    for out in ("one", "other"):
        selbias.run(
            Dice, sweep={"n_dice": [1, 2]}, runs=100, out=out, format=format, keep_runs=True
        )
    assert contents("one") == contents("other")


@pytest.mark.parametrize("name", ["summary.csv", "study.json", "convergence.png"])
def test_a_file_that_is_not_ours_is_never_touched(name):
    write(f"out/{name}", "mine")
    with pytest.raises(selbias.InputError, match=f"{name}.*not written by"):
        selbias.run(Dice, runs=10**11, out="out")
    assert contents("out") == {name: b"mine"}


def test_pictures_stay_with_their_numbers_and_go_with_them():
    write("out/notes.txt", "mine")
    selbias.run(Dice, runs=100, out="out")
    selbias.run(Dice, runs=100, out="out", figures=False)
    assert "convergence.png" in contents("out")
    selbias.run(Dice, runs=200, out="out", figures=False)
    assert {Path(name).suffix for name in contents("out")} == {".txt", ".csv", ".json"}


def test_pictures_stay_with_numbers_that_differ_only_by_rounding():
    result = selbias.run(Dice, runs=1000, out="out")
    for shift, stays in ((0.01, True), (0.5, False)):
        moved = result.summary.assign(mean=result.summary["mean"] + shift * result.summary.mcse)
        with Folder.claim(Path("out")) as folder:
            folder.store(replace(result, tables=result.tables | {"summary": moved}))
        assert Path("out/convergence.png").exists() == stays


@pytest.mark.parametrize(
    ("first", "second", "held"),
    [
        ({"experiment": Dice}, {"experiment": "coin-flippers"}, "the result of dice"),
        ({"experiment": "one.toml"}, {}, "the result of one.toml"),
        ({"experiment": "one.toml"}, {"experiment": "other.toml"}, "the result of one.toml"),
        ({"keep_runs": True}, {"keep_runs": "test"}, "runs of gap, optimism"),
    ],
)
def test_what_a_folder_holds_is_replaced_only_on_request(first, second, held):
    for name in ("one", "other"):
        write(f"{name}.toml", 'experiment = "coin-flippers"')
    usual = {"experiment": "coin-flippers", "runs": 50, "out": "out", "figures": False}
    selbias.run(**usual | first)
    before = contents("out")
    with pytest.raises(selbias.InputError, match=f"out holds {held}.*--fresh"):
        selbias.run(**usual | second | {"runs": 10**11})
    assert contents("out") == before
    assert_same(selbias.run(**usual | second, fresh=True), selbias.load("out"))


def test_kept_runs_go_with_any_change_of_their_numbers():
    shift = [0.0]
    shifted = drawing(lambda rng, runs: rng.random(runs) + shift[0])
    selbias.run(shifted, out="out", keep_runs=True, figures=False)
    for shift[0], stays in ((0.0, True), (1e-5, False)):
        selbias.run(shifted, out="out", figures=False)
        assert Path("out/runs.parquet").exists() == stays


def test_keeping_fewer_outcomes_leaves_the_full_runs_in_their_folder():
    full, _ = (
        selbias.run("coin-flippers", runs=50, out=True, keep_runs=keep, figures=False)
        for keep in (True, "validation")
    )
    assert "test" in selbias.load(full.folder).runs


@pytest.mark.parametrize("name", ["summary.csv", "convergence.csv", "study.json"])
def test_a_file_that_cannot_be_replaced_never_mixes_two_results(name, monkeypatch):
    def refusing(path, target):
        if Path(target).name == name:
            raise PermissionError(13, "It is in use")
        return os.replace(path, target)  # noqa: PTH105

    selbias.run(Dice, runs=100, out="out", figures=False)
    with Folder.claim(Path("out")) as folder:
        folder.add({"old.png": Path.touch})
    with monkeypatch.context() as locked:
        locked.setattr(Path, "replace", refusing)
        with pytest.raises(selbias.InputError, match=f"Cannot replace out.{name}: It is in use"):
            selbias.run(Dice, runs=200, out="out", figures=False)
    assert selbias.load("out").about.runs == 200
    assert_same(selbias.load("out"), selbias.run(Dice, runs=200))
    for out in ("out", "other"):
        selbias.run(Dice, runs=200, out=out, figures=False)
    assert contents("out") == contents("other")


def test_different_commands_get_different_folders():
    for folder in "ab":
        write(f"{folder}/polynomial.toml", 'experiment = "coin-flippers"')
    commands = [(target, {}) for target in ("polynomial", "a/polynomial.toml", "b/polynomial.toml")]
    commands += [(Dice(n_dice=2), {}), (Dice(n_dice=4), {}), (Dice, {"seed": 1})]
    commands += [(Named, {"parameters": {"name": name}}) for name in ("a/b", "a:b", "x" * 300)]
    folders = [
        selbias.run(target, **changes, runs=4, out=True, figures=False).folder
        for target, changes in commands
    ]
    assert len(set(folders)) == len(commands)
    assert {folder.parent for folder in folders} == {Path("results")}


def test_a_notebook_gets_a_table_with_the_text_escaped():
    html = selbias.run(Named, sweep={"name": ["<b>", "c"]}, runs=40)._repr_html_()
    assert "<table" in html
    assert "&lt;b&gt;" in html
    assert "<b>" not in html


def test_a_long_sweep_prints_a_short_table():
    lines = repr(selbias.run(Dice, sweep={"n_dice": "1:100"}, runs=4)).splitlines()
    assert len(lines) < 80
    assert any(line.startswith("...") for line in lines)
