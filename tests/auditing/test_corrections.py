import numpy as np
import pytest

from selbias.auditing.method import infer_winner
from selbias.auditing.scores import Scores
from selbias.experiments.corrections import bbc_cv, naive, tibshirani

UNEQUAL = np.repeat(np.arange(5), [2, 9, 1, 5, 13])


@pytest.fixture
def tables(rng):
    return 1e6 + rng.normal(size=(3, 30, 6))  # Single precision could not hold these as they are.


@pytest.mark.parametrize("groups", [None, UNEQUAL])
def test_bbc_cv_matches_a_plain_loop(tables, groups):
    members = np.arange(30) if groups is None else groups
    n = members.max() + 1
    ours = np.transpose(bbc_cv(Scores(tables, groups=groups), 200))
    for table, found in zip(tables, ours, strict=True):
        held_out = []
        for drawn in np.random.Generator(np.random.PCG64DXSM(0)).integers(n, size=(200, n)):
            winner = sum(table[members == group].sum(axis=0) for group in drawn).argmax()
            if (left_out := ~np.isin(members, drawn)).any():
                held_out.append(table[left_out, winner].mean())
        expected = np.mean(held_out), *np.quantile(held_out, [0.025, 0.975])
        assert found == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("groups", [None, UNEQUAL])
def test_tibshirani_takes_each_folds_lead_off_the_naive_interval(tables, groups):
    scores, winners = Scores(tables, groups=groups), tables.mean(axis=1).argmax(axis=1)
    folds = np.arange(30) // 3 if groups is None else groups
    ours = np.transpose(tibshirani(scores, naive(scores, winners)))
    for table, winner, found in zip(tables, winners, ours, strict=True):
        totals = [table[folds == fold].sum(axis=0) for fold in set(folds)]
        bias = sum(total.max() - total[winner] for total in totals) / 30
        alone = infer_winner(Scores(table[:, [winner]], groups=groups))
        expected = np.array([table[:, winner].mean(), alone.low, alone.high]) - bias
        assert found == pytest.approx(expected, abs=1e-6)
