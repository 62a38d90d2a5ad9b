"""Lines, rows of dots and heat maps draw the numbers that they claim to."""

import numpy as np
import pytest
from matplotlib.backend_bases import MouseEvent
from numpy.testing import assert_allclose, assert_array_equal

import selbias
from selbias.plots.style import COLOURS
from tests.plots.looking import drawn_values, mark, marks, only_axes, ticks, words
from tests.toys import Dice


class Noisy(selbias.Experiment):
    centre: float = 1
    version: str = "a"

    def simulate(self, rng, runs):
        x = self.centre + rng.standard_normal(runs) / 10
        return {"squared_error": x**2, "x": x, "sometimes": np.where(x > self.centre, x, np.nan)}


class Versions(selbias.Experiment):
    def simulate(self, rng, runs):
        return {"x": {level: rng.random(runs) for level in ("3.1", "3.9", "3.10")}}


def test_dots_bars_and_line_are_the_means_their_intervals_and_the_theory():
    result = selbias.run("coin-flippers", sweep={"n_models": [20, 1, 2]}, runs=500)
    axes = only_axes(result, kind="sweep")
    for outcome in ("validation", "test"):
        rows = result.summary[result.summary["outcome"] == outcome].sort_values("n_models")
        assert_array_equal(mark(axes, f"value:{outcome}").get_xydata(), rows[["n_models", "mean"]])
        assert_array_equal(mark(axes, f"exact:{outcome}").get_ydata(), rows["exact"])
        ends = np.array(mark(axes, f"interval:{outcome}").get_segments())[..., 1]
        assert_array_equal(ends, rows[["low", "high"]])
        assert_array_equal(mark(axes, f"caps:{outcome}").get_ydata(), ends.T.ravel())


def test_each_name_stands_at_the_end_of_its_curve():
    sweep = {"n_models": [1, 5, 50], "n_validation": [10, 100]}
    axes = only_axes(
        selbias.run("coin-flippers", sweep=sweep, runs=300), kind="sweep", outcomes="gap"
    )
    for name in ("10", "100"):
        (label,) = [text for text in axes.texts if text.get_text() == name]
        end = axes.transData.transform(mark(axes, f"value:{name}").get_xydata()[-1])
        assert abs(axes.transAxes.transform(label.xy)[1] - end[1]) < 0.06 * axes.bbox.height
        assert label.get_color() == mark(axes, f"value:{name}").get_color()


def test_a_row_shows_the_claim_of_the_set_that_chose_its_truth_and_their_gap():
    sets = ["train", "validation", "test"]
    result = selbias.run("polynomial", sweep={"select_on": sets}, runs=2000)
    axes = only_axes(result, kind="sweep", outcomes=[*sets, "truth"], claim="select_on")
    means = result.wide()
    claims = [means[name][row] for row, name in enumerate(sets)]
    assert_array_equal(mark(axes, "value:claim").get_xydata(), np.c_[claims, range(3)])
    untouched = {row: means[name][row] for row, name in enumerate(["test", "test", "validation"])}
    assert {row: x for x, row in mark(axes, "value:untouched").get_xydata()} == untouched
    assert mark(axes, "value:untouched").get_ms() > 2 * mark(axes, "value:truth").get_ms()
    gaps = np.array(mark(axes, "gap").get_segments())[..., 0]
    assert_array_equal(gaps, np.c_[claims, means["truth"]])
    printed = [float(text.get_text()) for text in axes.texts[1:]]
    assert_allclose(printed, means["optimism"], atol=0.005)


class TwoEstimates(selbias.Experiment):
    """Two estimates of one truth, which has no levels."""

    n: int = 1

    def simulate(self, rng, runs):
        lucky, fair, truth = rng.normal(self.n, size=(3, runs))
        return {"estimate": {"lucky": lucky + 1, "fair": fair}, "truth": truth}

    def claims(self):
        return [selbias.Claim("estimate", "truth", better="higher")]


def means_of(result, outcome, level):
    return list(result.summary.query("outcome == @outcome and level == @level")["mean"])


def test_a_truth_without_levels_is_one_black_line_among_them():
    result = selbias.run(TwoEstimates, sweep={"n": [1, 2, 3]}, runs=50)
    axes, truth = only_axes(result), means_of(result, "truth", "overall")
    for name, colour in {"lucky": "claim", "fair": "test"}.items():
        assert list(mark(axes, f"value:{name}").get_ydata()) == means_of(result, "estimate", name)
        assert mark(axes, f"value:{name}").get_color() == COLOURS[colour]
    assert list(mark(axes, "value:truth").get_ydata()) == truth
    assert mark(axes, "value:truth").get_color() == COLOURS["truth"]
    shaded = set(mark(axes, "gap").get_paths()[0].vertices[:, 1])
    assert shaded == {*truth, *means_of(result, "estimate", "lucky")}


def test_in_one_cell_a_truth_without_levels_stands_beside_each():
    result = selbias.run(TwoEstimates, runs=50)
    (axes,) = selbias.plot(result)[0].axes
    assert ticks(axes.yaxis) == ["lucky", "fair"]
    assert list(mark(axes, "value:truth").get_xdata()) == 2 * means_of(result, "truth", "overall")
    assert "overall" not in words(selbias.plot(result, kind="convergence")[0]).lower()


@pytest.mark.parametrize(("other", "n_truths"), [("nested", 2), ("holdout", 4)])
def test_the_truths_of_levels_are_drawn_once_only_if_they_are_the_same(other, n_truths):
    experiment = selbias.CrossValidation(schemes=["kfold", other])
    result = selbias.run(experiment, sweep={"n_samples": [40, 80]}, runs=50)
    drawn = drawn_values(selbias.plot(result))
    assert len(drawn) == 4 + n_truths
    assert set(drawn) == set(result.summary.query("outcome in ['estimate', 'truth']")["mean"])


def test_the_level_that_made_no_choice_is_blue_though_it_comes_first():
    experiment = selbias.VariableSelection(strategies=["full", "forward"])
    result = selbias.run(experiment, sweep={"n_variables": [3, 5]}, runs=20)
    axes = only_axes(result, kind="sweep", outcomes="optimism")
    assert mark(axes, "value:all variables").get_color() == COLOURS["test"]
    assert mark(axes, "value:forward").get_color() == COLOURS["claim"]


def test_a_sweep_of_bias_and_variance_shows_the_parts_together_by_degree():
    result = selbias.run("bias-variance", sweep={"n_train": [15, 30]}, runs=200)
    (figure,) = selbias.plot(result)
    for axes, (_, cell) in zip(figure.axes, result.summary.groupby("cell"), strict=True):
        for outcome, rows in cell.groupby("outcome"):
            drawn = mark(axes, f"value:{outcome.replace('_', ' ')}").get_xydata()
            assert_array_equal(drawn, np.c_[range(10), rows["mean"]])


def test_a_sweep_of_split_sizes_shows_what_each_part_buys():
    sweep = {"test_fraction": [0.1, 0.3, 0.5], "n_samples": [100, 200, 400]}
    result = selbias.run("split-sizes", sweep=sweep, runs=500)
    parts = result.summary.query("outcome in ['model_variation', 'estimate_variation']")
    assert_allclose(sorted(drawn_values(selbias.plot(result))), sorted(parts["mean"] ** 0.5))


def test_a_difference_is_the_paired_one():
    experiment = selbias.CrossValidation(schemes=["kfold", "loo", "holdout"])
    result = selbias.run(experiment, runs=300, keep_runs=True)
    axes = only_axes(result, kind="difference", outcomes="optimism", baseline="kfold")
    paired = result.compare("optimism", baseline="kfold")
    assert drawn_values([axes.figure]) == list(paired["mean"])
    assert_array_equal(
        np.array(mark(axes, "interval:").get_segments()[0])[:, 0], paired[["low", "high"]].iloc[0]
    )
    assert ticks(axes.yaxis) == ["leave-one-out", "hold-out"]
    assert "difference from k-fold" in axes.get_xlabel()


def test_each_square_of_a_heat_map_lies_at_its_ticks():
    sweep = {"n_models": [20, 1, 5], "n_validation": [100, 10]}
    result = selbias.run("coin-flippers", sweep=sweep, runs=200)
    axes = only_axes(result, kind="heatmap", x="n_models", y="n_validation")
    means = result.wide().set_index(["n_models", "n_validation"])["optimism"]
    printed = {text.get_position(): text.get_text().replace("−", "-") for text in axes.texts}
    assert ticks(axes.xaxis) == ["1", "5", "20"]
    for column, x in enumerate(ticks(axes.xaxis)):
        for row, y in enumerate(ticks(axes.yaxis)):
            pointer = MouseEvent("", axes.figure.canvas, *axes.transData.transform((column, row)))
            assert axes.images[0].get_cursor_data(pointer) == means[int(x), int(y)]
            assert float(printed[column, row]) == round(float(means[int(x), int(y)]), 3)


def test_heat_maps_of_one_outcome_share_their_colours():
    sweep = {"n_models": [2, 20], "n_test": [1, 2], "n_validation": [10, 100]}
    result = selbias.run("coin-flippers", sweep=sweep, runs=100)
    (figure,) = selbias.plot(result, kind="heatmap", panels="n_validation")
    means = result.wide()["optimism"]
    assert [axes.images[0].get_clim() for axes in figure.axes] == [(means.min(), means.max())] * 2


def test_text_that_looks_like_numbers_stays_text():
    versions = ["3.1", "3.9", "3.10"]
    swept = selbias.run(Noisy, sweep={"version": versions}, runs=50)
    assert ticks(only_axes(swept, kind="sweep", outcomes="x").yaxis) == versions
    assert ticks(only_axes(selbias.run(Versions, runs=50)).yaxis) == versions


@pytest.mark.parametrize(
    "values", [[0, 0.001, 0.01, 0.1, 1], [0, 1, 10, 100], [1, 10, 100], [0, 1, 2, 3]]
)
def test_a_parameters_values_are_spread_along_the_axis(values):
    axes = only_axes(
        selbias.run(Noisy, sweep={"centre": values}, runs=50), kind="sweep", outcomes="x"
    )
    places = axes.transData.transform(mark(axes, "value:").get_xydata())[:, 0]
    assert np.diff(places).min() > 0.7 * np.diff(places).max()


def test_a_logarithmic_axis_loses_no_value():
    result = selbias.run(Noisy, sweep={"centre": [-5, 1, 100]}, runs=50)
    axes = only_axes(result, kind="sweep", outcomes="x", log=True)
    dots = axes.transData.transform(mark(axes, "value:").get_xydata())
    assert all(axes.bbox.contains(*dot) for dot in dots)


def test_a_root_changes_the_values_and_their_label():
    result = selbias.run(Noisy, sweep={"centre": [2, 3]}, runs=200)
    axes = only_axes(result, kind="sweep", outcomes="squared_error", root=True)
    assert_allclose(mark(axes, "value:").get_ydata() ** 2, result.wide()["squared_error"])
    ends = np.array(mark(axes, "interval:").get_segments())[..., 1]
    assert_allclose(ends**2, result.summary.query("outcome == 'squared_error'")[["low", "high"]])
    assert axes.get_ylabel() == "Root mean squared error"
    assert (
        only_axes(result, kind="sweep", outcomes="x", root=True).get_ylabel() == "Square root of x"
    )


def test_the_error_of_a_root_follows_from_the_delta_method():
    result = selbias.run(Noisy, runs=200)
    (row,) = result.summary.query("outcome == 'squared_error'").itertuples()
    axes = only_axes(result, kind="heatmap", outcomes="squared_error", root=True)
    assert f"standard error is {row.mcse / (2 * row.mean**0.5):.2g}." in words(axes.figure)


def test_one_heavy_tail_turns_its_whole_axis_to_medians_and_no_other():
    result = selbias.run(selbias.Polynomial(design="random"), runs=2000)
    rows = result.summary.query("outcome == 'truth_by_degree'")
    assert not rows["heavy_tailed"].all()
    axes = only_axes(result, kind="sweep", outcomes="truth_by_degree", note="")
    assert_array_equal(mark(axes, "value:").get_ydata(), rows["median"])
    ends = np.array(mark(axes, "interval:").get_segments())[..., 1]
    assert_array_equal(ends, rows[["median_low", "median_high"]])
    assert "(median)" in axes.get_ylabel()
    (figure,) = selbias.plot(result, kind="sweep", outcomes=["degree", "truth"])
    assert ["median" in axes.get_title("left") for axes in figure.axes] == [False, True]


def test_a_mean_without_an_interval_is_hollow_in_the_panel_and_in_the_key():
    result = selbias.run("cross-validation", runs=8)
    (figure,) = selbias.plot(result, kind="sweep")
    dots = mark(figure.axes[0], "value:estimate")
    assert_array_equal(dots.get_xdata(), result.summary.query("outcome == 'estimate'")["mean"])
    samples = [dots, *figure.legends[0].legend_handles]
    assert {sample.get_markerfacecolor() for sample in samples} == {"white"}
    assert not {"loo", "boot632plus", "kfold"} & set(words(figure).split())


@pytest.mark.parametrize("kind", ["sweep", "heatmap", "convergence"])
def test_failed_runs_are_stated(kind):
    result = selbias.run(Noisy, sweep={"centre": [1, 2]}, runs=100)
    (figure,) = selbias.plot(result, kind=kind, outcomes="sometimes", style="slide")
    assert f"Failed runs are left out, up to {result.summary['failed'].max()} " in words(figure)


def test_a_figure_that_asks_for_absent_rows_is_refused():
    with pytest.raises(selbias.InputError, match=r"n_dice=9, which no row has\. Choose from: "):
        selbias.plot(selbias.run(Dice, runs=10), kind="sweep", where={"n_dice": 9})


def test_what_shares_an_axis_with_a_score_is_named_as_one():
    axes = only_axes(selbias.run("bias-variance", runs=50), kind="sweep", colour="outcome")
    assert axes.get_ylabel() == "Mean squared error"
    assert {text.get_text() for text in axes.texts} == {"squared bias", "variance", "truth"}


def printed_gaps(result, **keys):
    """The heading of the column beside the dots, and its numbers by their rows."""
    heading, *sizes = only_axes(result, kind="sweep", **keys).texts
    return heading.get_text(), {
        each.xy[1]: float(each.get_text().replace("−", "-")) for each in sizes
    }


def test_a_gap_is_shown_only_in_the_cells_that_declare_it():
    result = selbias.run("polynomial", sweep={"select_on": ["train", "validation"]}, runs=500)
    gap = pytest.approx(result.wide()["gap"][1], abs=0.0005)
    assert printed_gaps(result, outcomes=["validation", "test"]) == ("gap", {1: gap})


def test_a_gap_is_shown_only_at_the_levels_that_declare_it():
    strategies = selbias.VariableSelection(strategies=["significant", "forward"])
    result = selbias.run(strategies, runs=300)
    assert list(printed_gaps(result, outcomes=["validation", "truth"])[1]) == [1]
    assert list(printed_gaps(result, outcomes=["train", "truth"])[1]) == [0]


def test_a_pessimistic_gap_is_negative():
    result = selbias.run(selbias.CrossValidation(schemes=["training", "bootstrap"]), runs=1000)
    optimism = result.summary.query("outcome == 'optimism'")["mean"]
    heading, sizes = printed_gaps(result)
    assert (heading, [*sizes.values()]) == ("optimism", pytest.approx([*optimism], abs=0.005))
    assert sizes[1] < 0


class Promise(selbias.Experiment):
    better: str = ""

    def simulate(self, rng, runs):
        noise = rng.random(runs)
        return {"other": noise, "promised": noise + 3, "delivered": noise + 1}

    def claims(self):
        return [selbias.Claim("promised", "delivered", self.better)] if self.better else []


@pytest.mark.parametrize(("better", "size"), [("higher", 2), ("lower", -2)])
def test_a_users_claim_picks_the_default_outcomes_and_the_sign_of_their_gap(better, size):
    selbias.run(Promise(better=better), runs=50, out="out", figures=False)
    assert printed_gaps(selbias.load("out")) == ("optimism", {0: size})


def test_outcomes_that_are_not_declared_have_no_gap():
    axes = only_axes(selbias.run(Promise, runs=50), kind="sweep", colour="outcome")
    assert not marks(axes, "gap")


def test_a_claim_with_a_mistake_is_named():
    with pytest.raises(selbias.SelbiasError, match='"higher" or "lower"'):
        selbias.run(Promise(better="more"), runs=50)


def test_the_gap_between_curves_is_shaded_but_not_that_between_medians():
    curves = {"kind": "sweep", "outcomes": ["train_by_degree", "truth_by_degree"]}
    result = selbias.run("polynomial", runs=200)
    corners = mark(only_axes(result, **curves), "gap").get_paths()[0].vertices
    ends = result.wide().loc[0, ["train_by_degree[9]", "truth_by_degree[9]"]]
    assert set(corners[corners[:, 0] == 9, 1]) == set(ends)
    result = selbias.run(selbias.Polynomial(design="random"), runs=200)
    assert not marks(only_axes(result, **curves), "gap")


def test_the_root_of_a_difference_or_of_a_negative_mean_is_refused():
    schemes = selbias.CrossValidation(schemes=["kfold", "bootstrap"])
    result = selbias.run(schemes, runs=1000, keep_runs=True)
    for keys in ({"kind": "difference", "baseline": "kfold"}, {"kind": "sweep"}):
        with pytest.raises(selbias.InputError, match="means of squares"):
            selbias.plot(result, outcomes="optimism", root=True, **keys)


def test_a_rare_cost_is_drawn_by_its_mean():
    class Cost(selbias.Experiment):
        chance: float = 0.1

        def simulate(self, rng, runs):
            return {"cost": 1000.0 * (rng.random(runs) < self.chance)}

    result = selbias.run(Cost, sweep={"chance": [0.002, 0.1, 0.4]}, runs=2000)
    assert sorted(drawn_values(selbias.plot(result))) == list(result.summary["mean"])


def test_only_names_from_code_lose_their_underscores():
    class Named(selbias.Experiment):
        def simulate(self, rng, runs):
            return {"x": {name: rng.random(runs) for name in ("one_pass", "_hidden", "$a_b$")}}

    axes = only_axes(selbias.run(Named, runs=50), kind="sweep")
    assert ticks(axes.yaxis) == ["one pass", "_hidden", "$a_b$"]
