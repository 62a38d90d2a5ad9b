"""One run: its story, its picture, and where it stands."""

from itertools import count, pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import selbias
from selbias.figure_tables import most_typical, standings
from selbias.validation.splits import fold_edges, inner_edges
from tests.plots.looking import assert_legible, bars, mark, marks, ticks, words
from tests.toys import Dice, write


@pytest.fixture(autouse=True)
def _slow_clock(monkeypatch):
    """A numbered run is ranked among no others, however busy the machine is."""
    monkeypatch.setattr("selbias.figure_tables.perf_counter", count(step=60).__next__)


def values(story):
    return story.outcomes.set_index(["outcome", "level"])["value"]


def is_a_number(text):
    return text[0].isdigit()


def stretches(axes, role):
    """Where each block of a role starts and stops, among the rows of the sample."""
    paths = mark(axes, f"rows:{role}").get_paths()
    return [(path.vertices[:, 0].min(), path.vertices[:, 0].max()) for path in paths]


@pytest.mark.parametrize("n_models", [1, 20, 5000])
def test_the_picture_has_the_scores_the_winner_and_its_test_score(n_models):
    story = selbias.replay("coin-flippers", parameters={"n_models": n_models}, run=3)
    (axes,) = story.plot()[0].axes
    best = values(story)["validation", "overall"]
    assert bars(axes, "the winner, on validation")[2] == [best]
    assert bars(axes, "the winner, on test")[2] == [values(story)["test", "overall"]]
    if n_models > 1:
        others = bars(axes, "on validation")[2]
        assert len(others) == min(n_models, 60) - 1
        assert others.max() <= best


@pytest.mark.parametrize("run", range(4))
def test_a_polynomials_winner_is_drawn_with_its_errors(run):
    story = selbias.replay("polynomial", run=run)
    (figure,) = story.plot(where={"level": [0, 9]})
    (axes,) = [each for each in figure.axes if "winner" in each.get_title("left")]
    assert f"Degree {values(story)['degree', 'overall']:.0f}," in axes.get_title("left")
    x, y = mark(axes, "points:train").get_data()
    error = np.mean((np.interp(x, *mark(axes, "curve:fit").get_data()) - y) ** 2)
    assert error == pytest.approx(values(story)["train", "overall"], rel=0.02)
    printed = [text.get_text() for text in axes.texts]
    scores = values(story)[["validation", "test", "truth"]]
    assert "".join(f"{score:.3f}" for score in scores) in "".join(filter(is_a_number, printed))
    assert len(mark(axes, "points:test").get_xdata()) == 10


def test_folds_rotate_with_their_scores_and_inner_folds_pass_over_them():
    experiment = selbias.CrossValidation(n_samples=62, n_folds=4, schemes=["kfold", "nested"])
    story = selbias.replay(experiment, run=1)
    flat, nested = story.plot()[0].axes
    assert ticks(flat.yaxis) == ["1", "2", "3", "4"]
    edges = fold_edges(62, 4)
    assert stretches(flat, "claim") == stretches(nested, "test") == list(pairwise(edges))
    assert not marks(flat, "rows:choose") + marks(flat, "rows:test") + marks(nested, "rows:claim")
    inner = iter(stretches(nested, "choose"))
    for held_out, its_edges in zip(pairwise(edges), inner_edges(edges, 4), strict=True):
        for simulated in pairwise(its_edges):
            drawn = set(range(*map(int, next(inner))))
            assert drawn ^ set(range(*simulated)) <= set(range(*held_out))
    for axes, scheme in (flat, "kfold"), (nested, "nested"):
        printed = [text.get_text() for text in axes.texts]
        *scores, estimate, truth = (float(each.split()[-1]) for each in printed[-6:])
        expected = [values(story)[name, scheme] for name in ("estimate", "estimate", "truth")]
        mean = np.average(scores, weights=np.diff(edges))
        assert_allclose([mean, estimate, truth], expected, atol=0.005)
    assert [text.get_text() for text in flat.texts[1:5]] == 4 * [
        f"{values(story)['size', 'kfold']:.0f}"
    ]


def test_with_one_candidate_no_fold_is_drawn_as_choosing():
    parameters = {"problem.min_variables": 10, "schemes": ["kfold", "nested"]}
    (figure,) = selbias.replay("cross-validation", parameters=parameters, run=0).plot()
    roles = [[each.get_gid() for each in axes.collections] for axes in figure.axes]
    assert roles == 2 * [["rows:train", "rows:test"]]


def test_only_screening_outside_the_folds_lets_held_out_rows_choose():
    story = selbias.replay("feature-screening", parameters={"n_features": 300}, run=0)
    outside, inside = story.plot()[0].axes
    folds = list(pairwise(range(0, 51, 10)))
    assert stretches(outside, "claim") == stretches(inside, "test") == folds
    on_top = [axes.collections[-1].get_gid() for axes in (outside, inside)]
    assert on_top == ["rows:choose", "rows:test"]
    for axes, level in (outside, "outside"), (inside, "inside"):
        scores = [float(text.get_text()) for text in axes.texts[1:6]]
        assert np.mean(scores) == pytest.approx(values(story)["estimate", level])


@pytest.mark.parametrize("style", ["paper", "slide"])
def test_of_many_folds_some_are_drawn_legibly(style):
    experiment = selbias.CrossValidation(n_samples=30, n_folds=30, schemes=["kfold", "nested"])
    (figure,) = selbias.replay(experiment, run=0).plot(style=style)
    assert_legible(figure)
    assert "10 of 30 folds are shown." in words(figure)


def test_the_points_of_a_marked_subject_share_its_offset():
    parameters = {"cause": "groups", "strength": 0.999999, "function": "flat"}
    (axes,) = selbias.replay("mismatch", parameters=parameters, run=0).plot()[0].axes
    x, y = mark(axes, "points:train").get_data()
    assert [text.get_text() for text in axes.texts] == [f"subject {n}" for n in range(1, 6)]
    bands = [abs(x - text.xy[0]) < 0.1001 for text in axes.texts]
    assert [band.sum() for band in bands] == [6] * 5
    assert max(np.ptp(y[band]) for band in bands) < 0.01 < np.ptp(y)


def test_many_fits_lie_around_their_mean():
    (figure,) = selbias.replay("bias-variance").plot(where={"level": 3})
    (axes,) = figure.axes
    fits = np.array(mark(axes, "curves").get_segments())
    assert len(fits) == 20
    assert_allclose(fits.mean(axis=0), mark(axes, "curve:mean").get_xydata(), atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_the_typical_run_has_the_median_scores_and_can_be_asked_for_by_number(seed):
    story = selbias.replay("coin-flippers", run="typical", seed=seed)
    assert list(values(story)[["validation", "test"]]) == [0.8, 0.5]
    assert f"Run {story.run:,} of" in str(story)
    assert_array_equal(
        values(selbias.replay("coin-flippers", run=story.run, seed=seed)), values(story)
    )


def test_a_run_is_set_among_the_runs_of_its_study(monkeypatch):
    monkeypatch.setattr("selbias.figure_tables.perf_counter", lambda: 0)
    gaps = selbias.run("coin-flippers", runs=1000, keep_runs=True).runs["gap"].round(6)
    story = selbias.replay("coin-flippers", run=2)
    sentence = f"{(gaps < gaps[2]).mean():.0%} have less and {(gaps > gaps[2]).mean():.0%} more"
    assert sentence in str(story)
    assert sentence in words(story.plot()[0])


def test_rounding_makes_no_rank_and_a_failed_run_is_not_typical():
    runs = pd.DataFrame({("a", ""): [0.3, 0.1 + 0.2, 0.3, 0, 1], ("b", ""): [np.nan, 2, 9, 1, 2]})
    assert most_typical(runs) == 1
    first = standings(runs.iloc[1], runs).iloc[0]
    assert (first["lower"], first["higher"]) == (0.2, 0.2)


def test_a_study_stores_what_its_replay_figure_needs():
    write(
        "study.toml",
        'experiment = "coin-flippers"\nruns = 9\n[[figure]]\nkind = "replay"\nrun = "typical"',
    )
    selbias.run("study.toml", out="out", figures=False)
    told = selbias.replay("coin-flippers", run="typical").plot()
    assert words(selbias.plot(selbias.load("out"))[0]) == words(told[0])


def test_a_run_that_was_stored_without_its_outcomes_still_draws():
    write("study.toml", 'experiment = "polynomial"\nruns = 10\n[[figure]]\nkind = "replay"')
    result = selbias.run("study.toml")
    del result.tables["run-0-outcomes"], result.tables["run-0-scores"]  # As release 0.1.0 did.
    assert "Run 0, seed 0." in words(selbias.plot(result)[0])


def test_one_run_makes_no_other_kind_of_figure():
    with pytest.raises(selbias.InputError, match="For a sweep figure, run the study"):
        selbias.replay("coin-flippers").plot(kind="sweep")


def test_a_notebook_shows_the_picture_if_there_is_one():
    assert "<img" in selbias.replay("coin-flippers")._repr_html_()
    assert "Its best is" in selbias.replay(Dice)._repr_html_()
    with pytest.raises(selbias.InputError, match="no picture"):
        selbias.replay(Dice).plot()
    assert not any(Path().iterdir())


def test_the_command_draws_the_run(command):
    code, printed = command("replay coin-flippers --run typical --out out")
    assert (code, printed.split()[-1]) == (0, "out/run-typical.png")
    assert command("plot out --format svg") == (0, "out/run-typical.svg\n")
    assert '"typical"' in command("replay coin-flippers --run usual")[1]
