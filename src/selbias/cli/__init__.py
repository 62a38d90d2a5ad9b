"""The `selbias` command. Each subcommand imports what it needs, so that --help is quick."""

import atexit
import gc
import logging
import signal
import sys
from typing import Annotated

import typer

import selbias
from selbias.cli import auditing, studies
from selbias.errors import SelbiasError

app = typer.Typer(
    help="A Monte Carlo laboratory for selection bias. Try: selbias run coin-flippers",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("list")(studies.list_experiments)
for command in (
    *(studies.new, studies.run, studies.replay, studies.plot, studies.gallery, studies.compare),
    *(auditing.audit, auditing.luck, auditing.plan),
):
    app.command()(command)
app.command(hidden=True)(studies.build)


@app.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    if version:
        print(f"selbias {selbias.__version__}")
        raise typer.Exit


def main() -> None:
    """Run the command, and report any error that the user can mend without a traceback."""
    log = logging.getLogger("selbias")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    # Imports make a great many objects and no garbage. Searching them, as they come and again
    # at the exit, would take a sixth of a short command's time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="selbias")
    except SelbiasError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        sys.exit(f"Error: {error.strerror or error}{place}. Put that right and run this again.")
    except MemoryError:
        sys.exit("Error: Out of memory. Use smaller sizes or fewer --workers, and run this again.")
