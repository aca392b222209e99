"""`auf-bench evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from auf_bench.cli.advice import MethodOption, ParamOption, SeedOption, TaskArgument
from auf_bench.cli.reading import reads_tables
from auf_bench.cli.summary import print_summary

if TYPE_CHECKING:
    from auf_bench.tables.cells import Reading


@reads_tables
def command(
    task: TaskArgument,
    data: Annotated[Path, typer.Option(metavar="TABLE", help="Logged rows, with their outcomes.")],
    plan: Annotated[
        Path | None,
        typer.Option(
            "--plan",
            metavar="PLAN",
            help="Actions for each row of TABLE, chosen without its outcomes. By default the "
            "method's own plan is cross-fitted.",
        ),
    ] = None,
    method: MethodOption = "cme-chain",
    param: ParamOption = None,
    seed: SeedOption = 0,
    budget: Annotated[
        float | None, typer.Option(metavar="B", help="What the method's plan may cost over TABLE.")
    ] = None,
    *,
    reading: "Reading",
) -> None:
    """What a plan would have gained on logged rows, with a 90% interval."""
    from auf_bench.api.evaluation import Asked, evaluate_files
    from auf_bench.api.sources import parse_params
    from auf_bench.cli.progress import ProgressBar

    asked = Asked(method, seed, parse_params(param or []), budget)
    with ProgressBar() as progress:
        checked = evaluate_files(task, data, plan, asked, reading, progress)
        for warning in checked.warnings:
            progress.say(f"warning: {warning}")
    print_summary(checked.summary)
