"""The oracle: the best allowed choice on the true mechanisms, leaving things alone included."""

import numpy as np
import pandas as pd

from auf_bench.arrays import Array, Values
from auf_bench.benchmarks.benchmark import Benchmark
from auf_bench.benchmarks.worlds import Worlds
from auf_bench.decide.search import SimulatedScorer, search
from auf_bench.decide.selection import select
from auf_bench.numerics.batching import blocks
from auf_bench.numerics.evolution import Effort
from auf_bench.numerics.scales import log_width
from auf_bench.numerics.sobol import even_uniforms
from auf_bench.problem.actions import LEAVE_ALONE, Option
from auf_bench.problem.feasible import FeasibleSet
from auf_bench.problem.objective import Means

_PAST_ROWS = 256  # which show whether an action spans orders of magnitude
CONTEXTS_PER_SEARCH = 256  # bounds the oracle's memory
_DRAWS = (64, 256, 2048, 8192)


def best_actions(
    benchmark: Benchmark, contexts: pd.DataFrame, rng: np.random.Generator
) -> tuple[pd.DataFrame, Array]:
    """The oracle's actions for each context, and their merit on the oracle's own noise."""
    task, scorer = benchmark.task, _Truth(benchmark, contexts, rng)
    feasible = FeasibleSet(task, contexts, task.options)
    alone = scorer.means(LEAVE_ALONE, _DRAWS[-1], np.arange(len(contexts)), {})
    stay = np.where(feasible.may_stay, task.objective.merit(*alone)[:, 0], -np.inf)
    return select(search(scorer, feasible), stay)[:2]


def lacks_plan(benchmark: Benchmark, contexts: pd.DataFrame, actions: pd.DataFrame) -> Array:
    """Which contexts are left alone where that is not on offer, and the oracle finds what is."""
    task, rng = benchmark.task, np.random.default_rng(0)
    may_stay = FeasibleSet(task, contexts, task.options).may_stay
    lacks: Array = actions.isna().to_numpy().all(axis=1) & ~may_stay
    rows = np.flatnonzero(lacks)
    for part in blocks(len(rows), 1, CONTEXTS_PER_SEARCH):
        best, _ = best_actions(benchmark, contexts.iloc[rows[part]], rng)
        lacks[rows[part]] = best.notna().any(axis=1)
    return lacks


class _Truth(SimulatedScorer):
    draws = _DRAWS

    def __init__(
        self, benchmark: Benchmark, contexts: pd.DataFrame, rng: np.random.Generator
    ) -> None:
        uniforms = even_uniforms(_DRAWS[-1], benchmark.noise_size, rng).T[:, None]
        self.worlds = {n: Worlds.of(benchmark, contexts, uniforms[..., :n]) for n in _DRAWS}
        self.objective, self.rng = benchmark.task.objective, rng
        self.past = benchmark.sample(_PAST_ROWS, np.random.default_rng(0))

    def log_width(self, action: str) -> float:
        return log_width(self.past[action].to_numpy(dtype=float))

    def effort(self, k: int) -> tuple[Effort, np.random.Generator]:
        several = Effort(512, 4, min(5 * k - 2, 14), min(4 * k, 10))
        return Effort(96, 2, 3, 4) if k == 1 else several, self.rng

    def means(self, option: Option, draws: int, rows: Array, free: Values) -> Means:
        """While searching, ties go to the nearer misses, so that plateaus have a slope."""
        fixed = {name: np.full((len(rows), 1), level) for name, level in option.fixed.items()}
        sides, parts = self.objective.goal.constraints, []
        for values, means in self.worlds[draws].blocks(rows, {**free, **fixed}):
            few = {n: np.atleast_3d(values[n])[..., : _DRAWS[0]] for n in self.objective.goal.names}
            miss = sum(np.maximum(-side.margin(few), 0).mean(axis=-1) for side in sides)
            penalty = np.log1p(np.nan_to_num(miss, nan=1e30)) * 1e-2 / draws * (draws < _DRAWS[-1])
            parts.append(means._replace(chance=means.chance - penalty))
        return Means(*map(np.concatenate, zip(*parts, strict=True)))
