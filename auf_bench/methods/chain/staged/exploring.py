"""A policy that spreads simulated episodes over the states in which values may be needed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.decide.search import Optimum, search
from auf_bench.decide.selection import select
from auf_bench.methods.chain.staged.choice import QUICK, chosen, feasible_set, situations
from auf_bench.methods.chain.staged.dynamics import Dynamics
from auf_bench.methods.chain.staged.states import States, stage_count
from auf_bench.numerics.scales import stretched, unstretched
from auf_bench.problem.feasible import Domain, Limit

_IDLE_SHARE, _GREEDY_SHARE = 0.3, 0.6  # of the episodes have such stages at all
_SPARE_POINTS = 4  # of a restriction's own, for where a random point is not allowed


@dataclass(frozen=True)
class Explorer:
    """Chooses at random. Each episode has its own chances of three exceptions.

    With `steadiness` it repeats its `habits`, since a goal may need the same push in every round.
    With `idleness` it leaves a stage alone. With `greed` it plays a round as if that were the
    last, since the mean of many random rounds hardly ever comes near a narrow goal.
    """

    dynamics: Dynamics
    habits: dict[str, Array]
    steadiness: Array
    idleness: Array
    greed: Array
    rng: np.random.Generator

    @classmethod
    def of(cls, dynamics: Dynamics, n: int, rng: np.random.Generator) -> "Explorer":
        names = [name for name in dynamics.history.order if name in dynamics.task.actions]
        idleness = 1.5 * rng.random(n) * (rng.random(n) < _IDLE_SHARE)
        greed = np.sqrt(rng.random(n)) * (rng.random(n) < _GREEDY_SHARE)
        habits = {name: rng.random(n) for name in names}
        return cls(dynamics, habits, rng.random(n), idleness, greed, rng)

    def actions(self, states: States, limit: Limit | None) -> pd.DataFrame:
        stay = np.where(self._happens(self.idleness), np.inf, -np.inf)
        actions = select(search(self, feasible_set(self.dynamics, states, limit)), stay).actions
        if states.stage == len(states.task.stages) and states.number < stage_count(states.task):
            greedy = np.flatnonzero(self._happens(self.greed))
            for rows, situation in situations(self.dynamics, states.take(greedy)):
                actions.iloc[greedy[rows]] = chosen(situation, None, limit, QUICK)[0]
        return actions

    def best(self, domain: Domain) -> Optimum:
        """As a scorer: a random allowed point, of random merit."""
        (n, k), free = domain.low.shape, domain.option.free
        habits = np.reshape([self.habits[name] for name in free], (k, n)).T
        unit = np.where(self._happens(self.steadiness)[:, None], habits, self.rng.random((n, k)))
        unit = (1.1 * unit - 0.05).clip(0, 1)  # some land on the bounds, as best actions do
        widths = np.array([self.dynamics.history.widths.get(name, 0.0) for name in free])
        between = stretched(domain.low, widths) * (1 - unit) + stretched(domain.high, widths) * unit
        points, is_allowed = unstretched(between, widths)[:, None], np.full((n, 1), True)
        if domain.restriction:
            starts = domain.restriction.starts
            spare = starts[:, self.rng.permutation(starts.shape[1])[:_SPARE_POINTS]]
            points, is_allowed = domain.restriction(np.arange(n), np.hstack([points, spare]))
        pick = np.arange(n), is_allowed.argmax(axis=1)
        merit = np.where(is_allowed[pick], self.rng.random(n), -np.inf)
        return Optimum(points[pick], merit[:, None])

    def _happens(self, chances: Array) -> Array:
        return self.rng.random(len(chances)) < chances
