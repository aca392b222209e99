"""A mechanism's parents as regression inputs, with long tails drawn in where that helps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auf_bench.arrays import Array, Values

# Inputs are cut off here, in standard deviations, so that squares stay within single precision.
_FARTHEST = 1e3
MANY_LEVELS = 12  # beyond this, levels are too many to share a prior with slopes


@dataclass(frozen=True)
class Warp:
    """asinh((v - knee) / width), standardised: a logarithm far from the knee, a line near it."""

    knee: float
    width: float
    mean: float
    scale: float

    @classmethod
    def fit(cls, values: Array, least_gain: float, both_tails: bool = True) -> "Warp | None":
        """The warp under which the values look most Gaussian, if it gains so many nats a row."""
        low, lower, middle, upper, high = np.quantile(values, [0, 0.1, 0.5, 0.9, 1])
        if not lower < middle < upper:
            return None
        steps = (0.01, 0.03, 0.1, 0.3, 1.0, 2.0)
        shapes = [(low - s * (middle - low), 0.01 * (middle - low)) for s in steps]
        shapes += [(high + s * (high - middle), 0.01 * (high - middle)) for s in steps]
        shapes += [(middle, s * (upper - lower)) for s in steps[2:5] if both_tails]
        warps = []
        for knee, width in shapes:
            warped = np.arcsinh((values - knee) / width)
            warps.append(cls(float(knee), float(width), float(warped.mean()), float(warped.std())))
        gains = [warp.log_slope(values).mean() + np.log(values.std()) for warp in warps]
        return warps[int(np.argmax(gains))] if max(gains) > least_gain else None

    def __call__(self, values: Array) -> Array:
        return np.asarray((np.arcsinh((values - self.knee) / self.width) - self.mean) / self.scale)

    def undo(self, warped: Array) -> Array:
        return self.knee + self.width * np.sinh(np.clip(warped * self.scale + self.mean, -30, 30))

    def log_slope(self, values: Array) -> Array:
        return np.asarray(-np.log(self.scale * np.hypot(values - self.knee, self.width)))


@dataclass(frozen=True)
class Input:
    """One parent: a standardised number, or a category coded 0 to `levels` - 1.

    An `optional` one is no parent in the graph, and is used only if the data call for it.
    """

    name: str
    levels: int | None = None
    optional: bool = False
    warp: Warp | None = None
    is_action: bool = False
    is_propensity: bool = False
    is_traded: bool = False  # an action whose effect is weighed against its cost

    @property
    def width(self) -> int:
        """Two levels need one column; more get one each, so that none is singled out."""
        return 1 if self.levels is None or self.levels <= 2 else self.levels

    def columns(self, values: Array) -> list[Array]:
        if self.levels is None:
            return [(self.warp(values) if self.warp else values).clip(-_FARTHEST, _FARTHEST)]
        if self.levels <= 2:
            return [(values == 1) - (values == 0).astype(np.float32)]
        return [(values == level).astype(np.float32) for level in range(self.levels)]


_UNUSED = np.zeros((1, 1, 1), dtype=np.float32)


def input_columns(inputs: Sequence[Input], values: Values) -> list[Array]:
    """The columns of all inputs, with a placeholder for an input that `values` lacks."""
    return [
        column
        for item in inputs
        for column in (
            item.columns(values[item.name]) if item.name in values else [_UNUSED] * item.width
        )
    ]


def input_points(inputs: Sequence[Input], table: Values, n: int) -> Array:
    """(columns, n) for the n rows of a table."""
    return np.array(input_columns(inputs, table), dtype=float).reshape(-1, n)
