"""Heat maps: estimates over two dimensions."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from selbias.plots import scales
from selbias.plots.chart import LegendEntry, SummaryChart
from selbias.plots.placement import MOST_NAMES
from selbias.plots.style import INK, SMALL, em, size_of, width_of, wrapped
from selbias.plots.words import fixed_point, signed


class Heatmap(SummaryChart):
    """A square for each row. The table gains its position, `x` and `y`, and their names."""

    def prepare(self) -> tuple[str, Mapping[str, object]]:
        table = self.table
        for axis in "xy":
            table[axis], table[f"{axis}_name"] = self.ranks(axis), self.names(axis)
        if table["is_median"].any():
            guide = "Medians stand in for means, as some tails are heavy."
        elif table["heavy_tailed"].any():
            guide = "Some means have no interval."
        else:
            guide = f"The largest Monte Carlo standard error is {table['mcse'].max():.2g}."
        return "across the sweep", {guide: True}

    def draw(self, panels: list[Axes]) -> list[LegendEntry]:
        scales.share(panels, "y")
        table = self.table
        x_names, y_names = (list(table.groupby(axis)[f"{axis}_name"].first()) for axis in "xy")
        for index, (axes, scale) in enumerate(zip(panels, self.scales, strict=True)):
            squares, alike = table[table["panel"] == index], table["value"][table["scale"] == scale]
            values = np.full((len(y_names), len(x_names)), np.nan)
            values[squares["y"], squares["x"]] = squares["value"]
            limits = alike.min(), alike.max()
            image = axes.imshow(values, "YlOrBr", origin="lower", aspect="auto", clim=limits)
            if scale not in self.scales[index + 1 :]:  # The last panel on a scale has its key.
                width, height = size_of(axes)
                strip = axes.inset_axes((1 + 0.6 * em() / width, 0, em() / width, 1))
                bar = axes.figure.colorbar(image, strip, ticks=MaxNLocator(4, steps=[1, 2, 5, 10]))
                bar.set_label(wrapped(self.panels[index].value_label, 0.9 * height))
            for ruler, names in ((axes.xaxis, x_names), (axes.yaxis, y_names)):
                stride = math.ceil(len(names) / MOST_NAMES)
                ruler.set_ticks(range(0, len(names), stride), names[::stride], parse_math=False)
            axes.grid(False)
            axes.set(xlabel=self.heading("x"), ylabel=self.heading("y"))
        return []

    def annotate(self, panels: list[Axes]) -> None:
        """Print each value in its square, if three or two significant digits fit."""
        shape = self.table[["x", "y"]].max().to_numpy() + 1
        for index, axes in enumerate(panels):
            squares = self.table[self.table["panel"] == index].dropna(subset="value")
            largest, (width, height) = squares["value"].abs().max(), np.divide(size_of(axes), shape)
            formats = [fixed_point(largest, digits) for digits in (3, 2)]
            fitting = [each for each in formats if width_of(f"+{largest:{each}}", SMALL) < width]
            if not fitting or height < em():
                continue
            dark = np.interp(0.6, [0, 1], axes.images[-1].get_clim())
            for x, y, value in squares[["x", "y", "value"]].itertuples(index=False):
                text = axes.text(x, y, signed(value, fitting[0]), ha="center", va="center")
                text.set(color="white" if value > dark else INK, size="small", in_layout=False)
