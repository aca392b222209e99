"""YAML files as plain data that remembers its lines.

Scalars follow YAML 1.2, as people expect: `1e-3` is a number, and `no`, `on` and `2024-01-01`
are text. A repeated key is an error.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from auf_bench.errors import InputError, KeyPath

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000  # counted with aliases expanded
MAX_CHARACTERS = 2 * MAX_BYTES  # likewise
MAX_DEPTH = 20

_SCALARS: tuple[tuple[str, Any], ...] = (
    (r"~|null|Null|NULL|", lambda _: None),
    (r"true|True|TRUE|false|False|FALSE", lambda text: text.lower() == "true"),
    (r"[-+]?(0|[1-9](_?[0-9]){0,30})", int),
    (r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?", float),
)
_PLAIN_TAGS = {f"tag:yaml.org,2002:{kind}" for kind in ("str", "seq", "map")}


class _Loader(yaml.BaseLoader):
    def __init__(self, content: str | bytes) -> None:
        """Pasted no-break spaces, and tabs that do not indent, are spaces to whoever sees them."""
        super().__init__(content)
        self.buffer: str = re.sub(r"(?<=\S) *\t[ \t]*", " ", self.buffer.replace("\u00a0", " "))

    def check_plain(self) -> bool:
        """YAML reserves a leading backtick, but a goal may well start with a quoted name."""
        if self.prefix(3) == "```":
            problem = "found a Markdown fence (```), which has to be removed"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.get_mark())
        return bool(self.peek() == "`" or super().check_plain())


@dataclass(frozen=True)
class Document:
    """Parsed YAML, with the line of every key path in it."""

    name: str
    data: Any
    lines: dict[KeyPath, int]

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Prefix an InputError raised in the block with the file, line and key that it is about."""
        try:
            yield
        except InputError as error:
            known = error.at
            while known and known not in self.lines:
                known = known[:-1]
            key = "".join(f"[{k}]" if isinstance(k, int) else f".{k}" for k in error.at)
            place = f"{self.name}:{self.lines.get(known, 1)}: {key[1:] + ': ' if key else ''}"
            raise InputError(f"{place}{error}") from None


def read_limited(path: Path, kind: str) -> bytes:
    """The content of a file that people write by hand, and so is small."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot read this file: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: a {kind} file may have {MAX_BYTES:,} bytes. Is this a table?")
    return content


def read_document(path: Path) -> Document:
    """Read a YAML file, in UTF-8 or (with a byte-order mark) UTF-16."""
    return parse_document(read_limited(path, "YAML"), str(path))


def parse_document(content: str | bytes, name: str) -> Document:
    """Parse YAML. `name` says in messages where it came from."""
    try:
        root = yaml.compose(content, _Loader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        start = error.context_mark
        context = f" ({error.context} on line {start.line + 1})" if start else ""
        raise InputError(
            f"{name}:{mark.line + 1 if mark else 1}: not valid YAML: {error.problem}{context}. "
            "Indent with spaces, and put quotes around a value that holds : ? # [ or {."
        ) from None
    except yaml.YAMLError:
        raise InputError(f"{name}: this is not UTF-8 text. Save the file as UTF-8.") from None
    except (ValueError, OverflowError):
        raise InputError(f"{name}: a \\U escape names no character. Use single quotes.") from None
    except RecursionError:
        raise InputError(f"{name}: values may nest {MAX_DEPTH} levels deep.") from None
    builder = _Builder(name)
    return Document(name, None if root is None else builder.build(root, ()), builder.lines)


class _Builder:
    """Turns nodes into plain values, noting lines and counting values against the limit."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.lines: dict[KeyPath, int] = {}
        self.count = 0
        self.characters = 0

    def fault(self, node: yaml.Node, message: str) -> InputError:
        return InputError(f"{self.name}:{node.start_mark.line + 1}: {message}")

    def build(self, node: yaml.Node, path: KeyPath, depth: int = 0) -> Any:
        self.count += 1
        if self.count > MAX_VALUES or depth > MAX_DEPTH:
            raise self.fault(
                node, f"a file may hold {MAX_VALUES:,} values, {MAX_DEPTH} levels deep."
            )
        if node.tag not in _PLAIN_TAGS:
            raise self.fault(node, f"tags such as {node.tag} are not supported. Remove it.")
        self.lines.setdefault(path, node.start_mark.line + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, (*path, i), depth + 1) for i, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self.mapping(node, path, depth + 1)
        text = self.text(node)
        if isinstance(node, yaml.ScalarNode) and node.style is None:
            for pattern, convert in _SCALARS:
                if re.fullmatch(pattern, text):
                    return convert(text)
        return text

    def text(self, node: yaml.Node) -> str:
        self.characters += len(node.value)
        if self.characters > MAX_CHARACTERS:
            raise self.fault(node, f"aliases may expand a file to {MAX_CHARACTERS:,} characters.")
        return str(node.value).strip()

    def mapping(self, node: yaml.MappingNode, path: KeyPath, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key_node, value_node in node.value:
            if not isinstance(key_node, yaml.ScalarNode):
                raise self.fault(key_node, "a key must be a name, not a list or a mapping.")
            if key_node.style is None and not key_node.value:
                raise self.fault(key_node, "put quotes around a ? or : that is meant as text.")
            key = self.text(key_node).removeprefix("`").removesuffix("`")
            if key_node.style is None and key.count(")") > key.count("("):
                raise self.fault(key_node, "inside { }, put quotes around a value with a comma.")
            if node.flow_style and key.isdigit() and value_node.value == "":
                raise self.fault(key_node, "write numbers with a decimal point and no commas.")
            if key in own:
                first = self.lines[(*path, key)]
                raise self.fault(key_node, f"the key {key!r} repeats line {first}. Keep one.")
            if key == "<<" and isinstance(value_node, yaml.MappingNode):
                merged |= self.build(value_node, path, depth)
                continue
            self.lines[(*path, key)] = key_node.start_mark.line + 1
            own[key] = self.build(value_node, (*path, key), depth)
        return merged | own
