"""`cme-chain`: learn each variable's distribution given its parents, and compose them."""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from auf_bench.methods.base import KernelSettings
from auf_bench.methods.chain.history import History
from auf_bench.methods.chain.network import Learner
from auf_bench.methods.chain.policy import ChainPolicy
from auf_bench.methods.chain.regression.model import Style
from auf_bench.problem.task import Task


class CmeChain(KernelSettings):
    """Each variable's conditional distribution, composed along the graph. Nothing to tune."""

    nonlinear: bool = Field(True, description="for ablation: false keeps mechanisms linear")
    noise: Literal["shape", "scale", "constant"] = Field(
        "shape", description="for ablation: how much of the noise may depend on the parents"
    )
    shared_noise: bool = Field(True, description="for ablation: false makes outcomes independent")
    caution: bool = Field(
        True, description="for ablation: false ignores the observed range and the uncertainty"
    )

    def fit(self, task: Task, rows: pd.DataFrame, rng: np.random.Generator) -> ChainPolicy:
        history = History.of(task, rows)
        style = Style(rank=self.rank, nonlinear=self.nonlinear)
        learner = Learner(history, style, self.noise, self.shared_noise)
        seed = int(rng.integers(2**63))
        networks = {altered: learner.network(altered, seed) for altered in [(), *task.allowed_sets]}
        return ChainPolicy(history, networks, seed, self.caution)
