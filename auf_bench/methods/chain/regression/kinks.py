"""A kink or a jump where a learnt index of the inputs crosses zero, which bumps can only blur.

With t = β·b(x) for some inputs and curves in them, b, and s = sigmoid(t / width), the term is

    gate(x) × (c₀ t + c₁ width log(1 + exp(t / width)) + c₂ s)

`gate` is 1, the indicator of one level, or an action. So a kink may belong to one treatment
alone, and an action's effect may change at a threshold.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from auf_bench.arrays import Array
from auf_bench.methods.chain.regression.features import ONE
from auf_bench.methods.chain.regression.projection import CLEAR, TURN_SD, Pursuit

# In standard deviations of the index. Gauss-Newton needs a blunt edge to feel its way from afar.
_WIDTHS = (0.3, 0.2, 0.12, 0.08, 0.05, 0.03, 0.02, 0.01)
_PLACED, _SHARP = 0.05, 0.03  # widths at which an index is kept as it is, and is offered
_OPEN_STEPS = 3  # in which an input may still enter the index
_KNOTS, _MOST_CURVED = (-0.9, 0.0, 0.9), 4  # near the quartiles of a standardised input
_SCORED_ROWS = 2000
_THRESHOLDS = np.linspace(0.04, 0.96, 13)  # quantiles of the index at which an edge is first tried
_LEAST_SIDE = 12  # rows on either side of an edge
_MOST_PAIRS = 10

Switch = tuple[int, float | None] | None  # a column, and the value that it has to have if any


class Piece(NamedTuple):
    """One function in an index: a power of an input, or with a `knot` its distance from that."""

    column: int
    power: int = 1
    knot: float | None = None

    def of(self, x: Sequence[Array] | Array) -> Array | float:
        if self.knot is not None:
            return np.asarray(np.abs(x[self.column] - self.knot))
        return x[self.column] ** self.power if self.power else 1.0


_CONSTANT = Piece(ONE, 0)


@dataclass(frozen=True)
class Kink:
    """Its features are the shape's parts, and then its derivative in each of the `turning` β, at
    the `sizes` c. Those carry the uncertainty of where the edge lies."""

    index: dict[Piece, float]
    gate: Switch
    is_jump: bool
    width: float = _WIDTHS[0]
    turning: tuple[Piece, ...] = ()
    sizes: tuple[float, ...] = (0.0, 0.0, 0.0)

    def __len__(self) -> int:
        return 2 + self.is_jump + len(self.turning)

    @cached_property
    def inputs(self) -> tuple[int, ...]:
        used = {piece.column for piece in (*self.index, *self.turning)} | {
            self.gate[0] if self.gate else ONE
        }
        return tuple(sorted(used - {ONE}))

    def position(self, x: Sequence[Array] | Array) -> Array:
        return np.asarray(sum(weight * piece.of(x) for piece, weight in self.index.items()))

    def matrix(self, points: Array) -> Array:
        parts, slope, gate = self._parts(points)
        turns = (slope * piece.of(points) for piece in self.turning)
        return np.array([feature * gate for feature in (*parts, *turns)])

    def weighted(self, weights: Array) -> "partial[Array]":
        """The features times weights (k, d, m), on inputs (context, candidate, draw)."""
        return partial(self._sum, np.moveaxis(weights, -1, 0).astype(np.float32))

    def _sum(self, weights: Array, x: Sequence[Array]) -> Array:
        parts, slope, gate = self._parts(x)
        turns = zip(weights[len(parts) :], self.turning, strict=True)
        total = sum(weight * part for weight, part in zip(weights, parts, strict=False))
        return np.asarray((total + slope * sum(w * piece.of(x) for w, piece in turns)) * gate)

    def _parts(self, x: Sequence[Array] | Array) -> tuple[list[Array], Array, Array | float]:
        t = self.position(x)
        step = expit(t / self.width)
        ramp = np.maximum(t, 0) - self.width * np.log(np.maximum(step, 1 - step))
        slope = self.sizes[0] + self.sizes[1] * step
        if self.is_jump:
            slope = slope + self.sizes[2] / self.width * step * (1 - step)
        return [t, ramp, step][: 2 + self.is_jump], slope, _opens(self.gate, x)


def _opens(gate: Switch, x: Sequence[Array] | Array) -> Array | float:
    if gate is None:
        return 1.0
    return x[gate[0]] if gate[1] is None else x[gate[0]] == gate[1]


@dataclass(frozen=True)
class KinkSearch:
    """The search for an edge in the pursuit's columns, beside the present terms."""

    pursuit: Pursuit
    gates: list[Switch]

    def starts(self) -> list[Kink]:
        """The most promising kink and jump, along single inputs, pairs and directions of change.

        The jump comes twice, since one that is already well placed can get lost while it is blunt.
        """
        found = [start for gate in [None, *self.gates] for start in self._scored(gate)]
        clear = sorted((s for s in found if s[0] > 2 * CLEAR**2), key=lambda s: -s[0])
        kinks, jumps = ([k for _, k in clear if k.is_jump == jump][:1] for jump in (False, True))
        return [*kinks, *jumps, *(replace(jump, width=_PLACED) for jump in jumps)]

    def refined(self, kink: Kink) -> Iterator[Kink]:
        """Gauss-Newton as the edge sharpens, dropping unclear weights. Yields the sharpest."""
        pursuit, columns = self.pursuit, self.pursuit.columns
        free = [_CONSTANT, *(Piece(i) for i in columns), *(Piece(i, 2) for i in columns)]
        points = pursuit.points[:, self._rows(kink.gate)]
        free = list(kink.index) if kink.width == _PLACED else free
        widest = _PLACED if kink.width == _PLACED else _WIDTHS[0]
        for step, width in enumerate(w for w in _WIDTHS if w <= widest):
            t = np.broadcast_to(kink.position(points), points.shape[1])
            if min((t > 0).sum(), (t < 0).sum()) < _LEAST_SIDE:
                return
            index = {piece: weight / float(t.std()) for piece, weight in kink.index.items()}
            kink = Kink(index, kink.gate, kink.is_jump, width)
            sizes = pursuit.trial(kink.matrix(pursuit.points), 10.0)[0]
            size = float(np.sqrt(np.mean(sizes**2))) + 1e-12
            anchor = max(
                (piece for piece in index if piece.power), key=lambda piece: abs(index[piece])
            )
            turning = tuple(piece for piece in free if piece != anchor)
            kink = replace(kink, turning=turning, sizes=tuple((sizes * TURN_SD / size).tolist()))
            if width <= _SHARP:
                yield kink
            found = np.array(pursuit.trial(kink.matrix(pursuit.points), size))[:, len(sizes) :]
            index = {anchor: index[anchor]}
            for piece, (move, error) in zip(
                turning, (found.T * TURN_SD / size).tolist(), strict=True
            ):
                weight = kink.index.get(piece, 0.0) + min(max(move, -0.5), 0.5)
                if piece == _CONSTANT or width <= _SHARP or abs(weight) > CLEAR * error:
                    index[piece] = weight
            if step >= _OPEN_STEPS:
                # An input that enters with a square is curved, and a parabola may not be its shape.
                curved = [piece.column for piece in index if piece.power == 2][:_MOST_CURVED]
                free = list(
                    dict.fromkeys([*index, *(Piece(i, 1, k) for i in curved for k in _KNOTS)])
                )
            kink = replace(kink, index=index)

    def _rows(self, gate: Switch) -> Array:
        pursuit = self.pursuit
        return np.flatnonzero(_opens(gate, pursuit.points) * np.ones(len(pursuit.targets)))

    def _scored(self, gate: Switch) -> Iterator[tuple[float, Kink]]:
        """A score test of each edge, on residuals from which a line in its index is taken out."""
        if len(rows := self._rows(gate)[:_SCORED_ROWS]) < 4 * _LEAST_SIDE:
            return
        own = self.pursuit.on(rows)
        residuals = (own.targets - own.fitted) * np.sqrt(own.weights)
        root = np.sqrt(own.weights) * _opens(gate, own.points)
        for index in _indices(own, gate):
            t = Kink(index, gate, False).position(own.points)
            if not (spread := float(t.std())):
                continue
            t, index = t / spread, {piece: weight / spread for piece, weight in index.items()}
            edges = np.sort(t)[(_THRESHOLDS * len(t)).astype(int), None]
            line = np.linalg.qr(np.column_stack([root, root * t]))[0]
            for is_jump, shapes in (
                (False, np.maximum(t - edges, 0) * root),
                (True, (t > edges) * root),
            ):
                shapes = shapes - shapes @ line @ line.T
                scores = (shapes @ residuals) ** 2 / ((shapes**2).sum(axis=1) + 1e-6)
                start = Kink(index | {_CONSTANT: -edges[scores.argmax()].item()}, gate, is_jump)
                yield float(scores.max() / (np.mean(residuals**2) + 1e-12)), start


def _indices(pursuit: Pursuit, gate: Switch) -> list[dict[Piece, float]]:
    """Each input; unless the gate is a number, the directions of change; and without a gate, the
    squares and some sums and differences."""
    unit, columns = np.eye(len(pursuit.points)), pursuit.columns
    directions = list(unit[columns])
    if len(columns) > 1 and (gate is None or gate[1] is not None):
        directions += pursuit.starts()
    for i, j in list(combinations(columns, 2))[:_MOST_PAIRS] if gate is None else ():
        directions += [unit[i] + unit[j], unit[i] - unit[j]]
    lines = [{Piece(int(i)): float(d[i]) for i in np.flatnonzero(d)} for d in directions]
    return [*lines, *({Piece(i, 2): 1.0} for i in columns if gate is None)]
