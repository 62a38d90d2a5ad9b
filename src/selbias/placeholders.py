"""The placeholders in a study's texts: "The best of {{ n_models }} is {{ test | percent }} right".

They are filled once, when the study has run. A result holds only plain text.
"""

import re
import warnings
from collections import defaultdict
from collections.abc import Callable
from functools import cache, cached_property, partial
from textwrap import shorten
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import StrictUndefined, Undefined, meta
from jinja2.sandbox import SandboxedEnvironment

from selbias.engine.batch import Goal, simulate_batch
from selbias.engine.cell import Cell
from selbias.errors import InputError, RunError, choose
from selbias.parameters import Parameters, nest, spell
from selbias.plots.placement import filtered
from selbias.results import wording
from selbias.results.result import About
from selbias.results.summary import is_numeric, settings_table, varying
from selbias.study.file import MAX_RUNS
from selbias.study.study import Study

TEXTS = {"title", "question", "caption", "advice", "note", "label"}
MOST_TRIAL_RUNS = 100  # So many runs of a cell may raise before one shows its outcomes and levels.


def check_placeholders(study: Study) -> None:
    """Refuse a placeholder that could not be filled. Each cell that one quotes is run once."""
    _Filler(study, cache(partial(_trial_rows, study))).texts()


def fill_placeholders(about: About, study: Study, summary: pd.DataFrame) -> About:
    """A result's metadata, with the study's parameters and these results in its texts."""
    filler = _Filler(study, lambda cell: summary[summary["cell"] == cell])
    return about.model_copy(update=filler.texts())


class _Filler:
    """Fills a study's texts from its parameters, and from each cell's rows of the summary."""

    def __init__(self, study: Study, rows_of_cell: Callable[[int], pd.DataFrame]) -> None:
        self.study, self.rows_of_cell = study, rows_of_cell

    def texts(self) -> dict[str, Any]:
        """The study's `title` and its `figures`, with their placeholders filled."""
        title = self._filled(self.study.file).get("title", self.study.file.title)
        figures = [figure.replace(**self._filled(figure)) for figure in self.study.file.figure]
        return {"title": title, "figures": figures}

    def _filled(self, table: Parameters) -> dict[str, Any]:
        """The texts of this table that have placeholders, once they are filled."""
        texts = {key: text for key, text in table if key in TEXTS and "{{" in (text or "")}
        if self.study.is_overridden:  # A quoted cell may be gone, so such texts are left out.
            return {key: type(table).model_fields[key].default for key in texts}
        return {key: self._fill(text) for key, text in texts.items()}

    def _fill(self, text: str) -> str:
        jinja = SandboxedEnvironment(
            block_start_string="\0%",  # Statements and comments stay plain text.
            comment_start_string="\0#",
            undefined=StrictUndefined,
            finalize=_as_text,
        )
        jinja.globals.clear()
        jinja.filters |= {"percent": wording.percent, "digits": wording.significant}
        try:
            template = jinja.parse(text)
            values = {x: self._look_up(x) for x in sorted(meta.find_undeclared_variables(template))}
            with np.errstate(all="ignore"):
                return jinja.from_string(template).render(values)
        except RunError:  # The fault is the experiment's.
            raise
        except Exception as error:  # An expression is the user's code, and may raise anything.
            placeholders = shorten(" ".join(re.findall(r"\{\{.*?(?:\}\}|$)", text, re.S)), 200)
            raise InputError(f"{self.study.source}: cannot fill {placeholders}\n{error}") from None

    def _look_up(self, name: str) -> Any:
        """A parameter's value, a function, or an outcome's mean."""
        if name not in self._names:
            name = choose("name", name, [*self._names, *self.rows_of_cell(0)["outcome"].unique()])
        return self._names[name] if name in self._names else self._value("mean", name)

    @cached_property
    def _names(self) -> dict[str, Any]:
        """The functions and the parameters. A parameter that varies is a list of its values."""
        values: dict[str, dict[str, Any]] = defaultdict(dict)
        for settings in self.study.settings:
            for name, value in settings.items():
                values[name][spell(value)] = value
        lists = {name: list(distinct.values()) for name, distinct in values.items()}
        return {
            "runs": self.study.file.runs,
            **{name: partial(self._value, name) for name in ("mean", "median")},
            **{name: partial(self._extreme, name) for name in ("argmin", "argmax")},
            **nest({name: each if len(each) > 1 else each[0] for name, each in lists.items()}),
        }

    @cached_property
    def _cells(self) -> pd.DataFrame:
        return settings_table(self.study.settings).reset_index(names="cell")

    def _value(self, column: str, outcome: str, /, **where: Any) -> np.float64:
        """The mean or the median in the one row that these conditions pick."""
        rows, free = self._rows(outcome, where)
        if free:
            keyword = f"{free[0].replace('.', '_')}={_first(rows[free[0]])!r}"
            raise InputError(
                f"{outcome} has a value for each {' and '.join(free)}. "
                f'Pick one, as in {column}("{outcome}", {keyword}).'
            )
        return np.float64(rows[column].iloc[0])

    def _extreme(self, function: str, outcome: str, /, **where: Any) -> Any:
        """The level or the parameter's value at which the outcome's mean is lowest, or highest."""
        rows, free = self._rows(outcome, where)
        if len(free) != 1:
            raise InputError(
                f"{function} needs one dimension to vary, and {outcome} has "
                f"{' and '.join(free) or 'none'}. Leave just one free."
            )
        ranked = rows.sort_values("mean", ascending=function == "argmin", kind="stable")
        return _first(ranked[free[0]])

    def _rows(self, outcome: str, where: dict[str, Any]) -> tuple[pd.DataFrame, list[str]]:
        """The outcome's rows that meet these conditions, and the dimensions that still vary."""
        dimensions = {name.replace(".", "_"): name for name in [*self._cells, "level"]}
        where = {dimensions[choose("dimension", key, dimensions)]: x for key, x in where.items()}
        cells = filtered(self._cells, where)
        results = pd.concat(map(self.rows_of_cell, cells["cell"]))
        outcome = choose("outcome", outcome, results["outcome"].unique())
        rows = results.loc[results["outcome"] == outcome, ["cell", "level", "mean", "median"]]
        rows = cells.merge(filtered(rows, where), on="cell")
        return rows, varying(rows, [*filter(rows.__contains__, self.study.file.varied()), "level"])


def _first(column: pd.Series) -> Any:
    """A column's first value. A level that is written as a number becomes one."""
    return (pd.to_numeric(column) if is_numeric(column) else column).tolist()[0]


def _trial_rows(study: Study, number: int) -> pd.DataFrame:
    """A cell's rows without their numbers, from its first run that does not raise."""
    with study.at_home(), warnings.catch_warnings(action="ignore"):
        cell = Cell(study.experiments[number], study.file.seed)
        for run in range(min(study.file.runs, MOST_TRIAL_RUNS)):
            if (batch := simulate_batch(cell, run, run + 1, Goal(MAX_RUNS))).series:
                rows = pd.DataFrame(batch.series, columns=["outcome", "level"])
                return rows.assign(cell=number, mean=np.nan, median=np.nan)
    assert batch.error
    raise RunError(batch.error.details)


def _as_text(value: Any) -> str:
    """A placeholder's value for a reader: a result to three digits, and a parameter in full."""
    match value:
        case Undefined() | bool():
            return str(value)  # An undefined value raises.
        case np.float64():
            return wording.significant(value)
        case int() | float():
            return f"{value:z,.13g}"
        case [*others, last] if others:
            return f"{', '.join(map(_as_text, others))} and {_as_text(last)}"
        case [only]:
            return _as_text(only)
        case {"kind": kind}:
            return _as_text(kind)
        case partial():
            raise InputError('This function needs an outcome, as in mean("optimism").')
    return spell(value)
