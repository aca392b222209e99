"""The training rows as the parametric methods see them: centred features, and a standard goal."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auf_bench.arrays import Array, Values
from auf_bench.errors import InputError
from auf_bench.models.region import Region
from auf_bench.problem.goal import Term
from auf_bench.problem.task import Task
from auf_bench.tables.encoding import UNSEEN, Column, Encoding

_MOST_LEVELS = 2000


@dataclass(frozen=True)
class GoalAxis:
    """One coordinate of the goal's space: a numeric outcome, or whether a category has a level.

    `readout` turns the outcome's features into (quantity - mean) / scale. `low` and `high` are the
    training extremes in those units.
    """

    term: Term
    mean: float
    scale: float
    readout: Array
    low: float
    high: float

    @classmethod
    def fit(cls, term: Term, column: Column, encoded: Array) -> "GoalAxis":
        if column.levels is None:
            readout, values = np.array([column.scale]), encoded
        else:
            readout = term.of({term.name: np.array(column.levels)}).astype(float)
            values = readout[encoded.astype(int)]
        own = Column.fit(pd.Series(values), categorical=False)
        low, high = own.features(np.array([values.min(), values.max()]))[:, 0]
        return cls(term, own.mean, own.scale, readout / own.scale, low, high)


@dataclass(frozen=True)
class EncodedRows:
    """The training rows, encoded, whatever the goal is."""

    task: Task
    encoding: Encoding
    table: dict[str, Array]
    shares: dict[str, Array]  # how often each level of each category occurs

    @classmethod
    def fit(cls, task: Task, rows: pd.DataFrame) -> "EncodedRows":
        encoding = Encoding.fit(task, rows)
        table, shares = encoding.encode(rows), {}
        for name, column in encoding.columns.items():
            if column.width > _MOST_LEVELS:
                raise InputError(
                    f"{name} has {column.width:,} different levels, and a regression takes at most "
                    f"{_MOST_LEVELS:,}. Group its levels, or leave it out of the task."
                )
            if column.levels is not None:
                shares[name] = np.bincount(table[name].astype(int)) / len(rows)
        return cls(task, encoding, table, shares)

    @property
    def n_rows(self) -> int:
        return len(self.table[self.task.outcomes[0]])

    def width(self, name: str) -> int:
        return self.encoding.columns[name].width

    def features(self, name: str, encoded: Array) -> Array:
        """(..., width), with mean zero in the training rows. An unseen level is that mean."""
        features = self.encoding.columns[name].features(encoded)
        if name in self.shares:
            features = (features - self.shares[name]) * (encoded != UNSEEN)[..., None]
        return features

    def stacked(self, names: tuple[str, ...], rows: Array | slice) -> Array:
        """(rows, total width): the features of some training rows, side by side."""
        return np.hstack([self.features(name, self.table[name][rows]) for name in names])


@dataclass(frozen=True)
class Design(EncodedRows):
    """`region` is the goal on y, the standardised `quantities`, with sides of unit length."""

    quantities: tuple[GoalAxis, ...]
    region: Region

    @classmethod
    def fit(cls, task: Task, rows: pd.DataFrame) -> "Design":
        plain = EncodedRows.fit(task, rows)
        encoding, table, shares = plain.encoding, plain.table, plain.shares
        terms, fitted = task.goal.terms, Region.fit(task.goal, encoding, rows)
        quantities = [GoalAxis.fit(t, encoding.columns[t.name], table[t.name]) for t in terms]
        raw = np.array([[s.weights.get(t, 0.0) for t in terms] for s in task.goal.constraints])
        axes = {repr(q.term): Column(None, q.mean, q.scale) for q in quantities}
        region = Region(axes, raw, fitted.bounds, fitted.scales).standardised()
        return cls(task, encoding, table, shares, tuple(quantities), region)

    @property
    def scales(self) -> Array:
        """The raw size of one unit of each quantity."""
        return np.array([quantity.scale for quantity in self.quantities])

    def outcomes(self, features: Values) -> Array:
        """(..., quantities): y, from the outcomes' features."""
        parts = [(features[q.term.name] * q.readout).sum(axis=-1) for q in self.quantities]
        return np.stack(np.broadcast_arrays(*parts), axis=-1)

    def success(self, y: Array) -> Array:
        """The share of draws that meet the goal, for y of shape (contexts, draws, quantities)."""
        inside = self.region.matrix @ y.swapaxes(1, 2) <= self.region.bounds[:, None]
        return np.asarray(inside.all(axis=1).mean(axis=1))
