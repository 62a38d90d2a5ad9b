"""`Result`, the object that `run` and `load` return, and its metadata."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import scipy
from pydantic import BaseModel, ConfigDict

import selbias
from selbias.errors import choose
from selbias.experiment import COLUMNS, Claim, series_name
from selbias.parameters import spell
from selbias.results import report
from selbias.results.comparing import compare, performance_of_levels
from selbias.results.runs import KeptRuns
from selbias.results.summary import LOG, LOG_COLUMNS, parameters, varying
from selbias.results.tables import Table, table
from selbias.study.figure_spec import FigureSpec
from selbias.study.study import Study


class About(BaseModel):
    """A result's metadata, stored as study.json. It holds no time or host, so reruns match."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    format: Literal[1] = 1
    experiment: str
    source: str
    """The name of the experiment or the file that `selbias run` was given."""
    title: str
    order: int
    chapter: str = ""
    overridden: bool
    """Whether the settings differ from those of the study file, for which its titles hold."""
    other_cells: bool = False
    """Whether the overrides reach the parameters, and not just the runs, seed or precision."""
    runs: int
    seed: int
    precision: float | dict[str, float] | None
    parameters: dict[str, Any]
    changed: dict[str, Any] = {}
    """The parameters that were set to something other than their defaults."""
    sweep: dict[str, list[Any]]
    cases: list[dict[str, Any]]
    skipped: list[str]
    capped: list[int]
    versions: dict[str, str]
    labels: dict[str, str]
    """Display names for parameters, outcomes, "score" and "level"."""
    claims: list[list[Claim]] = []
    """The distinct lists of claims that the cells declare. Empty before release 0.3.0."""
    claims_of_cells: list[int] = []
    """Each cell's position in `claims`, if that has more than one item."""
    default_figure: dict[str, Any] = {}
    """The keys that the experiment gives its default sweep."""
    untouched_level: str | None = None
    figures: list[FigureSpec]
    tables: dict[str, dict[str, str]] = {}
    """The columns of each CSV file and their types, so that none is guessed on loading."""
    files: list[str] = []
    """The files that selbias wrote into the folder. It touches no others."""

    @classmethod
    def of(cls, study: Study) -> Self:
        file = study.file
        declared = [tuple(experiment.claims()) for experiment in study.experiments]
        distinct = {claims: place for place, claims in enumerate(dict.fromkeys(declared))}
        return cls(
            experiment=study.name,
            source=study.source,
            overridden=study.is_overridden,
            other_cells=bool({"parameters", "sweep", "cases"}.intersection(study.override_names)),
            **file.model_dump(include={"title", "order", "chapter", "runs", "seed", "precision"}),
            parameters=_for_json(study.fixed),
            changed=_for_json(study.non_default_parameters()),
            sweep=_for_json(file.sweep),
            cases=[_for_json(case) for case in file.cases],
            skipped=study.skipped,
            capped=[],
            versions={each.__name__: each.__version__ for each in (selbias, np, scipy)},
            labels=study.labels(),
            claims=list(map(list, distinct)),
            claims_of_cells=[distinct[claims] for claims in declared if len(distinct) > 1],
            default_figure=dict(study.experiment_class._default_figure),
            untouched_level=study.experiment_class._untouched_level,
            figures=file.figure,
        )

    def claims_in(self, cell: int, level: str) -> list[Claim]:
        """The claims that the experiment declares for this level of this cell."""
        place = self.claims_of_cells[cell] if self.claims_of_cells else 0
        claims = self.claims[place] if self.claims else []
        return [claim for claim in claims if claim.levels is None or level in claim.levels]

    def varied(self, rows: pd.DataFrame) -> list[str]:
        """The parameters that the study sweeps, and that differ between these rows."""
        swept = set(self.sweep).union(*self.cases)
        return varying(rows, (name for name in parameters(rows) if name in swept))

    @property
    def finding(self) -> str:
        """The study's title, or "" if its settings were overridden, as it may then be false."""
        return "" if self.overridden else self.title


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
        return parameters(self.summary)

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
        return report.as_text(report.of_result(self))

    def _repr_html_(self) -> str:
        return report.as_html(report.of_result(self))


def _for_json(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: _plain(value) for name, value in settings.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value if isinstance(value, int | float | str | None) else spell(value)
