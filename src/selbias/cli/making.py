"""The command that the Makefile calls, and the rules that it writes for the Makefile."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from selbias.cli.studies import Format, Style

if TYPE_CHECKING:
    from selbias.study.study import Study

FIGURES = Path("figures")
BUILD = Path("build")

Opened = tuple[str, bool]
"""A file's absolute path, and whether it was opened for writing."""


def build(
    files: Annotated[list[Path] | None, Argument()] = None,
    format: Format = "png",
    style: Style = "paper",
    workers: str | None = None,
    gallery: bool = False,
    slides: bool = False,
    stamps: Annotated[
        Path | None, Option(help="Where make keeps NAME.due, and reads NAME.d.")
    ] = None,
) -> None:
    """Run these studies and draw them: into figures/, or for another look, into build/."""
    from selbias import building
    from selbias.api import Options
    from selbias.study.study import Study

    options = Options.parse({"format": format, "style": style, "workers": workers})
    (work := BUILD / "saved").mkdir(parents=True, exist_ok=True)
    building.start_workers(len(files or []), options.workers)
    opened: set[Opened] = set()
    _watch_files(opened.add)
    results, read = {}, {}
    for file in files or []:
        print(f"== {file.stem}", flush=True)
        opened.clear()
        study = Study(file)
        with _watching_workers(study, opened, work.absolute() / "opened"):
            results[file.stem] = building.simulate_for_figures(
                study, work / f"{file.stem}.sqlite", options.workers
            )
        read[file.stem] = _inputs(study, opened.copy()) if study.depends_on_user else set()
    if slides:
        out = BUILD / "slides"
        building.draw_slides(list(results.values()), out, options, options.workers)
    elif (options.format, options.style) == ("png", "paper"):
        out = FIGURES
        building.publish(results, out, options.workers)
        if gallery:
            building.remove_deleted_studies(out)
            building.write_gallery(out)
    else:
        out = BUILD / f"figures-{options.style}-{options.format}"
        building.draw_all(results, out, options, options.workers)
    if stamps:
        for name in results:
            made = [path for path in (out / name).iterdir() if not path.name.startswith(".")]
            (stamps / f"{name}.d").write_text(_rules(stamps / f"{name}.due", read[name], made))
    print(f"\nThe figures are in {out}/")


def _watch_files(note: Callable[[Opened], object]) -> None:
    """Call `note` for each file that this process opens from now on, modules included."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], str | Path):
            path = str(Path(arguments[0]).absolute())
            source = (
                source_from_cache(path)
                if re.search(r"__pycache__.\w+\.[\w-]+\.pyc$", path)
                else path
            )
            note((source, bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))))

    sys.addaudithook(hook)


@contextmanager
def _watching_workers(study: "Study", opened: set[Opened], journal: Path) -> Iterator[None]:
    """Add the files that a user's experiment opens on workers, which list them in `journal`."""
    from joblib import parallel_config

    if not study.depends_on_user:
        yield
        return
    journal.write_text("")
    with parallel_config("loky", initializer=_keep_journal, initargs=(journal,)):
        yield
    opened.update(tuple(json.loads(line)) for line in journal.read_text().splitlines())


def _keep_journal(journal: Path) -> None:
    file = journal.open("a", buffering=1)
    _watch_files(cache(lambda opened: file.write(f"{json.dumps(opened)}\n")))


def _inputs(study: "Study", opened: set[Opened]) -> set[Path]:
    """The user's files that a study has only read, and those that its parameters name."""
    from selbias.users_code import is_users_file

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


def _rules(due: Path, read: set[Path], made: list[Path]) -> str:
    """A study is due when a file that it reads is newer, or one that it made is missing."""

    def is_plain(path: Path) -> bool:
        return re.fullmatch(r"[A-Za-z0-9_./-]+", path.as_posix()) is not None

    reads = " ".join(path.as_posix() if is_plain(path) else "always" for path in sorted(read))
    makes = " ".join(path.as_posix() for path in sorted(made) if is_plain(path))
    missing = f"$(if $(filter-out $(wildcard {makes}),{makes}),always)"
    return f"{due.as_posix()}: {reads} {missing}\n{reads or 'always'}:\n"
