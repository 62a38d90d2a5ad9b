"""Which rows a figure shows, and which dimension goes to which place in it.

A figure draws every row that its `outcomes` and `where` select. Each dimension that tells rows
apart takes a place: x, y, colour, or the rows or columns of panels. What finds no place, or has
more values than its place holds, continues in further figures.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from textwrap import shorten
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from selbias.errors import InputError
from selbias.experiment import OVERALL, Claim
from selbias.parameters import spell
from selbias.results.summary import has_own, is_numeric, ranks, varying
from selbias.results.wording import plain
from selbias.study.figure_spec import FigureSpec

SCORES = ("train", "validation", "estimate", "test", "truth")
"""The standard outcomes that share a unit."""
GRID = ["rows", "columns"]
"""The places of panels. A single dimension of panels takes the columns, which may be wrapped."""
PLACES = {
    "sweep": ["x", "colour", *GRID],
    "difference": ["x", "colour", *GRID],
    "heatmap": ["x", "y", *GRID],
    "convergence": ["colour", *GRID],
    "distribution": ["colour", *GRID],
}
MOST_COLOURS = 12
MOST_PANELS = 12
MOST_IN_A_GRID = 6  # The most rows of panels, and the most columns.
MOST_NAMES = 30  # The most names along an axis. Numbers have no limit.
MOST_DOTS = 180  # The most dots above each other, in a figure with a row for each name.


class Limit(NamedTuple):
    """How many figures one spec may make. Beyond that it is refused, or one part is drawn."""

    figures: int
    refuses: bool


EXPLICIT_LIMIT = Limit(figures=6, refuses=True)
"""The limit for a figure that the user described."""
DEFAULT_LIMIT = Limit(figures=2, refuses=False)


class Placement:
    """The rows that a figure selects, with a place for each dimension that tells them apart."""

    def __init__(
        self, rows: pd.DataFrame, spec: FigureSpec, swept: Iterable[str], claims: Sequence[Claim]
    ) -> None:
        self.spec, self.claims, rows = spec, claims, _selected(rows, spec)
        scores = {*SCORES, *(name for claim in claims for name in (claim.outcome, claim.truth))}
        self.are_scores = all({name, stem(name)} & scores for name in spec.outcomes)
        """Whether the outcomes share a unit, being standard scores or a claim and its truth."""
        self._parameters = varying(rows, swept)
        self.has_one_truth = self._may_colour_levels() and _levels_share_a_truth(rows)
        """Whether the truth is drawn just once, as a further level among those that estimate it."""
        if self.has_one_truth:
            truths = rows[rows["outcome"] == "truth"].drop_duplicates("cell")
            rows = pd.concat([rows[rows["outcome"] != "truth"], truths.assign(level="truth")])
        self.rows = rows.reset_index(drop=True)
        self._of_cells = [*self._parameters, *{"cell"}.intersection(rows)]
        dimensions = [*self._of_cells, "level", "outcome", *spec.dimensions]
        self._ranks = {name: ranks(rows[name]) for name in dimensions}
        self._sizes = {name: int(self._ranks[name].max()) + 1 for name in dimensions}

        chosen = {"x": spec.x, "y": spec.y, "colour": spec.colour}
        chosen |= zip(GRID, spec.panels, strict=False)
        self.places = {place: name for place in PLACES[spec.kind] if (name := chosen.get(place))}
        """The dimension in each place that is taken."""
        self.left_over: list[str] = []
        """The dimensions that find no place. Each figure holds them at one value."""
        self._place_outcomes()
        self._place_the_rest()
        self.followers = [name for name in self._parameters if name not in self._taken]
        """The parameters that need no place, as their values follow from the others."""
        if self._count(self._taken) < len(rows):
            raise InputError("Two of these rows belong in the same place. Draw a figure for each.")

    def parts(self, limit: Limit) -> list[pd.DataFrame]:
        """The rows of each figure; or, beyond the limit, those of the fullest one."""
        sections = self._sections()
        if not sections:
            return [self.rows]
        parts = [part for _, part in self.rows.groupby(list(sections.values()))]
        if len(parts) <= limit.figures:
            return parts
        fullest = max(parts, key=len)
        if limit.refuses:
            typed = fullest.astype(object).where(fullest.notna(), "none")
            # `item` turns NumPy's scalars into Python's, which print as they are typed.
            values = {name: [np.array(x).item() for x in typed[name].unique()] for name in sections}
            where = self.spec.where | values
            raise InputError(
                f"These {len(self.rows):,} values would fill {len(parts):,} figures. "
                f"Choose fewer, as with where={where}."
            )
        return [fullest]

    def shares(self, part: pd.DataFrame) -> list[str]:
        """How much a part shows, as in "9 of 54 cells". The list is empty if it shows all."""
        counted = {"cells": self._of_cells, "levels": ["level"], "outcomes": ["outcome"]}
        return [
            f"{shown:,} of {whole:,} {noun}"
            for noun, names in counted.items()
            if (shown := self._count(names, part.index)) < (whole := self._count(names))
        ]

    def changes_the_unit(self, place: str) -> bool:
        """Whether the panels along the grid's rows, or its columns, need scales of their own."""
        if self.spec.one_scale is not None:
            return not self.spec.one_scale
        if self.places.get(place) == "outcome":
            return not self.are_scores
        mixes_measures = len({claim.better for claim in self.claims}) > 1  # Error and accuracy.
        return self.places.get(place) != "level" and self.are_scores and mixes_measures

    @property
    def _taken(self) -> list[str]:
        return [*self.places.values(), *self.left_over]

    def _may_colour_levels(self) -> bool:
        """Whether this is a sweep of scores over a parameter, whose levels may take the colours."""
        spec = self.spec
        elsewhere = {spec.x, *spec.panels}
        is_free = spec.colour in (None, "level") and elsewhere.isdisjoint({"level", "outcome"})
        return spec.kind == "sweep" and self.are_scores and bool(self._parameters) and is_free

    def _place_outcomes(self) -> None:
        """Put scores in one panel, unless many levels need the colours, and others in their own."""
        many_levels = self._sizes["level"] > 2 and "level" not in self._taken
        if self.has_one_truth:
            self.places["colour"] = "level"
        elif has_own(self.rows, "measure"):
            self._put("outcome", GRID)
        elif self.are_scores and not (many_levels and self._parameters):
            self._put("outcome", ["colour", *GRID])
        else:
            self._put("outcome", ["rows", "colour", "columns"])

    def _place_the_rest(self) -> None:
        """Put the longest numeric sweeps on the axes, and then the level, names and numbers."""
        places, sizes, all_places = self.places, self._sizes, PLACES[self.spec.kind]
        numeric = {name for name in self._parameters if is_numeric(self.rows[name])}
        longest = sorted(self._parameters, key=lambda name: (name not in numeric, -sizes[name]))
        free_axes = [axis for axis in "xy" if axis in all_places and axis not in places]
        on_axes, others = longest[: len(free_axes)], longest[len(free_axes) :]
        named = sorted((name for name in others if name not in numeric), key=sizes.__getitem__)
        for name in [*on_axes, "level", *named, *longest, *self._of_cells]:
            self._put(name, all_places)

        for name in named:  # One line should not join points that differ in a named setting.
            if "colour" in all_places and name not in self._taken and sizes[name] <= MOST_COLOURS:
                places.setdefault("colour", name)
        for axis in free_axes:  # An axis needs something, even a single value.
            places.setdefault(axis, "level")
        if "rows" in places and "columns" not in places:
            places["columns"] = places.pop("rows")

    def _put(self, name: str, choices: list[str]) -> None:
        """Give a dimension the first free place, unless its values follow from those placed."""
        others = [] if name in ("level", "outcome") else self._taken  # These two are always named.
        if name in self._taken or self._count([name, *others]) == self._count(others):
            return
        for place in choices:
            if place in PLACES[self.spec.kind] and place not in self.places:
                self.places[place] = name
                return
        self.left_over.append(name)

    def _sections(self) -> dict[str, Any]:
        """For each dimension that has too many values for one figure, the section of each row."""
        places, sizes = self.places, self._sizes
        in_a_line = MOST_IN_A_GRID if "rows" in places else MOST_PANELS
        most = {"colour": MOST_COLOURS, "columns": in_a_line, "rows": in_a_line}
        stacked = [place for place in ("colour", "rows") if place in places]
        dots_per_name = math.prod(min(sizes[places[each]], most[each]) for each in stacked)
        most["x"] = most["y"] = min(max(MOST_DOTS // dots_per_name, 4), MOST_NAMES)

        room = dict.fromkeys(self.left_over, 1)
        for place, name in places.items():
            if place not in ("x", "y") or not is_numeric(self.rows[name]):
                room[name] = min(most[place], room.get(name, most[place]))
        counts = {name: math.ceil(sizes[name] / room[name]) for name in room}
        return {name: self._ranks[name] * n // sizes[name] for name, n in counts.items() if n > 1}

    def _count(self, names: list[str], part: Any = slice(None)) -> int:
        """The number of combinations of these dimensions' values, in all the rows or a part."""
        columns = (self._ranks[name][part].tolist() for name in names)
        return len(set(zip(*columns, strict=True))) or 1


def filtered(
    rows: pd.DataFrame, where: Mapping[str, Any], *, required: bool = True
) -> pd.DataFrame:
    """The rows that meet each condition on a column that they have. If `required`, some must."""
    for name in filter(rows.__contains__, where):
        column, rows = rows[name], matching(rows, name, where[name])
        if rows.empty and required:
            choices = shorten(", ".join(plain(value) or "none" for value in column.unique()), 200)
            asked = f"A figure or a placeholder asks for {name}={spell(where[name])}"
            raise InputError(f"{asked}, which no row has. Choose from: {choices}.")
    return rows


def matching(rows: pd.DataFrame, name: str, wanted: Any) -> pd.DataFrame:
    """The rows whose value of `name` is the one wanted, or among them. "none" is a missing one."""
    options = [*wanted, wanted] if isinstance(wanted, list | tuple) else [wanted]
    texts = {(plain(each) if isinstance(each, float) else spell(each)).lower() for each in options}
    texts |= {""} if "none" in texts else set()
    codes, values = pd.factorize(rows[name], use_na_sentinel=False)
    return rows[np.array([plain(value).lower() in texts for value in values], bool)[codes]]


def evenly(values: Sequence[Any], most: int) -> list[Any]:
    """At most `most` of the values, evenly spread from the first to the last."""
    return [values[i] for i in np.unique(np.linspace(0, len(values) - 1, most).round().astype(int))]


def stem(outcome: str) -> str:
    """An outcome without the name of its curve: `train` for `train_by_degree`."""
    return outcome.partition("_by_")[0]


def _selected(rows: pd.DataFrame, spec: FigureSpec) -> pd.DataFrame:
    """The rows that a spec's `outcomes`, `where` and `claim` pick."""
    rows = pd.concat(rows[rows["outcome"] == name] for name in dict.fromkeys(spec.outcomes))
    if spec.kind == "sweep":
        rows = _with_truth_at_each_level(rows)
    rows = filtered(rows, spec.where)
    if spec.claim is None:
        return rows

    # In each cell, keep the set that chose, a held-out set that did not, and the truth.
    claimed = rows[spec.claim]
    if not (rows["outcome"] == claimed).any():
        raise InputError(f"No value of {spec.claim} is one of the figure's outcomes. Mend `claim`.")
    untouched = np.where(claimed == "test", "validation", "test")
    roles = {"claim": claimed, "untouched": untouched, "truth": "truth"}
    return pd.concat(rows[rows["outcome"] == roles[role]].assign(outcome=role) for role in roles)


def _with_truth_at_each_level(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, with a truth that has no levels repeated at those of the other outcomes."""
    is_truth = (rows["outcome"] == "truth") & (rows["level"] == OVERALL)
    others = rows[~is_truth]
    if "cell" not in rows or not is_truth.any() or (others["level"] == OVERALL).all():
        return rows
    levels = others[["cell", "level"]].drop_duplicates()
    truths = rows[is_truth].drop(columns="level").merge(levels, "left", on="cell")
    return pd.concat([others, truths.fillna({"level": OVERALL})])


def _levels_share_a_truth(rows: pd.DataFrame) -> bool:
    """Whether the rows are of one outcome at several levels, and of the same truth for them all."""
    truths = rows[rows["outcome"] == "truth"]
    if "cell" not in rows or rows["outcome"].nunique() != 2 or not varying(truths, ["level"]):
        return False
    return bool(truths.groupby("cell")["mean"].nunique().max() == 1)
