"""Bayesian linear regression with a prior variance per group of features, set by the evidence."""

from dataclasses import dataclass, replace
from functools import cached_property
from operator import add

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from auf_bench.arrays import Array
from auf_bench.methods.chain.regression.weighting import Weighting

MIN_NOISE = 1e-8  # about what rounding to single precision leaves
# Prior variances, over that at which a weight is half shrunk.
_GRID = np.exp(np.arange(-4.0, 24.0, 0.5))


@dataclass(frozen=True)
class Moments:
    """The weighted sums that a regression needs: ΦWΦᵀ, ΦWy, yWy and the number of rows."""

    gram: Array
    cross: Array
    square: float
    count: float
    log_determinant: float = 0.0

    @classmethod
    def of(cls, design: Array, targets: Array, weighting: Weighting) -> "Moments":
        """`design` is (features, n)."""
        design, y = weighting.whiten(design), weighting.whiten(targets)
        return cls(
            design @ design.T, design @ y, float(y @ y), weighting.count, weighting.log_determinant
        )

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(*map(add, vars(self).values(), vars(other).values()))

    def select(self, mask: Array) -> "Moments":
        return replace(self, gram=self.gram[np.ix_(mask, mask)], cross=self.cross[mask])


@dataclass(frozen=True)
class Posterior:
    """Weights ~ N(mean, rootᵀ root), under the prior N(0, diag(prior)) and the noise variance."""

    moments: Moments
    prior: Array
    noise: float
    mean: Array
    root: Array

    @classmethod
    def solve(cls, moments: Moments, prior: Array, noise: float) -> "Posterior":
        sd = np.sqrt(prior)
        precision = moments.gram * np.outer(sd, sd / noise)
        # The relative term keeps the factorisation alive when the fit is all but exact.
        precision.flat[:: len(sd) + 1] = precision.diagonal() * (1 + 1e-12) + 1
        root = inverse_root(precision) * sd
        return cls(moments, prior, noise, root.T @ (root @ moments.cross) / noise, root)

    @cached_property
    def freedom(self) -> Array:
        """How far the data, rather than the prior, determine each weight: from 0 to 1."""
        return np.asarray(1 - np.einsum("ij,ij->j", self.root, self.root) / self.prior)

    @cached_property
    def residual_square(self) -> float:
        gram, cross = self.moments.gram, self.moments.cross
        return max(float(self.moments.square + self.mean @ (gram @ self.mean - 2 * cross)), 0.0)

    @property
    def complexity(self) -> float:
        """The charge for the weights: the log likelihood less this is the evidence."""
        volume = np.log(np.sqrt(self.prior) / self.root.diagonal()).sum()
        return float(0.5 * (self.mean**2 / self.prior).sum() + volume)

    @property
    def evidence(self) -> float:
        misfit = self.residual_square / self.noise + self.moments.count * np.log(self.noise)
        return float(-0.5 * (misfit + self.moments.log_determinant) - self.complexity)

    def best_noise(self) -> float:
        spare = max(self.moments.count - self.freedom.sum(), 1.0)
        return max(self.residual_square / spare, MIN_NOISE)

    def best_variances(self, edges: Array) -> Array:
        """MacKay's update of the prior variance of each group; group g starts at `edges[g]`."""
        freedom = np.maximum(np.add.reduceat(self.freedom, edges), 1e-9)
        return np.asarray(np.add.reduceat(self.mean**2, edges) / freedom)

    def left_for(self, gram: Array, overlap: Array, cross: Array) -> tuple[Array, Array]:
        """The precision and the pull of a new group Ψ's weights, once the present ones adjust.

        The arguments are ΨWΨᵀ, ΦWΨᵀ and ΨWy.
        """
        explained = self.root @ overlap / self.noise
        return gram / self.noise - explained.T @ explained, (
            cross - self.mean @ overlap
        ) / self.noise

    def gain_from(self, gram: Array, overlap: Array, cross: Array) -> tuple[float, float]:
        """The evidence that a new group would add, and the prior variance at which it does."""
        precision, pull = self.left_for(gram, overlap, cross)
        sizes, directions = np.linalg.eigh(precision)
        sizes = np.maximum(sizes, 1e-9 * gram.trace() / self.noise + 1e-12)
        pull = directions.T @ pull
        variances = _GRID / sizes.max()
        spread = variances[:, None] * sizes
        gains = 0.5 * (variances[:, None] * pull**2 / (1 + spread) - np.log1p(spread)).sum(axis=1)
        return float(gains.max()), float(variances[gains.argmax()])

    def patterned_variances(self, traits: Array, spreads: Array) -> Array:
        """The best prior variances of the last len(traits) weights, of the form exp(traits @ θ).

        Each θ is a departure from the present variances, with a normal prior of sd `spreads`.
        """
        group = slice(len(self.prior) - len(traits), None)

        def prior_at(theta: Array) -> Array:
            prior = self.prior.copy()
            prior[group] *= np.exp(np.clip(traits @ theta, -25, 12))
            return prior

        def cost(theta: Array) -> tuple[float, Array]:
            fit = Posterior.solve(self.moments, prior_at(theta), self.noise)
            slope = 0.5 * (fit.mean**2 / fit.prior - fit.freedom)[group] @ traits
            return 0.5 * ((theta / spreads) ** 2).sum() - fit.evidence, theta / spreads**2 - slope

        best = minimize(cost, 0 * spreads, jac=True, method="L-BFGS-B", options={"maxfun": 25})
        return prior_at(best.x)[group]

    def loss_without(self, group: slice) -> float:
        """The evidence that dropping a group would lose (the Savage-Dickey ratio)."""
        scaled = self.root[:, group] / np.sqrt(self.prior[group])
        covariance = scaled.T @ scaled
        root = inverse_root(covariance + 1e-14 * np.eye(len(covariance)))
        distance = root @ (self.mean[group] / np.sqrt(self.prior[group]))
        return float(0.5 * distance @ distance - np.log(root.diagonal()).sum())


def inverse_root(matrix: Array) -> Array:
    """L^-1 for matrix = L Lᵀ."""
    return np.asarray(lapack.dtrtri(np.linalg.cholesky(matrix), lower=1)[0])
