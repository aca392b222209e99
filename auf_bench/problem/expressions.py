"""A parsed expression: what it depends on, whether it gives text, and its value."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from auf_bench.arrays import Array, Values
from auf_bench.errors import InputError, unknown
from auf_bench.problem.functions import CALLABLE
from auf_bench.problem.syntax import Call, Name, Node, parse

# The texts that a value can be, or None for a number.
Texts = frozenset[str] | None


@dataclass(frozen=True)
class Expression:
    """An expression of named variables and, through its draws, of uniform noise."""

    text: str
    tree: Node
    parents: tuple[str, ...]
    noise_size: int

    @classmethod
    def parse(cls, source: str | float) -> "Expression":
        return cls.of(parse(source) if isinstance(source, str) else float(source), str(source))

    @classmethod
    def of(cls, tree: Node, text: str) -> "Expression":
        nodes = list(walk(tree))
        names = dict.fromkeys(node.name for node in nodes if isinstance(node, Name))
        draws = sum(isinstance(node, Call) and CALLABLE[node.function].is_draw for node in nodes)
        return cls(text, tree, tuple(names), draws)

    def __call__(self, values: Values, noise: Array | None = None) -> Array:
        """Evaluate with broadcasting. `noise` is (noise_size, ...), uniform on (0, 1)."""
        try:
            with np.errstate(all="ignore"):
                return np.asarray(
                    _evaluate(self.tree, values, iter(() if noise is None else noise))
                )
        except ArithmeticError as error:
            raise InputError(f"{error}, in {self.text[:80]!r}.") from None

    def renamed(self, rename: Callable[[str], str]) -> "Expression":
        """The same expression of other variables. Messages still quote it as it was written."""
        return Expression.of(_renamed(self.tree, rename), self.text)

    @property
    def comparisons(self) -> list[tuple[str, str | float]]:
        """Each variable that stands in an == or != with a written value, and that value."""
        return [
            (one.name, other)
            for node in walk(self.tree)
            if isinstance(node, Call) and node.function in ("==", "!=")
            for one, other in (node.args, node.args[::-1])
            if isinstance(one, Name) and isinstance(other, str | float)
        ]

    @property
    def thresholds(self) -> list[tuple["Expression", float]]:
        """Each part with a variable that is held above or below a written number, and that one."""
        parts = [
            (Expression.of(one, self.text), other)
            for node in walk(self.tree)
            if isinstance(node, Call) and node.function in ("<", "<=", ">", ">=")
            for one, other in (node.args, node.args[::-1])
            if isinstance(other, float)
        ]
        return [(part, number) for part, number in parts if part.parents]

    def shares(self, *signs: str) -> list[str]:
        """The x of each factor `(1 - x)` or `(1 + x)` that has one of these signs."""
        return [
            factor.args[1].name
            for node in walk(self.tree)
            if isinstance(node, Call) and node.function in ("*", "/", "**")
            for factor in node.args
            if isinstance(factor, Call) and factor.function in signs and factor.args[0] == 1
            if isinstance(factor.args[1], Name)
        ]

    def texts(self, variables: Mapping[str, Texts]) -> Texts:
        """Check that text is only compared or chosen, and return the texts that can result."""
        return _texts(self.tree, variables)


def walk(node: Node) -> Iterator[Node]:
    """Every node of a tree, left to right."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        if isinstance(node, Call):
            pending.extend(reversed(node.args))


def _renamed(node: Node, rename: Callable[[str], str]) -> Node:
    if isinstance(node, Call):
        return Call(node.function, tuple([_renamed(arg, rename) for arg in node.args]))
    return Name(rename(node.name)) if isinstance(node, Name) else node


def _evaluate(node: Node, values: Values, noise: Iterator[Array]) -> Any:
    if isinstance(node, Name):
        return values[node.name]
    if not isinstance(node, Call):
        return node if isinstance(node, str) else np.float64(node)
    function = CALLABLE[node.function]
    args = [_evaluate(arg, values, noise) for arg in node.args]
    return function.apply(next(noise), *args) if function.is_draw else function.apply(*args)


def _texts(node: Node, variables: Mapping[str, Texts]) -> Texts:
    match node:
        case str():
            return frozenset([node])
        case Name(name):
            return variables[name]
        case Call("choice", args):
            return _choice_texts(args, variables)
        case Call("list"):
            raise InputError("a list is allowed only inside choice([levels], [probabilities]).")
        case Call("where", (condition, *branches)):
            _require_numbers("a condition", (condition,), variables)
            return _alike([_texts(branch, variables) for branch in branches])
        case Call("==" | "!=", sides):
            left, right = (_texts(side, variables) for side in sides)
            _alike([left, right])
            if left and right and not left & right:
                wrong, valid = (left, right) if isinstance(sides[0], str) else (right, left)
                raise InputError(unknown("level", min(wrong), sorted(valid)))
        case Call(function, args):
            _require_numbers(function, args, variables)
    return None


def _choice_texts(args: tuple[Node, ...], variables: Mapping[str, Texts]) -> Texts:
    lists = [arg.args for arg in args if isinstance(arg, Call) and arg.function == "list"]
    if len(lists) != len(args) or len(lists[0]) != len(lists[-1]):
        raise InputError("choice takes two lists of one length: [levels], [probabilities].")
    for probabilities in lists[1:]:
        _require_numbers("a probability", probabilities, variables)
    return _alike([_texts(level, variables) for level in lists[0]])


def _require_numbers(user: str, args: tuple[Node, ...], variables: Mapping[str, Texts]) -> None:
    for arg in args:
        if (texts := _texts(arg, variables)) is not None:
            example = min(texts, default="level")
            raise InputError(f'{user} needs a number, got text. Compare it: name == "{example}".')


def _alike(kinds: list[Texts]) -> Texts:
    texts = [kind for kind in kinds if kind is not None]
    if texts and len(texts) != len(kinds):
        raise InputError("text and numbers are mixed. Put quotes around every level, or none.")
    return frozenset().union(*texts) if texts else None
