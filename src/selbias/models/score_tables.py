"""Simulated searches: tables of per-example scores, with each candidate's true score."""

from typing import Literal, NamedTuple

import numpy as np
import scipy
from numpy.random import Generator

from selbias.arrays import Floats, Ints
from selbias.models.draws import quick_normals

Kind = Literal[
    "equal",
    "beta",
    "cluster",
    "standout",
    "near-perfect",
    "correlated",
    "skewed",
    "noisy",
    "groups",
]

STANDOUT_LEAD = 3.5
"""The standout's lead in standard errors, at which a real winner looks most like a lucky one."""

NOISY_LAG = 1.25
"""How far noisy models trail, in their own standard errors. They still win often, by luck."""

EQUAL_ACCURACY = 0.7
N_GROUPS = 6

Shape = tuple[int, int, int]
"""`(runs, n_examples, n_models)`."""


class ScoreTables(NamedTuple):
    """A table of scores for each run, with its candidates' true scores."""

    scores: Floats
    """`(runs, n_examples, n_models)`; higher is better."""
    truth: Floats
    """`(runs, n_models)`: the expected score on a new example."""
    groups: Ints | None = None
    """Each example's group, if only the groups are independent."""


def simulated(rng: Generator, kind: Kind, shape: Shape) -> ScoreTables:
    """Draw tables of one kind. Scores are 0 or 1, except in the kinds "skewed" and "noisy"."""
    if kind == "skewed":
        return _skewed(rng, shape)
    if kind == "noisy":
        return _noisy(rng, shape)
    accuracy = _accuracies(rng, kind, shape)
    groups = _unequal_groups(shape[1]) if kind == "groups" else None
    if groups is not None:
        effects = _normals(rng, (shape[0], N_GROUPS, shape[2]), correlation=0.5)
        difficulty = _mix(effects[:, groups], quick_normals(rng, *shape, dtype=np.float32), 0.3)
    elif kind == "correlated":
        difficulty = _normals(rng, shape, correlation=0.7)
    else:
        return ScoreTables((rng.random(shape) < accuracy[:, None]).astype(float), accuracy)
    right = difficulty < scipy.special.ndtri(accuracy[:, None])
    return ScoreTables(right.astype(float), accuracy, groups)


def resampled(rng: Generator, population: Floats, shape: Shape) -> ScoreTables:
    """Draw rows with replacement, and columns without, from a table that stands for the truth."""
    (runs, n_examples, n_models), (n_rows, n_columns) = shape, population.shape
    rows = rng.integers(n_rows, size=(runs, n_examples, 1))
    columns = rng.permuted(np.tile(np.arange(n_columns), (runs, 1)), axis=1)[:, :n_models]
    return ScoreTables(population[rows, columns[:, None]], population.mean(axis=0)[columns])


def _accuracies(rng: Generator, kind: Kind, shape: Shape) -> Floats:
    runs, n_examples, n_models = shape
    size = runs, n_models
    match kind:
        case "beta":
            return rng.beta(9, 6, size)
        case "cluster":
            failed = rng.random(size) < 0.2
            return np.where(failed, 0.5, rng.normal(0.85, 0.01, size))
        case "standout":
            lead = min(0.35, STANDOUT_LEAD * np.sqrt(0.6 * 0.4 / n_examples))
            leader = rng.integers(n_models, size=(runs, 1))
            return np.where(np.arange(n_models) == leader, 0.6 + lead, 0.6)
        case "near-perfect":
            return rng.uniform(0.95, 0.995, size)
        case "correlated":
            return rng.normal(0.8, 0.02, size)
    return np.full(size, EQUAL_ACCURACY)


def _skewed(rng: Generator, shape: Shape) -> ScoreTables:
    """Draw log-normal losses, negated."""
    loss = rng.uniform(1, 1.3, (shape[0], shape[2]))
    return ScoreTables(-loss[:, None] * np.exp(_normals(rng, shape, correlation=0.5) - 0.5), -loss)


def _noisy(rng: Generator, shape: Shape) -> ScoreTables:
    """Draw normal scores. Every fifth model is a little worse, and three times as noisy."""
    runs, n_examples, n_models = shape
    noisy = np.arange(n_models) % 5 == 0
    sd = np.where(noisy, 0.6, 0.2)
    truth = 0.7 - noisy * NOISY_LAG * sd / np.sqrt(n_examples)
    return ScoreTables(truth + sd * quick_normals(rng, *shape), np.tile(truth, (runs, 1)))


def _unequal_groups(n_examples: int) -> Ints:
    """Return each example's group. Each group is about half the size of the one before."""
    ends = np.cumsum(0.5 ** np.arange(N_GROUPS))
    places = (np.arange(n_examples) + 0.5) / n_examples * ends[-1]
    return np.unique(np.searchsorted(ends, places), return_inverse=True)[1]


def _normals(rng: Generator, shape: Shape, *, correlation: float) -> Floats:
    """Draw standard normals with this correlation between the models on each example."""
    shared = quick_normals(rng, *shape[:2], 1, dtype=np.float32)
    return _mix(shared, quick_normals(rng, *shape, dtype=np.float32), correlation)


def _mix(shared: Floats, own: Floats, correlation: float) -> Floats:
    return np.asarray(correlation**0.5 * shared + (1 - correlation) ** 0.5 * own)
