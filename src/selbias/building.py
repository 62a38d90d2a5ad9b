"""What `make` does: many studies on one set of workers, into a folder that git keeps."""

import re
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from operator import call
from pathlib import Path

import numpy as np

from selbias.api import simulate
from selbias.engine.compute import Resources
from selbias.engine.pool import Pool
from selbias.errors import InputError
from selbias.lecture import interactive
from selbias.lecture.gallery import FRONT_PAGE, lecture, pages
from selbias.plots.figures import tables_read
from selbias.progress import progress
from selbias.results.folder import (
    ABOUT,
    Folder,
    Writers,
    load,
    read_about,
    same_numbers,
    same_study,
)
from selbias.results.result import Result
from selbias.study.figure_spec import Look
from selbias.study.file import Samples
from selbias.study.study import Study

DECK = "lecture.pdf"
FEWEST_JOBS_FOR_WORKERS = 6
"""Each worker must first import Matplotlib."""


def start_workers(n_studies: int, workers: int | None) -> None:
    """Start the workers at once if there are many studies, even if the first is a short one."""
    if n_studies >= FEWEST_JOBS_FOR_WORKERS:
        with closing(Pool(workers)) as pool:
            list(pool.map(abs, range(pool.size)))


def simulate_for_figures(study: Study, checkpoint: Path, workers: int | None) -> Result:
    """A study's result, with only the tables that its figures or the gallery read.

    A user's own experiment starts afresh, since its code or data may be why it is due.
    """
    resources = Resources(workers, checkpoint=checkpoint.absolute(), fresh=study.depends_on_user)
    result = simulate(study, False, resources)
    read = tables_read(result.about)
    if samples := Samples.among(result.tables):
        read = samples | (read if result.about.figures else {"summary"})
    return replace(result, tables={key: each for key, each in result.tables.items() if key in read})


def publish(results: dict[str, Result], out: Path, workers: int | None) -> None:
    """Store the results and their pictures. What differs only by rounding is left as it is."""
    _do([partial(_publish, each, out.absolute() / name) for name, each in results.items()], workers)


def draw_all(results: dict[str, Result], out: Path, look: Look, workers: int | None) -> None:
    """Draw the results' pictures, and store nothing else."""
    out = out.absolute()
    _do([partial(_draw, each, out / name, look) for name, each in results.items()], workers)


def draw_slides(results: list[Result], out: Path, look: Look, workers: int | None) -> None:
    """Write the lecture's deck, and each of its figures alone, numbered in their order."""
    from selbias.lecture.deck import write_deck

    out.mkdir(parents=True, exist_ok=True)
    for old in out.glob(f"[0-9][0-9]-*.{look.format}"):
        old.unlink()
    slide = Look(format=look.format, style="slide")
    jobs = [
        partial(_draw, result, out.absolute(), slide, only=[name], prefix=f"{number:02}-")
        for number, (result, name) in enumerate(lecture(results), 1)
    ]
    _do([partial(write_deck, results, out.absolute() / DECK), *jobs], workers)


def remove_deleted_studies(out: Path) -> None:
    """Remove what was made of each file in simulations/ that is no longer there."""
    for folder in (path.parent for path in out.glob(f"*/{ABOUT}")):
        about, study = read_about(folder), Path("simulations", f"{folder.name}.toml")
        if about.source == study.as_posix() and not study.exists():
            for name in (*about.files, ABOUT):
                (folder / Path(name).name).unlink(missing_ok=True)


def write_gallery(out: Path) -> None:
    """Write the gallery's Markdown, and the interactive page if all its studies are there."""
    front = out / FRONT_PAGE
    old_front = front.read_text("utf-8") if front.exists() else ""
    texts = pages(out)
    for chapter in set(re.findall(r"\]\((\d+-[\w-]*\.md)\)", old_front)) - set(texts):
        (out / chapter).unlink(missing_ok=True)
    if all((out / name / ABOUT).exists() for name in interactive.STUDIES):
        texts[interactive.PAGE] = interactive.page(out)
    for name, text in texts.items():
        (out / name).write_text(text, encoding="utf-8", newline="\n")


def _do(jobs: Collection[Callable[[], None]], workers: int | None) -> None:
    pool = Pool(workers if len(jobs) >= FEWEST_JOBS_FOR_WORKERS else 1)
    with closing(pool), progress("Drawing", len(jobs)) as bar:
        for _ in pool.map(call, list(jobs)):
            bar.update()


def _writers(result: Result, look: Look, only: list[str] | None = None) -> Writers:
    from selbias.plots.figures import picture_writers

    return picture_writers(result, look.format, look.style, only)


def _draw(
    result: Result, out: Path, look: Look, only: list[str] | None = None, prefix: str = ""
) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for name, write in _writers(result, look, only).items():
        write(out / f"{prefix}{name}")


def _publish(result: Result, path: Path) -> None:
    with Folder.claim(path) as folder:
        if not _is_stored(result, path):
            folder.store(result)
        writers = _writers(load(path), Look())  # A picture is always of the stored numbers.
        folder.add(
            {name: partial(_write_if_new, each, path / name) for name, each in writers.items()}
        )


def _is_stored(result: Result, path: Path) -> bool:
    with suppress(InputError):
        old = load(path)
        return (
            same_study(old.about, result.about)
            and old.tables.keys() == result.tables.keys()
            and all(same_numbers(old.tables[key], new) for key, new in result.tables.items())
        )
    return False


def _write_if_new(write: Callable[[Path], object], old: Path, new: Path) -> None:
    """Write a picture, unless it differs from the old one only as processors do at an edge."""
    from matplotlib.image import imread

    write(new)
    with suppress(OSError, SyntaxError, ValueError):  # There is no old one, or it is unlike.
        if new.read_bytes() == old.read_bytes() or np.allclose(imread(new), imread(old), atol=0.1):
            new.unlink()
