from unittest.mock import MagicMock

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from scipy import stats
from sklearn import config_context
from sklearn import model_selection as selection
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer, r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.parallel import Parallel

from selbias import InputError, audit
from selbias.auditing import refit as refitting
from selbias.auditing.metrics import METRICS
from selbias.auditing.out_of_fold import scatter_margins, variance_of_a_fit

draws = np.random.default_rng(0)
X = draws.normal(size=(91, 4))
AMOUNTS = X[:, 0] + draws.normal(size=91)
CLASSES = (AMOUNTS > 0) * 1
GROUPS = np.arange(91) % 13
ALPHAS, DEPTHS = {"alpha": [1, 90]}, {"max_depth": [1, 3]}
TREE = DecisionTreeClassifier(random_state=0)
SQUARES = "neg_mean_squared_error"


def ridge(**options):
    return GridSearchCV(Ridge(), ALPHAS, **{"scoring": SQUARES, "cv": 3} | options)


def refit(search, features, target, **options):
    splits = refitting.splits_of(search, features, target)
    return refitting.refit([(search, "score")], features, target, splits, **options)


def repeats(search, features, target, **options):
    """Whether every fit gave the search's own score again."""
    scores, notes = refit(search, features, target, **options)
    assert scores.values.mean(axis=0) == pytest.approx(search.cv_results_["mean_test_score"])
    return not any("Unseeded" in note for note in notes)


@pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)
def test_the_winner_and_its_score_are_the_searchs(metric):
    scoring = metric.name if metric.higher_is_better else f"neg_{metric.name}"
    parts = (Ridge(), ALPHAS, AMOUNTS) if metric.takes == "numbers" else (TREE, DEPTHS, CLASSES)
    search = GridSearchCV(*parts[:2], scoring=scoring, cv=3).fit(X, parts[2])
    result = audit(search, X, parts[2])
    assert (result.winner, result.observed) == (search.best_index_, search.best_score_)
    assert result.low < result.observed < result.high
    assert result.n_examples == 91
    assert repeats(search, X, parts[2])


def test_rows_are_the_out_of_fold_losses():
    search = ridge(cv=7).fit(X, AMOUNTS)
    predicted = selection.cross_val_predict(Ridge(90), X, AMOUNTS, cv=7)
    assert refit(search, X, AMOUNTS)[0].values[:, 1] == pytest.approx(-((predicted - AMOUNTS) ** 2))


@pytest.mark.parametrize("estimator", [Ridge(), KNeighborsRegressor(1)])
def test_the_interval_allows_for_fitting_the_winner_on_all_rows(estimator):
    search = GridSearchCV(estimator, {}, scoring=SQUARES, cv=7).fit(X, AMOUNTS)
    scores = refit(search, X, AMOUNTS)[0]
    overfit = search.score(X, AMOUNTS) - search.best_score_
    most = 0.6 * 91**0.25 * scores.values.std() / np.sqrt(91)
    assert (overfit < most) == isinstance(estimator, Ridge)
    gain = np.log(7 / 6) * min(overfit, most)
    result, as_scored = audit(search, X, AMOUNTS), audit(scores.values)
    assert (as_scored.low - result.low, result.high - as_scored.high) == pytest.approx(
        (gain / 4, gain)
    )


class Erratic(BaseEstimator):
    """Its guess of every amount is the first that it was trained on."""

    def fit(self, _, amounts):
        self.guess_ = amounts[0]
        return self

    def predict(self, features):
        return np.full(len(features), self.guess_)


def test_the_interval_allows_for_fits_that_scatter():
    amounts = np.append(0, np.tile([-1.0, 1, 3], 30))
    folds = [(np.append(0, train + 1), test + 1) for train, test in selection.KFold(5).split(X[1:])]
    search = GridSearchCV(Erratic(), {}, scoring="neg_mean_absolute_error", cv=folds)
    scores = refit(search.fit(X, amounts), X, amounts)[0]
    worst = -abs(amounts[1:] - 3).mean()
    assert audit(search, X, amounts).low < worst < audit(scores.values).low
    assert scores.extra_margins[0] > 2 * scores.extra_margins[1] > 0


@pytest.mark.parametrize(("scatter", "expected"), [(1, (0, 0)), (3**0.5, (4, 12**0.5 - 2))])
def test_only_scatter_beyond_a_standard_error_widens_the_interval(scatter, expected):
    assert scatter_margins(scatter**2, error=1) == pytest.approx(expected, abs=1e-6)


def test_small_test_sets_do_not_pass_for_scatter(rng):
    """Two fits whose rows differ by noise alone, as seen on one row at a time."""
    assert variance_of_a_fit(list(rng.choice([-1.0, 1], (9, 1))), 500) == pytest.approx(0.01 / 2)


def test_r2_on_small_folds_is_allowed_its_bias():
    search = ridge(scoring="r2", cv=13).fit(X, AMOUNTS)
    pooled = r2_score(
        AMOUNTS, selection.cross_val_predict(search.best_estimator_, X, AMOUNTS, cv=13)
    )
    worse, better = refit(search, X, AMOUNTS)[0].extra_margins
    assert worse < (pooled - search.best_score_) / 2 < better


def test_rmse_on_small_folds_is_allowed_its_bias():
    search = ridge(scoring="neg_root_mean_squared_error", cv=13).fit(X, AMOUNTS)
    predicted = selection.cross_val_predict(search.best_estimator_, X, AMOUNTS, cv=13)
    flattery = search.best_score_ + np.sqrt(np.mean((predicted - AMOUNTS) ** 2))
    scores = refit(search, X, AMOUNTS)[0]
    assert scores.extra_margins[0] > flattery / 2 > 0
    assert scores.limits == (-np.inf, 0)


def test_a_perfect_search_may_still_miss_its_rare_class():
    rare = np.arange(91) % 15 == 0
    search = GridSearchCV(TREE, DEPTHS, scoring="balanced_accuracy", cv=3).fit(np.c_[rare], rare)
    recall = stats.binomtest(7, 7).proportion_ci(method="wilson").low
    assert audit(search, np.c_[rare], rare).low <= (1 + recall) / 2


def test_testing_a_row_again_adds_no_evidence():
    folds = list(selection.KFold(3).split(X))
    once, thrice = (audit(ridge(cv=cv).fit(X, AMOUNTS), X, AMOUNTS) for cv in (folds, 3 * folds))
    assert (thrice.low, thrice.high) == pytest.approx((once.low, once.high))


def test_a_time_series_is_audited_in_blocks_of_the_rows_that_were_tested():
    search = ridge(cv=selection.TimeSeriesSplit(2, test_size=20)).fit(X, AMOUNTS)
    result = audit(search, X, AMOUNTS)
    assert (result.n_examples, result.n_groups) == (40, 3)
    assert "Taken as independent: 3 blocks of consecutive rows" in str(result)


def test_groups_split_the_search_and_join_the_rows():
    search = ridge(cv=selection.GroupKFold(3)).fit(X, AMOUNTS, groups=GROUPS)
    assert audit(search, X, AMOUNTS, group=GROUPS).n_groups == 13
    assert "its groups with group=" in " ".join(audit(search, X, AMOUNTS).notes)


@pytest.mark.parametrize(
    ("estimator", "scoring", "features", "target"),
    [
        (SVC(kernel="precomputed"), "roc_auc", X @ X.T, CLASSES),
        (LogisticRegression(), "neg_log_loss", X.tolist(), np.digitize(AMOUNTS, [-0.5, 0.5])),
        (LogisticRegression(), "roc_auc", X, np.array(["9", "10"])[CLASSES]),
        (LogisticRegression(), "f1", X, CLASSES + 1),
        (LogisticRegression(), None, pd.DataFrame(X), pd.Series(["no", "yes"])[CLASSES]),
    ],
)
def test_data_in_any_form_that_the_search_took(estimator, scoring, features, target):
    search = GridSearchCV(estimator, {"C": [0.1, 1]}, scoring=scoring, cv=3)
    assert repeats(search.fit(features, target), features, target)


def test_one_of_several_scorers_and_a_scorer_of_ones_own():
    auc = make_scorer(roc_auc_score, response_method="predict_proba")
    scoring = {"right": "accuracy", "area": auc}
    search = GridSearchCV(TREE, DEPTHS, scoring=scoring, refit="right", cv=3).fit(X, CLASSES)
    assert audit(search, X, CLASSES).observed == search.best_score_
    with pytest.raises(InputError, match="picked by accuracy, not f1"):
        audit(search, X, CLASSES, metric="f1")
    assert "give metric=" in " ".join(audit(search, X, CLASSES, score="area").notes)
    found = audit(search, X, CLASSES, score="area", metric="auc")
    assert found.observed == search.cv_results_["mean_test_area"].max()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("error_score", [np.nan, 0])
def test_a_candidate_whose_fit_failed_cannot_win(error_score):
    search = ridge(error_score=error_score, refit=False).set_params(param_grid={"alpha": [-1, 1]})
    result = audit(search.fit(X, AMOUNTS), X, AMOUNTS)
    assert (result.winner, result.failed) == (1, [0])


def test_unseeded_fits_and_splits_keep_the_searchs_scores():
    np.random.seed(0)  # noqa: NPY002 (unseeded fits draw from the global generator)
    trees = DecisionTreeRegressor(splitter="random")
    shuffled = selection.KFold(3, shuffle=True)
    for search in (GridSearchCV(trees, DEPTHS, scoring=SQUARES, cv=3), ridge(cv=shuffled)):
        assert not repeats(search.fit(X, AMOUNTS), X, AMOUNTS)
        with pytest.raises(InputError, match="fitted on"):
            refit(search, X, AMOUNTS / 100)


def test_workers_give_the_same_values_and_a_bar_counts_the_fits(monkeypatch):
    bar = MagicMock()
    monkeypatch.setattr("selbias.auditing.refit.progress", bar)
    search = ridge().fit(X, AMOUNTS)
    with parallel_config("threading"):
        together = refit(search, X, AMOUNTS, workers=2)[0].values
    assert [call.args[1] for call in bar.call_args_list] == [6, 4]  # The search; its winner again.
    assert sum(call.args[0] for call in bar().__enter__().update.call_args_list) == 10
    assert (together == refit(search, X, AMOUNTS)[0].values).all()


@pytest.mark.parametrize(
    ("search", "fitted_on", "features", "message"),
    [
        (ridge(), AMOUNTS, X[:, ::-1][:, 1:], "other scores"),
        (ridge(), AMOUNTS, X * np.nan, "now fails"),
        (ridge(scoring="neg_max_error"), AMOUNTS, X, "neg_max_error"),
        (ridge(scoring="r2", cv=20), AMOUNTS, X, "5 rows"),
        (selection.HalvingGridSearchCV(Ridge(), ALPHAS), AMOUNTS, X, "HalvingGridSearchCV"),
        (ridge(refit=lambda _: 0), AMOUNTS, X, "rule of its own"),
        (GridSearchCV(TREE, DEPTHS, scoring="roc_auc", cv=6), np.arange(91) < 11, X, "2 rows"),
    ],
)
def test_what_cannot_be_refitted_is_audited_by_its_folds(search, fitted_on, features, message):
    result = audit(search.fit(X, fitted_on), features, fitted_on)
    assert (result.n_examples, result.low) == (search.n_splits_, pytest.approx(audit(search).low))
    assert message in " ".join(result.notes)
    assert "With X and y" not in " ".join(result.notes)


def test_sample_weights_are_audited_by_the_folds_and_a_short_y_is_refused():
    search = ridge().fit(X, AMOUNTS, sample_weight=np.arange(91) % 7)
    result = audit(search, X, AMOUNTS, workers=1)
    assert (result.n_examples, result.observed) == (3, pytest.approx(search.best_score_))
    assert "sample weights" in " ".join(result.notes)
    with pytest.raises(InputError, match="y has 91 values, and X has 50 rows"):
        audit(search, X[:50], AMOUNTS)


def test_a_refused_call_is_never_recommended():
    assert "With X and y" in str(audit(ridge().fit(X, AMOUNTS)))
    assert "With X and y" not in str(audit(ridge(scoring="neg_max_error").fit(X, AMOUNTS)))


def test_several_searches_are_audited_as_one_search_over_all_their_candidates():
    grids = [
        {"model": [Ridge()], "model__alpha": [1, 90]},
        {"model": [KNeighborsRegressor()], "model__n_neighbors": [1, 9]},
    ]
    one = GridSearchCV(Pipeline([("model", Ridge())]), grids, scoring=SQUARES, cv=3).fit(X, AMOUNTS)
    neighbours = GridSearchCV(
        KNeighborsRegressor(), {"n_neighbors": [1, 9]}, scoring=SQUARES, cv=selection.KFold(3)
    )
    several = [neighbours.fit(X, AMOUNTS), ridge().fit(X, AMOUNTS)]
    for data in [(X, AMOUNTS), ()]:
        found, expected = audit(several, *data), audit(one, *data)
        assert (found.observed, found.low, found.high) == pytest.approx(
            (expected.observed, expected.low, expected.high)
        )
        assert (found.winner, found.parameters) == (
            (1, several[1].best_index_),
            several[1].best_params_,
        )
        assert "KNeighborsRegressor(n_neighbors=9)" in str(found)


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ({}, {"scoring": "r2"}, "share a scorer"),
        ({}, {"cv": 4}, "share their splits"),
        ({}, {"cv": selection.KFold(3, shuffle=True, random_state=0)}, "share their splits"),
        (*[{"cv": selection.KFold(3, shuffle=True)}] * 2, "random_state"),
    ],
)
@pytest.mark.parametrize("data", [(X, AMOUNTS), ()], ids=["refitted", "folds"])
def test_searches_must_share_their_splits_and_scorer(first, second, message, data):
    with pytest.raises(InputError, match=message):
        audit([ridge(**first).fit(X, AMOUNTS), ridge(**second).fit(X, AMOUNTS)], *data)


def test_workers_honour_scikit_learns_configuration():
    by_name = make_column_transformer(("passthrough", ["a", "b"]))
    frame, steps = (
        pd.DataFrame(X, columns=list("abcd")),
        make_pipeline(StandardScaler(), by_name, Ridge()),
    )
    with config_context(transform_output="pandas"), parallel_config("threading"):
        search = GridSearchCV(steps, {"ridge__alpha": [1, 90]}, cv=3).fit(frame, AMOUNTS)
        assert audit(search, frame, AMOUNTS, workers=2).n_examples == 91


@pytest.mark.parametrize(("seconds", "workers"), [(0.01, 1), (10, 8)])
def test_only_a_slow_search_starts_workers(monkeypatch, seconds, workers):
    search, pool = ridge().fit(X, AMOUNTS), MagicMock(return_value=Parallel(1))
    search.cv_results_["mean_fit_time"][:] = seconds
    search.cv_results_["mean_score_time"][:] = 0
    monkeypatch.setattr("selbias.auditing.refit.Parallel", pool)
    monkeypatch.setattr("selbias.auditing.refit.effective_n_jobs", {1: 1, -1: 8}.get)
    refit(search, X, AMOUNTS)
    assert pool.call_args.args == (workers,)


def test_folds_stand_in_for_groups_only_if_they_keep_them_whole():
    whole = ridge(scoring="neg_max_error", cv=selection.GroupKFold(3))
    assert audit(whole.fit(X, AMOUNTS, groups=GROUPS), X, AMOUNTS, group=GROUPS).n_examples == 3
    with pytest.raises(InputError, match=r"neg_max_error.*whole groups.*GroupKFold"):
        audit(ridge(scoring="neg_max_error").fit(X, AMOUNTS), X, AMOUNTS, group=GROUPS)


@pytest.mark.parametrize("option", [{"positive": 1}, {"folds": 3}, {"examples": 91}])
def test_an_option_without_effect_is_refused_before_any_refit(monkeypatch, option):
    search = ridge().fit(X, AMOUNTS)
    monkeypatch.setattr(Ridge, "fit", fit := MagicMock())
    with pytest.raises(InputError, match="has no effect"):
        audit(search, X, AMOUNTS, **option)
    fit.assert_not_called()


def test_searches_in_a_dictionary_are_called_by_their_keys():
    stiff = ridge().set_params(param_grid={"alpha": [1e4]}).fit(X, AMOUNTS)
    result = audit({"stiff": stiff, "supple": ridge().fit(X, AMOUNTS)})
    assert (result.winner, result.name(result.winner)) == (("supple", 0), "supple(alpha=1)")
