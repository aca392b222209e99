"""The terms from which a regression is built: each is a small kernel, written as features."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement, product

import numpy as np

from auf_bench.arrays import Array
from auf_bench.models.kernel.inputs import Input
from auf_bench.numerics.evidence import inverse_root
from auf_bench.numerics.features import ONE, Features
from auf_bench.numerics.kernels import PivotedCholesky, gaussian
from auf_bench.numerics.lengthscales import JITTER

# The evidence, in nats, that a term must add beyond the log of the number of its rivals.
_PRICE = 2.0
_MOST_PRODUCTS = 250
_MOST_PAIR_FEATURES = 6000
_CURVE_SIZES = (5, 10, 22, 48)
_SHEET_SIZES = (5, 9)


@dataclass(frozen=True, eq=False)
class Term:
    """Features whose weights share a prior variance, after `mix` (if any) is applied to them.

    `price` is the evidence that it must add. A term with `doubt` is never dropped: its variance
    stays large enough for about that many degrees of freedom, which the data cannot rule out.
    """

    features: Features
    price: float = 0.0
    doubt: float = 0.0
    mix: Array | None = None

    def design(self, points: Array) -> Array:
        matrix = self.features.matrix(points)
        return matrix if self.mix is None else self.mix @ matrix


def kernel_term(points: Array, lengths: Array, rank: int, rng: np.random.Generator) -> Term:
    """A Gaussian kernel on all inputs of finite bandwidth, on at most `rank` of the points."""
    cholesky = PivotedCholesky(points.T / lengths, rng)
    cholesky.grow(rank, 10 * JITTER)
    inner = gaussian(cholesky.centres, cholesky.centres)
    return Term(
        Features.bumps(points.T[cholesky.pivots], lengths**-2.0),
        price=_PRICE + np.isfinite(lengths).sum(),
        mix=inverse_root(inner + JITTER * np.eye(len(inner))),
    )


class Dictionary:
    """Every term on offer for some inputs, given as `points` (columns, n)."""

    def __init__(self, inputs: Sequence[Input], points: Array) -> None:
        self.inputs, self.points = inputs, points
        edges = np.cumsum([0, *(item.width for item in inputs)])
        self.columns = [list(range(edges[i], edges[i + 1])) for i in range(len(inputs))]
        self.varied = [i for i, own in enumerate(self.columns) if np.ptp(points[own], axis=1).any()]
        self.core = [i for i in self.varied if not inputs[i].optional]
        self.distinct = {i: len(np.unique(points[self.columns[i][0]])) for i in self.varied}

    def constant(self) -> Term:
        return self._products([(ONE, ONE)])

    def standing(self) -> list[Term]:
        """A slope for every parent, and the curvature that the data cannot rule out."""
        slopes, curvature = self._slopes(self.core), self._curvature()
        terms = [self._products(slopes, doubt=len(slopes)), self._products(curvature, doubt=1.0)]
        return [term for term in terms if len(term.features)]

    def candidates(self) -> list[Term]:
        """Terms that the data have to earn, each priced by how many of its kind compete."""
        pairs = list(combinations(self.varied, 2))
        smooth = [i for i in self.varied if self.distinct[i] > 3]
        products = [self._cross(i, j) for i, j in combinations_with_replacement(self.varied, 2)]
        kinds = [
            [self._products(self._slopes([i])).features for i in self.varied],
            [self._products(self._curvature()).features],
            [self._products(p).features for p in products if len(p) <= _MOST_PRODUCTS],
            [
                self._grid([i], size)
                for i, size in product(smooth, _CURVE_SIZES)
                if size <= max(5, min(2 * self.distinct[i], self.points.shape[1] / 15))
            ],
            list(self._sheets([pair for pair in pairs if not set(pair).isdisjoint(smooth)])),
        ]
        kinds = [[features for features in kind if len(features)] for kind in kinds]
        return [Term(f, _PRICE + math.log(len(kind))) for kind in kinds for f in kind]

    def _products(self, pairs: Sequence[tuple[int, int]], doubt: float = 0.0) -> Term:
        return Term(Features.products(pairs, len(self.points)), doubt=doubt)

    def _slopes(self, which: Sequence[int]) -> list[tuple[int, int]]:
        return [(column, ONE) for i in which for column in self.columns[i]]

    def _cross(self, i: int, j: int) -> list[tuple[int, int]]:
        if i == j and self.distinct[i] <= 2:
            return []
        return list(product(self.columns[i], self.columns[j]))

    def _curvature(self) -> list[tuple[int, int]]:
        """All products of two parents; of numbers only, or only squares, if those are too many."""
        numbers = [i for i in self.core if self.inputs[i].width == 1]
        for pairs in (
            combinations_with_replacement(self.core, 2),
            combinations_with_replacement(numbers, 2),
        ):
            products = [p for i, j in pairs for p in self._cross(i, j)]
            if len(products) <= _MOST_PRODUCTS:
                return products
        return [p for i in numbers for p in self._cross(i, i)]

    def _sheets(self, pairs: Sequence[tuple[int, int]]) -> Iterator[Features]:
        budget = _MOST_PAIR_FEATURES
        for size in _SHEET_SIZES:
            counts = [math.prod(len(self._axis(i, size)[0]) for i in pair) for pair in pairs]
            fitting = [(pair, n) for pair, n in zip(pairs, counts, strict=True) if n <= 100]
            budget -= sum(n for _, n in fitting)
            if budget >= 0:
                yield from (self._grid(pair, size) for pair, _ in fitting)

    def _grid(self, which: Sequence[int], size: int) -> Features:
        """Bumps on the product of the inputs' axes."""
        axes = [self._axis(i, size) for i in which]
        cells = np.indices([len(centres) for centres, _ in axes]).reshape(len(axes), -1)
        return Features.bumps(
            sum(centres[index] for (centres, _), index in zip(axes, cells, strict=True)),
            sum(precisions[index] for (_, precisions), index in zip(axes, cells, strict=True)),
        )

    def _axis(self, i: int, size: int) -> tuple[Array, Array]:
        """Centres and precisions of overlapping bumps along a number, or of one per level."""
        own = self.columns[i]
        unit = np.eye(len(self.points))[own]
        if len(own) > 1:
            return unit, 30 * unit
        low, high = self.points[own[0]].min(), self.points[own[0]].max()
        if self.distinct[i] <= 2:
            return np.array([[low], [high]]) * unit, np.tile(30 / (high - low) ** 2 * unit, (2, 1))
        step = (high - low) / (size - 2)
        places = np.linspace(low - step / 2, high + step / 2, size)
        return places[:, None] * unit, np.tile(unit / (1.1 * step) ** 2, (size, 1))
