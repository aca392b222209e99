"""What a task demands of a method, and the refusal of a method that cannot honour it.

A method lists the demands that it meets in `honours`. It may also have `check(task)`, which raises
an InputError for a task that it cannot take all the same.
"""

from collections.abc import Collection

from auf_bench.errors import InputError, listed, unknown
from auf_bench.methods.registry import BUILT_IN, NO_ACTION, build_method
from auf_bench.problem.actions import Interval
from auf_bench.problem.task import Task

# What a method may list in `honours`. Each is a key of the task file, but for `any-goal`, which is
# a goal that is no polytope.
DEMANDS = ("maximize", "minimize", "worth", "enough", "cost", "step", "constraints", "any-goal")
# These change how the policy is called, so a method that honours all the others need not list them.
SCHEDULES = ("stages", "rounds")
NO_GRAPH = "no-graph"  # a task that says `graph: learn`
_KEYS = (*DEMANDS, *SCHEDULES, NO_GRAPH)


def demands(task: Task) -> list[str]:
    """What the task asks beyond the highest chance of a polytope within bounds."""
    objective = task.objective
    asked = {
        "maximize": objective.maximize is not None,
        "minimize": objective.minimize is not None,
        "worth": objective.worth is not None,
        "enough": objective.enough is not None,
        "cost": bool(objective.costs) and not objective.is_chance,  # else it is only reported
        "step": any(isinstance(a, Interval) and a.step for a in task.actions.values()),
        "constraints": bool(task.constraints),
        "any-goal": bool(task.goal.conditions),
        "stages": bool(task.later),
        "rounds": bool(task.rounds),
        NO_GRAPH: not task.knows_graph,
    }
    return [demand for demand in _KEYS if asked[demand]]


def require_able(name: str, method: object, task: Task, granted: Collection[str] = ()) -> None:
    """Raise an InputError that names what `method` cannot honour, and the methods that can.

    `granted` are the demands that the caller meets on any method's behalf.
    """
    if reason := _inability(method, task, granted):
        able = [
            other for other in BUILT_IN if not _inability(build_method(other, {}), task, granted)
        ]
        others = listed(other for other in able if other not in (name, NO_ACTION))
        hint = "A plug-in lists what it can do in `honours`." * (name not in BUILT_IN)
        said = [f"{name} {reason}", f"Methods that can: {others or 'none'}.", hint]
        raise InputError(" ".join(filter(None, said)))


def _inability(method: object, task: Task, granted: Collection[str]) -> str:
    honours = {*declared(method), *granted}
    unmet = [demand for demand in demands(task) if demand not in honours]
    reasons = []
    if keys := [f"`{demand}`" for demand in unmet if demand not in ("any-goal", NO_GRAPH)]:
        reasons.append(f"cannot honour {listed(keys)}")
    if "any-goal" in unmet:
        line = task.goal.conditions[0].expression.text
        reasons.append(f"needs a `goal` that is a polytope of outcomes, which {line!r} is not")
    if NO_GRAPH in unmet:
        reasons.append("needs a `graph` or `confounders`, and this task says `graph: learn`")
    if reasons:
        return ", and ".join(reasons) + "."
    try:
        # An older plug-in may have a `check` that means something else.
        if hasattr(method, "honours") and hasattr(method, "check"):
            method.check(task)
    except InputError as error:
        return f"cannot honour this task: {error}"
    return ""


def declared(method: object) -> Collection[str]:
    honours = getattr(method, "honours", ())
    honours = [honours] if isinstance(honours, str) else list(honours)
    for demand in honours:
        if demand not in _KEYS:
            raise InputError(f"{type(method).__name__}.honours: {unknown('key', demand, _KEYS)}")
    return honours
