"""Values that only bound a normal variable: a floor, a ceiling, or the steps of a short scale."""

import numpy as np
from scipy.special import ndtr, ndtri

from auf_bench.arrays import Array

_FEWEST_AT_END = 3  # equal values at an extreme, which a continuous law never gives
_FAR = 30.0  # standard deviations, beyond which a normal density is zero
_LEAST_MASS = 1e-12


def heaped_ends(values: Array) -> Array:
    """The extremes that are commoner than the value beside them, as clipping leaves them."""
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) <= 3:
        return levels[:0]
    ends, beside = counts[[0, -1]], counts[[1, -2]]
    return np.asarray(levels[[0, -1]][(ends >= _FEWEST_AT_END) & (ends > beside)])


def latent_bounds(values: Array, atoms: Array) -> tuple[Array, Array] | None:
    """Each row's interval, a point where it was seen exactly. None if there is no such reading.

    The steps of a scale are cut at the normal quantiles of their shares (an ordered probit). A
    floor or a ceiling stands for all beyond the midpoint to its neighbour (Tobin's model).
    """
    levels, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(levels) <= 2 or not len(atoms):
        return None
    if len(atoms) == len(levels):
        cuts = ndtri(np.append(0, counts.cumsum()) / len(values))
        return cuts[level], cuts[level + 1]
    if not np.isin(atoms, levels[[0, -1]]).all():
        return None
    low, high = levels.copy(), levels.copy()
    if levels[0] in atoms:
        low[0], high[0] = -np.inf, levels[:2].mean()
    if levels[-1] in atoms:
        low[-1], high[-1] = levels[-2:].mean(), np.inf
    return low[level], high[level]


def truncated_moments(low: Array, high: Array) -> tuple[Array, Array, Array]:
    """The log probability, mean and variance of a standard normal between the limits."""
    low, high = low.clip(-_FAR, _FAR), high.clip(-_FAR, _FAR)
    mass = np.maximum(
        np.where(low > 0, ndtr(-low) - ndtr(-high), ndtr(high) - ndtr(low)), _LEAST_MASS
    )
    below, above = (np.exp(-(end**2) / 2) / np.sqrt(2 * np.pi) / mass for end in (low, high))
    mean = (below - above).clip(low, high)
    return np.log(mass), mean, (1 + low * below - high * above - mean**2).clip(0, 1)
