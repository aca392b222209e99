"""The Gaussian probability of a polytope, and its highest value over a box, for many at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from auf_bench.arrays import Array
from auf_bench.methods.baselines.linear_policy import Margins, reach
from auf_bench.methods.baselines.programmes import Box
from auf_bench.numerics.ascent import ascend
from auf_bench.numerics.batching import blocks

_NEGLIGIBLE = 1e-7  # an entry of a unit vector that is rounding error
_SAFE = 2.5  # standard deviations of slack, beyond which a side fails less than 1% of the time
_SWEEPS = 12  # of coordinate descent. The result is a start or a lower bound, so need not be exact
_STEP, _REACH = 1e-6, 0.05  # the difference for a gradient, and the first step, in box widths
_EDGE = 1e-16  # keeps Φ⁻¹ finite


@dataclass(frozen=True)
class Polytope:
    """P(noise z <= slack) for standard normal z, by Genz's separation of variables.

    z is rotated so that each side bounds one coordinate given the earlier ones. The probability
    is the mean product of the masses of those intervals, with each coordinate drawn inside its
    own by `uniforms` (draws, outcomes). That is smooth in the slack, and exact for a rectangle.
    """

    margins: Margins
    uniforms: Array

    @cached_property
    def _steps(self) -> tuple[Array, Array]:
        """The rotated sides (sides, rank), and the coordinate that each bounds."""
        rest, columns = self.margins.noise, []
        while (lengths := np.linalg.norm(rest, axis=1)).max() > _NEGLIGIBLE:
            first = int((lengths > _NEGLIGIBLE).argmax())
            axis = rest[first] / lengths[first]
            columns.append(rest @ axis)
            rest = rest - np.outer(columns[-1], axis)
        sides = np.column_stack(columns)
        sides[np.abs(sides) <= _NEGLIGIBLE] = 0
        return sides, sides.shape[1] - 1 - (sides[:, ::-1] != 0).argmax(axis=1)

    @property
    def is_interval(self) -> bool:
        return bool(self.margins.noise.shape[1] == 1)

    def chance(self, slack: Array) -> Array:
        """(n,), for slack (n, sides)."""
        uniforms = self.uniforms[: 1 if self.margins.is_rectangle else None]
        found = np.empty(len(slack))
        for part in blocks(len(slack), len(uniforms) * slack.shape[1]):
            found[part] = self._product(slack[part], uniforms).mean(axis=1)
        return found

    def _product(self, slack: Array, uniforms: Array) -> Array:
        sides, bounded = self._steps
        room, product = list(slack.T[..., None]), np.ones((len(slack), 1))
        for j, weights in enumerate(sides.T):
            lower, upper = np.full((2, 1), [[-np.inf], [np.inf]])
            for s in np.flatnonzero(bounded == j):
                if weights[s] > 0:
                    upper = np.minimum(upper, room[s] / weights[s])
                else:
                    lower = np.maximum(lower, room[s] / weights[s])
            below = ndtr(lower)
            mass = np.maximum(ndtr(upper) - below, 0)
            product = product * mass
            if len(later := np.flatnonzero((bounded > j) & (weights != 0))):
                z = ndtri(np.clip(below + mass * uniforms[:, j], _EDGE, 1 - _EDGE))
                for s in later:
                    room[s] = room[s] - weights[s] * z
        return product

    def rough_best(self, slack: Array, box: Box) -> Array:
        """(n, k) points that are the most probable for an interval, and else nearly so.

        Those minimise `shortfall`, which has the shape of -Σ log Φ(slack).
        """
        margins = self.margins
        if self.is_interval:
            middle = np.mean(margins.ends(slack), axis=0)[:, 0]
            return reach(middle, margins.noise[0] * margins.gains[0], box)
        low, high = (np.ascontiguousarray(end.T) for end in box)
        points = (low + high) / 2
        short = _SAFE - slack.T + margins.gains @ points
        for j in np.tile(np.flatnonzero(margins.gains.any(axis=0)), _SWEEPS):
            gains = margins.gains[:, j]
            # The curvature is at most gains·gains, so this step never overshoots.
            step = gains @ np.maximum(short, 0) / (gains @ gains)
            moved = np.clip(points[j] - step, low[j], high[j])
            short += gains[:, None] * (moved - points[j])
            points[j] = moved
        return np.asarray(points.T)

    def best(self, slack: Array, box: Box) -> Array:
        """(n, k) points of highest probability. Its log is concave, so one climb finds them."""
        points = self.rough_best(slack, box)
        if self.is_interval or not self.margins.gains.any():
            return points

        def chance(rows: Array, points: Array) -> Array:
            return self.chance(self.margins.remaining(slack[rows], points))

        return climb(chance, points, box)


def shortfall(slack: Array) -> Array:
    """Σ max(0, safe - slack)²: how far the goal is, even where its chance rounds to 0."""
    return np.asarray(np.square(np.maximum(_SAFE - slack, 0)).sum(axis=-1))


def climb(chance: Callable[[Array, Array], Array], starts: Array, box: Box) -> Array:
    """From (n, k) starts to local maxima of chance(rows, points), by differences of its log."""
    low, width = box[0], np.where(box[1] > box[0], box[1] - box[0], 1)
    k = low.shape[1]
    steps = _STEP * np.eye(k + 1, k, -1)

    def objective(rows: Array, units: Array) -> tuple[Array, Array]:
        points = low[rows, None] + (units[:, None] + steps) * width[rows, None]
        found = chance(np.repeat(rows, k + 1), points.reshape(-1, k)).reshape(-1, k + 1)
        logs = np.log(np.maximum(found, _EDGE))
        return logs[:, 0], (logs[:, 1:] - logs[:, :1]) / _STEP

    cube = np.zeros(low.shape), (box[1] - low) / width
    return np.asarray(low + ascend(objective, (starts - low) / width, cube, _REACH)[0] * width)
