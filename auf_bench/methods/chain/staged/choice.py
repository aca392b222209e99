"""One stage's choice: search each option, and act where that clearly beats waiting."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from auf_bench.arrays import Array, Values
from auf_bench.decide.search import SimulatedScorer, search
from auf_bench.decide.selection import select
from auf_bench.methods.chain.estimates import Outlook
from auf_bench.methods.chain.report import merit_of_staying
from auf_bench.methods.chain.staged.dynamics import Dynamics
from auf_bench.methods.chain.staged.lookahead import Later, Situation, standardised
from auf_bench.methods.chain.staged.states import States, stage_count
from auf_bench.methods.chain.staged.values import FUNCTIONS
from auf_bench.methods.chain.uncertainty import Errors
from auf_bench.methods.chain.units import raw_name
from auf_bench.numerics.evolution import Effort
from auf_bench.numerics.seeds import rng_for
from auf_bench.problem.actions import Option
from auf_bench.problem.choices import left_alone
from auf_bench.problem.feasible import FeasibleSet, Limit
from auf_bench.problem.objective import Means

_FEW_STAGES = 4  # in a longer episode, later stages make up for what a quick search misses

ByStage = dict[int, Later]  # what follows each unrolled stage but the last


class Precision(NamedTuple):
    """The draws for screening, climbing, polishing and the final merit, and a search's length."""

    draws: tuple[int, int, int, int]
    is_thorough: bool = True


FINE = Precision((16, 32, 128, 1024))
_USUAL = Precision((16, 16, 32, 256))
_QUICK = Precision((8, 8, 8, 64), False)


def precision_at(states: States) -> Precision:
    """For a stage that thousands of episodes reach."""
    count = stage_count(states.task)
    return _USUAL if count <= _FEW_STAGES or states.number == count else _QUICK


class Choice(NamedTuple):
    """A row for each episode. `is_closed` where no option is open."""

    actions: pd.DataFrame
    prospects: Array
    is_closed: Array


def situations(dynamics: Dynamics, states: States) -> Iterator[tuple[Array, Situation]]:
    for rows, were_set in states.batches():
        yield rows, Situation(dynamics, states.take(rows), were_set)


def feasible_set(dynamics: Dynamics, states: States, limit: Limit | None) -> FeasibleSet:
    """Within `limit`, or without one within each action's observed range."""
    history, part = dynamics.history, dynamics.task.at(states.stage)
    ranges = history.ranges if dynamics.caution and limit is None else {}
    return FeasibleSet(part, states.contexts, history.options(part), ranges, limit)


def outlook(dynamics: Dynamics, prospects: Array) -> Outlook:
    none, errors = np.zeros((len(prospects), 0)), {}
    for measure in dynamics.task.objective.measures:
        errors[measure] = Errors(prospects[:, 1:, Means._fields.index(measure)], none, none)
    chance, expected, cost = prospects[:, 0].T
    n_rows = np.full(len(prospects), dynamics.network.rows_per_law)
    return Outlook(Means(chance.clip(0, 1), expected, cost), errors, n_rows)


def chosen(
    dynamics: Dynamics, states: States, values: ByStage, limit: Limit | None, precision: Precision
) -> Choice:
    n, part, later = len(states), dynamics.task.at(states.stage), values.get(states.number)
    found = Choice(left_alone(part, n), np.empty((n, 1 + FUNCTIONS, 3)), np.empty(n, dtype=bool))
    for rows, situation in situations(dynamics, states):
        actions, found.prospects[rows], found.is_closed[rows] = _choice(
            situation, later, limit, precision
        )
        for name in part.actions:
            found.actions.loc[rows, name] = actions[name].to_numpy()
    return found


def valued(
    dynamics: Dynamics, states: States, actions: pd.DataFrame, values: ByStage, precision: Precision
) -> Array:
    """The prospects of each state under its row of `actions`."""
    (first, copies), later = states.distinct(actions), values.get(states.number)
    found = np.empty((len(first), 1 + FUNCTIONS, 3))
    for rows, situation in situations(dynamics, states.take(first)):
        found[rows] = situation.prospects(actions.iloc[first[rows]], later, precision.draws[-1])
    return found[copies]


def _choice(
    situation: Situation, later: Later | None, limit: Limit | None, precision: Precision
) -> Choice:
    dynamics, draws = situation.dynamics, precision.draws[-1]
    feasible = feasible_set(dynamics, situation.states, limit)
    candidates = search(_Scorer(situation, later, precision), feasible)
    actions, best, _ = select(candidates, stay=-np.inf)
    acting = situation.prospects(actions, later, draws)
    waiting = situation.prospects(left_alone(situation.part, len(actions)), later, draws)
    outlooks = outlook(dynamics, acting), outlook(dynamics, waiting)
    stay = merit_of_staying(dynamics.history, outlooks, dynamics.caution)
    actions = select(candidates, np.where(feasible.may_stay, stay, -np.inf)).actions
    acts = actions.notna().any(axis=1).to_numpy()
    return Choice(actions, np.where(acts[:, None, None], acting, waiting), np.isinf(best))


class _Scorer(SimulatedScorer):
    def __init__(self, situation: Situation, later: Later | None, precision: Precision) -> None:
        self.situation, self.later, self.precision = situation, later, precision
        self.dynamics, self.draws = situation.dynamics, precision.draws
        self.objective = self.dynamics.task.objective
        baselines = situation.part.baseline(situation.states.contexts)
        self.baselines = standardised(self.dynamics, baselines)

    def effort(self, k: int) -> tuple[Effort, np.random.Generator]:
        rng = rng_for(self.dynamics.network.seed, "search")
        thorough = Effort(min(24 * k, 128), 2, min(2 * k, 8), min(3 * k, 10))
        return thorough if self.precision.is_thorough else Effort(16 + 4 * k, 1, 2, 1), rng

    def log_width(self, action: str) -> float:
        return self.dynamics.history.widths.get(action, 0.0)

    def means(self, option: Option, draws: int, rows: Array, free: Values) -> Means:
        actions = {name: values[rows] for name, values in self.baselines.items()}
        actions |= standardised(self.dynamics, {n: np.array([v]) for n, v in option.fixed.items()})
        for name, raw in free.items():
            actions[raw_name(name)] = raw[..., None]
            actions[name] = self.dynamics.history.standardise(name, raw)[..., None]
        return Means(*self.situation.means(rows, actions, self.later, draws))
