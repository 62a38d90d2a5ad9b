"""The question that a reader asks, and the search for complete calls that answer it.

A reader asks for one thing at a time. `read_or_ask` tries each suggested answer on the table and
adds what the reader asks next, so that every call that the user sees is complete.
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from selbias.auditing.options import AuditOptions
from selbias.auditing.readers import Reading
from selbias.auditing.readers.table import UserTable
from selbias.auditing.report import count, wrapped
from selbias.errors import InputError, printable

MOST_ANSWERS = 4


class Blank(NamedTuple):
    """A placeholder in a suggested call, for a value that the table cannot show."""

    symbol: str
    meaning: str
    stand_in: Any
    """Any value that fits, with which to try the rest of the call."""

    def __repr__(self) -> str:
        return self.symbol


class Answer:
    """Options to add to a call, and the conditions under which they are right.

    An option of None is removed from the call.
    """

    def __init__(self, *conditions: str, **options: Any) -> None:
        self.conditions, self.options = conditions, options

    def __add__(self, following: "Answer") -> "Answer":
        return Answer(*self.conditions, *following.conditions, **self.options | following.options)

    def __str__(self) -> str:
        if not self.conditions:
            return "Run:"
        first, *rest = self.conditions
        return f"If {first} ({'; '.join(rest)}):" if rest else f"If {first}:"

    def added_to(self, given: Mapping[str, Any]) -> dict[str, Any]:
        merged = {**given, **self.options}
        return {n: merged[n] for n in AuditOptions.model_fields if merged.get(n) is not None}


class Question(InputError):  # noqa: N818
    """An error that asks for something that only the user can say, and suggests answers."""

    def __init__(self, reason: str, *answers: Answer) -> None:
        super().__init__(reason)
        self.reason, self.answers, self.preview = reason, list(answers), ""
        self.arguments = "table"
        """The first arguments of the user's call, as Python source."""
        self.given: Mapping[str, Any] = {}
        """The options of the user's call."""

    def __str__(self) -> str:
        return self.message(self._call)

    def message(self, spell: Callable[[dict[str, Any]], str]) -> str:
        """Return the question as text. `spell` writes options as a call or a command."""
        paragraphs = [wrapped(self.reason), self.preview]
        legend = {}
        for answer in self.answers:
            call = printable(spell(answer.added_to(self.given)))
            paragraphs.append(f"{wrapped(str(answer))}\n    {call}")
            for value in answer.options.values():
                if isinstance(value, Blank):
                    legend[value.symbol] = wrapped(f"For {value.symbol}, put {value.meaning}.")
        return "\n\n".join(filter(None, [*paragraphs, "\n".join(legend.values())]))

    def _call(self, options: dict[str, Any]) -> str:
        arguments = [self.arguments]
        for name, value in options.items():
            is_array = name in ("truth", "group") and not isinstance(value, str | int | Blank)
            arguments.append(f"{name}={name if is_array else repr(value)}")
        return f"selbias.audit({', '.join(arguments)})"


def which_one(reason: str, option: str, choices: Iterable[Hashable]) -> Question:
    """Return the question of which score or metric the winner was chosen by."""
    return Question(reason, *(Answer(f"you chose by {name}", **{option: name}) for name in choices))


def read_or_ask(read: Callable[..., Reading], data: Any, options: AuditOptions) -> Reading:
    """Return `read(data, options)`, or raise its question with every answer made complete."""
    faults: list[InputError] = []
    tried: list[dict[str, Any]] = [{}]

    def completions(answer: Answer) -> Iterator[Answer]:
        """Yield the extensions of an answer with which the data can be read."""
        if answer.options in tried:  # It would lead in a circle, or be shown twice.
            return
        tried.append(answer.options)
        merged = answer.added_to(options.settings(given_only=True))
        filled = {n: each.stand_in if type(each) is Blank else each for n, each in merged.items()}
        try:
            read(data, AuditOptions.parse(filled))
        except Question as question:
            yield from _round_robin(completions(answer + each) for each in question.answers)
        except InputError as fault:
            faults.append(fault)
        else:
            yield answer

    try:
        return read(data, options)
    except Question as question:
        answers = _round_robin(map(completions, question.answers))
        question.answers = list(islice(answers, 1))
        if faults and not question.answers:
            raise faults[0] from None
        if faults:
            question.reason += f" The likeliest reading does not work: {faults[0]}"
        question.answers += islice(answers, MOST_ANSWERS - 1)
        question.preview = _preview(data) if isinstance(data, UserTable) else ""
        raise


def _round_robin(branches: Iterable[Iterator[Answer]]) -> Iterator[Answer]:
    """Yield the first answer of each branch, then the second of each, and so on."""
    queue = deque(branches)
    while queue:
        if answer := next(branch := queue.popleft(), None):
            yield answer
            queue.append(branch)


def _preview(table: UserTable) -> str:
    head = table.frame.head(3).rename(columns=lambda name: f"{name!s:.22}")
    text = head.to_string(
        index=False, max_cols=8, max_colwidth=22, na_rep="", float_format="{:.4g}".format
    )
    size = f"({count(len(table), 'row')}, {count(len(table.names), 'column')})"
    return "\n".join(f"    {printable(line)}" for line in [*text.splitlines(), size])
