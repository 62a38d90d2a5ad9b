"""The target curves that polynomials try to recover, and a fit's true error.

For each fit, `true_mse` gives the limit of this plain NumPy as the points become many::

    x = (np.arange(n_points) + 0.5) / n_points
    true_error = np.mean((fit(x) - TARGETS[function](x)) ** 2) + noise**2

Two tricks make it exact with only degree + 1 points: the curve is replaced by its `Projection`
onto the polynomials, and the mean is taken by Gauss quadrature.
"""

from collections.abc import Callable
from functools import cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.polynomial import legendre
from numpy.random import Generator

from selbias.arrays import Floats
from selbias.models.draws import quick_normals
from selbias.models.polynomials import Basis, Points

Function = Literal["sine", "cubic", "runge", "step", "flat"]
Metric = Literal["mse", "log_likelihood"]
Span = tuple[float, float]
"""The range of x."""
METRIC_WORDS = {"mse": "Mean squared error", "log_likelihood": "Log-likelihood per point"}


def _sine(x: Floats) -> Floats:
    """Return sin(2 pi x). In float64 the half-angle formula is faster: NumPy vectorises `tan`."""
    if x.dtype == np.float32:
        return np.asarray(np.sin(2 * np.pi * x))
    tangent = np.tan(np.pi * x)
    return np.asarray(tangent / (0.5 * tangent * tangent + 0.5))


TARGETS: dict[Function, Callable[[Floats], Floats]] = {
    "sine": _sine,
    "cubic": lambda x: 20 * x * (x - 0.5) * (x - 1),
    "runge": lambda x: 1 / (1 + 100 * (x - 0.5) ** 2),
    "step": lambda x: (x >= 0.5).astype(x.dtype) - 0.5,
    "flat": np.zeros_like,
}


def observe(rng: Generator, function: Function, noise: float, x: Floats, runs: int) -> Floats:
    """Draw y, (n_points, runs), as the target at x plus Gaussian noise. All runs may share x."""
    y = quick_normals(rng, len(x), runs, dtype=x.dtype)
    y *= noise
    y += TARGETS[function](x)
    return y


def true_mse(
    function: Function, noise: float, basis: Basis, coefficients: Floats, span: Span = (0, 1)
) -> Floats:
    """Return each degree's expected squared error at a uniform x in `span`, (degree + 1, runs)."""
    nearest = projection(function, len(coefficients) - 1, span)
    distances = basis.squared_errors(coefficients, nearest.points, nearest.weights)
    return distances + (nearest.error + noise**2)


def negative_log_likelihood(mse: Floats, variance: Floats) -> Floats:
    """Return the Gaussian negative log-likelihood per point of errors with this mean square."""
    return np.asarray((np.log(2 * np.pi * variance) + mse / variance) / 2)


@cache
def quadrature(span: Span = (0, 1)) -> tuple[Floats, Floats]:
    """Return nodes and weights that average any target times any fit, even across the step."""
    start, stop = span
    middle = (start + stop) / 2
    (left, weights), (right, _) = gauss(64, (start, middle)), gauss(64, (middle, stop))
    return np.append(left, right), np.append(weights, weights) / 2


def gauss(n_nodes: int, span: Span = (0, 1)) -> tuple[Floats, Floats]:
    """Return the Gauss-Legendre nodes and weights, which average degrees below 2 `n_nodes`."""
    nodes, weights = legendre.leggauss(n_nodes)
    return np.interp(nodes, (-1, 1), span), weights / 2


class Projection(NamedTuple):
    """The polynomial nearest to a curve, at enough Gauss nodes to integrate any fit's square.

    The curve is this polynomial plus a remainder that is orthogonal to every fit. So a fit's mean
    squared distance from the curve is that from `points`, under `weights`, plus `error`.
    """

    points: Points
    weights: Floats
    error: float


@cache
def projection(function: Function, degree: int, span: Span = (0, 1)) -> Projection:
    (x, weights), (nodes, node_weights) = quadrature(span), gauss(degree + 1, span)
    curve = TARGETS[function](x)
    nearest = legendre.Legendre.fit(x, curve, degree, span, w=np.sqrt(weights))
    error = float(weights @ (nearest(x) - curve) ** 2)
    return Projection(Points(nodes[:, None], nearest(nodes)[:, None]), node_weights, error)
