"""The region that the actions of some similar cases fill."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from auf_bench.arrays import Array

FEWEST_CASES = 3  # one or two may be slips of the pen
_COVERED = 0.97  # the share of the cases' own distinct actions that count as inside
_LEAST_RADIUS = 0.15  # in standard deviations, for each action: holes this small are chance
_PROBES = 128


@dataclass(frozen=True)
class Cloud:
    """A point is inside if it is within the cases' ranges, and has FEWEST_CASES of them as near as
    nearly all of their own points have. Distances are Mahalanobis's, so a thin cloud stays thin."""

    points: Array
    whitening: Array
    tree: KDTree
    radius: float
    box: tuple[Array, Array]

    @classmethod
    def of(cls, points: Array) -> "Cloud":
        """From (m, k) standardised actions, with m >= FEWEST_CASES and k >= 1."""
        k = points.shape[1]
        covariance = np.atleast_2d(np.cov(points, rowvar=False))
        variances, axes = np.linalg.eigh(covariance + np.diag(1e-3 * covariance.diagonal() + 1e-8))
        whitening = axes / np.sqrt(variances)
        tree, distinct = KDTree(points @ whitening), np.unique(points, axis=0)
        probes = distinct[:: -(-len(distinct) // _PROBES)] @ whitening
        distances = tree.query(probes, [min(FEWEST_CASES + 1, len(points))])[0]
        # Among a few values that mostly recur, the rare one must not open the gaps between them.
        covered = _COVERED if 2 * len(distinct) > len(points) else 0.75
        radius = max(float(np.quantile(distances, covered, method="lower")), _LEAST_RADIUS * k**0.5)
        return cls(points, whitening, tree, radius, (points.min(axis=0), points.max(axis=0)))

    def holds(self, points: Array, overhang: Array | float = 0.0) -> Array:
        """(n,) for points (n, k), which may lie the shares `overhang` of the ranges beyond them."""
        low, high = self.box
        slack = 1e-6 + overhang * (high - low)
        inside = np.array(((points >= low - slack) & (points <= high + slack)).all(1))
        far = self.tree.query(
            points[inside] @ self.whitening,
            [FEWEST_CASES],
            distance_upper_bound=self.radius * 1.001,
        )[0]
        inside[inside] = np.isfinite(far[:, 0])
        return np.asarray(inside)
