"""An estimator's bias, spread, error and coverage (Morris, White and Crowther, 2019).

Each measure is the mean of one value per run, or the root of such a mean. So each gets its MCSE
and its interval from the rule that the summary uses.
"""

from collections.abc import Collection, Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from selbias.arrays import Bools, Floats, Ints
from selbias.errors import InputError, choose
from selbias.experiment import OVERALL
from selbias.results.dimensions import labelled, parameters, ranks, summary_columns
from selbias.results.first_runs import FIRST_RUNS, median_interval, middle
from selbias.results.means import Mean, Traits, inherited
from selbias.results.runs import Groups, KeptRuns, KeptSeries

MEASURES = {
    "bias": "Bias",
    "empirical_se": "Empirical SE",
    "model_se": "Model SE",
    "rmse": "RMSE",
    "coverage": "Coverage",
}
"""Each measure's name in a figure."""
_BAD_TRUTH = "truth= takes a finite number, or the name of what holds one for each run."


def performance(
    frame: pd.DataFrame,
    estimate: str,
    truth: float | str,
    *,
    se: str | None = None,
    low: str | None = None,
    high: str | None = None,
    by: str | Iterable[str] | None = None,
    nominal: float = 0.95,
) -> pd.DataFrame:
    """Measure how well estimates match the truth, each measure with its Monte Carlo error.

    Returns a row per group and measure: `bias`, `empirical_se` and `rmse`.

    Args:
        frame: A row per run of each method, from any program.
        estimate: The column that holds the estimates.
        truth: A number, or the column that holds it.
        se: The column that holds each run's standard error. It adds `model_se`.
        low, high: The columns that hold each run's interval. They add `coverage`.
        by: The columns that tell the methods and the settings apart.
        nominal: The coverage that the intervals promise.
    """
    if not isinstance(frame, pd.DataFrame) or frame.empty:
        raise InputError("performance() takes a DataFrame with a row for each run.")
    names = _checked({"estimate": estimate, "truth": truth, "se": se, "low": low, "high": high})
    by = [] if by is None else [by] if isinstance(by, str) else by
    keys = [_column(frame, name) for name in by]
    order, sizes = _grouped(keys, len(frame))
    runs = {role: _numbers(_column(frame, name))[order] for role, name in names.items()}
    if "truth" not in runs:
        runs["truth"] = np.full(len(frame), float(truth))
    firsts = order[np.cumsum(sizes) - sizes]
    settings = {str(key.name): key.array[firsts] for key in keys}
    rows = _measures(Groups(sizes), runs, nominal, known={})
    return labelled(rows, pd.DataFrame(settings, range(len(sizes))), str(estimate))


def performance_of_levels(kept: KeptRuns, given: Mapping[str, Any], nominal: float) -> pd.DataFrame:
    """The measures of each cell and level. `given` has the other arguments of `performance`."""
    names, truth, fixed = _checked(given), given["truth"], {}
    if "truth" in names:
        truth = choose("outcome or parameter", truth, [*kept.outcomes, *parameters(kept.summary)])
    if truth not in kept.outcomes:
        truths = kept.settings[truth] if names.pop("truth", None) else [truth] * len(kept.settings)
        if not all(map(_is_a_finite_number, truths)):
            raise InputError(_BAD_TRUTH)
        fixed["truth"] = kept.cells.for_each_run(np.array(truths, float))
    names = {role: choose("outcome", str(name), kept.outcomes) for role, name in names.items()}
    estimate = names["estimate"]
    for name in names.values():
        if not {OVERALL, *kept.levels(estimate)}.intersection(kept.levels(name)):
            raise InputError(f"{name!r} shares no level with {estimate!r}. Name one that does.")

    levels = {}
    for level in kept.levels(estimate):  # One at a time, to hold few columns in memory.
        series = {role: kept.series(name, level) for role, name in names.items()}
        present = series["estimate"].present
        if not fixed and (present & ~series["truth"].present).any():
            raise InputError(
                f"{truth!r} gives no truth for level {level!r} in some cell. "
                f"Name an outcome with the levels of {estimate!r}, or with none."
            )
        runs = fixed | {role: each.values for role, each in series.items()}
        known = {role: each.known for role, each in series.items()}
        rows = _measures(kept.cells, runs, nominal, known)
        levels[level] = rows[present[rows.index]]
    return kept.by_cell(estimate, levels)


@np.errstate(all="ignore")
def _measures(
    groups: Groups, runs: Mapping[str, Floats], nominal: float, known: Mapping[str, Traits]
) -> pd.DataFrame:
    """A row per group and measure, indexed by group. The mappings are keyed by argument, as "se".

    A group's measures rest on the same runs, those in which nothing failed. A group with no
    standard errors or no intervals at all has not failed: it lacks the measure that needs them.
    """
    if not (_is_a_finite_number(nominal) and 0 < nominal < 1):
        raise InputError(f"nominal={nominal!r}: give a share between 0 and 1, such as 0.95.")
    errors = runs["estimate"] - runs["truth"]
    reported = {}
    if "se" in runs:
        reported["model_se"] = np.isfinite(runs["se"])
    if "low" in runs and "high" in runs:  # An infinite bound is an open end.
        reported["coverage"] = ~(np.isnan(runs["low"]) | np.isnan(runs["high"]))
    applies = {measure: groups.any(flags) for measure, flags in reported.items()}
    used = np.isfinite(errors)
    for measure, flags in reported.items():
        used &= flags | groups.for_each_run(~applies[measure])

    def of(*roles: str) -> Traits:
        return inherited(*(known.get(role, Traits()) for role in roles))

    of_errors = of("estimate", "truth")
    bias = groups.mean_with_error(errors, used, of_errors)
    deviations = errors - groups.for_each_run(bias.mean)
    means = {"bias": bias, "empirical_se": _sd(groups, deviations, used, of_errors)}
    if "model_se" in reported:
        means["model_se"] = _root(groups.mean_with_error(runs["se"] ** 2, used, of("se")))
    means["rmse"] = _root(groups.mean_with_error(errors**2, used, of_errors))
    if "coverage" in reported:
        means["coverage"] = _coverage(groups, runs, used, of("low", "truth", "high"))

    n_groups, failed = len(groups.sizes), groups.count(~used)
    stacked = Mean(*map(np.concatenate, zip(*means.values(), strict=True)))
    promised = [{"bias": 0, "coverage": nominal}.get(measure, np.nan) for measure in means]
    columns = {
        "measure": np.repeat(list(means), n_groups),
        **summary_columns(stacked, np.tile(groups.sizes, len(means)), np.tile(failed, len(means))),
        "nominal": np.repeat(promised, n_groups),
    }
    rows = pd.DataFrame(columns, np.tile(np.arange(n_groups), len(means)))
    return rows[np.concatenate([applies.get(each, np.full(n_groups, True)) for each in means])]


def _sd(groups: Groups, deviations: Floats, used: Bools, known: Traits) -> Mean:
    """The standard deviation, with an MCSE from the fourth moment, which assumes no normality."""
    n = groups.count(used)
    variance = groups.mean_with_error(deviations**2 * groups.for_each_run(n / (n - 1)), used, known)
    # The deviations are from an estimated mean, which adds a term to the variance's own variance.
    # It is small, unless it is all there is, as for values that are a fair coin's.
    mcse = np.hypot(variance.mcse, variance.mean * np.sqrt(2 / n / (n - 1)))
    margin = (variance.high - variance.mean) * mcse / variance.mcse
    return _root(
        variance._replace(mcse=mcse, low=variance.mean - margin, high=variance.mean + margin)
    )


def _root(square: Mean) -> Mean:
    """The root of a mean of squares and of its interval, with an MCSE by the delta method."""
    root, low, high = np.sqrt(np.maximum([square.mean, square.low, square.high], 0))
    mcse = np.where(root > 0, square.mcse / (2 * root), square.mcse)
    return square._replace(mean=root, mcse=mcse, low=low, high=high)


def _coverage(groups: Groups, runs: Mapping[str, Floats], used: Bools, known: Traits) -> Mean:
    """The share of intervals that hold the truth, with the binomial MCSE and Wilson's interval."""
    low, truth, high = runs["low"], runs["truth"], runs["high"]
    if (groups.any(low > high) & ~groups.any(low < high)).any():
        raise InputError("No run has low= below high=. Swap the two.")
    covered = ((low <= truth) & (truth <= high)).astype(float)
    share = groups.mean_with_error(covered, used, Traits(is_event=True, dependent=known.dependent))
    return share._replace(mcse=np.sqrt(share.mean * (1 - share.mean) / groups.count(used)))


def _checked(given: Mapping[str, Any]) -> dict[str, str]:
    """Those of the arguments that name a column or an outcome, after checking that they fit."""
    if (given["low"] is None) != (given["high"] is None):
        raise InputError("Coverage needs low= and high=. For an open end, give an infinite bound.")
    names = {role: name for role, name in given.items() if name is not None}
    if not isinstance(given["truth"], str) and not _is_a_finite_number(names.pop("truth", None)):
        raise InputError(_BAD_TRUTH)
    return names


def _grouped(keys: Collection[pd.Series], n_rows: int) -> tuple[Ints, Ints]:
    """The order that brings rows with the same keys together, and the sizes of their groups."""
    groups = np.zeros(n_rows, int)
    for key in keys:
        places = ranks(key)
        groups = pd.factorize(groups * (places.max() + 1) + places, sort=True)[0]
    narrow = groups.astype(np.min_scalar_type(groups.max()))  # NumPy sorts these by radix.
    return np.argsort(narrow, kind="stable"), np.bincount(groups)


def _column(frame: pd.DataFrame, name: str) -> pd.Series:
    names = [str(each) for each in frame.columns]
    name = choose("column", str(name), names)
    if names.count(name) > 1:
        raise InputError(f"Two columns are named {name!r}. Rename one.")
    return frame.iloc[:, names.index(name)]


def _numbers(column: pd.Series) -> Floats:
    try:
        return column.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError):
        raise InputError(
            f"The column {column.name!r} should hold numbers, with NaN for a run that failed."
        ) from None


def _is_a_finite_number(value: object) -> bool:
    return isinstance(value, Real) and bool(np.isfinite(float(value)))


ROUNDING = 1e-12
"""Two values that differ by no more than this share of their size are the same."""


def compare(kept: KeptRuns, outcome: str, baseline: str) -> pd.DataFrame:
    """Each level minus the baseline, in the cells that have both."""
    outcome = choose("outcome", outcome, kept.outcomes)
    levels = kept.levels(outcome)
    if len(levels) < 2:
        raise InputError(f"{outcome!r} has no levels to compare. {_outcomes_with_levels(kept)}")
    baseline = choose("level", baseline, levels)
    levels.remove(baseline)

    subtracted = kept.series(outcome, baseline)
    paired = {
        level: _paired(kept.cells, kept.series(outcome, level), subtracted).assign(
            baseline=baseline
        )
        for level in levels
    }
    rows = kept.by_cell(outcome, paired)
    if rows.empty:
        raise InputError(
            f"No cell has both {baseline!r} and another level. Only the levels of one cell share "
            "their data, so list them together, as in schemes=[kfold,loo], and do not sweep them."
        )
    return rows


@np.errstate(all="ignore")
def _paired(cells: Groups, level: KeptSeries, baseline: KeptSeries) -> pd.DataFrame:
    """A row for each cell that has both series. A run fails if it failed for either."""
    differences = level.values - baseline.values
    differences[np.abs(differences) < ROUNDING * np.abs(baseline.values)] = 0
    used = np.isfinite(differences)
    differences[~used] = np.nan
    known = inherited(level.known, baseline.known)._replace(
        exact=level.known.exact - baseline.known.exact, step=_smallest_step(cells, differences)
    )
    mean = cells.mean_with_error(differences, used, known)
    ranked = np.sort(cells.first(differences, FIRST_RUNS))
    n_ranked = np.isfinite(ranked).sum(axis=1)
    median_low, median_high = np.where(known.dependent, np.nan, median_interval(ranked, n_ranked))
    columns = summary_columns(mean, cells.sizes, cells.count(~used)) | {
        "sd": mean.sd,
        "exact": known.exact,
        "median": middle(ranked, n_ranked),
        "median_low": median_low,
        "median_high": median_high,
    }
    return pd.DataFrame(columns)[level.present & baseline.present]


def _smallest_step(cells: Groups, differences: Floats) -> Floats:
    """The smallest difference other than 0. Levels that mostly tie differ in such rare steps."""
    sizes = np.abs(differences)
    return np.nan_to_num(cells.min(np.where(sizes > 0, sizes, np.inf)), posinf=0)


def _outcomes_with_levels(kept: KeptRuns) -> str:
    if names := [name for name in kept.outcomes if len(kept.levels(name)) > 1]:
        return f"Choose from: {', '.join(names)}."
    return "Have `simulate` return a mapping from each method's name to its values."
