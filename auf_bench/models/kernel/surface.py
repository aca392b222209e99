"""A fitted function with a Gaussian posterior on its weights."""

from dataclasses import dataclass

import numpy as np

from auf_bench.arrays import Array
from auf_bench.numerics.features import Features, WeightedSum


@dataclass(frozen=True)
class Surface:
    """f = weights · features, with weights ~ N(mean, rootᵀ root)."""

    features: Features
    mean: Array
    root: Array
    reach: float  # the largest posterior variance at a training row

    def at(self, points: Array) -> Array:
        """The posterior mean at points (columns, n)."""
        return np.asarray(self.mean @ self.features.matrix(points))

    def leverage(self, points: Array) -> Array:
        """The posterior variance as a multiple of `reach`: above 1, a point is extrapolated to."""
        spread = self.root @ self.features.matrix(points)
        return np.asarray(np.einsum("mn,mn->n", spread, spread) / self.reach)

    def drawn(self, shape: tuple[int, int], rng: np.random.Generator) -> WeightedSum:
        """Functions from the posterior, along the candidate or the draw axis; (1, 1) is the mean.

        They come in opposite pairs, so that their errors cancel to first order.
        """
        count = shape[0] * shape[1]
        errors = rng.standard_normal((count // 2, len(self.root))) @ self.root
        errors = np.stack([errors, -errors], axis=1) if count > 1 else np.zeros_like(self.mean)
        return WeightedSum(self.features, self.mean + errors.reshape(*shape, -1))
