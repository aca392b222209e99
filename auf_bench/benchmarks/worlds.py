"""Scoring actions on the true mechanisms, with the same noise for every rival."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auf_bench.arrays import Array, Values
from auf_bench.benchmarks.benchmark import Benchmark
from auf_bench.errors import InputError
from auf_bench.models.forward import forward, needed
from auf_bench.problem.choices import by_altered_set
from auf_bench.problem.graph import descendants
from auf_bench.problem.objective import Means
from auf_bench.problem.task import Task

# Simulated points per pass: small enough for the processor's cache, large enough for NumPy.
_BLOCK_POINTS = 32_768


@dataclass(frozen=True)
class Worlds:
    """C contexts with D draws of noise each, and all that no action can change already simulated.

    Arrays are laid out as (context, candidate action, draw), with length 1 where they are shared.
    """

    benchmark: Benchmark
    n_contexts: int
    n_draws: int
    settled: dict[str, Array]
    noise: dict[str, Array]

    @classmethod
    def draw(
        cls, benchmark: Benchmark, contexts: pd.DataFrame, draws: int, rng: np.random.Generator
    ) -> "Worlds":
        """Worlds with independent noise for each context."""
        return cls.of(benchmark, contexts, rng.random((benchmark.noise_size, len(contexts), draws)))

    @classmethod
    def of(cls, benchmark: Benchmark, contexts: pd.DataFrame, uniforms: Array) -> "Worlds":
        """Worlds from (noise_size, C, D) uniforms, or (noise_size, 1, D) shared by the contexts."""
        task = benchmark.task
        noise = benchmark.split_noise(uniforms[:, :, None, :])
        known = {name: raw(contexts[name])[:, None, None] for name in task.context}
        dag = {name: mechanism.parents for name, mechanism in benchmark.mechanisms.items()}
        affected = descendants(dag, task.actions)
        relevant = needed(benchmark.mechanisms, _targets(task, ()), known)
        upstream = {name: m for name, m in relevant.items() if name not in affected}
        settled = {n: np.atleast_3d(v) for n, v in forward(upstream, known, noise).items()}
        settled |= {n: raw(pd.Series(v))[:, None, None] for n, v in task.baseline(contexts).items()}
        return cls(benchmark, len(contexts), uniforms.shape[-1], settled, noise)

    def simulate(self, rows: Array, actions: Values) -> dict[str, Array]:
        """All that the objective names, as (len(rows), K, D), under actions (len(rows), K)."""
        values, shape = (
            self._forward(rows, actions),
            (len(rows), _candidates(actions), self.n_draws),
        )
        return {n: np.broadcast_to(values[n], shape) for n in self.benchmark.task.objective.names}

    def blocks(self, rows: Array, actions: Values) -> Iterator[tuple[Values, Means]]:
        """The simulated values and their means (contexts, K), a few contexts at a time."""
        task, k = self.benchmark.task, _candidates(actions)
        size = max(1, _BLOCK_POINTS // (k * self.n_draws))
        objective, charged = task.objective, task.charged(actions.keys())
        for start in range(0, len(rows), size):
            part = slice(start, start + size)
            values = self._forward(rows[part], {name: v[part] for name, v in actions.items()})
            cases = (
                task.goal.holds(values),
                objective.quantity(values),
                objective.cost(charged, values),
            )
            means = (np.atleast_3d(case).mean(axis=-1) for case in cases)
            yield values, Means(*(np.broadcast_to(mean, (len(rows[part]), k)) for mean in means))

    def means(self, rows: Array, actions: Values) -> Means:
        """Each part is (len(rows), K)."""
        parts = [means for _, means in self.blocks(rows, actions)]
        return Means(*map(np.concatenate, zip(*parts, strict=True)))

    def success(self, rows: Array, actions: Values) -> Array:
        return self.means(rows, actions).chance

    def judge(self, actions: pd.DataFrame) -> Means:
        """The means (C,) under a table of actions, in which a missing value is left alone."""
        found = np.empty((len(Means._fields), self.n_contexts))
        for altered, rows in by_altered_set(self.benchmark.task, actions):
            values = {name: raw(actions[name].iloc[rows])[:, None] for name in altered}
            found[:, rows] = np.array(self.means(rows, values))[..., 0]
        return finite_means(found)

    def score(self, actions: pd.DataFrame) -> Array:
        """The chance of meeting the goal alone."""
        return self.judge(actions).chance

    def _forward(self, rows: Array, actions: Values) -> dict[str, Array]:
        known = {name: v if len(v) == 1 else v[rows] for name, v in self.settled.items()}
        known |= {name: values[..., None] for name, values in actions.items()}
        pending = needed(self.benchmark.mechanisms, _targets(self.benchmark.task, actions), known)
        noise = {
            n: z if z.shape[1] == 1 else z[:, rows] for n, z in self.noise.items() if n in pending
        }
        return forward(pending, known, noise)


def finite_means(found: Array) -> Means:
    """The means from their parts (3, contexts), if they are all numbers."""
    if (faulty := ~np.isfinite(found).all(axis=0)).any():
        raise InputError(
            f"a cost, or what is maximised or minimised, is not finite in context "
            f"{faulty.argmax()}. Look for a log of a negative value, or a division by zero."
        )
    return Means(*found)


def _targets(task: Task, altered: Collection[str]) -> list[str]:
    costs = [task.objective.costs[name] for name in task.charged(altered)]
    return [*task.objective.names, *(name for cost in costs for name in cost.parents)]


def _candidates(actions: Values) -> int:
    return max((values.shape[1] for values in actions.values()), default=1)


def raw(column: "pd.Series") -> Array:
    """A column as mechanisms take it."""
    column = column.infer_objects()
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(dtype=float)
    # Asked for `str` directly, pandas cuts every text to one letter if any is missing.
    return column.to_numpy(dtype=object).astype(str)
