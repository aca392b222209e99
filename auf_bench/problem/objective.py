"""What is wanted, in the one form that every method and the oracle read."""

from dataclasses import dataclass

from auf_bench.arrays import Array, Values
from auf_bench.problem.goal import Goal


@dataclass(frozen=True)
class Objective:
    """A decision maximises the mean of `value`, which is the chance of meeting `goal`."""

    goal: Goal

    @property
    def outcomes(self) -> tuple[str, ...]:
        return self.goal.outcomes

    def value(self, values: Values) -> Array:
        """What each case is worth, given its outcomes in raw units."""
        return self.goal.holds(values)
