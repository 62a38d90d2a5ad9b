import re
from pathlib import Path

import numpy as np
import pytest

import selbias
from selbias.lecture.gallery import gallery, lecture, pages
from selbias.results.wording import with_error
from tests.toys import drawing, write

STUDY = r"""
    title = 'Costs $5; <b>*Точность*</b> [a](b) | _c_'
    chapter = "Coins & more"
    experiment = "coin-flippers"
    runs = 500
    [sweep]
    n_models = [1, 2, 5, 20]
    [[figure]]
    kind = "sweep"
    question = "Why?"
    caption = "1. Because."
    outcomes = ["optimism"]
    quote = { n_models = 5 }
    [[figure]]
    kind = "sweep"
    name = "second"
    lecture = 2
    advice = "Test once."
    [[figure]]
    kind = "heatmap"
    name = "first"
    question = "Where to start?"
    lecture = 1
    """


@pytest.fixture
def result():
    write("study.toml", STUDY)
    return selbias.run("study.toml", out="figures/one")


def test_the_lecture_opens_the_gallery_and_chapters_follow_on_their_own_pages(result):
    assert [name for _, name in lecture([result])] == ["first", "second"]
    (front_name, front), (chapter_name, chapter) = pages([result]).items()
    assert (front_name, chapter_name) == ("README.md", "1-coins-more.md")
    landmarks = ["## 1. Where to start?", "(one/second.png)", "- Test once.", "(1-coins-more.md)"]
    assert sorted(landmarks, key=front.index) == landmarks
    assert "one/sweep.png" not in front
    assert "one/second.png" not in chapter
    assert "selbias run study.toml --out figures/one" in chapter
    assert r"## Costs \$5; \<b\>\*Точность\*\</b\> \[a\](b) \| \_c\_" in chapter
    assert "\n1\\. Because." in chapter


def test_the_numbers_are_those_quoted(result):
    (row,) = result.summary.query("outcome == 'optimism' and n_models == 5").itertuples()
    page = gallery(Path("figures"))
    table = f"| Validation minus true accuracy |\n|:-|-:|\n| 5 | {with_error(row)} |\n\n"
    assert table in re.sub(r"([ -])\1+", r"\1", page)
    assert all(f"(one/{name}.png)" in page for name in ("sweep", "first", "second"))


@pytest.mark.parametrize(("key", "form"), [("percent = true", "{:.0%}"), ("", "{:.3f}")])
def test_the_lecture_rounds_its_numbers_and_a_chapter_keeps_their_errors(key, form):
    figure = f'[[figure]]\nkind = "convergence"\n{key}\n'
    study = 'experiment = "coin-flippers"\nchapter = "Coins"\nruns = 2e5\n'
    write("study.toml", f"{study}{figure}lecture = 1\n{figure}")
    result = selbias.run("study.toml", out="figures/one", figures=False)
    front, chapter = pages([result]).values()
    means = result.wide().iloc[0][["validation", "test"]]
    assert f"| {' | '.join(map(form.format, means))} |" in re.sub(" +", " ", front)
    assert "±" not in front
    assert with_error(next(result.summary.itertuples())) in chapter


def test_findings_are_dropped_at_other_settings():
    write("study.toml", STUDY)
    selbias.run("study.toml", parameters={"n_validation": 3}, out="figures/one", figures=False)
    page = gallery(Path("figures"))
    assert not [finding for finding in ("Costs", "Because", "Test once") if finding in page]


def test_failed_runs_and_medians_are_marked():
    def draw(rng, runs):
        return np.where(rng.random(runs) < 0.1, np.nan, np.exp(5 * rng.standard_normal(runs)))

    result = selbias.run(drawing(draw), runs=2000, out="figures/one", figures=False)
    page = gallery(Path("figures"))
    assert f", {result.summary['failed'][0]} failed |" in page
    assert "| median " in page
    assert "±" not in page.partition("## ")[2]


def test_further_figures_are_all_shown_and_few_runs_are_footnoted():
    write(
        "study.toml", STUDY.replace("[sweep]", "[sweep]\nn_test = '1:13'").replace("= 500", "= 9")
    )
    write("study.toml", Path("study.toml").read_text().replace('"Why?"', '"Why?"\nx = "n_models"'))
    selbias.run("study.toml", out="figures/one", format="svg")
    page = gallery(Path("figures"))
    assert "(28 of 52 cells)](one/sweep.svg)" in page
    assert "(24 of 52 cells)](one/sweep.2.svg)" in page
    assert "† A rough MCSE" in page


def test_each_panel_of_a_grid_has_its_own_numbers():
    grid = 'outcomes = ["optimism", "gap"]\npanels = ["outcome", "n_test"]'
    study = STUDY.replace('outcomes = ["optimism"]', grid).replace(
        "[sweep]", "[sweep]\nn_test = [5, 9]"
    )
    write("study.toml", study)
    result = selbias.run("study.toml", out="figures/one", figures=False)
    rows = result.summary.query("outcome in ['optimism', 'gap'] and n_models == 5")
    page = gallery(Path("figures"))
    assert [with_error(row) in page for row in rows.itertuples()] == [True] * 4
