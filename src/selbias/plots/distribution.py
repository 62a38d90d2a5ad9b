"""Distributions: histograms of single runs."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from selbias.errors import InputError
from selbias.plots import scales
from selbias.plots.chart import KEYS, LegendEntry, SummaryChart, each_series
from selbias.plots.style import DASHES, LINE, SMALL, draw_bars, em, size_of, width_of, write
from selbias.results import wording
from selbias.results.first_runs import histogram
from selbias.results.result import Result
from selbias.results.runs import HOW_TO_KEEP, KeptRuns

MOST_BARS = 100  # The most bars across a panel. Narrower ones could not be seen.
WIDEST = 20  # The widest bar for one value, in narrowest bars. A wider one would pass for a range.
TALLEST = 6  # How many times taller than another a series may stand before it is cut off.


class Distribution(SummaryChart):
    """Histograms, held in the further table `bars`: `left`, `width`, `height` and `share`.

    Series that step through the same values stand side by side, and a bar's height is its share.
    Any others overlap (`is_density`), and a bar's area is its share.
    """

    def prepare(self) -> tuple[str, Mapping[str, object]]:
        table, result = self.table, self.result
        assert result
        if "distribution" in result.tables:
            stored, basis = result.tables["distribution"], wording.median_basis(table["runs"])
        else:
            stored, basis = _from_kept_runs(result, table), "all the runs"
        stored = self.joined(stored)
        no_bars = stored.assign(width=0.0, height=0.0, is_cut=False, is_density=False)
        self.bars = pd.concat([_bars(part) for _, part in stored.groupby("panel")] or [no_bars])

        centres = [
            wording.centre(row) if row.is_median else f"mean {wording.centre(row)}"
            for row in table.itertuples()
        ]
        table["text"] = (table["series"] + ": " + centres).str.removeprefix(": ")
        omits_runs = (stored.groupby(KEYS)["share"].sum() < 1 - 1e-9).any()
        return "how single runs vary", {
            f"Bars count {basis}{', without far outliers' if omits_runs else ''}.": True,
            f"Dashes mark the {'median' if table['is_median'].all() else 'mean'}.": True,
            "The tallest bars run off the top.": self.bars["is_cut"].any(),
            wording.ROUGH_NOTE: wording.footnote(centres),
        }

    def draw(self, panels: list[Axes]) -> list[LegendEntry]:
        scales.share(panels, "x", self.scales)
        for axes, name, colour, bars in each_series(self.bars, panels):
            look = {"fc": colour, "alpha": 0.45 if bars["is_density"].any() else 0.85}
            draw_bars(axes, bars["left"], bars["width"], bars["height"], gid=f"bars:{name}", **look)

        for index, axes in enumerate(panels):
            bars, centres = (each[each["panel"] == index] for each in (self.bars, self.table))
            # The text stands above the bars, which end at this share of the panel's height.
            reach = max(1 - (len(centres) + 0.5) * LINE * em() / size_of(axes)[1], 0.4)
            for name, colour, value in centres[["series", "colour", "value"]].to_numpy():
                look = {"color": colour, "lw": 0.12 * em(), "ls": DASHES, "gid": f"value:{name}"}
                axes.axvline(value, 0, reach, **look)
            axes.set_ylim(0, 1.04 * max(bars["height"], default=1) / reach)
            if len(bars) == 1:  # A lone value must not fill the panel, as an even spread would.
                axes.margins(x=10)
            axes.autoscale(axis="x")
            axes.set_xlabel(self.panels[index].value_label)
            axes.set_ylabel("Density of runs" if bars["is_density"].any() else "Share of runs")
        return []

    def annotate(self, panels: list[Axes]) -> None:
        """Print each series' name and centre above the bars."""
        for index, axes in enumerate(panels):
            centres, (width, height) = self.table[self.table["panel"] == index], size_of(axes)
            across = (width - 0.5 * em()) / max(map(width_of, centres["text"]))
            ems = min(1, max(across, 0.7 * SMALL), 0.6 * height / (len(centres) * LINE * em()))
            for line, (text, colour) in enumerate(centres[["text", "colour"]].to_numpy()):
                offset = 0.5, -line * LINE * ems
                write(axes, text, (0, 1), offset, va="top", color=colour, size=ems * em())


def _from_kept_runs(result: Result, shown: pd.DataFrame) -> pd.DataFrame:
    """The bars of these rows, as a result would have stored them."""
    if result.kept is None:
        raise InputError(f"This result holds no histograms, and no runs to count. {HOW_TO_KEEP}")
    kept, parts = KeptRuns(result.kept, result.summary), []
    for series, cells in shown.groupby(["outcome", "level"])["cell"]:
        outcome, level = map(str, series)
        runs = kept.split(kept.series(outcome, level).values)
        for cell in cells:
            left, right, share = histogram(runs[cell][np.isfinite(runs[cell])])
            bars = pd.DataFrame({"left": left, "right": right, "share": share})
            parts.append(bars.assign(cell=cell, outcome=outcome, level=level))
    return pd.concat(parts)


def _bars(stored: pd.DataFrame) -> pd.DataFrame:
    """The bars of one panel. A stored bar whose ends are equal is a single value."""
    span = stored["right"].max() - stored["left"].min()
    narrowest = (span or abs(stored["left"].iloc[0]) or 1) / MOST_BARS
    series = stored.groupby(KEYS, sort=False)
    step = _step(stored["left"], narrowest)
    own_steps = [_step(part["left"], narrowest) for _, part in series if len(part) > 1]
    are_values = (stored["left"] == stored["right"]).all()
    if are_values and step > 0.99 * max(min(own_steps, default=0), narrowest):
        width = 0.84 * min(step, WIDEST * narrowest) / series.ngroups
        left = stored["left"] + width * (series.ngroup() - series.ngroups / 2)
        bars = stored.assign(left=left, width=width, height=stored["share"])
        return bars.assign(is_cut=False, is_density=False)

    parts = [_as_density(part, narrowest) for _, part in series]
    bars, ceiling = pd.concat(parts), TALLEST * min(part["height"].max() for part in parts)
    is_cut = bars["height"] > ceiling
    return bars.assign(height=bars["height"].mask(is_cut, ceiling), is_cut=is_cut, is_density=True)


def _step(values: pd.Series, narrowest: float) -> float:
    """The least distance between values that differ by more than rounding; or else `narrowest`."""
    steps = np.diff(np.sort(values))
    return float(min(steps[steps > 1e-7 * narrowest], default=narrowest))


def _as_density(bars: pd.DataFrame, narrowest: float) -> pd.DataFrame:
    """One series as a density. Single values, and bins too narrow to see, are put in wider bins."""
    left, width = bars["left"], bars["right"] - bars["left"]
    if width.any() and bars["right"].max() - left.min() >= narrowest:
        return bars.assign(width=width, height=bars["share"] / width)
    step = max(_step(left, narrowest), narrowest)
    bins = ((left - left.min()) / step).round()
    height = bars["share"].groupby(bins).transform("sum") / step
    left = left.min() + bins * step - step / 2
    return bars.assign(left=left, width=step, height=height).drop_duplicates("left")
