"""Convergence figures: the mean as the runs add up."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from selbias.arrays import Bools
from selbias.errors import InputError
from selbias.plots import scales
from selbias.plots.chart import KEYS, LegendEntry, SummaryChart, each_series
from selbias.plots.style import DASHES, INK, em, size_of
from selbias.plots.words import signed
from selbias.results.means import Z

FIRST_SHOWN = 4  # Earlier means swing so far that they would flatten the rest.
PATHS_SPAN = 250  # The ratio of the last run to the first among many paths, which swing further.


class Convergence(SummaryChart):
    """Running means, held in three further tables.

    - `curves`: `runs` and `value`, with a band from `low` to `high`
    - `paths`: `runs` and `mean` of each further, independent `path`
    - `ends`: the `value` at which each series is labelled
    """

    def prepare(self) -> tuple[str, Mapping[str, object]]:
        table, spec = self.table, self.spec
        finals = table[[*KEYS, "is_median", "exact", "sd"]].assign(centre=table["exact"])
        running = self._stored("convergence")
        paths = self._stored(spec.paths_table) if spec.paths else running.iloc[:0].assign(path=0)
        paths = self.paths = self._shown(self.joined(paths).merge(finals[~finals["is_median"]]))
        if len(paths):  # The paths settle on the mean of all runs, not on any one path's.
            finals["centre"] = table["exact"].fillna(table["value"])
            self.basis = f"{paths['path'].nunique() + 1} independent repeats of {self.basis}"

        curves = self.curves = self._shown(self.joined(running).merge(finals))
        curves["value"] = curves["mean"].mask(curves["is_median"], curves["median"])
        if spec.root:
            for part, columns in ((curves, ["value", "low", "high"]), (paths, ["mean"])):
                part[columns] = part[columns].clip(lower=0) ** 0.5
        _set_bands(curves)

        ends = curves.groupby(KEYS, sort=False).tail(1)
        self.ends = ends.assign(value=ends["centre"]) if len(paths) else ends
        self.gaps = self.find_gaps(self.ends.assign(x=0))

        is_median, means = ends["is_median"], ends[~ends["is_median"]]
        return f"the {'median' if is_median.all() else 'mean'} as the runs add up", {
            "Each line is the mean of one repeat so far.": len(paths),
            "Lines are running means.": paths.empty and len(means),
            "As some tails are heavy, lines marked so are running medians.": is_median.any(),
            "Dashes are exact theory.": means["exact"].notna().any(),
            "At each count, 95% of means fall in the funnel.": means["centre"].notna().any(),
            "Bands are 95% intervals, once the runs support them.": means["centre"].isna().any(),
        }

    def has_medians(self) -> Bools:
        """For each row, whether a running median was stored, as it is only where one is needed."""
        stored = self._stored("convergence").dropna(subset="median")[KEYS]
        return pd.MultiIndex.from_frame(self.rows[KEYS]).isin(pd.MultiIndex.from_frame(stored))

    def draw(self, panels: list[Axes]) -> list[LegendEntry]:
        scales.share(panels, "y", self.scales)
        faint: dict[str, Any] = {"lw": 0.06 * em(), "alpha": 0.35, "zorder": 1.8}
        # Among other paths the first is just one more, and must not look like the answer.
        look = {"lw": 0.15 * em()} if self.paths.empty else faint
        for axes, name, colour, curve in each_series(self.curves, panels):
            runs, band = curve["runs"], (curve["low"], curve["high"])
            marker = "o" if len(curve) == 1 else ""
            axes.plot(runs, curve["value"], c=colour, marker=marker, gid=f"value:{name}", **look)
            axes.fill_between(runs, *band, color=colour, alpha=0.16, lw=0, gid=f"interval:{name}")
            if pd.notna(exact := curve["exact"].iloc[0]):
                axes.axhline(exact, color=INK, lw=0.09 * em(), ls=DASHES, gid=f"exact:{name}")
        for axes, name, colour, paths in each_series(self.paths, panels):
            points = paths[["runs", "mean"]].to_numpy()
            lines = [points[rows] for rows in paths.groupby("path").indices.values()]
            others = LineCollection(lines, colors=colour, gid=f"paths:{name}", **faint)
            axes.add_collection(others, autolim=False)

        entries = {}
        for axes, name, colour, end in each_series(self.ends, panels):
            value = end["value"].item()
            text = f"{name} (median)" if end["is_median"].item() else name
            text += f" {signed(value, '#.3g')}" if len(panels) == 1 else ""
            height = value if axes is panels[-1] else np.nan
            entries[name] = LegendEntry(text.strip(), Line2D([], [], color=colour), height)
        for index, axes in enumerate(panels):
            axes.margins(x=0, y=0.06)
            axes.set(xlabel="Runs so far", ylabel=self.panels[index].value_label)
            scales.logarithmic(axes, "x", self.curves["runs"][self.curves["panel"] == index])
        return [*entries.values(), *self.draw_baselines(panels)]

    def annotate(self, panels: list[Axes]) -> None:
        """Draw an arrow between a claim and its truth, where there is room for one."""
        for panel, _, claim, truth, size, name in self.gaps.dropna().itertuples(index=False):
            axes = panels[panel]
            if abs(size) / np.ptp(axes.get_ylim()) * size_of(axes)[1] > 2.5 * em():
                across, text = axes.get_yaxis_transform(), f"{name} {signed(size, '#.2g')}"
                arrow = {"arrowstyle": "<->", "color": INK, "shrinkA": 0, "shrinkB": 0}
                axes.annotate("", (0.95, claim), (0.95, truth), xycoords=across, arrowprops=arrow)
                middle = (claim + truth) / 2
                axes.text(0.935, middle, text, transform=across, ha="right", va="center")

    def _stored(self, name: str) -> pd.DataFrame:
        if self.result is None or name not in self.result.tables:
            raise InputError(f"This result has no {name}. Add such a [[figure]] to its study.")
        return self.result.tables[name]

    def _shown(self, curves: pd.DataFrame) -> pd.DataFrame:
        """The points from where the means have settled a little to where the figure ends."""
        curves = curves[curves["runs"] <= (self.spec.runs or np.inf)]
        last = curves.groupby("cell")["runs"].transform("max")
        first = np.maximum(FIRST_SHOWN, last / PATHS_SPAN if self.spec.paths else 0)
        return curves[curves["runs"] >= np.minimum(first, last)].copy()


def _set_bands(curves: pd.DataFrame) -> None:
    """Set the funnel that holds 95% of all means around a known centre, or else the interval."""
    # An early interval that later runs withdraw would leave the band in patches.
    series = [curves[key] for key in KEYS]
    withdrawn = curves["low"].isna().iloc[::-1].groupby(series).cummax()
    half_width = Z * curves["sd"] / np.sqrt(curves["runs"])
    for end, sign in (("low", -1), ("high", 1)):
        funnel = curves["centre"] + sign * half_width
        curves[end] = funnel.fillna(curves[end].mask(withdrawn)).mask(curves["is_median"])
