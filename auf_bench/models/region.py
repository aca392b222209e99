"""The goal as the matrix inequality M y <= b on encoded outcomes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auf_bench.arrays import Array, Values
from auf_bench.errors import InputError
from auf_bench.problem.goal import Constraint, Goal, Term
from auf_bench.tables.encoding import Column, Encoding

# A quantity counts as discrete or rounded when each of its values occurs this often on average.
_REPEATS_PER_LEVEL = 5


@dataclass(frozen=True)
class Region:
    """`matrix` (sides, features) acts on the outcomes' raw features, with categories one-hot.

    A threshold on a discrete or rounded quantity lies midway between the last level that meets
    it and the first that does not. So no row sits on a side, and strictness is no longer needed.
    """

    outcomes: dict[str, Column]
    matrix: Array
    bounds: Array
    scales: Array  # the standard deviation of each side's margin in the training rows

    @classmethod
    def fit(cls, goal: Goal, encoding: Encoding, rows: pd.DataFrame) -> "Region":
        outcomes = {name: encoding.columns[name] for name in goal.outcomes}
        raw = {name: rows[name].to_numpy() for name in outcomes}
        matrix = np.array([_row(side, outcomes) for side in goal.constraints])
        bounds, scales = np.array([_bound_and_scale(side, raw) for side in goal.constraints]).T
        return cls(outcomes, matrix, bounds, scales)

    @property
    def weights(self) -> dict[str, Array]:
        """Each outcome's columns of the matrix, (sides, width)."""
        edges = np.cumsum([column.width for column in self.outcomes.values()])[:-1]
        return dict(zip(self.outcomes, np.split(self.matrix, edges, axis=1), strict=True))

    def standardised(self) -> "Region":
        """The same region on standardised outcomes, with each side's weights of unit length."""
        columns = self.outcomes.values()
        means, scales = np.repeat(
            [(c.mean, c.scale) for c in columns], [c.width for c in columns], 0
        ).T
        matrix = self.matrix * scales
        size = np.linalg.norm(matrix, axis=1)
        size[size == 0] = 1
        plain = {name: Column(column.levels) for name, column in self.outcomes.items()}
        bounds = (self.bounds - self.matrix @ means) / size
        return Region(plain, matrix / size[:, None], bounds, self.scales / size)

    def margins(self, values: Values) -> Array:
        """b - M y for encoded outcomes, of shape (..., sides). All are positive inside."""
        margins = self.bounds
        for name, weights in self.weights.items():
            margins = margins - self.outcomes[name].features(values[name], False) @ weights.T
        return margins


def _row(side: Constraint, outcomes: dict[str, Column]) -> Array:
    parts = {name: np.zeros(column.width) for name, column in outcomes.items()}
    for term, weight in side.weights.items():
        parts[term.name] += weight * _term_on_features(term, outcomes[term.name])
    return np.concatenate(list(parts.values()))


def _term_on_features(term: Term, column: Column) -> Array:
    if column.levels is None:
        return np.ones(1)
    if term.level is None and any(isinstance(level, str) for level in column.levels):
        raise InputError(
            f"the goal treats {term.name} as a number, but it holds text. Compare it with a "
            f'level: {term.name} == "{column.levels[0]}".'
        )
    return term.of({term.name: np.array(column.levels)})


def _bound_and_scale(side: Constraint, raw: Values) -> tuple[float, float]:
    margin, inside = side.margin(raw), side.holds(raw)
    if (spread := np.ptp(margin)) == 0:
        return side.bound, 1.0
    levels = np.unique(np.round(margin / spread, 9)) * spread
    on_threshold = np.any(np.abs(margin) <= side.tolerance(raw))
    shift = 0.0
    if on_threshold or len(levels) * _REPEATS_PER_LEVEL <= len(margin):
        step = np.diff(levels).min()
        # Past the last level, the next one is taken to be a step further on.
        nearest_in = margin[inside].min() if inside.any() else margin.max() + step
        nearest_out = margin[~inside].max() if not inside.all() else margin.min() - step
        if on_threshold or nearest_out < 0 < nearest_in:
            shift = (nearest_in + nearest_out) / 2
    return side.bound - shift, float(margin.std())
