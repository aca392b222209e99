"""`care` (Du et al., ICML 2025): maximise the Gaussian probability of the goal."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.optimize import Bounds, minimize

from auf_bench.arrays import Array
from auf_bench.decide.search import Optimum
from auf_bench.methods.base import Settings
from auf_bench.methods.baselines.linear_policy import (
    LinearPolicy,
    Margins,
    Programme,
    log_mass,
    one_by_one,
    reach,
)
from auf_bench.methods.baselines.programmes import Box, descend, max_margin
from auf_bench.models.design import Design
from auf_bench.problem.actions import Option
from auf_bench.problem.task import Task

_LEAST_WIDTH = 1e-3  # of a rectangle, in standard deviations: keeps its log probability finite
_START_HALF_WIDTH = 8.0  # standard deviations, beyond which Φ is within 1e-15 of 1
_MOST_RESTARTS, _LEAST_GAIN = 10, 1e-10  # our limits; the gain is in log probability


class Care(Settings):
    """CARE: the most probable success under a linear-Gaussian model."""

    def fit(self, task: Task, rows: pd.DataFrame, rng: np.random.Generator) -> "CarePolicy":
        return CarePolicy(Design.fit(task, rows), rng)


class CarePolicy(LinearPolicy):
    def solve(self, option: Option, margins: Margins, slack: Array, box: Box) -> Optimum:
        return most_probable(margins, slack, box)


def most_probable(margins: Margins, slack: Array, box: Box) -> Optimum:
    """The merit is the log of the probability or, if the goal is no rectangle, of its bound."""
    if not margins.is_rectangle:
        return one_by_one(partial(_inner_rectangle, margins.noise), margins.gains, slack, box)
    if margins.noise.shape[1] == 1:
        middle = np.mean(margins.ends(slack), axis=0)[:, 0]
        points = reach(middle, margins.noise[0] * margins.gains[0], box)
    elif margins.gains.any():
        points = one_by_one(partial(_rectangle, margins), margins.gains, slack, box).points
    else:
        points = np.clip(0.0, *box)
    logs = log_mass(*margins.ends(margins.remaining(slack, points)))
    return Optimum(points, logs.sum(axis=1, keepdims=True))


def _loss(lower: Array, upper: Array) -> tuple[float, Array, Array]:
    """-Σ log(Φ(upper) - Φ(lower)), and its slopes in the lower and the upper ends."""
    logs = log_mass(lower, upper)
    densities = np.exp(-np.square([lower, upper]) / 2 - logs) / np.sqrt(2 * np.pi)
    return -float(logs.sum()), densities[0], -densities[1]


def _rectangle(margins: Margins, problem: Programme) -> tuple[Array, float, str]:
    """The paper's convex problem. The actions slide the rectangle along each axis."""
    signs = np.sign(margins.noise)
    slides = signs.T @ problem.gains / np.maximum(np.abs(signs).sum(axis=0), 1)[:, None]
    lower, upper = margins.ends(problem.slack)
    upper = np.maximum(upper, lower + _LEAST_WIDTH)

    def loss(v: Array) -> tuple[float, Array]:
        value, below, above = _loss(lower - slides @ v, upper - slides @ v)
        return value, -(below + above) @ slides

    v, lowest = np.zeros(len(problem.low)), np.inf
    box, options = Bounds(problem.low, problem.high), {"ftol": 1e-13, "gtol": 1e-9}
    # L-BFGS-B now and then stalls beside a bound and calls that convergence; a restart frees it.
    for _ in range(_MOST_RESTARTS):
        result = minimize(loss, v, jac=True, method="L-BFGS-B", bounds=box, options=options)
        v, gain, lowest = result.x, lowest - result.fun, result.fun
        if gain < _LEAST_GAIN:
            break
    return v, -lowest, "ok"


def _inner_rectangle(noise: Array, problem: Programme) -> tuple[Array, float, str]:
    """Choose, together with the actions, the most probable rectangle [γ, β] inside the goal."""
    (sides, k), q = problem.gains.shape, noise.shape[1]
    one, none = np.eye(q), np.zeros((q, k))
    inside = np.hstack([problem.gains, np.minimum(noise, 0), np.maximum(noise, 0)])
    matrix = np.vstack([inside, np.hstack([none, one, -one])])
    limits = np.append(problem.slack, np.full(q, -_LEAST_WIDTH))
    box = np.append(problem.low, [-np.inf] * 2 * q), np.append(problem.high, [np.inf] * 2 * q)
    cube = np.block([[none, one, 0 * one], [none, 0 * one, -one]])  # γ <= -t and β >= t
    rates = np.append(np.zeros(sides + q), np.ones(2 * q))
    with_cube = np.vstack([matrix, cube]), np.append(limits, [0] * 2 * q)
    start = max_margin(*with_cube, box, rates, _START_HALF_WIDTH)
    if start is None:
        return np.zeros(k), -np.inf, "infeasible"

    def loss(x: Array) -> tuple[float, Array]:
        lower = x[k : k + q]
        value, below, above = _loss(lower, np.maximum(x[k + q :], lower + _LEAST_WIDTH / 2))
        return value, np.concatenate([np.zeros(k), below, above])

    best = descend(loss, start[0], matrix, limits, box)
    return best[:k], -loss(best)[0], "ok"
