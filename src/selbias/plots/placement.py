"""Placement: which rows a figure shows, and which dimension goes to which place in it.

A figure draws every row that its `outcomes` and `where` select. Each dimension that tells rows
apart takes a place: x, y, colour, or the columns or rows of panels. What finds no place, or has
more values than its place holds, continues in further figures.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from selbias.arrays import Ints
from selbias.errors import InputError
from selbias.experiment import OVERALL, Claim
from selbias.parameters import spell
from selbias.results.summary import has_own, is_numeric, ranks, varying
from selbias.results.wording import plain
from selbias.study.figure_spec import FigureSpec

SCORES = ("train", "validation", "estimate", "test", "truth")
"""The standard outcomes that share a unit."""
GRID = ["rows", "columns"]
"""A single dimension of panels counts as the columns, though the page may wrap them."""
PLACES = {
    "sweep": ["x", "colour", *GRID],
    "difference": ["x", "colour", *GRID],
    "heatmap": ["x", "y", *GRID],
    "convergence": ["colour", *GRID],
    "distribution": ["colour", *GRID],
}
MOST_COLOURS = 12
MOST_PANELS = 12
MOST_IN_A_GRID = 6
"""The most rows of panels, and the most columns."""
MOST_NAMES = 30
"""The most names along an axis. Numbers have no limit."""
MOST_DOTS = 180
"""The most dots above each other, in a figure with a row for each name."""


class Limit(NamedTuple):
    """How many figures one description may make, and what happens if it needs more."""

    figures: int
    refuses: bool
    """Whether it is then refused. If not, one part is drawn, whose title says so."""


ASKED_FOR = Limit(figures=6, refuses=True)
UNASKED = Limit(figures=2, refuses=False)


class Part(NamedTuple):
    """The rows of one figure."""

    rows: pd.DataFrame
    shares: list[str]
    """How much of the design they are, as in "9 of 54 cells". Empty if they are all of it."""


class Design:
    """The rows that a figure selects, with a place for each dimension that tells them apart."""

    def __init__(
        self, rows: pd.DataFrame, spec: FigureSpec, swept: Iterable[str], claims: Iterable[Claim]
    ) -> None:
        self.spec, self.rows = spec, _selected(rows, spec)
        scores = {*SCORES, *(name for claim in claims for name in (claim.outcome, claim.truth))}
        self.are_scores = all({name, stem(name)} & scores for name in spec.outcomes)
        """Whether the outcomes share a unit, being standard scores or a claim and its truth."""
        self._parameters = varying(self.rows, swept)
        self.has_one_truth = self._may_colour_levels() and _levels_share_a_truth(self.rows)
        """Whether the truth is drawn just once, as a further level among those that claim it."""
        if self.has_one_truth:
            self.rows = _with_truth_as_level(self.rows)
        self._of_cells = [*self._parameters, *{"cell"}.intersection(rows)]
        dimensions = [*self._of_cells, "level", "outcome", *spec.dimensions]
        self._ranks = pd.DataFrame({name: ranks(self.rows[name]) for name in dimensions})
        self._sizes = {name: int(self._ranks[name].max()) + 1 for name in dimensions}

        chosen = {"x": spec.x, "y": spec.y, "colour": spec.colour}
        chosen |= zip(GRID, spec.panels, strict=False)
        self.places = {place: name for place in PLACES[spec.kind] if (name := chosen.get(place))}
        """The dimension in each place that is taken."""
        self.left_over: list[str] = []
        """The dimensions that find no place. Each figure holds them at one value."""
        if self.has_one_truth:
            self.places["colour"] = "level"
        else:
            self._place_outcomes()
        self._place_the_rest()
        self.followers = [name for name in self._parameters if name not in self._taken]
        """The parameters that need no place, as their values follow from the others."""
        if self._count(self._taken) < len(self.rows):
            raise InputError("Two of these rows belong in the same place. Draw a figure for each.")

    def parts(self, limit: Limit) -> list[Part]:
        """The rows of each figure."""
        sections = self._sections()
        by: list[Any] = list(sections.values()) or [np.zeros(len(self.rows))]
        figure_of_row = self._ranks.groupby(by).ngroup().to_numpy()
        parts = [np.flatnonzero(figure_of_row == np.bincount(figure_of_row).argmax())]  # Largest.
        if (n_figures := figure_of_row.max() + 1) <= limit.figures:
            parts = [np.flatnonzero(figure_of_row == figure) for figure in range(n_figures)]
        elif limit.refuses:
            where = {name: _as_typed(self.rows[name].iloc[parts[0]]) for name in sections}
            raise InputError(
                f"These {len(self.rows):,} values would fill {n_figures:,} figures. "
                f"Choose fewer, as with where={self.spec.where | where}."
            )
        counted = {"cells": self._of_cells, "levels": ["level"], "outcomes": ["outcome"]}
        counted = {noun: names for noun, names in counted.items() if sections.keys() & names}
        return [
            Part(
                self.rows.iloc[part].reset_index(drop=True),
                [
                    f"{self._count(names, part):,} of {self._count(names):,} {noun}"
                    for noun, names in counted.items()
                ],
            )
            for part in parts
        ]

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
        if has_own(self.rows, "measure"):
            self._put("outcome", GRID)
        elif self.are_scores and not (many_levels and self._parameters):
            self._put("outcome", ["colour", *GRID])
        else:
            self._put("outcome", ["rows", "colour", "columns"])

    def _place_the_rest(self) -> None:
        """Put the longest runs of numbers on the axes, and then the level, names and numbers."""
        places, sizes, all_places = self.places, self._sizes, PLACES[self.spec.kind]
        numeric = {name for name in self._parameters if is_numeric(self.rows[name])}
        longest = sorted(self._parameters, key=lambda name: (name not in numeric, -sizes[name]))
        axes = [axis for axis in "xy" if axis in all_places and axis not in places]
        named = sorted(
            (name for name in longest[len(axes) :] if name not in numeric), key=sizes.__getitem__
        )
        for name in [*longest[: len(axes)], "level", *named, *longest, *self._of_cells]:
            self._put(name, all_places)
        for name in named:  # One line should not join points that differ in a named setting.
            if "colour" in all_places and name not in self._taken and sizes[name] <= MOST_COLOURS:
                places.setdefault("colour", name)
        for axis in axes:
            places.setdefault(axis, "level")  # An axis needs something, even a single value.
        if "rows" in places and "columns" not in places:
            places["columns"] = places.pop("rows")

    def _put(self, name: str, choices: list[str]) -> None:
        """Give a dimension the first free place, if it needs one. Levels and outcomes always do."""
        others = [] if name in ("level", "outcome") else self._taken
        if name in self._taken or self._count([name, *others]) == self._count(others):
            return
        if free := [
            each for each in choices if each in PLACES[self.spec.kind] and each not in self.places
        ]:
            self.places[free[0]] = name
        else:
            self.left_over.append(name)

    def _sections(self) -> dict[str, pd.Series]:
        """For each dimension that has too many values for one figure, the section of each row."""
        places, sizes = self.places, self._sizes
        in_a_line = MOST_IN_A_GRID if "rows" in places else MOST_PANELS
        most = {"colour": MOST_COLOURS, "columns": in_a_line, "rows": in_a_line}
        stacked = [
            min(sizes[places[each]], most[each]) for each in ("colour", "rows") if each in places
        ]
        most["x"] = most["y"] = min(max(MOST_DOTS // math.prod(stacked), 4), MOST_NAMES)
        room = dict.fromkeys(self.left_over, 1)
        for place, name in places.items():
            if place not in ("x", "y") or not is_numeric(self.rows[name]):
                room[name] = min(most[place], room.get(name, most[place]))
        counts = {name: math.ceil(sizes[name] / room[name]) for name in room}
        return {name: self._ranks[name] * n // sizes[name] for name, n in counts.items() if n > 1}

    def _count(self, names: list[str], part: Ints | slice = slice(None)) -> int:
        """The number of combinations of these dimensions' values, in all the rows or a part."""
        columns = (self._ranks[name].to_numpy()[part].tolist() for name in names)
        return len(set(zip(*columns, strict=True))) or 1


def filtered(
    rows: pd.DataFrame, where: Mapping[str, Any], *, required: bool = True
) -> pd.DataFrame:
    """The rows that meet each condition on a column that they have. If `required`, some must."""
    for name, wanted in where.items():
        if name in rows and (rows := matching(rows, name, wanted)).empty and required:
            raise InputError(f"A figure asks for {name}={wanted}, which no row has. Mend `where`.")
    return rows


def matching(rows: pd.DataFrame, name: str, wanted: Any) -> pd.DataFrame:
    """The rows whose value of `name` is the one wanted, or among them. "none" is a missing one."""
    options = [*wanted, wanted] if isinstance(wanted, list | tuple) else [wanted]
    texts = {(plain(each) if isinstance(each, float) else spell(each)).lower() for each in options}
    texts |= {""} if "none" in texts else set()
    places, values = pd.factorize(rows[name], use_na_sentinel=False)
    return rows[np.array([plain(value).lower() in texts for value in values], bool)[places]]


def evenly(values: Sequence[Any], most: int) -> list[Any]:
    """At most `most` of the values, the first and last among them."""
    return [values[i] for i in np.unique(np.linspace(0, len(values) - 1, most).round().astype(int))]


def stem(outcome: str) -> str:
    """An outcome without the name of its curve: `train` for `train_by_degree`."""
    return outcome.partition("_by_")[0]


def _selected(rows: pd.DataFrame, spec: FigureSpec) -> pd.DataFrame:
    rows = pd.concat(rows[rows["outcome"] == name] for name in dict.fromkeys(spec.outcomes))
    if spec.kind == "sweep":
        rows = _with_truth_at_each_level(rows)
    rows = filtered(rows, spec.where)
    return rows if spec.claim is None else _by_role(rows, rows[spec.claim])


def _by_role(rows: pd.DataFrame, claimed: pd.Series) -> pd.DataFrame:
    """The rows of the set that chose, of a held-out set that did not, and of the truth."""
    if not (rows["outcome"] == claimed).any():
        raise InputError(
            f"No value of {claimed.name} is one of the figure's outcomes. Mend `claim`."
        )
    untouched = np.where(claimed == "test", "validation", "test")
    roles = {"claim": claimed, "untouched": untouched, "truth": "truth"}
    return pd.concat(
        rows[rows["outcome"] == outcome].assign(outcome=role) for role, outcome in roles.items()
    )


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


def _with_truth_as_level(rows: pd.DataFrame) -> pd.DataFrame:
    truths = rows[rows["outcome"] == "truth"].drop_duplicates("cell")
    return pd.concat([rows[rows["outcome"] != "truth"], truths.assign(level="truth")])


def _as_typed(column: pd.Series) -> Any:
    """A column's values as a user would write them in `where`."""
    values = [
        "none" if pd.isna(value) else value if type(value) in (bool, int, float) else str(value)
        for value in column.drop_duplicates().tolist()
    ]
    return values if len(values) > 1 else values[0]
