"""Expected errors of least squares with an intercept, on Gaussian variables.

Errors are in units of the variance that the model's variables leave unexplained. What an omitted
variable adds to y is Gaussian too, so these hold for models that lack relevant variables.
"""

import numpy as np


def training_error(n_rows: int, n_variables: int) -> float:
    """The mean squared error on the rows that were fitted."""
    return (n_rows - n_variables - 1) / n_rows


def true_error(n_rows: int, n_variables: int) -> float:
    """The mean squared error on a new row, or NaN where it is infinite.

    That error is (1 + chi2(1) / n_rows) / B. The first factor comes from the intercept, and the
    slopes give B, independently, a Beta((n_rows - n_variables) / 2, n_variables / 2) law.
    """
    return (1 + 1 / n_rows) * _inverse_beta(n_rows, n_variables, 1)


def squared_excess(n_rows: int, n_variables: int) -> float:
    """The mean of (true error - 1) squared."""
    square = (1 + 2 / n_rows + 3 / n_rows**2) * _inverse_beta(n_rows, n_variables, 2)
    return square - 2 * true_error(n_rows, n_variables) + 1


def variance_of_loss(n_rows: int, n_variables: int) -> float:
    """The variance of the squared error on one new row, averaged over fits."""
    return (2 + 4 / n_rows) * _inverse_beta(n_rows, n_variables, 2)


def is_heavy_tailed(n_rows: int, n_variables: int, power: int = 1) -> bool:
    """Whether this power of the true error lacks the fourth moment that intervals need."""
    return bool(np.isnan(_inverse_beta(n_rows, n_variables, 4 * power)))


def _inverse_beta(n_rows: int, n_variables: int, power: int) -> float:
    """The mean of B ** -power, for the B of `true_error`."""
    if not n_variables:
        return 1
    if n_rows - n_variables <= 2 * power:
        return np.nan
    left = n_rows - 2 * np.arange(1, power + 1)
    return float(np.prod(left / (left - n_variables)))
