"""`auf-bench run`."""

import errno
import sys
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from auf_bench.api.experiments import Run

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
    from auf_bench.api.experiments import Run, Workers, carry_out
    from auf_bench.cli.progress import ProgressBar

    workers, run = Workers(jobs, scheduler), Run(spec, out, overrides or (), replace)
    unit = "part" if "study" in run.plan.manifest["spec"] else "cell"
    total = f"{run.cells:,} {unit}{'s' * (run.cells != 1)}"
    if dry_run:
        _print_plan(run, total)
        return
    try:
        with ProgressBar() as progress:
            report = carry_out(run, workers, progress, progress.say)
    except KeyboardInterrupt:
        print(f"Stopped. {_RESUME}", file=sys.stderr)
        raise typer.Exit(130) from None
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            error.strerror = f"{error.strerror}. Free some space. {_RESUME}"
        raise
    failed = run.unfinished
    counts = f"{total}: {run.cells - run.saved - failed:,} computed, {run.saved:,} reused"
    ending = f", {failed:,} failed. Run again to retry." if failed else "."
    print(counts + ending, file=sys.stderr)
    if report is not None:
        for caveat in report.caveats:
            print(f"warning: {caveat}", file=sys.stderr)
        print(report.table.to_string(index=False))
        print(f"\nResults: {run.folder}\nFigures: {report.figures}\nReport:  {report.page}")
    raise typer.Exit(1 if failed else 0)


def _print_plan(run: "Run", total: str) -> None:
    spec = run.plan.manifest["spec"]
    if "study" in spec:
        print(f"Study: {spec['study']}")
    else:
        print("Benchmarks:")
        for entry in spec["benchmarks"]:
            sizes = f"contexts {entry['contexts']:,}, draws {entry['draws']:,}"
            print(f"  {entry['name']} (seeds {len(entry['seeds']):,}, {sizes})")
        print("Methods:", *(method["label"] for method in spec["methods"]), sep="\n  ")
        print(f"n_train: {', '.join(map(str, spec['n_train']))}")
    print(f"{total}: {run.saved:,} saved, {run.unfinished:,} to run.")
    print(f"Results would go to {run.folder}")
