"""Heat maps: estimates over two dimensions."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from selbias.plots import scales
from selbias.plots.chart import LegendEntry, SummaryChart
from selbias.plots.style import INK, SMALL, em, size_of, width_of, wrapped
from selbias.plots.words import signed


class Heatmap(SummaryChart):
    """A square for each row. The table gains its position, `x` and `y`, and their names."""

    def prepare(self) -> None:
        table = self.table
        for axis in "xy":
            table[axis], table[f"{axis}_name"] = self.ranks(axis), self.names(axis)
        if table["is_median"].any():
            key = "Medians stand in for means, as some tails are heavy."
        elif table["heavy_tailed"].any():
            key = "Some means have no interval."
        else:
            key = f"The largest Monte Carlo standard error is {table['mcse'].max():.2g}."
        self.describe("across the sweep", [key])

    def draw(self, panels: list[Axes]) -> list[LegendEntry]:
        scales.share(panels, "y")
        table = self.table
        columns, lines = (list(table.groupby(axis)[f"{axis}_name"].first()) for axis in "xy")
        limits = table["value"].groupby(np.take(self.scales, table["panel"])).agg(["min", "max"])
        last_on_scale = {scale: index for index, scale in enumerate(self.scales)}
        for index, (axes, scale) in enumerate(zip(panels, self.scales, strict=True)):
            squares = table[table["panel"] == index]
            values = np.full((len(lines), len(columns)), np.nan)
            values[squares["y"], squares["x"]] = squares["value"]
            low, high = limits.loc[scale]
            image = axes.imshow(values, "YlOrBr", origin="lower", aspect="auto", clim=(low, high))
            if index == last_on_scale[scale]:
                width, height = size_of(axes)
                strip = axes.inset_axes((1 + 0.6 * em() / width, 0, em() / width, 1))
                bar = axes.figure.colorbar(image, strip, ticks=MaxNLocator(4, steps=[1, 2, 5, 10]))
                bar.set_label(wrapped(self.panels[index].value_label, 0.9 * height))
            scales.named_ticks(axes.xaxis, columns)
            scales.named_ticks(axes.yaxis, lines)
            axes.grid(False)
            axes.set(xlabel=self.heading("x"), ylabel=self.heading("y"))
        return []

    def annotate(self, panels: list[Axes]) -> None:
        """Print each value in its square, if three or two figures fit."""
        shape = self.table[["x", "y"]].max().to_numpy() + 1
        for index, axes in enumerate(panels):
            squares = self.table[self.table["panel"] == index].dropna(subset="value")
            largest = np.max(squares["value"].abs().to_numpy(), initial=1e-9)
            width, height = np.divide(size_of(axes), shape)
            choices = [max(n - 1 - int(np.floor(np.log10(largest))), 0) for n in (3, 2)]
            fitting = [n for n in choices if width_of(f"+{largest:.{n}f}", SMALL) < width]
            if not fitting or height < em():
                continue
            dark = np.interp(0.6, [0, 1], axes.images[-1].get_clim())
            for x, y, value in squares[["x", "y", "value"]].itertuples(index=False):
                text, ink = signed(value, f"z.{fitting[0]}f"), "white" if value > dark else INK
                axes.text(
                    x, y, text, ha="center", va="center", c=ink, size="small", in_layout=False
                )
