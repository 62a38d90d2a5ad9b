"""How often the audit's interval misses, on each side, and how wide it is.

    python -m benchmarks.coverage [kinds hard metrics refits tables folds time unfinished]

docs/audit-method.md reports the results. CIFAR-10 is among the tables
if SELBIAS_REFERENCE_DATA names the folder of public data sets.
"""

import os
import sys
from collections import defaultdict
from functools import partial
from itertools import product
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.signal import lfilter
from scipy.special import expit, logit, ndtr, ndtri
from sklearn import datasets
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, ParameterGrid, TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import selbias
from selbias.auditing.method import infer_winner, winner_intervals
from selbias.auditing.metrics import METRICS
from selbias.auditing.predictions import score_predictions
from selbias.auditing.scores import Scores
from selbias.experiments.corrections import bbc_cv
from selbias.models.score_tables import Kind

RUNS, BATCH, REFITTED_RUNS, TIME_RUNS = 2000, 50, 300, 500
MODELS = [f"model_{size}" for size in range(1, 7)]
POPULATION = 100_000
"""Searches draw their examples from so many, on all of which the truth is taken."""


def misses(low, high, truth):
    """In percent, for scores in which higher is better."""
    flatters, undersells = 100 * np.mean(truth < low), 100 * np.mean(truth > high)
    return {"covers": 100 - flatters - undersells, "flatters": flatters, "undersells": undersells}


def show(title, rows):
    table = pd.DataFrame(rows).T.to_string(float_format="{:.2f}".format)
    print(f"\n{title}\n{table}", flush=True)


def measure(draw, runs=RUNS):
    """`draw()` gives a stack of tables, and the true scores of each table's candidates."""
    found = []
    for _ in range(runs // BATCH):
        scores, truth = draw()
        _, low, high = winner_intervals(scores)
        _, bbc_low, bbc_high = bbc_cv(scores, 1000)
        winners = scores.values.mean(axis=1).argmax(axis=1)
        found.append([low, high, truth[winners], bbc_high - bbc_low])
    low, high, truth, bbc_width = np.hstack(found)
    return misses(low, high, truth) | {"width / BBC-CV's": (high - low).mean() / bbc_width.mean()}


def kinds(_):
    """The kinds of search in the `corrections` experiment."""
    sweep = {"search": list(get_args(Kind)), "n_examples": [50, 200, 1000]}
    summary = selbias.run(selbias.Corrections(n_resamples=1000), sweep=sweep, runs=RUNS).summary
    means = summary.pivot(index=list(sweep), columns=["outcome", "level"], values="mean")
    ratios = means.xs("audit", axis=1, level=1) / means.xs("bbc-cv", axis=1, level=1)
    rows = {
        "covers": 100 * means["covered", "audit"],
        "flatters": 100 * means["flattered", "audit"],
        "undersells": 100 * means["undersold", "audit"],
        "BBC-CV covers": 100 * means["covered", "bbc-cv"],
        "width / BBC-CV's": ratios.width,
        "RMSE / BBC-CV's": np.sqrt(ratios.squared_error),
    }
    show("Kinds of search, with 50 models", pd.DataFrame(rows).T)


def hard(rng):
    """Searches made to break the interval. Leads are in standard errors of noise with sd 1."""

    def normal(leads, sds=1, *, n=200, skew=0):
        truth = np.array(leads) / np.sqrt(n)

        def draw():
            noise = rng.standard_normal((BATCH, n, len(truth)))
            if skew:
                noise = 1 - np.exp(skew * noise - skew**2 / 2)
            return Scores(truth + sds * noise), truth

        return draw

    def right_or_wrong(truth, *, n=200):
        return lambda: (Scores((rng.random((BATCH, n, len(truth))) < truth) * 1.0), truth)

    def grouped(sizes, n_models):
        groups = np.repeat(np.arange(len(sizes)), sizes)

        def draw():
            effects = 0.5 * rng.standard_normal((BATCH, len(sizes), n_models))
            noise = rng.standard_normal((BATCH, len(groups), n_models))
            return Scores(effects[:, groups] + noise, groups=groups), np.zeros(n_models)

        return draw

    ten_noisy = np.repeat([0, -1.25], [100, 10]), np.repeat([1 / 3, 1], [100, 10])
    thirty_noisy = np.repeat([0, -1.2], [100, 30]), np.repeat([1 / 2, 1], [100, 30])
    sizes = [120, 45, 20, 8, 4, 3]
    searches = {
        "100 quiet, 10 noisy and worse": normal(*ten_noisy),
        "100 quiet, 30 noisy and worse": normal(*thirty_noisy),
        "the same, with skewed losses": normal(*thirty_noisy, skew=0.75),
        "one leads 500 by 4.5": normal([4.5] + [0] * 500, n=100),
        "1,000 in a tight cluster": right_or_wrong(rng.normal(0.85, 0.01, 1000), n=100),
        "50 on five folds": normal([0] * 50, n=5),
        "50 on six very unequal groups": grouped(sizes, 50),
        "one on six very unequal groups": grouped(sizes, 1),
        "one with 50 very skewed losses": normal([0], n=50, skew=1.5),
    }
    show("Hard searches", {name: measure(draw) for name, draw in searches.items()})


def population(rng, metric, *, positives, skill, correlation, n_models=20):
    """Predictions of the kind that `metric` takes, and the truth, for many examples."""
    shared, own = rng.standard_normal((POPULATION, 1)), rng.standard_normal((POPULATION, n_models))
    noise = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own
    skills = skill * rng.uniform(0.95, 1, n_models)
    if metric.takes == "numbers":
        truth = rng.standard_normal(POPULATION)
        return truth[:, None] + noise / skills, truth
    latent = rng.standard_normal(POPULATION)
    truth = (latent > ndtri(1 - positives)).astype(int)
    if metric.name in ("balanced_accuracy", "f1_macro") and positives == 0.5:
        ends = ndtri([0.4, 0.65, 0.85])  # Four classes.
        return np.digitize(latent[:, None] + noise / skills**2, ends), np.digitize(latent, ends)
    evidence = skills * (skills * (truth[:, None] - 0.5) + noise)
    chances = expit(evidence + logit(positives))
    return (chances > 0.5).astype(int) if metric.takes == "labels" else chances, truth


def metrics(rng):
    """Each metric, from predictions. Samples that the audit refuses are drawn again."""
    settings = {
        "100, varied": (100, {"positives": 0.5, "skill": 1.5, "correlation": 0.4}),
        "300, rare class": (300, {"positives": 0.05, "skill": 2, "correlation": 0.7}),
        "300, rare, alike, strong": (300, {"positives": 0.05, "skill": 3.2, "correlation": 0.995}),
        "1,000, alike": (1000, {"positives": 0.2, "skill": 2, "correlation": 0.95}),
    }
    rows = {}
    for metric in METRICS.values():
        sign = metric.sign
        for name, (n, shape) in settings.items():
            predictions, truth = population(rng, metric, **shape)
            true_scores = sign * score_predictions(predictions, truth, metric)[0].values.mean(0)
            found = []
            while len(found) < RUNS // 2:
                sample = rng.integers(POPULATION, size=n)
                try:
                    verdict = infer_winner(
                        score_predictions(predictions[sample], truth[sample], metric)[0]
                    )
                except selbias.InputError:
                    continue
                ends = sorted([sign * verdict.low, sign * verdict.high])
                found.append([*ends, true_scores[np.argmax(sign * verdict.means)]])
            rows[metric.name, name] = misses(*np.transpose(found))
    show("Metrics, with 20 models", rows)


def refitted(search, features, target, n_rows, seed):
    """The ends from rows, the winner's score on fresh rows, and the width from folds."""
    drawn = np.random.default_rng(seed).integers(len(target), size=n_rows + 20_000)
    rows, fresh = drawn[:n_rows], drawn[n_rows:]
    search = clone(search).fit(features[rows], target[rows])
    found = selbias.audit(search, features[rows], target[rows], workers=1)
    truth = get_scorer(search.scoring)(search, features[fresh], target[fresh])
    by_folds = selbias.audit(search)
    return found.low, found.high, truth, by_folds.high - by_folds.low


def refits(rng):
    """Five-fold grid searches. The truth is the refitted winner's score on 20,000 other rows."""
    settings = {"n_features": 8, "n_informative": 5, "flip_y": 0.05, "random_state": 0}
    two = datasets.make_classification(10 * POPULATION, weights=[0.7], **settings)
    three = datasets.make_classification(10 * POPULATION, n_classes=3, **settings)
    amounts = datasets.make_friedman1(10 * POPULATION, n_features=6, noise=2, random_state=0)
    trees = {"max_depth": [2, 4, 8], "min_samples_leaf": [1, 10]}
    neighbours = {"n_neighbors": [3, 9, 27], "weights": ["uniform", "distance"]}
    unsteady = SGDClassifier(max_iter=5, tol=None, random_state=0)
    rmse = "neg_root_mean_squared_error"
    searches = {
        ("AUC", "trees"): (DecisionTreeClassifier(random_state=0), trees, "roc_auc", two),
        ("AUC", "neighbours"): (
            KNeighborsClassifier(algorithm="brute"),
            neighbours,
            "roc_auc",
            two,
        ),
        ("macro-F1", "trees"): (DecisionTreeClassifier(random_state=0), trees, "f1_macro", three),
        ("macro-F1", "unsteady"): (unsteady, {"alpha": [1e-4, 1e-3, 1e-2]}, "f1_macro", three),
        ("RMSE", "trees"): (DecisionTreeRegressor(random_state=0), trees, rmse, amounts),
        ("RMSE", "ridge"): (Ridge(), {"alpha": np.logspace(-2, 2, 6)}, rmse, amounts),
    }
    rows = {}
    for name, (estimator, grid, scoring, data) in searches.items():
        search = GridSearchCV(estimator, grid, scoring=scoring)
        for n_rows in (150, 1000):
            seeds = rng.integers(2**32, size=REFITTED_RUNS)
            found = Parallel(-1)(delayed(refitted)(search, *data, n_rows, seed) for seed in seeds)
            low, high, truth, widths = np.transpose(found)
            ratio = {"width / folds'": (high - low).mean() / widths.mean()}
            rows[*name, n_rows] = misses(low, high, truth) | ratio
    show("Refitted searches", rows)


def leaderboard(features, target, grids):
    """Each candidate's prediction for the two thirds of a data set that it was not trained on."""
    features, trains = scale(features), np.arange(len(target)) % 3 == 0
    fitted = [
        clone(estimator).set_params(**parameters).fit(features[trains], target[trains])
        for estimator, grid in grids
        for parameters in ParameterGrid(grid)
    ]
    predictions = np.transpose([model.predict(features[~trains]) for model in fitted])
    return predictions, target[~trains, None]


def tables(rng):
    """Rows drawn with replacement from real tables, whose means are the truth."""
    trees = {"max_depth": [2, 4, 8], "min_samples_leaf": [1, 4, 12]}
    neighbours = {"n_neighbors": [1, 3, 7, 15, 31], "p": [1, 2]}
    classifiers = [
        (DecisionTreeClassifier(random_state=0), trees),
        (KNeighborsClassifier(), neighbours),
        (LogisticRegression(max_iter=1000), {"C": np.logspace(-3, 2, 6)}),
    ]
    regressors = [
        (DecisionTreeRegressor(random_state=0), trees),
        (KNeighborsRegressor(), neighbours),
        (Ridge(), {"alpha": np.logspace(-1, 3, 6)}),
    ]
    real = {
        "digits": np.equal(*leaderboard(*datasets.load_digits(return_X_y=True), classifiers)),
        "cancer": np.equal(
            *leaderboard(*datasets.load_breast_cancer(return_X_y=True), classifiers)
        ),
        "diabetes": -np.square(
            np.subtract(*leaderboard(*datasets.load_diabetes(return_X_y=True), regressors))
        ),
    }
    if folder := os.environ.get("SELBIAS_REFERENCE_DATA"):
        real["CIFAR-10"] = pd.read_csv(
            Path(folder, "cifar10_test_correct.csv"), index_col=0
        ).to_numpy()

    def resampled(table, n):
        table = table.astype(float)
        return lambda: (Scores(table[rng.integers(len(table), size=(BATCH, n))]), table.mean(0))

    rows = {(name, n): measure(resampled(real[name], n)) for name in real for n in (200, 1000)}
    show("Real tables", rows)


def covered(audits):
    """From audits of scores in which higher is better, each with its winner's true score."""
    return misses(*np.transpose([(each.low, each.high, truth) for each, truth in audits]))


def repeated_cross_validation(rng, n_rows, n_repeats, n_folds):
    """Nearest-mean classifiers on the first 1 to 6 features, of which 3 tell the classes apart.

    Returns records of their predictions, and each one's accuracy when it is fitted on all rows.
    """
    labels, shift = np.arange(n_rows) % 2, np.array([0.5, 0.4, 0.3, 0, 0, 0])
    features = rng.standard_normal((n_rows, 6)) + np.outer(2 * labels - 1, shift)

    def fit(rows):
        low, high = (features[rows[labels[rows] == label]].mean(axis=0) for label in (0, 1))
        weights = np.tri(6) * (high - low)
        return weights, weights @ (low + high) / 2

    records = []
    for repeat in range(n_repeats):
        for fold, test in enumerate(np.array_split(rng.permutation(n_rows), n_folds)):
            weights, cut = fit(np.setdiff1d(np.arange(n_rows), test))
            predicted = (features[test] @ weights.T > cut).astype(int)
            keys = np.broadcast_to([repeat, fold], (len(test), 2))
            records.append(np.column_stack([keys, test, labels[test], predicted]))
    weights, cut = fit(np.arange(n_rows))
    margins = np.array([weights @ shift - cut, weights @ shift + cut])
    truth = ndtr(margins / np.linalg.norm(weights, axis=1)).mean(axis=0)
    columns = ["repeat", "fold", "id", "y", *MODELS]
    return pd.DataFrame(np.concatenate(records), columns=columns), dict(
        zip(MODELS, truth, strict=True)
    )


def fold_layouts(predictions, n_folds):
    """Audits of one cross-validation, from each form in which its results may be saved."""
    right = predictions[MODELS].eq(predictions.y, axis=0)
    wide = right.groupby([predictions["repeat"], predictions.fold]).mean()
    records = wide.reset_index().melt(["repeat", "fold"], var_name="model")
    board = pd.DataFrame({"mean": wide.mean(), "sd": wide.std(), "se": wide.sem()})
    audit = partial(selbias.audit, metric="accuracy")
    single = partial(audit, board, rows="candidates", score="mean", folds=n_folds)
    return {
        "a row per fold": audit(wide, rows="folds", folds=n_folds),
        "records": audit(records, rows="records", folds=n_folds),
        "means with standard errors": single(se="se", examples=len(wide)),
        "means with sds": single(sd="sd"),
        "predictions": audit(predictions, truth="y", columns=MODELS),
        "splits taken as independent": audit(wide, rows="folds", folds=len(wide)),
    }


def folds(rng):
    """Repeated cross-validation on 200 rows. The truth is the winner's, refitted on all rows."""
    rows = {}
    for n_repeats, n_folds in [(10, 5), (3, 10)]:
        found = defaultdict(list)
        for _ in range(RUNS // 2):
            predictions, truth = repeated_cross_validation(rng, 200, n_repeats, n_folds)
            for layout, each in fold_layouts(predictions, n_folds).items():
                found[layout].append((each, truth[each.winner]))
        rows |= {(f"{n_repeats} x {n_folds}", name): covered(found[name]) for name in found}
    show("Repeated cross-validation", rows)


def forecast(n_rows, autocorrelation, seed):
    """Audits of a ridge search on a time series, and the winner's score in the long run."""
    rng, n_all = np.random.default_rng(seed), n_rows + POPULATION
    shocks = rng.standard_normal((n_all + 200, 4)) * np.sqrt(1 - autocorrelation**2)
    *features, errors = lfilter([1], [1, -autocorrelation], shocks, axis=0)[200:].T
    features = np.transpose(features)
    target = features @ [1, 0.5, 0] + errors
    search = GridSearchCV(
        Ridge(), {"alpha": [0.1, 10, 100]}, scoring="neg_mean_squared_error", cv=TimeSeriesSplit()
    )
    data = features[:n_rows], target[:n_rows]
    audit = partial(selbias.audit, search.fit(*data), workers=1)
    audits = {
        "blocks": audit(*data),
        "folds": selbias.audit(search),
        "rows taken as independent": audit(*data, group=np.arange(n_rows)),
    }
    return audits, search.score(features[n_rows:], target[n_rows:])


def time(rng):
    """`TimeSeriesSplit`, where the features and the errors are autocorrelated."""
    rows = {}
    for n_rows, autocorrelation in product([200, 1000], [0, 0.5, 0.9]):
        seeds = rng.integers(2**32, size=TIME_RUNS)
        found = Parallel(-1)(delayed(forecast)(n_rows, autocorrelation, seed) for seed in seeds)
        for name in found[0][0]:
            audits = [(each[name], truth) for each, truth in found]
            width = {"width": np.mean([each.high - each.low for each, _ in audits])}
            rows[n_rows, autocorrelation, name] = covered(audits) | width
    show("Time series", rows)


def unfinished(rng):
    """A race among 20 models on ten folds, which the worse half leaves after three."""
    found = defaultdict(list)
    for _ in range(RUNS // 2):
        truth = rng.uniform(0.78, 0.82, 20)
        wide = pd.DataFrame(rng.binomial(50, truth, (10, 20)) / 50)
        wide.loc[3:, wide[:3].mean().rank(method="first") <= 10] = np.nan
        summary = {".config": wide.columns, ".metric": "accuracy", "mean": wide.mean()}
        summary |= {"n": wide.count(), "std_err": wide.sem()}
        audits = {
            "a row per fold": selbias.audit(wide, rows="folds", metric="accuracy"),
            "tidymodels": selbias.audit(pd.DataFrame(summary)),
        }
        for layout, each in audits.items():
            found[layout].append((each, truth[each.winner]))
    show("Races", {layout: covered(audits) for layout, audits in found.items()})


def main():
    parts = {
        part.__name__: part
        for part in (kinds, hard, metrics, refits, tables, folds, time, unfinished)
    }
    for name in sys.argv[1:] or parts:
        parts[name](np.random.Generator(np.random.PCG64DXSM(1)))


if __name__ == "__main__":
    main()
