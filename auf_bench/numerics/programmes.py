"""Small linear and smooth programmes under `matrix` x <= `limits` and a box."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp, minimize

from auf_bench.arrays import Array

Box = tuple[Array, Array]
Loss = Callable[[Array], tuple[float, Array]]

_VIOLATION = 1e-6


def furthest(direction: Array, matrix: Array, limits: Array, box: Box) -> Array | None:
    """The feasible x of highest direction·x; None if there is none, or no highest."""
    # Without integers this is the solver behind linprog, at a third of the cost per call.
    result = milp(-direction, constraints=LinearConstraint(matrix, ub=limits), bounds=Bounds(*box))
    return np.asarray(result.x) if result.success else None


def deepest(
    matrix: Array, limits: Array, box: Box, rates: Array, most: float = np.inf
) -> tuple[Array, float] | None:
    """The x and the highest t <= `most`, of either sign, with matrix x + rates t <= limits."""
    box = (np.append(box[0], -np.inf), np.append(box[1], most))
    found = furthest(np.eye(len(box[0]))[-1], np.column_stack([matrix, rates]), limits, box)
    return None if found is None else (found[:-1], float(found[-1]))


def descend(loss: Loss, start: Array, matrix: Array, limits: Array, box: Box) -> Array:
    """SLSQP from a feasible start, which is returned unless a better feasible point is found."""
    result = minimize(
        loss,
        np.clip(start, *box),
        jac=True,
        method="SLSQP",
        bounds=Bounds(*box),
        constraints={
            "type": "ineq",
            "fun": lambda x: limits - matrix @ x,
            "jac": lambda _: -matrix,
        },
        options={"ftol": 1e-12, "maxiter": 300},
    )
    found = np.clip(result.x, *box)
    is_feasible = (matrix @ found - limits <= _VIOLATION * (1 + np.abs(limits))).all()
    return np.asarray(found) if is_feasible and loss(found)[0] <= loss(start)[0] else start
