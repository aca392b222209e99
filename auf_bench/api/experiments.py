"""Running experiments, and sampling and listing what they are made of."""

import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from auf_bench.benchmarks.loading import load_benchmark
from auf_bench.errors import InputError
from auf_bench.experiments.reports.catalogue import FIGURES
from auf_bench.experiments.runner.cluster import connected, run_on_cluster
from auf_bench.experiments.runner.execute import (
    Listener,
    Pool,
    count_ready,
    run_missing,
    saved_outcomes,
    write_tables,
)
from auf_bench.experiments.runner.folder import check_folder, claimed, store_in
from auf_bench.experiments.runner.plan import RunPlan, StudyRequest, plan_experiment, plan_study
from auf_bench.experiments.runner.plugins import importing_from
from auf_bench.experiments.runner.pool import default_workers, run_locally
from auf_bench.experiments.runner.results import CELLS, STUDY
from auf_bench.experiments.runner.scenario import Scenario
from auf_bench.experiments.specs.reader import check_rows, read_experiment
from auf_bench.experiments.specs.schema import CommonKeys
from auf_bench.experiments.specs.source import read_source
from auf_bench.experiments.studies.base import STUDIES, build_study
from auf_bench.specs.builtin import built_in, locate
from auf_bench.tables.writer import check_table_path, write_table
from auf_bench.validation import validated

if TYPE_CHECKING:
    from auf_bench.experiments.reports.outcome import Report

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Request:
    """What to run and where. Each override is `dotted.key=YAML`."""

    spec: PathLike
    out: PathLike | None = None
    overrides: Sequence[str] = ()
    jobs: int | None = None
    scheduler: str | None = None
    replace: bool = False


@dataclass(frozen=True)
class Preview:
    """What a run would do. A study's parts count as its cells."""

    folder: Path
    spec: dict[str, Any]
    cells: int
    saved: int


@dataclass(frozen=True)
class Finished:
    """`rows` is results.csv or study.csv. A study with a failed part has no report."""

    preview: Preview
    failed: int
    rows: pd.DataFrame
    report: "Report | None"


def run(
    spec: PathLike,
    out: PathLike | None = None,
    *,
    jobs: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    scheduler: str | None = None,
    replace: bool = False,
) -> pd.DataFrame:
    """Run or resume an experiment, and return results.csv (for a study, study.csv).

    `spec` is a file or a built-in name, and `overrides` maps dotted keys to values, as in
    `{"seeds": 5}`. A failed cell has the status `failed`; a study with a failed part raises
    RuntimeError. Failures and warnings are written to standard error as they happen.
    """
    texts = [f"{key}={json.dumps(v, default=_plain)}" for key, v in (overrides or {}).items()]
    finished = carry_out(Request(spec, out, texts, jobs, scheduler, replace), _MessagesOnly())
    if finished.report is None:
        raise RuntimeError(f"{finished.failed} of the study's parts failed. The others are saved.")
    return finished.rows


def preview(request: Request) -> Preview:
    """Check everything that a run checks, and write nothing."""
    plan, folder = _planned(request)
    check_folder(folder, plan.manifest, request.replace)
    saved = count_ready(plan, saved_outcomes(plan, store_in(folder)))
    return Preview(folder, plan.manifest["spec"], len(plan.cells), saved)


def carry_out(request: Request, listener: Listener) -> Finished:
    """Run what is not saved yet, then write the tables and the report."""
    plan, folder = _planned(request)
    with (
        _pool(request, listener) as pool,
        claimed(folder, plan.manifest, request.replace, listener.say) as store,
    ):
        outcomes = saved_outcomes(plan, store)
        start = Preview(folder, plan.manifest["spec"], len(plan.cells), count_ready(plan, outcomes))
        run_missing(plan, outcomes, store, pool, listener)
        failed = start.cells - count_ready(plan, outcomes)
        tables = plan.tables(outcomes)
        if failed and STUDY in tables:
            return Finished(start, failed, tables[STUDY], None)
        write_tables(folder, plan, tables)
        from auf_bench.api.reports import report  # loads matplotlib, which a dry run does without

        return Finished(start, failed, tables[STUDY if STUDY in tables else CELLS], report(folder))


def sample(benchmark: str | Path, rows: int, seed: int, out: Path) -> None:
    """Write the training rows that every method gets for this benchmark, size and seed."""
    check_table_path(out)
    loaded = load_benchmark(locate("benchmark", benchmark))
    check_rows(loaded, rows)
    write_table(Scenario(loaded, seed).rows(rows), out)


def _planned(request: Request) -> tuple[RunPlan, Path]:
    if request.jobs is not None and request.jobs < 1:
        raise InputError(f"--jobs must be at least 1, got {request.jobs}.")
    if request.jobs is not None and request.scheduler is not None:
        raise InputError("--jobs counts local workers, and --scheduler has its own. Keep one.")
    spec = request.spec if isinstance(request.spec, str) else Path(request.spec)
    source = read_source(spec, request.overrides)
    name = source.path.stem
    # A built-in spec names no files, so any path in it came from the command line.
    home = Path() if spec in built_in("experiment") else source.path.parent
    folders = [home.resolve(), Path.cwd()]
    with source.locating(), importing_from(folders):
        if "study" in source.data:
            plan = plan_study(name, _study(source.data, home))
        else:
            plan = plan_experiment(name, read_experiment(source.data, home, FIGURES), folders)
    out = Path("results", "runs", name) if request.out is None else Path(request.out)
    return plan, out.expanduser()


def _study(data: dict[str, Any], home: Path) -> StudyRequest:
    settings = dict(data)
    name = str(settings.pop("study"))
    common = {key: settings.pop(key) for key in CommonKeys.model_fields if key in settings}
    effective = build_study(name, settings).model_dump(mode="json")
    keys = validated(CommonKeys, common)
    for key in settings.keys() & {"benchmark", "benchmarks"}:
        settings[key] = _beside(settings[key], home)
    parts = build_study(name, settings).parts()
    return StudyRequest(name, STUDIES[name], keys, settings, effective, parts)


def _beside(references: Any, home: Path) -> Any:
    """A study's benchmark, or its list or mapping of them, with paths taken from `home`."""
    if isinstance(references, dict):
        return {_beside(reference, home): value for reference, value in references.items()}
    if isinstance(references, list):
        return [_beside(reference, home) for reference in references]
    is_path = references not in built_in("benchmark") and Path(references).suffix
    return str(home / Path(references).expanduser()) if is_path else references


@contextmanager
def _pool(request: Request, listener: Listener) -> Iterator[Pool]:
    if request.scheduler is None:
        yield partial(run_locally, workers=request.jobs or default_workers())
        return
    with connected(request.scheduler) as client:
        if not client.nthreads():
            listener.say("The scheduler has no workers yet. Cells will wait for them.")
        yield partial(run_on_cluster, client=client)


def _plain(value: Any) -> Any:
    """NumPy values, ranges and paths as JSON's own types."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if isinstance(value, range) else os.fspath(value)


class _MessagesOnly:
    def __call__(self, description: str, done: int, total: int) -> None:
        """A library call draws no progress bar."""

    def say(self, message: str) -> None:
        print(message, file=sys.stderr, flush=True)
