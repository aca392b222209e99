"""The region that the actions of some similar cases fill."""

from dataclasses import dataclass, replace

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
    nearly all of their own points have. Distances are Mahalanobis's, so a thin cloud stays thin.

    Steps and constraints put plans at the ends of a range, where half of the neighbours are
    missing however well the range was tried. An action with an `overhang` may lie that share of
    its range beyond it, and distances allow for its ends.
    """

    points: Array
    whitening: Array
    tree: KDTree
    radius: float
    box: tuple[Array, Array]
    overhang: Array

    @classmethod
    def of(cls, points: Array, overhang: Array) -> "Cloud":
        """From (m, k) standardised actions, with m >= FEWEST_CASES and k >= 1."""
        k = points.shape[1]
        covariance = np.atleast_2d(np.cov(points, rowvar=False))
        variances, axes = np.linalg.eigh(covariance + np.diag(1e-3 * covariance.diagonal() + 1e-8))
        whitening = axes / np.sqrt(variances)
        tree, distinct = KDTree(points @ whitening), np.unique(points, axis=0)
        cloud = cls(
            points, whitening, tree, 0.0, (points.min(axis=0), points.max(axis=0)), overhang
        )
        probes = distinct[:: -(-len(distinct) // _PROBES)]
        distances = cloud._distances(probes, min(FEWEST_CASES + 1, len(points)), np.inf)
        # Among a few values that mostly recur, the rare one must not open the gaps between them.
        covered = _COVERED if 2 * len(distinct) > len(points) else 0.75
        radius = max(float(np.quantile(distances, covered, method="lower")), _LEAST_RADIUS * k**0.5)
        return replace(cloud, radius=radius)

    def holds(self, points: Array) -> Array:
        """(n,) for points (n, k)."""
        low, high = self.box
        slack = 1e-6 + self.overhang * (high - low)
        inside = np.array(((points >= low - slack) & (points <= high + slack)).all(1))
        most = self.radius * 1.001
        inside[inside] = self._distances(points[inside], FEWEST_CASES, most) < most
        return np.asarray(inside)

    def _distances(self, points: Array, rank: int, most: float) -> Array:
        """To the neighbour of this rank, times φ^(1/k) for the share φ of that ball which is within
        the ranges: the radius of a whole ball with as much room. Beyond `most`, it may be inf."""
        (low, high), has_ends, k = self.box, self.overhang > 0, points.shape[1]
        reach = most * 2 ** (has_ends.sum() / k)
        far = self.tree.query(points @ self.whitening, [rank], distance_upper_bound=reach)[0]
        if not has_ends.any():
            return np.asarray(far[:, 0])
        extents = far * np.linalg.norm(np.linalg.inv(self.whitening), axis=0) + 1e-12
        shares = (1 + (np.minimum(points - low, high - points) / extents).clip(0, 1)) / 2
        return np.asarray(far[:, 0] * shares[:, has_ends].prod(axis=1) ** (1 / k))
