"""The tuning experiment against plain scikit-learn on the same rows and folds."""

import operator
import os
import subprocess
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.stats
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import make_scorer, matthews_corrcoef
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    RandomizedSearchCV,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
    check_cv,
)
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import selbias
from selbias import Tuning
from selbias.experiments.tuning import learners
from tests.agreement import row
from tests.toys import assert_same, write

CANCER, WINE, DIABETES = (
    load(return_X_y=True) for load in (load_breast_cancer, load_wine, load_diabetes)
)
FRAME = pd.DataFrame(CANCER[0][:, :3], columns=list("abc")).assign(
    size=pd.qcut(CANCER[0][:, 20], 3, labels=list("sml")).astype(str)
)
WORDS = np.array(["malignant", "benign"])[CANCER[1]]
COUNTS = range(1, 16, 2)


@pytest.fixture(autouse=True)
def _one_thread():
    """As in a study. On a busy machine, OpenMP's threads would wait for each other."""
    with threadpool_limits(1):
        yield


def scaled(*steps):
    return make_pipeline(StandardScaler(), *steps)


def ridge(**options):
    return GridSearchCV(Ridge(), {"alpha": [0.01, 1]}, **options)


def tree(**options):
    return GridSearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": [1, 3]}, **options)


def rows_of(x, rows):
    return x.iloc[rows] if hasattr(x, "iloc") else x[rows]


def plainly(search, x, y, n_rows, seed):
    """The best score, the winner, the truth and the nested score, with a search for each."""
    order = np.random.default_rng(seed).permutation(len(y))
    drawn, left = order[:n_rows], order[n_rows:]
    x_drawn, y_drawn = rows_of(x, drawn), y[drawn]
    splitter = check_cv(search.cv, y_drawn, classifier=sklearn.base.is_classifier(search))
    splits = list(splitter.split(x_drawn, y_drawn))
    nested = []
    for outer, (train, test) in enumerate(splits):
        inner = [
            (np.flatnonzero(np.isin(train, a)), np.flatnonzero(np.isin(train, b)))
            for number, (a, b) in enumerate(splits)
            if number != outer
        ]
        cv = inner if len(splits) > 2 else search.cv
        chosen = clone(search).set_params(cv=cv).fit(rows_of(x_drawn, train), y_drawn[train])
        nested.append(chosen.score(rows_of(x_drawn, test), y_drawn[test]))
    fitted = clone(search).fit(x_drawn, y_drawn)
    return fitted, fitted.score(rows_of(x, left), y[left]), np.mean(nested), (x_drawn, y_drawn)


def assert_equals_scikit_learn(experiment, search, x, y, seed=0):
    fitted, truth, nested, drawn = plainly(search, x, y, experiment.n_rows, seed)
    ours = experiment.simulate_one(np.random.default_rng(seed))
    told = experiment.explain(np.random.default_rng(seed), 1, 0)["scores"].table
    np.testing.assert_allclose(told["estimate"], fitted.cv_results_["mean_test_score"], rtol=1e-9)
    assert list(np.flatnonzero(told["winner"])) == [fitted.best_index_]
    found = ours["estimate"]["best_score"], ours["truth"], ours["estimate"]["nested"]
    assert found == pytest.approx((fitted.best_score_, truth, nested), rel=1e-9)
    assert ours["optimism"]["nested"] == pytest.approx(nested - truth, abs=1e-9)
    assert ours["squared_error"]["nested"] == pytest.approx((nested - truth) ** 2, abs=1e-9)
    audit = selbias.audit(fitted, *drawn)
    assert ours["estimate"]["audit"] == pytest.approx(audit.estimate, rel=1e-6)
    assert ours["covered"] == (audit.low <= truth <= audit.high)


@settings(max_examples=3)
@given(st.sampled_from(["breast-cancer", "wine", "diabetes"]), st.integers(40, 140), st.integers(0))
def test_the_default_search_is_scikit_learns_scaler_and_neighbours(name, n_rows, seed):
    x, y = {"breast-cancer": CANCER, "wine": WINE, "diabetes": DIABETES}[name]
    search = GridSearchCV(
        scaled(KNeighborsClassifier()), {"kneighborsclassifier__n_neighbors": COUNTS}
    )
    if name == "diabetes":
        grid = {"kneighborsregressor__n_neighbors": COUNTS}
        search = GridSearchCV(scaled(KNeighborsRegressor()), grid, scoring="neg_mean_squared_error")
    assert_equals_scikit_learn(Tuning(data=name, n_rows=n_rows), search, x, y, seed)


@pytest.mark.parametrize("classes", [True, False])
@given(seed=st.integers(0))
def test_neighbours_agree_with_scikit_learn_whatever_the_scales(classes, seed):
    rng = np.random.default_rng(seed)
    x = np.c_[rng.normal(size=(60, 3)) * [1e-6, 1, 1e6] + [0, 1e6, 0], np.full(60, 0.1)]
    y = rng.integers(4, size=40)
    near = y[learners.nearest(x[:40], x[40:], 6)]
    ours = (learners.vote if classes else learners.average)(near, np.array([2, 6]))
    kind = KNeighborsClassifier if classes else KNeighborsRegressor
    theirs = [scaled(kind(k)).fit(x[:40], y).predict(x[40:]) for k in (2, 6)]
    np.testing.assert_allclose(ours, theirs)


ENCODER = make_column_transformer((OneHotEncoder(), ["size"]), remainder=StandardScaler())
GRIDS = [{"model": [LogisticRegression()], "model__C": [0.01, 1]}, {"model": [SVC()]}]
BOOSTING = GradientBoostingRegressor(n_estimators=5, random_state=0)
MIDDLE = scaled(PCA(), LogisticRegression()), {"pca__n_components": [1, 4]}
SEARCHES = {
    "text, and a list of grids": (
        GridSearchCV(Pipeline([("encode", ENCODER), ("model", SVC())]), GRIDS, cv=3),
        (FRAME, WORDS),
    ),
    "a middle step, by AUC": (GridSearchCV(*MIDDLE, scoring="roc_auc", cv=3), CANCER),
    "log loss": (GridSearchCV(*MIDDLE, scoring="neg_log_loss", cv=3), WINE),
    "boosting": (GridSearchCV(BOOSTING, {"max_depth": [1, 2]}, cv=3), DIABETES),
    "a scorer that the audit lacks": (tree(scoring=make_scorer(matthews_corrcoef)), CANCER),
    "a scorer that looks inside": (
        GridSearchCV(*MIDDLE, scoring=lambda model, x, y: -model[1].transform(x).std(), cv=3),
        CANCER,
    ),
    "a score of the model's own": (GridSearchCV(PoissonRegressor(), {"alpha": [0.1, 1]}), DIABETES),
    "repeated folds": (
        tree(cv=RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=1)),
        WINE,
    ),
    "shuffled splits": (ridge(cv=ShuffleSplit(4, test_size=0.3, random_state=1)), DIABETES),
    "two folds": (ridge(cv=2, scoring="neg_mean_absolute_error"), DIABETES),
    "a random search": (
        RandomizedSearchCV(Ridge(), {"alpha": scipy.stats.expon()}, n_iter=3, random_state=1),
        DIABETES,
    ),
}


@pytest.mark.parametrize(("search", "data"), SEARCHES.values(), ids=SEARCHES)
def test_a_users_search_gives_scikit_learns_numbers(search, data):
    assert_equals_scikit_learn(Tuning(search=search, data=data, n_rows=60), search, *data)


def test_a_precomputed_kernel_gives_the_numbers_of_its_features():
    x = StandardScaler().fit_transform(CANCER[0])
    kernel, plain = (
        Tuning(search=GridSearchCV(SVC(kernel=name), {"C": [0.01, 1]}), data=(data, CANCER[1]))
        for name, data in (("precomputed", x @ x.T), ("linear", x))
    )
    assert kernel.simulate_one(np.random.default_rng(0)) == plain.simulate_one(
        np.random.default_rng(0)
    )


def with_global(k):
    return eval("lambda x: [row[:K] for row in x]", {"K": k})


@pytest.mark.parametrize(
    "make",
    [
        with_global,
        lambda k: lambda x, *, k=k: x,
        lambda k: [k].count,
        operator.itemgetter,
        np.random.RandomState,
        lambda k: (np.sin, np.cos)[k],
        lambda k: (lambda module: lambda x: module)((np, pd)[k]),
        lambda k: scipy.stats.rv_discrete(values=([k], [1]))(),
        lambda k: scipy.sparse.eye(3, k=k),
    ],
)
def test_a_searchs_name_follows_from_all_that_it_holds(make):
    names = [str(Tuning(search=GridSearchCV(Ridge(), {"x": [make(k)]})).search) for k in (0, 1, 0)]
    assert names[0] == names[2] != names[1]


def test_a_typed_search_is_found_from_where_it_is_typed(command):
    write("my.py", "from sklearn import linear_model, model_selection\n")
    with Path("my.py").open("a") as file:
        file.write("search = model_selection.GridSearchCV(linear_model.Ridge(), {'alpha': [1]})")
    write("sub/study.toml", 'experiment = "tuning"\nruns = 1')
    assert "search=my.search-" in command("run sub/study.toml search=my.py:search --no-figures")[1]


def test_of_several_scorers_the_one_that_refits_decides():
    both, one = tree(scoring=["accuracy", "f1"], refit="f1"), tree(scoring="f1")
    outcomes = [Tuning(search=each).simulate_one(np.random.default_rng(0)) for each in (both, one)]
    assert outcomes[0] == outcomes[1]


def test_the_fits_are_shared():
    fitted = []

    class Counted(Ridge):
        def fit(self, x, y):
            fitted.append(len(y))
            return super().fit(x, y)

    search = GridSearchCV(Counted(), {"alpha": [1, 2, 3]})
    Tuning(search=search, data="diabetes").simulate_one(np.random.default_rng(0))
    pairs = len(list(combinations(range(5), 2)))
    assert pd.Series(fitted).value_counts().to_dict() == {60: 3 * pairs, 80: 3 * 5 + 5, 100: 1}


def test_a_scaler_and_an_svc_agree_with_a_plain_loop_of_300_runs():
    search = GridSearchCV(scaled(SVC()), {"svc__C": [1, 10, 100], "svc__gamma": [0.001, 0.01, 0.1]})
    result = selbias.run(Tuning(search=search, n_rows=50), runs=40, workers=1)
    for (outcome, level), (mean, error) in {
        ("estimate", "best_score"): (0.9579, 0.0016),
        ("truth", "overall"): (0.9394, 0.0011),
        ("estimate", "nested"): (0.9347, 0.0020),
        ("estimate", "audit"): (0.9394, 0.0019),
    }.items():
        ours = row(result, outcome, level)
        assert abs(ours.mean - mean) < 4 * np.hypot(ours.mcse, error)


def test_with_shuffled_labels_nothing_is_learned_and_only_the_best_score_flatters():
    x = np.random.default_rng(0).normal(size=(2000, 3))
    experiment = Tuning(data=(x, x[:, 0] > np.median(x[:, 0])), n_rows=40, shuffle_labels=True)
    result = selbias.run(experiment, runs=300, workers=1)
    truth, covered = row(result, "truth"), row(result, "covered")
    flattery = row(result, "optimism", "best_score")
    assert abs(truth.mean - 0.5) < 4 * truth.mcse + 0.001  # The rows left lean the other way.
    assert flattery.mean > 0.05 + 4 * flattery.mcse
    assert row(result, "optimism", "nested").mean < flattery.mean / 2
    assert covered.high > 0.93
    assert "describe this data set" in repr(result)


@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
def test_whole_groups_are_drawn_split_and_left(cv):
    """Each group has its own label and place, so only a leak could beat chance."""
    groups = np.arange(60).repeat(np.arange(60) % 5 + 2)
    rng = np.random.default_rng(0)
    data = rng.normal(size=(60, 2))[groups], (np.arange(60) % 2)[groups]
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1]}, cv=cv)
    whole, leaky = (
        selbias.run(Tuning(search=each, data=data, groups=labels), runs=10, workers=1).wide()
        for each, labels in ((search, groups.astype(str)), (clone(search).set_params(cv=3), None))
    )
    scores = ["truth", "estimate[best_score]", "estimate[nested]"]
    assert whole[scores].max(axis=None) < 0.7 < leaky[scores].min(axis=None)


def test_workers_take_all_randomness_from_the_run_and_follow_scikit_learns_configuration(
    eager_workers, caplog
):
    def jitter_by_name(frame):
        Path(f"process-{os.getpid()}").touch()
        return frame[["a", "b"]] + np.random.normal(size=(len(frame), 2))  # noqa: NPY002

    steps = scaled(FunctionTransformer(jitter_by_name), SVC())
    choices = {
        "svc": [DecisionTreeClassifier(splitter="random")],
        "svc__min_samples_leaf": scipy.stats.randint(1, 9),
    }
    unseeded = RandomizedSearchCV(steps, choices, n_iter=2, cv=KFold(2, shuffle=True))
    experiment = Tuning(search=unseeded, data=(FRAME[["a", "b", "c"]], WORDS))

    def study(workers):
        with sklearn.config_context(transform_output="pandas"):
            sweep = {"n_rows": [30, 40]}
            return selbias.run(experiment, sweep=sweep, runs=2, workers=workers, keep_runs=True)

    before = np.random.get_state()[1].copy()  # noqa: NPY002
    here, on_workers = study(1), study(2)
    assert len(list(Path().glob("process-*"))) > 1
    assert_same(here, on_workers)
    assert on_workers.log.empty
    assert here.runs.truth.nunique() > 1
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002
    assert not caplog.text


def test_different_searches_and_data_have_their_own_folders_and_the_same_ones_resume(caplog):
    def folder(alphas=range(1, 900), scale=lambda x: x, y=DIABETES[1], **options):
        pipeline = make_pipeline(FunctionTransformer(scale), Ridge())
        search = RandomizedSearchCV(pipeline, {"ridge__alpha": list(alphas)}, n_iter=1, cv=2)
        given = {"search": search, "data": (DIABETES[0], y)}
        options |= {"runs": 2, "out": True, "figures": False, "workers": 1}
        return selbias.run("tuning", parameters=given, **options).folder

    caplog.set_level("INFO")
    hidden, other_y = [*range(1, 450), 0.5, *range(451, 900)], np.r_[DIABETES[1][:-1], 0]
    folders = [folder(), folder(hidden), folder(scale=lambda x: 2 * x), folder(y=other_y), folder()]
    assert len(set(folders)) == 4
    assert "Reused" not in caplog.text
    folder(resume=True)
    assert "Reused 2" in caplog.text


SEARCH_FILE = """\
    import scipy.stats
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import RandomizedSearchCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer
    numbers = FunctionTransformer(lambda frame: frame[sorted({"a", "b"})] / 10)
    choices = {"logisticregression__C": scipy.stats.loguniform(0.1, 10)}
    pipeline = make_pipeline(numbers, LogisticRegression())
    search = RandomizedSearchCV(pipeline, choices, n_iter=2, cv=2)
    """


def test_the_command_takes_a_search_and_a_file_and_resumes_in_another_process(command):
    write("my.py", SEARCH_FILE)
    FRAME.assign(y=WORDS).to_csv("d.csv")
    line = "run tuning search=my.py:search data=d.csv target=y n_rows=30,100 --runs 3 --no-figures"
    assert "2 cells of 3 runs" in command(line)[1]
    again = [sys.executable, "-m", "selbias", *line.split(), "--resume"]
    assert "Reused 6" in subprocess.run(again, capture_output=True, text=True).stderr
    assert len(list(Path("results").glob("tuning*"))) == 1


@pytest.mark.parametrize(
    "save",
    [
        lambda frame: frame.to_csv("d.csv"),
        lambda frame: frame.to_csv("d.csv", index=False, sep=";", decimal=","),
        lambda frame: Path("d.csv").write_text(f"My data\n\n{frame.to_csv(index=False)}\n\n"),
    ],
)
def test_a_file_as_people_save_it_gives_the_numbers_of_its_frame(save):
    frame = FRAME.assign(Diagnosis=WORDS, patient=np.arange(len(WORDS)) // 3)
    save(frame)
    outcomes = [
        Tuning(**given).simulate_one(np.random.default_rng(0))
        for given in (
            {"data": "d.csv", "target": "diagnosis", "groups": "patient"},
            {"data": frame, "target": "Diagnosis", "groups": "patient"},
            {"data": (FRAME, WORDS), "groups": frame.patient},
        )
    ]
    assert outcomes[0] == outcomes[1] == outcomes[2]


def test_an_edited_file_is_read_again():
    for modified, n_rows in enumerate([60, 50]):
        FRAME[:n_rows].to_csv("d.csv")
        os.utime("d.csv", (modified, modified))
        with pytest.raises(selbias.InputError, match=f"of the {n_rows} rows"):
            Tuning.parse({"data": "d.csv", "target": "size"})


def test_listing_the_experiments_loads_neither_scikit_learn_nor_pandas():
    code = "import sys, selbias.experiments; print({'sklearn', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_task_is_the_users_to_say():
    ratings = WINE[0], WINE[1] * 1.0
    for task, words in ((None, "accuracy"), ("regression", "squared error")):
        assert words in repr(selbias.run(Tuning(data=ratings, task=task), runs=2))


@pytest.mark.filterwarnings("ignore")
def test_a_draw_that_cannot_be_fitted_is_a_failed_run_and_is_logged():
    rare = CANCER[0][:, :2], np.arange(569) % 10 == 0
    search = GridSearchCV(SVC(), {"C": [1]}, cv=KFold(3))
    result = selbias.run(Tuning(search=search, data=rare, n_rows=24), runs=40, workers=1)
    errors = result.log.query("kind == 'error'")
    assert 0 < row(result, "truth").failed == errors["count"].sum() < 40
    assert errors.message.str.contains("class").all()


def test_a_candidate_that_fails_cannot_win_and_is_logged():
    search = GridSearchCV(Ridge(), {"alpha": [-1, 1]}, cv=3)
    with pytest.warns(RuntimeWarning, match="A candidate failed"):
        result = selbias.run(Tuning(search=search, data="diabetes"), runs=2)
    assert not result.summary.failed.any()
    assert "alpha" in result.log.message[0]


UNSEEN = GridSearchCV(make_pipeline(OneHotEncoder(), SVC()), {"svc__C": [1]}, cv=2)
UNIQUE = np.where(np.arange(569) % 40 == 0, np.arange(569), 0)[:, None]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_rows": 540}, "30 must be left.*at most 539"),
        ({"search": ridge(cv=TimeSeriesSplit())}, "splits by time.*selbias.audit"),
        ({"search": ridge(cv=[([0], [1])])}, "give the search a splitter"),
        ({"search": tree(cv=KFold()), "groups": np.arange(569) // 3}, "GroupKFold"),
        ({"search": tree(), "data": (FRAME, WORDS)}, "fails on its first 5 draws.*string"),
        ({"search": tree(refit=lambda results: 0)}, "no best score"),
        ({"search": tree(), "task": "regression"}, "leave it out"),
        ({"search": Ridge()}, "GridSearchCV or a RandomizedSearchCV"),
        ({"search": "svm"}, "FILE.py:name"),
        ({"data": "cancer"}, "Did you mean 'breast-cancer'"),
        ({"data": "nowhere.csv", "target": "y"}, "no file"),
        ({"data": FRAME}, "target=COLUMN: one of a, b, c, size"),
        ({"data": FRAME, "target": "sise"}, "Did you mean 'size'"),
        ({"data": FRAME.mask(FRAME == "s"), "target": "size"}, "target is missing in 190 rows"),
        ({"data": (FRAME.assign(a=np.nan), WORDS)}, "'a' has a gap.*pipeline"),
        ({"data": (FRAME, WORDS[1:])}, "one entry for each row"),
        (
            {"data": (FRAME, np.c_[WORDS, WORDS])},
            r"shape \(569, 2\). Give one value for each row.$",
        ),
        ({"search": UNSEEN, "data": (UNIQUE, WORDS)}, "first 5 draws.*unknown categories"),
        ({"target": "y"}, "has its own target"),
    ],
)
def test_what_cannot_work_is_refused_with_a_remedy(parameters, message):
    with pytest.raises(selbias.InputError, match=f"(?s){message}"):
        selbias.run("tuning", parameters=parameters)


def test_a_replay_shows_each_candidate_and_the_winners_truth():
    runs = selbias.run("tuning", runs=4, keep_runs=True).runs
    story = selbias.replay("tuning", run=3)
    assert "n_neighbors" in repr(story)
    (axes,) = story.plot()[0].axes
    assert [label.get_text() for label in axes.get_xticklabels()] == list(map(str, COUNTS))
    drawn = {each.get_gid(): each for each in axes.collections}
    heights = [
        path.vertices[:, 1].max() for path in drawn["bars:the winner, on estimate"].get_paths()
    ]
    assert heights == [runs["estimate[best_score]"][3]]
    truths = [segment[0, 1] for segment in drawn["value:truth"].get_segments() if segment.size]
    assert truths == [runs.truth[3]]


def test_the_estimates_can_be_compared_run_by_run():
    result = selbias.run(
        "tuning", parameters={"data": "digits", "n_rows": 50}, runs=40, keep_runs=True
    )
    paired = result.compare("optimism", baseline="nested").set_index("level")
    differences = result.runs["estimate[best_score]"] - result.runs["estimate[nested]"]
    expected = differences.mean(), differences.sem()
    assert tuple(paired.loc["best_score", ["mean", "mcse"]]) == pytest.approx(expected)
    assert result.log.empty


def test_trying_a_cell_out_leaves_it_unchanged():
    tried = Tuning()
    tried._try_out()
    assert tried == Tuning()
