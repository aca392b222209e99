"""Maximisation over a box for many problems at once: choosing starts, and ascending from them."""

from collections.abc import Callable

import numpy as np

from auf_bench.arrays import Array

# Takes the indices (P,) of the searches still running and their points (P, k); gives the values
# (P,) and the gradients (P, k).
Differentiable = Callable[[Array, Array], tuple[Array, Array]]

_TOLERANCE, _MOST_STEPS = 1e-10, 100  # our limits, for an objective scaled to about 1
# Ours: the radius may grow if a step gains this share of its prediction, and shrinks on a loss.
_GOOD_RATIO, _SHRINK = 0.4, 0.4
_DAMPING = 0.2  # Powell's usual value: the least share of sᵀBs that an update keeps


def cube_points(n: int, k: int) -> Array:
    """(n, k) fixed points spread evenly over the unit cube, some of them on its faces.

    They are the additive recurrence of the generalised golden ratio, stretched a little and
    clipped, since the best action is so often at a bound.
    """
    ratio = 2.0
    for _ in range(40):
        ratio = (1 + ratio) ** (1 / (k + 1))
    points = (0.5 + np.arange(n)[:, None] * ratio ** -np.arange(1.0, k + 1)) % 1
    return np.clip(1.1 * points - 0.05, 0, 1)


def distinct_best(points: Array, values: Array, count: int, radius: float) -> tuple[Array, Array]:
    """For each problem, its best `count` points that lie at least `radius` apart.

    `points` is (C, K, k) and `values` is (C, K). Returns the points (C, count, k), best first, and
    a mask (C, count) that is false where a problem has run out of distinct points.
    """
    problems = np.arange(len(points))
    values = np.where(np.isnan(values), -np.finfo(float).max, values)
    picked = np.repeat(points[:, :1], count, axis=1)
    found = np.zeros((len(points), count), dtype=bool)
    for slot in range(count):
        best = values.argmax(axis=1)
        found[:, slot] = values[problems, best] > -np.inf
        if not found[:, slot].any():
            break
        picked[:, slot] = points[problems, best]
        gaps = points - picked[:, slot, None]
        values[np.einsum("ckj,ckj->ck", gaps, gaps) <= radius**2] = -np.inf
    return picked, found


def ascend(
    objective: Differentiable, starts: Array, box: tuple[Array, Array], reach: float
) -> tuple[Array, Array]:
    """Ascend from (P, k) starts inside (P, k) bounds, and return the points and their values.

    Projected BFGS with a trust radius that starts at `reach`. A step is kept only if it gains,
    and a search ends when its next step predicts a gain below _TOLERANCE. Searches do not affect
    each other, so a result does not depend on what else is in the batch.
    """
    low, high = box
    points = np.clip(starts, low, high)
    running = np.arange(len(points))
    values, gradients = objective(running, points)
    radius = np.full(len(points), reach)
    # Start so flat that the first step runs to the trust radius.
    flat = np.maximum(np.linalg.norm(gradients, axis=1) / reach, 1e-100)
    curvature = flat[:, None, None] * np.eye(points.shape[1])
    for _ in range(_MOST_STEPS):
        here, slope = points[running], gradients[running]
        bounds = (low[running] - here, high[running] - here)
        step = _step(curvature[running], slope, bounds, radius[running])
        linear = np.einsum("pk,pk->p", step, slope)  # the gain that the gradient predicts
        going = linear > _TOLERANCE
        if not going.any():
            break
        running, step, slope, linear = running[going], step[going], slope[going], linear[going]
        trial = np.clip(points[running] + step, low[running], high[running])
        new_values, new_gradients = objective(running, trial)
        curvature[running] = _bfgs(curvature[running], step, slope - new_gradients)
        gain = new_values - values[running]
        length = np.linalg.norm(step, axis=1)
        is_good = gain > _GOOD_RATIO * linear
        grown = np.where(is_good, np.maximum(radius[running], 2 * length), length)
        radius[running] = np.where(gain > 0, grown, _SHRINK * length)
        kept = running[better := gain > 0]
        points[kept], values[kept] = trial[better], new_values[better]
        gradients[kept] = new_gradients[better]
    return points, values


def _step(curvature: Array, slope: Array, room: tuple[Array, Array], radius: Array) -> Array:
    """The quasi-Newton step in the coordinates that no bound blocks, cut at the first bound met."""
    below, above = room
    identity = np.eye(slope.shape[1])
    ridge = 1e-10 * np.einsum("pkk->p", curvature)[:, None, None] * identity

    def blocked(direction: Array) -> Array:
        return np.where(direction > 0, above, -below) <= 1e-12

    def solve(free: Array, rows: Array | slice) -> Array:
        reduced = np.where(
            free[:, :, None] & free[:, None], curvature[rows] + ridge[rows], identity
        )
        return np.linalg.solve(reduced, (slope[rows] * free)[..., None])[..., 0]

    free = ~blocked(slope)
    step = solve(free, slice(None))
    # Curvature can push a coordinate into a bound that the slope alone would have left.
    while (pushed := free & blocked(step)).any():
        rows = np.flatnonzero(pushed.any(axis=1))
        free &= ~pushed
        step[rows] = solve(free[rows], rows)
    with np.errstate(divide="ignore", invalid="ignore"):
        to_bound = np.where(step != 0, np.where(step > 0, above, below) / step, np.inf).min(axis=1)
        share = np.fmin(np.fmin(to_bound, radius / np.linalg.norm(step, axis=1)), 1)
    return np.asarray(step * share[:, None])


def _bfgs(curvature: Array, step: Array, change: Array) -> Array:
    """Powell's damped update, which stays positive definite where the objective is not concave.

    B + r rᵀ / sᵀr - B s sᵀB / sᵀBs for the step s, the `change` y and r = θ y + (1 - θ) B s.
    """
    expected = np.einsum("pij,pj->pi", curvature, step)
    along = np.maximum(np.einsum("pk,pk->p", step, expected), 1e-300)[:, None]
    seen = np.einsum("pk,pk->p", step, change)[:, None]
    least, rest = _DAMPING * along, (1 - _DAMPING) * along
    theta = np.where(seen >= least, 1, rest / np.maximum(along - seen, rest))
    gained = (theta * change + (1 - theta) * expected) / np.sqrt(np.maximum(seen, least))
    lost = expected / np.sqrt(along)
    added, removed = (v[:, :, None] * v[:, None] for v in (gained, lost))
    return np.asarray(curvature + added - removed)
