"""The authors' `cme-rh` and `olem-rh` as plug-in methods, through the public API of `rehearsal`.

They run with their own defaults, on tasks with numeric variables and fixed bounds.
"""

from typing import ClassVar, Self

import numpy as np
import pandas as pd
from rehearsal import AlterationDomain, AUFTask, DesiredRegion
from rehearsal.methods import CMERehearsal, OLEMRhRehearsal

from auf_bench.problem.decisions import Decisions
from auf_bench.problem.task import Task


class Rehearsal:
    method: ClassVar = CMERehearsal

    def fit(self, task: Task, rows: pd.DataFrame, rng: np.random.Generator) -> Self:
        low, high = task.box(list(task.actions), rows.head(1))
        sides, dag = task.goal.constraints, task.dag()
        self.actions = list(task.actions)
        self.theirs = AUFTask(
            observed_variables=task.context,
            alterable_variables=tuple(task.actions),
            outcome_variables=task.outcomes,
            desired_region=DesiredRegion(
                [[side.weights.get(term, 0.0) for term in task.goal.terms] for side in sides],
                [side.bound for side in sides],
            ),
            alteration_domain=AlterationDomain(
                {name: (low[0, j], high[0, j]) for j, name in enumerate(task.actions)}
            ),
            parents=dag if task.knows_graph else {},
            candidate_alteration_sets=task.allowed_sets,
            variable_order=tuple(dag),
        )
        model = self.method(seed=int(rng.integers(2**31)))
        self.model = model.fit({n: rows[n].to_numpy() for n in dag}, self.theirs)
        return self

    def decide(self, contexts: pd.DataFrame) -> Decisions:
        answers = [self.model.suggest(row, self.theirs) for row in contexts.to_dict("records")]
        actions = pd.DataFrame([a.alterations for a in answers], columns=self.actions)
        return Decisions(actions, np.array([a.estimated_success_probability for a in answers]))


class OrderRehearsal(Rehearsal):
    method: ClassVar = OLEMRhRehearsal

    def fit(self, task: Task, rows: pd.DataFrame, rng: np.random.Generator) -> Self:
        return super().fit(task.without_graph(), rows, rng)
