"""Which run a replay tells, and how many others it simulates for that."""

from itertools import count
from pathlib import Path

import pytest

import selbias
from tests.toys import Dice, Logged, Single, calls, write


@pytest.fixture
def slow_clock(monkeypatch):
    """A minute passes between any two readings."""
    monkeypatch.setattr("selbias.figure_tables.perf_counter", count(step=60).__next__)


def test_the_typical_run_is_the_default(command):
    story = selbias.replay("coin-flippers")
    assert story.outcomes.set_index("outcome")["value"][["validation", "test"]].tolist() == [
        0.8,
        0.5,
    ]
    assert command("replay coin-flippers --out out")[1].startswith(str(story))
    assert Path("out/run-typical.png").exists()


@pytest.mark.parametrize("experiment", [Single, Logged])
def test_code_of_unknown_cost_has_a_typical_run_among_a_few_on_any_machine(experiment, request):
    told = str(selbias.replay(experiment))
    assert "Of the first 8 runs" in told
    assert calls()[1] <= 12
    request.getfixturevalue("slow_clock")
    assert str(selbias.replay(experiment)) == told


def test_a_named_run_is_set_among_a_thousand_quick_ones(monkeypatch):
    monkeypatch.setattr("selbias.figure_tables.perf_counter", lambda: 0)
    assert "Of 1,000 runs" in str(selbias.replay(Single, run=500))


@pytest.mark.usefixtures("slow_clock")
def test_a_named_slow_run_waits_for_no_others():
    story = selbias.replay(Single, run=500)
    assert calls()[1] == 1
    assert f"Its x is {story.outcomes['value'][0]:.3g}.\n" in str(story)
    assert selbias.replay("coin-flippers", run=3).plot()


def test_a_study_sets_its_replay_of_slow_runs_among_a_few():
    write(
        "mine.py",
        """
        from tests.toys import Single
        class Mine(Single):
            def explain(self, rng, runs, run):
                return {"scores": ("One model.", {"model": [1], "train": [1], "winner": [True]})}
        """,
    )
    write("study.toml", 'experiment = "mine.py:Mine"\nruns = 20\n[[figure]]\nkind = "replay"')
    outcomes = selbias.run("study.toml").tables["run-0-outcomes"]
    assert set(outcomes["among"]) == {8}


def test_a_replay_with_no_picture_says_so(command):
    write("dice.py", "from tests.toys import Dice\nclass Mine(Dice): ...")
    code, printed = command("replay dice.py:Mine")
    assert (code, printed.splitlines()[-1]) == (0, "Mine has no picture of a run.")
    assert "no picture" in selbias.replay(Dice)._repr_html_()
    assert "no picture" not in str(selbias.replay("coin-flippers"))
