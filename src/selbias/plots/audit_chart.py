"""An audit in one picture: the leading candidates, and what the winner is really worth."""

from pathlib import Path
from typing import NamedTuple

from matplotlib.axes import Axes

from selbias.auditing.report import Audit
from selbias.plots.chart import Chart, LegendEntry, Panel
from selbias.plots.drawing import save
from selbias.plots.style import COLOURS, GREY
from selbias.plots.words import shortened
from selbias.results.wording import printable

MOST_SHOWN = 15
REACH = 3
"""A candidate more than so many intervals behind the winner would flatten the axis."""


class Dot(NamedTuple):
    name: str
    score: float
    is_close: bool
    """Whether it is the winner, or cannot be told from it."""


class AuditChart(Chart):
    def __init__(self, audit: Audit) -> None:
        reach = REACH * (audit.high - audit.low)
        close = [audit.winner, *audit.tied, *(audit.indistinguishable or [])]
        self.dots = [
            Dot(shortened(printable(audit.name(label)), 36), score, label in close)
            for label, score in audit.ranking[:MOST_SHOWN]
            if abs(score - audit.observed) <= reach or label == audit.winner
        ]
        self.estimate, self.interval = audit.estimate, (audit.low, audit.high)
        better = "higher" if audit.higher_is_better else "lower"
        self.panels = [Panel("", f"Score ({better} is better)")]

        scored = f"The winner scored {audit.number(audit.observed)}"
        shown = f"Dots: observed scores, for the best {len(self.dots)} of {audit.n_candidates:,}"
        if audit.estimate is None:
            low, high = map(audit.number, self.interval)
            self.title = f"{scored}; its true score is {low} to {high}"
            self.facts = f"{shown}. Band: a 95% bound on the winner's true score, not an estimate."
        else:
            shown += "; orange ones cannot be told from the winner" * bool(audit.indistinguishable)
            self.title = f"{scored}; expect about {audit.number(audit.estimate)} on new examples"
            band = "Diamond and band: the winner's estimated true score, with a 95% interval."
            self.facts = f"{shown}. {band}"

    @property
    def panel_size(self) -> tuple[float, float]:
        return 16, 8 + 1.8 * len(self.dots)

    def draw(self, panels: list[Axes]) -> list[LegendEntry]:
        (axes,), true = panels, COLOURS["test"]
        axes.axvspan(*self.interval, color=true, alpha=0.1, linewidth=0)
        axes.plot(self.interval, [0, 0], color=true, marker="|")
        if self.estimate is not None:
            axes.plot(self.estimate, 0, "D", color=true)
        for place, dot in enumerate(self.dots, 1):
            axes.plot(dot.score, place, "o", color=COLOURS["claim"] if dot.is_close else GREY)
        names = ["Winner's true score", *(dot.name for dot in self.dots)]
        axes.set_yticks(range(len(names)), names)
        axes.get_yticklabels()[0].set_color(true)
        axes.set(ylim=(len(names) - 0.4, -0.6), xlabel=self.panels[0].value_label)
        return []


def save_audit(audit: Audit, path: Path) -> None:
    save(AuditChart(audit), "paper", path)
