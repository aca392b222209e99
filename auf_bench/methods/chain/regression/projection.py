"""A curve along a learnt direction, g(w·x): projection pursuit.

With many parents, a curve in a weighted sum of them is far cheaper to learn than the same
function from products, sheets or a kernel on all inputs.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from auf_bench.arrays import Array
from auf_bench.methods.chain.regression.features import Features, WeightedSum

_BUMPS = 9  # enough for two turns of a curve
_STEPS = 7
TURN_SD = 0.3  # the prior on a change of one weight in a direction of unit length
CLEAR = 2.5  # a weight stays if it is this many standard errors from zero


@dataclass(frozen=True)
class Projection:
    """Bumps along t = direction·x, then slope(t) * x_j for each `turning` input j.

    The last are the curve's derivatives in the direction, and so carry its uncertainty.
    """

    direction: Array
    bumps: Features
    turning: tuple[int, ...] = ()
    slope: tuple[Array, Array] = (np.zeros(1), np.zeros(1))  # a table of t and of the slope there

    @classmethod
    def along(cls, direction: Array, points: Array) -> "Projection":
        direction = direction / np.linalg.norm(direction)
        low, high = np.quantile(direction @ points, [0.001, 0.999])
        step = max(high - low, 1e-3) / (_BUMPS - 2)
        centres = np.linspace(low - step / 2, high + step / 2, _BUMPS)[:, None]
        return cls(direction, Features.bumps(centres, np.array([1 / (1.2 * step) ** 2])))

    def turned(self, weights: Array, turning: Sequence[int]) -> "Projection":
        """With derivatives, for the curve that has these weights on the bumps."""
        low, high = self.bumps.centres[[0, -1], 0]
        grid = np.linspace(low - 0.4 * (high - low), high + 0.4 * (high - low), 200)
        slope = np.gradient(weights @ self.bumps.matrix(grid[None]), grid)
        return Projection(self.direction, self.bumps, tuple(turning), (grid, slope))

    def __len__(self) -> int:
        return len(self.bumps) + len(self.turning)

    @cached_property
    def inputs(self) -> tuple[int, ...]:
        return tuple(np.flatnonzero(self.direction).tolist())

    def matrix(self, points: Array) -> Array:
        t = self.direction @ points
        derivatives = np.interp(t, *self.slope) * points[list(self.turning)]
        return np.vstack([self.bumps.matrix(t[None]), derivatives])

    def weighted(self, weights: Array) -> "ProjectedSum":
        return ProjectedSum(self, weights)


class ProjectedSum:
    """A projection's features times weights (k, d, m), on inputs (context, candidate, draw)."""

    def __init__(self, projection: Projection, weights: Array) -> None:
        self.projection = projection
        self.curve = WeightedSum(projection.bumps, weights[..., : len(projection.bumps)])
        self.turns = np.moveaxis(weights[..., len(projection.bumps) :], -1, 0).astype(np.float32)

    def __call__(self, inputs: Sequence[Array]) -> Array:
        projection = self.projection
        t = np.asarray(sum(float(projection.direction[i]) * inputs[i] for i in projection.inputs))
        turn = sum(by * inputs[i] for by, i in zip(self.turns, projection.turning, strict=True))
        slope = np.interp(t, *projection.slope).astype(np.float32)
        return np.asarray(self.curve([t]) + slope * turn)


@dataclass(frozen=True)
class Pursuit:
    """The search for a direction in the inputs `columns`, beside a regression's present terms."""

    points: Array
    columns: list[int]
    targets: Array
    weights: Array
    fitted: Array
    # The precision and the pull of new features' weights, once the present ones adjust.
    left_for: Callable[[Array], tuple[Array, Array]]

    def on(self, rows: Array) -> "Pursuit":
        """With some of the rows, for finding starts."""
        columns = {
            key: getattr(self, key)[..., rows] for key in ("points", "targets", "weights", "fitted")
        }
        return replace(self, **columns)

    def starts(self) -> list[Array]:
        """The targets' slopes, and the two principal directions of the residuals' curvature."""
        points = self.points[self.columns]
        points = points - np.average(points, axis=1, weights=self.weights)[:, None]
        inverse = np.linalg.pinv((points * self.weights) @ points.T, rcond=1e-4, hermitian=True)
        pull = self.weights * (self.targets - self.fitted)
        sizes, axes = np.linalg.eigh((points * pull) @ points.T)
        found = [
            inverse @ points @ (self.weights * self.targets),
            *axes.T[np.argsort(-abs(sizes))[:2]],
        ]
        unit = np.eye(len(self.points))[self.columns]
        return [start @ unit for start in found if start.any()]

    def refined(self, direction: Array) -> Projection | None:
        """Gauss-Newton from `direction`, dropping unclear weights. None if under two are left."""
        free = self.columns
        for step in range(_STEPS):
            plain = Projection.along(direction, self.points)
            weights, _ = self.trial(plain.matrix(self.points))
            size = float(np.sqrt(np.mean(weights**2))) + 1e-12
            anchor = int(np.abs(plain.direction).argmax())
            turning = [column for column in free if column != anchor]
            projection = plain.turned(weights * TURN_SD / size, turning)
            if not turning or step == _STEPS - 1:
                break
            mean, errors = (
                part[_BUMPS:] * TURN_SD / size
                for part in self.trial(projection.matrix(self.points), size)
            )
            direction = plain.direction.copy()
            direction[turning] += np.clip(mean, -0.5, 0.5)
            if step in (_STEPS - 4, _STEPS - 3):
                direction[turning] *= np.abs(direction[turning]) > CLEAR * errors
                free = np.flatnonzero(direction).tolist()
        return projection if turning else None

    def trial(self, design: Array, prior_sd: float = 1.0) -> tuple[Array, Array]:
        """The weights that the features would get if they were added, and their errors."""
        precision, pull = self.left_for(design)
        covariance = np.linalg.pinv(precision + np.eye(len(design)) / prior_sd**2, hermitian=True)
        return covariance @ pull, np.sqrt(np.abs(covariance.diagonal()))
