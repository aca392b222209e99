"""The chance of the goal under fitted conditionals: the g-formula, by quasi-Monte Carlo.

Outcomes are never simply drawn and counted. Each gives its exact probability of staying inside
the goal given those before it, and is then drawn from that part alone (Genz's separation of
variables). The estimate is therefore smooth in the actions, and precise with few draws.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, reduce

import numpy as np

from auf_bench.arrays import Array, Values
from auf_bench.methods.chain.conditionals.conditional import (
    NOISE_SIZE,
    Conditional,
    Residual,
    Sampler,
)
from auf_bench.methods.chain.conditionals.fitting import PILOT_ROWS
from auf_bench.methods.chain.history import History
from auf_bench.models.forward import Mechanism, forward
from auf_bench.numerics.batching import blocks
from auf_bench.numerics.seeds import rng_for
from auf_bench.numerics.sobol import even_uniforms

MOST_DRAWS = 1024
_BLOCK_POINTS = 16_384


def residual_name(outcome: str) -> str:
    return f"\0residual of {outcome}"


@dataclass(frozen=True)
class Limits:
    """The sides that an outcome is the last to enter: its part of each has to fit the `room`."""

    parts: list[Array]
    rooms: list[Array]
    categorical: bool

    def admits(self, value: float) -> Array:
        fits = [
            _part(part, np.asarray(value), self.categorical) <= room
            for part, room in zip(self.parts, self.rooms, strict=True)
        ]
        return np.asarray(reduce(np.multiply, fits, np.ones(())))

    def limits(self) -> tuple[Array | None, Array | None]:
        ends = [
            (part[0], room / part[0]) for part, room in zip(self.parts, self.rooms, strict=True)
        ]
        lows, highs = [end for w, end in ends if w < 0], [end for w, end in ends if w > 0]
        return (
            reduce(np.maximum, lows) if lows else None,
            reduce(np.minimum, highs) if highs else None,
        )


def _part(weights: Array, values: Array, categorical: bool) -> Array:
    return np.asarray(weights[values.astype(int)] if categorical else weights[0] * values)


@dataclass(frozen=True)
class Network:
    """Conditionals in the order of evaluation, for one set of altered actions."""

    history: History
    conditionals: dict[str, Conditional]
    seed: int
    _simulations: dict[tuple[int, int, int], "Simulation"] = field(default_factory=dict)

    def simulation(self, draws: int, functions: tuple[int, int]) -> "Simulation":
        """`functions` lays posterior draws along the (candidate, draw) axes; (1, 1) is the mean."""
        if (key := (draws, *functions)) not in self._simulations:
            self._simulations[key] = Simulation(self, draws, functions)
        return self._simulations[key]

    @property
    def rows_per_law(self) -> float:
        """The fewest rows that stand behind a noise law."""
        most = max(conditional.law_count for conditional in self.conditionals.values())
        return min(len(self.history), PILOT_ROWS) / most

    @cached_property
    def noise(self) -> dict[str, Array]:
        """(NOISE_SIZE, MOST_DRAWS) for each variable. The first, and best, dimensions go to the
        numbers that every variable uses."""
        names = list(self.conditionals)
        uniforms = even_uniforms(MOST_DRAWS, NOISE_SIZE * len(names), rng_for(self.seed, "noise"))
        return {name: uniforms.T[i :: len(names)] for i, name in enumerate(names)}


class Simulation:
    """A network with its noise and its posterior draws fixed."""

    def __init__(self, network: Network, draws: int, functions: tuple[int, int]) -> None:
        self.history, self.draws, self.functions = network.history, draws, functions
        self.samplers = {
            # Seeded by variable, so that rival networks share a mechanism's errors.
            name: Sampler(c, functions, rng_for(network.seed, self.history.order.index(name)))
            for name, c in network.conditionals.items()
        }
        self.noise = {name: noise[:, :draws] for name, noise in network.noise.items()}
        self.outcomes = [name for name in self.samplers if name in self.history.task.outcomes]
        region = self.history.region
        self.weights = {name: region.weights[name] for name in self.outcomes}
        # For each side of the goal, the outcomes that enter it, in the order of evaluation.
        self.sides = [
            [name for name in self.outcomes if self.weights[name][side].any()]
            for side in range(len(region.bounds))
        ]
        # A side that names only levels which never occurred is met always or never.
        self.possible = bool((region.matrix.any(axis=1) | (region.bounds >= 0)).all())

    def chance(self, known: Values, n: int) -> Array:
        """(n, K): the probability of the goal, for known values of shape (n or 1, K or 1, 1)."""
        k = max([self.functions[0], *(values.shape[1] for values in known.values())])
        chances = np.empty((n, k))
        for part, block in self._blocks(known, n, k):
            chances[part] = self._run(block)[1].mean(axis=2) * self.possible
        return chances

    def leverages(self, known: Values, n: int) -> dict[str, Array]:
        """(n,) for each variable: how far out its parents typically lie; 1 is the data's edge."""
        found = {name: np.empty(n) for name in self.samplers}
        for part, block in self._blocks(known, n, 1):
            values, shape = (
                self._run(block, is_free=True)[0],
                (part.stop - part.start, 1, self.draws),
            )
            for name, sampler in self.samplers.items():
                found[name][part] = np.median(
                    sampler.conditional.leverage(values, shape), axis=(1, 2)
                )
        return found

    def _blocks(self, known: Values, n: int, k: int) -> Iterator[tuple[slice, dict[str, Array]]]:
        for part in blocks(n, k * self.draws, _BLOCK_POINTS):
            yield part, {name: v if len(v) == 1 else v[part] for name, v in known.items()}

    def _run(self, known: Values, is_free: bool = False) -> tuple[dict[str, Array], Array]:
        """The simulated values and each draw's chance. With `is_free` the goal is ignored."""
        values, chance = dict(known), np.ones((1, 1, 1))
        for name, sampler in self.samplers.items():
            if name in self.outcomes and not is_free:
                mixture = sampler.given(values).within(self._limits(name, values))
                chance = chance * mixture.mass
                if name in self._drawn:
                    values[name] = mixture.draw(self.noise[name])
            steps: dict[str, Mechanism] = {
                name: sampler,
                residual_name(name): Residual(name, sampler),
            }
            wanted = {step: mechanism for step, mechanism in steps.items() if step in self._drawn}
            values = forward(wanted, values, dict.fromkeys(wanted, self.noise[name]))
        return values, chance

    @cached_property
    def _drawn(self) -> set[str]:
        """The variables and residuals whose values something later needs."""
        needed = {name for names in self.sides for name in names[:-1]}
        needed.update(parent for sampler in self.samplers.values() for parent in sampler.parents)
        return needed | {name for name in self.outcomes if residual_name(name) in needed}

    def _limits(self, name: str, values: Values) -> Limits:
        history, rooms = self.history, []
        sides = [side for side, names in enumerate(self.sides) if names[-1:] == [name]]
        for side in sides:
            room = np.asarray(history.region.bounds[side])
            for other in self.sides[side][:-1]:
                weights = self.weights[other][side]
                room = room - _part(weights, values[other], bool(history.levels(other)))
            rooms.append(room)
        return Limits(list(self.weights[name][sides]), rooms, bool(history.levels(name)))
