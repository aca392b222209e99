"""A model file's container: a ZIP archive of JSON, Parquet and NumPy arrays."""

import io
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
import pandas as pd

from auf_bench.advice.saved.header import ModelHeader
from auf_bench.advice.saved.objects import Entry
from auf_bench.arrays import Array
from auf_bench.atomic import replacing
from auf_bench.errors import InputError
from auf_bench.specs.documents import Document
from auf_bench.validation import validated

FORMAT_VERSION = 1
_HEADER, _ROWS, _OBJECTS, _ARRAYS = "auf-bench.json", "rows.parquet", "fit.json", "fit.npy"
_FIRST_NAME = 30  # where a ZIP archive has the name of its first member
State = tuple[Sequence[Entry], Sequence[Array]]


def is_model(path: Path) -> bool:
    """By its first bytes, so that a damaged model is still known for one."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(_FIRST_NAME + len(_HEADER))
    return start.startswith(b"PK") and start[_FIRST_NAME:] == _HEADER.encode()


def check_model_path(path: Path) -> None:
    """A model replaces only another model, so no task or table is ever lost to one."""
    if path.exists() and not (is_model(path) or (path.is_file() and not path.stat().st_size)):
        raise InputError(
            f"{path} exists and is no model, and would be overwritten. Use a new name."
        )


def write_archive(path: Path, header: ModelHeader, rows: pd.DataFrame, state: State | None) -> None:
    members = {
        _HEADER: json.dumps(header.model_dump(), indent=1).encode(),
        _ROWS: rows.to_parquet(index=False),
    }
    if state is not None:
        entries, arrays, stream = *state, io.BytesIO()
        for array in arrays:
            np.save(stream, array, allow_pickle=False)
        members |= {_OBJECTS: json.dumps(entries).encode(), _ARRAYS: stream.getvalue()}
    check_model_path(path)
    with replacing(path) as scratch, ZipFile(scratch, "w") as archive:
        for name, content in members.items():
            # A ZipInfo has no date, so that the same fit gives the same bytes.
            archive.writestr(ZipInfo(name), content, ZIP_DEFLATED, compresslevel=1)


def read_archive(path: Path, code: str) -> tuple[ModelHeader, pd.DataFrame, State | None]:
    """The fitted state is read only if this `code` wrote it."""
    if not path.is_file():
        raise InputError(f"there is no file {str(path)!r}. Check the path.")
    if not is_model(path):
        raise InputError(
            f"{path} is not a model that `auf-bench fit` wrote, or its start is damaged."
        )
    with damage_reported(path), ZipFile(path) as archive:
        header = _header(json.loads(archive.read(_HEADER)), path)
        rows = pd.read_parquet(io.BytesIO(archive.read(_ROWS)))
        if header.code != code:
            return header, rows, None
        stream, arrays = io.BytesIO(content := archive.read(_ARRAYS)), []
        while stream.tell() < len(content):
            arrays.append(np.load(stream, allow_pickle=False))
        return header, rows, (json.loads(archive.read(_OBJECTS)), arrays)


@contextmanager
def damage_reported(path: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError, PermissionError):
        raise
    except Exception as error:  # each library fails on a damaged file in its own ways
        raise InputError(
            f"{path}: this model is cut short or damaged ({str(error)[:100]}). Restore it, or run "
            "`auf-bench fit` again."
        ) from None


def _header(data: Any, path: Path) -> ModelHeader:
    if (version := data["format_version"]) > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade auf-bench."
        )
    with from_later_release(path):
        return validated(ModelHeader, data)


@contextmanager
def from_later_release(path: Path) -> Iterator[None]:
    """What passed its checks when it was saved and fails them now uses a later feature."""
    try:
        with Document(str(path), None, {}).locating():
            yield
    except InputError as error:
        found = str(error).removeprefix(f"{path}:1: ").partition(". ")[0].removesuffix(".")
        raise InputError(
            f"{path}: a later release wrote this model, or it was altered ({found}). Upgrade "
            "auf-bench, or run `auf-bench fit` again."
        ) from None
