"""Sweeps: estimates as lines over a numeric x, or as a row of dots for each name."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from selbias.plots import scales
from selbias.plots.chart import LegendEntry, SummaryChart
from selbias.plots.style import (
    COLOURS,
    GREY,
    INK,
    LINE,
    MARKERS,
    STRIPE,
    dotted,
    em,
    fixed_point,
    page_width,
    size_of,
    width_of,
    wrapped,
    write,
)
from selbias.plots.words import signed, uncapital
from selbias.results.summary import is_numeric
from selbias.results.wording import median_basis

MOST_LARGE_DOTS = 30
WIDEST_NAMES = 0.27
"""The share of a page's width that the names of its rows may take."""


class Sweep(SummaryChart):
    """Values along one dimension.

    The table gains `x`, a number or a position, `x_name`, and the size of the `dot` in ems.
    """

    theory: str
    """The mark of an exact value."""

    def prepare(self) -> None:
        table, column = self.table, self.rows[self.places["x"]]
        table["x"] = column.astype(float) if is_numeric(column) else self.ranks("x")
        table["x_name"] = self.names("x")
        # An untouched score lies under the truth, and shows as a ring around it.
        is_truth = (table["colour"] == INK) & (table["series"] != "")
        is_ring = (table["colour"] == COLOURS["test"]) & any(is_truth)
        table["dot"] = np.select([is_truth, is_ring], [0.4, 0.9], default=0.6)
        self.claims = self.gaps(table)

        picture, dots = "means", "Dots are means"
        if table["is_median"].all():
            picture = "medians"
            dots = f"As some tails are heavy, dots are medians of {median_basis(table['runs'])}"
        elif table["is_median"].any():
            dots = "Dots are means, or medians where tails are heavy"
        if "nominal" in self.rows:
            picture, dots = "performance", "Dots are the measures"
        if self.spec.baseline is not None:
            picture, dots = "paired differences", f"Differences are taken within each run. {dots}"
        if table["x"].nunique() > 1 and (name := self.words.name(self.places["x"])):
            picture += f" by {uncapital(name)}"
        is_hollow = table["value"].notna() & table["value_low"].isna()
        key = {
            f"{dots}, with 95% intervals where these are wider than a dot.": True,
            "Hollow dots have no interval.": is_hollow.any(),
            f"{self.theory} are exact theory.": table["exact"].notna().any(),
            "A dotted line is zero bias or the nominal coverage.": table["nominal"].notna().any(),
        }
        self.describe(picture, [sentence for sentence, applies in key.items() if applies])

    def scale_values(self, panels: list[Axes], which: scales.Which) -> None:
        """Make the axis of values logarithmic, if the figure asks for that."""
        scale_of_row = np.take(self.scales, self.table["panel"])
        for axes, scale in zip(panels, self.scales, strict=True) if self.spec.log else ():
            values = self.table["value"][scale_of_row == scale]
            lines = self.table["nominal"][scale_of_row == scale]
            scales.logarithmic(axes, which, [*values, *lines, *self.baselines.values()])


class Lines(Sweep):
    """A line for each series, over a numeric x."""

    theory = "Thin lines"

    def draw(self, panels: list[Axes]) -> list[LegendEntry]:
        scales.share(panels, "x")
        scales.share(panels, "y", self.scales)
        table, entries = self.table.sort_values("x", kind="stable"), {}
        for index, axes in enumerate(panels):
            for name, colour, line in self.each_series(table, index):
                reaches_the_edge = axes is panels[-1] and line["x"].iloc[-1] == table["x"].iloc[-1]
                end = line["value"].iloc[-1] if reaches_the_edge else np.nan
                entries[name] = LegendEntry(name, colour, _draw_line(axes, line), end)
            if len(gaps := self.claims[self.claims["panel"] == index]):
                look: dict[str, Any] = {"color": COLOURS["claim"], "alpha": 0.1, "lw": 0}
                axes.fill_between(gaps["x"], gaps["claim"], gaps["truth"], gid="gap", **look)
            _draw_upright_lines(axes, self.spec.marks)
            axes.margins(y=0.1 if self.spec.marks else 0.06)
            axes.set(xlabel=self.heading("x"), ylabel=self.panels[index].value_label)
        baselines = self.draw_baselines(panels)
        scales.scale_to_settings(panels[0], table["x"])
        self.scale_values(panels, "y")
        return self.in_order(entries) + baselines


class Dots(Sweep):
    """A row of dots for each name, with the values along the horizontal axis."""

    theory = "Upright strokes"

    @property
    def panel_size(self) -> tuple[float, float]:
        dots_in_a_row = self.table["series"].nunique() if self.claims.empty else 1
        height = self.table["x"].nunique() * max(2.1, 0.8 * dots_in_a_row)
        width = 11 if self.claims.empty else 16
        return (width + 3, max(10, 4 + height)) if self.grid else (width, max(16, 8 + height))

    def draw(self, panels: list[Axes]) -> list[LegendEntry]:
        scales.share(panels, "x", self.scales)
        scales.share(panels, "y")
        table = self.table
        entries: dict[str, LegendEntry] = {}
        table["rank"] = self.ranks("colour")
        n_series = table["rank"].max() + 1
        # A claim and its truth share a line. Other series step aside.
        step = min(0.3, 0.75 / n_series) if self.claims.empty and n_series > 1 else 0
        table["y"] = table["x"] + step * (table["rank"] - (n_series - 1) / 2)
        for index, axes in enumerate(panels):
            for name, colour, rows in self.each_series(table, index):
                marker = MARKERS[rows["rank"].iloc[0]] if self.claims.empty else "o"
                entries.setdefault(
                    name, LegendEntry(name, colour, _draw_dots(axes, rows, "y", marker))
                )
                axes.plot(
                    rows["exact"], rows["y"], "|", c=colour, ms=1.2 * em(), gid=f"exact:{name}"
                )
                if n_series == len(self.baselines) == 1:
                    (baseline,) = self.baselines.values()
                    axes.hlines(rows["y"], baseline, rows["value"], **_stroke(colour))
            if step:  # Stripes show to which row a dot belongs.
                axes.grid(False)
                for row in range(0, table["x"].max() + 1, 2):
                    axes.axhspan(row - 0.5, row + 0.5, color=STRIPE, lw=0, zorder=0)
            self._draw_gaps(axes, self.claims[self.claims["panel"] == index].dropna())
            _draw_upright_lines(axes, self.baselines)
            for value in self.nominal_values(index):
                axes.axvline(value, gid="baseline", **dotted())
            axes.use_sticky_edges = False
            axes.margins(x=0.08)
            axes.set(xlabel=self.panels[index].value_label, ylabel=self.heading("x"))
        self._name_rows(panels)
        self.scale_values(panels, "x")
        return self.in_order(entries)

    def _name_rows(self, panels: list[Axes]) -> None:
        names = list(self.table.groupby("x")["x_name"].first())
        height = size_of(panels[0])[1]
        has_headings = any(self.baselines) or not self.claims.empty
        top = -0.5 - has_headings * len(names) * LINE * em() / height
        row_height = 0.9 * height / (len(names) - 0.5 - top)
        if row_height > 2 * LINE * em() or max(map(len, names)) > 36:
            names = [wrapped(name, WIDEST_NAMES * page_width(panels[0])) for name in names]
        size = min(em(), row_height / (1.2 * max(name.count("\n") + 1 for name in names)))
        for axes in panels:
            axes.set_yticks(range(len(names)), names, parse_math=False)
            axes.set_ylim(len(names) - 0.5, top)
            axes.tick_params(axis="y", length=0, labelsize=size)
            axes.spines["left"].set_visible(False)

    def _draw_gaps(self, axes: Axes, gaps: pd.DataFrame) -> None:
        """Draw a bar from each claim to its truth, and print its size in a column at the right."""
        if gaps.empty:
            return
        axes.hlines(gaps["x"], gaps["claim"], gaps["truth"], gid="gap", **_stroke(COLOURS["claim"]))
        rounding = fixed_point(gaps["size"].abs().max(), digits=2)
        name, sizes = gaps["name"].iloc[0], [signed(size, rounding) for size in gaps["size"]]
        right = max(map(width_of, [name, *sizes])) / em() + 0.5
        write(axes, name, (1, 1), (right, 0), ha="right", va="top", color=GREY)
        look = {"xycoords": axes.get_yaxis_transform(), "ha": "right", "va": "center", "c": GREY}
        for y, size in zip(gaps["x"], sizes, strict=True):
            write(axes, size, (1, y), (right, 0), **look)


def _draw_line(axes: Axes, line: pd.DataFrame) -> Line2D:
    """Draw one series, whose dots are joined by theory if it knows them all. Returns a sample."""
    colour, name, is_known = line["colour"].iloc[0], line["series"].iloc[0], line["exact"].notna()
    if is_known.any():
        style = "-" if is_known.all() and len(line) > 1 else "_"
        look = {"color": colour, "lw": 0.11 * em(), "ms": 1.4 * em(), "gid": f"exact:{name}"}
        axes.plot(line["x"], line["exact"], style, **look)
    if not is_known.all():
        axes.plot(line["x"], line["value"], color=colour, gid=f"line:{name}")
    return _draw_dots(axes, line, "x", "o" if len(line) <= MOST_LARGE_DOTS else ".")


def _draw_dots(axes: Axes, rows: pd.DataFrame, along: scales.Which, marker: str) -> Line2D:
    """Draw one series' values with their intervals, hollow where none is. Returns a sample."""
    colour, name = rows["colour"].iloc[0], rows["series"].iloc[0]
    at, value, low, high = rows[[along, "value", "value_low", "value_high"]].to_numpy(float).T
    (axes.vlines if along == "x" else axes.hlines)(
        at, low, high, color=colour, gid=f"interval:{name}"
    )
    look: dict[str, Any] = {
        "marker": marker,
        "ls": "",
        "color": colour,
        "ms": rows["dot"].iloc[0] * em(),
        "zorder": 4 if colour == INK else 3,
    }
    if along == "x":  # Where bars lie on each other, their caps still show.
        axes.plot(
            [*at, *at], [*low, *high], "_", color=colour, ms=0.75 * look["ms"], gid=f"caps:{name}"
        )
    has_interval = ~np.isnan(low)
    for chosen, face in ((has_interval, colour), (~has_interval, "white")):
        if chosen.any():
            x, y = (at, value) if along == "x" else (value, at)
            axes.plot(x[chosen], y[chosen], mfc=face, gid=f"value:{name}", **look)
    return Line2D([], [], mfc=colour if has_interval.any() else "white", **look)


def _draw_upright_lines(axes: Axes, lines: Mapping[str, float]) -> None:
    """Draw vertical lines of reference, each named at its top."""
    for text, value in lines.items():
        axes.axvline(value, gid="baseline", **dotted())
        look = {"ha": "center", "va": "top", "color": GREY, "size": "small"}
        label = write(axes, text, (value, 1), (0, 0), xycoords=axes.get_xaxis_transform(), **look)
        label.set_bbox({"color": "white", "pad": 0.1 * em()})


def _stroke(colour: str) -> dict[str, Any]:
    """The look of a distance between two values."""
    return {"color": colour, "alpha": 0.22, "lw": 0.6 * em()}
