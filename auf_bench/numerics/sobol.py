"""Evenly spread random numbers, for averages that need few draws."""

from typing import Self

import numpy as np
from scipy.stats import qmc

from auf_bench.arrays import Array


class _SameSeed(np.random.SeedSequence):
    """SciPy scrambles with a child of the generator that it is given. This seed is its own child,
    which gives the stream of `default_rng(seed)`, on which the published results rest."""

    def spawn(self, n_children: int) -> list[Self]:
        return [self] * n_children


def even_uniforms(n: int, dimensions: int, rng: np.random.Generator) -> Array:
    """(n, dimensions) scrambled Sobol points strictly inside the unit cube.

    Every prefix whose length is a power of two is evenly spread too.
    """
    if dimensions == 0:
        return np.empty((n, 0))
    sobol = qmc.Sobol(dimensions, rng=_SameSeed(int(rng.integers(2**63))))
    points: Array = sobol.random_base2((n - 1).bit_length())[:n]
    return points + 2.0**-31


def centred_uniforms(n: int, dimensions: int, rng: np.random.Generator) -> Array:
    """`even_uniforms` moved to the centres of n equal cells, so that even a few have no bias."""
    ranks = even_uniforms(n, dimensions, rng).argsort(axis=0).argsort(axis=0)
    return np.asarray((ranks + 0.5) / n)
