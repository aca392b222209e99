"""The goal: a polytope in the outcomes, with strict and non-strict sides, and other conditions."""

import math
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog

from auf_bench.arrays import Array, Values
from auf_bench.errors import InputError, within
from auf_bench.problem.conditions import COMPARISONS, ROUNDING, Condition
from auf_bench.problem.expressions import Expression, walk
from auf_bench.problem.syntax import Call, Name, Node, parse

Level = str | float


class Term(NamedTuple):
    """An outcome's value or, given a level, 1 where the outcome is that level and 0 elsewhere."""

    name: str
    level: Level | None = None

    def of(self, values: Values) -> Array:
        column = values[self.name]
        return column if self.level is None else np.asarray(column == self.level, dtype=float)


@dataclass(frozen=True)
class Constraint:
    """sum of weight × term <= bound, or < when strict."""

    weights: dict[Term, float]
    bound: float
    strict: bool
    line: int  # its place in the goal's list

    def margin(self, values: Values) -> Array:
        """How far inside this side each point is; negative outside."""
        parts = (-weight * term.of(values) for term, weight in self.weights.items())
        return np.asarray(sum(parts, self.bound))

    def tolerance(self, values: Values) -> Array | float:
        """The margin within which a point counts as on the threshold."""
        if len(self.weights) == 1:
            return ROUNDING * abs(self.bound)
        return ROUNDING * sum(abs(w * term.of(values)) for term, w in self.weights.items())

    def holds(self, values: Values) -> Array:
        margin, tolerance = self.margin(values), self.tolerance(values)
        return margin > tolerance if self.strict else margin >= -tolerance


@dataclass(frozen=True)
class Goal:
    """`lines` is the goal as written, all of which must hold. Without any, the goal is falsy.

    What is linear in the outcomes alone becomes `constraints`, and the rest `conditions`.
    """

    lines: tuple[str, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    conditions: tuple[Condition, ...] = ()
    equalities: frozenset[str] = frozenset()  # outcomes that have to be discrete, to equal a number

    @classmethod
    def parse(cls, lines: Sequence[str], known: Collection[str] = ()) -> "Goal":
        """`known` are the context and the actions."""
        constraints, conditions, equalities = list[Constraint](), list[Condition](), set[str]()
        for index, line in enumerate(lines):
            with within(index):
                for test in _conjuncts(parse(line)):
                    condition = Condition(expression := Expression.of(test, line), index)
                    if expression.noise_size:
                        raise InputError("a goal cannot hold a random draw.")
                    compared = [n for n, v in expression.comparisons if isinstance(v, float)]
                    if set(expression.parents).isdisjoint(known) and (sides := _sides(test, index)):
                        constraints += sides
                        if len(sides) == 2:
                            compared += [term.name for term in sides[0].weights]
                    else:
                        conditions.append(condition)
                    equalities.update(name for name in compared if name not in known)
                if constraints and not _is_reachable(constraints):
                    raise InputError(
                        f"no outcome can meet the goal once {line!r} is added, so the region is "
                        "empty. Check the direction of each inequality."
                    )
        return cls(tuple(lines), tuple(constraints), tuple(conditions), frozenset(equalities))

    def __bool__(self) -> bool:
        return bool(self.lines)

    @property
    def is_polytope(self) -> bool:
        return bool(self.constraints) and not self.conditions

    @property
    def terms(self) -> tuple[Term, ...]:
        """Those of the linear sides."""
        return tuple(dict.fromkeys(term for side in self.constraints for term in side.weights))

    @property
    def outcomes(self) -> tuple[str, ...]:
        """Those of the linear sides."""
        return tuple(dict.fromkeys(term.name for term in self.terms))

    @property
    def names(self) -> dict[str, int]:
        """Every variable that the goal names, with a line on which it does."""
        found = [(term.name, side.line) for side in self.constraints for term in side.weights]
        found += [(name, c.line) for c in self.conditions for name in c.expression.parents]
        return {name: min(at for n, at in found if n == name) for name in dict(found)}

    def holds(self, values: Values) -> Array:
        """Whether each point meets the goal. Values are in raw units, with text as text."""
        parts: list[Constraint | Condition] = [*self.constraints, *self.conditions]
        return reduce(np.logical_and, (part.holds(values) for part in parts), np.asarray(True))


class _NotLinearError(Exception):
    pass


def _conjuncts(tree: Node) -> list[Node]:
    if isinstance(tree, Call) and tree.function == "and":
        return [test for part in tree.args for test in _conjuncts(part)]
    return [tree]


def _sides(test: Node, line: int) -> list[Constraint]:
    """A test as sides of a polytope, or none if it is not linear."""
    if isinstance(test, Call) and test.function in COMPARISONS:
        with suppress(_NotLinearError):
            return _constraints(test, line)
    return []


def _constraints(test: Call, line: int) -> list[Constraint]:
    left, right = test.args
    if test.function == "!=" or (test.function == "==" and str in map(type, test.args)):
        return [_level_constraint(test, line)]
    if test.function in (">", ">="):
        left, right = right, left
    weights, constant = _linear(Call("-", (left, right)))
    weights = {term: weight for term, weight in weights.items() if weight != 0}
    if not weights:
        raise InputError("this condition names no outcome. Write it like `profit >= 0`.")
    if not all(map(math.isfinite, [constant, *weights.values()])):
        raise InputError("this condition holds a number that is not finite.")
    sides = [Constraint(weights, -constant, test.function in ("<", ">"), line)]
    if test.function == "==":
        sides.append(Constraint({t: -w for t, w in weights.items()}, constant, False, line))
    return sides


def _level_constraint(test: Call, line: int) -> Constraint:
    match test.args:
        case (Name(name), str() | float() as level) | (str() | float() as level, Name(name)):
            sign = -1.0 if test.function == "==" else 1.0
            return Constraint({Term(name, level): sign}, sign / 2, False, line)
    raise _NotLinearError


def _linear(node: Node) -> tuple[dict[Term, float], float]:
    """The weights and the constant of a linear expression."""
    if isinstance(node, Name):
        return {Term(node.name): 1.0}, 0.0
    if isinstance(node, str):
        raise InputError('text can only be compared with == or !=: status == "repaid".')
    if not any(isinstance(part, Name) for part in walk(node)):
        return {}, _constant(node)
    if isinstance(node, Call) and node.function in ("+", "-", "*", "/"):
        (left, a), (right, b) = map(_linear, node.args)
        if node.function in ("+", "-"):
            sign = 1 if node.function == "+" else -1
            return {t: left.get(t, 0) + sign * right.get(t, 0) for t in left | right}, a + sign * b
        if node.function == "*" and not (left and right):
            return {t: w * (b if left else a) for t, w in (left or right).items()}, a * b
        if node.function == "/" and not right:
            factor = 1 / b if b else math.inf
            return {t: w * factor for t, w in left.items()}, a * factor
    raise _NotLinearError


def _constant(node: Node) -> float:
    expression = Expression("a goal", node, (), 0)
    expression.texts({})
    return float(expression({}))


def _unit(term: Term, constraints: list[Constraint]) -> float:
    """The size of a term's thresholds where they are tiny, as the solver's tolerance is fixed."""
    largest = max(abs(s.bound / s.weights[term]) for s in constraints if term in s.weights)
    return largest if term.level is None and 0 < largest < 1e-3 else 1.0


def _is_reachable(constraints: list[Constraint]) -> bool:
    """Whether a point meets every side: maximise the slack that the strict sides share."""
    terms = list(dict.fromkeys(term for side in constraints for term in side.weights))
    units = {term: _unit(term, constraints) for term in terms}
    rows, bounds = [], []
    for side in constraints:
        row = [side.weights.get(term, 0) * units[term] for term in terms]
        size = max(map(abs, row))
        rows.append([weight / size for weight in row] + [float(side.strict)])
        bounds.append(side.bound / size)
    for name in {term.name for term in terms if term.level is not None}:
        rows.append([float(t.name == name and t.level is not None) for t in terms] + [0.0])
        bounds.append(1.0)
    result = linprog(
        [0] * len(terms) + [-1],
        A_ub=rows,
        b_ub=bounds,
        bounds=[(None, None) if term.level is None else (0, 1) for term in terms] + [(0, 1)],
        integrality=[term.level is not None for term in terms] + [False],
    )
    return bool(result.success and -result.fun > 0)
