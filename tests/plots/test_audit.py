import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import same_color

from selbias import audit
from selbias.plots.audit_chart import AuditChart, save_audit
from selbias.plots.drawing import draw
from selbias.plots.style import ORANGE
from tests.plots.looking import ticks, words


@pytest.fixture
def table(rng):
    noise = rng.normal(size=(50, 4))
    scores = noise - noise.mean(axis=0) + [1, 0.9, 0, -500]
    return pd.DataFrame(scores, columns=["a" * 60, r"$\oops$", "behind", "hopeless"])


@pytest.fixture
def result(table):
    return audit(table, rows="examples", higher_is_better=True)


def test_each_of_the_audits_numbers_is_drawn_beside_its_name_but_not_the_hopeless(result):
    figure = draw(AuditChart(result))
    (axes,) = figure.axes
    truth, winner = "Winner's true score", "a" * 17 + "…" + "a" * 18
    assert ticks(axes.yaxis) == [truth, winner, r"$\oops$", "behind"]
    drawn = np.concatenate([line.get_xydata() for line in axes.lines])
    scores = [result.low, result.high, result.estimate, 1, 0.9, 0]
    np.testing.assert_allclose(drawn, np.c_[scores, [0, 0, 0, 1, 2, 3]], atol=1e-12)
    (band,) = axes.patches
    assert (band.get_x(), band.get_width()) == pytest.approx((result.low, result.high - result.low))
    assert [same_color(line.get_color(), ORANGE) for line in axes.lines[2:]] == [True, True, False]
    assert f"1.00; expect about {result.estimate:.2f}" in figure.get_suptitle()
    assert "best 3 of 4" in words(figure)


def test_a_bound_has_no_estimate_and_at_most_fifteen_dots():
    log = pd.DataFrame({"epoch": range(1, 41), "error_rate": np.linspace(0.2, 0.1, 40)})
    (axes,) = draw(AuditChart(audit(log, examples=500))).axes
    assert ticks(axes.yaxis)[1:] == [f"epoch {n}" for n in range(40, 25, -1)]
    assert axes.get_xlabel() == "Score (lower is better)"
    assert [line.get_marker() for line in axes.lines] == ["|", *15 * "o"]


def test_a_name_is_not_read_as_maths(result, tmp_path):
    save_audit(result, tmp_path / "audit.png")
    assert (tmp_path / "audit.png").stat().st_size
