"""What is built in: benchmarks, methods with their parameters, and experiments."""

import inspect
import json
from dataclasses import dataclass

from auf_bench.methods.registry import BUILT_IN, ORACLE, method_class
from auf_bench.specs.builtin import Kind, built_in
from auf_bench.specs.documents import read_document


@dataclass(frozen=True)
class Entry:
    """`parameters` has each parameter's default, as YAML, and its description."""

    name: str
    description: str
    parameters: tuple[tuple[str, str, str], ...] = ()


def built_in_files(kind: Kind) -> list[Entry]:
    return [
        Entry(name, read_document(path).data.get("description", ""))
        for name, path in built_in(kind).items()
    ]


def built_in_methods() -> list[Entry]:
    oracle = Entry(ORACLE, "The best choice on the true simulator: the ceiling for every method.")
    return [*map(_method, BUILT_IN), oracle]


def _method(name: str) -> Entry:
    cls = method_class(name)
    defaults = cls().model_dump(mode="json")
    parameters = tuple(
        (key, json.dumps(defaults[key]).strip('"'), field.description or "")
        for key, field in cls.model_fields.items()
    )
    summary = (inspect.getdoc(cls) or "").partition("\n\n")[0]
    return Entry(name, " ".join(summary.split()), parameters)
