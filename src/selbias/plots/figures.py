"""`plot`, and the figures that a result has: those of its study, or those that suit its shape."""

import base64
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from selbias.errors import InputError, choose
from selbias.experiment import OVERALL
from selbias.plots.chart import Chart, SummaryChart
from selbias.plots.convergence import Convergence
from selbias.plots.distribution import Distribution
from selbias.plots.drawing import StyledFigure, draw, draw_on, save
from selbias.plots.heatmap import Heatmap
from selbias.plots.placement import (
    DEFAULT_LIMIT,
    EXPLICIT_LIMIT,
    SCORES,
    Limit,
    Placement,
    matching,
    stem,
)
from selbias.plots.replay import replay_chart
from selbias.plots.sweep import Dots, Lines
from selbias.plots.words import Words
from selbias.results import summary
from selbias.results.comparing import MEASURES
from selbias.results.folder import Writers
from selbias.results.result import About, Result
from selbias.results.summary import has_own, is_numeric, outcome_groups, varying
from selbias.study.figure_spec import FigureSpec, Format, Look, Style, file_names
from selbias.study.file import Samples

KINDS: dict[str, type[SummaryChart]] = {
    "heatmap": Heatmap,
    "convergence": Convergence,
    "distribution": Distribution,
}


class Figures(list[Figure]):
    """A list of figures, which a notebook shows as pictures."""

    def _repr_html_(self) -> str:
        html = ""
        for figure in self:
            if isinstance(figure, StyledFigure):  # A user's own figure shows by itself.
                png, size = figure._repr_png_()
                source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
                html += f'<img src="{source}" width="{size["width"]}">'
        return html


def plot(
    result: Result | pd.DataFrame,
    *,
    style: Style = "paper",
    size: tuple[float, float] | None = None,
    ax: Axes | Iterable[Axes] | None = None,
    **figure: Any,
) -> Figures:
    """Draw a result's figures, or one described as in a study file.

    Args:
        result: From `run` or `load`; or rows of `performance`, `compare` or a summary.
        style: "slide" is 16:9, with lettering for a room.
        size: The width and height in inches. The lettering adapts.
        ax: Draw the first figure on these axes of yours, one for each of its panels.
        figure: The keys of a `[[figure]]`. With `kind` they describe a new figure. Without it
            they change the result's own, of which `name` picks one. `title=""` and `note=""`
            leave those out.
    """
    style = Look.parse({"style": style}).style
    if size is not None and not _is_a_size(size):
        raise InputError(f"size={size}: give a width and a height, each of 1.5 to 60 inches.")
    if ax is None:
        return Figures(draw(chart, style, size) for chart in _requested(result, figure))

    if size is not None or style != "paper":
        raise InputError("Your axes bring their own size and style. Leave out size= and style=.")
    panels = list(np.ravel(np.array(ax, dtype=object)))
    if not all(isinstance(each, Axes) for each in panels):
        raise InputError("ax= takes Matplotlib axes, such as those from pyplot.subplots().")
    draw_on(panels, _requested(result, figure, only_one=True)[0])
    return Figures([panels[0].get_figure(root=True)])


def figure_writers(
    result: Result, format: Format, style: Style, only: Collection[str] | None = None
) -> Writers:
    """A mapping from file name to writer, for each of a result's figures or those named."""
    return {
        f"{file}.{format}": partial(save, chart, style)
        for name, spec in specs_of(result).items()
        if only is None or name in only
        for file, chart in named_charts(result, name, spec).items()
    }


def difference_writers(rows: pd.DataFrame, format: Format, style: Style) -> Writers:
    """A mapping from file name to writer, for each default figure of these rows of `compare`."""
    outcome, baseline = rows[["outcome", "baseline"]].iloc[0]
    spec = FigureSpec(kind="difference", outcomes=(outcome,), baseline=baseline)
    charts = _numbered(spec.differences_table(outcome), _charts_of_rows(rows, {}, DEFAULT_LIMIT))
    return {f"{file}.{format}": partial(save, chart, style) for file, chart in charts.items()}


def named_charts(result: Result, name: str, spec: FigureSpec) -> dict[str, Chart]:
    """The charts of one of a result's own figures, as NAME, NAME.2 and so on."""
    return _numbered(name, _charts_of_result(result, spec, _own_limit(result.about)))


def specs_of(result: Result) -> dict[str, FigureSpec]:
    """A result's own figures, by the names of their files."""
    about, specs = result.about, result.about.figures
    if not specs and Samples.among(result.tables):  # Such a study is there for its samples.
        return {}
    if "summary" in result.tables:  # A replay stores just one run.
        if about.overridden:
            specs = [_adapted(spec, result) for spec in specs]
        specs = [_completed(spec, result) for spec in specs or _default_specs(result)]
        if about.finding and specs[0].title is None:
            specs[0] = specs[0].replace(title=about.finding)
    return dict(zip(file_names(specs), specs, strict=True))


def _requested(result: Any, keys: Mapping[str, Any], *, only_one: bool = False) -> list[Chart]:
    """The charts that `plot` draws. With `only_one`, the first must show its whole figure."""
    are_its_own = isinstance(result, Result) and "kind" not in keys
    limit = _own_limit(result.about) if are_its_own else EXPLICIT_LIMIT
    limit = limit._replace(figures=1) if only_one else limit
    if not isinstance(result, Result):
        rows = summary.checked(result, "Unless it is given a result, plot()")
        return _charts_of_rows(rows, keys, limit)

    wanted = [keys]
    if are_its_own:
        own = specs_of(result)
        names = [choose("figure", str(keys["name"]), own)] if "name" in keys else list(own)
        wanted = [{**own[name].model_dump(), **keys} for name in (names[:1] if only_one else names)]
    specs = [_completed(FigureSpec.parse(each), result) for each in wanted]
    return [chart for spec in specs for chart in _charts_of_result(result, spec, limit)]


def _charts_of_result(result: Result, spec: FigureSpec, limit: Limit) -> list[Chart]:
    about = result.about
    if spec.kind == "distribution":  # Single runs are shown as they are.
        spec = spec.replace(root=False)
    names = [*result.parameters, *result.summary["outcome"]] if "summary" in result.tables else []
    words = Words(spec, about.experiment, about.labels, set(names), about.changed)
    if spec.kind == "replay":
        return [replay_chart(result, words)]
    rows = result.summary
    if spec.baseline is not None:
        rows = pd.concat([_differences(result, spec, outcome) for outcome in spec.outcomes])
    placement = Placement(rows, spec, about.varied(rows), list(chain(*about.claims)))
    return _charts(placement, words, limit, result)


def _charts_of_rows(rows: pd.DataFrame, keys: Mapping[str, Any], limit: Limit) -> list[Chart]:
    """The charts of a user's rows. Measures of performance take the place of outcomes."""
    spec = FigureSpec.parse({"kind": "sweep", **keys})
    if spec.kind not in ("sweep", "heatmap"):
        raise InputError(f'Rows make a "sweep" or a "heatmap". For a {spec.kind}, pass the result.')
    if has_own(rows, "baseline"):
        if varying(rows, ["baseline"]):
            raise InputError("These rows have different baselines. Draw a figure for each.")
        spec = spec.replace(baseline=str(rows["baseline"].iloc[0]))

    labels, subjects, rows = rows.attrs.get("labels", {}), rows["outcome"].unique(), rows.copy()
    rows.attrs = {}  # pandas would copy them at every step.
    if has_measures := has_own(rows, "measure"):
        rows["outcome"], labels = summary.measures_as_outcomes(rows), labels | MEASURES
    parameters, outcomes = summary.parameters(rows), tuple(rows["outcome"].unique())
    spec = spec.replace(outcomes=spec.outcomes or outcomes).spelled(rows.columns.map(str), outcomes)
    if has_measures:
        placed = spec.renamed(lambda name: "outcome" if name == "measure" else name)
        spec = placed.replace(where=spec.where)
    words = Words(spec, ", ".join(subjects), labels, [*parameters, *subjects])
    return _charts(Placement(rows, spec, parameters, claims=()), words, limit, None)


def _charts(placement: Placement, words: Words, limit: Limit, result: Result | None) -> list[Chart]:
    """The one or more charts that together show all the placed rows."""
    kind = KINDS.get(words.spec.kind)
    if kind is None:
        kind = Lines if is_numeric(placement.rows[placement.places["x"]]) else Dots
    return [kind(placement, part, words, result) for part in placement.parts(limit)]


def _differences(result: Result, spec: FigureSpec, outcome: str) -> pd.DataFrame:
    """Each level minus the baseline: as stored for this figure, or else from the kept runs."""
    stored = result.tables.get(spec.differences_table(outcome))
    return result.compare(outcome, str(spec.baseline)) if stored is None else stored


def _numbered(name: str, charts: list[Chart]) -> dict[str, Chart]:
    return {f"{name}.{n}" if n > 1 else name: chart for n, chart in enumerate(charts, 1)}


def _is_a_size(size: Any) -> bool:
    sides = np.asarray(size)
    return sides.shape == (2,) and sides.dtype.kind in "iuf" and 1.5 <= min(size) <= max(size) <= 60


def _own_limit(about: About) -> Limit:
    """The limit on a result's own figures, which were asked for only at the study's own cells."""
    # Releases that stored no claims drew just a part of a large design. Their results still draw.
    is_explicit = about.figures and about.claims and not about.other_cells
    return EXPLICIT_LIMIT if is_explicit else DEFAULT_LIMIT


def _default_specs(result: Result) -> list[FigureSpec]:
    """The default figures for a result of this shape."""
    rows, keys = result.summary, result.about.default_figure
    if swept := result.about.varied(rows):
        specs = [_adapted(FigureSpec.parse({"kind": "sweep", **keys}), result)]
        n_ranges = sum(is_numeric(rows[name]) and rows[name].nunique() > 2 for name in swept)
        return [*specs, FigureSpec(kind="heatmap")] if n_ranges > 1 and not keys else specs
    specs = []
    for levels, outcomes in list(outcome_groups(rows).items())[:2]:
        if len(levels) > 1:
            main = {"kind": "sweep", "outcomes": _main_outcomes(outcomes, result, "sweep")}
            specs.append(FigureSpec.parse(main | keys))
        elif not specs:
            specs += [FigureSpec(kind="convergence"), FigureSpec(kind="distribution")]
    return specs


def _completed(spec: FigureSpec, result: Result) -> FigureSpec:
    """A spec with its names checked, and with the main outcomes if it names none."""
    if spec.kind == "replay":
        return spec
    if "summary" not in result.tables:
        raise InputError(f"A replay holds one run. For a {spec.kind} figure, run the study.")
    known = result.summary["outcome"].unique().tolist()
    if not spec.outcomes:
        first_group = next(iter(outcome_groups(result.summary).values()))
        outcomes = _main_outcomes(first_group, result, spec.kind)
        if spec.kind == "heatmap":
            outcomes = ("optimism",) if "optimism" in known else outcomes[:1]
        spec = spec.replace(outcomes=outcomes)
    return spec.spelled(result.parameters, known)


def _main_outcomes(outcomes: list[str], result: Result, kind: str) -> tuple[str, ...]:
    """The declared claim and truth; or else the standard scores; or else the first few."""
    firsts = [claims[0] for claims in result.about.claims if claims]
    declared = [claim.outcome for claim in firsts] + [claim.truth for claim in firsts]
    drawable = set(outcomes)
    if kind == "sweep" and "truth" in outcome_groups(result.summary).get((OVERALL,), ()):
        drawable.add("truth")  # A sweep sets it beside every level.
    declared = [name for name in dict.fromkeys(declared) if name in drawable]
    scores = [name for name in outcomes if stem(name) in SCORES]
    return tuple(next((each for each in (declared, scores) if len(each) > 1), outcomes[:4]))


def _adapted(spec: FigureSpec, result: Result) -> FigureSpec:
    """A spec for other settings than its study's: without findings, or names of rows now gone."""
    spec = spec.replace(title=None, caption="", advice="", quote={})
    if result.about.other_cells:  # Even the unit, or the rate that is promised, may be another.
        spec = spec.replace(label=None, marks={}, baselines={})
    if spec.kind == "replay":
        return spec
    differences = set(map(spec.differences_table, spec.outcomes))
    if spec.kind == "difference" and not differences <= result.tables.keys():
        spec = spec.replace(kind="sweep", baseline=None, label=None, baselines={})

    rows, known = result.summary, set(result.summary["outcome"].unique())
    outcomes = tuple(name for name in spec.outcomes if name in known)
    rows, where = rows[rows["outcome"].isin(outcomes or known)], {}
    for name, wanted in spec.where.items():
        if name in rows and not (left := matching(rows, name, wanted)).empty:
            rows, where[name] = left, wanted

    present = [name for name in spec.dimensions if name in rows]
    placeable = present if spec.kind == "heatmap" else varying(rows, present)
    if spec.x and spec.x not in placeable:
        spec = spec.replace(marks={}, colour=None, panels=())
    gone = {key: None for key in ("x", "y", "colour") if getattr(spec, key) not in placeable}
    panels = tuple(name for name in spec.panels if name in placeable)
    return spec.replace(outcomes=outcomes, where=where, panels=panels, **gone)
