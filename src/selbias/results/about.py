"""The metadata of a result, which is stored as `study.json`."""

from typing import Any, Literal, Self

import numpy as np
import scipy
from pydantic import BaseModel, ConfigDict

import selbias
from selbias.experiment import Claim
from selbias.parameters import spell
from selbias.study.figure_spec import FigureSpec
from selbias.study.study import Study


class About(BaseModel):
    """A result's metadata. It holds no time or host, so an unchanged study gives the same file."""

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
            overridden=study.overridden,
            other_cells=bool({"parameters", "sweep", "cases"}.intersection(study.changed_settings)),
            **file.model_dump(include={"title", "order", "chapter", "runs", "seed", "precision"}),
            parameters=_for_json(study.fixed),
            changed=_for_json(study.changed()),
            sweep=_for_json(file.sweep),
            cases=[_for_json(case) for case in file.cases],
            skipped=study.skipped,
            capped=[],
            versions={each.__name__: each.__version__ for each in (selbias, np, scipy)},
            labels=study.labels(),
            claims=list(map(list, distinct)),
            claims_of_cells=[distinct[claims] for claims in declared if len(distinct) > 1],
            default_figure=dict(study.kind._default_figure),
            untouched_level=study.kind._untouched_level,
            figures=file.figure,
        )

    def claims_in(self, cell: int, level: str) -> list[Claim]:
        """The claims that the experiment declares for this level of this cell."""
        place = self.claims_of_cells[cell] if self.claims_of_cells else 0
        claims = self.claims[place] if self.claims else []
        return [claim for claim in claims if claim.levels is None or level in claim.levels]

    @property
    def finding(self) -> str:
        """The study's title, or "" if its settings were overridden, as it may then be false."""
        return "" if self.overridden else self.title


def _for_json(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: _plain(value) for name, value in settings.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value if isinstance(value, int | float | str | None) else spell(value)
