"""From a scorer to each option's best candidate, in every context of a batch."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from auf_bench.arrays import Array, Values
from auf_bench.numerics.evolution import Effort, maximise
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

    def best(self, domain: Domain) -> Optimum:
        *stages, final = (partial(self._value_at, domain, draws) for draws in self.draws)
        everyone = np.arange(len(domain.low))
        unit = maximise(stages, domain.low.shape, *self.effort(domain.low.shape[1]))[:, None]
        return Optimum(domain.at(everyone, unit)[:, 0], final(everyone, unit))

    def _value_at(self, domain: Domain, draws: int, rows: Array, unit: Array) -> Array:
        free = zip(domain.option.free, np.moveaxis(domain.at(rows, unit), -1, 0), strict=True)
        return self.value(domain.option, draws, rows, dict(free))


def search(scorer: Scorer, feasible: FeasibleSet) -> Candidates:
    found = []
    for domain in map(feasible.domain, feasible.options):
        points, merit, notes = scorer.best(domain)
        merit = np.where(domain.is_open[:, None], merit, -np.inf)
        found.append(Optimum(np.clip(points, domain.low, domain.high), merit, notes))
    return Candidates(feasible, found)
