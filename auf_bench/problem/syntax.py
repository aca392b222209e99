"""Text to a small expression tree.

Python's parser reads the grammar, but nothing is ever compiled or run: only the node types
listed here are accepted, and every number is a float, so no operation can take long.
"""

import ast
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass

from auf_bench.errors import InputError, unknown
from auf_bench.problem.functions import FUNCTIONS

MAX_LENGTH = 10_000
MAX_DEPTH = 200


@dataclass(frozen=True)
class Name:
    name: str


@dataclass(frozen=True)
class Call:
    function: str
    args: tuple["Node", ...]


Node = float | str | Name | Call

_TOKEN = re.compile(
    r"""`(?P<quoted>[^`]+)`
      | "(?P<double>[^"]*)" | '(?P<single>[^']*)' | [“‘„](?P<curly>[^”’“]*)[”’“]
      | (?P<number>(?:[0-9][0-9_]*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
      | (?P<member>in(?=\s*[\[({]))
      | (?P<word>[^\W\d]\w*)
      | (?P<other>\s|[≤≥≠−–×#])""",
    re.VERBOSE,
)
_TYPED_SIGNS = {"≤": "<=", "≥": ">=", "≠": "!=", "−": "-", "–": "-", "×": "*", "#": "?"}
_SYMBOLS: dict[type[ast.AST], str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%",
    ast.Pow: "**", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==",
    ast.NotEq: "!=", ast.And: "and", ast.Or: "or",
}  # fmt: skip
_HINTS = (
    (r"\^", "Write a power with **."),
    (r"=[<>]", "Write <= or >=."),
    (r"(?<![<>=!])=(?!=)", "Write equality as ==, and give arguments by position."),
    (r"\d,\d", "Write numbers with a decimal point and no thousands separator."),
    (r"\d\s*%\s*($|[<>=)])|[$€£]", "Write numbers without a percent or currency sign."),
)
_GENERAL_HINT = (
    "Use arithmetic, comparisons and functions only, and put a name with spaces or symbols in "
    "backticks."
)


def parse(text: str) -> Node:
    """Read an expression, or raise an InputError that says what is not allowed."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"an expression may have {MAX_LENGTH:,} characters, got {len(text):,}.")
    # Leaves are swapped for placeholders, so that any name works: `yield` and `class` too.
    leaves: dict[str, Node] = {}

    def swap(token: re.Match[str]) -> str:
        if token["other"]:
            return _TYPED_SIGNS.get(token["other"], " ")
        if token["member"] or token["word"] in ("and", "or", "not"):
            return token[0]
        placeholder = f"_{len(leaves)}"
        leaves[placeholder] = _leaf(token)
        return f" {placeholder} "

    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(_TOKEN.sub(swap, text).strip(), mode="eval")
        return _convert(tree.body, leaves, 0)
    except InputError:
        raise
    except (SyntaxError, KeyError, ValueError, RecursionError, MemoryError):
        hint = next((hint for sign, hint in _HINTS if re.search(sign, text)), _GENERAL_HINT)
        raise InputError(f"cannot read {text[:80]!r}. {hint}") from None


def with_numbers(text: str, numbers: Mapping[str, float]) -> str:
    """The expression with these numbers in place of their names. A function keeps its name."""

    def swap(token: re.Match[str]) -> str:
        name = token["word"] or (token["quoted"] or "").strip()
        if name not in numbers or text[token.end() :].lstrip().startswith("("):
            return token[0]
        written = repr(numbers[name]).removesuffix(".0")
        return f"({written})" if written.startswith("-") else written

    return _TOKEN.sub(swap, text)


def lag_name(name: str) -> str:
    """The variable that holds the value of `name` in the round before."""
    return f"prev({name})"


def lag_source(name: str) -> str | None:
    """The x of `prev(x)`, or None for any other name."""
    return name[5:-1] if name.startswith("prev(") and name.endswith(")") else None


def _leaf(token: re.Match[str]) -> Node:
    if token["number"]:
        return float(token["number"])
    if word := token["word"]:
        return word.lower() if word.lower() in ("true", "false") else Name(word)
    if token["quoted"]:
        return Name(token["quoted"].strip())
    return token["double"] or token["single"] or token["curly"] or ""


def _convert(node: ast.expr, leaves: dict[str, Node], depth: int) -> Node:
    if depth > MAX_DEPTH:
        raise InputError(f"an expression may nest {MAX_DEPTH} operations. Split it into variables.")

    def each(*children: ast.expr) -> tuple[Node, ...]:
        return tuple([_convert(child, leaves, depth + 1) for child in children])

    match node:
        case ast.Name(id=placeholder):
            return leaves[placeholder]
        case ast.BinOp(left, op, right):
            return Call(_SYMBOLS[type(op)], each(left, right))
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
            return Call("-" if isinstance(sign, ast.USub) else "+", (0.0, *each(operand)))
        case ast.UnaryOp(ast.Not(), operand):
            return Call("not", each(operand))
        case ast.BoolOp(op, operands):
            return Call(_SYMBOLS[type(op)], each(*operands))
        case ast.Compare(left, [ast.In() | ast.NotIn() as op], [
            ast.List(items) | ast.Tuple(items) | ast.Set(items)
        ]) if items:  # fmt: skip
            return _membership(*each(left, *items), negated=isinstance(op, ast.NotIn))
        case ast.Compare(left, ops, others):
            sides = each(left, *others)
            tests = [Call(_SYMBOLS[type(op)], sides[i : i + 2]) for i, op in enumerate(ops)]
            if len(ops) > 1 and any(_has_chain_or_draw(side) for side in sides[1:-1]):
                raise InputError("give the middle of a chained comparison a variable of its own.")
            return tests[0] if len(tests) == 1 else Call("and", tuple(tests))
        case ast.List(items) if items:
            return Call("list", each(*items))
        case ast.Call(ast.Name(id=placeholder), args, []):
            return _call(leaves[placeholder], each(*args))
    raise SyntaxError


def _membership(value: Node, *items: Node, negated: bool) -> Call:
    """`x in [a, b]` is `x == a or x == b`."""
    if _has_chain_or_draw(value):
        raise InputError("give the left side of `in` a variable of its own.")
    tests = tuple(Call("!=" if negated else "==", (value, item)) for item in items)
    return tests[0] if len(tests) == 1 else Call("and" if negated else "or", tests)


def _has_chain_or_draw(node: Node) -> bool:
    """The middle of `a < b < c` is evaluated twice: a draw would differ, and chains double."""
    if not isinstance(node, Call):
        return False
    is_draw = node.function in FUNCTIONS and FUNCTIONS[node.function].is_draw
    # `in` repeats one node, where a written `or` has equal copies at most.
    firsts = [id(arg.args[0]) for arg in node.args if isinstance(arg, Call) and arg.args]
    is_chain = node.function == "and" or (len(set(firsts)) < len(firsts) and node.function == "or")
    return is_draw or is_chain or any(map(_has_chain_or_draw, node.args))


def _call(callee: Node, args: tuple[Node, ...]) -> Node:
    if not isinstance(callee, Name):
        raise SyntaxError
    if callee.name == "prev":
        return _lag(args)
    if callee.name not in FUNCTIONS:
        raise InputError(unknown("function", callee.name, FUNCTIONS))
    function = FUNCTIONS[callee.name]
    if not function.required <= len(args) <= function.most:
        signature = f"{callee.name}({', '.join(function.parameters)})"
        raise InputError(f"got {len(args)} argument(s) for {signature}.")
    return Call(callee.name, args)


def _lag(args: tuple[Node, ...]) -> Name:
    match args:
        case (Name(name),) if not lag_source(name):
            return Name(lag_name(name))
    raise InputError(
        "prev takes the name of one variable. To reach further back, or to lag an expression, give "
        "that a variable of its own."
    )
