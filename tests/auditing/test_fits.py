"""Shared fits give what scikit-learn's own search gives, with fewer fits."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, KFold, RepeatedKFold, TimeSeriesSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from selbias import audit
from selbias.auditing.fitting import Fitter
from selbias.auditing.method import infer_winner
from selbias.auditing.metrics import METRICS
from selbias.auditing.out_of_fold import fold_scores, row_scores, search_target

draws = np.random.default_rng(0)
X = draws.normal(size=(60, 4))
CLASSES = (X[:, 0] + draws.normal(size=60) > 0) * 1
WORDS = [f"{'good' if row[0] > 0 else 'bad'} {'long' if row[1] > 0 else 'short'}" for row in X]
SPLIT = np.arange(40), np.arange(40, 60)
STEPS = Pipeline([("scale", StandardScaler()), ("pick", SelectKBest(k=3)), ("model", SVC())])


def halve_in_place(features):
    features /= 2
    return features


def auc(model, features, rows):
    return get_scorer("roc_auc")(model, features, CLASSES[rows])


@pytest.mark.parametrize(
    ("estimator", "grid", "features"),
    [
        (STEPS, {"pick__k": [1, 3], "model__C": [0.1, 10]}, X),
        (STEPS, [{"pick": [PCA(2), "passthrough"]}, {"model": [LogisticRegression()]}], X),
        (STEPS, {"memory": [None], "model__C": [0.1, 10]}, X),
        (
            STEPS,
            {"pick": [FunctionTransformer(halve_in_place) for _ in "ab"], "model__gamma": [1]},
            X,
        ),
        (SVC(), {"kernel": ["precomputed", "rbf"]}, X @ X.T),
        (make_pipeline(CountVectorizer(), SVC()), {"svc__C": [0.1, 10]}, WORDS),
        (
            make_pipeline(make_column_transformer((OneHotEncoder(), ["text"])), SVC()),
            {"svc__C": [0.1, 10]},
            pd.DataFrame({"text": WORDS}, index=range(60, 0, -1)),
        ),
    ],
    ids=["middle", "grids", "memory", "in place", "kernel", "text", "frame"],
)
def test_scores_are_those_of_scikit_learns_search(estimator, grid, features):
    search = GridSearchCV(estimator, grid, scoring="roc_auc", cv=[SPLIT], refit=False)
    results = search.fit(features, CLASSES).cv_results_
    found = Fitter(estimator, results["params"]).fit(features, CLASSES, SPLIT, auc)
    assert np.array_equal(found, results["split0_test_score"])


@pytest.mark.parametrize(("share_steps", "n_fits"), [(True, 2), (False, 4)])
def test_a_step_is_fitted_once_for_each_of_its_settings(monkeypatch, share_steps, n_fits):
    fitted, fit = [], SelectKBest.fit
    monkeypatch.setattr(SelectKBest, "fit", lambda *arguments: fitted.append(1) or fit(*arguments))
    candidates = [{"pick__k": k, "model__C": c} for c in (1, 2) for k in (1, 3)]
    Fitter(STEPS, candidates, share_steps=share_steps).fit(X, CLASSES, SPLIT, auc)
    assert len(fitted) == n_fits


def test_a_failure_stops_only_the_candidates_that_share_it():
    candidates = [{"pick__k": k, "model__C": c} for k in (-1, 3) for c in (-1, 1)]
    found = Fitter(STEPS, candidates).fit(X, CLASSES, SPLIT, auc)
    assert [isinstance(each, Exception) for each in found] == [True, True, True, False]


def test_stored_predictions_give_the_audit_of_their_squared_errors():
    splits, alphas = list(KFold(5).split(X)), [1, 50]
    target = search_target(METRICS["mean_squared_error"], X[:, 0], splits)
    predicted = [
        np.array([Ridge(a).fit(X[train, 1:], X[train, 0]).predict(X[test, 1:]) for a in alphas])
        for train, test in splits
    ]
    pairs = zip(predicted, splits, strict=True)
    folds = [target.metric.signed(own, X[test, 0]) for own, (_, test) in pairs]
    plain = -((np.hstack(predicted) - X[:, 0]).T ** 2)
    found = infer_winner(row_scores(target, splits, folds, observed=plain.mean(axis=0)))
    assert (found.low, found.high) == pytest.approx((audit(plain).low, audit(plain).high))


def test_fold_scores_allow_for_overlap_and_for_time():
    def scores(splitter):
        return fold_scores(np.zeros((20, 1)), list(splitter.split(X)))

    assert (scores(KFold(20)).n_independent, scores(KFold(20)).groups) == (None, None)
    repeated = scores(RepeatedKFold(n_splits=5, n_repeats=4, random_state=0))
    assert 1 / repeated.n_independent == pytest.approx(1 / 20 + 12 / 48)  # Test over training rows.
    assert scores(TimeSeriesSplit(20)).groups.tolist() == np.repeat(range(5), 4).tolist()
