"""`plot`: from a result or some rows to charts, and from charts to figures and files."""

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
from selbias.plots.placement import ASKED_FOR, SCORES, UNASKED, Design, Limit, matching, stem
from selbias.plots.replay import replay
from selbias.plots.sweep import Dots, Lines
from selbias.plots.words import Words
from selbias.results.comparing import MEASURES
from selbias.results.folder import Writers
from selbias.results.result import About, Result
from selbias.results.summary import (
    checked,
    has_own,
    is_numeric,
    measures_as_outcomes,
    outcome_groups,
    parameters,
    varying,
)
from selbias.study.figure_spec import FigureSpec, Format, Look, Style, file_names
from selbias.study.file import Samples

KINDS: dict[str, type[SummaryChart]] = {
    "heatmap": Heatmap,
    "convergence": Convergence,
    "distribution": Distribution,
}
"""Any other is a sweep, of lines or of dots."""


class Figures(list[Figure]):
    """A list of figures, which a notebook shows as pictures."""

    def _repr_html_(self) -> str:
        """The pages as HTML images. Figures that the caller made show by themselves."""
        return "".join(_as_html(each) for each in self if isinstance(each, StyledFigure))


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
        raise InputError(
            f"size={size}: give a width and a height of 1.5 to 60 inches, as (3.4, 2.4)."
        )
    if ax is None:
        return Figures(draw(chart, style, size) for chart in _asked_for(result, figure))
    if size is not None or style != "paper":
        raise InputError("Your axes bring their own size and style. Leave out size= and style=.")
    panels = list(np.ravel(np.array(ax, dtype=object)))
    if not all(isinstance(each, Axes) for each in panels):
        raise InputError("ax= takes Matplotlib axes, such as those from pyplot.subplots().")
    return Figures([draw_on(panels, _asked_for(result, figure, only_one=True)[0])])


def charts_of(result: Result, spec: FigureSpec, limit: Limit) -> list[Chart]:
    """The one or more charts that together show what a spec selects."""
    if spec.kind == "replay":
        return [replay(result, spec)]
    if spec.kind == "distribution":  # Single runs are shown as they are.
        spec = spec.model_copy(update={"root": False})
    rows = result.summary
    if spec.baseline is not None:
        rows = pd.concat([_differences(result, spec, outcome) for outcome in spec.outcomes])
    return _charts(rows, result.about.varied(rows), Words.of(result, spec), limit, result)


def named_charts(result: Result, name: str, spec: FigureSpec) -> dict[str, Chart]:
    """One of a result's own figures by the stem of its file, and any further ones: NAME.2 on."""
    return _numbered(name, charts_of(result, spec, limit_of(result.about)))


def picture_writers(
    result: Result, format: Format, style: Style, only: Collection[str] | None = None
) -> Writers:
    """For each figure, or those named, a function that writes it."""
    return {
        f"{stem}.{format}": partial(save, chart, style)
        for name, spec in specs_of(result).items()
        if only is None or name in only
        for stem, chart in named_charts(result, name, spec).items()
    }


def difference_writers(rows: pd.DataFrame, format: Format, style: Style) -> Writers:
    """The writers of the default figure of these rows from `result.compare`."""
    outcome, baseline = rows[["outcome", "baseline"]].iloc[0]
    spec = FigureSpec(kind="difference", outcomes=(outcome,), baseline=baseline)
    charts = _numbered(spec.differences_table(outcome), _charts_of_rows(rows, {}, UNASKED))
    return {f"{stem}.{format}": partial(save, chart, style) for stem, chart in charts.items()}


def _asked_for(
    result: Result | pd.DataFrame, keys: Mapping[str, Any], *, only_one: bool = False
) -> list[Chart]:
    """The charts that `plot` draws. With `only_one`, the first must stand alone."""

    def within(limit: Limit) -> Limit:
        return limit._replace(figures=1) if only_one else limit

    if not isinstance(result, Result):
        rows = checked(result, "Unless it is given a result, plot()")
        return _charts_of_rows(rows, keys, within(ASKED_FOR))
    if "kind" in keys:
        return charts_of(result, completed(FigureSpec.parse(keys), result), within(ASKED_FOR))
    specs, charts = specs_of(result), []
    names = [choose("figure", str(keys["name"]), specs)] if "name" in keys else list(specs)
    for name in names[:1] if only_one else names:
        changed = completed(FigureSpec.parse(specs[name].model_dump() | dict(keys)), result)
        charts += charts_of(result, changed, within(limit_of(result.about)))
    return charts


def _charts_of_rows(rows: pd.DataFrame, keys: Mapping[str, Any], limit: Limit) -> list[Chart]:
    """The charts of a user's rows. Measures of performance take the place of outcomes."""
    labels, subject = rows.attrs.get("labels", {}), ", ".join(rows["outcome"].unique())
    rows, names = rows.copy(), [*parameters(rows), *rows["outcome"].unique()]
    rows.attrs = {}  # pandas would copy them at every step.
    if has_own(rows, "measure"):
        rows["outcome"], labels = measures_as_outcomes(rows), labels | MEASURES
    words = Words(spec_of_rows(rows, keys), subject, labels, names)
    return _charts(rows, parameters(rows), words, limit, None)


def _charts(
    rows: pd.DataFrame, swept: list[str], words: Words, limit: Limit, result: Result | None
) -> list[Chart]:
    design = Design(rows, words.spec, swept, chain(*result.about.claims) if result else ())
    kind = KINDS.get(words.spec.kind) or (
        Lines if is_numeric(design.rows[design.places["x"]]) else Dots
    )
    return [kind(design, part, words, result) for part in design.parts(limit)]


def _differences(result: Result, spec: FigureSpec, outcome: str) -> pd.DataFrame:
    """Each level minus the baseline: as stored for this figure, or else from the kept runs."""
    stored = result.tables.get(spec.differences_table(outcome))
    return result.compare(outcome, str(spec.baseline)) if stored is None else stored


def _numbered(name: str, charts: list[Chart]) -> dict[str, Chart]:
    return {f"{name}.{n}" if n > 1 else name: chart for n, chart in enumerate(charts, 1)}


def _is_a_size(size: Any) -> bool:
    sides = np.asarray(size)
    return sides.shape == (2,) and sides.dtype.kind in "iuf" and 1.5 <= min(size) <= max(size) <= 60


def _as_html(page: StyledFigure) -> str:
    picture, shown = page._repr_png_()
    source = f"data:image/png;base64,{base64.b64encode(picture).decode()}"
    return f'<img src="{source}" width="{shown["width"]}">'


def specs_of(result: Result) -> dict[str, FigureSpec]:
    """A result's own figures, by the names of their files."""
    about = result.about
    specs = about.figures
    if not specs and Samples.among(result.tables):  # It is there for the page.
        return {}
    if "summary" in result.tables:  # A replay stores just one run.
        if about.overridden:
            specs = [_loosened(spec, result) for spec in specs]
        specs = [completed(spec, result) for spec in specs or _suited(result)]
        if about.finding and specs[0].title is None:
            specs[0] = specs[0].model_copy(update={"title": about.finding})
    return dict(zip(file_names(specs), specs, strict=True))


def limit_of(about: About) -> Limit:
    """The limit on a result's own figures, which are asked for only at the study's own cells."""
    # Releases that stored no claims drew just a part of a large design. Their results still draw.
    return ASKED_FOR if about.figures and about.claims and not about.other_cells else UNASKED


def completed(spec: FigureSpec, result: Result) -> FigureSpec:
    """A spec with its names checked, and with outcomes."""
    if spec.kind == "replay":
        return spec
    known = result.summary["outcome"].unique().tolist()
    spec = spec.spelled(result.parameters, known)
    if spec.outcomes:
        return spec
    first_group = next(iter(outcome_groups(result.summary).values()))
    outcomes = _main_outcomes(first_group, result, spec.kind)
    if spec.kind == "heatmap":
        outcomes = ("optimism",) if "optimism" in known else outcomes[:1]
    return spec.model_copy(update={"outcomes": outcomes})


def spec_of_rows(rows: pd.DataFrame, keys: Mapping[str, Any]) -> FigureSpec:
    """The spec of a figure of all these rows, changed by the keys of a `[[figure]]`."""
    spec = FigureSpec.parse({"kind": "sweep", **keys})
    if spec.kind not in ("sweep", "heatmap"):
        raise InputError(f'Rows make a "sweep" or a "heatmap". For a {spec.kind}, pass the result.')
    outcomes = rows["outcome"].unique().tolist()
    spec = spec.spelled(list(map(str, rows.columns)), outcomes)
    changes: dict[str, Any] = {"outcomes": spec.outcomes or tuple(outcomes)}
    if has_own(rows, "measure"):  # The measures stand in the column of outcomes.
        changes["panels"] = tuple("outcome" if each == "measure" else each for each in spec.panels)
        changes |= {
            key: "outcome" for key in ("x", "y", "colour") if getattr(spec, key) == "measure"
        }
    if has_own(rows, "baseline"):
        if varying(rows, ["baseline"]):
            raise InputError("These rows have different baselines. Draw a figure for each.")
        changes["baseline"] = str(rows["baseline"].iloc[0])
    return spec.model_copy(update=changes)


def tables_read(about: About) -> set[str]:
    """The names of the stored tables that a result's figures and its gallery entry may read."""
    if not about.figures:
        return {"summary", "convergence", "distribution"}
    return {"summary"}.union(*(spec.tables for spec in about.figures))


def _suited(result: Result) -> list[FigureSpec]:
    """The default figures for a result of this shape."""
    summary, keys = result.summary, result.about.default_figure
    if swept := result.about.varied(summary):
        specs = [_loosened(FigureSpec.parse({"kind": "sweep", **keys}), result)]
        n_ranges = sum(is_numeric(summary[name]) and summary[name].nunique() > 2 for name in swept)
        if n_ranges > 1 and not keys:
            specs.append(FigureSpec(kind="heatmap"))
        return specs
    specs = []
    for levels, outcomes in list(outcome_groups(summary).items())[:2]:
        if len(levels) > 1:
            main = {"kind": "sweep", "outcomes": _main_outcomes(outcomes, result, "sweep")}
            specs.append(FigureSpec.parse(main | keys))
        elif not specs:
            specs += [FigureSpec(kind="convergence"), FigureSpec(kind="distribution")]
    return specs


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


def _loosened(spec: FigureSpec, result: Result) -> FigureSpec:
    """A spec for other settings than its study's: without findings, or names of rows now gone."""
    changes: dict[str, Any] = {"title": None, "caption": "", "advice": "", "quote": {}}
    if result.about.other_cells:  # Even the unit, or the rate that is promised, may be another.
        changes |= {"label": None, "marks": {}, "baselines": {}}
    if spec.kind == "replay":
        return spec.model_copy(update=changes)
    summary, known = result.summary, set(result.summary["outcome"].unique())
    changes["outcomes"] = tuple(name for name in spec.outcomes if name in known)
    rows = summary[summary["outcome"].isin(changes["outcomes"] or known)]
    changes["where"] = {}
    for name, wanted in spec.where.items():
        if name in rows and not (left := matching(rows, name, wanted)).empty:
            rows, changes["where"][name] = left, wanted
    if spec.kind == "difference" and not spec.tables <= result.tables.keys():
        changes |= {"kind": "sweep", "baseline": None, "label": None, "baselines": {}}
    present = [name for name in spec.dimensions if name in rows]
    placeable = present if spec.kind == "heatmap" else varying(rows, present)
    changes |= {key: None for key in ("x", "y", "colour") if getattr(spec, key) not in placeable}
    changes["panels"] = tuple(name for name in spec.panels if name in placeable)
    if spec.x and "x" in changes:
        changes |= {"marks": {}, "colour": None, "panels": ()}
    return spec.model_copy(update=changes)
