"""The contract between a kind of figure and the page that it is drawn on."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D

from selbias.arrays import Bools, Ints
from selbias.errors import InputError
from selbias.plots.placement import SCORES, Design, Part, stem
from selbias.plots.style import COLOURS, GREY, INK, OTHER_OUTCOMES, PALETTE, SHADES, dotted
from selbias.plots.words import Words, capital, of_root, uncapital
from selbias.results.result import Result
from selbias.results.summary import is_numeric, ranks, varying
from selbias.results.wording import has_heavy_tails, run_counts


class Panel(NamedTuple):
    title: str
    value_label: str
    """What its values measure."""
    row_title: str = ""
    """In a grid, what its row stands for. `title` then names its column."""


class LegendEntry(NamedTuple):
    text: str
    colour: str
    handle: Artist
    end: float = math.nan
    """The series' value at the right edge of the last panel, where its name could stand."""


class Chart(ABC):
    """All that one figure shows. Making it is the data step, and `draw` is the drawing step.

    The page does the rest: the layout, the titles, the legend and the note.
    """

    title: str
    facts: str
    """What the numbers rest on: runs, settings and failures."""
    key: str = ""
    """How to read the marks."""
    note: str | None = None
    """The user's replacement for the facts and the key."""
    panels: list[Panel]
    grid: list[tuple[int, int]] | None = None
    """Each panel's row and column, unless the page may arrange them."""
    legend_title: str = ""

    @property
    def panel_size(self) -> tuple[float, float]:
        """The width and height in ems at which a panel reads well, with its words."""
        return 16, 28 if len(self.panels) == 1 else 18 if self.grid else 22

    @abstractmethod
    def draw(self, panels: list[Axes]) -> list[LegendEntry]:
        """Draw the marks and label the axes. Returns the series that need a name."""

    def annotate(self, panels: list[Axes]) -> None:  # noqa: B027
        """Add any words that must fit inside the panels, which now have their final size."""


KEYS = ["cell", "outcome", "level"]
MEANS = ["mean", "low", "high", "exact"]
MEDIANS = ["median", "median_low", "median_high"]
OTHERS = ["runs", "failed", "mcse", "sd", "heavy_tailed", "no_interval", "nominal"]
MOST_LISTED = 6


class SummaryChart(Chart):
    """A chart of means or medians. `result` is None for rows that a user has brought.

    `table` has a summary's columns without the parameters, and those that are drawn: `panel`,
    `series`, `colour`, `value`, and its interval from `value_low` to `value_high`. The value is the
    mean, unless tails are heavy anywhere on its scale. Then all on that scale are medians
    (`is_median`), so that like stands beside like.
    """

    def __init__(self, design: Design, part: Part, words: Words, result: Result | None) -> None:
        self.design, self.words, self.result, self.shares = design, words, result, part.shares
        self.spec, self.places, self.rows = words.spec, design.places, part.rows
        table = self.table = self.rows.reindex(columns=[*KEYS, *MEANS, *MEDIANS, *OTHERS])
        slots = np.c_[self.ranks("rows"), self.ranks("columns")]
        taken, firsts, panels = np.unique(slots, True, True, axis=0)
        table["panel"] = panels.ravel()
        table["series"], table["colour"] = self.names("colour"), self._colours()
        scales = self._scales(slots)
        self._choose_values(scales)

        self.scales = scales[firsts].tolist()
        """For each panel, a number that it shares with those on the same scale of values."""
        self.panels = [self._panel(first) for first in firsts]
        self.grid = [(row, column) for row, column in taken] if "rows" in self.places else None
        self.baselines = self.spec.baselines
        if self.spec.baseline is not None and not self.baselines:
            self.baselines = {words.value("level", self.spec.baseline): 0}
        self.legend_title, self.note = self.heading("colour"), words.note
        self.facts = " ".join(self._facts())
        self.prepare()

    @abstractmethod
    def prepare(self) -> None:
        """The kind's own data step: add what it draws to the tables, and call `describe`."""

    def describe(self, picture: str, key: list[str]) -> None:
        """Set the title and the key. A figure that shows a part says so, whatever its title."""
        held = [self.words.setting(name, self.rows[name][0]) for name in self.design.left_over]
        self.title, said = (
            self.words.title(picture),
            "; ".join([*map(uncapital, held), *self.shares]),
        )
        if said:
            self.title = f"{self.title} ({said})" if self.title else capital(said)
        self.key = " ".join(filter(None, key))

    def ranks(self, place: str) -> Ints:
        """Each row's position among the values of the dimension in this place."""
        if place not in self.places:
            return np.zeros(len(self.rows), int)
        return ranks(self.rows[self.places[place]])

    def names(self, place: str) -> list[str]:
        """The words for each row's value of the dimension in this place."""
        if place not in self.places:
            return [""] * len(self.rows)
        order, dimension = self.ranks(place), self.places[place]
        values = self.rows[dimension].iloc[np.unique(order, return_index=True)[1]]
        names = self.words.values(dimension, values)
        return [names[rank] for rank in order]

    def heading(self, place: str) -> str:
        """The words for the dimension in this place. Empty if its values say enough."""
        if (dimension := self.places.get(place)) is None:
            return ""
        column = self.rows[dimension]
        is_explained = place not in ("x", "y") and all(map(self.words.has, column.unique()))
        needs_none = (dimension == "level" or is_explained) and not is_numeric(column)
        return "" if needs_none else self.words.name(dimension)

    def details(self, stored: pd.DataFrame) -> pd.DataFrame:
        """The rows of another table that belong to these, with their panel, series and colour."""
        return self.table[[*KEYS, "panel", "series", "colour"]].merge(stored, on=KEYS)

    def each_series(
        self, table: pd.DataFrame, panel: int
    ) -> Iterator[tuple[str, str, pd.DataFrame]]:
        """The name, the colour and the rows of each series that a table has in this panel."""
        rows = table[table["panel"] == panel]
        for name, part in rows.groupby("series", sort=False):
            yield str(name), part["colour"].iloc[0], part

    def in_order(self, entries: dict[str, LegendEntry]) -> list[LegendEntry]:
        """The entries, which are keyed by series, in the order of the series' values."""
        series = self.table["series"].iloc[np.argsort(self.ranks("colour"))].unique()
        return [entries[name] for name in series if name in entries]

    def gaps(self, points: pd.DataFrame) -> pd.DataFrame:
        """The claim and the truth at each `x`, where the colours show a pair that is declared.

        The columns are `panel`, `x`, `claim`, `truth`, the `size` by which the claim flatters,
        and the `name` of that.
        """
        shown: dict[tuple[int, float, int, str], dict[str, float]] = defaultdict(dict)
        if self.design.has_one_truth and is_numeric(self.rows[self.places["x"]]):
            first = points["level"].iloc[0]  # Its colour is that of the shading.
            points = points[points["level"].isin([first, "truth"])].assign(level=first)
        elif self.places.get("colour") != "outcome":
            points = points.iloc[:0]
        if self.spec.baseline is None:
            means = points.loc[~points["is_median"], ["panel", "x", *KEYS, "value"]]
            for panel, x, cell, outcome, level, value in means.itertuples(index=False):
                shown[panel, x, cell, level][outcome] = value
        gaps = []
        for (panel, x, cell, level), values in sorted(shown.items()):
            for claim in self.result.about.claims_in(cell, level) if self.result else ():
                claimed = "claim" if self.spec.claim else claim.outcome
                if claimed in values and claim.truth in values:
                    pair = values[claimed], values[claim.truth]
                    size = pair[0] - pair[1] if claim.better == "higher" else pair[1] - pair[0]
                    gaps.append((panel, x, *pair, size, claim.name))
                    break
        return pd.DataFrame(gaps, columns=["panel", "x", "claim", "truth", "size", "name"])

    def nominal_values(self, panel: int) -> list[float]:
        """The values that this panel's measures should have, such as no bias."""
        return list(self.table["nominal"][self.table["panel"] == panel].dropna().unique())

    def draw_baselines(self, panels: list[Axes]) -> list[LegendEntry]:
        """Draw the horizontal lines of reference. They are named with the curves, off the dots."""
        for index, axes in enumerate(panels):
            for value in [*self.baselines.values(), *self.nominal_values(index)]:
                axes.axhline(value, gid="baseline", **dotted())
            axes.autoscale(axis="y")
        sample = Line2D([], [], **dotted())
        return [LegendEntry(text, GREY, sample, value) for text, value in self.baselines.items()]

    def has_medians(self) -> Bools | bool:
        """For each row, whether it has a median to show in place of its mean."""
        return "median" in self.rows

    def _scales(self, slots: Ints) -> Ints:
        """For each row, a number that differs between panels whose values differ in unit."""
        claims = chain(*self.result.about.claims) if self.result else ()
        has_unlike_scores = len({claim.better for claim in claims}) > 1  # An error and an accuracy.

        def changes_the_unit(dimension: str | None) -> bool:
            if self.spec.one_scale is not None:
                return not self.spec.one_scale
            if dimension == "outcome":
                return not self.design.are_scores
            return dimension != "level" and self.design.are_scores and has_unlike_scores

        differs = [changes_the_unit(self.places.get(place)) for place in ("rows", "columns")]
        return np.unique(slots * differs, return_inverse=True, axis=0)[1].ravel()

    def _choose_values(self, scales: Ints) -> None:
        table = self.table
        if self.spec.root:
            if self.spec.baseline is not None or (table["mean"] < -4 * table["mcse"]).any():
                raise InputError(
                    "`root` is for means of squares, not for differences or negative values. "
                    "Leave it out."
                )
            table[MEANS + MEDIANS] = table[MEANS + MEDIANS].clip(lower=0) ** 0.5
            table[["mcse", "sd"]] = table[["mcse", "sd"]].div(2 * table["mean"], axis="index")
        is_median = np.isin(scales, scales[has_heavy_tails(table)]) & self.has_medians()
        table["is_median"] = is_median
        table["value"] = np.where(is_median, table["median"], table["mean"])
        for end in ("low", "high"):
            of_mean = np.where(table["heavy_tailed"], np.nan, table[end])
            table[f"value_{end}"] = np.where(is_median, table[f"median_{end}"], of_mean)
        table["exact"] = np.where(is_median, np.nan, table["exact"])

    def _colours(self) -> list[str]:
        by, outcomes = self.places.get("colour"), self.rows["outcome"]
        if by is None or by == "outcome":
            names = list(outcomes.unique())
            spare = iter(OTHER_OUTCOMES + PALETTE * len(names))
            colours = [COLOURS.get(stem(name)) or next(spare) for name in names]
            if by and len(set(colours)) < len(colours):
                colours = PALETTE
            return [colours[names.index(outcome)] for outcome in outcomes]
        order = self.ranks("colour")
        if is_numeric(self.rows[by]):
            shades = [to_hex(SHADES(share)) for share in np.linspace(0, 1, order.max() + 1)]
            return [shades[rank] for rank in order]
        is_truth = (outcomes == "truth") & self.design.has_one_truth
        if self.result:
            everywhere = _in_order_of_colours(self.result, by, outcomes[~is_truth])
            if 0 < len(everywhere) <= len(PALETTE):
                order = pd.Index(everywhere).get_indexer(pd.Index(self.rows[by]))
        return list(np.where(is_truth, INK, np.take(PALETTE, order)).tolist())

    def _panel(self, first: int) -> Panel:
        """The panel that holds the row at this position."""
        label = self._value_label(self.table[self.table["panel"] == self.table["panel"][first]])
        titles = {}
        for place in {"rows", "columns"}.intersection(self.places):
            dimension, heading = self.places[place], self.heading(place)
            if dimension == "outcome":
                name = capital(self.words.name(self.rows["outcome"][first]))
                titles[place] = "" if self.spec.label is None else name
            else:
                name = self.names(place)[first]
                titles[place] = f"{capital(heading)}: {name}" if heading else capital(name)
        if self.places.get("columns") == "outcome" and self.spec.label is None:
            return Panel(capital(label), "", titles.get("rows", ""))
        return Panel(titles.get("columns", ""), label, titles.get("rows", ""))

    def _value_label(self, panel: pd.DataFrame) -> str:
        outcomes, spec = panel["outcome"].unique(), self.spec
        if len(outcomes) == 1:
            label = self.words.name(outcomes[0])
        else:
            has_scores = any(stem(outcome) in SCORES for outcome in outcomes)
            label = self.words.score if has_scores or self.design.are_scores else "Value"
        if spec.root:
            label = of_root(label)
        if spec.baseline is not None:
            level = self.words.value("level", panel["level"].iloc[0])
            minus = "difference from" if varying(self.rows, ["level"]) else f"{level} minus"
            label += f": {minus} {self.words.value('level', spec.baseline)}"
        if spec.label is not None:
            label = self.words.score
        # A histogram's axis holds single runs, and a running mean or median names itself.
        summarised = spec.kind not in ("distribution", "convergence")
        return f"{label} (median)".strip() if summarised and panel["is_median"].any() else label

    def _facts(self) -> Iterator[str]:
        words, rows = self.words, self.rows
        yield f"{run_counts(self.table['runs'].clip(upper=self.spec.runs))}."
        yield from words.changes(self.result.summary["level"].unique() if self.result else ())
        said = [*self.places.values(), *self.design.left_over, *words.changed]
        for name in self.spec.where:
            if name not in said and not varying(rows, [name]):
                yield f"{words.setting(name, rows[name].iloc[0])}."
        for name in varying(rows, self.design.followers):
            values = rows[name].unique()
            listed = words.values(name, values[:MOST_LISTED]) + ["…"] * (len(values) > MOST_LISTED)
            yield f"{capital(words.name(name))} varies too: {', '.join(listed)}."
        if failed := self.table["failed"].max():
            yield f"Failed runs are left out, up to {failed:,} from one value."


def _in_order_of_colours(result: Result, dimension: str, outcomes: pd.Series) -> list[Any]:
    """A dimension's values in the whole result, so that each has one colour in every figure.

    The second place, where the palette has the test set's blue, is kept for an untouched level.
    """
    summary, untouched = result.summary, result.about.untouched_level
    values = list(summary[dimension][summary["outcome"].isin(outcomes)].unique())
    if dimension == "level" and untouched:
        values = [value for value in values if value != untouched]
        values.insert(1, untouched)
    return values
