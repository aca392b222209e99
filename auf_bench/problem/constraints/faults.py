"""Which rows of a table of actions break the task's bounds, steps or constraints."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from auf_bench.arrays import Array, Values
from auf_bench.problem.actions import Discrete, Interval
from auf_bench.problem.choices import left_alone, with_baselines
from auf_bench.problem.conditions import ROUNDING, Condition
from auf_bench.problem.constraints.grids import is_on_steps
from auf_bench.problem.task import Task

Fault = tuple[Array, str]  # (n,) which rows have it, and its description


def faults(task: Task, contexts: pd.DataFrame, actions: pd.DataFrame) -> Iterator[Fault]:
    """With the baselines filled in. An action that is left to itself breaks nothing."""
    filled = with_baselines(task, contexts, actions)
    columns = {
        name: filled[name].to_numpy(float if isinstance(action, Interval) else None)
        for name, action in task.actions.items()
    }
    yield from range_faults(task, contexts, columns)
    values = {name: contexts[name].to_numpy() for name in task.context} | columns
    for line, rule in enumerate(task.constraints):
        is_set = filled[[name for name in rule.parents if name in columns]].notna().all(axis=1)
        broken = is_set.to_numpy() & ~Condition(rule, line).holds(values)
        yield broken, f"these actions break the constraint {rule.text}"


def range_faults(task: Task, contexts: pd.DataFrame, columns: Values) -> Iterator[Fault]:
    """The faults of each action by itself."""
    values = {name: contexts[name].to_numpy() for name in task.context}
    for name, given in columns.items():
        action, is_set = task.actions[name], pd.notna(given)
        if isinstance(action, Discrete):
            inside = pd.Series(given).isin(action.values).to_numpy()
            yield is_set & ~inside, f"{name} is outside its bounds"
            continue
        low, high = action.limits(values, len(contexts))
        inside = (given >= low - ROUNDING * abs(low)) & (given <= high + ROUNDING * abs(high))
        yield is_set & ~inside, f"{name} is outside its bounds"
        if action.step:
            between = is_set & ~is_on_steps(given, low, action.step)
            yield between, f"{name} is between its steps of {action.step:g}"


def is_plan(task: Task, contexts: pd.DataFrame, actions: pd.DataFrame) -> Array:
    """Whether the task offers each row: it has no fault, and is not past practice at a price."""
    offered = actions.notna().any(axis=1).to_numpy() | task.offers_past_practice
    for rows, _ in faults(task, contexts, actions):
        offered = offered & ~rows
    return np.asarray(offered)


def offers_staying(task: Task, contexts: pd.DataFrame) -> Array:
    """Whether the task offers doing nothing as a plan in each context."""
    return is_plan(task, contexts, left_alone(task, len(contexts)))
