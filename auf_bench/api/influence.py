"""From a task and a table to each action's influence power."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from auf_bench.advice.advisor import Advisor
from auf_bench.advice.history.blanks import readings
from auf_bench.advice.history.evidence import history_columns
from auf_bench.advice.planner import Recipe
from auf_bench.advice.threads import one_thread
from auf_bench.api.sources import ModelSource, as_task, recipe_for, refuse_overwriting
from auf_bench.benchmarks.loading import load_task
from auf_bench.errors import InputError
from auf_bench.methods.baselines.inp.influence import influence_table, watched
from auf_bench.methods.baselines.inp.method import Inp
from auf_bench.numerics.seeds import rng_for
from auf_bench.problem.objective import Objective
from auf_bench.problem.task import Task
from auf_bench.tables.cells import Reading
from auf_bench.tables.reader import Rows, typed_rows
from auf_bench.tables.sources import from_frame
from auf_bench.tables.writer import check_table_path, write_table

_DECIMALS = 4
_BLANKS = "blank outcomes count as misses. `blank_outcome` in the task settles it."


def influence(
    task: Task | str | Path,
    history: pd.DataFrame,
    *,
    by_history: bool = False,
    seed: int = 0,
    reading: Mapping[str, Any] | None = None,
    **params: Any,
) -> pd.DataFrame:
    """For each action: the best chance of the goal if it is altered, and if it is only watched.

    `by_history` gives a row for each thing that may have been seen by then. `params` are those of
    the method `inp`, and `reading` is as for `fit`.
    """
    task, recipe = _checked(as_task(task)), recipe_for("inp", seed, params)
    table, settled = from_frame(history, "history"), Reading.of(reading or {})
    rows = typed_rows(table, task, history_columns(task), settled, keep_blanks=True)
    found, notes = _measured(task, rows, recipe, by_history)
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return found


def influence_of(
    source: ModelSource, by_history: bool, out: Path | None
) -> tuple[pd.DataFrame, list[str]]:
    """The table of influence, which is also written to `out`, and warnings for the user."""
    if out is not None:
        refuse_overwriting(out, source.files)
        check_table_path(out)
    task, recipe = (
        _checked(load_task(source.task)),
        recipe_for("inp", source.seed or 0, source.params),
    )
    found, notes = _measured(task, source.open().history, recipe, by_history)
    if out is not None:
        write_table(found, out)
    return found, notes


def _checked(task: Task) -> Task:
    staged = watched(task)
    try:
        Inp().check(staged)
    except InputError as error:
        raise InputError(f"influence power: {error} Leave some actions out.") from None
    return task


@one_thread()
def _measured(
    task: Task, rows: Rows, recipe: Recipe, by_history: bool
) -> tuple[pd.DataFrame, list[str]]:
    assert isinstance(recipe.method, Inp)
    evidence = Advisor.evidence_for(replace(task, objective=Objective(task.goal)), rows, recipe)
    (own, data), *others = readings(evidence.task, evidence.data)
    rng = rng_for("influence", recipe.seed)
    recursion, lowered = recipe.method.solved(watched(own), data.complete(), rng)
    notes = [*rows.notes, *evidence.warnings, *lowered]
    notes += [_BLANKS] * len(others)
    return influence_table(recursion, by_history).round(_DECIMALS), notes
