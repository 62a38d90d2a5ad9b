"""Intervals hold when folds overlap, examples repeat, rows follow time or candidates stop early."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats
from sklearn.model_selection import TimeSeriesSplit

from selbias import InputError, audit
from selbias.auditing.method import infer_winner
from selbias.auditing.metrics import METRICS
from selbias.auditing.out_of_fold import row_scores, search_target

MISREAD = Path(__file__).with_name("samples") / "misread"
ACCURACY = {"metric": "accuracy"}


def ends(result):
    return pytest.approx((result.observed, result.low, result.high))


def at_least(level, runs):
    return level - 3 * np.sqrt(level * (1 - level) / runs)


@pytest.fixture
def repeated():
    """Ten repeats of five folds, with a column for each of three candidates."""
    return pd.read_csv(MISREAD / "repeated_wide.csv")


def test_every_layout_of_repeated_folds_gives_the_interval_of_cv_results(repeated):
    results = audit(
        repeated.T.add_prefix("split", axis=1).add_suffix("_test_score", axis=1), folds=5
    )
    assert (results.low, results.high) == pytest.approx((0.744, 0.873), abs=5e-4)
    keys = {"repeat": np.arange(50) // 5, "fold": np.arange(50) % 5}
    records = repeated.assign(**keys).melt(list(keys), var_name="model", value_name="accuracy")
    for name in repeated:
        repeated[[name]].set_axis(["accuracy"], axis=1).to_csv(f"{name}.csv", index=False)
    layouts = [
        (repeated, {"rows": "folds"}),
        (repeated.to_dict("list"), {"rows": "folds"}),
        (repeated.to_numpy(), {}),
        (repeated.assign(**keys), {"rows": "examples"}),
        (repeated.T.add_prefix("fold", axis=1), {"rows": "candidates"}),
        (records, {"rows": "records"}),
        (records, {"model_column": "model", "example_column": "repeat,fold"}),
        (records.drop(columns="repeat"), {"rows": "records"}),
        (records.drop(columns=list(keys)), {"rows": "folds", "model_column": "model"}),
        (records.drop(columns=list(keys)), {"rows": "records"}),
        ([f"{name}.csv" for name in repeated], {"rows": "folds"}),
    ]
    for table, options in layouts:
        found = audit(table, folds=5, **ACCURACY, **options)
        assert (found.observed, found.low, found.high) == ends(results)
        assert "The 50 splits share them, and count as 3.7." in found.notes[-1]
        with pytest.raises(InputError, match="folds"):
            audit(table, **ACCURACY, **options)


@pytest.mark.parametrize(
    ("splits", "asked"),
    [
        ([f"Fold{i}.Rep{j}" for i in range(3) for j in range(2)], "folds=3"),
        ([f"Bootstrap{i}" for i in range(6)], "folds=K"),
    ],
)
def test_few_splits_are_asked_about_if_their_names_suggest_overlap(repeated, splits, asked):
    with pytest.raises(InputError, match=asked):
        audit(repeated.head(6).assign(resample=splits), rows="folds", **ACCURACY)
    assert "no two test" in audit(repeated.head(6), rows="folds", **ACCURACY).notes[-1]


def test_a_mean_with_its_sd_or_se_gets_nadeau_and_bengios_error():
    board = pd.DataFrame({"model": ["a"], "gain": [7.0], "sd": [2.0], "se": [2 / np.sqrt(50)]})
    told = {"score": "gain", "higher_is_better": True, "folds": 5}
    expected = stats.t.interval(0.95, 49, 7, 2 * np.sqrt(1 / 50 + 1 / 4))
    for table, noise in [
        (board, {"sd": "sd", "examples": 50}),
        (board, {"se": "se", "examples": 50}),
        (board.assign(n=50), {"se": "se"}),
    ]:
        result = audit(table, **noise, **told)
        assert (result.low, result.high) == pytest.approx(expected)
    once = audit(board, sd="sd", **told)
    assert (once.low, once.high) == pytest.approx(stats.t.interval(0.95, 4, 7, 2 / np.sqrt(5)))
    with pytest.raises(InputError, match="examples=J"):
        audit(board, se="se", **told)


def test_repeated_folds_cover_only_if_their_overlap_is_allowed_for(rng):
    runs, held = 150, np.zeros(2)
    for _ in range(runs):
        right = rng.random((200, 3)) < 0.8
        folds = np.concatenate(
            [rng.permutation(right).reshape(5, 40, 3).mean(1) for _ in range(10)]
        )
        held += [(r := audit(folds, folds=k)).low <= 0.8 <= r.high for k in (5, 50)]
    assert held[0] / runs > at_least(0.95, runs) > held[1] / runs


@pytest.mark.parametrize("autocorrelation", [0, 0.9])
def test_a_time_series_is_covered_in_blocks(rng, autocorrelation):
    runs, splits = 200, list(TimeSeriesSplit().split(range(480)))
    held = np.zeros(2)
    for _ in range(runs):
        shocks = rng.normal(size=580) * np.sqrt(1 - autocorrelation**2)
        errors = signal.lfilter([1], [1, -autocorrelation], shocks)[100:]
        target = search_target(METRICS["mean_squared_error"], errors, splits)
        folds = [target.metric.signed(np.zeros((1, len(test))), errors[test]) for _, test in splits]
        observed = np.mean([fold.values for fold in folds])
        for i, groups in enumerate([None, np.arange(480)]):
            found = infer_winner(row_scores(target, splits, folds, observed, groups))
            held[i] += found.low <= -1 <= found.high
    assert held[0] / runs > at_least(0.93, runs)
    assert (held[1] / runs > at_least(0.93, runs)) == (autocorrelation == 0)


@given(
    st.integers(2, 4), st.sampled_from(["accuracy", "f1", "balanced_accuracy"]), st.integers(0, 99)
)
def test_predicting_an_example_again_adds_no_evidence(n_repeats, metric, seed):
    rng = np.random.default_rng(seed)
    truth = np.arange(200) % 2
    once = pd.DataFrame(truth[:, None] ^ (rng.random((200, 2)) < 0.2), columns=["a", "b"])
    once = once.assign(id=range(200), y=truth)
    wide = pd.concat(once.assign(repeat=i) for i in range(n_repeats))
    records = wide.melt(["id", "y", "repeat"], var_name="model")
    told, expected = {"truth": "y", "metric": metric}, audit(once, truth="y", metric=metric)
    for found in (
        audit(wide, **told),
        audit(wide.drop(columns="repeat"), **told),
        audit(records.drop(columns="repeat"), rows="records", **told),
        audit(records, model_column="model", example_column="id", **told),
        audit(records, model_column="model", example_column=["repeat", "id"], **told),
    ):
        assert (found.n_examples, found.observed) == (200, pytest.approx(expected.observed))
        # The jackknife of more rows differs by terms of order 1 / n.
        assert found.high - found.low == pytest.approx(expected.high - expected.low, rel=4 / 200)


def test_predictions_that_change_between_unnumbered_repeats_are_no_settings(rng):
    table = pd.DataFrame({"id": np.arange(300) % 100, "y": np.arange(300) % 2})
    table["a"] = table.y ^ (rng.random(300) < 0.1)
    result = audit(table, truth="y", **ACCURACY)
    assert (result.n_examples, result.observed) == (100, (table.a == table.y).mean())


def test_rows_that_differ_in_a_setting_are_not_taken_for_repeats(paste):
    told = {"truth": "obs", "metric": "accuracy", "example_column": "rowIndex"}
    result = paste(MISREAD / "two_settings.csv", "alpha, lambda", model_column="alpha", **told)
    assert (result.n_tried, result.parameters) == (6, {"alpha": 0.1, "lambda": 0.01})


def test_an_unfinished_candidate_neither_wins_nor_changes_the_others(repeated):
    finished = repeated.head(10)
    expected = audit(finished, rows="folds", **ACCURACY)
    table = finished.assign(lucky=[0.99] * 9 + [np.nan])
    records = table.rename_axis("fold").reset_index().melt("fold", var_name="model")
    crashed = (
        table.fillna(0.99).T.add_prefix("fold", axis=1).assign(state=["done"] * 3 + ["killed"])
    )
    for found in (
        audit(table, rows="folds", **ACCURACY),
        audit({name: table[name].dropna().tolist() for name in table}, rows="folds", **ACCURACY),
        audit(records.dropna(), rows="records", **ACCURACY),
        audit(records.dropna().drop(columns="fold"), rows="records", folds=10, **ACCURACY),
        audit(crashed, rows="candidates", **ACCURACY),
    ):
        assert (found.failed, found.n_examples) == (["lucky"], 10)
        assert (found.observed, found.low, found.high) == ends(expected)


@pytest.mark.parametrize("truth", [None, np.ones(100)])
def test_a_candidate_that_lacks_many_examples_is_unfinished(rng, truth):
    cells = (rng.random((100, 3)) < [0.7, 0.8, 2]).astype(float)
    cells[50:, 2] = np.nan
    told = {} if truth is None else {"truth": truth, **ACCURACY}
    result, shared = audit(cells, **told), audit(cells, drop="examples", **told)
    assert (result.winner, result.failed, result.n_examples) == (1, [2], 100)
    assert (shared.winner, shared.n_examples) == (2, 50)
    cells[50:, 1] = np.nan  # Now most have stopped there, so it may be the whole test set.
    with pytest.raises(InputError, match=r"drop='candidates'[\s\S]*50 rows.*\n.*drop='examples'"):
        audit(cells, **told)


def test_no_fold_is_left_out_for_a_candidate_that_lacks_just_one(repeated):
    result = audit(repeated.assign(lucky=[0.99] * 49 + [np.nan]), rows="folds", folds=5, **ACCURACY)
    assert (result.failed, result.n_examples) == (["lucky"], 50)


def test_repeats_do_not_make_a_rare_class_look_common():
    truth = np.arange(100) < 6
    once = pd.DataFrame({"id": range(100), "y": truth, "perfect": truth})
    tenfold = pd.concat(once.assign(repeat=i) for i in range(10))
    recall = stats.binomtest(6, 6).proportion_ci(method="wilson").low
    assert audit(tenfold, truth="y", metric="balanced_accuracy").low <= (1 + recall) / 2


def test_one_example_in_many_repeats_is_too_few():
    with pytest.raises(InputError, match="2 or more examples"):
        audit(pd.DataFrame({"id": 1, "y": 1, "a": [1, 1, 1]}), truth="y", **ACCURACY)


@pytest.mark.parametrize("told", [{}, {"rows": "examples", "columns": "a,b"}])
@pytest.mark.parametrize("key", ["image_id", "image"])
def test_repeats_under_an_unusual_name_are_asked_about(paste, rng, key, told):
    once = pd.DataFrame(rng.random((100, 2)) < 0.8, columns=["a", "b"])
    table = pd.concat(once.assign(**{key: once.index.map("i{}".format)}, seed=i) for i in range(5))
    found = paste(table.drop(columns=["seed"] * (key == "image_id")), "are related", **told)
    assert (found.n_groups, found.high) == (100, pytest.approx(audit(once.to_numpy()).high))


def test_scores_that_recur_in_each_repeat_are_not_taken_for_settings(paste, rng):
    once = pd.DataFrame(rng.random((12, 2)), columns=["a", "b"])
    table = pd.concat(once.assign(image=once.index.map("i{}".format), seed=i) for i in range(2))
    assert paste(table, "are related").n_groups == 12


@pytest.mark.parametrize("score", ["rmse", "loss", "score"])
def test_records_that_name_neither_examples_nor_folds_are_asked_about(paste, repeated, score):
    records = repeated.melt(var_name="model", value_name=score)
    folds, examples = (paste(records, w, {"K": 5}, rows="records") for w in ("fold", "example"))
    assert "count as 3.7" in folds.notes[-1]
    assert "the 50 examples" in examples.notes[-1]
    named = audit(records.assign(example_id=np.arange(150) % 50), rows="records")
    assert named.low == examples.low


def test_one_list_of_fold_scores_is_one_candidate(repeated):
    told = {"rows": "folds", "folds": 5, **ACCURACY}
    assert audit(repeated.svm.tolist(), **told).low == audit(repeated[["svm"]], **told).low
