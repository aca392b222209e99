"""`auf-bench evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from auf_bench.cli.advice import SeedOption, TaskArgument
from auf_bench.cli.reading import DateOrder, Decimal, Encoding, Exact, Missing, Percent, reading_of
from auf_bench.cli.summary import print_summary


def command(
    task: TaskArgument,
    data: Annotated[Path, typer.Option(metavar="TABLE", help="Logged rows, with their outcomes.")],
    plan: Annotated[
        Path,
        typer.Option(
            "--plan",
            metavar="PLAN",
            help="Actions for each row of TABLE, chosen without its outcomes.",
        ),
    ],
    seed: SeedOption = 0,
    decimal: Decimal = None,
    percent: Percent = None,
    missing: Missing = None,
    encoding: Encoding = None,
    dates: DateOrder = None,
    exact: Exact = None,
) -> None:
    """What a plan would have gained on logged rows, with a 90% interval."""
    from auf_bench.api.evaluation import evaluate_files
    from auf_bench.cli.progress import ProgressBar

    reading = reading_of(decimal, percent, missing, encoding, dates, exact)
    with ProgressBar() as progress:
        outcome = evaluate_files(task, data, plan, seed, reading, progress)
        for warning in outcome.warnings:
            progress.say(f"warning: {warning}")
    print_summary(outcome.summary)
