from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from selbias import InputError
from selbias.auditing.method import infer_winner
from selbias.auditing.metrics import METRICS, find_metric, metric_named
from selbias.auditing.predictions import score_predictions

SKLEARN = {
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "f1": metrics.f1_score,
    "f1_macro": partial(metrics.f1_score, average="macro"),
    "roc_auc": metrics.roc_auc_score,
    "log_loss": metrics.log_loss,
    "brier_score": metrics.brier_score_loss,
    "mean_squared_error": metrics.mean_squared_error,
    "root_mean_squared_error": metrics.root_mean_squared_error,
    "mean_absolute_error": metrics.mean_absolute_error,
    "r2": metrics.r2_score,
}
TRUTH = np.arange(40) % 2
CHANCES = np.c_[0.3 + 0.4 * TRUTH, np.linspace(0.1, 0.9, 40)]
WORDS = np.array(["cancer", "healthy"])


def scored(predictions, truth, name, **options):
    return score_predictions(predictions, truth, METRICS[name], **options)[0]


def sample(rng, name, n=40):
    """Two candidates' predictions, with ties and certain mistakes, and the truth."""
    takes = METRICS[name].takes
    if takes == "numbers":
        truth = rng.normal(size=n)
        return truth[:, None] + rng.normal(size=(n, 2)), truth
    n_classes = 3 if takes == "labels" and name != "f1" else 2
    truth = rng.permutation(np.minimum(np.arange(n) // 11, n_classes - 1))
    if takes == "labels":
        guesses = rng.integers(n_classes, size=(n, 2))
        return np.where(rng.random((n, 2)) < 0.5, truth[:, None], guesses), truth
    return rng.integers(11, size=(n, 2)) / 10, truth


@pytest.mark.parametrize("name", METRICS)
def test_values_are_the_jackknife_of_scikit_learns_metric(rng, name):
    predictions, truth = sample(rng, name)
    predicted, metric = predictions[:, 1], SKLEARN[name]
    scores = scored(predicted[:, None], truth, name)
    without = np.array([metric(np.delete(truth, i), np.delete(predicted, i)) for i in range(40)])
    observed, (worse, better) = metric(truth, predicted), scores.extra_margins
    assert scores.values[:, 0] == pytest.approx(observed + 39 * (without.mean() - without))
    assert METRICS[name].sign * (worse - better) == pytest.approx(39 * (without.mean() - observed))


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@given(st.sampled_from(list(METRICS)), st.integers(0, 999), st.booleans())
def test_observed_scores_are_scikit_learns(name, seed, constant):
    predictions, truth = sample(np.random.default_rng(seed), name)
    if constant:
        predictions[:, 0] = 0
    if METRICS[name].takes == "labels" and name != "f1":
        predictions[:3, 1] = 7  # A class that the truth lacks.
    verdict = infer_winner(scored(predictions, truth, name))
    expected = [SKLEARN[name](truth, column) for column in predictions.T]
    assert verdict.means == pytest.approx(expected, abs=1e-12)
    least, most = METRICS[name].limits
    assert least <= verdict.low <= verdict.estimate <= verdict.high <= most


@pytest.mark.parametrize("name", METRICS)
def test_a_metric_knows_which_way_is_up(name):
    perfect = np.c_[TRUTH, 1 - TRUTH]
    assert infer_winner(scored(perfect, TRUTH, name)).indistinguishable.tolist() == [0]


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("AUC", "roc_auc"),
        ("ROC-AUC score", "roc_auc"),
        ("macro F1", "f1_macro"),
        ("R^2", "r2"),
        ("logloss", "log_loss"),
        ("neg_brier_score", "brier_score"),
        ("RMSE", "root_mean_squared_error"),
    ],
)
def test_usual_spellings(spelling, name):
    assert metric_named(spelling).name == name


@pytest.mark.parametrize("name", ["root_mean_squared_error", "r2", "roc_auc"])
def test_single_precision_input_is_scored_in_double(rng, name):
    narrow = [each.astype(np.float32) for each in sample(rng, name)]
    wide = [each.astype(float) for each in narrow]
    assert (scored(*narrow, name).values == scored(*wide, name).values).all()


@pytest.mark.parametrize("name", ["root_mean_squared_error", "r2"])
def test_the_bias_allowed_for_is_the_winners(rng, name):
    predictions, truth = sample(rng, name)
    predictions[:, 0] *= 9
    alone = scored(predictions[:, 1:], truth, name)
    assert scored(predictions, truth, name).extra_margins == pytest.approx(alone.extra_margins)


def test_other_names_are_no_metric():
    assert [find_metric(name) for name in ("score", "", None, "f1_micro")] == [None] * 4
    with pytest.raises(InputError, match="Did you mean 'accuracy'"):
        metric_named("acuracy")


@pytest.mark.parametrize("form", [float, bool, str, object, lambda n: f" {n}.0"])
def test_a_label_is_the_same_however_it_is_stored(rng, form):
    predictions, truth = sample(rng, "f1")
    stored = np.vectorize(form if form is not object else int, otypes=[object])(predictions)
    assert (scored(stored, truth, "f1").values == scored(predictions, truth, "f1").values).all()


def test_text_labels_and_their_positive_class(rng):
    predictions, truth = sample(rng, "f1")
    found = infer_winner(
        scored(WORDS[predictions], pd.Series(WORDS[truth]), "f1", positive="cancer")
    )
    assert found.means[0] == pytest.approx(metrics.f1_score(truth, predictions[:, 0], pos_label=0))
    assert infer_winner(scored(CHANCES, WORDS[TRUTH], "roc_auc")).means[0] == 1
    assert (
        infer_winner(scored(CHANCES, WORDS[1 - TRUTH], "roc_auc", positive="cancer")).means[0] == 1
    )


def test_wrong_answers_need_not_be_among_the_right_ones():
    answers = np.arange(40)
    assert infer_winner(
        scored(np.c_[np.where(answers < 8, answers, 0.5)], answers, "accuracy")
    ).means == pytest.approx(0.2)
    unsure = np.where(answers < 4, "unsure", WORDS[TRUTH])
    found = infer_winner(scored(np.c_[unsure], WORDS[TRUTH], "f1", positive="healthy"))
    assert found.means == pytest.approx(2 * 18 / (18 + 20))


@pytest.mark.parametrize("name", ["accuracy", "roc_auc", "r2"])
def test_a_gap_fails_its_candidate_in_any_batch(rng, name, monkeypatch):
    monkeypatch.setattr("selbias.auditing.predictions.BATCH", 1)
    predictions, truth = sample(rng, name)
    gappy = np.tile(predictions, 10).astype(object)
    gappy[3, 17] = None
    expected = np.tile(infer_winner(scored(predictions, truth, name)).means, 10)
    expected[17] = np.nan
    assert infer_winner(scored(gappy, truth, name)).means == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("predictions", "truth", "name", "options", "message"),
    [
        (CHANCES, TRUTH[:9], "roc_auc", {}, "each of the 40"),
        (CHANCES, np.where(TRUTH, 1, np.nan), "roc_auc", {}, "missing for 20"),
        (CHANCES, np.arange(40) < 9, "log_loss", {}, "Class 1 has only 9"),
        (CHANCES, np.arange(40) < 4, "roc_auc", {}, "Class 1 has only 4"),
        (CHANCES, np.array(["1.1", "1.10"])[TRUTH], "roc_auc", {}, "both '1.1' and '1.10'"),
        (CHANCES, np.ones(40), "roc_auc", {}, "one class"),
        (CHANCES, np.arange(40) % 3, "roc_auc", {}, "two classes"),
        (CHANCES, TRUTH, "accuracy", {}, "For probabilities"),
        (CHANCES, TRUTH, "accuracy", {"positive": 1}, "no effect"),
        (CHANCES, TRUTH, "roc_auc", {"positive": "yes"}, "the truth has 0, 1"),
        (2 * CHANCES, TRUTH, "brier_score", {"names": "ab"}, "'a' has values outside 0 to 1"),
        (CHANCES, WORDS[1 - TRUTH], "roc_auc", {}, "--positive"),
        (CHANCES, WORDS[TRUTH], "r2", {}, "not a number"),
        (CHANCES, np.ones(40), "r2", {}, "hardly varies"),
        (CHANCES, np.where(TRUTH, 1, np.inf), "r2", {}, "infinite"),
        (np.c_[WORDS[TRUTH]], WORDS[TRUTH], "f1", {}, "--positive"),
        (np.c_[TRUTH], WORDS[TRUTH], "accuracy", {}, "written as in the truth"),
        (np.c_[np.arange(40) % 4 + 1], np.arange(40) % 4, "accuracy", {}, "predicts 4"),
        (np.c_[np.append(TRUTH[1:], 0.5)], TRUTH, "accuracy", {}, "predicts 0.5"),
        (np.c_[TRUTH + 1], TRUTH, "f1", {}, "written as in the truth"),
    ],
)
def test_what_cannot_be_supported_is_refused(predictions, truth, name, options, message):
    with pytest.raises(InputError, match=message):
        scored(predictions, truth, name, **options)


@pytest.mark.parametrize(
    ("name", "skill"),
    [
        ("balanced_accuracy", 3.5),
        ("f1", 4.5),
        ("f1_macro", 4.5),
        ("roc_auc", 3),
        ("log_loss", 4.5),
        ("brier_score", 4.5),
    ],
)
def test_a_strong_model_on_a_rare_class_is_not_flattered(rng, name, skill):
    """Without the metric's `mistake_size`, such a model often looks more certain than it is."""
    truth = (np.arange(200_000) % 200 < 12).astype(int)
    evidence = skill * (skill * (truth - 0.5) + rng.normal(size=len(truth)))
    chances = 1 / (1 + np.exp(-evidence) * 188 / 12)
    predictions = (evidence > 1.5) * 1 if METRICS[name].takes == "labels" else chances
    true_score, flattered = SKLEARN[name](truth, predictions), []
    for predicted in predictions.reshape(-1, 200, 1)[:150]:
        verdict = infer_winner(scored(predicted, truth[:200], name))
        up = METRICS[name].higher_is_better
        flattered.append(true_score < verdict.low if up else true_score > verdict.high)
    assert np.mean(flattered) <= 0.025 + 3 * np.sqrt(0.025 * 0.975 / 150)


def test_macro_f1_of_many_small_classes_is_not_sold_short(rng):
    """Every class has an F1 of 0.7, which a few examples of each understate."""
    undersold = []
    for _ in range(100):
        truth = np.append(np.arange(3000) % 600, rng.integers(600, size=600))
        wrong = (truth + rng.integers(1, 600, 3600)) % 600
        predicted = np.where(rng.random(3600) < 0.7, truth, wrong)
        undersold.append(infer_winner(scored(predicted[:, None], truth, "f1_macro")).high < 0.7)
    assert np.mean(undersold) <= 0.025 + 3 * np.sqrt(0.025 * 0.975 / 100)
