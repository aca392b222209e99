"""Maximising J(a) = sum_i weight_i k(point_i, a) over a box, for many weight vectors at once."""

import numpy as np

from auf_bench.arrays import Array
from auf_bench.numerics.kernels import Basis, blocks, gaussian
from auf_bench.numerics.search import ascend, cube_points, distinct_best

_PAPER_STARTS = 20
_MOST_CLIMBS = 12
# In bandwidths: J is too smooth for starts this close to lie under different peaks.
_SAME_PEAK = 0.6


def maximise_sums(weights: Array, points: Array, basis: Basis, box: tuple[Array, Array]) -> Array:
    """The best a (C, k) for weights (C, n) on points (n, k), inside bounds (C, k).

    The candidates are the paper's starts (the points of largest weight) and points spread over
    the box. The promising ones are climbed, on the few centres of `basis`.
    """
    low, high = box
    (n_problems, k), collapsed = low.shape, basis.collapse(weights)
    most = min(_PAPER_STARTS, len(points))
    heaviest = points[np.argpartition(weights, -most, axis=1)[:, -most:]]
    heaviest = np.clip(heaviest, low[:, None], high[:, None])
    spread = low[:, None] + cube_points(48 * k, k) * (high - low)[:, None]
    if (low == low[0]).all() and (high == high[0]).all():
        spread_values = collapsed @ gaussian(basis.centres, spread[0])
    else:
        spread_values = _sums(collapsed, basis.centres, spread)
    values = np.hstack([_sums(collapsed, basis.centres, heaviest), spread_values])
    best = values.max(axis=1, keepdims=True)
    values[values < best - 0.6 * np.abs(best)] = -np.inf
    starts, found = distinct_best(np.hstack([heaviest, spread]), values, _MOST_CLIMBS, _SAME_PEAK)
    owners = np.nonzero(found)[0]
    # Scaled so that the search's tolerance is relative to J, however small J is.
    scaled = collapsed / np.maximum(np.abs(best), 1e-200)
    moments = np.column_stack([np.ones(len(basis.centres)), basis.centres])

    def objective(running: Array, at: Array) -> tuple[Array, Array]:
        sums = np.empty((len(at), k + 1))
        for part in blocks(len(at), len(moments)):
            terms = gaussian(at[part], basis.centres)
            terms *= scaled[owners[running[part]]]
            sums[part] = terms @ moments
        return sums[:, 0], sums[:, 1:] - sums[:, :1] * at

    reached = np.full(found.shape, -np.inf)
    starts[found], reached[found] = ascend(
        objective, starts[found], (low[owners], high[owners]), reach=0.5
    )
    return np.asarray(starts[np.arange(n_problems), reached.argmax(axis=1)])


def _sums(weights: Array, centres: Array, at: Array) -> Array:
    """(C, K): each problem's J at its own points (C, K, k)."""
    values = np.empty(at.shape[:2])
    for part in blocks(len(at), at.shape[1] * len(centres)):
        kernel = gaussian(at[part].reshape(-1, at.shape[2]), centres)
        values[part] = (kernel.reshape(-1, at.shape[1], len(centres)) @ weights[part, :, None])[
            ..., 0
        ]
    return values
