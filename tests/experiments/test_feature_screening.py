import numpy as np
import pytest
from scipy.spatial.distance import cdist

import selbias
from selbias.errors import InputError
from selbias.experiments.feature_screening import FeatureScreening
from selbias.models.screening import Screens
from tests.agreement import agrees, assert_matches_theory, row, told


def test_defaults_match_an_independent_implementation():
    result = selbias.run(FeatureScreening(), runs=600, workers=1)
    assert agrees(result, "estimate", 0.01498, 0.00031, level="outside")
    assert agrees(result, "estimate", 0.49985, 0.0015, level="inside")
    assert not agrees(result, "estimate", 0.035, 0.0005, level="outside")
    assert_matches_theory(result)


def test_signed_ranking_errs_more():
    result = selbias.run(FeatureScreening(ranking="signed"), runs=400, workers=1)
    assert agrees(result, "estimate", 0.035, 0.0005, level="outside")  # Known to three decimals.


def test_real_signal_matches_a_plain_loop(rng):
    def error(x, y, new_x, new_y):
        merits = abs((y - y.mean()) @ x / x.std(axis=0))
        kept = merits.argsort()[-5:]
        return (y[cdist(new_x[:, kept], x[:, kept]).argmin(axis=1)] != new_y).mean()

    runs, y, plain = 800, np.arange(40) % 2, []
    for _ in range(runs):
        x = rng.standard_normal((40, 400))
        x[:, :4] += 1.5 * y[:, None]
        truth = error(x[:20], y[:20], x[20:], y[20:])
        plain.append([truth, error(x[:10], y[:10], x[10:20], y[10:20])])
    cell = FeatureScreening(
        n_samples=20, n_features=400, n_kept=5, n_folds=2, n_relevant=4, effect=1.5
    )
    result = selbias.run(cell, runs=2000, workers=1)
    for outcome, values in zip(("truth", "estimate"), np.transpose(plain), strict=True):
        assert agrees(result, outcome, values.mean(), values.std() / runs**0.5, level="inside")
    assert row(result, "optimism", "outside").low > 0


def test_keeping_every_feature_leaks_nothing(rng):
    cell = FeatureScreening(n_features=8, n_kept=8, n_relevant=8)
    estimates = cell.simulate(rng, 50)["estimate"]
    assert (estimates["outside"] == estimates["inside"]).all()


def test_unbalanced_folds_are_pessimistic_so_get_no_exact_estimate():
    cell = FeatureScreening(n_samples=6, n_folds=6, n_features=3, n_kept=3)
    inside = row(result := selbias.run(cell, runs=5000, workers=1), "estimate", "inside")
    assert np.isnan(inside.exact)
    assert agrees(result, "estimate", 3 / 5, level="inside")  # Three of five neighbours are wrong.


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_samples": 51}, "multiple of 2"),
        ({"n_features": 50}, "n_kept=100 exceeds n_features=50"),
        ({"n_relevant": 5001}, "n_relevant=5001 exceeds"),
        ({"n_folds": 51}, "n_folds=51 exceeds n_samples=50"),
        ({"n_features": 10**6, "n_relevant": 10**6}, "would draw 50,000,000 values"),
        ({"effect": 2}, "does nothing"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        FeatureScreening.parse(settings)


def test_explain_tells_the_run_that_was_simulated():
    found, tables = told(FeatureScreening(n_relevant=10), 8, 5)
    means = tables["folds"].groupby("scheme")["score"].mean()
    assert dict(means) == pytest.approx(found["estimate"])
    # With most rows in common, screens agree far more than two runs' do.
    _, tables = told(FeatureScreening(n_features=500, n_kept=20, n_folds=25), 8, 5)
    assert tables["folds"].same_features.min() > 10


def test_the_order_of_the_kept_features_changes_no_draw(monkeypatch):
    def truth():
        experiment = selbias.FeatureScreening(n_features=200, n_kept=10, n_relevant=5)
        return experiment.simulate(np.random.default_rng(0), 20)["truth"]["inside"]

    before, keep = truth(), Screens.keep
    monkeypatch.setattr(Screens, "keep", lambda *arguments: keep(*arguments)[..., ::-1])
    np.testing.assert_array_equal(truth(), before)
