"""The terms from which a regression is built: each is a small kernel, written as features."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, combinations_with_replacement, product
from typing import Literal

import numpy as np

from auf_bench.arrays import Array
from auf_bench.methods.chain.regression.evidence import inverse_root
from auf_bench.methods.chain.regression.features import ONE, Features
from auf_bench.methods.chain.regression.inputs import MANY_LEVELS, Input
from auf_bench.methods.chain.regression.kinks import Kink, Switch
from auf_bench.methods.chain.regression.lengthscales import JITTER
from auf_bench.methods.chain.regression.projection import Projection
from auf_bench.methods.chain.regression.ranks import rank_polynomials
from auf_bench.numerics.kernels import PivotedCholesky, gaussian

# The evidence, in nats, that a term must add beyond the log of the number of its rivals.
_PENALTY = 2.0
_MOST_PER_TERM = 130  # all products of 15 parents
_CURVE_SIZES = (5, 10, 22, 48)  # bumps along an input, each size about twice as fine as the last
_SHEET_SIZES = (5, 9)
# Most of it goes to the level and the slope, which the bumps share with other terms.
_TRADED_FREEDOM = 30

Kind = Literal["slopes", "products", "curves", "sheets"]
KINDS: tuple[Kind, ...] = ("slopes", "products", "curves", "sheets")  # simplest first


@dataclass(frozen=True, eq=False)
class BasisTerm:
    """Features whose weights share a prior variance, after `mix` (if any) is applied to them.

    `penalty` is the evidence that it must add. A term with `least_freedom` is never dropped:
    its variance stays large enough for about that many degrees of freedom.
    """

    features: Features | Projection | Kink
    penalty: float = 0.0
    least_freedom: float = 0.0
    mix: Array | None = None
    is_flat: bool = False  # its prior is too wide to shrink it

    @property
    def is_curved(self) -> bool:
        return not isinstance(self.features, Features) or len(self.features.centres) > 0

    @property
    def is_kernel(self) -> bool:
        return self.is_curved and self.mix is not None

    @property
    def is_product(self) -> bool:
        if not isinstance(self.features, Features) or self.is_curved:
            return False
        return ONE not in self.features.pairs

    def design(self, points: Array) -> Array:
        matrix = self.features.matrix(points)
        return matrix if self.mix is None else self.mix @ matrix


def kernel_term(points: Array, lengths: Array, rank: int, rng: np.random.Generator) -> BasisTerm:
    """A Gaussian kernel on all inputs of finite bandwidth, on at most `rank` of the points."""
    cholesky = PivotedCholesky(points.T / lengths, rng)
    cholesky.grow(rank, 10 * JITTER)
    inner = gaussian(cholesky.centres, cholesky.centres)
    return BasisTerm(
        Features.bumps(points.T[cholesky.pivots], lengths**-2.0),
        penalty=_PENALTY + np.isfinite(lengths).sum(),
        mix=inverse_root(inner + JITTER * np.eye(len(inner))),
    )


def projection_term(projection: Projection, n_columns: int) -> BasisTerm:
    return BasisTerm(projection, _PENALTY + len(projection.inputs) * math.log(n_columns) / 2)


def kink_term(kink: Kink, n_columns: int) -> BasisTerm:
    return BasisTerm(kink, 2 * _PENALTY + len(kink.index) * math.log(n_columns + 1) / 2)


class Dictionary:
    """Every term on offer for some inputs, given as `points` (columns, n)."""

    def __init__(self, inputs: Sequence[Input], points: Array) -> None:
        self.inputs, self.points = inputs, points
        edges = np.cumsum([0, *(item.width for item in inputs)])
        self.columns = [list(range(edges[i], edges[i + 1])) for i in range(len(inputs))]
        self.varied = [i for i, own in enumerate(self.columns) if np.ptp(points[own], axis=1).any()]
        self.core = [i for i in self.varied if not inputs[i].optional]
        self.distinct = {i: len(np.unique(points[self.columns[i][0]])) for i in self.varied}
        self._terms: dict[tuple[Kind, int, tuple[int, ...]], BasisTerm] = {}

    @property
    def numbers(self) -> list[int]:
        """The columns along which there could be an edge."""
        return [self.columns[i][0] for i in self.varied if self.distinct[i] > 3]

    @property
    def gates(self) -> list[Switch]:
        """What may switch an edge on: each numeric action, and each level of a parent with few."""
        found: list[Switch] = []
        for i in sorted(self.core, key=lambda i: not self.inputs[i].is_action):
            item, own = self.inputs[i], self.columns[i]
            if self.distinct[i] == 2 and item.width <= 4:
                values = np.unique(self.points[own[0]])[item.width > 1 :].tolist()
                found += product(own, values)
            elif item.is_action and item.width == 1:
                found.append((own[0], None))
        return found

    def constant(self) -> BasisTerm:
        return BasisTerm(self._products([(ONE, ONE)]), is_flat=True)

    def standing(self, nonlinear: bool) -> list[BasisTerm]:
        """A slope for every parent, and the curvature that the data cannot rule out.

        A category of many levels has a prior variance of its own, so its levels are pooled as far
        as they prove alike. What that, or any shrinkage, takes from a confounder would be credited
        to the action, were the action's propensity not there with a flat prior.

        An action is best where its slope equals that of its cost. A line would put that at an end
        of the range, so an action with a cost keeps a curve even if the data barely show one.
        """
        traded = [i for i in self.core if self.inputs[i].is_traded and self.distinct[i] > 3]
        pooled = [i for i in self.core if self.inputs[i].width > MANY_LEVELS]
        slopes = self._slopes([i for i in self.core if i not in pooled])
        propensities = self._slopes([i for i in self.varied if self.inputs[i].is_propensity])
        terms = [
            BasisTerm(self._products(slopes), least_freedom=len(slopes)),
            BasisTerm(self._products(self._curvature() * nonlinear), least_freedom=1),
            BasisTerm(self._products(propensities), is_flat=True),
            *(BasisTerm(self._products(self._slopes([i])), least_freedom=1) for i in pooled),
            *(
                BasisTerm(self._grid([i], _CURVE_SIZES[0]), least_freedom=_TRADED_FREEDOM)
                for i in traded * nonlinear
            ),
        ]
        return [term for term in terms if len(term.features)]

    def candidates(self, kind: Kind, pull: Array) -> list[BasisTerm]:
        """Terms that the data have to earn, each penalised by how many of its kind compete.

        Of the many on pairs of inputs, only those are listed along which the weighted residuals,
        `pull`, look least like noise.
        """
        count = len(self.varied)
        if kind == "slopes":
            keys = [(0, (i,)) for i in self.varied] + [(0, tuple(self.core))]
        elif kind == "products":
            pairs = self._promising(pull, combinations_with_replacement(self.varied, 2), 1)
            keys, count = [(0, pair) for pair in [*pairs[:15], ()]], count * (count + 1) // 2
        elif kind == "curves":
            smooth = self._promising(pull, [(i,) for i in self.varied if self.distinct[i] > 3], 8)
            keys, count = list(product(_CURVE_SIZES, smooth[:5])), 3 * count
        else:
            pairs = [
                p for p in combinations(self.varied, 2) if max(self.distinct[i] for i in p) > 3
            ]
            keys, count = (
                list(product(_SHEET_SIZES, self._promising(pull, pairs, 4)[:3])),
                len(pairs),
            )
        for size, which in keys:
            if (kind, size, which) not in self._terms:
                features = self._features(kind, size, which)
                self._terms[kind, size, which] = BasisTerm(features, _PENALTY + math.log(count + 1))
        terms = dict.fromkeys(self._terms[kind, size, which] for size, which in keys)
        return [term for term in terms if 0 < len(term.features) <= _MOST_PER_TERM]

    def _features(self, kind: Kind, size: int, which: tuple[int, ...]) -> Features:
        if kind == "slopes":
            return self._products(self._slopes(which))
        if kind == "products":
            return self._products(self._cross(*which) if which else self._curvature())
        is_too_fine = size > max(5, min(2 * self.distinct[which[0]], self.points.shape[1] / 15))
        return self._products([]) if kind == "curves" and is_too_fine else self._grid(which, size)

    def _promising(
        self, pull: Array, options: Iterable[tuple[int, ...]], degree: int
    ) -> list[tuple[int, ...]]:
        """The options, ordered by a score test of polynomials in their inputs' ranks."""

        def statistic(which: tuple[int, ...]) -> float:
            first = self._contrasts[which[0]]
            first = first if self.inputs[which[0]].levels else first[:degree]
            last = self._contrasts[which[-1]]
            last = last if self.inputs[which[-1]].levels else last[:degree]
            pulled, other = first * pull, last if len(which) > 1 else np.ones((1, len(pull)))
            squares = (pulled @ other.T) ** 2 / (pulled**2 @ (other**2).T + 1e-30)
            return float((squares - 1).sum() / np.sqrt(squares.size))

        return sorted(options, key=statistic, reverse=True)

    @cached_property
    def _contrasts(self) -> dict[int, Array]:
        """For each input, functions of it that have mean zero."""
        blocks = {i: self.points[self.columns[i]] for i in self.varied}
        return {
            i: rank_polynomials(b[0], 8) if len(b) == 1 else b - b.mean(axis=1, keepdims=True)
            for i, b in blocks.items()
        }

    def quadratic(self) -> tuple[BasisTerm, Array, Array]:
        """All products of two parents, with the traits that may set their sizes apart.

        The traits are how often a product holds each parent, whether it is a square, and a
        constant. The last array says how far each trait may move a log variance.
        """
        pairs = np.array(self._curvature()).reshape(-1, 2)
        holds = [np.isin(pairs, self.columns[i]).sum(axis=1) for i in self.core]
        traits = np.column_stack([*holds, pairs[:, 0] == pairs[:, 1], np.ones(len(pairs))])
        term = BasisTerm(
            Features.products(pairs.tolist(), len(self.points)), _PENALTY + len(holds) / 2
        )
        return term, traits, np.array([*[4.0] * len(holds), 6.0, 10.0])

    def _products(self, pairs: Sequence[tuple[int, int]]) -> Features:
        return Features.products(pairs, len(self.points))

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
            if len(products) <= _MOST_PER_TERM:
                return products
        return [p for i in numbers for p in self._cross(i, i)]

    def _grid(self, which: Sequence[int], size: int) -> Features:
        """Bumps on the product of the inputs' axes."""
        axes = [self._axis(i, size) for i in which]
        cells = np.indices([len(centres) for centres, _ in axes]).reshape(len(axes), -1)
        return Features.bumps(
            np.sum([axis[0][index] for axis, index in zip(axes, cells, strict=True)], axis=0),
            np.sum([axis[1][index] for axis, index in zip(axes, cells, strict=True)], axis=0),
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
