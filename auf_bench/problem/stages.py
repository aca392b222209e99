"""Stages: what is seen and then set, one after the other, and which schedules can be."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product
from math import prod
from typing import TYPE_CHECKING

from auf_bench.errors import InputError, KeyPath
from auf_bench.problem.actions import MAX_OPTIONS, Interval
from auf_bench.problem.expressions import Expression
from auf_bench.problem.graph import Dag, Graph, descendants

if TYPE_CHECKING:
    from auf_bench.problem.task import Task


@dataclass(frozen=True)
class Stage:
    """What is newly seen, and then the sets of actions that may be set. Setting none is allowed.

    An action that is left to itself is free, unless the stage `charges_past`, as `alter: all` does.
    """

    see: tuple[str, ...]
    alter: tuple[tuple[str, ...], ...]
    charges_past: bool = True

    @property
    def actions(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for names in self.alter for name in names))


def layered_roles(
    stages: Sequence[Stage],
    lags: Iterable[str],
    others: Iterable[str],
    actions: Iterable[str],
    outcomes: Iterable[str],
) -> Graph:
    """The graph in which anything may cause what comes later. `others` precede every action."""
    before = [names for stage, after in pairwise(stages) for names in (stage.actions, after.see)]
    return Graph.layered(lags, stages[0].see, others, *before, actions, outcomes)


def part_of(task: "Task", number: int) -> "Task":
    """One stage as a task of its own, whose context is all that was seen by then."""
    stage, when = task.stages[number - 1], _set_at(task)
    own = [name for name in task.actions if when[name] == number]
    costs = {name: rule for name, rule in task.objective.costs.items() if name in own}
    return replace(
        task,
        stage=replace(stage, see=task.seen(number)),
        later=(),
        rounds=None,
        actions={name: task.actions[name] for name in own},
        objective=replace(task.objective, costs=costs),
        baselines={name: rule for name, rule in task.baselines.items() if name in own},
        constraints=tuple(rule for rule in task.constraints if _last(rule, when) == number),
        is_part=True,
        stated=None,
    )


def at_once(task: "Task") -> "Task":
    """The task of one who makes every stage's choice in advance, from the first context."""
    for at, rule, _ in _rules(task):
        for name in (n for n in rule.parents if n not in task.context):
            if name not in task.actions or at[-1] in ("min", "max", "baseline"):
                raise InputError(
                    f"{rule.text!r} names {name}, which is not known at the first stage."
                )
    if prod(len(stage.alter) + 1 for stage in task.stages) > MAX_OPTIONS:
        raise InputError(f"the stages' allowed sets give over {MAX_OPTIONS:,} combinations.")
    choices = [(*stage.alter, *[()] * _may_skip(task, stage)) for stage in task.stages]
    sets = [{name for names in choice for name in names} for choice in product(*choices)]
    alter = tuple(tuple(name for name in task.actions if name in s) for s in sets if s)
    charges_past = all(stage.charges_past for stage in task.stages)
    return replace(task, stage=Stage(task.context, alter, charges_past), later=(), stated=None)


def _may_skip(task: "Task", stage: Stage) -> bool:
    return task.at(task.stages.index(stage) + 1).offers_past_practice


def check_schedule(task: "Task") -> None:
    """Refuse stages that cannot happen in their order."""
    if task.objective.enough is not None:
        raise InputError(
            "`enough` asks for a chance over the whole episode, which no single stage or round can "
            "keep to. Give a `worth` instead, and raise it until the chance suffices.",
            at=("enough",),
        )
    if task.later:
        _check_once(task)
        check_causes(task, task.graph.chained(task.timeline))
        _check_rules(task)


def _set_at(task: "Task") -> dict[str, int]:
    listed = {name: k for k, stage in enumerate(task.stages, 1) for name in stage.actions}
    return dict.fromkeys(task.actions, 1) | listed


def _last(rule: Expression, when: dict[str, int]) -> int:
    """A constraint binds at the last stage that sets one of its actions."""
    return max((when[name] for name in rule.parents if name in when), default=1)


def _check_once(task: "Task") -> None:
    first: dict[tuple[str, str], int] = {}
    for number, stage in enumerate(task.stages, 1):
        for key, names in (("see", stage.see), ("alter", stage.actions)):
            for name in names:
                if (earlier := first.setdefault((key, name), number)) < number:
                    raise InputError(
                        f"{name} is in `{key}` of stages {earlier} and {number}. A variable has "
                        "one value in an episode, and stays known once it is seen. Keep one, or "
                        "give the later value a variable of its own.",
                        at=("stages", number - 1, key),
                    )
    for name in task.actions:
        if ("alter", name) not in first:
            raise InputError(f"no stage alters {name}. Add it to one.", at=("actions", name))


def check_causes(task: "Task", dag: Dag) -> None:
    """Nothing may be seen or set before one of its causes is set."""
    when = _set_at(task)
    for action, set_at in when.items():
        effects = descendants(dag, [action])
        for number, stage in enumerate(task.stages[:set_at], 1):
            if action in stage.see:
                raise InputError(
                    f"stage {number} sees {action}, which stage {set_at} has yet to set. See it at "
                    "a later stage, or give its present value a variable of its own.",
                    at=("stages", number - 1, "see"),
                )
            for name in (name for name in stage.see if name in effects):
                raise InputError(
                    f"stage {number} sees {name}, which descends from {action}, which stage "
                    f"{set_at} has yet to set. See {name} later, or set {action} earlier.",
                    at=("stages", number - 1, "see"),
                )
            for name in (name for name in stage.actions if name in effects and number < set_at):
                raise InputError(
                    f"stage {number} sets {name}, which descends from {action}, which stage "
                    f"{set_at} has yet to set. Swap them, or put them in one stage.",
                    at=("stages", number - 1, "alter"),
                )


def _rules(task: "Task") -> list[tuple[KeyPath, Expression, int]]:
    """Each bound, baseline, cost and constraint, with its place in the file and its stage."""
    when, found = _set_at(task), list[tuple[KeyPath, Expression, int]]()
    for name, action in task.actions.items():
        rules = {"baseline": task.baselines.get(name), "cost": task.objective.costs.get(name)}
        if isinstance(action, Interval):
            rules |= {"min": action.low, "max": action.high}
        found += [(("actions", name, key), r, when[name]) for key, r in rules.items() if r]
    return found + [(("constraints", i), r, _last(r, when)) for i, r in enumerate(task.constraints)]


def _check_rules(task: "Task") -> None:
    when, timeline = _set_at(task), task.timeline
    for at, rule, number in _rules(task):
        known = {*task.seen(number), *task.stages[number - 1].actions}
        for name in (n for n in rule.parents if n in timeline and n not in known):
            can_see = when.get(name, number) < number
            remedy = (
                f"Add {name} to that stage's `see`." if can_see else "Name what is seen by then."
            )
            raise InputError(
                f"{rule.text!r} is needed at stage {number}, where {name} is not known. {remedy}",
                at,
            )
