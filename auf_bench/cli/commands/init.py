"""`auf-bench init`."""

from pathlib import Path
from typing import Annotated

import typer

from auf_bench.cli.reading import DateOrder, Decimal, Encoding, Exact, Missing, reading_of


def command(
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="Past rows, in any format.")],
    out: Annotated[Path, typer.Option(help="The task file to write.")] = Path("task.yaml"),
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier file.")] = False,
    decimal: Decimal = None,
    missing: Missing = None,
    encoding: Encoding = None,
    dates: DateOrder = None,
    exact: Exact = None,
) -> None:
    """Write a task file that describes a table's columns, for you to give them roles."""
    from auf_bench.api.starter import init

    reading = reading_of(decimal, None, missing, encoding, dates, exact)
    init(table, out, reading, force)
    print(f"Wrote {out}. Fill in its context, actions, goal and confounders.")
