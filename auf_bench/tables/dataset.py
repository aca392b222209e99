"""Rows as evidence: their blanks, their weights, which of them share their luck, and when."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.problem.task import Task

FOLDS = 3
# From this many rows on, one fold tells as much as all folds do in a table a third as long.
_ROWS_FOR_ONE_FOLD = 10_000


@dataclass(frozen=True)
class Dataset:
    """`frame` has a column per variable. The arrays have an entry per row.

    A blank is NaN until it is imputed. `recorded` then still tells which values were seen.
    """

    frame: pd.DataFrame
    weights: Array  # how much evidence a row is; 1 for one independent case
    groups: Array | None = None  # rows of one number share their luck
    time: Array | None = None
    recorded: pd.DataFrame | None = None
    origin: Array | None = None  # each row's position in the table that it was read from

    @classmethod
    def of(cls, task: Task, rows: pd.DataFrame) -> "Dataset":
        """Complete rows, with the task's groups, time and weights where they are columns."""
        keys, data = task.recording, cls(rows[list(task.variables)], np.ones(len(rows)))
        if keys.group and set(keys.group) <= set(rows) - set(task.context):
            data = replace(data, groups=rows.groupby(list(keys.group)).ngroup().to_numpy())
        if keys.time in rows:
            data = replace(data, time=rows[keys.time].to_numpy(dtype=float))
        if keys.weight in rows:
            data = replace(data, weights=kish(rows[keys.weight].to_numpy(dtype=float)))
        return data.take(np.flatnonzero(data.weights > 0)).shuffled()

    def __len__(self) -> int:
        return len(self.frame)

    def take(self, rows: Array) -> "Dataset":
        return Dataset(
            self.frame.iloc[rows].reset_index(drop=True),
            self.weights[rows],
            None if self.groups is None else self.groups[rows],
            None if self.time is None else self.time[rows],
            None if self.recorded is None else self.recorded.iloc[rows].reset_index(drop=True),
            None if self.origin is None else self.origin[rows],
        )

    def shuffled(self) -> "Dataset":
        """The rows in an order that looks random, yet follows from their values alone.

        They are sorted by their ranks, and then permuted in a fixed way. Columns take their turn
        by the shape of their distribution, so names, units and column order change nothing.
        """
        columns = sorted((_ranked(column) for _, column in self.frame.items()), key=lambda c: c[0])
        others = [v for v in (self.groups, self.time, self.weights) if v is not None and np.ptp(v)]
        order = np.lexsort([*others, *(ranks for _, ranks in columns)])
        return self.take(order[np.random.default_rng(0).permutation(len(self))])

    @cached_property
    def folds(self) -> Array:
        """Each row's fold. A group stays whole, and with `time` a fold is a stretch of it."""
        units = np.arange(len(self)) if self.groups is None else pd.factorize(self.groups)[0]
        if units.max() + 1 < FOLDS:
            units = np.arange(len(self))
        if self.time is None:
            return np.asarray(units % FOLDS)
        when = np.bincount(units, self.time) / np.bincount(units)
        return np.asarray(np.argsort(np.argsort(-when, kind="stable"))[units] * FOLDS // len(when))

    @property
    def tested(self) -> int:
        """How many folds are held out in turn. One cannot speak for all times or groups."""
        is_plain = self.time is None and self.groups is None
        return 1 if is_plain and len(self) >= _ROWS_FOR_ONE_FOLD else FOLDS

    def has(self, names: Iterable[str]) -> Array:
        """The rows in which all of these were recorded, and not imputed."""
        if self.recorded is None:
            return np.full(len(self), True)
        return (
            self.recorded[[name for name in names if name in self.recorded]].all(axis=1).to_numpy()
        )

    def as_recorded(self) -> pd.DataFrame:
        """The rows with their blanks, in place of what was imputed."""
        if self.recorded is None:
            return self.frame
        return self.frame.where(self.recorded.reindex(columns=self.frame.columns, fill_value=True))

    def decided(self, task: Task) -> Array:
        """The rows of which it is known whether they met the goal."""
        return self.has(() if task.recording.blank_outcome == "miss" else task.outcomes)

    def complete(self) -> pd.DataFrame:
        """What a method's `fit` is given: each row about as often as its weight calls for."""
        marks = (np.arange(len(self)) + 0.5) * self.weights.mean()
        rows = np.searchsorted(np.cumsum(self.weights), marks)
        return self.take(rows).frame


def kish(weights: Array) -> Array:
    """Weights scaled to add up to Kish's effective number of rows, (Σw)² / Σw²."""
    shares = weights / weights.max(initial=0)
    return np.asarray(shares * shares.sum() / (shares @ shares))


def _ranked(column: "pd.Series") -> tuple[list[float], Array]:
    """A signature of a column's distribution, and its ranks, with -1 for a blank."""
    ranks, levels = pd.factorize(column, sort=True)
    middle = 0.0
    if pd.api.types.is_numeric_dtype(levels) and len(levels) > 2:
        values = levels.to_numpy(dtype=float)
        middle = round((values.mean() - values[0]) / (values[-1] - values[0]), 6)
    return [len(levels), middle, int(ranks.sum())], ranks
