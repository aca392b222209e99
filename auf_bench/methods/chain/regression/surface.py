"""A fitted function with a Gaussian posterior."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from auf_bench.arrays import Array
from auf_bench.methods.chain.regression.features import Features, WeightedSum, stacked
from auf_bench.methods.chain.regression.kinks import Kink
from auf_bench.methods.chain.regression.projection import Projection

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

    def drawn(self, errors: Array, columns: Sequence[Array]) -> Array:
        """Standard normal `errors` times its deviation, as judged from the first few draws."""
        points = stacked([column[..., :_PROBES] for column in columns], self.features.inputs)
        c, k, d, probes = points.shape
        variances = self.at(points.transpose(0, 2, 1, 3).reshape(c, d, k * probes))
        return np.asarray(errors * np.sqrt(variances.reshape(c, k, -1).mean(axis=2, keepdims=True)))


@dataclass(frozen=True)
class Surface:
    """f = weights · (features, projections) + remainder, with weights ~ N(mean, rootᵀ root)."""

    features: Features
    projections: tuple[Projection | Kink, ...]
    mean: Array
    root: Array
    reach: float  # the largest posterior variance at a training row
    remainder: Remainder | None

    @property
    def inputs(self) -> set[int]:
        return {i for part in self._parts for i in part.inputs}

    @property
    def _parts(self) -> list[Features | Projection | Kink]:
        return [self.features, *self.projections]

    def _matrix(self, points: Array) -> Array:
        return np.vstack([part.matrix(points) for part in self._parts])

    def at(self, points: Array) -> Array:
        """The posterior mean at points (columns, n)."""
        return np.asarray(self.mean @ self._matrix(points))

    def leverage(self, points: Array) -> Array:
        """The posterior variance as a multiple of `reach`: above 1, a point is extrapolated to."""
        spread = self.root @ self._matrix(points)
        variance = np.einsum("mn,mn->n", spread, spread)
        if rest := self.remainder:
            variance += rest.at(points[list(rest.features.inputs)])
        return np.asarray(variance / self.reach)

    def drawn(self, shape: tuple[int, int], rng: np.random.Generator) -> Function:
        """Functions from the posterior, along the candidate or the draw axis; (1, 1) is the mean.

        They come in opposite pairs, so that their errors cancel to first order.
        """
        errors = np.zeros((1, 1, len(self.root) + 1))
        if shape != (1, 1):
            half = rng.standard_normal((shape[0] * shape[1] // 2, len(self.root) + 1))
            errors = np.stack([half, -half], axis=1).reshape(*shape, -1)
        edges = np.cumsum([len(part) for part in self._parts])[:-1]
        first, *rest = np.split(self.mean + errors[..., 1:] @ self.root, edges, axis=2)
        parts: list[Function] = [WeightedSum(self.features, first)]
        parts += (part.weighted(w) for part, w in zip(self.projections, rest, strict=True))
        if self.remainder and shape != (1, 1):
            parts.append(partial(self.remainder.drawn, errors[..., 0].astype(np.float32)))
        return parts[0] if len(parts) == 1 else partial(_total, parts)


def _total(parts: Sequence[Function], columns: Sequence[Array]) -> Array:
    return np.asarray(sum(part(columns) for part in parts))
