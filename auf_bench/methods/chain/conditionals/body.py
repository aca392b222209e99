"""The form of a variable's continuous part: its warps, its components, and its noise's shape."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from scipy.stats import differential_entropy

from auf_bench.arrays import Array
from auf_bench.methods.chain.conditionals.components import Components, Observations
from auf_bench.methods.chain.conditionals.sample import PILOT_ROWS, Sample
from auf_bench.methods.chain.conditionals.schedule import (
    best_mixture,
    finish_single,
    jumps,
    start_single,
)
from auf_bench.methods.chain.conditionals.shape import NoiseShape, fit_shape
from auf_bench.methods.chain.regression.inputs import Input, Warp
from auf_bench.methods.chain.regression.model import Style
from auf_bench.numerics.batching import spread_rows

# How much more Gaussian, in nats a row, a warp has to make a column before it is tried.
_INPUT_WARP_GAIN, _OWN_WARP_GAIN = 0.08, 0.02

# How much of the noise's dependence on the parents is modelled.
NoiseModel = Literal["constant", "scale", "shape"]


def with_warps(sample: Sample) -> tuple[Input, ...]:
    rows = sample.rows[spread_rows(len(sample.rows), PILOT_ROWS)]
    return tuple(
        item
        if item.levels or item.is_propensity
        else replace(
            item, warp=Warp.fit(sample.table[item.name][rows].astype(float), _INPUT_WARP_GAIN)
        )
        for item in sample.inputs
    )


class Body(NamedTuple):
    sample: Sample
    warp: Warp | None
    components: Components
    shape: NoiseShape | None = None

    @property
    def stretch(self) -> float:
        """The log Jacobian of the warp, less what it has to gain, by which forms are compared."""
        if self.warp is None:
            return 0.0
        return float(
            (self.warp.log_slope(self.warp.undo(self.components.values)) - _OWN_WARP_GAIN).sum()
        )


def best_body(sample: Sample, rows: Array, style: Style, noise: NoiseModel) -> Body:
    """Finish the most promising first look. A warp may only have been hiding a jump or a second
    peak, so where one turns up, the form without the warp is finished too."""
    looks = sorted(
        _first_looks(sample, rows, style),
        key=lambda b: _description_length(b.components) - b.stretch,
    )
    bodies = [_finished(looks[0], style, noise)]
    if bodies[0].warp and (bodies[0].components.count > 1 or jumps(bodies[0].components)):
        bodies.append(_finished(next(look for look in looks if look.warp is None), style, noise))
        return max(bodies, key=lambda body: body.components.score(1.0) + body.stretch)
    return bodies[0]


def body_like(other: Body, sample: Sample, rows: Array, style: Style, noise: NoiseModel) -> Body:
    """Terms chosen afresh, under the warps of `other`, and with no more of a noise model."""
    sample = replace(sample, inputs=other.sample.inputs)
    is_plain = noise == "shape" and other.shape is None and other.components.count == 1
    return _finished(_look(sample, rows, other.warp, style), style, "scale" if is_plain else noise)


def _finished(form: Body, style: Style, noise: NoiseModel) -> Body:
    single = form.components
    finish_single(single, varying_scale=noise != "constant")
    if noise != "shape" or not form.sample.has_parents:
        return form
    shape = fit_shape(
        form.sample.inputs, single.rows.points, single.z[0], style, single.mean.effective
    )
    return form._replace(components=best_mixture(single, shape is not None), shape=shape)


def _first_looks(plain: Sample, rows: Array, style: Style) -> Iterator[Body]:
    """The inputs and the variable itself, each with and without their warps."""
    own = None
    if style.nonlinear and plain.has_parents:
        own = Warp.fit(plain.pilot(rows).values, _OWN_WARP_GAIN, both_tails=False)
    for inputs in dict.fromkeys(
        [plain.inputs, with_warps(plain) if style.nonlinear else plain.inputs]
    ):
        for warp in dict.fromkeys([None, own]):
            yield _look(replace(plain, inputs=inputs), rows, warp, style)


def _look(sample: Sample, rows: Array, warp: Warp | None, style: Style) -> Body:
    points, values, sampling = sample.pilot(rows)
    warped = Observations(points, warp(values) if warp else values, sampling)
    return Body(sample, warp, start_single(sample.inputs, warped, style))


def _description_length(single: Components) -> float:
    """Residuals are charged by their entropy, so that skewed noise alone earns no warp."""
    residuals = single.residuals[0]
    if len(residuals) < 10:
        return 0.0
    entropy = differential_entropy(np.sort(residuals) + np.linspace(0, 1e-4, len(residuals)))
    return float(len(residuals) * entropy + single.mean.cost)
