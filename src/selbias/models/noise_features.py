"""Standard normal features, of which only those that a screen could keep are ever drawn."""

import numpy as np
import scipy
from numpy.random import Generator

from selbias.arrays import Floats, Ints
from selbias.models.draws import quick_normals
from selbias.models.screening import Screens

_NEGLIGIBLE = 1e-9
_WORTHWHILE = 0.6
"""With a larger share of the features to draw, it is quicker to draw them all."""


class NoiseFeatures:
    """Draws the *contenders* among `n_features`: those whose merit clears some screen's bar.

    The bars are so low that `n_kept` features clear each, in all but one run in a billion.
    Each feature is offered to at most one screen, with the chance of clearing its bar, and is
    drawn given that it does. If it also clears an earlier screen's bar it is dropped, since that
    screen accounts for such features. The contenders then have exactly the distribution that they
    have in a full draw. Where most features would contend, all are drawn.
    """

    def __init__(self, screens: Screens, n_features: int, n_kept: int) -> None:
        self._screens, self._n_features, self._n_kept = screens, n_features, n_kept
        self.n_drawn = n_features
        """About how many features a run draws."""
        n_screens = len(screens.sizes)
        clears = 1.0
        if n_kept < n_features:
            clears = float(scipy.special.bdtri(n_kept - 1, n_features, _NEGLIGIBLE / n_screens))
        if clears * n_screens > _WORTHWHILE:
            return
        # Noise has a correlation r with the label such that 1 - r^2 is Beta(shape, 1/2).
        sides = 1 if screens.signed else 2
        self._shapes = screens.sizes / 2 - 1
        self._rests = scipy.special.betaincinv(self._shapes, 0.5, 2 * clears / sides)
        self._bars = np.sqrt(1 - self._rests)
        # Above the bar its density is at most r / bar times itself, which is easy to draw from.
        scale = 2 * self._shapes * scipy.special.beta(self._shapes, 0.5) * self._bars
        self._offers = sides * self._rests**self._shapes / scale
        if self._offers.sum() < 1:
            self.n_drawn = int(n_features * clears * n_screens)

    def draw(self, rng: Generator, runs: int) -> Floats:
        """(runs, n_contenders, n_samples). Runs with fewer contenders are padded with zeros."""
        n_samples, dtype = len(self._screens.labels), self._screens.dtype
        if self.n_drawn == self._n_features:
            return quick_normals(rng, runs, self._n_features, n_samples, dtype=dtype)
        *offered, _ = rng.multinomial(self._n_features, [*self._offers, 0], runs).T
        found = [self._contenders(rng, screen, counts) for screen, counts in enumerate(offered)]
        counts = np.array([each for each, _ in found])
        ends = counts.cumsum(axis=0)
        places = np.arange(max(ends.max(), self._n_kept))
        features = np.zeros((runs, len(places), n_samples), dtype)
        for (count, contenders), end in zip(found, ends, strict=True):
            features[((end - count)[:, None] <= places) & (places < end[:, None])] = contenders
        return features

    def _contenders(self, rng: Generator, screen: int, offered: Ints) -> tuple[Ints, Floats]:
        """How many features in each run clear this screen's bar and none before, and those."""
        run = np.arange(len(offered)).repeat(offered)
        rests = self._rests[screen] * rng.random(len(run)) ** (1 / self._shapes[screen])
        correlations = np.sqrt(1 - rests)
        accepted = rng.random(len(run)) * correlations < self._bars[screen]
        run, correlations = run[accepted], correlations[accepted]
        features = self._given(rng, screen, correlations.astype(self._screens.dtype))
        earlier = slice(screen)
        merits = self._screens.merits(features, earlier)
        (first,) = np.nonzero((merits < self._bars[earlier, None]).all(axis=0))
        return np.bincount(run[first], minlength=len(offered)), features[first]

    def _given(self, rng: Generator, screen: int, merits: Floats) -> Floats:
        """(n,) -> (n, n_samples): normal features, given their merits on a screen's rows.

        A feature's mean, its spread, the sign of its correlation and the direction of its residual
        are independent of the correlation's size. So a fresh draw keeps them, and is turned
        towards the label.
        """
        screens = self._screens
        axes, unseen = screens.axes[:, screen], screens.left_out[screen]
        values = quick_normals(rng, len(screens.labels), len(merits), dtype=screens.dtype)
        level, slope = axes @ values
        squares = screens.seen[screen] @ np.square(values) - level**2
        correlations = merits if screens.signed else np.copysign(merits, slope)
        shrink = np.sqrt(squares * (1 - correlations**2) / (squares - slope**2))
        values[: unseen.start or 0] *= shrink
        values[unseen.stop :] *= shrink
        shifts = [level * (1 - shrink), correlations * np.sqrt(squares) - slope * shrink]
        values += axes.T @ np.array(shifts)
        return values.T
