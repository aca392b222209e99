"""One variable's distribution given its parents, and drawing from it.

It is a mixture of atoms (a category's levels, or a heap such as many exact zeros) and continuous
components, mean + scale * noise. A chain of yes-or-no gates says which of them a row falls in.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.special import expit

from auf_bench.arrays import Array, Values
from auf_bench.methods.chain.conditionals.noise import NoiseLaw
from auf_bench.methods.chain.conditionals.shape import NoiseShape
from auf_bench.methods.chain.regression.inputs import Input, Warp, input_columns
from auf_bench.methods.chain.regression.surface import Surface

NOISE_SIZE = 2  # one uniform number places a value in its component; the other picks that


class Window(Protocol):
    """The values of a variable that keep the goal within reach."""

    def admits(self, value: float) -> Array: ...

    def limits(self) -> tuple[Array | None, Array | None]: ...


def component_input(count: int) -> Input:
    """With several components, mean and scale take the component as one more parent."""
    return Input("", levels=count)


@dataclass(frozen=True)
class Continuous:
    """The continuous components, on the scale of `warp` if there is one."""

    mean: Surface
    log_scale: Surface
    log_scale_range: tuple[float, float]  # a scale is not extrapolated past those that were seen
    laws: tuple[NoiseLaw, ...]
    warp: Warp | None
    support: tuple[float, float] = (-np.inf, np.inf)
    shape: NoiseShape | None = None  # for a single component, replaces its one law


@dataclass(frozen=True)
class Conditional:
    """`gates` has one entry fewer than there are atoms and components together."""

    inputs: tuple[Input, ...]
    atoms: tuple[float, ...]
    gates: tuple[Surface, ...]
    continuous: Continuous | None
    n_rows: float  # the independent rows that the noise laws were taken from

    @cached_property
    def parents(self) -> tuple[str, ...]:
        """The inputs that matter."""
        surfaces = [*self.gates]
        if self.continuous:
            surfaces += [self.continuous.mean, self.continuous.log_scale]
            surfaces += [self.continuous.shape.index] if self.continuous.shape else []
        owners = [item.name for item in self.inputs for _ in range(item.width)]
        used = {column for surface in surfaces for column in surface.inputs}
        return tuple(dict.fromkeys(name for i, name in enumerate(owners) if i in used))

    @property
    def parts(self) -> int:
        """The number of atoms and of noise laws."""
        body = self.continuous
        return len(self.atoms) + (len(body.shape.laws if body.shape else body.laws) if body else 0)

    @property
    def rows_per_law(self) -> float:
        return self.n_rows / max(self.parts - len(self.atoms), 1)

    def leverage(self, values: Values, shape: tuple[int, ...]) -> Array:
        """Above 1 where the parents lie further out than those of any training row."""
        columns = input_columns(self.inputs, {name: values[name] for name in self.parents})
        body = self.continuous
        if body:
            columns += component_input(len(body.laws)).columns(np.zeros(1))
        points = np.array([np.broadcast_to(column, shape).ravel() for column in columns])
        surfaces = [body.mean] if body else self.gates
        levers = [s.leverage(points).reshape(shape) for s in surfaces if s.inputs]
        return np.asarray(np.max([np.zeros(shape), *levers], axis=0))


def shares_from(gates: Sequence[Array]) -> list[Array]:
    """Each part's probability, when gate j is the logit of part j given none of those before."""
    shares, left = [], np.ones(())
    for logit in gates:
        shares.append(left * expit(logit))
        left = left * expit(-logit)
    return [*shares, left]


class Sampler:
    """A conditional with its functions drawn from their posteriors: a mechanism.

    Values have the axes (context, candidate, draw), and noise is (NOISE_SIZE, draws) uniforms.
    """

    def __init__(
        self, conditional: Conditional, shape: tuple[int, int], rng: np.random.Generator
    ) -> None:
        self.conditional, self.parents = conditional, conditional.parents
        self.gates = [gate.drawn(shape, rng) for gate in conditional.gates]
        if body := conditional.continuous:
            self.mean, self.log_scale = (
                body.mean.drawn(shape, rng),
                body.log_scale.drawn(shape, rng),
            )
            self.index = body.shape.index.drawn(shape, rng) if body.shape else None

    def __call__(self, values: Values, noise: Array, /) -> Array:
        return self.given(values).draw(noise)

    def given(self, values: Values) -> "Mixture":
        conditional, body = self.conditional, self.conditional.continuous
        columns = input_columns(conditional.inputs, {name: values[name] for name in self.parents})
        components = []
        for index, law in enumerate(body.laws if body else ()):
            assert body
            which = component_input(len(body.laws)).columns(np.full((1, 1, 1), index))
            scale = np.exp(np.clip(self.log_scale([*columns, *which]), *body.log_scale_range))
            components.append(_Component(self.mean([*columns, *which]), scale, law, body))
        shares = shares_from([gate(columns) for gate in self.gates])
        if body and body.shape and self.index:
            components = [replace(components[0], law=law) for law in body.shape.laws]
            shares[-1:] = [shares[-1] * part for part in body.shape.blend(self.index(columns))]
        return Mixture(conditional.atoms, components, shares)


@dataclass(frozen=True)
class _Component:
    mean: Array
    scale: Array
    law: NoiseLaw
    body: Continuous

    def cdf(self, value: Array | float) -> Array:
        warped = self.body.warp(np.asarray(value)) if self.body.warp else value
        return self.law.cdf((warped - self.mean) / self.scale)

    def span(self, low: Array | None, high: Array | None) -> tuple[Array | float, Array | float]:
        """The probability below the limits and between them, both cut to the support."""
        start, end = self.body.support
        if start > -np.inf:
            low = np.maximum(start, start if low is None else low)
        if end < np.inf:
            high = np.minimum(end, end if high is None else high)
        below = 0.0 if low is None else self.cdf(low)
        return below, np.maximum((1.0 if high is None else self.cdf(high)) - below, 0)

    def quantile(self, p: Array) -> Array:
        warped = self.mean + self.scale * self.law.quantile(p).astype(np.float32)
        return self.body.warp.undo(warped) if self.body.warp else warped


class Mixture:
    """A variable's distribution at given parents, or the part of it inside a window."""

    def __init__(
        self, atoms: Sequence[float], components: Sequence[_Component], shares: Sequence[Array]
    ) -> None:
        self.atoms, self.components, self.masses = atoms, components, shares
        self.spans = [component.span(None, None) for component in components]

    def within(self, window: Window) -> "Mixture":
        limits = window.limits() if self.components else (None, None)
        spans = [component.span(*limits) for component in self.components]
        inside = [window.admits(atom) for atom in self.atoms]
        for (_, part), (_, whole) in zip(spans, self.spans, strict=True):
            inside.append(np.asarray(part / np.maximum(whole, 1e-300)))
        if len(inside) > 1:
            inside = [share * part for share, part in zip(self.masses, inside, strict=True)]
        result = Mixture(self.atoms, (), inside)
        result.components, result.spans = self.components, spans
        return result

    @cached_property
    def mass(self) -> Array:
        """The probability of this part."""
        return np.asarray(sum(self.masses[1:], self.masses[0]))

    def draw(self, noise: Array) -> Array:
        """Values from this part, smooth in the parents wherever the component stays the same."""
        place, pick = noise if self.components else noise[::-1]
        options = self.parts(place)
        value, above = options[0], self.masses[0]
        for option, mass in zip(options[1:], self.masses[1:], strict=True):
            value = np.where(pick * self.mass < above, value, option)
            above = above + mass
        return value

    def parts(self, place: Array) -> list[Array]:
        """For each of `masses`: the atom, or the component's quantile at `place`."""
        options = [np.full((1, 1, 1), atom, dtype=np.float32) for atom in self.atoms]
        for component, (below, between) in zip(self.components, self.spans, strict=True):
            options.append(component.quantile(below + place * between))
        return options

    def residual(self, value: Array) -> Array:
        """How far a continuous value lies from its mean, in units of the typical scale."""
        warp = self.components[0].body.warp
        parts = list(zip(self.masses, self.components, strict=True))
        mean = sum(share * component.mean for share, component in parts)
        variance = sum(share * (c.scale**2 + (c.mean - mean) ** 2) for share, c in parts)
        return np.asarray(((warp(value) if warp else value) - mean) / np.sqrt(variance))


@dataclass(frozen=True)
class Residual:
    """The mechanism of a variable's residual, through which outcomes can share their noise."""

    name: str
    sampler: Sampler

    @property
    def parents(self) -> tuple[str, ...]:
        return (*self.sampler.parents, self.name)

    def __call__(self, values: Values, noise: Array, /) -> Array:
        return self.sampler.given(values).residual(values[self.name])
