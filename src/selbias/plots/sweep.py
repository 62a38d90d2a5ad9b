"""Sweeps: estimates as lines over a numeric x, or as a row of dots for each name."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from selbias.plots import scales, style
from selbias.plots.chart import LegendEntry, SummaryChart, each_series
from selbias.plots.style import BLUE, GREY, INK, LINE, ORANGE, dotted, em, write
from selbias.plots.words import fixed_point, signed, uncapital
from selbias.results.summary import is_numeric
from selbias.results.wording import median_basis

MOST_LARGE_DOTS = 30
WIDEST_NAMES = 0.27  # The share of the figure's width that the names of its rows may take.


class Sweep(SummaryChart):
    """Values along one dimension. The table gains `x`, `x_name`, and the `dot`'s size in ems."""

    exact_marks: str

    def prepare(self) -> tuple[str, Mapping[str, object]]:
        table, column = self.table, self.rows[self.places["x"]]
        table["x"] = column.astype(float) if is_numeric(column) else self.ranks("x")
        table["x_name"] = self.names("x")
        # An untouched score lies under the truth, and shows as a ring around it.
        is_truth = (table["colour"] == INK) & (table["series"] != "")
        is_ring = (table["colour"] == BLUE) & any(is_truth)
        table["dot"] = np.select([is_truth, is_ring], [0.4, 0.9], default=0.6)
        self.gaps = self.find_gaps(table)

        picture, dots = "means", "Dots are means"
        if "nominal" in self.rows:
            picture, dots = "performance", "Dots are the measures"
        elif table["is_median"].all():
            picture = "medians"
            dots = f"As some tails are heavy, dots are medians of {median_basis(table['runs'])}"
        elif table["is_median"].any():
            dots = "Dots are means, or medians where tails are heavy"
        if self.spec.baseline is not None:
            picture, dots = "paired differences", f"Differences are taken within each run. {dots}"
        if table["x"].nunique() > 1 and (name := self.words.name(self.places["x"])):
            picture += f" by {uncapital(name)}"
        is_hollow = table["value"].notna() & table["value_low"].isna()
        return picture, {
            f"{dots}, with 95% intervals where these are wider than a dot.": True,
            "Hollow dots have no interval.": is_hollow.any(),
            f"{self.exact_marks} are exact theory.": table["exact"].notna().any(),
            "A dotted line is zero bias or the nominal coverage.": table["nominal"].notna().any(),
        }

    def scale_values(self, panels: list[Axes], which: scales.Which) -> None:
        """Make the axis of values logarithmic, if the figure asks for that."""
        for axes, scale in zip(panels, self.scales, strict=True) if self.spec.log else ():
            rows = self.table[self.table["scale"] == scale]
            values = [*rows["value"], *rows["nominal"], *self.baselines.values()]
            scales.logarithmic(axes, which, values)


class Lines(Sweep):
    """A line for each series, over a numeric x."""

    exact_marks = "Thin lines"

    def draw(self, panels: list[Axes]) -> list[LegendEntry]:
        scales.share(panels, "x")
        scales.share(panels, "y", self.scales)
        table, entries = self.table.sort_values("x", kind="stable"), {}
        for axes, name, colour, line in each_series(table, panels):
            x, is_known = line["x"], line["exact"].notna()
            if is_known.any():
                stroke = "-" if is_known.all() and len(line) > 1 else "_"
                (theory,) = axes.plot(x, line["exact"], stroke, color=colour, gid=f"exact:{name}")
                theory.set(linewidth=0.11 * em(), markersize=1.4 * em())
            if not is_known.all():  # Otherwise the theory joins the dots.
                axes.plot(x, line["value"], color=colour, gid=f"line:{name}")
            handle = _draw_dots(axes, line, "x", "o" if len(line) <= MOST_LARGE_DOTS else ".")
            reaches_the_edge = axes is panels[-1] and x.iloc[-1] == table["x"].iloc[-1]
            end = line["value"].iloc[-1] if reaches_the_edge else np.nan
            entries[name] = LegendEntry(name, handle, end)

        for index, axes in enumerate(panels):
            if len(gaps := self.gaps[self.gaps["panel"] == index]):
                ends = gaps["claim"], gaps["truth"]
                axes.fill_between(gaps["x"], *ends, color=ORANGE, alpha=0.1, lw=0, gid="gap")
            _draw_vertical_lines(axes, self.spec.marks)
            axes.margins(y=0.1 if self.spec.marks else 0.06)
            axes.set(xlabel=self.heading("x"), ylabel=self.panels[index].value_label)
        baselines = self.draw_baselines(panels)
        scales.scale_to_settings(panels[0], table["x"])
        self.scale_values(panels, "y")
        return [*entries.values(), *baselines]


class Dots(Sweep):
    """A row of dots for each name, with the values along the horizontal axis."""

    exact_marks = "Upright strokes"

    @property
    def panel_size(self) -> tuple[float, float]:
        dots_in_a_row = self.table["series"].nunique() if self.gaps.empty else 1
        height = self.table["x"].nunique() * max(2.1, 0.8 * dots_in_a_row)
        width = 11 if self.gaps.empty else 16
        return (width + 3, max(10, 4 + height)) if self.grid else (width, max(16, 8 + height))

    def draw(self, panels: list[Axes]) -> list[LegendEntry]:
        scales.share(panels, "x", self.scales)
        scales.share(panels, "y")
        table, n_series = self.table, self.table["rank"].max() + 1
        # A claim and its truth share a line. Other series are dodged, so that none hides another.
        dodge = min(0.3, 0.75 / n_series) if self.gaps.empty and n_series > 1 else 0
        table["y"] = table["x"] + dodge * (table["rank"] - (n_series - 1) / 2)

        entries: dict[str, LegendEntry] = {}
        for axes, name, colour, rows in each_series(table, panels):
            marker = style.MARKERS[rows["rank"].iloc[0]] if self.gaps.empty else "o"
            entries.setdefault(name, LegendEntry(name, _draw_dots(axes, rows, "y", marker)))
            axes.plot(rows["exact"], rows["y"], "|", c=colour, ms=1.2 * em(), gid=f"exact:{name}")
            if n_series == len(self.baselines) == 1:
                (baseline,) = self.baselines.values()
                axes.hlines(rows["y"], baseline, rows["value"], **_band(colour))

        for index, axes in enumerate(panels):
            if dodge:  # Stripes show to which row a dot belongs.
                axes.grid(False)
                for row in range(0, table["x"].max() + 1, 2):
                    axes.axhspan(row - 0.5, row + 0.5, color=style.STRIPE, lw=0, zorder=0)
            if len(gaps := self.gaps[self.gaps["panel"] == index].dropna()):
                _draw_gaps(axes, gaps)
            _draw_vertical_lines(axes, self.baselines)
            for value in self.nominals[index]:
                axes.axvline(value, gid="baseline", **dotted())
            axes.use_sticky_edges = False
            axes.margins(x=0.08)
            axes.set(xlabel=self.panels[index].value_label, ylabel=self.heading("x"))
        self._name_rows(panels)
        self.scale_values(panels, "x")
        return list(entries.values())

    def _name_rows(self, panels: list[Axes]) -> None:
        """Label the rows, wrapping or shrinking their names to the room that they have."""
        names = list(self.table.groupby("x")["x_name"].first())
        height = style.size_of(panels[0])[1]
        has_headings = any(self.baselines) or not self.gaps.empty
        top = -0.5 - has_headings * len(names) * LINE * em() / height
        row_height = 0.9 * height / (len(names) - 0.5 - top)
        if row_height > 2 * LINE * em() or max(map(len, names)) > 36:
            room = WIDEST_NAMES * style.figure_width(panels[0])
            names = [style.wrapped(name, room) for name in names]
        size = min(em(), row_height / (1.2 * max(name.count("\n") + 1 for name in names)))
        for axes in panels:
            axes.set_yticks(range(len(names)), names, parse_math=False)
            axes.set_ylim(len(names) - 0.5, top)
            axes.tick_params(axis="y", length=0, labelsize=size)
            axes.spines["left"].set_visible(False)


def _draw_gaps(axes: Axes, gaps: pd.DataFrame) -> None:
    """Draw a band from each claim to its truth, and print its size in a column at the right."""
    axes.hlines(gaps["x"], gaps["claim"], gaps["truth"], gid="gap", **_band(ORANGE))
    rounding = fixed_point(gaps["size"].abs().max(), digits=2)
    name, sizes = gaps["name"].iloc[0], [signed(size, rounding) for size in gaps["size"]]
    right = max(map(style.width_of, [name, *sizes])) / em() + 0.5
    write(axes, name, (1, 1), (right, 0), ha="right", va="top", color=GREY)
    look = {"xycoords": axes.get_yaxis_transform(), "ha": "right", "va": "center", "c": GREY}
    for y, size in zip(gaps["x"], sizes, strict=True):
        write(axes, size, (1, y), (right, 0), **look)


def _draw_dots(axes: Axes, rows: pd.DataFrame, along: scales.Which, marker: str) -> Line2D:
    """Draw one series' values and intervals, and return its handle for the legend."""
    colour, name, size = rows["colour"].iloc[0], rows["series"].iloc[0], rows["dot"].iloc[0] * em()
    at, value, low, high = rows[[along, "value", "value_low", "value_high"]].to_numpy(float).T
    if along == "x":  # Where bars lie on each other, their caps still show.
        axes.vlines(at, low, high, color=colour, gid=f"interval:{name}")
        axes.plot([*at, *at], [*low, *high], "_", c=colour, ms=0.75 * size, gid=f"caps:{name}")
    else:
        axes.hlines(at, low, high, color=colour, gid=f"interval:{name}")

    x, y = (at, value) if along == "x" else (value, at)
    zorder = 4 if colour == INK else 3  # The truth lies on top.
    look = {"marker": marker, "ls": "", "c": colour, "ms": size, "zorder": zorder}
    has_interval = ~np.isnan(low)
    for chosen, face in ((has_interval, colour), (~has_interval, "white")):
        if chosen.any():
            axes.plot(x[chosen], y[chosen], mfc=face, gid=f"value:{name}", **look)
    return Line2D([], [], mfc=colour if has_interval.any() else "white", **look)


def _draw_vertical_lines(axes: Axes, lines: Mapping[str, float]) -> None:
    """Draw vertical reference lines, each labelled at its top."""
    for text, value in lines.items():
        axes.axvline(value, gid="baseline", **dotted())
        look = {"ha": "center", "va": "top", "color": GREY, "size": "small"}
        label = write(axes, text, (value, 1), (0, 0), xycoords=axes.get_xaxis_transform(), **look)
        label.set_bbox({"color": "white", "pad": 0.1 * em()})


def _band(colour: str) -> dict[str, Any]:
    """The properties of the pale, thick line that shows a distance between two values."""
    return {"color": colour, "alpha": 0.22, "lw": 0.6 * em()}
