"""Derivative-free maximisation over the unit cube, for many problems at once."""

from collections.abc import Callable

import numpy as np

from auf_bench.arrays import Array

_LEARNING_RATE = 0.45


def evolve(
    objective: Callable[[Array], Array],
    centres: Array,
    covariances: Array,
    generations: int,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Move P Gaussian clouds uphill and shrink them: an evolution strategy with a full covariance.

    `centres` is (P, k) and `covariances` is (P, k, k); the new ones are returned. `objective`
    maps (P, K, k) points to (P, K) values. Only ranks are used, so steps in it do no harm, and a
    centre averages the best points, so it does not chase a lucky one.
    """
    k = centres.shape[1]
    pairs = 4 + 2 * k
    weights = np.log(pairs / 2 + 1.5) - np.log(np.arange(1, pairs // 2 + 2))
    weights /= weights.sum()
    for _ in range(generations):
        draws = rng.standard_normal((pairs, k))
        roots = np.linalg.cholesky(covariances + 1e-14 * np.eye(k))
        points = np.clip(centres[:, None] + np.vstack([draws, -draws]) @ roots.mT, 0, 1)
        best = np.argsort(-objective(points), axis=1, kind="stable")[:, : len(weights)]
        steps = np.take_along_axis(points, best[..., None], axis=1) - centres[:, None]
        centres = centres + weights @ steps
        scatter = steps.mT @ (weights[:, None] * steps)
        covariances = covariances + _LEARNING_RATE * (scatter - covariances)
    return np.clip(centres, 0, 1), covariances
