"""`auf-bench nhanes`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    out: Annotated[Path, typer.Option(help="The benchmark file to write, such as nhanes.yaml.")],
    xpt: Annotated[Path | None, typer.Option(help="A folder that holds CDC's XPT files.")] = None,
    data: Annotated[Path | None, typer.Option(help="A table of the raw columns, joined.")] = None,
    url: Annotated[str | None, typer.Option(help="Download from this mirror, not CDC.")] = None,
    cache: Annotated[
        Path | None, typer.Option(help="Keep downloads here, not in ~/.cache/auf-bench/nhanes.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace earlier output.")] = False,
) -> None:
    """Rebuild the nhanes benchmark from CDC's files, downloading them unless they are given."""
    from auf_bench.api.derive import NhanesSource, rebuild_nhanes
    from auf_bench.cli.fidelity import show
    from auf_bench.cli.progress import ProgressBar

    with ProgressBar() as progress:
        derived = rebuild_nhanes(out, NhanesSource(xpt, data, url, cache), force, progress)
    show(derived)
