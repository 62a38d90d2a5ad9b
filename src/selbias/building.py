"""The work behind `make`: running many studies on one set of workers, and drawing them.

The Makefile says which studies are due. For each, `build` writes back a rule that lists the files
that the study read and made, so that make can tell when it is due again.
"""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache, partial
from importlib.util import source_from_cache
from operator import call
from pathlib import Path
from typing import Any

import numpy as np
from joblib import parallel_config

from selbias.api import Options, simulate
from selbias.engine.compute import Resources
from selbias.engine.pool import Pool
from selbias.lecture import interactive
from selbias.lecture.gallery import FRONT_PAGE, lecture, load_all, pages
from selbias.plots.figures import figure_writers, specs_of
from selbias.progress import progress
from selbias.results.folder import ABOUT, Folder, load, read_about
from selbias.results.result import Result
from selbias.results.summary import LOG
from selbias.study.figure_spec import Look
from selbias.study.study import Study
from selbias.users_code import is_users_file

FIGURES = Path("figures")
BUILD = Path("build")
SAVED = BUILD / "saved"
FEWEST_JOBS_FOR_WORKERS = 6
"""Fewer jobs do not repay starting workers, each of which must first import Matplotlib."""

Opened = tuple[str, bool]
"""A file's absolute path, and whether it was opened for writing."""


def build(
    files: list[Path], options: Options, stamps: Path | None, *, gallery: bool, slides: bool
) -> Path:
    """Run and draw these studies, and return the folder of their pictures.

    Only the usual format and style go to figures/, which git keeps. Others go to build/.
    """
    results, inputs = _simulate_all(files, options.workers)
    if slides:
        out = BUILD / "slides"
        jobs = _slide_jobs(list(results.values()), out.absolute(), options)
    elif (options.format, options.style) == ("png", "paper"):
        out = FIGURES
        jobs = [partial(_publish, each, out.absolute() / name) for name, each in results.items()]
    else:
        out = BUILD / f"figures-{options.style}-{options.format}"
        jobs = [partial(_draw, x, out.absolute() / name, options) for name, x in results.items()]

    pool = Pool(options.workers if len(jobs) >= FEWEST_JOBS_FOR_WORKERS else 1)
    with closing(pool), progress("Drawing", len(jobs)) as bar:
        for _ in pool.map(call, jobs):
            bar.update()
    if gallery and out == FIGURES:
        _remove_deleted_studies()
        _write_gallery()
    if stamps:
        for name in results:
            rule = _rule(stamps / f"{name}.due", inputs[name], out / name)
            (stamps / f"{name}.d").write_text(rule)
    return out


def _simulate_all(
    files: list[Path], workers: int | None
) -> tuple[dict[str, Result], dict[str, set[Path]]]:
    """Each study's result, and the user's files that it read, by the study's name."""
    SAVED.mkdir(parents=True, exist_ok=True)
    if len(files) >= FEWEST_JOBS_FOR_WORKERS:  # Even short studies use workers that have started.
        with closing(Pool(workers)) as pool:
            list(pool.map(abs, range(pool.size)))
    opened: set[Opened] = set()
    _watch_files(opened.add)
    results, inputs = {}, {file.stem: set[Path]() for file in files}
    for file in files:
        print(f"== {file.stem}", flush=True)
        opened.clear()
        study = Study(file)
        resources = Resources(workers, checkpoint=SAVED.absolute() / f"{file.stem}.sqlite")
        if not study.depends_on_user:
            result = simulate(study, False, resources)
        else:  # It starts afresh, since its code or data may be why it is due.
            (journal := SAVED.absolute() / "opened").write_text("")
            with parallel_config("loky", initializer=_keep_journal, initargs=(journal,)):
                result = simulate(study, False, replace(resources, fresh=True))
            on_workers = {tuple(json.loads(line)) for line in journal.read_text().splitlines()}
            inputs[file.stem] = _inputs(study, opened | on_workers)
        results[file.stem] = _without_unread_tables(result)
    return results, inputs


def _without_unread_tables(result: Result) -> Result:
    kinds = {spec.kind for spec in specs_of(result).values()}
    unread = {LOG, "convergence", "distribution"} - kinds
    return replace(result, tables={x: each for x, each in result.tables.items() if x not in unread})


def _publish(result: Result, path: Path) -> None:
    """Store a result and its pictures, but keep old files that differ only by rounding."""
    with Folder.claim(path) as folder:
        same_tables = folder.about and folder.about.tables.keys() == result.tables.keys()
        if not (same_tables and folder.holds(result, result.tables)):
            folder.store(result)
        writers = figure_writers(load(path), "png", "paper")  # Always of the stored numbers.
        folder.add({name: partial(_write_if_new, writers[name], path / name) for name in writers})


def _write_if_new(write: Callable[[Path], object], old: Path, new: Path) -> None:
    """Write a picture, unless it differs from the old one only by anti-aliasing."""
    from matplotlib.image import imread

    write(new)
    with suppress(OSError, SyntaxError, ValueError):  # The old one is missing, or of another size.
        if new.read_bytes() == old.read_bytes() or np.allclose(imread(new), imread(old), atol=0.1):
            new.unlink()


def _draw(
    result: Result, out: Path, look: Look, only: list[str] | None = None, prefix: str = ""
) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for name, write in figure_writers(result, look.format, look.style, only).items():
        write(out / f"{prefix}{name}")


def _slide_jobs(results: list[Result], out: Path, look: Look) -> Sequence[Callable[[], None]]:
    """Jobs that write the lecture's deck, and each of its figures alone, numbered in order."""
    from selbias.lecture.deck import write_deck

    out.mkdir(parents=True, exist_ok=True)
    for old in out.glob(f"[0-9][0-9]-*.{look.format}"):
        old.unlink()
    slide = Look(format=look.format, style="slide")
    figures = [
        partial(_draw, result, out, slide, only=[name], prefix=f"{number:02}-")
        for number, (result, name) in enumerate(lecture(results), 1)
    ]
    return [partial(write_deck, results, out / "lecture.pdf"), *figures]


def _remove_deleted_studies() -> None:
    for folder in (path.parent for path in FIGURES.glob(f"*/{ABOUT}")):
        about, study = read_about(folder), Path("simulations", f"{folder.name}.toml")
        if about.source == study.as_posix() and not study.exists():
            for name in (*about.files, ABOUT):
                (folder / Path(name).name).unlink(missing_ok=True)


def _write_gallery() -> None:
    """Write the gallery's Markdown, and the interactive page if all its studies are there."""
    results, front = load_all(FIGURES), FIGURES / FRONT_PAGE
    texts = pages(results.values())
    if results.keys() >= interactive.STUDIES:
        texts[interactive.PAGE] = interactive.page(results)
    old_front = front.read_text("utf-8") if front.exists() else ""
    for old_chapter in set(re.findall(r"\]\((\d+-[\w-]*\.md)\)", old_front)) - set(texts):
        (FIGURES / old_chapter).unlink(missing_ok=True)
    for name, text in texts.items():
        (FIGURES / name).write_text(text, encoding="utf-8", newline="\n")


def _watch_files(note: Callable[[Opened], object]) -> None:
    """Call `note` for each file that this process opens from now on, modules included."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], str | Path):
            path = str(Path(arguments[0]).absolute())
            if re.search(r"__pycache__.\w+\.[\w-]+\.pyc$", path):
                path = source_from_cache(path)
            note((path, bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))))

    sys.addaudithook(hook)


def _keep_journal(journal: Path) -> None:
    """On a worker: list each file that it opens, once, in the journal."""
    file = journal.open("a", buffering=1)
    _watch_files(cache(lambda opened: file.write(f"{json.dumps(opened)}\n")))


def _inputs(study: Study, opened: set[Opened]) -> set[Path]:
    """The user's files that a study read but did not write, and those that its parameters name."""
    written = {path for path, is_written in opened if is_written}
    read = {Path(path) for path, _ in opened if path not in written and is_users_file(path)}
    # The system's files look new whenever they are read.
    files = {path for path in read if path.is_file() and path.parts[1] not in ("proc", "sys")}
    with study.at_home():
        files |= {path.absolute() for path in _named_files(study.settings)}
    return {Path(os.path.relpath(path)) for path in files}


def _named_files(value: Any) -> Iterator[Path]:
    """The files that a parameter's value names. Only a `Path` may name a folder of them."""
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _named_files(item)
    elif isinstance(value, Path) and value.is_dir():
        for inner in value.iterdir():
            is_ours = inner.name.startswith("selbias-") or (inner / ".selbias.lock").exists()
            if not (is_ours or inner.name.startswith((".", "__pycache__"))):
                yield from _named_files(inner)
    elif isinstance(value, str | Path) and os.path.isfile(value):  # noqa: PTH113 (it takes any text)
        yield Path(value)


def _rule(due: Path, read: set[Path], folder: Path) -> str:
    """A make rule: a study is due if a file that it read is newer, or one that it made is gone."""

    def is_plain(path: Path) -> bool:
        return re.fullmatch(r"[A-Za-z0-9_./-]+", path.as_posix()) is not None

    reads = " ".join(path.as_posix() if is_plain(path) else "always" for path in sorted(read))
    makes = " ".join(path.as_posix() for path in sorted(folder.glob("[!.]*")) if is_plain(path))
    missing = f"$(if $(filter-out $(wildcard {makes}),{makes}),always)"
    return f"{due.as_posix()}: {reads} {missing}\n{reads or 'always'}:\n"
