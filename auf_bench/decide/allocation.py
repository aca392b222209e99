"""One offer for each row within a total cost: the multiple-choice knapsack.

Its linear relaxation is solved by taking the steps of every row's upper concave hull in order of
gain per cost (Sinha and Zoltners, 1979). That is within one step of the best. The rows nearest to
where the money runs out are then solved by dynamic programming (the core; Balas and Zemel, 1980).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from auf_bench.arrays import Array
from auf_bench.problem.conditions import ROUNDING

_CORE_STEPS = 24  # on each side of the last step taken
_MOST_PLANS = 2000  # partial ones, beyond which they are thinned evenly


class Steps(NamedTuple):
    """Each moves a row to a dearer offer."""

    slope: Array
    row: Array
    offer: Array
    cost: Array
    gain: Array


@dataclass(frozen=True)
class Frontier:
    """`values` and `costs` are (rows, offers), and a value of -inf is no offer. Starting from the
    `cheapest` offers, the `steps` come in order of gain per cost."""

    values: Array
    costs: Array
    cheapest: Array
    steps: Steps

    @classmethod
    def of(cls, values: Array, costs: Array, budget: float = np.inf) -> "Frontier":
        """Without the offers that `budget` could not pay for, whatever the other rows got."""
        costs = np.where(np.isfinite(values), costs, np.inf)
        least = costs.min(axis=1, keepdims=True)
        spare = max(_with_rounding(budget) - least.sum(), 0)
        values = np.where(costs - least <= spare, values, -np.inf)
        cheapest = np.where(costs == least, values, -np.inf).argmax(axis=1)
        return cls(values, costs, cheapest, _hull_steps(values, costs, cheapest))

    @property
    def spends(self) -> Array:
        """The total cost after no step, one step, and so on."""
        least = self.total(self.costs, self.cheapest)
        return np.asarray(least + np.cumsum(np.r_[0, self.steps.cost], dtype=np.longdouble))

    def total(self, amounts: Array, chosen: Array) -> float:
        return float(amounts[np.arange(len(chosen)), chosen].sum())

    def price(self, budget: float) -> float:
        """The gain per cost of the first step that is not paid for: 0 if all are, and infinite if
        not even the cheapest offers are."""
        return float(np.r_[np.inf, self.steps.slope, 0.0][self._affordable(budget)])

    def allocate(self, budget: float) -> Array:
        """Each row's offer. The budget has to cover the cheapest ones."""
        taken, chosen, steps = self._affordable(budget) - 1, self.cheapest.copy(), self.steps
        chosen[steps.row[:taken]] = steps.offer[:taken]  # a row's last step counts
        if taken == len(steps.row):
            return chosen
        core = np.unique(steps.row[max(taken - _CORE_STEPS, 0) : taken + _CORE_STEPS])
        exact = self._exact(
            chosen, core, max(_with_rounding(budget) - self.total(self.costs, chosen), 0)
        )
        is_better = self.total(self.values, exact) > self.total(self.values, chosen)
        fits = self.total(self.costs, exact) <= _with_rounding(budget)
        return exact if is_better and fits else chosen

    def _affordable(self, budget: float) -> int:
        return int(np.searchsorted(self.spends, _with_rounding(budget), "right"))

    def _exact(self, chosen: Array, core: Array, left: float) -> Array:
        """`chosen`, with the best offers for the rows `core` that cost at most `left` more.

        Row by row, only those partial plans are kept that no cheaper one matches.
        """
        extra = self.costs[core] - self.costs[core, self.cheapest[core], None]
        spare = left + self.total(extra, chosen[core])
        costs, values, plans = np.zeros(1), np.zeros(1), np.empty((1, 0), dtype=int)
        for row, own in zip(core, extra, strict=True):
            costs, values = (
                (costs[:, None] + own).ravel(),
                (values[:, None] + self.values[row]).ravel(),
            )
            order = np.lexsort([-values, costs])
            order = order[costs[order] <= spare]
            kept = order[np.diff(np.maximum.accumulate(values[order]), prepend=-np.inf) > 0]
            kept = kept[np.unique(np.linspace(0, len(kept) - 1, _MOST_PLANS).astype(int))]
            plans = np.column_stack([plans[kept // len(own)], kept % len(own)])
            costs, values = costs[kept], values[kept]
        exact = chosen.copy()
        exact[core] = plans[-1]
        return exact


def _with_rounding(budget: float) -> float:
    return budget + ROUNDING * abs(budget)


def _hull_steps(values: Array, costs: Array, start: Array) -> Steps:
    """From each row's `start`, again and again to the offer that gains most for its extra cost."""
    rows, at, last = np.arange(len(start)), start, np.full(len(start), np.inf)
    found: list[tuple[Array, ...]] = []
    while not found or len(rows):
        gain, cost = (a[rows] - a[rows, at, None] for a in (values, costs))
        slopes = np.divide(gain, cost, out=np.zeros(gain.shape), where=(gain > 0) & (cost > 0))
        best = slopes.max(axis=1, initial=0)
        at = np.where(slopes == best[:, None], cost, np.inf).argmin(axis=1)
        goes = np.flatnonzero(best > 0)
        rows, at, last = rows[goes], at[goes], np.minimum(best, last)[goes]
        found.append((last, rows, at, cost[goes, at], gain[goes, at]))
    steps = Steps(*map(np.concatenate, zip(*found, strict=True)))
    order = np.argsort(-steps.slope, kind="stable")
    return Steps(*(part[order] for part in steps))
