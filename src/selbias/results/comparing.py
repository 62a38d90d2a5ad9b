"""Comparing methods on their runs: paired differences, and measures of performance.

The measures are those of Morris, White and Crowther (2019). Each is the mean of one value per run,
or the root of such a mean, so its MCSE and its interval follow the rules of the summary.
"""

from collections.abc import Iterable, Mapping
from functools import reduce
from numbers import Real
from operator import or_
from typing import Any

import numpy as np
import pandas as pd

from selbias.arrays import Bools, Floats, Ints
from selbias.errors import InputError, choose
from selbias.experiment import COLUMNS, OVERALL
from selbias.results.first_runs import FIRST_RUNS, median_interval, sorted_median
from selbias.results.means import Mean, Traits
from selbias.results.runs import Groups, KeptRuns, KeptSeries
from selbias.results.summary import ranks

MEASURES = {
    "bias": "Bias",
    "empirical_se": "Empirical SE",
    "model_se": "Model SE",
    "rmse": "RMSE",
    "coverage": "Coverage",
}
"""Each measure's name in a figure."""
ROUNDING = 1e-12
"""Two values that differ by less than this share of their size count as equal."""
_BAD_TRUTH = "truth= takes a finite number, or the name of what holds one for each run."


def compare(kept: KeptRuns, outcome: str, baseline: str) -> pd.DataFrame:
    """The paired differences between each level and the baseline, in the cells that have both."""
    outcome = choose("outcome", outcome, kept.outcomes)
    levels = kept.levels(outcome)
    if len(levels) < 2:
        remedy = "Have `simulate` return a mapping from each method's name to its values."
        if others := [name for name in kept.outcomes if len(kept.levels(name)) > 1]:
            remedy = f"Choose from: {', '.join(others)}."
        raise InputError(f"{outcome!r} has no levels to compare. {remedy}")
    baseline = choose("level", baseline, levels)
    levels.remove(baseline)

    subtracted = kept.series(outcome, baseline)
    paired = {name: _paired(kept.cells, kept.series(outcome, name), subtracted) for name in levels}
    rows = _stacked(paired).assign(baseline=baseline)
    if rows.empty:
        raise InputError(
            f"No cell has both {baseline!r} and another level. Only the levels of one cell share "
            "their data, so list them together, as in schemes=[kfold,loo], and do not sweep them."
        )
    return _with_settings(rows, kept.settings, outcome)


@np.errstate(all="ignore")
def _paired(cells: Groups, level: KeptSeries, baseline: KeptSeries) -> pd.DataFrame:
    """The statistics of level minus baseline, indexed by cell. A run fails if either failed."""
    differences = level.values - baseline.values
    differences[np.abs(differences) < ROUNDING * np.abs(baseline.values)] = 0
    used = np.isfinite(differences)
    differences[~used] = np.nan

    # Levels that mostly tie differ in rare steps. The smallest one seen stands for their size.
    steps = np.where(used & (differences != 0), np.abs(differences), np.inf)
    traits = _inherited(level.traits, baseline.traits)._replace(
        exact=level.traits.exact - baseline.traits.exact,
        step=np.nan_to_num(np.minimum.reduceat(steps, cells.starts), posinf=0),
    )
    mean = cells.mean_with_error(differences, used, traits)

    runs = np.arange(min(FIRST_RUNS, cells.sizes.max()))
    first_runs = differences.take(cells.starts[:, None] + runs, mode="clip")
    ranked = np.sort(np.where(runs < cells.sizes[:, None], first_runs, np.nan))
    n_ranked = np.isfinite(ranked).sum(axis=1)
    median_low, median_high = np.where(traits.dependent, np.nan, median_interval(ranked, n_ranked))
    columns = _summary_columns(mean, cells.sizes, cells.count(~used)) | {
        "sd": mean.sd,
        "exact": traits.exact,
        "median": sorted_median(ranked, n_ranked),
        "median_low": median_low,
        "median_high": median_high,
    }
    return pd.DataFrame(columns)[level.present & baseline.present]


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
    names = _names({"estimate": estimate, "truth": truth, "se": se, "low": low, "high": high})
    by = [] if by is None else [by] if isinstance(by, str) else by
    keys = [_column(frame, name) for name in by]
    order, groups = _grouped(keys, len(frame))
    runs = {role: _numbers(_column(frame, name))[order] for role, name in names.items()}
    if "truth" not in runs:
        runs["truth"] = np.full(len(frame), float(truth))
    settings = {str(key.name): key.array[order[groups.starts]] for key in keys}
    rows = _measures(groups, runs, nominal, traits={})
    return _with_settings(rows, pd.DataFrame(settings, range(len(groups.sizes))), str(estimate))


def performance_of_levels(kept: KeptRuns, given: Mapping[str, Any], nominal: float) -> pd.DataFrame:
    """The measures of each cell and level. `given` has the other arguments of `performance`."""
    names, truth, fixed = _names(given), given["truth"], {}
    if "truth" in names:
        truth = choose("outcome or parameter", truth, [*kept.outcomes, *kept.settings.columns[1:]])
    if truth not in kept.outcomes:
        truths = kept.settings[truth] if names.pop("truth", None) else [truth] * len(kept.settings)
        if not all(map(_is_a_finite_number, truths)):
            raise InputError(_BAD_TRUTH)
        fixed["truth"] = np.array(truths, float).repeat(kept.cells.sizes)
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
        traits = {role: each.traits for role, each in series.items()}
        rows = _measures(kept.cells, runs, nominal, traits)
        levels[level] = rows[present[rows.index]]
    return _with_settings(_stacked(levels), kept.settings, estimate)


@np.errstate(all="ignore")
def _measures(
    groups: Groups, runs: Mapping[str, Floats], nominal: float, traits: Mapping[str, Traits]
) -> pd.DataFrame:
    """A row per group and measure, indexed by group. The mappings' keys are arguments, as "se".

    A group's measures rest on the same runs, those in which nothing failed. A group with no
    standard errors or no intervals at all has not failed: it lacks the measure that needs them.
    """
    if not (_is_a_finite_number(nominal) and 0 < nominal < 1):
        raise InputError(f"nominal={nominal!r}: give a share between 0 and 1, such as 0.95.")
    errors = runs["estimate"] - runs["truth"]
    reported = {}
    if "se" in runs:
        reported["model_se"] = np.isfinite(runs["se"])
    if "low" in runs:  # An infinite bound is an open end.
        reported["coverage"] = ~(np.isnan(runs["low"]) | np.isnan(runs["high"]))
    applies = {measure: groups.any(flags) for measure, flags in reported.items()}
    used = np.isfinite(errors)
    for measure, flags in reported.items():
        used &= flags | ~applies[measure].repeat(groups.sizes)

    def traits_of(*roles: str) -> Traits:
        return _inherited(*(traits.get(role, Traits()) for role in roles))

    error_traits = traits_of("estimate", "truth")
    bias = groups.mean_with_error(errors, used, error_traits)
    deviations = errors - bias.mean.repeat(groups.sizes)
    means = {"bias": bias, "empirical_se": _sd(groups, deviations, used, error_traits)}
    if "model_se" in reported:
        means["model_se"] = _root(groups.mean_with_error(runs["se"] ** 2, used, traits_of("se")))
    means["rmse"] = _root(groups.mean_with_error(errors**2, used, error_traits))
    if "coverage" in reported:
        means["coverage"] = _coverage(groups, runs, used, traits_of("low", "truth", "high"))

    n_groups = len(groups.sizes)
    group = np.tile(np.arange(n_groups), len(means))
    all_means = Mean(*map(np.concatenate, zip(*means.values(), strict=True)))
    promised = [{"bias": 0, "coverage": nominal}.get(measure, np.nan) for measure in means]
    columns = {
        "measure": np.repeat(list(means), n_groups),
        **_summary_columns(all_means, groups.sizes[group], groups.count(~used)[group]),
        "nominal": np.repeat(promised, n_groups),
    }
    wanted = np.concatenate([applies.get(measure, np.full(n_groups, True)) for measure in means])
    return pd.DataFrame(columns, group)[wanted]


def _sd(groups: Groups, deviations: Floats, used: Bools, traits: Traits) -> Mean:
    """The standard deviation, with an MCSE from the fourth moment, which assumes no normality."""
    n = groups.count(used)
    squares = deviations**2 * (n / (n - 1)).repeat(groups.sizes)
    variance = groups.mean_with_error(squares, used, traits)
    # The deviations are from an estimated mean, which adds a term to the variance's own variance.
    # It matters only if the squares hardly vary, as for a fair coin.
    mcse = np.hypot(variance.mcse, variance.mean * np.sqrt(2 / n / (n - 1)))
    margin = (variance.high - variance.mean) * mcse / variance.mcse
    low, high = variance.mean - margin, variance.mean + margin
    return _root(variance._replace(mcse=mcse, low=low, high=high))


def _root(square: Mean) -> Mean:
    """The root of a mean of squares and of its interval, with an MCSE by the delta method."""
    root, low, high = np.sqrt(np.maximum([square.mean, square.low, square.high], 0))
    mcse = np.where(root > 0, square.mcse / (2 * root), square.mcse)
    return square._replace(mean=root, mcse=mcse, low=low, high=high)


def _coverage(groups: Groups, runs: Mapping[str, Floats], used: Bools, traits: Traits) -> Mean:
    """The share of intervals that hold the truth, with the binomial MCSE and Wilson's interval."""
    low, truth, high = runs["low"], runs["truth"], runs["high"]
    if (groups.any(low > high) & ~groups.any(low < high)).any():
        raise InputError("No run has low= below high=. Swap the two.")
    covered = ((low <= truth) & (truth <= high)).astype(float)
    share = groups.mean_with_error(covered, used, Traits(is_event=True, dependent=traits.dependent))
    return share._replace(mcse=np.sqrt(share.mean * (1 - share.mean) / groups.count(used)))


def _inherited(*sources: Traits) -> Traits:
    """The traits of a series computed from these: heavy-tailed or dependent if any of them is."""
    return Traits(
        heavy_tailed=reduce(or_, (source.heavy_tailed for source in sources)),
        dependent=reduce(or_, (source.dependent for source in sources)),
    )


def _summary_columns(mean: Mean, runs: Ints, failed: Ints) -> dict[str, Any]:
    has_no_interval = pd.notna(mean.no_interval)
    return {
        "runs": runs,
        "failed": failed,
        **{name: getattr(mean, name) for name in ("mean", "mcse", "low", "high")},
        "heavy_tailed": has_no_interval,
        "no_interval": np.where(has_no_interval, mean.no_interval, np.nan),
    }


def _stacked(levels: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    rows = pd.concat(levels.values())
    rows.insert(0, "level", np.repeat(list(levels), list(map(len, levels.values()))))
    return rows


def _with_settings(rows: pd.DataFrame, settings: pd.DataFrame, outcome: str) -> pd.DataFrame:
    """Rows that are indexed by group, in that order, behind their group's settings."""
    rows = rows.sort_index(kind="stable")
    taken = {name: f"{name}_parameter" for name in ("outcome", *COLUMNS[3:], *rows.columns)}
    front = settings.rename(columns=taken).iloc[rows.index].assign(outcome=outcome)
    return pd.concat([each.reset_index(drop=True) for each in (front, rows)], axis="columns")


def _names(given: Mapping[str, Any]) -> dict[str, str]:
    """The arguments that name a column or an outcome, after checking that all fit together."""
    if (given["low"] is None) != (given["high"] is None):
        raise InputError("Coverage needs low= and high=. For an open end, give an infinite bound.")
    names = {role: name for role, name in given.items() if name is not None}
    if not isinstance(given["truth"], str) and not _is_a_finite_number(names.pop("truth", None)):
        raise InputError(_BAD_TRUTH)
    return names


def _grouped(keys: list[pd.Series], n_rows: int) -> tuple[Ints, Groups]:
    """The order that brings rows with the same keys together, and the groups that then form."""
    codes = np.zeros(n_rows, int)
    for places in map(ranks, keys):
        codes = pd.factorize(codes * (places.max() + 1) + places, sort=True)[0]
    narrow = codes.astype(np.min_scalar_type(codes.max()))  # NumPy sorts these by radix.
    return np.argsort(narrow, kind="stable"), Groups(np.bincount(codes))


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
