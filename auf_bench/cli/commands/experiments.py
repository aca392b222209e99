"""The commands of an experiment: `list`, `run`, `report`, `check` and `sample`."""

import errno
import shutil
import sys
import textwrap
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from auf_bench.specs.builtin import built_in

if TYPE_CHECKING:
    from auf_bench.api.experiments import Run

_RESUME = "Finished cells are saved: run again to resume."


class Listing(StrEnum):
    benchmarks = "benchmarks"
    methods = "methods"
    experiments = "experiments"


def list_built_in(
    section: Annotated[Listing | None, typer.Argument(help="List only these.")] = None,
) -> None:
    """List the built-in benchmarks, methods with their parameters, and experiments."""
    print(*map(_listing, [section] if section else Listing), sep="\n\n")


def _listing(section: Listing) -> str:
    if section is Listing.methods:
        from auf_bench.methods.registry import descriptions

        entries = descriptions()
    else:
        from auf_bench.specs.documents import read_document

        files = built_in("benchmark" if section is Listing.benchmarks else "experiment")
        entries = {n: (read_document(p).data.get("description", ""), {}) for n, p in files.items()}
    width, lines = max(map(len, entries), default=0), [section.capitalize()]
    for name, (description, settings) in entries.items():
        lines.append(_line(f"  {name:{width}}", description))
        inner = max(map(len, settings), default=0)
        lines += [_line(f"      {setting:{inner}}", text) for setting, text in settings.items()]
    return "\n".join(lines)


def _line(head: str, text: str) -> str:
    width = max(shutil.get_terminal_size((100, 24)).columns - len(head) - 2, 30)
    lines = textwrap.wrap(text, width, break_on_hyphens=False)
    return (f"{head}  " + ("\n" + " " * (len(head) + 2)).join(lines)).rstrip()


def run(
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
        _warn(report.caveats)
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
        print("Methods:")
        for method in spec["methods"]:
            only = ", ".join(method["benchmarks"] or ())
            print(f"  {method['label']}" + f" (on {only})" * bool(only))
        print(f"n_train: {', '.join(map(str, spec['n_train']))}")
    print(f"{total}: {run.saved:,} saved, {run.unfinished:,} to run.")
    print(f"Results would go to {run.folder}")


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder written by `run`.")],
) -> None:
    """Draw the tables, figures and page again from saved results."""
    from auf_bench.api.reports import report

    made = report(folder)
    print(made.table.to_string(index=False))
    _warn(made.caveats)
    print(f"\nFigures: {made.figures}\nReport: {made.page}")


def check(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The results to check.")],
    against: Annotated[
        Path, typer.Option(metavar="REFERENCE_DIR", help="The results that they must match.")
    ],
    tolerance: Annotated[
        float,
        typer.Option(
            metavar="T",
            help="How far success may fall; or another value, as a share of the best gain.",
        ),
    ] = 0.01,
) -> None:
    """Fail if a result is worse than the reference, missing or failed."""
    from auf_bench.api.reports import check

    verdict = check(folder, against, tolerance)
    _warn(verdict.notes)
    for fault in verdict.faults:
        print(fault)
    print(
        f"check {'passed' if verdict.passed else 'FAILED'}: cells paired: {verdict.pairs:,}; means "
        f"compared: {verdict.groups:,}; faults: {len(verdict.faults):,}; tolerance: {tolerance:g}"
    )
    raise typer.Exit(0 if verdict.passed else 1)


def sample(
    benchmark: Annotated[str, typer.Argument(help="A benchmark file or a built-in name.")],
    out: Annotated[Path, typer.Option(help="The table to write: .csv, .tsv, .xlsx or .parquet.")],
    rows: Annotated[int, typer.Option(min=1, help="How many rows.")] = 1000,
    seed: Annotated[int, typer.Option(min=0, help="The seed, as in an experiment.")] = 0,
) -> None:
    """Write observational rows: the training rows of that seed in any experiment."""
    from auf_bench.api.experiments import sample

    sample(benchmark, rows, seed, out)
    print(f"Wrote {rows:,} rows to {out}.")


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        print(f"warning: {message}", file=sys.stderr)


BY_NAME = {"list": list_built_in, "run": run, "report": report, "check": check, "sample": sample}
