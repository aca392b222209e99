"""An experiment file with its `--set` overrides applied, remembering where each value came from."""

import copy
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from auf_bench.errors import InputError, KeyPath, unknown
from auf_bench.specs.builtin import locate
from auf_bench.specs.documents import MAX_DEPTH, Document, parse_document, read_document

# The lists whose entries can be set by name, and what such a name is.
_ENTRIES: dict[KeyPath, str] = {("methods",): "method label", ("benchmarks",): "benchmark"}


@dataclass(frozen=True)
class Source:
    """`overrides` holds the text of each override by the key path that it set."""

    path: Path
    document: Document
    data: dict[str, Any]
    overrides: dict[KeyPath, str]

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Prefix an InputError raised in the block with the override, or the line, at fault."""
        try:
            yield
        except InputError as error:
            for at, text in reversed(self.overrides.items()):
                is_new = error.at not in self.document.lines and at[: len(error.at)] == error.at
                if error.at and (error.at[: len(at)] == at or is_new):
                    raise InputError(f"--set {text}: {error}") from None
            with self.document.locating():
                raise


def read_source(reference: str | Path, overrides: Sequence[str] = ()) -> Source:
    """Read an experiment file or a built-in experiment. Each override is `dotted.key=YAML`."""
    path = locate("experiment", reference)
    document = read_document(path)
    if not isinstance(document.data, dict):
        raise InputError(f"{path}:1: an experiment needs `benchmarks` and `methods`, or a `study`.")
    data = copy.deepcopy(document.data)
    applied = {}
    for text in overrides:
        key, equals, value = text.partition("=")
        keys = re.sub(r"\[(\d+)\]", r".\1", key.strip()).split(".")
        if not equals or not all(keys) or len(keys) > MAX_DEPTH:
            raise InputError(
                f"--set {text}: write KEY=VALUE, such as seeds=5 or methods.0.params.eta=10."
            )
        parsed = parse_document(value, f"--set {key}").data
        try:
            applied[_assign(data, keys, parsed)] = text
        except InputError as error:
            raise InputError(f"--set {text}: {error}") from None
    return Source(path, document, data, applied)


def _assign(data: Any, keys: list[str], value: Any) -> KeyPath:
    """Set the value under these keys, making mappings on the way, and return its key path."""
    at: KeyPath = ()
    for key in keys[:-1]:
        at = (*at, step := _step(data, key, at))
        child = data[step] if isinstance(step, int) else data.get(step)
        if child is None:
            data[step] = {}
        elif isinstance(child, str) and at[:-1] in _ENTRIES:
            data[step] = {"name": child}
        data = data[step]
    data[step := _step(data, keys[-1], at)] = value
    return (*at, step)


def _step(data: Any, key: str, at: KeyPath) -> str | int:
    place = ".".join(map(str, at))
    if isinstance(data, dict):
        return key
    if not isinstance(data, list):
        raise InputError(f"{place} is the single value {data!r}, with no {key!r} in it.")
    if re.fullmatch("[0-9]{1,9}", key):
        if int(key) < len(data):
            return int(key)
        raise InputError(f"{place} has {len(data)} entries, counted from 0, so no entry {key}.")
    if at not in _ENTRIES:
        raise InputError(f"{place} is a list. Give the position of an entry, counted from 0.")
    labels = [e.get("label", e.get("name")) if isinstance(e, dict) else e for e in data]
    if labels.count(key) > 1:
        raise InputError(f"several {at[0]} are called {key!r}. Give a position, counted from 0.")
    if key not in labels:
        raise InputError(unknown(_ENTRIES[at], key, labels))
    return labels.index(key)
