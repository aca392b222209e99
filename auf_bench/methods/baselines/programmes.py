"""Linear, integer and smooth programmes under `matrix` x <= `limits` and a box."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp, minimize

from auf_bench.arrays import Array

Box = tuple[Array, Array]
Loss = Callable[[Array], tuple[float, Array]]

_VIOLATION = 1e-5  # accepted from SLSQP; a hundredth of CARE's least width
_INFEASIBLE = 2  # the status that SciPy gives
_STDOUT_LOCK = threading.Lock()


def maximise(direction: Array, matrix: Array, limits: Array, box: Box) -> Array | None:
    """The feasible x of highest direction·x; None if there is none, or no highest."""
    # Without integers this is the solver behind linprog, at a third of the cost per call.
    result = milp(-direction, constraints=LinearConstraint(matrix, ub=limits), bounds=Bounds(*box))
    return np.asarray(result.x) if result.success else None


def max_margin(
    matrix: Array, limits: Array, box: Box, rates: Array, most: float = np.inf
) -> tuple[Array, float] | None:
    """The x and the highest t <= `most`, of either sign, with matrix x + rates t <= limits."""
    box = (np.append(box[0], -np.inf), np.append(box[1], most))
    found = maximise(np.eye(len(box[0]))[-1], np.column_stack([matrix, rates]), limits, box)
    return None if found is None else (found[:-1], float(found[-1]))


def most_ones(
    matrix: sparse.csr_array, limits: Array, box: Box, node_limit: int
) -> tuple[Array | None, bool]:
    """Maximise how many binaries are 1; they are the variables that follow those of the box.

    Returns the best binaries found, if any, and whether the search ended before its limit.
    """
    k = len(box[0])
    is_binary = np.arange(matrix.shape[1]) >= k
    n = int(is_binary.sum())
    with _silenced():
        result = milp(
            -is_binary.astype(float),
            constraints=LinearConstraint(matrix, ub=limits),
            integrality=is_binary,
            bounds=Bounds(np.append(box[0], np.zeros(n)), np.append(box[1], np.ones(n))),
            options={"node_limit": node_limit, "mip_rel_gap": 0},
        )
    is_done = result.success or result.status == _INFEASIBLE
    return (None if result.x is None else result.x[k:] > 0.5), bool(is_done)


@contextmanager
def _silenced() -> Iterator[None]:
    """HiGHS prints from C during some integer searches, whatever its options say."""
    with _STDOUT_LOCK, Path(os.devnull).open("wb") as sink:
        stdout = os.dup(1)
        try:
            os.dup2(sink.fileno(), 1)
            yield
        finally:
            os.dup2(stdout, 1)
            os.close(stdout)


def descend(loss: Loss, start: Array, matrix: Array, limits: Array, box: Box) -> Array:
    """SLSQP from a feasible start, which is returned unless a better feasible point is found."""
    lengths = np.linalg.norm(matrix, axis=1)
    kept = lengths > 0
    rows, room = matrix[kept] / lengths[kept, None], limits[kept] / lengths[kept]
    result = minimize(
        loss,
        np.clip(start, *box),
        jac=True,
        method="SLSQP",
        bounds=Bounds(*box),
        constraints={"type": "ineq", "fun": lambda x: room - rows @ x, "jac": lambda _: -rows},
        options={"ftol": 1e-12, "maxiter": 300},
    )
    found = np.clip(result.x, *box)
    is_feasible = (matrix @ found - limits <= _VIOLATION).all()
    return np.asarray(found) if is_feasible and loss(found)[0] <= loss(start)[0] else start
