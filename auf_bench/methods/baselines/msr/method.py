"""`msr` (Tao et al., IJCAI 2025): at each stage, condition on what was seen and choose again."""

from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import ndtri

from auf_bench.arrays import Array
from auf_bench.decide.histories import StageByStage, by_history
from auf_bench.decide.search import search
from auf_bench.decide.selection import select
from auf_bench.methods.base import Settings
from auf_bench.methods.baselines.msr.search import Greedy, LookAhead, options_at
from auf_bench.methods.baselines.msr.standpoint import Standpoint
from auf_bench.models.design import Design
from auf_bench.models.linear import LinearGaussian
from auf_bench.numerics.sobol import even_uniforms
from auf_bench.problem.choices import by_altered_set, with_baselines
from auf_bench.problem.decisions import Decisions
from auf_bench.problem.feasible import FeasibleSet
from auf_bench.problem.task import Task

_POLYTOPE_DRAWS = 16  # enough for an error near 0.005 in the chance of a correlated box
_NODES, _DIRECTIONS = 128, 16  # draws of the next reading, and the most directions that they span


class Msr(Settings):
    """MSR: stage by stage, the most probable success under a linear-Gaussian model."""

    honours: ClassVar = ("stages",)

    lookahead: bool = Field(
        False, description="count on the best reply to the next reading; as published it does not"
    )

    def fit(self, task: Task, rows: pd.DataFrame, rng: np.random.Generator) -> "MsrPolicy":
        return MsrPolicy(Design.fit(task, rows), self.lookahead, rng)


class MsrPolicy(StageByStage):
    def __init__(self, design: Design, lookahead: bool, rng: np.random.Generator) -> None:
        self.task, self.model, self.lookahead = design.task, LinearGaussian.fit(design), lookahead
        self.uniforms = even_uniforms(_POLYTOPE_DRAWS, len(design.quantities), rng)
        self.normals = ndtri(even_uniforms(_NODES, _DIRECTIONS, rng))

    def decide_stage(self, stage: int, seen: pd.DataFrame, done: pd.DataFrame) -> Decisions:
        return by_history(partial(self._decide, stage), self.task, stage, seen, done)

    def assess_stage(
        self, stage: int, seen: pd.DataFrame, done: pd.DataFrame, actions: pd.DataFrame
    ) -> Decisions:
        """The chance under `actions`, if nobody acts later."""
        taken = actions.assign(**{name: done[name].to_numpy() for name in done.columns})
        for part in self.task.parts[:stage]:
            taken = with_baselines(part, seen, taken)
        found = np.empty(len(seen))
        for altered, rows in by_altered_set(self.task, taken.reindex(columns=[*self.task.actions])):
            now = self._standpoint(stage, seen.iloc[rows], taken[list(altered)].iloc[rows])
            found[rows] = now.left_alone()
        return Decisions(actions, found)

    def estimate(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Array:
        return self.assess_stage(1, contexts, contexts[[]], actions).means.chance

    def _standpoint(self, stage: int, seen: pd.DataFrame, done: pd.DataFrame) -> Standpoint:
        values = {name: seen[name].to_numpy() for name in self.task.seen(stage)}
        values |= {name: done[name].to_numpy() for name in done.columns}
        return Standpoint(self.model, self.uniforms, stage, values, tuple(done.columns), len(seen))

    def _decide(self, stage: int, seen: pd.DataFrame, done: pd.DataFrame) -> Decisions:
        now = self._standpoint(stage, seen, done)
        looks = self.lookahead and stage < len(self.task.stages)
        feasible = FeasibleSet(self.task.at(stage), seen, options_at(now, stage))
        scorer = LookAhead(now, self.normals) if looks else Greedy(now)
        actions, chance, notes = select(search(scorer, feasible))
        return Decisions(actions, chance, no_action=now.left_alone(), notes=notes.tolist())
