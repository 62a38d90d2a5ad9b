"""Convergence curves and histograms draw the runs that were made."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import selbias
from tests.plots.looking import bars, mark, only_axes, words
from tests.toys import Dice, drawing, write

PATHS = """
    experiment = "coin-flippers"
    runs = 10_050
    [[figure]]
    kind = "convergence"
    runs = 100
    paths = 150
    """


def test_a_convergence_curve_is_the_running_mean_in_its_interval():
    result = selbias.run(Dice, runs=500, keep_runs=True)
    axes = only_axes(result, kind="convergence")
    runs, means = mark(axes, "value:").get_data()
    assert runs[-1] == 500
    assert_allclose(means, result.runs["best"].cumsum().to_numpy()[runs.astype(int) - 1] / runs)
    (band,) = mark(axes, "interval:").get_paths()
    at_the_end = band.vertices[band.vertices[:, 0] == 500, 1]
    assert_allclose(
        [at_the_end.min(), at_the_end.max()], result.summary.loc[0, ["low", "high"]].astype(float)
    )


def test_a_histogram_speaks_of_outliers_only_if_it_leaves_some_out():
    cauchy = drawing(lambda rng, n: rng.standard_cauchy(n))
    for kind, omits_some in ((Dice, False), (cauchy, True)):
        axes = only_axes(selbias.run(kind, runs=1000), kind="distribution")
        assert ("outliers" in words(axes.figure)) == omits_some


def test_paths_are_the_studys_later_runs_and_mostly_end_in_the_funnel():
    write("study.toml", PATHS)
    result = selbias.run("study.toml", keep_runs=True)
    axes = only_axes(result)
    ends = np.array(mark(axes, "paths:test").get_segments())[:, -1]
    stretches = result.runs["test"].to_numpy()[:10_000].reshape(100, 100).mean(axis=1)
    assert_allclose(ends, np.c_[np.full(99, 100), stretches[1:]])
    funnel = mark(axes, "interval:test").get_paths()[0].vertices
    # Ten fair flips have a standard deviation of 0.158, which these runs know to 0.7%.
    assert funnel[funnel[:, 0] == 100, 1].max() - 0.5 == pytest.approx(1.96 * 0.0158, rel=0.03)
    assert "test 0.500" in words(axes.figure)
    assert "gap 0.29" in words(axes.figure)
    assert "100 independent repeats of 100 runs" in words(axes.figure)


def test_a_running_median_says_so():
    result = selbias.run(selbias.Polynomial(design="random"), runs=2000)
    shown = words(only_axes(result, kind="convergence").figure)
    assert all(f"{name} (median)" in shown for name in ("validation", "test"))
    assert "gap" not in shown


def test_heavy_tails_in_one_cell_hide_no_other_cells_curve():
    result = selbias.run("polynomial", sweep={"design": ["grid", "random"]}, runs=2000)
    axes = only_axes(result, kind="convergence", outcomes="truth")
    tame, wild = result.summary.query("outcome == 'truth'").itertuples()
    ends = [line.get_ydata()[-1] for line in axes.lines]
    assert ends == pytest.approx([tame.mean, wild.median])


@pytest.mark.parametrize("root", [False, True])
def test_the_dashes_and_the_funnel_are_centred_on_the_exact_value(root):
    result = selbias.run("coin-flippers", runs=200)
    axes = only_axes(result, kind="convergence", outcomes="test", root=root)
    sd = result.wide("sd")["test"].item()
    exact, error = 0.5, sd / np.sqrt(200)
    if root:  # By the delta method.
        exact, error = np.sqrt(exact), error / (2 * np.sqrt(result.wide()["test"].item()))
    assert mark(axes, "exact:").get_ydata()[0] == pytest.approx(exact)
    funnel = mark(axes, "interval:").get_paths()[0].vertices
    at_the_end = funnel[funnel[:, 0] == 200, 1]
    ends = exact - 1.96 * error, exact + 1.96 * error
    assert (at_the_end.min(), at_the_end.max()) == pytest.approx(ends, rel=1e-5)


@pytest.mark.parametrize("out", [None, "out"])
def test_any_cell_of_a_wide_sweep_has_a_histogram_if_its_runs_were_kept(out):
    options = {"sweep": {"n_dice": range(1, 9)}, "runs": 300, "figures": False}
    result = selbias.run(Dice, **options, keep_runs=True, out=out)
    axes = only_axes(result, kind="distribution", where={"n_dice": 2})
    shares = result.runs.query("cell == 1")["best"].value_counts(normalize=True).sort_index()
    left, width, height = bars(axes, "")
    assert_allclose(np.c_[left + width / 2, height], np.c_[shares.index, shares])
    with pytest.raises(selbias.InputError, match="keep_runs=True"):
        selbias.plot(selbias.run(Dice, **options), kind="distribution", where={"n_dice": 2})


def test_bars_are_the_shares_of_the_runs():
    result = selbias.run("coin-flippers", runs=2000, keep_runs=True)
    axes = only_axes(result, kind="distribution", outcomes="gap")
    left, width, height = bars(axes, "")
    shares = result.runs["gap"].round(6).value_counts(normalize=True).sort_index()
    assert_allclose(left + width / 2, shares.index, atol=1e-9)
    assert_allclose(height, shares)
    assert_array_equal(mark(axes, "value:").get_xdata(), 2 * [result.wide()["gap"][0]])


def test_series_with_the_same_values_stand_side_by_side():
    axes = only_axes(selbias.run("coin-flippers", runs=500), kind="distribution")
    (first, width, _), (second, *_) = (bars(axes, name) for name in ("validation", "test"))
    assert np.abs(first[:, None] - second).min() == pytest.approx(width[0])


def test_values_too_close_to_tell_apart_share_a_bar_and_lose_no_runs():
    close = drawing(lambda rng, runs: rng.choice([0, 1e-3, 1e-2, 10], runs))
    _, width, height = bars(only_axes(selbias.run(close, runs=200), kind="distribution"), "")
    assert (len(width), width @ height) == (2, pytest.approx(1))


@pytest.mark.parametrize("n_test", [10, 13, 1000, 10**7])
def test_every_series_has_bars_that_can_be_seen(n_test):
    result = selbias.run(selbias.CoinFlippers(n_test=n_test), runs=1000)
    outcomes = ["validation", "test", "truth"]
    axes = only_axes(result, kind="distribution", outcomes=outcomes)
    for name in outcomes:
        _, width, height = bars(axes, name)
        assert width.sum() > np.ptp(axes.get_xlim()) / 400
        assert height.max() > axes.get_ylim()[1] / 12


def test_bars_of_unlike_widths_have_the_area_of_their_share():
    result = selbias.run(selbias.CoinFlippers(n_test=200), runs=2000)
    axes = only_axes(result, kind="distribution")
    for name in ("validation", "test"):
        _, width, height = bars(axes, name)
        assert width @ height == pytest.approx(1, abs=0.005)


@pytest.mark.parametrize(
    "draw",
    [lambda rng, runs: np.full(runs, 2.0), lambda rng, runs: rng.choice([0, 1e-3, 1e3], runs)],
)
def test_odd_values_still_make_a_histogram(draw):
    axes = only_axes(selbias.run(drawing(draw), runs=200), kind="distribution")
    assert bars(axes, "")[2].sum() > 0
    assert bars(axes, "")[1].min() > np.ptp(axes.get_xlim()) / 400
