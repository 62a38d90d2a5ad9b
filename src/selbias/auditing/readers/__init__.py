"""Readers, which turn a user's table or search into a `Reading` for the method.

files.py and table.py make a table, and layout.py picks its reader. A reader that lacks something
raises a `Question`, whose suggested options question.py extends to complete commands.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from selbias.auditing.scores import Scores
from selbias.auditing.single_scores import SingleScores


class CandidateNames(NamedTuple):
    """The labels and settings of the candidates, in the order of their scores."""

    labels: list[Any]
    named_by: str | None = None
    """What the labels count, if they are numbers: "epoch"."""
    settings: Sequence[dict[str, Any]] = ()
    names: Sequence[str] = ()
    """What the report calls the candidates, if the labels are only positions in a search."""


class Reading(NamedTuple):
    """The scores and candidates of a search, whatever layout they came in."""

    scores: Scores | SingleScores
    candidates: CandidateNames
    notes: list[str]
    """What was read and what was assumed, in sentences."""
    independent: str
    """What is taken to be independent: "the 200 examples"."""
    chosen: int | None = None
    """The position of the candidate that the search itself picked, which settles a tie."""
