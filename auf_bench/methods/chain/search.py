"""`cme-chain` as a scorer: the simulated means in a batch of contexts."""

from dataclasses import dataclass, replace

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

# A quantity has no bounds, so its best estimate tends to lie where the data say least. The search
# goes by the estimate less this many standard deviations.
_PESSIMISM = 1.5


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

    def aim(self, k: int) -> Objective:
        """The cheapest point that seems to suffice is one whose chance was overestimated. So the
        search aims higher by the standard error of a chance p that rests on two parameters for
        each action, √(2 k p (1 - p) / n), and by no more than a quarter of the way to 1."""
        if (p := self.objective.enough) is None or not self.estimates.caution:
            return self.objective
        n = self.estimates.learner.history.data.weights.sum()
        return replace(
            self.objective, enough=p + min(np.sqrt(2 * k * p * (1 - p) / n), (1 - p) / 4)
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
        means = self.estimates.means(altered, draws, values, len(rows))
        if not (self.objective.has_quantity and self.estimates.caution and draws < MOST_DRAWS):
            return means
        doubt = self.estimates.doubt(altered, values, means.expected.shape) * _PESSIMISM
        return means._replace(
            expected=means.expected + (-doubt if self.objective.maximize else doubt)
        )
