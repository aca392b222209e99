"""The point that Grad-Rh aims at: the centre of the largest ball inside the goal."""

from dataclasses import dataclass

import numpy as np

from auf_bench.arrays import Array
from auf_bench.methods.baselines.programmes import max_margin, maximise
from auf_bench.models.design import Design

_TOLERANCE = 1e-9  # in standard deviations: rounding must not empty a region of no width
_MOST_DOUBLINGS = 200  # only a guard: 2^200 standard deviations reach any goal


@dataclass(frozen=True)
class Target:
    """`centre` is in the design's standard units. Distances, `radius` too, are of y × `units`."""

    centre: Array
    radius: float
    units: Array
    was_open: bool

    @classmethod
    def fit(cls, design: Design, raw_units: bool) -> "Target":
        scales = design.scales
        units = scales / scales.min() if raw_units else np.ones(len(scales))
        matrix, bounds = _closed(design)
        return cls(
            *chebyshev(matrix, bounds, units), units, len(bounds) > len(design.region.bounds)
        )


def chebyshev(matrix: Array, bounds: Array, units: Array) -> tuple[Array, float]:
    """The c and highest r with m·c + r |m / units| <= b on all sides; of several c, the middle."""
    rates = np.linalg.norm(matrix / units, axis=1)
    low, high = np.full(len(units), -np.inf), np.full(len(units), np.inf)
    found = max_margin(matrix, bounds, (low, high), rates)
    assert found is not None
    centre, radius = found
    room = bounds - rates * radius + _TOLERANCE
    for j, axis in enumerate(np.eye(len(units))):
        up, down = (maximise(sign * axis, matrix, room, (low, high)) for sign in (1, -1))
        if up is not None and down is not None:
            centre = (up + down) / 2
        low[j] = high[j] = centre[j]
    return centre, max(radius, 0.0)


def _closed(design: Design) -> tuple[Array, Array]:
    """The goal, with a side added at the training extreme wherever a quantity is unbounded."""
    matrix, bounds, q = design.region.matrix, design.region.bounds, len(design.quantities)
    anywhere = np.full(q, -np.inf), np.full(q, np.inf)
    sides, limits = [], []
    for axis, quantity in zip(np.eye(q), design.quantities, strict=True):
        # Half a step past its ends, a yes or no is aimed at 1 or 0, as `y == 1` would be.
        beyond = 0.0 if quantity.term.level is None else 0.5 / quantity.scale
        for sign, extreme in ((1, quantity.high), (-1, quantity.low)):
            if maximise(sign * axis, matrix, bounds, anywhere) is None:
                sides.append(sign * axis)
                limits.append(abs(extreme) + beyond or 1.0)

    def depth(matrix: Array, bounds: Array) -> float:
        found = max_margin(matrix, bounds, anywhere, np.ones(len(bounds)), 1.0)
        return -np.inf if found is None else found[1]

    enough = min(_TOLERANCE, depth(matrix, bounds) - _TOLERANCE)
    matrix = np.vstack([matrix, *sides])
    for doublings in range(_MOST_DOUBLINGS):
        closed = np.append(bounds, np.multiply(limits, 2.0**doublings))
        if depth(matrix, closed) > enough:
            break
    return matrix, closed
