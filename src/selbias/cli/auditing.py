"""Commands for a user's own search: audit, luck and plan."""

import glob
import json
import shlex
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import selbias
from selbias.errors import InputError

MOST_LISTED_FILES = 4

AsJson = Annotated[bool, Option("--json", help="Print JSON instead of words.")]
Names = list[str] | None


def _option(metavar: str, text: str) -> Any:
    """Return an option with its help. Counts are declared as text, so that 1e6 is one."""
    return Option(metavar=metavar, help=text)


def audit(
    files: Annotated[
        list[Path],
        Argument(metavar="FILE...", help="CSV, JSON, Parquet or Excel: one, or one per candidate."),
    ],
    rows: Annotated[str | None, _option("WHAT", "examples, folds, records or candidates.")] = None,
    model_column: Annotated[Names, _option("COLUMNS", "Name each row's candidate.")] = None,
    example_column: Annotated[Names, _option("COLUMNS", "Name each row's example or fold.")] = None,
    truth: Annotated[str | None, _option("COLUMN", "What the other columns predict.")] = None,
    score: Annotated[str | None, _option("NAME", "The column of scores, or the scorer.")] = None,
    columns: Annotated[Names, _option("COLUMNS", "The only candidates, as in a,b,c.")] = None,
    ignore: Annotated[Names, _option("COLUMNS", "Are left out.")] = None,
    keep: Annotated[Names, _option("COLUMNS", "Compete, whatever they look like.")] = None,
    where: Annotated[Names, _option("COLUMN=VALUE", "Picks rows. Repeatable.")] = None,
    group: Annotated[str | None, _option("COLUMN", "Joins examples that are related.")] = None,
    drop: Annotated[str | None, _option("WHAT", "For gaps: examples or candidates.")] = None,
    sd: Annotated[str | None, _option("SD", "Behind single scores: a column or a number.")] = None,
    se: Annotated[str | None, _option("COLUMN", "Single scores' standard errors.")] = None,
    examples: Annotated[str | None, _option("N", "Examples or splits behind each score.")] = None,
    positives: Annotated[str | None, _option("P", "Positive examples, for single AUCs.")] = None,
    folds: Annotated[float | None, _option("K", "Folds in one pass over the data.")] = None,
    metric: Annotated[str | None, _option("NAME", "Such as accuracy, roc_auc or rmse.")] = None,
    positive: Annotated[str | None, _option("LABEL", "The positive class.")] = None,
    percent: Annotated[bool | None, Option("--percent", help="Single scores run to 100.")] = None,
    higher_is_better: Annotated[
        bool | None,
        Option("--higher-is-better/--lower-is-better", help="Where no metric says so."),
    ] = None,
    encoding: Annotated[str | None, _option("NAME", "Of a file that is not UTF-8.")] = None,
    sheet: Annotated[str | None, _option("NAME", "Of an Excel workbook.")] = None,
    figure: Annotated[Path | None, _option("FILE", "Draw a .png, .svg or .pdf.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say how much of a search's best score is luck.

    Start with no options. If the header is not a known one, you get commands to choose from.
    """
    options = _given(locals(), "files", "figure")
    from selbias.auditing.readers.question import Question

    if where:
        options["where"] = _conditions(where)
    if figure and figure.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--figure {figure}: should end in .png, .svg or .pdf.")
    try:
        result = selbias.audit(files, **options)
    except Question as question:
        outputs = (["--figure", str(figure)] if figure else []) + (["--json"] if as_json else [])
        raise InputError(question.message(partial(_command, files, outputs))) from None
    if figure:
        from selbias.plots.audit_chart import save_audit

        save_audit(result, figure)
    _show(result, as_json)


def luck(
    models: Annotated[str, _option("M", "How many models were tried.")],
    examples: Annotated[str, _option("N", "How many examples scored them.")],
    accuracy: Annotated[float, _option("P", "The true accuracy of each, between 0 and 1.")],
    score: Annotated[float | None, _option("S", "A best score, to get its p-value.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say what the best of equally good models scores by luck alone."""
    options = _given(locals())
    _show(selbias.luck(**options), as_json)


def plan(
    accuracy: Annotated[float, _option("P", "The true accuracy; 0.5 needs the most.")] = 0.5,
    margin: Annotated[float | None, _option("E", "Measure one model to within this.")] = None,
    difference: Annotated[float | None, _option("D", "Find a lead of this size.")] = None,
    disagreement: Annotated[
        float | None, _option("SHARE", "How often just one of the two models is right.")
    ] = None,
    power: Annotated[float | None, _option("P", "The chance of finding the lead: 0.8.")] = None,
    tolerance: Annotated[float | None, _option("T", "Keep optimism within this.")] = None,
    models: Annotated[str | None, _option("M", "How many models will be tried.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say how many examples a test, a comparison or a search needs."""
    options = _given(locals())
    _show(selbias.plan(**options), as_json)


def _command(files: list[Path], outputs: list[str], options: dict[str, Any]) -> str:
    """Return the `selbias audit` command with these options, quoted for a shell."""
    flags = [word for name, value in options.items() for word in _flags(name, value)]
    return f"selbias audit {_shell_files(files)} {shlex.join(flags + outputs)}"


def _flags(name: str, value: Any) -> list[str]:
    """Return one option as words of a command."""
    flag = f"--{name.replace('_', '-')}"
    if isinstance(value, bool):
        return [flag if value else "--lower-is-better"]
    if isinstance(value, dict):
        words = [f"{column}={cell}" for column, cell in value.items()]
    elif isinstance(value, list):
        words = [str(each) for each in value]
        words = words if any("," in word for word in words) else [",".join(words)]
    else:
        words = [f"{value:g}" if isinstance(value, float) else str(value)]
    return [part for word in words for part in (flag, word)]


def _shell_files(files: list[Path]) -> str:
    """Return the files as shell words or, if they are many, as a pattern that matches just them."""
    names = [f"./{file}" if str(file).startswith("-") else str(file) for file in files]
    if len(files) > MOST_LISTED_FILES and len({len(file.parts) for file in files}) == 1:
        pattern = str(Path(*map(_wildcard, zip(*(file.parts for file in files), strict=True))))
        if sorted(glob.glob(pattern)) == sorted(names):  # noqa: PTH207
            return "*".join(part and shlex.quote(part) for part in pattern.split("*"))
    return shlex.join(names)


def _wildcard(names: tuple[str, ...]) -> str:
    """Return a pattern for these names: their common prefix, and then anything."""
    shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    start = "".join(letters[0] for letters in shared)
    return start if len(set(names)) == 1 else f"{start}*"


def _given(arguments: dict[str, Any], *own: str) -> dict[str, Any]:
    """Return the arguments that go on to the function of the same name."""
    skipped = ("as_json", *own)
    return {k: value for k, value in arguments.items() if value is not None and k not in skipped}


def _conditions(typed: list[str]) -> dict[str, str]:
    conditions: dict[str, str] = {}
    for condition in typed:
        column, equals, value = condition.partition("=")
        if not equals or column in conditions:
            raise InputError(f"--where {condition}: should be COLUMN=VALUE, once for a column.")
        conditions[column] = value
    return conditions


def _show(result: Any, as_json: bool) -> None:
    print(json.dumps(result.to_dict(), indent=2, default=str) if as_json else result)
