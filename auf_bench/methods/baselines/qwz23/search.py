"""The point of a box at which most scenarios succeed, by the cheapest exact route.

Scenario i succeeds at a when gains a + shifts[:, i] <= slack. The route depends on the rank of
the gains: a sweep for one, sweeps over a plane for two, and an integer programme beyond.
"""

from functools import partial

import numpy as np
from scipy import sparse

from auf_bench.arrays import Array
from auf_bench.decide.search import Optimum
from auf_bench.methods.baselines.linear_policy import Programme, one_by_one, reach, unit_steps
from auf_bench.methods.baselines.programmes import Box, max_margin, most_ones
from auf_bench.methods.baselines.qwz23.sweep import ROUNDING, Plane, interval, sweep
from auf_bench.numerics.batching import blocks

_RANK_TOLERANCE = 1e-10  # the gains are scaled to 1, so a smaller singular value is rounding


def most_scenarios(gains: Array, shifts: Array, slack: Array, box: Box, node_limit: int) -> Optimum:
    """A point for each row of `slack`. The merit is its count, taken afresh at that point."""
    scaled = gains * unit_steps(gains)
    _, sizes, axes = np.linalg.svd(scaled)
    rank = int((sizes > _RANK_TOLERANCE).sum())
    idle, notes = np.clip(0.0, *box), np.array(["ok"] * len(slack), dtype=object)
    if rank == 0:
        points = idle
    elif rank == 1:
        points = _along_line(gains, shifts, slack, box)
    else:
        solve = partial(_in_space, shifts, node_limit)
        if rank == 2:
            moves = np.where(scaled.any(axis=0), axes[:2], 0)
            solve = partial(_in_plane, shifts, Plane(scaled @ moves.T, moves))
        points, _, notes[:] = one_by_one(solve, gains, slack, box)
    left, counts = slack - np.einsum("nk,sk->ns", points, gains), np.empty((len(slack), 1))
    for part in blocks(len(slack), shifts.size):
        counts[part, 0] = (shifts <= left[part, :, None] + ROUNDING).all(axis=1).sum(axis=1)
    notes[(counts[:, 0] == 0) & (notes == "ok")] = "infeasible"
    return Optimum(np.where(counts > 0, points, idle), counts, notes)


def _along_line(gains: Array, shifts: Array, slack: Array, box: Box) -> Array:
    """Every side sees only t = weights · a, so sweep over t and then find an a that gives it."""
    weights = gains[np.abs(gains).max(axis=1).argmax()]
    slopes = gains @ weights / (weights @ weights)
    corners = np.array(box) * weights
    low, high = corners.min(axis=0).sum(axis=1), corners.max(axis=0).sum(axis=1)
    best = np.empty(len(slack))
    for part in blocks(len(slack), shifts.size):
        best[part] = sweep(slopes, slack[part, :, None] - shifts, (low[part], high[part]))[0]
    return reach(best, weights, box)


def _in_plane(shifts: Array, plane: Plane, problem: Programme) -> tuple[Array, float, str]:
    room = problem.slack[:, None] - shifts
    met = plane.best(room, (problem.low, problem.high))
    return _middle(problem, room[:, met]), met.sum(), "ok"


def _in_space(shifts: Array, node_limit: int, problem: Programme) -> tuple[Array, float, str]:
    room = problem.slack[:, None] - shifts
    start = _warm_start(problem, room)
    count = _met(problem, room, start).sum()
    found, is_proven = integer_programme(problem, room, count + 1, node_limit)
    if found is not None and _met(problem, room, found).sum() > count:
        start = found
    met = _met(problem, room, start)
    return _middle(problem, room[:, met]), met.sum(), "ok" if is_proven else "search_limit"


def _met(problem: Programme, room: Array, v: Array) -> Array:
    return np.asarray(((problem.gains @ v)[:, None] <= room + ROUNDING).all(axis=0))


def _middle(problem: Programme, room: Array) -> Array:
    """The point furthest inside all of these scenarios, so that no rounding can lose one."""
    moved, box = problem.gains.any(axis=1), (problem.low, problem.high)
    if room.size:
        found = max_margin(problem.gains[moved], room.min(axis=1)[moved], box, np.ones(moved.sum()))
        if found is not None:
            return found[0]
    return np.zeros(len(problem.low))


def _warm_start(problem: Programme, room: Array) -> Array:
    """From the middle of the mean scenario, sweep along lines until none of them gains."""
    k = len(problem.low)
    v = _middle(problem, room.mean(axis=1, keepdims=True))
    walls = np.vstack([np.eye(k), -np.eye(k)])
    while True:
        before = count = _met(problem, room, v).sum()
        inner = (problem.low + ROUNDING < v) & (v < problem.high - ROUNDING)
        # The single actions, and the mixtures that come nearest to moving one side alone.
        for direction in np.vstack([np.eye(k), np.linalg.pinv(problem.gains * inner).T * inner]):
            if not direction.any():
                continue
            gaps = np.maximum(np.append(problem.high - v, v - problem.low), 0)
            span = interval(walls @ direction, gaps[:, None])
            left = room - (problem.gains @ v)[:, None]
            trial = v + sweep(problem.gains @ direction, left[None], span)[0] * direction
            if (gained := _met(problem, room, trial).sum()) > count:
                v, count = trial, gained
        if count == before:
            return v


def integer_programme(
    problem: Programme, room: Array, wanted: int, node_limit: int
) -> tuple[Array | None, bool]:
    """The best point with at least `wanted` successes, if one is found, and whether that is proven.

    maximise Σ z_i with g_j·v + L_ij z_i <= h_ij + L_ij. To meet `wanted` scenarios, g_j·v can be
    no more than the wanted-th highest h_ij, which shortens each L_ij and removes many rows.
    """
    gains, box = problem.gains, (problem.low, problem.high)
    corners = np.array([gains * end for end in box])
    room = room[:, (room >= corners.min(axis=0).sum(axis=1)[:, None]).all(axis=0)]
    if room.shape[1] < wanted:
        return None, True
    if node_limit == 0:
        return None, False
    caps = np.minimum(corners.max(axis=0).sum(axis=1), np.sort(room)[:, -wanted])
    undecided = room[:, (room < caps[:, None]).any(axis=0)]
    side, scenario = np.nonzero(undecided < caps[:, None])
    lengths, n = caps[side] - undecided[side, scenario], undecided.shape[1]
    switches = sparse.coo_array((lengths, (np.arange(len(side)), scenario)), shape=(len(side), n))
    matrix = sparse.block_array(
        [[gains[side], switches], [gains, None], [None, -np.ones((1, n))]], format="csr"
    )
    limits = np.concatenate([caps[side], caps, [room.shape[1] - n - wanted]])
    x, is_proven = most_ones(matrix, limits, box, node_limit)
    if x is None:
        return None, is_proven
    return _middle(problem, np.column_stack([undecided[:, x], caps])), is_proven
