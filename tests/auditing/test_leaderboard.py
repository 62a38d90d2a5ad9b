from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from selbias import InputError, audit

TRIALS = Path(__file__).with_name("samples") / "trials.csv"


def test_the_sample_gives_a_bound_and_says_so():
    result = audit(TRIALS, examples=1000, metric="accuracy")
    assert (result.winner, result.observed, result.estimate) == (2, 0.871, None)
    assert (result.n_tried, result.tied, result.failed, result.copies) == (7, [2, 4], [1, 3], [4])
    assert "a bound, not an estimate" in str(result)
    # Four distinct trials and a pruned one share the 2.5% below.
    test = stats.binomtest(871, 1000)
    assert result.low == pytest.approx(test.proportion_ci(1 - 0.05 / 5).low)
    assert result.high == pytest.approx(test.proportion_ci(0.95).high)


def test_a_leaderboard_of_percentages_asks_for_its_scale():
    board = pd.DataFrame({"Model": ["a", "b", "c"], "Error rate": [12.0, 9.0, 9.0]})
    with pytest.raises(InputError, match="percent=True"):
        audit(board, examples=200)
    errors = audit(board, examples=200, percent=True)
    shares = audit({"a": 0.88, "b": 0.91, "c": 0.91}, examples=200, metric="accuracy")
    assert (errors.winner, errors.n_candidates) == ("b", 3)
    assert (errors.low, errors.high) == pytest.approx(
        100 - 100 * np.array([shares.high, shares.low])
    )


@pytest.mark.parametrize(
    ("text", "options", "winner"),
    [
        ("epoch,train_acc,val_acc\n1,.7,.6\n2,.8,.7\n3,.9,.65", {"score": "val_acc"}, "epoch 2"),
        ("epoch,step,val_acc\n0,9,\n0,9,.6\n1,19,\n1,19,.7", {}, "epoch 1"),
        ("lr,depth,val_acc\n0.1,3,.6\n0.1,5,.7", {}, "depth=5"),
        (",lr,val_acc\n0,0.1,.6\n1,0.2,.7", {}, "lr=0.2"),
        ("seed,accuracy\n7,.6\n42,.7", {}, "seed=42"),
        ("Rank,Equipe,accuracy\n1,ants,.7\n2,bees,.6", {}, "ants"),
        ("job_id,lr,accuracy\n31,0.1,.6\n17,0.2,.7", {}, "job_id 17"),
        ("Name,State,eval/accuracy\nup,crashed,.9\nrun,finished,.7\nx,finished,.6", {}, "run"),
        ("run_id,params.model_name,metrics.acc\nf3,knn,.6\nc9,svm,.7", {}, "c9"),
        ("model,accuracy,accuracy_std,rmse\na,.6,.9,1\nb,.7,.1,2", {"score": "accuracy"}, "b"),
        ("epoch,loss,eval_acc\n0.5,.6,\n1,,.8\n1.5,.4,", {"score": "eval_acc"}, "epoch 1"),
        ("dir_name,trial_id,acc\nx,t0,.6\ny,t1,.7", {}, "t1"),
        ("number,value,user_attrs_acc,state\n0,.6,.9,ok\n1,.7,.1,ok", {"metric": "acc"}, "trial 1"),
        ("model,rmse\na,3\nb,2", {"sd": 1}, "b"),
        ("model,neg_rmse\na,-3\nb,-2", {"sd": 1}, "b"),
        ("model,split,acc\na,train,.9\na,val,.6\nb,val,.7", {"where": {"split": "val"}}, "b"),
        ("run,epoch,acc\na,1,.6\na,2,.7\nb,1,.5", {"rows": "candidates"}, "run=a, epoch=2"),
        ("model,acc\na,.6\na,.7\nb,.5", {"rows": "candidates"}, "row 2"),
    ],
)
def test_the_winner_goes_by_its_own_name(saved, text, options, winner):
    told = {"rows": "candidates"} | ({} if "sd" in options else {"metric": "accuracy"})
    result = audit(saved(text), examples=100, **told | options)
    assert result.name(result.winner) == winner
    assert f"Winner: {winner}" in str(result)
    assert not result.failed or "crashed" in text


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("model,fold,acc\na,1,.6\na,2,.7\nb,1,.5\nb,2,.9", {}, "Say what this table is"),
        ("lr,fold,acc\n.1,1,.6\n.1,2,.7\n.2,1,.5\n.2,2,.9", {}, "Say what this table is"),
        ("modell,acc\na,.6\na,.7\nb,.5\nb,.9", {}, "Say what this table is"),
        ("mtry,Resample,acc\n2,F1,.6\n2,F2,.9\n4,F1,.8\n4,F2,.8", {}, "Say what this table is"),
        ("epoch,acc,val_loss\n1,.6,.7", {"metric": "acc"}, "Which column"),
        ("model,f1_score,acc\na,.6,.7", {"sd": 1}, "Which column"),
        ("model,score,acc\na,.6,.7", {"metric": "acc"}, "Which column"),
        ("model,train_acc\na,.6", {"metric": "acc"}, "validation scores"),
        ("doc_id,acc\n0,1\n1,0", {}, "Say what this table is"),
        ("model,val_acc,test_acc\na,.6,.7", {}, r"scores \(val_acc, test_acc"),
        ("model,f1\na,.6", {}, "sd=SD"),
        ("model,balanced_accuracy\na,.6", {}, "sd=SD"),
        ("model,pr_auc\na,.6", {}, "sd=SD"),
        ("model,auc\na,.6", {"positives": 100}, "fewer than the 100"),
        ("model,acc\na,.6", {"positives": 9}, "no effect"),
        ("model,acc\na,.6", {"higher_is_better": False}, "higher is better"),
        ("model,score\na,.6", {"metric": "acuracy"}, "Did you mean 'accuracy'"),
        ("model,acc,acc\na,.6,.7", {"score": "acc"}, "Two columns"),
        ("model,acc,se\na,.6,", {"se": "se"}, "needs a positive number"),
        ("model,acc\na,.6", {"where": {"model": "z"}}, "Choose from: a"),
    ],
)
def test_doubtful_scores_are_refused(saved, text, options, message):
    with pytest.raises(InputError, match=message):
        audit(saved(text), examples=100, **options)


def test_a_trial_that_crashed_after_a_score_was_a_try(saved):
    crashed, finished = (
        audit(saved(f"run,acc,state\na,.7,finished\nb,.6,{state}"), examples=100)
        for state in ("crashed", "finished")
    )
    assert (crashed.low, crashed.failed) == (finished.low, ["b"])


def test_a_gap_in_a_list_is_a_failure():
    result = audit([0.7, np.nan, 0.8], examples=100, metric="accuracy")
    assert (result.winner, result.failed) == (2, [1])


def test_a_candidate_that_diverged_lends_the_winner_no_error(saved):
    text = "model,mse,se,n\na,2,.1,5\n"
    alone, beside = (audit(saved(each), se="se") for each in (text, text + "b,inf,inf,inf"))
    assert (beside.high, beside.failed) == (alone.high, ["b"])


def test_a_loss_is_not_taken_for_the_accuracy_that_was_named(paste, saved):
    board = saved("model,loss,top1\na,.3,.7\nb,.2,.8")
    assert paste(board, "top1", examples=100, metric="accuracy").observed == 0.8


def test_a_state_must_say_finished_and_no_more(saved):
    board = saved("run,acc,state\na,.7,TrialState.COMPLETE\nb,.9,not finished")
    assert audit(board, examples=100).failed == ["b"]


@pytest.mark.parametrize("noise", [{"sd": "sd", "folds": 10}, {"examples": 10}])
def test_a_candidate_with_a_smaller_count_is_unfinished(saved, noise):
    result = audit(saved("model,acc,sd,n\na,.7,.1,10\nb,.9,.1,3"), **noise)
    assert (result.winner, result.failed) == ("a", ["b"])


def test_a_setting_called_n_is_no_count(saved):
    assert audit(saved("model,acc,n\na,.7,3\nb,.9,2"), examples=100).winner == "b"


def test_an_error_over_fifty_rows_may_be_over_repeated_folds(paste, saved):
    board, told = saved("model,acc,se\na,.8,.005"), {"se": "se", "examples": 50}
    splits, examples = (paste(board, f"over {w}", {"K": 5}, **told) for w in ("splits", "examples"))
    assert splits.high - splits.low > 3 * (examples.high - examples.low)


def test_a_count_of_examples_is_not_taken_for_splits(saved):
    assert "the 900 examples" in audit(saved("model,acc,se,n\na,.8,.01,900"), se="se").notes[-1]
