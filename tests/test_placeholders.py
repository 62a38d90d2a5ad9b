"""A study's texts quote its own parameters and results."""

import json
import shutil
from pathlib import Path

import pytest

import selbias
from selbias.errors import InputError, RunError
from selbias.lecture.gallery import advice, gallery
from tests.toys import calls, write

COINS = 'experiment = "coin-flippers"\n'
SWEPT = f"{COINS}sweep.n_models = [1, 20, 1000]\n"
DEGREES = 'experiment = "polynomial"\nparameters.n_train = 10\n'
GROUPED = """experiment = "cross-validation"
parameters.schemes = ["holdout", "kfold"]
sweep."problem.noise" = [0.125, 2]
"""


def run(settings, title, more="", **options):
    write("study.toml", f"runs = 200\ntitle = {json.dumps(title)}\n{settings}{more}")
    return selbias.run("study.toml", **options)


@pytest.mark.parametrize(("n_models", "looks"), [(20, "79%"), (100, "88%")])
def test_an_edited_study_says_what_it_found(n_models, looks):
    text = "The best of {{ n_models }} looks {{ validation | percent }} accurate"
    keys = ("title", "question", "caption", "advice")
    figure = "".join(f'{key} = "{key}: {text}"\n' for key in keys)
    write(
        "study.toml",
        f'{COINS}title = "{text}"\nruns = 20_000\nparameters.n_models = {n_models}\n'
        f'[[figure]]\nkind = "convergence"\nlecture = 1\n{figure}',
    )
    selbias.run("study.toml", out="figures/one", figures=False)
    result, filled = selbias.load("figures/one"), f"The best of {n_models} looks {looks} accurate"
    assert repr(result).startswith(f"{filled}\n")
    assert selbias.plot(result)[0].get_suptitle() == f"title: {filled}"
    assert all(f"{key}: {filled}" in gallery(Path("figures")) for key in keys)
    assert advice([result]) == [f"advice: {filled}"]


@pytest.mark.parametrize(
    ("settings", "title", "filled"),
    [
        (SWEPT, "{{ n_models }}; {{ n_models | max }}; {{ runs }}", "1, 20 and 1,000; 1,000; 200"),
        (SWEPT, "{{ argmin('optimism') }} {{ argmax('optimism') + 1 }}", "1 1,001"),
        (SWEPT, "{{ median('validation', n_models=20) }}", "0.800"),
        (DEGREES, "{{ argmin('truth_by_degree') + 0 }}", "3"),
        (GROUPED, "{{ problem }} {{ problem.noise | min }}", "linear 0.125"),
        (COINS, "{{ truth | percent(1) }} {{ (truth / 7) | digits(2) }}", "50.0% 0.071"),
        (COINS, "{{ '{{' }} {% a %} {#1} $x_{1}$ <b> }}", "{{ {% a %} {#1} $x_{1}$ <b> }}"),
    ],
)
def test_placeholders(settings, title, filled):
    assert run(settings, title).about.title == filled


def test_one_cell_and_level_is_picked():
    result = run(GROUPED, "{{ mean('estimate', problem_noise=2, level='kfold') | digits(8) }}")
    rows = result.summary.query("outcome == 'estimate' and level == 'kfold' and cell == 1")
    assert float(result.about.title) == pytest.approx(rows["mean"].item(), rel=1e-7)


@pytest.mark.parametrize(
    ("title", "message"),
    [
        ("{{ scal }}", "Unknown name 'scal'. Did you mean 'scale'?"),
        ("{{ 1 if scale else typo }}", "Unknown name 'typo'"),
        ("{{ x }}", r'a value for each scale. Pick one, as in mean\("x", scale=1.0\)'),
        ("{{ mean('y', scale=1) }}", "Unknown outcome 'y'"),
        ("{{ mean('x', scale=3) }}", "scale=3, which no row has. Choose from: 1, 2."),
        ("{{ mean('x', size=3) }}", "Unknown dimension 'size'"),
        ("{{ mean('power', scale=1, level=4) }}", "level=4, which no row has. Choose from: 2, 3."),
        ("{{ argmin('power') }}", "has scale and level"),
        ("{{ mean }}", "needs an outcome"),
        ("{{ scale | per_cent }}", "No filter named 'per_cent'"),
        ("{{ scale | percent }}", "cannot fill"),
        ("{{ scale.size }}", "no attribute 'size'"),
        ("{{ scale }", "cannot fill"),
        ("{{ '{a}'.format() }}", "cannot fill"),
        ("{{ mean.__class__ }}", "unsafe"),
    ],
)
def test_a_mistake_is_refused_before_the_study_runs(title, message):
    write("mine.py", "from tests.toys import Single\nclass Mine(Single): ...")
    with pytest.raises(InputError, match=message):
        run('experiment = "mine.py:Mine"\nsweep.scale = [1, 2]\n', title)
    assert calls()[1] <= 2


def test_code_that_always_raises_is_reported_as_such():
    write(
        "mine.py",
        """
        import selbias
        class Mine(selbias.Experiment):
            def simulate_one(self, rng):
                raise KeyError("mislaid")
        """,
    )
    with pytest.raises(RunError, match="mislaid"):
        run('experiment = "mine.py:Mine"\n', "{{ x }}")


def test_an_override_leaves_out_texts_with_placeholders():
    quote = "{{ mean('test', n_models=20) }}"
    figure = f'[[figure]]\nkind = "sweep"\nquestion = "{quote}"\nnote = "{quote}"'
    run(SWEPT, quote, figure, sweep={"n_models": [2, 3]}, out="figures/one", figures=False)
    assert "{{" not in Path("figures/one/study.json").read_text() + gallery(Path("figures"))


@pytest.mark.parametrize("release", ["format-1", "format-1-from-0.2.0"])
def test_braces_in_a_stored_title_are_text(release):
    shutil.copytree(Path(__file__).parent / "results" / release, "old")
    stored, title = Path("old/study.json"), "{{ nothing }} and {{ n_train }} {%"
    about = json.loads(stored.read_text("utf-8")) | {"title": title, "overridden": False}
    stored.write_text(json.dumps(about))
    result = selbias.load("old")
    assert repr(result).startswith(title)
    assert selbias.plot(result)[0].get_suptitle() == title
