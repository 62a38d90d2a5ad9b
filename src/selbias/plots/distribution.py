"""Distributions: histograms of single runs."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from selbias.errors import InputError
from selbias.plots import scales
from selbias.plots.chart import KEYS, LegendEntry, SummaryChart
from selbias.plots.style import DASHES, LINE, SMALL, boxes, em, size_of, width_of, write
from selbias.results import wording
from selbias.results.first_runs import histogram
from selbias.results.result import Result
from selbias.results.runs import HOW_TO_KEEP, KeptRuns

MOST_BARS = 100
"""The most bars across a panel. Narrower ones could not be seen."""
WIDEST = 20
"""The widest bar for one value, in narrowest bars. A wider one would pass for a range."""
TALLEST = 6
"""How many times taller than another a series may stand before it is cut off."""


class Distribution(SummaryChart):
    """Histograms, whose table `bars` has `left`, `width`, `height` and `share`.

    Series that step through the same values stand side by side, and a bar's height is its share.
    Any others overlap (`is_density`), and its area is. `ceiling` is the most height to show.
    """

    def prepare(self) -> None:
        table, result = self.table, self.result
        assert result
        if "distribution" in result.tables:
            stored, basis = result.tables["distribution"], wording.median_basis(table["runs"])
        else:
            stored, basis = _from_kept_runs(result, table), "all the runs"
        stored = self.details(stored)
        no_bars = stored.assign(width=0.0, height=0.0, ceiling=0.0, is_density=False)
        self.bars = pd.concat([_bars(part) for _, part in stored.groupby("panel")] or [no_bars])
        table["text"] = [
            f"{row.series}: {'' if row.is_median else 'mean '}{wording.centre(row)}".removeprefix(
                ": "
            )
            for row in table.itertuples()
        ]
        key = [
            f"Bars count {basis}, without far outliers.",
            f"Dashes mark the {'median' if table['is_median'].all() else 'mean'}.",
            "The tallest bars run off the top." * any(self.bars["height"] > self.bars["ceiling"]),
            wording.footnote(table["text"]),
        ]
        self.describe("how single runs vary", key)

    def draw(self, panels: list[Axes]) -> list[LegendEntry]:
        scales.share(panels, "x", self.scales)
        for index, axes in enumerate(panels):
            bars = self.bars[self.bars["panel"] == index]
            is_density = bars["is_density"].any()
            tallest = bars["height"].clip(upper=bars["ceiling"]).max() if len(bars) else 1
            for name, colour, part in self.each_series(bars, index):
                corners = boxes(part["left"], part["width"], part["height"].clip(upper=tallest))
                alpha = 0.45 if is_density else 0.85
                axes.add_collection(
                    PolyCollection(corners, fc=colour, alpha=alpha, gid=f"bars:{name}")
                )
            # The words stand above the bars, which end at this share of the panel's height.
            centres = self.table[self.table["panel"] == index]
            reach = max(1 - (len(centres) + 0.5) * LINE * em() / size_of(axes)[1], 0.4)
            for name, colour, centre in self.each_series(centres, index):
                look = {"color": colour, "lw": 0.12 * em(), "ls": DASHES, "gid": f"value:{name}"}
                axes.axvline(centre["value"].item(), 0, reach, **look)
            axes.set_ylim(0, 1.04 * tallest / reach)
            if len(bars) == 1:  # A lone value must not fill the panel, as an even spread would.
                axes.margins(x=10)
            axes.autoscale(axis="x")
            axes.set_xlabel(self.panels[index].value_label)
            axes.set_ylabel("Density of runs" if is_density else "Share of runs")
        return []

    def annotate(self, panels: list[Axes]) -> None:
        """Print each series' name and centre above the bars."""
        for index, axes in enumerate(panels):
            centres, (width, height) = self.table[self.table["panel"] == index], size_of(axes)
            across = (width - 0.5 * em()) / max(map(width_of, centres["text"]))
            ems = min(1, max(across, 0.7 * SMALL), 0.6 * height / (len(centres) * LINE * em()))
            for line, centre in enumerate(centres.to_dict("records")):
                look = {"va": "top", "color": centre["colour"], "size": ems * em()}
                write(axes, centre["text"], (0, 1), (0.5, -line * LINE * ems), **look)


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
    is_value = stored["left"] == stored["right"]
    values = np.sort(stored["left"].unique())
    steps = np.diff(values)[np.diff(values) > 1e-9 * span]  # Less is only rounding.
    series = [part for _, part in stored.groupby(KEYS, sort=False)]
    step = steps.min() if len(steps) else narrowest
    own_steps = [_step(part["left"], narrowest) for part in series if len(part) > 1]
    if is_value.all() and step > 0.99 * min(own_steps, default=narrowest):
        width = 0.84 * min(step, WIDEST * narrowest) / len(series)
        parts = [_gathered(part, step) for part in series]
        for index, part in enumerate(parts):
            part["left"] += width * (index - len(series) / 2)
        bars = pd.concat(parts)
        return bars.assign(width=width, height=bars["share"], ceiling=1.0, is_density=False)

    parts = [_spread_out(part, narrowest) for part in series]
    lowest_peak = min(part["height"].max() for part in parts)
    return pd.concat(parts).assign(ceiling=TALLEST * lowest_peak, is_density=True)


def _step(values: pd.Series, narrowest: float) -> float:
    """The distance between neighbouring values, but for those too close to tell apart."""
    steps = np.diff(np.sort(values))
    steps = steps[steps > 1e-7 * narrowest]
    return max(float(steps.min()), narrowest) if len(steps) else narrowest


def _gathered(values: pd.DataFrame, step: float) -> pd.DataFrame:
    """The bars, with values that are nearer than a step to each other counted as one."""
    origin = values["left"].min()
    slots = ((values["left"] - origin) / step).round()
    shares = values["share"].groupby(slots).transform("sum")
    return values.assign(left=origin + slots * step, share=shares).drop_duplicates("left")


def _spread_out(bars: pd.DataFrame, narrowest: float) -> pd.DataFrame:
    """One series as a density. A single value fills the step around it."""
    too_narrow = bars["right"].max() - bars["left"].min() < narrowest
    if too_narrow or (bars["left"] == bars["right"]).all():
        step = _step(bars["left"], narrowest)
        bars = _gathered(bars, step)
        bars = bars.assign(left=bars["left"] - step / 2, width=step)
    else:
        bars = bars.assign(width=bars["right"] - bars["left"])
    return bars.assign(height=bars["share"] / bars["width"])
