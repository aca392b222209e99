"""What may be done in a batch of contexts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.problem.actions import Option
from auf_bench.problem.task import Task

_ANYWHERE = (-np.inf, np.inf)


@dataclass(frozen=True)
class Domain:
    """One option in n contexts: its continuous actions lie in boxes (n, len(option.free))."""

    option: Option
    low: Array
    high: Array
    is_open: Array  # (n,): false where nothing is left of the box

    def at(self, rows: Array, unit: Array) -> Array:
        """Points (P, K, k) of the unit cube as actions in the contexts `rows` (P,)."""
        low, high = self.low[rows, None], self.high[rows, None]
        return np.asarray(np.clip(low * (1 - unit) + high * unit, low, high))


@dataclass(frozen=True)
class FeasibleSet:
    """The `options` within the task's bounds, and within `ranges` for the actions that have one."""

    task: Task
    contexts: pd.DataFrame
    options: Sequence[Option]
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    def domain(self, option: Option) -> Domain:
        low, high = self.task.box(option.free, self.contexts)
        ends = np.reshape([self.ranges.get(name, _ANYWHERE) for name in option.free], (-1, 2))
        low, high = np.maximum(low, ends[:, 0]), np.minimum(high, ends[:, 1])
        is_open = (low <= high).all(axis=1)
        for name in option.fixed.keys() & self.ranges.keys():
            is_open &= self.ranges[name][0] <= float(option.fixed[name]) <= self.ranges[name][1]
        return Domain(option, low, np.maximum(low, high), is_open)
