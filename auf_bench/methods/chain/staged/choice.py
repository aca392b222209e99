"""One stage's choice: search each option, and act where that clearly beats waiting."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from auf_bench.arrays import Array, Values
from auf_bench.decide.search import SimulatedScorer, search
from auf_bench.decide.selection import select
from auf_bench.methods.chain.estimates import Outlook
from auf_bench.methods.chain.report import least_gain
from auf_bench.methods.chain.staged.dynamics import Dynamics
from auf_bench.methods.chain.staged.lookahead import Later, Situation, standardised
from auf_bench.methods.chain.staged.states import States, stage_count
from auf_bench.methods.chain.uncertainty import Errors
from auf_bench.methods.chain.units import raw_name
from auf_bench.numerics.evolution import Effort
from auf_bench.numerics.seeds import rng_for
from auf_bench.problem.actions import Option
from auf_bench.problem.choices import left_alone
from auf_bench.problem.feasible import FeasibleSet, Limit
from auf_bench.problem.objective import Means

# Beyond these, a stage is searched quickly, and later ones make up for what that misses.
_FEW_STAGES, _FEW_ACTIONS = 4, 2
_FAR = 2.5  # an action about so many standard deviations out costs the values' standard error


class Precision(NamedTuple):
    """The draws for screening, climbing, polishing and the final merit, and a search's length."""

    draws: tuple[int, int, int, int]
    is_thorough: bool = True


FINE = Precision((16, 32, 128, 1024))
_USUAL = Precision((16, 16, 32, 256))
QUICK = Precision((8, 8, 8, 64), False)


def precision_at(states: States) -> Precision:
    """For a stage that thousands of episodes reach."""
    count, options = stage_count(states.task), states.task.at(states.stage).options
    is_small = count <= _FEW_STAGES and all(len(o.free) <= _FEW_ACTIONS for o in options)
    return _USUAL if is_small or states.number == count else QUICK


def situations(dynamics: Dynamics, states: States) -> Iterator[tuple[Array, Situation]]:
    for rows, were_set in states.batches():
        yield rows, Situation(dynamics, states.take(rows), were_set)


def feasible_set(dynamics: Dynamics, states: States, limit: Limit | None) -> FeasibleSet:
    """Within `limit`, or without one within each action's observed range."""
    history, part = dynamics.history, dynamics.task.at(states.stage)
    ranges = history.ranges if dynamics.caution and limit is None else {}
    return FeasibleSet(part, states.contexts, history.options(part), ranges, limit)


def outlook(
    situation: Situation,
    actions: pd.DataFrame,
    later: Later | None,
    precision: Precision,
    slot: int,
) -> Outlook:
    """Value functions err independently, so each of two has its own `slot` among the errors."""
    dynamics, step, n = situation.dynamics, (actions, later, precision.draws[-1]), len(actions)
    means, deviations, errors = situation.estimates(*step), situation.deviations(*step), {}
    for measure in dynamics.task.objective.measures:
        part = Means._fields.index(measure)
        regression = np.tile(np.eye(2)[slot] * (later.error[part] if later else 0.0), (n, 1))
        errors[measure] = Errors(deviations[..., part], np.empty((n, 0)), regression)
    n_rows = np.full(n, dynamics.network.rows_per_law)
    return Outlook(Means(means[:, 0].clip(0, 1), *means.T[1:]), errors, n_rows)


def chosen(
    situation: Situation, later: Later | None, limit: Limit | None, precision: Precision
) -> tuple[pd.DataFrame, Array]:
    """The actions, and where no option is open."""
    dynamics, draws = situation.dynamics, precision.draws[-1]
    objective = dynamics.task.objective
    feasible = feasible_set(dynamics, situation.states, limit)
    candidates = search(_Scorer(situation, later, precision), feasible)
    actions, best, _ = select(candidates, stay=-np.inf)
    alone = left_alone(situation.part, len(actions))
    waiting = objective.merit(*situation.estimates(alone, later, draws).T)
    # The gain's error is worked out only where it can decide.
    share, error = 1 / (dynamics.task.rounds or 1), np.zeros(len(actions))
    least, most = least_gain(dynamics.history, np.array([0, np.inf]), share)
    unclear = (best > waiting + least) & (best <= waiting + most) & dynamics.caution
    if unclear.any():
        active, passive = (situation.deviations(a[unclear], later, draws) for a in (actions, alone))
        error[unclear] = objective.benefit(*(active - passive).T[:2]).std(axis=0)
    stay = waiting + least_gain(dynamics.history, error, share)
    stay = np.where(feasible.may_stay, stay, -np.inf)
    return select(candidates, stay).actions, np.isinf(best)


class _Scorer(SimulatedScorer):
    def __init__(self, situation: Situation, later: Later | None, precision: Precision) -> None:
        self.situation, self.later, self.precision = situation, later, precision
        self.dynamics, self.draws = situation.dynamics, precision.draws
        self.objective = self.dynamics.task.objective
        baselines = situation.part.baseline(situation.states.contexts)
        self.baselines = standardised(self.dynamics, baselines)

    def effort(self, k: int) -> tuple[Effort, np.random.Generator]:
        rng = rng_for(self.dynamics.network.seed, "search")
        if self.precision.is_thorough:
            return Effort(min(24 * k, 128), 2, min(2 * k, 6), min(3 * k, 8), min(k - 1, 3)), rng
        return Effort(16 + 2 * k, 1, 0, 0, min(k + 1, 4)), rng

    def log_width(self, action: str) -> float:
        return self.dynamics.history.widths.get(action, 0.0)

    def means(self, option: Option, draws: int, rows: Array, free: Values) -> Means:
        actions = {name: values[rows] for name, values in self.baselines.items()}
        actions |= standardised(self.dynamics, {n: np.array([v]) for n, v in option.fixed.items()})
        for name, raw in free.items():
            actions[raw_name(name)] = raw[..., None]
            actions[name] = self.dynamics.history.standardise(name, raw)[..., None]
        means = self.situation.means(rows, actions, self.later, draws)
        if self.later and free and self.dynamics.caution:
            # Where later stages can make up for anything, the values are flat but for their errors,
            # which would send the search into a corner. So it is charged for going far out.
            distance = sum(actions[name][..., 0] ** 2 - 1 for name in free) / _FAR**2
            worse = self.later.error * [-1, -1 if self.objective.maximize else 1, 1]
            means = means + worse[:, None, None] * np.maximum(distance, 0)
        return Means(*means)
