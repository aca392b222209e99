"""`auf-bench report`."""

import sys
from pathlib import Path
from typing import Annotated

import typer


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder written by `run`.")],
) -> None:
    """Draw the tables, figures and page again from saved results."""
    from auf_bench.api.reports import report

    made = report(folder)
    print(made.table.to_string(index=False))
    for caveat in made.caveats:
        print(f"warning: {caveat}", file=sys.stderr)
    print(f"\nFigures: {made.figures}\nReport: {made.page}")
