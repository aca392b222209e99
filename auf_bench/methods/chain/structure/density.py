"""The density of a noise of any shape, quick enough to be estimated thousands of times."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from auf_bench.arrays import Array

# Times n^(-1/5). The first is the rule for a normal law on this scale; sharp edges need the others.
_BANDWIDTHS = (0.7, 0.25, 0.09)
_BINS_PER_BANDWIDTH = 4
_LEAST_WIDTH = 0.05  # of the middle half, in standard deviations


def log_density(values: Array, weights: Array) -> Array:
    """Each value's log density by a Gaussian kernel on the others, for values of variance 1.

    The kernel works on asinh(value / width), so that it widens in the tails, and has the likeliest
    bandwidth. One row's worth of a Cauchy law keeps the density of a stray value above zero.
    """
    low, middle, high = np.quantile(values[weights > 0], [0.25, 0.5, 0.75])
    width, count = max(high - low, _LEAST_WIDTH), np.count_nonzero(weights)
    drawn_in, shares = np.arcsinh((values - middle) / width), weights / weights.sum()
    stray = 1 / (np.pi * count * (1 + drawn_in**2))
    logs = [np.log(_left_out(drawn_in, shares, b * count**-0.2) + stray) for b in _BANDWIDTHS]
    best = max(logs, key=lambda own: float(own @ shares))
    return np.asarray(best - np.log(np.hypot(values - middle, width)))


def _left_out(values: Array, shares: Array, bandwidth: float) -> Array:
    """By linear binning, less each value's own kernel."""
    places = (values - values.min()) * _BINS_PER_BANDWIDTH / bandwidth
    bins, ahead = places.astype(int), places % 1
    counts = np.bincount(bins, shares * (1 - ahead), bins.max() + 2)
    counts += np.bincount(bins + 1, shares * ahead)
    smooth = gaussian_filter1d(counts, _BINS_PER_BANDWIDTH, mode="constant")
    total = _BINS_PER_BANDWIDTH * (smooth[bins] * (1 - ahead) + smooth[bins + 1] * ahead)
    return np.asarray(np.maximum(total - shares / np.sqrt(2 * np.pi), 0) / bandwidth)


def dequantised(values: Array) -> Array:
    """Equal values spread over the gap to their nearest neighbour.

    A rounded variable would otherwise have spikes of density only while it has no parents, and
    so always seem to be the cause.
    """
    levels, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(levels) < 2:
        return values
    gaps = np.pad(np.diff(levels), 1, mode="edge")
    cells = np.minimum(gaps[:-1], gaps[1:]) * (counts > 1)
    shifts = np.random.default_rng(0).uniform(-0.5, 0.5, len(values))
    return np.asarray(values + cells[level] * shifts)
