"""What decisions are truly worth, on one scale with the oracle's and with doing nothing."""

from dataclasses import dataclass

import numpy as np

from auf_bench.arrays import Array
from auf_bench.problem.objective import Means, Objective

CHANCE = "chance"  # the name of the objective that has none of the four keys


@dataclass(frozen=True)
class Yardstick:
    """The true means of the oracle's decisions and of doing nothing, in the same contexts."""

    objective: Objective
    oracle: Means
    no_action: Means

    def measures(self, means: Means) -> dict[str, Array]:
        """Those that apply of `value`, `success`, `expected`, `cost` and `shortfall`."""
        objective = self.objective
        found = {
            "value": (True, self.value(means)),
            "success": (objective.goal, means.chance),
            "expected": (objective.has_quantity, means.expected),
            "cost": (objective.costs, means.cost),
            "shortfall": (objective.enough, self.shortfall(means)),
        }
        return {name: column for name, (applies, column) in found.items() if applies}

    def value(self, means: Means) -> Array:
        """The objective's utility u in each context. Regret is the oracle's value less this.

        A decision that falls short of `enough` by s gets min(u, u*) - λ s, where u* is the
        oracle's utility. So what it saves by falling short never counts.
        """
        utility, short = self._utility(means), self.shortfall(means)
        if self.objective.enough is None:
            return utility
        capped = np.minimum(utility, self._utility(self.oracle))
        return np.where(short > 0, capped - self.price_of_chance * short, utility)

    def shortfall(self, means: Means) -> Array:
        """How far the chance is below `enough`, or below the oracle's if that is lower."""
        target = np.minimum(self.objective.enough or 0.0, self.oracle.chance)
        return np.asarray(np.maximum(target - means.chance, 0))

    @property
    def price_of_chance(self) -> float:
        """λ = Σ |u* - u₀| / Σ |p* - p₀|: what the oracle pays for a unit of chance, or else 1."""
        paid = np.abs(self._utility(self.oracle) - self._utility(self.no_action)).sum()
        bought = np.abs(self.oracle.chance - self.no_action.chance).sum()
        return float(paid / bought) if paid and bought else 1.0

    def _utility(self, means: Means) -> Array:
        return self.objective.utility(*means)


def formula(objective: Objective) -> str:
    """What the value is, in the task's own words."""
    if objective.is_chance:
        return CHANCE
    terms = [
        objective.maximize and f"+ E[{objective.maximize.text}]",
        objective.minimize and f"− E[{objective.minimize.text}]",
        objective.worth and f"+ {objective.worth:g} × chance",
        objective.costs and "− cost",
    ]
    total = " ".join(term for term in terms if isinstance(term, str)).removeprefix("+ ")
    floor = objective.enough and f"a chance of at least {objective.enough:g}"
    return ", at ".join(part for part in (total, floor) if isinstance(part, str) and part)
