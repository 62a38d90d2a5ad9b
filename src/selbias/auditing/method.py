"""An estimate and an interval for the winner's true score, from the scores that chose it.

Choosing on one half of the examples and scoring on the other is free of luck, but chooses worse
than the real search did: it errs low. The winner's own score errs high. The interval spans both,
and reaches lower if the winner's luck could. docs/audit-method.md has the reasons and the evidence.
"""

from typing import NamedTuple

import numpy as np

from selbias.arrays import Floats, Ints
from selbias.auditing.half_splits import HalfSplits
from selbias.auditing.margins import ABOVE, BELOW, Leads, Spread, Tail, Z, hybrid_bound
from selbias.auditing.scores import Scores
from selbias.auditing.stack import Tables, by_group

CAUTION = 1 / 3
"""How fast the held-out score's margin grows as one candidate dominates."""

LEAST_SHARE = 0.06
"""The least share of unshared noise that is kept, since contenders' true scores also differ."""

CREDIT = 0.7
"""The most of its apparent luck that a winner gets back for repeating its win."""

REACH = 3
"""A candidate more than this many margins behind the winner is no contender."""


class Interval(NamedTuple):
    """An estimate of the winner's true score with its 95% interval, for each table."""

    estimate: Floats
    low: Floats
    high: Floats


class Judgement(NamedTuple):
    """The result for one table. Candidates go by their column, and scores keep their sign."""

    means: Floats
    """Every candidate's observed score, or NaN if it failed."""
    distinct: Ints
    """The candidates, without failures and copies."""
    rivals: Ints | None
    """The winner, and those that cannot be told from it. One score each shows none."""
    estimate: float | None
    low: float
    high: float


def judge(scores: Scores) -> Judgement:
    """Estimate the true score of one table's winner, and find its rivals."""
    tables = _independent(scores)
    leads = Leads.of(tables)
    signed = np.ravel(_interval(tables, leads, scores))
    estimate, *ends = (tables.sign * signed + 0.0).tolist()
    means = np.full(scores.values.shape[1], np.nan)
    means[tables.columns] = tables.sign * tables.means[0]
    distinct, rivals = tables.columns[tables.distinct[0]], tables.columns[leads.rivals()[0]]
    return Judgement(means, distinct, rivals, estimate, min(ends), max(ends))


def audited(scores: Scores) -> Interval:
    """The estimate and interval for each of a stack of tables in which higher is better."""
    tables = _independent(scores)
    return _interval(tables, Leads.of(tables), scores)


def usable(scores: Scores) -> Ints:
    """The candidates, without failures and copies."""
    tables = Tables.of(scores)
    return np.compress(tables.distinct[0], tables.columns)


def _independent(scores: Scores) -> Tables:
    tables = Tables.of(scores)
    if scores.groups is not None:
        tables = by_group(tables, scores.groups)
    if scores.n_independent is not None:
        tables = tables.worth(scores.n_independent)
    return tables


def _interval(tables: Tables, leads: Leads, scores: Scores) -> Interval:
    observed, spread = tables.means.max(axis=1), Spread.of(tables)
    below, above = (Tail.of(tables, spread, tables.winner, side) for side in (BELOW, ABOVE))

    halves = HalfSplits.of(tables, spread.squares.sum(axis=0), reach=below.margin(REACH * Z))
    choices = halves.choose()
    held_out = np.minimum(choices.held_out, observed)
    apparent_luck = np.vecdot(choices.wins, tables.means) - held_out
    estimate = held_out + CREDIT * choices.repeats**2 * apparent_luck

    contenders = Tail.of(tables, spread, choices.wins, BELOW).moved(apparent_luck)
    lower_ends = [
        held_out - contenders.margin(Z * _noise_left(halves, choices.wins)),
        observed - _possible_luck(halves, leads, below),
        observed - _unseen_mistakes(scores.step),
    ]
    worse, better = scores.extra_margins
    low, high = np.min(lower_ends, axis=0) - worse, observed + above.margin() + better
    return Interval(*np.clip([estimate, low, high], *tables.limits))


def _noise_left(halves: HalfSplits, wins: Floats) -> Floats:
    """The held-out score's error, as a share of one candidate's.

    Noise that the halves' choices share counts in full. The rest averages out among them.
    """
    same = np.vecdot(wins, wins)
    shared = np.clip(halves.correlation(wins), same, 1)
    return np.asarray(np.sqrt(shared + (1 - shared) * np.maximum(CAUTION * same, LEAST_SHARE)))


def _possible_luck(halves: HalfSplits, leads: Leads, below: Tail) -> Floats:
    """How much of the winner's score may be luck, however the candidates differ in noise."""
    distance = leads.distance_to_tie(error=np.sqrt(below.variance / (below.n_rows - 1)))
    luck = hybrid_bound(halves.greatest_luck(0.05), distance, 0.025 / 0.95)
    return np.where(below.variance > 0, below.margin(luck), 0)


def _unseen_mistakes(step: float) -> float:
    """Wilson's bound on a mistake that never happened: about four of them may have been due."""
    return Z**2 * step / (1 + Z**2 * step)
