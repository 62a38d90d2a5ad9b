"""Nearest neighbours on standardised features, for several numbers of neighbours at once."""

import numpy as np

from selbias.arrays import Floats, Ints

MAX_DISTANCES = 2**18
"""The number of distances held in memory at once."""


def nearest(train: Floats, test: Floats, count: int) -> Ints:
    """Return the training rows nearest to each test row, in order: `(n_test, count)`.

    Each feature is scaled by its standard deviation in the training rows.
    """
    centre = train.mean(axis=0)
    train = train - centre
    spread = np.sqrt(np.einsum("ij,ij->j", train, train) / len(train))
    scale = np.where(spread > 1e-13 * np.abs(centre), spread, 1)  # A constant is left as it is.
    train /= scale
    half_norms = np.vecdot(train, train) / 2
    parts, step = [], max(MAX_DISTANCES // len(train), 1)
    for start in range(0, len(test), step):
        # Half the squared distance, less a term that is the same for all the training rows.
        distances = half_norms - (test[start : start + step] - centre) / scale @ train.T
        parts.append(_smallest(distances, count))
    return np.concatenate(parts)


def _smallest(values: Floats, count: int) -> Ints:
    """Return `values.argsort(axis=1)[:, :count]`, five times as fast, overwriting `values`.

    Each value carries its column in its last bits, which also breaks ties alike on any processor.
    """
    bits, last_bits = values.view(np.int64), 2 ** values.shape[1].bit_length() - 1
    bits &= ~last_bits
    bits |= np.arange(values.shape[1])
    values.sort(axis=1)
    return np.asarray(bits[:, :count] & last_bits)


def vote(classes: Ints, counts: Ints) -> Ints:
    """Return the commonest class among each count of neighbours: `(len(counts), n_test)`.

    `classes` is `(n_test, n_neighbours)`, the nearest first. Ties go to the lowest class.
    """
    is_class = classes.T[..., None] == np.arange(classes.max() + 1)
    return np.asarray(is_class.cumsum(axis=0, dtype=np.int16)[counts - 1].argmax(axis=2))


def average(values: Floats, counts: Ints) -> Floats:
    """Return the mean value among each count of neighbours: `(len(counts), n_test)`."""
    return np.asarray(values.T.cumsum(axis=0)[counts - 1] / counts[:, None])
