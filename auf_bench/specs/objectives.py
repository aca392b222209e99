"""The keys that say what is wanted, and what actions cost, as an objective."""

from auf_bench.errors import InputError, within
from auf_bench.problem.conditions import Condition
from auf_bench.problem.expressions import Expression
from auf_bench.problem.goal import Goal
from auf_bench.problem.objective import Objective
from auf_bench.problem.syntax import Name
from auf_bench.specs.task_schema import TaskFile


def read_objective(spec: TaskFile) -> Objective:
    _check_keys(spec)
    with within("goal"):
        goal = Goal.parse(spec.goal, [*spec.context, *spec.actions])
    maximize, minimize = (
        None if (text := getattr(spec, key)) is None else _amount(spec, text, key)
        for key in ("maximize", "minimize")
    )
    costs = {
        name: _amount(spec, entry.cost, "actions", name, "cost")
        for name, entry in spec.actions.items()
        if entry.cost is not None
    }
    return Objective(goal, maximize, minimize, spec.worth, spec.enough, costs)


def read_constraints(spec: TaskFile) -> tuple[Expression, ...]:
    found = []
    for index, line in enumerate(spec.constraints):
        with within("constraints", index):
            found.append(Condition(Expression.parse(line), index).expression)
    return tuple(found)


def _amount(spec: TaskFile, source: str | float, *at: str) -> Expression:
    """A whole column's name needs no backticks, as elsewhere in the file."""
    listed = spec.graph if isinstance(spec.graph, dict) else spec.variables or {}
    if isinstance(source, str) and source in (*spec.context, *spec.actions, *listed):
        return Expression.of(Name(source), source)
    with within(*at):
        if (expression := Expression.parse(source)).noise_size:
            raise InputError("this cannot hold a random draw.")
    return expression


def _check_keys(spec: TaskFile) -> None:
    if spec.goal:
        return
    for key in ("worth", "enough"):
        if getattr(spec, key) is not None:
            raise InputError(f"`{key}` is about meeting a goal. Add a `goal`.", at=(key,))
    if spec.maximize is None and spec.minimize is None:
        raise InputError(
            "the goal is empty. State a condition, such as `profit >= 0`, or give `maximize` or "
            "`minimize`.",
            at=("goal",) * ("goal" in spec.model_fields_set),
        )
