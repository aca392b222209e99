"""`cme-chain`: learn each variable's distribution given its parents, and compose them."""

from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from auf_bench.methods.abilities import DEMANDS
from auf_bench.methods.base import KernelSettings
from auf_bench.methods.chain.estimates import Estimates
from auf_bench.methods.chain.history import History
from auf_bench.methods.chain.network import Learner
from auf_bench.methods.chain.policy import ChainPolicy
from auf_bench.methods.chain.regression.model import Style
from auf_bench.methods.chain.stacking import Stack
from auf_bench.problem.task import Task
from auf_bench.tables.dataset import Dataset


class CmeChain(KernelSettings):
    """Each variable's conditional distribution, composed along the graph. Nothing to tune."""

    honours: ClassVar = DEMANDS

    nonlinear: bool = Field(True, description="for ablation: false keeps mechanisms linear")
    trees: bool = Field(True, description="for ablation: false leaves out the boosted rivals")
    noise: Literal["shape", "scale", "constant"] = Field(
        "shape", description="for ablation: how much of the noise may depend on the parents"
    )
    shared_noise: bool = Field(True, description="for ablation: false makes outcomes independent")
    caution: bool = Field(
        True, description="for ablation: false ignores the observed range and the uncertainty"
    )

    def fit(self, task: Task, rows: pd.DataFrame, rng: np.random.Generator) -> ChainPolicy:
        return self.learn(task, Dataset.of(task, rows), rng)

    def learn(self, task: Task, data: Dataset, rng: np.random.Generator) -> ChainPolicy:
        style, seed = Style(rank=self.rank, nonlinear=self.nonlinear), int(rng.integers(2**63))
        learner = Learner(History.of(task, data), style, self.noise, self.shared_noise, seed)
        with_trees = self.trees and self.nonlinear
        stacks = {m: Stack.fit(learner, with_trees, m) for m in task.objective.measures}
        for altered in [(), *task.allowed_sets]:
            for fold in (None, *range(max(len(stack.folds) for stack in stacks.values()))):
                learner.network(task.intervened(altered), fold)
        return ChainPolicy(Estimates(learner, stacks, self.caution))
