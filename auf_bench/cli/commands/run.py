"""`auf-bench run`."""

import errno
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from auf_bench.api.experiments import Finished, Preview

_RESUME = "Finished cells are saved: run again to resume."


def command(
    spec: Annotated[str, typer.Argument(help="An experiment file or a built-in name.")],
    out: Annotated[
        str | None,
        typer.Option(help="The results folder.", show_default="results/runs/NAME", metavar="DIR"),
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(
            "--jobs", "-j", help="Worker processes.", show_default="one per core, up to 8"
        ),
    ] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Override a dotted key. Can be repeated."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the spec and count its cells. Write nothing.")
    ] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this dask.distributed scheduler.")
    ] = None,
    replace: Annotated[
        bool,
        typer.Option(
            "--replace", help="Move another spec's results aside, and reuse the cells it shares."
        ),
    ] = False,
) -> None:
    """Run an experiment. Running it again resumes."""
    from auf_bench.api.experiments import Request, carry_out, preview
    from auf_bench.cli.progress import ProgressBar

    request = Request(spec, out, overrides or (), jobs, scheduler, replace)
    if dry_run:
        _print_preview(preview(request))
        return
    try:
        with ProgressBar() as progress:
            finished = carry_out(request, progress)
    except KeyboardInterrupt:
        print(f"Stopped. {_RESUME}", file=sys.stderr)
        raise typer.Exit(130) from None
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            error.strerror = f"{error.strerror}. Free some space. {_RESUME}"
        raise
    _print_finished(finished)
    raise typer.Exit(1 if finished.failed else 0)


def _print_preview(preview: "Preview") -> None:
    spec = preview.spec
    if "study" in spec:
        print(f"Study: {spec['study']}")
    else:
        print("Benchmarks:", *map(_benchmark_line, spec["benchmarks"]), sep="\n  ")
        print("Methods:", *(method["label"] for method in spec["methods"]), sep="\n  ")
        print(f"n_train: {', '.join(map(str, spec['n_train']))}")
    print(f"{_total(preview)}: {preview.saved:,} saved, {preview.cells - preview.saved:,} to run.")
    print(f"Results would go to {preview.folder}")


def _benchmark_line(entry: dict[str, Any]) -> str:
    sizes = (
        f"seeds {len(entry['seeds']):,}, contexts {entry['contexts']:,}, draws {entry['draws']:,}"
    )
    return f"{entry['name']} ({sizes})"


def _total(preview: "Preview") -> str:
    unit = "part" if "study" in preview.spec else "cell"
    return f"{preview.cells:,} {unit}{'s' * (preview.cells != 1)}"


def _print_finished(finished: "Finished") -> None:
    start, failed = finished.preview, finished.failed
    computed = start.cells - start.saved - failed
    counts = f"{_total(start)}: {computed:,} computed, {start.saved:,} reused"
    print(
        counts + (f", {failed:,} failed. Run again to retry." if failed else "."), file=sys.stderr
    )
    if (report := finished.report) is not None:
        for caveat in report.caveats:
            print(f"warning: {caveat}", file=sys.stderr)
        print(report.table.to_string(index=False))
        print(f"\nResults: {start.folder}\nFigures: {report.figures}\nReport:  {report.page}")
