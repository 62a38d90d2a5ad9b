from typing import get_args

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold

from selbias.validation import splits
from selbias.validation.splits import Scheme, Splitting


def splitting(n_rows, *schemes, n_folds=4, n_test=7, n_resamples=5, n_distinct=1):
    return Splitting(schemes, n_rows, n_folds, n_test, n_resamples, n_distinct)


def test_the_splitting_counts_rows_and_fits():
    schemes, sizes = get_args(Scheme), splitting(23)
    rows = [sizes.fewest_rows(scheme) for scheme in schemes]
    assert rows == [23, 16, 16, 17, 17, 22, 22, 14, 14, 14, 12]
    fits = [len(sizes.training_sizes(scheme)) for scheme in schemes]
    assert fits == [1, 1, 5, 4, 4, 23, 24, 5, 6, 6, 20]
    assert len(splitting(6, n_folds=6).training_sizes("nested")) == 6 + 6 * 5


def test_rows_are_cut_wherever_a_scheme_separates_them():
    def cuts(*schemes):
        return list(splitting(12, *schemes, n_folds=2, n_test=2).cuts())

    assert cuts("training") == [0, 12]
    assert cuts("holdout", "kfold_1se") == [0, 6, 10, 12]
    assert cuts("nested") == [0, 3, 6, 9, 12]
    for scheme in "subsampling", "loo", "jackknife", "bootstrap", "boot632", "boot632plus":
        assert cuts("kfold", scheme) == list(range(13))


@given(n_rows=st.integers(2, 50), n_folds=st.integers(2, 12))
def test_folds_are_those_of_scikit_learn(n_rows, n_folds):
    rows = np.arange(n_rows)
    ours = [list(fold) for fold in np.split(rows, splits.fold_edges(n_rows, n_folds)[1:-1])]
    assert ours == [list(test) for _, test in KFold(min(n_folds, n_rows)).split(rows)]


@given(n_rows=st.integers(4, 50), n_folds=st.integers(2, 12))
def test_inner_folds_are_the_folds_of_the_other_rows(n_rows, n_folds):
    rows, outer = np.arange(n_rows), splits.fold_edges(n_rows, n_folds)
    inner = splits.inner_edges(outer, n_folds)
    for skipped, edges in zip(np.split(rows, outer[1:-1]), inner, strict=True):
        others = np.delete(rows, skipped)
        ours = [list(np.setdiff1d(fold, skipped)) for fold in np.split(rows, edges[1:-1])]
        assert ours == [list(each) for each in np.array_split(others, min(n_folds, len(others)))]
        assert (edges[0], edges[-1]) == (0, n_rows)


def test_subsamples_hold_out_so_many_rows_at_random(rng):
    train = ~splitting(10, n_test=3, n_resamples=4).draw_subsamples(rng, 2500)
    assert (train.sum(axis=2) == 7).all()
    # Over runs, so a pattern that they shared would fail.
    assert_allclose(train.mean(axis=0), 0.7, atol=4 * np.sqrt(0.21 / 2500))


def test_the_bootstrap_draws_rows_with_replacement(rng):
    train, _ = splitting(20, n_resamples=2).draw_bootstrap(rng, 2500, float)
    assert (train.sum(axis=2) == 20).all()
    assert_allclose((train == 0).mean(axis=0), 0.95**20, atol=4 * np.sqrt(0.25 / 2500))


def test_each_row_that_is_ever_left_out_has_an_equal_share(rng):
    train, test = splitting(10, n_resamples=3).draw_bootstrap(rng, 50, float)
    assert ((test > 0) == (train == 0)).all()
    seen = (train == 0).any(axis=1)
    assert not seen.all()
    assert_allclose(test.sum(axis=1), seen / seen.sum(axis=1, keepdims=True))


def test_a_resample_with_too_few_rows_or_none_to_test_is_drawn_again(rng):
    train, _ = splitting(5, n_resamples=20, n_distinct=3).draw_bootstrap(rng, 100, float)
    assert set(np.count_nonzero(train, axis=2).flat) == {3, 4}
