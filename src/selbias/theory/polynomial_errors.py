"""Expected errors of polynomial fits, and when those errors have heavy tails."""

from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander

from selbias.arrays import Floats, Ints
from selbias.models.targets import TARGETS, Function, Span, gauss, quadrature


class ExpectedErrors(NamedTuple):
    """Mean squared errors over all draws of the noise. Each is (max_degree + 1,)."""

    train: Floats
    squared_bias: Floats
    variance: Floats
    truth: Floats


def expected_errors(
    function: Function, noise: float, x: Floats, max_degree: int, span: Span = (0, 1)
) -> ExpectedErrors:
    """Return the expected errors of fits to a fixed `x`, on new x that are uniform on `span`.

    A fit is linear in y, so the mean fit is the fit to the noiseless curve. Each coefficient in
    an orthonormal basis takes up the variance of one point's noise, and carries it to new points.
    """
    curve, (nodes, weights) = TARGETS[function], quadrature(span)
    on_sample, on_nodes = _orthonormal(x, max_degree, nodes)
    coefficients = curve(x) @ on_sample
    residuals = curve(x)[:, None] - (on_sample * coefficients).cumsum(axis=1)
    bias = curve(nodes)[:, None] - (on_nodes * coefficients).cumsum(axis=1)
    n_coefficients = np.arange(1, max_degree + 2)
    train = (residuals**2).mean(axis=0) + noise**2 * (1 - n_coefficients / len(x))
    train[n_coefficients == len(x)] = 0  # A fit through every point has no error at all.
    squared_bias = weights @ bias**2
    variance = noise**2 * (weights @ on_nodes**2).cumsum()
    return ExpectedErrors(train, squared_bias, variance, squared_bias + variance + noise**2)


def subject_effects(x: Floats, subjects: Ints, n_subjects: int, degree: int) -> tuple[float, float]:
    """Return the variance that subjects' offsets give a fit, and its covariance with the offset.

    Both are at a uniform new x. Each subject has an equal stretch of [0, 1], and an offset of
    variance 1. `subjects` are those of the training `x`.
    """
    nodes, weights = gauss(degree + 1)
    in_stretches = (np.arange(n_subjects)[:, None] + nodes) / n_subjects
    on_sample, on_stretches = _orthonormal(x, degree, in_stretches)
    # Row s holds the coefficients of the fit to an offset of 1 for subject s, and 0 for the others.
    responses = (subjects == np.arange(n_subjects)[:, None]) @ on_sample
    variance = weights @ (on_stretches @ responses.T) ** 2 / n_subjects
    covariance = (weights @ on_stretches) * responses / n_subjects
    return float(variance.sum()), float(covariance.sum())


def _orthonormal(x: Floats, max_degree: int, other_x: Floats) -> tuple[Floats, Floats]:
    """Return the polynomials that are orthonormal on `x`, as columns, at `x` and at `other_x`."""
    on_sample, triangle = np.linalg.qr(legvander(2 * x - 1, max_degree))
    return on_sample, np.linalg.solve(triangle.T, legvander(2 * other_x - 1, max_degree).mT).mT


def is_heavy_tailed(n_points: int, degree: int, *, random_x: bool, likelihood: bool) -> bool:
    """Return whether a fit's score on new points is too heavy-tailed for an interval.

    With uniform x, the gap between the last x and the end of the range is about 1 / n_points, with
    an exponential tail, and a fit's error in a gap g grows like exp(4 degree sqrt(g)). Rare wide
    gaps dominate the mean unless n_points is well above degree squared. The rule's constants come
    from simulation.

    A likelihood divides by the fitted variance, and lacks a fourth moment if that rests on eight
    residual degrees of freedom or fewer.
    """
    swings_in_gaps = degree > 0 and n_points < 2.5 * degree**2 + 8
    variance_is_unsteady = n_points - degree - 1 <= 8
    return (random_x and swings_in_gaps) or (likelihood and variance_is_unsteady)
