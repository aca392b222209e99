"""Whether a task means 12 or 0.12 by a table's 12%."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from auf_bench.arrays import Array, Values
from auf_bench.errors import InputError, listed
from auf_bench.problem.actions import Discrete
from auf_bench.problem.syntax import Name
from auf_bench.problem.task import Task

# 12% as 12 and as 0.12 are 100 times apart. One has to fit the task 10 times better than the other.
_CLEAR = np.log(10)
_USUAL = (0.1, 0.9)  # the quantiles between which a threshold is expected


def as_fractions(task: Task, rows: pd.DataFrame, percent: set[str], source: str) -> set[str]:
    """Which of the `percent` columns, given in points, the task speaks of as fractions."""
    points = {str(name): column.ffill().bfill().to_numpy() for name, column in rows.items()}
    before, found = np.array(list(_misfits(task, points))), set[str]()
    for group in _read_alike(task, percent):
        scaled = points | {name: points[name] / 100 for name in group}
        votes, names = before - list(_misfits(task, scaled)), listed(sorted(group))
        if (votes >= _CLEAR).any() and (votes <= -_CLEAR).any():
            raise InputError(
                f"{source}: the task takes 12% in {names} as 12 in one place and as 0.12 in "
                "another. Write its bounds and expressions in one unit."
            )
        lead = abs(votes.sum())
        if lead < _CLEAR and (lead > 1e-6 or _matters(task, points, scaled)):
            problem = f"to the task, 12% in {names} could be 12 or 0.12."
            raise InputError(f"{source}: {problem} Add --percent points or --percent fraction.")
        found |= group if votes.sum() >= _CLEAR else set()
    return found


def _read_alike(task: Task, percent: set[str]) -> list[set[str]]:
    """Columns share a reading if they meet in an expression, or in an action's description."""
    ties = [set(rule.parents) for rule in task.formulas]
    ties += [{term.name for term in side.weights} for side in task.goal.constraints]
    ties += [{n, *a.parents} for n, a in task.actions.items() if not isinstance(a, Discrete)]
    ties += [{name, *rule.parents} for name, rule in task.baselines.items()]
    groups = [{name} for name in percent]
    for names in ties:
        joined = {name for group in groups if group & names for name in group}
        groups = [group for group in groups if not group & names] + [joined] * bool(joined)
    return groups


def _matters(task: Task, points: Values, scaled: Values) -> bool:
    """Whether the reading changes a cost, a condition or a quantity. A column that is the whole
    objective may be in either unit."""
    rules = task.objective.formulas
    if len(rules) == 1 and isinstance(rules[0].tree, Name) and not task.objective.worth:
        rules = []
    try:
        return any(
            not np.allclose(rule(points), rule(scaled), atol=0, equal_nan=True)
            for rule in (*rules, *task.constraints)
            if points.keys() >= set(rule.parents)
        )
    except TypeError:  # text in place of a number, which the history's checks will name
        return False


def _misfits(task: Task, values: Values) -> Iterator[float]:
    """How badly the columns fit each action's range, each threshold, and each `1 ± share`."""
    for name, action in task.actions.items():
        names = {name} if isinstance(action, Discrete) else {name, *action.parents}
        if name not in task.categorical and names <= values.keys():
            n = len(sizes := np.abs(values[name]))
            ends = action.values if isinstance(action, Discrete) else action.limits(values, n)
            yield _misfit(np.nanmax(np.abs(ends)), sizes, (0.5, 1.0))
    for side in task.goal.constraints:
        if {term.name for term in side.weights} <= values.keys():
            yield _misfit(abs(side.bound), abs(side.bound - side.margin(values)), _USUAL)
    numeric = {name for name, column in values.items() if column.dtype.kind == "f"}
    for rule in task.formulas:
        for part, number in rule.thresholds:
            if numeric.issuperset(part.parents):
                yield _misfit(abs(number), np.abs(part(values)), _USUAL)
        for name in rule.shares("+", "-"):
            if name in numeric:
                yield 2 * _CLEAR * (np.abs(values[name]).mean() > 1)


def _misfit(stated: float, sizes: Array, quantiles: tuple[float, float]) -> float:
    """The log of the factor between a stated size and those quantiles of the sizes in the data."""
    sizes = sizes[(sizes > 0) & np.isfinite(sizes)]
    low, high = np.quantile(sizes, quantiles) if len(sizes) else (stated, stated)
    return float(max(np.log(low / stated), np.log(stated / high), 0)) if stated > 0 else 0.0
