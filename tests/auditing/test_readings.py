"""What the user says, or the metric implies, wins over what a table's names and values suggest."""

import numpy as np
import pandas as pd
import pytest

from selbias import InputError, audit

FOLDS = np.array([0.80, 0.99, 0.85, 0.98, 0.93])


@pytest.mark.parametrize("said", [{"metric": "rmse"}, {"higher_is_better": False}])
def test_losses_below_1_are_no_proportions(said):
    small, large = (audit({"a": scale * FOLDS}, rows="folds", **said) for scale in (1, 10))
    assert small.high == pytest.approx(large.high / 10)
    assert small.high > 1


@pytest.mark.parametrize("shift", [-1, -0.79])
def test_an_r2_of_one_sign_may_truly_have_the_other(shift):
    named = audit({"a": FOLDS + shift}, rows="folds", metric="r2")
    unnamed = audit({f"split{i}_test_score": [score + shift] for i, score in enumerate(FOLDS)})
    assert named.low < 0 < named.high
    assert (unnamed.low, unnamed.high) == pytest.approx((named.low, named.high))


def test_a_metrics_range_cuts_the_interval_unless_the_scores_are_percentages():
    assert audit({"a": FOLDS}, rows="folds", metric="accuracy").high == 1
    assert audit({f"split{i}_test_accuracy": [score] for i, score in enumerate(FOLDS)}).high == 1
    assert audit({"a": 100 * FOLDS}, rows="folds", metric="accuracy").low > 50


@pytest.mark.parametrize("as_records", [False, True])
def test_rows_called_examples_are_examples_beside_a_fold_column(as_records):
    table, said = pd.DataFrame({"fold": range(5), "a": FOLDS, "b": FOLDS / 2}), {"metric": "acc"}
    if as_records:
        table, said = table.melt("fold", var_name="model"), said | {"model_column": "model"}
    assert "Read 5 examples" in str(audit(table, rows="examples", **said))


def test_only_the_last_ending_gives_the_format(saved):
    assert audit(saved("example_id,a,b\n1,0,1\n2,1,1\n", "results.json.csv")).winner == "b"


def test_a_model_called_none_must_hold_right_answers_too(saved):
    with pytest.raises(InputError, match="Say what this table is"):
        audit(saved("example_id,a,None\n1,0,0.3\n2,1,0.9\n3,1,0.8\n"))


def test_a_few_answers_that_are_all_right_or_all_wrong_stay_between_0_and_1():
    assert audit(np.ones((3, 1))).low == 0
    assert audit(np.zeros((3, 1))).high == 1
