"""The objective's means under fitted conditionals: the g-formula, by quasi-Monte Carlo.

Outcomes are not simply drawn and counted. Each gives its exact probability of staying inside the
goal's linear sides given those before it, and is then drawn from that part alone (Genz's separation
of variables). Other conditions, and quantities, are averaged over the draws, but each atom and
component of an outcome is taken in turn, with its probability. The estimate is therefore smooth
in the actions, and precise with few draws.
"""

from collections.abc import Collection, Iterable, Iterator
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
from auf_bench.methods.chain.units import raw_name
from auf_bench.models.forward import Mechanism, forward
from auf_bench.numerics.batching import blocks
from auf_bench.numerics.seeds import rng_for
from auf_bench.numerics.sobol import even_uniforms
from auf_bench.problem.objective import Measure

MOST_DRAWS = 1024  # Sobol points, which fix a chance to about .002
_MOST_BRANCHES = 12  # combinations of the outcomes' atoms and components; the rest are drawn
_BLOCK_POINTS = 16_384  # fit in a processor's cache
_SURE = np.ones((1, 1, 1))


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
    _simulations: dict[tuple[int, int, int], "Simulation"] = field(
        default_factory=dict, compare=False
    )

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


@dataclass(frozen=True)
class _Plan:
    """Which values are drawn, which outcomes are held to the goal's sides, and which are split."""

    drawn: frozenset[str]
    limited: frozenset[str] = frozenset()
    split: frozenset[str] = frozenset()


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
        self.weights = region.weights if region else {}
        # For each side of the goal, the outcomes that enter it, in the order of evaluation.
        self.sides = [
            [
                name
                for name in self.outcomes
                if name in self.weights and self.weights[name][side].any()
            ]
            for side in range(len(region.bounds) if region else 0)
        ]
        # A side that names only levels which never occurred is met always or never.
        self.possible = not region or bool((region.matrix.any(axis=1) | (region.bounds >= 0)).all())

    def mean(self, known: Values, n: int, measure: Measure = "chance") -> Array:
        """(n, K): the measure, for known values of shape (n or 1, K or 1, 1)."""
        return np.concatenate([mean for mean, _ in self.run(known, n, measure)])

    def run(
        self, known: Values, n: int, measure: Measure = "chance"
    ) -> Iterator[tuple[Array, dict[str, Array]]]:
        """A block of contexts at a time: the measure, and the values simulated on the way."""
        k = max([self.functions[0], *(values.shape[1] for values in known.values())])
        objective, raw = self.history.task.objective, self.history.raw
        plan = self._plans[measure]
        for part, block in self._blocks(known, n, k):
            terms = []
            for values, weight in self._branches(plan, list(self.samplers), block, _SURE):
                if measure == "expected":
                    weight = weight * objective.quantity(raw(values, objective.quantity_names))
                for condition in objective.goal.conditions if measure == "chance" else ():
                    weight = weight * condition.holds(raw(values, condition.expression.parents))
                terms.append(weight.mean(axis=2))
            mean = reduce(np.add, terms) * (self.possible or measure != "chance")
            yield np.broadcast_to(mean, (part.stop - part.start, k)), values

    def cost(self, known: Values, n: int, charged: tuple[str, ...]) -> Array:
        """(n, K): the mean cost of actions, some of which follow past practice."""
        objective, costs = self.history.task.objective, []
        k = max([1, *(values.shape[1] for values in known.values())])
        for part, block in self._blocks(known, n, k):
            values = self.history.raw(self._drawn(block), objective.cost_names(charged))
            cost = (_SURE * objective.cost(charged, values)).mean(axis=2)
            costs.append(np.broadcast_to(cost, (part.stop - part.start, k)))
        return np.concatenate(costs)

    def in_history(self, names: Iterable[str], measure: Measure = "chance") -> Array:
        """Each past row's measure given its own `names`. Blocks of rows take turns at the noise,
        so that the error of so few draws does not lean one way."""
        history, means = self.history, []
        draws = self.draws if self._plans[measure].drawn & self.samplers.keys() else 1
        exact = {n: history.data.frame[n].to_numpy() for n in names if n in history.decoders}
        for turn, part in enumerate(blocks(len(history), draws, _BLOCK_POINTS)):
            start, block = turn * draws % MOST_DRAWS, copy(self)
            block.noise = {n: z[:, start : start + draws] for n, z in self.network.noise.items()}
            block.draws = draws
            known = {name: history.table[name][part, None, None] for name in names}
            known |= {raw_name(name): column[part, None, None] for name, column in exact.items()}
            means.append(block.mean(known, part.stop - part.start, measure)[:, 0])
        return np.concatenate(means)

    def leverages(self, known: Values, n: int) -> dict[str, Array]:
        """(n,) for each variable: how far out its parents typically lie; 1 is the data's edge."""
        found = {name: np.empty(n) for name in self.samplers}
        for part, block in self._blocks(known, n, 1):
            values, shape = self._drawn(block), (part.stop - part.start, 1, self.draws)
            for name, sampler in self.samplers.items():
                found[name][part] = np.median(
                    sampler.conditional.leverage(values, shape), axis=(1, 2)
                )
        return found

    def _blocks(self, known: Values, n: int, k: int) -> Iterator[tuple[slice, dict[str, Array]]]:
        for part in blocks(n, k * self.draws, _BLOCK_POINTS):
            yield part, {name: v if len(v) == 1 else v[part] for name, v in known.items()}

    def _drawn(self, known: Values) -> dict[str, Array]:
        """Values drawn with no regard to the goal."""
        plan = _Plan(self._needed(()))
        return next(self._branches(plan, list(self.samplers), known, _SURE))[0]

    def _branches(
        self, plan: _Plan, names: list[str], known: Values, weight: Array
    ) -> Iterator[tuple[dict[str, Array], Array]]:
        """The values with `names` simulated, and each draw's weight, for each branch."""
        values = dict(known)
        for place, name in enumerate(names):
            sampler, noise = self.samplers[name], self.noise[name]
            for item in sampler.conditional.inputs:
                if item.is_propensity and item.name not in values:
                    values[item.name] = self.network.propensities[item.name](values)
            if name not in values and name in plan.limited | plan.split:
                mixture = sampler.given(values)
                if name in plan.limited:
                    mixture = mixture.within(self._limits(name, values))
                if name in plan.split:
                    for value, mass in zip(mixture.parts(noise[0]), mixture.masses, strict=True):
                        branch = values | {name: value}
                        yield from self._branches(plan, names[place:], branch, weight * mass)
                    return
                weight = weight * mixture.mass
                if name in plan.drawn:
                    values[name] = mixture.draw(noise)
            steps: dict[str, Mechanism] = {
                name: sampler,
                residual_name(name): Residual(name, sampler),
            }
            wanted = {step: mechanism for step, mechanism in steps.items() if step in plan.drawn}
            values = forward(wanted, values, dict.fromkeys(wanted, noise))
        yield values, weight

    @cached_property
    def _plans(self) -> dict[Measure, _Plan]:
        objective = self.history.task.objective
        counted = [name for c in objective.goal.conditions for name in c.expression.parents]
        earlier = [name for names in self.sides for name in names[:-1]]
        limited = frozenset(self.weights)
        return {
            "chance": _Plan(self._needed([*earlier, *counted]), limited, self._split(counted)),
            "expected": _Plan(
                self._needed(objective.quantity_names), split=self._split(objective.quantity_names)
            ),
        }

    def _needed(self, names: Iterable[str]) -> frozenset[str]:
        """These, and the variables and residuals whose values something later needs."""
        needed = {*names, *(p for sampler in self.samplers.values() for p in sampler.parents)}
        needed.update(name for name in self.samplers if name not in self.outcomes)
        needed.update(name for p in self.network.propensities.values() for name in p.parents)
        return frozenset(needed | {name for name in self.outcomes if residual_name(name) in needed})

    def _split(self, names: Collection[str]) -> frozenset[str]:
        """The outcomes among these whose parts are taken in turn."""
        split, branches = set[str](), 1
        for name in (name for name in reversed(self.outcomes) if name in names):
            count = self.samplers[name].conditional.parts
            if 1 < count <= _MOST_BRANCHES / branches:
                split, branches = split | {name}, branches * count
        return frozenset(split)

    def _limits(self, name: str, values: Values) -> Limits:
        history, rooms = self.history, []
        sides = [side for side, names in enumerate(self.sides) if names[-1:] == [name]]
        for side in sides:
            assert history.region
            room = np.asarray(history.region.bounds[side])
            for other in self.sides[side][:-1]:
                weights = self.weights[other][side]
                room = room - _part(weights, values[other], bool(history.levels(other)))
            rooms.append(room)
        return Limits(list(self.weights[name][sides]), rooms, bool(history.levels(name)))
