"""Convergence: the mean as the runs add up."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from selbias.arrays import Bools
from selbias.errors import InputError
from selbias.plots import scales
from selbias.plots.chart import KEYS, LegendEntry, SummaryChart
from selbias.plots.style import DASHES, INK, em, size_of
from selbias.plots.words import signed
from selbias.results.means import Z

SETTLING_RUNS = 4
"""The first run that is shown. Earlier means swing so far that they would flatten the rest."""
PATHS_SPAN = 250
"""The ratio of the last run to the first, where there are many paths, which swing further."""


class Convergence(SummaryChart):
    """Running means, with these tables beside the estimates.

    - `curves`: `runs` and `value`, with a band from `low` to `high`
    - `paths`: `runs` and `value` of each further, independent `path`
    - `ends`: the `value` at which each series is named
    """

    def prepare(self) -> None:
        table, spec = self.table, self.spec
        finals = table[[*KEYS, "is_median", "exact", "sd"]].assign(centre=table["exact"])
        running = self._stored("convergence")
        paths = self._stored(spec.paths_table) if spec.paths else running.iloc[:0].assign(path=0)
        paths = self.details(paths).merge(finals[~finals["is_median"]])
        if len(paths):  # No one path has the last word.
            finals["centre"] = table["exact"].fillna(table["value"])
        curves = self.curves = self._within(self.details(running).merge(finals))
        paths = self.paths = self._within(paths)
        curves["value"] = curves["mean"].mask(curves["is_median"], curves["median"])
        paths["value"] = paths["mean"]
        if spec.root:
            for part, columns in ((curves, ["value", "low", "high"]), (paths, ["value"])):
                part[columns] = part[columns].clip(lower=0) ** 0.5
        _set_bands(curves)

        ends = self.ends = curves.groupby(KEYS, sort=False).tail(1).copy()
        if len(paths):
            ends["value"] = ends["centre"]
            self.facts = f"{paths['path'].nunique() + 1} independent repeats of {self.facts}"
        self.claims = self.gaps(ends.assign(x=0))
        picture = f"the {'median' if ends['is_median'].all() else 'mean'} as the runs add up"
        self.describe(picture, _key(curves, paths))

    def has_medians(self) -> Bools:
        """For each row, whether a running median was stored, as it is only where one is needed."""
        stored = self._stored("convergence").dropna(subset="median")[KEYS]
        return pd.MultiIndex.from_frame(self.rows[KEYS]).isin(pd.MultiIndex.from_frame(stored))

    def draw(self, panels: list[Axes]) -> list[LegendEntry]:
        scales.share(panels, "y", self.scales)
        entries = {}
        faint: dict[str, Any] = {"lw": 0.06 * em(), "alpha": 0.35, "zorder": 1.8}
        # Among other paths the first is just one more, and must not look like the answer.
        look = {"lw": 0.15 * em()} if self.paths.empty else faint
        for index, axes in enumerate(panels):
            for name, colour, curve in self.each_series(self.curves, index):
                _draw_curve(axes, curve, name, colour, look)
            for name, colour, paths in self.each_series(self.paths, index):
                lines = [path[["runs", "value"]].to_numpy() for _, path in paths.groupby("path")]
                others = LineCollection(lines, colors=colour, gid=f"paths:{name}", **faint)
                axes.add_collection(others, autolim=False)
            for name, colour, end in self.each_series(self.ends, index):
                value, is_median = end["value"].item(), end["is_median"].item()
                words = [name, "(median)" * is_median, signed(value, "#.3g") * (len(panels) == 1)]
                sample = Line2D([], [], color=colour)
                height = value if axes is panels[-1] else np.nan
                entries[name] = LegendEntry(" ".join(filter(None, words)), colour, sample, height)
            axes.margins(x=0, y=0.06)
            axes.set(xlabel="Runs so far", ylabel=self.panels[index].value_label)
            scales.logarithmic(axes, "x", self.curves["runs"][self.curves["panel"] == index])
        return self.in_order(entries) + self.draw_baselines(panels)

    def annotate(self, panels: list[Axes]) -> None:
        """Draw an arrow between a claim and its truth, where there is room for one."""
        for gap in self.claims.dropna().to_dict("records"):
            axes, claim, truth = panels[gap["panel"]], gap["claim"], gap["truth"]
            if abs(claim - truth) / np.ptp(axes.get_ylim()) * size_of(axes)[1] > 2.5 * em():
                across = axes.get_yaxis_transform()
                arrow = {"arrowstyle": "<->", "color": INK, "shrinkA": 0, "shrinkB": 0}
                axes.annotate("", (0.95, claim), (0.95, truth), xycoords=across, arrowprops=arrow)
                text = f"{gap['name']} {signed(gap['size'], '#.2g')}"
                axes.text(
                    0.935, (claim + truth) / 2, text, transform=across, ha="right", va="center"
                )

    def _stored(self, name: str) -> pd.DataFrame:
        if self.result is None or name not in self.result.tables:
            raise InputError(
                f"This result has no {name}. Ask for it with a [[figure]] in its study."
            )
        return self.result.tables[name]

    def _within(self, curves: pd.DataFrame) -> pd.DataFrame:
        """The points from where the means have settled a little to where the figure ends."""
        curves = curves[curves["runs"] <= (self.spec.runs or np.inf)]
        last = curves.groupby("cell")["runs"].transform("max")
        first = np.maximum(SETTLING_RUNS, last / PATHS_SPAN if self.spec.paths else 0)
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


def _key(curves: pd.DataFrame, paths: pd.DataFrame) -> list[str]:
    means = curves[~curves["is_median"]]
    sentences = {
        "Each line is the mean of one repeat so far.": len(paths),
        "Lines are running means.": paths.empty and len(means),
        "As some tails are heavy, lines marked so are running medians.": len(means) < len(curves),
        "Dashes are exact theory.": means["exact"].notna().any(),
        "A funnel holds the mean 95% of the time.": means["centre"].notna().any(),
        "Bands are 95% intervals, once the runs support them.": means["centre"].isna().any(),
    }
    return [sentence for sentence, applies in sentences.items() if applies]


def _draw_curve(
    axes: Axes, curve: pd.DataFrame, name: str, colour: str, look: dict[str, Any]
) -> None:
    runs, exact = curve["runs"], curve["exact"].iloc[0]
    marker = "o" if len(curve) == 1 else ""
    axes.plot(runs, curve["value"], color=colour, marker=marker, gid=f"value:{name}", **look)
    band = curve["low"], curve["high"]
    axes.fill_between(runs, *band, color=colour, alpha=0.16, lw=0, gid=f"interval:{name}")
    if pd.notna(exact):
        axes.axhline(exact, color=INK, lw=0.09 * em(), ls=DASHES, gid=f"exact:{name}")
