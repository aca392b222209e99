"""Scoring actions on the true mechanisms, with the same noise for every rival."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auf_bench.arrays import Array, Values
from auf_bench.benchmarks.benchmark import Benchmark
from auf_bench.models.forward import forward, needed
from auf_bench.problem.choices import by_altered_set
from auf_bench.problem.graph import descendants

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
        known = {name: _raw(contexts[name])[:, None, None] for name in task.context}
        dag = {name: mechanism.parents for name, mechanism in benchmark.mechanisms.items()}
        affected = descendants(dag, task.actions)
        relevant = needed(benchmark.mechanisms, task.outcomes, known)
        upstream = {name: m for name, m in relevant.items() if name not in affected}
        settled = {n: np.atleast_3d(v) for n, v in forward(upstream, known, noise).items()}
        settled |= {
            n: _raw(pd.Series(v))[:, None, None] for n, v in task.baseline(contexts).items()
        }
        return cls(benchmark, len(contexts), uniforms.shape[-1], settled, noise)

    def simulate(self, rows: Array, actions: Values) -> dict[str, Array]:
        """The outcomes (len(rows), K, D) of contexts `rows` under actions (len(rows), K)."""
        outcomes = self.benchmark.task.outcomes
        known = {name: v if len(v) == 1 else v[rows] for name, v in self.settled.items()}
        known |= {name: values[..., None] for name, values in actions.items()}
        pending = needed(self.benchmark.mechanisms, outcomes, known)
        noise = {
            n: z if z.shape[1] == 1 else z[:, rows] for n, z in self.noise.items() if n in pending
        }
        values = forward(pending, known, noise)
        shape = (len(rows), _candidates(actions), self.n_draws)
        return {name: np.broadcast_to(values[name], shape) for name in outcomes}

    def blocks(self, rows: Array, actions: Values) -> Iterator[dict[str, Array]]:
        """`simulate`, a few contexts at a time."""
        size = max(1, _BLOCK_POINTS // (_candidates(actions) * self.n_draws))
        for start in range(0, len(rows), size):
            part = slice(start, start + size)
            yield self.simulate(rows[part], {name: v[part] for name, v in actions.items()})

    def success(self, rows: Array, actions: Values) -> Array:
        """(len(rows), K): the objective's mean over the draws."""
        value = self.benchmark.task.objective.value
        return np.concatenate([value(y).mean(axis=-1) for y in self.blocks(rows, actions)])

    def score(self, actions: pd.DataFrame) -> Array:
        """(C,): the success of a table of actions, in which a missing value is left alone."""
        success = np.empty(self.n_contexts)
        for altered, rows in by_altered_set(self.benchmark.task, actions):
            values = {name: _raw(actions[name].iloc[rows])[:, None] for name in altered}
            success[rows] = self.success(rows, values)[:, 0]
        return success


def _candidates(actions: Values) -> int:
    return max((values.shape[1] for values in actions.values()), default=1)


def _raw(column: "pd.Series") -> Array:
    column = column.infer_objects()
    return column.to_numpy(dtype=float if pd.api.types.is_numeric_dtype(column) else str)
