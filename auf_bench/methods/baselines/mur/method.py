"""`gmur` and `farmur` (Du et al., NeurIPS 2025): aim this round, or all that are left, at the
centre of the goal."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.decide.histories import StageByStage
from auf_bench.decide.search import Optimum, search
from auf_bench.decide.selection import select
from auf_bench.errors import InputError
from auf_bench.methods.base import Settings
from auf_bench.methods.baselines.mur.aim import Aim
from auf_bench.methods.baselines.mur.system import FittedRounds
from auf_bench.models.design import EncodedRows
from auf_bench.models.linear import LinearEquations
from auf_bench.models.steering import steer
from auf_bench.problem.actions import Interval
from auf_bench.problem.decisions import Decisions
from auf_bench.problem.feasible import Domain, FeasibleSet
from auf_bench.problem.rounds import in_round, round_view
from auf_bench.problem.task import Task


class Gmur(Settings):
    """GMuR: puts each round's expected outcome on the centre of the goal, by a linear model."""

    honours: ClassVar = ("rounds", "any-goal")
    is_far_sighted: ClassVar[bool] = False

    def check(self, task: Task) -> None:
        if task.rounds and task.later:
            raise InputError("it sets a round's actions together, and these rounds have stages.")
        goal = task.goal
        compared = [pair for c in goal.conditions for pair in c.expression.comparisons]
        texts = {name for name, level in [*goal.terms, *compared] if isinstance(level, str)}
        for name in (name for name in goal.names if name in texts | task.categorical):
            raise InputError(f"it steers the mean of a number, and {name} is a category.")

    def fit(self, task: Task, rows: pd.DataFrame, rng: np.random.Generator) -> "MurPolicy":
        self.check(task)
        model = LinearEquations.fit(EncodedRows.fit(task, rows))
        free = [name for name, action in task.actions.items() if isinstance(action, Interval)]
        widths = np.median(np.subtract(*task.box(free, rows)[::-1]), axis=0)
        units = {name: float(width or 1) for name, width in zip(free, widths, strict=True)}
        aim = Aim.fit(task.goal, rows, rng)
        return MurPolicy(task, FittedRounds(model), aim, units, self.is_far_sighted)


class Farmur(Gmur):
    """FarMuR: plans all the rounds that are left, so that they make up for the misses so far."""

    is_far_sighted: ClassVar[bool] = True


@dataclass(frozen=True)
class MurPolicy(StageByStage):
    """`units` holds the usual width of each continuous action's bounds."""

    task: Task
    fitted: FittedRounds
    aim: Aim
    units: dict[str, float]
    is_far_sighted: bool

    def decide_stage(self, stage: int, seen: pd.DataFrame, done: pd.DataFrame) -> Decisions:
        task, encoding = self.task, self.fitted.model.design.encoding
        contexts = round_view(task, stage, seen) if task.rounds else seen
        left, wanted = 1, np.tile(self.aim.centre, (len(seen), 1))
        if self.is_far_sighted and task.rounds:
            left, wanted = task.rounds - stage + 1, task.rounds * wanted
            for number in range(1, stage):
                wanted -= seen[[in_round(n, number) for n in task.goal.names]].to_numpy(float)
        feasible = FeasibleSet(task, contexts, encoding.seen(task.options))
        actions, _, notes = select(search(_Steerer(self, contexts, left, wanted), feasible))
        if task.rounds:
            actions = actions.rename(columns=lambda name: in_round(name, stage))
        return Decisions(actions, notes=notes.tolist(), warnings=self.aim.warnings)


@dataclass(frozen=True)
class _Steerer:
    """`wanted` (n, outcomes) is what the outcomes of the rounds `left` should add up to."""

    policy: MurPolicy
    contexts: pd.DataFrame
    left: int
    wanted: Array

    def best(self, domain: Domain) -> Optimum:
        """The option is kept in every round. Its merit is minus the expected squared miss."""
        task, fitted, metric = self.policy.task, self.policy.fitted, self.policy.aim.metric
        columns, free = fitted.model.design.encoding.columns, domain.option.free
        fixed = [name for name in task.intervened(domain.option.altered) if name not in free]
        forecast, noise = fitted.outlook(altered := (*free, *fixed), self.left)
        settings = task.baseline(self.contexts) | domain.option.fixed | dict.fromkeys(free, 0.0)
        idle = (
            self.left * np.array([columns[name].mean for name in task.goal.names])
            + forecast.offset
            + self._features({n: self.contexts[n] for n in task.context}) @ forecast.seen.T
            + self._features({n: settings[n] for n in altered}) @ forecast.effects.sum(axis=1).T
        )
        effects = forecast.effects[..., : len(free)] / [columns[name].scale for name in free]
        points, miss = steer(
            np.tensordot(metric, effects, 1),
            (self.wanted - idle) @ metric.T,
            (domain.low, domain.high),
            np.array([self.policy.units[name] for name in free]),
        )
        return Optimum(points, -(miss + np.square(noise @ metric.T).sum())[:, None])

    def _features(self, values: dict[str, Any]) -> Array:
        design, n = self.policy.fitted.model.design, len(self.contexts)
        encoded = {
            name: design.encoding.columns[name].encode(np.broadcast_to(value, n))
            for name, value in values.items()
        }
        return np.hstack([np.empty((n, 0)), *(design.features(*pair) for pair in encoded.items())])
