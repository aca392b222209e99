"""From a scorer to each option's best candidate, in every context of a batch."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from auf_bench.arrays import Array, Values
from auf_bench.numerics.evolution import Effort, maximise
from auf_bench.numerics.scales import stretched, unstretched
from auf_bench.problem.actions import Option
from auf_bench.problem.choices import action_table
from auf_bench.problem.feasible import Domain, FeasibleSet
from auf_bench.problem.objective import Means, Objective

# In units of an action's range. Eight bisections place the threshold within a 500th of it.
_SLOPE_STEP, _REACH, _BISECTIONS = 0.1, 0.25, 8


class Optimum(NamedTuple):
    """An option's best point in each of n contexts."""

    points: Array  # (n, free actions)
    merit: Array  # (n, criteria): higher is better, and a later criterion only breaks ties
    notes: Array | str = "ok"  # (n,), or one for all


@dataclass(frozen=True)
class Candidates:
    """A candidate for each of `feasible.options`. Its merit is -inf where the option is closed."""

    feasible: FeasibleSet
    found: list[Optimum]

    def tables(self) -> list[pd.DataFrame]:
        """Each option's actions, which are missing where it is closed."""
        return [
            action_table(self.feasible.task, [option], [points], -1 * np.isinf(merit[:, 0]))
            for option, (points, merit, _) in zip(self.feasible.options, self.found, strict=True)
        ]


class Scorer(Protocol):
    """A fitted method, or the truth, in one batch of contexts."""

    def best(self, domain: Domain) -> Optimum:
        """The best point of each box, by the method's own rule and with its own gradients."""
        ...


class SimulatedScorer(ABC):
    """A scorer with means alone, which get more precise with more draws of noise."""

    objective: Objective = Objective()
    draws: tuple[int, int, int, int]  # for screening, climbing, polishing and the final merit

    @abstractmethod
    def means(self, option: Option, draws: int, rows: Array, free: Values) -> Means:
        """What the continuous actions, each (P, K), lead to in the contexts `rows` (P,). The parts
        broadcast to (P, K)."""

    @abstractmethod
    def effort(self, k: int) -> tuple[Effort, np.random.Generator]:
        """How hard to search k actions, and the source of the search's steps."""

    def log_width(self, action: str) -> float:
        """Above 0 for an action that is searched on a logarithmic scale."""
        return 0.0

    def aim(self, k: int) -> Objective:
        """What a search of k actions goes by. Its result is judged by the objective itself."""
        return self.objective

    def best(self, domain: Domain) -> Optimum:
        widths = np.array([self.log_width(name) for name in domain.option.free])
        cube = _Cube(domain, widths, self.aim(len(widths)))
        stages = [partial(self._merit, cube, draws) for draws in self.draws[:-1]]
        everyone, k = np.arange(len(domain.low)), domain.low.shape[1]
        starts = cube.units(domain.restriction.starts) if domain.restriction else None
        unit = maximise(stages, domain.low.shape, *self.effort(k), starts)[:, None]
        if self.objective.enough and k:
            unit = self._onto_threshold(cube, unit)
        merit = self._merit(replace(cube, aim=self.objective), self.draws[-1], everyone, unit)
        return Optimum(cube.points(everyone, unit)[0][:, 0], merit)

    def _merit(self, cube: "_Cube", draws: int, rows: Array, unit: Array) -> Array:
        return self._judged(cube, draws, rows, unit)[0]

    def _judged(self, cube: "_Cube", draws: int, rows: Array, unit: Array) -> tuple[Array, Means]:
        """The merit (P, K), which is -inf for a point that is not allowed, and the means."""
        option, (points, is_allowed) = cube.domain.option, cube.points(rows, unit)
        free = dict(zip(option.free, np.moveaxis(points, -1, 0), strict=True))
        means = self.means(option, draws, rows, free)
        merit = np.broadcast_to(cube.aim.merit(*means), unit.shape[:2])
        return np.where(is_allowed & ~np.isnan(merit), merit, -np.inf), means

    def _onto_threshold(self, cube: "_Cube", unit: Array) -> Array:
        """Under `enough` the best point lies where the chance just suffices, and that place moves
        a little with the last draws. Bisect for it along the chance's gradient."""
        everyone, steps = np.arange(len(unit)), _SLOPE_STEP * np.eye(unit.shape[2])
        up, down = (
            self._judged(cube, self.draws[-2], everyone, (unit + step).clip(0, 1))[1].chance
            for step in (steps, -steps)
        )
        slope = np.broadcast_to(up - down, unit[:, 0].shape)[:, None]
        slope = slope * ((unit < 1) | (slope < 0)) * ((unit > 0) | (slope > 0))
        slope = slope / np.maximum(np.abs(slope).max(axis=2, keepdims=True), 1e-300)
        low, high = (np.full((len(unit), 1), end) for end in (-_REACH, _REACH))
        best, highest = unit, np.full((len(unit), 1), -np.inf)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            tried = (unit + middle[..., None] * slope).clip(0, 1)
            merit, means = self._judged(cube, self.draws[-1], everyone, tried)
            best = np.where((merit > highest)[..., None], tried, best)
            highest = np.maximum(merit, highest)
            back = np.where(np.isinf(merit), middle > 0, cube.aim.suffices(means.chance))
            low, high = np.where(back, low, middle), np.where(back, middle, high)
        return best


@dataclass(frozen=True)
class _Cube:
    """A domain's boxes as the unit cube, in which the search works."""

    domain: Domain
    widths: Array
    aim: Objective

    def points(self, rows: Array, unit: Array) -> tuple[Array, Array | bool]:
        low, high = self.domain.low[rows, None], self.domain.high[rows, None]
        between = stretched(low, self.widths) * (1 - unit) + stretched(high, self.widths) * unit
        points = np.clip(unstretched(between, self.widths), low, high)
        return self.domain.restriction(rows, points) if self.domain.restriction else (points, True)

    def units(self, points: Array) -> Array:
        ends = self.domain.low[:, None], self.domain.high[:, None], points
        low, high, points = (stretched(end, self.widths) for end in ends)
        return np.asarray(((points - low) / np.where(high > low, high - low, 1)).clip(0, 1))


def search(scorer: Scorer, feasible: FeasibleSet) -> Candidates:
    found = []
    for domain in map(feasible.domain, feasible.options):
        points, merit, notes = scorer.best(domain)
        merit = np.where(domain.is_open[:, None], merit, -np.inf)
        found.append(Optimum(np.clip(points, domain.low, domain.high), merit, notes))
    return Candidates(feasible, found)
