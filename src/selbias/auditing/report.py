"""The result of an audit, as data and as a report in plain words."""

import math
import textwrap
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from selbias.errors import printable

_BOUND = (
    "This is a bound, not an estimate: one score each does not show how alike the candidates are. "
    "Scores on each example would give an estimate and a narrower interval."
)
_SHIFT = (
    "This holds for new examples from the same source. A change of distribution is not covered."
)


@dataclass(frozen=True, repr=False)
class Audit:
    """The result of an audit. Candidates go by their labels, and lists run from the best."""

    winner: Any
    """The candidate with the best mean score. Of several, the search's own pick, or the first."""
    observed: float
    estimate: float | None
    """The winner's estimated true score. One score per candidate gives only `low` and `high`."""
    low: float
    high: float
    n_examples: int
    n_candidates: int
    """The number of candidates, without failures and copies."""
    n_tried: int
    n_groups: int | None
    higher_is_better: bool
    tied: list[Any]
    """The winner and all that equal it, copies included; empty if it stands alone."""
    indistinguishable: list[Any] | None
    """Other candidates that a paired comparison cannot tell from the winner."""
    failed: list[Any]
    copies: list[Any]
    parameters: dict[str, Any]
    """The winner's settings."""
    ranking: list[tuple[Any, float]]
    """Each distinct candidate with its mean score."""
    notes: list[str]
    named_by: str | None
    """What the labels count, if they are numbers: "epoch"."""
    names: dict[str, str]
    """Each candidate's settings by `str(label)`, if the labels are only positions in a search."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def name(self, label: Any) -> str:
        """Return the report's name for a candidate."""
        if self.names:
            return self.names[str(label)]
        return str(label) if self.named_by is None else f"{self.named_by} {label}"

    def number(self, score: float) -> str:
        """Return a score as text, with a last digit worth 1/500 to 1/50 of the interval's width."""
        width = self.high - self.low or abs(score) or 1
        decimals = 1 - math.floor(math.log10(width / 5))
        return f"{score:,.{max(0, decimals)}f}" if -9 < decimals < 9 else f"{score:.6g}"

    def __repr__(self) -> str:
        paragraphs = [self._reading(), self._finding(), self._advice()]
        return "\n\n".join("\n".join(wrapped(line) for line in lines) for lines in paragraphs)

    def _reading(self) -> list[str]:
        lines = [*self.notes, f"{'Higher' if self.higher_is_better else 'Lower'} is better."]
        lines.append(f"Candidates, best first: {self._listed(label for label, _ in self.ranking)}.")
        if self.failed:
            lines.append(f"Failed or unfinished, so cannot win: {self._listed(self.failed)}.")
        if self.copies:
            lines.append(f"Copies of another, which add no luck: {self._listed(self.copies)}.")
        return lines

    def _finding(self) -> list[str]:
        winner = self.name(self.winner)
        if self.parameters and winner != describe_settings(self.parameters) and not self.names:
            winner += f" ({describe_settings(self.parameters)})"
        lines = [f"Winner: {winner}, with an observed score of {self.number(self.observed)}."]
        if self.tied:
            lines.append(f"Tied for best: {self._listed(self.tied)}. The first is the winner.")
        if self.estimate is None:
            bound = (
                f"Its true score lies in the range {self._interval}, with at least 95% confidence."
            )
            return [*lines, bound, _BOUND, _SHIFT]
        estimate = self.number(self.estimate)
        lines.append(f"Its true score is about {estimate} (95%: {self._interval}).")
        if self.n_candidates > 1:
            luck = self.number(abs(self.observed - self.estimate))
            lines.append(f"About {luck} of the observed score is the luck of being picked.")
            lines.append(
                f"Cannot be told from the winner: {self._listed(self.indistinguishable)}."
                if self.indistinguishable
                else "Paired comparison tells the winner from every other candidate."
            )
        return [*lines, _SHIFT]

    def _advice(self) -> list[str]:
        observed = self.number(self.observed)
        if self.estimate is None:
            lines = [f"What to do: report {observed} together with its bound, {self._interval}."]
            if any(self.low <= score <= self.high for _, score in self.ranking[1:]):
                lines.append("A simpler candidate that scores within the bound may do as well.")
            return lines
        estimate = self.number(self.estimate)
        instead = "" if estimate == observed else f", not the observed {observed}"
        lines = [f"What to do: report {estimate} (95%: {self._interval}){instead}."]
        if self.indistinguishable:
            lines.append("If a rival that cannot be told from the winner is simpler, it will do.")
        return lines

    @property
    def _interval(self) -> str:
        return f"{self.number(self.low)} to {self.number(self.high)}"

    def _listed(self, labels: Iterable[Any]) -> str:
        return listing(map(self.name, labels))


def describe_settings(settings: dict[Any, Any]) -> str:
    """Return settings as a name: "C=0.1, kernel=rbf"."""
    values = [f"{value:.6g}" if isinstance(value, float) else value for value in settings.values()]
    return " ".join(", ".join(map("{}={}".format, settings, values)).split())


def count(n: int, noun: str) -> str:
    """Return a number with its noun: "1 row", "2,000 rows"."""
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def listing(labels: Iterable[Any], most: int = 8) -> str:
    """Return the first few labels as text, and how many more there are."""
    names = [str(label) for label in labels]
    shown = ("; " if any("," in name for name in names[:most]) else ", ").join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def wrapped(line: str) -> str:
    """Return a line of a report, printable and wrapped to 100 columns."""
    return textwrap.fill(printable(line), 100, subsequent_indent="  ", break_on_hyphens=False)
