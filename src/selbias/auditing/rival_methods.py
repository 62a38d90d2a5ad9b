"""Other ways to estimate the winner's true score, which the audit is measured against.

Each takes a stack of tables in which higher is better, as `judge.audited` does.
"""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from selbias.arrays import Floats, Ints
from selbias.auditing.method import Interval, audited
from selbias.auditing.scores import Scores
from selbias.validation.splits import bootstrap_counts, fold_sizes

N_FOLDS = 10


def naive(scores: Scores, winners: Ints) -> Interval:
    """The winner's own score, with the interval it would have had as the only candidate."""
    own = scores.values[np.arange(len(winners)), :, winners]
    return audited(replace(scores, values=own[..., None]))


def tibshirani(scores: Scores, uncorrected: Interval) -> Interval:
    """Tibshirani and Tibshirani (2009): subtract the mean lead of each fold's own best.

    The naive interval moves with the estimate. Groups, if there are any, are the folds.
    """
    n_examples, folds = scores.values.shape[1], scores.groups
    if folds is None:
        sizes = fold_sizes(n_examples, N_FOLDS)
        folds = np.repeat(np.arange(len(sizes)), sizes)
    totals = np.eye(folds.max() + 1)[folds].T @ scores.values
    bias = (totals.max(axis=2).sum(axis=1) - totals.sum(axis=1).max(axis=1)) / n_examples
    return Interval(*(values - bias for values in uncorrected))


def bbc_cv(scores: Scores, n_resamples: int) -> Interval:
    """Tsamardinos et al. (2018): choose on a bootstrap sample and score on the rows left out.

    Groups, if there are any, are resampled whole.
    """
    totals, sizes = scores.values, np.ones(scores.values.shape[1])
    if scores.groups is not None:
        members = np.eye(scores.groups.max() + 1)[scores.groups].T
        totals, sizes = members @ totals, members.sum(axis=1)
    counts, left_out = resamples(n_resamples, len(sizes))

    origins = scores.values[:, 0, 0]  # Scores near 0 lose least in single precision.
    totals = (totals - origins[:, None, None] * sizes[:, None]).astype(np.float32)
    held_out = np.empty((len(totals), len(counts)))
    for table, sums in zip(totals, held_out, strict=True):
        winners = (counts @ table).argmax(axis=1)
        sums[:] = np.vecdot(left_out, table.T.copy().take(winners, axis=0))
    held_out = origins[:, None] + held_out / (left_out @ sizes)
    return Interval(held_out.mean(axis=1), *np.quantile(np.sort(held_out), [0.025, 0.975], axis=1))


@lru_cache(maxsize=1)
def resamples(n_resamples: int, n_rows: int) -> tuple[Floats, Floats]:
    """How often each row is drawn, and 1 where never, without resamples that leave no row out.

    Like the audit's halves, they come from a fixed seed and serve every table.
    """
    counts = bootstrap_counts(np.random.Generator(np.random.PCG64DXSM(0)), n_resamples, n_rows)
    counts = counts[(counts == 0).any(axis=1)]
    return counts.astype(np.float32), (counts == 0).astype(np.float32)
