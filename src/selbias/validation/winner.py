"""The story that every experiment tells: keep the best, then compare its claim with the truth.

Scores are (n_candidates, runs), the simplest candidate first.
"""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from selbias.arrays import Floats, Ints

Better = Literal["higher", "lower"]
"""Which way a score improves: higher for an accuracy, lower for an error."""

Score = Floats | float
"""One value for each run, or in `exact` the expected value."""


def first_best(costs: Floats) -> Ints:
    """Return the index of each run's lowest cost. A tie goes to the first, which is the simplest.

    Costs that differ by rounding alone are tied: by a relative 1e-12, or near zero by 1e-24.
    """
    lowest = costs.min(axis=0)
    return np.asarray((costs <= lowest + (1e-12 * np.abs(lowest) + 1e-24)).argmax(axis=0))


def of_chosen(values: Floats, chosen: Ints) -> Floats:
    """Return the chosen candidate's value in each run, faster than `np.take_along_axis`."""
    return values.take(chosen * chosen.size + np.arange(chosen.size).reshape(chosen.shape))


def best_of(scores: Floats, *, better: Better) -> Floats:
    """Return each run's best score."""
    return np.asarray(scores.max(axis=0) if better == "higher" else scores.min(axis=0))


def judge(
    claimed: Score,
    *,
    truth: Score,
    test: Score | None = None,
    best: Score | None = None,
    better: Better,
) -> dict[str, Any]:
    """Return the standard outcomes for a winner that claimed one score, and truly has another.

    `test` is its score on fresh data, and `best` the true score of the truly best candidate.
    Whichever way scores improve, a positive gap or optimism flatters, and regret is a loss.
    """

    def lead(one: Score, other: Score) -> Score:
        return one - other if better == "higher" else other - one

    outcomes = {} if test is None else {"test": test, "gap": lead(claimed, test)}
    outcomes |= {"truth": truth, "optimism": lead(claimed, truth)}
    return outcomes if best is None else outcomes | {"regret": lead(best, truth)}


def by_outcome(levels: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    """Turn {level: {outcome: values}} into {outcome: {level: values}}."""
    names = next(iter(levels.values()))
    return {name: {level: each[name] for level, each in levels.items()} for name in names}
