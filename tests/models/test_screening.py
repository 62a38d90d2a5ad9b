import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_selection import SelectKBest, f_classif, r_regression
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from selbias.models.screening import Screens


@pytest.mark.parametrize(("n_samples", "n_folds"), [(50, 5), (22, 4), (10, 10)])
@pytest.mark.parametrize(("signed", "score"), [(False, f_classif), (True, r_regression)])
def test_predictions_match_scikit_learn(rng, n_samples, n_folds, signed, score):
    screens = Screens(n_samples, n_folds, signed=signed)
    features = rng.standard_normal((2, 300, n_samples))
    ours = screens.predictions(features, screens.keep(features, 12))
    y, rows = screens.labels, np.arange(n_samples)
    splits = [(np.delete(rows, fold), rows[fold]) for fold in screens.folds]
    screen, neighbour = SelectKBest(score, k=12), KNeighborsClassifier(1)
    for run, x in enumerate(features.swapaxes(1, 2)):
        outside = cross_val_predict(neighbour, screen.fit_transform(x, y), y, cv=splits)
        inside = cross_val_predict(make_pipeline(screen, neighbour), x, y, cv=splits)
        assert (ours["outside"][run] == outside).all()
        assert (ours["inside"][run] == inside).all()


@pytest.mark.parametrize("effect", [0, 100])
def test_single_precision_predicts_as_double_at_the_edge_of_its_use(rng, effect):
    screens = Screens(40, 2, signed=False)
    assert (screens.dtype, Screens(38, 2, signed=False).dtype) == (np.float32, np.float64)
    features = rng.standard_normal((50, 1000, 40))
    features[:, :5] += effect * screens.labels
    single, double = (
        screens.predictions(each, screens.keep(each, 20))
        for each in (features.astype(np.float32), features)
    )
    for level in single:
        assert np.mean(single[level] != double[level]) < 0.002


@given(st.integers(3, 60), st.data())
def test_folds_are_stratified_and_cover_the_rows(pairs, data):
    screens = Screens(2 * pairs, data.draw(st.integers(2, 2 * pairs)), signed=False)
    counts = np.array([np.bincount(screens.labels[fold], minlength=2) for fold in screens.folds])
    assert (counts.sum(axis=0) == pairs).all()
    assert np.ptp(counts, axis=0).max() <= 1
    assert np.ptp(counts.sum(axis=1)) <= 1


def test_scores_are_correlations_and_padding_has_none(rng):
    screens, feature = Screens(14, 3, signed=True), rng.standard_normal(14)
    scores = screens.scores(np.array([feature, np.zeros(14)]))
    expected = [np.corrcoef(feature[on], screens.labels[on])[0, 1] for on in screens.seen > 0]
    np.testing.assert_allclose(scores[:, 0], expected, atol=1e-12)
    assert not scores[:, 1].any()
