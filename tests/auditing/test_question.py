"""Only a known header is read without flags. Any other table gets commands that read it rightly."""

import json
import pickle
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from selbias import InputError, audit

SAMPLES = Path(__file__).with_name("samples")
BLANKS = {"K": 5, "N": 1000, "P": 50, "SD": 1, "J": 10}
ASKED = [
    ("auc_board.csv", "Run", "bee", 0.9),
    ("epochs.csv", "is the accuracy", 5, 0.85),
    ("feature_called_group.csv", "predictions of target", "prediction", 10.26),
    ("features_beside.csv", "predictions of target", "proba", 0.6491),
    ("file_per_model/*.csv", "predictions of target", "strong", 0.9225),
    ("keras.csv", "val_accuracy is the accuracy", 3, 0.88),
    ("leaderboard.csv", "is the accuracy", "ants", 0.91),
    ("mean_and_sd.csv", "over folds", "bee", 0.861),
    ("mlflow.csv", "Run", "bee", 0.84),
    ("models_in_rows.csv", "a column for each fold", "cat", 0.9032),
    ("predicted_labels.csv", "predictions of actual", "good", 0.95),
    ("predicted_prices.csv", "predictions of price", "close", 0.3828),
    ("probabilities.csv", "predictions of is_fraud", "good", 1),
    ("race.csv", "roc_auc", "Preprocessor1_Model01", 0.8514),
    ("ray.csv", "Run", "ab12_00003", 0.86),
    ("repeated_records.csv", "one fold", "svm", 0.817),
    ("repeated_wide.csv", "one fold", "svm", 0.817),
    ("setting_called_metric.csv", "a candidate", "run-b", 0.78),
    ("squared_errors.csv", "with scores (lower", "ridge", 0.9105),
    ("sweep.csv", "is the accuracy", "r0", 0.849),
    ("two_metrics.csv", "accuracy", "Preprocessor1_Model1", 0.859),
    ("two_metrics.csv", "roc_auc", "Preprocessor1_Model1", 0.898),
    ("two_settings.csv", "predictions of obs", "alpha=0.1, lambda=0.01", 0.82),
    ("unnumbered_folds.csv", "one fold", "ant", 0.805),
    ("../trials.csv", "is the accuracy", 2, 0.871),
]


def sample(pattern):
    return sorted((SAMPLES / "misread").glob(pattern))


def question(table, **options):
    with pytest.raises(InputError) as asked:
        audit(table, **options)
    return str(asked.value)


def commands(message):
    """Each line that starts with If or Run, and its command with the blanks filled in."""
    offers = re.findall(r"^((?:If|Run).*(?:\n  \S.*)*)\n    selbias (audit .*)", message, re.M)
    blank = re.compile(rf"(?<= )({'|'.join(BLANKS)})(?= |$)")
    filled = [blank.sub(lambda found: str(BLANKS[found[0]]), command) for _, command in offers]
    return list(zip([" ".join(line.split()) for line, _ in offers], filled, strict=True))


@pytest.mark.parametrize(("name", "words", "winner", "observed"), ASKED)
def test_pasting_the_fitting_command_gives_the_right_answer(
    command, paste, name, words, winner, observed
):
    code, message = command(f"audit {shlex.join(map(str, sample(name)))} --json")
    offers = commands(message)
    assert code == 1
    assert (2 if "Say what this table is" in message else 1) <= len(offers) <= 4
    outcomes = [(line, *command(each)) for line, each in offers]
    assert [code for _, code, _ in outcomes] == [0] * len(offers)  # None asks again.
    found = json.loads(next(printed for line, _, printed in outcomes if words in line))
    assert (found["winner"], found["observed"]) == (winner, pytest.approx(observed, rel=5e-4))
    assert paste(sample(name), words, BLANKS).low == found["low"]


@pytest.mark.parametrize(
    ("name", "options", "words", "n_candidates", "winner"),
    [
        (
            "feature_called_group.csv",
            {"truth": "target", "metric": "rmse"},
            "only",
            1,
            "prediction",
        ),
        ("features_beside.csv", {"truth": "target", "metric": "auc"}, "only", 1, "proba"),
        ("keras.csv", {"examples": 1000}, "is the accuracy", 4, 3),
        (
            "two_settings.csv",
            {"truth": "obs", "metric": "acc"},
            "one alpha",
            6,
            "alpha=0.1, lambda=0.01",
        ),
        ("repeated_records.csv", {"examples": 60}, "one fold", 3, "svm"),
        ("repeated_records.csv", {"rows": "records", "example_column": "fold"}, "Run", 3, "svm"),
    ],
)
def test_too_few_flags_are_completed(paste, name, options, words, n_candidates, winner):
    result = paste(sample(name), words, **options)
    assert (result.winner, result.n_tried, result.n_groups) == (winner, n_candidates, None)


@pytest.mark.parametrize(
    ("name", "options", "winner", "observed"),
    [
        ("plain_names.csv", {}, "deepseek", 0.7067),
        ("one_gap.csv", {}, "strong", 0.8966),
        ("failed_row.csv", {}, "Model2", 0.54),
        ("setting_called_metric.csv", {"examples": 1000}, "run-b", 0.78),
        ("mlflow.csv", {"examples": 1000}, "bee", 0.84),
        ("file_per_model/*.csv", {"truth": "target", "metric": "auc"}, "strong", 0.9225),
        (
            "features_beside.csv",
            {"truth": "target", "metric": "auc", "columns": "proba"},
            "proba",
            0.6491,
        ),
    ],
)
def test_a_known_header_or_enough_flags_need_no_question(name, options, winner, observed):
    result = audit(sample(name), **options)
    assert (result.winner, result.observed) == (winner, pytest.approx(observed, abs=5e-5))


def test_the_question_shows_the_first_rows_and_explains_its_blanks():
    message = question(sample("labels_without_truth.csv"))
    assert re.search(r"Logistic Regression +Random Forest +SVM\n +1 +0 +0\n", message)
    assert "For COLUMN, put the column of true values" in message


def test_a_question_survives_the_journey_from_a_worker():
    with pytest.raises(InputError) as asked:
        audit(sample("keras.csv"))
    assert str(pickle.loads(pickle.dumps(asked.value))) == str(asked.value)


def test_awkward_names_stay_text_in_a_command(command, saved):
    header = 'it\'s $(true),"a,b",\x1b[2Jpred\n'
    saved(header + "1,30,0.9\n0,41,0.2\n" * 6, "-my file.csv")
    _, message = command("audit -- '-my file.csv'")
    assert "\x1b" not in message
    code, report = command(commands(message)[0][1])
    assert (code, "The truth is in it's $(true)." in report) == (0, True)


def test_many_files_are_repeated_as_a_pattern_that_matches_just_them(command):
    for name in "abcde":
        shutil.copytree(SAMPLES / "misread" / "file_per_model", f"my runs/{name}")
    files = [f"my runs/{name}/weak.csv" for name in "abcde"]
    assert "audit 'my runs/'*/weak.csv --" in command(f"audit {shlex.join(files)}")[1]
    shutil.copytree("my runs/a", "my runs/f")
    assert shlex.join(files) in command(f"audit {shlex.join(files)}")[1]


def right_answers(rng, accuracies, n=300):
    return (rng.random((n, len(accuracies))) < accuracies).astype(int)


@pytest.mark.parametrize(
    "header",
    [
        "model_a,model_b,model_c",
        "id,ridge,forest",
        "doc_id,a,b",
        "example_id,label,a",
        "example_id,svm_pred,knn_pred",
        "example_id,acc,acc_norm",
        "example_id,svm_error,knn_error",
    ],
)
def test_no_other_header_is_read_unasked_whatever_its_cells(rng, header):
    table = pd.DataFrame(right_answers(rng, [0.9] * 3), columns=header.split(","))
    if "id" in table.columns[0]:
        table.iloc[:, 0] = range(300)
    assert "Say what this table is" in question(table)


def test_partial_credit_is_not_right_and_wrong(paste, rng):
    table = pd.DataFrame(rng.beta([6, 12], 2, (40, 2)), columns=["ann", "bob"])
    assert paste(table.rename_axis("example_id"), "with scores (higher").winner == "bob"


def test_published_right_answers_need_no_flag(reference_data):
    assert audit(reference_data / "cifar10_test_correct.csv").n_tried == 30


@pytest.mark.parametrize(("suffix", "words"), [("", "higher"), ("_loss", "lower")])
def test_names_and_values_only_suggest_a_direction(rng, suffix, words):
    table = pd.DataFrame(right_answers(rng, [0.7, 0.9]), columns=["a", "b"]).add_suffix(suffix)
    assert f"If {words} is better:" in question(table, rows="examples")
    assert audit(table, rows="examples", metric="accuracy").winner == f"b{suffix}"
    assert audit(table, rows="examples", metric="error_rate").winner == f"a{suffix}"


@pytest.mark.parametrize("extra", ["age", "average", "seed", "label", "group"])
def test_a_column_unlike_the_others_is_asked_about(paste, rng, extra):
    table = pd.DataFrame(right_answers(rng, [0.8, 0.9, 0.8, 0.8]), columns=list("abcd"))
    table[extra] = {"age": 20 + table.a, "average": table.mean(axis=1)}.get(extra, 1 - table.b)
    told = {"rows": "examples", "higher_is_better": True}
    assert (
        paste(table, f"{extra} should not", **told).ranking
        == audit(table, columns="a,b,c,d", **told).ranking
    )
    assert audit(table, keep=extra, **told).n_tried == 5


def test_a_column_called_group_is_asked_about_and_then_named(paste, rng):
    table = pd.DataFrame(right_answers(rng, [0.8, 0.9]), columns=["a", "b"])
    table = table.assign(patient=np.arange(300) // 10).rename_axis("example_id")
    grouped = paste(table, "are related")
    assert (grouped.n_groups, paste(table, "does not relate").n_groups) == (30, None)
    assert "Taken as independent: the 30 groups in patient." in grouped.notes


@pytest.mark.parametrize(
    ("text", "words", "winner"),
    [
        (",variable,value\n0,a,1\n1,a,0\n2,b,1\n3,b,1\n", "candidate on one example", "b"),
        ("frage,modell,punkte\n1,a,1\n2,a,0\n3,a,0\n3,b,1\n2,b,1\n1,b,0\n", "one example", "b"),
        ("model,id,label,guess\na,1,1,1\na,2,0,0\nb,1,1,1\nb,2,0,1\n", "of label", "a"),
        ("mtry,Resample,Accuracy\n2,Fold1,.6\n2,Fold2,.9\n4,Fold1,.8\n4,Fold2,.8\n", "fold", 4),
        ("name,iris,wine\na,.8,.7\nb,.9,.8\n", "a column for each example", "b"),
        ("lr,size,fold1,fold2\n1,5,.8,.7\n2,5,.9,.8\n", "a column for each fold", "lr=2"),
        ("row,text,y,a,b\n0,hi,cat,cat,dog\n1,ho,dog,dog,dog\n", "predictions of y", "a"),
        ("fit_time,score_time,test_score\n2,1,.7\n3,2,.8\n", "one fold", "test_score"),
        ("model,arc,mmlu\na,.8,.7\nb,.7,.8\n", "you chose by arc", "a"),
        (".pred_class,.row,Class,.config\nu,1,u,a\nu,2,v,a\nu,1,u,b\nv,2,v,b\n", "of Class", "b"),
        ("model,rmse,se\na,3,.1\nb,2,.1\n", "over folds", "b"),
        ("model,train_std,cv_mean,cv_std\na,.001,.8,.1\nb,.001,.9,.1\n", "cv_std is the sd", "b"),
        ("id,fold1,fold2\n1,.8,.7\n2,.9,.8\n", "a column for each fold", 2),
        ("topic,a,b\n" + "x,1,1\nz,0,1\n" * 3, "row is one example, with scores", "b"),
        (
            "model,fold,metric,value\n"
            + "".join(
                f"a,{i},acc,.{i}\nb,{i},acc,.9\na,{i},loss,9\nb,{i},loss,1\n" for i in (7, 8)
            ),
            "acc counts",
            "b",
        ),
    ],
)
def test_other_shapes_are_read_in_one_round(paste, saved, text, words, winner):
    assert paste(saved(text), words, BLANKS).winner == winner


@pytest.mark.parametrize("keys", [["fold"], ["id", "fold"]])
def test_out_of_fold_rows_are_offered_as_examples(paste, rng, keys):
    right = pd.DataFrame(right_answers(rng, [0.7, 0.9]), columns=["a", "b"])
    labels = pd.DataFrame({"id": range(300), "fold": np.arange(300) % 5})[keys]
    y = pd.Series(rng.integers(0, 2, 300), name="y")
    scores = paste(labels.join(right), "one example, with scores")
    predictions = paste(labels.join([y, right.eq(y, axis=0)]), "predictions of y")
    assert scores.ranking == predictions.ranking == [("b", right.b.mean()), ("a", right.a.mean())]
    assert not re.search("rows='candidates'|columns=", question(labels.join(right)))


def test_out_of_fold_records_are_offered_as_examples(paste, rng):
    losses = pd.DataFrame(rng.random((60, 2)), columns=["a", "b"])
    keys = {"id": range(60), "fold": np.arange(60) % 5}
    records = losses.assign(**keys).melt(list(keys), var_name="model", value_name="loss")
    expected = audit(losses.to_numpy(), higher_is_better=False)
    assert paste(records, "one example").high == pytest.approx(expected.high)


def test_one_models_right_answers_are_no_leaderboard(paste, saved):
    assert paste(saved("id,correct\n1,1\n2,0\n3,1\n4,1"), "one example").observed == 0.75


def test_stacked_predictions_are_not_taken_for_one_candidate(paste):
    files = sample("file_per_model/*.csv")
    table = pd.concat(pd.read_csv(file).assign(who=file.stem) for file in files)
    told = {"truth": "target", "metric": "auc"}
    assert paste(table, "one candidate", **told).ranking == audit(files, **told).ranking
    assert paste(table, "a column for each candidate", **told).n_examples == 180


def test_examples_of_another_split_of_the_data_are_no_repeats(paste):
    records = pd.read_csv(SAMPLES / "long.csv")
    table = pd.concat([records.assign(split="val"), records.assign(split="test", score=0)])
    assert paste(table, "val counts").observed == 0.95


def test_a_fault_in_the_table_is_named_in_place_of_commands(saved):
    message = question(saved("a,b\n1,1\n0,oops\n1,1\n1,0\n1,1\n"))
    assert "holds 'oops' in row 2" in message


def test_a_transposed_table_gives_the_same_answer(rng):
    scores = right_answers(rng, [0.7, 0.9, 0.8], n=50)
    table = pd.DataFrame(scores.T, ["a", "b", "c"]).add_prefix("q")
    found, upright = audit(table, rows="candidates", metric="accuracy"), audit(scores)
    assert (found.winner, found.low, found.high) == ("b", upright.low, upright.high)
    assert audit(scores.T, rows="candidates").low == upright.low


def test_a_total_below_candidates_in_rows_cannot_win(saved):
    path = saved("name,fold1,fold2\na,.8,.7\nb,.9,.8\nTotal,1.7,1.5\n")
    assert "sounds like a summary" in question(path, rows="candidates", higher_is_better=True)


def test_both_directions_are_offered_if_no_name_suggests_one(paste, rng):
    table = pd.DataFrame(right_answers(rng, [0.1, 0.3]), columns=["a", "b"])
    assert [paste(table, f"If {w}", rows="examples").winner for w in ("higher", "lower")] == [*"ba"]


HEADERS = "model example_id id score label acc fold repeat epoch state number value group metric"
HEADERS = [*HEADERS.split(), "n", "se", "sd", "pred", "a", "b"]
CELLS = st.sampled_from(["0", "1", "1", "0.5", "7", "-2", "", "x", "y", "inf", "COMPLETE"])
OPTIONS = [
    *({"rows": rows} for rows in (None, "examples", "folds", "candidates", "records")),
    *({"examples": 100, "metric": "acc"}, {"se": "a"}, {"truth": "label", "metric": "acc"}),
]


@given(st.data())
def test_any_table_is_answered_or_refused_in_words_and_no_call_asks_again(data):
    header = data.draw(st.lists(st.sampled_from(HEADERS), min_size=1, max_size=5))
    row = st.lists(CELLS, min_size=len(header), max_size=len(header))
    rows = [header, *data.draw(st.lists(row, min_size=1, max_size=6))]
    Path("any.csv").write_text("\n".join(map(",".join, rows)))

    def calls_offered(call):
        try:
            result = eval(call, {"audit": audit, **BLANKS})
        except InputError as error:
            return re.findall(r"^    selbias\.(audit\((?!.*COLUMN).*)", str(error), re.M)
        assert result.low <= result.high
        assert "Taken as independent: " in str(result)
        return []

    for options in OPTIONS:
        for call in calls_offered(f"audit('any.csv', **{options})"):
            assert not calls_offered(call)


@pytest.mark.parametrize("labels", [("nein", "ja"), ("benign", "malignant")])
def test_a_column_of_two_words_is_first_offered_as_the_truth(labels, command, rng):
    left = rng.random(200) < 0.3
    risks = {"weak": rng.normal(0.5 * left), "strong": rng.normal(2.0 * left)}
    table = {"Kunden-Nr": range(1000, 1200), "Befund": np.take(labels, left), **risks}
    pd.DataFrame(table).to_csv("risks.csv", index=False)
    line, first = commands(command("audit risks.csv")[1])[0]
    assert "predictions of Befund" in line
    assert json.loads(command(f"{first} --json")[1])["winner"] == "strong"
