"""A supported action in place of one that a method chose freely."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auf_bench.advice.support.support import Support
from auf_bench.arrays import Array, Values
from auf_bench.decide.search import Optimum, SimulatedScorer, search
from auf_bench.decide.selection import select
from auf_bench.numerics.evolution import Effort
from auf_bench.problem.actions import Discrete, Option
from auf_bench.problem.choices import action_table, by_altered_set
from auf_bench.problem.feasible import Domain, FeasibleSet, Limit
from auf_bench.problem.objective import Means
from auf_bench.problem.task import Task

_APART = 4.0  # the squared distance between two levels, or between acting and not
_DISTANCE_COST = 1e-3  # of the estimate, for a move of one standard deviation


def substitutes(
    support: Support,
    limit: Limit,
    contexts: pd.DataFrame,
    wanted: pd.DataFrame,
    estimate: Callable[[pd.DataFrame, pd.DataFrame], Array],
) -> pd.DataFrame:
    """The allowed actions that come closest to the method's estimate for those it `wanted`, and
    then closest to those themselves. So a method that only seeks enough is not given more."""
    feasible = FeasibleSet(support.task, contexts, support.task.options, limit=limit)
    scorer = _Substitution(support, contexts, wanted, estimate)
    return select(search(scorer, feasible), stay=-np.inf).actions


def repaired(
    task: Task, limit: Limit, contexts: pd.DataFrame, actions: pd.DataFrame
) -> pd.DataFrame:
    """Each row's continuous actions moved, with no search, onto the limit's values and the task's
    steps and constraints. A row for which that fails comes back too."""
    moved = actions.copy()
    for altered, members in by_altered_set(task, actions):
        levels = [name for name in altered if isinstance(task.actions[name], Discrete)]
        keys = [tuple(row) for row in actions[levels].to_numpy()[members]]
        for key in dict.fromkeys(keys) if len(levels) < len(altered) else ():
            option = Option(altered, dict(zip(levels, key, strict=True)))
            rows, free = members[[other == key for other in keys]], list(option.free)
            domain = FeasibleSet(task, contexts.iloc[rows], (), limit=limit).domain(option)
            assert domain.restriction is not None
            points = actions[free].to_numpy(dtype=float)[rows, None]
            moved.loc[moved.index[rows], free] = domain.restriction(np.arange(len(rows)), points)[
                0
            ][:, 0]
    return moved


@dataclass(frozen=True)
class _Substitution:
    """The candidates are the nearest allowed point, and the actions of some similar cases."""

    support: Support
    contexts: pd.DataFrame
    wanted: pd.DataFrame
    estimate: Callable[[pd.DataFrame, pd.DataFrame], Array]

    def best(self, domain: Domain) -> Optimum:
        assert domain.restriction is not None
        option, rows = domain.option, np.arange(len(self.contexts))
        nearness = _Nearness(self.support, self.wanted)
        offered = np.hstack([nearness.best(domain).points[:, None], domain.restriction.starts])
        offered = offered.clip(domain.low[:, None], domain.high[:, None])
        points, is_allowed = domain.restriction(rows, offered)
        n, count, k = points.shape
        actions = action_table(
            self.support.task, [option], [points.reshape(n * count, k)], np.zeros(n * count)
        )
        estimates = self.estimate(
            self.contexts.iloc[rows.repeat(count)].reset_index(drop=True), actions
        )
        shortfall = estimates.reshape(n, count) - self.estimate(self.contexts, self.wanted)[:, None]
        free = dict(zip(option.free, np.moveaxis(points, -1, 0), strict=True))
        closeness = nearness.means(option, 1, rows, free).chance
        merit = np.nan_to_num(np.minimum(shortfall, 0)) + _DISTANCE_COST * closeness
        merit = np.where(is_allowed, merit, -np.inf)
        return Optimum(points[rows, merit.argmax(axis=1)], merit.max(axis=1, keepdims=True))


@dataclass(frozen=True)
class _Nearness(SimulatedScorer):
    """Minus the squared distance to `wanted`, in standard deviations."""

    support: Support
    wanted: pd.DataFrame

    draws = (1, 1, 1, 1)

    def effort(self, k: int) -> tuple[Effort, np.random.Generator]:
        return Effort(32 * k, 2, 4 * k, 4 * k), np.random.default_rng(0)

    def log_width(self, action: str) -> float:
        return self.support.tried[action].width

    def means(self, option: Option, draws: int, rows: Array, free: Values) -> Means:
        total, basis = np.zeros((len(rows), 1)), self.support.basis
        for name in self.wanted.columns:
            wanted = self.wanted[name].to_numpy()[rows, None]
            if name not in option.altered:
                total = total + _APART * pd.notna(wanted)
            elif name in basis.widths:
                chosen = free[name] if name in free else np.array(option.fixed[name])
                gaps = basis.scaled(name, chosen) - basis.scaled(name, wanted)
                total = total + np.nan_to_num(gaps**2, nan=_APART)
            else:
                total = total + _APART * (wanted != option.fixed[name])
        return Means(-total)
