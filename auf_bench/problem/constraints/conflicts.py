"""Naming the constraints that nothing meets."""

import math
from collections import defaultdict
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.errors import InputError, within
from auf_bench.problem.actions import MAX_OPTIONS, Discrete, Interval
from auf_bench.problem.conditions import equated
from auf_bench.problem.constraints.faults import offers_staying
from auf_bench.problem.expressions import Texts
from auf_bench.problem.feasible import FeasibleSet
from auf_bench.problem.task import Task

Lines = tuple[int, ...]  # places in the task's list of constraints
_REMEDY = "Loosen a constraint, a bound or a step."
_MOST_SUBSETS = 70  # of one size that are all tried, which covers any 8 constraints


def refuse_conflicts(task: Task) -> None:
    """Raise an InputError if the constraints that no context bears on cannot all be met."""
    _check_texts(task)
    varying = {n for n, a in task.actions.items() if isinstance(a, Interval) and a.parents}
    varying.update(task.context)
    lines = [i for i, rule in enumerate(task.constraints) if varying.isdisjoint(rule.parents)]
    rules = tuple(task.constraints[line] for line in lines)
    named = {n: a for n, a in task.actions.items() if any(n in rule.parents for rule in rules)}
    options = math.prod(len(a.values) for a in named.values() if isinstance(a, Discrete))
    if not rules or options > MAX_OPTIONS:
        return
    together = replace(
        task,
        stage=replace(task.stage, alter=(tuple(named),)),
        objective=replace(task.objective, costs={}),
        baselines={},
        constraints=rules,
    )
    anywhere = pd.DataFrame(np.nan, index=[0], columns=list(task.context))
    for conflict in _conflicts(together, anywhere):
        raise InputError(
            f"{_described(together, conflict)}. {_REMEDY}",
            at=("constraints", lines[conflict[-1]]),
        )


def refuse_dead_ends(task: Task, contexts: pd.DataFrame) -> None:
    """Raise an InputError if the task offers no plan in any of a benchmark's trial contexts."""
    for some in (contexts[:1], contexts):
        found = dead_ends(task, some)
        if sum(rows.sum() for rows, _ in found) < len(some):
            return
    reason = max(found, key=lambda entry: entry[0].sum())[1]
    raise InputError(
        f"none of {len(contexts)} trial contexts has a plan: {reason}. {_REMEDY}", ("constraints",)
    )


def dead_ends(task: Task, contexts: pd.DataFrame) -> list[tuple[Array, str]]:
    """The contexts in which the task offers no plan at all, as masks, each with its reason."""
    if not task.constraints and not task.baselines:
        return []
    rows = np.flatnonzero(~offers_staying(task, contexts))
    return [
        (np.isin(np.arange(len(contexts)), rows[found]), _described(task, conflict))
        for conflict, found in _conflicts(task, contexts.iloc[rows]).items()
    ]


def _check_texts(task: Task) -> None:
    """Refuse a misspelt level, and text in arithmetic. Context is text if it is compared so."""
    texts: dict[str, Texts] = {
        name: frozenset(map(str, action.values))
        if isinstance(action, Discrete) and isinstance(action.values[0], str)
        else None
        for name, action in task.actions.items()
    }
    written = {n for rule in task.constraints for n, v in rule.comparisons if isinstance(v, str)}
    written.update(name for name in texts if texts[name])
    for name in task.context:
        is_level = not written.isdisjoint({name, *equated(task.constraints, name)})
        texts[name] = frozenset() if is_level else None
    for line, rule in enumerate(task.constraints):
        with within("constraints", line):
            rule.texts(texts)


def _conflicts(task: Task, contexts: pd.DataFrame) -> dict[Lines, Array]:
    """The rows in which no option is open, by a smallest set of constraints that closes them."""

    def closed(lines: Lines, rows: Array) -> Array:
        some = replace(task, constraints=tuple(task.constraints[line] for line in lines))
        for option in some.options:
            if len(rows):
                rows = rows[~FeasibleSet(some, contexts.iloc[rows], ()).domain(option).is_open]
        return rows

    everything, found = tuple(range(len(task.constraints))), dict[Lines, Array]()
    rows = closed(everything, np.arange(len(contexts)))
    for size in range(len(everything)):
        if math.comb(len(everything), size) > max(_MOST_SUBSETS, len(everything)):
            break
        for lines in combinations(everything, size):
            if len(rows) and len(shut := closed(lines, rows)):
                found[lines], rows = shut, np.setdiff1d(rows, shut)
    # Of many, drop one at a time: what is left conflicts, and needs each of its members.
    rest = {everything: rows} if len(rows) else {}
    for line in everything:
        groups = defaultdict(list)
        for lines, rows in rest.items():
            shut = closed(fewer := tuple(other for other in lines if other != line), rows)
            groups[fewer].append(shut)
            groups[lines].append(np.setdiff1d(rows, shut))
        rest = {k: rows for k, parts in groups.items() if len(rows := np.concatenate(parts))}
    return found | rest


def _described(task: Task, conflict: Lines) -> str:
    rules = [task.constraints[line] for line in conflict]
    if not rules:
        return "every allowed set leaves an action at a baseline outside its bounds or steps"
    named = [task.actions[n] for rule in rules for n in rule.parents if n in task.actions]
    limits = "bounds" + " and steps" * any(isinstance(a, Interval) and bool(a.step) for a in named)
    what = "the constraint" if len(rules) == 1 else "these constraints together:"
    return f"nothing within the {limits} meets {what} {'; '.join(rule.text for rule in rules)}"
