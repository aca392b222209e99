"""Simulated values back in the user's units, where the objective's expressions need them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auf_bench.arrays import Array, Values
from auf_bench.numerics.scales import unstretched
from auf_bench.tables.encoding import Column

_REPEATS = 5  # of each value on average in a discrete column, and of a heap in a continuous one
_FEW_LEVELS, _MOST_HEAPS = 20, 8
_ON_HEAP = 1e-5  # standard deviations: ten times the grid of standardised values


def raw_name(name: str) -> str:
    """The key of a variable's raw values among standardised ones."""
    return f"\0raw {name}"


@dataclass(frozen=True)
class Decoder:
    """Gives only such values as the variable can take, so that `y > 0` and `y in [4, 5]` are
    right: a discrete column's `levels`, whole numbers, and `heaps` such as an exact zero."""

    column: Column
    width: float = 0.0
    levels: Array | None = None
    is_whole: bool = False
    heaps: tuple[float, ...] = ()
    limits: tuple[float, float] = (-np.inf, np.inf)

    @classmethod
    def fit(cls, column: Column, width: float, past: "pd.Series") -> "Decoder":
        """A value may lie a whole range beyond those seen, but never has a new sign."""
        if column.levels is not None:
            return cls(column, levels=np.array(column.levels))
        values, counts = np.unique(past.to_numpy(dtype=float), return_counts=True)
        is_whole = bool((values % 1 == 0).all())
        if len(values) * _REPEATS <= len(past) and (not is_whole or len(values) <= _FEW_LEVELS):
            return cls(column, width, values)
        common = np.argsort(-counts, kind="stable")[:_MOST_HEAPS]
        heaps = tuple(values[common[counts[common] >= _REPEATS]].tolist())
        least, most, span = values[0], values[-1], values[-1] - values[0]
        low = max(least - span, least / 2) if least >= 0 else least - span
        high = min(most + span, most / 2) if most <= 0 else most + span
        if is_whole:
            return cls(column, width, None, True, (), (np.ceil(low), np.floor(high)))
        return cls(column, width, None, False, heaps, (low, high))

    def __call__(self, standardised: Array) -> Array:
        column, levels = self.column, self.levels
        if column.levels is not None and levels is not None:
            return np.asarray(levels[standardised.astype(int)])
        values = unstretched(standardised.astype(float) * column.scale + column.mean, self.width)
        if levels is not None:
            return np.asarray(levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, values)])
        for heap in self.heaps:
            slack = _ON_HEAP * (abs(heap - column.mean) + column.scale)
            values = np.where(np.abs(values - heap) < slack, heap, values)
        return np.asarray(np.clip(np.rint(values) if self.is_whole else values, *self.limits))


def decoded(
    decoders: Mapping[str, Decoder], values: Values, names: Iterable[str]
) -> dict[str, Array]:
    """Some of a simulation's values in the user's units: as given, where they were."""
    return {
        n: values[raw_name(n)] if raw_name(n) in values else decoders[n](values[n]) for n in names
    }
