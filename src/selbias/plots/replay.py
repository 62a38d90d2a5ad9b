"""Replays: the picture of one run, chosen by the steps that its experiment's `explain` gives."""

from collections.abc import Iterator, Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from selbias.errors import InputError
from selbias.plots import scales
from selbias.plots.chart import Chart, LegendEntry, Panel
from selbias.plots.placement import SCORES, evenly, matching
from selbias.plots.style import (
    COLOURS,
    DASHES,
    GREY,
    INK,
    LINE,
    MARKERS,
    PALE,
    PALETTE,
    PURPLE,
    STRIPE,
    boxes,
    em,
    fixed_point,
    size_of,
    width_of,
    write,
)
from selbias.plots.words import SHORT_NAMES, Words, capital, signed, uncapital
from selbias.results.result import Result
from selbias.results.wording import printable, standing
from selbias.study.figure_spec import DRAWN_STEPS, FigureSpec

XY = {"series", "x", "y"}
COLUMNS = {
    "points": XY,
    "curves": XY,
    "regions": {"name", "start", "stop"},
    "fits": {"panel", *XY},
    "scores": {"winner"},
    "folds": {"scheme", "fold", "start", "stop", "chosen_on", "score"},
}
"""What the table of each step needs, if it is to be drawn."""


def drawable(steps: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Those of a run's tables that make its picture. There may be none."""
    found = {name: steps[name] for name in COLUMNS if COLUMNS[name] <= set(steps.get(name, ()))}
    if "scores" in found:
        found["scores"] = found["scores"].astype({"winner": bool})
    has_a_contest = not set(found.get("scores", ())).isdisjoint(SCORED_ON)
    has_curves = "fits" in found or {"points", "curves"} <= set(found)
    return found if has_curves or has_a_contest or "folds" in found else {}


def replay(result: Result, spec: FigureSpec) -> Chart:
    names = {step: spec.run_table(step) for step in DRAWN_STEPS}
    stored = {step: result.tables[name] for step, name in names.items() if name in result.tables}
    if not (steps := drawable(stored)):
        raise InputError(
            f"This result has no picture of run {spec.run}. Add a replay [[figure]] to its study."
        )
    words = Words.of(result, spec)
    if "fits" in steps:
        return FittedCurves(
            steps, words, " ".join([f"Seed {result.about.seed}.", *words.changes()])
        )
    if {"points", "curves"} <= steps.keys():
        return FittedCurves(steps, words, _facts(result, words, "optimism"))
    if "folds" in steps:
        steps["outcomes"] = result.tables[spec.run_table("outcomes")]
        return FoldBands(steps, words, _facts(result, words, "optimism"))
    return ScoreBars(steps, words, _facts(result, words, "gap"))


def _facts(result: Result, words: Words, outcome: str) -> str:
    """Which run this is, and where it stands among the others in this outcome."""
    spec, seed = words.spec, result.about.seed
    facts = [f"Run {spec.run}, seed {seed}."]
    if (outcomes := result.tables.get(spec.run_table("outcomes"))) is not None:
        run, among = outcomes["run"].iloc[0], outcomes["among"].iloc[0]
        if spec.run == "typical":
            facts = [f"Run {run:,}, the most typical of the first {among:,} with seed {seed}."]
        else:
            for row in outcomes[outcomes["outcome"] == outcome].head(1).itertuples():
                facts.append(standing(row, uncapital(words.value("level", row.level))))
    return " ".join([*facts, *words.changes()])


SCORED_ON = ("validation", "estimate", "train")
"""The columns of a run's scores that may give the bars. The first one present does."""
MOST_CANDIDATES = 60
BAR = 0.76


class ScoreBars(Chart):
    """A bar for each candidate. `table` has `name`, `winner`, `claim`, `test` and `truth`."""

    def __init__(self, steps: Mapping[str, pd.DataFrame], words: Words, facts: str) -> None:
        scores = steps["scores"]
        noun, claim = str(scores.columns[0]), next(name for name in SCORED_ON if name in scores)
        if len(scores) > MOST_CANDIDATES:
            facts += f" {MOST_CANDIDATES} of {len(scores):,} are shown, evenly spread by rank."
            losers = scores[~scores["winner"]].sort_values(claim, kind="stable").index
            shown = scores.index.isin(evenly(list(losers), MOST_CANDIDATES - 1))
            scores = scores[shown | scores["winner"]].reset_index(drop=True)
        self.table = scores.reindex(columns=["winner", "test", "truth"]).assign(
            claim=scores[claim], name=words.values(noun, scores[noun])
        )
        self.title, self.facts, self.note = words.title("one run"), facts, words.note
        self.panels = [Panel("", words.score.removesuffix(" of the winner"))]
        self._noun, self._scored_on = capital(words.name(noun)), SHORT_NAMES[claim]

    def draw(self, panels: list[Axes]) -> list[LegendEntry]:
        (axes,), table, on = panels, self.table, f"on {self._scored_on}"
        winner = table[table["winner"]]
        entries = [
            _draw_bars(axes, table["claim"][~table["winner"]], PALE, on),
            _draw_bars(axes, winner["claim"], COLOURS["claim"], f"the winner, {on}"),
        ]
        room = size_of(axes)[0] / (len(table) + 2)
        named = table["name"][:: int(max(map(width_of, table["name"])) // (room / 1.2)) + 1]
        if winner["test"].notna().any():  # It is set apart, at the right.
            tested = winner.head(1).set_axis([len(table) + max(len(table) / 16, 0.5)])
            entries.append(_draw_bars(axes, tested["test"], COLOURS["test"], "the winner, on test"))
            table, named = pd.concat([table, tested]), pd.concat([named, tested["name"]])
        if table["truth"].notna().any():
            ends, width = (table.index - 0.5, table.index + 0.5), 0.14 * em()
            axes.hlines(table["truth"], *ends, color=INK, lw=width, gid="value:truth")
            entries.append(LegendEntry("truth", INK, Line2D([], [], color=INK, lw=width)))
        scores = [0, *table["claim"], *table["truth"], *winner["test"]]
        low, high = np.nanmin(scores), np.nanmax(scores)
        axes.set_xticks(named.index, named, parse_math=False)
        axes.tick_params(axis="x", length=0)
        axes.set(xlim=(-0.8, table.index[-1] + 0.8), ylim=(low, high + 0.12 * ((high - low) or 1)))
        axes.set(xlabel=self._noun, ylabel=self.panels[0].value_label)
        return entries


def _draw_bars(axes: Axes, scores: pd.Series, colour: str, name: str) -> LegendEntry:
    """Draw bars at the scores' index. All but the pale ones carry their number."""
    corners = boxes(scores.index - BAR / 2, BAR, scores)
    axes.add_collection(PolyCollection(corners, fc=colour, gid=f"bars:{name}"))
    for place, score in zip(scores.index, scores, strict=True) if colour != PALE else ():
        look = {"xycoords": "data", "ha": "center", "va": "bottom", "c": colour, "weight": "bold"}
        write(axes, signed(score, ".3g"), (place, max(score, 0)), (0, 0.3), **look)
    return LegendEntry(name, colour, Patch(color=colour))


PANELS_UNASKED = 3


class FittedCurves(Chart):
    """A panel for each model: its fit to one sample and its scores, or its fits to many samples.

    `curves` has a table for each panel. They and `points` have the columns `series`, `x` and `y`.
    `regions` are named stretches of x.
    """

    def __init__(self, steps: Mapping[str, pd.DataFrame], words: Words, facts: str) -> None:
        scores = steps.get("scores", pd.DataFrame({"": [], "winner": np.array([], bool)}))
        scores = scores.set_axis([f"{scores.columns[0]} {each}" for each in scores.iloc[:, 0]])
        winners = list(scores.index[scores["winner"]])
        if "fits" in steps:
            fits = steps["fits"]
            shown = chosen_curves(list(fits["panel"].unique()), words.spec, always=[])
            self.curves, points = [fits[fits["panel"] == name] for name in shown], fits.iloc[:0]
            self.title = words.title("fits to many samples")
            self.key = "Each faint curve is fitted to a sample of its own."
        else:
            curves, points = steps["curves"], steps["points"]
            names = [name for name in curves["series"].unique() if name != "truth"]
            shown = chosen_curves(names, words.spec, always=winners)
            self.curves = [
                curves[curves["series"].isin(["truth", name])].replace({"series": {name: "fit"}})
                for name in shown
            ]
            self.title = words.title("fits to one sample")
            self.key = f"The measure is {uncapital(words.score)}." if len(scores) else ""
        self.regions = steps.get("regions", pd.DataFrame(columns=["name", "start", "stop"]))
        self.points, self.words, self.facts, self.note = points, words, facts, words.note
        self.scores = [_printed_scores(scores, name, words) for name in shown]
        titles = [capital(printable(name)) + ", the winner" * (name in winners) for name in shown]
        self.panels = [Panel(title, "y") for title in titles]

    @property
    def panel_size(self) -> tuple[float, float]:
        return 12, 28 if any(self.scores) else 22

    def draw(self, panels: list[Axes]) -> list[LegendEntry]:
        # A wild fit may leave the panel, rather than flatten the points and the truth.
        curves = pd.concat(self.curves)
        heights = np.r_[self.points["y"], curves["y"][curves["series"] == "truth"]]
        heights = heights if len(heights) else curves["y"].to_numpy()
        room = (0.25 if len(self.points) else 0.5) * np.ptp(heights) or 1
        scales.share(panels, "y")
        samples: dict[str, Line2D] = {}
        for index, (axes, scores) in enumerate(zip(panels, self.scores, strict=True)):
            samples |= _draw_curves(axes, self.curves[index]) | self._draw_points(axes)
            _draw_regions(axes, self.regions)
            starts_a_row = index == 0 or axes.bbox.x0 <= panels[index - 1].bbox.x0
            _print_scores(axes, scores, named=starts_a_row)
            axes.set(xlabel="" if scores else "x", ylabel="y")
            axes.set_ylim(heights.min() - room, heights.max() + room)
            axes.grid(False)
        return [LegendEntry(name, INK, sample) for name, sample in samples.items()]

    def _draw_points(self, axes: Axes) -> dict[str, Line2D]:
        samples, spare = {}, cycle(colour for colour in PALETTE if colour != COLOURS["train"])
        for series, marker in zip(self.points["series"].unique(), cycle(MARKERS)):
            x, y = self.points.loc[self.points["series"] == series, ["x", "y"]].to_numpy().T
            colour, size = COLOURS.get(series) or next(spare), 0.55 if series == "train" else 0.35
            name = (
                f"{SHORT_NAMES[series]} points"
                if series in SCORES
                else self.words.value("level", series)
            )
            (samples[name],) = axes.plot(x, y, marker, c=colour, ms=size * em(), zorder=3)
            samples[name].set_gid(f"points:{series}")
        return samples


def chosen_curves(names: list[str], spec: FigureSpec, always: list[str]) -> list[str]:
    """The curves whose names end in a value of `where.level`; or else a few, evenly spread."""
    levels = pd.DataFrame({"name": names, "level": [name.split()[-1] for name in names]})
    asked = list(matching(levels, "level", spec.where.get("level", []))["name"])
    picked = asked or evenly(names, PANELS_UNASKED if always else 2 * PANELS_UNASKED)
    return [name for name in names if name in picked or name in always]


def _printed_scores(scores: pd.DataFrame, name: str, words: Words) -> dict[str, tuple[str, str]]:
    """For each kind of score that this fit has, its name and its number."""
    noun = "error" if words.score.endswith("error") else "score"
    names = {
        "train": f"training {noun}",
        "validation": f"validation {noun}",
        "test": f"test {noun}",
        "truth": f"true {noun}",
    }
    if noun == "error":  # Any other score may be a likelihood itself.
        names["log_likelihood"] = "log-likelihood"
    kinds = [kind for kind in names if kind in scores and name in scores.index]
    return {kind: (names[kind], _short(scores[kind][name])) for kind in kinds}


def _short(value: float) -> str:
    return signed(value, "z.3f" if abs(value) < 1 else ".3g").replace("inf", "∞")


def _draw_curves(axes: Axes, curves: pd.DataFrame) -> dict[str, Line2D]:
    """Draw one panel's curves. Returns a sample of each kind, by its name."""
    looks: dict[str, tuple[str, dict[str, Any]]] = {
        "truth": ("true curve", {"color": INK, "lw": 0.12 * em(), "ls": DASHES, "zorder": 2.5}),
        "fit": ("fit", {"color": PURPLE}),
        "mean": ("mean of the fits", {"color": PURPLE, "lw": 0.28 * em()}),
    }
    lines = {name: part[["x", "y"]].to_numpy() for name, part in curves.groupby("series")}
    samples = {
        name: axes.plot(*lines.pop(series).T, gid=f"curve:{series}", **look)[0]
        for series, (name, look) in looks.items()
        if series in lines
    }
    if lines:
        faint: dict[str, Any] = {"color": PURPLE, "lw": 0.07 * em(), "alpha": 0.3}
        axes.add_collection(LineCollection([*lines.values()], gid="curves", zorder=1, **faint))
        samples["one fit"] = Line2D([], [], **faint)
    return samples


def _draw_regions(axes: Axes, regions: pd.DataFrame) -> None:
    """Shade every other stretch of x, and name each at its foot."""
    for index, (name, start, stop) in enumerate(regions[["name", "start", "stop"]].to_numpy()):
        shade = "white" if index % 2 else STRIPE
        axes.axvspan(start, stop, color=shade, lw=0, zorder=0, gid="region")
        look = {"xycoords": axes.get_xaxis_transform(), "ha": "center", "c": GREY}
        write(axes, printable(str(name)), ((start + stop) / 2, 0), (0, 0.5), size="small", **look)


def _print_scores(axes: Axes, scores: Mapping[str, tuple[str, str]], *, named: bool) -> None:
    """Print scores under a panel, where no curve crosses them. A row of panels makes a table."""
    for line, (kind, (name, number)) in enumerate(scores.items()):
        down, colour = -3 - line * LINE, COLOURS.get(kind, GREY)
        write(axes, number, (0.6, 0), (1.9, down), ha="right", color=colour)
        if named:
            write(axes, name, (0.6, 0), (-2.2, down), ha="right", color=colour)


MOST_FOLDS = 10
BAND = 0.8
"""The height of a fold's band, as a share of the distance between two."""
ROLES = {
    "train": ("training rows", "#B5E3D6"),
    "claim": ("held out, but also choosing", COLOURS["claim"]),
    "choose": ("choosing the {}", "#EFA872"),
    "test": ("held out, untouched", COLOURS["test"]),
}
"""The words and the colour for what rows do in a fold's turn. Later roles are drawn on top."""


class FoldBands(Chart):
    """A panel for each scheme, in which the sample's rows make a band for each fold.

    The step "folds" has a row for each `scheme` and `fold`: its held-out rows from `start` to
    `stop`, their `score`, and perhaps the `size` of the model. That model was `chosen_on`
    "all folds", "inner folds", "all rows", "other rows" or "nothing".
    """

    def __init__(self, steps: Mapping[str, pd.DataFrame], words: Words, facts: str) -> None:
        folds = steps["folds"]
        self.n_folds, self.n_rows = folds["fold"].max(), folds["stop"].max()
        if self.n_folds > MOST_FOLDS:
            facts += f" {MOST_FOLDS} of {self.n_folds:,} folds are shown."
            folds = folds[folds["fold"].isin(evenly(range(1, self.n_folds + 1), MOST_FOLDS))]
        self.folds = {str(scheme): rows for scheme, rows in folds.groupby("scheme", sort=False)}
        self.outcomes = steps["outcomes"].set_index(["outcome", "level"])["value"].to_dict()
        self.title, self.facts, self.note = words.title("the folds of one run"), facts, words.note
        self.key = f"A band is the {self.n_rows:,} rows. The measure is {uncapital(words.score)}."
        self.panels = [Panel(capital(words.value("level", each)), "") for each in self.folds]
        self._choice = uncapital(words.labels.get("choice", "model"))
        self._format = fixed_point(folds["score"].abs().max(), digits=3)
        self._noun = "error" if "error" in words.score.lower() else "score"

    @property
    def panel_size(self) -> tuple[float, float]:
        return 24, 14 + 1.6 * min(self.n_folds, MOST_FOLDS)

    def draw(self, panels: list[Axes]) -> list[LegendEntry]:
        entries = {}
        for axes, (scheme, folds) in zip(panels, self.folds.items(), strict=True):
            blocks = [
                block
                for line, fold in enumerate(folds.itertuples())
                for block in self._blocks(fold, top=line - BAND / 2)
            ]
            for role, (name, colour) in ROLES.items():
                if corners := [each for its_role, each in blocks if its_role == role]:
                    axes.add_collection(PolyCollection(corners, fc=colour, gid=f"rows:{role}"))
                    entries[role] = LegendEntry(name.format(self._choice), colour, Patch(fc=colour))
            self._print_scores(axes, scheme, folds)
            axes.set_yticks(range(len(folds)), folds["fold"].map(str))
            axes.set(xlim=(0, self.n_rows), ylim=(len(folds) - 0.5, -0.5), xticks=[])
            axes.set(ylabel="Fold", frame_on=False)
            axes.tick_params(length=0)
            axes.grid(False)
        return [entries[role] for role in ("train", "choose", "claim", "test") if role in entries]

    def _blocks(self, fold: Any, top: float) -> Iterator[tuple[str, list[tuple[float, float]]]]:
        """The role and the corners of each block in one fold's band."""
        yield "train", _corners(0, self.n_rows, top, BAND)
        role = "claim" if _helped_to_choose(fold.chosen_on) else "test"
        yield role, _corners(fold.start, fold.stop, top, BAND)
        if fold.chosen_on == "inner folds":
            others = np.r_[: fold.start, fold.stop : self.n_rows]
            inner = np.array_split(others, min(self.n_folds, len(others)))
            height = BAND / len(inner)
            for turn, rows in enumerate(inner):
                yield "choose", _corners(rows[0], rows[-1] + 1, top + turn * height, height)
        elif fold.chosen_on in ("all rows", "other rows"):
            yield "choose", _corners(0, self.n_rows, top, BAND / 3)

    def _print_scores(self, axes: Axes, scheme: str, folds: pd.DataFrame) -> None:
        """Print each fold's size and score beside its band, and the estimate and truth below."""
        colour = COLOURS["claim" if _helped_to_choose(folds["chosen_on"].iloc[0]) else "test"]
        columns = {self._choice: ([*map(str, folds["size"])], GREY)} if "size" in folds else {}
        columns[self._noun] = [signed(score, self._format) for score in folds["score"]], colour
        beside = {"xycoords": axes.get_yaxis_transform(), "ha": "right", "va": "center_baseline"}
        right = 0.0
        for heading, (numbers, ink) in columns.items():
            right += 0.7 + max(map(width_of, [heading, *numbers])) / em()
            write(axes, heading, (1, 1), (right, 0.6), ha="right", c=GREY)
            for line, number in enumerate(numbers):
                write(axes, number, (1, line), (right, 0), c=ink, **beside)
        for line, (name, ink) in enumerate({"estimate": colour, "truth": INK}.items(), start=1):
            if (name, scheme) in self.outcomes:
                text = f"{name}  {signed(self.outcomes[name, scheme], self._format)}"
                write(axes, text, (1, 0), (right, -line * LINE), ha="right", c=ink, weight="bold")


def _helped_to_choose(chosen_on: str) -> bool:
    """Whether a fold's held-out rows took part in the choice of the model that they score."""
    return chosen_on in ("all folds", "all rows")


def _corners(start: float, stop: float, top: float, height: float) -> list[tuple[float, float]]:
    return [(start, top), (start, top + height), (stop, top + height), (stop, top)]
