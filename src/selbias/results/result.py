"""`Result`, the object that `run` and `load` return."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from selbias.errors import choose
from selbias.experiment import COLUMNS, series_name
from selbias.results import dimensions, report
from selbias.results.about import About
from selbias.results.comparing import compare, performance_of_levels
from selbias.results.runs import KeptRuns
from selbias.results.summary import LOG, LOG_COLUMNS
from selbias.results.tables import Table, table


@dataclass(frozen=True, eq=False)
class Result:
    """A study's tables and metadata, from `run` or `load`."""

    about: About
    tables: dict[str, pd.DataFrame]
    """Every table, by the name of its CSV file."""
    folder: Path | None = None
    kept: pd.DataFrame | Path | None = None
    """Every run's outcomes, if they were kept: in memory, or as the path of runs.parquet."""

    @property
    def summary(self) -> pd.DataFrame:
        """A row per cell, outcome and level."""
        return self.tables["summary"]

    @property
    def convergence(self) -> pd.DataFrame:
        """The running mean and its interval, at run counts spaced on a log scale."""
        return self.tables["convergence"]

    @property
    def log(self) -> pd.DataFrame:
        """A row per cell and distinct error or warning: `kind`, `message`, `count`, `first_run`."""
        return self.tables.get(LOG, pd.DataFrame(columns=LOG_COLUMNS))

    @property
    def parameters(self) -> list[str]:
        return dimensions.parameters(self.summary)

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row per run: `cell`, `run`, and a column per kept outcome and level."""
        return self._kept_runs().frame()

    def compare(self, outcome: str, baseline: str | float) -> pd.DataFrame:
        """Each level of an outcome minus the baseline level, paired run by run.

        Returns a row per cell and other level, in the columns of the summary and `baseline`.
        """
        return self._with_labels(compare(self._kept_runs(), outcome, str(baseline)))

    def performance(
        self,
        estimate: str,
        truth: float | str,
        *,
        se: str | None = None,
        low: str | None = None,
        high: str | None = None,
        nominal: float = 0.95,
    ) -> pd.DataFrame:
        """`selbias.performance` of each cell and level, from the kept runs.

        The arguments name outcomes in place of columns, and `truth` may also name a parameter.
        """
        given = {"estimate": estimate, "truth": truth, "se": se, "low": low, "high": high}
        return self._with_labels(performance_of_levels(self._kept_runs(), given, nominal))

    def table(
        self, rows: pd.DataFrame | str | Iterable[str] | None = None, *, across: str | None = None
    ) -> Table:
        """Means and their MCSE as text, "0.787 (0.003)", ready for `to_latex` or `to_markdown`.

        Args:
            rows: Rows of `summary`, `compare` or `performance`, or the names of some outcomes.
                By default, the whole summary.
            across: The column whose values become the table's columns, such as "level".
        """
        if rows is None or isinstance(rows, pd.DataFrame):
            return table(self.summary if rows is None else rows, across=across)
        outcomes = self.summary["outcome"]
        names = [rows] if isinstance(rows, str) else map(str, rows)
        chosen = [choose("outcome", name, outcomes.unique()) for name in names]
        rows = self.summary[outcomes.isin(chosen)]
        order = np.lexsort([rows["outcome"].map(chosen.index), rows["cell"]])
        return table(rows.iloc[order], across=across)

    def wide(self, value: str = "mean") -> pd.DataFrame:
        """A row per cell, and a column of this value for each outcome and level."""
        rows = self.summary
        names = pd.Series(map(series_name, rows["outcome"], rows["level"]), rows.index)
        values = rows.assign(series=names).pivot(
            index="cell", columns="series", values=choose("value", value, COLUMNS[3:])
        )
        cells = rows.drop_duplicates("cell").set_index("cell")[self.parameters]
        return cells.merge(values[names.unique()], on="cell", suffixes=("_parameter", ""))

    def _kept_runs(self) -> KeptRuns:
        return KeptRuns(self.kept, self.summary)

    def _with_labels(self, rows: pd.DataFrame) -> pd.DataFrame:
        rows.attrs["labels"] = self.about.labels  # For `plot`.
        return rows

    def __repr__(self) -> str:
        return report.as_text(report.of_summary(self.summary, self.about, self.log))

    def _repr_html_(self) -> str:
        return report.as_html(report.of_summary(self.summary, self.about, self.log))
