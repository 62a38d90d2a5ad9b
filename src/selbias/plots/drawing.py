"""The page around a chart: its size, layout, titles, legend and note."""

import logging
import math
import warnings
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.text import Annotation

from selbias.arrays import Floats
from selbias.errors import InputError
from selbias.plots import scales
from selbias.plots.chart import Chart, LegendEntry
from selbias.plots.style import (
    GREY,
    PAPER_POINTS,
    SMALL,
    em,
    height_of,
    lightly_styled,
    page_width,
    size_of,
    styled,
    width_of,
    wrapped,
    write,
)
from selbias.study.figure_spec import Style

PAPER_WIDTH = 8
SLIDE = (40 / 3, 7.5)
NOTEBOOK_DPI = 100
MARGIN = 0.6
"""The blank border of a page, in ems."""
TITLE_AND_NOTE = 7
"""The height of a usual title and note, in ems."""
WIDEST_NAMES = 0.2
"""The share of a page's width that names beside the curves may take."""


class StyledFigure(Figure):
    """A figure that keeps its style wherever it is drawn or saved. Make it inside `styled`."""

    def __init__(self, size: tuple[float, float]) -> None:
        super().__init__(figsize=size)
        FigureCanvasAgg(self)
        self._points = em()

    def draw(self, renderer: RendererBase) -> None:
        with styled(self._points):
            super().draw(renderer)

    def savefig(self, fname: Any, **options: Any) -> None:
        with styled(self._points):
            super().savefig(fname, **options)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        picture = BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue(), {"width": round(NOTEBOOK_DPI * self.get_figwidth())}


def draw(
    chart: Chart, style: Style = "paper", size: tuple[float, float] | None = None
) -> StyledFigure:
    """Draw a chart on a page of its own, of this width and height in inches."""
    if size is None:
        size = SLIDE if style == "slide" else _paper_size(chart)
    points = 1.5 * size[0] if style == "slide" else min(max(0.8 * size[0] + 4.8, 7), PAPER_POINTS)
    width, height = 72 * size[0], 72 * size[1]
    with styled(points), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # Saving reports these.
        page = StyledFigure(size)
        slots = chart.grid or _flowed(chart, width / points, height / points)
        grid = page.add_gridspec(*np.max(slots, axis=0) + 1)
        panels = [page.add_subplot(grid[slot]) for slot in slots]
        entries = _fill(panels, chart)
        # A speaker says how to read the marks, and a narrow column has no room to.
        top = _add_title_and_note(page, chart.title, _note(chart, brief=width < 50 * points))

        names = _names_at_ends(panels[-1], entries, chart.legend_title) if grid.nrows == 1 else {}
        if entries and not names:
            top = _add_legend(page, entries, chart.legend_title, top)
        # The layout is run here, and not left on the figure, which would repeat it at each save.
        pad = MARGIN * points / 72
        layout = ConstrainedLayoutEngine(
            h_pad=pad, w_pad=pad, hspace=0, wspace=0, rect=(0, 0, 1, top)
        )
        layout.execute(page)
        if _wrap_labels(panels):
            layout.execute(page)
        _spread_names(panels[-1], names)
        _finish(panels, chart)
    return page


def draw_on(panels: list[Axes], chart: Chart) -> Figure:
    """Draw a chart on a user's axes. The rest of their figure is left alone."""
    if len(panels) != len(chart.panels):
        raise InputError(
            f"This figure has {len(chart.panels)} panel(s), and ax= has {len(panels)}. "
            "Pass axes for each, or choose one panel with where=."
        )
    first, room = panels[0], len(panels) * size_of(panels[0])[0]
    with lightly_styled():
        entries = _fill(panels, chart)
        _wrap_labels(panels)
        if entries:
            handles, labels = [each.handle for each in entries], [each.text for each in entries]
            first.legend(handles, labels, title=chart.legend_title or None)
        if heading := f"{wrapped(chart.title, room)}\n{first.get_title('left')}".strip():
            first.set_title(heading, loc="left", size=em(), parse_math=False)
        if note := wrapped(_note(chart, brief=True), room, SMALL):
            below = "axes fraction", first.xaxis.label
            write(first, note, (0, 0), (0, -0.5), xycoords=below, va="top", size="small", c=GREY)
        _finish(panels, chart)
    figure = first.get_figure(root=True)
    assert figure
    return figure


def save(chart: Chart, style: Style, path: Path) -> None:
    """Draw a chart into a file. The same chart gives the same bytes, as no date is written."""
    options: dict[str, dict[str, Any]] = {
        ".svg": {"metadata": {"Date": None}},
        ".pdf": {"metadata": {"CreationDate": None}},
        ".png": {"pil_kwargs": {"compress_level": 3}},  # As small as the default, and quicker.
    }
    page = draw(chart, style)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        page.savefig(path, **options.get(path.suffix, {}))
    if path.suffix != ".svg" and any("Glyph" in str(each.message) for each in caught):
        logging.getLogger("selbias").warning(
            f"{path.name} has characters that no installed font draws. "
            "Install Noto Sans (CJK), or use --format svg."
        )


def _paper_size(chart: Chart) -> tuple[float, float]:
    """The page in inches: as tall as its panels need, and wider than usual only for a grid."""
    inches_per_em = PAPER_POINTS / 72
    width, height = (ems * inches_per_em for ems in chart.panel_size)
    rows, columns = math.ceil(len(chart.panels) / (PAPER_WIDTH // width)), 1
    if chart.grid:
        rows, columns = np.max(chart.grid, axis=0) + 1
    return max(PAPER_WIDTH, columns * width), TITLE_AND_NOTE * inches_per_em + rows * height


def _flowed(chart: Chart, ems_across: float, ems_down: float) -> list[tuple[int, int]]:
    """Each panel's row and column, in the number of columns that leaves them least cramped."""
    count, (width, height) = len(chart.panels), chart.panel_size

    def room(columns: int) -> float:
        rows = math.ceil(count / columns)
        return min(ems_across / (columns * width), (ems_down - TITLE_AND_NOTE) / (rows * height))

    columns = max(range(1, count + 1), key=room)
    return [divmod(index, columns) for index in range(count)]


def _fill(panels: list[Axes], chart: Chart) -> list[LegendEntry]:
    """Draw the chart. No panel repeats the words or ticks of its neighbour on the outer side."""
    entries = chart.draw(panels)
    slots = {axes: _slot(axes) for axes in panels}
    said = {
        slots[axes]: (panel.title, axes.get_xlabel(), f"{panel.row_title}\n{axes.get_ylabel()}")
        for axes, panel in zip(panels, chart.panels, strict=True)
    }
    for axes, (row, column) in slots.items():
        outer = (row - 1, column), (row + 1, column), (row, column - 1)
        title, x_label, y_label = (
            "" if slot in said and said[slot][side] == text else text.strip()
            for side, (slot, text) in enumerate(zip(outer, said[row, column], strict=True))
        )
        if title:
            axes.set_title(title, loc="left", size=em(), parse_math=False)
        axes.set_xlabel(x_label, parse_math=False)
        axes.set_ylabel(y_label, parse_math=False)
        if (row, column - 1) in map(slots.get, axes.get_shared_y_axes().get_siblings(axes)):
            axes.tick_params(labelleft=False)
        scales.round_ticks(axes.xaxis)
        scales.round_ticks(axes.yaxis)
    return [entry for entry in entries if entry.text]


def _slot(axes: Axes) -> tuple[int, int]:
    """A panel's row and column. One that is in no grid gets a slot with no neighbours."""
    spec = axes.get_subplotspec()
    if spec is None or spec.get_gridspec().get_geometry() == (1, 1):
        return id(axes), 0
    return spec.rowspan.start, spec.colspan.start


def _wrap_labels(panels: list[Axes]) -> bool:
    """Wrap the titles and labels that are longer than their panels. Returns whether any was."""
    changed = False
    for axes in panels:
        (width, height), title = size_of(axes), axes.get_title("left")
        if (lines := wrapped(title, width + em())) != title:
            axes.set_title(lines, loc="left", size=em())
            changed = True
        for label, room in ((axes.xaxis.label, width), (axes.yaxis.label, height)):
            if (lines := wrapped(label.get_text(), room + em())) != label.get_text():
                label.set_text(lines)
                changed = True
    return changed


def _finish(panels: list[Axes], chart: Chart) -> None:
    for axes in panels:
        scales.thin_ticks(axes.xaxis)
        scales.thin_ticks(axes.yaxis)
    chart.annotate(panels)


def _note(chart: Chart, *, brief: bool) -> str:
    if chart.note is not None:
        return chart.note
    return chart.facts if brief else f"{chart.facts} {chart.key}".strip()


def _add_title_and_note(page: StyledFigure, title: str, note: str) -> float:
    """Add the title and the note. Returns the share of the page's height below the title."""
    width, height = 72 * page.get_size_inches()
    margin = MARGIN * em()
    left, room = margin / width, width - 2 * margin
    if note:
        page.supxlabel(wrapped(note, room, SMALL), x=left, ha="left", size="small", color=GREY)
    if not title:
        return 1
    ems = 1.2 if width_of(title, 1.2, "bold") <= room else 1.07
    title = wrapped(title, room, ems, "bold")
    page.suptitle(title, x=left, y=1 - margin / height, ha="left", va="top", size=ems * em())
    return float(1 - (margin + height_of(title, ems)) / height)


def _add_legend(
    page: StyledFigure, entries: Sequence[LegendEntry], title: str, top: float
) -> float:
    """Add a legend below `top`, in as many columns as fit. Returns the share that is left below."""
    handles = [Line2D([], [], ls="")] * bool(title) + [entry.handle for entry in entries]
    labels = [f"{title}:"] * bool(title) + [entry.text for entry in entries]
    widths = np.array([width_of(label) + 2.8 * em() for label in labels])  # With its handle.
    width, height = 72 * page.get_size_inches()

    def fits(columns: int) -> bool:
        return bool(sum(each.max() for each in np.array_split(widths, columns)) <= width)

    columns = max(filter(fits, range(1, len(labels) + 1)), default=1)
    corner = MARGIN * em() / width, top - 0.5 * MARGIN * em() / height
    legend = page.legend(handles, labels, ncols=columns, loc="upper left", bbox_to_anchor=corner)
    return float(legend.get_window_extent().y0 / page.bbox.height)


def _names_at_ends(
    axes: Axes, entries: Sequence[LegendEntry], title: str
) -> dict[Annotation, float]:
    """Name each curve beside its end, if all can be. Returns the names with their ends, rising."""
    if not entries or not np.isfinite([entry.end for entry in entries]).all():
        return {}
    names = sorted((entry.end, entry.text, entry.colour, 1.0) for entry in entries)
    names += [(names[-1][0], title, GREY, SMALL)] * bool(title)
    room = WIDEST_NAMES * page_width(axes)
    names = [(end, wrapped(text, room, ems), colour, ems) for end, text, colour, ems in names]
    if sum(height_of(text, ems) for _, text, _, ems in names) > 0.7 * size_of(axes)[1]:
        return {}
    return {
        write(axes, text, (1, 0.5), (0.5, 0), color=colour, size=ems * em(), va="center"): end
        for end, text, colour, ems in names
    }


def _spread_names(axes: Axes, names: dict[Annotation, float]) -> None:
    to_fraction = axes.transData + axes.transAxes.inverted()
    wanted = np.array([to_fraction.transform((1, end))[1] for end in names.values()])
    heights = np.array(
        [height_of(name.get_text(), float(name.get_fontsize()) / em()) for name in names]
    )
    for name, centre in zip(names, spread(wanted, heights / size_of(axes)[1]), strict=True):
        name.xy = 1, centre


def spread(centres: Floats, heights: Floats) -> Floats:
    """Move rising labels of these heights apart, by as little as will do, between 0 and 1."""
    stacked = np.cumsum(heights) - heights / 2
    lift = centres - stacked
    lift = (np.maximum.accumulate(lift) + np.minimum.accumulate(lift[::-1])[::-1]) / 2
    return np.asarray(stacked + np.minimum(np.maximum(lift, 0), 1 - heights.sum()))
