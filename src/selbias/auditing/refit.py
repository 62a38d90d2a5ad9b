"""Repeating fitted scikit-learn searches on their own splits, to score them row by row."""

import warnings
from collections.abc import Sequence
from itertools import cycle, islice
from typing import Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import is_classifier, is_regressor
from sklearn.model_selection import check_cv
from sklearn.utils import indexable
from sklearn.utils.parallel import Parallel, delayed  # These carry `set_config` to the workers.

from selbias.arrays import Floats, Ints
from selbias.auditing.fitting import FitPlan, Settings, Split
from selbias.auditing.metrics import Metric, Terms, find_metric
from selbias.auditing.out_of_fold import RowScorer, allow_for_final_fit, row_scores
from selbias.auditing.scores import Scores
from selbias.errors import InputError
from selbias.progress import progress

WORTH_WORKERS = 4
"""A search that took fewer seconds than this is done before workers have paid for starting."""

TASKS_PER_WORKER = 4


class CannotRefitError(InputError):
    """Refitting cannot give the search's scores row by row. Its folds can still be audited."""


def scoring_of(search: Any, scorer: str = "score") -> Any:
    """The name or the function that a search scores by. Of several, `scorer` picks one."""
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


def metric_of(scoring: Any) -> Metric | None:
    """The metric that a scikit-learn scorer names, if rows can be scored by it."""
    return find_metric(scoring.removeprefix("neg_")) if isinstance(scoring, str) else None


def obstacle(search: Any, scorer: str, metric: Metric | None) -> str | None:
    """The reason why a search cannot be refitted, whatever its data, if there is one."""
    if "params" not in search.cv_results_ or "iter" in search.cv_results_:
        return f"{type(search).__name__} does not fit every candidate on the same rows and columns."
    if callable(search.refit):
        return "refit= picked the winner by a rule of its own."
    scoring = scoring_of(search, scorer)
    if metric or metric_of(scoring):
        return None
    if isinstance(scoring, str):
        return f"{scoring} cannot be scored row by row."
    return "The scorer is not known. If it computes one of the audit's metrics, give metric=."


def splits_of(search: Any, features: Any, target: Any, groups: Any = None) -> list[Split]:
    """The splits that a fitted search used, made again from its `cv`."""
    splitter = check_cv(search.cv, target, classifier=is_classifier(search.estimator))
    try:
        with warnings.catch_warnings(action="ignore"):  # Some splitters have no use for groups.
            rows = np.arange(len(target))
            splits = [(rows[a], rows[b]) for a, b in splitter.split(features, target, groups)]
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
    target: Any,
    splits: list[Split],
    *,
    metric: Metric | None = None,
    groups: Ints | None = None,
    workers: int | None = None,
) -> tuple[Scores, list[str]]:
    """Scores whose columns are the searches' candidates in order, and notes on how they were made.

    Each search comes with the name of its scorer in `cv_results_`. All share that scorer's metric
    and the `splits`. Their own mean scores are kept to the last digit.
    """
    for search, name in searches:
        if reason := obstacle(search, name, metric):
            raise CannotRefitError(reason)
    metric = metric or metric_of(scoring_of(*searches[0]))
    assert metric
    try:
        scorer = RowScorer.of(metric, target, splits)
    except InputError as error:
        raise CannotRefitError(str(error)) from None

    features, target = indexable(features, target)
    refitters = [_Refitter(*each, features, target, scorer, workers) for each in searches]
    repeated = [each.repeat_search(splits) for each in refitters]
    terms = [_stacked(on_split) for on_split in zip(*repeated, strict=True)]
    observed = np.concatenate([each.observed for each in refitters])
    scores = row_scores(scorer, splits, terms, groups=groups, observed=observed)

    notes = [f"Refitted on the search's own splits, and scored row by row by {metric.name}."]
    pairs = zip(refitters, repeated, strict=True)
    if [each for each, own in pairs if each.differs_by_chance(splits, own, groups)]:
        notes.append("Unseeded fits or splits came out differently. The search's scores are kept.")

    owners = [(each, settings) for each in refitters for settings in each.candidates]

    def fit_again(winner: int, others: list[Split]) -> list[Terms]:
        refitter, settings = owners[winner]
        fits = refitter.fit([settings], others)
        return [_or_gaps(fit, test) for (fit,), (_, test) in zip(fits, others, strict=True)]

    return allow_for_final_fit(scores, len(target), splits, terms, fit_again), notes


class _Refitter(NamedTuple):
    """One fitted search with its data."""

    search: Any
    scorer_name: str
    features: Any
    target: Any
    scorer: RowScorer
    workers: int | None

    @property
    def candidates(self) -> list[Settings]:
        return list(self.search.cv_results_["params"])

    @property
    def observed(self) -> Floats:
        return np.asarray(self.search.cv_results_[f"mean_test_{self.scorer_name}"], float)

    @property
    def recorded(self) -> Floats:
        """The search's own scores, `(n_splits, n_candidates)`."""
        keys = [f"split{i}_test_{self.scorer_name}" for i in range(self.search.n_splits_)]
        return np.array([self.search.cv_results_[key] for key in keys], float)

    def repeat_search(self, splits: list[Split]) -> list[Terms]:
        """All candidates' values on each split, with NaN where a fit fails as it did before."""
        repeated = []
        fitted = self.fit(self.candidates, splits)
        for fits, recorded, (_, test) in zip(fitted, self.recorded, splits, strict=True):
            for fit, score in zip(fits, recorded, strict=True):
                worked = np.isfinite(score) and score != self.search.error_score
                if worked and isinstance(fit, str):
                    raise CannotRefitError(f"A fit that worked in the search now fails ({fit}).")
            repeated.append(_stacked([_or_gaps(fit, test) for fit in fits]))
        if np.isnan(sum(each.values.mean(axis=1) for each in repeated) + self.observed).all():
            raise InputError("Every candidate failed on some split. Mend the search, and fit it.")
        return repeated

    def fit(self, candidates: list[Settings], splits: list[Split]) -> list[list[Terms | str]]:
        """For each split, each candidate's values on the test rows, or why its fit failed."""
        workers = effective_n_jobs(self.workers or self._usual_workers())
        # Candidates share steps only within a task, so a split is divided only to busy workers.
        n_parts = 1 if workers == 1 else -(-TASKS_PER_WORKER * workers // len(splits))
        size = -(-len(candidates) // n_parts)
        data = self.features, self.target, self.scorer
        tasks = Parallel(workers, return_as="generator")(
            delayed(_fit)(self.search.estimator, candidates[start : start + size], split, *data)
            for split in splits
            for start in range(0, len(candidates), size)
        )
        fits = []
        with progress("Refitting", len(candidates) * len(splits), "fits") as bar:
            for done in tasks:
                fits += done
                bar.update(len(done))
        return [fits[start:][: len(candidates)] for start in range(0, len(fits), len(candidates))]

    def differs_by_chance(self, splits: list[Split], terms: list[Terms], groups: Any) -> bool:
        """Whether some fits gave other scores than the search's, as unseeded ones do.

        Such fits also differ from themselves, and by no great deal. Any others are refused.
        """
        found = np.array([each.values.mean(axis=1) for each in terms])
        differs = np.isfinite(found + self.recorded) & ~np.isclose(found, self.recorded, 1e-5, 1e-9)
        if not differs.any():
            return False
        rows = row_scores(self.scorer, splits, terms).values
        errors = rows.std(axis=0) / np.sqrt(len(rows))
        strayed = abs(found.mean(axis=0) - self.observed) > 3 * errors

        def score_again(split: int, candidate: int) -> Floats:
            again = splits_of(self.search, self.features, self.target, groups)[split]
            ((fit,),) = self._replace(workers=1).fit([self.candidates[candidate]], [again])
            return _or_gaps(fit, again[1]).values

        # A few fits may differ by rounding, or by a random choice that seldom matters.
        suspects = islice(cycle(np.argwhere(differs)), 10)
        is_random = (not np.array_equal(score_again(*at), score_again(*at)) for at in suspects)
        if strayed.mean() > 0.5 or (differs.mean() > 0.5 and not any(is_random)):
            raise CannotRefitError(
                "Refitting gives other scores than the search's. It had sample weights or another "
                "metric, or these are not the X and y that it was fitted on, in the same order."
            )
        return True

    def _usual_workers(self) -> int:
        results = self.search.cv_results_
        seconds = len(self.recorded) * np.sum(results["mean_fit_time"] + results["mean_score_time"])
        return self.search.n_jobs or (-1 if seconds > WORTH_WORKERS else 1)


def _fit(
    estimator: Any,
    candidates: list[Settings],
    split: Split,
    features: Any,
    target: Any,
    scorer: RowScorer,
) -> list[Terms | str]:
    """One worker's task. A failure comes back as text, since not every exception pickles."""
    train, test = split
    with warnings.catch_warnings(action="ignore"):  # The search has given them all once.
        fits = FitPlan(estimator, candidates).fit(features, target, train, [test], scorer.evaluate)
    return [fit[0] if isinstance(fit, list) else f"{type(fit).__name__}: {fit}" for fit in fits]


def _or_gaps(fit: Terms | str, test: Ints) -> Terms:
    gaps = Terms(np.full((1, len(test)), np.nan), np.full(1, np.nan))
    return gaps if isinstance(fit, str) else fit


def _stacked(terms: Sequence[Terms]) -> Terms:
    """Several candidates' values on the same rows, as one."""
    values, biases = zip(*terms, strict=True)
    return Terms(np.concatenate(values), np.concatenate(biases))
