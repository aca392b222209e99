"""`auf-bench recommend`."""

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
    new: Annotated[Path, typer.Option("--for", metavar="NEW", help="The rows to decide.")],
    out: Annotated[Path, typer.Option(metavar="PLAN", help="The table to write the plan to.")],
    data: SourceHistory = None,
    method: SourceMethod = None,
    param: ParamOption = None,
    seed: SourceSeed = None,
    report: Annotated[
        Path | None, typer.Option(metavar="PAGE", help="Also write an HTML page of evidence.")
    ] = None,
    extrapolate: Annotated[
        bool,
        typer.Option("--extrapolate", help="Also consider actions that similar cases never got."),
    ] = False,
    budget: Annotated[
        float | None, typer.Option(metavar="B", help="The most that the whole plan may cost.")
    ] = None,
    stage: StageOption = 1,
    *,
    reading: "Reading",
) -> None:
    """Choose actions for new rows, from a table of past ones."""
    from auf_bench.api.advice import PlanFiles, recommend
    from auf_bench.api.sources import ModelSource, parse_params
    from auf_bench.cli.progress import ProgressBar

    source = ModelSource(task, data, method, seed, parse_params(param or []), reading)
    files = PlanFiles(source, new, out, report)
    with ProgressBar() as progress:
        advice = recommend(files, progress, extrapolate, budget, stage)
        for warning in advice.warnings:
            progress.say(f"warning: {warning}")
    print_summary(advice.summary | {"Plan": str(out)} | ({"Page": str(report)} if report else {}))
