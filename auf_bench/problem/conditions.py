"""A condition: comparisons of any expressions, joined by and, or and not."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from auf_bench.arrays import Array, Values
from auf_bench.errors import InputError
from auf_bench.problem.expressions import Expression, walk
from auf_bench.problem.functions import OPERATORS
from auf_bench.problem.syntax import Call, Name, Node

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
# Sums of rounded values carry rounding error: 0.1 + 0.2 has to count as on the threshold 0.3.
ROUNDING = 1e-12


@dataclass(frozen=True)
class Condition:
    """`line` is its place in the file's list."""

    expression: Expression
    line: int

    def __post_init__(self) -> None:
        if not _is_test(self.expression.tree):
            raise InputError(
                f"{self.expression.text!r} is not a comparison. Write it like `profit >= 0`."
            )

    def holds(self, values: Values) -> Array:
        """False where a side is not a number, such as the log of a negative value."""
        return self._holds(self.expression.tree, values, False)

    def _holds(self, node: Node, values: Values, negated: bool) -> Array:
        assert isinstance(node, Call)
        if node.function == "not":
            return self._holds(node.args[0], values, not negated)
        if node.function in ("and", "or"):
            join = np.logical_and if (node.function == "and") != negated else np.logical_or
            return reduce(join, (self._holds(part, values, negated) for part in node.args))
        (left, first), (right, second) = (self._sized(side, values) for side in node.args)
        if left.dtype.kind in "OUT" or right.dtype.kind in "OUT":
            return np.asarray((left == right) == ((node.function == "==") != negated))
        with np.errstate(invalid="ignore"):
            gap, slack = left - right, np.nan_to_num(ROUNDING * np.maximum(first, second), posinf=0)
        sign = (gap > slack).astype(np.int8) - (gap < -slack)
        met = OPERATORS[node.function].apply(sign, 0) > 0
        return np.asarray((met != negated) & ~np.isnan(gap))

    def _sized(self, node: Node, values: Values) -> tuple[Array, Array]:
        """A side's value, and the size of its terms, on which its rounding error depends."""
        if isinstance(node, Call) and node.function in ("+", "-"):
            (left, first), (right, second) = (self._sized(term, values) for term in node.args)
            with np.errstate(all="ignore"):
                return OPERATORS[node.function].apply(left, right), np.maximum(first, second)
        value = Expression(self.expression.text, node, (), 0)(values)
        return value, value if value.dtype.kind in "OUT" else abs(value)


def equated(rules: Iterable[Expression], name: str) -> set[str]:
    """The variables that stand opposite `name` in an == or a !=."""
    return {
        other.name
        for rule in rules
        for node in walk(rule.tree)
        if isinstance(node, Call) and node.function in ("==", "!=")
        for one, other in (node.args, node.args[::-1])
        if one == Name(name) and isinstance(other, Name)
    }


def _is_test(node: Node) -> bool:
    if isinstance(node, Call) and node.function in ("and", "or", "not"):
        return all(map(_is_test, node.args))
    return isinstance(node, Call) and node.function in COMPARISONS
