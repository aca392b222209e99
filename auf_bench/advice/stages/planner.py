"""One stage's planner, and the held-out check that it answers to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from auf_bench.advice.calibration import Calibration
from auf_bench.advice.lazy import lazy_fit
from auf_bench.advice.planner import WRONG, Planner, Recipe
from auf_bench.advice.stages.policy import StagedFit
from auf_bench.advice.stages.support import StageSupport, given_the_past
from auf_bench.arrays import Array
from auf_bench.methods.chain import CmeChain
from auf_bench.problem.choices import with_baselines
from auf_bench.problem.decisions import OK, Decisions
from auf_bench.problem.goal import Goal
from auf_bench.problem.task import Task

UNSUPPORTED_LATER = "it counts on later actions that the history may not support"
_NEARLY_ALL = 0.9  # a range that holds this share of the rows tests next to nothing


@dataclass(frozen=True)
class StageCheck:
    """Past rows show what followed a stage under past practice, and not under the plan. So the
    method is checked on that: as a one-stage method, given all that was seen and done by then."""

    fit: StagedFit
    stage: int
    recipe: Recipe
    correlation: float

    @lazy_fit
    def planner(self) -> Planner:
        task, data, recipe = given_the_past(self.fit.task, self.stage), self.fit.data, self.recipe
        if self.fit.task.rounds and task.goal:
            task = replace(task, objective=replace(task.objective, goal=_usual(task, data.frame)))
        if isinstance(recipe.method, CmeChain):  # over stages it goes by its mechanisms alone
            recipe = replace(recipe, method=recipe.method.model_copy(update={"trees": False}))
        policy, support = recipe.fit(task, data), self.fit.supports[self.stage - 1]
        return Planner(task, data, recipe, policy, support, self.correlation)


def _usual(task: Task, rows: pd.DataFrame) -> Goal:
    """A goal for one round: each outcome in the middle of its range, in about half of the rows.

    The real one is for a mean over rounds, and single rounds may all but never meet it.
    """
    names = [name for name in task.outcomes if name in task.goal.names] or task.outcomes
    tail, lines = (1 - 0.5 ** (1 / len(names))) / 2, []
    for name in names:
        low, high = rows[name].quantile([tail, 1 - tail], "nearest")
        if low == high or rows[name].between(low, high).mean() > _NEARLY_ALL:
            lines.append(f"`{name}` <= {float(rows[name].mean())!r}")
        else:
            lines.append(f"{low!r} <= `{name}` <= {high!r}")
    return Goal.parse(lines, [*task.context, *task.actions])


@dataclass(frozen=True)
class StagePlanner(Planner):
    """`checks` are this stage's, and then those of the other stages that are still to come."""

    checks: Sequence[StageCheck]
    is_last: bool

    @property
    def calibrations(self) -> list[Calibration | str]:
        return [found for check in self.checks for found in check.planner.calibrations]

    def decide(self, contexts: pd.DataFrame, extrapolate: bool = False) -> Decisions:
        own = super().decide(contexts, extrapolate)
        if self.is_last or not extrapolate:
            return own
        notes = [UNSUPPORTED_LATER if note == OK else note for note in own.notes or ()]
        return replace(own, notes=notes)

    def doubts(self, contexts: pd.DataFrame, own: Decisions) -> list[tuple[Array, str]]:
        assert isinstance(self.support, StageSupport)
        checker, known = self.checks[0].planner, self.support.filled(contexts)
        found = []
        if checks := [c for c in self.calibrations if isinstance(c, Calibration)]:
            actions = with_baselines(self.task, known, own.actions)
            means = checker.means(known, own.actions)
            for check in checks:
                is_own = any(check is mine for mine in checker.calibrations)
                estimates = getattr(means, check.measure)
                fails = check.fails(known, actions, estimates) if is_own else check.is_off
                found.append((np.broadcast_to(fails, len(known)), WRONG[check.measure]))
        is_unsupported = not (self.is_last or self.checks[0].fit.keeps_to_support)
        return [*found, (np.full(len(known), is_unsupported), UNSUPPORTED_LATER)]
