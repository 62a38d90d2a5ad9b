"""A folder of results as illustrated Markdown: the lecture first, then chapters of studies."""

import re
import shlex
from collections.abc import Collection, Iterable
from functools import partial
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from selbias.errors import InputError, printable
from selbias.plots.chart import SummaryChart
from selbias.plots.figures import named_charts, specs_of
from selbias.plots.heatmap import Heatmap
from selbias.plots.placement import evenly, filtered
from selbias.plots.sweep import Lines
from selbias.plots.words import capital
from selbias.results import wording
from selbias.results.folder import ABOUT, load
from selbias.results.result import Result
from selbias.results.tables import Table, markdown, side_by_side
from selbias.study.figure_spec import FigureSpec

MOST_POINTS = 3
"""The most points of a curve, or of a heat map's side, that a table of numbers shows unasked."""
FRONT_PAGE = "README.md"
TITLE = "Selection bias, illustrated"
INTRODUCTION = f"""# {TITLE}

Every study tells one story: score many candidates, keep the best, and set what the winner claimed
against what is true. A *run* plays that story once, on fresh data. Numbers are means over many
runs, and the lecture rounds them to two or three digits."""
STANDARD_ERRORS = """A number after ± is the mean's Monte Carlo standard error. About one mean in
twenty lies more than two of those from its exact value."""
ADVICE_HEADING = "What to do in practice"
COLOPHON = "This page is generated from the results beside it. To change it, edit the study files."


def load_all(folder: Path) -> dict[str, Result]:
    """The results in the subfolders of `folder`, by their names, in the order of the gallery."""
    results = {path.parent.name: load(path.parent) for path in sorted(folder.glob(f"*/{ABOUT}"))}
    if not results:
        raise InputError(f"No subfolder of {folder} holds a result. Run a study into one first.")
    return dict(sorted(results.items(), key=lambda item: item[1].about.order))


def gallery(folder: Path) -> str:
    """The gallery of the results in the subfolders of `folder`, as one page."""
    results = load_all(folder).values()
    parts = [f"{INTRODUCTION} {STANDARD_ERRORS}", *_lecture(results)]
    for chapter, members in _chapters(results).items():
        parts += [f"# {_escaped(chapter)}" if chapter else "", *map(_study, members)]
    return _page(parts)


def pages(results: Collection[Result]) -> dict[str, str]:
    """The gallery by file name: a front page, which links to a page for each chapter."""
    chapters = _chapters(results)
    without_chapter = chapters.pop("", [])
    linked, contents = {}, []
    for number, (chapter, members) in enumerate(chapters.items(), 1):
        words = re.findall(r"\w+", chapter.lower().replace("'", ""))
        file = "-".join([str(number), *words])[:60] + ".md"
        back = f"A chapter of [{TITLE}]({FRONT_PAGE}). {STANDARD_ERRORS}"
        linked[file] = _page([f"# {_escaped(chapter)}", back, *map(_study, members)])
        findings = " ".join(_sentence(_title(result)) for result in members)
        contents.append(f"{number}. **[{_escaped(chapter)}]({quote(file)})**. {findings}")
    front = [INTRODUCTION, *_lecture(results)]
    if contents:
        front += ["## Further studies", "\n".join(contents)]
    if without_chapter:
        front += [STANDARD_ERRORS, *map(_study, without_chapter)]
    return {FRONT_PAGE: _page(front), **linked}


def lecture(results: Iterable[Result]) -> list[tuple[Result, str]]:
    """The result and the name of each figure that has a place in the lecture, in that order."""
    placed = [
        (spec.lecture, result, name)
        for result in results
        for name, spec in specs_of(result).items()
        if spec.lecture is not None
    ]
    return [(result, name) for _, result, name in sorted(placed, key=lambda each: each[0])]


def advice(results: Iterable[Result]) -> list[str]:
    """The closing advice as plain text: that of the lecture's figures in order, then the rest."""
    by_order = sorted(results, key=lambda result: result.about.order)
    specs = [spec for result in by_order for spec in specs_of(result).values()]
    specs.sort(key=lambda spec: (spec.lecture is None, spec.lecture))
    return [spec.advice for spec in specs if spec.advice]


def _chapters(results: Iterable[Result]) -> dict[str, list[Result]]:
    """The results that have figures outside the lecture, by chapter."""
    chapters: dict[str, list[Result]] = {}
    for result in results:
        if any(spec.lecture is None for spec in specs_of(result).values()):
            chapters.setdefault(result.about.chapter, []).append(result)
    return chapters


def _lecture(results: Collection[Result]) -> list[str]:
    parts = []
    for number, (result, name) in enumerate(lecture(results), 1):
        spec = specs_of(result)[name]
        parts += [f"## {number}. {_heading(name, spec)}", *_figure(result, name, spec)]
    if items := [f"- {_escaped(each)}" for each in advice(results)]:
        parts += [f"## {ADVICE_HEADING}", "\n".join(items)]
    return parts


def _study(result: Result) -> str:
    assert result.folder
    parts = [f"## {_title(result)}"]
    for name, spec in specs_of(result).items():
        if spec.lecture is None:
            parts += [f"### {_heading(name, spec)}", *_figure(result, name, spec)]
    command = ["selbias", "run", result.about.source, "--out", result.folder.as_posix()]
    if result.about.overridden or "summary" not in result.tables:
        command = ["selbias", "plot", result.folder.as_posix()]
    parts.append(f"To redraw:\n\n    {printable(shlex.join(command))}")
    return "\n\n".join(filter(None, parts))


def _figure(result: Result, name: str, spec: FigureSpec) -> list[str]:
    """The paragraphs of a figure: its pictures, its caption, and its main numbers."""
    assert result.folder
    charts, folder = named_charts(result, name, spec), result.folder.name
    parts = []
    for stem, chart in charts.items():
        if files := [file for file in (f"{stem}.png", f"{stem}.svg") if file in result.about.files]:
            parts.append(f"![{_escaped(chart.title or stem)}]({quote(f'{folder}/{files[0]}')})")
    lead = "" if parts else f"**{_escaped(charts[name].title or name)}.** "
    parts.append(lead + _escaped(spec.caption))

    table = spec.differences_table(min(spec.outcomes)) if spec.kind == "difference" else "summary"
    link = f"[All the numbers]({quote(f'{folder}/{table}.csv')})."
    for chart in charts.values():
        if isinstance(chart, SummaryChart) and len(rows := _picked(chart)):
            parts += _numbers(chart, rows, link)
    return parts


def _numbers(chart: SummaryChart, rows: pd.DataFrame, link: str) -> list[str]:
    """A Markdown table of these rows of a chart, and its legend."""
    labels = {panel.value_label for panel in chart.panels}
    differ = bool(chart.grid) and len(labels) > 1
    titles = [
        ", ".join(filter(None, [each.value_label * differ, each.row_title, each.title]))
        for each in chart.panels
    ]
    rows = rows.sort_values("panel", kind="stable")
    rows["title"] = [titles[panel] for panel in rows["panel"]]
    keys = [key for key in ("title", "x_name") if key in rows and rows[key].any()]
    if isinstance(chart, Heatmap):
        headings = f"{chart.heading('y')}: " + rows["y_name"]
    elif rows["series"].str.match(r"[-\d]").any():
        headings = f"{chart.legend_title}: " + rows["series"]
    elif rows["series"].any():
        headings = rows["series"].map(capital)
    else:
        keys = [key for key in keys if key != "title"]
        headings = rows["title"].replace("", chart.panels[0].value_label or "Value")
    briefly = partial(wording.briefly, as_percent=chart.spec.percent)
    entry = wording.centre if chart.spec.lecture is None else briefly
    numbers = side_by_side(rows, keys, headings, entry)

    labels -= set(numbers.columns)
    failures = ", of which those that failed are left out" * bool(chart.table["failed"].any())
    legend = [
        _sentence(_escaped(chart.title)) if chart.shares else "",
        _sentence(_escaped(labels.pop())) if len(labels) == 1 else "",
        f"From {wording.run_counts(chart.table['runs'])}{failures}.",
        link,
    ]
    header = [*(chart.heading("x") * (key == "x_name") for key in keys), *numbers.columns]
    table = Table(numbers.reset_index(allow_duplicates=True) if keys else numbers)
    aligned = ["left"] * len(keys) + ["right"] * len(numbers.columns)
    text = table.to_markdown(headers=list(map(markdown, header)), colalign=aligned)
    return [text, f"<sub>{' '.join(filter(None, legend))}</sub>"]


def _picked(chart: SummaryChart) -> pd.DataFrame:
    """The rows of the chart's table that its `quote` picks, or else a few along each curve."""
    rows = chart.table
    if chart.spec.quote:
        is_whole = not chart.shares  # A part need not hold what is quoted.
        return rows.loc[filtered(chart.rows, chart.spec.quote, required=is_whole).index]
    for axis in {Heatmap: ["x", "y"], Lines: ["x"]}.get(type(chart), []):
        rows = rows[rows[axis].isin(evenly(sorted(rows[axis].unique()), MOST_POINTS))]
    return rows


def _title(result: Result) -> str:
    return _escaped(result.about.finding or result.about.experiment)


def _heading(name: str, spec: FigureSpec) -> str:
    return _escaped(spec.question or spec.title or name)


def _sentence(text: str) -> str:
    return text if not text or text.endswith((".", "?", "!")) else f"{text}."


def _page(parts: Iterable[str]) -> str:
    return "\n\n".join([*filter(None, map(str.strip, parts)), f"<sub>{COLOPHON}</sub>"]) + "\n"


def _escaped(text: str) -> str:
    """Text escaped for Markdown, also where it would start a list."""
    return re.sub(r"^(\d*)([-+.)])(?= |$)", r"\1\\\2", markdown(text))
