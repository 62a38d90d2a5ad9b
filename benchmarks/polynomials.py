"""Polynomial fitting, against loops, QR in NumPy and JAX, and our own recurrence in Numba.

Every peer but GridSearchCV gives all the outcomes, in double precision. On the grid, the batched
and compiled ones prepare their basis just once, and they score only the winner on test.
"""

import jax
import jax.numpy as jnp
import numba
import numpy as np
from numpy.polynomial import legendre
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from benchmarks.race import Peer, race
from selbias import Polynomial

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)


def sine(x, xp=np):
    return xp.sin(2 * xp.pi * x)


def vander(x, degree):
    """Legendre polynomials, orthonormal on [0, 1]: the true error is a distance in coefficients."""
    return legendre.legvander(2 * x - 1, degree) * np.sqrt(2 * np.arange(degree + 1) + 1)


class Peers:
    def __init__(self, experiment):
        self.sizes = experiment.n_train, experiment.n_validation, experiment.n_test
        self.degree, self.noise = experiment.max_degree, experiment.noise
        self.on_grid = experiment.design == "grid"
        nodes, weights = legendre.leggauss(64)
        nodes = (nodes + 1) / 2
        self.target = (weights / 2 * sine(nodes)) @ vander(nodes, self.degree)
        self.floor = self.noise**2 + 0.5 - self.target @ self.target
        self.grid = np.linspace(0, 1, experiment.n_train)
        self.q, r = np.linalg.qr(vander(self.grid, self.degree))
        self.inverse = np.linalg.inv(r)
        self.traced = jax.jit(jax.vmap(self._one_in_jax))

    def draw(self, rng, runs):
        xs = [self.grid if self.on_grid else rng.random((runs, self.sizes[0]))]
        xs += [rng.random((runs, size)) for size in self.sizes[1:]]
        return xs, [sine(x) + self.noise * rng.standard_normal((runs, x.shape[-1])) for x in xs]

    def outcomes(self, train, validation, truth, test):
        """From errors of shape (runs, degrees), and the winner's on test."""
        chosen = validation.argmin(axis=1)
        curves = {"train": train, "validation": validation, "truth": truth}
        winner = {name: curve[np.arange(len(test)), chosen] for name, curve in curves.items()}
        return {
            **winner,
            "test": test,
            "gap": test - winner["validation"],
            "optimism": winner["truth"] - winner["validation"],
            "regret": winner["truth"] - truth.min(axis=1),
            "degree": chosen,
            **{
                f"{name}_by_degree": dict(enumerate(each.T.copy())) for name, each in curves.items()
            },
        }

    def _score(self, xp, vander, projections, inverse, xs, ys):
        """Column k of `fits` holds the coefficients of degree k."""
        fits = xp.cumsum(inverse * projections[..., None, :], axis=-1)
        train = (ys[0] ** 2).sum(axis=-1)[..., None] - xp.cumsum(projections**2, axis=-1)
        misses = vander(xs[1], self.degree) @ fits - ys[1][..., None]
        validation = xp.einsum("...ik,...ik->...k", misses, misses) / self.sizes[1]
        winner = xp.take_along_axis(fits, validation.argmin(axis=-1)[..., None, None], axis=-1)
        test = (((vander(xs[2], self.degree) @ winner)[..., 0] - ys[2]) ** 2).mean(axis=-1)
        fits -= self.target[:, None]
        truth = self.floor + xp.einsum("...ik,...ik->...k", fits, fits)
        return train / self.sizes[0], validation, truth, test

    def batched(self, rng, runs):
        xs, ys = self.draw(rng, runs)
        if self.on_grid:
            projections, inverse = ys[0] @ self.q, self.inverse
        else:
            r = np.linalg.qr(np.dstack([vander(xs[0], self.degree), ys[0]]), mode="r")
            r = r[:, : self.degree + 1]
            projections, inverse = r[..., -1], np.linalg.inv(r[..., :-1])
        return self.outcomes(*self._score(np, vander, projections, inverse, xs, ys))

    def _one_in_jax(self, key):
        def jax_vander(x, degree):
            columns = [jnp.ones_like(x), 2 * x - 1]
            for k in range(1, degree):
                columns.append(
                    ((2 * k + 1) * columns[1] * columns[k] - k * columns[k - 1]) / (k + 1)
                )
            return jnp.stack(columns, axis=-1) * np.sqrt(2 * np.arange(degree + 1) + 1)

        keys = iter(jax.random.split(key, 6))
        xs = [jax.random.uniform(next(keys), (size,)) for size in self.sizes]
        xs[0] = self.grid if self.on_grid else xs[0]
        ys = [sine(x, jnp) + self.noise * jax.random.normal(next(keys), x.shape) for x in xs]
        q, inverse = self.q, self.inverse
        if not self.on_grid:
            q, r = jnp.linalg.qr(jax_vander(xs[0], self.degree))
            inverse = jax.scipy.linalg.solve_triangular(r, jnp.eye(len(r)))
        return self._score(jnp, jax_vander, ys[0] @ q, inverse, xs, ys)

    def with_jax(self, rng, runs):
        keys = jax.random.split(jax.random.key(rng.integers(2**31)), runs)
        return self.outcomes(*map(np.asarray, self.traced(keys)))

    def with_numba(self, rng, runs):
        nodes, weights = legendre.leggauss(self.degree + 1)
        nodes = (nodes + 1) / 2
        truth = nodes, weights / 2, vander(nodes, self.degree) @ self.target, self.floor
        grid = self.on_grid, self.grid, sine(self.grid)
        return self.outcomes(*_forsythe(rng, runs, *self.sizes, self.noise, *grid, *truth))

    def plain_loop(self, rng, runs):
        rows = []
        for _ in range(runs):
            xs, ys = ([each.ravel() for each in part] for part in self.draw(rng, 1))
            fits = [legendre.Legendre.fit(xs[0], ys[0], k, [0, 1]) for k in range(self.degree + 1)]
            train, validation = ([np.mean((f(xs[i]) - ys[i]) ** 2) for f in fits] for i in (0, 1))
            scale = np.sqrt(2 * np.arange(self.degree + 1) + 1)
            padded = np.array([np.pad(f.coef, (0, self.degree - f.degree())) for f in fits])
            truth = self.floor + ((padded / scale - self.target) ** 2).sum(axis=1)
            test = np.mean((fits[np.argmin(validation)](xs[2]) - ys[2]) ** 2)
            rows.append((train, validation, truth, test))
        return self.outcomes(*map(np.array, zip(*rows, strict=True)))

    def grid_search(self, rng, runs):
        split = PredefinedSplit(np.repeat([-1, 0], self.sizes[:2]))
        model = make_pipeline(PolynomialFeatures(), LinearRegression(fit_intercept=False))
        degrees = {"polynomialfeatures__degree": range(self.degree + 1)}
        search = GridSearchCV(
            model, degrees, scoring="neg_mean_squared_error", cv=split, refit=False
        )
        best = []
        for _ in range(runs):
            x, y = (np.concatenate(part[:2], axis=None) for part in self.draw(rng, 1))
            best.append(-search.fit(2 * x[:, None] - 1, y).best_score_)
        return {"validation": best}


@numba.njit(fastmath=True)
def _dot(x, y):
    total = 0.0
    for i in range(len(x)):
        total += x[i] * y[i]
    return total


@numba.njit(fastmath=True)
def _draw(rng, noise, x, y):
    for i in range(len(x)):
        x[i] = rng.random()
        y[i] = np.sin(2 * np.pi * x[i]) + noise * rng.standard_normal()


@numba.njit(fastmath=True)
def _orthogonalise(x, q, shifts, ratios, norms):
    """Forsythe's recurrence. Row k + 1 of `q` is degree k, and row 0 is zero."""
    for k in range(len(norms)):
        norm = moment = 0.0
        for i in range(len(x)):
            norm += q[k + 1, i] ** 2
            moment += x[i] * q[k + 1, i] ** 2
        shift, ratio = moment / norm, norm / norms[k - 1] if k else 0.0
        shifts[k], ratios[k], norms[k] = shift, ratio, norm
        for i in range(len(x)):
            q[k + 2, i] = (x[i] - shift) * q[k + 1, i] - ratio * q[k, i]


@numba.njit(fastmath=True)
def _score(x, y, weights, shifts, ratios, coefficients, now, before, errors):
    """Fill `errors` with each degree's weighted squares. It overwrites `y`."""
    for i in range(len(x)):
        now[i], before[i] = 1, 0
    for k in range(len(errors)):
        shift, ratio, coefficient, total = shifts[k], ratios[k], coefficients[k], 0.0
        for i in range(len(x)):
            value = now[i]
            y[i] -= coefficient * value
            total += weights[i] * y[i] ** 2
            now[i], before[i] = (x[i] - shift) * value - ratio * before[i], value
        errors[k] = total


@numba.njit(fastmath=True)
def _forsythe(
    rng, runs, n, n_held, n_test, noise, on_grid, grid, curve, nodes, weights, best, floor
):
    d, most = len(nodes), max(n_held, n_test, len(nodes))
    x, y, q, misses = grid.copy(), np.empty(n), np.zeros((d + 2, n)), np.empty(d)
    held_x, held_y, held_weights = np.empty(n_held), np.empty(n_held), np.full(n_held, 1 / n_held)
    test_x, test_y, test_weights = np.empty(n_test), np.empty(n_test), np.full(n_test, 1 / n_test)
    shifts, ratios, norms, coefficients = np.empty(d), np.empty(d), np.empty(d), np.empty(d)
    train, validation, truth = np.empty((runs, d)), np.empty((runs, d)), np.empty((runs, d))
    test, on_test, now, before = np.empty(runs), np.empty(d), np.empty(most), np.empty(most)
    q[1] = 1
    _orthogonalise(x, q, shifts, ratios, norms)
    for run in range(runs):
        if on_grid:
            for i in range(n):
                y[i] = curve[i] + noise * rng.standard_normal()
        else:
            _draw(rng, noise, x, y)
            _orthogonalise(x, q, shifts, ratios, norms)
        _draw(rng, noise, held_x, held_y)
        _draw(rng, noise, test_x, test_y)
        squares = _dot(y, y)
        for k in range(d):
            projection = _dot(q[k + 1], y)
            coefficients[k] = projection / norms[k]
            squares -= projection * coefficients[k]
            train[run, k], misses[k] = squares / n, best[k]
        fit = shifts, ratios, coefficients, now, before
        _score(held_x, held_y, held_weights, *fit, validation[run])
        _score(nodes, misses, weights, *fit, truth[run])
        chosen = validation[run].argmin()
        _score(test_x, test_y, test_weights, *fit, on_test[: chosen + 1])
        test[run] = on_test[chosen]
    return train, validation, truth + floor, test


def main():
    for design in ("grid", "random"):
        for n_train, held_out, degree in ((15, 10, 9), (50, 25, 9), (200, 100, 15)):
            experiment = Polynomial(
                design=design,
                n_train=n_train,
                n_validation=held_out,
                n_test=held_out,
                max_degree=degree,
            )
            ways = Peers(experiment)
            peers = [
                Peer("NumPy, batched QR", ways.batched),
                Peer("Numba, three-term recurrence", ways.with_numba, tuned=True),
                Peer("JAX, batched QR", ways.with_jax, tuned=True, batches=[256]),
            ]
            if n_train == 15:
                peers.append(Peer("plain loop", ways.plain_loop, batches=[4]))
                peers.append(Peer("GridSearchCV", ways.grid_search, batches=[1]))
            title = f"polynomial, {design}, {n_train}+{held_out}+{held_out} points, degree {degree}"
            race(title, experiment, peers)


if __name__ == "__main__":
    main()
