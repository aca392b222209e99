"""The goal: a polytope in the outcomes, with strict and non-strict sides."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog

from auf_bench.arrays import Array, Values
from auf_bench.errors import InputError, within
from auf_bench.problem.expressions import Expression, walk
from auf_bench.problem.syntax import Call, Name, Node, parse

Level = str | float

# Sums of rounded values carry rounding error: 0.1 + 0.2 has to count as on the threshold 0.3.
_ROUNDING = 1e-12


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
            return _ROUNDING * abs(self.bound)
        return _ROUNDING * sum(abs(w * term.of(values)) for term, w in self.weights.items())

    def holds(self, values: Values) -> Array:
        margin, tolerance = self.margin(values), self.tolerance(values)
        return margin > tolerance if self.strict else margin >= -tolerance


@dataclass(frozen=True)
class Goal:
    """Constraints that must all hold. `lines` is the goal as written."""

    lines: tuple[str, ...]
    constraints: tuple[Constraint, ...]
    equalities: frozenset[str]  # outcomes under a numeric == or !=, which have to be discrete

    @classmethod
    def parse(cls, lines: Sequence[str]) -> "Goal":
        if not lines:
            raise InputError("the goal is empty. State a condition, such as `profit >= 0`.")
        constraints: list[Constraint] = []
        equalities: set[str] = set()
        for index, line in enumerate(lines):
            with within(index):
                for test in _tests(parse(line), line):
                    sides = _constraints(test, index)
                    constraints += sides
                    if test.function in ("==", "!="):
                        terms = sides[0].weights
                        equalities.update(t.name for t in terms if not isinstance(t.level, str))
                if not _is_reachable(constraints):
                    raise InputError(
                        f"no outcome can meet the goal once {line!r} is added, so the region is "
                        "empty. Check the direction of each inequality."
                    )
        return cls(tuple(lines), tuple(constraints), frozenset(equalities))

    @property
    def terms(self) -> tuple[Term, ...]:
        return tuple(dict.fromkeys(term for side in self.constraints for term in side.weights))

    @property
    def outcomes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(term.name for term in self.terms))

    def holds(self, values: Values) -> Array:
        """Whether each point meets the goal. Values are in raw units, with text as text."""
        return reduce(np.logical_and, (side.holds(values) for side in self.constraints))


def _tests(tree: Node, line: str) -> list[Call]:
    match tree:
        case Call("and", parts):
            return [test for part in parts for test in _tests(part, line)]
        case Call("<" | "<=" | ">" | ">=" | "==" | "!="):
            return [tree]
        case Call("or" | "not"):
            raise InputError(f"{line!r} is not linear: every condition must hold, without or/not.")
    raise InputError(f"{line!r} is not a comparison. Write it like `profit >= 0`.")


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
    raise InputError(f'{test.function} compares one outcome with one level: status == "repaid".')


def _linear(node: Node) -> tuple[dict[Term, float], float]:
    """The weights and the constant of a linear expression."""
    if isinstance(node, Name):
        return {Term(node.name): 1.0}, 0.0
    parts = list(walk(node))
    if any(isinstance(part, str) for part in parts):
        raise InputError('text can only be compared with == or !=: status == "repaid".')
    if not any(isinstance(part, Name) for part in parts):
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
    raise InputError(
        "the goal must be linear in the outcomes: sums of outcomes times numbers. Make the "
        "nonlinear quantity a variable of its own."
    )


def _constant(node: Node) -> float:
    expression = Expression("a goal", node, (), 0)
    expression.texts({})
    try:
        return float(expression({}))
    except StopIteration:
        raise InputError("a goal cannot hold a random draw.") from None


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
