"""The printed report of a result, for a terminal or a notebook."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from html import escape
from itertools import chain, islice
from textwrap import shorten
from typing import TYPE_CHECKING, Any

import pandas as pd

from selbias.errors import printable
from selbias.experiment import OVERALL, series_name
from selbias.parameters import describe
from selbias.results import wording
from selbias.results.summary import outcome_groups
from selbias.results.tables import side_by_side, with_level

if TYPE_CHECKING:
    from selbias.results.result import About, Result

MOST_ROWS = 60
MOST_LISTED = 10
LONGEST_MESSAGE = 200
WIDTH = 120
CLAIM_AND_TRUTH = ("validation", "estimate", "test", "truth", "optimism")
MEANS = "Means ± their Monte Carlo standard errors (MCSE):"
MEAN_COLUMNS = {
    "mean ± MCSE": wording.with_error,
    "95% interval": wording.interval,
    "exact": wording.exact,
}

Report = Iterator[str | pd.DataFrame]
"""Paragraphs and tables."""


def as_text(report: Report) -> str:
    texts = [part if isinstance(part, str) else part.to_string(line_width=WIDTH) for part in report]
    lines = "\n\n".join(texts).split("\n")
    return "\n".join(printable(line.rstrip(), blank="?") for line in lines)


def as_html(report: Report) -> str:
    def html(part: str | pd.DataFrame) -> str:
        if isinstance(part, str):
            return "<p>{}</p>".format(escape(part).replace("\n", "<br>"))
        return part.to_html(border=0)

    return wording.without_maths("\n".join(map(html, report)))


def of_result(result: "Result") -> Report:
    """The report of a result: its means, any mistakes in its claims, its log and its notes."""
    summary, about, log = result.summary, result.about, result.log
    yield from _of_rows(summary, about, MEANS, source="The summary")
    named = {name for claim in chain(*about.claims) for name in (claim.outcome, claim.truth)}
    for name in sorted(named.difference(summary["outcome"].unique(), about.labels)):
        yield f"No gap is drawn for {name!r}: claims() names it, but it is not an outcome."
    if len(log):
        yield "\n".join(_errors_and_warnings(log, summary, about))
    yield from (text for key, text in about.labels.items() if key.startswith("note:"))


def of_differences(differences: pd.DataFrame, about: "About") -> Report:
    """The report of the rows that `Result.compare` returns."""
    caption = f"Each level minus {differences['baseline'].iloc[0]}, paired run by run. {MEANS}"
    return _of_rows(differences, about, caption, source="In Python, result.compare()")


def _of_rows(rows: pd.DataFrame, about: "About", caption: str, source: str) -> Report:
    """The heading, the means, the medians where a mean cannot stand alone, and the remarks."""
    swept = about.varied(rows)
    parts = _parts(rows, swept)
    shown = pd.concat(parts)
    means = [_table(part, swept, MEAN_COLUMNS) for part in parts]
    yield _heading(rows, about)
    yield caption
    yield from means

    if unsteady := [part for part in map(_needing_medians, parts) if len(part)]:
        yield f"Medians of {wording.median_basis(shown['runs'])} [95% interval]:"
        for part in unsteady:
            yield _table(part, swept, {"median": wording.median_with_interval})

    remarks = wording.missing_intervals(shown) + _left_out(rows, about, swept)
    is_whole = all(shown[key].nunique() == rows[key].nunique() for key in ("cell", "outcome"))
    if not is_whole or any(len(table) > MOST_ROWS for table in means):
        remarks.append(f"{source} has every outcome and row.")
    if remarks:
        yield "\n".join(remarks)


def _needing_medians(part: pd.DataFrame) -> pd.DataFrame:
    """The outcomes that need a median. Heavy tails bring in all, to compare like with like."""
    if wording.has_heavy_tails(part).any():
        return part
    outcomes = {row.outcome for row in part.itertuples() if wording.needs_median(row)}
    return part[part["outcome"].isin(outcomes)]


def _heading(summary: pd.DataFrame, about: "About") -> str:
    runs = wording.run_counts(summary["runs"])
    if (cells := summary["cell"].nunique()) > 1:
        runs = f"{cells:,} cells of {runs}"
    lines = [about.finding, f"{about.experiment}: {runs}, seed {about.seed}"]
    if about.parameters:
        lines.append(describe(about.parameters))
    return "\n".join(filter(None, lines))


def _parts(summary: pd.DataFrame, swept: list[str]) -> list[pd.DataFrame]:
    """The rows of each table. Outcomes with the same levels share one; a sweep shows the first."""
    rows = summary[summary["cell"].isin(summary["cell"].unique()[: MOST_ROWS + 1])]
    groups = list(outcome_groups(rows).values())
    if not swept:
        return [rows[rows["outcome"].isin(names)] for names in groups]

    # If the outcomes are too many to stand side by side, only the claim and the truth do.
    names = groups[0]
    main = [name for name in names if name in CLAIM_AND_TRUTH]
    names = main if len(names) > len(CLAIM_AND_TRUTH) and len(main) > 1 else names
    part = rows[rows["outcome"].isin(names)]

    # A truth without levels is repeated beside the estimate of each level.
    truth = rows[(rows["outcome"] == "truth") & (rows["level"] == OVERALL)]
    if "estimate" in names and "truth" not in names and len(truth):
        estimates = part[part["outcome"] == "estimate"]
        repeated = estimates[["cell", "level"]].merge(truth.drop(columns="level"), on="cell")
        part = pd.concat([estimates, repeated, part.drop(estimates.index)])
    return [part]


def _table(
    part: pd.DataFrame, swept: list[str], columns: Mapping[str, Callable[[Any], str]]
) -> pd.DataFrame:
    """A table with all these columns, or with only the first if outcomes stand side by side."""
    if swept or 1 not in (part["outcome"].nunique(), part["level"].nunique()):
        entry = next(iter(columns.values()))
        return _cut_short(side_by_side(part, with_level(part, swept), part["outcome"], entry))
    entries = {name: list(map(entry, part.itertuples())) for name, entry in columns.items()}
    table = pd.DataFrame(entries, list(map(series_name, part["outcome"], part["level"])))
    return _cut_short(table.loc[:, (table != "").any()])


def _cut_short(table: pd.DataFrame) -> pd.DataFrame:
    if len(table) <= MOST_ROWS:
        return table
    dots = pd.MultiIndex.from_tuples([("...",) * table.index.nlevels], names=table.index.names)
    return pd.concat([table.head(MOST_ROWS), pd.DataFrame("...", dots, table.columns)])


def _left_out(rows: pd.DataFrame, about: "About", swept: list[str]) -> list[str]:
    """The lines that list failed runs, cells short of the precision, and skipped cells."""

    def failure(row: pd.Series) -> str:
        name = series_name(row["outcome"], row["level"])
        return f"{name}: {row['failed']:,} of {row['runs']:,} runs failed, in {_cell(row, swept)}"

    failed = rows[rows["failed"] > 0]
    failures = (failure(row) for _, row in failed.iterrows())
    lines = _listed("NaN or infinite, and left out of the means:", failures, len(failed))

    capped = rows[rows["cell"].isin(about.capped)].drop_duplicates("cell")
    heading = f"Stopped at the cap of {about.runs:,} runs, short of the precision:"
    lines += _listed(heading, (_cell(row, swept) for _, row in capped.iterrows()), len(capped))
    return lines + _listed("Skipped as invalid:", about.skipped, len(about.skipped))


def _errors_and_warnings(log: pd.DataFrame, summary: pd.DataFrame, about: "About") -> list[str]:
    """Each distinct message of the log, with its count in all cells and where it first occurred."""
    swept, cells = about.varied(summary), summary.drop_duplicates("cell").set_index("cell")
    distinct = log.groupby(["kind", "message"], as_index=False).agg(
        total=("count", "sum"), cell=("cell", "first"), first_run=("first_run", "first")
    )

    def line(entry: Any) -> str:
        unit = ("failed run" if entry.kind == "error" else "warning") + "s" * (entry.total > 1)
        where = f" of {_cell(cells.loc[entry.cell], swept)}" if swept else ""
        message = shorten(entry.message, LONGEST_MESSAGE, placeholder=" ...")
        return f"{entry.total:,} {unit}, from run {entry.first_run:,}{where} on: {message}"

    commonest = distinct.sort_values(["kind", "total"], ascending=[True, False], kind="stable")
    return _listed("Errors and warnings:", map(line, commonest.itertuples()), len(distinct))


def _cell(row: Any, swept: list[str]) -> str:
    settings = (f"{name}={wording.plain(row[name]) or 'none'}" for name in swept)
    return " ".join(settings) or "the only cell"


def _listed(heading: str, items: Iterable[str], count: int) -> list[str]:
    lines = [f"  {item}" for item in islice(items, MOST_LISTED)]
    if count > MOST_LISTED:
        lines.append(f"  and {count - MOST_LISTED:,} more, in the stored result")
    return [heading, *lines] if lines else []
