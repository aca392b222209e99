"""The paper's objective J(a; x) for one set of altered actions.

    α    = (K_hh + N λ_h I)^-1 w                    h = (x, u, a)
    ω(x) = α ∘ k_x(x) ∘ K_uu (K_xx + N λ_x I)^-1 k_x(x)
    J(a) = sum_i ω_i(x) k_a(a_i, a)

The last factor of ω is a ridge regression of k_u(u_i, ·) on x, so it too is fitted once. At low
rank, i runs over the centres of the first regression instead of over all rows.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from auf_bench.arrays import Array, Values
from auf_bench.methods.cme.kernel_sums import maximise_sums, sums_at
from auf_bench.models.region import Region
from auf_bench.numerics.batching import spread_rows
from auf_bench.numerics.kernels import Basis, gaussian, median_distance
from auf_bench.numerics.ridge import Rank, Ridge, fit_ridge
from auf_bench.tables.encoding import Encoding

_MEDIAN_ROWS = 1000  # our cap: half a million distances fix the median well enough
_LOW_RATE, _MIDDLE_RATE = 0.1, 0.3  # ours: the paper gives its three values of η with no cut-offs


def probit_weights(region: Region, values: Values, eta: float, standardize: bool = True) -> Array:
    """w = prod_k Φ(η (b_k - m_k·y)), with each margin in its standard deviations if asked."""
    margins = region.margins(values) / (region.scales if standardize else 1.0)
    return np.asarray(ndtr(eta * margins).prod(axis=-1))


def automatic_eta(goal_rate: float) -> float:
    """A sharper surrogate where more training rows meet the goal."""
    return 5.0 if goal_rate < _LOW_RATE else 10.0 if goal_rate < _MIDDLE_RATE else 20.0


@dataclass(frozen=True)
class Space:
    """Some variables as points in units of their kernel's bandwidth."""

    encoding: Encoding
    names: tuple[str, ...]
    standardize: bool
    bandwidth: float = 1.0

    def fit(self, table: Values, multiple: float) -> "Space":
        """The median heuristic: a bandwidth of `multiple` median distances between rows."""
        points = self.take(table, spread_rows(len(next(iter(table.values()))), _MEDIAN_ROWS))
        return replace(self, bandwidth=multiple * self.bandwidth * median_distance(points))

    def take(self, table: Values, rows: Array | slice) -> Array:
        """(n, features): the points of some rows of an encoded table."""
        n = len(next(iter(table.values()))[rows])
        return self.points({name: table[name][rows] for name in self.names}, n)

    def points(self, values: Values, n: int) -> Array:
        return self.encoding.features(values, self.names, (n,)) * self.stretch

    @cached_property
    def stretch(self) -> Array:
        """From standardised features to points. Raw units are centred too, which J cannot see."""
        columns = [self.encoding.columns[name] for name in self.names]
        scales = [1.0 if self.standardize else column.scale for column in columns]
        return np.asarray(np.repeat(scales, [column.width for column in columns]) / self.bandwidth)

    def subset(self, names: Sequence[str]) -> "Space":
        return replace(self, names=tuple(names))


@dataclass(frozen=True)
class Embedding:
    """J, fitted. `centres` holds the encoded rows that i runs over."""

    x: Space
    a: Space
    centres: dict[str, Array]
    alpha: Array
    confounders: tuple[Ridge, Basis] | None
    free: Space  # the continuous ones among the altered actions
    free_basis: Basis
    settled: bool
    _points: dict[tuple[str, ...], Array] = field(default_factory=dict, repr=False, compare=False)

    def weights(self, contexts: Values, n: int) -> Array:
        """ω, of shape (n, centres), for n encoded contexts."""
        points = self.x.points(contexts, n)
        similarity = gaussian(points, self._centres_in(self.x))
        if self.confounders is not None:
            ridge, basis = self.confounders
            embedded = similarity @ ridge.weights if self._stages_share_centres else ridge(points)
            similarity *= basis.expand(embedded)
        similarity *= self.alpha
        return similarity

    def value(self, weights: Array, actions: Values) -> Array:
        """J for each row of ω under its own encoded actions."""
        kernel = self._kernel(self.a, actions, len(weights))
        return np.asarray(np.einsum("ci,ci->c", weights, kernel))

    def maximise(self, weights: Array, fixed: Values, box: tuple[Array, Array]) -> Array:
        """The best continuous actions (n, k), in raw units, with the discrete ones as `fixed`."""
        low, high = box
        if not self.free.names:
            return low
        weights = self._given(weights, fixed)
        start, end = (
            self.free.points(dict(zip(self.free.names, side.T, strict=True)), len(side))
            for side in box
        )
        best = maximise_sums(weights, self._centres_in(self.free), self.free_basis, (start, end))
        share = np.divide(best - start, end - start, out=np.zeros_like(best), where=end > start)
        return np.asarray(np.clip(low * (1 - share) + high * share, low, high))

    def surface(self, weights: Array, fixed: Values) -> Callable[[Array, Values], Array]:
        """J (P, K) as a function of P rows of ω and of the continuous actions, each (P, K)."""
        weights = self._given(weights, fixed)
        if not self.free.names:
            return lambda rows, _: weights[rows].sum(axis=1, keepdims=True)
        collapsed = self.free_basis.collapse(weights)

        def value(rows: Array, free: Values) -> Array:
            shape = free[self.free.names[0]].shape
            at = self.free.points({name: a.ravel() for name, a in free.items()}, math.prod(shape))
            return sums_at(collapsed[rows], self.free_basis.centres, at.reshape(*shape, -1))

        return value

    def _given(self, weights: Array, fixed: Values) -> Array:
        return weights * self._kernel(self.a.subset(list(fixed)), fixed, 1) if fixed else weights

    def _kernel(self, space: Space, actions: Values, n: int) -> Array:
        return gaussian(space.points(actions, n), self._centres_in(space))

    def _centres_in(self, space: Space) -> Array:
        """The centres' points, computed once for each set of variables."""
        if space.names not in self._points:
            self._points[space.names] = space.points(self.centres, len(self.alpha))
        return self._points[space.names]

    @cached_property
    def _stages_share_centres(self) -> bool:
        """Whether k_x(x) serves the second regression too, as it does in an exact fit."""
        return self.confounders is not None and np.array_equal(
            self.confounders[0].centres, self._centres_in(self.x)
        )


@dataclass(frozen=True)
class Estimation:
    """What the objectives of all allowed sets share: the encoded rows, w and the settings."""

    table: Mapping[str, Array]
    w: Array
    ridge_h: float
    ridge_x: float
    rank: Rank

    def objective(
        self, spaces: tuple[Space, Space, Space], free: Sequence[str], rng: np.random.Generator
    ) -> Embedding:
        """Both ridge stages, on the spaces of x, u and a."""
        x, u, a = spaces

        def history(rows: Array | slice) -> tuple[Array, Array]:
            return np.hstack([space.take(self.table, rows) for space in spaces]), self.w[rows, None]

        first = fit_ridge(history, len(self.w), self.ridge_h, self.rank, rng)
        centres = {name: column[first.rows] for name, column in self.table.items()}
        confounders = self._confounders(x, u, centres, rng) if u.names else None
        settled = first.settled and (confounders is None or confounders[0].settled)
        moving = a.subset(free)
        basis = Basis.spanning(moving.take(centres, slice(None)))
        return Embedding(x, a, centres, first.weights[:, 0], confounders, moving, basis, settled)

    def _confounders(
        self, x: Space, u: Space, centres: Values, rng: np.random.Generator
    ) -> tuple[Ridge, Basis]:
        basis = Basis.spanning(u.take(centres, slice(None)))

        def history(rows: Array | slice) -> tuple[Array, Array]:
            return x.take(self.table, rows), gaussian(u.take(self.table, rows), basis.centres)

        return fit_ridge(history, len(self.w), self.ridge_x, self.rank, rng), basis
