"""A logarithmic scale for quantities that span many orders of magnitude."""

import numpy as np

from auf_bench.arrays import Array

# The ratio of the ninth decile to the first. Beyond it, a linear scale crowds a quarter of a
# log-uniform column into under 2% of its range.
_MANY_DECADES = 100.0


def log_width(values: Array) -> float:
    """The width for `stretched` that suits a column; 0 where its own scale does."""
    positive = values[values > 0]
    if (values < 0).any() or len(positive) < 10:
        return 0.0
    low, high = np.quantile(positive, [0.1, 0.9])
    return float(low / 10) if high > _MANY_DECADES * low else 0.0


def stretched(values: Array, width: Array | float) -> Array:
    """asinh(v / width): a logarithm, and a line near zero. Width 0 leaves values as they are."""
    if not np.any(width):
        return values
    return np.where(np.greater(width, 0), np.arcsinh(values / np.where(width, width, 1)), values)


def unstretched(values: Array, width: Array | float) -> Array:
    if not np.any(width):
        return values
    return np.where(np.greater(width, 0), width * np.sinh(values * np.greater(width, 0)), values)
