"""The linear-Gaussian model that the baselines share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from auf_bench.arrays import Array, Values
from auf_bench.models.design import Design, EncodedRows
from auf_bench.models.forward import forward, needed
from auf_bench.numerics.batching import blocks

_VARIANCE_FLOOR = 1e-12  # of a standardised outcome, so that one without noise has a Cholesky root
_COLLINEAR = 1e-9  # a relative singular value that is rounding error
_VALUES_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Response:
    """y | x, a ~ N(c + B a, Ω) for one altered set, with y as in the design.

    `slopes` maps the features of each context or altered variable to y. `root` (q, q) has
    root rootᵀ = Ω, and its columns are the principal axes of the noise in raw units.
    """

    design: Design
    slopes: dict[str, Array]
    root: Array

    def mean(self, known: Values, n: int) -> Array:
        """(n, q): the mean of y, with every altered variable that is not `known` at zero."""
        mean = np.zeros((n, len(self.root)))
        for name, slopes in self.slopes.items():
            features = self.design.features(name, known.get(name, np.zeros(1)))
            # A matrix product would round a row differently in a batch of another size.
            mean += np.einsum("nw,wq->nq", features, slopes)
        return mean

    def effect(self, free: Sequence[str]) -> Array:
        """B, of shape (q, len(free)): the change in y for one raw unit of each action."""
        columns = [self.slopes[name][0] / self.design.encoding.columns[name].scale for name in free]
        return np.reshape(columns, (len(free), len(self.root))).T


@dataclass(frozen=True)
class LinearEquation:
    """features = sum of the parents' features times their slopes + noise times `spread`."""

    slopes: dict[str, Array]
    spread: Array

    @property
    def parents(self) -> tuple[str, ...]:
        return tuple(self.slopes)

    def __call__(self, values: Values, noise: Array, /) -> Array:
        return sum((values[p] @ slopes for p, slopes in self.slopes.items()), noise @ self.spread)


@dataclass(frozen=True)
class Effects:
    """Some variables' features, as linear in what is known and in standard normal noise.

    Each of `columns` has a row for each feature of the `known`, and then one for each noise.
    """

    known: dict[str, int]  # the number of features of each
    columns: dict[str, Array]

    def split(self, matrix: Array) -> tuple[dict[str, Array], Array]:
        """The rows of `matrix` that belong to each known variable, and those of the noise."""
        *slopes, noise = np.split(matrix, np.cumsum([*self.known.values()], dtype=int))
        return dict(zip(self.known, slopes, strict=True)), noise


@dataclass(frozen=True)
class LinearEquations:
    """Least squares along the graph, from one pass over the rows.

    `factor` holds each variable's columns of R, where RᵀR is the covariance of all features
    (divisor N). A regression on those columns is the regression on the rows, with an intercept.
    """

    design: EncodedRows
    factor: dict[str, Array]

    @classmethod
    def fit(cls, design: EncodedRows) -> Self:
        names = design.task.variables
        edges = np.cumsum([design.width(name) for name in names])
        width = int(edges[-1])
        factor: Array = np.zeros((width, width))
        for rows in blocks(design.n_rows, width, max(_VALUES_AT_ONCE, 2 * width**2)):
            factor = _triangle(np.vstack([factor, design.stacked(names, rows)]))
        columns = np.split(factor / np.sqrt(design.n_rows), edges[:-1], axis=1)
        return cls(design, dict(zip(names, columns, strict=True)))

    def equations(
        self, altered: Sequence[str], cut: Sequence[str] = ()
    ) -> dict[str, LinearEquation]:
        """The equations, parents first, and then empty ones for the altered and the `cut`."""
        given, dag = (*cut, *altered), self.design.task.dag(altered)
        equations = {name: LinearEquation({}, np.empty(0)) for name in given}
        return {
            name: self.regress(name, dag[name]) for name in dag if name not in given
        } | equations

    def effects(self, altered: Sequence[str], seen: Sequence[str], of: Sequence[str]) -> Effects:
        """Send a unit of every given feature and of every noise through the equations.

        The context and the altered have no equation, so no path runs through them, and whatever
        the graph makes zero is exactly zero. What is `seen` later is evidence about the noise.
        """
        context = self.design.task.context
        given = (*context, *altered)
        seen = [name for name in seen if name not in given]
        equations = needed(self.equations(altered, context), [*of, *seen], given)
        sources = (*given, *equations)
        edges = np.cumsum([0, *(self.design.width(name) for name in sources)])
        units = dict(zip(sources, np.split(np.eye(edges[-1]), edges[1:], axis=1), strict=False))
        values = forward(equations, {name: units[name] for name in given}, units)
        columns = {name: values[name] for name in of}
        if seen:
            evidence = np.hstack([values[name] for name in seen])
            columns = {n: _given(v, evidence, edges[len(given)]) for n, v in columns.items()}
        return Effects({name: self.design.width(name) for name in (*given, *seen)}, columns)

    def regress(self, name: str, parents: tuple[str, ...]) -> LinearEquation:
        residual = self.factor[name]
        slopes: dict[str, Array] = {}
        if parents:
            inputs = np.hstack([self.factor[parent] for parent in parents])
            solution = np.linalg.lstsq(inputs, residual, rcond=_COLLINEAR)[0]
            solution[np.abs(inputs).max(axis=0) == 0] = 0  # a constant has no effect at all
            residual = residual - inputs @ solution
            edges = np.cumsum([self.design.width(parent) for parent in parents])[:-1]
            slopes = dict(zip(parents, np.split(solution, edges), strict=True))
        return LinearEquation(slopes, _triangle(residual))


@dataclass(frozen=True)
class LinearGaussian(LinearEquations):
    """The equations, read out as the quantities of a goal that is a polytope."""

    design: Design
    _responses: dict[tuple[tuple[str, ...], ...], Response] = field(default_factory=dict)

    def response(self, altered: tuple[str, ...], seen: tuple[str, ...] = ()) -> Response:
        if (altered, seen) not in self._responses:
            effects = self.effects(altered, seen, self.design.task.outcomes)
            slopes, noise = effects.split(self.design.outcomes(effects.columns))
            root = _principal_root(noise.T @ noise, self.design.scales)
            self._responses[altered, seen] = Response(self.design, slopes, root)
        return self._responses[altered, seen]


def _given(target: Array, evidence: Array, known: int) -> Array:
    """Gaussian conditioning, on effects whose first `known` rows are no noise.

    With V = a A + z Z and O = a A' + z Z', the regression of V on O is K = Z'⁺ Z, and
    V = a (A - A' K) + O K + z (Z - Z' K). The rows returned are in that order.
    """
    gain = np.linalg.lstsq(evidence[known:], target[known:], rcond=_COLLINEAR)[0]
    if np.abs(evidence[known:]).max(initial=0) < _COLLINEAR:
        gain[:] = 0  # it follows from what is known already, but for rounding
    rest = target - evidence @ gain
    return np.vstack([rest[:known], gain, rest[known:]])


def _triangle(matrix: Array) -> Array:
    """The square R with RᵀR = matrixᵀ matrix."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def _principal_root(covariance: Array, scales: Array) -> Array:
    root = np.linalg.cholesky(covariance + _VARIANCE_FLOOR * np.eye(len(covariance)))
    if not np.tril(root, -1).any():
        return root  # equal variances would leave the axes to chance
    return np.asarray(root @ np.linalg.svd(scales[:, None] * root)[2].T)
