"""The rows from which one variable is learnt: a pilot for its form, and blocks for its weights."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from auf_bench.arrays import Array, Values
from auf_bench.methods.chain.conditionals.components import Observations
from auf_bench.methods.chain.regression.inputs import MANY_LEVELS, Input, input_points
from auf_bench.methods.chain.regression.weighting import Sampling
from auf_bench.numerics.batching import spread_rows

PILOT_ROWS = 3500  # choosing terms takes time in proportion, and the trees see the other rows
_ROWS_PER_LEVEL = 250  # enough to tell a slope of a quarter of the noise from none
_ROWS_PER_RARE_CATEGORY = 1000  # or 13 points in a chance: four standard errors of 1 / sqrt(1000)
_BIN_EDGES = (-2.2, 2.2)  # in standard deviations: where a number's tails begin
_BLOCK_ROWS = 4096


@dataclass(frozen=True)
class Sample:
    """A variable's values and, in `table`, its inputs. Only `rows` are learnt from."""

    inputs: tuple[Input, ...]
    table: Values
    values: Array
    sampling: Sampling
    rows: Array

    @property
    def has_parents(self) -> bool:
        return any(not item.optional for item in self.inputs)

    def pilot(self, rows: Array) -> Observations:
        """An evenly spread part of `rows`, and more of the levels and tails that it would hardly
        show. Choosing rows by their inputs does not bias a regression."""
        even, extra = rows[spread_rows(len(rows), PILOT_ROWS)], [rows[:0]]
        for item in self.inputs if len(rows) > PILOT_ROWS else ():
            if item.width <= MANY_LEVELS and not item.optional:
                values = self.table[item.name][rows]
                codes = values.astype(int) if item.levels else np.digitize(values, _BIN_EDGES)
                counts = np.bincount(codes)
                rare = np.flatnonzero(counts * PILOT_ROWS < _ROWS_PER_LEVEL * len(rows))
                most = _ROWS_PER_RARE_CATEGORY if item.levels else _ROWS_PER_LEVEL
                extra += [rows[codes == code][:most] for code in rare]
        more = np.unique(np.concatenate(extra))
        return self._take(np.union1d(even, more[spread_rows(len(more), PILOT_ROWS // 2)]))

    def blocks(self, rows: Array) -> Iterator[Observations]:
        """All of `rows`, in blocks that split no group."""
        edges = np.arange(_BLOCK_ROWS, len(rows), _BLOCK_ROWS)
        if (groups := self.sampling.groups) is not None:
            rows = rows[np.argsort(groups[rows], kind="stable")]
            edges = np.searchsorted(groups[rows], groups[rows[edges]])
        return (self._take(part) for part in np.split(rows, edges) if len(part))

    def is_pilot(self, rows: Array) -> bool:
        """Whether a fit to the pilot is already that to `rows`."""
        return len(rows) <= PILOT_ROWS and np.array_equal(rows, self.rows)

    def _take(self, rows: Array) -> Observations:
        table = {item.name: self.table[item.name][rows] for item in self.inputs}
        points = input_points(self.inputs, table, len(rows))
        return Observations(points, self.values[rows].astype(float), self.sampling.take(rows))
