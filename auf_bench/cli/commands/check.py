"""`auf-bench check`."""

import sys
from pathlib import Path
from typing import Annotated

import typer


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The results to check.")],
    against: Annotated[
        Path, typer.Option(metavar="REFERENCE_DIR", help="The results that they must match.")
    ],
    tolerance: Annotated[
        float, typer.Option(metavar="T", help="How far the mean paired success may fall.")
    ] = 0.01,
) -> None:
    """Fail if a result is worse than the reference, missing or failed."""
    from auf_bench.api.reports import check

    verdict = check(folder, against, tolerance)
    for note in verdict.notes:
        print(f"warning: {note}", file=sys.stderr)
    for fault in verdict.faults:
        print(fault)
    print(
        f"check {'passed' if verdict.passed else 'FAILED'}: cells paired: {verdict.pairs:,}; means "
        f"compared: {verdict.groups:,}; faults: {len(verdict.faults):,}; tolerance: {tolerance:g}"
    )
    raise typer.Exit(0 if verdict.passed else 1)
