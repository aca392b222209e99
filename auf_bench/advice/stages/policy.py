"""A staged policy at one of its stages, in the form of a policy for one decision."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from auf_bench.advice.planner import Recipe
from auf_bench.advice.stages.columns import StageColumns
from auf_bench.advice.support.anywhere import Anywhere
from auf_bench.advice.support.support import Support
from auf_bench.arrays import Array
from auf_bench.decide.staged import StagedAssessor, StagedPolicy
from auf_bench.errors import InputError
from auf_bench.methods.base import HeldOut, Policy
from auf_bench.methods.chain import CmeChain
from auf_bench.methods.chain.staged.policy import StagedChainPolicy
from auf_bench.numerics.seeds import rng_for
from auf_bench.problem.decisions import Decisions
from auf_bench.problem.feasible import Limit
from auf_bench.problem.objective import Means, Measure, Objective
from auf_bench.problem.task import Task
from auf_bench.tables.dataset import Dataset

NO_BUDGET = (
    "a budget is for one decision: what a stage spends changes what the later ones will, once "
    "their readings are in. Leave it out, and give the task a `worth` that prices a success."
)


@dataclass(frozen=True)
class StagedFit:
    """A method fitted to all stages. `supports` has one for each stage of a round."""

    task: Task
    data: Dataset
    policy: StagedPolicy
    supports: Sequence[Support]

    @classmethod
    def of(
        cls, recipe: Recipe, task: Task, data: Dataset, supports: Sequence[Support]
    ) -> "StagedFit":
        policy: object
        if isinstance(recipe.method, CmeChain):
            policy = recipe.method.learn(task, data, rng_for("advice", recipe.seed), supports)
        else:
            policy = recipe.fit(task, data)
        if not isinstance(policy, StagedPolicy):
            raise InputError(f"the policy of {recipe.name} needs decide_stage(stage, seen, done).")
        return cls(task, data, policy, supports)

    @property
    def keeps_to_support(self) -> bool:
        """Whether the later actions that it counts on have the history's support too."""
        return isinstance(self.policy, StagedChainPolicy)

    @cached_property
    def anywhere(self) -> StagedChainPolicy:
        assert isinstance(self.policy, StagedChainPolicy)
        return self.policy.within([Anywhere(support) for support in self.supports])

    def at(self, number: int) -> Policy:
        kind = _Estimating if isinstance(self.policy, StagedAssessor) else _Deciding
        return (_Searching if self.keeps_to_support else kind)(
            self, StageColumns(self.task, number)
        )


@dataclass(frozen=True)
class _Deciding:
    fit: StagedFit
    columns: StageColumns

    def decide(self, contexts: pd.DataFrame) -> Decisions:
        asked = self.columns.unrolled(contexts)
        return self._plain(self.fit.policy.decide_stage(self.columns.number, *asked))

    def _plain(self, answer: Any) -> Decisions:
        """With the actions under the names of one round. The planner checks the rest."""
        names = {self.columns.written(name): name for name in self.fit.task.actions}
        found: Decisions = Decisions(answer) if isinstance(answer, pd.DataFrame) else answer
        if isinstance(getattr(found, "actions", None), pd.DataFrame):
            return replace(found, actions=found.actions.rename(columns=names))
        return found


class _Estimating(_Deciding):
    def estimate(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Array:
        return self._assessed(contexts, actions).means.chance

    def _assessed(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Decisions:
        assert isinstance(self.fit.policy, StagedAssessor)
        columns, actions = self.columns, actions.reset_index(drop=True)
        asked = *columns.unrolled(contexts), actions.rename(columns=columns.written)
        return replace(self.fit.policy.assess_stage(columns.number, *asked), actions=actions)


class _Searching(_Estimating):
    """An `Assessor`, whose held-out check the planner makes."""

    @property
    def held_out(self) -> dict[Measure, HeldOut]:
        return {}

    def decide(self, contexts: pd.DataFrame, limit: Limit | None = None) -> Decisions:
        columns, policy = self.columns, self.fit.policy
        assert isinstance(policy, StagedChainPolicy)
        if isinstance(limit, Anywhere) and columns.number < columns.count:
            policy = self.fit.anywhere
        return self._plain(policy.decide_stage(columns.number, *columns.unrolled(contexts), limit))

    def proposals(
        self, contexts: pd.DataFrame, limit: Limit, objective: Objective
    ) -> list[pd.DataFrame]:
        raise InputError(NO_BUDGET)

    def means(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Means:
        return Means(*np.broadcast_arrays(*self.assess(contexts, actions).means))

    def assess(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Decisions:
        return self._assessed(contexts, actions)
