import numpy as np
import pandas as pd
import pytest
import scipy.stats

import selbias
from selbias.results.means import Traits, mean_from_sums, power_sums
from tests.agreement import row
from tests.toys import Dice, Logged, drawing


def with_runs(kind, runs):
    result = selbias.run(kind, runs=runs, out="out", keep_runs=True, figures=False)
    return result, pd.read_parquet("out/runs.parquet")


def over_seeds(kind, seeds, runs=1000, **parameters):
    summaries = (
        selbias.run(kind(**parameters), runs=runs, seed=seed, workers=1) for seed in range(seeds)
    )
    return pd.concat(result.summary for result in summaries)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_streaming_summaries_equal_those_of_the_kept_runs(offset):
    result, runs = with_runs(drawing(lambda rng, n: offset + rng.exponential(size=n)), 30_001)
    x, ours = runs.x - offset, row(result, "x")
    assert ours.mean == pytest.approx(offset + x.mean(), rel=1e-14)
    assert ours.sd == pytest.approx(x.std(), rel=1e-11)
    assert ours.mcse == pytest.approx(x.sem(), rel=1e-11)
    assert ours.high - ours.low == pytest.approx(
        2 * scipy.stats.t.ppf(0.975, 30_000) * x.sem(), rel=1e-4
    )
    assert ours.median == pytest.approx(runs.x[:10_000].median(), rel=1e-15)
    trail = result.convergence
    assert trail.runs.is_monotonic_increasing
    assert trail.runs.iloc[-1] == 30_001
    running = x.expanding().mean()[trail.runs - 1]
    np.testing.assert_allclose(trail["mean"], offset + running, rtol=1e-13)


def test_failed_runs_are_counted_shown_and_left_out():
    def draw(rng, n):
        return rng.random(n) * rng.choice([1, np.nan, np.inf, -np.inf], n, p=[0.1, 0.7, 0.1, 0.1])

    result, runs = with_runs(drawing(draw), 3000)
    finite, ours = runs.x[np.isfinite(runs.x)], row(result, "x")
    assert (ours.runs, ours.failed) == (3000, 3000 - len(finite))
    assert (ours.mean, ours.mcse) == pytest.approx((finite.mean(), finite.sem()))
    assert f"{ours.failed:,} of 3,000 runs failed" in repr(result)


def test_an_outcome_that_always_fails_has_no_numbers():
    result = selbias.run(drawing(lambda rng, n: np.full(n, np.nan)), runs=50, out="out")
    assert row(result, "x").failed == 50
    assert result.summary[["mean", "low", "median"]].isna().all(axis=None)


@pytest.mark.parametrize("value", [0, 0.1, 1, 3])
def test_an_outcome_that_never_varied_has_no_interval_and_is_not_precise(value):
    result = selbias.run(drawing(lambda rng, n: np.full(n, value)), runs=2000, precision=0.1)
    ours = row(result, "x")
    assert (ours.mean, ours.mcse, ours.no_interval) == (value, 0, "never varied")
    assert np.isnan([ours.low, ours.high]).all()
    assert result.about.capped == [0]


def test_a_constant_that_theory_confirms_is_exact():
    ours = row(selbias.run(selbias.CoinFlippers(accuracy=0.1), runs=999), "truth")
    assert (ours.low, ours.mean, ours.high, ours.heavy_tailed) == (0.1, 0.1, 0.1, False)


def test_a_rare_cost_is_never_taken_for_precise():
    cost = drawing(lambda rng, n: 1000 * (rng.random(n) < 0.0005))
    result = selbias.run(cost, sweep={"copy_number": range(30)}, runs=3000, precision=0.01)
    assert result.summary["mean"].min() == 0
    assert result.summary.low.isna().all()
    assert len(result.about.capped) == 30


def test_an_interval_allows_for_a_step_that_no_run_has_taken():
    settings = {"accuracy": 0.999, "spread": 0.0005, "n_models": 2}
    rows = over_seeds(selbias.CoinFlippers, 150, runs=10_000, **settings)
    rows = rows[rows.outcome == "optimism"]
    assert rows.low.notna().mean() > 0.1
    assert ((rows.low > rows.exact) | (rows.high < rows.exact)).mean() <= 0.08
    assert ((rows["mean"] - rows.exact).abs() > 1.96 * rows.mcse).mean() > 0.1  # The wrong case.


def test_few_runs_get_students_t():
    result, runs = with_runs(drawing(lambda rng, n: rng.random(n)), 36)
    expected = scipy.stats.ttest_1samp(runs.x, 0).confidence_interval()
    assert (row(result, "x").low, row(result, "x").high) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("draw", "runs", "reason"),
    [
        (lambda rng, n: rng.random(n), 28, "too few runs"),
        (lambda rng, n: rng.exponential(size=n) ** 3, 100, "too few runs"),
        (lambda rng, n: rng.pareto(0.5, n), 5000, "heavy tails"),
    ],
)
def test_a_missing_interval_has_its_reason(draw, runs, reason):
    assert row(selbias.run(drawing(draw), runs=runs), "x").no_interval == reason


def test_the_interval_of_a_median_holds_without_a_mean():
    cauchy = drawing(lambda rng, n: rng.standard_cauchy(n))
    rows = selbias.run(cauchy, sweep={"copy_number": range(400)}, runs=101, workers=1).summary
    missed = ((rows.median_low > 0) | (rows.median_high < 0)).mean()
    # Ranks 41 and 61 of 101 miss 4.6% of the time, and four standard errors are 4.2%.
    assert 0.004 < missed < 0.088


def test_a_constant_that_theory_contradicts_gets_no_interval():
    ours = row(selbias.run(selbias.CoinFlippers(n_models=12_000), runs=200), "optimism")
    assert (ours.sd, ours.heavy_tailed) == (0, True)


@pytest.mark.parametrize("rate", [0, 0.003, 0.5, 1])
def test_events_get_wilsons_interval(rate):
    ours = row(selbias.run(drawing(lambda rng, n: rng.random(n) < rate), runs=1000), "x")
    wilson = scipy.stats.binomtest(round(ours.mean * 1000), 1000).proportion_ci(method="wilson")
    assert (ours.low, ours.high) == pytest.approx(wilson, abs=1e-12)


@pytest.mark.parametrize(
    ("draw", "mean", "light"),
    [
        (lambda rng, n: rng.exponential(size=n), 1, True),
        (lambda rng, n: rng.pareto(1.3, n), 1 / 0.3, False),
    ],
)
def test_printed_intervals_rarely_miss(draw, mean, light):
    rows = selbias.run(
        drawing(draw), sweep={"copy_number": range(400)}, runs=1000, workers=1
    ).summary
    # 400 cells at a true 5% exceed 8% with probability 0.004.
    assert ((rows.low > mean) | (rows.high < mean)).mean() <= 0.08
    assert rows.low.isna().equals(rows.heavy_tailed)
    if light:
        assert rows.heavy_tailed.sum() <= 4  # Two in a thousand are called dependent by chance.
    else:  # The wrong case: the textbook interval fails here.
        assert ((rows["mean"] - mean).abs() > 1.96 * rows.mcse).mean() > 0.3


@pytest.mark.parametrize(
    "settings", [{}, {"design": "random", "n_train": 30}, {"design": "random", "n_train": 100}]
)
def test_polynomial_intervals_are_honest(settings):
    rows = over_seeds(selbias.Polynomial, 100, **settings)
    long_run = rows.groupby(["outcome", "level"])["mean"].transform("mean")
    missed = (rows.low > long_run) | (rows.high < long_run)
    assert missed.mean() <= 0.08
    # A row that misses for 8% of seeds does so for over 18 in 100 with probability 0.0003.
    assert missed.groupby([rows.outcome, rows.level]).sum().max() <= 18
    flagged = rows.groupby("outcome").heavy_tailed.mean()
    assert flagged["validation"] == 0
    assert flagged[["test", "truth"]].max() == (1 if settings else pytest.approx(0, abs=0.08))


def test_heavy_tails_get_a_running_median():
    result = selbias.run(selbias.Polynomial(design="random"), runs=500)
    assert row(result, "truth").no_interval == "heavy tails"
    curve = result.convergence.query("outcome == 'truth'")
    assert curve["median"].iloc[-1] == row(result, "truth").median


def test_each_cell_stops_at_its_own_precision_and_capped_ones_are_listed():
    result = selbias.run(Logged, sweep={"scale": [1, 2, 50]}, precision={"X": 0.02}, runs=20_000)
    rows = result.summary.query("outcome == 'x'")
    # The runs needed are (scale / 0.02)^2, with a relative error of sqrt(2 / runs) < 3%.
    assert list(rows.runs) == pytest.approx([2500, 10_000, 20_000], rel=0.12)
    assert (rows.mcse[:2] <= 0.02).all()
    assert result.about.capped == [2]
    assert "short of the precision:\n  scale=50" in repr(result)


def test_stopping_gives_the_numbers_of_asking_for_that_many_runs():
    stopped = selbias.run(Dice, precision=0.03).summary
    assert stopped.equals(selbias.run(Dice, runs=stopped.runs[0]).summary)


def test_an_event_that_has_not_happened_is_not_yet_precise():
    never = drawing(lambda rng, n: np.zeros(n, bool))
    # Wilson's interval is 3.84 / runs wide, which must come to 2 * 1.96 * 0.0002.
    assert 4890 < row(selbias.run(never, precision=0.0002), "x").runs < 5100


@pytest.mark.parametrize(
    "draw", [lambda rng, n: rng.binomial(200, 0.5, n) / 200, lambda rng, n: rng.standard_cauchy(n)]
)
def test_histograms_follow_the_bulk(draw):
    result, runs = with_runs(drawing(draw), 5000)
    bars = result.tables["distribution"]
    inside = [
        runs.x.between(left, right).mean()
        for left, right in zip(bars.left, bars.right, strict=True)
    ]
    np.testing.assert_allclose(bars.share, inside)
    assert bars.share.sum() > 0.9
    assert bars.share.max() < 0.3


def test_the_first_runs_may_all_fail():
    late = drawing(lambda rng, n: 1e9 + rng.random(n) if n > 8 else np.full(n, np.nan))
    result, runs = with_runs(late, 100)
    assert row(result, "x").sd == pytest.approx((runs.x - 1e9).std(), rel=1e-9)
    early = result.convergence.query("runs == 79").iloc[0]
    assert early["mean"] == pytest.approx(runs.x[:79].mean(), rel=1e-14)


def mean_of(values):
    pivot, *sums = power_sums(values[None])[:, 0]
    return mean_from_sums(np.array(sums), pivot, Traits())


@pytest.mark.parametrize(("ones", "has_one"), [(2, False), (3, True)])
def test_numbers_count_as_an_event_from_three_ones_on(ones, has_one):
    assert np.isfinite(mean_of(1.0 * (np.arange(1000) < ones)).low) == has_one


def test_the_rule_on_skewness_tightens_with_each_decade():
    """Thirty rare values make the squared skewness a thirtieth of the runs, or a little less."""
    lows = [mean_of(5.0 * (np.arange(runs) < 30)).low for runs in (1000, 10_000)]
    assert list(np.isfinite(lows)) == [True, False]
