"""This package's objects as JSON and arrays, and back. Only the same code can read them again.

Each container, array and object is an entry [kind, content] of a list, after all that it holds.
In a content, a scalar stands for itself and [i] for entry i. So what is shared stays shared.

An object is its class and its attributes. Functions have no form here, and only the classes of
`modules()` do. Caches are left out: cached properties but a `lazy_fit`, and private dataclass
fields with `compare=False`.
"""

import dataclasses
import hashlib
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import auf_bench
from auf_bench.advice.lazy import lazy_fit
from auf_bench.arrays import Array

_FITTING = ("problem", "numerics", "tables", "specs", "models", "decide", "methods", "advice")
_SCALARS = (type(None), bool, int, float, str)
_COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
Entry = tuple[str, Any]


class NotPlainError(TypeError):
    """A value that has no form as plain data."""


@cache
def modules() -> dict[str, Path]:
    """The source file of each module that a fit can depend on."""
    root = Path(auf_bench.__file__).parent
    paths = sorted(path for package in _FITTING for path in (root / package).rglob("*.py"))
    names = (".".join(path.relative_to(root.parent).with_suffix("").parts) for path in paths)
    return {name.removesuffix(".__init__"): path for name, path in zip(names, paths, strict=True)}


@cache
def fingerprint() -> str:
    """Names the code itself, since a field may change its meaning and keep its name."""
    texts = (path.read_text(encoding="utf-8") for _, path in sorted(modules().items()))
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()


def encode(root: object, given: Sequence[object] = ()) -> tuple[list[Entry], list[Array]]:
    """The entries, of which the last is `root`, and their arrays. `given` are only referred to."""
    encoder = _Encoder(given)
    encoder.refer(root)
    return encoder.entries, encoder.arrays


def decode(entries: Sequence[Entry], arrays: Sequence[Array], given: Sequence[object] = ()) -> Any:
    """The reverse of `encode`."""
    built: list[Any] = list(given)
    for kind, content in entries:
        parts = [built[part[0]] if isinstance(part, list) else part for part in content]
        if kind == "array":
            built.append(_laid_out(arrays[parts[0]], parts[1:]))
        elif kind in _COLLECTIONS:
            built.append(_COLLECTIONS[kind](parts))
        else:
            built.append(_BUILDERS[kind](*parts))
    return built[-1]


class _Encoder:
    def __init__(self, given: Sequence[object]) -> None:
        self.entries, self.arrays, self.first = list[Entry](), list[Array](), len(given)
        # Holding each value keeps its id from being used again.
        self.seen = {id(value): (index, value) for index, value in enumerate(given)}
        self.places: dict[object, int] = {}

    def refer(self, value: Any) -> Any:
        if type(value) in _SCALARS:
            return value
        if id(value) not in self.seen:
            kind, parts = self._parts(value)
            self.entries.append((kind, [self.refer(part) for part in parts]))
            self.seen[id(value)] = self.first + len(self.entries) - 1, value
        return [self.seen[id(value)][0]]

    def _parts(self, value: Any) -> tuple[str, Sequence[Any]]:
        kind = type(value)
        if kind in _COLLECTIONS.values():
            return kind.__name__, sorted(value, key=repr) if kind in (set, frozenset) else value
        if kind is dict:
            return "dict", [part for pair in value.items() for part in pair]
        if kind is np.ndarray and value.dtype != object:
            return "array", [self._place(value), *_steps(value)]
        if kind.__module__ in modules():
            name = kind.__module__, kind.__qualname__
            return "object", [*name, tuple(value) if isinstance(value, tuple) else _state(value)]
        return _library_parts(value)

    def _place(self, array: Array) -> int:
        """Equal arrays are stored once."""
        key = array.dtype.str, array.shape, hashlib.sha256(array.tobytes()).digest()
        if key not in self.places:
            self.places[key] = len(self.arrays)
            self.arrays.append(array)
        return self.places[key]


def _library_parts(value: Any) -> tuple[str, Sequence[Any]]:
    if isinstance(value, np.generic):
        return "scalar", [np.asarray(value)]
    if isinstance(value, np.ndarray):
        return "objects", [value.shape, value.ravel().tolist()]
    if isinstance(value, pd.DataFrame):
        columns = {name: c.array if c.dtype == "str" else c.to_numpy() for name, c in value.items()}
        is_plain = value.index.equals(pd.RangeIndex(len(value)))
        return "frame", [columns, len(value), None if is_plain else value.index.to_numpy()]
    if isinstance(value, pd.arrays.ArrowStringArray):
        codes, levels = value.factorize()
        return "texts", [codes, list(levels)]
    if type(value).__module__.startswith("lightgbm."):
        return "trees", [value.model_to_string(-1)]
    raise NotPlainError(f"a {type(value).__qualname__} is not plain data")


def _caches(kind: type) -> dict[str, Any]:
    """The fields that are caches, each with what makes an empty one."""
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    return {f.name: f.default_factory for f in fields if f.name[0] == "_" and not f.compare}


def _state(value: object) -> dict[str, Any]:
    kind, caches = type(value), _caches(type(value))

    def is_kept(name: str) -> bool:
        member = getattr(kind, name, None)
        return isinstance(member, lazy_fit) or not isinstance(member, cached_property)

    return {name: v for name, v in vars(value).items() if name not in caches and is_kept(name)}


def _object(module: str, name: str, state: Any) -> object:
    kind = getattr(import_module(module), name) if module in modules() else None
    if not isinstance(kind, type) or kind.__module__ != module:
        raise NotPlainError(f"{module}.{name} is no part of a fit")
    if issubclass(kind, tuple):
        return tuple.__new__(kind, state)
    if (construct := getattr(kind, "model_construct", None)) is not None:
        return construct(**state)
    found: object = object.__new__(kind)
    vars(found).update(state, **{field: empty() for field, empty in _caches(kind).items()})
    return found


def _steps(array: Array) -> list[int]:
    """Its strides in items, with each gap shrunk to one item.

    The order of a sum, and so its last bit, depends on how an array lies in memory.
    """
    steps, dense, step = [0] * array.ndim, array.itemsize, 1
    for axis in np.lexsort(np.abs([array.shape, array.strides])) if array.size else ():
        if stride := array.strides[axis]:
            step += abs(stride) > dense
            steps[axis] = int(np.sign(stride)) * step
            dense, step = abs(stride) * array.shape[axis], step * array.shape[axis]
    return steps


def _laid_out(values: Array, steps: Sequence[int]) -> Array:
    if not values.size:
        return values
    spans, size = np.multiply(np.subtract(values.shape, 1), steps), values.itemsize
    memory, start = np.zeros(int(abs(spans).sum()) + 1, values.dtype), -int(spans[spans < 0].sum())
    array = np.ndarray(values.shape, values.dtype, memory, start * size, [s * size for s in steps])
    array[...] = values
    return array


def _trees(text: str) -> object:
    from lightgbm import Booster

    return Booster(model_str=text)


_BUILDERS: dict[str, Callable[..., Any]] = {
    "dict": lambda *parts: dict(zip(parts[::2], parts[1::2], strict=True)),
    "object": _object,
    "scalar": lambda array: array[()],
    "objects": lambda shape, items: np.fromiter(items, object, len(items)).reshape(shape),
    "frame": lambda columns, n, index: pd.DataFrame(columns, range(n) if index is None else index),
    "texts": lambda codes, levels: pd.array(levels, dtype="str").take(codes, allow_fill=True),
    "trees": _trees,
}
