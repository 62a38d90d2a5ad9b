"""K-fold, nested, leave-one-out and the bootstrap, against NumPy, Numba and scikit-learn.

The batched peers use selbias's normals, and the tuned ones its single precision too.
"""

from functools import partial
from statistics import NormalDist

import numba
import numpy as np
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score

from benchmarks._estimators import FirstColumns
from benchmarks.race import Peer, race
from selbias.experiments.cross_validation import CrossValidation


def invert(lower):
    """Triangular inverses, by substitution. `np.linalg.inv` would factorise them again."""
    lower = np.ascontiguousarray(np.moveaxis(lower, (-2, -1), (0, 1)))
    inverse = np.zeros_like(lower)
    for j in range(len(lower)):
        inverse[j, :j] = -np.einsum("k...,ki...->i...", lower[j, :j], inverse[:j, :j])
        inverse[j, j] = 1
        inverse[j, : j + 1] /= lower[j, j]
    return np.ascontiguousarray(np.moveaxis(inverse, (0, 1), (-2, -1)))


def fit(gram, invert=invert):
    """Weights on the columns that give the orthonormal terms, and every model's residuals."""
    factor = np.linalg.cholesky(gram)
    terms = invert(factor)[..., :-1, :]
    residuals = (np.tri(terms.shape[-2], dtype=gram.dtype) * -factor[..., -1:, :-1]) @ terms
    residuals[..., -1] = 1
    return terms, residuals


def by_leverages(columns, gram, n_folds):
    """(runs, n_models, n_rows): leave-one-out losses, from the one fit to all rows."""
    terms, residuals = fit(gram)
    leverages = np.tri(terms.shape[1], dtype=gram.dtype) @ (terms @ columns) ** 2
    return ((residuals @ columns) / (1 - leverages)) ** 2, residuals


def by_cholesky(columns, gram, n_folds):
    """The same for equal folds, from the sample's Gram matrix less each fold's."""
    runs, size, n_rows = columns.shape
    folds = columns.reshape(runs, size, n_folds, -1).swapaxes(1, 2)
    errors = fit(gram[:, None] - folds @ folds.mT)[1] @ folds
    return (errors**2).swapaxes(1, 2).reshape(runs, -1, n_rows), fit(gram)[1]


def inner_costs(columns, gram, n_folds):
    """(runs, n_models), for folds of any sizes: the shorter are filled with zeros."""
    pieces = np.array_split(columns, n_folds, axis=2)
    folds = np.zeros((len(columns), n_folds, *pieces[0].shape[1:]), columns.dtype)
    for number, piece in enumerate(pieces):
        folds[:, number, :, : piece.shape[2]] = piece
    errors = fit(gram[:, None] - folds @ folds.mT)[1] @ folds
    return np.einsum("rfkn,rfkn->rk", errors, errors)


def with_numpy(columns, whole, scheme, n_folds):
    """(runs, n_rows) losses behind the estimate, and (runs, n_models) costs and true errors."""
    gram, run = columns @ columns.mT, np.arange(len(columns))
    losses, residuals = (by_leverages if scheme == "loo" else by_cholesky)(columns, gram, n_folds)
    costs, errors = np.einsum("rkn->rk", losses), residuals @ whole
    reported = losses[run, costs.argmin(axis=1)]
    if scheme == "nested":
        for fold in np.split(np.arange(columns.shape[2]), n_folds):
            rest = np.delete(columns, fold, axis=2)
            chosen = inner_costs(rest, rest @ rest.mT, n_folds).argmin(axis=1)
            reported[:, fold] = losses[run[:, None], chosen[:, None], fold]
    return reported, costs, np.einsum("rkn,rkn->rk", errors, errors)


def bootstrap_loop(experiment, rng, runs):
    """One resample at a time, fitted to its distinct rows and tested on the others."""
    n_rows, population = experiment.n_samples, experiment.problem.population()
    costs, truths = np.empty((2, runs, len(experiment.problem.sizes)))
    for run, columns in enumerate(np.moveaxis(population.draw(rng, n_rows, runs), -1, 0)):
        rows, resamples = columns.T.copy(), range(experiment.n_resamples)
        counts = [
            np.bincount(rng.integers(n_rows, size=n_rows), minlength=n_rows) for _ in resamples
        ]
        times_out = np.equal(counts, 0).sum(axis=0)
        total = 0
        for count in counts:
            drawn = count > 0
            train = rows[drawn]
            train *= np.sqrt(count[drawn, None])
            errors = rows[~drawn] @ fit(train.T @ train, np.linalg.inv)[1].T
            total += (1 / times_out[~drawn]) @ errors**2
        costs[run] = total / np.count_nonzero(times_out)
        errors = fit(rows.T @ rows, np.linalg.inv)[1] @ population.loadings
        truths[run] = np.sum(errors**2, axis=1)
    found = outcomes(costs.min(axis=1), costs.argmin(axis=1), truths)
    return {name: {"bootstrap": values} for name, values in found.items()}


@numba.njit(fastmath=True)
def factorise(gram):
    """Cholesky's, in place, in the lower triangle."""
    for j in range(len(gram)):
        for i in range(j, len(gram)):
            total = gram[i, j]
            for k in range(j):
                total -= gram[i, k] * gram[j, k]
            gram[i, j] = np.sqrt(total) if i == j else total / gram[j, j]
    return gram


@numba.njit(fastmath=True, error_model="numpy")
def losses_on(columns, factor, leave_one_out):
    """(n_models, n_rows), from a contiguous copy of the columns, which it overwrites."""
    errors, n_rows = columns[-1], columns.shape[1]
    losses, slack = np.empty_like(columns[1:]), np.ones_like(errors)
    for k in range(len(losses)):
        term, loss = columns[k], losses[k]
        for j in range(k):
            earlier, slope = columns[j], factor[k, j]
            for row in range(n_rows):
                term[row] -= slope * earlier[row]
        scale, step = np.float32(1) / factor[k, k], factor[-1, k]
        for row in range(n_rows):
            term[row] *= scale
            errors[row] -= step * term[row]
            loss[row] = errors[row] * errors[row]
        if leave_one_out:
            for row in range(n_rows):
                slack[row] -= term[row] * term[row]
                loss[row] /= slack[row] * slack[row]
    return losses


@numba.njit(fastmath=True)
def totals(losses):
    sums = np.empty_like(losses[:, 0])
    for k in range(len(losses)):
        sums[k] = losses[k].sum()
    return sums


@numba.njit(fastmath=True)
def k_fold_losses(columns, gram, n_folds):
    losses, start = np.empty_like(columns[1:]), 0
    for fold in range(n_folds):
        stop = start + (columns.shape[1] + n_folds - 1 - fold) // n_folds
        tested = columns[:, start:stop].copy()
        losses[:, start:stop] = losses_on(tested, factorise(gram - tested @ tested.T), False)
        start = stop
    return losses


@numba.njit(fastmath=True)
def with_numba(samples, whole, scheme, n_folds):
    """As `with_numpy`, one run at a time."""
    runs, size, n_rows = samples.shape
    reported = np.empty((runs, n_rows), np.float32)
    costs, truths = np.empty((2, runs, size - 1), np.float32)
    for run in range(runs):
        columns = samples[run].copy()
        gram = columns @ columns.T
        factor = factorise(gram.copy())
        if scheme == "loo":
            losses = losses_on(columns, factor, True)
        else:
            losses = k_fold_losses(columns, gram, n_folds)
        costs[run], truths[run] = totals(losses), totals(losses_on(whole.copy(), factor, False))
        reported[run] = losses[costs[run].argmin()]
        if scheme == "nested":
            for start in range(0, n_rows, n_rows // n_folds):
                stop = start + n_rows // n_folds
                rest = np.hstack((columns[:, :start], columns[:, stop:]))
                chosen = totals(k_fold_losses(rest, rest @ rest.T, n_folds)).argmin()
                reported[run, start:stop] = losses[chosen, start:stop]
    return reported, costs, truths


def outcomes(estimate, size, truths):
    truth = truths[np.arange(len(size)), size]
    found = {"estimate": estimate, "truth": truth, "optimism": truth - estimate, "size": size}
    return found | {"regret": truth - truths.min(axis=1), "squared_error": (truth - estimate) ** 2}


def batched(experiment, kernel, dtype, rng, runs):
    (scheme,), n_rows = experiment.schemes, experiment.n_samples
    population = experiment.problem.population()
    columns = np.moveaxis(population.draw(rng, n_rows, runs, dtype), -1, 0)
    whole = population.loadings.astype(dtype)
    losses, costs, truths = kernel(columns, whole, scheme, experiment.n_folds)
    found = outcomes(np.einsum("rn->r", losses) / n_rows, costs.argmin(axis=1), truths)
    if scheme == "kfold":
        error = losses.std(axis=1, ddof=1) / n_rows**0.5
        found["covered"] = abs(found["optimism"]) <= NormalDist().inv_cdf(0.95) * error
    return {name: {scheme: values} for name, values in found.items()}


def with_scikit_learn(experiment, rng, runs):
    (scheme,), n_rows, found = experiment.schemes, experiment.n_samples, []
    folds = KFold(n_rows if scheme == "loo" else experiment.n_folds)
    options = {"cv": folds, "scoring": "neg_mean_squared_error"}
    grid = {"n_columns": [size + 1 for size in experiment.problem.sizes]}
    for rows in experiment.problem.population().draw(rng, n_rows, runs).T:
        x, y, search = rows[:, :-1], rows[:, -1], GridSearchCV(FirstColumns(), grid, **options)
        score = search.fit(x, y).best_score_
        if scheme == "nested":
            score = cross_val_score(search, x, y, **options).mean()
        found.append(-score)
    return {"estimate": {scheme: found}}


def main():
    for scheme in "kfold", "nested", "loo":
        for n_samples in 60, 600:
            experiment = CrossValidation(schemes=(scheme,), n_samples=n_samples)
            method = "leverages" if scheme == "loo" else "Cholesky per fold"
            peer = partial(partial, batched, experiment)
            peers = [
                Peer(f"NumPy, {method}", peer(with_numpy, np.float64)),
                Peer(f"NumPy, {method}, single", peer(with_numpy, np.float32), tuned=True),
                Peer(f"Numba, {method}, single", peer(with_numba, np.float32), tuned=True),
            ]
            if n_samples == 60:
                peers.append(Peer("scikit-learn", partial(with_scikit_learn, experiment)))
            race(f"{scheme}, {n_samples} rows, 11 models", experiment, peers)
    wide = {"n_samples": 5000, "n_resamples": 5, "problem": {"n_variables": 100}}
    experiment = CrossValidation(schemes=("bootstrap",), **wide)
    peer = Peer("NumPy, Cholesky per resample", partial(bootstrap_loop, experiment))
    race("bootstrap, 5,000 rows, 101 models, 5 resamples", experiment, [peer])


if __name__ == "__main__":
    main()
