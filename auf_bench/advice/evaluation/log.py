"""Logged rows, and when their actions count as the same as a plan's."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from auf_bench.advice.basis import Featuriser
from auf_bench.advice.support.tried import Tried
from auf_bench.arrays import Array
from auf_bench.problem.graph import ancestors
from auf_bench.problem.task import Task
from auf_bench.tables.dataset import Dataset

# A figure needs as much evidence as this many equal rows: the usual least for a normal interval.
FEWEST_ROWS = 30
# As in the search for groups: fewer values than this, or a value that a tenth of all rows have,
# are levels that someone chose. Their neighbours say nothing about them, as with a payment of 0.
_FEWEST_VALUES, _CHOSEN_SHARE = 12, 0.1
_NEAR = 0.2  # standard deviations: about the widest spacing in the tail of a normal sample
_RARE = 0.02  # however short the table, a propensity above this is usable


@dataclass(frozen=True)
class Log:
    """`data` is complete. Dials are the actions that vary by degrees; the others have levels."""

    task: Task
    data: Dataset
    basis: Featuriser
    dials: dict[str, Tried]
    chosen: dict[str, Array]  # the values of each dial that are levels
    least_propensity: float  # below it, one logged row would stand for too much of the table

    @classmethod
    def of(cls, task: Task, data: Dataset) -> "Log":
        dials, chosen = {}, {}
        for name in (name for name in task.actions if name not in task.categorical):
            shares = data.frame[name].value_counts(normalize=True)
            if len(shares) >= _FEWEST_VALUES:
                dials[name] = Tried.fit(shares.index.to_numpy())
                chosen[name] = shares.index[shares > _CHOSEN_SHARE].to_numpy()
        basis = Featuriser.fit(task, data.frame, task.variables)
        return cls(task, data, basis, dials, chosen, min(FEWEST_ROWS / len(data), _RARE))

    def take(self, rows: Array) -> "Log":
        return replace(self, data=self.data.take(rows))

    @cached_property
    def shares(self) -> Array:
        return np.asarray(self.data.weights / self.data.weights.sum())

    @cached_property
    def units(self) -> Array:
        """A number from 0 up for each group, or without groups for each row."""
        groups = self.data.groups
        return np.arange(len(self.data)) if groups is None else pd.factorize(groups)[0]

    @cached_property
    def folds(self) -> Array:
        """Stretches of time would make bad folds: the rows are to be described, not foreseen."""
        return replace(self.data, time=None).folds

    def compared(self, planned: pd.DataFrame) -> tuple[Array, Array]:
        """Whether each row's logged levels are the planned ones, and (n, dials) how far its dials
        are from the plan, in their standard deviations. An untried value agrees with no row."""
        frame, offsets = self.data.frame, [np.empty((len(planned), 0))]
        agrees = np.full(len(planned), True)
        for name in map(str, planned):
            logged, wanted = frame[name].to_numpy(), planned[name].to_numpy()
            if name not in self.dials:
                agrees &= same(logged, wanted)
                continue
            is_level = np.isin(logged, self.chosen[name]) | np.isin(wanted, self.chosen[name])
            is_near = ~is_level & self._is_tried(name, wanted)
            agrees &= same(logged, wanted) | is_near
            offsets.append(self.basis.scaled(name, logged) - self.basis.scaled(name, wanted))
        return agrees, np.column_stack(offsets)

    def disagreement(self, first: pd.DataFrame, second: pd.DataFrame) -> float:
        """The share of rows in which two plans differ. A dial counts by how far, up to one standard
        deviation, which is about the width of a window."""
        gaps = []
        for name in self.task.actions:
            values = [plan[name].to_numpy() for plan in (first, second)]
            gap = 1.0 * ~same(*values)
            if name in self.dials:
                one, other = (self.basis.scaled(name, column.astype(float)) for column in values)
                gap = np.fmin(gap, np.abs(one - other))
            gaps.append(gap)
        return float(np.max(gaps, axis=0).mean())

    def _is_tried(self, name: str, values: Array) -> Array:
        """Inside a stretch of logged values, or so close that its end may be mere chance."""
        scaled = self.basis.scaled
        gaps = scaled(name, values) - scaled(name, self.dials[name].nearest(values))
        return np.asarray(np.abs(gaps) < _NEAR)


def same(first: Array, second: Array) -> Array:
    """Equal up to rounding error, where two blanks are equal too."""
    if first.dtype.kind == second.dtype.kind == "f":
        return np.isclose(first, second, rtol=1e-9, atol=0, equal_nan=True)
    codes = pd.factorize(np.concatenate([first, second], dtype=object))[0]
    return np.asarray(codes[: len(first)] == codes[len(first) :])


def _reaching(task: Task, altered: tuple[str, ...]) -> set[str]:
    """What bears on the objective other than through these actions."""
    names = task.objective.names
    return ancestors(task.dag(altered), names, cut=altered) | set(names)


def adjustment(task: Task, altered: tuple[str, ...]) -> list[str]:
    """The context and the actions' causes, less those that act only through these actions."""
    reaching = _reaching(task, altered)
    return [n for n in (*task.context, *task.adjustment_set(altered)) if n in reaching]


def intermediates(task: Task, altered: tuple[str, ...]) -> list[str]:
    """Effects of one of these actions that confound another."""
    return [name for name in task.intermediates(altered) if name in _reaching(task, altered)]
