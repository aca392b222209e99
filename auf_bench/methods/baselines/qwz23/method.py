"""`qwz23` (Qin, Wang and Zhou, NeurIPS 2023): succeed in the most sampled scenarios."""

from dataclasses import replace

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import betaincinv

from auf_bench.arrays import Array
from auf_bench.decide.search import Optimum
from auf_bench.methods.base import Settings
from auf_bench.methods.baselines.linear_policy import LinearPolicy, Margins
from auf_bench.methods.baselines.programmes import Box
from auf_bench.methods.baselines.qwz23.search import most_scenarios
from auf_bench.models.design import Design
from auf_bench.problem.actions import Option
from auf_bench.problem.decisions import Decisions
from auf_bench.problem.task import Task

_INTERVAL_RISK = 0.1  # δ, for the 90% intervals that all methods report


class Qwz23(Settings):
    """QWZ23, offline: the action that succeeds in most draws of a linear-Gaussian model."""

    scenarios: int = Field(
        1000, ge=1, le=1_000_000, description="noise draws to search on, and as many to validate on"
    )
    tau: float = Field(0.7, ge=0, le=1, description="a validated success below this is `relaxed`")
    node_limit: int = Field(
        100, ge=0, le=10**9, description="nodes of the integer programme; 0 keeps its warm start"
    )
    interval: bool = Field(False, description="add the paper's 90% bound on the sampling error")

    def fit(self, task: Task, rows: pd.DataFrame, rng: np.random.Generator) -> "Qwz23Policy":
        return Qwz23Policy(self, Design.fit(task, rows), rng)


class Qwz23Policy(LinearPolicy):
    """Searches on one batch of scenarios, and estimates on another."""

    def __init__(self, settings: Qwz23, design: Design, rng: np.random.Generator) -> None:
        super().__init__(design, rng)
        self.settings = settings
        shape = (2, settings.scenarios, len(design.quantities))
        self._training, self._validation = rng.standard_normal(shape)

    def solve(self, option: Option, margins: Margins, slack: Array, box: Box) -> Optimum:
        shifts = margins.shifts(self._training)
        return most_scenarios(margins.gains, shifts, slack, box, self.settings.node_limit)

    def probability(self, margins: Margins, slack: Array) -> Array:
        return margins.share(slack, self._validation)

    def decide(self, contexts: pd.DataFrame) -> Decisions:
        decisions = super().decide(contexts)
        assert decisions.estimate is not None and decisions.notes is not None
        notes = [
            "relaxed" if note == "ok" and estimate < self.settings.tau else note
            for note, estimate in zip(decisions.notes, decisions.estimate, strict=True)
        ]
        if not self.settings.interval:
            return replace(decisions, notes=notes)
        low, high = success_interval(decisions.estimate, self.settings.scenarios, _INTERVAL_RISK)
        return replace(decisions, notes=notes, low=low, high=high)


def success_interval(share: Array, n: int, risk: float) -> tuple[Array, Array]:
    """Hoeffding's interval for a share of n fresh scenarios, cut by the scenario bound.

    share ± √(ln(2/δ) / 2n), within [1 - Q(1 - δ/2n; f + 1, n - f), 1 - Q(δ/2n; f, n - f + 1)],
    for the risk δ, f failures and the beta quantile Q.
    """
    failures, tail = np.round((1 - share) * n), risk / (2 * n)
    low = np.where(failures < n, 1 - betaincinv(failures + 1, n - failures, 1 - tail), 0)
    high = np.where(failures > 0, 1 - betaincinv(failures, n - failures + 1, tail), 1)
    half = np.sqrt(np.log(2 / risk) / (2 * n))
    return np.maximum(low, share - half), np.minimum(high, share + half)
