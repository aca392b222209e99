"""The values that a continuous action is rounded to."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from auf_bench.arrays import Array

NEAREST, DOWN, UP = 0, -1, 1
_ON_STEP = 1e-9  # of a step: a value this near is off by rounding error alone
_TYPED_DIGITS = 13  # more than anybody types, and fewer than rounding error reaches
_EPSILON = np.finfo(float).eps


@np.errstate(invalid="ignore")
def whole(counts: Array, side: Array | int = NEAREST) -> Array:
    """The nearest whole numbers, or the next ones DOWN or UP."""
    nearest = np.rint(counts)
    return np.asarray(nearest + side * ((counts - nearest) * side > _ON_STEP))


def to_digits(values: Array, size: Array, digits: int) -> Array:
    """Values rounded to the decimal place of the last of `digits` digits of `size`."""
    scale = 10.0 ** decimals_for(size, digits)
    return np.asarray(np.rint(values * scale) / scale)


def decimals_for(size: Array, digits: int) -> Array:
    return np.asarray((digits - 1 - np.floor(np.log10(np.where(size > 0, size, 1)))).clip(0, 300))


def as_typed(values: Array, size: Array) -> Array:
    """Values without the rounding error of a short calculation on numbers of this size."""
    typed = to_digits(values, size, _TYPED_DIGITS)
    return np.where(abs(typed - values) <= 4 * _EPSILON * size, typed, values) + 0.0


@np.errstate(invalid="ignore")
def on_steps(values: Array, origin: Array, step: float, side: Array | int = NEAREST) -> Array:
    """`origin` plus whole steps, as a person would write them: 0.3 for three steps of 0.1."""
    found = origin + whole((values - origin) / step, side) * step
    return as_typed(found, np.maximum(abs(origin), abs(found)))


def is_on_steps(values: Array, origin: Array, step: float) -> Array:
    slack = _ON_STEP * step + 4 * _EPSILON * abs(values)
    return np.asarray(abs(on_steps(values, origin, step) - values) <= slack)


@dataclass(frozen=True)
class Grid:
    """One action's values in n contexts. Its steps are binding. Its `decimals`, or else the values
    that were `tried`, are only kept where the constraints allow."""

    decimals: Array  # (n,)
    step: float | None = None
    origin: Array | None = None  # (n,), or 0
    tried: Callable[[Array, Array | int], Array] | None = None

    def rounded(self, rows: Array, values: Array, side: Array | int = NEAREST) -> Array:
        """Values, each in its context of `rows`, on the grid."""
        if self.tried:
            values = self.tried(values, side)
        elif self.step is None:
            scale = (10.0**self.decimals)[rows]
            values = whole(values * scale, side) / scale
        return self.stepped(rows, values, side)

    def stepped(self, rows: Array, values: Array, side: Array | int = NEAREST) -> Array:
        if self.step is None:
            return values
        if self.origin is None:
            return whole(values / self.step, side) * self.step
        return on_steps(values, self.origin[rows], self.step, side)
