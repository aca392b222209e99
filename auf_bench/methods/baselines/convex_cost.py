"""The costs that fit a quadratic programme: convex, and quadratic between a few kinks."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from auf_bench.arrays import Array, Values
from auf_bench.errors import InputError
from auf_bench.methods.baselines.programmes import Box
from auf_bench.problem.actions import Interval, Option
from auf_bench.problem.expressions import Expression, walk
from auf_bench.problem.syntax import Call, Name, Node
from auf_bench.problem.task import Task

_CONSTANT, _LINEAR, _CONVEX, _OTHER = range(4)
_ROUNDING = 1e-9  # of the largest cost in the box
_FORMS = "sums of linear terms, and of their squares, `abs` and `maximum`"


class Pieces(NamedTuple):
    """Each action is its lower bound plus some lengths d, which cost `slope` d + `bend` d².

    All but `action` are (n, pieces). Slopes rise, so a cheapest point fills pieces in order.
    """

    action: Array  # (pieces,): whose piece each is
    length: Array
    slope: Array
    bend: Array


def require_convex(task: Task) -> None:
    """Each cost has to be of a form that `OptionCost.pieces` represents exactly."""
    for name, cost in task.objective.costs.items():
        free = [n for n in cost.parents if isinstance(task.actions.get(n), Interval)]
        is_known = all(
            {*task.context, *task.intervened(altered)}.issuperset(cost.parents)
            for altered in task.allowed_sets
            if name in task.charged(altered)
        )
        if not is_known or len(free) > 1 or (free and _shape(cost.tree, free[0]) == _OTHER):
            raise InputError(
                f"the `cost` of {name} is {cost.text!r}. It takes {_FORMS}, each cost in one "
                "continuous action that is set."
            )


@dataclass(frozen=True)
class OptionCost:
    """One option's total cost. `known` has the context and baselines, each of shape (n,)."""

    task: Task
    option: Option
    known: Values

    def __call__(self, points: Array) -> Array:
        cost = self.task.objective.cost(self.task.charged(self.option.altered), self._at(points))
        return np.broadcast_to(cost, len(points))

    def pieces(self, box: Box) -> Pieces:
        """A parabola through the ends and the middle of each stretch between kinks."""
        found = []
        for j, name in enumerate(self.option.free):
            for start, end in pairwise(self._edges(j, box)):
                ends = (start, (start + end) / 2, end)
                first, middle, last = (self(_moved(box[0], j, at)) for at in ends)
                bulge, length = first - 2 * middle + last, np.where(end > start, end - start, 1)
                self._require(bulge >= -_ROUNDING * (abs(first) + abs(last)), name)
                slope = (last - first - 2 * bulge) / length
                found.append((j, end - start, slope, 2 * np.maximum(bulge, 0) / length**2))
        action, *columns = zip(*found, strict=True)
        return Pieces(np.array(action), *map(np.column_stack, columns))

    def _edges(self, j: int, box: Box) -> Array:
        """(kinks + 2, n): where action j's cost may change its formula, in rising order."""
        name, low, high = self.option.free[j], box[0][:, j], box[1][:, j]
        edges = [low, high]
        for cost in self.task.objective.costs.values():
            for kink in _kinks(cost, name):
                at_low, at_high = (kink(self._at(_moved(box[0], j, end))) for end in (low, high))
                share = at_low / np.where(at_low == at_high, np.inf, at_low - at_high)
                edges.append(low + np.clip(share, 0, 1) * (high - low))
        ordered = np.sort(edges, axis=0)
        for before, kink_at, after in zip(ordered, ordered[1:], ordered[2:], strict=False):
            step = 1e-3 * np.minimum(kink_at - before, after - kink_at)
            near = [self(_moved(box[0], j, kink_at + side * step)) for side in (-1, 0, 1)]
            self._require(near[0] - 2 * near[1] + near[2] >= -_ROUNDING * abs(near[1]), name)
        return ordered

    def _at(self, points: Array) -> Values:
        fixed = {name: np.full(len(points), level) for name, level in self.option.fixed.items()}
        return {**self.known, **fixed, **dict(zip(self.option.free, points.T, strict=True))}

    def _require(self, is_convex: Array, name: str) -> None:
        """The sign of a factor that depends on the context shows only in values."""
        if not is_convex.all():
            raise InputError(
                f"micns needs convex costs, but that of {name} is not in all contexts."
            )


def _moved(points: Array, j: int, values: Array) -> Array:
    return np.where(np.arange(points.shape[1]) == j, values[:, None], points)


def _kinks(cost: Expression, name: str) -> list[Expression]:
    """Linear expressions whose roots are the kinks."""
    calls = [node for node in walk(cost.tree) if isinstance(node, Call) and _names(node, name)]
    trees = [call.args[0] for call in calls if call.function == "abs"]
    trees += [Call("-", call.args) for call in calls if call.function == "maximum"]
    return [Expression(cost.text, tree, cost.parents, 0) for tree in trees]


def _names(node: Node, name: str) -> bool:
    return Name(name) in walk(node)


def _shape(node: Node, name: str) -> int:
    """How a tree depends on the action `name`. A factor of the context counts as positive."""
    if not isinstance(node, Call) or not _names(node, name):
        return _LINEAR if node == Name(name) else _CONSTANT
    shapes = [_shape(arg, name) for arg in node.args]
    most, least = max(shapes), min(shapes)
    match node:
        case Call("+"):
            return most
        case Call("-") if shapes[1] <= _LINEAR:
            return most
        case Call("*" | "/", args) if shapes[-1] == _CONSTANT or (
            least == _CONSTANT and node.function == "*"
        ):
            is_flipped = most == _CONVEX and _is_negative(args[shapes.index(_CONSTANT)])
            return _OTHER if is_flipped else most
        case Call("where") if shapes[0] == _CONSTANT:
            return most
        case Call("*", (left, right)) if most == _LINEAR and left == right:
            return _CONVEX
        case Call("**", (_, 2.0)) | Call("abs", (_,)) | Call("maximum", (_, _)) if most == _LINEAR:
            return _CONVEX
    return _OTHER


def _is_negative(node: Node) -> bool:
    is_number = not any(isinstance(part, Name) for part in walk(node))
    return is_number and bool(Expression("", node, (), 0)({}) < 0)
