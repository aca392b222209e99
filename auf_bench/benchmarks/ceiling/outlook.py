"""One stage on the true equations: which of the past still matters, and what its actions bring."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from auf_bench.arrays import Array, Values
from auf_bench.benchmarks.ceiling.belief import evidence
from auf_bench.benchmarks.ceiling.smoothing import smooth_chance
from auf_bench.benchmarks.ceiling.values import FittedValue
from auf_bench.models.forward import Mechanism, needed
from auf_bench.problem.actions import Discrete
from auf_bench.problem.rounds import in_round, position
from auf_bench.problem.task import Task


@dataclass(frozen=True)
class StageOutlook:
    """Stage `number` of `task.unrolled`, whose `mechanisms` these are."""

    task: Task
    mechanisms: dict[str, Mechanism]
    number: int

    @property
    def part(self) -> Task:
        return self.task.unrolled.at(self.number)

    @cached_property
    def following(self) -> "StageOutlook | None":
        is_last = self.number == len(self.task.unrolled.stages)
        return None if is_last else StageOutlook(self.task, self.mechanisms, self.number + 1)

    @cached_property
    def targets(self) -> list[str]:
        """What has to be simulated to judge an action here."""
        names = [n for cost in self.part.objective.costs.values() for n in cost.parents]
        names += self._earning.values()
        if not self.following:
            return [*names, *self.task.goal.names]
        return [*names, *self.following.read, *(n for of in self.following.sums for n in of)]

    @cached_property
    def sums(self) -> list[list[str]]:
        """Of the goal's variables in past rounds, only the sum matters."""
        names = self.task.goal.names if self.task.rounds else ()
        return [
            [n for n in self.mechanisms[name].parents if n in self.part.context] for name in names
        ]

    @cached_property
    def _bearing(self) -> set[str]:
        """The variables on which the rest of the episode depends, or that tell of one."""
        whole, seen = self.task.unrolled, set(self.part.context)
        wanted, outlook = set[str](), self
        for part in whole.parts[self.number - 1 :]:
            rules = [rule for rule in part.formulas if rule not in part.objective.formulas]
            wanted.update(
                n for rule in (*rules, *part.objective.costs.values()) for n in rule.parents
            )
            wanted.update(outlook._earning.values(), whole.stages[outlook.number - 1].actions)
            outlook = outlook.following or outlook
        wanted.update(name for stage in whole.stages[self.number :] for name in stage.see)
        for name in self.task.goal.names:
            wanted.update(set(self.mechanisms[name].parents) - seen if self.task.rounds else [name])
        readings = evidence(self.mechanisms, wanted, seen, self.watched(()))
        unknown = {*needed(self.mechanisms, wanted, seen), *readings}.union(*readings.values())
        return wanted.union(unknown, *(self.mechanisms[name].parents for name in unknown))

    @cached_property
    def read(self) -> list[str]:
        """What was seen and still matters."""
        return [name for name in self.part.context if name in self._bearing]

    @cached_property
    def chosen(self) -> list[str]:
        """The earlier actions of which it still matters whether they were set."""
        seen, done = set(self.part.context), self.task.unrolled.done(self.number)
        telling = evidence(self.mechanisms, self._bearing, seen, self.watched(()))
        return [n for n in done if n in self._bearing and (n not in seen or n in telling)]

    def watched(self, intervened: Iterable[str]) -> list[str]:
        """What was seen after the first stage, and followed its own equation."""
        given = {*self.task.unrolled.context, *intervened}
        return [name for name in self.part.context if name not in given]

    def state(self, values: Values, done: Values) -> list[Array]:
        """All that the value from here on depends on. An action left alone is missing in `done`."""
        state = [values[name] for name in self.read]
        state += [np.asarray(sum(values[name] for name in of), float) for of in self.sums]
        for name in self.chosen:
            is_set = pd.notna(done[name])
            action = self.task.unrolled.actions[name]
            is_text = isinstance(action, Discrete) and isinstance(action.values[0], str)
            level = np.where(is_set, done[name], "" if is_text else 0.0)
            state += [np.asarray(is_set), level.astype(str if is_text else float)]
        return state

    def value(self, values: Values, done: Values, onward: FittedValue | None) -> Array:
        """The utility of this stage and all later ones, averaged over the last axis."""
        objective, zero = self.task.objective, np.zeros(())
        set_now = [name for name in self.part.actions if pd.notna(done[name]).all()]
        cost = self.part.objective.cost(self.part.charged(set_now), values)
        earned = zero
        if self._earning:
            named = {name: values[copy] for name, copy in self._earning.items()}
            earned = objective.quantity(named) / (self.task.rounds or 1)
        now = np.atleast_3d(objective.utility(zero, earned, cost)).mean(axis=-1)
        if self.following and onward:
            return np.asarray(now + onward(self.following.state(values, done)).mean(axis=-1))
        return np.asarray(
            now + objective.utility(smooth_chance(objective.goal, values), zero, zero)
        )

    @cached_property
    def _earning(self) -> dict[str, str]:
        """The quantity is earned as each round ends. These are its variables there, with copies."""
        number, within = position(self.task, self.number)
        names = self.task.objective.quantity_names if within == len(self.task.stages) else ()
        return {name: in_round(name, number) if self.task.rounds else name for name in names}
