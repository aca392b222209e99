"""`auf-bench init`."""

from pathlib import Path
from typing import Annotated

import typer

from auf_bench.cli.reading import DateOrder, Decimal, Encoding, Exact, Missing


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
    from auf_bench.tables.cells import Reading

    reading = Reading(decimal, None, tuple(missing or ()), encoding, dates, tuple(exact or ()))
    init(table, out, reading, force)
    print(f"Wrote {out}. Fill in its context, actions, goal and confounders.")
