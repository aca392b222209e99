"""Blanks in a history: those that cannot be used, and the two readings of a blank outcome."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.errors import InputError, listed
from auf_bench.problem.choices import observed
from auf_bench.problem.goal import Goal
from auf_bench.problem.graph import Graph
from auf_bench.problem.task import Task
from auf_bench.tables.dataset import Dataset

_RECORDED, _NOTHING = "outcome was recorded", "(blank)"
_FEWEST_RECORDED = 20  # as many as a history has to have
# Fewer blank outcomes than these could not change a plan under either reading.
_FEWEST_BLANKS, _LEAST_BLANK_SHARE = 3, 0.002
_LEAST_UNTICKED = 0.02  # fewer blanks in a constant column are strays


def readings(task: Task, data: Dataset) -> list[tuple[Task, Dataset]]:
    """The task and rows under each reading of blank outcomes that has to be weighed."""
    stated, blanks = task.recording.blank_outcome, int((~data.has(task.outcomes)).sum())
    unrecorded = _reading(task, "unrecorded"), data
    if stated == "unrecorded" or not blanks:
        return [unrecorded]
    missed = _missed(task, data)
    is_defined = np.isfinite(observed(task, missed[1].frame, "expected")).all()
    if stated == "miss":
        if not is_defined:
            raise InputError(
                "under `blank_outcome: miss` a blank counts as 0, where the quantity to maximize "
                "or minimize is undefined. Fill in the blanks, or use `unrecorded`."
            )
        return [missed]
    matters = blanks >= max(_FEWEST_BLANKS, _LEAST_BLANK_SHARE * len(data))
    return [missed, unrecorded] if matters and is_defined else [unrecorded]


def _missed(task: Task, data: Dataset) -> tuple[Task, Dataset]:
    """Being recorded becomes one more outcome that the goal asks for. In a quantity, a blank
    means that nothing happened: it is 0, or no category that could be named."""
    task, objective, frame = _reading(task, "miss"), task.objective, data.frame
    in_goal = [name for name in task.outcomes if name in objective.goal.names]
    if not (recorded := data.has(in_goal)).all():
        dag = task.dag(list(task.actions))
        causes = {parent for name in in_goal for parent in dag[name]} | set(task.actions)
        parents = tuple(name for name in dag if name in causes and name not in task.outcomes)
        lines = [*task.goal.lines, f"`{_RECORDED}` > 0.5"]
        task = replace(
            task,
            objective=replace(objective, goal=Goal.parse(lines, [*task.context, *task.actions])),
            graph=Graph(task.graph.parents | {_RECORDED: parents}, task.graph.blocks),
        )
        frame = frame.assign(**{_RECORDED: 1.0 * recorded})
    assert data.recorded is not None
    counted = [name for name in task.outcomes if name in objective.quantity_names]
    zeros = {
        name: frame[name].where(data.has([name]), 0.0 if frame[name].dtype == float else _NOTHING)
        for name in counted
    }
    known = data.recorded.assign(**dict.fromkeys(counted, True))
    return task, replace(data, frame=frame.assign(**zeros), recorded=known)


def _reading(task: Task, reading: Literal["miss", "unrecorded"]) -> Task:
    return replace(task, recording=replace(task.recording, blank_outcome=reading))


def describe_readings(task: Task, weighed: list[Task]) -> str:
    """What blank outcomes are taken for, given the task under each reading that is weighed."""
    if len(weighed) > 1:
        text = (
            f"may be {'misses' if task.goal else 'zeros'} or merely unrecorded, so the plan goes "
            "by the smaller gain of the two readings, and its intervals span both"
        )
    elif weighed[0].recording.blank_outcome == "miss":
        names = {"chance": "as misses", "expected": "as 0"}
        text = "count " + " and ".join(names[measure] for measure in task.objective.measures)
    else:
        text = "say nothing of how the case went"
    advice = ". `blank_outcome` in the task settles it" * (task.recording.blank_outcome is None)
    return f"they {text}{advice}"


def describe_blanks(frame: pd.DataFrame, is_void: Array) -> str:
    counts, said = frame[~is_void].isna().sum().sort_values(ascending=False, kind="stable"), []
    if where := listed(f"{name}: {count:,}" for name, count in counts.items() if count):
        said.append(f"rows with blanks are used ({where})")
    if is_void.any():
        said.append(f"rows without any action or outcome are left out ({is_void.sum():,})")
    return "; ".join(said)


def check_blanks(task: Task, blank: pd.DataFrame) -> None:
    for name in blank.columns[blank.all()]:
        raise InputError(f"{name} is blank in every row. Fill it in, or leave it out of the task.")
    for what, names in (
        ("outcome", task.outcomes),
        ("action and outcome", (*task.actions, *task.outcomes)),
    ):
        count = int((~blank[list(names)]).all(axis=1).sum())
        if count < min(_FEWEST_RECORDED, len(blank)):
            raise InputError(
                f"too few rows to learn from: {count} of {len(blank):,} have every {what}, and "
                f"{_FEWEST_RECORDED} are needed. Fill in the blanks, or add rows to the history."
            )


def check_ticks(inputs: pd.DataFrame) -> None:
    """In a column of ticks the blanks are what varies, and imputing would tick them all."""
    for name in inputs.columns[inputs.isna().mean() >= _LEAST_UNTICKED]:
        if inputs[name].nunique() == 1:
            raise InputError(
                f"{name} has one value, and blanks. A blank is read as unknown, so {name} never "
                "varies. If it means no or 0, write that. Otherwise leave it out of the task."
            )
