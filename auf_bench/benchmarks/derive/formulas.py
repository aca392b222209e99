"""Forward selection of products, ratios and logarithms, to add to a linear model."""

import math

import numpy as np

from auf_bench.arrays import Array
from auf_bench.benchmarks.derive.mechanisms import Factor, Formula, product
from auf_bench.benchmarks.derive.quantiles import SMALLEST_GROUP

Product = tuple[Factor, ...]

# Three factors cover price × units × discount, and weight / height². More extrapolate wildly.
_MOST_FACTORS = 3
# These two bound the time. A term that so many rows do not show is left to the trees.
_MOST_ADDED = 8
_SEARCHED_ROWS = 2000
# A share of a sum of squares that is still well above double precision's rounding, 1e-16.
_NEGLIGIBLE = 1e-11
# Factors stay between this and its inverse in size, so that a term's square cannot overflow.
_LARGEST = 1e30


def fit_formula(features: Array, target: Array, floors: list[float], in_logs: bool) -> Formula:
    """Least squares on shuffled rows (n, width): a term for each feature, and those selected.

    With `in_logs`, positive features start as logarithms, so a log target gives a power law.
    """
    x, y = features[:_SEARCHED_ROWS], target[:_SEARCHED_ROWS]
    usable = np.flatnonzero(is_shared(features)).tolist()
    terms: list[Product] = [
        (Factor(feature=j, form="log", floor=floors[j]) if in_logs and floors[j] else _plain(j),)
        for j in usable
    ]
    # Indicators are no factors, so a term has at most one, and cannot pick out a small cell.
    sizes = np.abs(features).max(axis=0)
    numbers = [
        j for j in usable if len(np.unique(x[:, j])) > 2 and 1 / _LARGEST < sizes[j] < _LARGEST
    ]
    factors = [_plain(j) for j in numbers] + [
        Factor(feature=j, form=form, floor=floors[j])
        for j in numbers
        if floors[j]
        for form in ("inverse", "log")
    ]
    most = min(len(terms) + _MOST_ADDED, len(y) // SMALLEST_GROUP) if factors else 0
    while len(terms) < most and (term := _next_term(terms, factors, x, y)):
        terms.append(term)
    columns = _columns([(), *terms], features)
    mean, spread = columns.mean(axis=0), columns.std(axis=0)
    spread[spread == 0] = 1
    weights = np.linalg.lstsq((columns - mean) / spread, target - target.mean())[0] / spread
    return Formula(
        kind="formula",
        intercept=float(target.mean() - weights[1:] @ mean[1:]),
        weights=weights[1:].tolist(),
        terms=[list(term) for term in terms],
    )


def is_shared(features: Array) -> Array:
    """(width,): False where so few rows differ from the rest that a weight would learn them."""
    return np.asarray((features != np.median(features, axis=0)).sum(axis=0) >= SMALLEST_GROUP)


def floors_of(features: Array) -> list[float]:
    """For a positive feature, the power of ten at or below half its least value. Otherwise 0."""
    halves = features.min(axis=0) / 2
    return [10.0 ** math.floor(math.log10(h)) if h > 1 / _LARGEST else 0.0 for h in halves]


def _plain(feature: int) -> Factor:
    return Factor(feature=feature, form="value", floor=0.0)


def _columns(terms: list[Product], features: Array) -> Array:
    return np.column_stack(
        [np.broadcast_to(product(t, [*features.T]), len(features)) for t in terms]
    )


def _basis(columns: Array) -> Array:
    """Orthonormal columns with the same span."""
    vectors, values, _ = np.linalg.svd(
        columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-300), full_matrices=False
    )
    return np.asarray(vectors[:, values > _NEGLIGIBLE * values[0]])


def _next_term(terms: list[Product], factors: list[Factor], x: Array, y: Array) -> Product | None:
    """The product of a present term and a factor that fits best, if it is worth a weight.

    With residuals r and an orthonormal basis Q of the present terms, a column c takes
    (c'r)² / (|c|² - |Q'c|²) off the sum of squares. The best of m columns is kept if
    n log(before / after) > log n + 2 log m, which is the extended BIC.
    """
    basis = _basis(_columns([(), *terms], x))
    residuals = y - y.mean() - basis @ (basis.T @ (y - y.mean()))
    before = residuals @ residuals
    if before <= _NEGLIGIBLE**2 * (y @ y):
        return None
    stems = [term for term in [(), *terms] if len(term) < _MOST_FACTORS]
    left, right = _columns(stems, x).T, _columns([(factor,) for factor in factors], x)
    whole = left**2 @ right**2
    new = whole - sum(((left * q) @ right) ** 2 for q in basis.T)
    gains = ((left * residuals) @ right) ** 2 / np.where(new > _NEGLIGIBLE * whole, new, np.inf)
    needed = before * (1 - (len(y) * gains.size**2) ** (-1 / len(y)))
    for place in np.argsort(-gains, axis=None, kind="stable")[: (gains > needed).sum()]:
        term = (*stems[place // len(factors)], factors[place % len(factors)])
        if is_shared(_columns([term], x)).item():
            return term
    return None
