"""From a user's own table to a plan."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from auf_bench.advice.advisor import Advisor
from auf_bench.advice.history.evidence import NO_DRIFT
from auf_bench.advice.history.series import history_rows
from auf_bench.advice.stages.advisor import advisor_class
from auf_bench.advice.stages.columns import StageColumns
from auf_bench.advice.stages.policy import NO_BUDGET
from auf_bench.advice.summary import fit_summary, lacking_support, summarise
from auf_bench.api.sources import (
    DEFAULT_METHOD,
    ModelSource,
    Opened,
    as_task,
    recipe_for,
    refuse_overwriting,
)
from auf_bench.atomic import write_text
from auf_bench.benchmarks.loading import load_benchmark
from auf_bench.errors import InputError
from auf_bench.problem.task import Task
from auf_bench.progress import Progress, silent
from auf_bench.tables.cells import Reading
from auf_bench.tables.new_rows import NewRows
from auf_bench.tables.sources import from_frame, read_table, split_sheet
from auf_bench.tables.writer import check_table_path, write_table


@dataclass(frozen=True)
class PlanFiles:
    """What a command reads and writes. Constructing one checks that no input is overwritten."""

    source: ModelSource
    new: Path
    out: Path
    page: Path | None = None

    def __post_init__(self) -> None:
        taken = self.source.files | {"table of new rows": split_sheet(self.new)[0]}
        for name, output in (("plan", self.out), ("page", self.page)):
            if output is not None:
                refuse_overwriting(output, taken)
                taken[name] = output
        check_table_path(self.out)
        if self.page and (self.page.is_dir() or self.page.suffix.lower() not in (".html", ".htm")):
            raise InputError(f"{self.page}: the page must be a file whose name ends in .html.")


@dataclass(frozen=True)
class Advice:
    """A saved plan, the lines of its summary by heading, and warnings for the user."""

    table: pd.DataFrame
    summary: dict[str, str]
    warnings: tuple[str, ...]


def fit(
    task: Task | str | Path,
    history: pd.DataFrame,
    method: str = DEFAULT_METHOD,
    seed: int = 0,
    reading: Mapping[str, Any] | None = None,
    **params: Any,
) -> Advisor:
    """Fit a method to past rows. The result's `recommend(new_rows)` gives the plan.

    `params` go to the method. `reading` settles ambiguous cells as the command's options do:
    `{"decimal": "comma", "percent": "fraction", "missing": ["age=999"]}`. What is odd about the
    history raises a warning, and input that cannot be used an InputError.
    """
    task = as_task(task)
    recipe, settled = recipe_for(method, seed, params), Reading.of(reading or {})
    table = from_frame(history, "history")
    rows = history_rows(table, task, settled)
    advisor = advisor_class(task).fit(task, rows, recipe, settled)
    # What the task itself declares is no surprise.
    declared = {"Weights", "Groups" * bool(task.recording.group)}
    found = [
        f"{k}: {v}" for k, v in advisor.findings.items() if k not in declared and v != NO_DRIFT
    ]
    for note in (*advisor.notes, *found):
        warnings.warn(note, stacklevel=2)
    return advisor


def recommend(
    files: PlanFiles,
    progress: Progress = silent,
    extrapolate: bool = False,
    budget: float | None = None,
    stage: int = 1,
) -> Advice:
    """Read the task and both tables, then write the plan and, if asked for, its page."""
    progress("Reading the tables", 0, 2)
    opened = files.source.open()
    if budget is not None and opened.task.is_staged:
        raise InputError(NO_BUDGET)
    advisor, new = _fitted_for(opened, stage, files.new, progress)
    plan = advisor.plan(new, progress, extrapolate, budget)
    write_table(saved := advisor.explained(plan, extrapolate).beside(new.as_saved()), files.out)
    summary = summarise(advisor, plan, new.table, extrapolate)
    if files.page is not None:
        from auf_bench.advice.page import plan_page

        write_text(files.page, plan_page(advisor, plan, new.table, summary, extrapolate))
    return Advice(saved, summary, (*opened.notes, *advisor.notes, *new.table.notes, *plan.warnings))


def predict(files: PlanFiles, progress: Progress = silent, stage: int = 1) -> Advice:
    """Write the chance of success under the actions that each row gives."""
    progress("Reading the tables", 0, 2)
    opened = files.source.open()
    advisor, new = _fitted_for(opened, stage, files.new, progress, with_actions=True)
    found = advisor.prediction(new, progress)
    write_table(saved := found.beside(new.as_saved(), as_prediction=True), files.out)
    summary = fit_summary(advisor, new.table) | {
        "Rows": f"{found.served.sum():,} of {len(saved):,} have a chance",
        "Lacking support": lacking_support(found),
    }
    return Advice(
        saved, summary, (*opened.notes, *advisor.notes, *new.table.notes, *found.warnings)
    )


def _fitted_for(
    opened: Opened, stage: int, path: Path, progress: Progress, with_actions: bool = False
) -> tuple[Advisor, NewRows]:
    """The new rows are read before the fit, so that a fault in them shows at once."""
    columns = StageColumns(opened.task, stage)
    table = read_table(path, list(columns.wanted(with_actions)), opened.reading)
    new = columns.read(opened.history, table, opened.reading, with_actions)
    if not len(new.frame):
        raise InputError(f"{table.source}: the table has a header but no rows.")
    progress(opened.step, 1, 2)
    return opened.advisor().at(stage), new


def score(benchmark: str, plan: Path, seed: int = 0, progress: Progress = silent) -> dict[str, str]:
    """The lines that say how a saved plan does on a benchmark's simulator."""
    from auf_bench.advice.scoring import score_plan, score_summary

    return score_summary(score_plan(load_benchmark(benchmark), plan, seed, progress))
