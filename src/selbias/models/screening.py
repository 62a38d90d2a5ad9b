"""Feature screening by correlation with a label, then classification by nearest neighbour.

Features are (runs, n_features, n_samples) unless stated.
"""

from itertools import pairwise

import numpy as np
import scipy
from numpy.random import Generator

from selbias.arrays import Floats, Ints
from selbias.models.draws import quick_normals

_NEGLIGIBLE = 1e-9
_WORTHWHILE = 0.6
"""The share of the noise features above which it is quicker to draw them all."""


class Screens:
    """The sets of rows on which features are ranked: all rows, then all but each fold in turn.

    Rows alternate between two classes and a fold is a range of rows, so folds are stratified.
    As the rows of a class are exchangeable, shuffling them would change nothing.
    """

    def __init__(self, n_samples: int, n_folds: int, *, signed: bool) -> None:
        self.signed = signed
        self.labels: Ints = np.arange(n_samples) % 2
        edges = np.arange(n_folds + 1) * n_samples // n_folds
        self.folds = [slice(start, stop) for start, stop in pairwise(edges)]
        self.left_out = [slice(0), *self.folds]
        """The rows that each screen does not see."""
        seen = np.ones((n_folds + 1, n_samples))
        for rows, fold in zip(seen, self.left_out, strict=True):
            rows[fold] = 0
        self.sizes = seen.sum(axis=1)
        # On few rows, the best correlations are too near to 1 for single precision to rank.
        self.dtype = np.float32 if self.sizes.min() >= 20 else np.float64
        self.seen = seen.astype(self.dtype)
        """A mask of the rows that each screen sees, (n_screens, n_samples)."""
        means = seen @ self.labels / self.sizes
        axes = np.stack([seen, seen * (self.labels - means[:, None])])
        self.axes = (axes / np.linalg.norm(axes, axis=2, keepdims=True)).astype(self.dtype)
        """The constant and the centred labels on those rows, as unit vectors."""

    def scores(self, features: Floats, screens: slice = slice(None)) -> Floats:
        """The score, (n_screens, n_features), of each feature in (n_features, n_samples).

        That is its correlation with the label, or the size of that. A feature of zeros scores 0.
        """
        levels, slopes = np.split(np.concatenate(self.axes[:, screens]) @ features.T, 2)
        spreads = self.seen[screens] @ np.square(features.T)
        spreads -= np.square(levels, out=levels)
        np.maximum(spreads, np.finfo(spreads.dtype).tiny, out=spreads)
        slopes /= np.sqrt(spreads, out=spreads)
        return np.asarray(slopes if self.signed else np.abs(slopes, out=slopes))

    def keep(self, features: Floats, n_kept: int) -> Ints:
        """The indices of the features that each screen keeps, (runs, n_screens, n_kept)."""
        runs, n_features, n_samples = features.shape
        scores = self.scores(features.reshape(-1, n_samples)).reshape(-1, runs, n_features)
        return scores.argpartition(-n_kept)[..., -n_kept:].swapaxes(0, 1)

    def predictions(self, features: Floats, kept: Ints) -> dict[str, Ints]:
        """The label of each row's nearest neighbour in the other folds, (runs, n_samples).

        "outside" uses the features chosen on all rows; "inside", those chosen without the fold.
        """
        leaked = of_kept(features, kept[:, 0])
        outside = distances(leaked, leaked)
        inside = np.empty_like(outside)
        for screen, fold in enumerate(self.folds, start=1):
            chosen = of_kept(features, kept[:, screen])
            inside[:, fold] = distances(chosen[..., fold], chosen)
            outside[:, fold, fold] = inside[:, fold, fold] = np.inf
        return {
            "outside": self.labels[outside.argmin(axis=-1)],
            "inside": self.labels[inside.argmin(axis=-1)],
        }


class NoiseFeatures:
    """Standard normal features, of which only those that a screen could keep are drawn.

    These *contenders* are the features whose score exceeds some screen's threshold. The thresholds
    are so low that `n_kept` features exceed each, in all but one run in a billion.

    Each feature is proposed to at most one screen, and is drawn by rejection sampling, given that
    it exceeds that threshold. If it also exceeds an earlier screen's, it is dropped, since that
    screen accounts for such features. The contenders then have exactly the distribution that they
    have in a full draw. Where most features would contend, all are drawn.
    """

    def __init__(self, screens: Screens, n_features: int, n_kept: int) -> None:
        self._screens, self._n_features, self._n_kept = screens, n_features, n_kept
        self.n_drawn = n_features
        """About how many features a run draws."""
        n_screens = len(screens.sizes)
        share = 1.0  # The chance that a feature exceeds one threshold.
        if n_kept < n_features:
            share = float(scipy.special.bdtri(n_kept - 1, n_features, _NEGLIGIBLE / n_screens))
        if share * n_screens > _WORTHWHILE:
            return
        # Noise has a correlation r with the label such that 1 - r^2 is Beta(shape, 1/2).
        sides = 1 if screens.signed else 2
        self._shapes = screens.sizes / 2 - 1
        self._most_unexplained = scipy.special.betaincinv(self._shapes, 0.5, 2 * share / sides)
        self._thresholds = np.sqrt(1 - self._most_unexplained)
        # Proposals have that density times r / threshold, which is easy to draw from.
        scale = 2 * self._shapes * scipy.special.beta(self._shapes, 0.5) * self._thresholds
        self._proposal_rates = sides * self._most_unexplained**self._shapes / scale
        if self._proposal_rates.sum() < 1:
            self.n_drawn = int(n_features * share * n_screens)

    def draw(self, rng: Generator, runs: int) -> Floats:
        """The contenders of each run. Runs that have fewer are padded with features of zeros."""
        n_samples, dtype = len(self._screens.labels), self._screens.dtype
        if self.n_drawn == self._n_features:
            return quick_normals(rng, runs, self._n_features, n_samples, dtype=dtype)
        *proposed, _ = rng.multinomial(self._n_features, [*self._proposal_rates, 0], runs).T
        found = [self._draw_contenders(rng, screen, each) for screen, each in enumerate(proposed)]
        counts = np.array([count for count, _ in found])
        ends = counts.cumsum(axis=0)
        places = np.arange(max(ends.max(), self._n_kept))
        features = np.zeros((runs, len(places), n_samples), dtype)
        for (count, contenders), end in zip(found, ends, strict=True):
            features[((end - count)[:, None] <= places) & (places < end[:, None])] = contenders
        return features

    def _draw_contenders(self, rng: Generator, screen: int, proposed: Ints) -> tuple[Ints, Floats]:
        """Each run's count of features that first exceed this threshold, and those features."""
        run = np.arange(len(proposed)).repeat(proposed)
        fractions = rng.random(len(run)) ** (1 / self._shapes[screen])
        correlations = np.sqrt(1 - self._most_unexplained[screen] * fractions)
        accepted = rng.random(len(run)) * correlations < self._thresholds[screen]
        run, correlations = run[accepted], correlations[accepted]
        features = self._draw_given(rng, screen, correlations.astype(self._screens.dtype))
        earlier = slice(screen)
        scores = self._screens.scores(features, earlier)
        (first,) = np.nonzero((scores < self._thresholds[earlier, None]).all(axis=0))
        return np.bincount(run[first], minlength=len(proposed)), features[first]

    def _draw_given(self, rng: Generator, screen: int, scores: Floats) -> Floats:
        """Standard normal features, (len(scores), n_samples), given their scores on this screen.

        A feature's mean, its spread, the sign of its correlation and the direction of its residual
        are independent of the correlation's size. So a fresh draw keeps them, and is turned
        towards the label.
        """
        screens = self._screens
        axes, unseen = screens.axes[:, screen], screens.left_out[screen]
        values = quick_normals(rng, len(screens.labels), len(scores), dtype=screens.dtype)
        level, slope = axes @ values
        squares = screens.seen[screen] @ np.square(values) - level**2
        correlations = scores if screens.signed else np.copysign(scores, slope)
        shrink = np.sqrt(squares * (1 - correlations**2) / (squares - slope**2))
        values[: unseen.start or 0] *= shrink
        values[unseen.stop :] *= shrink
        shifts = [level * (1 - shrink), correlations * np.sqrt(squares) - slope * shrink]
        values += axes.T @ np.array(shifts)
        return values.T


def of_kept(features: Floats, kept: Ints) -> Floats:
    """The features whose indices are `kept`, (runs, n_kept)."""
    runs, n_features, n_samples = features.shape
    places = kept + n_features * np.arange(runs)[:, None]
    return np.asarray(features.reshape(-1, n_samples).take(places, axis=0))


def distances(new: Floats, known: Floats) -> Floats:
    """Numbers that order the known rows by their distance from each new row.

    They are (runs, n_new, n_known): half the squared distance, less a constant for each new row.
    """
    half_squares = np.full((1, known.shape[1]), 0.5, known.dtype) @ np.square(known)
    products = new.mT @ known
    return np.asarray(np.subtract(half_squares, products, out=products))
