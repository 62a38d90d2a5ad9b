"""Feature screening against plain NumPy and a scikit-learn pipeline."""

from functools import partial

import numpy as np
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from benchmarks.race import Peer, race
from selbias.experiments.feature_screening import FeatureScreening
from selbias.models.draws import quick_normals


def numpy_normals(rng, *shape):
    return rng.standard_normal(shape, dtype=np.float32)


def plain_numpy(cell, normals, rng, runs):
    """Every feature is drawn, and three matrix products give the correlations of all folds."""
    n = cell.n_samples
    y, fold = np.arange(n) % 2, np.arange(n) * cell.n_folds // n
    x = normals(rng, runs, n, cell.n_features)
    seen = (fold != np.arange(-1, cell.n_folds)[:, None]).astype(x.dtype)
    sizes = seen.sum(axis=1, keepdims=True)
    centred = (seen * (y - seen @ y[:, None] / sizes)).astype(x.dtype)
    merits = (centred @ x) ** 2 / (seen @ x**2 - (seen @ x) ** 2 / sizes)
    kept = merits.argpartition(-cell.n_kept)[..., -cell.n_kept :]
    chosen = x.swapaxes(1, 2)[np.arange(runs)[:, None, None], kept]
    products = chosen.swapaxes(2, 3) @ chosen
    distances = products.diagonal(0, 2, 3)[:, :, None] - 2 * products
    apart = np.where(fold[:, None] == fold, np.inf, 0)
    levels = {"outside": distances[:, 0], "inside": distances[:, fold + 1, np.arange(n)]}
    wrong = {name: y[(each + apart).argmin(axis=2)] != y for name, each in levels.items()}
    return {"estimate": {name: each.mean(axis=1) for name, each in wrong.items()}}


def scikit_learn(cell, rng, runs):
    y = np.arange(cell.n_samples) % 2
    screen, neighbour = SelectKBest(k=cell.n_kept), KNeighborsClassifier(1)
    errors = {"outside": [], "inside": []}
    for _ in range(runs):
        x = numpy_normals(rng, cell.n_samples, cell.n_features)
        levels = {
            "outside": (neighbour, screen.fit_transform(x, y)),
            "inside": (make_pipeline(screen, neighbour), x),
        }
        for name, (model, data) in levels.items():
            errors[name].append((cross_val_predict(model, data, y, cv=cell.n_folds) != y).mean())
    return {"estimate": errors}


def main():
    quick = partial(quick_normals, dtype=np.float32)
    for sizes in (
        {},
        {"n_features": 50_000},
        {"n_samples": 500},
        {"n_features": 500, "n_kept": 10},
    ):
        cell = FeatureScreening(**sizes)
        peers = [
            Peer("plain NumPy, single precision", partial(plain_numpy, cell, numpy_normals)),
            Peer("NumPy with selbias's normals", partial(plain_numpy, cell, quick), tuned=True),
            Peer("scikit-learn pipeline", partial(scikit_learn, cell), batches=[1]),
        ]
        title = f"Screening, {cell.n_samples} rows, {cell.n_kept} of {cell.n_features:,} features"
        race(title, cell, peers)


if __name__ == "__main__":
    main()
