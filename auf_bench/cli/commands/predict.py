"""`auf-bench predict`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from auf_bench.cli.advice import (
    ParamOption,
    SourceArgument,
    SourceHistory,
    SourceMethod,
    SourceSeed,
    StageOption,
)
from auf_bench.cli.reading import reads_tables
from auf_bench.cli.summary import print_summary

if TYPE_CHECKING:
    from auf_bench.tables.cells import Reading


@reads_tables
def command(
    task: SourceArgument,
    new: Annotated[Path, typer.Option("--for", metavar="ROWS", help="Rows with their actions.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The table to write the chances to.")],
    data: SourceHistory = None,
    method: SourceMethod = None,
    param: ParamOption = None,
    seed: SourceSeed = None,
    stage: StageOption = 1,
    *,
    reading: "Reading",
) -> None:
    """What if: the chance of success under the actions that each row gives."""
    from auf_bench.api.advice import PlanFiles, predict
    from auf_bench.api.sources import ModelSource, parse_params
    from auf_bench.cli.progress import ProgressBar

    source = ModelSource(task, data, method, seed, parse_params(param or []), reading)
    files = PlanFiles(source, new, out)
    with ProgressBar() as progress:
        advice = predict(files, progress, stage)
        for warning in advice.warnings:
            progress.say(f"warning: {warning}")
    print_summary(advice.summary | {"Chances": str(out)})
