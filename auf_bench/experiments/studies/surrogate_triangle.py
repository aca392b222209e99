"""A triangular goal for the outcome y = aim + root @ z, where z is standard normal."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtri, owens_t

from auf_bench.arrays import Array
from auf_bench.methods.cme.surrogate import probit_weights
from auf_bench.models.region import Region
from auf_bench.numerics.seeds import rng_for
from auf_bench.numerics.sobol import even_uniforms
from auf_bench.tables.encoding import Column

_DRAWS = 2**14  # Sobol draws for E w; a power of two keeps them balanced


@dataclass(frozen=True)
class Triangle:
    corners: Array  # (3, 2)
    root: Array  # (2, 2), of the noise's covariance

    @property
    def centroid(self) -> Array:
        return np.asarray(self.corners.mean(axis=0))

    @property
    def incentre(self) -> Array:
        """The point farthest from every side: the corners, weighted by their opposite sides."""
        opposite = np.linalg.norm(np.roll(_sides(self.corners), -1, axis=0), axis=1)
        return np.asarray(opposite @ self.corners / opposite.sum())

    @property
    def region(self) -> Region:
        """With unit normals, so that a margin is a distance."""
        normals = _sides(self.corners)[:, ::-1] * [1, -1]
        normals = normals / np.linalg.norm(normals, axis=1, keepdims=True)
        normals *= np.sign(normals[0] @ (self.corners[0] - self.centroid))
        bounds = np.sum(normals * self.corners, axis=1)
        return Region({"y1": Column(), "y2": Column()}, normals, bounds, np.ones(3))

    def chance(self, aim: Array) -> float:
        """P(y in the triangle), exactly: the signed masses of the wedges from the aim to each side.

        In whitened units, the right triangle with legs h and t holds atan(t/h) / 2π - T(h, t/h)
        of the noise, where T is Owen's function.
        """
        corners = np.linalg.solve(self.root, (self.corners - aim).T).T
        total = 0.0
        for start, side in zip(corners, _sides(corners), strict=True):
            along = side / np.linalg.norm(side)
            if height := start[0] * along[1] - start[1] * along[0]:
                slopes = np.array([start, start + side]) @ along / height
                first, last = np.arctan(slopes) / (2 * np.pi) - owens_t(height, slopes)
                total += last - first
        return abs(float(total))

    def best(self) -> Array:
        return self._maximise(self.chance)

    def best_for_probit(self, eta: float) -> Array:
        """The aim of highest E w, which is what `cme` would choose with unlimited data."""
        noise = self.root @ ndtri(even_uniforms(_DRAWS, 2, rng_for("triangle"))).T
        region = self.region

        def mean_weight(aim: Array) -> float:
            outcomes = dict(zip(region.outcomes, aim[:, None] + noise, strict=True))
            return float(probit_weights(region, outcomes, eta, False).mean())

        return self._maximise(mean_weight)

    def _maximise(self, value: Callable[[Array], float]) -> Array:
        """Both objectives are log-concave, so the one peak is found from any start."""
        options = {"initial_simplex": (self.corners + self.centroid) / 2, "fatol": 1e-9}
        found = minimize(lambda y: -value(y), self.centroid, method="Nelder-Mead", options=options)
        return np.asarray(found.x)


def _sides(corners: Array) -> Array:
    """From each corner to the next."""
    return np.asarray(np.roll(corners, -1, axis=0) - corners)
