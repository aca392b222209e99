"""`auf-bench fit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from auf_bench.cli.advice import (
    ParamOption,
    SourceArgument,
    SourceHistory,
    SourceMethod,
    SourceSeed,
)
from auf_bench.cli.reading import reads_tables
from auf_bench.cli.summary import print_summary

if TYPE_CHECKING:
    from auf_bench.tables.cells import Reading


@reads_tables
def command(
    task: SourceArgument,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The file to write the model to.")],
    data: SourceHistory = None,
    method: SourceMethod = None,
    param: ParamOption = None,
    seed: SourceSeed = None,
    *,
    reading: "Reading",
) -> None:
    """Save a fitted model, which then stands in for TASK --data HISTORY."""
    from auf_bench.api.models import fit_model
    from auf_bench.api.sources import ModelSource, parse_params
    from auf_bench.cli.progress import ProgressBar

    source = ModelSource(task, data, method, seed, parse_params(param or []), reading)
    with ProgressBar() as progress:
        summary, warnings = fit_model(source, out, progress)
        for warning in warnings:
            progress.say(f"warning: {warning}")
    print_summary(summary)
