"""The training rows in a form that carries no trace of units, names or column order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.models.region import Region
from auf_bench.numerics.batching import spread_rows
from auf_bench.problem.choices import by_altered_set
from auf_bench.problem.task import Task
from auf_bench.tables.encoding import Column, Encoding

_ORDERING_ROWS = 64
_SCALING_ROWS = 20_000


def rounded(values: Array | float) -> Array:
    """Standardised values on a grid. A change of units then leaves every bit as it was."""
    return np.asarray(np.round(np.clip(values, -1e12, 1e12) * 2.0**20) / 2.0**20, dtype=np.float32)


@dataclass(frozen=True)
class History:
    """`table` holds standardised numbers and category codes. `order` comes from the values.

    `ranges` holds the observed range of each numeric action, in raw units.
    """

    task: Task
    encoding: Encoding
    table: dict[str, Array]
    order: tuple[str, ...]
    region: Region  # on the standardised outcomes
    ranges: dict[str, tuple[float, float]]

    @classmethod
    def of(cls, task: Task, rows: pd.DataFrame) -> "History":
        rows = rows[list(task.variables)]
        plain = Encoding.fit(task, rows)
        encoding = Encoding({n: _robust(column, rows[n]) for n, column in plain.columns.items()})
        table = _standardised(encoding, rows, task.variables)
        probe = spread_rows(len(rows), _ORDERING_ROWS)
        order = tuple(sorted(table, key=lambda name: table[name][probe].tolist()))
        region = Region.fit(task.goal, encoding, rows).standardised()
        region = replace(region, matrix=rounded(region.matrix), bounds=rounded(region.bounds))
        numeric = [name for name in task.actions if encoding.columns[name].levels is None]
        ranges = {name: _observed_range(rows[name].to_numpy(dtype=float)) for name in numeric}
        return cls(task, encoding, table, order, region, ranges)

    def __len__(self) -> int:
        return len(self.table[self.order[0]])

    def known(self, frame: pd.DataFrame, names: Iterable[str]) -> dict[str, Array]:
        """Some columns, standardised, with the axes (context, candidate, draw)."""
        return {n: v[:, None, None] for n, v in _standardised(self.encoding, frame, names).items()}

    def cases(
        self, contexts: pd.DataFrame, actions: pd.DataFrame
    ) -> Iterator[tuple[tuple[str, ...], Array, dict[str, Array]]]:
        """Each altered set, the rows that alter it, and what is known in those rows."""
        for altered, rows in by_altered_set(self.task, actions):
            known = self.known(contexts.iloc[rows], self.task.context)
            yield altered, rows, known | self.known(actions.iloc[rows], altered)

    def levels(self, name: str) -> int | None:
        levels = self.encoding.columns[name].levels
        return None if levels is None else len(levels)


def _observed_range(values: Array) -> tuple[float, float]:
    """The range, leaving out a few stray values that lie far from all the rest."""
    low, high = np.quantile(values, [0.005, 0.995])
    near = values[np.abs(values - (low + high) / 2) <= high - low] if high > low else values
    return float(near.min()), float(near.max())


def standardise(column: Column, encoded: Array) -> Array:
    return rounded(encoded if column.levels else (encoded - column.mean) / column.scale)


def _standardised(
    encoding: Encoding, frame: pd.DataFrame, names: Iterable[str]
) -> dict[str, Array]:
    return {
        n: standardise(encoding.columns[n], encoding.columns[n].encode(frame[n])) for n in names
    }


def _robust(column: Column, values: "pd.Series") -> Column:
    """A mean and scale that a few wild values cannot set."""
    if column.levels is not None:
        return column
    numbers = values.to_numpy(dtype=float)[spread_rows(len(values), _SCALING_ROWS)]
    low, high = np.quantile(numbers, [0.01, 0.99], method="nearest")
    numbers = np.clip(numbers, low, high)
    return Column(None, float(numbers.mean()), float(numbers.std())) if high > low else column
