"""Pictures of one run: the candidates' scores, the fitted curves, or the folds.

The tables that the experiment's `explain` returns decide which of them a run gets.
"""

from collections.abc import Collection, Iterator, Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from selbias.errors import InputError, printable
from selbias.plots import scales, style
from selbias.plots.chart import Chart, LegendEntry, Panel
from selbias.plots.placement import SCORES, evenly, matching
from selbias.plots.style import BLUE, COLOURS, GREY, INK, LINE, ORANGE, PURPLE, em, write
from selbias.plots.words import SHORT_NAMES, Words, capital, fixed_point, signed, uncapital
from selbias.results.result import Result
from selbias.results.wording import standing
from selbias.study.figure_spec import FigureSpec

Steps = Mapping[str, pd.DataFrame]
DRAWN_STEPS = {
    "points": {"series", "x", "y"},
    "curves": {"series", "x", "y"},
    "regions": {"name", "start", "stop"},
    "fits": {"panel", "series", "x", "y"},
    "scores": {"winner"},
    "folds": {"scheme", "fold", "start", "stop", "chosen_on", "score"},
}
"""The steps of `explain` that can be drawn, with the columns that each must have."""
SCORED_ON = ("validation", "estimate", "train")  # The first that the scores have gives the bars.
MOST_CANDIDATES = 60
MOST_FITS = 6
MOST_FOLDS = 10
BAR = 0.76  # A candidate's bar, as a share of the distance between two.
BAND = 0.8  # A fold's band, as a share of the distance between two.
ROLES = {
    "train": ("training rows", "#B5E3D6"),
    "claim": ("held out, but also choosing", ORANGE),
    "choose": ("choosing the {}", "#EFA872"),
    "test": ("held out, untouched", BLUE),
}
"""The name and the colour of what rows do in a fold's turn. Later roles are drawn on top."""


def drawable(steps: Steps) -> dict[str, pd.DataFrame]:
    """Those of a run's tables that make its picture. There may be none."""
    found = {x: steps[x] for x, needed in DRAWN_STEPS.items() if needed <= set(steps.get(x, ()))}
    if "scores" in found:
        found["scores"] = found["scores"].astype({"winner": bool})
    has_bars = any(name in found.get("scores", ()) for name in SCORED_ON)
    has_curves = "fits" in found or {"points", "curves"} <= found.keys()
    return found if has_bars or has_curves or "folds" in found else {}


def replay_chart(result: Result, words: Words) -> Chart:
    """The picture of the run that a replay figure names, from the result's stored tables."""
    spec, seed = words.spec, result.about.seed
    stored = {name.removeprefix(spec.run_table("")): each for name, each in result.tables.items()}
    if not (steps := drawable(stored)):
        raise InputError(
            f"This result has no picture of run {spec.run}. Add a replay [[figure]] to its study."
        )
    has_curves = "fits" in steps or {"points", "curves"} <= steps.keys()
    kind = FittedCurves if has_curves else FoldBands if "folds" in steps else ScoreBars

    notes = [f"Seed {seed}." if "fits" in steps else f"Run {spec.run}, seed {seed}."]
    if "outcomes" in stored and "fits" not in steps:  # Release 0.1.0 stored no outcomes.
        outcomes = steps["outcomes"] = stored["outcomes"]
        if spec.run == "typical":
            run, among = outcomes[["run", "among"]].iloc[0]
            notes = [f"Run {run:,}, the most typical of the first {among:,} with seed {seed}."]
        else:
            flattery = outcomes[outcomes["outcome"] == ("gap" if kind is ScoreBars else "optimism")]
            for row in flattery.head(1).itertuples():
                notes.append(standing(row, uncapital(words.value("level", row.level))))
    return kind(steps, words, [*notes, *words.changes()])


class ScoreBars(Chart):
    """A bar for each candidate. `table` has `name`, `winner`, `claim`, `test` and `truth`."""

    def __init__(self, steps: Steps, words: Words, notes: list[str]) -> None:
        scores = steps["scores"]
        noun, claim = str(scores.columns[0]), next(name for name in SCORED_ON if name in scores)
        if len(scores) > MOST_CANDIDATES:
            notes.append(f"{MOST_CANDIDATES} of {len(scores):,} are shown, evenly spread by rank.")
            losers = scores[~scores["winner"]].sort_values(claim, kind="stable").index
            shown = scores.index.isin(evenly(list(losers), MOST_CANDIDATES - 1))
            scores = scores[shown | scores["winner"]].reset_index(drop=True)
        self.table = scores.reindex(columns=["winner", "test", "truth"]).assign(
            claim=scores[claim], name=words.values(noun, list(scores[noun]))
        )
        self.panels = [Panel("", words.score.removesuffix(" of the winner"))]
        self._noun, self._scored_on = capital(words.name(noun)), SHORT_NAMES[claim]
        self.describe(words, "one run", notes)

    def draw(self, panels: list[Axes]) -> list[LegendEntry]:
        (axes,), table, on = panels, self.table, f"on {self._scored_on}"
        winner = table[table["winner"]]
        entries = [
            _draw_scores(axes, table["claim"][~table["winner"]], style.PALE, on),
            _draw_scores(axes, winner["claim"], ORANGE, f"the winner, {on}"),
        ]
        room = style.size_of(axes)[0] / (len(table) + 2) / 1.2
        named = table["name"][:: int(max(map(style.width_of, table["name"])) // room) + 1]
        if winner["test"].notna().any():  # Its bar is set apart, at the right.
            tested = winner.head(1).set_axis([len(table) + max(len(table) / 16, 0.5)])
            entries.append(_draw_scores(axes, tested["test"], BLUE, "the winner, on test"))
            table, named = pd.concat([table, tested]), pd.concat([named, tested["name"]])
        if table["truth"].notna().any():
            ends, width = (table.index - 0.5, table.index + 0.5), 0.14 * em()
            axes.hlines(table["truth"], *ends, color=INK, lw=width, gid="value:truth")
            entries.append(LegendEntry("truth", Line2D([], [], color=INK, lw=width)))

        scores = [0, *table["claim"], *table["truth"], *winner["test"]]
        low, high = np.nanmin(scores), np.nanmax(scores)
        axes.set_xticks(named.index, named, parse_math=False)
        axes.tick_params(axis="x", length=0)
        axes.set(xlim=(-0.8, table.index[-1] + 0.8), ylim=(low, high + 0.12 * ((high - low) or 1)))
        axes.set(xlabel=self._noun, ylabel=self.panels[0].value_label)
        return entries


def _draw_scores(axes: Axes, scores: pd.Series, colour: str, name: str) -> LegendEntry:
    """Draw bars at the scores' index. All but the pale ones carry their number."""
    style.draw_bars(axes, scores.index - BAR / 2, BAR, scores, fc=colour, gid=f"bars:{name}")
    look = {"xycoords": "data", "ha": "center", "va": "bottom", "c": colour, "weight": "bold"}
    for x, score in zip(scores.index, scores, strict=True) if colour != style.PALE else ():
        write(axes, signed(score, ".3g"), (x, max(score, 0)), (0, 0.3), **look)
    return LegendEntry(name, Patch(color=colour))


class FittedCurves(Chart):
    """A panel for each model: its fit to one sample and its scores, or its fits to many samples.

    `curves` has a table for each panel. They and `points` have the columns `series`, `x` and `y`.
    `regions` are named stretches of x.
    """

    def __init__(self, steps: Steps, words: Words, notes: list[str]) -> None:
        scores = steps.get("scores", pd.DataFrame({"": [], "winner": np.array([], bool)}))
        scores = scores.set_axis([f"{scores.columns[0]} {each}" for each in scores.iloc[:, 0]])
        winners = list(scores.index[scores["winner"]])
        if "fits" in steps:
            fits = steps["fits"]
            shown = chosen_curves(fits["panel"], words.spec)
            self.curves, self.points = [fits[fits["panel"] == name] for name in shown], fits[:0]
            guide = "Each faint curve is fitted to a sample of its own."
            self.describe(words, "fits to many samples", notes, guide)
        else:
            curves, self.points = steps["curves"], steps["points"]
            series = curves["series"]
            shown = chosen_curves(series[series != "truth"], words.spec, winners)
            self.curves = [
                curves[series.isin(["truth", name])].replace({"series": {name: "fit"}})
                for name in shown
            ]
            guide = f"The measure is {uncapital(words.score)}." if len(scores) else ""
            self.describe(words, "fits to one sample", notes, guide)

        self.regions = steps.get("regions", pd.DataFrame(columns=["name", "start", "stop"]))
        self.words, self.scores = words, [scores[scores.index == name] for name in shown]
        titles = [f"{name}, the winner" if name in winners else name for name in shown]
        self.panels = [Panel(capital(printable(title))) for title in titles]

    @property
    def panel_size(self) -> tuple[float, float]:
        return 12, 28 if any(map(len, self.scores)) else 22

    def draw(self, panels: list[Axes]) -> list[LegendEntry]:
        # A wild fit may leave the panel, rather than flatten the points and the truth.
        curves = pd.concat(self.curves)
        heights = np.r_[self.points["y"], curves["y"][curves["series"] == "truth"]]
        heights = heights if len(heights) else curves["y"].to_numpy()
        room = (0.25 if len(self.points) else 0.5) * np.ptp(heights) or 1

        scales.share(panels, "y")
        handles: dict[str, Line2D] = {}
        for index, (axes, scores) in enumerate(zip(panels, self.scores, strict=True)):
            handles |= _draw_curves(axes, self.curves[index]) | self._draw_points(axes)
            _draw_regions(axes, self.regions)
            axes.set(xlabel="x", ylabel="y", ylim=(heights.min() - room, heights.max() + room))
            axes.grid(False)
            if len(scores):
                starts_a_row = index == 0 or axes.bbox.x0 <= panels[index - 1].bbox.x0
                self._print_scores(axes, scores.iloc[0], named=starts_a_row)
        return [LegendEntry(name, handle) for name, handle in handles.items()]

    def _draw_points(self, axes: Axes) -> dict[str, Line2D]:
        handles, spare = {}, cycle(colour for colour in style.PALETTE if colour != style.GREEN)
        for series, marker in zip(self.points["series"].unique(), cycle(style.MARKERS)):
            x, y = self.points.loc[self.points["series"] == series, ["x", "y"]].to_numpy().T
            colour, size = COLOURS.get(series) or next(spare), 0.55 if series == "train" else 0.35
            name = self.words.value("level", series)
            name = f"{SHORT_NAMES[series]} points" if series in SCORES else name
            (handles[name],) = axes.plot(x, y, marker, c=colour, ms=size * em(), zorder=3)
            handles[name].set_gid(f"points:{series}")
        return handles

    def _print_scores(self, axes: Axes, scores: pd.Series, *, named: bool) -> None:
        """Print a fit's scores in place of its x label, so that a row of panels makes a table."""
        noun = "error" if self.words.score.endswith("error") else "score"
        sets = {"train": "training", "validation": "validation", "test": "test", "truth": "true"}
        names = {kind: f"{word} {noun}" for kind, word in sets.items()}
        if noun == "error":  # Any other score may be a likelihood itself.
            names["log_likelihood"] = "log-likelihood"
        for line, kind in enumerate(kind for kind in names if kind in scores):
            number = signed(scores[kind], "z.3f" if abs(scores[kind]) < 1 else ".3g")
            down, colour = -3 - line * LINE, COLOURS.get(kind, GREY)
            write(axes, number.replace("inf", "∞"), (0.6, 0), (1.9, down), ha="right", c=colour)
            if named:
                write(axes, names[kind], (0.6, 0), (-2.2, down), ha="right", c=colour)
            axes.set_xlabel("")


def chosen_curves(names: pd.Series, spec: FigureSpec, winners: Collection[str] = ()) -> list[str]:
    """The winners, and the curves that `where.level` names or else a few, evenly spread."""
    distinct = list(names.unique())
    levels = pd.DataFrame({"name": distinct, "level": [name.split()[-1] for name in distinct]})
    asked = list(matching(levels, "level", spec.where.get("level", []))["name"])
    picked = asked or evenly(distinct, MOST_FITS // 2 if winners else MOST_FITS)
    return [name for name in distinct if name in picked or name in winners]


def _draw_curves(axes: Axes, curves: pd.DataFrame) -> dict[str, Line2D]:
    """Draw one panel's curves, and return a legend handle for each kind of curve."""
    looks: dict[str, tuple[str, dict[str, Any]]] = {
        "truth": ("true curve", {"c": INK, "lw": 0.12 * em(), "ls": style.DASHES, "zorder": 2.5}),
        "fit": ("fit", {"c": PURPLE}),
        "mean": ("mean of the fits", {"c": PURPLE, "lw": 0.28 * em()}),
    }
    points = curves[["x", "y"]].to_numpy()
    lines = {name: points[rows] for name, rows in curves.groupby("series").indices.items()}
    handles = {
        name: axes.plot(*lines.pop(series).T, gid=f"curve:{series}", **look)[0]
        for series, (name, look) in looks.items()
        if series in lines
    }
    if lines:
        faint: dict[str, Any] = {"color": PURPLE, "lw": 0.07 * em(), "alpha": 0.3}
        axes.add_collection(LineCollection([*lines.values()], gid="curves", zorder=1, **faint))
        handles["one fit"] = Line2D([], [], **faint)
    return handles


def _draw_regions(axes: Axes, regions: pd.DataFrame) -> None:
    """Shade every other stretch of x, and name each at its foot."""
    look = {"xycoords": axes.get_xaxis_transform(), "ha": "center", "c": GREY, "size": "small"}
    for index, (name, start, stop) in enumerate(regions[["name", "start", "stop"]].to_numpy()):
        shade = "white" if index % 2 else style.STRIPE
        axes.axvspan(start, stop, color=shade, lw=0, zorder=0, gid="region")
        write(axes, printable(str(name)), ((start + stop) / 2, 0), (0, 0.5), **look)


class FoldBands(Chart):
    """A panel for each scheme, in which the sample's rows make a band for each fold.

    The step "folds" has a row for each `scheme` and `fold`: its held-out rows from `start` to
    `stop`, their `score`, and perhaps the `size` of the model. That model was `chosen_on`
    "all folds", "inner folds", "all rows", "other rows" or "nothing".
    """

    def __init__(self, steps: Steps, words: Words, notes: list[str]) -> None:
        folds = steps["folds"]
        self.n_folds, self.n_rows = folds["fold"].max(), folds["stop"].max()
        if self.n_folds > MOST_FOLDS:
            notes.append(f"{MOST_FOLDS} of {self.n_folds:,} folds are shown.")
            folds = folds[folds["fold"].isin(evenly(range(1, self.n_folds + 1), MOST_FOLDS))]
        helped_to_choose = folds["chosen_on"].isin(["all folds", "all rows"])
        folds = folds.assign(role=np.where(helped_to_choose, "claim", "test"))

        self.folds = {str(scheme): rows for scheme, rows in folds.groupby("scheme", sort=False)}
        self.outcomes = steps["outcomes"].set_index(["outcome", "level"])["value"].to_dict()
        self.panels = [Panel(capital(words.value("level", scheme))) for scheme in self.folds]
        self._choice = uncapital(words.labels.get("choice", "model"))
        self._format = fixed_point(folds["score"].abs().max(), digits=3)
        self._noun = "error" if "error" in words.score.lower() else "score"
        guide = f"A band is the {self.n_rows:,} rows. The measure is {uncapital(words.score)}."
        self.describe(words, "the folds of one run", notes, guide)

    @property
    def panel_size(self) -> tuple[float, float]:
        return 24, 14 + 1.6 * min(self.n_folds, MOST_FOLDS)

    def draw(self, panels: list[Axes]) -> list[LegendEntry]:
        entries = {}
        for axes, (scheme, folds) in zip(panels, self.folds.items(), strict=True):
            blocks = list(self._blocks(folds))
            for role, (name, colour) in ROLES.items():
                if boxes := [box for its_role, *box in blocks if its_role == role]:
                    style.draw_bars(axes, *np.transpose(boxes), fc=colour, gid=f"rows:{role}")
                    entries[role] = LegendEntry(name.format(self._choice), Patch(fc=colour))
            self._print_scores(axes, scheme, folds)
            axes.set_yticks(range(len(folds)), folds["fold"].map(str))
            axes.set(xlim=(0, self.n_rows), ylim=(len(folds) - 0.5, -0.5), xticks=[])
            axes.set(ylabel="Fold", frame_on=False)
            axes.tick_params(length=0)
            axes.grid(False)
        return [entries[role] for role in ("train", "choose", "claim", "test") if role in entries]

    def _blocks(self, folds: pd.DataFrame) -> Iterator[tuple[str, float, float, float, float]]:
        """The role, left edge, width, height and top of each block in the folds' bands."""
        columns = folds[["role", "start", "stop", "chosen_on"]].to_numpy()
        for line, (role, start, stop, chosen_on) in enumerate(columns):
            top = line - BAND / 2
            yield "train", 0, self.n_rows, BAND, top
            yield role, start, stop - start, BAND, top
            if chosen_on == "inner folds":
                others = np.r_[:start, stop : self.n_rows]
                inner = np.array_split(others, min(self.n_folds, len(others)))
                height = BAND / len(inner)
                for turn, rows in enumerate(inner):
                    yield "choose", rows[0], np.ptp(rows) + 1, height, top + turn * height
            elif chosen_on in ("all rows", "other rows"):
                yield "choose", 0, self.n_rows, BAND / 3, top

    def _print_scores(self, axes: Axes, scheme: str, folds: pd.DataFrame) -> None:
        """Print each fold's size and score beside its band, and the estimate and truth below."""
        colour = COLOURS[folds["role"].iloc[0]]
        columns = {self._choice: ([*map(str, folds["size"])], GREY)} if "size" in folds else {}
        columns[self._noun] = [signed(score, self._format) for score in folds["score"]], colour
        beside = {"xycoords": axes.get_yaxis_transform(), "ha": "right", "va": "center_baseline"}
        right = 0.0
        for heading, (numbers, ink) in columns.items():
            right += 0.7 + max(map(style.width_of, [heading, *numbers])) / em()
            write(axes, heading, (1, 1), (right, 0.6), ha="right", c=GREY)
            for line, number in enumerate(numbers):
                write(axes, number, (1, line), (right, 0), c=ink, **beside)
        for line, (name, ink) in enumerate({"estimate": colour, "truth": INK}.items(), start=1):
            if (name, scheme) in self.outcomes:
                text = f"{name}  {signed(self.outcomes[name, scheme], self._format)}"
                write(axes, text, (1, 0), (right, -line * LINE), ha="right", c=ink, weight="bold")
