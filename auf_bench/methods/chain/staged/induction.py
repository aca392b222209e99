"""Backward induction on simulated episodes, which learns the value functions once.

1. Episodes are played at random. From the last stage back, each of their states gets its best
   choice given the next stage's values, and the results are regressed on the states.
2. More episodes are played by the policy that this gives. From the last stage back, the choices of
   both sets are valued and regressed again.

The second pass is exact where the policy goes, and takes no maximum. So the regressions' errors,
which a maximum seeks out, do not add up over the stages into a promise.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.decide.search import Optimum, search
from auf_bench.decide.selection import select
from auf_bench.methods.chain.staged.choice import (
    ByStage,
    chosen,
    feasible_set,
    precision_at,
    situations,
    valued,
)
from auf_bench.methods.chain.staged.dynamics import Dynamics
from auf_bench.methods.chain.staged.lookahead import Later, standardised
from auf_bench.methods.chain.staged.states import (
    States,
    features,
    relevant,
    stage_count,
    total_names,
)
from auf_bench.methods.chain.staged.values import ValueFunction
from auf_bench.numerics.scales import stretched, unstretched
from auf_bench.numerics.seeds import rng_for
from auf_bench.problem.choices import left_alone
from auf_bench.problem.feasible import Domain, Limit

_STATES, _FEWEST_EPISODES, _MOST_EPISODES = 8192, 1024, 2048  # in each pass
_IDLE_SHARE = 0.3  # of the random episodes leave some stages alone


@dataclass(frozen=True)
class Induction:
    """`limits` has an entry for each stage of one round."""

    dynamics: Dynamics
    limits: Sequence[Limit] | None

    def values(self) -> tuple[ByStage, ByStage]:
        """What follows each stage if the policy goes on, and if nothing more is altered."""
        count, going_on, idle = stage_count(self.dynamics.task), ByStage(), ByStage()
        if count == 1:
            return going_on, idle
        n = int(np.clip(_STATES // (count - 1), _FEWEST_EPISODES, _MOST_EPISODES))
        explorer = _Explorer.of(self.dynamics, n, self._rng("explore"))
        explored, best = self._played(n, partial(self._explore, explorer), "random")[0], {}
        for number in range(count, 1, -1):
            best[number], prospects = self._choose(explored[number], going_on)
            going_on[number - 1] = self._regressed(explored[number], prospects)
        played, taken = self._played(n, lambda states: self._choose(states, going_on)[0], "planned")
        for number in range(count, 1, -1):
            states = explored[number].joined(played[number])
            actions = pd.concat([best[number], taken[number]], ignore_index=True)
            alone = left_alone(self.dynamics.task.at(states.stage), len(states))
            for values, table in ((going_on, actions), (idle, alone)):
                prospects = valued(self.dynamics, states, table, values, precision_at(states))
                values[number - 1] = self._regressed(states, prospects)
        return going_on, idle

    def _played(
        self, n: int, policy: Callable[[States], pd.DataFrame], name: str
    ) -> tuple[dict[int, States], dict[int, pd.DataFrame]]:
        """Each stage's states and actions in n episodes, which open as past rows did."""
        task, data, rng = self.dynamics.task, self.dynamics.history.data, self._rng(name)
        rows = rng.choice(len(data), n, p=data.weights / data.weights.sum())
        table = data.frame.iloc[rows][list(task.context)].reset_index(drop=True)
        states = {1: States(task, 1, table.assign(**dict.fromkeys(total_names(task), 0.0)))}
        actions = {1: policy(states[1])}
        for number in range(2, stage_count(task) + 1):
            tables = (
                situation.advanced(actions[number - 1].iloc[rows], rng).set_axis(rows)
                for rows, situation in situations(self.dynamics, states[number - 1])
            )
            states[number] = States(task, number, pd.concat(tables).sort_index())
            actions[number] = policy(states[number])
        return states, actions

    def _explore(self, explorer: "_Explorer", states: States) -> pd.DataFrame:
        feasible = feasible_set(self.dynamics, states, self._limit(states))
        stays = explorer.rng.random(len(states)) < explorer.idleness
        return select(search(explorer, feasible), np.where(stays, np.inf, -np.inf)).actions

    def _choose(self, states: States, values: ByStage) -> tuple[pd.DataFrame, Array]:
        (first, copies), limit = states.distinct(), self._limit(states)
        choice = chosen(self.dynamics, states.take(first), values, limit, precision_at(states))
        return choice.actions.iloc[copies].reset_index(drop=True), choice.prospects[copies]

    def _regressed(self, states: States, prospects: Array) -> Later:
        names = relevant(self.dynamics, states.stage)
        columns = features(self.dynamics, names, standardised(self.dynamics, states.table))
        rng = self._rng("values", states.number, len(states))
        return Later(names, ValueFunction.fit(columns, prospects, rng))

    def _limit(self, states: States) -> Limit | None:
        return self.limits[states.stage - 1] if self.limits else None

    def _rng(self, *names: str | int) -> np.random.Generator:
        return rng_for(self.dynamics.network.seed, *names)


@dataclass(frozen=True)
class _Explorer:
    """A scorer that chooses at random. Each episode keeps more or less closely to a `habit` for
    each action, since a goal may need the same push in every round."""

    dynamics: Dynamics
    habits: dict[str, Array]
    steadiness: Array
    idleness: Array
    rng: np.random.Generator

    @classmethod
    def of(cls, dynamics: Dynamics, n: int, rng: np.random.Generator) -> "_Explorer":
        names = [name for name in dynamics.history.order if name in dynamics.task.actions]
        idleness = (1.5 * rng.random(n)) * (rng.random(n) < _IDLE_SHARE)
        return cls(dynamics, {name: rng.random(n) for name in names}, rng.random(n), idleness, rng)

    def best(self, domain: Domain) -> Optimum:
        (n, k), free = domain.low.shape, domain.option.free
        habits = np.reshape([self.habits[name] for name in free], (k, n)).T
        is_steady = self.rng.random(n) < self.steadiness
        unit = np.where(is_steady[:, None], habits, self.rng.random((n, k)))
        # Some land on the bounds, where the best action so often is.
        unit = (1.1 * unit - 0.05).clip(0, 1)
        widths = np.array([self.dynamics.history.widths.get(name, 0.0) for name in free])
        between = stretched(domain.low, widths) * (1 - unit) + stretched(domain.high, widths) * unit
        points, is_allowed = unstretched(between, widths)[:, None], np.full((n, 1), True)
        if domain.restriction:
            starts = domain.restriction.starts
            tried = np.hstack([points, starts[:, self.rng.permutation(starts.shape[1])[:4]]])
            points, is_allowed = domain.restriction(np.arange(n), tried)
        pick = np.arange(n), is_allowed.argmax(axis=1)
        merit = np.where(is_allowed[pick], self.rng.random(n), -np.inf)
        return Optimum(points[pick], merit[:, None])
