from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import norm, sem
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneOut, cross_val_predict

from benchmarks._estimators import FirstColumns
from selbias.models.linear import LinearPopulation
from selbias.models.polynomials import Basis
from selbias.models.samples import RowSample
from selbias.validation.schemes import Schemes, blend_632, blend_632_plus
from selbias.validation.splits import Scheme, Splitting

# Four folds divide neither the 23 rows nor the 17 or 18 inside.
SPLITTING = Splitting(get_args(Scheme), n_rows=23, n_folds=4, n_test=7, n_resamples=5, n_distinct=6)
POPULATION = LinearPopulation.of(3, 2, 0.5, 1, 0.3)
COLUMNS = POPULATION.draw(np.random.default_rng(0), 23, 2)
RUNS = [(run, rows[:, :-1], rows[:, -1]) for run, rows in enumerate(COLUMNS.T)]
SIZES, ROWS = [1, 2, 3, 4], np.arange(23)


def schemes_on(columns, smallest=0, metric="mse", **sizes):
    splitting = replace(SPLITTING, n_rows=columns.shape[1], **sizes)
    return Schemes(RowSample(columns), splitting, np.random.default_rng(1), smallest, metric)


def verdict(scheme):
    return schemes_on(COLUMNS).verdict(scheme)


def losses(x, y, fitted, metric="mse", *, paired=True):
    """(n_candidates, n_rows), or if not `paired` each row's mean loss over every y."""
    predicted = np.array([x[:, :k] @ np.linalg.lstsq(x[fitted, :k], y[fitted])[0] for k in SIZES])
    spread = np.sqrt(np.mean((y - predicted)[:, fitted] ** 2, axis=1, keepdims=True))
    errors = (y if paired else y[:, None, None]) - predicted
    found = errors**2 if metric == "mse" else -norm.logpdf(errors, scale=spread)
    return found if paired else found.mean(axis=0)


@pytest.mark.parametrize(("scheme", "folds"), [("kfold", KFold(4)), ("loo", LeaveOneOut())])
def test_cross_validation_matches_scikit_learn(scheme, folds):
    costs, chosen, estimate = verdict(scheme)
    for run, x, y in RUNS:
        theirs = [
            np.mean((y - cross_val_predict(FirstColumns(k), x, y, cv=folds)) ** 2) for k in SIZES
        ]
        assert_allclose(costs[:, run], theirs)
        assert chosen[run] == np.argmin(theirs)
        assert_allclose(estimate[run], min(theirs))


def test_nested_cross_validation_matches_scikit_learn():
    def score(model, x, y):  # Summed, so that folds count by their rows.
        return -np.sum((y - model.predict(x)) ** 2)

    search = GridSearchCV(FirstColumns(), {"n_columns": SIZES}, cv=KFold(4), scoring=score)
    _, chosen, estimate = verdict("nested")
    assert (chosen == verdict("kfold").chosen).all()
    for run, x, y in RUNS:
        assert_allclose(estimate[run], np.mean((y - cross_val_predict(search, x, y, cv=4)) ** 2))


@pytest.mark.parametrize(("smallest", "metric"), [(0, "mse"), (2, "mse"), (1, "log_likelihood")])
@pytest.mark.parametrize(("run", "x", "y"), RUNS)
def test_the_schemes_match_their_definitions(run, x, y, smallest, metric):
    def of(fitted, **options):
        return losses(x, y, fitted, metric, **options)[smallest:]

    training = of(ROWS).mean(axis=1)
    without = np.array([of(row != ROWS) for row in ROWS])
    left_out = without[ROWS, :, ROWS].mean(axis=0)
    held_in = ~SPLITTING.draw_subsamples(np.random.default_rng(1), 2)[run]
    counts = SPLITTING.draw_bootstrap(np.random.default_rng(1), 2, float)[0][run].astype(int)
    resampled = np.array([of(ROWS.repeat(each)) for each in counts])
    by_row = [
        resampled[out, :, row].mean(axis=0) for row, out in enumerate(counts.T == 0) if any(out)
    ]
    bootstrap = np.mean(by_row, axis=0)
    expected = {
        "training": training,
        "holdout": of(ROWS < 16)[:, 16:].mean(axis=1),
        "subsampling": np.hstack([of(rows)[:, ~rows] for rows in held_in]).mean(axis=1),
        "loo": left_out,
        "jackknife": training + left_out - without.mean(axis=(0, 2)),
        "bootstrap": bootstrap,
        "boot632": 0.368 * training + 0.632 * bootstrap,
        "boot632plus": blend_632_plus(training, bootstrap, of(ROWS, paired=False).mean(axis=1)),
    }
    for scheme, costs in expected.items():
        ours = schemes_on(COLUMNS, smallest, metric).verdict(scheme).costs
        assert_allclose(ours[:, run], costs, err_msg=scheme)

    for n_folds in 4, 23:
        schemes, folds = (
            schemes_on(COLUMNS, smallest, metric, n_folds=n_folds),
            np.array_split(ROWS, n_folds),
        )
        by_row = np.hstack([of(np.delete(ROWS, fold))[:, fold] for fold in folds])
        assert_allclose(schemes.verdict("kfold").costs[:, run], by_row.mean(axis=1))
        assert_allclose(schemes.usual_standard_error(np.array([0, 1]))[run], sem(by_row[run]))


def test_a_term_that_rests_on_one_row_is_dropped_when_that_row_is(rng):
    columns = rng.normal(size=(5, 12, 3))
    columns[0], columns[2, 1:] = 1, 0
    ours = schemes_on(columns).verdict("loo").costs
    for run, rows in enumerate(columns.T):
        x, y = rows[:, :-1], rows[:, -1]
        by_row = np.array([losses(x, y, np.arange(12) != row)[:, row] for row in range(12)])
        by_row[0, 2:] = by_row[0, 1]
        assert_allclose(ours[:, run], by_row.mean(axis=0))


def test_auto_as_in_an_introduction_to_statistical_learning(reference_data):
    table = pd.read_csv(reference_data / "islr_auto.csv")
    x, y = (table[[name]].to_numpy(float) for name in ("horsepower", "mpg"))
    columns = np.concatenate([Basis(x, 10).values, y[None]])
    published = [24.23151, 19.24821, 19.33498, 19.42443, 19.03321]
    published += [18.97864, 18.83305, 18.96115, 19.06863, 19.49093]
    assert_allclose(schemes_on(columns, 1).verdict("loo").costs[:, 0], published, atol=5e-6)


def test_the_one_standard_error_rule_and_the_usual_error_match_a_plain_loop(rng):
    columns = POPULATION.draw(rng, 23, 150)
    schemes, folds = schemes_on(columns), np.array_split(ROWS, 4)
    lowest, simplest = schemes.verdict("kfold"), schemes.verdict("kfold_1se")
    usual = schemes.usual_standard_error(lowest.chosen)
    for run, rows in enumerate(columns.T):
        x, y = rows[:, :-1], rows[:, -1]
        by_fold = [losses(x, y, np.delete(ROWS, fold))[:, fold] for fold in folds]
        costs = np.hstack(by_fold).mean(axis=1)
        best = [each[costs.argmin()] for each in by_fold]
        variance = np.cov([*map(np.mean, best)], aweights=[*map(len, best)], ddof=0) / 3
        first = np.flatnonzero(costs <= costs.min() + np.sqrt(variance))[0]
        assert simplest.chosen[run] == first
        assert_allclose(simplest.estimate[run], costs[first])
        assert_allclose(usual[run], sem(np.concatenate(best)))
    assert 0 < np.mean(simplest.chosen < lowest.chosen) < 1


@pytest.mark.parametrize("n_rows", [23, 1000])
def test_single_precision_is_close_to_double_at_the_edge_of_its_use(rng, n_rows):
    population = LinearPopulation.of(3, 3, 0.36, 0.35, 0.95)
    assert population.dtype_for(12, n_rows) == np.float32
    columns = population.draw(rng, n_rows, 100)
    single, double = schemes_on(columns.astype(np.float32)), schemes_on(columns)
    for scheme in get_args(Scheme):
        ours, theirs = single.verdict(scheme), double.verdict(scheme)
        assert (ours.costs != theirs.costs).any()
        assert_allclose(ours.costs, theirs.costs, rtol=1e-3)
        assert np.mean(ours.chosen != theirs.chosen) <= 0.01


def test_632_plus_weighs_the_bootstrap_by_the_rate_of_overfitting():
    weight = 0.632 / (1 - 0.368 * (2 - 1) / (5 - 1))
    assert blend_632_plus(1.0, 2.0, 5.0) == pytest.approx((1 - weight) * 1 + weight * 2)
    assert blend_632_plus(0.0, 0.5, 0.5) == pytest.approx(0.5)  # Nearest neighbour on noise.


@given(*[st.sampled_from([0.0, 0.1, 1.0, 7.0])] * 3)
def test_632_plus_stays_between_632_and_the_higher_cost(training, bootstrap, no_information):
    cost = blend_632_plus(*np.array([training, bootstrap, no_information]))
    assert blend_632(training, bootstrap) <= cost <= max(training, bootstrap) + 1e-12


@pytest.mark.parametrize("metric", ["mse", "log_likelihood"])
def test_an_inner_choice_weighs_unequal_folds_by_their_rows(rng, metric):
    columns, folds = POPULATION.draw(rng, 23, 30), np.array_split(ROWS, 4)
    estimates = schemes_on(columns, metric=metric).verdict("nested").estimate
    for rows, estimate in zip(columns.T, estimates, strict=True):
        x, y, total = rows[:, :-1], rows[:, -1], 0
        for fold in folds:
            others = np.delete(ROWS, fold)
            inner = np.array_split(others, 4)
            costs = np.hstack(
                [losses(x, y, np.setdiff1d(others, each), metric)[:, each] for each in inner]
            )
            total += losses(x, y, others, metric)[costs.sum(axis=1).argmin(), fold].sum()
        assert_allclose(estimate, total / 23)
