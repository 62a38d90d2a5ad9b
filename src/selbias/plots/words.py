"""The words and numbers that a figure shows in place of the code's names and values."""

import math
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from selbias.errors import printable
from selbias.parameters import describe
from selbias.plots.placement import stem
from selbias.results.wording import NOT_SET, distinctly, plain
from selbias.study.figure_spec import FigureSpec

_AS_SPELLED = ("validation", "estimate", "claim", "test", "truth", "gap", "optimism", "regret")
SHORT_NAMES = {"train": "training"} | {name: name for name in _AS_SPELLED}
"""The names of the standard outcomes in a legend, where their labels would be too long."""
LONGEST_NAME = 60


@dataclass(frozen=True)
class Words:
    """A figure's vocabulary: its own `words`, then the experiment's labels, then the bare names."""

    spec: FigureSpec
    subject: str
    """What the numbers are of, such as the experiment."""
    labels: Mapping[str, str]
    names: Collection[str] = ()
    """The outcomes and parameters, whose labels do not describe a value of the same spelling."""
    changed: Mapping[str, Any] = field(default_factory=dict)
    """The settings that differ from their defaults."""

    def name(self, name: str) -> str:
        """The words for a dimension or an outcome."""
        if name == "level" and self.spec.outcomes and "level" not in self.spec.words:
            curve = f"by_{self.spec.outcomes[0].partition('_by_')[2]}"
            name = curve if curve in self.labels else name
        unlabelled = "" if name == "outcome" else _spaced(name)
        return printable(self.spec.words.get(name, self.labels.get(name, unlabelled)))

    def value(self, dimension: str, value: Any) -> str:
        """The words for one value of a dimension."""
        text = plain(value)
        if text in self.spec.words:
            words = self.spec.words[text]
        elif dimension == "outcome":
            words = SHORT_NAMES.get(stem(text)) or uncapital(self.name(text))
        elif self.has(value):
            words = self.labels[text]
        elif text.isdecimal() and (dimension == "level" or not isinstance(value, str)):
            words = number(int(text)) if text == str(int(text)) else text
        else:
            words = _spaced(text) or NOT_SET
        return shortened(printable(words), LONGEST_NAME)

    def has(self, value: Any) -> bool:
        """Whether there are words for this value."""
        text = plain(value)
        return text in self.spec.words or (text in self.labels and text not in self.names)

    def values(self, dimension: str, values: Collection[Any]) -> list[str]:
        """The words for several values, no two of them alike."""
        names = [self.value(dimension, value) for value in values]
        return names if len(set(names)) == len(names) else list(map(printable, distinctly(values)))

    def setting(self, dimension: str, *values: Any) -> str:
        """A dimension and its value: "Number of models: 20"."""
        names = ", ".join(self.value(dimension, value) for value in values)
        return f"{capital(self.name(dimension)) or 'Outcome'}: {names}"

    def changes(self, levels: Iterable[str] = ()) -> Iterable[str]:
        """A sentence for each changed setting, except for a list that just picks these levels."""
        for name, value in self.changed.items():
            if not isinstance(value, list):
                yield f"{self.setting(name, value)}."
            elif not set(map(plain, value)) <= set(levels):
                yield f"{self.setting(name, *value)}."

    def title(self, picture: str) -> str:
        """The figure's own title or, without one, a title that says what it is a picture of."""
        if self.spec.title is not None:
            return printable(self.spec.title)
        changed = describe(self.changed)
        settings = f" with {changed}" if 0 < len(changed) <= LONGEST_NAME else ""
        return printable(f"{self.subject}{settings}: {picture}")

    @property
    def score(self) -> str:
        """The label of an axis of scores."""
        label = self.spec.label
        return printable(self.labels.get("score", "Score") if label is None else label)


def number(value: float) -> str:
    """A number as it is read aloud: "1,000", "10 million"."""
    for size, word in ((1e9, "billion"), (1e6, "million")):
        if size <= value < 1000 * size and value % size == 0:
            return f"{value / size:g} {word}"
    return f"{value:z,.10g}"


def signed(value: float, format_spec: str) -> str:
    """A number in this format, with a true minus sign."""
    return format(value, format_spec).removesuffix(".").replace("-", "−")


def fixed_point(largest: float, digits: int) -> str:
    """The format for a column of numbers, in which the largest has this many significant digits."""
    exponent = math.floor(math.log10(largest)) if 1e-12 < largest < math.inf else 0
    return f"z.{max(digits - 1 - exponent, 0)}f"


def capital(text: str) -> str:
    """Text with an initial capital, unless it starts with a symbol, as "k-fold" does."""
    return text[0].upper() + text[1:] if text[:2].isalpha() and len(text) > 1 else text


def uncapital(text: str) -> str:
    """Text without the capital that only starts a sentence. "MSE" and "F-test" keep theirs."""
    return text[0].lower() + text[1:] if text[1:2].islower() else text


def shortened(text: str, longest: int) -> str:
    """Text that is cut in the middle if it is too long."""
    half = longest // 2
    return text if len(text) <= longest else f"{text[: half - 1]}…{text[-half:]}"


def _spaced(text: str) -> str:
    """A name from code, such as `one_pass`, as words. Any other text stays as it is."""
    return text.replace("_", " ") if re.fullmatch(r"[^\W_]+(_[^\W_]+)+", text) else text
