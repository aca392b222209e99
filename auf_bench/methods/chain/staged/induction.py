"""Backward induction on simulated episodes, which learns the value functions once.

1. Episodes are explored. From the last stage back, each of their states gets its best choice
   given the next stage's values, and what that leads to is regressed on the states.
2. More episodes are played by the policy that this gives. From the last stage back, all choices
   so far are valued and regressed again, which adds states where the policy goes.

The second step is repeated. A search seeks out the errors of the values that guide it, and over the
stages those would add up to a false promise. So the last repeat changes the policy no more: its
values, from that policy's own episodes, serve only for the estimates.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.methods.chain.staged.choice import chosen, precision_at, situations
from auf_bench.methods.chain.staged.dynamics import Dynamics
from auf_bench.methods.chain.staged.exploring import Explorer
from auf_bench.methods.chain.staged.lookahead import Later, Situation
from auf_bench.methods.chain.staged.states import (
    States,
    features,
    relevant,
    stage_count,
    total_names,
)
from auf_bench.methods.chain.staged.values import ValueFunction
from auf_bench.numerics.seeds import rng_for
from auf_bench.problem.choices import left_alone
from auf_bench.problem.feasible import Limit

_EPISODES = 1024  # are explored, and about as many are played in all
_PLAYS = 3
_STATES_FOR_ERRORS = 512

ByStage = dict[int, Later]  # what follows each unrolled stage but the last


@dataclass(frozen=True)
class Horizon:
    """The values that `guide` the search, those of that policy, and those of doing nothing."""

    guide: ByStage
    going_on: ByStage
    idle: ByStage


@dataclass(frozen=True)
class _Solved:
    """Distinct states with their actions, and how many episodes reached each."""

    situation: Situation
    actions: pd.DataFrame
    counts: Array

    def points(self, names: tuple[str, ...]) -> Array:
        n, at = len(self.counts), self.situation
        columns = (np.broadcast_to(c[:, 0], (n, 1)) for c in features(at.dynamics, names, at.known))
        return np.hstack([np.empty((n, 0)), *columns])

    def means(self, later: Later | None) -> Array:
        return self.situation.estimates(self.actions, later, self._draws) if later else self._final

    def deviations(self, later: Later | None, some: slice) -> Array:
        return self.situation.deviations(self.actions[some], later, self._draws)

    def left_alone(self) -> "_Solved":
        return replace(self, actions=left_alone(self.situation.part, len(self.counts)))

    @cached_property
    def _final(self) -> Array:
        return self.situation.estimates(self.actions, None, self._draws)

    @property
    def _draws(self) -> int:
        return precision_at(self.situation.states).draws[-1]


@dataclass(frozen=True)
class Induction:
    """`limits` has an entry for each stage of one round. `run` fills the rest."""

    dynamics: Dynamics
    limits: Sequence[Limit] | None
    going_on: ByStage = field(default_factory=dict)
    solved: dict[int, list[_Solved]] = field(default_factory=dict)

    def run(self) -> Horizon:
        backwards, idle = range(stage_count(self.dynamics.task), 1, -1), ByStage()
        if not backwards:
            return Horizon({}, {}, {})
        explorer = Explorer.of(self.dynamics, _EPISODES, self._rng("explorer"))
        explored = self._played(_EPISODES, lambda s: explorer.actions(s, self._limit(s)), 0)
        for number in backwards:
            self._solve(explored[number])
            self.going_on[number - 1] = self._regressed(self.solved[number], self.going_on)
        for play in range(1, _PLAYS + 1):
            guide, known = dict(self.going_on), {k: len(old) for k, old in self.solved.items()}
            self._played(_EPISODES // _PLAYS, self._solve, play)
            for number in backwards:
                batches = self.solved[number]
                later = self._regressed(batches, self.going_on, play >= _PLAYS - 1)
                fresh = batches[known[number] :]
                self.going_on[number - 1] = _revised(guide[number - 1], later, fresh)
        for number in backwards:
            batches = [batch.left_alone() for batch in self.solved[number]]
            idle[number - 1] = self._regressed(batches, idle, True)
        return Horizon(guide, self.going_on, idle)

    def _played(
        self, n: int, policy: Callable[[States], pd.DataFrame], stream: int
    ) -> dict[int, States]:
        """Each stage's states in n episodes, which open as past rows did."""
        task, data, rng = self.dynamics.task, self.dynamics.history.data, self._rng("play", stream)
        rows = rng.choice(len(data), n, p=data.weights / data.weights.sum())
        table = data.frame.iloc[rows][list(task.context)].reset_index(drop=True)
        states = {1: States(task, 1, table.assign(**dict.fromkeys(total_names(task), 0.0)))}
        actions = policy(states[1])
        for number in range(2, stage_count(task) + 1):
            tables = (
                situation.advanced(actions.iloc[rows].reset_index(drop=True), rng).set_axis(rows)
                for rows, situation in situations(self.dynamics, states[number - 1])
            )
            states[number] = States(task, number, pd.concat(tables).sort_index())
            actions = policy(states[number])
        return states

    def _solve(self, states: States) -> pd.DataFrame:
        """The best actions, which are kept in `solved` too."""
        (first, copies), later = states.distinct(), self.going_on.get(states.number)
        counts, tables = np.bincount(copies), []
        for rows, situation in situations(self.dynamics, states.take(first)):
            actions = chosen(situation, later, self._limit(states), precision_at(states))[0]
            self.solved.setdefault(states.number, []).append(
                _Solved(situation, actions, counts[rows])
            )
            tables.append(actions.set_axis(rows))
        return pd.concat(tables).loc[copies].reset_index(drop=True)

    def _regressed(
        self, batches: Sequence[_Solved], values: ByStage, with_errors: bool = False
    ) -> Later:
        """The values of a stage's states, given the `values` of the next one's."""
        states, counts = batches[0].situation.states, np.concatenate([b.counts for b in batches])
        names = relevant(self.dynamics, states.stage)
        later, before = values.get(states.number), values.get(states.number - 1)
        points = [batch.points(names) for batch in batches]
        means = np.vstack([batch.means(later) for batch in batches])
        start = before.value if before else self._rng("values", states.number)
        value = ValueFunction.fit(np.vstack(points), means, counts, start)
        if with_errors:
            some = slice(None, None, -(-len(counts) // _STATES_FOR_ERRORS))
            deviations = np.vstack([batch.deviations(later, some) for batch in batches])
            value = value.with_deviations(np.vstack([part[some] for part in points]), deviations)
        squares = (value.at(np.vstack(points)) - means) ** 2
        return Later(names, value, np.sqrt(np.average(squares, 0, counts)))

    def _limit(self, states: States) -> Limit | None:
        return self.limits[states.stage - 1] if self.limits else None

    def _rng(self, *names: str | int) -> np.random.Generator:
        return rng_for(self.dynamics.network.seed, *names)


def _revised(before: Later, after: Later, fresh: Sequence[_Solved]) -> Later:
    """`after`, with half of what it differs by from `before` in the `fresh` states as its error.

    Those states were new to `before`, so the whole difference is about the error of that one. Half
    is taken since `after` has seen them, and since it is always averaged over many states.
    """
    points, counts = np.vstack([b.points(after.names) for b in fresh]), [b.counts for b in fresh]
    squares = (after.value.at(points) - before.value.at(points)) ** 2
    return replace(after, error=np.sqrt(np.average(squares, 0, np.concatenate(counts))) / 2)
