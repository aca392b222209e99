"""Evenly spread random numbers, for averages that need few draws."""

import numpy as np
from scipy.stats import qmc

from auf_bench.arrays import Array


def even_uniforms(n: int, dimensions: int, rng: np.random.Generator) -> Array:
    """(n, dimensions) scrambled Sobol points strictly inside the unit cube.

    Every prefix whose length is a power of two is evenly spread too.
    """
    if dimensions == 0:
        return np.empty((n, 0))
    sobol = qmc.Sobol(dimensions, seed=int(rng.integers(2**63)))
    points: Array = sobol.random_base2((n - 1).bit_length())[:n]
    return points + 2.0**-31
