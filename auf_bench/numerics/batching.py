"""Taking rows a block at a time, or a few of them."""

from collections.abc import Iterator

import numpy as np

from auf_bench.arrays import Array

_GOLDEN = 0.6180339887  # the golden ratio less 1, whose multiples spread evenly modulo 1
_CACHE_VALUES = 65_536  # floats that fit in a processor's second-level cache


def blocks(n: int, width: int, budget: int = _CACHE_VALUES) -> Iterator[slice]:
    """Slices of range(n) such that a block of rows, `width` values each, holds about `budget`."""
    size = max(1, budget // max(width, 1))
    return (slice(start, min(start + size, n)) for start in range(0, n, size))


def spread_rows(n: int, most: int) -> Array:
    """At most `most` row numbers, spread evenly but with no fixed stride for a cycle to match."""
    if n <= most:
        return np.arange(n)
    edges = np.arange(most + 1) * n // most
    offsets: Array = np.arange(most) * _GOLDEN % 1 * np.diff(edges)
    return np.asarray(edges[:-1] + offsets.astype(int))
