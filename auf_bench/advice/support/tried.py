"""The values that one numeric action has had."""

import math
from dataclasses import dataclass

import numpy as np

from auf_bench.arrays import Array
from auf_bench.numerics.scales import log_width, stretched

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

    @classmethod
    def fit(cls, values: Array) -> "Tried":
        levels, width = np.unique(values), log_width(values)
        # The range of the bulk, so that one wild value does not hide every gap.
        span = np.ptp(np.quantile(stretched(levels, width), [0.01, 0.99])) or 1.0
        is_gap = np.diff(stretched(levels, width)) > _GAP * span
        most = max(_DIGITS - math.floor(math.log10(width or span)), 0)
        decimals = next((d for d in range(most) if (levels.round(d) == levels).all()), most)
        return cls(levels[np.r_[True, is_gap]], levels[np.r_[is_gap, True]], decimals, width, most)

    @property
    def is_whole(self) -> bool:
        return self.decimals == 0

    def within(self, low: Array, high: Array, anywhere: bool = False) -> tuple[Array, Array]:
        """The lowest and highest tried value inside bounds; they are crossed if there is none."""
        if self.is_whole:
            low, high = np.ceil(low - 1e-9), np.floor(high + 1e-9)
        if anywhere:
            return low, high
        first = np.append(self.starts, np.inf)[np.searchsorted(self.ends, low)]
        last = np.append(-np.inf, self.ends)[np.searchsorted(self.starts, high, "right")]
        return np.maximum(low, first), np.minimum(high, last)

    def nearest(self, values: Array) -> Array:
        """The nearest value in a stretch, to the decimals of the history."""
        middles = (self.starts[1:] + self.ends[:-1]) / 2
        stretch = np.searchsorted(middles, values)
        return np.asarray(
            values.round(self.decimals).clip(self.starts[stretch], self.ends[stretch])
        )

    def holds(self, values: Array) -> Array:
        """Whether values are tried ones, give or take their last decimal unless that is whole."""
        slack = 1e-9 if self.is_whole else 0.51 * 10.0**-self.decimals
        inside = np.searchsorted(self.starts - slack, values, "right") > np.searchsorted(
            self.ends + slack, values
        )
        return np.asarray(
            inside & (np.abs(values - values.round()) <= slack if self.is_whole else True)
        )
