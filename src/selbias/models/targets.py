"""The curves on [0, 1] that polynomials try to recover, and how far a fit truly is from them."""

from collections.abc import Callable
from functools import cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.polynomial import legendre
from numpy.random import Generator

from selbias.arrays import Floats
from selbias.models.draws import quick_normals
from selbias.models.polynomials import Basis

Function = Literal["sine", "cubic", "runge", "step", "flat"]
Metric = Literal["mse", "log_likelihood"]
Span = tuple[float, float]
"""The range of x."""
METRIC_WORDS = {"mse": "Mean squared error", "log_likelihood": "Log-likelihood per point"}


def _sine(x: Floats) -> Floats:
    """sin(2 pi x). In double precision NumPy vectorises only the tangent, so go by way of that."""
    if x.dtype == np.float32:
        return np.asarray(np.sin(2 * np.pi * x))
    tangent: Floats = np.tan(np.pi * x)
    half_sum = 0.5 * tangent
    half_sum *= tangent
    half_sum += 0.5
    tangent /= half_sum
    return tangent


TARGETS: dict[Function, Callable[[Floats], Floats]] = {
    "sine": _sine,
    "cubic": lambda x: 20 * x * (x - 0.5) * (x - 1),
    "runge": lambda x: 1 / (1 + 100 * (x - 0.5) ** 2),
    "step": lambda x: (x >= 0.5).astype(x.dtype) - 0.5,
    "flat": np.zeros_like,
}


def observe(rng: Generator, function: Function, noise: float, x: Floats, runs: int) -> Floats:
    """(n_points, runs or 1) -> (n_points, runs): the target at x, plus Gaussian noise."""
    y = quick_normals(rng, len(x), runs, dtype=x.dtype)
    y *= noise
    y += TARGETS[function](x)
    return y


def true_mse(
    function: Function, noise: float, basis: Basis, coefficients: Floats, span: Span = (0, 1)
) -> Floats:
    """(degree + 1, runs): each degree's expected squared error on a new point, exactly."""
    nearest = projection(function, len(coefficients) - 1, span)
    distances = basis.errors_at(nearest.x, nearest.y, coefficients, nearest.weights)
    return distances + (nearest.error + noise**2)


def negative_log_likelihood(mse: Floats, variance: Floats) -> Floats:
    """Per point, of errors with this mean square under a Gaussian of the fitted variance."""
    return np.asarray((np.log(2 * np.pi * variance) + mse / variance) / 2)


@cache
def quadrature(span: Span = (0, 1)) -> tuple[Floats, Floats]:
    """Nodes and weights that average any target times any fit. The halves meet at the step."""
    start, stop = span
    middle = (start + stop) / 2
    (left, weights), (right, _) = gauss(64, (start, middle)), gauss(64, (middle, stop))
    return np.append(left, right), np.append(weights, weights) / 2


def gauss(n_nodes: int, span: Span = (0, 1)) -> tuple[Floats, Floats]:
    """Nodes and weights that average any polynomial of a degree below 2 `n_nodes`."""
    nodes, weights = legendre.leggauss(n_nodes)
    return np.interp(nodes, (-1, 1), span), weights / 2


class Projection(NamedTuple):
    """The polynomial nearest to a curve, at enough Gauss nodes to integrate any fit's square.

    The curve is this polynomial plus a remainder that is orthogonal to every fit. So a fit's mean
    squared distance from the curve is that from `y`, under `weights`, plus `error`.
    """

    x: Floats
    y: Floats
    """Both (degree + 1, 1)."""
    weights: Floats
    error: float


@cache
def projection(function: Function, degree: int, span: Span = (0, 1)) -> Projection:
    (x, weights), (nodes, node_weights) = quadrature(span), gauss(degree + 1, span)
    curve = TARGETS[function](x)
    nearest = legendre.Legendre.fit(x, curve, degree, span, w=np.sqrt(weights))
    error = float(weights @ (nearest(x) - curve) ** 2)
    return Projection(nodes[:, None], nearest(nodes)[:, None], node_weights, error)
