"""From a column and its parents to a Conditional, with every choice made by the data.

The form is chosen on a pilot of a few thousand rows. The means, and the gates of atoms, are then
fitted to all rows, a block at a time.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Literal

import numpy as np
from scipy.stats import differential_entropy

from auf_bench.arrays import Array, Values
from auf_bench.methods.chain.conditionals.components import Components
from auf_bench.methods.chain.conditionals.conditional import Conditional, Continuous
from auf_bench.methods.chain.conditionals.gates import Gate, working
from auf_bench.methods.chain.conditionals.schedule import best_mixture, finish_single, start_single
from auf_bench.methods.chain.conditionals.shape import fit_shape
from auf_bench.methods.chain.regression.evidence import Moments
from auf_bench.methods.chain.regression.inputs import Input, Warp, input_points
from auf_bench.methods.chain.regression.model import Style
from auf_bench.methods.chain.regression.surface import Surface
from auf_bench.numerics.batching import blocks, spread_rows

PILOT_ROWS = 5000
_BLOCK_ROWS = 4096
_MOST_NUMERIC_LEVELS = 7
# How much more Gaussian, in nats a row, a warp has to make a column before it is tried.
_INPUT_WARP_GAIN, _OWN_WARP_GAIN = 0.08, 0.02

# How much of the noise's dependence on the parents is modelled.
NoiseModel = Literal["constant", "scale", "shape"]


@dataclass(frozen=True)
class Sample:
    """A variable's values and, in `table`, its inputs."""

    inputs: tuple[Input, ...]
    table: Values
    values: Array

    @property
    def has_parents(self) -> bool:
        return any(not item.optional for item in self.inputs)

    def pilot(self, rows: Array) -> tuple[Array, Array]:
        """The points and values of an evenly spread part of `rows`."""
        return self._take(rows[spread_rows(len(rows), PILOT_ROWS)])

    def blocks(self, rows: Array) -> Iterator[tuple[Array, Array]]:
        return (self._take(rows[part]) for part in blocks(len(rows), 1, _BLOCK_ROWS))

    def _take(self, rows: Array) -> tuple[Array, Array]:
        table = {item.name: self.table[item.name][rows] for item in self.inputs}
        return input_points(self.inputs, table, len(rows)), self.values[rows].astype(float)


def fit_conditional(
    sample: Sample, categorical: bool, style: Style, noise: NoiseModel = "shape"
) -> Conditional:
    atoms, only_atoms = _atoms(sample.values, categorical)
    rest = np.flatnonzero(~np.isin(sample.values, atoms))
    warped = replace(sample, inputs=_with_warps(sample)) if style.nonlinear else sample
    continuous, inner_gates = None, list[Surface]()
    if only_atoms:
        sample = warped
    else:
        sample, warp, components = _first_look([sample, warped], rest, style)
        finish_single(components, varying_scale=noise != "constant")
        shape = None
        if noise == "shape" and sample.has_parents:
            shape = fit_shape(sample.inputs, components.points, components.z[0], style)
            components = best_mixture(components, changes_shape=shape is not None)
        continuous = _on_all_rows(components, sample, rest, warp)
        continuous = replace(continuous, support=_support(atoms, sample.values[rest]))
        continuous = replace(continuous, shape=shape if components.count == 1 else None)
        inner_gates = [gate.regression.surface() for gate in components.gates]
    gates, rows = [], np.arange(len(sample.values))
    for atom in atoms[:-1] if only_atoms else atoms:
        gates.append(_fit_gate(sample, rows, atom, style))
        rows = rows[sample.values[rows] != atom]
    return Conditional(sample.inputs, tuple(atoms.tolist()), (*gates, *inner_gates), continuous)


def _atoms(values: Array, categorical: bool) -> tuple[Array, bool]:
    """The values that carry probability of their own, and whether there are no others."""
    levels, counts = np.unique(values, return_counts=True)
    if categorical:
        return levels[np.argsort(-counts, kind="stable")], True
    if len(levels) <= max(2, min(_MOST_NUMERIC_LEVELS, len(values) // 10)):
        return levels, True
    # A heap stands far above the values next to it, which mere rounding does not do.
    padded = np.pad(counts, 1)
    neighbours = np.maximum(padded[:-2], padded[2:])
    is_heap = (counts >= max(8, 0.03 * len(values))) & (counts > 5 * neighbours)
    is_heap[[0, -1]] |= counts[[0, -1]] >= max(8, 0.1 * len(values))
    if (~is_heap).sum() < 3:
        return levels, True
    return levels[is_heap], False


def _support(atoms: Array, others: Array) -> tuple[float, float]:
    """A heap at either end is a floor or a ceiling for the rest."""
    low, high = float(others.min()), float(others.max())
    below, above = atoms[atoms < low], atoms[atoms > high]
    return (
        (low + float(below.max())) / 2 if len(below) else -np.inf,
        (high + float(above.min())) / 2 if len(above) else np.inf,
    )


def _with_warps(sample: Sample) -> tuple[Input, ...]:
    rows = spread_rows(len(sample.values), PILOT_ROWS)
    return tuple(
        item
        if item.levels
        else replace(
            item, warp=Warp.fit(sample.table[item.name][rows].astype(float), _INPUT_WARP_GAIN)
        )
        for item in sample.inputs
    )


def _first_look(
    samples: Sequence[Sample], rows: Array, style: Style
) -> tuple[Sample, Warp | None, Components]:
    """Try the inputs and the variable itself with and without their warps, and keep the best."""
    trials = []
    for sample in {sample.inputs: sample for sample in samples}.values():
        points, values = sample.pilot(rows)
        own = (
            Warp.fit(values, _OWN_WARP_GAIN, both_tails=False)
            if style.nonlinear and sample.has_parents
            else None
        )
        for warp in dict.fromkeys([None, own]):
            single = start_single(sample.inputs, points, warp(values) if warp else values, style)
            stretch = (warp.log_slope(values) - _OWN_WARP_GAIN).sum() if warp else 0.0
            trials.append((stretch - _description_length(single), sample, warp, single))
    return max(trials, key=lambda trial: trial[0])[1:]


def _description_length(single: Components) -> float:
    """Residuals are charged by their entropy, so that skewed noise alone earns no warp."""
    residuals = single.residuals[0]
    if len(residuals) < 10:
        return 0.0
    entropy = differential_entropy(np.sort(residuals) + np.linspace(0, 1e-4, len(residuals)))
    return float(len(residuals) * entropy + single.mean.cost)


def _on_all_rows(
    components: Components, sample: Sample, rows: Array, warp: Warp | None
) -> Continuous:
    fitted = components.result(warp)
    if len(rows) <= PILOT_ROWS:
        return fitted
    sums = (
        components.moments_at(points, warp(values) if warp else values, fitted)
        for points, values in sample.blocks(rows)
    )
    return replace(fitted, mean=components.mean.surface(reduce(add, sums)))


def _fit_gate(sample: Sample, rows: Array, atom: float, style: Style) -> Surface:
    points, values = sample.pilot(rows)
    gate = Gate(sample.inputs, points, style)
    gate.fit((values == atom).astype(float))
    surface = gate.regression.surface()

    def newton_sums(points: Array, values: Array) -> Moments:
        yes = (values == atom).astype(float)
        return Moments.of(
            gate.regression.design_at(points), *working(surface.at(points), yes, 1 - yes)
        )

    for _ in range(2 if len(rows) > PILOT_ROWS else 0):
        surface = gate.regression.surface(
            reduce(add, (newton_sums(*b) for b in sample.blocks(rows)))
        )
    return surface
