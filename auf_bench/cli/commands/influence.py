"""`auf-bench influence`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from auf_bench.cli.reading import reads_tables

if TYPE_CHECKING:
    from auf_bench.tables.cells import Reading


@reads_tables
def command(
    task: Annotated[str, typer.Argument(metavar="TASK", help="A task or benchmark file.")],
    data: Annotated[Path, typer.Option(metavar="HISTORY", help="The table of past rows.")],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Also save the table.")] = None,
    by_history: Annotated[
        bool, typer.Option("--by-history", help="A row for each thing that may have been seen.")
    ] = False,
    param: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="A parameter of inp. Repeatable.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same answer.")] = 0,
    *,
    reading: "Reading",
) -> None:
    """For each action: how much more altering it gains than watching it."""
    from auf_bench.api.influence import influence_of
    from auf_bench.api.sources import ModelSource, parse_params
    from auf_bench.display.table import as_text, one_line

    source = ModelSource(task, data, "inp", seed, parse_params(param or []), reading)
    table, notes = influence_of(source, by_history, out)
    for note in notes:
        print(f"warning: {note}", file=sys.stderr)
    best = table["best"].map(lambda v: f"{v:.6g}" if isinstance(v, float) else v, "ignore")
    shown = as_text(table.round(3).assign(best=best.astype(object)))
    print(shown.map(one_line).to_string(index=False))
