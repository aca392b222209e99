"""Bounded least squares with a tiny ridge, for many targets at once."""

import numpy as np

from auf_bench.arrays import Array

# Relative to |H|². The last only breaks ties; Newton's method zigzags unless it is led there.
_RIDGES = (1e-3, 1e-5, 1e-7, 1e-9)
_TOLERANCE = 1e-7  # of the equations, relative to the target and to the largest effect
_MOST_STEPS, _MOST_HALVINGS = 100, 60  # guards; 2⁻⁶⁰ is below the precision of a step


def nearest(effects: Array, targets: Array, box: tuple[Array, Array]) -> Array:
    """The z (n, k) in each box that minimises |H z - r|² + ε |z|², for H (q, k) and r (n, q).

    That is H⁺ r where no bound binds. Elsewhere it is clip(Hᵀλ), where λ solves H z + ε λ = r,
    so Newton's method works on q numbers however large k is.
    """
    points: Array = targets @ np.linalg.pinv(effects, rtol=_RIDGES[-1]).T
    rows = np.flatnonzero(((points < box[0]) | (points > box[1])).any(axis=1))
    if len(rows):
        duals = np.zeros((len(rows), len(effects)))
        for ridge in np.multiply(_RIDGES, np.square(effects).sum() or 1.0):
            duals = _newton(effects, targets[rows], (box[0][rows], box[1][rows]), ridge, duals)
        points[rows] = duals @ effects
    return np.asarray(np.clip(points, *box))


def _newton(
    effects: Array, targets: Array, box: tuple[Array, Array], ridge: float, duals: Array
) -> Array:
    low, high = box
    tolerance = _TOLERANCE * (np.abs(targets).max(axis=1) + np.abs(effects).max())

    def residual(rows: Array, duals: Array) -> Array:
        points = np.clip(duals @ effects, low[rows], high[rows])
        return np.asarray(targets[rows] - points @ effects.T - ridge * duals)

    rows, products = np.arange(len(targets)), np.einsum("ik,jk->kij", effects, effects)
    for _ in range(_MOST_STEPS):
        left = residual(rows, duals[rows])
        is_open = np.abs(left).max(axis=1) > tolerance[rows]
        rows, left = rows[is_open], left[is_open]
        if not len(rows):
            break
        free = duals[rows] @ effects
        curvature = np.tensordot((free >= low[rows]) & (free <= high[rows]), products, 1)
        step = np.linalg.solve(curvature + ridge * np.eye(len(effects)), left[..., None])[..., 0]
        # The residual is the slope of a concave function. Halve a step that passes its top.
        long = np.arange(len(rows))
        for _ in range(_MOST_HALVINGS):
            after = residual(rows[long], duals[rows[long]] + step[long])
            is_solved = np.abs(after).max(axis=1) <= tolerance[rows[long]]
            long = long[((after * step[long]).sum(axis=1) < 0) & ~is_solved]
            if not len(long):
                break
            step[long] /= 2
        duals[rows] += step
    return duals
