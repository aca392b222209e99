"""Between options with their searched values and the table of actions that users see."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.problem.actions import Discrete, Option
from auf_bench.problem.objective import Measure
from auf_bench.problem.task import Task


def action_table(
    task: Task, options: Sequence[Option], points: Sequence[Array], chosen: Array
) -> pd.DataFrame:
    """The actions when context i takes `options[chosen[i]]`.

    `points[j]` is (n_contexts, len(options[j].free)), in raw units. An index that names no
    option, such as -1, leaves everything alone.
    """
    columns: dict[str, Array] = {}
    for name, action in task.actions.items():
        is_text = isinstance(action, Discrete) and isinstance(action.values[0], str)
        columns[name] = np.full(len(chosen), None if is_text else np.nan)
    for index, (option, point) in enumerate(zip(options, points, strict=True)):
        rows = chosen == index
        for name, level in option.fixed.items():
            columns[name][rows] = level
        for j, name in enumerate(option.free):
            columns[name][rows] = point[rows, j]
    return pd.DataFrame(columns)


def left_alone(task: Task, n: int) -> pd.DataFrame:
    """The actions of n contexts in which nothing is altered."""
    return action_table(task, [], [], np.full(n, -1))


def with_baselines(task: Task, contexts: pd.DataFrame, actions: pd.DataFrame) -> pd.DataFrame:
    """`actions`, with each baseline written out where its action is left alone."""
    filled = actions.copy()
    for name, values in task.baseline(contexts).items():
        filled[name] = np.where(actions[name].isna(), values, actions[name])
    return filled


def without_baselines(task: Task, contexts: pd.DataFrame, actions: pd.DataFrame) -> pd.DataFrame:
    """The reverse: a row sets the first allowed set beyond which it keeps to its baselines."""
    moved = actions.notna()
    for name, values in task.baseline(contexts).items():
        is_number = values.dtype.kind == "f"
        moved[name] &= ~(
            np.isclose(actions[name], values) if is_number else actions[name] == values
        )
    kept, is_open = moved.copy(), moved.any(axis=1)
    for allowed in task.allowed_sets:
        fits = is_open & ~moved.drop(columns=list(allowed)).any(axis=1)
        kept.loc[fits, list(allowed)], is_open = True, is_open & ~fits
    return actions.where(kept)


def observed(task: Task, rows: pd.DataFrame, measure: Measure) -> Array:
    """Each complete row's success, or its value of what is maximised or minimised."""
    values = {name: rows[name].to_numpy() for name in task.objective.names}
    return np.broadcast_to(task.objective.observed(measure, values), len(rows))


def cost_of(task: Task, contexts: pd.DataFrame, actions: pd.DataFrame) -> Array:
    """Each row's cost, baselines included. NaN where it depends on what past practice does."""
    costs, actions = np.zeros(len(contexts)), with_baselines(task, contexts, actions)
    for altered, rows in by_altered_set(task, actions) if task.objective.costs else ():
        values = {name: contexts[name].to_numpy()[rows] for name in task.context}
        values |= {name: actions[name].to_numpy()[rows] for name in altered}
        is_known = task.objective.cost_names(task.charged(altered)) <= values.keys()
        costs[rows] = task.objective.cost(task.charged(altered), values) if is_known else np.nan
    return costs


def by_altered_set(task: Task, actions: pd.DataFrame) -> Iterator[tuple[tuple[str, ...], Array]]:
    """Each set of altered actions in the table, with the positions of the rows that alter it."""
    names = list(task.actions)
    flags = np.ascontiguousarray(actions[names].notna())
    # As one string of bytes a row, which sorts many times faster than along an axis.
    _, first, group = np.unique(
        flags.view(f"S{len(names)}"), return_index=True, return_inverse=True
    )
    for index, pattern in enumerate(flags[first]):
        altered = tuple(name for name, is_set in zip(names, pattern, strict=True) if is_set)
        yield altered, np.flatnonzero(group.ravel() == index)
