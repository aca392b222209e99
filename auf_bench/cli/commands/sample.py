"""`auf-bench sample`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    benchmark: Annotated[str, typer.Argument(help="A benchmark file or a built-in name.")],
    out: Annotated[Path, typer.Option(help="The table to write: .csv, .tsv, .xlsx or .parquet.")],
    rows: Annotated[int, typer.Option(min=1, help="How many rows.")] = 1000,
    seed: Annotated[int, typer.Option(min=0, help="The seed, as in an experiment.")] = 0,
) -> None:
    """Write observational rows: the training rows of that seed in any experiment."""
    from auf_bench.api.experiments import sample

    sample(benchmark, rows, seed, out)
    print(f"Wrote {rows:,} rows to {out}.")
