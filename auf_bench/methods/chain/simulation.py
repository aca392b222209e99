"""The chance of the goal under fitted conditionals: the g-formula, by quasi-Monte Carlo.

Outcomes are never simply drawn and counted. Each gives its exact probability of staying inside
the goal given those before it, and is then drawn from that part alone (Genz's separation of
variables). The estimate is therefore smooth in the actions, and precise with few draws.
"""

from collections.abc import Iterable, Iterator
from copy import copy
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
from auf_bench.methods.chain.history import History
from auf_bench.methods.chain.propensity import Propensity
from auf_bench.models.forward import Mechanism, forward
from auf_bench.numerics.batching import blocks
from auf_bench.numerics.seeds import rng_for
from auf_bench.numerics.sobol import even_uniforms

MOST_DRAWS = 1024  # Sobol points, which fix a chance to about .002
_BLOCK_POINTS = 16_384  # fit in a processor's cache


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
    propensities: dict[str, Propensity]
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
        return min(len(self.history), *(c.rows_per_law for c in self.conditionals.values()))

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
        self.network = network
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
        return np.concatenate([chance for chance, _ in self.run(known, n)])

    def run(self, known: Values, n: int) -> Iterator[tuple[Array, dict[str, Array]]]:
        """A block of contexts at a time: the chances, and the values simulated on the way."""
        k = max([self.functions[0], *(values.shape[1] for values in known.values())])
        for part, block in self._blocks(known, n, k):
            values, chance = self._run(block)
            shape = (part.stop - part.start, k)
            yield np.broadcast_to(chance.mean(axis=2) * self.possible, shape), values

    def in_history(self, names: Iterable[str]) -> Array:
        """Each past row's chance given its own `names`. Blocks of rows take turns at the noise,
        so that the error of so few draws does not lean one way."""
        history, chances = self.history, []
        draws = self.draws if self._drawn & self.samplers.keys() else 1
        for turn, part in enumerate(blocks(len(history), draws, _BLOCK_POINTS)):
            start, block = turn * draws % MOST_DRAWS, copy(self)
            block.noise = {n: z[:, start : start + draws] for n, z in self.network.noise.items()}
            block.draws = draws
            known = {name: history.table[name][part, None, None] for name in names}
            chances.append(block.chance(known, part.stop - part.start)[:, 0])
        return np.concatenate(chances)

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
            for item in sampler.conditional.inputs:
                if item.is_propensity and item.name not in values:
                    values[item.name] = self.network.propensities[item.name](values)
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
        needed.update(name for name in self.samplers if name not in self.outcomes)
        needed.update(name for p in self.network.propensities.values() for name in p.parents)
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
