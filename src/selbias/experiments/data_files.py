"""The user's files of data that experiments draw from, each read once until it is modified.

The audit's readers bring pandas, so they are imported only when a file is read.
"""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from selbias.arrays import Floats
from selbias.auditing.method import infer_winner
from selbias.auditing.scores import Scores
from selbias.errors import InputError

T = TypeVar("T")


def _cached_until_modified(read: Callable[[Path], T]) -> Callable[[Path], T]:
    @lru_cache(maxsize=1)
    def cached(path: Path, _folder: Path, _modified: int) -> T:
        return read(path)

    return lambda path: cached(path, Path.cwd(), path.stat().st_mtime_ns if path.is_file() else 0)


@_cached_until_modified
def read_frame(path: Path) -> Any:
    """Return a file as a DataFrame of numbers and text, without any column that has no name."""
    import pandas as pd

    from selbias.auditing.readers.files import read_file

    table = read_file(path)
    names = [name for name in table.names if not str(name).startswith("Unnamed: ")]
    numeric = set(table.numeric(names))
    return pd.DataFrame(
        {x: (table.numbers if x in numeric else table.cells)([x])[:, 0] for x in names}
    )


@_cached_until_modified
def read_scores(path: Path) -> Floats:
    """Return the scores of a file's distinct, complete candidates: `(n_examples, n_candidates)`."""
    from selbias.auditing.options import AuditOptions
    from selbias.auditing.readers.files import read_file
    from selbias.auditing.readers.layout import read_table
    from selbias.auditing.readers.question import Question

    options = AuditOptions(rows="examples", higher_is_better=False, drop="candidates")
    try:
        scores = read_table(read_file(path), options).scores
    except Question as question:
        raise InputError(
            f"{question.reason} {path} should hold only scores, with a column for each candidate "
            "and a row for each independent example."
        ) from None
    assert isinstance(scores, Scores)
    return scores.values[:, infer_winner(scores).distinct].astype(float)
