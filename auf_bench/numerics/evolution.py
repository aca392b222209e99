"""Derivative-free maximisation over the unit cube, for many problems at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from auf_bench.arrays import Array
from auf_bench.numerics.ascent import cube_points, distinct_best

_LEARNING_RATE = 0.45
_FIRST_PROBE = 0.2  # of the cube's side; halved at each step
# Along the slope, whose largest part is 1. The longest ends in a corner.
_STRIDES = np.array([0.01, 0.03, 0.08, 0.2, 0.45, 1.0, 8.0])[:, None]

# Takes the problem (P,) that each search belongs to and its points (P, K, k); gives values (P, K).
Precision = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class Effort:
    """Points screened, starts kept, generations of climbing and of polishing, and the steps of
    steepest ascent that come before those."""

    screened: int
    starts: int
    climbing: int
    polishing: int
    lines: int = 0


def maximise(
    stages: Sequence[Precision],
    shape: tuple[int, int],
    effort: Effort,
    rng: np.random.Generator,
    offered: Array | None = None,
) -> Array:
    """The best points, of `shape` (problems, k): screen, climb from the best, polish the winner.

    `stages` are three versions of one objective, from the cheapest to the most precise. Every
    problem gets the same random steps, so none depends on what else is in the batch. Points
    (problems, K, k) that are `offered` are screened too.
    """
    n, k = shape
    if k == 0:
        return np.empty(shape)
    screen, climb, polish = stages
    everyone = np.arange(n)
    candidates = np.broadcast_to(cube_points(effort.screened, k), (n, effort.screened, k))
    if offered is not None:
        candidates = np.hstack([candidates, offered])
    spacing = min(effort.screened ** (-1 / k), 0.3)
    starts, _ = distinct_best(
        candidates, screen(everyone, candidates), effort.starts, max(2 * spacing, 0.1)
    )
    owners = np.repeat(everyone, effort.starts)
    centres, spreads = evolve(
        lambda points: climb(owners, points),
        steepest(lambda points: climb(owners, points), starts.reshape(-1, k), effort.lines),
        np.tile(spacing**2 * np.eye(k), (len(owners), 1, 1)),
        effort.climbing,
        rng,
    )
    winners = everyone * effort.starts + polish(everyone, centres.reshape(n, -1, k)).argmax(axis=1)
    polished, _ = evolve(
        lambda points: polish(everyone, points),
        centres[winners],
        2 * spreads[winners],
        effort.polishing,
        rng,
    )
    # A centre only approaches a bound, and a peak narrower than the cloud can be lost on the way.
    on_bounds = np.where(np.abs(polished - 0.5) > 0.47, np.round(polished), polished)
    finalists = np.stack([on_bounds, polished, centres[winners], starts[:, 0]], axis=1)
    return np.asarray(finalists[everyone, polish(everyone, finalists).argmax(axis=1)])


def steepest(objective: Callable[[Array], Array], centres: Array, steps: int) -> Array:
    """Move (P, k) centres up the slope that central differences give, as far as is best.

    It is less precise than `evolve`, but crosses many dimensions in a few evaluations.
    """
    n, k = centres.shape
    for step in range(steps):
        offsets = _FIRST_PROBE / 2**step * np.vstack([np.zeros(k), np.eye(k), -np.eye(k)])
        probes = np.clip(centres[:, None] + offsets, 0, 1)
        values = objective(probes)
        with np.errstate(invalid="ignore"):
            gains = np.nan_to_num(values[:, 1:] - values[:, :1], nan=0, posinf=0, neginf=0)
        slope = (gains[:, :k] - gains[:, k:]) / np.einsum(
            "pkk->pk", probes[:, 1 : k + 1] - probes[:, k + 1 :]
        )
        slope *= np.where(slope > 0, centres < 1, centres > 0)
        slope /= np.maximum(np.abs(slope).max(axis=1, keepdims=True), 1e-300)
        along = np.clip(centres[:, None] + _STRIDES * slope[:, None], 0, 1)
        best = np.hstack([values, objective(along)]).argmax(axis=1)
        centres = np.hstack([probes, along])[np.arange(n), best]
    return centres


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
