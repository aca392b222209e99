"""What the fitted model thinks of any actions, and what stands in their way."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from auf_bench.advice.plan import Plan
from auf_bench.advice.planner import Planner
from auf_bench.advice.scenarios import Scenarios
from auf_bench.arrays import Array
from auf_bench.methods.base import Sketcher
from auf_bench.problem.actions import Interval
from auf_bench.problem.choices import left_alone, observed
from auf_bench.problem.constraints.grids import DOWN, NEAREST, on_steps
from auf_bench.problem.objective import Means
from auf_bench.problem.task import Task
from auf_bench.tables.dates import Dates

if TYPE_CHECKING:
    from auf_bench.advice.advisor import Advisor


class Worth(NamedTuple):
    """Arrays of one shape. Only differences of `benefit` and `utility` in one context count."""

    chance: Array
    expected: Array
    cost: Array
    benefit: Array
    utility: Array

    def at(self, index: "Array | slice | int") -> "Worth":
        return Worth(*(part[index] for part in self))


@dataclass(frozen=True)
class Judge:
    """For a plan that was made with or without `extrapolate`, at a budget's `price` for a cost."""

    advisor: "Advisor"
    extrapolate: bool = False
    price: float = 0.0

    @classmethod
    def of(cls, advisor: "Advisor", plan: Plan, extrapolate: bool) -> "Judge":
        return cls(advisor, extrapolate, plan.budget.price if plan.budget else 0.0)

    @property
    def task(self) -> Task:
        return self.advisor.task

    @property
    def past(self) -> pd.DataFrame:
        return self.advisor.evidence.data.frame

    @cached_property
    def unit(self) -> float:
        """The benefit that counts for as much as 1 does in a chance."""
        return self.task.objective.unit(observed(self.task, self.past, "expected"))

    def is_category(self, name: str) -> bool:
        """Yes or no, as 1 or 0, is one too."""
        column = self.past[name]
        is_number = name not in self.task.categorical and column.dtype.kind == "f"
        return not is_number or bool(column.isin([0, 1]).all())

    def is_date(self, name: str) -> bool:
        return isinstance(self.advisor.history.kinds[name], Dates)

    def worth(self, contexts: pd.DataFrame, actions: pd.DataFrame, quick: bool = True) -> Worth:
        """Of several readings of blanks, the worst counts, as it does in the plan."""
        found = np.empty((len(Worth._fields), len(contexts)))
        for rows, scenarios in self._scenarios(contexts):
            if quick:
                scenarios = replace(scenarios, planners=self._sketches)
            means = scenarios.means(actions.iloc[rows].reset_index(drop=True))
            gains = self._gains(means)
            if len(scenarios.planners) > 1:
                gains -= self._gains(scenarios.means(left_alone(self.task, len(rows))))
            found[:, rows] = np.concatenate([means, gains]).min(axis=1)
            if not self.task.objective.maximize:
                found[1, rows] = means.expected.max(axis=0)
        return Worth(*found)

    def is_supported(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Array:
        """Whether the history lets the plan take these actions, or none."""
        found, acts = np.full(len(contexts), True), actions.notna().any(axis=1).to_numpy()
        for rows, scenarios in self._scenarios(contexts) if not self.extrapolate else ():
            found[rows] = scenarios.is_supported(actions.iloc[rows].reset_index(drop=True))
        for rows, scenarios in self._scenarios(contexts[~acts]):
            may_stay = scenarios.planners[0].support.may_stay(scenarios.completions[0])
            found[np.flatnonzero(~acts)[rows]] = may_stay
        return found

    def priced(self, worth: Worth) -> Array:
        return worth.utility - self.price * worth.cost if self.price else worth.utility

    def shortfall(self, worth: Worth) -> Array:
        return np.maximum((self.task.objective.enough or -np.inf) - worth.chance, 0)

    def advantage(self, one: Worth, other: Worth) -> Array:
        """By the one rule, on the scale of a chance: in reaching `enough`, or else in utility."""
        short, gap = self.shortfall(one), self.priced(one) - self.priced(other)
        closer = self.shortfall(other) - short
        return np.where((closer != 0) | (short > 0), closer, gap / self.unit)

    def rounded(
        self, name: str, contexts: pd.DataFrame, values: Array, side: Array | int = NEAREST
    ) -> Array:
        """A continuous action's values on its steps, or else to the decimals of the history."""
        action, tried = self.task.actions[name], self.advisor.planners[0].support.tried[name]
        assert isinstance(action, Interval)
        if action.step:
            return on_steps(values, self.task.box([name], contexts)[0][:, 0], action.step, side)
        return on_steps(values, np.zeros(()), 10.0**-tried.decimals, side).round(tried.decimals)

    def allowed(self, name: str, contexts: pd.DataFrame, values: Array) -> Array:
        """The nearest values within the bounds and on the steps."""
        low, high = (end[:, 0] for end in self.task.box([name], contexts))
        top = self.rounded(name, contexts, high, DOWN)
        return self.rounded(name, contexts, values.clip(low, high)).clip(low, np.maximum(top, low))

    @cached_property
    def _sketches(self) -> list[Planner]:
        return [
            replace(own, policy=own.policy.sketch()) if isinstance(own.policy, Sketcher) else own
            for own in self.advisor.planners
        ]

    def _gains(self, means: Means) -> Array:
        objective = self.task.objective
        return np.array([objective.benefit(*means[:2]), objective.utility(*means)])

    def _scenarios(self, contexts: pd.DataFrame) -> list[tuple[Array, Scenarios]]:
        """Rows with blanks go apart, so that the others do not depend on them."""
        has_blank = contexts.isna().any(axis=1).to_numpy()
        parts = filter(len, map(np.flatnonzero, (~has_blank, has_blank)))
        return [(rows, self.advisor.scenarios(contexts.iloc[rows])) for rows in parts]
