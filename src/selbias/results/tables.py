"""Tables of means and their errors, and the escaping of text for LaTeX, Markdown and CSV."""

import re
from collections.abc import Callable, Iterable
from html import escape
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from selbias.errors import InputError, choose, printable
from selbias.experiment import OVERALL
from selbias.results import summary, wording
from selbias.results.summary import ranks, texts, varying

Destination = str | Path | IO[str] | None

_NEGATIVE_ENTRY = r"-\d*\.?\d+(e[+-]?\d+)?(( [(\[]|, )[\w .,()\[\]†+-]*)?$"
FORMULA = re.compile(rf"(?!{_NEGATIVE_ENTRY})'*[=+\-@\t\r]")
"""Matches text that a spreadsheet would run, which "-1" and "-0.2 (0.1)" are not."""

_LATEX_SYMBOLS = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    **{character: f"{{{character}}}" for character in "*[]"},  # After \\, these start an option.
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "`": r"\textasciigrave{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    wording.ROUGH: r"\textsuperscript{\dag}",
}


class Table(pd.DataFrame):
    """A DataFrame of plain text, which its writers escape unless they are given `escape=False`."""

    @property
    def _constructor(self) -> type["Table"]:
        return Table  # So that a selection of rows or columns is still a Table.

    def to_latex(self, buf: Destination = None, **options: Any) -> Any:  # type: ignore[override]
        """The table in LaTeX, with a footnote if it has a rough MCSE."""
        chosen = self._chosen(options.pop("columns", None))
        escaped = latex if options.pop("escape", True) else str
        if isinstance(caption := options.get("caption"), str):
            options["caption"] = escaped(caption)
        options.setdefault("index", self._has_own_index())
        text = chosen._escaped(escaped).to_latex(**options, escape=False)
        if note := chosen._footnote():
            width = len(chosen.columns) + options["index"] * chosen.index.nlevels
            line = rf"\multicolumn{{{width}}}{{l}}{{\footnotesize {latex(note)}}} \\"
            above, rule, below = text.rpartition("\\bottomrule\n")
            text = f"{above}{rule}{line}\n{below}"
        return _written(text, buf, encoding=options.get("encoding"))

    def to_markdown(self, buf: Destination = None, **options: Any) -> Any:  # type: ignore[override]
        """The table in Markdown, with a footnote if it has a rough MCSE."""
        table = self._escaped(markdown if options.pop("escape", True) else str)
        options.setdefault("index", self._has_own_index())
        options.setdefault("disable_numparse", True)  # Or a level "1.10" would become 1.1.
        text = "\n\n".join(filter(None, [table.to_markdown(**options), self._footnote()]))
        return _written(text, buf, mode=options.get("mode", "w"))

    def to_csv(self, *arguments: Any, escape: bool = True, **options: Any) -> Any:
        """The table in CSV, with an apostrophe before any text that would run as a formula."""
        chosen = self._chosen(options.pop("columns", None))
        return chosen._escaped(spreadsheet if escape else str).to_csv(*arguments, **options)

    def __repr__(self) -> str:
        return "\n\n".join(filter(None, [super().__repr__(), self._footnote()]))

    def _repr_html_(self) -> str:
        note = f"<p>{escape(self._footnote())}</p>" * bool(self._footnote())
        return wording.without_maths(f"{pd.DataFrame(self).to_html(border=0)}{note}")

    def _chosen(self, columns: Iterable[Any] | None) -> "Table":
        return self if columns is None else Table(self[list(columns)])

    def _footnote(self) -> str:
        return wording.footnote(map(str, self.to_numpy().flat))

    def _has_own_index(self) -> bool:
        return not pd.api.types.is_integer_dtype(self.index)  # Row numbers are not worth printing.

    def _escaped(self, escaped: Callable[[str], str]) -> pd.DataFrame:
        def text(value: Any) -> Any:
            return escaped(value) if isinstance(value, str) else value

        table = pd.DataFrame(self).map(text).rename(index=text, columns=text)
        table.index.names = list(map(text, table.index.names))
        table.columns.names = list(map(text, table.columns.names))
        return table


def table(rows: pd.DataFrame, *, across: str | None = None) -> Table:
    """Lay out means and their MCSE as text, "0.787 (0.003)", for `to_latex` or `to_markdown`.

    Args:
        rows: Rows of a result's summary, of `compare` or of `performance`.
        across: The column whose values become the table's columns, such as "level". By default
            the outcomes or the measures do.
    """
    rows = summary.checked(rows, "table()")
    shown = "measure" if summary.has_own(rows, "measure") else "outcome"
    if shown == "measure":
        rows["measure"] = summary.measures_as_outcomes(rows)

    # The keys are the columns that tell the table's lines apart.
    keys = with_level(rows, varying(rows, summary.parameters(rows)))
    across = shown if across is None else choose("column", str(across), map(str, rows.columns))
    if "cell" in rows and rows.duplicated([*keys, shown, across]).any():
        keys = ["cell", *keys]
    if across != shown:
        keys = [key for key in [*varying(rows, [shown]), *keys] if key != across]
    if rows.duplicated([*keys, across]).any():
        raise InputError("Two of these rows belong in the same place. Make a table for each.")

    headings = texts(rows[across])
    columns = headings.iloc[np.argsort(ranks(rows[across]))].unique()
    if across != shown and keys:
        order = np.lexsort([ranks(rows[key]) for key in reversed(keys)])
        rows, headings = rows.iloc[order], headings.iloc[order]
    means = side_by_side(rows, keys, headings, wording.with_error_in_brackets)[columns]

    # A column with heavy tails is followed by one of medians, if the rows have any.
    has_medians = {"median", "median_low", "median_high"} <= set(rows)
    if has_medians and (heavy := set(headings[wording.has_heavy_tails(rows)])):
        medians = side_by_side(rows, keys, headings, wording.median_with_interval)
        for heading in heavy:
            name = f"{heading}: median of {wording.median_basis(rows['runs'])}"
            means.insert(list(means).index(heading) + 1, name, medians[heading].to_numpy())
    names = [f"{key}_parameter" if key in means else key for key in keys]
    return Table(means.reset_index(names=names) if keys else means)


def with_level(rows: pd.DataFrame, settings: list[str]) -> list[str]:
    """These column names, followed by "level" if any row has a level."""
    return settings if (rows["level"] == OVERALL).all() else [*settings, "level"]


def side_by_side(
    rows: pd.DataFrame, keys: list[str], headings: pd.Series, entry: Callable[[Any], str]
) -> pd.DataFrame:
    """A pivot table of each row's `entry`, with `keys` as index and `headings` as columns."""
    lines: dict[tuple[str, ...], dict[str, str]] = {}
    labels = [texts(rows[key]) for key in keys]
    for row, heading, *line in zip(rows.itertuples(), headings, *labels, strict=True):
        lines.setdefault(tuple(line), {})[heading] = entry(row)
    index = pd.MultiIndex.from_tuples(list(lines), names=keys) if keys else None
    return pd.DataFrame(list(lines.values()), index).fillna("")


def latex(text: str) -> str:
    """Text escaped for LaTeX."""
    escaped = printable(text).translate(str.maketrans(_LATEX_SYMBOLS))
    return re.sub("-(?=-)", "-{}", escaped)  # Two hyphens would join into a dash.


def markdown(text: str) -> str:
    """Text escaped for Markdown. An underscore within a word needs no escape."""
    special = r"[\\`*\[\]<>|#$&~]|\b_+|_+\b"
    return re.sub(special, lambda match: "\\" + "\\".join(match[0]), printable(text))


def spreadsheet(text: str) -> str:
    """Text escaped for a CSV cell, so that a spreadsheet does not run it."""
    return f"'{text}" if FORMULA.match(text) else text


def _written(
    text: str, destination: Destination, mode: str = "w", encoding: str | None = None
) -> str | None:
    """Write the text to a path or an open file. Without either, return it."""
    if destination is None:
        return text
    if isinstance(destination, str | Path):
        with Path(destination).expanduser().open(mode, encoding=encoding or "utf-8") as file:
            file.write(text)
    else:
        destination.write(text)
    return None
