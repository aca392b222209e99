"""What a plan would have gained on logged rows."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from auf_bench.advice.evaluation.comparison import evaluate_actions
from auf_bench.advice.evaluation.given import check_index, planned_actions, read_plan
from auf_bench.advice.evaluation.result import Evaluation
from auf_bench.advice.evaluation.words import result_lines, table_lines
from auf_bench.advice.history.evidence import Evidence, history_columns
from auf_bench.advice.plan import SUPPORT
from auf_bench.advice.threads import one_thread
from auf_bench.api.sources import recipe_for
from auf_bench.benchmarks.benchmark import Benchmark
from auf_bench.benchmarks.loading import load_task
from auf_bench.errors import InputError
from auf_bench.problem.decisions import OK
from auf_bench.problem.task import Task
from auf_bench.progress import Progress, silent
from auf_bench.tables.cells import Reading, Table
from auf_bench.tables.new_rows import NewRows
from auf_bench.tables.reader import Rows, typed_rows
from auf_bench.tables.sources import from_frame, read_table

_FITTED_HERE = (
    "was written by `recommend`. If that learned from these rows, the gain is too high: leave out "
    "the plan to have it cross-fitted."
)


@dataclass(frozen=True)
class Checked:
    """An evaluation, the lines of its summary by heading, and warnings for the user."""

    found: Evaluation
    summary: dict[str, str]
    warnings: tuple[str, ...]


def evaluate(
    task: Task | str | Path,
    table: pd.DataFrame,
    plan: pd.DataFrame,
    *,
    seed: int = 0,
    reading: Mapping[str, Any] | None = None,
) -> Evaluation:
    """What a plan would have gained on the logged rows of `table`, with a 90% interval.

    `plan` has a row of actions for each row of `table`, chosen without its outcomes, in which a
    blank is doing nothing. A gain that the rows cannot give is NaN, with a warning that says why.
    """
    task = task.task if isinstance(task, Benchmark) else task
    task = task if isinstance(task, Task) else load_task(task)
    settled = Reading.of(reading or {})
    logged = _logged(task, from_frame(table, "table"), settled)
    given = from_frame(plan, "plan")
    actions = planned_actions(task, logged, given, settled)
    check_index(table, plan, task, actions.frame)
    checked = _of_given(task, logged, actions, recipe_for("cme-chain", seed, {}).seed)
    for note in checked.warnings:
        warnings.warn(note, stacklevel=2)
    if checked.found.support != OK:
        warnings.warn(f"no gain can be given: {checked.found.support}.", stacklevel=2)
    return checked.found


def evaluate_files(
    source: str, data: Path, plan: Path, seed: int, reading: Reading, progress: Progress = silent
) -> Checked:
    task = load_task(source)
    progress("Reading the tables", 0, 2)
    table = read_table(data, [*history_columns(task), *task.recording.group], reading)
    logged = _logged(task, table, reading)
    actions = planned_actions(task, logged, read_plan(plan, task, logged, reading), reading)
    progress("Evaluating", 1, 2)
    return _of_given(task, logged, actions, seed)


def _logged(task: Task, table: Table, reading: Reading) -> Rows:
    if task.is_staged:
        raise InputError(
            "evaluate takes a task of one stage, without rounds: a later action answers what an "
            "earlier one led to, which logged rows do not show for another plan."
        )
    if not task.knows_graph:
        raise InputError(
            "evaluate has to know what to adjust for, and a table cannot tell a confounder from a "
            "mediator. Give the task `confounders` or a `graph`."
        )
    return typed_rows(table, task, history_columns(task), reading, keep_blanks=True)


@one_thread()
def _of_given(task: Task, logged: Rows, plan: NewRows, seed: int) -> Checked:
    evidence = Evidence.of(task, logged, seed)
    data, source = evidence.data, plan.table.source
    assert data.origin is not None
    actions = plan.frame.iloc[data.origin].reset_index(drop=True)
    found = evaluate_actions(evidence.task, data, actions, seed)
    summary = (
        {"Plan": f"{source}, taken to be made without these rows' outcomes"}
        | table_lines(evidence, len(logged.frame))
        | result_lines(task, found)
    )
    notes = [*logged.notes, *evidence.warnings, *plan.table.notes]
    notes += [f"{source} {_FITTED_HERE}"] * (SUPPORT in plan.table.header)
    return Checked(found, summary, tuple(notes))
