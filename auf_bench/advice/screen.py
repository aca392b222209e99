"""Which new rows the history cannot speak for, and why."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auf_bench.advice.support.support import relevant_context
from auf_bench.arrays import Array
from auf_bench.problem.actions import Interval
from auf_bench.problem.constraints.conflicts import dead_ends
from auf_bench.problem.constraints.faults import faults
from auf_bench.problem.decisions import OK
from auf_bench.problem.task import Task

# A value is far when no row of the history is within this many standard deviations of it.
_FAR = 1.0
# A combination is far when its Mahalanobis distance is this many times the history's largest.
_FAR_TOGETHER = 2.0
# A value inside the range is in a gap when no row is within this share of the range of it, and the
# history is long enough that chance would leave no such hole.
_GAP, _ROWS_FOR_GAPS = 0.15, 200
# Times may lie beyond the history by these shares of its span: without a doubt, and at all.
_SOON, _LATEST = 0.25, 2.0
_PROBE_ROWS = 16  # past cases whose actions and outcomes are tried in a new context's expressions
_RIDGE = 1e-3  # added to each variance, so that columns which repeat each other have a distance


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

    def __init__(
        self, task: Task, rows: pd.DataFrame, times: Collection[str], fills_blanks: bool
    ) -> None:
        """`times` are the context variables that move on, such as dates."""
        self.task, self.times, self._n_rows = task, times, len(rows)
        self._probes = rows.iloc[:_PROBE_ROWS]
        self._relevant = relevant_context(task)
        self._needed = (
            {p for rule in task.formulas for p in rule.parents}
            if fills_blanks
            else set(task.context)
        )
        numeric = [
            n for n in task.variables if n not in task.categorical and rows[n].dtype == float
        ]
        self._values = {name: np.unique(rows[name]) for name in numeric if name in task.context}
        self._scales = {name: float(rows[name].std()) for name in self._values}
        self._levels = {n: rows[n].unique() for n in task.context if n not in numeric}
        self._action_levels = {n: rows[n].unique() for n in task.actions if n not in numeric}
        self.ranges = {
            name: (float(rows[name].min()), float(rows[name].max()))
            for name in numeric
            if name in task.actions
        }
        varied = [
            name for name, values in self._values.items() if len(values) > 1 and name not in times
        ]
        self._cloud = _Cloud.fit(rows, varied) if len(varied) > 1 else None
        self._reach = self._cloud.distances(rows).max() if self._cloud else np.inf

    def reasons(self, contexts: pd.DataFrame, unseen: Mapping[str, Array]) -> Array:
        """For each row, the first reason not to serve it, or OK."""
        with np.errstate(over="ignore", invalid="ignore"):
            reasons = _first(
                len(contexts), [*self._unknown(contexts, unseen), *self._far(contexts)]
            )
        served = np.flatnonzero(reasons == OK)
        rest = contexts.iloc[served]
        reasons[served] = _first(len(rest), [*self._unbounded(rest), *self._undefined(rest)])
        return reasons

    def unknown(self, rows: pd.DataFrame, unseen: Mapping[str, Array]) -> Array:
        """For each row with its actions, OK or why not even a doubtful chance can be given."""
        found = list(self._unknown(rows, unseen))
        for name in self.task.actions.keys() & unseen.keys():
            found.append((unseen[name], f"{name} is a category not in the history"))
        for name, values in self.task.baseline(rows).items():
            found.append((pd.isna(values), f"the baseline of {name} is undefined"))
        return _first(len(rows), found)

    def doubts(self, contexts: pd.DataFrame) -> Array:
        """OK, or why a context that is served lies where the history says little."""
        found = []
        for name in (name for name in self._values if name in self._relevant):
            values, past = contexts[name].to_numpy(dtype=float), self._values[name]
            low, high, span = past[0], past[-1], past[-1] - past[0]
            if name in self.times:
                outside = (values < low) | (values > high + _SOON * span)
                found.append((outside, f"{name} is long after the history, or before it"))
                continue
            outside = (values < low) | (values > high)
            found.append((outside, f"{name} is outside the history ({low:g} to {high:g})"))
            if self._n_rows >= _ROWS_FOR_GAPS:
                found.append(
                    (_distances(past, values) > _GAP * span, f"{name} lies in a gap of the history")
                )
        if self._cloud is not None and set(self._cloud.names) <= set(self._relevant):
            outside = self._cloud.distances(contexts) > self._reach
            found.append((outside, "this combination of values is outside the history"))
        return _first(len(contexts), found)

    def out_of_bounds(self, rows: pd.DataFrame) -> Array:
        """OK, or the bound, step or constraint that a row's actions break."""
        return _first(len(rows), faults(self.task, rows, rows[list(self.task.actions)]))

    def refusals(self, contexts: pd.DataFrame, unseen: Mapping[str, Array]) -> Array:
        """As `reasons`, and then the constraints that leave a row no plan."""
        reasons = self.reasons(contexts, unseen)
        served = np.flatnonzero(reasons == OK)
        reasons[served] = _first(len(served), dead_ends(self.task, contexts.iloc[served]))
        return reasons

    def _unknown(
        self, contexts: pd.DataFrame, unseen: Mapping[str, Array]
    ) -> Iterator[tuple[Array, str]]:
        for name in self.task.context:
            blank = contexts[name].isna().to_numpy()
            if name in self._levels:
                new = ~blank & ~contexts[name].isin(self._levels[name]).to_numpy()
                yield new | unseen.get(name, False), f"{name} is a category not in the history"
            if name in self._needed:
                yield blank, f"{name} is blank"

    def _far(self, contexts: pd.DataFrame) -> Iterator[tuple[Array, str]]:
        for name, past in self._values.items():
            values, low, high = contexts[name].to_numpy(dtype=float), past[0], past[-1]
            if name in self.times:
                beyond = np.maximum(low - values, values - high) > _LATEST * (high - low)
                yield beyond, f"{name} is far outside the history"
                continue
            gap = _distances(past, values)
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
                yield ~(np.isfinite(low) & np.isfinite(high)), f"the bounds of {name} are undefined"
                yield low > high, f"the min of {name} is above its max"
        for name, baseline in self.task.baseline(contexts).items():
            undefined = ~np.isfinite(baseline) if baseline.dtype.kind == "f" else pd.isna(baseline)
            if name in self._action_levels:
                undefined |= ~pd.Series(baseline).isin(self._action_levels[name]).to_numpy()
            yield undefined, f"the baseline of {name} is undefined, or not in the history"

    def _undefined(self, contexts: pd.DataFrame) -> Iterator[tuple[Array, str]]:
        """A cost or a quantity that the context leaves without a value, whatever else happens, or
        that has none at the baseline."""
        objective, shape = self.task.objective, (len(contexts), len(self._probes))
        values = {str(name): column.to_numpy() for name, column in self._probes.items()}
        idle = values.copy()
        seen = {name: contexts[name].to_numpy() for name in self.task.context}
        for name, own in (seen | self.task.baseline(contexts)).items():
            if name in (*objective.quantity_names, *objective.cost_names(objective.costs)):
                idle[name] = np.where(pd.isna(own)[:, None], values[name], own[:, None])
        values |= {name: idle[name] for name in seen}
        for rule in (*objective.quantities.values(), *objective.costs.values()):
            for given, where in ((values, "in this context"), (idle, "at the baseline")):
                is_finite = np.broadcast_to(np.isfinite(rule(given)), shape)
                yield ~np.any(is_finite, 1).ravel(), f"{rule.text} is undefined {where}"


def _first(n: int, findings: Iterable[tuple[Array, str]]) -> Array:
    """For each of n rows, the first finding that holds for it, or OK."""
    reasons = np.full(n, OK, dtype=object)
    for rows, reason in reversed(list(findings)):
        reasons[rows] = reason
    return reasons


def _distances(past: Array, values: Array) -> Array:
    """From each value to the nearest of the sorted `past`."""
    after = np.searchsorted(past, values).clip(0, len(past) - 1)
    return np.asarray(
        np.minimum(abs(values - past[after]), abs(values - past[(after - 1).clip(0)]))
    )
