"""Moving many points at once onto constraints, within a box.

Each step is Gauss-Newton's for the violated and the tight inequalities, the box's included:
(JᵀJ + εI) δ = -Jᵀd, where d holds the signed distances and J the unit normals, in units of the
box's widths. An `or` follows its nearest branch.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from auf_bench.arrays import Array, Values
from auf_bench.problem.conditions import Condition
from auf_bench.problem.constraints.forms import Boundary, Form, Junction

# All in widths of the box. A difference quotient over _PROBE is good to about 1e-10, so _DAMPING
# stays above that, and one step on a linear constraint ends within _MET.
_PROBE, _DAMPING, _MET, _EXACT = 1e-6, 1e-9, 3e-9, 1e-15
_INSIDE = 1e-7  # how far within a strict inequality a point is put
_STALLED = 0.02  # a step this small beside the violation shows that the constraints pull apart
_MOST_STEPS, _POLISHING_STEPS = 24, 2


@dataclass(frozen=True)
class Boxes:
    """M problems: the `names` lie in boxes (M, k), and each of `known` is (M,)."""

    names: tuple[str, ...]
    low: Array
    high: Array
    known: Values

    def take(self, rows: Array) -> "Boxes":
        known = {name: values[rows] for name, values in self.known.items()}
        return Boxes(self.names, self.low[rows], self.high[rows], known)

    def values(self, points: Array) -> Values:
        """For points (..., M, k)."""
        return {**self.known, **dict(zip(self.names, np.moveaxis(points, -1, 0), strict=True))}


class _Plane(NamedTuple):
    """A boundary, linearised at each of M points."""

    distance: Array  # (M,): above 0 on the wrong side
    normal: Array  # (M, k), of length 1, or 0 where no movable action matters
    violation: Array  # (M,): infinite where no move helps, and NaN where it is undefined


def project(
    form: Junction, boxes: Boxes, points: Array, movable: Array, polishes: bool = False
) -> tuple[Array, Array]:
    """Points (M, k) near the given ones, and (M,) whether each meets the form, or very nearly.

    Only the coordinates that are `movable`, (M, k), change. A call that `polishes` takes points
    that nearly meet it as near as floats get.
    """
    tolerance, steps = (_EXACT, _POLISHING_STEPS) if polishes else (_MET, _MOST_STEPS)
    points, is_met = points.copy(), np.full(len(points), False)
    running, last = np.arange(len(points)), (boxes.low + boxes.high) / 2
    with np.errstate(all="ignore"):
        for _ in range(steps):
            if not len(running):
                break
            here, now, free = boxes.take(running), points[running], movable[running]
            local = _Linearised(form, here, now, free, tolerance)
            is_met[running] = local.violation <= tolerance
            going = np.flatnonzero(np.isfinite(local.violation) & ~is_met[running])
            step = local.step(going) if len(going) else now[:0]
            points[running[going]] += step * (here.high - here.low)[going]
            last[running[going]] = local.inside[going]
            # Where an expression is undefined, as a logarithm at 0, go half of the way back.
            back = np.flatnonzero(np.isinf(local.violation) & local.is_undefined & free.any(axis=1))
            halfway = (local.inside[back] + last[running[back]]) / 2
            points[running[back]] = np.where(free[back], halfway, now[back])
            advances = np.linalg.norm(step, axis=1) > _STALLED * local.violation[going]
            running = running[np.concatenate([going[advances], back])]
    return points.clip(boxes.low, boxes.high), is_met


class _Linearised:
    """A form at M points. Expressions are only ever evaluated inside the box."""

    def __init__(
        self, form: Junction, boxes: Boxes, points: Array, movable: Array, tolerance: float
    ) -> None:
        self.form, self.boxes, self.tolerance = form, boxes, tolerance
        width = boxes.high - boxes.low
        self.movable, self.inside = movable & (width > 0), points.clip(boxes.low, boxes.high)
        self.place = (self.inside - boxes.low) / np.where(width > 0, width, 1)
        self.beyond = (points - self.inside) / np.where(width > 0, width, 1)
        self.probe = np.where(self.place < 0.5, _PROBE, -_PROBE)
        self.probed = self.inside + self.probe * width
        self.planes = {boundary: self._plane(boundary) for boundary in form.boundaries}
        self.is_undefined = np.any([np.isnan(p.violation) for p in self.planes.values()], axis=0)
        self._squares: dict[int, Array] = {}
        self.violation = np.sqrt(self._square(form) + (self.beyond**2).sum(axis=1))

    def step(self, rows: Array) -> Array:
        """(len(rows), k), in widths."""
        k, place = self.place.shape[1], self.place[rows]
        chosen = {boundary: np.full(len(rows), False) for boundary in self.planes}
        self._choose(self.form, rows, np.full(len(rows), True), chosen)
        normals, distances = [np.zeros((len(rows), k))], [np.zeros(len(rows))]
        for boundary, plane in self.planes.items():
            distance = plane.distance[rows]
            binds = chosen[boundary] & ((distance > -_MET) | (boundary.relation == "=="))
            if binds.any():
                normals.append(plane.normal[rows] * binds[:, None])
                distances.append(np.where(binds, distance, 0))
        jacobian = np.stack(normals, axis=1)
        matrix = jacobian.mT @ jacobian
        matrix[:, range(k), range(k)] += _DAMPING + ((place < _MET) | (place > 1 - _MET))
        pull = np.einsum("mbk,bm->mk", jacobian, np.array(distances)) + self.beyond[rows]
        return np.asarray(-np.linalg.solve(matrix, pull[..., None])[..., 0] * self.movable[rows])

    def _plane(self, boundary: Boundary) -> _Plane:
        named = [j for j, name in enumerate(self.boxes.names) if name in boundary.gap.parents]
        values = dict(self.boxes.known)
        for place, j in enumerate(named, 1):
            values[self.boxes.names[j]] = column = np.tile(self.inside[:, j], (len(named) + 1, 1))
            column[place] = self.probed[:, j]
        gaps, slope = boundary.gap(values), np.zeros_like(self.inside)
        slope[:, named] = (gaps[1:] - gaps[0]).T / self.probe[:, named]
        size = np.sqrt(np.einsum("mk,mk->m", slope, slope))
        gap = gaps[0] + np.einsum("mk,mk->m", slope, self.beyond)
        if boundary.relation == "<":
            gap += _INSIDE * size + np.finfo(float).tiny
        slope *= self.movable
        length = np.sqrt(np.einsum("mk,mk->m", slope, slope))
        excess = abs(gap) if boundary.relation == "==" else gap
        violation = np.where(excess <= self.tolerance * size, 0, excess / length)
        is_sloped = (length > 0) & np.isfinite(length + gap)
        return _Plane(
            np.where(is_sloped, gap / length, 0),
            np.where(is_sloped[:, None], slope / length[:, None], 0),
            np.where(np.isfinite(size + gap), violation, np.nan),
        )

    def _square(self, form: Form) -> Array:
        """The squared distance to a form, as if its boundaries stood at right angles."""
        if id(form) not in self._squares:
            if isinstance(form, Boundary):
                violation = self.planes[form].violation
                square = np.where(np.isnan(violation), np.inf, violation**2)
            elif isinstance(form, Condition):
                square = np.where(form.holds(self.boxes.known), 0, np.inf)
            else:
                parts = np.reshape([self._square(p) for p in form.parts], (-1, len(self.inside)))
                square = parts.sum(axis=0) if form.needs_all else parts.min(axis=0, initial=np.inf)
            self._squares[id(form)] = square
        return self._squares[id(form)]

    def _choose(self, form: Form, rows: Array, mask: Array, chosen: dict[Boundary, Array]) -> None:
        if isinstance(form, Boundary):
            chosen[form] |= mask
        elif isinstance(form, Junction) and form.parts and mask.any():
            squares = (self._square(part)[rows] for part in form.parts)
            nearest = None if form.needs_all else np.argmin(list(squares), axis=0)
            for index, part in enumerate(form.parts):
                self._choose(
                    part, rows, mask if nearest is None else mask & (nearest == index), chosen
                )
