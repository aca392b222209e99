"""Noise whose shape changes with the parents, beyond its mean and scale.

One number, the shape index, is regressed on the parents. The residuals are then weighted by a
triangular kernel on that index, which gives a noise law at each of a few knots.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial.polynomial import polyfit, polyval
from scipy.special import chdtrc

from auf_bench.arrays import Array
from auf_bench.methods.chain.conditionals.noise import NoiseLaw
from auf_bench.methods.chain.regression.inputs import Input
from auf_bench.methods.chain.regression.model import Regression, Style
from auf_bench.methods.chain.regression.ranks import rank_polynomials
from auf_bench.methods.chain.regression.selection import learn
from auf_bench.methods.chain.regression.surface import Surface
from auf_bench.methods.chain.regression.weighting import Sampling

_DEGREE = 8  # of Neyman's smooth test; 8 tells two peaks from one
_FALSE_ALARMS = 0.01  # the level of that test, over all inputs
_FEWEST_ROWS = 150  # 50 for each of three laws


@dataclass(frozen=True)
class NoiseShape:
    """Between two knots of the index, the noise is a blend of their two laws."""

    index: Surface
    knots: Array
    laws: tuple[NoiseLaw, ...]

    def blend(self, index: Array) -> list[Array]:
        return _hats(index, self.knots)


def _hats(index: Array, knots: Array) -> list[Array]:
    return [np.interp(index, knots, row) for row in np.eye(len(knots))]


def fit_shape(
    inputs: Sequence[Input], points: Array, z: Array, style: Style, effective: float = 1.0
) -> NoiseShape | None:
    """The changing shape of the scaled residuals `z`, or None if the data show no change.

    Each row counts for the share `effective` of an independent case.
    """
    if len(z) * effective < _FEWEST_ROWS or (signal := _signal(points, z, effective)) is None:
        return None
    sampling = Sampling(np.full(len(z), effective))
    regression = Regression(inputs, points, replace(style, standing=False), sampling)
    index = learn(regression, signal, np.ones(len(z)), "sheets")
    # More knots where the change is plainer, since fewer would blur it.
    count = int(np.clip(2 + (len(z) * index.var()) ** (1 / 3), 3, 9))
    knots = np.unique(np.quantile(index, np.linspace(0.01, 0.99, count)).round(6))
    if len(knots) < 2:
        return None
    hats = np.array(_hats(index, knots))
    quantiles = np.array([NoiseLaw.fit(z, shares).quantiles for shares in hats])
    # An end knot's rows all lie on one side of it. A curve through each law's centre of weight
    # removes that bias, and lets the knots share what they know.
    degree = min(len(knots) - 1, (len(knots) - 1) // 3 + 1)
    curves = polyfit(
        hats @ index / hats.sum(axis=1), quantiles, degree, w=np.sqrt(hats.sum(axis=1))
    )
    laws = tuple(NoiseLaw(np.sort(row)) for row in polyval(knots, curves).T)
    return NoiseShape(regression.surface(), knots, laws)


def _signal(points: Array, z: Array, effective: float) -> Array | None:
    """The function of the residuals that depends most on any one input, if significantly.

    This is Neyman's smooth test: polynomials in the residuals' ranks against the first two in an
    input's ranks.
    """
    shapes = rank_polynomials(z, _DEGREE).T
    best, smallest = None, _FALSE_ALARMS / (2 * max(len(points), 1))
    for column in points:
        for trend in rank_polynomials(column, 2):
            loadings = trend @ shapes * np.sqrt(effective / len(z))
            if (chance := chdtrc(len(loadings), loadings @ loadings)) < smallest:
                best, smallest = loadings, chance
    return None if best is None else shapes @ best / np.linalg.norm(best)
