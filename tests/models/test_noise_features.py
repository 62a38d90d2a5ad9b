import numpy as np
import pytest
from scipy import stats

from selbias.models.draws import quick_normals
from selbias.models.screening import NoiseFeatures, Screens

N_FEATURES, N_KEPT, RUNS = 400, 5, 2000


def scores_of(screens, features):
    """(runs, n_screens, n_features)."""
    runs, n_features, n_samples = features.shape
    return (
        screens.scores(features.reshape(-1, n_samples)).reshape(-1, runs, n_features).swapaxes(0, 1)
    )


def traits(screens, features):
    """One number a run for each thing that the features kept could get wrong."""
    scores, kept = scores_of(screens, features), screens.keep(features, N_KEPT)
    ranked = np.sort(scores, axis=-1)
    last = features[np.arange(len(features)), scores[:, -1].argmax(axis=-1)]
    return [
        *ranked[..., -1].T,
        *ranked[..., -N_KEPT].T,
        np.count_nonzero(np.diff(np.sort(kept.reshape(len(kept), -1))), axis=1),
        last[:, 0],
        last[:, -1],
        last.mean(axis=1),
        last.std(axis=1),
    ]


def agreement(screens, ours, full):
    """The least p-value of the traits, times their number."""
    pairs = list(zip(traits(screens, ours), traits(screens, full), strict=True))
    return len(pairs) * min(stats.ks_2samp(a, b, method="asymp").pvalue for a, b in pairs)


@pytest.mark.parametrize(
    ("n_samples", "n_folds", "signed"), [(28, 4, False), (10, 3, True), (6, 2, False)]
)
def test_the_features_kept_are_as_in_a_full_draw(rng, n_samples, n_folds, signed):
    screens = Screens(n_samples, n_folds, signed=signed)
    ours = NoiseFeatures(screens, N_FEATURES, N_KEPT).draw(rng, RUNS)
    assert ours.shape[1] < N_FEATURES / 2
    assert (
        agreement(screens, ours, quick_normals(rng, RUNS, N_FEATURES, n_samples, dtype=ours.dtype))
        > 1e-4
    )


def test_a_tenth_more_features_would_be_noticed(rng):
    screens = Screens(6, 2, signed=False)
    ours = NoiseFeatures(screens, N_FEATURES * 11 // 10, N_KEPT).draw(rng, RUNS)
    assert (
        agreement(screens, ours, quick_normals(rng, RUNS, N_FEATURES, 6, dtype=ours.dtype)) < 1e-4
    )


@pytest.mark.parametrize("n_samples", [6, 40, 1000])
def test_the_best_of_a_million_has_its_exact_distribution(rng, n_samples):
    screens = Screens(n_samples, 2, signed=False)
    best = scores_of(screens, NoiseFeatures(screens, 10**6, 1).draw(rng, 100)).max(axis=-1)
    for scores, size in zip(best.T, screens.sizes, strict=True):
        beaten = stats.beta.cdf(1 - scores.astype(float) ** 2, size / 2 - 1, 0.5)
        assert stats.kstest((1 - beaten) ** 10**6, "uniform").pvalue > 1e-4


@pytest.mark.parametrize("n_features", [0, 5, 100])
def test_few_features_are_all_drawn(rng, n_features):
    noise = NoiseFeatures(Screens(10, 5, signed=False), n_features, 5)
    assert noise.draw(rng, 3).shape == (3, n_features, 10)
