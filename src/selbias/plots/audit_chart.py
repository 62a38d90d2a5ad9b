"""An audit in one picture: the leading candidates, and the winner's true score."""

from pathlib import Path

from matplotlib.axes import Axes

from selbias.auditing.report import Audit
from selbias.errors import printable
from selbias.plots.chart import Chart, LegendEntry, Panel
from selbias.plots.drawing import save
from selbias.plots.style import BLUE, GREY, ORANGE
from selbias.plots.words import shortened

MOST_SHOWN = 15
REACH = 3  # A candidate more than so many intervals behind the winner would flatten the axis.


class AuditChart(Chart):
    """A dot for each leading candidate's observed score, below the winner's interval."""

    def __init__(self, audit: Audit) -> None:
        self.audit, self.panels = audit, [Panel()]
        reach = REACH * (audit.high - audit.low)
        self.leaders = [
            (label, score)
            for label, score in audit.ranking[:MOST_SHOWN]
            if abs(score - audit.observed) <= reach or label == audit.winner
        ]
        scored = f"The winner scored {audit.number(audit.observed)}"
        dots = "Dots: observed scores"
        if len(self.leaders) < audit.n_candidates:
            dots += f", for the best {len(self.leaders)} of {audit.n_candidates:,}"
        if audit.estimate is None:
            low, high = audit.number(audit.low), audit.number(audit.high)
            self.title = f"{scored}; its true score is {low} to {high}"
            self.note = f"{dots}. Band: a 95% bound on the winner's true score, not an estimate."
        else:
            if audit.indistinguishable:
                dots += "; orange ones cannot be told from the winner"
            self.title = f"{scored}; expect about {audit.number(audit.estimate)} on new examples"
            band = "Diamond and band: the winner's estimated true score, with a 95% interval."
            self.note = f"{dots}. {band}"

    @property
    def panel_size(self) -> tuple[float, float]:
        return 16, 8 + 1.8 * len(self.leaders)

    def draw(self, panels: list[Axes]) -> list[LegendEntry]:
        (axes,), audit = panels, self.audit
        axes.axvspan(audit.low, audit.high, color=BLUE, alpha=0.1, linewidth=0)
        axes.plot([audit.low, audit.high], [0, 0], color=BLUE, marker="|")
        if audit.estimate is not None:
            axes.plot(audit.estimate, 0, "D", color=BLUE)

        names = ["Winner's true score"]
        close = [audit.winner, *audit.tied, *(audit.indistinguishable or [])]
        for label, score in self.leaders:
            axes.plot(score, len(names), "o", color=ORANGE if label in close else GREY)
            names.append(shortened(printable(audit.name(label)), 36))
        axes.set_yticks(range(len(names)), names)
        axes.get_yticklabels()[0].set_color(BLUE)
        better = "higher" if audit.higher_is_better else "lower"
        axes.set(ylim=(len(names) - 0.4, -0.6), xlabel=f"Score ({better} is better)")
        return []


def save_audit(audit: Audit, path: Path) -> None:
    """Draw an audit into a file."""
    save(AuditChart(audit), "paper", path)
