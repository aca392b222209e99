"""`auf-bench predict`."""

from pathlib import Path
from typing import Annotated

import typer

from auf_bench.cli.advice import HistoryOption, MethodOption, ParamOption, SeedOption, TaskArgument
from auf_bench.cli.reading import DateOrder, Decimal, Encoding, Exact, Missing, Percent, reading_of
from auf_bench.cli.summary import print_summary


def command(
    task: TaskArgument,
    data: HistoryOption,
    new: Annotated[Path, typer.Option("--for", metavar="ROWS", help="Rows with their actions.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The table to write the chances to.")],
    method: MethodOption = "cme-chain",
    param: ParamOption = None,
    seed: SeedOption = 0,
    decimal: Decimal = None,
    percent: Percent = None,
    missing: Missing = None,
    encoding: Encoding = None,
    dates: DateOrder = None,
    exact: Exact = None,
) -> None:
    """What if: the chance of success under the actions that each row gives."""
    from auf_bench.api.advice import PlanFiles, parse_params, predict, recipe_for
    from auf_bench.cli.progress import ProgressBar

    files = PlanFiles(task, data, new, out)
    recipe = recipe_for(method, seed, parse_params(param or []))
    reading = reading_of(decimal, percent, missing, encoding, dates, exact)
    with ProgressBar() as progress:
        advice = predict(files, recipe, reading, progress)
        for warning in advice.warnings:
            progress.say(f"warning: {warning}")
    print_summary(advice.summary | {"Chances": str(out)})
