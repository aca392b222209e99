"""One step of backward induction: what a stage's actions lead to, given the next stage's values.

    Q(state, action) = E[V(next state) | state, action set]

The mean is over the belief about unseen causes, and over the noise of all that the next stage
sees. Without a V, as after the last stage, the objective is judged on the rounds so far.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from auf_bench.arrays import Array, Values
from auf_bench.methods.chain.staged.belief import Belief, take
from auf_bench.methods.chain.staged.dynamics import Branch, Dynamics, Layout, Pass
from auf_bench.methods.chain.staged.ending import Ending
from auf_bench.methods.chain.staged.states import (
    States,
    features,
    set_name,
    shown,
    total_name,
    total_names,
)
from auf_bench.methods.chain.staged.values import FUNCTIONS, ValueFunction
from auf_bench.methods.chain.units import raw_name
from auf_bench.numerics.batching import blocks
from auf_bench.problem.choices import by_altered_set, with_baselines
from auf_bench.problem.task import Task

_BLOCK_POINTS, _LEVERAGE_DRAWS = 32_768, 8
_FEWER, _LEAST_DRAWS = 16, 8  # deviations share their noise, so each needs fewer draws


@dataclass(frozen=True)
class Later:
    """The next stage's value function, the variables that it takes, and its standard errors."""

    names: tuple[str, ...]
    value: ValueFunction
    error: Array


def standardised(dynamics: Dynamics, table: pd.DataFrame | Values) -> dict[str, Array]:
    """Each column with the axes (episode, candidate, draw); a variable also in standard units."""
    names = [str(name) for name in table]
    variables = [name for name in names if name in dynamics.history.table]
    keys = {name: raw_name(name) if name in variables else name for name in names}
    plain = {key: np.asarray(table[name])[:, None, None] for name, key in keys.items()}
    return plain | dynamics.history.known(table, variables)


@dataclass(frozen=True)
class Situation:
    """Episodes at one stage in which the same earlier actions, `were_set`, were set."""

    dynamics: Dynamics
    states: States
    were_set: tuple[str, ...]
    _beliefs: dict[int, dict[str, Array]] = field(default_factory=dict)
    _routes: dict[object, tuple[str, ...]] = field(default_factory=dict)

    @cached_property
    def part(self) -> Task:
        """This stage as a task of its own."""
        return self.dynamics.task.at(self.states.stage)

    @cached_property
    def known(self) -> dict[str, Array]:
        unseen = set(self.dynamics.task.done(self.states.stage)) - {*self.part.context}
        table = self.states.table.drop(columns=list(unseen.difference(self.were_set)))
        return standardised(self.dynamics, table)

    @cached_property
    def belief(self) -> Belief:
        evidence = set(self.part.context) - {*self.dynamics.task.context, *self.were_set}
        return Belief.of(self.dynamics, self.known, evidence, len(self.states))

    def means(
        self,
        rows: Array,
        actions: Values,
        later: Later | None,
        draws: int,
        by_function: bool = False,
    ) -> Array:
        """(3, rows, K): the chance, and the quantity and cost from here on.

        `actions` (rows or 1, K or 1, 1) are those that are set. With `by_function`, the draws from
        the posterior take the place of the K candidates.
        """
        layout = (FUNCTIONS, 1) if by_function else (1, draws if self.dynamics.caution else 1)
        k = max([layout[0], *(values.shape[1] for values in actions.values())])
        found, given = np.zeros((3, len(rows), k)), self._given(draws)
        for part in blocks(len(rows), k * draws, _BLOCK_POINTS):
            known = take(given, rows[part]) | take(actions, part)
            weight = self.belief.reweighted(known, layout) if by_function else np.ones((1, 1, 1))
            for index, values in self._terms(_Step(self, known, draws, layout), weight, later):
                found[index, part] += values.mean(axis=2)
        return found

    def estimates(self, actions: pd.DataFrame, later: Later | None, draws: int) -> Array:
        """(rows, 3): `means` under a row of `actions` for each episode in their index."""
        found = np.empty((len(actions), 3))
        for places, rows, values in self._cases(actions):
            found[places] = self.means(rows, values, later, draws)[..., 0].T
        return found

    def deviations(self, actions: pd.DataFrame, later: Later | None, draws: int) -> Array:
        """(rows, FUNCTIONS, 3): how those `estimates` move under each draw of the mechanisms."""
        found, fewer = np.empty((len(actions), FUNCTIONS, 3)), max(draws // _FEWER, _LEAST_DRAWS)
        for places, rows, values in self._cases(actions):
            found[places] = self.means(rows, values, later, fewer, True).transpose(1, 2, 0)
        return np.asarray(found - found.mean(axis=1, keepdims=True))

    def leverages(self, actions: pd.DataFrame) -> Iterator[tuple[str, Array, Array]]:
        """For each variable up to the next stage, and some rows: how far out its parents lie."""
        dynamics, task, stage = self.dynamics, self.dynamics.task, self.states.stage
        targets = task.seen(stage + 1) if stage < len(task.stages) else task.objective.names
        for _, rows, values in self._cases(actions):
            known = take(self._given(_LEVERAGE_DRAWS), rows) | values
            route = self.route(frozenset(targets), known)
            (walk,) = dynamics.passes((route,), _LEVERAGE_DRAWS, (1, 1), 0)
            drawn, shape = replace(walk, split=()).drawn(known), (len(rows), 1, _LEVERAGE_DRAWS)
            for name in filter(dynamics.network.conditionals.get, route):
                leverage = dynamics.network.conditionals[name].leverage(drawn, shape)
                yield name, rows, np.median(leverage, axis=(1, 2))

    def is_uncharted(self, actions: pd.DataFrame, later: Later) -> Array:
        """Where most next states lie beyond those that `later` was learnt from."""
        shares = np.zeros(len(actions))
        for _, rows, values in self._cases(actions):
            known = take(self._given(_LEVERAGE_DRAWS), rows) | values
            step = _Step(self, known, _LEVERAGE_DRAWS, (1, 1))
            for columns, mass in step.next_states(later, np.ones((len(rows), 1, 1))):
                shares[rows] += (mass * later.value.is_beyond(columns)).mean(axis=(1, 2))
        return shares > 0.5

    def advanced(self, actions: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        """The table of a random next state for each episode."""
        dynamics, task, tables = self.dynamics, self.dynamics.task, []
        stage, given = self.states.stage, self.known | self.belief.sampled(rng)
        following = stage % len(task.stages) + 1
        names, extras = (
            shown(task, following),
            [*map(set_name, task.done(following)), *total_names(task)],
        )
        for _, rows, values in self._cases(actions):
            known, n = take(given, rows) | values, len(rows)
            if following > 1:
                drawn = self.next_stage(
                    known, dynamics.sampled(task.seen(following), known, n, rng)
                )
            else:
                drawn = dynamics.sampled([*task.lags.values(), *task.goal.names], known, n, rng)
                drawn = dynamics.sampled(task.context, self.next_round(drawn), n, rng)
            columns = dynamics.raw(drawn, filter(drawn.__contains__, names))
            columns |= {name: drawn[name] for name in extras}
            flat = {name: np.broadcast_to(v, (n, 1, 1)).ravel() for name, v in columns.items()}
            tables.append(pd.DataFrame(flat, index=rows))
        return pd.concat(tables).sort_index().reindex(columns=[*names, *extras])

    def next_stage(self, known: Values, values: Values) -> dict[str, Array]:
        """What the next stage of this round is shown of `values`, of which `known` were given."""
        task, stage = self.dynamics.task, self.states.stage
        flags = {set_name(n): np.full((1, 1, 1), n in known) for n in self.part.actions}
        were_set = [*self.were_set, *filter(known.__contains__, self.part.actions)]
        names = [*task.seen(stage + 1), *were_set]
        keys = [*names, *map(raw_name, names), *map(set_name, task.done(stage)), *total_names(task)]
        return {key: values[key] for key in keys if key in values} | flags

    def next_round(self, values: Values) -> dict[str, Array]:
        """The lags and the totals with which the next round opens."""
        task, opening = self.dynamics.task, dict[str, Array]()
        for lag, source in self.dynamics.lags.items():
            for key, old in ((lag, source), (raw_name(lag), raw_name(source))):
                opening |= {key: values[old]} if old in values else {}
        for name, last in self.dynamics.raw(values, task.goal.names).items():
            opening[total_name(name)] = values[total_name(name)] + last
        return opening

    def route(self, targets: frozenset[str], known: Values) -> tuple[str, ...]:
        if (key := (targets, frozenset(known))) not in self._routes:
            self._routes[key] = self.dynamics.route(targets, known)
        return self._routes[key]

    def _given(self, draws: int) -> dict[str, Array]:
        if draws not in self._beliefs:
            self._beliefs[draws] = self.known | self.belief.drawn(draws)
        return self._beliefs[draws]

    def _cases(self, actions: pd.DataFrame) -> Iterator[tuple[Array, Array, dict[str, Array]]]:
        """For each set of actions that is intervened on: its places in `actions`, its episodes,
        and its values."""
        rows = actions.index.to_numpy()
        actions = with_baselines(self.part, self.states.contexts.iloc[rows], actions)
        for altered, places in by_altered_set(self.part, actions):
            values = standardised(self.dynamics, actions.iloc[places][list(altered)])
            yield places, rows[places], values

    def _terms(
        self, step: "_Step", weight: Array, later: Later | None
    ) -> Iterator[tuple[int, Array]]:
        """Weighted draws, whose means add up to the three parts of `means`."""
        task, objective = self.dynamics.task, self.dynamics.task.objective
        ends_round, share = self.states.stage == len(task.stages), 1 / (task.rounds or 1)
        if charged := self.part.charged([name for name in self.part.actions if name in step.known]):
            for raw, mass in step.raw(objective.cost_names(charged), weight):
                yield 2, mass * objective.cost(charged, raw) * share
        if ends_round and objective.has_quantity:
            for raw, mass in step.raw(set(objective.quantity_names), weight):
                yield 1, mass * objective.quantity(raw) * share
        if later is None:
            yield from ((0, chance) for chance in step.goal(weight))
            return
        for columns, mass in step.next_states(later, weight):
            means = later.value(columns, by_function=step.layout[0] > 1)
            yield from ((index, mass * mean) for index, mean in enumerate(means) if mean.any())


@dataclass(frozen=True)
class _Step:
    """Passes from `known`, which holds what was seen, draws from the belief, and the actions."""

    situation: Situation
    known: Values
    draws: int
    layout: Layout

    def raw(self, names: set[str], weight: Array) -> Iterator[Branch]:
        for values, mass in self._passes(self._route(names))[0].branches(self.known, weight):
            yield self.situation.dynamics.raw(values, names), mass

    def goal(self, weight: Array) -> Iterator[Array]:
        dynamics, rounds = self.situation.dynamics, self.situation.states.round
        ending = Ending(dynamics, rounds, self._route(set(dynamics.task.goal.names)))
        (walk,), unused = self._passes(ending.route), ending.only_weighed
        noise = {name: values for name, values in walk.noise.items() if name not in unused}
        walk = Pass(walk.steps, noise, set(walk.split) - unused)
        for values, mass in walk.branches(self.known, weight, ending.window):
            yield mass * ending.rest(values)

    def next_states(self, later: Later, weight: Array) -> Iterator[tuple[list[Array], Array]]:
        """The features of the next states, with their weights."""
        dynamics, stage = self.situation.dynamics, self.situation.states.stage
        onwards = self._next_stage if stage < len(dynamics.task.stages) else self._next_round
        for values, mass in onwards(later.names, weight):
            yield features(dynamics, later.names, values), mass

    def _next_stage(self, names: tuple[str, ...], weight: Array) -> Iterator[Branch]:
        situation = self.situation
        seen = set(names).intersection(situation.dynamics.task.seen(situation.states.stage + 1))
        for values, mass in self._passes(self._route(seen))[0].branches(self.known, weight):
            yield situation.next_stage(self.known, values), mass

    def _next_round(self, names: tuple[str, ...], weight: Array) -> Iterator[Branch]:
        dynamics, task = self.situation.dynamics, self.situation.dynamics.task
        opening = self.situation.route(frozenset(names), {})
        used = {*names, *(parent for name in opening for parent in dynamics.steps()[name].parents)}
        closing = {*task.goal.names, *(x for lag, x in dynamics.lags.items() if lag in used)}
        first, second = self._passes(self._route(closing), opening)
        for values, mass in first.branches(self.known, weight):
            yield from second.branches(self.situation.next_round(values), mass)

    def _route(self, targets: set[str]) -> tuple[str, ...]:
        return self.situation.route(frozenset(targets), self.known)

    def _passes(self, *routes: tuple[str, ...]) -> list[Pass]:
        number = self.situation.states.number
        return self.situation.dynamics.passes(routes, self.draws, self.layout, number)
