"""The story that every experiment tells: keep the best, then compare its claim with the truth.

Scores are (n_candidates, runs), the simplest candidate first.
"""

from typing import Any, Literal

import numpy as np

from selbias.arrays import Floats, Ints

TIE = 1e-12
"""Scores that agree to this relative precision are tied."""

Better = Literal["higher", "lower"]
"""Which way a score improves: higher for an accuracy, lower for an error."""

Score = Floats | float
"""One value for each run, or in `exact` the expected value."""


def choose(scores: Floats, *, better: Better, strictly: bool = False) -> Ints:
    """(runs,): the index of each run's winner. A tie goes to the simplest.

    Scores that differ by little more than rounding are tied, unless compared `strictly`.
    """
    costs = -scores if better == "higher" else scores
    return np.asarray(costs.argmin(axis=0)) if strictly else first_best(costs)


def best_of(scores: Floats, *, better: Better) -> Floats:
    """(runs,): each run's best score."""
    best: Floats = scores.max(axis=0) if better == "higher" else scores.min(axis=0)
    return best


def judge(
    claimed: Score,
    *,
    truth: Score,
    test: Score | None = None,
    best: Score | None = None,
    better: Better,
) -> dict[str, Any]:
    """The standard outcomes for a winner that claimed one score, and truly has another.

    `test` is its score on fresh data, and `best` the true score of the truly best candidate.
    Whichever way scores improve, a positive gap or optimism flatters, and regret is a loss.
    """

    def lead(one: Score, other: Score) -> Score:
        return one - other if better == "higher" else other - one

    outcomes = {} if test is None else {"test": test, "gap": lead(claimed, test)}
    outcomes |= {"truth": truth, "optimism": lead(claimed, truth)}
    return outcomes if best is None else outcomes | {"regret": lead(best, truth)}


def first_best(costs: Floats) -> Ints:
    """(n_candidates, ...) -> (...): the index of the lowest cost.

    Candidates stand simplest first, and a tie goes to the simplest. Costs that differ by rounding
    alone are tied: by `TIE` or, around a perfect fit, by 1e-24.
    """
    lowest = costs.min(axis=0)
    return np.asarray((costs <= lowest + (TIE * np.abs(lowest) + 1e-24)).argmax(axis=0))


def of_chosen(values: Floats, chosen: Ints) -> Floats:
    """(n_candidates, ...) and (...) -> (...): each chosen candidate's value."""
    return values.take(chosen * chosen.size + np.arange(chosen.size).reshape(chosen.shape))
