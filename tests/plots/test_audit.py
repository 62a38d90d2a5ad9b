import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import same_color

from selbias import audit
from selbias.plots.audit_chart import AuditChart, Dot, save_audit
from selbias.plots.drawing import draw
from selbias.plots.style import COLOURS


@pytest.fixture
def table(rng):
    noise = rng.normal(size=(50, 4))
    scores = noise - noise.mean(axis=0) + [1, 0.9, 0, -500]
    return pd.DataFrame(scores, columns=["a" * 60, r"$\oops$", "behind", "hopeless"])


@pytest.fixture
def result(table):
    return audit(table, rows="examples", higher_is_better=True)


def test_the_chart_has_the_audits_numbers_without_the_hopeless(result):
    chart = AuditChart(result)
    assert chart.dots == [
        Dot("a" * 17 + "…" + "a" * 18, pytest.approx(1), True),
        Dot(r"$\oops$", pytest.approx(0.9), True),
        Dot("behind", pytest.approx(0), False),
    ]
    assert (chart.estimate, *chart.interval) == (result.estimate, result.low, result.high)
    assert f"1.00; expect about {result.estimate:.2f}" in chart.title
    assert "best 3 of 4" in chart.facts


def test_each_number_is_drawn_beside_its_name(result):
    chart = AuditChart(result)
    chart.dots = [Dot("a", 0.9, True), Dot("b", 0.7, False)]
    chart.estimate, chart.interval = 0.85, (0.8, 0.95)
    (axes,) = draw(chart).axes
    names = {tick.get_position()[1]: tick.get_text() for tick in axes.get_yticklabels()}
    drawn = [(names[y], x) for line in axes.lines for x, y in line.get_xydata()]
    truth = "Winner's true score"
    assert drawn == [(truth, 0.8), (truth, 0.95), (truth, 0.85), ("a", 0.9), ("b", 0.7)]
    (band,) = axes.patches
    assert (band.get_x(), band.get_width()) == pytest.approx((0.8, 0.15))
    assert [same_color(line.get_color(), COLOURS["claim"]) for line in axes.lines[2:]] == [1, 0]


def test_a_bound_has_no_estimate_and_at_most_fifteen_dots():
    log = pd.DataFrame({"epoch": range(1, 41), "error_rate": np.linspace(0.2, 0.1, 40)})
    chart = AuditChart(audit(log, examples=500))
    assert (chart.estimate, len(chart.dots), chart.dots[0].name) == (None, 15, "epoch 40")
    assert chart.panels[0].value_label == "Score (lower is better)"
    assert len(draw(chart).axes[0].lines) == 1 + 15


def test_a_name_is_not_read_as_maths(result, tmp_path):
    save_audit(result, tmp_path / "audit.png")
    assert (tmp_path / "audit.png").stat().st_size
