"""A thrifty search over `cme`'s parameters, given a noisy score: screen, evolve, then race.

Rivals always meet on the same seeds, and no seed serves twice, so a lucky one cannot be fitted.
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

# Takes the stage's name, the rivals and a seed; gives each rival's success on that seed.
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

# The cloud's first and least standard deviations, as shares of each range.
_FIRST_SPREAD, _LEAST_SPREAD = 0.11, 0.025
_LAST_CENTRES = 4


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
        return cls(tuple(name for name in (*RANGES, *SWITCHES) if name not in idle))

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
        """A switch sits near its threshold, so that a cloud around it tries the other side too."""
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
        rivals = [variant for start in starts for variant in self.space.variants(start)]
        return self.race("screen", [*rivals, *map(self.space.params, spread)], 1, 3)

    def climb(self, start: Params, generations: int) -> list[Params]:
        """The finalists of an evolution strategy: its last centres, and their average."""

        def objective(points: Array) -> Array:
            rivals = [self.space.params(point) for point in points[0]]
            return self.score("evolve", rivals, next(self.seeds))[None]

        identity = np.eye(len(self.space.names))[None]
        centres, cloud = [self.space.point(start)[None]], _FIRST_SPREAD**2 * identity
        for _ in range(generations):
            centre, cloud = evolve(objective, centres[-1], cloud, 1, self.rng)
            # Selection on noise alone would flatten the cloud within a few generations.
            cloud = cloud + _LEAST_SPREAD**2 * identity
            centres.append(centre)
        average = np.mean(centres[len(centres) // 2 :], axis=0)
        return [self.space.params(centre[0]) for centre in (*centres[-_LAST_CENTRES:], average)]

    def race(self, stage: str, rivals: Sequence[Params], seeds: int, cut: int) -> Params:
        """Successive halving: each round keeps one rival in `cut`, and doubles the seeds."""
        rivals = list({tuple(sorted(rival.items())): rival for rival in rivals}.values())
        totals = np.zeros(len(rivals))
        while len(rivals) > 1:
            for seed in islice(self.seeds, seeds):
                totals += self.score(stage, rivals, seed)
            kept = np.argsort(-totals, kind="stable")[: math.ceil(len(rivals) / cut)]
            rivals, totals, seeds = [rivals[index] for index in kept], totals[kept], 2 * seeds
        return rivals[0]
