"""Fitted generators and tables' aggregates, stored as versioned JSON."""

import json
from collections.abc import Mapping
from pathlib import Path

from auf_bench.atomic import write_text
from auf_bench.benchmarks.benchmark import Equation
from auf_bench.benchmarks.derive.mechanisms import Fitted
from auf_bench.errors import InputError
from auf_bench.models.plain import Plain
from auf_bench.specs.documents import Document
from auf_bench.validation import Model, validated

# Version 2 adds formulas and `in_logs`, so every file of version 1 is read as it is.
FORMAT_VERSION = 2
MAX_BYTES = 100_000_000


class _Generator(Plain):
    mechanisms: dict[str, Fitted]


def read_fitted(path: Path) -> Mapping[str, Equation]:
    """The mechanisms in a file that `derive` wrote, by variable."""
    return read_plain(path, _Generator).mechanisms


def write_fitted(path: Path, mechanisms: Mapping[str, Fitted]) -> None:
    write_plain(path, _Generator(mechanisms=dict(mechanisms)))


def write_plain(path: Path, content: Plain) -> None:
    data = {"format_version": FORMAT_VERSION, **content.model_dump()}
    write_text(path, json.dumps(data, separators=(",", ":")) + "\n")


def read_plain(path: Path, model: type[Model]) -> Model:
    remedy = "Restore the file, or derive the benchmark again."
    try:
        if path.stat().st_size > MAX_BYTES:
            raise OSError(0, f"it is over {MAX_BYTES:,} bytes")
        data = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. {remedy}") from None
    except (ValueError, RecursionError):
        raise InputError(f"{path} is cut short, or is not JSON. {remedy}") from None
    version = data.pop("format_version", None) if isinstance(data, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade auf-bench."
        )
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"{path} is not a file that `auf-bench derive` wrote. {remedy}")
    try:
        with Document(str(path), data, {}).locating():
            return validated(model, data)
    except InputError as error:
        raise InputError(f"{error} {remedy}") from None
