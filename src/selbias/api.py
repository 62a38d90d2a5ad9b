"""`selbias.run`: checks a study, runs it in the engine, and stores and draws its result."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

from pydantic import Field

from selbias.engine.batch import Keep
from selbias.engine.compute import Resources, compute
from selbias.engine.saved import CHECKPOINT
from selbias.errors import InputError, plain_name
from selbias.figure_tables import check_figures, figure_tables, outcomes_to_keep
from selbias.placeholders import check_placeholders, fill_placeholders
from selbias.progress import progress
from selbias.results.folder import RESULTS, RUNS, Folder, default_folder
from selbias.results.result import Result
from selbias.results.runs import outcomes_in
from selbias.study.figure_spec import Format, Look, Style, file_names
from selbias.study.study import Study, Target

_USUAL_PICTURES = ("convergence", "distribution", "sweep", "heatmap")


class Options(Look):
    workers: int | None = Field(ge=1, le=1024)


def run(
    experiment: Target,
    *,
    parameters: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Iterable[Any]] | None = None,
    cases: Sequence[Mapping[str, Any]] | None = None,
    runs: int | None = None,
    seed: int | None = None,
    precision: float | Mapping[str, float] | None = None,
    skip_invalid: bool = False,
    keep_going: bool = False,
    workers: int | None = None,
    cluster: Any = None,
    out: str | Path | bool | None = None,
    resume: bool = False,
    fresh: bool = False,
    keep_runs: bool | str | Sequence[str] = False,
    figures: bool = True,
    format: Format = "png",
    style: Style = "paper",
) -> Result:
    """Simulate every cell of a study, and summarise each outcome.

    Args:
        experiment: An experiment, its class or name, "FILE.py:Class", or a study file.
        parameters: Settings that replace the experiment's or the study's.
        sweep: The values of each parameter to vary. Every combination is a cell.
        cases: Settings that go together, crossed with the sweep.
        runs: Runs per cell (10,000 unless the study says), or their cap under `precision`.
        seed: 0 unless the study says.
        precision: Stop a cell once its outcomes, or those named, have this MCSE.
        skip_invalid: Leave out and list impossible cells, rather than refuse the study.
        keep_going: Count the runs of a call that raises as failed, rather than stop the study.
        workers: The most processes to use. They start only when the job repays it. Without it,
            `joblib.parallel_config` decides, or else every core is allowed.
        cluster: A Dask cluster, client or scheduler's address. An active client is used by default.
        out: A folder for the tables, pictures and saved work; True names one under results/.
            Without it, nothing is written.
        resume: Reuse the saved work of your own experiment, whose code and data must be as they
            were. A built-in experiment reuses its work in any case.
        fresh: Ignore saved work, and replace whatever result the folder holds.
        keep_runs: Keep each run's outcomes, or those named, as `result.runs` and in `out`.
        figures: Whether to draw pictures into `out`, in this `format` and `style`.
    """
    options = Options.parse({"workers": workers, "format": format, "style": style})
    if cluster and workers:
        raise InputError("A cluster brings its own workers. Leave out --workers or --cluster.")
    if resume and fresh:
        raise InputError("--resume keeps the saved work, and --fresh drops it. Give just one.")
    if resume and not out:
        raise InputError("Without a folder no work is saved. Give resume=True the study's out=.")
    with progress("Checking the study"):
        study = Study(
            experiment,
            parameters=parameters,
            sweep=sweep,
            cases=cases,
            runs=runs,
            seed=seed,
            precision=precision,
            skip_invalid=skip_invalid or None,
            keep_going=keep_going or None,
        )
    names = [keep_runs] if isinstance(keep_runs, str) else keep_runs
    keep = names if isinstance(names, bool) else tuple(sorted(names))
    resources = Resources(options.workers, cluster, resume=resume, fresh=fresh)
    if not out:
        return simulate(study, keep, resources)

    only = keep if isinstance(keep, tuple) else ()
    suffix = [f"keep={','.join(only)}"] if only else []
    path = default_folder(study, *suffix) if out is True else Path(out)
    pictures = file_names(study.file.figure) or _USUAL_PICTURES
    with Folder.claim(path) as folder:
        folder.check(["summary.csv", "convergence.csv", "distribution.csv"])
        folder.check([RUNS] if keep else [])
        folder.check(f"{name}.{options.format}" for name in pictures if figures)
        if not fresh and (held := _would_be_lost(folder, study, only)):
            raise InputError(
                f"{path} holds {held}. Choose another --out, or add --fresh to replace it."
            )
        resources.checkpoint = (RESULTS if out is True else path).absolute() / CHECKPOINT
        resources.runs_file = folder.staging / RUNS if keep else None
        result = simulate(study, keep, resources)
        with progress("Writing files"):
            result = folder.store(result, fresh=fresh)
        if figures:
            with progress("Drawing"):
                from selbias.plots.figures import figure_writers

                folder.add(figure_writers(result, options.format, options.style))
    assert folder.about
    return replace(result, about=folder.about)


def simulate(study: Study, keep: Keep, resources: Resources) -> Result:
    """Run a study, and return its Result with the tables and titles that its figures need."""
    check_figures(study)
    check_placeholders(study)
    for_figures = outcomes_to_keep(study)
    all_kept = keep is True or tuple(sorted(for_figures.union(keep or ())))
    result = compute(study, all_kept, resources)
    with progress("Making tables"):
        tables = result.tables | figure_tables(study, result)
    about = fill_placeholders(result.about, study, result.summary)
    return replace(result, about=about, tables=tables, kept=result.kept if keep else None)


def _would_be_lost(folder: Folder, study: Study, only: tuple[str, ...]) -> str | None:
    """What the study must not overwrite: another's result, or kept runs outside `only`."""
    if not (about := folder.about) or "summary" not in about.tables:
        return None
    if (about.experiment, _file_in(about.source)) != (study.name, _file_in(study.source)):
        return f"the result of {about.source}"
    if only and RUNS in about.files:
        wanted = set(map(plain_name, outcomes_to_keep(study).union(only)))
        left_out = sorted(x for x in outcomes_in(folder.path / RUNS) if plain_name(x) not in wanted)
        return f"runs of {', '.join(left_out)} that this would not keep" if left_out else None
    return None


def _file_in(source: str) -> str:
    """The name of the study file or Python file in a result's source, or an empty text."""
    return PurePath(file[0]).name if (file := re.match(r"(?i).*\.(toml|py)\b", source)) else ""
