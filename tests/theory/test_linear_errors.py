import numpy as np
import pytest

from selbias.theory import linear_errors


@pytest.mark.parametrize(("n_rows", "n_variables"), [(4, 0), (30, 4)])
def test_moments_match_plain_fits(rng, n_rows, n_variables):
    runs = 40_000
    x, y = (
        rng.normal(size=(runs, n_rows + 1, n_variables + 1)),
        rng.normal(size=(runs, n_rows + 1, 1)),
    )
    x[..., 0] = 1
    coefficients = np.linalg.solve(x[:, 1:].mT @ x[:, 1:], x[:, 1:].mT @ y[:, 1:])
    losses, truth = (y - x @ coefficients)[..., 0] ** 2, 1 + (coefficients**2).sum(axis=(1, 2))
    for theory, values in [
        (linear_errors.training_error, losses[:, 1:].mean(axis=1)),
        (linear_errors.true_error, truth),
        (linear_errors.squared_excess, (truth - 1) ** 2),
        (linear_errors.variance_of_loss, (losses[:, 0] - truth) ** 2),
    ]:
        error = 4 * values.std() / np.sqrt(runs)
        assert values.mean() == pytest.approx(theory(n_rows, n_variables), abs=error)


def test_an_infinite_mean_is_not_given_a_value():
    assert np.isnan(linear_errors.true_error(12, 10))
    assert linear_errors.true_error(13, 10) == pytest.approx(14 / 13 * 11)
    assert np.isnan(linear_errors.squared_excess(14, 10))
