"""`auf-bench init`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from auf_bench.cli.reading import reads_tables

if TYPE_CHECKING:
    from auf_bench.tables.cells import Reading


@reads_tables
def command(
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="Past rows, in any format.")],
    out: Annotated[Path, typer.Option(help="The task file to write.")] = Path("task.yaml"),
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier file.")] = False,
    *,
    reading: "Reading",
) -> None:
    """Write a task file that describes a table's columns, for you to give them roles."""
    from auf_bench.api.starter import init

    init(table, out, reading, force)
    print(f"Wrote {out}. Fill in its context, actions, goal and confounders.")
