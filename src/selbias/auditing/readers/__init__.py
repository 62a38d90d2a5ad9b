"""From what a user has to a `Reading`, which the method can judge.

files.py and table.py make a table of it. layout.py picks a reader, by a known header or by the
user's flags. A reader that lacks something raises a `Question` with suggested flags, which
question.py turns into complete commands. Names and values only ever suggest or raise a question.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from selbias.auditing.scores import Scores
from selbias.auditing.single_scores import SingleScores


class CandidateNames(NamedTuple):
    """What the candidates are called, in the order of their scores."""

    labels: list[Any]
    named_by: str | None = None
    """What the labels count, if they are numbers: "epoch"."""
    settings: Sequence[dict[str, Any]] = ()
    names: Sequence[str] = ()
    """What the report calls them, if the labels are only positions in a search."""


class Reading(NamedTuple):
    """A search as it was read, whatever layout it came in."""

    scores: Scores | SingleScores
    candidates: CandidateNames
    notes: list[str]
    """What was read and what was assumed, in sentences."""
    independent: str
    """What is taken to be independent: "the 200 examples"."""
    chosen: int | None = None
    """The position of the candidate that the search itself picked, which settles a tie."""
