"""Polynomials in ranks, for quick tests of dependence that outliers cannot sway."""

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.stats import rankdata

from auf_bench.arrays import Array


def rank_polynomials(values: Array, degree: int) -> Array:
    """(at most degree, n) orthogonal polynomials in the ranks, each of mean 0 and variance 1."""
    degree = min(degree, len(np.unique(values)) - 1)
    ranks = 2 * (rankdata(values) - 0.5) / len(values) - 1
    return np.asarray(np.linalg.qr(legvander(ranks, degree))[0].T[1:] * np.sqrt(len(values)))
