"""Which figures a result gets, and how they sit on a page."""

from pathlib import Path

import matplotlib
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread
from numpy.testing import assert_array_equal

import selbias
from selbias.lecture.gallery import lecture
from selbias.plots.figures import figure_writers
from tests.plots.looking import assert_legible, mark, words
from tests.toys import Dice, Logged, write

TITLE = r"Costs $5 or $\frac{6}; <b>*Точность*</b> [a](b) | _c_"
STUDY = f"""\
    title = '{TITLE}'
    experiment = "coin-flippers"
    runs = 500
    [sweep]
    n_models = [1, 2, 20]
    n_validation = [10, 100]
    [[figure]]
    kind = "sweep"
    outcomes = ["optimism"]
    x = "n_models"
    where = {{ n_validation = 100 }}
    """
FIGURES = Path(__file__).parents[2] / "figures"


@pytest.fixture(scope="module")
def swept():
    return selbias.run("coin-flippers", sweep={"n_models": [1, 10, 100, 1000]}, runs=200)


def test_a_title_is_plain_text_and_only_at_the_studys_own_settings():
    write("study.toml", STUDY)
    selbias.run("study.toml", out="out", format="svg")
    assert r"Costs $5 or $\frac{6}" in Path("out/sweep.svg").read_text("utf-8")
    for name, value in (("n_validation", 7), ("n_models", 3)):
        (figure,) = selbias.plot(selbias.run("study.toml", parameters={name: value}))
        assert figure.get_suptitle().startswith(f"coin-flippers with {name}={value}: means")


def test_a_changed_setting_is_stated_even_without_the_title():
    result = selbias.run("coin-flippers", parameters={"n_models": 120}, runs=100)
    for figure in selbias.plot(result, title=""):
        assert "Number of models: 120." in words(figure)


@pytest.mark.parametrize(
    ("experiment", "sweep", "count"),
    [
        (Dice, {}, 2),
        (Logged, {}, 3),
        (Logged, {"scale": [1, 2]}, 1),
        ("polynomial", {"design": ["grid", "random"], "function": ["sine", "step"]}, 1),
        ("polynomial", {"n_train": [4, 8, 16], "max_degree": [1, 5, 9]}, 2),  # A grid with holes.
        ("coin-flippers", {"n_models": "1:12", "n_test": "1:3", "n_validation": "1:8"}, 3),
    ],
)
def test_the_shape_of_a_result_picks_a_few_readable_figures(experiment, sweep, count):
    before = dict(matplotlib.rcParams.items()) | {"backend": None}
    figures = selbias.plot(selbias.run(experiment, sweep=sweep, runs=50, skip_invalid=True))
    assert len(figures) == count
    for figure in figures:
        assert_legible(figure)
    assert dict(matplotlib.rcParams.items()) | {"backend": None} == before


def test_the_lectures_figures_are_legible_on_a_slide_and_in_a_column():
    figures = lecture(selbias.load(path.parent) for path in FIGURES.glob("*/study.json"))
    assert len(figures) > 7
    for result, name in figures:
        (slide,) = selbias.plot(result, name=name, style="slide")
        assert slide.get_figwidth() / slide.get_figheight() == pytest.approx(16 / 9)
        assert_legible(slide)
        assert_legible(selbias.plot(result, name=name, size=(3.4, 2.6), title="")[0])


def test_the_title_and_the_note_can_be_left_out(swept):
    (figure,) = selbias.plot(swept, size=(3.4, 2.4), title="", note="")
    assert tuple(figure.get_size_inches()) == (3.4, 2.4)
    assert not figure.texts
    assert_legible(figure)


def test_a_figure_keeps_its_style_when_its_user_saves_it(swept):
    (figure,) = selbias.plot(swept)
    figure_writers(swept, "png", "paper")["sweep.png"](Path("ours.png"))
    with matplotlib.rc_context({"font.size": 30, "font.family": "serif", "pdf.fonttype": 3}):
        figure.savefig("theirs.png")
        figure.savefig("theirs.pdf")
    assert_array_equal(imread("theirs.png"), imread("ours.png"))
    assert b"/Type3" not in Path("theirs.pdf").read_bytes()


def test_a_figure_goes_on_its_users_axes_and_leaves_their_others_alone(swept):
    theirs = Figure(figsize=(9, 4), layout="constrained")
    left, right = theirs.subplots(1, 2)
    assert selbias.plot(swept, kind="sweep", ax=right, title=TITLE) == [theirs]
    assert_array_equal(mark(right, "value:test").get_ydata(), swept.wide()["test"])
    assert not any([left.has_data(), theirs.texts, theirs.legends])
    assert_legible(theirs)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kind": "sweep", "panels": "n_models", "ax": Figure().subplots()}, "4 panel"),
        ({"ax": Figure().subplots(), "size": (3, 3)}, "own size"),
        ({"ax": Figure()}, "takes Matplotlib axes"),
        ({"size": 3.4}, "a width and a height"),
        ({"size": (0, 2)}, "1.5 to 60 inches"),
        ({"name": "swep"}, "Did you mean 'sweep'"),
        ({"kind": "difference"}, "needs `outcomes`"),
        ({"kind": "convergence", "paths": 5}, "their length"),
        ({"kind": "replay"}, "no picture of run 0"),
        ({"kind": "sweep", "panels": ["level", "outcome", "n_models"]}, "at most 2"),
    ],
)
def test_mistakes_are_named(swept, settings, message):
    with pytest.raises(selbias.InputError, match=message):
        selbias.plot(swept, **settings)


def test_a_notebook_shows_the_pictures_and_each_alone():
    figures = selbias.plot(selbias.run(Dice, runs=10))
    assert figures._repr_html_().count("<img") == 2
    assert figures[0]._repr_png_()[0].startswith(b"\x89PNG")


def test_a_sweep_needs_only_the_summary():
    write("study.toml", STUDY)
    result = selbias.run("study.toml")
    for name in result.tables.keys() - {"summary"}:
        del result.tables[name]
    figure_writers(result, "svg", "slide")["sweep.svg"](Path("a.svg"))
    assert "Number of models" in Path("a.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("study", "changes"),
    [
        ("lecture", {"n_models": 3}),
        ("choosing", {"select_on": "test", "metric": "log_likelihood"}),
        ("one-standard-error", {"schemes": ["holdout"], "problem.effect": 1}),
        ("polynomial", {"max_degree": 0}),
    ],
)
def test_a_study_still_draws_when_what_its_figures_name_is_overridden(study, changes):
    result = selbias.run(
        FIGURES.with_name("simulations") / f"{study}.toml", parameters=changes, runs=40
    )
    assert len(selbias.plot(result)) == len(result.about.figures)


def test_a_named_line_outlasts_more_runs_but_not_another_setting():
    study = FIGURES.with_name("simulations") / "bias-variance.toml"
    for changes, is_kept in (({}, True), ({"noise": 1}, False)):
        (figure,) = selbias.plot(selbias.run(study, parameters=changes, runs=40), name="parts")
        assert ("noise" in [text.get_text() for text in figure.axes[0].texts]) == is_kept
