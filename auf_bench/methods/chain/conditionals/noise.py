"""The distribution of a mechanism's scaled residuals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from auf_bench.arrays import Array

_SCORES = np.linspace(-5, 5, 201)  # normal scores, out to a chance of 3e-7
_CELLS = 2048
# z / (_BEND + |z|) maps the whole line into (-1, 1), where the distribution is tabulated.
_BEND = 3.0
# A trace of probability is spread over the whole line, so that a search far from the goal still
# feels which way it lies.
_TRACE = 1e-6
# The Anderson-Darling statistic's 1% point when mean and variance are estimated.
_NOT_NORMAL = 1.04


@dataclass(frozen=True)
class NoiseLaw:
    """The quantile at each of the normal scores _SCORES."""

    quantiles: Array

    @classmethod
    def fit(cls, residuals: Array, shares: Array, effective: float = 1.0) -> "NoiseLaw":
        """Normal if the residuals allow it; otherwise their own quantiles, lightly smoothed."""
        order = np.argsort(residuals, kind="stable")
        order = order[shares[order] > 1e-6 * shares.max()]
        z, shares = residuals[order], shares[order] / shares[order].sum()
        n = 1 / (shares @ shares)
        mean = shares @ z
        spread = max(float(np.sqrt(shares @ (z - mean) ** 2)), 1e-3)
        levels = np.clip(np.cumsum(shares) - shares / 2, 0.5 / n, 1 - 0.5 / n)
        distance = _distance_from_normal((z - mean) / spread, levels, shares)
        if (n := n * effective) < 20 or distance * n < _NOT_NORMAL:
            return cls(mean + spread * _SCORES)
        return cls(_smoothed_quantiles(z, levels, n))

    def cdf(self, z: Array) -> Array:
        z = np.asarray(z, dtype=float)
        place = z / (_BEND + np.abs(z))
        place += 1
        place *= _CELLS / 2
        cell = place.astype(np.intp)
        intercepts, slopes = self._table
        return np.asarray(
            intercepts.take(cell, mode="clip") + slopes.take(cell, mode="clip") * place
        )

    def quantile(self, p: Array) -> Array:
        return np.asarray(np.interp(ndtri(np.clip(p, 1e-9, 1 - 1e-9)), _SCORES, self.quantiles))

    @cached_property
    def _table(self) -> tuple[Array, Array]:
        bent = np.linspace(-1, 1, _CELLS + 1)
        z = _BEND * bent / np.maximum(1 - np.abs(bent), 1e-12)
        body = ndtr(np.interp(z, self.quantiles, _SCORES, left=-np.inf, right=np.inf))
        values = (1 - _TRACE) * body + _TRACE * (bent + 1) / 2
        slopes = np.diff(values, append=1.0)
        return values - slopes * np.arange(_CELLS + 1), slopes


def looks_normal(z: Array) -> bool:
    n = len(z)
    standard = (np.sort(z) - z.mean()) / max(z.std(), 1e-12)
    levels = (np.arange(n) + 0.5) / n
    return _distance_from_normal(standard, levels, np.full(n, 1 / n)) * n < _NOT_NORMAL


def _distance_from_normal(z: Array, levels: Array, shares: Array) -> float:
    """The Anderson-Darling distance of sorted, weighted values from the standard normal."""
    return float(shares @ ((ndtr(z) - levels) ** 2 / (levels * (1 - levels))))


def _smoothed_quantiles(z: Array, levels: Array, n: float) -> Array:
    """Smoothing against the normal score, where a normal is a line, adds no variance."""
    scores = ndtri(levels)
    step = _SCORES[1] - _SCORES[0]
    width = n ** (-1 / 3)
    reach = int(3 * width / step) + 1
    grid = np.arange(-reach, len(_SCORES) + reach) * step + _SCORES[0]
    quantiles = np.interp(grid, scores, z)
    # Each tail goes on at the slope of its last unit of score.
    inner = np.interp([scores[0] + 1, scores[-1] - 1], scores, z)
    quantiles += np.minimum(grid - scores[0], 0) * (inner[0] - z[0])
    quantiles += np.maximum(grid - scores[-1], 0) * (z[-1] - inner[1])
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) * step / width) ** 2)
    # The slight tilt keeps tied residuals from making the quantiles flat.
    return np.asarray(np.convolve(quantiles, kernel / kernel.sum(), mode="valid") + 1e-4 * _SCORES)
