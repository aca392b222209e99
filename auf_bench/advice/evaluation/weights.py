"""Weights by which the logged rows that resemble a plan stand for all rows under it."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from auf_bench.advice.evaluation.log import Log
from auf_bench.arrays import Array

# Rows are pooled until this many matches are due among them: none at all then has the chance e⁻⁴.
_MATCHES_DUE = 4
# The prior of what the outcome model missed, in units of its noise's variance: 1 for each term of
# the polynomial in the offsets, and this much for all the other features together.
_PRIOR_OF_OTHERS = 0.25
_MOST_PRODUCTS = 60


@dataclass(frozen=True)
class Weights:
    """`alpha` is 0 for a row that does not match. No logged row speaks for an `unsupported` one.

    `imbalance` is the prior standard deviation of the bias in Σ w α y, for noise of unit variance.
    """

    alpha: Array
    unsupported: Array
    imbalance: float


def calibrated(log: Log, score: Array, matches: Array) -> Array:
    """Each row's chance of matching: the isotonic regression of the matches on their score.

    The inverse weights then add up to about the number of rows at each level of the score, and
    rows among which there was never a match get 0.
    """
    if not matches.any():
        return np.zeros(len(score))
    order = np.argsort(score, kind="stable")
    # Kish's effective number of groups among the rows of lowest score, as more and more are taken.
    earlier = pd.Series(order).groupby(log.units[order]).cumcount().to_numpy()
    groups = np.arange(1, len(order) + 1) ** 2 / np.cumsum(2 * earlier + 1)
    pooled = np.append(groups[:-1] * matches.mean() >= _MATCHES_DUE, True).argmax()
    ties = np.unique(np.maximum(score, score[order[pooled]]), return_inverse=True)[1]
    sizes = np.bincount(ties, log.data.weights)
    rates = np.bincount(ties, log.data.weights * matches) / sizes
    levels, steps = np.unique(
        isotonic_regression(rates, weights=sizes).x[ties], return_inverse=True
    )
    # With k matches in m rows, m / k overstates 1 / p, and (m + 1) / (k + 1) hardly does.
    rows = np.bincount(steps)
    return np.asarray(((levels * rows + 1) / (rows + 1) * (levels > 0))[steps])


def balanced(log: Log, propensity: Array, matches: Array, offsets: Array, others: Array) -> Weights:
    """Inverse propensities q, corrected so that Σ w α φ(x, δ) comes close to Σ w φ(x, 0).

    φ has the features `others`, a quadratic in the `offsets` δ from the plan, and products of the
    two. With α = q φᵀβ this is a ridge estimate of the Riesz representer. Balancing δ and δ²
    cancels the bias of smoothing over a window to second order, at the edge of a range too.
    """
    unsupported = propensity < log.least_propensity
    alpha, rows = np.zeros(len(matches)), np.flatnonzero(matches & ~unsupported)
    if not len(rows):
        return Weights(alpha, np.full(len(matches), True), 0.0)
    weights = log.data.weights * ~unsupported
    base = weights[rows] / propensity[rows]
    base /= base.mean()
    features, penalties = _features(
        offsets[rows], others[rows] - np.average(others, axis=0, weights=weights)
    )
    # The others are centred and the plan's offsets are 0, which leaves only the intercept.
    target = weights.sum() * (np.arange(len(penalties)) == 0)
    gram = (features.T * base) @ features
    slopes = np.linalg.solve(gram + np.diag(penalties), target)
    alpha[rows] = base * (features @ slopes) / weights[rows]
    # Feature j is out of balance by λⱼβⱼ, and its coefficient has the prior variance 1 / λⱼ.
    return Weights(alpha, unsupported, float(np.sqrt(penalties @ slopes**2)))


def _features(offsets: Array, others: Array) -> tuple[Array, Array]:
    """φ, with the intercept first, and the penalty of each column."""
    n, k = offsets.shape
    squares = [offsets[:, i] * offsets[:, j] for i, j in combinations_with_replacement(range(k), 2)]
    polynomial = np.column_stack([offsets, *squares])
    products = offsets[:, :, None] * others[:, None, : _MOST_PRODUCTS // max(k, 1)]
    rest = np.hstack([others, products.reshape(n, -1)])
    penalty = np.full(rest.shape[1], rest.shape[1] / _PRIOR_OF_OTHERS)
    penalties = np.concatenate([[0.0], np.ones(polynomial.shape[1]), penalty])
    return np.hstack([np.ones((n, 1)), polynomial, rest]), penalties
