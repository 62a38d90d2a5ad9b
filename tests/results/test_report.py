import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import selbias
from tests.returning import study

REASONS = ["heavy tails", "too few runs", "never varied"]


def tame_and_wild(rng, runs):
    return {"tame": rng.exponential(size=runs), "wild": rng.exponential(size=runs)}


def texts(result):
    return repr(result), result._repr_html_()


@pytest.mark.parametrize("copies", [1, 2])
def test_means_and_medians_have_a_table_each_with_every_row_in_both(copies):
    result = study(tame_and_wild, heavy=["wild"], copies=copies, keep_runs=False)
    means, medians = repr(result).split("Medians of all the runs")
    shown_means = re.findall(r"([\d.]+) (?:±|\(heavy tails\))", means)
    shown_medians = np.array(re.findall(r"([\d.]+) \[([\d.]+), ([\d.]+)\]", medians), float)
    assert np.array(shown_means, float) == pytest.approx(result.summary["mean"], abs=0.005)
    stored = result.summary[["median", "median_low", "median_high"]].to_numpy()
    assert shown_medians == pytest.approx(stored, abs=0.0005)
    assert "[" not in means
    assert "±" not in medians


def test_a_median_says_what_it_rests_on():
    result = study(tame_and_wild, heavy=["wild"], runs=11_000, keep_runs=False)
    assert all("Medians of the first 10,000 runs" in text for text in texts(result))


@pytest.mark.parametrize(
    ("reason", "options"),
    [
        ("heavy tails", {"outcomes": tame_and_wild, "heavy": ["wild"]}),
        ("too few runs", {"outcomes": lambda rng, runs: {"y": [3] * runs}, "runs": 20}),
        ("never varied", {"outcomes": lambda rng, runs: {"x": rng.random(runs), "y": [3] * runs}}),
        (None, {"outcomes": tame_and_wild}),
    ],
)
def test_each_reason_for_no_interval_has_its_own_message(reason, options):
    for text in texts(study(**options, keep_runs=False)):
        for each in REASONS:
            assert (f"({each})" in text) == (f"{each.capitalize()}: " in text) == (each == reason)
        assert ("Medians" in text) == (reason in REASONS[:2])


@pytest.mark.parametrize("copies", [1, 2])
def test_failed_runs_stand_beside_their_mean(copies):
    def failing(rng, runs):
        x = rng.normal(size=runs)
        return {"x": np.where(x > 1, np.nan, x)}

    result = study(failing, copies=copies, keep_runs=False)
    for text in texts(result):
        assert re.findall(r"± [\d.]+, (\d+) failed", text) == list(
            map(str, result.summary["failed"])
        )


def test_a_result_that_stored_no_reasons_prints_without_inventing_one():
    shutil.copytree(Path(__file__).with_name("format-1"), "old")
    summary = pd.read_csv("old/summary.csv")
    summary.loc[0, ["heavy_tailed", "low", "high"]] = True, np.nan, np.nan
    summary.to_csv("old/summary.csv", index=False)
    result = selbias.load("old")
    for text in (*texts(result), result.table().to_markdown()):
        assert "0.591 (no interval)" in text
        assert not any(reason in text for reason in REASONS)


def test_users_text_neither_steers_a_terminal_nor_becomes_markup():
    text, html = texts(study(lambda rng, runs: {"\x1b[2J<b>$x$": rng.random(runs)}))
    assert "?[2J<b>$x$" in text
    assert "&lt;b&gt;$x$" in html
    assert html.startswith('<div class="tex2jax_ignore mathjax_ignore">')


def test_a_table_that_is_cut_short_says_so():
    def many_levels(rng, runs):
        return {"x": dict(enumerate(rng.random((61, runs))))}

    text = repr(study(many_levels, keep_runs=False))
    assert "x[59]" in text
    assert "x[60]" not in text
    assert "The summary has every outcome and row" in text


def test_few_runs_show_their_mcse_with_a_mark_and_heavy_tails_show_none():
    for text in texts(study(tame_and_wild, heavy=["wild"], runs=20, keep_runs=False)):
        assert len(re.findall(r"± [\d.]+†", text)) == text.count("(heavy tails)") == 1
        assert "† A rough MCSE" in text


def test_an_experiments_own_notes_end_the_report():
    class Cautious(selbias.Experiment):
        def simulate(self, rng, runs):
            return {"x": rng.random(runs)}

        def labels(self):
            return {"note:scope": "Only <this> data set.", "x": "Not a note"}

    text, html = texts(selbias.run(Cautious, runs=50))
    assert text.endswith("\n\nOnly <this> data set.")
    assert "<p>Only &lt;this&gt; data set.</p>" in html
    assert "Not a note" not in text


class Estimators(selbias.Experiment):
    centre: float = 0

    def simulate(self, rng, runs):
        truth, low, high = self.centre + rng.standard_normal((3, runs))
        estimates = {"low": low - 1, "high": high + 1}
        optimism = {level: each - truth for level, each in estimates.items()}
        return {"estimate": estimates, "optimism": optimism, "truth": truth}

    def claims(self):
        return [selbias.Claim("estimate", "truth", "higher")]


def test_a_sweep_shows_a_truth_without_levels_beside_each_estimate_of_it():
    result = selbias.run(Estimators, sweep={"centre": [5, 10]}, runs=1000)
    lines = [re.findall(r"(\S+) ± \d", line) for line in repr(result).splitlines() if "± 0" in line]
    expected = [
        [cell[f"estimate[{level}]"], cell["truth"], cell[f"optimism[{level}]"]]
        for _, cell in result.wide().iterrows()
        for level in ("low", "high")
    ]
    assert np.array(lines, float) == pytest.approx(np.array(expected), abs=0.0005)
    assert "every outcome" not in repr(result)


def test_a_misspelt_claim_is_pointed_out():
    class Misspelt(Estimators):
        def claims(self):
            return [selbias.Claim("estimat", "truth", "higher")]

    assert "No gap is drawn for 'estimat'" in repr(selbias.run(Misspelt, runs=100))
    assert "No gap" not in repr(selbias.run(Estimators, runs=100))


def test_an_outcome_with_too_few_runs_brings_in_no_other_medians():
    class Mixed(selbias.Experiment):
        def simulate(self, rng, runs):
            return {"even": rng.random(runs), "skewed": rng.exponential(size=runs) ** 3}

    medians = repr(selbias.run(Mixed, runs=100)).partition("Medians")[2]
    assert "skewed" in medians
    assert "even" not in medians
