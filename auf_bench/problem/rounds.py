"""Rounds: a task that repeats, unrolled into stages over a copy of each variable per round.

In one round, `prev(x)` is a variable like any other, and part of the context. Unrolled, x in round
r is `x@r`, `x@0` is its value before the episode, and plain `x` is its mean over the rounds.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from auf_bench.errors import InputError
from auf_bench.problem.actions import Action, Interval
from auf_bench.problem.expressions import Expression
from auf_bench.problem.graph import Dag, Graph
from auf_bench.problem.objective import Objective
from auf_bench.problem.stages import Stage
from auf_bench.problem.syntax import Call, Name, Node, lag_source

if TYPE_CHECKING:
    import pandas as pd

    from auf_bench.problem.task import Task

MAX_ROUNDS = 100


def in_round(name: str, number: int) -> str:
    """What a variable of one round is called in round `number` of the unrolled task."""
    source = lag_source(name)
    return f"{name}@{number}" if source is None else f"{source}@{number - 1}"


def position(task: "Task", stage: int) -> tuple[int, int]:
    """The round of an unrolled stage, and its number within that round."""
    before, index = divmod(stage - 1, len(task.stages))
    return before + 1, index + 1


def round_view(task: "Task", number: int, table: "pd.DataFrame") -> "pd.DataFrame":
    """The unrolled columns that belong to round `number`, under the names of one round."""
    names = {c: name for name in task.variables if (c := in_round(name, number)) in table}
    return table[list(names)].rename(columns=names)


def mean_of(terms: Sequence[Expression], text: str) -> Expression:
    return Expression.of(Call("/", (_sum([t.tree for t in terms]), float(len(terms)))), text)


def means(task: "Task") -> dict[str, Expression]:
    """Each variable of the goal as the mean of its copies."""
    copies = {n: [in_round(n, r) for r in _numbers(task)] for n in task.goal.names}
    return {n: mean_of([Expression.of(Name(c), c) for c in of], n) for n, of in copies.items()}


def check_rounds(task: "Task") -> None:
    for name in (name for name in task.variables if re.search(r"@\d+$", name)):
        raise InputError(
            f"{name!r} ends as a variable's copy in a round does. Rename it.", at=("rounds",)
        )
    for name in (name for name in task.lags if name in task.actions or task.graph.parents[name]):
        raise InputError(
            f"{name} is over when a round begins, so nothing in the round can cause or set it.",
            at=("actions" if name in task.actions else "graph", name),
        )
    for name, line in task.goal.names.items():
        if name in task.categorical:
            raise InputError(
                f"the goal is judged on the mean over rounds, and {name} is a category, which has "
                "none. Add a variable that is 1 at the wanted level, and ask for a share.",
                at=("goal", line),
            )


def unroll(task: "Task") -> "Task":
    numbers = _numbers(task)
    pairs = [(name, r) for r in numbers for name in task.actions]
    everything = [0, *numbers]
    return replace(
        task,
        stage=(stages := _stages(task))[0],
        later=stages[1:],
        rounds=None,
        actions={in_round(name, r): _action(task.actions[name], r) for name, r in pairs},
        objective=_objective(task),
        graph=_graph(task),
        categorical=frozenset(in_round(n, r) for n in task.categorical for r in everything),
        baselines={
            in_round(n, r): _copy(task.baselines[n], r) for n, r in pairs if n in task.baselines
        },
        constraints=tuple(_copy(rule, r) for r in numbers for rule in task.constraints),
        is_part=True,
        stated=None,
    )


def _numbers(task: "Task") -> range:
    return range(1, (task.rounds or 1) + 1)


def _copies(names: Iterable[str], number: int) -> tuple[str, ...]:
    return tuple(in_round(name, number) for name in names)


def _copy(rule: Expression, number: int) -> Expression:
    return rule.renamed(partial(in_round, number=number))


def _sum(terms: Sequence[Node]) -> Node:
    """By halves, which keeps the tree shallow."""
    half = len(terms) // 2
    return Call("+", (_sum(terms[:half]), _sum(terms[half:]))) if half else terms[0]


def _action(action: Action, number: int) -> Action:
    if not isinstance(action, Interval):
        return action
    return replace(action, low=_copy(action.low, number), high=_copy(action.high, number))


def _stages(task: "Task") -> tuple[Stage, ...]:
    """A round opens by showing what was still unseen of the round before."""
    stages, shown = [], set[str]()
    for number in _numbers(task):
        past = [n for n in task.variables if n not in task.lags and number > 1]
        for stage in task.stages:
            names = dict.fromkeys([*_copies(past, number - 1), *_copies(stage.see, number)])
            see = tuple(name for name in names if name not in shown)
            shown.update(see)
            alter = tuple(_copies(members, number) for members in stage.alter)
            stages.append(Stage(see, alter, stage.charges_past))
    return tuple(stages)


def _objective(task: "Task") -> Objective:
    """Like the goal, the quantity and the cost are means over the rounds."""
    objective, numbers = task.objective, _numbers(task)
    maximize, minimize = (
        rule and mean_of([_copy(rule, r) for r in numbers], rule.text)
        for rule in (objective.maximize, objective.minimize)
    )
    costs = {
        in_round(name, r): Expression.of(
            Call("/", (_copy(rule, r).tree, float(len(numbers)))), rule.text
        )
        for r in numbers
        for name, rule in objective.costs.items()
    }
    return replace(objective, maximize=maximize, minimize=minimize, costs=costs)


def _graph(task: "Task") -> Graph:
    parents: Dag = dict.fromkeys(_copies(task.lags, 1), ())
    for number in _numbers(task):
        for name, of in task.graph.parents.items():
            parents.setdefault(in_round(name, number), _copies(of, number))
    parents |= {name: rule.parents for name, rule in means(task).items()}
    own = [[name for name in block if name not in task.lags] for block in task.graph.blocks]
    blocks = [_copies(block, r) for r in _numbers(task) for block in own if len(block) > 1]
    return Graph(parents, tuple(blocks))
