"""Running experiments, and sampling their training rows."""

import json
import os
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from auf_bench.api import reports
from auf_bench.benchmarks.loading import load_benchmark
from auf_bench.experiments.runner.execute import PathLike, Run
from auf_bench.experiments.runner.folder import claimed
from auf_bench.experiments.runner.results import CELLS, STUDY
from auf_bench.experiments.runner.scenario import Scenario
from auf_bench.experiments.specs.reader import check_rows
from auf_bench.parallel.pool import Workers
from auf_bench.progress import Progress, silent
from auf_bench.specs.builtin import locate
from auf_bench.tables.writer import check_table_path, write_table

__all__ = ["Run", "Workers", "carry_out", "run", "sample"]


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
    workers, work = Workers(jobs, scheduler), Run(spec, out, texts, replace)
    if carry_out(work, workers, silent, partial(print, file=sys.stderr, flush=True)) is None:
        raise RuntimeError(f"{work.unfinished} of the study's parts failed. The others are saved.")
    return work.tables[STUDY if STUDY in work.tables else CELLS]


def carry_out(
    work: Run, workers: Workers, progress: Progress, say: Callable[[str], None]
) -> "reports.Report | None":
    """Run what is not saved yet, and report. A study with a failed part has no report."""
    with workers.pool(say) as pool, claimed(work.folder, work.plan.manifest, work.replace, say):
        work.complete(pool, progress, say)
        return reports.report(work.folder) if work.tables else None


def sample(benchmark: str | Path, rows: int, seed: int, out: Path) -> None:
    """Write the training rows that every method gets for this benchmark, size and seed."""
    check_table_path(out)
    loaded = load_benchmark(locate("benchmark", benchmark))
    check_rows(loaded, rows)
    write_table(Scenario(loaded, seed).rows(rows), out)


def _plain(value: Any) -> Any:
    """NumPy values, ranges and paths as JSON's own types."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if isinstance(value, range) else os.fspath(value)
