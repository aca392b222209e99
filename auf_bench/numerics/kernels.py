"""The Gaussian kernel and its low-rank factors. Points arrive divided by their bandwidth."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.spatial.distance import pdist

from auf_bench.arrays import Array

# A factor whose residual is this small reproduces the kernel matrix to rounding error.
ROUNDING = 1e-13
_LEAST_PIVOT = 1e-3  # of the largest residual: a smaller pivot would magnify rounding errors
_MOST_CENTRES = 256  # of a basis: our cap on the work that is spent in search of a low rank


def gaussian(a: Array, b: Array) -> Array:
    """exp(-|a_i - b_j|² / 2) for (n, d) and (m, d) points, as one matrix product."""
    left = np.column_stack([a, -0.5 * np.einsum("id,id->i", a, a), np.ones(len(a))])
    right = np.column_stack([b, np.ones(len(b)), -0.5 * np.einsum("jd,jd->j", b, b)])
    exponent: Array = left.astype(a.dtype, copy=False) @ right.astype(a.dtype, copy=False).T
    return np.exp(exponent, out=exponent)


def median_distance(points: Array) -> float:
    """The median distance between points that differ, or 1 if none do."""
    distances = pdist(points) if points.size else np.empty(0)
    distances = distances[distances > 0]
    return float(np.median(distances)) if len(distances) else 1.0


class PivotedCholesky:
    """K ≈ factorᵀ factor, grown a row at a time without ever forming K.

    The next pivot has the largest residual, diag(K - factorᵀ factor). Given a generator, it is
    drawn in proportion to the residual instead, which spends fewer pivots on outliers.
    """

    def __init__(self, points: Array, rng: np.random.Generator | None = None) -> None:
        self.points = points
        self.rng = rng
        self.residual = np.ones(len(points))
        self.pivots: list[int] = []
        self.factor = np.empty((0, len(points)))

    def grow(self, rank: int, tolerance: float = ROUNDING) -> bool:
        """Add pivots up to `rank`. True if every point is explained to within `tolerance`."""
        rank = max(min(rank, len(self.points)), len(self.pivots))
        factor = np.empty((rank, len(self.points)))
        factor[: len(self.pivots)] = self.factor
        columns = np.ascontiguousarray(self.points.T)
        while (done := len(self.pivots)) < rank and self.residual.max() > tolerance:
            pivot = self._next_pivot(tolerance)
            gaps = columns - columns[:, pivot, None]
            row = np.exp(-0.5 * np.einsum("di,di->i", gaps, gaps))
            row -= factor[:done, pivot] @ factor[:done]
            factor[done] = row / np.sqrt(self.residual[pivot])
            self.residual -= factor[done] ** 2
            self.residual[pivot] = 0
            self.pivots.append(pivot)
        self.factor = factor[: len(self.pivots)]
        return bool(self.residual.max() <= tolerance)

    def _next_pivot(self, tolerance: float) -> int:
        if self.rng is None:
            return int(self.residual.argmax())
        eligible = self.residual > max(tolerance, _LEAST_PIVOT * self.residual.max())
        totals = np.cumsum(self.residual * eligible)
        return int(np.searchsorted(totals, self.rng.random() * totals[-1], side="right"))

    @property
    def centres(self) -> Array:
        return self.points[self.pivots]

    @property
    def root(self) -> Array:
        """The upper triangular R with K(centres, centres) = RᵀR."""
        return np.triu(self.factor[:, self.pivots])


@dataclass(frozen=True)
class Basis:
    """A few centres whose kernel functions span those of many points, up to rounding.

    k(v, points) = k(v, centres) @ mix. Where few are not enough, the centres are the points.
    """

    centres: Array
    mix: Array | None

    @classmethod
    def spanning(cls, points: Array) -> "Basis":
        cholesky = PivotedCholesky(points)
        if not cholesky.grow(min(len(points) // 2, _MOST_CENTRES)):
            return cls(points, None)
        return cls(cholesky.centres, solve_triangular(cholesky.root, cholesky.factor))

    def expand(self, values: Array) -> Array:
        """From (..., centres) kernel values, or averages of them, to (..., points)."""
        return values if self.mix is None else values @ self.mix

    def collapse(self, weights: Array) -> Array:
        """From (..., points) weights of a kernel sum to the (..., centres) weights of that sum."""
        return weights if self.mix is None else weights @ self.mix.T
