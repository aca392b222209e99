"""A causal order from joint entropies, in raw units as published."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from auf_bench.arrays import Array
from auf_bench.numerics.batching import spread_rows

_NEAREST = 1e-3  # the least distance, in raw units, so that equal rows leave a finite logarithm
_NEIGHBOUR_ROWS = 2000  # among many columns, the search for neighbours is quadratic in the rows
_RIDGE = 1e-10  # on the correlations, so that an exact formula leaves them invertible


def entropy_order(
    columns: dict[str, Array], entropies: Callable[[Array], Array]
) -> tuple[str, ...]:
    """Last comes the variable whose removal leaves the least joint entropy, and so on.

    `entropies` gives that entropy for each column of (n, d) points. Ties go by the values, so
    that neither names nor positions count. A constant has no entropy to compare, and comes first.
    """
    names = sorted(columns, key=lambda name: columns[name][:_NEIGHBOUR_ROWS].tolist())
    left, last = [name for name in names if np.ptp(columns[name])], list[str]()
    constants = [name for name in names if name not in left]
    while len(left) > 1:
        points = np.column_stack([columns[name] for name in left])
        last.insert(0, left.pop(int(entropies(points).argmin())))
    return (*constants, *left, *last)


def neighbour_entropies(points: Array) -> Array:
    """The mean of ln ρ without each column, where ρ is a row's distance to its nearest neighbour.

    Kozachenko and Leonenko's estimate is this times the dimension, plus a constant.
    """
    points, means = points[spread_rows(len(points), _NEIGHBOUR_ROWS)], []
    for column in range(points.shape[1]):
        rest = np.delete(points, column, axis=1)
        distances = KDTree(rest).query(rest, k=[2])[0]
        means.append(np.log(np.maximum(distances, _NEAREST)).mean())
    return np.array(means)


def gaussian_entropies(points: Array) -> Array:
    """½ ln (Σ⁻¹)ⱼⱼ, which is the Gaussian entropy without column j, less that of all columns."""
    correlations = np.corrcoef(points.T) + _RIDGE * np.eye(points.shape[1])
    return np.asarray(np.log(np.diag(np.linalg.inv(correlations)) / points.var(axis=0)) / 2)
