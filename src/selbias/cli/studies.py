"""The commands that describe experiments, run studies and show their results."""

import signal
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from selbias.errors import InputError

Target = Annotated[str, Argument(metavar="EXPERIMENT|STUDY.toml|FILE.py:Class", show_default=False)]
Settings = Annotated[
    list[str] | None,
    Argument(
        metavar="[NAME=VALUE]...",
        help="n_models=20 sets; n_models=2,20,200 sweeps, as do the ranges 1:10, 0:1:0.25 and "
        "1:1000:x10; schemes=[kfold,loo] is one list; problem.noise=2 is nested.",
    ),
]
Seed = Annotated[str | None, Option(metavar="S", help="The random seed.  [default: 0]")]
Format = Annotated[str, Option(metavar="png|svg|pdf", help="The pictures' file format.")]
Style = Annotated[str, Option(metavar="paper|slide", help="The pictures' size and lettering.")]
NoFigures = Annotated[bool, Option("--no-figures", help="Draw no pictures.")]
Out = Annotated[
    Path | None, Option(metavar="DIR", help="Where to write.  [default: a folder in results/]")
]


def list_experiments(experiment: Annotated[str | None, Argument()] = None) -> None:
    """List the experiments, or one's parameters and outcomes."""
    from selbias.cli import manual

    print(manual.page(experiment) if experiment else manual.index())


def new(experiment: str) -> None:
    """Print a commented study file to start from."""
    from selbias.cli import manual

    print(manual.study_file(experiment))


def run(
    target: Target,
    settings: Settings = None,
    runs: Annotated[
        str | None, Option(metavar="N", help="Runs per cell, such as 1e6.  [default: 10000]")
    ] = None,
    seed: Seed = None,
    workers: Annotated[
        str | None, Option(metavar="W", help="The most processes to use.  [default: all cores]")
    ] = None,
    out: Out = None,
    resume: Annotated[
        bool, Option("--resume", help="Reuse saved work: your code and data are as they were.")
    ] = False,
    fresh: Annotated[
        bool, Option("--fresh", help="Ignore saved work, and replace what the folder holds.")
    ] = False,
    no_figures: NoFigures = False,
    skip_invalid: Annotated[
        bool, Option("--skip-invalid", help="Leave out and list impossible cells.")
    ] = False,
    keep_going: Annotated[
        bool, Option("--keep-going", help="Count runs that raise as failed, and log the errors.")
    ] = False,
    format: Format = "png",
    style: Style = "paper",
    precision: Annotated[
        list[str] | None,
        Option(
            metavar="[OUTCOME=]MCSE",
            help="Stop each cell at this standard error, with --runs as the cap. Repeatable.",
        ),
    ] = None,
    keep_runs: Annotated[
        bool, Option("--keep-runs", help="Write every run's outcomes to runs.parquet.")
    ] = False,
    keep: Annotated[
        str | None, Option(metavar="OUTCOME,...", help="As --keep-runs, for these outcomes only.")
    ] = None,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")
    ] = None,
) -> None:
    """Simulate a study, and print, store and draw its result."""
    from selbias import api

    options: dict[str, Any] = {"runs": runs, "seed": seed, "workers": workers}
    options |= {"format": format, "style": style, "precision": _precision(precision or [])}
    try:
        result = api.run(
            target,
            **_changes(settings),
            **options,
            skip_invalid=skip_invalid,
            keep_going=keep_going,
            cluster=cluster,
            out=out or True,
            resume=resume,
            fresh=fresh,
            keep_runs=keep.split(",") if keep else keep_runs,
            figures=not no_figures,
        )
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # A second one would spoil the goodbye.
        flag = "--resume in place of --fresh" if fresh else "--resume"
        print(f"\nStopped. To carry on, run the same command with {flag}.", file=sys.stderr)
        raise Exit(130) from None
    print(f"{result}\nStored in {result.folder}")


def replay(
    target: Target,
    settings: Settings = None,
    run: Annotated[
        str, Option(metavar="I|typical", help="Which run, from 0; or the one nearest the medians.")
    ] = "typical",
    seed: Seed = None,
    out: Out = None,
    format: Format = "png",
    style: Style = "paper",
) -> None:
    """Tell one run of an experiment, step by step, and draw it."""
    from selbias.narration import Story
    from selbias.study.figure_spec import Look
    from selbias.study.study import Study

    study = Study(target, **_changes(settings), seed=seed)
    look = Look.parse({"format": format, "style": style})
    story = Story(study, run)
    print(story)
    if story.has_picture:
        print(f"\nThe run is drawn in {story.save(out, look)}")


def plot(folder: Path, format: Format = "png", style: Style = "paper") -> None:
    """Redraw the figures of a stored result."""
    from selbias.plots.figures import figure_writers
    from selbias.results.folder import Folder, load, read_about
    from selbias.study.figure_spec import Look

    look = Look.parse({"format": format, "style": style})
    read_about(folder)  # Claiming would create a mistyped folder.
    with Folder.claim(folder) as claimed:
        print(*claimed.add(figure_writers(load(folder), look.format, look.style)), sep="\n")


def gallery(folder: Path) -> None:
    """Print the results in a folder's subfolders as one Markdown page."""
    from selbias.lecture import gallery

    sys.stdout.buffer.write(gallery.gallery(folder).encode())


def compare(
    folder: Annotated[Path, Argument(metavar="DIR", help="A result stored with --keep-runs.")],
    outcome: Annotated[str, Argument(metavar="OUTCOME", help="An outcome that has levels.")],
    baseline: Annotated[str, Option(metavar="LEVEL", help="The level to subtract.")],
    no_figures: NoFigures = False,
    format: Format = "png",
    style: Style = "paper",
) -> None:
    """Compare an outcome's levels run by run, and draw the differences."""
    from selbias.results.folder import Folder, load
    from selbias.results.report import as_text, of_differences
    from selbias.study.figure_spec import Look

    look = Look.parse({"format": format, "style": style})
    result = load(folder)
    differences = result.compare(outcome, baseline)
    print(as_text(of_differences(differences, result.about)))
    if no_figures:
        return

    from selbias.plots.figures import difference_writers

    writers = difference_writers(differences, look.format, look.style)
    with Folder.claim(folder) as claimed:
        print("\nDrawn in", *claimed.add(writers))


def build(
    files: Annotated[list[Path] | None, Argument()] = None,
    format: Format = "png",
    style: Style = "paper",
    workers: str | None = None,
    gallery: bool = False,
    slides: bool = False,
    stamps: Annotated[Path | None, Option(help="The folder of NAME.due and NAME.d.")] = None,
) -> None:
    """Run and draw these studies. This is the command that the Makefile calls."""
    from selbias import api, building

    options = api.Options.parse({"format": format, "style": style, "workers": workers})
    out = building.build(files or [], options, stamps, gallery=gallery, slides=slides)
    print(f"\nThe figures are in {out}/")


def _changes(settings: list[str] | None) -> dict[str, Any]:
    from selbias.study.ranges import read_assignments

    given = read_assignments(settings or [])
    return {
        "parameters": {name: values[0] for name, values in given.items() if len(values) == 1},
        "sweep": {name: values for name, values in given.items() if len(values) > 1},
    }


def _precision(words: list[str]) -> str | dict[str, str] | None:
    if len(words) == 1 and "=" not in words[0]:
        return words[0]
    pairs = [pair.partition("=") for word in words for pair in word.split(",")]
    if not all(equals for _, equals, _ in pairs):
        raise InputError("Give --precision one number, or OUTCOME=MCSE for each outcome.")
    return {name: mcse for name, _, mcse in pairs} or None
