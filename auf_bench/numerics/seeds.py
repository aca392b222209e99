"""Random generators derived from names, so that no result depends on the order of work."""

import hashlib
import json

import numpy as np

from auf_bench.arrays import Array


def rng_for(*axes: str | int) -> np.random.Generator:
    """The generator that belongs to these names and numbers."""
    digest = hashlib.sha256(json.dumps(axes).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))


def even_uniforms(n: int, dimensions: int, rng: np.random.Generator) -> Array:
    """(n, dimensions) scrambled Sobol points strictly inside the unit cube.

    Every prefix whose length is a power of two is evenly spread too.
    """
    from scipy.stats import qmc  # slow to import, and most commands never get here

    if dimensions == 0:
        return np.empty((n, 0))
    sobol = qmc.Sobol(dimensions, seed=int(rng.integers(2**63)))
    points: Array = sobol.random_base2((n - 1).bit_length())[:n]
    return points + 2.0**-31
