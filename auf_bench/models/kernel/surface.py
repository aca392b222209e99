"""A fitted function with a Gaussian posterior."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from auf_bench.arrays import Array
from auf_bench.numerics.features import Features, WeightedSum, stacked

# Takes input columns with the axes (context, candidate, draw), and gives values with the same.
Function = Callable[[Sequence[Array]], Array]

_PROBES = 2


@dataclass(frozen=True)
class Remainder:
    """The part of a kernel that its centres do not span, about which the fit knows nothing.

    Without it a low-rank fit would grow more certain, not less, away from the data. `usual` is
    its share of the kernel at the training rows, where it already counts as noise.
    """

    features: Features
    mix: Array
    variance: float
    usual: float = 0.0

    def at(self, points: Array) -> Array:
        """Its variance at points (..., inputs of the kernel, n)."""
        spanned = self.mix @ self.features.factor(self.features.inputs, points)
        return np.asarray(self.variance * np.maximum(1 - self.usual - (spanned**2).sum(axis=-2), 0))

    def typical(self, columns: Sequence[Array]) -> Array:
        """(c, k, 1): its standard deviation, judged from the first few draws."""
        points = stacked([column[..., :_PROBES] for column in columns], self.features.inputs)
        c, k, d, probes = points.shape
        variances = self.at(points.transpose(0, 2, 1, 3).reshape(c, d, k * probes))
        return np.asarray(np.sqrt(variances.reshape(c, k, probes).mean(axis=2, keepdims=True)))


@dataclass(frozen=True)
class Surface:
    """f = weights · features + remainder, with weights ~ N(mean, rootᵀ root)."""

    features: Features
    mean: Array
    root: Array
    reach: float  # the largest posterior variance at a training row
    remainder: Remainder | None

    def at(self, points: Array) -> Array:
        """The posterior mean at points (columns, n)."""
        return np.asarray(self.mean @ self.features.matrix(points))

    def leverage(self, points: Array) -> Array:
        """The posterior variance as a multiple of `reach`: above 1, a point is extrapolated to."""
        spread = self.root @ self.features.matrix(points)
        variance = np.einsum("mn,mn->n", spread, spread)
        if rest := self.remainder:
            variance += rest.at(points[list(rest.features.inputs)])
        return np.asarray(variance / self.reach)

    def drawn(self, shape: tuple[int, int], rng: np.random.Generator) -> Function:
        """Functions from the posterior, along the candidate or the draw axis; (1, 1) is the mean.

        They come in opposite pairs, so that their errors cancel to first order.
        """
        if shape == (1, 1):
            return WeightedSum(self.features, self.mean[None, None])
        half = rng.standard_normal((shape[0] * shape[1] // 2, len(self.root) + 1))
        errors = np.stack([half, -half], axis=1).reshape(*shape, -1)
        spanned = WeightedSum(self.features, self.mean + errors[..., 1:] @ self.root)
        if self.remainder is None:
            return spanned
        return _WithRemainder(spanned, self.remainder, errors[..., 0].astype(np.float32))


@dataclass(frozen=True)
class _WithRemainder:
    spanned: WeightedSum
    remainder: Remainder
    errors: Array

    def __call__(self, columns: Sequence[Array]) -> Array:
        return np.asarray(self.spanned(columns) + self.remainder.typical(columns) * self.errors)
