"""`no-action`: the floor that every method should beat."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from auf_bench.methods.abilities import DEMANDS, NO_GRAPH, SCHEDULES
from auf_bench.methods.base import Settings
from auf_bench.problem.choices import left_alone
from auf_bench.problem.decisions import Decisions
from auf_bench.problem.task import Task


class NoAction(Settings):
    """Leave everything alone."""

    honours: ClassVar = (*DEMANDS, *SCHEDULES, NO_GRAPH)

    def fit(self, task: Task, rows: pd.DataFrame, rng: np.random.Generator) -> "Passive":
        return Passive(task)


@dataclass(frozen=True)
class Passive:
    task: Task

    def decide(self, contexts: pd.DataFrame) -> Decisions:
        return Decisions(left_alone(self.task, len(contexts)))

    def decide_stage(self, stage: int, seen: pd.DataFrame, done: pd.DataFrame) -> Decisions:
        return Decisions(left_alone(self.task.unrolled.at(stage), len(seen)))
