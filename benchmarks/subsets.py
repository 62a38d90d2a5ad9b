"""Forward and exhaustive selection, against a solve per subset, mlxtend and updates in Numba."""

from functools import partial
from itertools import combinations

import numba
import numpy as np
from mlxtend.feature_selection import ExhaustiveFeatureSelector, SequentialFeatureSelector

from benchmarks._estimators import HoldOut
from benchmarks.race import Peer, race
from benchmarks.resampling import fit as fit_by_size
from selbias.experiments.variable_selection import VariableSelection
from selbias.models.least_squares import by_run


def fit(train, validation, subsets):
    """Coefficients and validation errors, for subsets of columns of shape (runs or 1, n, size)."""
    run = np.arange(len(train))[:, None, None]
    square = run[..., None], subsets[..., None], subsets[..., None, :]
    coefficients = np.linalg.solve(train[square], train[run, subsets, -1][..., None])
    pulls = (validation[square] @ coefficients)[..., 0] - 2 * validation[run, subsets, -1]
    coefficients = coefficients[..., 0]
    return coefficients, validation[:, -1:, -1] + np.einsum("rsk,rsk->rs", coefficients, pulls)


def forward(train, validation):
    runs, n_terms = len(train), train.shape[1] - 1
    going, chosen = np.arange(runs), np.zeros((runs, 1), int)
    weights = np.zeros((runs, n_terms))
    weights[:, :1], costs = (each[:, 0] for each in fit(train, validation, chosen[:, None]))
    while len(going) and chosen.shape[1] < n_terms:
        free = np.ones((len(going), n_terms), bool)
        np.put_along_axis(free, chosen, False, axis=1)
        added = free.nonzero()[1].reshape(len(going), -1, 1)
        subsets = np.concatenate([chosen[:, None].repeat(added.shape[1], axis=1), added], axis=2)
        coefficients, errors = fit(train[going], validation[going], subsets)
        (helps,) = (errors.min(axis=1) < costs).nonzero()
        best = helps, errors[helps].argmin(axis=1)
        going, chosen, costs = going[helps], subsets[best], errors[best]
        weights[going[:, None], chosen] = coefficients[best]
    return weights


def exhaustive(train, validation, subsets_by_size):
    runs, n_terms = len(train), train.shape[1] - 1
    weights, costs = np.zeros((runs, n_terms)), np.full(runs, np.inf)
    for subsets in subsets_by_size:
        coefficients, errors = fit(train, validation, subsets[None])
        (helps,) = (errors.min(axis=1) < costs).nonzero()
        best = errors[helps].argmin(axis=1)
        weights[helps], costs[helps] = 0, errors[helps, best]
        weights[helps[:, None], subsets[best]] = coefficients[helps, best]
    return weights


def batched(experiment, search, rng, runs):
    """Draws as selbias does, in single precision, so that only the fitting differs."""
    population, grams = experiment.population(), {}
    for name in ("train", "validation", "test"):
        n_rows = getattr(experiment, f"n_{name}")
        columns = by_run(population.draw_condensed(rng, n_rows, runs, np.float32))
        grams[name] = columns @ columns.mT / n_rows
    grams["truth"] = (population.loadings @ population.loadings.T).astype(np.float32)
    weights = search(grams["train"], grams["validation"])
    signed = np.append(weights, -np.ones_like(weights[:, :1]), axis=1)[:, None]
    found = {name: (signed @ gram @ signed.mT).ravel() for name, gram in grams.items()}
    found["n_selected"] = np.count_nonzero(weights, axis=1) - 1
    found["gap"] = found["test"] - found["validation"]
    found["optimism"] = found["truth"] - found["validation"]
    found["n_noise"] = np.count_nonzero(weights[:, experiment.n_relevant + 1 :], axis=1)
    found["r_squared"] = 1 - found["train"] / (
        grams["train"][:, -1, -1] - grams["train"][:, 0, -1] ** 2
    )
    winners = {name: {experiment.strategies[0]: values} for name, values in found.items()}
    return winners | curves(grams)


def curves(grams):
    """The errors of the first 0, 1, ... variables, from one factorisation."""
    _, signed = fit_by_size(grams["train"])
    return {
        f"{name}_by_size": dict(enumerate(np.einsum("rkc,rkc->kr", signed @ grams[name], signed)))
        for name in ("train", "validation", "truth")
    }


@numba.njit(fastmath=True, error_model="numpy", inline="always")
def eliminate(old, new, j, first):
    """Take column j out of those from `first` on, in the upper triangles of both Gram matrices.

    Grams are (2, size, size): training, then validation.
    """
    size, scale, half = old.shape[1], np.float32(1) / old[0, j, j], old[1, j, j] / np.float32(2)
    for a in range(first, size):
        slope = old[0, j, a] * scale
        u = old[1, j, a] - slope * half
        for b in range(a, size):
            other = old[0, j, b] * scale
            new[0, a, b] = old[0, a, b] - slope * old[0, j, b]
            new[1, a, b] = old[1, a, b] - slope * (old[1, j, b] - other * half) - u * other


@numba.njit(fastmath=True, error_model="numpy", inline="always")
def change_in_cost(grams, j):
    step = grams[0, j, -1] / grams[0, j, j]
    return step * (step * grams[1, j, j] - np.float32(2) * grams[1, j, -1])


@numba.njit
def swap(gram, a, b):
    """Exchange columns a <= b, in the upper triangle."""
    for i in range(a):
        gram[i, a], gram[i, b] = gram[i, b], gram[i, a]
    for i in range(a + 1, b):
        gram[a, i], gram[i, b] = gram[i, b], gram[a, i]
    for i in range(b + 1, len(gram)):
        gram[a, i], gram[b, i] = gram[b, i], gram[a, i]
    gram[a, a], gram[b, b] = gram[b, b], gram[a, a]


@numba.njit(fastmath=True, error_model="numpy")
def forward_by_updates(grams, weights):
    """Each variable that joins moves to the front, and is taken out of those behind it."""
    order, best = np.arange(len(weights)), 0  # The constant joins first.
    for place in range(len(order)):
        order[place], order[best] = order[best], order[place]
        swap(grams[0], place, best)
        swap(grams[1], place, best)
        eliminate(grams, grams, place, place + 1)
        lowest = np.float32(0)
        for j in range(place + 1, len(order)):
            change = change_in_cost(grams, j)
            if change < lowest:
                best, lowest = j, change
        if lowest == 0:
            break
    substitute(grams[0], order[: place + 1], np.arange(place + 1), weights)


@numba.njit(fastmath=True, error_model="numpy")
def exhaustive_by_updates(grams, weights):
    """Depth first through the subsets: each costs one elimination from its parent's matrices."""
    n_terms = len(weights)
    levels = np.empty((n_terms + 1, 2, n_terms + 1, n_terms + 1), grams.dtype)
    path = np.zeros(n_terms + 1, np.int64)
    eliminate(grams, levels[1], 0, 1)
    lowest, best, depth = levels[1, 1, -1, -1], path[:1].copy(), 1
    while depth:
        path[depth] += 1
        j = path[depth]
        if j == n_terms:
            depth -= 1
            continue
        cost = levels[depth, 1, -1, -1] + change_in_cost(levels[depth], j)
        if cost < lowest:
            lowest, best = cost, path[: depth + 1].copy()
        if j + 1 < n_terms:
            eliminate(levels[depth], levels[depth + 1], j, j + 1)
            depth += 1
            path[depth] = j
    for j in best:
        eliminate(grams, grams, j, j + 1)
    substitute(grams[0], best, best, weights)


@numba.njit(fastmath=True)
def substitute(eliminated, terms, places, weights):
    """The coefficients of these terms, which stand at these places in the matrix."""
    for k in range(len(terms) - 1, -1, -1):
        total = eliminated[places[k], -1]
        for later in range(k + 1, len(terms)):
            total -= eliminated[places[k], places[later]] * weights[terms[later]]
        weights[terms[k]] = total / eliminated[places[k], places[k]]


@numba.njit
def each_run(search, train, validation):
    weights, grams = np.zeros_like(train[:, 0, 1:]), np.stack((train, validation), axis=1)
    for run in range(len(train)):
        search(grams[run], weights[run])
    return weights


def with_mlxtend(experiment, rng, runs):
    (strategy,), n_train, most = experiment.strategies, experiment.n_train, experiment.n_variables
    n_rows, found = n_train + experiment.n_validation, []
    model, options = HoldOut(n_train), {"scoring": HoldOut.score, "cv": 0}
    for rows in experiment.population().draw(rng, n_rows, runs).T:
        x, y = rows[:, 1:-1], rows[:, -1]
        if strategy == "forward":
            selector = SequentialFeatureSelector(model, most, **options)
        else:
            selector = ExhaustiveFeatureSelector(model, 1, most, False, **options)
        costs = [np.mean((y[n_train:] - y[:n_train].mean()) ** 2)]
        costs += [-subset["avg_score"] for subset in selector.fit(x, y).subsets_.values()]
        if strategy == "forward":  # mlxtend walks on where no step helps.
            costs = costs[: np.argmax(np.diff(costs, append=np.inf) >= 0) + 1]
        found.append(min(costs))
    return {"validation": {strategy: found}}


def main():
    large = {"n_train": 500, "n_validation": 250, "n_test": 250}
    for strategy, sizes in [
        ("forward", {}),
        ("forward", {"n_variables": 30, **large}),
        ("exhaustive", {}),
        ("exhaustive", {"n_variables": 14, **large}),
    ]:
        experiment = VariableSelection(strategies=(strategy,), **sizes)
        solves, updates = forward, forward_by_updates
        if strategy == "exhaustive":
            variables = range(1, experiment.n_variables + 1)
            subsets = [
                np.array([(0, *subset) for subset in combinations(variables, size)])
                for size in range(variables.stop)
            ]
            solves, updates = partial(exhaustive, subsets_by_size=subsets), exhaustive_by_updates
        peer = partial(partial, batched, experiment)
        peers = [
            Peer("batched NumPy, a solve per subset", peer(solves)),
            Peer("Numba, updates", peer(partial(each_run, updates)), tuned=True),
        ]
        if not sizes:
            peers.append(Peer("mlxtend", partial(with_mlxtend, experiment)))
        title = f"{strategy}, {experiment.n_variables} variables, {experiment.n_train} rows"
        race(title, experiment, peers)


if __name__ == "__main__":
    main()
