"""The bandwidth of each input of a Gaussian kernel, chosen by the evidence at low rank.

The model is y = Ψᵀu + k(x, Z) v + noise, with u ~ N(0, c I) and v ~ N(0, s K_ZZ^-1). The other
features Ψ stay in, with a free weight c, so that the kernel may take over their work or leave it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from auf_bench.arrays import Array
from auf_bench.methods.chain.regression.evidence import MIN_NOISE, inverse_root
from auf_bench.numerics.batching import spread_rows
from auf_bench.numerics.kernels import gaussian

JITTER = 1e-5  # keeps a kernel matrix of close centres positive definite
_CENTRES = 80
_LONGEST = 40.0  # in standard deviations: a bandwidth over which an input does nothing
# A weak prior on each log bandwidth keeps the search from chasing noise.
_PRIOR_SD = 2.0


@dataclass(frozen=True)
class KernelProblem:
    """`points` is (n, d) and `others` is (features, n), each scaled by its prior deviation."""

    points: Array
    others: Array
    targets: Array
    weights: Array

    def search(self, noise: float, learn_noise: bool) -> tuple[Array, float]:
        """The bandwidths (infinite for an input that does not matter) and the kernel's variance."""
        d = self.points.shape[1]
        mean = np.average(self.targets, weights=self.weights)
        spread = max(float(np.average((self.targets - mean) ** 2, weights=self.weights)), MIN_NOISE)
        start = np.log([*[self._typical] * d, 0.3 * spread, 0.3, noise])
        bounds = np.log(
            [
                *[(0.1, _LONGEST)] * d,
                (1e-7 * spread, 100 * spread),
                (1e-4, 10),
                (MIN_NOISE, 10 * noise) if learn_noise else (noise, noise),
            ]
        )
        options = {"maxfun": 30, "maxiter": 25, "ftol": 0.05 / len(self.targets)}
        best = minimize(self.cost, start, jac=True, bounds=bounds, options=options).x
        lengths = np.exp(best[:d])
        return np.where(lengths > 0.7 * _LONGEST, np.inf, lengths), float(np.exp(best[d]))

    @property
    def _typical(self) -> float:
        return 1.0 + 0.5 * float(np.sqrt(self.points.shape[1]))

    def cost(self, logs: Array) -> tuple[float, Array]:
        """The negative log evidence per row and its gradient, at log (bandwidths, s, c, noise)."""
        n, p = len(self.targets), len(self.others)
        (size, share, noise), points = np.exp(logs[-3:]), self.points / np.exp(logs[:-3])
        centres = points[spread_rows(n, _CENTRES)]
        outer, inner = gaussian(centres, points), gaussian(centres, centres)
        whiten = inverse_root(inner + JITTER * np.eye(len(inner)))
        root = np.sqrt(self.weights / noise)
        design = np.vstack([np.sqrt(share) * self.others, np.sqrt(size) * whiten @ outer]) * root
        precision = design @ design.T
        precision.flat[:: len(design) + 1] = precision.diagonal() * (1 + 1e-12) + 1
        factor = inverse_root(precision)
        covariance = factor.T @ factor
        mean = covariance @ (design @ (root * self.targets))
        residual = root * self.targets - mean @ design
        cost = 0.5 * (residual @ residual + mean @ mean + n * np.log(noise))
        cost -= np.log(factor.diagonal()).sum()

        excess = np.outer(mean, mean) + covariance - np.eye(len(mean))
        by_design = (covariance[p:] @ design - np.outer(mean[p:], residual)) * root
        by_outer = np.sqrt(size) * (whiten.T @ by_design) * outer
        by_inner = 0.5 * (whiten.T @ excess[p:, p:] @ whiten) * inner
        by_lengths = _spread(by_outer, centres, points) + _spread(by_inner, centres, centres)
        by_noise = 0.5 * (n - residual @ residual - len(mean) + covariance.trace())
        drift = (logs[:-3] - np.log(2 * self._typical)) / _PRIOR_SD
        gradient = [
            *(by_lengths + drift / _PRIOR_SD),
            -0.5 * excess[p:, p:].trace(),
            -0.5 * excess[:p, :p].trace(),
            by_noise,
        ]
        return float(cost + 0.5 * drift @ drift) / n, np.array(gradient) / n


def _spread(weights: Array, a: Array, b: Array) -> Array:
    """sum_ij weights_ij (a_i - b_j)², for each input."""
    return np.asarray(
        weights.sum(axis=1) @ a**2
        + weights.sum(axis=0) @ b**2
        - 2 * (a * (weights @ b)).sum(axis=0)
    )
