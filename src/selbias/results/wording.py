"""Formatting of a result's numbers and remarks, shared by reports, tables and figures.

No number shows digits that its error leaves unknown. A `row` is anything with the summary's
columns as attributes, such as `itertuples` yields.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from selbias.arrays import Bools
from selbias.experiment import OVERALL
from selbias.results.first_runs import FIRST_RUNS
from selbias.results.means import DEPENDENT_RUNS, HEAVY_TAILS, NEVER_VARIED, TOO_FEW_RUNS

NOT_SET = "not set"
ROUGH = "†"
"""Marks an MCSE from too few runs."""
ROUGH_NOTE = f"{ROUGH} A rough MCSE, from too few runs to give a 95% interval."
UNEXPLAINED = "no interval"
"""The reason that `load` gives to results of release 0.1.0, which stored none."""
EXPLANATIONS = {
    TOO_FEW_RUNS: "Too few runs: these values need more runs before a mean has an interval.",
    HEAVY_TAILS: "Heavy tails: rare, huge values rule the mean, so it has no error bar. "
    "Go by the median.",
    NEVER_VARIED: "Never varied: every run gave this value, but a rare run may give another.",
    DEPENDENT_RUNS: "Dependent runs: those of a call of simulate seem to share a draw or a seed, "
    "so the mean has no error bar.\nDraw everything from rng with size=runs, or use simulate_one. "
    "Of 1,000 sound means, one or two are marked by chance.",
    UNEXPLAINED: "No interval: the runs are too few or too heavy-tailed. "
    "Run the study again to learn which.",
}


def with_error(row: Any) -> str:
    """The mean and its MCSE: "0.7866 ± 0.0025", or "0.8 (heavy tails)"."""
    return _mean(row, "{} ± {}", digits=2)


def with_error_in_brackets(row: Any) -> str:
    """The mean and its MCSE: "0.787 (0.003)". An MCSE that starts with 1 keeps two digits."""
    starts_with_one = f"{row.mcse:.1e}".startswith("1")
    return _mean(row, "{} ({})", digits=2 if starts_with_one else 1)


def interval(row: Any) -> str:
    """The mean's 95% interval, or "" if it has none."""
    if math.isnan(row.low):
        return ""
    return f"{_like_the_mean(row.low, row)} to {_like_the_mean(row.high, row)}"


def exact(row: Any) -> str:
    """The exact value, or "" if it is unknown."""
    return "" if math.isnan(row.exact) else _like_the_mean(row.exact, row)


def median_with_interval(row: Any) -> str:
    """The median and its 95% interval: "0.43 [0.41, 0.46]"."""
    if math.isnan(row.median):
        return "failed"
    if not math.isfinite(row.median_high - row.median_low):
        return f"{row.median:z.3g} ({UNEXPLAINED}){_failures(row)}"
    return _with_interval(row.median, row.median_low, row.median_high) + _failures(row)


def centre(row: Any) -> str:
    """The mean with its MCSE or, if `row.is_median`, the median with its interval."""
    return f"median {median_with_interval(row)}" if row.is_median else with_error(row)


def briefly(row: Any, *, as_percent: bool = False) -> str:
    """The `centre` without its error: "0.337", or "79%". A doubtful mean is given in full."""
    if row.is_median:
        prefix, value, error = "median ", row.median, (row.median_high - row.median_low) / 4
    else:
        prefix, value, error = "", row.mean, row.mcse
    if math.isnan(value) or not (row.is_median or why_no_interval(row) in ("", NEVER_VARIED)):
        return centre(row)
    if as_percent:
        return f"{prefix}{significant(100 * value, 2, 100 * error)}%{_failures(row)}"
    return f"{prefix}{significant(value, 3, error)}{_failures(row)}"


def why_no_interval(row: Any) -> str:
    """The reason why a mean has no interval, or "" if it has one or there is no mean."""
    return "" if math.isnan(row.mean) else plain(row.no_interval)


def has_heavy_tails(rows: pd.DataFrame) -> Bools:
    """For each row, whether heavy tails are, or may be, why its mean has no interval."""
    is_heavy = rows["no_interval"].isin([HEAVY_TAILS, UNEXPLAINED]).to_numpy()
    return np.asarray(is_heavy & ~np.isnan(rows["mean"].to_numpy()))


def needs_median(row: Any) -> bool:
    """Whether the mean is too unsteady to stand alone, and the median would say more."""
    if (reason := why_no_interval(row)) == TOO_FEW_RUNS:
        return math.isfinite(row.median_low)
    return reason in (HEAVY_TAILS, UNEXPLAINED)


def footnote(entries: Iterable[str]) -> str:
    """The footnote on rough MCSEs, or "" if none of these entries has its mark."""
    return ROUGH_NOTE if any(ROUGH in entry for entry in entries) else ""


def missing_intervals(rows: pd.DataFrame) -> list[str]:
    """A sentence for each reason that these rows give for having no interval."""
    reasons = {why_no_interval(row) for row in rows.itertuples() if not _is_rough(row)}
    notes = [sentence for reason, sentence in EXPLANATIONS.items() if reason in reasons]
    return [ROUGH_NOTE] * any(map(_is_rough, rows.itertuples())) + notes


def standing(row: Any, level: str | None = None) -> str:
    """A sentence that ranks one run's outcome among other runs. `level` renames its level."""
    name = row.outcome if row.level == OVERALL else f"{row.outcome} ({level or row.level})"
    if not math.isfinite(row.value):
        return f"Its {name} failed."
    if row.among < 2:
        return f"Its {name} is {row.value:z.3g}."
    return (
        f"Its {name} is {row.value:z.3g}. Of {row.among:,} runs, {row.lower:.0%} have less and "
        f"{row.higher:.0%} more; the median is {row.median:z.3g}."
    )


def run_counts(runs: pd.Series) -> str:
    fewest, most = runs.min(), runs.max()
    if fewest < most:
        return f"{fewest:,} to {most:,} runs"
    return "1 run" if most == 1 else f"{most:,} runs"


def median_basis(runs: pd.Series) -> str:
    """A phrase for the runs from which the medians come, given the rows' run counts."""
    return f"the first {FIRST_RUNS:,} runs" if runs.max() > FIRST_RUNS else "all the runs"


def plain(value: Any) -> str:
    """A parameter's value or a level as text. A missing value is empty."""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.10g}"
    return "" if value is None or value is pd.NA else str(value)


def distinctly(values: Iterable[Any]) -> list[str]:
    """Distinct values as distinct texts: as `plain` gives them, or else with all their digits."""
    values = list(values)
    if len(set(texts := list(map(plain, values)))) == len(values):
        return texts
    return [plain(value) and str(value) for value in values]


def without_maths(html: str) -> str:
    """HTML in which a notebook does not typeset what lies between two dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">\n{html}\n</div>'


def rounded(value: float, error: float, digits: int = 2) -> str:
    """A value rounded at the error's first `digits` digits, or to six digits if it has none."""
    if not 0 < error < math.inf:
        return f"{value:z.6g}"
    last_place = _exponent(error, digits) - digits + 1
    value = round(value, -last_place)
    if -9 <= last_place <= 6:
        return f"{value:z.{max(-last_place, 0)}f}"
    if value == 0:
        return "0"
    places = _exponent(value, digits=15) - last_place
    return f"{value:.{min(places, 15)}e}"


def percent(value: float, decimals: int = 0) -> str:
    """A share as a percentage: "79%"."""
    return f"{value:z.{decimals}%}"


def significant(value: float, digits: int = 3, error: float = 0) -> str:
    """A value to `digits` significant digits, with no decimal past the first of its error."""
    decimals = digits - 1 - _exponent(value, digits) if 0 < abs(value) < math.inf else 0
    if 0 < error < math.inf:
        decimals = min(decimals, -_exponent(error, 2))
    return f"{value:z.{digits}g}" if decimals > 9 else f"{value:z,.{max(decimals, 0)}f}"


def _mean(row: Any, pattern: str, digits: int) -> str:
    if math.isnan(row.mean):
        return "failed"
    reason = why_no_interval(row)
    if reason in (HEAVY_TAILS, DEPENDENT_RUNS, UNEXPLAINED):  # The MCSE is too small to trust.
        text = f"{rounded(row.mean, max(row.mcse, abs(row.mean) / 100), digits=1)} ({reason})"
    elif reason and not _is_rough(row):
        text = f"{rounded(row.mean, error=0)} ({reason})"
    elif row.mcse > 0:
        text = pattern.format(*(rounded(each, row.mcse, digits) for each in (row.mean, row.mcse)))
        text += ROUGH * _is_rough(row)
    elif row.low < row.high:  # An event that never happened has an MCSE of 0, yet is uncertain.
        text = _with_interval(row.mean, row.low, row.high)
    else:
        text = rounded(row.mean, error=0)
    return text + _failures(row)


def _like_the_mean(value: float, row: Any) -> str:
    """A value with as many decimals as the row's mean."""
    return rounded(value, 0 if math.isnan(row.low) else row.mcse or (row.high - row.low) / 2)


def _is_rough(row: Any) -> bool:
    """Whether the runs are too few for an interval, but varied by more than rounding."""
    return why_no_interval(row) == TOO_FEW_RUNS and row.mcse > 1e-13 * abs(row.mean)


def _with_interval(value: float, low: float, high: float) -> str:
    numbers = (rounded(each, (high - low) / 2) for each in (value, low, high))
    return "{} [{}, {}]".format(*numbers)


def _failures(row: Any) -> str:
    return f", {row.failed:,} failed" if row.failed else ""


def _exponent(value: float, digits: int) -> int:
    """The decimal exponent after rounding to `digits` digits: -1 for 0.0996 with two."""
    return int(f"{value:.{digits - 1}e}".partition("e")[2])
