"""What the readings so far say about their unseen causes: a posterior, as weighted particles.

    p(unseen | seen, set) ∝ Π p(v | parents of v), over all v but the actions that were set

So an action that was set is no evidence, and one that was left alone and then seen is. The unseen
causes are drawn from their mechanisms, and weighted by the likelihood of the readings. Where that
leaves few effective draws, they are moved towards the readings by sequential Monte Carlo.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from auf_bench.arrays import Array, Values
from auf_bench.methods.chain.conditionals.conditional import Sampler
from auf_bench.methods.chain.staged.dynamics import Dynamics, Layout, Pass
from auf_bench.numerics.batching import blocks
from auf_bench.numerics.particles import effective_size, systematic, tempered
from auf_bench.numerics.seeds import rng_for

_PARTICLES, _MOVED = 512, 128
_FEWEST_EFFECTIVE = 40  # evenly spread ones, which are about as good as _MOVED random ones
_HALF_WIDTH = 0.005  # in standard deviations: a density is the chance of lying this near
_BLOCK_POINTS = 65_536


@dataclass(frozen=True)
class _Near:
    """The window around a value, which is the value alone where that is an atom."""

    value: Array
    atoms: tuple[float, ...]

    def admits(self, value: float) -> Array:
        return np.asarray(self.value == value)

    def limits(self) -> tuple[Array, Array]:
        half = np.where(np.isin(self.value, self.atoms), 0, _HALF_WIDTH)
        return self.value - half, self.value + half


def _log_likelihood(
    dynamics: Dynamics, names: Iterable[str], values: Values, layout: Layout = (1, 1)
) -> Array:
    """Σ log p(v | parents of v) over `names`, up to a constant."""
    total = np.zeros((1, 1, 1))
    for name in names:
        sampler = dynamics.steps(layout)[name]
        assert isinstance(sampler, Sampler)
        near = _Near(values[name], sampler.conditional.atoms)
        total = total + np.log(sampler.given(values).within(near).mass + 1e-300)
    return total


def take(values: Values, rows: Array | slice) -> dict[str, Array]:
    """Some episodes of arrays whose first axis is the episode's, or has length 1."""
    return {name: array if len(array) == 1 else array[rows] for name, array in values.items()}


@dataclass(frozen=True)
class Belief:
    """`particles` (n, 1, P) holds the unseen causes of the `readings`, and `weights` (n, P) sum
    to 1. Without such causes there are no particles."""

    dynamics: Dynamics
    readings: tuple[str, ...]
    particles: dict[str, Array]
    weights: Array

    @classmethod
    def of(cls, dynamics: Dynamics, known: Values, evidence: Collection[str], n: int) -> "Belief":
        """`evidence` are those of the `known` that followed their own mechanisms."""
        steps, conditionals = dynamics.steps(), dynamics.network.conditionals
        routes = {e: dynamics.route(steps[e].parents, known) for e in steps if e in evidence}
        readings = tuple(name for name, route in routes.items() if conditionals.keys() & route)
        if not readings:
            return cls(dynamics, (), {}, np.ones((n, 1)))
        route = dynamics.route((p for name in readings for p in steps[name].parents), known)
        particles = {name: np.empty((n, 1, _PARTICLES), dtype=np.float32) for name in route}
        weights = np.empty((n, _PARTICLES))
        for part in blocks(n, _PARTICLES, _BLOCK_POINTS):
            count = part.stop - part.start
            values, weights[part] = _filtered(dynamics, route, readings, take(known, part), count)
            for name, array in particles.items():
                array[part] = values[name]
        # In the order of the last cause, evenly spaced picks are evenly spread in it.
        last = [name for name in route if name in conditionals][-1]
        order = np.argsort(particles[last], axis=2, kind="stable")
        particles = {name: np.take_along_axis(v, order, axis=2) for name, v in particles.items()}
        return cls(dynamics, readings, particles, np.take_along_axis(weights, order[:, 0], axis=1))

    def drawn(self, draws: int) -> dict[str, Array]:
        """(n, 1, draws) of equal weight. A continuous cause keeps the mean of all particles."""
        picks, found = systematic(self.weights, draws)[:, None], {}
        for name, values in self.particles.items():
            found[name] = np.take_along_axis(values, picks, axis=2)
            conditional = self.dynamics.network.conditionals.get(name)
            if not (conditional and conditional.gates):
                mean = (values * self.weights[:, None]).sum(axis=2, keepdims=True)
                found[name] += mean - found[name].mean(axis=2, keepdims=True)
        return found

    def sampled(self, rng: np.random.Generator) -> dict[str, Array]:
        """(n, 1, 1): one random draw."""
        picks = systematic(self.weights, 1, rng.random((len(self.weights), 1)))[:, None]
        return {name: np.take_along_axis(v, picks, axis=2) for name, v in self.particles.items()}

    def reweighted(self, values: Values, layout: Layout) -> Array:
        """The weights, of mean 1, that make `drawn` values a posterior under other mechanisms."""
        names = [*self.readings, *filter(self.dynamics.network.conditionals.get, self.particles)]
        if not names:
            return np.ones((1, 1, 1))
        own, usual = (_log_likelihood(self.dynamics, names, values, at) for at in (layout, (1, 1)))
        return np.asarray(softmax(own - usual, axis=2) * usual.shape[2])


def _filtered(
    dynamics: Dynamics, route: tuple[str, ...], readings: tuple[str, ...], known: Values, n: int
) -> tuple[dict[str, Array], Array]:
    """The values along `route` (n, 1, P), and their weights (n, P)."""
    steps, conditionals = {n: dynamics.steps()[n] for n in route}, dynamics.network.conditionals
    # The dimensions of each cause's noise. One that is no mixture needs only one number.
    noisy = [name for name in route if name in conditionals]
    mixed = [
        name for name in noisy if conditionals[name].continuous and conditionals[name].parts > 1
    ]
    places = {n: [i, len(noisy) + mixed.index(n) if n in mixed else i] for i, n in enumerate(noisy)}

    def simulated(rows: Array, uniforms: Array) -> tuple[dict[str, Array], Array]:
        """For uniforms (rows or 1, dimensions, P)."""
        by_dimension = np.moveaxis(uniforms, 1, 0)[:, :, None]
        noise = {name: by_dimension[place] for name, place in places.items()}
        values = Pass(steps, noise).drawn(take(known, rows))
        shape = (len(rows), 1, uniforms.shape[2])
        logs = np.broadcast_to(_log_likelihood(dynamics, readings, values), shape)[:, 0]
        return {name: np.broadcast_to(values[name], shape) for name in route}, logs

    def prior(count: int) -> Array:
        return dynamics.uniforms(count, len(noisy) + len(mixed), 0)[None]

    values, logs = simulated(np.arange(n), prior(_PARTICLES))
    values, weights = {name: array.copy() for name, array in values.items()}, softmax(logs, axis=1)
    if len(few := np.flatnonzero(effective_size(weights) < _FEWEST_EFFECTIVE)):
        scores = tempered(
            lambda rows, scores: simulated(few[rows], ndtr(scores))[1],
            ndtri(prior(_MOVED)).repeat(len(few), axis=0),
            rng_for(dynamics.network.seed, "belief"),
        )
        weights[few] = 1 / _PARTICLES
        for name, moved in simulated(few, ndtr(scores))[0].items():
            values[name][few] = moved.repeat(_PARTICLES // _MOVED, axis=2)
    return values, weights
