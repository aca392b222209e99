"""Loading a file that may hold a benchmark's equations."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from auf_bench.benchmarks.benchmark import Benchmark, Equation
from auf_bench.errors import InputError, unknown, within
from auf_bench.problem.constraints.conflicts import refuse_conflicts, refuse_dead_ends
from auf_bench.problem.expressions import Expression, Texts
from auf_bench.problem.graph import ordered
from auf_bench.problem.syntax import lag_source
from auf_bench.problem.task import Task
from auf_bench.specs.builtin import locate
from auf_bench.specs.documents import read_document
from auf_bench.specs.graph_files import task_with_graph_file
from auf_bench.specs.parameters import checked_parameters
from auf_bench.specs.task_schema import FittedEntry, TaskFile
from auf_bench.specs.tasks import read_spec, simulated_task, stated_task
from auf_bench.validation import validated

_TRIAL_CONTEXTS = 256


def load_task(source: str | Path) -> Task:
    """Read a task file, a benchmark file or a built-in benchmark as a task."""
    loaded = _load(locate("benchmark", source))
    return loaded.task if isinstance(loaded, Benchmark) else loaded


def load_benchmark(source: str | Path, params: Mapping[str, object] | None = None) -> Benchmark:
    """Read a benchmark file or a built-in benchmark. `params` sets any of its `parameters`."""
    path = locate("benchmark", source)
    if not isinstance(loaded := _load(path, params), Benchmark):
        raise InputError(
            f"{path}:1: this is a task, with no `variables` to simulate. Add them, or fit them "
            "to a table with `auf-bench derive`."
        )
    return loaded


def _load(path: Path, params: Mapping[str, object] | None = None) -> Task | Benchmark:
    document = read_document(path)
    with document.locating():
        written = validated(TaskFile, document.data)
    numbers = checked_parameters(written, params or {})
    with document.locating():
        loaded = _built(written, numbers, path)
        _refuse_conflicts(loaded.task if isinstance(loaded, Benchmark) else loaded)
        if isinstance(loaded, Benchmark) and loaded.task.constraints and not loaded.task.is_staged:
            refuse_dead_ends(loaded.task, loaded.sample(_TRIAL_CONTEXTS, np.random.default_rng(0)))
        return loaded


def _refuse_conflicts(task: Task) -> None:
    for part in task.parts:
        try:
            refuse_conflicts(part)
        except InputError as error:
            match error.at:
                case ("constraints", int(line)):
                    error.at = ("constraints", task.constraints.index(part.constraints[line]))
            raise


def _built(written: TaskFile, params: Mapping[str, float], path: Path) -> Task | Benchmark:
    spec, objective = read_spec(written, params)
    if isinstance(spec.graph, str) and not spec.learns_graph:
        return task_with_graph_file(spec, objective, path.parent / spec.graph)
    if spec.variables is None:
        return stated_task(spec, objective)
    with within("variables"):
        mechanisms, fitted_digests = _read_variables(spec.variables, path.parent)
        texts = _texts(mechanisms, has_rounds=bool(spec.rounds))
    dag = {name: mechanism.parents for name, mechanism in mechanisms.items()}
    task = simulated_task(spec, objective, dag, [name for name in dag if texts[name] is not None])
    stream = _hash([written.content(), fitted_digests])
    digest = _hash([stream, rest]) if (rest := spec.beyond_content()) else stream
    extras = spec.description, stream, spec.parameters, spec.draws
    return Benchmark(task, mechanisms, texts, digest, *extras)


def _hash(content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def _read_variables(
    entries: Mapping[str, float | str | FittedEntry], folder: Path
) -> tuple[dict[str, Equation], list[str]]:
    """The mechanisms (parents first), and the digests of fitted files."""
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
    digests = [hashlib.sha256(path.read_bytes()).hexdigest() for path in files]
    return {name: mechanisms[name] for name in order}, digests


def _texts(mechanisms: Mapping[str, Equation], has_rounds: bool) -> dict[str, Texts]:
    """The texts of each variable. A `prev(x)` has those of x, which a first pass has to find."""
    lags = {name: of for name in mechanisms if has_rounds and (of := lag_source(name))}
    starts = {lag: mechanisms[lag].texts({}) for lag in lags}
    hint = " In rounds, a lagged variable of text needs its first level in `start`." * bool(lags)

    def given(lagged: dict[str, Texts]) -> dict[str, Texts]:
        texts = dict(lagged)
        for name in (name for name in mechanisms if name not in lagged):
            try:
                texts[name] = mechanisms[name].texts(texts)
            except InputError as error:
                raise InputError(f"{error}{hint}", (name, *error.at)) from None
        return texts

    texts = given({lag: start and frozenset() for lag, start in starts.items()})
    for lag, name in lags.items():
        if (starts[lag] is None) != (texts[name] is None):
            raise InputError(
                f"{name} and its `start` have to be both text or both numbers.", (name,)
            )
    return given({lag: (s := starts[lag]) and s.union(texts[of] or ()) for lag, of in lags.items()})


def _fitted(name: str, path: Path, files: dict[Path, Mapping[str, Equation]]) -> Equation:
    from auf_bench.benchmarks.derive.storage import read_fitted

    if path not in files:
        files[path] = read_fitted(path)
    if name not in files[path]:
        raise InputError(f"in {path.name}: {unknown('variable', name, files[path])}")
    return files[path][name]
