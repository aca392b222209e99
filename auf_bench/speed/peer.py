"""The authors' methods as plug-ins, through the public API of `rehearsal`.

They run with their own defaults, on tasks with numeric variables and fixed bounds.
"""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from rehearsal import AlterationDomain, AUFTask, DesiredRegion
from rehearsal.methods import CMERehearsal, MSRRehearsal, MURRehearsal, OLEMRhRehearsal

from auf_bench.problem.decisions import Decisions
from auf_bench.problem.rounds import in_round
from auf_bench.problem.task import Task


def _their_task(task: Task, rows: pd.DataFrame) -> AUFTask:
    """With rounds, the lagged variables move from the graph to `metadata`."""
    low, high = task.box(list(task.actions), rows.head(1))
    sides, dag, lags = task.goal.constraints, task.dag(), task.lags
    parents = {n: tuple(p for p in dag[n] if p not in lags) for n in dag if n not in lags}
    lagged = {n: tuple(lags[p] for p in dag[n] if p in lags) for n in parents}
    return AUFTask(
        observed_variables=tuple(name for name in task.context if name not in lags),
        alterable_variables=tuple(task.actions),
        outcome_variables=task.outcomes,
        desired_region=DesiredRegion(
            [[side.weights.get(term, 0.0) for term in task.goal.terms] for side in sides],
            [side.bound for side in sides],
        ),
        alteration_domain=AlterationDomain(
            {name: (low[0, j], high[0, j]) for j, name in enumerate(task.actions)}
        ),
        parents=parents if task.knows_graph else {},
        candidate_alteration_sets=[names for stage in task.stages for names in stage.alter],
        variable_order=tuple(parents),
        metadata={"mur_lagged_parents": lagged} if lags else {},
    )


class Rehearsal:
    method: ClassVar = CMERehearsal

    def fit(self, task: Task, rows: pd.DataFrame, rng: np.random.Generator) -> Self:
        self.task, self.actions, self.theirs = task, list(task.actions), _their_task(task, rows)
        self.model = self._fitted(rows, rng, **self._settings())
        return self

    def _settings(self) -> dict[str, Any]:
        return {}

    def _fitted(self, rows: pd.DataFrame, rng: np.random.Generator, **settings: Any) -> Any:
        model = self.method(seed=int(rng.integers(2**31)), **settings)
        return model.fit({n: rows[n].to_numpy() for n in self.theirs.variable_order}, self.theirs)

    def decide(self, contexts: pd.DataFrame) -> Decisions:
        answers = [self.model.suggest(row, self.theirs) for row in contexts.to_dict("records")]
        actions = pd.DataFrame([a.alterations for a in answers], columns=self.actions)
        return Decisions(actions, np.array([a.estimated_success_probability for a in answers]))


class OrderRehearsal(Rehearsal):
    method: ClassVar = OLEMRhRehearsal

    def fit(self, task: Task, rows: pd.DataFrame, rng: np.random.Generator) -> Self:
        return super().fit(task.without_graph(), rows, rng)


class StageRehearsal(Rehearsal):
    """One `suggest` plans a whole episode, with a guess for each later reading."""

    method: ClassVar = MSRRehearsal

    def _settings(self) -> dict[str, Any]:
        stages = self.task.stages
        return {"stages": [s.actions for s in stages], "stage_observables": [s.see for s in stages]}

    def decide_stage(self, stage: int, seen: pd.DataFrame, done: pd.DataFrame) -> Decisions:
        if stage == 1:
            self.plan = self.decide(seen).actions
        return Decisions(self.plan[list(self.task.at(stage).actions)])


class RoundRehearsal(Rehearsal):
    """`suggest` plays a first round, so each round asks a model whose horizon is what is left."""

    method: ClassVar = MURRehearsal

    def __init__(self, variant: str) -> None:
        self.variant = variant

    def fit(self, task: Task, rows: pd.DataFrame, rng: np.random.Generator) -> Self:
        super().fit(task, rows, rng)
        left = reversed(range(task.rounds or 1))
        self.models = [self._fitted(rows, rng, variant=self.variant, horizon=h) for h in left]
        return self

    def decide_stage(self, stage: int, seen: pd.DataFrame, done: pd.DataFrame) -> Decisions:
        table = {name: seen[in_round(name, stage)] for name in self.theirs.observed_variables}
        for name in self.theirs.variable_order:  # one without a lagged effect may be unrecorded
            before = in_round(name, stage - 1)
            table[f"prev__{name}"] = seen[before] if before in seen else pd.Series(0.0, seen.index)
        self.model = self.models[stage - 1]
        actions = self.decide(pd.DataFrame(table)).actions
        return Decisions(actions.rename(columns=lambda name: in_round(name, stage)))
