"""Which points of one option's boxes may be taken, and the repair of those that may not."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.problem.conditions import Condition
from auf_bench.problem.constraints.forms import Junction, is_polytope, normal_form
from auf_bench.problem.constraints.grids import Grid, to_digits
from auf_bench.problem.constraints.projection import Boxes, project
from auf_bench.problem.expressions import Expression

_POINTS_AT_ONCE = 8192  # keeps the projection's arrays in the processor's cache
_TRIES = (1, 16, 1024)  # starts, in rounds, before a context counts as having no feasible point
_DIGITS = (2, 3, 4, 5, 6, 8, 10, 12)  # tried in turn on a value that has to leave its grid
_BISECTIONS = 20  # which end within a millionth of the box's width
# To round an action without a step, others may move this many times as far, or this share of a box.
_LEVERAGE, _SMALL_MOVE = 10, 0.01


@dataclass(frozen=True)
class Restriction:
    """In n contexts. `sums` are equalities that the history kept only roughly: points are moved
    onto them, but whether they are kept well enough is for `is_supported` to say."""

    boxes: Boxes
    grids: tuple[Grid, ...]
    constraints: tuple[Expression, ...] = ()
    sums: tuple[Expression, ...] = ()
    is_supported: Callable[[Array, Array], Array] | None = None
    examples: Array | None = None  # (n, K, k): the actions of similar cases

    def __call__(self, rows: Array, points: Array) -> tuple[Array, Array]:
        """Points (P, K, k) in the contexts `rows`, moved onto the grids and the constraints; and
        (P, K) whether each is then allowed."""
        moved, is_allowed = self._repaired(rows, points)
        if self.is_supported:
            is_allowed = is_allowed & self.is_supported(rows, moved)
        return moved, is_allowed

    @property
    def starts(self) -> Array:
        """(n, K, k): points to start a search from, which are allowed wherever any are."""
        found = [] if self.examples is None else [self.examples]
        return np.hstack(
            [*found, self.witness[0][:, None]] if self.constraints or not found else found
        )

    @cached_property
    def witness(self) -> tuple[Array, Array]:
        """A point (n, k) that meets the steps and constraints, and (n,) whether there is one."""
        boxes, origins = self.boxes, [g.origin for g in self.grids if g.origin is not None]
        keys = [np.zeros(len(boxes.low)), *boxes.low.T, *boxes.high.T, *boxes.known.values()]
        table = pd.DataFrame(dict(enumerate([*keys, *origins])))
        copies = table.groupby(list(table), sort=False, dropna=False).ngroup().to_numpy()
        first = rows = np.unique(copies, return_index=True)[1]
        points, is_found = (boxes.low + boxes.high) / 2, np.full(len(copies), False)
        rng, k = np.random.default_rng(0), len(self.grids)
        for tries in _TRIES if k else _TRIES[:1]:
            # A tenth of the starts lie on each face, where rules such as `a == 0` are met.
            unit = rng.uniform(-0.125, 1.125, (tries, k)) if tries > 1 else np.full((1, k), 0.5)
            for part in np.array_split(rows, 1 + len(rows) * tries // _POINTS_AT_ONCE):
                starts = (
                    boxes.low[part, None] + unit.clip(0, 1) * (boxes.high - boxes.low)[part, None]
                )
                moved, is_met = self._repaired(part, starts)
                points[part] = moved[np.arange(len(part)), is_met.argmax(axis=1)]
                is_found[part] = is_met.any(axis=1)
            rows = rows[~is_found[rows]]
            if tries > 1 and is_polytope(self._form):
                # If a polytope is empty without the steps, more starts are of no use.
                everything = np.full((len(rows), k), True)
                rows = rows[project(self._form, boxes.take(rows), points[rows], everything)[1]]
        return points[first[copies]], is_found[first[copies]]

    @property
    def _form(self) -> Junction:
        return normal_form((*self.constraints, *self.sums), self.boxes.names)

    def _repaired(self, rows: Array, points: Array) -> tuple[Array, Array]:
        n, count, k = points.shape
        flat, owners = points.reshape(n * count, k).copy(), rows.repeat(count)
        is_met = np.full(len(flat), True)
        for start in range(0, len(flat), _POINTS_AT_ONCE):
            part = slice(start, start + _POINTS_AT_ONCE)
            flat[part] = self._on_grids(owners[part], flat[part])
            if self._form.boundaries:
                flat[part] = self._on_constraints(owners[part], flat[part])
            is_met[part] = self._meets(self.constraints, owners[part], flat[part])
        return flat.reshape(points.shape) + 0.0, is_met.reshape(n, count)

    def _on_constraints(self, owners: Array, rounded: Array) -> Array:
        """Project, then round one action after another and project the rest, until the rounding of
        all meets the constraints. Those with steps go first, and of them the coarsest."""
        rules = (*self.constraints, *self.sums)
        named = {name for rule in rules for name in rule.parents}
        order = [j for j, name in enumerate(self.boxes.names) if name in named]
        order.sort(key=lambda j: -(self.grids[j].step or 0))
        left = np.flatnonzero(~self._meets(rules, owners, rounded))
        movable = np.tile(np.isin(range(len(self.grids)), order), (len(left), 1))
        points, goes_on = project(self._form, self.boxes.take(owners[left]), rounded[left], movable)
        if not all(boundary.is_linear for boundary in self._form.boundaries):
            points = self._drawn_back(owners[left], points, rounded[left])
        for j in (*order, None):
            rounded[left] = np.where(movable, self._on_grids(owners[left], points), points)
            goes_on &= ~self._meets(rules, owners[left], rounded[left])
            left, points, movable = left[goes_on], points[goes_on], movable[goes_on]
            if not len(left):
                return rounded
            if j is not None:
                points, is_rounded = self._with_one_rounded(owners[left], points, movable, j)
                movable[:, j] = ~is_rounded
                goes_on = is_rounded | (self.grids[j].step is None)
        rounded[left] = self._off_grids(owners[left], points, movable)
        return rounded

    def _drawn_back(self, owners: Array, points: Array, origins: Array) -> Array:
        """Newton's steps overshoot a concave boundary. Bisect the way back to the `origins`."""
        rules, points = (*self.constraints, *self.sums), points.copy()
        rows = np.flatnonzero(self._meets(rules, owners, points))
        inside, outside = points[rows], origins[rows]
        for _ in range(_BISECTIONS):
            middle = (inside + outside) / 2
            is_met = self._meets(rules, owners[rows], middle)[:, None]
            inside, outside = np.where(is_met, middle, inside), np.where(is_met, outside, middle)
        points[rows] = inside
        return points

    def _with_one_rounded(
        self, owners: Array, points: Array, movable: Array, j: int
    ) -> tuple[Array, Array]:
        """Action j on the nearer neighbour on its grid that the rest can make up for."""
        points, others = points.copy(), movable & (np.arange(len(self.grids)) != j)
        left, side = np.arange(len(points)), np.zeros(len(points))
        for _ in range(2):
            boxes, trial = self.boxes.take(owners[left]), points[left]
            value = self.grids[j].rounded(owners[left], trial[:, j], side)
            trial[:, j] = value.clip(boxes.low[:, j], boxes.high[:, j])
            moved, is_met = project(self._form, boxes, trial, others[left])
            if self.grids[j].step is None:
                # Mere decimals are not worth a jump, such as to the other branch of an `or`.
                moves = abs(moved - points[left]) / np.where(
                    boxes.high > boxes.low, boxes.high - boxes.low, 1
                )
                is_met &= moves.max(axis=1) <= np.maximum(_LEVERAGE * moves[:, j], _SMALL_MOVE)
            points[left[is_met]], side = moved[is_met], np.sign(points[left, j] - trial[:, j])
            left, side = left[~is_met], side[~is_met]
        return points, ~np.isin(np.arange(len(points)), left)

    def _off_grids(self, owners: Array, points: Array, movable: Array) -> Array:
        """The actions that no grid value serves, as in an equality, with the fewest digits."""
        boxes, left = self.boxes.take(owners), np.arange(len(points))
        points = project(self._form, boxes, points, movable, polishes=True)[0]
        for digits in _DIGITS:
            low, high = boxes.low[left], boxes.high[left]
            short = to_digits(points[left], high - low, digits).clip(low, high)
            short = np.where(movable[left], short, points[left])
            is_met = self._meets((*self.constraints, *self.sums), owners[left], short)
            points[left[is_met]], left = short[is_met], left[~is_met]
        return points

    def _on_grids(self, owners: Array, points: Array) -> Array:
        rounded = np.empty_like(points)
        for j, grid in enumerate(self.grids):
            rounded[:, j] = grid.rounded(owners, points[:, j])
        return rounded.clip(self.boxes.low[owners], self.boxes.high[owners])

    def _meets(self, rules: tuple[Expression, ...], owners: Array, points: Array) -> Array:
        is_met = np.full(len(points), True)
        values = self.boxes.take(owners).values(points) if rules else {}
        for rule in rules:
            is_met &= Condition(rule, 0).holds(values)
        return is_met
