"""`olem-rh` (Tao, Wang and Zhou, arXiv 2605.04955): learn a causal order, then run Grad-Rh."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from auf_bench.arrays import Array
from auf_bench.methods.abilities import NO_GRAPH
from auf_bench.methods.baselines.grad_rh.method import GradRhPolicy, GradRhSettings
from auf_bench.methods.baselines.olem_rh.form import is_linear
from auf_bench.methods.baselines.olem_rh.order import (
    entropy_order,
    gaussian_entropies,
    neighbour_entropies,
)
from auf_bench.problem.decisions import Decisions
from auf_bench.problem.graph import Dag, Graph
from auf_bench.problem.task import Task
from auf_bench.tables.encoding import Encoding


class OlemRh(GradRhSettings):
    """OLEM-Rh: Grad-Rh on a causal order that is learnt from entropies. It is given no graph."""

    honours: ClassVar = (NO_GRAPH,)
    ignores_graph: ClassVar = True

    form: Literal["auto", "network", "linear"] = Field(
        "auto", description="as for grad-rh, or auto for the one that predicts held-out rows better"
    )
    entropy: Literal["neighbour", "gaussian"] = Field(
        "neighbour", description="neighbour for the nearest-neighbour estimate, or gaussian"
    )

    def fit(self, task: Task, rows: pd.DataFrame, rng: np.random.Generator) -> "OlemRhPolicy":
        columns = Encoding.fit(task, rows).encode(rows)
        estimator = neighbour_entropies if self.entropy == "neighbour" else gaussian_entropies
        order = entropy_order(columns, estimator)
        own, linear = _in_order(task, order), self.form == "linear"
        if self.form == "auto":
            linear = is_linear(own, rows, self.training, rng.spawn(1)[0])
        return OlemRhPolicy(self.policy(own, rows, rng, linear), task, order)


@dataclass(frozen=True)
class OlemRhPolicy:
    """`task` is the caller's, and only says in which order the columns are handed back."""

    rehearsal: GradRhPolicy
    task: Task
    order: tuple[str, ...]

    @property
    def learnt_graphs(self) -> list[tuple[Dag, float]]:
        return [({name: self.order[:place] for place, name in enumerate(self.order)}, 1.0)]

    def decide(self, contexts: pd.DataFrame) -> Decisions:
        decisions = self.rehearsal.decide(contexts)
        return replace(decisions, actions=decisions.actions[list(self.task.actions)])

    def estimate(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Array:
        return self.rehearsal.estimate(contexts, actions)


def _in_order(task: Task, order: tuple[str, ...]) -> Task:
    """Each variable's parents are all before it, but the context is clamped and so has none.

    The roles are listed in that order too, since a task's own listing may follow the true one.
    """
    parents = {name: () if name in task.context else order[:i] for i, name in enumerate(order)}
    places = sorted(sorted(map(order.index, names)) for names in task.allowed_sets)
    stage = replace(
        task.stage,
        see=tuple(name for name in order if name in task.context),
        alter=tuple(tuple(order[i] for i in own) for own in places),
    )
    actions = {name: task.actions[name] for name in order if name in task.actions}
    return replace(task, stage=stage, actions=actions, graph=Graph(parents), knows_graph=False)
