"""What may be done in a batch of contexts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.problem.actions import Interval, Option
from auf_bench.problem.constraints.faults import offers_staying, range_faults
from auf_bench.problem.constraints.grids import DOWN, UP, Grid, as_typed, decimals_for
from auf_bench.problem.constraints.projection import Boxes
from auf_bench.problem.constraints.restriction import Restriction
from auf_bench.problem.expressions import Expression
from auf_bench.problem.task import Task

_DIGITS = 7  # of its range, to which a constrained action is rounded where no history says
# Draws from 0 to 10 never hit 0 or 10, where a step or a rule such as `a == 0` may need them. So
# such an action may lie this share of the tried range beyond it: half of a gap that is tolerated.
_OVERHANG = 0.025


@dataclass(frozen=True)
class Domain:
    """One option in n contexts: its continuous actions lie in boxes (n, len(option.free))."""

    option: Option
    low: Array
    high: Array
    is_open: Array  # (n,): false where nothing is left of the box
    restriction: Restriction | None = None


@dataclass(frozen=True)
class Narrowing:
    """What a limit asks of one option in n contexts. The last four go into its Restriction."""

    low: Array | float = -np.inf
    high: Array | float = np.inf
    is_open: Array | bool = True
    grids: Mapping[str, Grid] = field(default_factory=dict)
    sums: tuple[Expression, ...] = ()
    is_supported: Callable[[Array, Array], Array] | None = None
    examples: Array | None = None


class Limit(Protocol):
    """What narrows the task's bounds in advice."""

    def narrowing(self, option: Option, contexts: pd.DataFrame) -> Narrowing: ...

    def may_stay(self, contexts: pd.DataFrame) -> Array:
        """Whether doing nothing is on offer in each context."""
        ...


def is_exact(task: Task, name: str) -> bool:
    """Whether a continuous action has a step, or stands in a constraint."""
    action = task.actions[name]
    is_named = any(name in rule.parents for rule in task.constraints)
    return isinstance(action, Interval) and (is_named or bool(action.step))


def overhang(task: Task, name: str) -> float:
    """The share of its tried range by which an action may lie beyond that range."""
    return _OVERHANG * is_exact(task, name)


@dataclass(frozen=True)
class FeasibleSet:
    """The `options` within the task's bounds, steps and constraints, the actions' `ranges`, and
    the `limit`."""

    task: Task
    contexts: pd.DataFrame
    options: Sequence[Option]
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    limit: Limit | None = None

    def domain(self, option: Option) -> Domain:
        task, rows = self.task, np.arange(len(self.contexts))
        asked = self.limit.narrowing(option, self.contexts) if self.limit else Narrowing()
        least, most = self._bounds(option.free)
        ends = np.reshape([self._range(name) for name in option.free], (-1, 2))
        low = np.maximum(np.maximum(least, ends[:, 0]), asked.low)
        high = np.minimum(np.minimum(most, ends[:, 1]), asked.high)
        grids = [self._grid(n, asked, least[:, j], most[:, j]) for j, n in enumerate(option.free)]
        for j, grid in enumerate(grids):
            low[:, j], high[:, j] = (
                grid.stepped(rows, low[:, j], UP),
                grid.stepped(rows, high[:, j], DOWN),
            )
        is_open = (low <= high).all(axis=1) & asked.is_open & self._has_valid_rest(option)
        low, high = (np.where(is_open[:, None], end, least) for end in (low, high))
        intervened = set(task.intervened(option.altered))
        rules = tuple(r for r in task.constraints if task.actions.keys() & r.parents <= intervened)
        if not (self.limit or rules or any(grid.step for grid in grids)):
            return Domain(option, low, high, is_open)
        boxes = Boxes(option.free, low, high, self._known(option, (*rules, *asked.sums)))
        restriction = Restriction(
            boxes, tuple(grids), rules, asked.sums, asked.is_supported, asked.examples
        )
        is_open = is_open & restriction.witness[1] if rules else is_open
        return Domain(option, low, high, is_open, restriction)

    @cached_property
    def may_stay(self) -> Array:
        """Where doing nothing is on offer as a plan."""
        if self.limit:
            return self.limit.may_stay(self.contexts)
        return offers_staying(self.task, self.contexts)

    def _bounds(self, names: Sequence[str]) -> list[Array]:
        """A bound of `3 * x` must not put its rounding error into a constraint."""
        exact = [is_exact(self.task, name) for name in names]
        ends = self.task.box(names, self.contexts)
        return [np.where(exact, as_typed(end, abs(end)), end) for end in ends]

    def _range(self, name: str) -> tuple[float, float]:
        if name not in self.ranges:
            return -np.inf, np.inf
        low, high = self.ranges[name]
        beyond = overhang(self.task, name) * (high - low)
        return low - beyond, high + beyond

    def _grid(self, name: str, asked: Narrowing, least: Array, most: Array) -> Grid:
        action = self.task.actions[name]
        assert isinstance(action, Interval)
        grid = asked.grids.get(name) or Grid(decimals_for(most - least, _DIGITS))
        return replace(grid, step=action.step, origin=least) if action.step else grid

    def _has_valid_rest(self, option: Option) -> Array:
        """Whether the option's levels are in range, and the baselines that it keeps in bounds."""
        levels = [(self._range(n), v) for n, v in option.fixed.items() if n in self.ranges]
        is_valid = np.full(len(self.contexts), all(a <= float(v) <= b for (a, b), v in levels))
        baselines = self.task.baseline(self.contexts)
        kept = {name: baselines[name] for name in baselines if name not in option.altered}
        for rows, _ in range_faults(self.task, self.contexts, kept) if kept else ():
            is_valid &= ~rows
        return is_valid

    def _known(self, option: Option, rules: Sequence[Expression]) -> dict[str, Array]:
        """What the rules name besides the free actions."""
        n, named = len(self.contexts), {name for rule in rules for name in rule.parents}
        known = {name: self.contexts[name].to_numpy() for name in self.task.context}
        known |= self.task.baseline(self.contexts)
        known |= {name: np.full(n, level) for name, level in option.fixed.items()}
        return {k: values for k, values in known.items() if k in named and k not in option.free}
