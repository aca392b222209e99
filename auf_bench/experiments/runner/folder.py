"""Writing to a results folder: who may, and what happens to what is already in it."""

import errno
import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from auf_bench.atomic import PARTIAL_PREFIX, write_text
from auf_bench.errors import InputError
from auf_bench.experiments.runner.code import digest
from auf_bench.experiments.runner.results import (
    CELLS,
    DECISIONS,
    FORMAT_VERSION,
    MANIFEST,
    STUDY,
    checksum,
    read_manifest,
)
from auf_bench.tables.writer import write_table

_STORE, _FIGURES, _REPLACED, _LOCK = "cells", "figures", "replaced", ".lock"
# The manifest comes last, so that a folder stays ours until all else has been moved.
_OUTPUTS = (
    *(CELLS, DECISIONS, STUDY, "summary.md", "summary.csv", "summary.tex", "report.html"),
    *("published.md", "published.csv", _FIGURES, MANIFEST),
)


def save_record(folder: Path, key: str, record: dict[str, Any]) -> None:
    saved = {"format_version": FORMAT_VERSION, "key": key, "checksum": digest([key, record])}
    write_text(folder / _STORE / f"{key}.json", json.dumps(saved | {"record": record}))


def load_record(folder: Path, key: str) -> dict[str, Any] | None:
    """A job's saved record. One that is absent or altered in any way is None."""
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        saved = json.loads((folder / _STORE / f"{key}.json").read_bytes())
        if saved["checksum"] == digest([key, saved["record"]]):
            return dict(saved["record"])
    return None


def write_tables(folder: Path, manifest: dict[str, Any], tables: dict[str, pd.DataFrame]) -> None:
    """Write the tables, and then the manifest with their checksums."""
    for name, table in tables.items():
        write_table(table, folder / name)
    manifest = manifest | {"checksums": {name: checksum(folder / name) for name in tables}}
    if STUDY in tables:  # a CSV file cannot say that 007 is text
        kinds = {name: pd.api.types.infer_dtype(column) for name, column in tables[STUDY].items()}
        manifest["text_columns"] = [name for name in kinds if kinds[name] == "string"]
    write_text(folder / MANIFEST, json.dumps(manifest, indent=1) + "\n")


def check_folder(folder: Path, manifest: dict[str, Any], replace: bool) -> bool:
    """Whether the folder's outputs have to be moved aside. Refuses if that needs `replace`."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a folder for the results.")
    try:
        found = read_manifest(folder)
    except InputError as error:
        if replace:
            return True
        raise InputError(f"{error} {_remedy(folder)}") from None
    if found.get("spec_id") == manifest["spec_id"]:
        return any(found.get(key) != manifest[key] for key in ("data_id", "code_id"))
    taken = [name for name in _OUTPUTS if (folder / name).exists()]
    if replace or not taken:
        return bool(taken)
    if "spec_id" in found:
        raise InputError(
            f"{folder} holds the results of another experiment ({_difference(found, manifest)}). "
            f"{_remedy(folder)} Cells that the two share are then reused."
        )
    raise InputError(f"{folder / taken[0]} was not written by a run. {_remedy(folder)}")


@contextmanager
def claimed(
    folder: Path, manifest: dict[str, Any], replace: bool, say: Callable[[str], None]
) -> Iterator[None]:
    """Hold the folder for one run, once `check_folder` has passed it."""
    folder.mkdir(parents=True, exist_ok=True)
    with _locked(folder, say):
        if check_folder(folder, manifest, replace):
            target = _set_aside(folder)
            say(f"Moved the earlier results, of other settings, data or code, to {target}.")
        for place in (folder, folder / _STORE, folder / _FIGURES):
            for leftover in place.glob(f"{PARTIAL_PREFIX}*"):
                leftover.unlink()
        if not (folder / MANIFEST).exists():
            write_tables(folder, manifest, {})
        yield


def _locked(folder: Path, say: Callable[[str], None]) -> AbstractContextManager[object]:
    """The system frees this lock however the process ends. A marker file would outlast a kill."""
    try:
        return FileLock(folder / _LOCK, fallback_to_soft=False).acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"another run is writing to {folder}. Wait for it to end, or choose another --out."
        ) from None
    except OSError as error:
        if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
            raise
    say(f"warning: the file system of {folder} has no locks. Start no other run on this folder.")
    return nullcontext()


def _set_aside(folder: Path) -> Path:
    target = next(p for p in (folder / _REPLACED / str(i) for i in count(1)) if not p.exists())
    target.mkdir(parents=True)
    for name in _OUTPUTS:
        if (folder / name).exists():
            (folder / name).rename(target / name)
    return target


def _remedy(folder: Path) -> str:
    return f"Choose another --out, or add --replace to move what is there to {folder / _REPLACED}."


def _difference(found: dict[str, Any], manifest: dict[str, Any]) -> str:
    theirs, ours = found["spec_id"], manifest["spec_id"]
    if not isinstance(theirs, dict) or theirs.keys() != ours.keys():
        return f"{found.get('name')!r}"
    differing = [key for key in ours if ours[key] != theirs[key]]
    return f"{found.get('name')!r}, which differs in {' and '.join(differing)}"
