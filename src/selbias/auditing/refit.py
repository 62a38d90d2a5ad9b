"""Repeating fitted scikit-learn searches on their own splits, to score them row by row."""

import math
import warnings
from collections.abc import Sequence
from functools import partial
from itertools import cycle, islice
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import is_classifier, is_regressor
from sklearn.model_selection import check_cv
from sklearn.utils import indexable
from sklearn.utils.parallel import Parallel, delayed  # These carry `set_config` to the workers.

from selbias.arrays import Ints
from selbias.auditing import out_of_fold
from selbias.auditing.fitting import Fitter, Settings, Split
from selbias.auditing.metrics import Metric, RowValues, find_metric
from selbias.auditing.predictions import Target
from selbias.auditing.scores import Scores
from selbias.errors import InputError
from selbias.progress import progress

SLOW_SECONDS = 4
"""A search that took less time than this is repeated before workers would have started."""

TASKS_PER_WORKER = 4

MAX_ERRORS_APART, N_RETRIES = 3, 10
"""How far chance may move a refit's score, in standard errors, and how often to look for chance."""


class CannotRefitError(InputError):
    """Refitting cannot give the search's scores row by row. Its folds can still be audited."""


def scoring_of(search: Any, scorer: str = "score") -> Any:
    """Return the name or the function that a search scores by. Of several, `scorer` picks one."""
    scoring = getattr(search, "scoring", None)
    if isinstance(scoring, dict):
        return scoring[scorer]
    if isinstance(scoring, list | tuple | set):
        return scorer
    if scoring is None and is_classifier(search.estimator):
        return "accuracy"
    if scoring is None and is_regressor(search.estimator):
        return "r2"
    return scoring


def obstacle(search: Any, scorer: str, metric: Metric | None) -> str | None:
    """Return the reason why a search cannot be refitted on any data, if there is one."""
    if "params" not in search.cv_results_ or "iter" in search.cv_results_:
        return f"{type(search).__name__} does not fit every candidate on the same rows and columns."
    if callable(search.refit):
        return "refit= picked the winner by a rule of its own."
    scoring = scoring_of(search, scorer)
    if metric or find_metric(scoring):
        return None
    if isinstance(scoring, str):
        return f"{scoring} cannot be scored row by row."
    return "The scorer is not known. If it computes one of the audit's metrics, give metric=."


def splits_of(search: Any, features: Any, y: Any, groups: Any = None) -> list[Split]:
    """Return the splits that a fitted search used, made again from its `cv`."""
    splitter = check_cv(search.cv, y, classifier=is_classifier(search.estimator))
    try:
        with warnings.catch_warnings(action="ignore"):  # Some splitters have no use for groups.
            rows = np.arange(len(y))
            splits = [(rows[a], rows[b]) for a, b in splitter.split(features, y, groups)]
    except (ValueError, IndexError) as error:
        raise CannotRefitError(
            f"The splits cannot be made again ({error}). Give the X and y that the search was "
            "fitted on, and its groups with group=."
        ) from None
    if len(splits) != getattr(search, "n_splits_", len(splits)):
        raise CannotRefitError("The splits cannot be made again, as when cv= is a generator.")
    return splits


def refit(
    searches: Sequence[tuple[Any, str]],
    features: Any,
    y: Any,
    splits: list[Split],
    *,
    metric: Metric | None = None,
    groups: Ints | None = None,
    workers: int | None = None,
) -> tuple[Scores, list[str]]:
    """Return scores whose columns are the searches' candidates, and notes for the report.

    Each search comes with the name of its scorer in `cv_results_`. All share that scorer's metric
    and the `splits`. Their own mean scores are kept to the last digit.
    """
    for search, name in searches:
        if reason := obstacle(search, name, metric):
            raise CannotRefitError(reason)
    metric = metric or find_metric(scoring_of(*searches[0]))
    assert metric
    try:
        target = out_of_fold.search_target(metric, y, splits)
    except InputError as error:
        raise CannotRefitError(str(error)) from None

    features, y = indexable(features, y)
    refitters = [_Refitter(*each, features, y, target, workers) for each in searches]
    repeated, are_exact = zip(*(each.repeat(splits, groups) for each in refitters), strict=True)
    notes = [f"Refitted on the search's own splits, and scored row by row by {metric.name}."]
    if not all(are_exact):
        notes.append("Unseeded fits or splits came out differently. The search's scores are kept.")

    # The searches' candidates stand side by side, as those of one search.
    by_split = zip(splits, *repeated, strict=True)
    folds = [out_of_fold.stack_candidates(own, len(test)) for (_, test), *own in by_split]
    observed = np.concatenate([each.observed for each in refitters])
    scores = out_of_fold.row_scores(target, splits, folds, observed, groups)

    # The winner is fitted again, on all the rows and on reordered ones.
    assert scores.means is not None
    winner, rows = int(np.nanargmax(scores.means)), np.arange(len(y))
    refitter, settings = [(each, one) for each in refitters for one in each.candidates][winner]
    refits, _ = refitter.fit([settings], [(rows, rows), *out_of_fold.reshuffled(splits)])
    return out_of_fold.allow_for_final_fit(scores, splits, folds, winner, refits), notes


class _Refitter:
    """A fitted search with its data, whose candidates can be fitted again."""

    def __init__(
        self, search: Any, scorer: str, features: Any, y: Any, target: Target, workers: int | None
    ) -> None:
        results, n_splits = search.cv_results_, search.n_splits_
        self.search, self.features, self.y, self.target = search, features, y, target
        self.candidates: list[Settings] = list(results["params"])
        self.observed = np.asarray(results[f"mean_test_{scorer}"], float)
        self.by_fold = np.array([results[f"split{i}_test_{scorer}"] for i in range(n_splits)])

        seconds = n_splits * np.sum(results["mean_fit_time"] + results["mean_score_time"])
        usual_workers = search.n_jobs or (-1 if seconds > SLOW_SECONDS else 1)
        self.workers = effective_n_jobs(workers or usual_workers)

    def repeat(self, splits: list[Split], groups: Any) -> tuple[list[RowValues], bool]:
        """Return all candidates' values on each split, and whether all gave the search's scores."""
        folds, errors = self.fit(self.candidates, splits)
        for score, error in zip(self.by_fold.flat, errors, strict=True):
            if error and np.isfinite(score) and score != self.search.error_score:
                raise CannotRefitError(f"A fit that worked in the search now fails ({error}).")
        if np.isnan(sum(fold.values.mean(axis=1) for fold in folds) + self.observed).all():
            raise InputError("Every candidate failed on some split. Mend the search, and fit it.")
        return folds, self._check_reproduced(splits, folds, groups)

    def fit(
        self, candidates: list[Settings], splits: list[Split]
    ) -> tuple[list[RowValues], list[str | None]]:
        """Return the candidates' values on each split's test rows, and each fit's error, if any."""
        # Candidates share steps only within a task, so a split is divided only among workers.
        n_tasks = 1 if self.workers == 1 else TASKS_PER_WORKER * self.workers
        size = math.ceil(len(candidates) / math.ceil(n_tasks / len(splits)))
        estimator, data = self.search.estimator, (self.features, self.y, self.target)
        batches = Parallel(self.workers, return_as="generator")(
            delayed(_fit)(estimator, candidates[start : start + size], *data, split)
            for split in splits
            for start in range(0, len(candidates), size)
        )
        fits = []
        with progress("Refitting", len(candidates) * len(splits), "fits") as bar:
            for batch in batches:
                fits += batch
                bar.update(len(batch))

        n = len(candidates)
        folds = [
            out_of_fold.stack_candidates(fits[i * n : (i + 1) * n], len(test))
            for i, (_, test) in enumerate(splits)
        ]
        return folds, [fit if isinstance(fit, str) else None for fit in fits]

    def _check_reproduced(self, splits: list[Split], folds: list[RowValues], groups: Any) -> bool:
        """Return whether the refits gave the search's scores, or raise if more than chance differs.

        Other data or weights change most scores. Unseeded fits may too, but not by much, and they
        also differ from themselves when they are fitted twice more.
        """
        found = np.array([fold.values.mean(axis=1) for fold in folds])
        agrees = np.isclose(found, self.by_fold, rtol=1e-5, atol=1e-9)
        if not (differs := np.isfinite(found + self.by_fold) & ~agrees).any():
            return True
        rows = out_of_fold.row_scores(self.target, splits, folds, found.mean(axis=0)).values
        errors = rows.std(axis=0) / np.sqrt(len(rows))
        strayed = abs(found.mean(axis=0) - self.observed) > MAX_ERRORS_APART * errors

        def fit_again(split: int, candidate: int) -> Any:
            again = splits_of(self.search, self.features, self.y, groups)[split]
            (fold,), _ = self.fit([self.candidates[candidate]], [again])
            return fold.values

        # A minority may differ by rounding, or by a random choice that seldom matters.
        suspects = islice(cycle(np.argwhere(differs)), N_RETRIES)
        is_random = (not np.array_equal(fit_again(*at), fit_again(*at)) for at in suspects)
        if strayed.mean() > 0.5 or (differs.mean() > 0.5 and not any(is_random)):
            raise CannotRefitError(
                "Refitting gives other scores than the search's. It had sample weights or another "
                "metric, or these are not the X and y that it was fitted on, in the same order."
            )
        return False


def _fit(
    estimator: Any, candidates: list[Settings], features: Any, y: Any, target: Target, split: Split
) -> list[RowValues | str]:
    """Return each candidate's values on the test rows, or its error as text, which pickles."""
    evaluate = partial(out_of_fold.score_rows, target)
    with warnings.catch_warnings(action="ignore"):  # The search has given them all once.
        fits = Fitter(estimator, candidates).fit(features, y, split, evaluate)
    return [f"{type(fit).__name__}: {fit}" if isinstance(fit, Exception) else fit for fit in fits]
