"""`cme-chain`: learn each variable's distribution given its parents, and compose them."""

from collections.abc import Sequence
from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from auf_bench.errors import InputError
from auf_bench.methods.abilities import DEMANDS, NO_GRAPH, SCHEDULES
from auf_bench.methods.base import KernelSettings
from auf_bench.methods.chain.estimates import Estimates
from auf_bench.methods.chain.history import History
from auf_bench.methods.chain.network import Learner
from auf_bench.methods.chain.policy import ChainPolicy
from auf_bench.methods.chain.regression.model import Style
from auf_bench.methods.chain.stacking import Stack
from auf_bench.methods.chain.staged.dynamics import Dynamics, staged_history
from auf_bench.methods.chain.staged.policy import StagedChainPolicy
from auf_bench.methods.chain.structure.averaging import learn_graph
from auf_bench.methods.learnt import task_as_used
from auf_bench.problem.feasible import Limit
from auf_bench.problem.task import Task
from auf_bench.tables.dataset import Dataset


class CmeChain(KernelSettings):
    """Each variable's conditional distribution, composed along the graph. Nothing to tune."""

    honours: ClassVar = (*DEMANDS, *SCHEDULES, NO_GRAPH)

    graph: Literal["task", "learn"] = Field(
        "task", description="learn ignores the task's graph, and works from the roles alone"
    )
    nonlinear: bool = Field(True, description="for ablation: false keeps mechanisms linear")
    trees: bool = Field(True, description="for ablation: false leaves out the boosted rivals")
    noise: Literal["shape", "scale", "constant"] = Field(
        "shape", description="for ablation: how much of the noise may depend on the parents"
    )
    shared_noise: bool = Field(True, description="for ablation: false makes outcomes independent")
    caution: bool = Field(
        True, description="for ablation: false ignores the observed range and the uncertainty"
    )

    @property
    def ignores_graph(self) -> bool:
        return self.graph == "learn"

    def check(self, task: Task) -> None:
        if task.is_staged and (self.ignores_graph or not task.knows_graph):
            raise InputError(
                "`graph: learn` is for one decision, not for stages or rounds. State the graph."
            )

    def fit(
        self, task: Task, rows: pd.DataFrame, rng: np.random.Generator
    ) -> ChainPolicy | StagedChainPolicy:
        return self.learn(task, Dataset.of(task, rows), rng)

    def learn(
        self,
        task: Task,
        data: Dataset,
        rng: np.random.Generator,
        limits: Sequence[Limit] | None = None,
    ) -> ChainPolicy | StagedChainPolicy:
        """`limits` has one for each stage of a staged task, whose plans have to keep to them."""
        self.check(task)
        task = task_as_used(self, task)
        style, seed = Style(rank=self.rank, nonlinear=self.nonlinear), int(rng.integers(2**63))
        history = staged_history(task, data) if task.is_staged else History.of(task, data)
        learner = Learner(history, style, self.noise, self.shared_noise, seed)
        if task.is_staged:
            return StagedChainPolicy.plan(Dynamics.fit(learner, self.caution), limits)
        if not task.knows_graph:
            return learn_graph(learner, self._estimates)
        return ChainPolicy(self._estimates(learner))

    def _estimates(self, learner: Learner) -> Estimates:
        task, with_trees = learner.history.task, self.trees and self.nonlinear
        stacks = {m: Stack.fit(learner, with_trees, m) for m in task.objective.measures}
        for altered in [(), *task.allowed_sets]:
            for fold in (None, *range(max(len(stack.folds) for stack in stacks.values()))):
                learner.network(task.intervened(altered), fold)
        return Estimates(learner, stacks, self.caution)
