"""The options of `audit`, and the checks that they fit the table and each other."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field

from selbias.errors import InputError
from selbias.parameters import Parameters

_FOR_ANY_TABLE = {"rows", "metric", "higher_is_better", "where", "ignore", "encoding", "sheet"}

NOISE_OPTIONS = ("examples", "positives", "sd", "se", "percent")
"""The options that give the noise of one score for each candidate. They fit no other table."""

DIRECTIONS = {True: "higher", False: "lower"}


class AuditOptions(Parameters):
    """The keyword arguments of `audit`, in the order in which a suggested command lists them."""

    _noun: ClassVar[str] = "option"

    rows: Literal["examples", "folds", "records", "candidates"] | None = None
    model_column: Any = None
    example_column: Any = None
    truth: Any = None
    score: Any = None
    columns: Any = None
    ignore: Any = None
    keep: Any = None
    where: dict[Any, Any] = Field(default_factory=dict)
    group: Any = None
    drop: Literal["examples", "candidates"] | None = None
    sd: Any = None
    se: Any = None
    examples: int | None = Field(default=None, ge=2, le=10**12)
    positives: int | None = Field(default=None, ge=1)
    folds: float | None = Field(default=None, gt=1)
    metric: str | None = None
    positive: Any = None
    percent: bool = False
    higher_is_better: bool | None = None
    workers: int | None = Field(default=None, ge=1)
    encoding: str | None = None
    sheet: str | None = None

    def given(self, *names: str) -> bool:
        """Return whether any of these options was given."""
        return not self.model_fields_set.isdisjoint(names)

    def without(self, *names: str) -> Self:
        return self.parse({k: value for k, value in self if self.given(k) and k not in names})

    def with_implied(self, **known: Any) -> Self:
        """Return a copy with options that a program's format or an object implies."""
        return self.model_copy(update=known)

    def higher_by_default(self) -> Self:
        is_known = self.given("metric", "higher_is_better")
        return self if is_known else self.with_implied(higher_is_better=True)

    def ignoring(self, names: list[Any]) -> list[Any]:
        """Return the value of `ignore` that leaves out these columns too."""
        given = [] if self.ignore is None else self.ignore
        return [*([given] if isinstance(given, str | int) else given), *names]

    def allow_only(self, *names: str, on: str) -> None:
        """Refuse any option but these and the general ones, since it has no effect `on` this."""
        self.forbid(*sorted(self.model_fields_set - {*_FOR_ANY_TABLE, *names}), on=on)

    def forbid(self, *names: str, on: str) -> None:
        for name in filter(self.given, names):
            raise InputError(f"{flag(name)} has no effect on {on}. Leave it out.")

    def check_direction(self, higher_is_better: bool, source: str) -> bool:
        """Return the direction of `source`, unless the user gave the other."""
        if self.higher_is_better not in (None, higher_is_better):
            better = DIRECTIONS[higher_is_better]
            raise InputError(f"For {source}, {better} is better. Correct the metric or direction.")
        return higher_is_better


def flag(name: str) -> str:
    """Return an option's name as a message gives it, for both the command and Python."""
    return f"--{name.replace('_', '-')} ({name}= in Python)"
