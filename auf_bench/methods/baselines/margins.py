"""The goal's sides under a Gaussian response, measured in standard deviations of the noise."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr

from auf_bench.arrays import Array
from auf_bench.numerics.batching import blocks

_NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class Margins:
    """The goal is met when `gains` a + `noise` z <= slack, for standard normal z.

    `gains` is (sides, actions) and each row of `noise` has length one. The slack, b - M c in
    units of `spread`, is all that differs between contexts.
    """

    gains: Array
    noise: Array
    spread: Array

    @classmethod
    def of(cls, matrix: Array, effect: Array, root: Array) -> "Margins":
        """From M, B and a root of Ω."""
        noise = matrix @ root
        spread = np.linalg.norm(noise, axis=1)
        noise = noise / spread[:, None]
        if np.linalg.matrix_rank(matrix, rtol=_NEGLIGIBLE) == 1:
            noise = np.sign(noise @ noise[0])[:, None]  # parallel sides see one number
        noise[np.abs(noise) < _NEGLIGIBLE] = 0
        return cls(matrix @ effect / spread[:, None], noise, spread)

    @cached_property
    def is_rectangle(self) -> bool:
        """Whether the goal is a rectangle along the axes of the noise."""
        return bool((np.count_nonzero(self.noise, axis=1) == 1).all())

    def remaining(self, slack: Array, points: Array) -> Array:
        """The slack (n, sides) that is left after taking the actions (n, k)."""
        return np.asarray(slack - np.einsum("nk,sk->ns", points, self.gains))

    def ends(self, slack: Array) -> tuple[Array, Array]:
        """A rectangle's lower and upper end along each axis, infinite where it is open."""
        slack = slack[..., None]
        lower = np.where(self.noise < 0, -slack, -np.inf).max(axis=-2)
        return lower, np.where(self.noise > 0, slack, np.inf).min(axis=-2)

    def shifts(self, normals: Array) -> Array:
        """(sides, draws): the slack used up by each of the standard normal draws (draws, q)."""
        return np.asarray(self.noise @ normals[:, : self.noise.shape[1]].T)

    def share(self, slack: Array, normals: Array) -> Array:
        """For each row of slack, the share of the draws that meet the goal."""
        shifts, shares = self.shifts(normals), np.empty(len(slack))
        for part in blocks(len(slack), shifts.size):
            shares[part] = (shifts <= slack[part, :, None]).all(axis=1).mean(axis=1)
        return shares


def log_mass(lower: Array, upper: Array) -> Array:
    """log(Φ(upper) - Φ(lower)), accurate far out in either tail."""
    flip = upper > -lower
    near, far = log_ndtr(np.where(flip, -lower, upper)), log_ndtr(np.where(flip, -upper, lower))
    with np.errstate(divide="ignore"):
        return np.asarray(near + np.log1p(-np.exp(np.minimum(far - near, 0))))
