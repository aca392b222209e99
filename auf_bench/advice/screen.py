"""Which new rows the history cannot speak for, and why."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.problem.actions import Interval
from auf_bench.problem.task import Task

OK = "ok"

# A value is far when no row of the history is within this many standard deviations of it.
_FAR = 1.0
# A combination is far when its Mahalanobis distance is this many times the history's largest.
_FAR_TOGETHER = 2.0
_RIDGE = 1e-3


@dataclass(frozen=True)
class _Cloud:
    """The numeric context as a whole, in which related columns move together."""

    names: list[str]
    mean: Array
    whitening: Array

    def distances(self, rows: pd.DataFrame) -> Array:
        centred = rows[self.names].to_numpy(dtype=float) - self.mean
        return np.asarray(np.linalg.norm(centred @ self.whitening, axis=1))

    @classmethod
    def fit(cls, rows: pd.DataFrame, names: list[str]) -> "_Cloud":
        values = rows[names].to_numpy(dtype=float)
        variances, axes = np.linalg.eigh(np.corrcoef(values, rowvar=False))
        whitening = axes / np.sqrt(variances + _RIDGE) / values.std(axis=0)[:, None]
        return cls(names, values.mean(axis=0), whitening)


class Screen:
    """What the history covers of the context and of the actions."""

    def __init__(self, task: Task, rows: pd.DataFrame) -> None:
        self.task = task
        numeric = [
            n for n in task.variables if n not in task.categorical and rows[n].dtype == float
        ]
        self._values = {name: np.unique(rows[name]) for name in numeric if name in task.context}
        self._scales = {name: float(rows[name].std()) for name in self._values}
        self._levels = {n: rows[n].unique() for n in task.context if n not in numeric}
        self.ranges = {
            name: (float(rows[name].min()), float(rows[name].max()))
            for name in numeric
            if name in task.actions
        }
        varied = [name for name, values in self._values.items() if len(values) > 1]
        self._cloud = _Cloud.fit(rows, varied) if len(varied) > 1 else None
        self._reach = self._cloud.distances(rows).max() if self._cloud else np.inf

    def reasons(self, contexts: pd.DataFrame, unseen: Mapping[str, Array]) -> Array:
        """For each row, the first reason not to serve it, or OK."""
        reasons = np.full(len(contexts), OK, dtype=object)
        with np.errstate(over="ignore", invalid="ignore"):
            for rows, reason in reversed([*self._unknown(contexts, unseen), *self._far(contexts)]):
                reasons[rows] = reason
        served = np.flatnonzero(reasons == OK)
        for rows, reason in reversed(list(self._unbounded(contexts.iloc[served]))):
            reasons[served[rows]] = reason
        return reasons

    def doubts(self, actions: pd.DataFrame) -> Array:
        """OK, or which of a row's actions the method has set to a value never tried."""
        doubts = np.full(len(actions), OK, dtype=object)
        for name, (low, high) in self.ranges.items():
            slack, values = 1e-6 * (high - low), actions[name].to_numpy(dtype=float)
            outside = (values < low - slack) | (values > high + slack)
            doubts[outside] = f"the chosen {name} is outside the history ({low:g} to {high:g})"
        return doubts

    def _unknown(
        self, contexts: pd.DataFrame, unseen: Mapping[str, Array]
    ) -> Iterator[tuple[Array, str]]:
        for name in self.task.context:
            blank = contexts[name].isna().to_numpy()
            if name in self._levels:
                new = ~blank & ~contexts[name].isin(self._levels[name]).to_numpy()
                yield new | unseen.get(name, False), f"{name} is a category not in the history"
            yield blank, f"{name} is blank"

    def _far(self, contexts: pd.DataFrame) -> Iterator[tuple[Array, str]]:
        for name, past in self._values.items():
            values, low, high = contexts[name].to_numpy(dtype=float), past[0], past[-1]
            after = np.searchsorted(past, values).clip(0, len(past) - 1)
            gap = np.minimum(abs(values - past[after]), abs(values - past[(after - 1).clip(0)]))
            span = f"{low:g} to {high:g}" if high > low else f"always {low:g}"
            far = gap > max(_FAR * self._scales[name], 1e-12 * abs(high))
            yield (
                far & ((values < low) | (values > high)),
                f"{name} is far outside the history ({span})",
            )
            yield far, f"{name} is far from every value in the history"
            hundredth = (values < min(1, low / 5)) & (low <= 100 * values) & (100 * values <= high)
            yield (
                hundredth & (low >= 1),
                f"{name} looks like a fraction, unlike the history ({span})",
            )
        if self._cloud is not None:
            far = self._cloud.distances(contexts) > _FAR_TOGETHER * self._reach
            yield far, "this combination of values is far outside the history"

    def _unbounded(self, contexts: pd.DataFrame) -> Iterator[tuple[Array, str]]:
        values = {name: contexts[name].to_numpy() for name in self.task.context}
        for name, action in self.task.actions.items():
            if isinstance(action, Interval):
                low, high = action.limits(values, len(contexts))
                least, most = self.ranges[name]
                yield ~(np.isfinite(low) & np.isfinite(high)), f"the bounds of {name} are undefined"
                yield low > high, f"the min of {name} is above its max"
                outside = (low > most) | (high < least)
                yield (
                    outside,
                    f"the bounds of {name} are outside the history ({least:g} to {most:g})",
                )
