"""The `auf-bench` command: finds the subcommands and turns bad input into exit status 2."""

import io
import pkgutil
import sys
from importlib import import_module

import typer

from auf_bench.cli import commands
from auf_bench.errors import InputError

app = typer.Typer(
    help="Choose actions that avoid an undesired future, and compare the methods that do.",
    no_args_is_help=True,
    add_completion=False,
    # Typer's own tracebacks can print local variables, which hold users' data.
    pretty_exceptions_enable=False,
)
for _module in pkgutil.iter_modules(commands.__path__):
    app.command(_module.name)(import_module(f"{commands.__name__}.{_module.name}").command)


def main() -> None:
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
