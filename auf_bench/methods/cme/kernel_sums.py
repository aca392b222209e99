"""Maximising J(a) = sum_i weight_i k(point_i, a) over a box, for many weight vectors at once."""

import numpy as np

from auf_bench.arrays import Array
from auf_bench.numerics.ascent import Differentiable, ascend, cube_points, distinct_best
from auf_bench.numerics.batching import blocks
from auf_bench.numerics.kernels import Basis, gaussian

_PAPER_STARTS = 20  # the paper's K
# In bandwidths: J is too smooth for starts this close to lie under different local maxima.
_SEPARATION, _TRUST_RADIUS = 0.6, 0.5
# Our budgets, with which the tests find the J of a dense grid and of the paper's ascent.
_MOST_ASCENTS, _SCREENED_PER_ACTION, _MOST_SCREENED = 12, 48, 4096
_LARGEST_SHORTFALL = 0.6  # of a start's J, as a share of the best start's
_VALUES_AT_ONCE = 1 << 20


def maximise_sums(weights: Array, points: Array, basis: Basis, box: tuple[Array, Array]) -> Array:
    """The best a (C, k) for weights (C, n) on points (n, k), inside bounds (C, k).

    The candidates are the paper's starts (the points of largest weight) and points spread over
    the box. The best ones start gradient ascents, on the few centres of `basis`.
    """
    low, high = box
    collapsed = basis.collapse(weights)
    most = min(_PAPER_STARTS, len(points))
    heaviest = points[np.argpartition(weights, -most, axis=1)[:, -most:]]
    heaviest = np.clip(heaviest, low[:, None], high[:, None])
    spread, spread_values = _screen(collapsed, basis.centres, box)
    values = np.hstack([sums_at(collapsed, basis.centres, heaviest), spread_values])
    best = values.max(axis=1, keepdims=True)
    values[values < best - _LARGEST_SHORTFALL * np.abs(best)] = -np.inf
    starts, found = distinct_best(np.hstack([heaviest, spread]), values, _MOST_ASCENTS, _SEPARATION)
    owners = np.nonzero(found)[0]
    # Scaled so that the search's tolerance is relative to J, however small J is.
    scaled = collapsed / np.maximum(np.abs(best), 1e-200)
    objective = value_and_gradient(scaled, owners, basis.centres)
    reached = np.full(found.shape, -np.inf)
    bounds = low[owners], high[owners]
    starts[found], reached[found] = ascend(objective, starts[found], bounds, _TRUST_RADIUS)
    return np.asarray(starts[np.arange(len(low)), reached.argmax(axis=1)])


def _screen(weights: Array, centres: Array, box: tuple[Array, Array]) -> tuple[Array, Array]:
    """The best points (C, K, k) among some spread over each box, and J at them (C, K).

    A box that is many bandwidths wide has many local maxima, so it gets more points. Their number
    depends on that box alone, and not on the rest of the batch.
    """
    low, high = box
    k = low.shape[1]
    kept = _SCREENED_PER_ACTION * k
    cells = np.maximum((high - low) / _SEPARATION, 1).prod(axis=1)
    counts = np.maximum(np.minimum(cells, _MOST_SCREENED), kept).astype(int)
    unit = cube_points(int(counts.max()), k)
    is_shared = (low == low[0]).all() and (high == high[0]).all()
    kernel = gaussian(centres, low[0] + unit * (high - low)[0]) if is_shared else None
    points, values = np.empty((len(low), kept, k)), np.empty((len(low), kept))
    for part in blocks(len(low), unit.size, _VALUES_AT_ONCE):
        corner, size = low[part, None], (high - low)[part, None]
        if kernel is None:
            sums = sums_at(weights[part], centres, corner + unit * size)
        else:
            sums = weights[part] @ kernel
        sums[np.arange(len(unit)) >= counts[part, None]] = -np.inf
        best = np.argpartition(sums, -kept, axis=1)[:, -kept:]
        points[part], values[part] = corner + unit[best] * size, np.take_along_axis(sums, best, 1)
    return points, values


def value_and_gradient(weights: Array, owners: Array, centres: Array) -> Differentiable:
    """J and ∇J = sum_i weight_i k(centre_i, a) (centre_i - a); search p has weights[owners[p]]."""
    moments = np.column_stack([np.ones(len(centres)), centres])

    def objective(running: Array, at: Array) -> tuple[Array, Array]:
        sums = np.empty((len(at), moments.shape[1]))
        for part in blocks(len(at), len(moments)):
            terms = gaussian(at[part], centres)
            terms *= weights[owners[running[part]]]
            sums[part] = terms @ moments
        return sums[:, 0], sums[:, 1:] - sums[:, :1] * at

    return objective


def sums_at(weights: Array, centres: Array, at: Array) -> Array:
    """(C, K): each problem's J at its own points (C, K, k)."""
    values = np.empty(at.shape[:2])
    for part in blocks(len(at), at.shape[1] * len(centres)):
        kernel = gaussian(at[part].reshape(-1, at.shape[2]), centres)
        kernel = kernel.reshape(-1, at.shape[1], len(centres))
        values[part] = (kernel @ weights[part, :, None])[..., 0]
    return values
