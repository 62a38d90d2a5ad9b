"""Coin flippers, against the usual ways to write them and the best known kernels."""

from functools import cache, partial

import jax
import numba
import numpy as np
from scipy.stats import binom
from sklearn.dummy import DummyClassifier

from benchmarks.race import Peer, race
from selbias import CoinFlippers


def outcomes(validation, test):
    truth = np.full(len(test), 0.5)
    flattery = {"gap": validation - test, "optimism": validation - truth}
    return {"validation": validation, "test": test, "truth": truth, "regret": 0 * truth} | flattery


def plain_loop(models, flips, rng, runs):
    def accuracy(coins):
        return np.mean(rng.integers(2, size=flips) == coins)

    scores = []
    for _ in range(runs):
        validation, test = rng.integers(2, size=(2, flips))
        scores.append((max(accuracy(validation) for _ in range(models)), accuracy(test)))
    return outcomes(*np.transpose(scores))


def scikit_learn(models, flips, rng, runs):
    x, scores = np.zeros((flips, 1)), []
    for _ in range(runs):
        validation, test = rng.integers(2, size=(2, flips))
        field = [DummyClassifier(strategy="uniform").fit(x[:2], [0, 1]) for _ in range(models)]
        claims = [model.score(x, validation) for model in field]
        scores.append((max(claims), field[np.argmax(claims)].score(x, test)))
    return outcomes(*np.transpose(scores))


def boolean_arrays(models, flips, rng, runs):
    right = rng.integers(2, size=(flips, models + 1, runs), dtype=bool)
    counts = right.view(np.uint8).sum(axis=0, dtype=np.min_scalar_type(flips))
    return outcomes(counts[1:].max(axis=0) / flips, counts[0] / flips)


def binomial(models, flips, rng, runs):
    counts = rng.binomial(flips, 0.5, (models + 1, runs))
    return outcomes(counts[1:].max(axis=0) / flips, counts[0] / flips)


def counted_bits(models, flips, rng, runs):
    """For up to 16 flips: a model's right answers are the ones in a random word."""
    n_words = (models + 1) * runs
    words = rng.bit_generator.random_raw(n_words // 4 + 1).view(np.uint16)[:n_words]
    words &= 2**flips - 1
    counts = np.bitwise_count(words).reshape(models + 1, runs)
    return outcomes(counts[1:].max(axis=0) / flips, counts[0] / flips)


@cache
def _cdf(flips):
    return binom.cdf(np.arange(flips), flips, 0.5)


def one_inversion(models, flips, rng, runs):
    """Each model draws a uniform number, and only the highest is turned into a score."""
    uniforms = rng.random((models + 1, runs))
    best, test = _cdf(flips).searchsorted([uniforms[1:].max(axis=0), uniforms[0]])
    return outcomes(best / flips, test / flips)


@numba.njit
def _compiled(models, flips, rng, runs):
    scores = np.zeros((2, runs))
    for run in range(runs):
        for model in range(models + 1):
            if flips > 30:
                right = rng.binomial(flips, 0.5)
            else:
                right = 0
                for _ in range(flips):
                    right += rng.random() < 0.5
            which = int(model == models)
            scores[which, run] = max(scores[which, run], right / flips)
    return scores


def with_numba(models, flips, rng, runs):
    return outcomes(*_compiled(models, flips, rng, runs))


@partial(jax.jit, static_argnums=(0, 1, 3))
def _traced(models, flips, seed, runs):
    key = jax.random.key(seed)
    if flips > 30:
        counts = jax.random.binomial(key, flips, 0.5, (models + 1, runs))
    else:
        counts = jax.random.bernoulli(key, 0.5, (models + 1, runs, flips)).sum(axis=2)
    return counts[1:].max(axis=0), counts[0]


def with_jax(models, flips, rng, runs):
    return outcomes(*np.array(_traced(models, flips, rng.integers(2**31), runs), float) / flips)


def main():
    for models, flips in (20, 10), (1000, 10), (20, 100_000), (100, 1000), (1000, 100_000):

        def peer(name, way, size=(models, flips), **options):
            return Peer(name, partial(way, *size), **options)

        peers = [
            peer("NumPy, binomial", binomial),
            peer("NumPy, one inversion", one_inversion, tuned=True),
            peer("Numba", with_numba, tuned=True),
        ]
        if flips <= 16:
            peers.append(peer("NumPy, Boolean arrays", boolean_arrays))
            peers.append(peer("NumPy, counted bits", counted_bits, tuned=True))
        if (models, flips) == (20, 10):
            peers.append(peer("JAX", with_jax, tuned=True, batches=[1024, 16384]))
            peers.append(peer("plain loop", plain_loop))
            peers.append(peer("scikit-learn", scikit_learn))
        experiment = CoinFlippers(n_models=models, n_validation=flips, n_test=flips)
        title = f"coin-flippers, {models:,} models x {flips:,} flips"
        race(title, experiment, peers)


if __name__ == "__main__":
    main()
