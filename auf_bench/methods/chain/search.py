"""`cme-chain` as a scorer: the simulated means in a batch of contexts."""

from dataclasses import dataclass

import numpy as np

from auf_bench.arrays import Array, Values
from auf_bench.decide.search import SimulatedScorer
from auf_bench.methods.chain.estimates import Estimates
from auf_bench.methods.chain.simulation import MOST_DRAWS
from auf_bench.methods.chain.units import raw_name
from auf_bench.numerics.evolution import Effort
from auf_bench.numerics.seeds import rng_for
from auf_bench.problem.actions import Option
from auf_bench.problem.objective import Means, Objective


@dataclass(frozen=True)
class ChainScorer(SimulatedScorer):
    """`known` holds the contexts and the baselines."""

    estimates: Estimates
    known: Values
    objective: Objective

    draws = (16, 32, 128, MOST_DRAWS)

    def effort(self, k: int) -> tuple[Effort, np.random.Generator]:
        several = Effort(min(64 * k, 256), 3, min(3 * k, 14), min(3 * k, 12))
        return Effort(24, 2, 2, 3) if k == 1 else several, rng_for(
            self.estimates.learner.seed, "search"
        )

    def log_width(self, action: str) -> float:
        return self.estimates.learner.history.widths.get(action, 0.0)

    def means(self, option: Option, draws: int, rows: Array, free: Values) -> Means:
        history = self.estimates.learner.history
        fixed = history.encoding.fixed(option)
        actions = {name: np.full((len(rows), 1), code) for name, code in fixed.items()}
        values = {name: column[rows] for name, column in self.known.items()}
        for name, raw in {**actions, **free}.items():
            values[name] = history.standardise(name, raw)[..., None]
        exact = {name: np.full((1, 1), level) for name, level in option.fixed.items()} | dict(free)
        values |= {raw_name(n): raw[..., None] for n, raw in exact.items() if n in history.decoders}
        altered = history.task.intervened(option.altered)
        return self.estimates.means(altered, draws, values, len(rows))
