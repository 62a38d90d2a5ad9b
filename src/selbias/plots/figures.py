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
from selbias.plots.chart import Chart
from selbias.plots.convergence import Convergence
from selbias.plots.distribution import Distribution
from selbias.plots.heatmap import Heatmap
from selbias.plots.page import Page, draw, draw_on, save
from selbias.plots.placement import ASKED_FOR, UNASKED, Design, Limit
from selbias.plots.replay import replay
from selbias.plots.spec import completed, limit_of, spec_of_rows, specs_of
from selbias.plots.summary_chart import SummaryChart
from selbias.plots.sweep import Dots, Lines
from selbias.plots.words import Words
from selbias.results import dimensions
from selbias.results.comparing import MEASURES
from selbias.results.folder import Writers
from selbias.results.result import Result
from selbias.study.figure_spec import FigureSpec, Format, Look, Style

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
        return "".join(_as_html(each) for each in self if isinstance(each, Page))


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
    return _charts(
        rows, dimensions.varied(rows, result.about), Words.of(result, spec), limit, result
    )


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
        rows = dimensions.checked(result, "Unless it is given a result, plot()")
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
    rows, names = rows.copy(), [*dimensions.parameters(rows), *rows["outcome"].unique()]
    rows.attrs = {}  # pandas would copy them at every step.
    if dimensions.has_own(rows, "measure"):
        rows["outcome"], labels = dimensions.measures_as_outcomes(rows), labels | MEASURES
    words = Words(spec_of_rows(rows, keys), subject, labels, names)
    return _charts(rows, dimensions.parameters(rows), words, limit, None)


def _charts(
    rows: pd.DataFrame, swept: list[str], words: Words, limit: Limit, result: Result | None
) -> list[Chart]:
    design = Design(rows, words.spec, swept, chain(*result.about.claims) if result else ())
    kind = KINDS.get(words.spec.kind) or (
        Lines if dimensions.is_numeric(design.rows[design.places["x"]]) else Dots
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


def _as_html(page: Page) -> str:
    picture, shown = page._repr_png_()
    source = f"data:image/png;base64,{base64.b64encode(picture).decode()}"
    return f'<img src="{source}" width="{shown["width"]}">'
