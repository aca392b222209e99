"""A dictionary of functions of the variables, and stepwise regression on any part of it.

The search for an order needs thousands of regressions. Every term is therefore one column, and
each inner product of two columns is worked out once.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
from scipy.stats import rankdata

from auf_bench.arrays import Array
from auf_bench.methods.chain.regression.inputs import Warp

_MOST_LEVELS, _LEVELS_IN_PRODUCTS = 24, 4  # the commonest of a category
_KNOTS = (0.05, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95)  # quantiles
_MOST_PRODUCTS = 3000  # beyond which only plain products are offered, and then none
_MOST_TERMS = 40
_COLLINEAR = 1e-9  # the share of a column's variance that is rounding error
LEAST_VARIANCE = 1e-8  # of a standardised variable, so that an exact formula has a likelihood
WARP_GAIN = 0.05  # nats a row, from which a column's skew is worth a log-like scale


@dataclass(frozen=True)
class TermBank:
    """`columns` is (terms, n). `owners` (terms, 2) numbers the variables behind each term.

    A term's penalty, in nats, is BIC's ½ ln n. Any but a slope also pays the log of the number of
    its kind (Chen and Chen's extended BIC), so that linear mechanisms stay linear.
    """

    columns: Array
    owners: Array
    penalties: Array
    n_slopes: int  # which come first

    @classmethod
    def of(cls, table: Sequence[Array], categorical: Sequence[bool], n: float) -> "TermBank":
        """For standardised numbers and category codes, which amount to `n` independent rows."""
        plain = [_slopes(*pair) for pair in zip(table, categorical, strict=True)]
        terms = [("slope", i, i, column) for i, own in enumerate(plain) for column in own]
        bent = [own[:_LEVELS_IN_PRODUCTS] for own in plain]
        for i, values in enumerate(table):
            if not categorical[i] and len(np.unique(values)) > 2:
                terms += [("curve", i, i, column) for column in _curves(values)]
                ranks = 2 * rankdata(values) / len(values) - 1
                bent[i] = [values, ranks, ranks**2]
        for factors in (bent, [own[:1] for own in bent]):
            if sum(len(a) * len(b) for a, b in combinations(factors, 2)) <= _MOST_PRODUCTS:
                terms += _products(factors)
                break
        terms = [term for term in terms if np.ptp(term[3])]
        rivals = Counter(kind for kind, *_ in terms)
        n_slopes, rivals["slope"] = rivals["slope"], 1
        columns = np.array([term[3] for term in terms], dtype=float).reshape(-1, len(table[0]))
        columns = (columns - columns.mean(axis=1, keepdims=True)) / columns.std(axis=1)[:, None]
        owners = np.array([term[1:3] for term in terms], dtype=int).reshape(-1, 2)
        penalties = np.log(n) / 2 + np.log([rivals[term[0]] for term in terms])
        return cls(columns, owners, penalties, n_slopes)

    def design(self, terms: Sequence[int]) -> Array:
        """(n, 1 + terms), with an intercept."""
        return np.column_stack([np.ones(self.columns.shape[1]), self.columns[list(terms)].T])


def _slopes(values: Array, categorical: bool) -> list[Array]:
    if not categorical:
        return [values]
    levels, counts = np.unique(values, return_counts=True)
    commonest = levels[np.argsort(-counts, kind="stable")][:_MOST_LEVELS]
    return [1.0 * (values == level) for level in commonest[: 1 if len(levels) == 2 else None]]


def _curves(values: Array) -> Iterator[Array]:
    """Powers, a log-like scale, and at each knot a kink, a smooth step and a bump."""
    yield from (values**2, values**3)
    if warp := Warp.fit(values, WARP_GAIN):
        yield warp(values)
    for knot in np.unique(np.quantile(values, _KNOTS)):
        distance = values - knot
        yield from (np.maximum(distance, 0), np.tanh(distance), np.exp(-2 * distance**2))


def _products(factors: list[list[Array]]) -> Iterator[tuple[str, int, int, Array]]:
    for i, j in combinations(range(len(factors)), 2):
        for (k, first), (m, second) in product(enumerate(factors[i]), enumerate(factors[j])):
            yield "sheet" if k + m else "product", i, j, first * second


class Stepwise:
    """Least squares with an intercept, on the rows as weighted. A weight of 0 leaves a row out."""

    def __init__(self, basis: TermBank, weights: Array) -> None:
        self.basis, self.n, self.shares = basis, weights.sum(), weights / weights.sum()
        means = basis.columns @ self.shares
        self._variances = np.einsum("tn,tn,n->t", *[basis.columns] * 2, self.shares) - means**2
        self._covariances: dict[int, Array] = {}

    def moments(self, values: Array) -> tuple[Array, float]:
        """The covariances of `values` with all terms, and their variance."""
        centred = values - values @ self.shares
        return self.basis.columns @ (self.shares * centred), float(centred**2 @ self.shares)

    def select(self, moments: tuple[Array, float], offered: Array) -> tuple[int, ...]:
        """The terms, of those `offered`, with the least n/2 ln(residual variance) + penalties.

        Terms are added and then dropped, until that changes nothing. Two that only help together,
        as collinear causes of opposite sign do, are found by going two steps past the last gain.
        """
        terms, best = list[int](), 0.0
        while True:
            found, gain = self._shrink(self._grow(terms, moments, offered), moments)
            if gain <= best + 1e-6:
                return tuple(sorted(terms))
            terms, best = found, gain

    def _covariance(self, term: int) -> Array:
        if term not in self._covariances:
            self._covariances[term] = self.moments(self.basis.columns[term])[0]
        return self._covariances[term]

    def _grow(self, start: list[int], moments: tuple[Array, float], offered: Array) -> list[int]:
        """By a Cholesky factor that gains a row with each term."""
        pulls, left = moments[0][offered], moments[1] + LEAST_VARIANCE
        room, penalties = self._variances[offered], self.basis.penalties[offered]
        factor, terms, misses = np.empty((_MOST_TERMS, len(offered)), float), list[int](), 0
        for k in range(min(_MOST_TERMS, int(self.n) // 4)):
            if k < len(start):
                best = int(np.searchsorted(offered, start[k]))
            else:
                is_open = room > _COLLINEAR
                if misses == 2 or not is_open.any():
                    break
                after = np.maximum(left - pulls**2 / np.maximum(room, _COLLINEAR), LEAST_VARIANCE)
                gains = np.where(is_open, self.n / 2 * np.log(left / after) - penalties, -np.inf)
                best = int(gains.argmax())
                misses = 0 if gains[best] > 0 else misses + 1
            terms.append(int(offered[best]))
            size = np.sqrt(max(room[best], _COLLINEAR))
            factor[k] = (
                self._covariance(terms[-1])[offered] - factor[:k, best] @ factor[:k]
            ) / size
            step = pulls[best] / size
            pulls, room = pulls - step * factor[k], room - factor[k] ** 2
            left = max(left - step**2, LEAST_VARIANCE)
        return terms

    def _shrink(self, terms: list[int], moments: tuple[Array, float]) -> tuple[list[int], float]:
        """The best of the sets met by dropping the weakest term in turn, and its gain over none."""
        if not terms:
            return [], 0.0
        gram = np.array([self._covariance(term)[terms] for term in terms])
        inverse = np.linalg.inv(gram + 1e-3 * _COLLINEAR * np.eye(len(terms)))
        pulls, whole = moments[0][terms], moments[1] + LEAST_VARIANCE
        penalties, kept = self.basis.penalties[terms], np.full(len(terms), True)
        best, spare = (list[int](), 0.0), 2
        while kept.any() and spare:
            slopes = inverse @ pulls
            left = max(whole - slopes @ pulls, LEAST_VARIANCE)
            if (gain := self.n / 2 * np.log(whole / left) - penalties @ kept) > best[1]:
                best = np.array(terms)[kept].tolist(), gain
            elif best[0]:
                spare -= 1
            rises = slopes**2 / np.maximum(inverse.diagonal(), 1e-300) * kept
            losses = np.where(kept, self.n / 2 * np.log1p(rises / left) - penalties, np.inf)
            kept[weakest := losses.argmin()] = False
            inverse = inverse - np.outer(
                inverse[weakest], inverse[weakest] / inverse[weakest, weakest]
            )
        return best
