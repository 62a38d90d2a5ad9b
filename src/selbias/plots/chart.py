"""The base of every kind of figure, and of those kinds that draw rows of a summary."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D

from selbias.arrays import Bools, Ints
from selbias.errors import InputError, printable
from selbias.plots.placement import GRID, SCORES, Placement, stem
from selbias.plots.style import COLOURS, INK, PALETTE, SHADES, SPARE_COLOURS, dotted
from selbias.plots.words import Words, capital, uncapital
from selbias.results.result import Result
from selbias.results.summary import is_numeric, ranks, varying
from selbias.results.wording import has_heavy_tails, run_counts

KEYS = ["cell", "outcome", "level"]
MEANS = ["mean", "low", "high", "exact"]
MEDIANS = ["median", "median_low", "median_high"]
OTHERS = ["runs", "failed", "mcse", "sd", "heavy_tailed", "no_interval", "nominal"]
MOST_LISTED = 6


class Panel(NamedTuple):
    """The words of one panel. In a grid, `title` names its column and `row_title` its row."""

    title: str = ""
    value_label: str = ""
    row_title: str = ""


class LegendEntry(NamedTuple):
    """A named mark. A curve that reaches the last panel's right edge has its height as `end`."""

    text: str
    handle: Artist
    end: float = math.nan


class Chart(ABC):
    """The contents of one figure. Making it chooses the numbers, and `draw` draws them."""

    title: str
    note: str
    """The small print on runs, settings and failures."""
    guide: str = ""
    """The small print on how to read the marks, which is left out where room is short."""
    panels: list[Panel]
    grid: list[tuple[int, int]] | None = None
    """Each panel's row and column, unless they may be arranged freely."""
    legend_title: str = ""

    @property
    def panel_size(self) -> tuple[float, float]:
        """The width and height in ems at which a panel reads well, with its labels."""
        return 16, 28 if len(self.panels) == 1 else 18 if self.grid else 22

    def describe(self, words: Words, picture: str, notes: Iterable[str], guide: str = "") -> None:
        """Set the title and the small print, unless the figure's spec has its own."""
        self.title = words.title(picture)
        if words.spec.note is None:
            self.note, self.guide = " ".join(notes), guide
        else:
            self.note = printable(words.spec.note)

    @abstractmethod
    def draw(self, panels: list[Axes]) -> list[LegendEntry]:
        """Draw the marks and label the axes. Return the marks that need a name."""

    def annotate(self, panels: list[Axes]) -> None:  # noqa: B027
        """Add any text that must fit inside the panels, which now have their final size."""


class SummaryChart(Chart):
    """A chart of means or medians. `result` is None for rows that a user has brought.

    `table` has the summary's columns without the parameters. It adds each row's `panel` and its
    `scale` of values; the `series` with its `rank` and `colour`; and the `value`, whose interval
    runs from `value_low` to `value_high`. The value is the mean, unless tails are heavy anywhere
    on its scale. Then all on that scale are medians (`is_median`).
    """

    def __init__(
        self, placement: Placement, part: pd.DataFrame, words: Words, result: Result | None
    ) -> None:
        self.placement, self.words, self.result = placement, words, result
        self.spec, self.places = words.spec, placement.places
        self.rows, self.shares = part.reset_index(drop=True), placement.shares(part)

        slots = np.transpose([self.ranks(place) for place in GRID])
        units = slots * [placement.changes_the_unit(place) for place in GRID]
        self.table = self.rows.reindex(columns=[*KEYS, *MEANS, *MEDIANS, *OTHERS]).assign(
            panel=np.unique(slots, return_inverse=True, axis=0)[1].ravel(),
            scale=np.unique(units, return_inverse=True, axis=0)[1].ravel(),
            series=self.names("colour"),
            rank=self.ranks("colour"),
            colour=self._colours(),
        )
        self._choose_values()

        by_panel = [rows for _, rows in self.table.groupby("panel")]
        self.panels = [self._panel(rows) for rows in by_panel]
        self.scales = [rows["scale"].iloc[0] for rows in by_panel]
        self.nominals = [rows["nominal"].dropna().unique() for rows in by_panel]
        """For each panel, the values that its measures should have, such as no bias."""
        if "rows" in self.places:
            self.grid = [(row, column) for row, column in np.unique(slots, axis=0)]
        self.baselines = self.spec.baselines
        if self.spec.baseline is not None and not self.baselines:
            self.baselines = {words.value("level", self.spec.baseline): 0}
        self.legend_title = self.heading("colour")
        self.basis = run_counts(self.table["runs"].clip(upper=self.spec.runs))

        picture, guide = self.prepare()
        self.describe(words, picture, self._notes(), " ".join(filter(guide.get, guide)))
        held = [uncapital(words.setting(name, self.rows[name][0])) for name in placement.left_over]
        if which_part := "; ".join([*held, *self.shares]):  # A part says so, whatever its title.
            self.title = f"{self.title} ({which_part})" if self.title else capital(which_part)

    @abstractmethod
    def prepare(self) -> tuple[str, Mapping[str, object]]:
        """Work out what this kind draws.

        Returns a few words for the picture, and the guide's sentences with whether each applies.
        """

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
        names = self.words.values(dimension, list(values))
        return [names[rank] for rank in order]

    def heading(self, place: str) -> str:
        """The words for the dimension in this place; or none, if its values explain themselves."""
        if (dimension := self.places.get(place)) is None:
            return ""
        column = self.rows[dimension]
        is_explained = place not in ("x", "y") and all(map(self.words.has, column.unique()))
        needs_none = (dimension == "level" or is_explained) and not is_numeric(column)
        return "" if needs_none else self.words.name(dimension)

    def joined(self, stored: pd.DataFrame) -> pd.DataFrame:
        """The rows of another table that belong to this chart, with their panel and series."""
        return self.table[[*KEYS, "panel", "series", "rank", "colour"]].merge(stored, on=KEYS)

    def find_gaps(self, points: pd.DataFrame) -> pd.DataFrame:
        """The `claim` and the `truth` at each `panel` and `x`, where two colours show such a pair.

        `size` is the amount by which the claim flatters, and `name` is the word for that.
        """
        if self.placement.has_one_truth and is_numeric(self.rows[self.places["x"]]):
            first = points["level"].iloc[0]  # Its colour is that of the shading.
            points = points[points["level"].isin([first, "truth"])].assign(level=first)
        elif self.places.get("colour") != "outcome" or self.spec.baseline is not None:
            points = points.iloc[:0]
        shown: dict[tuple[int, float, int, str], dict[str, float]] = defaultdict(dict)
        means = points.loc[~points["is_median"], ["panel", "x", *KEYS, "value"]]
        for panel, x, cell, outcome, level, value in means.itertuples(index=False):
            shown[panel, x, cell, level][outcome] = value

        gaps = []
        for (panel, x, cell, level), values in sorted(shown.items()):
            for claim in self.result.about.claims_in(cell, level) if self.result else ():
                outcome = "claim" if self.spec.claim else claim.outcome
                if outcome in values and claim.truth in values:
                    claimed, truth = values[outcome], values[claim.truth]
                    size = claimed - truth if claim.better == "higher" else truth - claimed
                    gaps.append((panel, x, claimed, truth, size, claim.name))
                    break
        return pd.DataFrame(gaps, columns=["panel", "x", "claim", "truth", "size", "name"])

    def draw_baselines(self, panels: list[Axes]) -> list[LegendEntry]:
        """Draw the horizontal reference lines, and return their entries for the legend."""
        for axes, nominals in zip(panels, self.nominals, strict=True):
            for value in [*self.baselines.values(), *nominals]:
                axes.axhline(value, gid="baseline", **dotted())
            axes.autoscale(axis="y")
        handle = Line2D([], [], **dotted())
        return [LegendEntry(text, handle, value) for text, value in self.baselines.items()]

    def has_medians(self) -> Bools | bool:
        """For each row, whether it has a median to show in place of its mean."""
        return "median" in self.rows

    def _choose_values(self) -> None:
        table, scales = self.table, self.table["scale"].to_numpy()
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
        """Each row's colour: that of its outcome, a shade for a number, or one of the palette."""
        by, outcomes = self.places.get("colour"), self.rows["outcome"]
        if by is None or by == "outcome":
            names = list(outcomes.unique())
            spare = iter(SPARE_COLOURS + PALETTE * len(names))
            colours = [COLOURS.get(stem(name)) or next(spare) for name in names]
            if by and len(set(colours)) < len(colours):
                colours = PALETTE
            return [colours[names.index(outcome)] for outcome in outcomes]

        order = self.ranks("colour")
        if is_numeric(self.rows[by]):
            shades = [to_hex(SHADES(share)) for share in np.linspace(0, 1, order.max() + 1)]
            return [shades[rank] for rank in order]

        is_truth = (outcomes == "truth") & self.placement.has_one_truth
        if self.result:  # A value has the same colour in all of a result's figures.
            summary, untouched = self.result.summary, self.result.about.untouched_level
            values = list(summary[by][summary["outcome"].isin(outcomes[~is_truth])].unique())
            if by == "level" and untouched:  # The palette's second colour is the test set's blue.
                values = [value for value in values if value != untouched]
                values.insert(1, untouched)
            if 0 < len(values) <= len(PALETTE):
                order = pd.Index(values).get_indexer(pd.Index(self.rows[by]))
        return list(np.where(is_truth, INK, np.take(PALETTE, order)).tolist())

    def _panel(self, rows: pd.DataFrame) -> Panel:
        """The words of the panel that holds these rows of the table."""
        row_title, title = (self._panel_title(place, rows.index[0]) for place in GRID)
        label = self._value_label(rows)
        if self.places.get("columns") == "outcome" and self.spec.label is None:
            return Panel(capital(label), "", row_title)
        return Panel(title, label, row_title)

    def _panel_title(self, place: str, row: int) -> str:
        if self.places.get(place) == "outcome":  # Unless it is replaced, the axis label names it.
            name = self.words.name(self.rows["outcome"][row])
            return "" if self.spec.label is None else capital(name)
        heading, name = self.heading(place), self.names(place)[row]
        return f"{capital(heading)}: {name}" if heading else capital(name)

    def _value_label(self, rows: pd.DataFrame) -> str:
        outcomes, spec, words = rows["outcome"].unique(), self.spec, self.words
        if len(outcomes) == 1:
            label = words.name(outcomes[0])
        else:
            has_scores = any(stem(outcome) in SCORES for outcome in outcomes)
            label = words.score if has_scores or self.placement.are_scores else "Value"

        if spec.label is not None:
            label = words.score
        elif spec.root:
            squares = uncapital(label).removeprefix("mean ")
            is_rms = squares.startswith("squared ")
            label = f"Root mean {squares}" if is_rms else f"Square root of {uncapital(label)}"
        elif spec.baseline is not None:
            level = words.value("level", rows["level"].iloc[0])
            minus = "difference from" if varying(self.rows, ["level"]) else f"{level} minus"
            label += f": {minus} {words.value('level', spec.baseline)}"
        # A histogram's axis holds single runs, and a running median says so in its own name.
        if spec.kind not in ("distribution", "convergence") and rows["is_median"].any():
            return f"{label} (median)".strip()
        return label

    def _notes(self) -> Iterator[str]:
        """Sentences on the runs, on settings that the picture does not show, and on failures."""
        words, rows = self.words, self.rows
        yield f"{self.basis}."
        yield from words.changes(self.result.summary["level"].unique() if self.result else ())
        said = [*self.places.values(), *self.placement.left_over, *words.changed]
        for name in self.spec.where:
            if name not in said and not varying(rows, [name]):
                yield f"{words.setting(name, rows[name].iloc[0])}."
        for name in varying(rows, self.placement.followers):
            values = list(rows[name].unique())
            listed = ", ".join(words.values(name, values[:MOST_LISTED]))
            more = ", …" if len(values) > MOST_LISTED else ""
            yield f"{capital(words.name(name))} varies too: {listed}{more}."
        if failed := self.table["failed"].max():
            yield f"Failed runs are left out, up to {failed:,} from one value."


def each_series(
    table: pd.DataFrame, panels: list[Axes]
) -> Iterator[tuple[Axes, str, str, pd.DataFrame]]:
    """The axes, name, colour and rows of each series in each panel, in the legend's order."""
    for _, rows in table.groupby(["rank", "panel"]):
        yield panels[rows["panel"].iloc[0]], rows["series"].iloc[0], rows["colour"].iloc[0], rows
