"""Resampling schemes: each scores all candidates, picks its best and estimates that one's cost.

The candidates are least-squares fits of growing size. A *cost* is a mean loss, so lower is better.
Costs are (n_candidates, runs) unless stated.
"""

from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from selbias.arrays import Floats, Ints
from selbias.models.least_squares import FitsBySize, LeaveOneOutFits
from selbias.models.samples import RowSample, Sample
from selbias.models.targets import Metric, negative_log_likelihood
from selbias.validation.splits import Scheme, Splitting, fold_edges, fold_sizes, inner_edges
from selbias.validation.winner import first_best, of_chosen


class Verdict(NamedTuple):
    """A scheme's cost for each candidate, its choice, and the cost that it reports for that."""

    costs: Floats
    chosen: Ints
    estimate: Floats


class Schemes:
    """The schemes on one sample for each run. Those that need the same fits share them.

    The simplest candidate fits the constant and the next `smallest` terms.
    """

    def __init__(
        self, sample: Sample, splitting: Splitting, rng: Generator, smallest: int, metric: Metric
    ) -> None:
        self._sample, self._splitting, self._rng = sample, splitting, rng
        self._smallest, self._metric, self._n_rows = smallest, metric, splitting.n_rows
        self._edges = fold_edges(splitting.n_rows, splitting.n_folds)
        self._fold_sizes = np.diff(self._edges)
        self._gram = sample.gram(0, splitting.n_rows)
        self.fits = FitsBySize(self._gram)
        """The fits to all rows."""
        self._variance = self.fits.squares / splitting.n_rows

    def verdict(self, scheme: Scheme) -> Verdict:
        """The scheme's verdict. Most schemes choose the lowest cost, and report it."""
        costs = self._costs(scheme)
        chosen = first_best(costs)
        if scheme == "kfold_1se":
            chosen = within_one_standard_error(self._fold_costs, self._fold_sizes)
        if scheme == "nested":
            return Verdict(costs, chosen, _pooled(self.on_folds(scheme)[1], self._fold_sizes))
        return Verdict(costs, chosen, of_chosen(costs, chosen))

    def on_folds(self, scheme: Scheme) -> tuple[Ints, Floats]:
        """The candidate that a k-fold scheme tests on each fold, and its cost, (n_folds, runs)."""
        if scheme == "nested":
            chosen = self._inner_choices
        else:
            chosen = np.tile(self.verdict(scheme).chosen, (len(self._fold_sizes), 1))
        return chosen, of_chosen(self._fold_costs, chosen)

    def usual_standard_error(self, chosen: Ints) -> Floats:
        """The standard error of each run's k-fold estimate, if the losses were independent."""
        losses = self._row_losses(chosen)
        deviations = losses - np.einsum("nr->r", losses) / len(losses)
        variance = np.einsum("nr,nr->r", deviations, deviations) / (len(losses) - 1)
        return np.asarray(np.sqrt(variance / len(losses)))

    def cost(self, mse: Floats, variance: Floats | None = None) -> Floats:
        """The candidates' costs, from the mean squared errors of the fits of every size.

        A likelihood also needs each fit's residual variance, by default that on all rows.
        """
        if self._metric == "mse":
            return mse[self._smallest :]
        variance = self._variance if variance is None else variance
        return negative_log_likelihood(mse[self._smallest :], variance[self._smallest :])

    def _costs(self, scheme: Scheme) -> Floats:
        training = self.cost(self._variance)
        match scheme:
            case "training":
                return training
            case "holdout":
                test = self._sample.gram(self._n_rows - self._splitting.n_test, self._n_rows)
                return self._test(FitsBySize(self._gram, without=test), test)
            case "subsampling":
                return self._subsampling()
            case "kfold" | "kfold_1se" | "nested":
                return _pooled(self._fold_costs, self._fold_sizes)
            case "loo":
                return self._leave_one_out
            case "jackknife":
                return training + (self._leave_one_out - self._leave_one_out_on_all_rows())
            case "bootstrap":
                return self._bootstrap
            case "boot632":
                return blend_632(training, self._bootstrap)
            case "boot632plus":
                # With y unrelated to x, the error is the variance of y plus that of the fit.
                no_information = self.cost(2 * self._variance[0] - self._variance)
                return blend_632_plus(training, self._bootstrap, no_information)

    def _test(self, fits: FitsBySize, test: Floats) -> Floats:
        """The costs of these fits, on the rows whose Gram matrix is `test`."""
        n_train, n_test = fits.norms[0], test[0, 0]
        variance = None if self._metric == "mse" else fits.squares / n_train
        return self.cost(fits.squares_on(test) / n_test, variance)

    @cached_property
    def _folds(self) -> tuple[FitsBySize, Floats]:
        """The fits that each lack a fold, and the Gram matrices of those folds."""
        tests = np.array([self._sample.gram(start, stop) for start, stop in pairwise(self._edges)])
        tests = np.moveaxis(tests, 0, 2)
        return FitsBySize(self._gram[:, :, None], without=tests), tests

    @cached_property
    def _fold_costs(self) -> Floats:
        """The cost on each fold of the fit to the other folds, (n_candidates, n_folds, runs)."""
        if len(self._fold_sizes) == self._n_rows:
            return self._leave_one_out_by_row()
        return self._test(*self._folds)

    def _row_losses(self, chosen: Ints) -> Floats:
        """Each row's loss, (n_rows, runs), under the chosen candidate's fit to the other folds."""
        runs = np.arange(len(chosen))
        if len(self._fold_sizes) == self._n_rows:
            return self._fold_costs[chosen, :, runs].T
        fits, size = self._folds[0], chosen + self._smallest
        squares = self._sample.errors(fits.coefficients(size), self._edges) ** 2
        if self._metric == "mse":
            return squares
        variances = fits.squares[size, :, runs].T / fits.norms[0]
        return negative_log_likelihood(squares, variances.repeat(self._fold_sizes, axis=0))

    @cached_property
    def _inner_choices(self) -> Ints:
        """For each fold, the choice of cross-validation on the other rows, (n_folds, runs)."""
        n_folds = self._splitting.n_folds
        inner = inner_edges(self._edges, n_folds)
        # The inner folds of different outer folds overlap, so all come from running sums.
        before = {0: np.zeros_like(self._gram)}
        for start, stop in pairwise(np.unique(np.concatenate([self._edges, *inner]))):
            before[stop] = before[start] + self._sample.gram(start, stop)

        chosen = []
        for (start, stop), edges in zip(pairwise(self._edges), inner, strict=True):
            held_out = before[stop] - before[start]
            tests = np.empty((len(edges) - 1, *held_out.shape), held_out.dtype)
            for test, (low, high) in zip(tests, pairwise(edges), strict=True):
                np.subtract(before[high], before[low], out=test)
                if low <= start < high:
                    test -= held_out
            tests = np.moveaxis(tests, 0, 2)
            fits = FitsBySize((self._gram - held_out)[:, :, None], without=tests)
            sizes = fold_sizes(self._n_rows - (stop - start), n_folds)
            chosen.append(first_best(_pooled(self._test(fits, tests), sizes)))
        return np.array(chosen)

    @property
    def _rows(self) -> RowSample:
        assert isinstance(self._sample, RowSample), "This scheme needs single rows."
        return self._sample

    @cached_property
    def _left_out(self) -> LeaveOneOutFits:
        return LeaveOneOutFits(self._rows.columns, self.fits)

    @cached_property
    def _leave_one_out(self) -> Floats:
        if self._metric != "mse":
            return np.asarray(self._leave_one_out_by_row().mean(axis=1))
        errors = self._left_out.errors
        return self.cost(np.einsum("krn,krn->kr", errors, errors) / self._n_rows)

    def _leave_one_out_by_row(self) -> Floats:
        """The loss on each row of the fit to the other rows, (n_candidates, n_rows, runs)."""
        fits = self._left_out
        return self.cost(fits.errors**2, fits.squares / (self._n_rows - 1)).swapaxes(1, 2)

    def _leave_one_out_on_all_rows(self) -> Floats:
        """The mean cost on all rows of the fits that each lack one."""
        fits = self._left_out
        mse = (fits.errors**2 + fits.squares) / self._n_rows
        return np.asarray(self.cost(mse, fits.squares / (self._n_rows - 1)).mean(axis=2))

    def _subsampling(self) -> Floats:
        held_out = self._splitting.draw_subsamples(self._rng, runs=self._gram.shape[2])
        tests = self._rows.weighted_grams(held_out.astype(self._gram.dtype))
        costs = self._test(FitsBySize(self._gram[..., None], without=tests), tests)
        return np.asarray(costs.mean(axis=2))

    @cached_property
    def _bootstrap(self) -> Floats:
        runs, dtype = self._gram.shape[2], self._gram.dtype
        counts, shares = self._splitting.draw_bootstrap(self._rng, runs, dtype)
        fits = FitsBySize(self._rows.weighted_grams(counts))
        costs = self._test(fits, self._rows.weighted_grams(shares))
        return np.asarray(np.einsum("crs,rs->cr", costs, np.einsum("rsn->rs", shares)))


def _pooled(costs: Floats, sizes: Ints) -> Floats:
    """The mean of costs (..., n_folds, runs) over the folds, each weighted by its size."""
    shares = (sizes / sizes.sum()).astype(costs.dtype)
    return np.asarray(shares @ costs)


def within_one_standard_error(fold_costs: Floats, sizes: Ints) -> Ints:
    """The simplest candidate whose cost is within one standard error of the lowest.

    The standard error comes from the spread of the best candidate's costs over the folds.
    """
    costs = _pooled(fold_costs, sizes)
    best = first_best(costs)
    lowest, its_folds = of_chosen(costs, best), fold_costs[best, :, np.arange(len(best))].T
    variance = _pooled((its_folds - lowest) ** 2, sizes) / (len(sizes) - 1)
    return np.asarray((costs <= lowest + np.sqrt(variance)).argmax(axis=0))


def blend_632(training: Floats, bootstrap: Floats) -> Floats:
    """The .632 estimate. A resample has only 63.2% of the rows, so `bootstrap` is too high."""
    return 0.368 * training + 0.632 * bootstrap


def blend_632_plus(training: Floats, bootstrap: Floats, no_information: Floats) -> Floats:
    """The .632+ estimate, which moves towards `bootstrap` as the rate of overfitting nears 1."""
    overfit = np.maximum(np.minimum(bootstrap, no_information) - training, 0)
    rate = overfit / np.where(overfit > 0, no_information - training, 1)
    return blend_632(training, bootstrap) + overfit * 0.368 * 0.632 * rate / (1 - 0.368 * rate)
