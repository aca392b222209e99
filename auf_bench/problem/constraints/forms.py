"""Constraints as smooth inequalities in the free actions, joined by `and` and `or` alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from auf_bench.problem.conditions import COMPARISONS, Condition
from auf_bench.problem.expressions import Expression, walk
from auf_bench.problem.syntax import Call, Name, Node

_TESTS = (*COMPARISONS, "and", "or", "not")
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
_MOST_CASES = 8  # tests inside one comparison, each of which doubles its cases


@dataclass(frozen=True, eq=False)
class Boundary:
    """`gap` <= 0, < 0 or == 0, as `relation` says."""

    gap: Expression
    relation: str
    is_linear: bool


@dataclass(frozen=True, eq=False)
class Junction:
    """All of the parts, or any. A Condition among them names no free action."""

    needs_all: bool
    parts: tuple["Form", ...]

    @cached_property
    def boundaries(self) -> tuple[Boundary, ...]:
        inner = (p.boundaries if isinstance(p, Junction) else (p,) for p in self.parts)
        return tuple(dict.fromkeys(b for some in inner for b in some if isinstance(b, Boundary)))


Form = Boundary | Condition | Junction
_TRUE, _FALSE = Junction(True, ()), Junction(False, ())


@lru_cache(256)
def normal_form(constraints: tuple[Expression, ...], free: tuple[str, ...]) -> Junction:
    rewriter = _Rewriter(free)
    return Junction(True, tuple(rewriter.form(rule.tree) for rule in constraints))


def is_polytope(form: Form) -> bool:
    """Whether the form is one convex polytope in every context."""
    if not isinstance(form, Junction):
        return isinstance(form, Condition) or form.is_linear
    choices = sum(not isinstance(part, Condition) for part in form.parts)
    return (form.needs_all or choices <= 1) and all(map(is_polytope, form.parts))


class _Rewriter:
    def __init__(self, free: tuple[str, ...]) -> None:
        self.free, self.form = free, lru_cache(None)(self._form)

    def _form(self, node: Node, negated: bool = False, cases: int = 0) -> Form:
        if not isinstance(node, Call) or node.function not in _TESTS:
            node = Call("!=", (node, 0.0))
        if not self._moves(node):
            fact = Condition(Expression.of(Call("not", (node,)) if negated else node, ""), 0)
            return fact if fact.expression.parents else _TRUE if fact.holds({}) else _FALSE
        if node.function == "not":
            return self.form(node.args[0], not negated)
        if node.function in ("and", "or"):
            parts = (self.form(part, negated) for part in node.args)
            return _joined((node.function == "and") != negated, *parts)
        if cases < _MOST_CASES and (test := next(self._inner_tests(node), None)):
            # A test inside arithmetic has no slope to follow, so its two cases are written out.
            yes, no = (self.form(_with(node, test, v), negated, cases + 1) for v in (1.0, 0.0))
            if yes is no:
                return yes
            when = _joined(True, self.form(test), yes), _joined(True, self.form(test, True), no)
            return _joined(False, *when)
        return self._compared(_OPPOSITE[node.function] if negated else node.function, *node.args)

    def _compared(self, relation: str, left: Node, right: Node) -> Form:
        if relation == "!=":
            return _joined(False, *(self._compared(sign, left, right) for sign in "<>"))
        if relation in (">", ">="):
            relation, left, right = relation.replace(">", "<"), right, left
        # p / q <= r is linear as p <= r q, and has a slope where q is 0.
        (p, q), (r, s) = _as_ratio(left), _as_ratio(right)
        gap = Call("-", (_times(p, s), _times(r, q)))
        is_linear = self._is_linear(gap)
        if (below := _times(q, s)) != 1.0:
            gap = Call("*", (gap, Call("where", (Call("<", (below, 0.0)), -1.0, 1.0))))
        return Boundary(Expression.of(gap, ""), relation, is_linear)

    def _moves(self, node: Node) -> bool:
        return any(isinstance(part, Name) and part.name in self.free for part in walk(node))

    def _inner_tests(self, node: Call) -> Iterator[Call]:
        for part in (part for side in node.args for part in walk(side)):
            if isinstance(part, Call) and part.function in _TESTS and self._moves(part):
                yield part

    def _is_linear(self, node: Node) -> bool:
        if not isinstance(node, Call) or not self._moves(node):
            return True
        moving = [self._moves(arg) for arg in node.args]
        keeps = {"+": True, "-": True, "*": not all(moving), "/": not moving[-1]}
        return keeps.get(node.function, False) and all(map(self._is_linear, node.args))


def _joined(needs_all: bool, *parts: Form) -> Form:
    neutral, decisive = (_TRUE, _FALSE) if needs_all else (_FALSE, _TRUE)
    kept = tuple(part for part in parts if part is not neutral)
    if any(part is decisive for part in kept):
        return decisive
    return Junction(needs_all, kept) if len(kept) > 1 else kept[0] if kept else neutral


def _with(node: Node, old: Node, new: Node) -> Node:
    if node == old:
        return new
    if not isinstance(node, Call):
        return node
    args = tuple(_with(arg, old, new) for arg in node.args)
    if node.function == "where" and isinstance(args[0], float):
        return args[1] if args[0] else args[2]
    return Call(node.function, args)


def _as_ratio(node: Node) -> tuple[Node, ...]:
    return node.args if isinstance(node, Call) and node.function == "/" else (node, 1.0)


def _times(first: Node, second: Node) -> Node:
    return first if second == 1.0 else second if first == 1.0 else Call("*", (first, second))
