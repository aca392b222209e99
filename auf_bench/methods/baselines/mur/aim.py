"""The point that MUR steers to: the goal's centre, found from the goal as it is written."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from auf_bench.arrays import Array, Values
from auf_bench.numerics.sobol import even_uniforms
from auf_bench.problem.expressions import Expression
from auf_bench.problem.goal import Goal
from auf_bench.problem.syntax import Call, Node

# Lengths are in standard deviations of the training rows.
_START, _OPEN, _ROOM = 1e-2, 1e3, 6.0  # the first window; as good as no limit; an open side's depth
_WINDOW = 2.4  # half a window, in standard deviations of the region: 1.4 times a box's half-width
_POINTS, _MOST_STEPS, _SETTLED = 1024, 120, 1e-6


@dataclass(frozen=True)
class Aim:
    """`centre` is in raw units. `metric` turns a miss into standard deviations of the region."""

    centre: Array
    metric: Array
    warnings: tuple[str, ...]

    @classmethod
    def fit(cls, goal: Goal, rows: pd.DataFrame, rng: np.random.Generator) -> "Aim":
        table = rows[list(goal.names)].to_numpy(dtype=float)
        mean, scale = table.mean(axis=0), np.where(np.ptp(table, axis=0), table.std(axis=0), 1)
        region = _Region(goal, mean, scale)
        half = 2 * even_uniforms(_POINTS, len(mean), rng) - 1
        window, start = np.vstack([half, -half]), region.nearest()
        centre, root = region.centroid(start, window, np.full(len(mean), _OPEN))
        if (is_open := np.linalg.norm(root, axis=1) > _OPEN / 10).any():
            centre, root = region.centroid(start, window, np.where(is_open, _ROOM, _OPEN))
        is_inside = region.holds(centre[None])[0]
        centre = mean + scale * (centre if is_inside else start)
        point = ", ".join(f"{name} = {x:.4g}" for name, x in zip(goal.names, centre, strict=True))
        said = (f"the goal has no centre, so the mean is steered to {point}",)
        return cls(centre, np.linalg.inv(root) / scale, said * bool(is_open.any() or not is_inside))


@dataclass(frozen=True)
class _Region:
    """The goal on standardised points (n, variables)."""

    goal: Goal
    mean: Array
    scale: Array

    def _values(self, points: Array) -> Values:
        return dict(zip(self.goal.names, (self.mean + self.scale * points).T, strict=True))

    def holds(self, points: Array) -> Array:
        return self.goal.holds(self._values(points))

    def nearest(self) -> Array:
        """A point of the goal reached from the training mean."""

        def loss(point: Array) -> float:
            values = self._values(point)
            sides = [-float(side.margin(values)) for side in self.goal.constraints]
            sides += [_violation(c.expression.tree, values) for c in self.goal.conditions]
            return float(np.square(np.maximum(np.nan_to_num(sides), 0)).sum())

        # A simplex needs no slope, which a condition may lack, and adapts to unequal units.
        q = len(self.mean)
        options = {"initial_simplex": np.eye(q + 1, q, -1), "xatol": _SETTLED, "maxfev": 2000 * q}
        return np.asarray(minimize(loss, np.zeros(q), method="Nelder-Mead", options=options).x)

    def centroid(self, start: Array, window: Array, reach: Array) -> tuple[Array, Array]:
        """The mean of the part within `reach` of `start`, and a root of its covariance.

        A window of points moves to the mean of those inside, and takes their shape. The points come
        in opposite pairs, so it settles on a centre of symmetry, to about a 500th of the size.
        """
        centre, root = start, _START * np.eye(len(start))
        for _ in range(_MOST_STEPS):
            points = centre + _WINDOW * window @ root.T
            inside = points[self.holds(points) & (np.abs(points - start) <= reach).all(axis=1)]
            if len(inside) < 10 * len(start):  # too few to give a shape
                root = root / 2 if np.abs(root).max() > _SETTLED else root
                continue
            centre = inside.mean(axis=0)
            root = np.asarray(np.linalg.qr(inside - centre, mode="r")).T / np.sqrt(len(inside))
        return centre, root


def _violation(node: Node, values: Values, negated: bool = False) -> float:
    """By how much a condition fails; at most 0 where it holds."""
    assert isinstance(node, Call)
    if node.function == "not":
        return _violation(node.args[0], values, not negated)
    if node.function in ("and", "or"):
        join = max if (node.function == "and") != negated else min
        return join(_violation(part, values, negated) for part in node.args)
    left, right = (float(Expression("the goal", side, (), 0)(values)) for side in node.args)
    if node.function in ("==", "!="):
        return abs(left - right) * ((node.function == "==") != negated)
    return left - right if node.function.startswith("<") != negated else right - left
