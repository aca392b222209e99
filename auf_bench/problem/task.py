"""The task: what is known, what may be done, what is wanted, and what causes what."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from auf_bench.arrays import Array
from auf_bench.errors import InputError, KeyPath, listed, unknown, within
from auf_bench.problem.actions import Action, Interval, Option, box, enumerate_options
from auf_bench.problem.expressions import Expression
from auf_bench.problem.goal import Goal
from auf_bench.problem.graph import Dag, Graph, ancestors, descendants, given
from auf_bench.problem.objective import Objective
from auf_bench.problem.rounds import check_rounds, unroll
from auf_bench.problem.stages import Stage as Stage
from auf_bench.problem.stages import at_once, check_schedule, layered_roles, part_of
from auf_bench.problem.syntax import lag_source

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Recording:
    """How the history was kept: the columns that are no variables, and what a blank means."""

    group: tuple[str, ...] = ()
    time: str | None = None
    weight: str | None = None
    blank_outcome: Literal["miss", "unrecorded"] | None = None


@dataclass(frozen=True)
class Task:
    """Everything that a method is told besides the rows. Constructing one checks it.

    `categorical` names the variables known to be categories; a column of text is one too.
    An action that is not set takes its entry in `baselines`, or else goes on as in the past.
    Unless it `knows_graph`, `graph` was learnt, or only holds the variables until it is.

    `stage` is the first stage, to which `context`, `allowed_sets` and `options` belong. With
    `rounds`, the rest describes one round. Stages are numbered from 1.
    """

    stage: Stage
    actions: dict[str, Action]
    objective: Objective
    graph: Graph
    categorical: frozenset[str]
    baselines: dict[str, Expression] = field(default_factory=dict)
    recording: Recording = Recording()
    constraints: tuple[Expression, ...] = ()
    later: tuple[Stage, ...] = ()
    rounds: int | None = None
    is_part: bool = False  # made from another task, whose roles, graph and schedule were checked
    knows_graph: bool = True
    # Plain data from which `specs.tasks.restated_task` builds it again, without any file.
    stated: dict[str, Any] | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not self.is_part:
            self._check_roles()
        if self.is_staged and not self.is_part:
            if self.rounds:
                check_rounds(self)
            check_schedule(self)
            self.parts  # noqa: B018 (constructing them checks them)
        if not self.is_staged:
            self._check_actions()
        if not self.is_part:
            with within("graph"):
                self._check_graph()

    def _check_actions(self) -> None:
        self._check_bounds()
        self._check_baselines()
        self._check_costs_and_constraints()
        with within("actions"):
            enumerate_options(self.actions, self.allowed_sets)

    @property
    def context(self) -> tuple[str, ...]:
        return self.stage.see

    @property
    def allowed_sets(self) -> tuple[tuple[str, ...], ...]:
        return self.stage.alter

    @property
    def charges_past(self) -> bool:
        return self.stage.charges_past

    @property
    def stages(self) -> tuple[Stage, ...]:
        return (self.stage, *self.later)

    @property
    def is_staged(self) -> bool:
        return bool(self.later or self.rounds)

    @property
    def timeline(self) -> tuple[str, ...]:
        """What is seen or may be set, in the order in which that happens."""
        return tuple(dict.fromkeys(n for s in self.stages for n in (*s.see, *s.actions)))

    def seen(self, stage: int) -> tuple[str, ...]:
        """All that is known when this stage decides."""
        return tuple(name for earlier in self.stages[:stage] for name in earlier.see)

    def done(self, stage: int) -> tuple[str, ...]:
        """The actions of the stages before this one."""
        return tuple(name for earlier in self.stages[: stage - 1] for name in earlier.actions)

    def at(self, stage: int) -> "Task":
        """A one-stage task with that stage's actions, whose context is `seen(stage)`."""
        if not 1 <= stage <= len(self.stages):
            raise InputError(f"the task has stages 1 to {len(self.stages)}, got {stage}.")
        return self.parts[stage - 1]

    @property
    def parts(self) -> list["Task"]:
        return self._parts if self.is_staged else [self]

    @cached_property
    def _parts(self) -> list["Task"]:
        return [part_of(self, number + 1) for number in range(len(self.stages))]

    @cached_property
    def at_once(self) -> "Task":
        """All stages as one, decided in advance. An InputError says why, if that cannot be."""
        return at_once(self) if self.later else self

    @property
    def lags(self) -> dict[str, str]:
        """Each `prev(x)` of a task with rounds, with its x."""
        return {name: of for name in self.context if self.rounds and (of := lag_source(name))}

    @cached_property
    def one_round(self) -> "Task":
        """A round on its own, with the goal judged on that round alone."""
        return replace(self, rounds=None, stated=None) if self.rounds else self

    @cached_property
    def unrolled(self) -> "Task":
        """The same task without rounds: their stages in a row, as `problem.rounds` names them."""
        return unroll(self) if self.rounds else self

    @property
    def goal(self) -> Goal:
        return self.objective.goal

    @property
    def variables(self) -> tuple[str, ...]:
        """Every column that the history needs."""
        return tuple(self.graph.parents)

    @property
    def outcomes(self) -> tuple[str, ...]:
        known = {*self.context, *self.actions}
        return tuple(name for name in self.objective.names if name not in known)

    @property
    def options(self) -> tuple[Option, ...]:
        return enumerate_options(self.actions, self.allowed_sets)

    def box(self, names: Sequence[str], contexts: "pd.DataFrame") -> tuple[Array, Array]:
        """The bounds of the continuous actions `names`: two arrays (n_contexts, len(names))."""
        values = {name: contexts[name].to_numpy() for name in self.context}
        return box(self.actions, names, values, len(contexts))

    @property
    def formulas(self) -> list[Expression]:
        """Every expression of the task but the goal's linear sides."""
        ends = [(a.low, a.high) for a in self.actions.values() if isinstance(a, Interval)]
        rules = [*self.baselines.values(), *self.constraints, *self.objective.formulas]
        return [*(end for pair in ends for end in pair), *rules]

    @property
    def offers_past_practice(self) -> bool:
        """Whether setting nothing can be a plan, as far as costs and constraints go."""
        bound = {*self.objective.costs, *(n for rule in self.constraints for n in rule.parents)}
        return not self.charges_past or bound.intersection(self.actions) <= self.baselines.keys()

    def charged(self, altered: Collection[str]) -> tuple[str, ...]:
        """The actions whose cost counts when `altered` is set."""
        names = self.actions if self.charges_past else self.intervened(altered)
        return tuple(name for name in names if name in self.objective.costs)

    def intervened(self, altered: Collection[str]) -> tuple[str, ...]:
        """The actions that do not follow past practice when `altered` is set."""
        return tuple(name for name in self.actions if name in altered or name in self.baselines)

    def baseline(self, contexts: "pd.DataFrame") -> dict[str, Array]:
        """What doing nothing means in each context, for the actions that say."""
        values = {name: contexts[name].to_numpy() for name in self.context}
        return {
            n: np.broadcast_to(rule(values), len(contexts)) for n, rule in self.baselines.items()
        }

    def dag(self, altered: Sequence[str] = (), order: Sequence[str] = ()) -> Dag:
        """The plain DAG to use when `altered` is set, in which the context depends only on itself.

        Blocks are chained with context and altered members first, and then as in `order`.
        """
        order = [*order, *self.variables]
        groups = [names for s in self.stages for names in (s.see, s.actions)] if self.later else []
        first = [n for group in groups or (self.context, altered) for n in order if n in group]
        return given(self.graph.chained([*first, *order]), self.context)

    def without_graph(self) -> "Task":
        """The roles alone. Nothing is left of the graph, not even the order of its variables."""
        others = sorted(set(self.variables) - {*self.timeline, *self.actions, *self.outcomes})
        graph = layered_roles(self.stages, self.lags, others, [*self.actions], self.outcomes)
        return replace(self, graph=graph, knows_graph=False)

    def adjustment_set(self, altered: Sequence[str]) -> tuple[str, ...]:
        """Ancestors of the altered actions, less the context, those actions and their effects."""
        dag = self.dag(altered)
        found = ancestors(dag, altered) - descendants(dag, altered) - {*self.context, *altered}
        return tuple(name for name in dag if name in found)

    def intermediates(self, altered: Sequence[str]) -> tuple[str, ...]:
        """Variables caused by one altered action that cause another: no adjustment set is right."""
        dag = self.dag(altered)
        found = (ancestors(dag, altered) & descendants(dag, altered)) - set(altered)
        return tuple(name for name in dag if name in found)

    def _check_roles(self) -> None:
        for name in self.actions:
            if name in self.context:
                raise InputError(
                    f"{name} is both context and an action. Give its present value a column of "
                    "its own.",
                    at=("actions", name),
                )
        if not self.outcomes:
            raise InputError(
                "only context and actions are named, so there is nothing to learn. Name an "
                "outcome, as in `profit >= 0`.",
                at=(next(iter(self.objective.quantities), "goal"),),
            )
        keys = self.recording
        for key, names in (("group", keys.group), ("time", [keys.time]), ("weight", [keys.weight])):
            for taken in {*self.actions, *self.outcomes}.intersection(names):
                raise InputError(
                    f"{taken} is an action or an outcome. Name another column.", (key,)
                )

    def _check_bounds(self) -> None:
        for name, action in self.actions.items():
            if not isinstance(action, Interval):
                continue
            at = ("actions", name)
            if name in self.categorical:
                raise InputError(f"{name} is categorical: list its `values` instead.", at)
            if action.low.noise_size or action.high.noise_size:
                raise InputError("a bound cannot hold a random draw.", at)
            for parent in action.parents:
                if parent not in self.context:
                    raise InputError(unknown("context variable", parent, self.context), at)
            if not action.parents:
                box(self.actions, [name], {}, 1)

    def _check_baselines(self) -> None:
        for name, rule in self.baselines.items():
            at = ("actions", name, "baseline")
            if rule.noise_size:
                raise InputError("a baseline cannot hold a random draw.", at)
            for parent in rule.parents:
                if parent not in self.context:
                    raise InputError(unknown("context variable", parent, self.context), at)

    def _check_costs_and_constraints(self) -> None:
        rules: dict[KeyPath, tuple[Expression, set[str]]] = {
            ("actions", name, "cost"): (rule, {name}) for name, rule in self.objective.costs.items()
        }
        for index, rule in enumerate(self.constraints):
            rules["constraints", index] = rule, self.actions.keys() & rule.parents
        for at, (rule, owners) in rules.items():
            if rule.noise_size:
                raise InputError("a cost or a constraint cannot hold a random draw.", at)
            for name in (n for n in rule.parents if n not in (*self.context, *self.actions)):
                valid = [*self.actions, *self.context]
                hint = " An outcome belongs in the goal, or in maximize." * (name in self.variables)
                raise InputError(unknown("action or context variable", name, valid) + hint, at)
            if not owners:
                raise InputError(f"{rule.text!r} names no action, so no plan can change it.", at)
            charged_alone = [()] * (at[0] == "actions" and not self.charges_past)
            for altered in map(self.intervened, [*self.allowed_sets, *charged_alone]):
                left = [n for n in rule.parents if n in self.actions and n not in altered]
                if left and owners.intersection(altered):
                    raise InputError(
                        f"{rule.text!r} names {left[0]}, which is left to itself when "
                        f"{listed(altered)} is set. Give {left[0]} a `baseline`, or alter them "
                        "together.",
                        at,
                    )

    def _check_graph(self) -> None:
        dag = self.graph.chained(self.timeline if self.later else [*self.context, *self.actions])
        affected = descendants(dag, self.actions)
        for name in self.context:
            if name in affected:
                raise InputError(
                    f"{name} is context, known before acting, so it cannot descend from an action.",
                    at=(name,),
                )
        if self.knows_graph and affected.isdisjoint(self.outcomes):
            raise InputError(
                "no action has a path to an outcome, so nothing can be chosen. Entries are "
                "written `child: [parents]`."
            )
