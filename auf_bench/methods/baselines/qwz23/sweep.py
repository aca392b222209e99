"""The most scenarios that succeed along a line, or anywhere in a plane, found exactly.

`room` is (sides, scenarios) throughout: a scenario succeeds where gains · point <= its column.
"""

import math

import numpy as np

from auf_bench.arrays import Array
from auf_bench.methods.baselines.programmes import Box
from auf_bench.numerics.batching import blocks

# A scenario's own side is searched, so it has to count as met in spite of rounding.
ROUNDING = 1e-9
_PARALLEL = 1e-12  # the sine of an angle that is rounding error


def interval(slopes: Array, room: Array) -> tuple[Array, Array]:
    """The t with `slopes` (sides,) × t <= `room` (..., sides, n). Reversed if there is none."""
    shape = room[..., 0, :].shape
    low, high = np.full(shape, -np.inf), np.full(shape, np.inf)
    for side, slope in enumerate(slopes):
        if slope > 0:
            np.minimum(high, room[..., side, :] / slope, out=high)
        elif slope < 0:
            np.maximum(low, room[..., side, :] / slope, out=low)
        else:
            high[room[..., side, :] < 0] = -np.inf
    return low, high


def sweep(slopes: Array, room: Array, span: Box) -> tuple[Array, Array]:
    """For P lines, with `room` (P, sides, n) and t in `span` (P,): the best t and its count.

    The best t is the middle of the widest stretch of highest count.
    """
    low, high = interval(slopes, room)
    low, high = np.maximum(low, span[0][:, None]), np.minimum(high, span[1][:, None])
    empty = low > high
    low[empty] = high[empty] = np.inf
    # Once each half is sorted, the stable sort only merges, and it puts openings first on ties.
    ends = np.hstack([np.sort(low), np.sort(high)])
    order = np.argsort(ends, kind="stable")
    ends = np.take_along_axis(ends, order, axis=1)
    finite = ends < np.inf
    depth = np.cumsum(np.where(order < low.shape[1], 1, -1), axis=1) * finite
    counts, ends = depth.max(axis=1), np.where(finite, ends, 0)
    best = np.where(depth[:, :-1] == counts[:, None], np.diff(ends), -1).argmax(axis=1)
    lines = np.arange(len(ends))
    return (ends[lines, best] + ends[lines, best + 1]) / 2, counts


class Plane:
    """Actions that move the sides in only two directions: gains = `normals` @ `moves`.

    The box then maps to a polygon. A best point can slide in any direction without loss until it
    meets an edge of that polygon or a side of some scenario, so sweeping those lines is exact.
    The direction is chosen to meet the fewest sides: for an open quadrant it meets none.
    """

    def __init__(self, normals: Array, moves: Array) -> None:
        self.normals, self.moves = normals, moves
        self.edges = _units_across(moves.T)
        slides = _units_across(normals)
        meets = slides @ normals.T > _PARALLEL * np.linalg.norm(normals, axis=1)
        best = meets.sum(axis=1).argmin()
        self.met_sides = np.flatnonzero(meets[best])
        self.met_edges = np.flatnonzero(self.edges @ slides[best] > _PARALLEL)

    def best(self, room: Array, box: Box) -> Array:
        """Which scenarios succeed at a best point of the box."""
        reach = self._support(self.edges, box)
        lines = [(self.edges[edge], reach[edge : edge + 1]) for edge in self.met_edges]
        for side in self.met_sides:
            length = np.linalg.norm(self.normals[side])
            normal, levels = self.normals[side] / length, np.sort(room[side]) / length
            above, below = self._support(np.array([normal, -normal]), box)
            lines.append((normal, levels[(-below <= levels) & (levels <= above)]))
        most, point = -1, np.zeros(2)
        for bound, normal, levels in self._bundles(lines, room, reach):
            if bound <= most:
                break
            points, counts = self._sweep(normal, (levels, levels), room, reach)
            if counts.max() > most:
                most, point = counts.max(), points[counts.argmax()]
        met = (self.normals @ point)[:, None] <= room + 2 * ROUNDING
        return np.asarray(met.all(axis=0) & (most > 0))

    def _support(self, directions: Array, box: Box) -> Array:
        rates = directions @ self.moves
        return np.asarray(np.maximum(rates * box[0], rates * box[1]).sum(axis=1))

    def _bundles(
        self, lines: list[tuple[Array, Array]], room: Array, reach: Array
    ) -> list[tuple[int, Array, Array]]:
        """Groups of neighbouring parallel lines, each with a bound on its counts, highest first."""
        bundles: list[tuple[int, Array, Array]] = []
        for normal, levels in lines:
            if len(levels) == 1:
                bundles.append((room.shape[1], normal, levels))
            elif len(levels):
                groups = np.array_split(levels, math.isqrt(2 * len(levels)))
                first, last = np.array([group[[0, -1]] for group in groups]).T
                bounds = self._sweep(normal, (first, last), room, reach)[1]
                bundles += [(b, normal, group) for b, group in zip(bounds, groups, strict=True)]
        return sorted(bundles, key=lambda bundle: -bundle[0])

    def _sweep(self, normal: Array, levels: Box, room: Array, reach: Array) -> tuple[Array, Array]:
        """Sweep strips levels[0] <= normal · point <= levels[1], each side at its most lenient."""
        along = np.array([-normal[1], normal[0]])

        def restricted(rows: Array, limits: Array, part: slice) -> tuple[Array, Array]:
            used = np.minimum(*(np.outer(level[part], rows @ normal) for level in levels))
            slopes = rows @ along
            slopes[np.abs(slopes) <= _PARALLEL * np.linalg.norm(rows, axis=1)] = 0
            return slopes, limits + (ROUNDING - used)[:, :, None]

        t, counts = np.empty(len(levels[0])), np.empty(len(levels[0]), dtype=int)
        for part in blocks(len(t), room.size):
            low, high = interval(*restricted(self.edges, reach[:, None], part))
            span = low[:, 0], high[:, 0]
            t[part], counts[part] = sweep(*restricted(self.normals, room, part), span)
        return np.outer(levels[0], normal) + np.outer(t, along), counts


def _units_across(vectors: Array) -> Array:
    """Both unit vectors at right angles to each nonzero row of (n, 2)."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    kept = lengths[:, 0] > 0
    across = vectors[kept, ::-1] * [-1, 1] / lengths[kept]
    return np.vstack([across, -across])
