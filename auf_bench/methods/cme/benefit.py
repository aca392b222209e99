"""`cme` beyond the paper's question: w stands for any benefit, and costs are taken off J."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from auf_bench.arrays import Array, Values
from auf_bench.decide.search import SimulatedScorer
from auf_bench.numerics.evolution import Effort
from auf_bench.problem.actions import Option
from auf_bench.problem.objective import Means, Objective
from auf_bench.problem.task import Task


@dataclass(frozen=True)
class BenefitScale:
    """The benefit is `origin` + `unit` w. Far from all rows J is 0, so the benefit is `origin`."""

    origin: float = 0.0
    unit: float = 1.0

    def expected(self, objective: Objective, scores: Array) -> Array | None:
        """The quantity's mean, where that is all that J estimates."""
        if not objective.has_quantity or objective.worth:
            return None
        return (1 if objective.maximize else -1) * (self.origin + self.unit * scores)


def targets(task: Task, rows: pd.DataFrame, probit: Array) -> tuple[Array, BenefitScale]:
    """Each row's w. A line of the goal that is not linear has no margin, so it counts 0 or 1."""
    values, objective = (
        {name: rows[name].to_numpy() for name in task.objective.names},
        task.objective,
    )
    for condition in task.goal.conditions:
        probit = probit * condition.holds(values)
    if not objective.has_quantity:
        return probit, BenefitScale(unit=objective.worth or 1.0)
    benefit = objective.benefit(probit, objective.quantity(values))
    scale = BenefitScale(float(benefit.mean()), float(np.ptp(benefit)) or 1.0)
    return (benefit - scale.origin) / scale.unit, scale


class NetOfCosts(SimulatedScorer):
    """One option's J, searched without gradients, since costs and constraints may have none."""

    draws = (1, 1, 1, 1)

    def __init__(
        self,
        task: Task,
        contexts: pd.DataFrame,
        surface: Callable[[Array, Values], Array],
        scale: BenefitScale,
    ) -> None:
        self.task, self.surface = task, surface
        self.known = {name: contexts[name].to_numpy() for name in task.context}
        self.known |= task.baseline(contexts)
        # Whatever w stands for, a unit of J is worth `scale.unit`, as a success would be.
        worth = scale.unit if task.objective.has_units else None
        self.objective = replace(task.objective, maximize=None, minimize=None, worth=worth)

    def effort(self, k: int) -> tuple[Effort, np.random.Generator]:
        return Effort(128 * max(k, 1), 3, 5 * k, 5 * k), np.random.default_rng(0)

    def means(self, option: Option, draws: int, rows: Array, free: Values) -> Means:
        values = {name: column[rows, None] for name, column in self.known.items()}
        values |= {name: np.asarray(level) for name, level in option.fixed.items()}
        cost = self.objective.cost(self.task.charged(option.altered), {**values, **free})
        return Means(self.surface(rows, free), np.zeros(()), cost)
