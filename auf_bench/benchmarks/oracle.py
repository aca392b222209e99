"""The oracle: the best allowed choice on the true mechanisms, leaving things alone included."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.benchmarks.benchmark import Benchmark
from auf_bench.benchmarks.worlds import Worlds
from auf_bench.numerics.evolution import Effort, maximise
from auf_bench.numerics.sobol import even_uniforms
from auf_bench.problem.actions import LEAVE_ALONE, Option
from auf_bench.problem.choices import action_table

# Draws for screening the box, for climbing from several starts, for polishing the best of them,
# and for comparing the options.
_SCREEN_DRAWS, _CLIMB_DRAWS, _POLISH_DRAWS, _COMPARE_DRAWS = 64, 256, 2048, 8192


def best_actions(
    benchmark: Benchmark, contexts: pd.DataFrame, rng: np.random.Generator
) -> tuple[pd.DataFrame, Array]:
    """The oracle's actions for each context, and their success on the oracle's own noise."""
    task = benchmark.task
    uniforms = even_uniforms(_COMPARE_DRAWS, benchmark.noise_size, rng).T[:, None]
    *stages, final = (
        Worlds.of(benchmark, contexts, uniforms[..., :draws])
        for draws in (_SCREEN_DRAWS, _CLIMB_DRAWS, _POLISH_DRAWS, _COMPARE_DRAWS)
    )
    options = [LEAVE_ALONE, *task.options]
    everyone = np.arange(len(contexts))
    points, scores = [], []
    for option in options:
        search = _Search(option, *task.box(option.free, contexts))
        unit = search.maximise(stages, rng)[:, None]
        points.append(search.raw(everyone, unit)[:, 0])
        scores.append(final.success(everyone, search.actions(everyone, unit))[:, 0])
    return action_table(task, options, points, np.argmax(scores, axis=0)), np.max(scores, axis=0)


@dataclass(frozen=True)
class _Search:
    """One option's boxes (C, k), searched through the unit cube."""

    option: Option
    low: Array
    high: Array

    def raw(self, rows: Array, unit: Array) -> Array:
        low, high = self.low[rows, None], self.high[rows, None]
        return np.asarray(np.clip(low + unit * (high - low), low, high))

    def actions(self, rows: Array, unit: Array) -> dict[str, Array]:
        free = dict(zip(self.option.free, np.moveaxis(self.raw(rows, unit), -1, 0), strict=True))
        return free | {n: np.full((len(rows), 1), level) for n, level in self.option.fixed.items()}

    def value(self, worlds: Worlds, rows: Array, unit: Array) -> Array:
        """Success, with ties broken by how near the misses are, so that plateaus have a slope."""
        goal = worlds.benchmark.task.goal
        values = []
        for outcomes in worlds.blocks(rows, self.actions(rows, unit)):
            few = {name: y[..., :_SCREEN_DRAWS] for name, y in outcomes.items()}
            miss = sum(np.maximum(-side.margin(few), 0).mean(axis=-1) for side in goal.constraints)
            penalty = np.log1p(np.nan_to_num(miss, nan=1e30)) * 1e-2 / worlds.n_draws
            values.append(goal.holds(outcomes).mean(axis=-1) - penalty)
        return np.concatenate(values)

    def maximise(self, stages: list[Worlds], rng: np.random.Generator) -> Array:
        """(C, k): the best point of each context's unit cube."""
        n, k = self.low.shape
        effort = (
            Effort(96, 2, 3, 4) if k == 1 else Effort(512, 4, min(5 * k - 2, 14), min(4 * k, 10))
        )
        return maximise([partial(self.value, worlds) for worlds in stages], (n, k), effort, rng)
