"""`replay`: one run of an experiment, told step by step."""

from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from selbias.engine.cell import Cell
from selbias.errors import InputError, printable
from selbias.figure_tables import OneRun
from selbias.results.folder import Folder, default_folder
from selbias.results.report import MOST_ROWS, WIDTH
from selbias.results.result import About, Result
from selbias.results.summary import outcome_groups
from selbias.results.wording import standing
from selbias.study.figure_spec import FigureSpec, Look
from selbias.study.file import MAX_RUNS
from selbias.study.study import Study, Target

if TYPE_CHECKING:
    from selbias.plots.figures import Figures

MOST_STANDINGS = 4
ONLY_DRAWN = ("points", "curves", "fits")


def replay(
    experiment: Target,
    *,
    parameters: Mapping[str, Any] | None = None,
    run: int | Literal["typical"] = "typical",
    seed: int | None = None,
) -> "Story":
    """Return one run of an experiment, which prints as text and shows its picture in a notebook.

    Args:
        experiment: As for `run`, with a single cell.
        parameters: Settings that replace the experiment's or the study's.
        run: Its number, counted from 0. By default, the one of the first runs that lies nearest
            to their medians.
        seed: 0 unless the study says.
    """
    return Story(Study(experiment, parameters=parameters, seed=seed), run)


class Story(OneRun):
    """One run as text and as a picture. `run` is its number, and `outcomes` are its values."""

    def __init__(self, study: Study, run: int | str) -> None:
        if len(study.experiments) > 1:
            raise InputError(
                f"A replay needs one cell, and this study has {len(study.experiments):,}. "
                f"Add NAME=VALUE for: {', '.join(study.file.varied())}."
            )
        try:
            figure = FigureSpec.parse({"kind": "replay", "run": run})
        except InputError:
            figure = None
        if figure is None or (figure.run != "typical" and figure.run >= MAX_RUNS):
            raise InputError(f'run={run}: give a number from 0 to {MAX_RUNS - 1:,}, or "typical".')
        super().__init__(study, figure.replace(name=f"run-{figure.run}"))
        self._no_picture = f"{study.experiment_class.__name__} has no picture of a run."

    @property
    def has_picture(self) -> bool:
        """Whether the experiment explains its runs in steps that can be drawn."""
        return bool(self.tables)

    def plot(self, **settings: Any) -> "Figures":
        """Draw the run. The settings are those of `selbias.plot`."""
        from selbias.plots.figures import plot

        if not self.has_picture:
            raise InputError(f"{self._no_picture} Print the story instead.")
        return plot(self._as_result(), **settings)

    def save(self, out: Path | None, look: Look) -> Path:
        """Draw the run into this folder, or one under results/, and return the picture's path."""
        from selbias.plots.figures import figure_writers

        result = self._as_result()
        with Folder.claim(out or default_folder(self.study, f"run={self.figure.run}")) as folder:
            if folder.about is None or "summary" not in folder.about.tables:
                folder.store(result)
            return folder.add(figure_writers(result, look.format, look.style))[0]

    def __repr__(self) -> str:
        seed = self.study.file.seed
        heading = f"Run {self.run:,} of {Cell(self.study.experiments[0], seed)}, seed {seed}"
        if self.figure.run == "typical":
            among = self.outcomes["among"].max()
            heading += f"\nOf the first {among:,} runs, it is the nearest to the medians."
        parts = [heading]
        for name, table in self.steps.items():
            text, shown = self.texts[name], not table.empty and name not in ONLY_DRAWN
            parts.append(f"{text}\n{_as_text(table, index=False)}" if shown else text)
        parts += ["The outcomes of this run:", *self._outcome_tables(), self._standing()]
        if not self.has_picture:
            parts.append(self._no_picture)
        return "\n".join(map(printable, "\n\n".join(parts).split("\n")))

    def _repr_html_(self) -> str:
        text = f'<pre class="tex2jax_ignore mathjax_ignore">{escape(repr(self))}</pre>'
        if not self.has_picture:
            return text
        picture = self.plot()._repr_html_()
        return f"{picture}<details><summary>Step by step</summary>{text}</details>"

    def _outcome_tables(self) -> list[str]:
        values = self.outcomes.set_index(["outcome", "level"])["value"]
        tables = []
        for levels, names in outcome_groups(self.outcomes).items():
            table = pd.DataFrame({name: values[name] for name in names}, list(levels))
            tables.append(_as_text(table.map("{:z.6g}".format), index=len(levels) > 1))
        return tables

    def _standing(self) -> str:
        """Sentences on the run's gap and optimism or, without those, on its first outcomes."""
        flattery = self.outcomes[self.outcomes["outcome"].isin(["gap", "optimism"])]
        rows = (self.outcomes if flattery.empty else flattery).head(MOST_STANDINGS)
        lines = list(map(standing, rows.itertuples()))
        if self.figure.run != "typical":
            lines.append("One run proves little. Leave out its number to see a typical one.")
        return "\n".join(lines)

    def _as_result(self) -> Result:
        about = About.of(self.study).model_copy(update={"figures": [self.figure], "title": ""})
        return Result(about, self.tables)


def _as_text(table: pd.DataFrame, *, index: bool) -> str:
    if "winner" in table and table["winner"].dtype == bool:
        table = table.assign(winner=table["winner"].map({True: "yes", False: ""}))
    return table.to_string(
        index=index, max_rows=MOST_ROWS, min_rows=20, line_width=WIDTH, na_rep=""
    )
