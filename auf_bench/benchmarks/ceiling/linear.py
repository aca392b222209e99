"""The optimum over rounds of a linear system with additive noise.

Whatever was done before, the mean outcome is c + ε / R, where ε is the last round's own noise and c
is fixed once that round's actions are. So no policy beats the best c. One that always steers onto
it is optimal, and this is checked on trial episodes.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from auf_bench.arrays import Array
from auf_bench.benchmarks.benchmark import Benchmark
from auf_bench.benchmarks.ceiling.exploring import explore
from auf_bench.benchmarks.ceiling.smoothing import smooth_chance
from auf_bench.errors import InputError
from auf_bench.models.forward import forward
from auf_bench.models.steering import LinearRounds, steer
from auf_bench.numerics.sobol import even_uniforms
from auf_bench.problem.actions import Interval
from auf_bench.problem.decisions import Decisions
from auf_bench.problem.rounds import in_round, round_view
from auf_bench.problem.syntax import lag_source
from auf_bench.problem.task import Task

_DRAWS, _PROBES, _TRIALS = 2**16, 256, 2000
_ON_TARGET = 1e-3  # in standard deviations of the last round's noise
_TOLERANCE = 0.001  # of the chance that may be lost, for the plan still to count as optimal


@dataclass(frozen=True)
class Steering:
    """`system` reads the goal's variables in `units`, in which their sum should reach `total`."""

    task: Task
    names: list[str]
    system: LinearRounds
    units: Array
    total: Array
    is_exact = True

    @classmethod
    def if_optimal(cls, benchmark: Benchmark, rng: np.random.Generator) -> "Steering | None":
        task, names = benchmark.task, list(benchmark.mechanisms)
        if not _is_plain(benchmark) or not task.rounds:
            return None
        noise = benchmark.split_noise(even_uniforms(_DRAWS, benchmark.noise_size, rng).T)
        past = benchmark.cases(_PROBES, rng)
        if (found := _coefficients(benchmark, noise, past, rng)) is None:
            return None
        start = past[list(task.goal.names)].to_numpy().mean(axis=0)
        left, alone = (_last_noise(benchmark, noise, s) / task.rounds for s in (task.actions, ()))
        (target, bound), rival = (
            _best_centre(task, left, start),
            _best_centre(task, alone, start)[1],
        )
        units = np.where(left.std(axis=1) > 0, left.std(axis=1), 1) * task.rounds
        readout = np.eye(len(names))[[names.index(n) for n in task.goal.names]] / units[:, None]
        policy = cls(
            task, names, LinearRounds(*found, readout), units, task.rounds * target / units
        )
        seen, _ = explore(benchmark, _TRIALS, rng, policy, 0.0)[-1]
        missed = float(np.mean(policy._plan(task.rounds, seen)[1] > _ON_TARGET**2))
        return policy if bound > 0 and max(missed, rival - bound) <= _TOLERANCE else None

    def decide_stage(self, stage: int, seen: pd.DataFrame, done: pd.DataFrame) -> Decisions:
        columns = [in_round(name, stage) for name in self.task.allowed_sets[0]]
        return Decisions(pd.DataFrame(self._plan(stage, seen)[0], columns=columns))

    def _plan(self, number: int, seen: pd.DataFrame) -> tuple[Array, Array]:
        task, now = self.task, round_view(self.task, number, seen)
        places = ([self.names.index(n) for n in of] for of in (task.context, task.allowed_sets[0]))
        ahead = self.system.forecast(next(places), next(places), (task.rounds or 1) - number + 1)
        gaps = self.total - ahead.offset - now[list(task.context)].to_numpy(float) @ ahead.seen.T
        for before in range(1, number):
            gaps -= (
                seen[[in_round(name, before) for name in task.goal.names]].to_numpy() / self.units
            )
        return steer(ahead.effects, gaps, task.box(task.allowed_sets[0], now))


def _is_plain(benchmark: Benchmark) -> bool:
    """Whether each round sets the same continuous actions once, for the chance alone."""
    task = benchmark.task
    kinds = [isinstance(action, Interval) and not action.step for action in task.actions.values()]
    return (
        all(kinds)
        and task.allowed_sets == (tuple(task.actions),)
        and task.objective.is_chance
        and not (task.later or task.constraints or task.categorical)
        and all(texts is None for texts in benchmark.texts.values())
        and not any(lag_source(name) for name in task.goal.names)
    )


def _coefficients(
    benchmark: Benchmark, noise: dict[str, Array], past: pd.DataFrame, rng: np.random.Generator
) -> tuple[Array, Array, Array] | None:
    """Slopes, lags and intercepts, if each equation is a line plus noise wherever it is probed."""
    names, task = list(benchmark.mechanisms), benchmark.task
    slopes, lags, intercepts = *np.zeros((2, len(names), len(names))), np.zeros(len(names))
    sizes = {name: np.abs(past[name]).max() or 1.0 if name in past else 1.0 for name in names}
    reach = np.geomspace(0.01, 1000, _PROBES)
    probes = {name: sizes[name] * reach * rng.uniform(-1, 1, _PROBES) for name in names}
    for row, (name, equation) in enumerate(benchmark.mechanisms.items()):
        if name in task.lags:
            lags[row, names.index(task.lags[name])] = 1
            continue
        zero, own = dict.fromkeys(equation.parents, np.zeros(())), noise[name][:, :_PROBES]
        try:
            for parent in equation.parents:
                step = equation(zero | {parent: np.array(sizes[parent])}, own) - equation(zero, own)
                slopes[row, names.index(parent)] = np.mean(step) / sizes[parent]
            line = equation(zero, own) + slopes[row] @ np.array(list(probes.values()))
            if not np.allclose(equation(probes, own), line, rtol=1e-7, atol=1e-7 * sizes[name]):
                return None
        except InputError:  # a probe is outside what the equation allows
            return None
        intercepts[row] = np.mean(equation(zero, noise[name]))
    return slopes, lags, intercepts


def _last_noise(benchmark: Benchmark, noise: dict[str, Array], altered: Iterable[str]) -> Array:
    """(goal's variables, draws): what a round adds to them once its context is known."""
    known = dict.fromkeys([*benchmark.task.context, *altered], np.zeros(_DRAWS))
    values = forward(benchmark.mechanisms, known, noise)
    drawn = np.array([np.broadcast_to(values[n], _DRAWS) for n in benchmark.task.goal.names])
    return np.asarray(drawn - drawn.mean(axis=1, keepdims=True))


def _best_centre(task: Task, noise: Array, start: Array) -> tuple[Array, float]:
    """The c with the highest chance of the goal for c + noise, and that chance."""

    def loss(centre: Array) -> float:
        values = dict(zip(task.goal.names, centre[:, None] + noise, strict=True))
        return -float(smooth_chance(task.goal, values))

    simplex = start + np.vstack([np.zeros(len(start)), np.diag(noise.std(axis=1) + 1e-3)])
    options = {"initial_simplex": simplex, "xatol": 1e-3 * noise.std() + 1e-12, "fatol": 1e-6}
    found = minimize(loss, start, method="Nelder-Mead", options=options)
    return found.x, -found.fun
