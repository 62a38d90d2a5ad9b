"""The tables that other programs write, and the headers by which each is known."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from selbias.arrays import Floats
from selbias.auditing.options import AuditOptions
from selbias.auditing.readers import CandidateNames, Reading, grid, roles
from selbias.auditing.readers.files import file_names
from selbias.auditing.readers.leaderboard import read_leaderboard
from selbias.auditing.readers.question import which_one
from selbias.auditing.readers.records import read_records
from selbias.auditing.readers.table import FILE, UserTable, is_called, snake_case
from selbias.auditing.report import count, describe_settings, listing
from selbias.auditing.scores import Scores
from selbias.errors import InputError, choose

Reader = Callable[[UserTable, AuditOptions], Reading]

_SPLIT_SCORE = r"split_?\d+_test_(.+)"
_YARDSTICK_GAINS = r"rsq(_trad)?|kap|mcc|f_meas|bal_accuracy|sens|spec|precision|recall|pr_auc"
_YARDSTICK_LOSSES = r"mn_log_loss|brier_class|s?mape|mase|huber_loss"
_HARNESS_GAINS = ("acc", "acc_norm", "acc_mutual_info", "exact_match", "perplexity")
_HARNESS_LOG = r"(doc|target|arguments|(filtered_)?resps|filter|metrics|task)(_.+)?|.+_hash"


def read_export(table: UserTable, options: AuditOptions) -> Reading | None:
    """Read the table if it has a program's header, and the options do not say otherwise."""
    programs: list[tuple[list[str], str, Reader]] = [  # The header, what a row is, the reader.
        ([_SPLIT_SCORE], "candidates", _read_cv_results),
        (["number", r"values?(_.+)?", "state"], "candidates", _read_trials),
        (["metric", "config", "mean", "n", "std_err"], "candidates", _read_tidymodels),
        (["metric", "config", "estimate", "id"], "records", _read_tidymodels),
        (["doc_id", "target", "filter|filtered_resps"], "records", _read_harness),
        (["run_id", "status"], "candidates", partial(_read_runs, "MLflow runs", "metrics")),
        (["name", "state"], "candidates", partial(_read_runs, "Weights & Biases runs", "metrics")),
        (["trial_id", "config_.+"], "candidates", partial(_read_runs, "Ray Tune runs", "metrics")),
    ]
    for header, rows, reader in programs:
        fits = options.truth is None and options.rows in (None, rows)
        if fits and all(map(table.matching, header)):
            return reader(table, options)
    return None


class SearchResults(NamedTuple):
    """What one or more scikit-learn searches recorded for one scorer."""

    scorer: str
    scores: Floats
    """`(n_splits, n_candidates)`, with NaN for a failure."""
    candidates: CandidateNames
    notes: list[str]
    measure: roles.Measure | None


def _read_cv_results(table: UserTable, options: AuditOptions) -> Reading:
    return read_folds(search_results(table, options), options)


def search_results(table: UserTable, options: AuditOptions, refit: Any = None) -> SearchResults:
    """Return `cv_results_` for the user's scorer, or else the only one or that of `refit`."""
    options.check_direction(True, "scikit-learn's scores")
    scorers = {n: re.sub(r"(?i)^split.*?test.", "", str(n)) for n in table.matching(_SPLIT_SCORE)}
    known = list(dict.fromkeys(scorers.values()))
    if not isinstance(wanted := options.score or (known[0] if len(known) == 1 else refit), str):
        raise which_one(f"There are several scorers: {listing(known)}.", "score", known)
    scorer = choose("scorer", re.sub(r"^(mean_)?test_", "", wanted), known)
    splits = [name for name, own in scorers.items() if own == scorer]

    described = table.matching("params") or table.matching("param_.+")
    table, notes = table.rows(table.filled([*splits, *described])), []
    for rounds in table.matching("iter"):
        table = table.rows(table.equal(rounds, table.labels(rounds).max()))
        notes.append("Only the last round of halving is audited; earlier rounds may add luck.")
    scores = table.numbers(splits).T.astype(float)
    if (scores[np.isfinite(scores)] <= 0).all():
        notes.append("scikit-learn negates losses (neg_ scores): -2 stands for a loss of 2.")

    index = table.matching("n_features") or table.matching("unnamed_0")
    labels: list[Any] = (table.labels(index[0]) if index else table.frame.index).tolist()
    files = table.frame[FILE].tolist() if table.files else []
    if files:
        labels = list(zip(files, labels, strict=True))
        has_split = pd.DataFrame(scores.T).notna().groupby(np.array(files)).any()
        if len(has_split.drop_duplicates()) > 1:
            raise InputError("The files differ in their splits or scorers. They must share both.")
    settings = roles.settings_of(table, "param_.+|n_features")
    candidates = search_candidates(labels, settings, files)
    return SearchResults(scorer, scores, candidates, notes, roles.measure_called(scorer))


def search_candidates(
    labels: list[Any], settings: list[dict[str, Any]], searches: Sequence[str] = ()
) -> CandidateNames:
    """Return candidates named by their settings, and by their search if there are several."""
    names = [describe_settings(each) or "defaults" for each in settings]
    if searches:
        names = [f"{search}({name})" for search, name in zip(searches, names, strict=True)]
    uses = Counter(names)
    names = [n if uses[n] == 1 else f"{n} #{label}" for n, label in zip(names, labels, strict=True)]
    return CandidateNames(labels, settings=settings, names=names)


def read_folds(
    results: SearchResults, options: AuditOptions, scores: Scores | None = None
) -> Reading:
    """Read a search's scores on each split. If the splits are known, `scores` are made already."""
    n_splits, n_candidates = results.scores.shape
    if n_splits == 1:
        table = pd.DataFrame({"candidate": range(n_candidates), results.scorer: results.scores[0]})
        implied = options.with_implied(score=results.scorer, higher_is_better=True)
        reading = read_leaderboard(UserTable(table), implied, "a search with a single hold-out")
        return reading._replace(candidates=results.candidates, notes=reading.notes + results.notes)

    options.allow_only("score", "folds", on="the folds of a search")
    options.forbid("metric", on="the folds of a search")
    scores = scores or Scores(results.scores, n_independent=grid.effective_count(n_splits, options))
    scores = replace(scores, limits=results.measure and results.measure.range_of(results.scores))
    notes = [
        f"Read {count(n_splits, 'split')} of {count(n_candidates, 'candidate')}, as cv_results_.",
        f"The score is test_{results.scorer}. Splits stand in for examples, so the margin is wide.",
    ]
    independent = grid.describe_rows(scores, options, are_folds=True)
    return Reading(scores, results.candidates, notes + results.notes, independent)


def read_study(study: Any, options: AuditOptions) -> Reading:
    """Read an Optuna study, which knows its direction and may know its metric's name."""
    options.forbid("where", "ignore", on="a study")
    objectives = study.metric_names or [f"values_{i}" for i in range(len(study.directions))]
    if options.score is None and len(objectives) > 1:
        raise which_one(f"The objectives are {listing(objectives)}.", "score", objectives)
    score = choose("objective", str(options.score or objectives[0]), objectives)
    which = objectives.index(score)
    higher = options.check_direction(study.directions[which].name == "MAXIMIZE", "this study")
    trials = [
        {"number": trial.number, score: trial.values and trial.values[which]}
        | {"state": trial.state.name, "params": trial.params}
        | {f"system_attrs_{key}": value for key, value in trial.system_attrs.items()}
        for trial in study.get_trials(deepcopy=False)
    ]
    implied = options.with_implied(score=score, higher_is_better=higher)
    return _read_trials(UserTable(pd.DataFrame(trials)), implied)


def _read_trials(table: UserTable, options: AuditOptions) -> Reading:
    """Read Optuna's trials. One with any constraint above 0 is infeasible, and counts as pruned."""
    states = table.frame[state := table.matching("state")[0]].astype(object)
    for name in table.matching(r"system_attrs_constraints(_.+)?"):  # Numbers, or lists of them.
        cells = [re.sub(r"np\.\w+", "", str(cell)) for cell in table.frame[name]]
        numbers = [re.findall(r"-?(?:inf|\d+\.?\d*(?:e[-+]?\d+)?)", cell) for cell in cells]
        states[[any(float(each) > 0 for each in own) for own in numbers]] = "PRUNED"
    table = UserTable(table.frame.assign(**{str(state): states}), table.decimal, table.files)
    options = options.with_implied(model_column=options.model_column or table.matching("number"))
    return _read_runs("Optuna's trials", "values?", table, options)


def _read_runs(layout: str, prefix: str, table: UserTable, options: AuditOptions) -> Reading:
    """Read a score for each run, from a column that has the scores' `prefix` if any does."""
    if marked := table.matching(f"{prefix}(_.+)?"):
        options = options.with_implied(score=roles.score_column(table, options, marked))
    if measure := roles.measure_called(re.sub(f"^{prefix}_", "", snake_case(options.score))):
        options = options.with_implied(metric=options.metric or measure.name)
    return read_leaderboard(table, options, layout)


def _read_tidymodels(table: UserTable, options: AuditOptions) -> Reading:
    """Read `collect_metrics()`, with a row for each candidate or, unsummarised, for each split."""
    each_row = table.labels(table.matching("metric")[0]).dropna().map(snake_case)
    found = metrics = each_row.unique().tolist()
    if options.metric is not None:
        wanted = roles.measure_called(options.metric) or snake_case(options.metric)
        found = [name for name in metrics if (roles.measure_called(name) or name) == wanted]
    if len(found) != 1:
        raise which_one(f"The table has the metrics {listing(metrics)}.", "metric", metrics)
    (metric,) = found
    table = table.rows(table.frame.index.isin(each_row.index[each_row == metric]))
    if is_called(metric, f"{_YARDSTICK_GAINS}|{_YARDSTICK_LOSSES}"):
        higher = options.check_direction(is_called(metric, _YARDSTICK_GAINS), metric)
        options = options.with_implied(higher_is_better=higher)
    options = options.with_implied(metric=metric if roles.measure_called(metric) else None)

    score, errors = table.matching("mean|estimate")[0], table.matching("std_err")
    options = options.with_implied(score=score, model_column=table.matching("wflow_id|config"))
    if splits := table.matching("id|id2"):
        if len(splits) == 2 and options.folds is None:  # The repeat, and the fold.
            options = options.with_implied(folds=max(2, table.n_distinct(splits[1])))
        implied = options.with_implied(example_column=splits, rows="folds")
        return read_records(table, implied, "tidymodels' metrics")
    if table.filled(errors).any():  # A single validation set has none.
        n_splits = int(np.nan_to_num(table.numbers(table.matching("n")), posinf=0).max(initial=2))
        options = options.with_implied(se=errors[0], folds=grid.folds_in_a_pass(n_splits, options))
    return read_leaderboard(table, options, "tidymodels' metrics")


def _read_harness(table: UserTable, options: AuditOptions) -> Reading:
    """Read lm-evaluation-harness's samples: a folder for each model, with a file for each task."""
    paths, example = table.files, ["doc_id"]
    tasks = {name: re.findall(r"^samples_(.+)_|$", path.stem)[0] for name, path in paths.items()}
    folders = {name: path.absolute().parent / "samples" for name, path in paths.items()}
    distinct = list(dict.fromkeys(folders.values()))
    n_pairs = len({(folders[name], tasks[name]) for name in paths})
    has_several_tasks = len(distinct) < n_pairs == len(paths)
    if not paths or (has_several_tasks and len(distinct) == 1):
        raise InputError(
            "These are one model's samples from lm-evaluation-harness. Name the other models' "
            "files too, as in results/*/samples_TASK_*.jsonl."
        )
    if has_several_tasks:
        models, files = dict(zip(distinct, file_names(distinct), strict=True)), table.frame[FILE]
        columns = {FILE: files.map(folders).map(models), "task": files.map(tasks)}
        table, example = UserTable(table.frame.assign(**columns), files=paths), ["task", "doc_id"]

    metrics = table.numeric(table.others(table.matching(_HARNESS_LOG)))
    score = roles.score_column(table, options, metrics)
    if score in _HARNESS_GAINS:
        options = options.with_implied(higher_is_better=options.check_direction(True, str(score)))
    table = table.without(table.others([*example, score, "filter", "doc_hash", "target"]))
    implied = options.with_implied(score=score, example_column=example)
    reading = read_records(table, implied, "lm-evaluation-harness's samples")
    if score == "perplexity":
        reading.notes.append("Each score is a log-likelihood: the perplexity is exp(-score).")
    return reading
