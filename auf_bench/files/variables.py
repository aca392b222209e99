"""The `variables` of a benchmark file as mechanisms."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from auf_bench.errors import InputError, unknown, within
from auf_bench.files.task_schema import FittedEntry
from auf_bench.problem.expressions import Expression, Texts
from auf_bench.problem.graph import ordered
from auf_bench.simulators.benchmark import Equation


def read_variables(
    entries: Mapping[str, float | str | FittedEntry], folder: Path
) -> tuple[dict[str, Equation], dict[str, Texts], list[str]]:
    """The mechanisms (parents first), the texts of each variable, and fitted files' digests."""
    mechanisms: dict[str, Equation] = {}
    files: dict[Path, Mapping[str, Equation]] = {}
    for name, entry in entries.items():
        with within(name):
            if isinstance(entry, FittedEntry):
                mechanisms[name] = _fitted(name, folder / entry.fitted, files)
            else:
                mechanisms[name] = Expression.parse(entry)
            for parent in mechanisms[name].parents:
                if parent not in entries:
                    raise InputError(unknown("variable", parent, entries))
    order = ordered({name: mechanism.parents for name, mechanism in mechanisms.items()})
    texts: dict[str, Texts] = {}
    for name in order:
        with within(name):
            texts[name] = mechanisms[name].texts(texts)
    digests = [hashlib.sha256(path.read_bytes()).hexdigest() for path in files]
    return {name: mechanisms[name] for name in order}, texts, digests


def _fitted(name: str, path: Path, files: dict[Path, Mapping[str, Equation]]) -> Equation:
    from auf_bench.files.fitted import read_fitted

    if path not in files:
        files[path] = read_fitted(path)
    if name not in files[path]:
        raise InputError(f"in {path.name}: {unknown('variable', name, files[path])}")
    return files[path][name]
