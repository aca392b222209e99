"""From a scorer to each option's best candidate, in every context of a batch."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from auf_bench.arrays import Array, Values
from auf_bench.numerics.evolution import Effort, maximise
from auf_bench.numerics.scales import stretched, unstretched
from auf_bench.problem.actions import Option
from auf_bench.problem.feasible import Domain, FeasibleSet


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


class Scorer(Protocol):
    """A fitted method, or the truth, in one batch of contexts."""

    def best(self, domain: Domain) -> Optimum:
        """The best point of each box, by the method's own rule and with its own gradients."""
        ...


class SimulatedScorer(ABC):
    """A scorer with values alone, which get more precise with more draws of noise."""

    draws: tuple[int, int, int, int]  # for screening, climbing, polishing and the final merit

    @abstractmethod
    def value(self, option: Option, draws: int, rows: Array, free: Values) -> Array:
        """(P, K): the value in the contexts `rows` (P,) of the continuous actions, each (P, K)."""

    @abstractmethod
    def effort(self, k: int) -> tuple[Effort, np.random.Generator]:
        """How hard to search k actions, and the source of the search's steps."""

    def log_width(self, action: str) -> float:
        """Above 0 for an action that is searched on a logarithmic scale."""
        return 0.0

    def best(self, domain: Domain) -> Optimum:
        cube = _Cube(domain, np.array([self.log_width(name) for name in domain.option.free]))
        *stages, final = (partial(self._value_at, cube, draws) for draws in self.draws)
        everyone, k = np.arange(len(domain.low)), domain.low.shape[1]
        starts = cube.units(domain.restriction.starts) if domain.restriction else None
        unit = maximise(stages, domain.low.shape, *self.effort(k), starts)[:, None]
        return Optimum(cube.points(everyone, unit)[0][:, 0], final(everyone, unit))

    def _value_at(self, cube: "_Cube", draws: int, rows: Array, unit: Array) -> Array:
        option, (points, is_allowed) = cube.domain.option, cube.points(rows, unit)
        free = dict(zip(option.free, np.moveaxis(points, -1, 0), strict=True))
        return np.where(is_allowed, self.value(option, draws, rows, free), -np.inf)


@dataclass(frozen=True)
class _Cube:
    """A domain's boxes as the unit cube, in which the search works."""

    domain: Domain
    widths: Array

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
