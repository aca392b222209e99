"""dagitty's language for graphs, which looks like DOT but has other edges and bare marks."""

import re
from collections import deque
from itertools import product

from auf_bench.errors import InputError

Marks = dict[str, str]
Edge = tuple[str, str, str]  # a node, an arrow such as -> or <->, and a node

_ARROW = r"[<@]-[>@]|<-|--[@>]?|@--|->"
_TOKEN = re.compile(rf'[\s;,]*("(?:[^"\\]|\\.)*"|{_ARROW}|-?[\w.]+|[^\s;,])')
_DEEPEST = 20


def parse_dagitty(body: str) -> tuple[dict[str, Marks], list[Edge]]:
    """The nodes and edges of the block that `body` opens with: `{ a [latent] a -> {b c} }`."""
    parser = _DagittyParser(deque(_TOKEN.findall(body)))
    parser.group(0)
    return parser.nodes, parser.edges


class _DagittyParser:
    def __init__(self, tokens: deque[str]) -> None:
        self.tokens = tokens
        self.nodes: dict[str, Marks] = {}
        self.edges: list[Edge] = []

    def peek(self) -> str:
        if not self.tokens:
            raise InputError("a { or [ is never closed.")
        return self.tokens[0]

    def skip(self, token: str) -> bool:
        return self.peek() == token and bool(self.tokens.popleft())

    def name(self) -> str:
        if not re.fullmatch(r'(?s)".*"|-?[\w.]+', self.peek()):
            raise InputError(f"found {self.peek()!r} where a name should be.")
        return self.tokens.popleft().removeprefix('"').removesuffix('"').replace('\\"', '"')

    def group(self, depth: int) -> list[str]:
        """The nodes of one name, or of a block of statements."""
        if depth > _DEEPEST:
            raise InputError(f"blocks may nest {_DEEPEST} levels deep.")
        if self.skip("{"):
            members: list[str] = []
            while not self.skip("}"):
                members += self.statement(depth + 1)
            return members
        name = self.name()
        if self.skip("="):  # an option of the drawing, such as bb="0,0,1,1"
            self.name()
            return []
        if name == "graph" and self.peek() == "[":  # the same, in its older form
            return []
        self.nodes.setdefault(name, {})
        return [name]

    def statement(self, depth: int) -> list[str]:
        chain = [self.group(depth)]
        while re.fullmatch(_ARROW, self.peek()):
            arrow = self.tokens.popleft()
            chain.append(self.group(depth))
            self.edges += product(chain[-2], [arrow], chain[-1])
        marks: Marks = {}
        if self.skip("["):
            while not self.skip("]"):
                key = self.name()
                marks[key] = self.name() if self.skip("=") else "true"
        for name in chain[0] if len(chain) == 1 else ():
            self.nodes[name] |= marks
        return [name for names in chain for name in names]
