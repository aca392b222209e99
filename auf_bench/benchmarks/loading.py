"""Loading a file that may hold a benchmark's equations."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from auf_bench.benchmarks.benchmark import Benchmark, Equation
from auf_bench.errors import InputError, unknown, within
from auf_bench.problem.constraints.conflicts import refuse_conflicts
from auf_bench.problem.expressions import Expression, Texts
from auf_bench.problem.graph import ordered
from auf_bench.problem.task import Task
from auf_bench.specs.builtin import locate
from auf_bench.specs.documents import read_document
from auf_bench.specs.graph_files import task_with_graph_file
from auf_bench.specs.task_schema import FittedEntry
from auf_bench.specs.tasks import read_spec, simulated_task, stated_task


def load_task(source: str | Path) -> Task:
    """Read a task file, a benchmark file or a built-in benchmark as a task."""
    loaded = _load(locate("benchmark", source))
    return loaded.task if isinstance(loaded, Benchmark) else loaded


def load_benchmark(source: str | Path) -> Benchmark:
    """Read a benchmark file or a built-in benchmark."""
    path = locate("benchmark", source)
    if not isinstance(loaded := _load(path), Benchmark):
        raise InputError(
            f"{path}:1: this is a task, with no `variables` to simulate. Add them, or fit them "
            "to a table with `auf-bench derive`."
        )
    return loaded


def _load(path: Path) -> Task | Benchmark:
    document = read_document(path)
    with document.locating():
        loaded = _built(document.data, path)
        refuse_conflicts(loaded.task if isinstance(loaded, Benchmark) else loaded)
        return loaded


def _built(data: object, path: Path) -> Task | Benchmark:
    spec, objective = read_spec(data)
    if isinstance(spec.graph, str) and not spec.learns_graph:
        return task_with_graph_file(spec, objective, path.parent / spec.graph)
    if spec.variables is None:
        return stated_task(spec, objective)
    with within("variables"):
        mechanisms, texts, fitted_digests = _read_variables(spec.variables, path.parent)
    dag = {name: mechanism.parents for name, mechanism in mechanisms.items()}
    task = simulated_task(spec, objective, dag, [name for name in dag if texts[name] is not None])
    content = [spec.content(), fitted_digests]
    digest = hashlib.sha256(json.dumps(content).encode()).hexdigest()
    return Benchmark(task, mechanisms, texts, digest, spec.description)


def _read_variables(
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
    from auf_bench.benchmarks.derive.storage import read_fitted

    if path not in files:
        files[path] = read_fitted(path)
    if name not in files[path]:
        raise InputError(f"in {path.name}: {unknown('variable', name, files[path])}")
    return files[path][name]
