from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.feature_selection import RFECV
from sklearn.linear_model import Ridge, RidgeClassifier, RidgeCV
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    LeaveOneOut,
    PredefinedSplit,
    RepeatedKFold,
    ShuffleSplit,
)
from sklearn.tree import DecisionTreeRegressor

from selbias import InputError, audit


def sample(rng, n):
    x = rng.normal(size=(n, 8))
    return x, x[:, :3].sum(axis=1) / 2 + rng.normal(size=n)


def fit(rng, scoring="neg_mean_squared_error", **options):
    search = GridSearchCV(Ridge(), {"alpha": [0.1, 10, 40]}, scoring=scoring, **options)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        return search.fit(*sample(rng, 100))


def test_the_sample():
    result = audit(Path(__file__).with_name("samples") / "cv_results.csv")
    assert (result.n_examples, result.n_tried, result.n_candidates) == (5, 8, 3)
    assert (result.winner, result.tied, result.failed) == (1, [1, 5], [0, 4])
    assert result.observed == pytest.approx(0.725079, abs=1e-6)
    assert "Winner: leaf_size=10, n_neighbors=1," in str(result)


def test_a_search_its_results_and_their_file_agree(rng, tmp_path):
    search = fit(rng)
    pd.DataFrame(search.cv_results_).to_csv(tmp_path / "cv.csv")
    for source in (search, search.cv_results_, tmp_path / "cv.csv"):
        result = audit(source)
        assert (result.winner, result.parameters) == (search.best_index_, search.best_params_)
        assert (result.observed, result.low) == pytest.approx(
            (search.best_score_, audit(search).low)
        )
        assert "neg_" in str(result)


def test_the_scorer_is_the_one_that_refitted_or_is_asked_for(rng):
    search = fit(rng, scoring=["r2", "neg_mean_absolute_error"], refit="r2")
    assert audit(search).observed == pytest.approx(search.best_score_)
    with pytest.raises(InputError, match="score='r2'"):
        audit(search.cv_results_)
    assert audit(search.cv_results_, score="neg_mean_absolute_error").observed < 0


@pytest.mark.parametrize(
    ("splitter", "folds"),
    [
        (KFold(12), 12),
        (RepeatedKFold(n_splits=4, n_repeats=3, random_state=0), 4),
        (ShuffleSplit(12, test_size=0.25, random_state=0), 4),
        (list(ShuffleSplit(12, test_size=25, random_state=0).split(np.zeros(100))), 4),
    ],
)
def test_the_splitter_is_read_from_a_search_and_asked_of_a_table(rng, splitter, folds):
    search = fit(rng, cv=splitter)
    with pytest.raises(InputError, match="folds=K"):
        audit(search.cv_results_)
    result = audit(search)
    assert result.low == audit(search.cv_results_, folds=folds).low
    assert (result.low < audit(search.cv_results_, folds=12).low) == (folds < 12)


def test_only_the_last_round_of_halving_counts():
    results = {
        "iter": [0, 0, 1],
        "split0_test_score": [1, 0, 0.7],
        "split1_test_score": [1, 0, 0.8],
    }
    assert audit(results).winner == 2


def test_the_interval_covers_the_refitted_winner(rng):
    covered = 0
    for _ in range(60):
        search = fit(rng)
        result = audit(search)
        covered += result.low <= search.score(*sample(rng, 10_000)) <= result.high
    assert covered >= 0.9 * 60


def test_an_unfitted_search_is_refused():
    with pytest.raises(InputError, match="Fit a search"):
        audit(GridSearchCV(Ridge(), {}))


def test_random_splits_overlap_even_if_they_are_as_many_as_the_folds_of_a_pass(rng):
    search = fit(rng, cv=ShuffleSplit(5, test_size=0.2, random_state=0))
    assert audit(search).low < audit(search.cv_results_).low
    assert f"count as {1 / (1 / 5 + 1 / 4):.1f}" in str(audit(search))


@pytest.mark.parametrize("splitter", [LeaveOneOut(), PredefinedSplit(np.arange(100) % 12)])
def test_other_splitters_that_test_each_row_once_need_no_flag(rng, splitter):
    assert "no two test the same example" in audit(fit(rng, cv=splitter)).notes[-1]


def test_a_splitter_that_does_not_show_its_overlap_is_asked_about(paste, rng):
    search = fit(rng, cv=ShuffleSplit(4, test_size=20, random_state=0))
    assert paste(search, "Run", {"K": 5}).low == audit(search.cv_results_, folds=5).low


@pytest.mark.parametrize(("sizes", "folds"), [({}, 10), ({"train_size": 0.75}, 4)])
def test_the_test_share_of_a_shuffle_is_read_when_it_is_implied(rng, sizes, folds):
    search = fit(rng, cv=ShuffleSplit(6, random_state=0, **sizes))
    assert audit(search).low == pytest.approx(audit(search.cv_results_, folds=folds).low)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning")
def test_a_failure_scored_as_zero_does_not_beat_negated_losses(rng):
    grid, scoring = {"alpha": [-1, 1, 10]}, "neg_mean_squared_error"
    search = GridSearchCV(Ridge(), grid, scoring=scoring, error_score=0, refit=False)
    assert audit(search.fit(*sample(rng, 100))).failed == [0] == [search.best_index_]


def test_a_rule_of_ones_own_for_refitting_is_mentioned(rng):
    assert "refit=" in str(audit(fit(rng, refit=lambda results: 2)))


def test_settings_come_back_as_the_search_had_them(rng, tmp_path):
    grid = {"max_features": [1.0], "max_depth": [None], "min_samples_leaf": np.array([1, 9])}
    search = GridSearchCV(DecisionTreeRegressor(random_state=0), grid).fit(*sample(rng, 60))
    pd.DataFrame(search.cv_results_).to_csv(tmp_path / "cv.csv")
    for source in (search, tmp_path / "cv.csv"):
        found = audit(source).parameters
        assert found == search.best_params_
        assert isinstance(found["max_features"], float)


def test_settings_that_are_no_literals_stay_text():
    results = {"split0_test_score": [0.5], "split1_test_score": [0.7]}
    for text in ("SVC(C=2)", "<f>"):
        table = results | {"param_f": [text], "params": [f"{{'f': {text}}}"]}
        assert audit(table).parameters == {"f": text}


@pytest.mark.parametrize(("second", "failed"), [([-3, -4], [0]), ([-3, 0], [])])
def test_one_split_at_error_score_fails_a_candidate_unless_all_have_one(rng, second, failed):
    search = fit(rng, error_score=0, refit=False)
    splits = np.array([[0, -5], second]).T
    search.cv_results_ = {f"split{i}_test_score": each for i, each in enumerate(splits)}
    assert audit(search).failed == failed


def test_a_refitted_search_keeps_its_winner_and_narrows_the_interval(rng):
    x, y = sample(rng, 300)
    search = GridSearchCV(Ridge(), {"alpha": [300, 1]}, scoring="neg_mean_squared_error", cv=3)
    rows, folds = audit(search.fit(x, y), x, y), audit(search)
    assert (rows.winner, rows.parameters) == (search.best_index_, search.best_params_)
    assert (rows.observed, rows.n_examples) == (pytest.approx(search.best_score_), 300)
    assert rows.high - rows.low < folds.high - folds.low
    with pytest.raises(InputError, match="both X and y"):
        audit(search, x)


def test_the_search_settles_a_tie(rng):
    search = fit(rng)
    search.cv_results_ = {"split0_test_score": [1, 2], "split1_test_score": [2, 1]}
    search.best_index_ = 1
    assert (audit(search).winner, audit(search).tied) == (1, [1, 0])
    search.cv_results_["split0_test_score"][0] = 9
    assert audit(search).winner == 0


def test_feature_elimination_is_named_by_its_number_of_features(rng):
    search = RFECV(Ridge()).fit(*sample(rng, 100))
    assert audit(search).parameters == {"n_features": search.n_features_}


@pytest.mark.parametrize("stored", [False, True])
def test_an_estimator_that_tunes_itself_is_refused_with_the_way_round(rng, stored):
    with pytest.raises(InputError, match=r"RidgeCV.*GridSearchCV"):
        audit(RidgeCV(store_cv_results=stored).fit(*sample(rng, 50)))


def test_a_single_hold_out_gives_one_score_each(rng):
    x, y = sample(rng, 200)
    split = ShuffleSplit(1, test_size=80, random_state=0)
    search = GridSearchCV(RidgeClassifier(), {"alpha": [1, 1e4]}, cv=split, scoring="accuracy")
    with pytest.raises(InputError, match=r"audit\(search, examples=N, metric=.accuracy"):
        audit(search.fit(x, y > 0.5))
    bound, refitted = audit(search, examples=80, metric="accuracy"), audit(search, x, y > 0.5)
    assert bound.observed == search.best_score_ == pytest.approx(refitted.observed)
    assert (bound.estimate, bound.parameters) == (None, search.best_params_)


@pytest.mark.parametrize("folds", [2, 5])
def test_overlap_widens_the_interval_by_nadeau_and_bengios_factor(folds):
    """The variance of a mean over J splits is s² (1/J + test rows / training rows), not s² / J."""
    scores = np.linspace(-1, 1, 20)
    results = {f"split{i}_test_score": [score] for i, score in enumerate(scores)}
    overlapping, disjoint = audit(results, folds=folds), audit(results, folds=20)
    test_over_train = (1 / folds) / (1 - 1 / folds)
    widening = (overlapping.high - overlapping.low) / (disjoint.high - disjoint.low)
    assert widening == pytest.approx(np.sqrt(1 + 20 * test_over_train))


def test_splits_from_a_generator_are_asked_about(paste, rng):
    search = fit(rng, cv=KFold().split(range(100)))
    assert paste(search, "Run", {"K": 5}).observed == pytest.approx(search.best_score_)


def test_searches_may_come_in_a_dictionary_and_y_may_not_be_one_value(rng):
    searches = {"one": fit(rng), "other": fit(rng)}
    assert audit(searches).low == audit(list(searches.values())).low
    with pytest.raises(InputError, match="Give both X and y"):
        audit(searches, sample(rng, 100)[0], "target")


def test_files_of_searches_must_share_their_splits(rng):
    for name, cv in [("a", 5), ("b", 5), ("c", 3)]:
        pd.DataFrame(fit(rng, cv=cv).cv_results_).to_csv(f"{name}.csv")
    assert audit(["a.csv", "b.csv"]).n_candidates == 6
    with pytest.raises(InputError, match="differ in their splits"):
        audit(["a.csv", "c.csv"])
