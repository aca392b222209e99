"""What is wanted, in the one form that every method and the oracle read."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from auf_bench.arrays import Array, Values
from auf_bench.problem.expressions import Expression
from auf_bench.problem.goal import Goal

_BELOW_ALL = -1e100  # lower than any utility

# What has to be learnt: the chance of the goal, and the mean of what is maximised or minimised.
Measure = Literal["chance", "expected"]


class Means(NamedTuple):
    """What some actions lead to, on average. A part that the objective lacks counts for nothing."""

    chance: Array
    expected: Array = np.zeros(())
    cost: Array = np.zeros(())


def unit_of(quantities: Array) -> float:
    """The scale on which rules made for chances apply to a quantity. Success has a standard
    deviation of 1/2 at most, so it is twice that of the quantity's past values."""
    return 2 * float(np.std(quantities)) or 1.0


@dataclass(frozen=True)
class Objective:
    """Maximise E[maximize] - E[minimize] + worth × P(goal) - cost, subject to P(goal) >= enough.

    With none of those four, maximise P(goal), whatever it costs. `costs` is by action. A budget
    adds a `price` for each unit of cost, its Lagrange multiplier, and a `cap` on one row's cost.
    """

    goal: Goal = field(default_factory=Goal)
    maximize: Expression | None = None
    minimize: Expression | None = None
    worth: float | None = None
    enough: float | None = None
    costs: dict[str, Expression] = field(default_factory=dict)
    price: float = 0.0
    cap: float | None = None

    @property
    def quantities(self) -> dict[str, Expression]:
        both = {"maximize": self.maximize, "minimize": self.minimize}
        return {key: expression for key, expression in both.items() if expression}

    @property
    def has_quantity(self) -> bool:
        return bool(self.quantities)

    @property
    def measures(self) -> tuple[Measure, ...]:
        present: dict[Measure, bool] = {"chance": bool(self.goal), "expected": self.has_quantity}
        return tuple(measure for measure in present if present[measure])

    @property
    def has_units(self) -> bool:
        """Whether the benefit is in the units of the costs, rather than a chance."""
        return self.has_quantity or self.worth is not None

    @property
    def is_chance(self) -> bool:
        return not self.has_units and self.enough is None

    @property
    def weighs_benefit(self) -> bool:
        """False for the cheapest action that suffices, where more chance is worth nothing."""
        return self.has_units or self.is_chance or not self.costs

    @property
    def quantity_names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(n for rule in self.quantities.values() for n in rule.parents))

    @property
    def names(self) -> tuple[str, ...]:
        """The variables of the goal and of the quantity."""
        return tuple(dict.fromkeys([*self.goal.names, *self.quantity_names]))

    @property
    def formulas(self) -> list[Expression]:
        """Every expression but the goal's linear sides."""
        conditions = [condition.expression for condition in self.goal.conditions]
        return [*conditions, *self.quantities.values(), *self.costs.values()]

    def quantity(self, values: Values) -> Array:
        """What `expected` is the mean of: the one expression given, or maximize less minimize."""
        first, *second = [rule(values) for rule in self.quantities.values()] or [np.zeros(())]
        return first - second[0] if second else first

    def observed(self, measure: Measure, values: Values) -> Array:
        """For each case, what the measure is the mean of."""
        return self.goal.holds(values) * 1.0 if measure == "chance" else self.quantity(values)

    def cost(self, charged: Iterable[str], values: Values) -> Array:
        return np.asarray(sum((self.costs[n](values) for n in charged if n in self.costs), 0.0))

    def cost_names(self, charged: Iterable[str]) -> set[str]:
        """The variables that those actions' costs depend on."""
        return {name for action in charged for name in self.costs[action].parents}

    @property
    def traded(self) -> set[str]:
        """The variables of the costs, if those are weighed against the benefit, or may be by a
        budget. Under `enough` alone they are not."""
        return self.cost_names(self.costs) if self.enough is None or self.has_units else set()

    def benefit(self, chance: Array, expected: Array) -> Array:
        """What is gained, before costs. Being linear, it applies to single cases and to errors."""
        if not self.has_units:
            return np.asarray(chance)
        quantity = (1 if self.maximize else -1) * expected if self.has_quantity else 0.0
        return np.asarray(quantity + (self.worth * chance if self.worth else 0.0))

    def utility(self, chance: Array, expected: Array, cost: Array) -> Array:
        """What is maximised, among the actions that suffice."""
        benefit = self.benefit(chance, expected) * self.weighs_benefit
        rate = self.price + (not self.is_chance)
        return np.asarray(benefit - rate * cost if rate else benefit)

    def suffices(self, chance: Array) -> Array:
        return np.asarray(chance >= self.enough if self.enough else np.full(np.shape(chance), True))

    def ranked(self, chance: Array, utility: Array) -> Array:
        """A number in the order of the one rule: by utility where the chance suffices, and below
        all of those by the chance."""
        if self.enough is None:
            return utility
        return np.where(
            self.suffices(chance), utility, _BELOW_ALL * (2 - np.asarray(chance, float))
        )

    def merit(self, chance: Array, expected: Array, cost: Array) -> Array:
        merit = self.ranked(chance, self.utility(chance, expected, cost))
        return merit if self.cap is None else np.where(cost <= self.cap, merit, -np.inf)

    def unit(self, quantities: Array) -> float:
        """The benefit that counts for as much as 1 does in a chance, given past quantities."""
        return unit_of(quantities) * self.has_quantity + (self.worth or 0.0) or 1.0
