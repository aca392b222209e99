"""Episodes that show which states a stage can be in."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from auf_bench.benchmarks.benchmark import Benchmark
from auf_bench.benchmarks.episodes import Episodes
from auf_bench.decide.search import Optimum, search
from auf_bench.decide.selection import select
from auf_bench.decide.staged import StagedPolicy
from auf_bench.problem.decisions import Decisions
from auf_bench.problem.feasible import Domain, FeasibleSet
from auf_bench.problem.task import Task

History = tuple[pd.DataFrame, pd.DataFrame]  # what was seen, and what was done
_TRIES = 8  # random points, of which one should meet the constraints
_STAYING = 0.6  # its highest random merit, against 1 for an option: one option wins 70% of the time


def explore(
    benchmark: Benchmark,
    n: int,
    rng: np.random.Generator,
    policy: StagedPolicy | None,
    stray: float,
) -> list[History]:
    """Each stage's histories in n episodes. A stage is played at random with chance `stray`."""
    contexts = benchmark.cases(n, rng)[list(benchmark.task.context)]
    explorer = _RandomPlay(benchmark.task.unrolled, rng, policy, stray)
    Episodes.draw(benchmark, contexts, 1, rng).play(explorer, may_idle=True)
    return explorer.histories


@dataclass
class _RandomPlay:
    task: Task
    rng: np.random.Generator
    policy: StagedPolicy | None
    stray: float
    histories: list[History] = field(default_factory=list)

    def decide_stage(self, stage: int, seen: pd.DataFrame, done: pd.DataFrame) -> Decisions:
        self.histories.append((seen, done))
        part = self.task.at(stage)
        feasible = FeasibleSet(part, seen, part.options)
        stay = np.where(feasible.may_stay, _STAYING * self.rng.random(len(seen)), -np.inf)
        actions = select(search(self, feasible), stay).actions
        rows = np.flatnonzero(self.rng.random(len(seen)) >= self.stray)
        if self.policy and len(rows) and stage < len(self.task.stages):
            planned = self.policy.decide_stage(stage, seen.iloc[rows], done.iloc[rows]).actions
            actions = pd.concat(
                [actions[~actions.index.isin(rows)], planned.set_axis(rows)]
            ).sort_index()
        return Decisions(actions)

    def best(self, domain: Domain) -> Optimum:
        """As a scorer: any allowed point, with a random merit."""
        n, k = domain.low.shape
        unit = (1.1 * self.rng.random((n, _TRIES, k)) - 0.05).clip(0, 1)
        points = domain.low[:, None] + unit * (domain.high - domain.low)[:, None]
        allowed = np.ones((n, _TRIES), bool)
        if domain.restriction:
            points = np.concatenate([points, domain.restriction.starts], axis=1)
            points, allowed = domain.restriction(np.arange(n), points)
        merit = np.where(allowed.any(axis=1), self.rng.random(n), -np.inf)
        return Optimum(points[np.arange(n), allowed.argmax(axis=1)], merit[:, None])
