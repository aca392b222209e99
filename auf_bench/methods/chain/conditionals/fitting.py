"""From a column and its parents to a Conditional, with every choice made by the data.

The form is chosen on a pilot of a few thousand rows. The means, scales and noise, and the gates
of atoms, are then fitted to any rows, a block at a time.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np
from scipy.special import expit

from auf_bench.arrays import Array
from auf_bench.methods.chain.conditionals.body import (
    Body,
    NoiseModel,
    best_body,
    body_like,
    with_warps,
)
from auf_bench.methods.chain.conditionals.components import Observations
from auf_bench.methods.chain.conditionals.conditional import Conditional, Continuous
from auf_bench.methods.chain.conditionals.gates import Gate, working
from auf_bench.methods.chain.conditionals.sample import Sample
from auf_bench.methods.chain.regression.evidence import Moments
from auf_bench.methods.chain.regression.model import Regression, Style
from auf_bench.methods.chain.regression.selection import flexible_kinds, learn, try_kinks
from auf_bench.methods.chain.regression.surface import Surface
from auf_bench.methods.chain.regression.weighting import Sampling

_MOST_NUMERIC_LEVELS = 7  # the longest usual rating scale
_FEWEST_ROWS = 5
# Newton stops once the chances move by this share of p (1 - p). A rare event can take many steps.
_MOST_NEWTON_STEPS, _SETTLED = 20, 0.005
_NOISE_ROWS = 100_000  # which fix a chance to within .003


@dataclass(frozen=True)
class Form:
    """A variable's atoms with their gates, and its continuous part if it has one."""

    sample: Sample
    atoms: Array
    gates: list[Gate]
    body: Body | None

    @classmethod
    def choose(
        cls,
        sample: Sample,
        usable: Array,
        categorical: bool,
        style: Style,
        noise: NoiseModel,
        like: "Form | None" = None,
    ) -> "Form":
        """On the sample's rows, of all the `usable` ones.

        Choosing `like` another form is quicker: only the kinds of term that it has are sought.
        """
        atoms, only_atoms = find_atoms(sample.values[usable], categorical)
        if like:
            style = replace(style, flexible=like.flexible)

        def rows_without(values: Array) -> Array:
            own, everyone = (r[~np.isin(sample.values[r], values)] for r in (sample.rows, usable))
            return own if len(own) >= _FEWEST_ROWS else everyone

        body = None
        if like and like.body:
            body = body_like(like.body, sample, rows_without(atoms), style, noise)
        elif not only_atoms:
            body = best_body(sample, rows_without(atoms), style, noise)
        if body or style.nonlinear:
            sample = body.sample if body else replace(sample, inputs=with_warps(sample))
        gates = []
        for index, atom in enumerate(atoms[:-1] if only_atoms else atoms):
            points, values, sampling = sample.pilot(rows_without(atoms[:index]))
            gates.append(gate := Gate(sample.inputs, points, style, sampling))
            gate.fit((values == atom).astype(float))
        return cls(sample, atoms, gates, body)

    @property
    def flexible(self) -> frozenset[str]:
        fits = [gate.regression for gate in self.gates]
        fits += [self.body.components.mean, self.body.components.scale] if self.body else []
        # A mixture may have started from a jump, which it then replaced.
        started = {"kink"} if self.body and self.body.components.count > 1 else set()
        return frozenset(started.union(*map(flexible_kinds, fits)))

    def fitted(self, rows: Array) -> Conditional:
        sample, is_pilot, gates, count = self.sample, self.sample.is_pilot(rows), [], len(rows)
        for atom, gate in zip(self.atoms, self.gates, strict=False):
            gates.append(_gate_on(gate, atom, sample, rows[:0] if is_pilot else rows))
            rows = rows[sample.values[rows] != atom]
        atoms = tuple(self.atoms.tolist())
        if self.body is None:
            effective = self.gates[0].regression.effective if gates else 1.0
            return Conditional(sample.inputs, atoms, tuple(gates), None, count * effective)
        _, warp, components, shape = self.body
        fitted, n_rows = components.result(warp), len(components.values)
        if len(rows) and not is_pilot:
            fitted = _body_on(self.body, fitted, rows)
            n_rows = n_rows if shape else min(len(rows), _NOISE_ROWS)
        support = _support(self.atoms, sample.values[~np.isin(sample.values, self.atoms)])
        fitted = replace(fitted, support=support, shape=shape if components.count == 1 else None)
        gates += [gate.regression.surface() for gate in components.gates]
        return Conditional(
            sample.inputs, atoms, tuple(gates), fitted, n_rows * components.mean.effective
        )


def fit_mean(sample: Sample, style: Style) -> tuple[Surface, float]:
    """The conditional mean alone, and the log evidence that it has over a constant."""
    points, values, sampling = sample.pilot(sample.rows)
    ones = np.ones(len(values))
    fit, constant = (
        Regression(sample.inputs, points, replace(style, standing=standing), sampling)
        for standing in (True, False)
    )
    learn(fit, values, ones, "curves")
    try_kinks(fit)
    constant.fit(values, ones, rounds=4)
    sums = (
        Moments.of(fit.design_at(p), y, fit.weighting_of(np.ones(len(y)), s))
        for p, y, s in sample.blocks(sample.rows)
    )
    moments = None if sample.is_pilot(sample.rows) else reduce(add, sums)
    return fit.surface(moments), fit.score - constant.score


def find_atoms(values: Array, categorical: bool) -> tuple[Array, bool]:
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


def _body_on(body: Body, fitted: Continuous, rows: Array) -> Continuous:
    components, warp, few = body.components, body.warp, rows[:_NOISE_ROWS]

    def blocks(rows: Array) -> Iterator[Observations]:
        return (b._replace(values=warp(b.values)) if warp else b for b in body.sample.blocks(rows))

    sums = reduce(add, (components.mean_sums(block, fitted) for block in blocks(rows)))
    fitted = replace(fitted, mean=components.mean.surface(sums))
    if body.shape and components.count == 1:  # whose laws belong to the pilot's scale
        return fitted
    sums = reduce(add, (components.scale_sums(block, fitted) for block in blocks(few)))
    fitted = replace(fitted, log_scale=components.scale.surface(sums))
    return replace(fitted, laws=components.laws_of(blocks(few), fitted))


def _gate_on(gate: Gate, atom: float, sample: Sample, rows: Array) -> Surface:
    """The gate's terms fitted to `rows`; to its pilot if there are none."""
    fit, surface = gate.regression, gate.regression.surface()

    def newton_sums(points: Array, values: Array, sampling: Sampling) -> Moments:
        yes = (values == atom).astype(float)
        targets, precisions = working(surface.at(points), yes, 1 - yes)
        return Moments.of(fit.design_at(points), targets, fit.weighting_of(precisions, sampling))

    chances = expit(gate.logits)
    for _ in range(_MOST_NEWTON_STEPS if len(rows) else 0):
        surface = fit.surface(reduce(add, (newton_sums(*block) for block in sample.blocks(rows))))
        before, chances = chances, expit(surface.at(fit.points))
        if np.abs(chances - before).mean() < _SETTLED * (chances * (1 - chances)).mean():
            break
    return surface
