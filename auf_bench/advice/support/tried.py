"""The values that one numeric action has had."""

import math
from dataclasses import dataclass

import numpy as np

from auf_bench.arrays import Array
from auf_bench.numerics.scales import log_width, stretched, unstretched
from auf_bench.problem.constraints.grids import DOWN, NEAREST, UP, whole

_GAP = 0.05  # of the range: a response may do anything in a stretch this long that nobody tried
_DIGITS = 6  # kept of the range, or on a log scale of the least value


@dataclass(frozen=True)
class Tried:
    """Stretches without a gap, from `starts` to `ends`, and the `decimals` that values had."""

    starts: Array
    ends: Array
    decimals: int
    width: float
    finest: int  # the decimals that are worth showing
    overhang: float = 0.0  # the share of its length by which a stretch's support goes beyond it

    @classmethod
    def fit(cls, values: Array, overhang: float = 0.0, has_step: bool = False) -> "Tried":
        """An action that `has_step` keeps to that, whatever decimals the history had."""
        levels, width = np.unique(values), log_width(values)
        # The range of the bulk, so that one wild value does not hide every gap.
        span = np.ptp(np.quantile(stretched(levels, width), [0.01, 0.99])) or 1.0
        is_gap = np.diff(stretched(levels, width)) > _GAP * span
        most = max(_DIGITS - math.floor(math.log10(width or span)), 0)
        decimals = next((d for d in range(most) if (levels.round(d) == levels).all()), most)
        starts, ends = levels[np.r_[True, is_gap]], levels[np.r_[is_gap, True]]
        return cls(starts, ends, max(most, 1) if has_step else decimals, width, most, overhang)

    @property
    def is_whole(self) -> bool:
        return self.decimals == 0

    def widened(self, low: Array, high: Array) -> tuple[Array, Array]:
        """A range with its overhang, in the decimals of the history."""
        if not self.overhang:
            return low, high
        first, last, scale = (
            stretched(low, self.width),
            stretched(high, self.width),
            10.0**self.decimals,
        )
        beyond = self.overhang * (last - first)
        return (
            np.minimum(low, whole(unstretched(first - beyond, self.width) * scale, UP) / scale),
            np.maximum(high, whole(unstretched(last + beyond, self.width) * scale, DOWN) / scale),
        )

    def within(self, low: Array, high: Array) -> tuple[Array, Array]:
        """The lowest and highest tried value inside bounds; they are crossed if there is none."""
        starts, ends = self.widened(self.starts, self.ends)
        first = np.append(starts, np.inf)[np.searchsorted(ends, low)]
        last = np.append(-np.inf, ends)[np.searchsorted(starts, high, "right")]
        return np.maximum(low, first), np.minimum(high, last)

    def nearest(self, values: Array, side: Array | int = NEAREST) -> Array:
        """The nearest value in a stretch, to the decimals of the history; or the next one DOWN or
        UP, if there is one."""
        stretch = np.searchsorted((self.starts[1:] + self.ends[:-1]) / 2, values)
        if np.any(side):
            passed = (
                (self.starts[stretch] > values) & (side == DOWN),
                (self.ends[stretch] < values) & (side == UP),
            )
            stretch = (stretch - passed[0] + passed[1]).clip(0, len(self.starts) - 1)
        values = whole(values * 10.0**self.decimals, side) / 10.0**self.decimals
        return np.asarray(values.clip(self.starts[stretch], self.ends[stretch]))

    def holds(self, values: Array) -> Array:
        """Whether values are tried ones, give or take their last decimal unless that is whole."""
        slack = 1e-9 if self.is_whole else 0.51 * 10.0**-self.decimals
        starts, ends = self.widened(self.starts, self.ends)
        inside = np.searchsorted(starts - slack, values, "right") > np.searchsorted(
            ends + slack, values
        )
        return np.asarray(
            inside & (np.abs(values - values.round()) <= slack if self.is_whole else True)
        )
