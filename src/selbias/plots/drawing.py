"""Drawing a chart: the figure's size and layout, its titles, its legend and its note."""

import logging
import math
import warnings
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import getp
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.text import Annotation

from selbias.arrays import Floats
from selbias.errors import InputError
from selbias.plots import scales, style
from selbias.plots.chart import Chart, LegendEntry
from selbias.plots.style import GREY, SMALL, em, height_of, size_of, styled, wrapped, write
from selbias.study.figure_spec import Style

PAPER_WIDTH = 8  # In inches.
SLIDE = (40 / 3, 7.5)
NOTEBOOK_DPI = 100
MARGIN = 0.6  # The figure's blank border, in ems.
TITLE_AND_NOTE = 7  # Their usual height, in ems.
WIDEST_LABELS = 0.2  # The share of the figure's width that labels beside the curves may take.
SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    ".svg": {"metadata": {"Date": None}},
    ".pdf": {"metadata": {"CreationDate": None}},
    ".png": {"pil_kwargs": {"compress_level": 3}},  # As small as the default, and quicker.
}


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


def draw(chart: Chart, medium: Style = "paper", size: Any = None) -> StyledFigure:
    """Draw a chart as a figure of its own, of this width and height in inches."""
    if size is None:
        size = SLIDE if medium == "slide" else _paper_size(chart)
    on_paper = min(max(0.8 * size[0] + 4.8, 7), style.PAPER_POINTS)
    points = 1.5 * size[0] if medium == "slide" else on_paper
    ems_across, ems_down = 72 * size[0] / points, 72 * size[1] / points

    with styled(points), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # Saving reports these.
        figure = StyledFigure(size)
        slots = chart.grid or _flowed(chart, ems_across, ems_down)
        grid = figure.add_gridspec(*np.max(slots, axis=0) + 1)
        panels = [figure.add_subplot(grid[slot]) for slot in slots]
        entries = _fill(panels, chart)

        # On a slide the speaker says how to read the marks, and a narrow column has no room to.
        note = chart.note if ems_across < 50 else f"{chart.note} {chart.guide}".strip()
        top = _add_title_and_note(figure, chart.title, note)
        labels = _label_curves(panels[-1], entries, chart.legend_title) if grid.nrows == 1 else {}
        if entries and not labels:
            top = _add_legend(figure, entries, chart.legend_title, top)

        # The layout is run here. Left on the figure, it would run again at each save.
        pad, rect = MARGIN * points / 72, (0, 0, 1, top)
        layout = ConstrainedLayoutEngine(h_pad=pad, w_pad=pad, hspace=0, wspace=0, rect=rect)
        layout.execute(figure)
        if _wrap_labels(panels):
            layout.execute(figure)
        _move_to_curves(panels[-1], labels)
        _finish(panels, chart)
    return figure


def draw_on(panels: list[Axes], chart: Chart) -> None:
    """Draw a chart on a user's axes, whose fonts and frames stay as they are."""
    if len(panels) != len(chart.panels):
        raise InputError(
            f"This figure has {len(chart.panels)} panel(s), and ax= has {len(panels)}. "
            "Pass axes for each, or choose one panel with where=."
        )
    first, room = panels[0], len(panels) * size_of(panels[0])[0]
    with matplotlib.rc_context(style.lengths(em()) | {"text.parse_math": False}):
        if entries := _fill(panels, chart):
            texts, handles, _ = zip(*entries, strict=True)
            first.legend(handles, texts, title=chart.legend_title or None)
        _wrap_labels(panels)
        if heading := f"{wrapped(chart.title, room)}\n{first.get_title('left')}".strip():
            first.set_title(heading, loc="left", size=em(), parse_math=False)
        if note := wrapped(chart.note, room, SMALL):
            below = "axes fraction", first.xaxis.label
            write(first, note, (0, 0), (0, -0.5), xycoords=below, va="top", size="small", c=GREY)
        _finish(panels, chart)


def save(chart: Chart, medium: Style, path: Path) -> None:
    """Draw a chart into a file. The same chart gives the same bytes, as no date is written."""
    figure = draw(chart, medium)
    with warnings.catch_warnings(record=True, action="always") as caught:
        figure.savefig(path, **SAVE_OPTIONS.get(path.suffix, {}))
    if path.suffix != ".svg" and any("Glyph" in str(each.message) for each in caught):
        logging.getLogger("selbias").warning(
            f"{path.name} has characters that no installed font draws. "
            "Install Noto Sans (CJK), or use --format svg."
        )


def _paper_size(chart: Chart) -> tuple[float, float]:
    """The size in inches: as tall as the panels need, and wider than usual only for a grid."""
    inches_per_em = style.PAPER_POINTS / 72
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
    """Draw the chart on its panels. Of neighbours with the same label, the outer one keeps it."""
    entries = chart.draw(panels)
    slots = {axes: _slot(axes) for axes in panels}
    titles, x_labels, y_labels = {}, {}, {}
    for (axes, slot), panel in zip(slots.items(), chart.panels, strict=True):
        titles[slot], x_labels[slot] = panel.title, axes.get_xlabel()
        y_labels[slot] = f"{panel.row_title}\n{axes.get_ylabel()}".strip()

    for axes, here in slots.items():
        row, column = here
        above, below, left = (row - 1, column), (row + 1, column), (row, column - 1)
        if titles[here] not in ("", titles.get(above)):
            axes.set_title(titles[here], loc="left", size=em(), parse_math=False)
        x_label, y_label = x_labels[here], y_labels[here]
        axes.set_xlabel("" if x_label == x_labels.get(below) else x_label, parse_math=False)
        axes.set_ylabel("" if y_label == y_labels.get(left) else y_label, parse_math=False)
        if left in map(slots.get, axes.get_shared_y_axes().get_siblings(axes)):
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
    """Wrap the titles and labels that are longer than their panels. Return whether any was."""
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
    """Do what depends on the panels' final size."""
    for axes in panels:
        scales.thin_ticks(axes.xaxis)
        scales.thin_ticks(axes.yaxis)
    chart.annotate(panels)


def _add_title_and_note(figure: Figure, title: str, note: str) -> float:
    """Add the title and the note. Return the share of the figure's height below the title."""
    (width, height), margin = 72 * figure.get_size_inches(), MARGIN * em()
    left, room = margin / width, width - 2 * margin
    if note:
        figure.supxlabel(wrapped(note, room, SMALL), x=left, ha="left", size="small", color=GREY)
    if not title:
        return 1
    ems = 1.2 if style.width_of(title, 1.2, "bold") <= room else 1.07
    title = wrapped(title, room, ems, "bold")
    figure.suptitle(title, x=left, y=1 - margin / height, ha="left", va="top", size=ems * em())
    return float(1 - (margin + height_of(title, ems)) / height)


def _add_legend(figure: Figure, entries: list[LegendEntry], title: str, top: float) -> float:
    """Add a legend below `top`, in as many columns as fit. Return the share that is left below."""
    if title:  # It stands in line with the entries, to save height.
        entries = [LegendEntry(f"{title}:", Line2D([], [], ls="")), *entries]
    texts, handles, _ = zip(*entries, strict=True)
    widths = np.array([style.width_of(text) + 2.8 * em() for text in texts])  # With its handle.
    width, height = 72 * figure.get_size_inches()

    def fits(columns: int) -> bool:
        return bool(sum(each.max() for each in np.array_split(widths, columns)) <= width)

    columns = max(filter(fits, range(1, len(texts) + 1)), default=1)
    corner = MARGIN * em() / width, top - 0.5 * MARGIN * em() / height
    legend = figure.legend(handles, texts, ncols=columns, loc="upper left", bbox_to_anchor=corner)
    return float(legend.get_window_extent().y0 / figure.bbox.height)


def _label_curves(axes: Axes, entries: list[LegendEntry], title: str) -> dict[Annotation, float]:
    """Label each curve at the panel's right, if all fit. Return each label's height, rising."""
    if not entries or not np.isfinite([entry.end for entry in entries]).all():
        return {}
    labels = sorted((end, text, getp(handle, "color"), 1.0) for text, handle, end in entries)
    if title:
        labels.append((labels[-1][0], title, GREY, SMALL))
    room = WIDEST_LABELS * style.figure_width(axes)
    labels = [(end, wrapped(text, room, ems), colour, ems) for end, text, colour, ems in labels]
    if sum(height_of(text, ems) for _, text, _, ems in labels) > 0.7 * size_of(axes)[1]:
        return {}
    return {
        write(axes, text, (1, 0.5), (0.5, 0), color=colour, size=ems * em(), va="center"): end
        for end, text, colour, ems in labels
    }


def _move_to_curves(axes: Axes, labels: dict[Annotation, float]) -> None:
    """Move each label as near to the end of its curve as its neighbours allow."""
    to_fraction = axes.transData + axes.transAxes.inverted()
    wanted = np.array([to_fraction.transform((1, end))[1] for end in labels.values()])
    heights = [height_of(each.get_text(), float(each.get_fontsize()) / em()) for each in labels]
    for label, y in zip(labels, spread(wanted, np.divide(heights, size_of(axes)[1])), strict=True):
        label.xy = 1, y


def spread(centres: Floats, heights: Floats) -> Floats:
    """Rising centres, moved so that labels of these heights lie apart and between 0 and 1."""
    stacked = np.cumsum(heights) - heights / 2
    lift = centres - stacked
    lift = (np.maximum.accumulate(lift) + np.minimum.accumulate(lift[::-1])[::-1]) / 2
    return np.asarray(stacked + np.minimum(np.maximum(lift, 0), 1 - heights.sum()))
