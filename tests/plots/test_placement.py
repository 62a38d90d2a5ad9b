"""A figure draws every row that it selects, whatever the design."""

import ast
import re
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

import selbias
from selbias.plots.placement import DEFAULT_LIMIT, EXPLICIT_LIMIT, Placement
from selbias.study.figure_spec import FigureSpec
from tests.plots.looking import assert_legible, drawn_values, mark, only_axes, ticks, words
from tests.toys import write


class Factors(selbias.Experiment):
    n: int = 10
    k: int = 1
    rho: float = 0
    law: str = "normal"
    df: float | None = None

    def simulate(self, rng, runs):
        return {"size": rng.random(runs)}


class Switching(selbias.Experiment):
    n: int = 10

    def simulate(self, rng, runs):
        return {"size": {"exact" if self.n < 30 else "chi-squared": rng.random(runs)}}


CASES = [{"law": "normal"}, {"law": "t", "df": 5}, {"law": "t", "df": 10}]
FOUR_FACTORS = {"n": [10, 20, 30], "k": [1, 2, 3], "rho": [0, 0.3, 0.6], "law": ["normal", "t"]}


@st.composite
def ragged_designs(draw, most_values):
    """Rows with holes, missing settings, and levels that depend on the cell. No means are alike."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    kinds = draw(st.lists(st.sampled_from(["number", "name", "optional"]), max_size=5))
    factors = {}
    for index, kind in enumerate(kinds):
        values = list(rng.permutation(draw(st.integers(1, most_values))) + 0.5)
        names = [f"v{value}" for value in values]
        factors[f"p{index}"] = {"number": values, "name": names, "optional": [np.nan, *values]}[
            kind
        ]
    cells = list(product(*factors.values()))
    chosen = rng.permutation(len(cells))[: draw(st.integers(1, 60))]
    levels = [*"abcdefghijklmn"][: draw(st.integers(1, most_values))]
    outcomes = draw(st.sampled_from([["x"], ["x", "y"], ["estimate", "truth"]]))
    rows = [
        (cell, *cells[cell], outcome, level)
        for cell in chosen
        for level in rng.choice(levels, rng.integers(1, len(levels) + 1), replace=False)
        for outcome in outcomes
    ]
    rows = pd.DataFrame(rows, columns=["cell", *factors, "outcome", "level"])
    mean = np.arange(len(rows)) + 1.0
    numbers = {"mean": mean, "mcse": 0.1, "low": mean - 0.2, "high": mean + 0.2, "no_interval": ""}
    dimensions = draw(st.permutations([*factors, "level", "outcome"]))
    places = draw(st.sets(st.sampled_from(["x", "colour", "panels"]), max_size=2))
    keys = dict(zip(sorted(places), dimensions, strict=False)) | {"outcomes": outcomes}
    return rows.assign(runs=100, failed=0, **numbers, heavy_tailed=False), list(factors), keys


@settings(max_examples=150)
@given(ragged_designs(14), st.sampled_from(["sweep", "heatmap", "convergence"]))
def test_every_row_has_a_place_of_its_own_or_the_refusal_says_what_would_do(design, kind):
    rows, parameters, keys = design
    spec = FigureSpec.parse({"kind": kind, **keys})
    placed = Placement(rows, spec, parameters, claims=())
    try:
        parts = placed.parts(EXPLICIT_LIMIT)
    except selbias.InputError as error:
        (part,) = placed.parts(DEFAULT_LIMIT)
        counts = re.findall(r"(\d+) of (\d+)", " ".join(placed.shares(part)))
        assert any(int(shown) < int(whole) for shown, whole in counts)
        where = ast.literal_eval(re.search(r"where=(\{.*\})", str(error))[1])
        placed = Placement(rows, spec.replace(where=where), parameters, claims=())
        parts, rows = placed.parts(EXPLICIT_LIMIT), part
    assert sorted(pd.concat(parts)["mean"]) == sorted(rows["mean"])
    for part in parts:
        assert not part.duplicated(list(set(placed.places.values()) or ["outcome"])).any()
        for name in ("level", "outcome"):
            assert name in placed.places.values() or part[name].nunique() == 1


@settings(max_examples=12)
@given(ragged_designs(2))
def test_every_row_is_drawn_once_inside_its_panel(design):
    rows, _, keys = design
    try:
        figures = selbias.plot(rows, **keys, note="")
    except selbias.InputError as error:
        assert "where=" in str(error)  # noqa: PT017
    else:
        assert sorted(drawn_values(figures)) == list(rows["mean"])


def test_a_method_that_depends_on_the_cell_is_a_named_series_of_its_own():
    axes = only_axes(selbias.run(Switching, sweep={"n": [10, 20, 40, 80]}, runs=50))
    assert list(mark(axes, "line:exact").get_xdata()) == [10, 20]
    assert list(mark(axes, "line:chi-squared").get_xdata()) == [40, 80]
    assert [text.get_text() for text in axes.figure.legends[0].texts] == ["exact", "chi-squared"]


def test_a_named_setting_that_follows_x_is_a_series_too_and_a_numeric_one_is_stated():
    cases = [{"n": n, "k": n // 10, "law": "normal" if n < 30 else "t"} for n in (10, 20, 40, 80)]
    axes = only_axes(selbias.run(Factors, cases=cases, runs=50), kind="sweep", x="n")
    assert list(mark(axes, "line:t").get_xdata()) == [40, 80]
    assert "k varies too: 1, 2, 4, 8." in words(axes.figure)


def test_conditional_cases_are_all_drawn_and_can_each_be_picked():
    selbias.run(Factors, cases=CASES, runs=50, out="out", figures=False)
    result = selbias.load("out")
    means = list(result.summary["mean"])
    assert list(result.summary["df"] == 5) == [False, True, False]
    axes = only_axes(result, kind="sweep", x="law")
    assert ticks(axes.yaxis) == ["normal", "t"]
    assert [mark(axes, f"value:{df}").get_xdata().item() for df in ("not set", 5, 10)] == means
    for df, mean in zip((None, 5, "10"), means, strict=True):
        assert drawn_values(selbias.plot(result, kind="sweep", where={"df": df})) == [mean]


@pytest.fixture(scope="module")
def four_factors():
    return selbias.run(Factors, sweep=FOUR_FACTORS, runs=40)


def test_four_factors_fill_a_grid_whose_rows_and_columns_are_as_asked(four_factors):
    (figure,) = selbias.plot(four_factors, kind="sweep", x="n", panels=["k", "rho"])
    assert_legible(figure)
    panels = np.reshape(figure.axes, (3, 3))
    for row in four_factors.summary.itertuples():
        axes = panels[row.k - 1, round(row.rho / 0.3)]
        assert [row.n, row.mean] in mark(axes, f"value:{row.law}").get_xydata().tolist()
    assert [axes.get_title("left") for axes in panels[0]] == ["Rho: 0", "Rho: 0.3", "Rho: 0.6"]
    assert [axes.get_ylabel() for axes in panels[:, 0]] == [f"k: {k}\nsize" for k in (1, 2, 3)]
    assert len({axes.get_ylim() for axes in figure.axes}) == 1


def test_a_grid_keeps_its_shape_around_a_hole():
    cases = [{"k": 1, "rho": 0.5}, {"k": 2, "rho": 0}, {"k": 2, "rho": 0.5}]
    result = selbias.run(Factors, sweep={"n": [10, 20]}, cases=cases, runs=40)
    (figure,) = selbias.plot(result, kind="sweep", x="n", panels=["k", "rho"])
    top_right, bottom_left, bottom_right = figure.axes
    assert top_right.bbox.x0 == pytest.approx(bottom_right.bbox.x0)
    assert (top_right.get_ylabel(), bottom_left.get_title("left")) == ("k: 1\nsize", "Rho: 0")


def test_what_finds_no_place_goes_to_further_figures_whose_titles_tell_them_apart():
    sweep = {"n": [10, 20], "k": [1, 2], "rho": [0, 0.5], "law": ["normal", "t"], "df": [1, 2]}
    result = selbias.run(Factors, sweep=sweep, runs=40, out="out", format="svg")
    figures = selbias.plot(result, kind="sweep", title="", note="")
    assert sorted(drawn_values(figures)) == sorted(result.summary["mean"])
    assert [each.get_suptitle() for each in figures] == [f"Df: {n}; 16 of 32 cells" for n in (1, 2)]
    assert sorted(path.name for path in Path("out").glob("*.svg")) == ["sweep.2.svg", "sweep.svg"]


@pytest.fixture(scope="module")
def too_many():
    return selbias.run(Factors, sweep={"n": [10, 20], "k": range(90)}, runs=4)


def test_too_much_for_a_default_figure_is_cut_and_its_title_says_so(too_many):
    (figure,) = selbias.plot(too_many, x="n", note="")
    assert len(drawn_values([figure])) == 24
    assert figure.get_suptitle().endswith("(24 of 180 cells)")


def test_too_much_for_a_figure_that_was_asked_for_is_refused(too_many):
    with pytest.raises(selbias.InputError, match=r"8 figures.*where=\{'k': \[0, 1, 2,"):
        selbias.plot(too_many, kind="sweep", x="n")
    with pytest.raises(selbias.InputError, match="2 figures"):
        selbias.plot(too_many, kind="sweep", x="n", where={"k": [*range(13)]}, ax=Figure().gca())


def test_a_study_whose_figure_would_be_refused_does_not_start():
    write(
        "study.toml",
        """
        experiment = "coin-flippers"
        sweep = { n_models = [1, 2], n_test = "1:90" }
        [[figure]]
        kind = "sweep"
        outcomes = ["gap"]
        x = "n_models"
        """,
    )
    with pytest.raises(selbias.InputError, match="where="):
        selbias.run("study.toml", runs=10, out="out")
    assert not Path("out/summary.csv").exists()


def test_panels_share_a_scale_unless_their_scores_improve_in_opposite_ways():
    sweep = {"n_train": [20, 30], "metric": ["mse", "log_likelihood"]}
    result = selbias.run("polynomial", parameters={"max_degree": 2}, sweep=sweep, runs=40)
    (figure,) = selbias.plot(result, kind="sweep", x="n_train", panels="metric")
    assert len({axes.get_ylim() for axes in figure.axes}) == 2
    result = selbias.run("polynomial", sweep={"n_train": [20, 30], "noise": [0.2, 0.3]}, runs=40)
    (figure,) = selbias.plot(result, kind="sweep", x="n_train", panels="noise")
    assert len({axes.get_ylim() for axes in figure.axes}) == 1
