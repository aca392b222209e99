"""`auf-bench derive`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from auf_bench.cli.reading import reads_tables

if TYPE_CHECKING:
    from auf_bench.tables.cells import Reading


@reads_tables
def command(
    task: Annotated[
        str, typer.Argument(metavar="TASK", help="A task file, or a benchmark whose graph to use.")
    ],
    data: Annotated[
        Path, typer.Option(metavar="TABLE", help="The real table: CSV, xlsx, Parquet and more.")
    ],
    out: Annotated[Path, typer.Option(help="The benchmark file to write, such as mine.yaml.")],
    mechanism: Annotated[
        str, typer.Option(help="linear, formula, trees, or auto: the best for each variable.")
    ] = "auto",
    trees: Annotated[int, typer.Option(help="The most boosting rounds for a variable.")] = 300,
    force: Annotated[bool, typer.Option("--force", help="Replace earlier output.")] = False,
    *,
    reading: "Reading",
) -> None:
    """Fit a semi-synthetic benchmark to a real table."""
    from auf_bench.api.derive import Options, derive
    from auf_bench.cli.fidelity import show
    from auf_bench.cli.progress import ProgressBar

    options = Options(mechanism, trees, force, reading)
    with ProgressBar() as progress:
        derived = derive(task, data, out, options, progress)
    show(derived)
