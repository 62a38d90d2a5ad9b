import numpy as np
import pandas as pd
import pytest
import scipy
from numpy.polynomial import Legendre
from numpy.polynomial.legendre import leggauss

import selbias
from selbias import InputError, Polynomial
from selbias.experiments import polynomial
from tests.agreement import agrees, assert_matches_theory, plain_numpy, told

# Means and their MCSE from an independent implementation.
REFERENCE = {
    "validation": {
        "train": (0.0651779, 5.7e-05),
        "validation": (0.101835, 5e-05),
        "test": (0.125643, 6.8e-05),
        "truth": (0.125652, 3.5e-05),
        "optimism": (0.0238171, 5.6e-05),
        "regret": (0.0117767, 3e-05),
        "degree": (5.01313, 0.002),
    },
    "train": {
        "train": (0.0300571, 2.8e-05),
        "validation": (0.153533, 0.00012),
        "truth": (0.153584, 5e-05),
        "optimism": (0.123527, 5.8e-05),
        "regret": (0.0397177, 4.4e-05),
    },
}


@pytest.mark.parametrize("select_on", REFERENCE)
def test_against_an_independent_implementation_and_theory(select_on):
    result = selbias.run(Polynomial(select_on=select_on), runs=300_000, workers=1)
    for outcome, reference in REFERENCE[select_on].items():
        assert agrees(result, outcome, *reference), outcome
    assert not agrees(result, "validation", *REFERENCE["validation"]["test"])
    assert_matches_theory(result)


@pytest.mark.parametrize(
    "settings",
    [
        {"function": "step", "min_degree": 4, "max_degree": 4},
        {"function": "runge", "n_train": 60, "max_degree": 25, "noise": 0.1},
    ],
)
def test_other_curves_match_theory(settings):
    assert_matches_theory(selbias.run(Polynomial(**settings), runs=20_000, workers=1))


@pytest.mark.parametrize(
    ("design", "n_train", "rounding"),
    [("grid", 15, 1e-5), ("grid", 9, 1e-7), ("random", 30, 1e-5), ("random", 15, 1e-7)],
    ids=["grid-single", "grid-double", "random-single", "random-double"],
)
@pytest.mark.parametrize("select_on", ["train", "validation", "test"])
@pytest.mark.parametrize("metric", ["mse", "log_likelihood"])
def test_a_run_equals_a_plain_loop_on_its_points(design, n_train, rounding, select_on, metric):
    settings = {"design": design, "n_train": n_train, "select_on": select_on, "metric": metric}
    ours, tables = told(Polynomial(min_degree=1, max_degree=6, n_test=7, **settings), 8, 5)
    sets = dict(list(tables["points"].groupby("series")))
    assert {name: len(points) for name, points in sets.items()} == {
        "train": n_train,
        "validation": 10,
        "test": 7,
    }
    assert np.allclose(sets["train"].x, np.linspace(0, 1, n_train)) == (design == "grid")
    nodes, weights = leggauss(30)
    nodes = (nodes + 1) / 2
    scores, likelihoods = {}, []
    for degree in range(1, 7):
        fit = Legendre.fit(sets["train"].x, sets["train"].y, degree)
        mse = pd.Series({name: np.mean((fit(part.x) - part.y) ** 2) for name, part in sets.items()})
        mse["truth"] = 0.09 + weights @ (fit(nodes) - np.sin(2 * np.pi * nodes)) ** 2 / 2
        likelihood = -(np.log(2 * np.pi * mse.train) + mse / mse.train) / 2
        scores[degree] = mse if metric == "mse" else likelihood
        likelihoods.append(likelihood.train)
        drawn = tables["curves"][tables["curves"].series == f"degree {degree}"]
        np.testing.assert_allclose(drawn.y, fit(drawn.x), atol=1e-7)

    def close(expected):
        return pytest.approx(expected, rel=10 * rounding, abs=rounding)

    scores = pd.DataFrame(scores).T
    costs = scores if metric == "mse" else -scores
    degree = costs[select_on].idxmin()
    cost = costs.loc[degree]
    expected = {**scores.loc[degree], "degree": degree, "regret": cost.truth - costs.truth.min()}
    expected |= {"gap": cost.test - cost[select_on], "optimism": cost.truth - cost[select_on]}
    assert {name: ours[name] for name in expected} == close(expected)
    for name in "train", "validation", "truth":
        assert ours[f"{name}_by_degree"] == close(scores[name].to_dict())
    shown = tables["scores"].set_index("degree")
    assert shown[scores.columns].to_numpy() == close(scores.to_numpy())
    assert list(shown.log_likelihood) == close(likelihoods)
    assert list(shown.index[shown.winner]) == [degree]


@pytest.mark.parametrize("design", ["grid", "random"])
def test_a_fit_through_every_point_has_no_error_and_an_infinite_likelihood(design):
    outcomes, tables = told(Polynomial(n_train=10, design=design), 4, 0)
    assert outcomes["train_by_degree"][9] == 0 < outcomes["train_by_degree"][8]
    assert Polynomial(n_train=10).exact()["train_by_degree"][9] == 0
    assert list(np.isposinf(tables["scores"].log_likelihood)) == [False] * 9 + [True]


@pytest.mark.parametrize(
    ("settings", "constants"),
    [
        ({"select_on": "train", "design": "random"}, {"degree": 9}),
        ({"select_on": "test", "metric": "log_likelihood"}, {"gap": 0}),
        ({"min_degree": 9, "design": "random"}, {"degree": 9, "regret": 0}),
    ],
)
def test_what_cannot_vary_is_known_exactly(settings, constants, rng):
    experiment = Polynomial(**settings)
    outcomes = experiment.simulate(rng, 100)
    assert experiment.exact() == constants
    assert all((outcomes[name] == value).all() for name, value in constants.items())
    assert not constants.keys() & set(experiment.heavy_tailed())


@pytest.mark.parametrize(
    ("settings", "wild", "spared"),
    [
        ({}, [], []),
        ({"design": "random", "n_train": 1, "max_degree": 0}, [], []),
        ({"design": "random", "n_train": 211}, [], []),
        ({"design": "random", "n_train": 210}, [9], ["validation"]),
        ({"design": "random", "n_train": 210, "select_on": "test"}, [9], ["test", "gap"]),
        ({"design": "random", "min_degree": 8}, [8, 9], []),
        ({"metric": "log_likelihood", "n_train": 19}, [], []),
        ({"metric": "log_likelihood", "n_train": 17}, [8, 9], ["validation"]),
    ],
)
def test_heavy_tails_are_declared_as_the_manual_says(settings, wild, spared):
    winner = {"validation", "test", "gap", "truth", "optimism", "regret"} if wild else set()
    curves = {(f"{name}_by_degree", degree) for name in ("validation", "truth") for degree in wild}
    assert set(Polynomial(**settings).heavy_tailed()) == (winner - set(spared)) | curves


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"min_degree": 10}, "min_degree=10 exceeds max_degree=9"),
        ({"n_train": 9}, "needs 10 training points"),
        ({"n_train": 10, "metric": "log_likelihood"}, "needs 11 training points for a likelihood"),
        ({"noise": 0, "metric": "log_likelihood"}, "likelihood is infinite"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Polynomial.parse(settings)


@pytest.mark.parametrize("select_on", ["train", "validation"])
def test_rounding_noise_does_not_break_a_tie(select_on, rng):
    experiment = Polynomial(
        function="cubic", noise=0, select_on=select_on, design="random", n_train=40
    )
    assert set(experiment.simulate(rng, 500)["degree"]) == {3}


def test_on_the_training_set_the_highest_degree_wins_however_little_it_adds(rng):
    """The step is odd about its middle, so degree 2 fits only noise."""
    settings = {"function": "step", "n_train": 100, "max_degree": 2, "select_on": "train"}
    noisy, noiseless = Polynomial(noise=1e-3, **settings), Polynomial(noise=0, **settings)
    assert set(noisy.simulate(rng, 2000)["degree"]) == {noisy.exact()["degree"]} == {2}
    assert set(noiseless.simulate(rng, 4)["degree"]) == {1}
    assert "degree" not in noiseless.exact()


def test_the_story_names_the_winning_degree(rng):
    steps = Polynomial(min_degree=2, select_on="train").explain(rng, 4, 0)
    assert steps["winner"].text.startswith("Degree 9 is best on train")
    assert Polynomial().outcome_steps() == {"degree": 1}


@pytest.mark.parametrize(("select_on", "alike"), [("validation", True), ("train", False)])
def test_a_run_is_the_plain_numpy_that_its_module_opens_with(select_on, alike, rng):
    plain = [plain_numpy(polynomial, rng=rng).gap for _ in range(200)]
    ours = Polynomial(select_on=select_on).simulate(rng, 10_000)["gap"]
    assert (scipy.stats.ks_2samp(plain, ours).pvalue > 1e-4) == alike
