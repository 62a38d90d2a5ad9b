"""Errors whose message is meant for the user: it names the cause and the remedy."""

import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class SelbiasError(Exception):
    """The base of selbias's errors. The command prints them without a traceback."""


class InputError(SelbiasError, ValueError):
    """An error in a setting or a file that the user gave."""


class RunError(SelbiasError, RuntimeError):
    """An error that stopped work which had begun."""


def choose(kind: str, name: str, known: Iterable[str]) -> str:
    """The known name that matches `name`, ignoring letter case, hyphens and outer spaces."""
    known = list(known)
    if name in known:
        return name
    spellings = {plain_name(each): each for each in known}
    if plain_name(name) in spellings:
        return spellings[plain_name(name)]
    if close := get_close_matches(plain_name(name), spellings, n=1):
        raise InputError(f"Unknown {kind} {name!r}. Did you mean {spellings[close[0]]!r}?")
    raise InputError(f"Unknown {kind} {name!r}. Choose from: {', '.join(known) or '(none)'}.")


@contextmanager
def blame(cell: object, where: str) -> Iterator[None]:
    """A context that turns an experiment's exception into a `RunError` that names the cell."""
    try:
        yield
    except RunError as error:
        raise RunError(f"{cell} failed {where}: {error}") from None
    except (Exception, SystemExit) as error:
        raise RunError(f"{cell} failed {where}:\n{own_traceback(error, skip=2)}") from None


def own_traceback(error: BaseException, skip: int) -> str:
    """An error's traceback as text, without the first `skip` frames, which are selbias's."""
    report = traceback.TracebackException.from_exception(error)
    del report.stack[:skip]
    return "".join(report.format()).rstrip()


def plain_name(name: str) -> str:
    """A name in lower case, with underscores for hyphens and spaces."""
    return name.strip().casefold().replace("-", "_").replace(" ", "_")


def printable(text: str, blank: str = " ") -> str:
    """Text on one line, with `blank` in place of each character that could steer a terminal."""
    return "".join(character if character.isprintable() else blank for character in text)
