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
from selbias.engine.streams import Cell
from selbias.errors import InputError, RunError, choose
from selbias.parameters import nest, spell
from selbias.plots.placement import matching
from selbias.results import wording
from selbias.results.result import About
from selbias.results.summary import is_numeric, settings_table, varying
from selbias.study.figure_spec import FigureSpec
from selbias.study.file import MAX_RUNS
from selbias.study.study import Study

FIGURE_TEXTS = ("title", "question", "caption", "advice", "note", "label")
MOST_TRIAL_RUNS = 100
"""How many runs of a cell may raise before one shows its outcomes and levels."""

RowsOfCell = Callable[[int], pd.DataFrame]
"""A cell's rows of the summary, given its number."""


def check_placeholders(study: Study) -> None:
    """Refuse a placeholder that could not be filled. Each cell that one quotes is run once."""
    _filled_texts(study, cache(partial(_trial_rows, study)))


def fill_placeholders(about: About, study: Study, summary: pd.DataFrame) -> About:
    """A result's metadata, with the study's parameters and these results in its texts."""
    title, figures = _filled_texts(study, lambda cell: summary[summary["cell"] == cell])
    return about.model_copy(update={"title": title, "figures": figures})


def _filled_texts(study: Study, rows_of_cell: RowsOfCell) -> tuple[str, list[FigureSpec]]:
    """The study's title and its figures, with their placeholders filled."""
    names, file = _Names(study, rows_of_cell), study.file

    def fill(text: str) -> str | None:
        """The filled text; or None under an override, which may have removed a quoted cell."""
        return None if study.overridden else _render(text, names)

    title = fill(file.title) if "{{" in file.title else file.title
    return title or "", [_filled_figure(figure, fill) for figure in file.figure]


def _filled_figure(figure: FigureSpec, fill: Callable[[str], str | None]) -> FigureSpec:
    texts = {key: getattr(figure, key) or "" for key in FIGURE_TEXTS}
    changes = {
        key: fill(text) or FigureSpec.model_fields[key].default
        for key, text in texts.items()
        if "{{" in text
    }
    return figure.model_copy(update=changes)


class _Names:
    """What a placeholder can name: parameters, outcomes, and the functions that pick results."""

    def __init__(self, study: Study, rows_of_cell: RowsOfCell) -> None:
        self.study, self.rows_of_cell = study, rows_of_cell

    def __getitem__(self, name: str) -> Any:
        if name in self._known:
            return self._known[name]
        outcomes = self.rows_of_cell(0)["outcome"].unique()
        name = choose("name", name, [*self._known, *outcomes])
        return self._known[name] if name in self._known else self._value("mean", name)

    @cached_property
    def _known(self) -> dict[str, Any]:
        """All but the outcomes. A parameter that differs between cells is a list of its values."""
        values: dict[str, dict[str, Any]] = defaultdict(dict)
        for settings in self.study.settings:
            for name, value in settings.items():
                values[name][spell(value)] = value
        parameters = {
            name: [*each.values()] if len(each) > 1 else next(iter(each.values()))
            for name, each in values.items()
        }
        functions = {
            "mean": partial(self._value, "mean"),
            "median": partial(self._value, "median"),
            "argmin": partial(self._place_of_extreme, "argmin"),
            "argmax": partial(self._place_of_extreme, "argmax"),
        }
        return {"runs": self.study.file.runs, **functions, **nest(parameters)}

    @cached_property
    def _cells(self) -> pd.DataFrame:
        return settings_table(self.study.settings).reset_index(names="cell")

    def _value(self, column: str, outcome: str, /, **where: Any) -> np.float64:
        """The mean or the median in the one row that these conditions pick."""
        rows = self._rows(outcome, where)
        if free := self._free_dimensions(rows):
            example = f'{column}("{outcome}", {_keyword(free[0])}={_item(rows, free[0])!r})'
            raise InputError(
                f"{outcome} has a value for each {' and '.join(free)}. Pick one, as in {example}."
            )
        return np.float64(rows[column].iloc[0])

    def _place_of_extreme(self, function: str, outcome: str, /, **where: Any) -> Any:
        """The level or the parameter's value at which the outcome's mean is lowest, or highest."""
        rows = self._rows(outcome, where)
        if len(free := self._free_dimensions(rows)) != 1:
            raise InputError(
                f"{function} needs one dimension to vary, and {outcome} has "
                f"{' and '.join(free) or 'none'}. Leave just one free."
            )
        ranked = rows.sort_values("mean", ascending=function == "argmin", kind="stable")
        return _item(ranked, free[0])

    def _rows(self, outcome: str, where: dict[str, Any]) -> pd.DataFrame:
        """The outcome's rows at these values of parameters and of the level."""
        dimensions = {_keyword(name): name for name in [*self._cells, "level"]}
        where = {dimensions[choose("dimension", key, dimensions)]: x for key, x in where.items()}
        cells = _meeting(self._cells, where)
        results = pd.concat(map(self.rows_of_cell, cells["cell"]))
        outcome = choose("outcome", outcome, results["outcome"].unique())
        rows = results.loc[results["outcome"] == outcome, ["cell", "level", "mean", "median"]]
        return cells.merge(_meeting(rows, where), on="cell")

    def _free_dimensions(self, rows: pd.DataFrame) -> list[str]:
        return varying(rows, [*filter(rows.__contains__, self.study.file.varied()), "level"])


def _keyword(dimension: str) -> str:
    """A dimension's name as a keyword argument: `problem_noise` for `problem.noise`."""
    return dimension.replace(".", "_")


def _item(rows: pd.DataFrame, dimension: str) -> Any:
    """The first row's value of a dimension. A level that is written as a number becomes one."""
    column = rows[dimension]
    return (pd.to_numeric(column) if is_numeric(column) else column).tolist()[0]


def _meeting(rows: pd.DataFrame, where: dict[str, Any]) -> pd.DataFrame:
    """The rows that meet each condition on a column that they have."""
    for name in filter(rows.__contains__, where):
        choices = shorten(", ".join(map(wording.plain, rows[name].unique())), 200)
        if (rows := matching(rows, name, where[name])).empty:
            raise InputError(f"No result has {name}={spell(where[name])}. Choose from: {choices}.")
    return rows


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


def _render(text: str, names: _Names) -> str:
    """The text with its placeholders filled. Jinja's statements and comments stay plain text."""
    jinja = SandboxedEnvironment(
        block_start_string="\0%",
        comment_start_string="\0#",
        undefined=StrictUndefined,
        finalize=_as_text,
    )
    jinja.globals.clear()
    jinja.filters |= {"percent": wording.percent, "digits": wording.significant}
    try:
        template = jinja.parse(text)
        values = {name: names[name] for name in sorted(meta.find_undeclared_variables(template))}
        with np.errstate(all="ignore"):
            return jinja.from_string(template).render(values)
    except RunError:  # The fault is the experiment's.
        raise
    except Exception as error:  # An expression is the user's code, and may raise anything.
        placeholders = " ".join(re.findall(r"\{\{.*?(?:\}\}|$)", text, re.S))
        raise InputError(
            f"{names.study.source}: cannot fill {shorten(placeholders, 200)}\n{error}"
        ) from None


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
