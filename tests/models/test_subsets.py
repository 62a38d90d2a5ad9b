from itertools import pairwise

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from mlxtend.feature_selection import ExhaustiveFeatureSelector, SequentialFeatureSelector
from numpy.testing import assert_allclose
from scipy import stats

from benchmarks._estimators import HoldOut
from selbias.models.least_squares import gram_of
from selbias.models.linear import LinearPopulation
from selbias.models.subsets import Grams, SubsetSearch, costs_of_subsets


def search_of(columns, n_train):
    grams = Grams(gram_of(columns[:, :n_train]), gram_of(columns[:, n_train:]))
    return SubsetSearch(grams, np.random.default_rng(1), threshold=0.25)


def members(mask):
    return set(np.flatnonzero(mask))


class Plainly:
    """Each strategy on one run's rows, with a fresh fit for every subset."""

    def __init__(self, rows, n_train):
        self.train, self.validation = rows[:n_train], rows[n_train:]
        self.variables = set(range(rows.shape[1] - 2))

    def cost(self, subset):
        used = [0, *(j + 1 for j in subset)]
        coefficients = np.linalg.lstsq(self.train[:, used], self.train[:, -1])[0]
        return np.sum((self.validation[:, -1] - self.validation[:, used] @ coefficients) ** 2)

    def greedy(self, start):
        subset = start
        while True:
            steps = [subset ^ {j} for j in self.variables - (subset ^ start)]
            if (best := min([subset, *steps], key=self.cost)) == subset:
                return subset
            subset = best

    def sequential(self, turns):
        subset = set()
        for j in np.argsort(turns):
            subset = min(subset, subset | {j}, key=self.cost)
        return subset

    def p_values(self):
        x, y = self.train[:, :-1], self.train[:, -1]
        coefficients, squares, *_ = np.linalg.lstsq(x, y)
        freedom = len(x) - x.shape[1]
        errors = np.sqrt(np.diag(np.linalg.inv(x.T @ x)) * squares / freedom)
        return 2 * stats.t.sf(np.abs(coefficients / errors), freedom)[1:]


@given(
    n_variables=st.integers(1, 6),
    spare=st.integers(2, 20),
    n_validation=st.integers(1, 20),
    correlation=st.floats(-0.95, 0.95),
    seed=st.integers(0, 99),
)
def test_strategies_match_plain_loops(n_variables, spare, n_validation, correlation, seed):
    rng, n_train = np.random.default_rng(seed), n_variables + spare
    columns = LinearPopulation.of(n_variables, 1, 1, 1, correlation).draw(
        rng, n_train + n_validation, 4
    )
    search, turns = search_of(columns, n_train), np.random.default_rng(1).random((n_variables, 4))
    found = [search.marginal(), search.sequential(), search.forward(), search.backward()]
    found += [search.significant(), search.exhaustive()]
    for run, rows in enumerate(columns.T):
        plain = Plainly(rows, n_train)
        subsets = [{j for j in plain.variables if bits >> j & 1} for bits in range(2**n_variables)]
        assert [members(masks[:, run]) for masks in found] == [
            {j for j in plain.variables if plain.cost({j}) < plain.cost(set())},
            plain.sequential(turns[:, run]),
            plain.greedy(set()),
            plain.greedy(plain.variables),
            members(plain.p_values() < 0.25),
            min(subsets, key=plain.cost),
        ]


def test_long_walks_among_correlated_variables_stay_accurate(rng):
    columns = LinearPopulation.of(25, 12, 100, 0.2, 0.999).draw(rng, 70, 2)
    search = search_of(columns, 30)
    for run, rows in enumerate(columns.T):
        plain = Plainly(rows, 30)
        assert members(search.forward()[:, run]) == plain.greedy(set())
        assert members(search.backward()[:, run]) == plain.greedy(plain.variables)


def test_single_precision_chooses_as_double_at_the_edge_of_its_use(rng):
    population = LinearPopulation.of(10, 3, 0.36, 0.35, 0.95)
    assert population.dtype_for(21, 25) == np.float32
    columns = population.draw(rng, 46, 1000)
    single, double = (search_of(each, 21) for each in (columns.astype(np.float32), columns))
    for name in "marginal", "sequential", "forward", "backward", "significant", "exhaustive":
        differ = getattr(single, name)() != getattr(double, name)()
        assert differ.any(axis=0).mean() <= 0.005, name
    assert_allclose(single.fits.squares, double.fits.squares, rtol=1e-3)


def test_the_intercept_alone_can_win(rng):
    search = search_of(LinearPopulation.of(2, 0, 0, 1, 0).draw(rng, 20, 100), 10)
    for masks in (search.forward(), search.backward(), search.exhaustive()):
        assert (~masks.any(axis=0)).any()


def test_exhaustive_search_does_not_depend_on_how_runs_are_grouped(rng):
    columns = LinearPopulation.of(15, 3, 0.5, 1, 0).draw(rng, 60, 5)
    alone = [search_of(columns[..., [run]], 40).exhaustive() for run in range(5)]
    assert (search_of(columns, 40).exhaustive() == np.hstack(alone)).all()


def test_searches_match_mlxtend(rng):
    columns = LinearPopulation.of(5, 3, 1, 1, 0.5).draw(rng, 45, 3)
    search, model = search_of(columns, 30), HoldOut(30)
    options = {"scoring": HoldOut.score, "cv": 0}
    for run, rows in enumerate(columns.T):
        x, y = rows[:, 1:-1], rows[:, -1]
        best = ExhaustiveFeatureSelector(model, 1, 5, False, **options).fit(x, y).best_idx_
        assert members(search.exhaustive()[:, run]) == set(best)
        for forward, masks in [(True, search.forward()), (False, search.backward())]:
            selector = SequentialFeatureSelector(model, (1, 5), forward, **options)
            path = list(selector.fit(x, y).subsets_.values())
            stops = [now for now, then in pairwise(path) if then["avg_score"] <= now["avg_score"]]
            assert members(masks[:, run]) == set([*stops, path[-1]][0]["feature_idx"])


def test_hitters_as_in_an_introduction_to_statistical_learning(reference_data):
    table = pd.get_dummies(
        pd.read_csv(reference_data / "islr_hitters.csv").dropna(), drop_first=True
    )
    table["Salary"] = table.pop("Salary")
    gram = table.astype(float).cov().to_numpy()[..., None]
    costs = costs_of_subsets(gram, gram)[:, 0]
    sizes = np.bitwise_count(np.arange(len(costs)))
    r_squared = [1 - costs[sizes == size].min() / costs[0] for size in (1, 6, 7, 19)]
    assert_allclose(r_squared, [0.3214501, 0.5087146, 0.5141227, 0.5461159], atol=5e-8)
    subset = 0
    for name in ["CRBI", "Hits", "PutOuts", "Division_W", "AtBat", "Walks", "CWalks"]:
        best = costs[subset | 1 << np.arange(19)].argmin()
        assert table.columns[best] == name
        subset |= 1 << best
