"""Fitted scikit-learn searches, read row by row if they can be refitted, or else by their folds."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd

from selbias.arrays import Ints
from selbias.auditing import out_of_fold, refit
from selbias.auditing.fitting import Split
from selbias.auditing.metrics import find_metric, metric_named
from selbias.auditing.options import NOISE_OPTIONS, AuditOptions
from selbias.auditing.readers import Reading, grid, programs, roles
from selbias.auditing.readers.programs import SearchResults, read_folds
from selbias.auditing.readers.question import Answer, Question, read_or_ask
from selbias.auditing.readers.table import UserTable
from selbias.auditing.report import count, listing
from selbias.errors import InputError

_ANY_SIZE = r"NoneType|int\d*|(Repeated)?(Stratified)?(Group)?KFold|TimeSeriesSplit"
"""The types of `cv` whose splits overlap alike on any number of rows."""

_OTHER_SPLITS = (
    "Searches are audited together only if they share their splits. Fit them all on the same data "
    "with the same cv=, and give it a random_state if it shuffles."
)


def read_searches(given: dict[Any, Any], options: AuditOptions, features: Any, y: Any) -> Reading:
    """Read one or more searches as one. With several, a label is (key, row of `cv_results_`)."""
    options.forbid("rows", "where", "ignore", "encoding", "sheet", on="a fitted search")
    if (features is None) != (y is None) or np.isscalar(features) or np.isscalar(y):
        raise InputError("Give both X and y, as they were given to the search's fit.")
    each = {key: _results(search, options) for key, search in given.items()}
    scored = [(given[key], own.scorer) for key, own in each.items()]
    if len(scorings := {repr(refit.scoring_of(*pair)) for pair in scored}) > 1:
        reason = f"only if they share a scorer, and these have {listing(sorted(scorings))}"
        raise InputError(f"Searches are audited together {reason}. Give all the same scoring=.")
    searches = _Searches(scored, _combined(given, each), features, y)
    return read_or_ask(_Searches.read, searches, options)


class _Searches(NamedTuple):
    """Fitted searches with their combined results and, if the user gave it, their data."""

    scored: list[tuple[Any, str]]
    """Each search, with the name of its scorer."""
    results: SearchResults
    features: Any
    y: Any

    def read(self, options: AuditOptions) -> Reading:
        reading = self._by_folds(options, None) if self.y is None else self._with_data(options)
        if self.y is None and not any(refit.obstacle(*each, None) for each in self.scored):
            reading.notes.append("With X and y it is narrower, unless the fit had sample weights.")

        labels, best = reading.candidates.labels, int(getattr(self.scored[0][0], "best_index_", -1))
        return reading._replace(chosen=labels.index(best) if best in labels else None)

    def _with_data(self, options: AuditOptions) -> Reading:
        """Refit the candidates, or else read the folds and say why."""
        scored, results, x, y = self
        if len(y) != (n_rows := getattr(x, "shape", [None])[0] or len(x)):
            raise InputError(f"y has {len(y):,} values, and X has {n_rows:,} rows.")
        metric = None if options.metric is None else metric_named(options.metric)
        own = refit.scoring_of(*scored[0])
        if metric and find_metric(own) not in (None, metric):
            raise InputError(f"The search picked by {own}, not {metric.name}. Leave metric= out.")

        groups = None if options.group is None else grid.group_codes(options.group, len(y))
        splits = None
        try:
            splits = _shared_splits([search for search, _ in scored], x, y, options.group)
            noise = NOISE_OPTIONS if len(splits) == 1 else ()  # In case the refit fails.
            options.allow_only("score", "group", "workers", *noise, on="a search with X and y")
            scores, notes = refit.refit(
                scored, x, y, splits, metric=metric, groups=groups, workers=options.workers
            )
        except refit.CannotRefitError as reason:
            note = f"The candidates were not refitted to score each row. {reason}"
            if groups is not None and not (splits and _keep_groups_whole(splits, groups)):
                raise InputError(
                    f"{note} The folds' scores can stand in only if each of several folds holds "
                    "whole groups. Use cv=GroupKFold() or, if your folds did, leave group= out."
                ) from None
            options = options.without("group", "workers")
            options = options if len(results.scores) == 1 else options.without("metric")
            return self._by_folds(options, splits, note)

        options.forbid(*noise, on="a search that is refitted")
        n_tested, n_candidates = scores.values.shape
        opening = f"Read {count(n_tested, 'row')} and {count(n_candidates, 'candidate')}."
        notes = [opening, *notes, *results.notes]
        return Reading(scores, results.candidates, notes, grid.describe_rows(scores, options))

    def _by_folds(self, options: AuditOptions, splits: list[Split] | None, *notes: str) -> Reading:
        results = self.results._replace(notes=[*self.results.notes, *notes])
        n_splits = len(results.scores)
        splits = splits or _made_up_splits([search for search, _ in self.scored], n_splits)
        if options.folds or n_splits == 1:
            return read_folds(results, options)
        if splits is None:
            reason = "The search does not show whether its splits overlap."
            raise Question(reason, Answer(folds=grid.FOLDS))
        return read_folds(results, options, out_of_fold.fold_scores(results.scores, splits))


def _results(search: Any, options: AuditOptions) -> SearchResults:
    """Return one search's results, with NaN for a candidate that scored `error_score`."""
    if not isinstance(recorded := getattr(search, "cv_results_", None), dict):
        raise InputError(
            f"This {type(search).__name__} has no table of results by split. Fit a search such as "
            "GridSearchCV, which can try the same settings, and audit that."
        )
    columns = {name: list(cells) for name, cells in recorded.items() if np.ndim(cells) == 1}
    rule, error_score = getattr(search, "refit", None), getattr(search, "error_score", None)
    results = programs.search_results(UserTable(pd.DataFrame(columns)), options, rule)
    if callable(rule):
        results.notes.append("The best mean score is audited, which may not be what refit= picked.")
    scoring = refit.scoring_of(search, results.scorer)
    results = results._replace(measure=roles.measure_called(str(scoring)))
    if isinstance(error_score, str | None):
        return results

    # An error_score of 0 would beat any neg_ score. If every candidate has it on some split, as
    # under leave-one-out, it is a real score.
    marked = results.scores == error_score
    failed = marked.all(axis=0) if marked.any(axis=0).all() else marked.any(axis=0)
    return results._replace(scores=np.where(failed, np.nan, results.scores))


def _combined(given: dict[Any, Any], each: dict[Any, SearchResults]) -> SearchResults:
    """Return the results side by side. A search is called by its key, or else by its model."""
    first, *others = each.values()
    if not others:
        return first
    if any(len(own.scores) != len(first.scores) for own in others):
        raise InputError(_OTHER_SPLITS)
    models = {k: getattr(s.estimator, "steps", [[s.estimator]])[-1][-1] for k, s in given.items()}
    labels = [(key, label) for key, own in each.items() for label in own.candidates.labels]
    settings = [one for own in each.values() for one in own.candidates.settings]
    names = [key if isinstance(key, str) else type(models[key]).__name__ for key, _ in labels]
    return first._replace(
        scores=np.hstack([own.scores for own in each.values()]),
        candidates=programs.search_candidates(labels, settings, names),
        notes=list(dict.fromkeys(note for own in each.values() for note in own.notes)),
    )


def _shared_splits(searches: list[Any], features: Any, y: Any, groups: Any) -> list[Split]:
    splits, *others = (refit.splits_of(each, features, y, groups) for each in searches)
    if any(joblib.hash(other) != joblib.hash(splits) for other in others):
        raise InputError(_OTHER_SPLITS)
    return splits


def _keep_groups_whole(splits: list[Split], groups: Ints) -> bool:
    """Return whether each test set holds all the rows of its groups, and there are several sets."""
    return len(splits) > 1 and all(np.isin(groups, groups[t]).sum() == len(t) for _, t in splits)


def _made_up_splits(searches: list[Any], n_splits: int) -> list[Split] | None:
    """Return splits of made-up rows that overlap as the searches' own did, or None if unknown."""
    splitter = searches[0].cv
    kind = type(splitter).__name__
    sizes = [getattr(splitter, name, None) for name in ("test_size", "train_size", "gap")]
    counts = [size for size in sizes if isinstance(size, int)]
    if isinstance(splitter, list | tuple):
        n_rows = 1 + max(max(np.max(rows), len(rows)) for split in splitter for rows in split)
    elif re.fullmatch(r"LeaveOne(Group)?Out|PredefinedSplit", kind):
        n_rows = len(getattr(splitter, "test_fold", range(n_splits)))
    elif re.fullmatch(_ANY_SIZE, kind) or (kind.endswith("ShuffleSplit") and not counts):
        n_rows = 1000 + n_splits * (10 + sum(counts))  # Plenty, for each split and any gap.
    elif len({joblib.hash(s.cv) for s in searches if not isinstance(s.cv, Iterator)}) > 1:
        raise InputError(_OTHER_SPLITS)
    else:
        return None
    rows = np.arange(n_rows)
    return _shared_splits(searches, rows[:, None], rows % 2, rows)
