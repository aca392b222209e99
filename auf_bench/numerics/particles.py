"""Weighted draws from many posteriors at once: resampling, and sequential Monte Carlo."""

from collections.abc import Callable

import numpy as np
from scipy.special import softmax

from auf_bench.arrays import Array

_KEPT = 0.3  # the share of effective particles that a step of tempering leaves
_MOST_STEPS, _MOVES = 12, 4
_POWERS = 2.0 ** -np.arange(0, 24, 0.5)  # steps that are tried, as shares of what is left
_STRIDE = 0.6  # in the particles' own deviations: accepted about a third of the time


def effective_size(weights: Array) -> Array:
    """Kish's number of particles, for weights that sum to 1 along the last axis."""
    return np.asarray(1 / (weights**2).sum(axis=-1))


def systematic(weights: Array, count: int, offset: Array | float = 0.5) -> Array:
    """(n, count): the particles at which the summed weights (n, P) pass (i + offset) / count."""
    passed = np.ceil(np.cumsum(weights, axis=1) * count - offset).clip(0, count).astype(int)
    passed[:, -1] = count
    copies = np.diff(passed, axis=1, prepend=0)
    numbers = np.tile(np.arange(weights.shape[1]), len(weights))
    return numbers.repeat(copies.ravel()).reshape(len(weights), count)


def tempered(
    log_likelihood: Callable[[Array, Array], Array], scores: Array, rng: np.random.Generator
) -> Array:
    """Turn standard normal `scores` (n, d, P) into draws from each of n posteriors.

    `log_likelihood` takes some problems' numbers and their scores, and gives (problems, P). Its
    power rises to 1 in steps, each followed by resampling and by Metropolis moves (Del Moral,
    Doucet and Jasra, 2006). A likelihood too sharp for _MOST_STEPS leaves the draws too wide. All
    problems get the same random numbers, so none depends on the others.
    """
    scores, (n, d, size) = scores.copy(), scores.shape
    rows, power = np.arange(n), np.zeros((n, 1))
    logs = log_likelihood(rows, scores)
    for _ in range(_MOST_STEPS):
        step = _next_step(logs, 1 - power)
        picks = systematic(softmax(step * logs, axis=1), size)
        here = np.take_along_axis(scores[rows], picks[:, None], axis=2)
        logs, power = np.take_along_axis(logs, picks, axis=1), power + step
        for _ in range(_MOVES):
            mean = here.mean(axis=2, keepdims=True)
            root = np.linalg.cholesky((here - mean) @ (here - mean).mT / size + 1e-9 * np.eye(d))
            # An autoregressive proposal that keeps the particles' own Gaussian fit in place.
            old = np.linalg.inv(root) @ (here - mean)
            new = np.sqrt(1 - _STRIDE**2) * old + _STRIDE * rng.standard_normal((d, size))
            tried = mean + root @ new
            theirs = log_likelihood(rows, tried)
            priors = (here**2 - tried**2 + new**2 - old**2).sum(axis=1) / 2
            moves = np.log(rng.random(size)) < power * (theirs - logs) + priors
            here, logs = np.where(moves[:, None], tried, here), np.where(moves, theirs, logs)
        scores[rows], goes_on = here, power[:, 0] < 1 - 1e-9
        rows, logs, power = rows[goes_on], logs[goes_on], power[goes_on]
        if not len(rows):
            break
    return scores


def _next_step(logs: Array, left: Array) -> Array:
    """(n, 1): the largest of _POWERS times `left` that keeps enough particles, by bisection."""
    low, high = np.zeros(left.shape, int), np.full(left.shape, len(_POWERS) - 1)
    while (low < high).any():
        middle = (low + high) // 2
        sizes = effective_size(softmax(_POWERS[middle] * left * logs, axis=1))[:, None]
        is_fine = sizes >= _KEPT * logs.shape[1]
        low, high = (
            np.where(is_fine, low, np.minimum(middle + 1, high)),
            np.where(is_fine, middle, high),
        )
    return np.asarray(_POWERS[high] * left)
