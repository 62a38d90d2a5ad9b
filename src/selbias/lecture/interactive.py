"""The interactive page of the lecture, made from the stored results.

The page holds its own data, style and script. The script only looks values up and averages them.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from selbias.errors import InputError
from selbias.lecture.gallery import advice
from selbias.plots.figures import specs_of
from selbias.results.result import Result
from selbias.study.file import Samples

PAGE = "lecture.html"

FIGURES = {
    "coins": ("lecture", "one-run"),
    "degree": ("polynomial", "fits"),
    "sets": ("choosing", "by-error"),
    "folds": ("assessing", "optimism"),
    "screening": ("screening", "leak"),
    "tuning": ("tuning", "estimates"),
}
"""The study and the figure whose question and caption each scene takes."""

STUDIES = {"page-coins", "page-degree", "page-folds", *(study for study, _ in FIGURES.values())}

Record = dict[str, Any]


def page(results: dict[str, Result]) -> str:
    """The page's HTML, from results by name that include all the `STUDIES`."""
    try:
        return _rendered(results)
    except (LookupError, jinja2.UndefinedError) as error:
        raise InputError(
            f"The interactive page needs a figure, a cell or a sample that its studies no longer "
            f"have ({error}). Put it back in one of: {', '.join(sorted(STUDIES))}."
        ) from None


def _rendered(results: dict[str, Result]) -> str:
    data = {
        "coins": _contests(results["page-coins"]),
        "degree": _with_samples(results["page-degree"], points=_xy, curves=_xy, scores=_scores)[0],
        "sets": [cell for cell in _means(results["choosing"]) if cell["metric"] == "mse"],
        "folds": _with_samples(results["page-folds"], folds=_records, winners=_records),
        "screening": _means(results["screening"]),
        "tuning": _means(results["tuning"]),
    }
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    prose = {scene: specs_of(results[study])[name] for scene, (study, name) in FIGURES.items()}
    template = templates.get_template("interactive.html")
    script = Path(__file__).with_suffix(".js").read_text("utf-8")
    return template.render(data=data, prose=prose, advice=advice(results.values()), script=script)


def _means(result: Result) -> list[Record]:
    """A record per cell: its parameters, its number of runs, and means such as "test[kfold]"."""
    table = result.wide().assign(runs=result.summary.groupby("cell")["runs"].first())
    return _records(table.dropna(axis="columns"))


def _contests(result: Result) -> list[Record]:
    """The cells of the coin scene, with each winner's hits, and every model's in a few runs."""
    cells = _means(result)
    for number, cell in enumerate(cells):
        runs, flips = _sample(result, Samples.OUTCOMES, number), cell["n_validation"]
        cell["won"] = _counts(runs["validation"], flips)
        cell["tested"] = _counts(runs["test"], cell["n_test"])
        scores = _sample(result, "scores", number).groupby("run")["validation"]
        contests = [{"run": run, "right": _counts(each, flips)} for run, each in scores]
        # The page opens with the typical run, the one that is nearest to the means.
        shown = runs[["validation", "test"]].head(len(contests))
        typical = ((shown - [cell["validation"], cell["test"]]) ** 2).sum(axis=1).argmin()
        cell["contests"] = contests[typical:] + contests[:typical]
    return cells


def _with_samples(result: Result, **readers: Callable[[pd.DataFrame], object]) -> list[Record]:
    """The cells, each with a few runs. `readers` turn the named steps of a run into JSON."""
    cells = _means(result)
    for number, cell in enumerate(cells):
        samples: dict[object, Record] = {}
        for step, read in readers.items():
            for run, rows in _sample(result, step, number).groupby("run"):
                samples.setdefault(run, {})[step] = read(rows)
        cell["samples"] = list(samples.values())
    return cells


def _sample(result: Result, name: str, cell: int) -> pd.DataFrame:
    table = result.tables[Samples.table(name)]
    return table[table["cell"] == cell].drop(columns="cell")


def _xy(table: pd.DataFrame) -> Record:
    groups = table.round(3).groupby("series")
    return {str(name): {"x": list(rows["x"]), "y": list(rows["y"])} for name, rows in groups}


def _scores(table: pd.DataFrame) -> list[Record]:
    return _records(table[["degree", "train", "validation", "test", "truth", "winner"]])


def _counts(shares: pd.Series, total: int) -> list[int]:
    return (shares * total).round().astype(int).tolist()


def _records(table: pd.DataFrame) -> list[Record]:
    return [{str(k): v for k, v in row.items()} for row in table.round(6).to_dict("records")]
