"""What CARE, MICNS and QWZ23 share: each turns the Gaussian margins of a context into actions."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr, ndtri

from auf_bench.arrays import Array, Values
from auf_bench.decide.search import Optimum
from auf_bench.methods.baselines.parametric import ParametricPolicy
from auf_bench.methods.baselines.programmes import Box
from auf_bench.models.design import Design
from auf_bench.models.linear import LinearGaussian, Response
from auf_bench.numerics.batching import blocks
from auf_bench.numerics.sobol import even_uniforms
from auf_bench.problem.actions import Option

_NEGLIGIBLE = 1e-9  # an entry of a unit vector, or a relative singular value, that is rounding
_ESTIMATE_DRAWS = 4096  # random draws would leave a standard error of 0.008 at most


@dataclass(frozen=True)
class Margins:
    """The goal's sides under a Gaussian response, in standard deviations of the noise.

    The goal is met when `gains` a + `noise` z <= slack, for standard normal z.
    `gains` is (sides, actions) and each row of `noise` has length one. The slack, b - M c in
    units of `spread`, is all that differs between contexts.
    """

    gains: Array
    noise: Array
    spread: Array

    @classmethod
    def of(cls, matrix: Array, effect: Array, root: Array) -> "Margins":
        """From M, B and a root R of Ω: M B / s and M R / s, where s = √diag(M Ω Mᵀ)."""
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


def margins_under(
    response: Response, free: tuple[str, ...], known: Values, n: int
) -> tuple[Margins, Array]:
    """The margins in the actions `free`, and the slack (n, sides) where those are zero."""
    region = response.design.region
    margins = Margins.of(region.matrix, response.effect(free), response.root)
    slack = region.bounds - np.einsum("nq,sq->ns", response.mean(known, n), region.matrix)
    return margins, slack / margins.spread


def log_mass(lower: Array, upper: Array) -> Array:
    """log(Φ(upper) - Φ(lower)), accurate far out in either tail."""
    flip = upper > -lower
    near, far = log_ndtr(np.where(flip, -lower, upper)), log_ndtr(np.where(flip, -upper, lower))
    with np.errstate(divide="ignore"):
        return np.asarray(near + np.log1p(-np.exp(np.minimum(far - near, 0))))


class LinearPolicy(ParametricPolicy):
    """Its estimate is the Gaussian probability: exact for a rectangle, else on Sobol points."""

    def __init__(self, design: Design, rng: np.random.Generator) -> None:
        super().__init__(design)
        self.model = LinearGaussian.fit(design)
        self._normals = ndtri(even_uniforms(_ESTIMATE_DRAWS, len(design.quantities), rng))

    @abstractmethod
    def solve(self, option: Option, margins: Margins, slack: Array, box: Box) -> Optimum:
        """The best point of each box, where `slack` (n, sides) is that of the point zero."""

    def choose(self, option: Option, known: Values, box: Box) -> Optimum:
        margins, slack = self.margins(option, known, len(box[0]))
        # Contexts that differ only in what has no effect pose the same problem.
        _, first, copies = np.unique(
            np.hstack([slack, *box]), axis=0, return_index=True, return_inverse=True
        )
        points, merit, notes = self.solve(
            option, margins, slack[first], (box[0][first], box[1][first])
        )
        notes = np.broadcast_to(notes, len(first))
        return Optimum(*(part[copies.ravel()] for part in (points, merit, notes)))

    def success(self, altered: tuple[str, ...], known: Values, n: int) -> Array:
        return self.probability(*self.margins(Option(altered, {}), known, n))

    def probability(self, margins: Margins, slack: Array) -> Array:
        if margins.is_rectangle:
            return np.asarray(np.exp(log_mass(*margins.ends(slack)).sum(axis=1)))
        return margins.share(slack, self._normals)

    def margins(self, option: Option, known: Values, n: int) -> tuple[Margins, Array]:
        return margins_under(self.model.response(option.altered), option.free, known, n)


@dataclass(frozen=True)
class Programme:
    """One context, in coordinates v that suit a solver whatever the units are.

    v = 0 is the point `origin`, and a unit of v moves the sides by about one standard deviation.
    An action with no effect stays at the origin.
    """

    gains: Array
    slack: Array
    low: Array
    high: Array
    origin: Array
    unit: Array

    @classmethod
    def around(cls, origin: Array, gains: Array, slack: Array, box: Box) -> "Programme":
        origin, unit = np.clip(origin, *box), unit_steps(gains)
        low, high = ((end - origin) / unit * gains.any(axis=0) for end in box)
        return cls(gains * unit, slack - gains @ origin, low, high, origin, unit)

    def raw(self, v: Array) -> Array:
        return np.asarray(self.origin + np.clip(v, self.low, self.high) * self.unit)


def unit_steps(gains: Array) -> Array:
    """The change in each action that moves a side by one standard deviation; 1 if none does."""
    size = np.abs(gains).max(axis=0)
    return np.asarray(1 / np.where(size > 0, size, 1))


def one_by_one(
    solve: Callable[[Programme], tuple[Array, float, str]],
    gains: Array,
    slack: Array,
    box: Box,
    origin: Array | float = 0.0,
) -> Optimum:
    """Apply a solver, which returns v, its merit and a note, to each context."""
    points, merits, notes = [], [], []
    for row, low, high in zip(slack, *box, strict=True):
        problem = Programme.around(np.asarray(origin), gains, row, (low, high))
        v, merit, note = solve(problem)
        points.append(problem.raw(v))
        merits.append([merit])
        notes.append(note)
    return Optimum(np.array(points), np.array(merits, dtype=float), np.array(notes, dtype=object))


def reach(target: Array, weights: Array, box: Box) -> Array:
    """(n, k) points whose sum `weights`·a is as near as the box allows to each target (n,).

    From the point nearest to zero, each action in turn closes as much of the gap as it can.
    """
    low, high = box
    points: Array = np.clip(0.0, low, high)
    gap = target - np.einsum("nk,k->n", points, weights)
    for j in np.flatnonzero(weights):
        moved = np.clip(points[:, j] + gap / weights[j], low[:, j], high[:, j])
        gap = gap - weights[j] * (moved - points[:, j])
        points[:, j] = moved
    return points
