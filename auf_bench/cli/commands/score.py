"""`auf-bench score`."""

from pathlib import Path
from typing import Annotated

import typer

from auf_bench.cli.summary import print_summary


def command(
    benchmark: Annotated[
        str, typer.Argument(metavar="BENCHMARK", help="A built-in name or a benchmark file.")
    ],
    plan: Annotated[Path, typer.Option(help="A table with the context and a column per action.")],
    seed: Annotated[int, typer.Option(help="The seed of the simulated noise.")] = 0,
) -> None:
    """Score a plan on a benchmark's simulator, beside doing nothing and the best possible."""
    from auf_bench.api.advice import score
    from auf_bench.cli.progress import ProgressBar

    with ProgressBar() as progress:
        lines = score(benchmark, plan, seed, progress)
    print_summary(lines)
