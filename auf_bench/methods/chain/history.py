"""The training rows in a form that carries no trace of units, names or column order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from auf_bench.arrays import Array, Values
from auf_bench.methods.chain.regression.weighting import Sampling
from auf_bench.methods.chain.units import Decoder, decoded, raw_name
from auf_bench.models.region import Region
from auf_bench.numerics.batching import spread_rows
from auf_bench.numerics.scales import log_width, stretched
from auf_bench.problem.actions import Option
from auf_bench.problem.choices import by_altered_set, observed, with_baselines
from auf_bench.problem.objective import Measure
from auf_bench.problem.task import Task
from auf_bench.tables.dataset import Dataset
from auf_bench.tables.encoding import Column, Encoding

_ORDERING_ROWS = 64
_SCALING_ROWS = 20_000


def rounded(values: Array | float) -> Array:
    """Standardised values on a grid. A change of units then leaves every bit as it was."""
    return np.asarray(np.round(np.clip(values, -1e12, 1e12) * 2.0**20) / 2.0**20, dtype=np.float32)


@dataclass(frozen=True)
class History:
    """`table` holds standardised numbers and category codes. `order` comes from the values.

    `ranges` holds the observed range of each numeric action, in raw units. `widths` is above 0 for
    a number that is taken on a logarithmic scale.
    """

    task: Task
    data: Dataset
    encoding: Encoding
    widths: dict[str, float]
    table: dict[str, Array]
    order: tuple[str, ...]
    region: Region | None  # the goal's linear sides, on the standardised outcomes
    ranges: dict[str, tuple[float, float]]

    @classmethod
    def of(cls, task: Task, data: Dataset) -> "History":
        rows, columns = data.frame, Encoding.fit(task, data.frame).columns
        numbers = {n: rows[n].to_numpy(dtype=float) for n in columns if columns[n].levels is None}
        widths = {n: log_width(v) for n, v in numbers.items() if n not in task.outcomes}
        scaled = {n: _robust(stretched(v, widths.get(n, 0))) for n, v in numbers.items()}
        encoding = Encoding(columns | scaled)
        region = None
        if task.goal.constraints:
            region = Region.fit(task.goal, encoding, rows).standardised()
            region = replace(region, matrix=rounded(region.matrix), bounds=rounded(region.bounds))
        ranges = {n: _observed_range(v, widths[n]) for n, v in numbers.items() if n in task.actions}
        bare = cls(task, data, encoding, widths, {}, (), region, ranges)
        table = {name: values.ravel() for name, values in bare.known(rows, columns).items()}
        probe = spread_rows(len(rows), _ORDERING_ROWS)
        order = tuple(sorted(table, key=lambda name: table[name][probe].tolist()))
        return replace(bare, table=table, order=order)

    @property
    def sampling(self) -> Sampling:
        return Sampling(self.data.weights, self.data.groups)

    def standardise(self, name: str, encoded: Array) -> Array:
        column = self.encoding.columns[name]
        return rounded((stretched(encoded, self.widths.get(name, 0)) - column.mean) / column.scale)

    def __len__(self) -> int:
        return len(self.table[self.order[0]])

    def known(self, values: pd.DataFrame | Values, names: Iterable[str]) -> dict[str, Array]:
        """Some columns, standardised, with the axes (context, candidate, draw)."""
        columns = self.encoding.columns
        return {n: self.standardise(n, columns[n].encode(values[n]))[:, None, None] for n in names}

    def given(self, values: pd.DataFrame | Values, names: Iterable[str]) -> dict[str, Array]:
        """`known`, with the raw values of those that the objective's expressions name."""
        known = self.known(values, names)
        exact = self.decoders.keys() & known.keys()
        return known | {raw_name(n): np.asarray(values[n])[:, None, None] for n in exact}

    def raw(self, values: Values, names: Iterable[str]) -> dict[str, Array]:
        return decoded(self.decoders, values, names)

    @cached_property
    def decoders(self) -> dict[str, Decoder]:
        names = {name for rule in self.task.objective.formulas for name in rule.parents}
        return {name: self.decoder(name) for name in names}

    def decoder(self, name: str) -> Decoder:
        column, width = self.encoding.columns[name], self.widths.get(name, 0)
        return Decoder.fit(column, width, self.data.frame[name])

    @cached_property
    def quantities(self) -> Array:
        return self.observed("expected")

    def observed(self, measure: Measure) -> Array:
        """Each past row's success or quantity."""
        return observed(self.task, self.data.frame, measure)

    def cases(
        self, contexts: pd.DataFrame, actions: pd.DataFrame
    ) -> Iterator[tuple[tuple[str, ...], Array, dict[str, Array]]]:
        """Each set of actions that is intervened on, its rows, and what is known in them."""
        actions = with_baselines(self.task, contexts, actions)
        for altered, rows in by_altered_set(self.task, actions):
            known = self.given(contexts.iloc[rows], self.task.context)
            yield altered, rows, known | self.given(actions.iloc[rows], altered)

    def options(self, task: Task) -> list[Option]:
        """Those of a stage that the rows have, with actions in the order of their values."""
        return [
            Option(tuple(sorted(option.altered, key=self.order.index)), option.fixed)
            for option in self.encoding.seen(task.options)
        ]

    def levels(self, name: str) -> int | None:
        levels = self.encoding.columns[name].levels
        return None if levels is None else len(levels)


def _observed_range(values: Array, width: float) -> tuple[float, float]:
    """The range, leaving out a few stray values that lie far from all the rest."""
    low, high = np.quantile(scaled := stretched(values, width), [0.005, 0.995])
    near = values[np.abs(scaled - (low + high) / 2) <= high - low] if high > low else values
    return float(near.min()), float(near.max())


def _robust(values: Array) -> Column:
    """A mean and scale that a few wild values cannot set."""
    numbers = values[spread_rows(len(values), _SCALING_ROWS)]
    low, high = np.quantile(numbers, [0.01, 0.99], method="nearest")
    return Column.fit(pd.Series(np.clip(numbers, low, high) if high > low else values), False)
