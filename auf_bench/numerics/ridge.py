"""Kernel ridge regression, exact or on a few centres: (K + n * ridge * I)^-1 targets."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import linalg
from scipy.linalg import blas

from auf_bench.arrays import Array
from auf_bench.errors import InputError
from auf_bench.numerics.batching import blocks, spread_rows
from auf_bench.numerics.kernels import PivotedCholesky, gaussian
from auf_bench.resources import available_memory

Rank = Literal["auto", "exact"] | int

# Gives the points (n, d) and targets (n, t) of some rows, so that all never exist at once.
Rows = Callable[[Array | slice], tuple[Array, Array]]

EXACT_UP_TO = 2000  # rows: our limit for `auto`, at which K takes 32 MB
_FIRST_RANK, MAX_AUTO_RANK = 48, 2048  # ours: the last costs about as much to solve as that K
_PILOT_ROWS = 2 * MAX_AUTO_RANK  # from which the centres are picked
# `auto` stops once half as many centres again move the fit by this share of its spread.
_SETTLED = 0.07
_PIVOT_TOLERANCE = 1e-11  # a hundred times the residual that is rounding error
_SUM_ERROR, _RIDGE_SHARE = 2e-16, 1e-3  # float64's precision, and the error allowed per unit ridge
# Woodbury's identity divides by the ridge, and pays only where the rank is well under n.
_WOODBURY_RIDGE, _WOODBURY_RANK = 1e-6, 200
_MEMORY_SHARE = 0.8  # of what is free: the rest is for temporary arrays
_BLOCK_VALUES = 1 << 19


@dataclass(frozen=True)
class Ridge:
    """f(v) = k(v, centres) @ weights. The centres are the training rows numbered `rows`."""

    rows: Array
    centres: Array
    weights: Array
    settled: bool = True

    def __call__(self, points: Array) -> Array:
        return gaussian(points, self.centres) @ self.weights


def fit_ridge(data: Rows, n: int, ridge: float, rank: Rank, rng: np.random.Generator) -> Ridge:
    """Minimise mean squared error + ridge * |f|² in the span of `rank` centres or all rows."""
    try:
        if rank == "exact" or n <= (EXACT_UP_TO if rank == "auto" else rank):
            return _exact(data, n, ridge)
        return _low_rank(data, n, ridge, rank if isinstance(rank, int) else None, rng)
    except linalg.LinAlgError:
        raise InputError(f"a ridge of {ridge:g} is lost in rounding. Raise it.") from None


def require_memory(values: int, what: str) -> None:
    """Refuse work that needs more floats than this process has room for."""
    needed, free = 8 * values, available_memory()
    if needed > _MEMORY_SHARE * free:
        raise InputError(
            f"{what} needs {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB are free. "
            "Set rank to auto, or to a number such as 500."
        )


def _exact(data: Rows, n: int, ridge: float) -> Ridge:
    require_memory(n * (n + 2 * data(slice(1))[1].shape[1]), f"an exact fit on {n:,} rows")
    points, targets = data(slice(None))
    shift = n * ridge
    thin = PivotedCholesky(points)
    # With few columns K has a low numerical rank, and Woodbury's identity gives the same answer.
    if points.shape[1] <= 2 and ridge > _WOODBURY_RIDGE and thin.grow(min(n // 4, _WOODBURY_RANK)):
        inner = _solve(thin.factor @ thin.factor.T, shift, thin.factor @ targets)
        return Ridge(np.arange(n), points, (targets - thin.factor.T @ inner) / shift)
    gram = np.zeros((n, n))
    for block in blocks(n, n, _BLOCK_VALUES):
        gram[block, block.start :] = gaussian(points[block], points[block.start :])
    return Ridge(np.arange(n), points, _solve(gram.T, shift, targets))


def _solve(gram: Array, shift: float, targets: Array) -> Array:
    """(gram + shift I)^-1 targets, from the lower triangle, which is overwritten."""
    gram[np.diag_indices_from(gram)] += shift
    factor = linalg.cho_factor(gram, lower=True, overwrite_a=True, check_finite=False)
    return np.asarray(linalg.cho_solve(factor, targets, check_finite=False))


def _low_rank(
    data: Rows, n: int, ridge: float, rank: int | None, rng: np.random.Generator
) -> Ridge:
    """Nyström's weights, (K_mn K_nm + n ridge K_mm)^-1 K_mn targets, for m centres."""
    pilot = spread_rows(n, max(_PILOT_ROWS, 2 * (rank or 0)))
    require_memory((rank or 0) * (len(pilot) + 4 * (rank or 0)), f"a fit of rank {rank}")
    points, targets = data(pilot)
    cholesky = PivotedCholesky(points, rng)
    settled = True
    if rank is None:
        settled = _grow_until_settled(cholesky, targets, ridge)
    else:
        cholesky.grow(rank, _PIVOT_TOLERANCE)
    centres, m = cholesky.centres, len(cholesky.pivots)
    whiten = np.asfortranarray(linalg.solve_triangular(cholesky.root, np.eye(m)))
    # Whitening the sums is far cheaper than whitening each row, but magnifies their rounding
    # errors, which must stay well under the ridge.
    by_row = _SUM_ERROR * np.sqrt(m) * (whiten**2).sum() > _RIDGE_SHARE * ridge
    gram, moment = np.zeros((m, m), order="F"), np.zeros((m, targets.shape[1]))
    for block in blocks(n, m, _BLOCK_VALUES):
        points, targets = data(block)
        features = gaussian(points, centres).T
        if by_row:
            features = blas.dtrmm(1.0, whiten, features, trans_a=1, overwrite_b=1)
        gram = blas.dsyrk(1.0, features, beta=1.0, c=gram, lower=1, overwrite_c=1)
        moment += features @ targets
    if not by_row:
        gram, moment = whiten.T @ (gram + np.tril(gram, -1).T) @ whiten, whiten.T @ moment
    return Ridge(pilot[cholesky.pivots], centres, whiten @ _solve(gram, n * ridge, moment), settled)


def _grow_until_settled(cholesky: PivotedCholesky, targets: Array, ridge: float) -> bool:
    """Grow the rank until the fit to the pilot rows stops moving."""
    rank, previous = _FIRST_RANK, np.zeros_like(targets)
    while not cholesky.grow(rank, _PIVOT_TOLERANCE):
        factor = cholesky.factor
        fitted = factor.T @ _solve(factor @ factor.T, len(targets) * ridge, factor @ targets)
        spread = np.linalg.norm(fitted - fitted.mean(axis=0))
        if np.linalg.norm(fitted - previous) <= _SETTLED * spread:
            break
        if rank == MAX_AUTO_RANK:
            return False
        rank, previous = min(rank * 3 // 2, MAX_AUTO_RANK), fitted
    return True
