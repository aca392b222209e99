"""`cme-chain` as a scorer: the simulated chance of success in a batch of contexts."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from auf_bench.arrays import Array, Values
from auf_bench.decide.search import SimulatedScorer
from auf_bench.methods.chain.history import History, standardise
from auf_bench.methods.chain.simulation import MOST_DRAWS, Simulation
from auf_bench.numerics.evolution import Effort
from auf_bench.numerics.seeds import rng_for
from auf_bench.problem.actions import Option


@dataclass(frozen=True)
class ChainScorer(SimulatedScorer):
    """`simulation` gives that of an altered set, by number of draws."""

    history: History
    known: Values
    simulation: Callable[[tuple[str, ...], int], Simulation]
    seed: int

    draws = (16, 32, 128, MOST_DRAWS)

    def effort(self, k: int) -> tuple[Effort, np.random.Generator]:
        several = Effort(min(64 * k, 256), 3, min(3 * k, 14), min(3 * k, 12))
        return Effort(24, 2, 2, 3) if k == 1 else several, rng_for(self.seed, "search")

    def value(self, option: Option, draws: int, rows: Array, free: Values) -> Array:
        encoding = self.history.encoding
        actions = {n: np.full((len(rows), 1), code) for n, code in encoding.fixed(option).items()}
        values = {name: column[rows] for name, column in self.known.items()}
        for name, raw in {**actions, **free}.items():
            values[name] = standardise(encoding.columns[name], raw)[..., None]
        altered = tuple(name for name in self.history.task.actions if name in option.altered)
        return self.simulation(altered, draws).chance(values, len(rows))
