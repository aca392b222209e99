"""What may be done in a batch of contexts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.problem.actions import Option
from auf_bench.problem.task import Task

_ANYWHERE = (-np.inf, np.inf)


class Restriction(Protocol):
    """Which points of one option's boxes may be taken."""

    @property
    def starts(self) -> Array:
        """(n, K, k): points to start a search from, which are allowed wherever any are."""
        ...

    def __call__(self, rows: Array, points: Array) -> tuple[Array, Array]:
        """Points (P, K, k) in the contexts `rows`, moved onto whole numbers, tried values and
        fixed sums; and (P, K) whether each is then allowed."""
        ...


@dataclass(frozen=True)
class Domain:
    """One option in n contexts: its continuous actions lie in boxes (n, len(option.free))."""

    option: Option
    low: Array
    high: Array
    is_open: Array  # (n,): false where nothing is left of the box
    restriction: Restriction | None = None


class Limit(Protocol):
    """What narrows the task's bounds in advice."""

    def narrowed(self, domain: Domain, contexts: pd.DataFrame) -> Domain: ...

    def may_stay(self, contexts: pd.DataFrame) -> Array:
        """Whether doing nothing is on offer in each context."""
        ...


@dataclass(frozen=True)
class FeasibleSet:
    """The `options` within the task's bounds, the actions' `ranges`, and the `limit`."""

    task: Task
    contexts: pd.DataFrame
    options: Sequence[Option]
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    limit: Limit | None = None

    def domain(self, option: Option) -> Domain:
        low, high = self.task.box(option.free, self.contexts)
        ends = np.reshape([self.ranges.get(name, _ANYWHERE) for name in option.free], (-1, 2))
        low, high = np.maximum(low, ends[:, 0]), np.minimum(high, ends[:, 1])
        is_open = (low <= high).all(axis=1)
        for name in option.fixed.keys() & self.ranges.keys():
            is_open &= self.ranges[name][0] <= float(option.fixed[name]) <= self.ranges[name][1]
        domain = Domain(option, low, np.maximum(low, high), is_open)
        return self.limit.narrowed(domain, self.contexts) if self.limit else domain

    @property
    def may_stay(self) -> Array:
        return (
            self.limit.may_stay(self.contexts) if self.limit else np.ones(len(self.contexts), bool)
        )
