"""The paper's smooth stand-in for "the outcomes meet the goal"."""

import numpy as np
from scipy.special import ndtr

from auf_bench.arrays import Array, Values
from auf_bench.models.region import Region


def probit_weights(region: Region, values: Values, eta: float, standardize: bool = True) -> Array:
    """w = prod_k Φ(η (b_k - m_k·y)), with each margin in its standard deviations if asked."""
    margins = region.margins(values) / (region.scales if standardize else 1.0)
    return np.asarray(ndtr(eta * margins).prod(axis=-1))


def automatic_eta(goal_rate: float) -> float:
    """A sharper surrogate where more training rows meet the goal."""
    return 5.0 if goal_rate < 0.1 else 10.0 if goal_rate < 0.3 else 20.0
