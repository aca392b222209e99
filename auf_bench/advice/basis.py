"""Columns as features for the quick regressions by which advice examines a history."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from auf_bench.arrays import Array
from auf_bench.numerics.scales import log_width, stretched
from auf_bench.problem.task import Task
from auf_bench.tables.encoding import Column

SAMPLE_ROWS = 20_000  # a history is shuffled, so its first rows are a sample
_MOST_LEVELS = 300
_NEWTON_STEPS = 8
_MOST_PRODUCTS = 150
_FARTHEST = 5.0  # standard deviations at which a number is cut off


@dataclass(frozen=True)
class Featuriser:
    """Numbers standardised, on a log scale where they span decades, and categories one-hot."""

    columns: dict[str, Column]
    widths: dict[str, float]

    @classmethod
    def fit(cls, task: Task, rows: pd.DataFrame, names: Iterable[str]) -> "Featuriser":
        columns, widths = {}, {}
        for name in names:
            values = rows[name].dropna()
            if name in task.categorical or values.dtype.kind != "f":
                levels = values.value_counts(sort=False).nlargest(_MOST_LEVELS).index
                columns[name] = Column(tuple(levels))
            else:
                widths[name] = log_width(numbers := values.to_numpy())
                columns[name] = Column.fit(pd.Series(stretched(numbers, widths[name])), False)
        return cls(columns, widths)

    def scaled(self, name: str, values: Array) -> Array:
        column = self.columns[name]
        return np.asarray((stretched(values, self.widths[name]) - column.mean) / column.scale)

    def linear(self, rows: pd.DataFrame, names: Iterable[str] | None = None) -> Array:
        """(n, features), in which a blank is zero."""
        parts = [np.empty((len(rows), 0))]
        for name in self.columns if names is None else names:
            column = self.columns[name]
            encoded = column.encode(rows[name])
            if column.levels is None:
                parts.append(self.scaled(name, encoded).clip(-_FARTHEST, _FARTHEST)[:, None])
            else:
                parts.append(column.features(encoded)[:, column.width == 2 :])
        return np.nan_to_num(np.hstack(parts))

    def curved(self, rows: pd.DataFrame, names: list[str], leading: Iterable[str]) -> Array:
        """The linear features, the numbers' squares, and products with the `leading` columns."""
        numbers = self.linear(rows, (name for name in names if name in self.widths))
        linear, lead = (
            self.linear(rows, names),
            self.linear(rows, (n for n in leading if n in names)),
        )
        lead = lead[:, :_MOST_PRODUCTS]
        others = linear[:, : min(_MOST_PRODUCTS, len(self) * 10) // max(lead.shape[1], 1)]
        products = (lead[:, :, None] * others[:, None]).reshape(len(rows), -1)
        return np.hstack([linear, numbers**2 - 1, products])

    def __len__(self) -> int:
        return len(self.columns)


def ridge(features: Array, targets: Array, penalty: float = 1.0) -> tuple[Array, Array]:
    """The slopes (features, t) and intercepts (t,) that minimise |y - b - Xw|² + penalty |w|²."""
    centre, mean = features.mean(axis=0), targets.mean(axis=0)
    centred = features - centre
    gram = centred.T @ centred + penalty * np.eye(len(centre))
    slopes = np.linalg.solve(gram, centred.T @ (targets - mean))
    return slopes, mean - centre @ slopes


def logistic(features: Array, answers: Array) -> Array:
    """The slopes of a logistic regression with a unit ridge, by Newton's method."""
    design = np.column_stack([features, np.ones(len(features))])
    weights = np.zeros(design.shape[1])
    for _ in range(_NEWTON_STEPS):
        chances = expit(design @ weights)
        curvature = (design.T * (chances * (1 - chances))) @ design + np.eye(len(weights))
        weights += np.linalg.solve(curvature, design.T @ (answers - chances) - weights)
    return weights[:-1]
