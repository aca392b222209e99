"""The `auf-bench` command: lists the subcommands and turns bad input into exit status 2."""

import io
import os
import sys
from importlib import import_module
from typing import Annotated, Any

import typer

from auf_bench.cli.commands.experiments import BY_NAME
from auf_bench.errors import InputError

# In the order in which people meet them. A name outside BY_NAME is a module of `cli.commands`.
COMMANDS = (
    "list",
    "run",
    "report",
    "check",
    "sample",
    "init",
    "fit",
    "recommend",
    "predict",
    "evaluate",
    "influence",
    "score",
    "derive",
    "nhanes",
)

app = typer.Typer(
    help="Choose actions that avoid an undesired future, and compare the methods that do.",
    no_args_is_help=True,
    add_completion=False,
    # Typer's own tracebacks can print local variables, which hold users' data.
    pretty_exceptions_enable=False,
)
for _name in COMMANDS:
    _command: Any = BY_NAME.get(_name) or import_module(f"auf_bench.cli.commands.{_name}").command
    app.command(_name)(_command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print("auf-bench", import_module("importlib.metadata").version("auf-bench"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # threadpoolctl cannot limit Apple's Accelerate, which reads this as NumPy loads it.
    os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")
    # A pipe or an old console may lack ± or the letters of a user's names.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        app(prog_name="auf-bench")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"error: {place}{error.strerror or error}", file=sys.stderr)
        sys.exit(2)
