import os
import select
import subprocess
import sys
from pathlib import Path

import pytest

import selbias
from selbias.study.catalogue import built_in
from selbias.study.study import Study
from tests.toys import assert_same, write


@pytest.mark.parametrize("name", built_in())
def test_every_experiment_is_listed_runs_draws_and_replays(name, command):
    assert name in command("list")[1]
    page = command(f"list {name}")[1]
    assert all(word in page for word in [*built_in()[name].names(), *built_in()[name].outcomes])

    write("study.toml", command(f"new {name}")[1])
    assert Study("study.toml").experiments[0].settings() == built_in()[name]().settings()

    code, printed = command(f"run {name} --runs 40 --out out")
    assert code == 0, printed
    assert set(selbias.load("out").summary.outcome) <= set(built_in()[name].outcomes)
    assert any(Path("out").glob("*.png"))
    assert command(f"replay {name} --run 3")[0] == 0


def test_the_command_gives_the_numbers_of_python(command):
    options = "--runs 1_000 --seed 3 --out out --no-figures"
    command(f"run Coin-Flippers n_models=2,20 N_TEST=1e2 {options}")
    ours = selbias.run(
        selbias.CoinFlippers(n_test=100), sweep={"n_models": [2, 20]}, runs=1000, seed=3
    )
    assert_same(ours, selbias.load("out"))


def test_precision_and_keep_from_the_command(command):
    options = "--precision validation=0.001 --keep test --out out --no-figures"
    command(f"run coin-flippers --runs 1e6 {options}")
    assert selbias.load("out").summary.runs.max() < 20_000
    assert Path("out/runs.parquet").exists()


def test_plot_redraws_from_the_stored_numbers(command):
    command("run coin-flippers n_models=1,2 --runs 100 --out out --no-figures")
    assert command("plot out --format SVG --style slide") == (0, "out/sweep.svg\n")


def test_a_study_finds_its_experiment_beside_itself(command):
    write("far/dice.py", "from tests.toys import Dice")
    write("far/study.toml", 'experiment = "dice.py:Dice"\nruns = 50')
    assert "best" in command("run far/study.toml --no-figures")[1]


def test_replay_tells_the_twenty_scores_and_draws_the_curves(command):
    story = command("replay coin-flippers --run 7")[1]
    table = story.split("\n\n")[1].splitlines()[2:]
    assert len(table) == 20
    assert f"wins with {10 * max(float(line.split()[1]) for line in table):.0f} right" in story
    assert "is best on validation" in command("replay polynomial --run 7")[1]
    assert Path("results/polynomial_run=7/run-7.png").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run coin-flipers", "Did you mean 'coin-flippers'?"),
        ("run coin-flippers n_model=2", "Did you mean 'n_models'?"),
        ("run coin-flippers n_models=0", "n_models=0: should be greater than or equal to 1"),
        ("run coin-flippers n_models=2.5", "n_models=2.5: should be a valid integer"),
        ("run coin-flippers n_models=1e9", "less than or equal to 1000000"),
        ("run coin-flippers n_models", "Write NAME=VALUE"),
        ("run coin-flippers n_models=1 n_models=2", "given twice"),
        ("run coin-flippers n_models=9:1", "does not rise"),
        ("run coin-flippers n_models=1:1e9", "over 100,000 values"),
        ("run coin-flippers n_models=1:1000 n_test=1:1000", "1,000,000 cells"),
        ("run coin-flippers spread=0.6", "below 0.5"),
        ("run coin-flippers accuracy=1 spread=0.1", "Use 0."),
        ("run coin-flippers accuracy=nan", "finite"),
        ("run coin-flippers --runs many", "runs=many"),
        ("run coin-flippers --runs 1e15", "less than or equal to"),
        ("run coin-flippers --seed -1", "seed=-1"),
        ("run coin-flippers --workers 0", "workers=0"),
        ("run coin-flippers --format gif", "'png', 'svg' or 'pdf'"),
        ("run coin-flippers --precision 0", "precision=0: should be greater than 0"),
        ("run coin-flippers --precision test=-1", "greater than 0"),
        ("run coin-flippers --precision tset=1", "Did you mean 'test'?"),
        ("run coin-flippers --out broken.toml/below", "Cannot write to"),
        ("run polynomial n_train=5", "needs 10 training points"),
        ("run polynomial n_train=10 metric=log_likelihood", "interpolates"),
        ("run polynomial design=even", "'grid' or 'random'"),
        ("run cross-validation problem=cubic", "linear, polynomial"),
        ("run cross-validation problem.noise=-1", "problem.noise=-1"),
        ("run broken.toml", "broken.toml is not valid TOML"),
        ("run figure.toml", "Did you mean 'validation'?"),
        ("run where.toml", "n_models=7, which no row has"),
        ("run replay.toml", "no curves to draw"),
        ("run absent.toml", "There is no study file"),
        ("run absent.py:Dice", "There is no file"),
        ("replay coin-flippers n_models=1,2", "needs one cell"),
        ("plot nowhere", "holds no result"),
    ],
)
def test_a_mistake_gets_a_short_message_before_any_work(line, message, command):
    write("broken.toml", "experiment = coin-flippers")
    write(
        "figure.toml",
        'experiment = "coin-flippers"\n[[figure]]\nkind = "sweep"\noutcomes = ["valid"]',
    )
    endless = 'experiment = "coin-flippers"\nruns = 1e12\n[[figure]]\n'
    write("where.toml", endless + 'kind = "sweep"\nwhere.n_models = 7')
    write("replay.toml", endless.replace("coin-flippers", "split-sizes") + 'kind = "replay"')
    code, printed = command(line)
    assert code != 0
    assert message in printed
    assert len(printed) < 300
    assert not any(Path().rglob("summary.csv"))


def test_help_imports_nothing_heavy():
    line = [sys.executable, "-X", "importtime", "-m", "selbias", "--help"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    assert "replay" in done.stdout
    assert not [name for name in ("matplotlib", "pandas", "scipy", "numpy") if name in done.stderr]


def test_the_version_is_printed(command):
    assert command("--version") == (0, f"selbias {selbias.__version__}\n")


def test_a_terminal_shows_progress_before_the_first_batch_ends():
    write(
        "waiting.py",
        """\
        import os, time, selbias
        class Waiting(selbias.Experiment):
            def simulate(self, rng, runs):
                while not os.path.exists("go"):
                    time.sleep(0.05)
                return {"x": rng.random(runs)}
        """,
    )
    screen, terminal = os.openpty()
    line = [sys.executable, "-m", "selbias", "run", "waiting.py", "--runs", "4", "--no-figures"]
    with subprocess.Popen(line, stdout=terminal, stderr=terminal):
        shown = b""
        while b"Simulating" not in shown and select.select([screen], [], [], 60)[0]:
            shown += os.read(screen, 1024)
        Path("go").touch()
    os.close(screen)
    os.close(terminal)
    assert b"Simulating" in shown


def test_the_advice_after_stopping_a_fresh_start_can_be_followed(command):
    write(
        "mine.py",
        """\
        import selbias
        class Mine(selbias.Experiment):
            def simulate_one(self, rng): raise KeyboardInterrupt
        """,
    )
    assert "with --resume in place of --fresh" in command("run mine.py --fresh")[1]


def test_a_new_study_suggests_a_sweep_of_different_values(command):
    assert "# n_train = [15, 30, 60]" in command("new polynomial")[1]
