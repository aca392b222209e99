"""Who may write to a results folder, and what happens to what is already in it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from auf_bench.atomic import PARTIAL_PREFIX
from auf_bench.errors import InputError
from auf_bench.experiments.runner.manifest import write_manifest
from auf_bench.experiments.runner.results import CELLS, DECISIONS, MANIFEST, STUDY, read_manifest
from auf_bench.experiments.runner.store import Store

_STORE, _FIGURES, _REPLACED, _LOCK = "cells", "figures", "replaced", ".lock"
# The manifest comes last, so that a folder stays ours until all else has been moved.
_OUTPUTS = (
    *(CELLS, DECISIONS, STUDY, "summary.md", "summary.csv", "summary.tex", "report.html"),
    *(_FIGURES, MANIFEST),
)


def store_in(folder: Path) -> Store:
    return Store(folder / _STORE)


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
        return bool(found.get("data_id") != manifest["data_id"])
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
) -> Iterator[Store]:
    """Hold the folder for one run. The system frees the lock however the process ends."""
    check_folder(folder, manifest, replace)  # before anything is written into it
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"another run is writing to {folder}. Wait for it to end, or choose another --out."
        ) from None
    with held:
        if check_folder(folder, manifest, replace):
            say(f"Moved the earlier results, of other settings or data, to {_set_aside(folder)}.")
        for place in (folder, folder / _STORE, folder / _FIGURES):
            for leftover in place.glob(f"{PARTIAL_PREFIX}*"):
                leftover.unlink()
        if not (folder / MANIFEST).exists():
            write_manifest(folder, manifest)
        yield store_in(folder)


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
