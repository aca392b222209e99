"""What is known at a stage, and draws of the unseen past that agree with it."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np

from auf_bench.arrays import Array, Values
from auf_bench.models.forward import Mechanism, forward, needed
from auf_bench.numerics.batching import blocks

_POINTS_PER_BLOCK = 2**17
_REACH = 2.5  # gives twice the radius that holds all kept draws of one typical, normal reading
_FEWEST = 16


def evidence(
    mechanisms: Mapping[str, Mechanism],
    targets: Iterable[str],
    known: Collection[str],
    watched: Iterable[str],
) -> dict[str, set[str]]:
    """The `watched` variables that tell of an unknown cause of `targets`, each with its own unknown
    causes. They may do so through each other."""
    behind = {n: set(needed(mechanisms, mechanisms[n].parents, known)) for n in watched}
    causes, found = set(needed(mechanisms, targets, known)), set[str]()
    while new := {n for n in behind if n not in found and behind[n] & causes}:
        found |= new
        causes.update(*(behind[name] for name in new))
    return {name: own for name, own in behind.items() if name in found}


def particles(
    mechanisms: Mapping[str, Mechanism],
    readings: Mapping[str, Collection[str]],
    known: Values,
    pool: Values,
    count: int,
) -> dict[str, Array]:
    """`count` draws (n, count) of the unknown causes of `readings`, given `known` values (n,).

    Approximate Bayesian computation: simulate the readings from each draw of noise in the `pool`,
    and keep the draws that come nearest. For discrete readings that is exact rejection sampling.
    """
    causes = {n: m for n, m in mechanisms.items() if any(n in own for own in readings.values())}
    if not causes:
        return {}
    size, parts = next(iter(pool.values())).shape[-1], []
    for rows in blocks(len(known[next(iter(readings))]), size, _POINTS_PER_BLOCK):
        values = forward(causes, {name: v[rows, None] for name, v in known.items()}, pool)
        shape = (rows.stop - rows.start, size)
        distance = np.zeros(shape)
        for name in readings:
            distance += _distance(mechanisms[name](values, pool[name]), values[name])
        kept = _nearest(distance, count, _REACH * (count / size) ** (1 / len(readings)))
        parts.append(
            {n: np.take_along_axis(np.broadcast_to(values[n], shape), kept, 1) for n in causes}
        )
    return {name: np.concatenate([part[name] for part in parts]) for name in causes}


def _distance(simulated: Array, read: Array) -> Array:
    if read.dtype.kind != "f":
        return np.asarray(simulated != read, dtype=float)
    spread = np.atleast_2d(simulated)[:, :256].std(axis=1, keepdims=True)
    return np.asarray(np.square((simulated - read) / np.where(spread > 0, spread, 1)))


def _nearest(distance: Array, count: int, radius: float) -> Array:
    """In the pool's order, which keeps them evenly spread. Exact matches exclude all others, and
    for a rare reading a few near draws are repeated in place of those beyond `radius`."""
    size = distance.shape[1]
    is_exact = (distance == 0).any(axis=1, keepdims=True)
    if is_exact.any():
        distance = np.where(is_exact, np.arange(size) + size * (distance > 0), distance)
    kept = np.argpartition(distance, count - 1, axis=1)[:, :count]
    own = np.take_along_axis(distance, kept, 1)
    reach = np.maximum(radius**2, np.partition(own, _FEWEST - 1, axis=1)[:, [_FEWEST - 1]])
    misses = np.where(is_exact, own >= size, own > reach)
    kept = np.sort(kept + size * misses, axis=1)
    return np.take_along_axis(kept, np.arange(count) % (~misses).sum(axis=1, keepdims=True), 1)
