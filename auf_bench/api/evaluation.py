"""What a plan would have gained on logged rows."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from auf_bench.advice.advisor import Advisor
from auf_bench.advice.evaluation.comparison import evaluate_actions, require_evaluable
from auf_bench.advice.evaluation.given import check_index, planned_actions, read_plan
from auf_bench.advice.evaluation.own import OwnPlan
from auf_bench.advice.evaluation.result import Evaluation
from auf_bench.advice.evaluation.words import result_lines, table_lines
from auf_bench.advice.history.evidence import history_columns
from auf_bench.advice.plan import SUPPORT
from auf_bench.advice.threads import one_thread
from auf_bench.api.sources import DEFAULT_METHOD, as_task, recipe_for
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


@dataclass(frozen=True)
class Asked:
    """The seed, and how to make a plan if none is given."""

    method: str
    seed: int
    params: Mapping[str, Any]
    budget: float | None


def evaluate(
    task: Task | str | Path,
    table: pd.DataFrame,
    plan: pd.DataFrame | None = None,
    *,
    method: str = DEFAULT_METHOD,
    seed: int = 0,
    budget: float | None = None,
    reading: Mapping[str, Any] | None = None,
    **params: Any,
) -> Evaluation:
    """What a plan would have gained on the logged rows of `table`, with a 90% interval.

    `plan` has a row of actions for each row of `table`, chosen without its outcomes, in which a
    blank is doing nothing. Without it the plan of `method` is cross-fitted, within a `budget` for
    the whole table. A gain that the rows cannot give is NaN, with a warning that says why.
    """
    task = as_task(task)
    settled, actions = Reading.of(reading or {}), None
    logged = _logged(task, from_frame(table, "table"), settled)
    if plan is not None:
        actions = planned_actions(task, logged, from_frame(plan, "plan"), settled)
        check_index(table, plan, task, actions.frame)
    checked = _checked(task, logged, actions, Asked(method, seed, params, budget), silent)
    for note in checked.warnings:
        warnings.warn(note, stacklevel=2)
    if checked.found.support != OK:
        warnings.warn(f"no gain can be given: {checked.found.support}.", stacklevel=2)
    return checked.found


def evaluate_files(
    source: str, data: Path, plan: Path | None, asked: Asked, reading: Reading, progress: Progress
) -> Checked:
    task, actions = load_task(source), None
    progress("Reading the tables", 0, 2)
    table = read_table(data, [*history_columns(task), *task.recording.group], reading)
    logged = _logged(task, table, reading)
    if plan is not None:
        actions = planned_actions(task, logged, read_plan(plan, task, logged, reading), reading)
    progress("Evaluating", 1, 2)
    return _checked(task, logged, actions, asked, progress)


def _logged(task: Task, table: Table, reading: Reading) -> Rows:
    require_evaluable(task)
    return typed_rows(table, task, history_columns(task), reading, keep_blanks=True)


@one_thread()
def _checked(
    task: Task, logged: Rows, plan: NewRows | None, asked: Asked, progress: Progress
) -> Checked:
    recipe = recipe_for(asked.method, asked.seed, asked.params)
    if plan is not None and asked != Asked(DEFAULT_METHOD, asked.seed, {}, None):
        raise InputError(
            "a method, its parameters and a budget are for making a plan, but a plan was given. "
            "Leave out one or the other."
        )
    evidence = Advisor.evidence_for(task, logged, recipe)
    data, notes = evidence.data, [*logged.notes, *evidence.warnings]
    if plan is None:
        # The rows of a table of counts stand for more cases than they are.
        cases = max(len(logged.frame), len(data))
        found = OwnPlan(task, logged, evidence, recipe, asked.budget, cases).evaluation(progress)
        about = f"that of {recipe.name}, seed {recipe.seed}; each row's comes from the other folds"
    else:
        assert data.origin is not None
        actions = plan.frame.iloc[data.origin].reset_index(drop=True)
        found = evaluate_actions(evidence.task, data, actions, recipe.seed)
        about = f"{plan.table.source}, taken to be made without these rows' outcomes"
        notes += plan.table.notes
        notes += [f"{plan.table.source} {_FITTED_HERE}"] * (SUPPORT in plan.table.header)
    lines = table_lines(evidence, len(logged.frame)) | result_lines(task, found)
    return Checked(found, {"Plan": about} | lines, tuple(notes))
