"""The manual's commands and code run, its links lead somewhere, and its figures are current."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from selbias.lecture import interactive
from selbias.lecture.gallery import load_all, pages
from selbias.placeholders import fill_placeholders
from selbias.results.folder import load, read_about
from selbias.results.result import About
from selbias.study.study import Study

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def name(path):
    return path.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_examples_run(page):
    """A page's Python is one script, which runs before its shell commands."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, interpreter in (("python", [sys.executable]), ("sh", ["sh", "-e"])):
        blocks = re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)
        Path("example").write_text("\n".join(blocks), "utf-8")
        done = subprocess.run(
            [*interpreter, "example"],
            capture_output=True,
            text=True,
            env=os.environ | {"PATH": path},
        )
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", [*PAGES, *sorted(ROOT.glob("figures/*.md"))], ids=name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http|#)([^)#]+)#?([^)]*)\)", page.read_text("utf-8")):
        assert (page.parent / file).exists(), file
        if anchor:
            text = (page.parent / file).read_text("utf-8").lower()
            assert f"# {anchor.replace('-', ' ')}\n" in text, anchor


@pytest.mark.parametrize("study", sorted(ROOT.glob("simulations/*.toml")), ids=name)
def test_committed_figures_are_of_the_study_as_it_stands(study, monkeypatch):
    monkeypatch.chdir(ROOT)
    folder = Path("figures", study.stem)
    stored, apart = read_about(folder), {"tables", "files", "versions"}
    study = Study(study)
    asked = fill_placeholders(About.of(study), study, load(folder).summary)
    assert stored.model_dump(exclude=apart) == asked.model_dump(exclude=apart), "run make"
    assert all((folder / file).exists() for file in stored.files)
    assert all(figure.title and figure.question for figure in stored.figures)


def test_the_committed_gallery_is_of_the_committed_numbers(monkeypatch):
    monkeypatch.chdir(ROOT)
    committed = {page.name: page.read_text("utf-8") for page in Path("figures").glob("*.md")}
    results = load_all(Path("figures"))
    assert committed == pages(results.values())
    page = Path("figures", interactive.PAGE)
    assert page.read_text("utf-8") == interactive.page(results), "run make"
    assert page.stat().st_size < 1.5e6


def test_the_page_escapes_a_studys_text():
    shutil.copytree(ROOT / "figures", "figures", ignore=shutil.ignore_patterns("*.png"))
    stored = Path("figures/lecture/study.json")
    about = json.loads(stored.read_text("utf-8"))
    about["figures"][0] |= dict.fromkeys(["question", "caption", "advice"], "<i>{{ 1 }} & co</i>")
    stored.write_text(json.dumps(about), "utf-8")
    page = interactive.page(load_all(Path("figures")))
    assert page.count("&lt;i&gt;{{ 1 }} &amp; co&lt;/i&gt;") == 3
