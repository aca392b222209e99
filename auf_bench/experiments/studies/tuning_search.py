"""A search over `cme`'s parameters, given a noisy score: screen, evolve, then race.

Candidates are compared on common seeds, and no seed serves twice, so none can be overfitted.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

import numpy as np

from auf_bench.arrays import Array
from auf_bench.methods.cme.method import Cme
from auf_bench.numerics.evolution import evolve
from auf_bench.numerics.sobol import even_uniforms
from auf_bench.problem.task import Task

Params = dict[str, Any]

# Takes the stage's name, the candidates and a seed; gives each one's success on that seed.
Score = Callable[[str, Sequence[Params], int], Array]

RANGES = {
    "bandwidth_x": (0.03, 32.0),
    "bandwidth_u": (0.1, 32.0),
    "bandwidth_a": (0.03, 8.0),
    "ridge_h": (1e-6, 10.0),
    "ridge_x": (1e-5, 1.0),
    "eta": (0.5, 50.0),
}
SWITCHES = {"standardize": (True, False), "adjust_for": ("graph", "paper")}
SEARCHED = (*RANGES, *SWITCHES)

# The search distribution's first and least standard deviations, as shares of each log range.
# On a bandwidth's three decades, they are factors of about 2 and 1.2.
_FIRST_SPREAD, _LEAST_SPREAD = 0.11, 0.025
_LAST_CENTRES = 4  # raced as finalists, since noise can make the last one worse than earlier ones


@dataclass(frozen=True)
class ParameterSpace:
    """The parameters that can matter on one task, each as a coordinate of the unit cube."""

    names: tuple[str, ...]

    @classmethod
    def of(cls, task: Task) -> "ParameterSpace":
        idle = set() if task.context else {"bandwidth_x"}
        if not any(task.intermediates(altered) for altered in task.allowed_sets):
            idle.add("adjust_for")
            if not any(task.adjustment_set(altered) for altered in task.allowed_sets):
                idle |= {"bandwidth_u", "ridge_x"}
        return cls(tuple(name for name in SEARCHED if name not in idle))

    def params(self, point: Array) -> Params:
        """Numbers lie on a log scale and keep two digits, so what is scored is what is printed."""
        params: Params = {}
        for name, share in zip(self.names, point, strict=True):
            if name in SWITCHES:
                params[name] = SWITCHES[name][int(share > 0.5)]
            else:
                low, high = RANGES[name]
                params[name] = float(f"{low * (high / low) ** share:.2g}")
        return params

    def point(self, params: Params) -> Array:
        """A switch sits near its threshold, so that draws around it try the other side too."""
        method, shares = Cme(**params), []
        for name in self.names:
            value = getattr(method, name)
            if name in SWITCHES:
                shares.append(0.4 if value == SWITCHES[name][0] else 0.6)
            else:
                low, high = RANGES[name]
                shares.append(0.5 if value == "auto" else math.log(value / low, high / low))
        return np.clip(shares, 0, 1)

    def variants(self, params: Params) -> list[Params]:
        """The parameters with each switch in each position."""
        names = [name for name in self.names if name in SWITCHES]
        positions = product(*(SWITCHES[name] for name in names))
        return [params | dict(zip(names, position, strict=True)) for position in positions]


@dataclass(frozen=True)
class TuningSearch:
    space: ParameterSpace
    score: Score
    seeds: Iterator[int]
    rng: np.random.Generator

    def screen(self, starts: Sequence[Params], samples: int) -> Params:
        """The best of the starts, in all their variants, and of points spread over the ranges."""
        spread = even_uniforms(samples, len(self.space.names), self.rng)
        candidates = [variant for start in starts for variant in self.space.variants(start)]
        return self.race("screen", [*candidates, *map(self.space.params, spread)], 1, 3)

    def evolve(self, start: Params, generations: int) -> list[Params]:
        """The finalists of an evolution strategy: its last centres, and their average."""

        def objective(points: Array) -> Array:
            candidates = [self.space.params(point) for point in points[0]]
            return self.score("evolve", candidates, next(self.seeds))[None]

        identity = np.eye(len(self.space.names))[None]
        centres, covariance = [self.space.point(start)[None]], _FIRST_SPREAD**2 * identity
        for _ in range(generations):
            centre, covariance = evolve(objective, centres[-1], covariance, 1, self.rng)
            # Selection on noise alone would collapse the covariance within a few generations.
            covariance = covariance + _LEAST_SPREAD**2 * identity
            centres.append(centre)
        average = np.mean(centres[len(centres) // 2 :], axis=0)
        return [self.space.params(centre[0]) for centre in (*centres[-_LAST_CENTRES:], average)]

    def race(self, stage: str, candidates: Sequence[Params], seeds: int, cut: int) -> Params:
        """Successive halving: each round keeps one candidate in `cut`, and doubles the seeds."""
        candidates = list({tuple(sorted(params.items())): params for params in candidates}.values())
        totals = np.zeros(len(candidates))
        while len(candidates) > 1:
            for seed in islice(self.seeds, seeds):
                totals += self.score(stage, candidates, seed)
            kept = np.argsort(-totals, kind="stable")[: math.ceil(len(candidates) / cut)]
            candidates, totals, seeds = [candidates[i] for i in kept], totals[kept], 2 * seeds
        return candidates[0]
