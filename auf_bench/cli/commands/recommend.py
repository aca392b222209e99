"""`auf-bench recommend`."""

from pathlib import Path
from typing import Annotated

import typer

from auf_bench.cli.advice import HistoryOption, MethodOption, ParamOption, SeedOption, TaskArgument
from auf_bench.cli.reading import DateOrder, Decimal, Encoding, Exact, Missing, Percent, reading_of
from auf_bench.cli.summary import print_summary


def command(
    task: TaskArgument,
    data: HistoryOption,
    new: Annotated[Path, typer.Option("--for", metavar="NEW", help="The rows to decide.")],
    out: Annotated[Path, typer.Option(metavar="PLAN", help="The table to write the plan to.")],
    method: MethodOption = "cme-chain",
    param: ParamOption = None,
    seed: SeedOption = 0,
    report: Annotated[
        Path | None, typer.Option(metavar="PAGE", help="Also write an HTML page of evidence.")
    ] = None,
    extrapolate: Annotated[
        bool,
        typer.Option("--extrapolate", help="Also consider actions that similar cases never got."),
    ] = False,
    decimal: Decimal = None,
    percent: Percent = None,
    missing: Missing = None,
    encoding: Encoding = None,
    dates: DateOrder = None,
    exact: Exact = None,
) -> None:
    """Choose actions for new rows, from a table of past ones."""
    from auf_bench.api.advice import PlanFiles, parse_params, recipe_for, recommend
    from auf_bench.cli.progress import ProgressBar

    files = PlanFiles(task, data, new, out, report)
    recipe = recipe_for(method, seed, parse_params(param or []))
    reading = reading_of(decimal, percent, missing, encoding, dates, exact)
    with ProgressBar() as progress:
        advice = recommend(files, recipe, reading, progress, extrapolate)
        for warning in advice.warnings:
            progress.say(f"warning: {warning}")
    print_summary(advice.summary | {"Plan": str(out)} | ({"Page": str(report)} if report else {}))
