"""An experiment or a study as jobs, each keyed by all that its result depends on."""

import pickle
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from auf_bench.errors import InputError
from auf_bench.experiments.runner.code import CodeReader, digest
from auf_bench.experiments.runner.jobs import Job, Outcome, ScenarioName, Workspace
from auf_bench.experiments.runner.manifest import new_manifest
from auf_bench.experiments.runner.results import STUDY
from auf_bench.experiments.runner.tables import cell_tables, study_table
from auf_bench.experiments.specs.reader import Arena, Cell, Experiment
from auf_bench.experiments.specs.schema import MAX_CELLS, CommonKeys
from auf_bench.methods.registry import BUILT_IN, ORACLE
from auf_bench.specs.builtin import DATA

_CELL, _REFERENCE, _PART, _WORKER = (
    f"auf_bench.experiments.runner.{name}" for name in ("cell", "reference", "part", "worker")
)
# A benchmark's digest names its file; this code turns the file into mechanisms.
_HARNESS = (_WORKER, "auf_bench.benchmarks.loading")


@dataclass(frozen=True)
class RunPlan:
    """`cells` has the keys that each cell (or part) needs, its own first. Cells may share jobs.

    `tables` turns the jobs' outcomes, by key, into the tables to save, by file name.
    """

    manifest: dict[str, Any]
    jobs: list[Job]
    workspace: Workspace
    cells: list[tuple[str, ...]]
    tables: Callable[[Mapping[str, Outcome]], dict[str, pd.DataFrame]]


def plan_experiment(name: str, experiment: Experiment, folders: Sequence[Path]) -> RunPlan:
    """Call this while plug-ins can be imported from `folders`."""
    reader = CodeReader()
    code = {ORACLE: reader.read([*_HARNESS, _REFERENCE])}
    for method in {method.name for method in experiment.methods} - {ORACLE}:
        module = BUILT_IN.get(method, method).partition(":")[0]
        code[method] = reader.read([*_HARNESS, _CELL], module)
    prints = {method: found.fingerprint for method, found in code.items()}
    yardsticks = {
        (arena.name, seed): _yardstick_job(arena, seed, prints[ORACLE])
        for arena in experiment.arenas
        for seed in arena.seeds
    }
    cells = list(experiment.cells())
    jobs = {job.key: job for job in yardsticks.values()}
    keys = []
    for cell in cells:
        job = yardstick = yardsticks[cell.arena.name, cell.seed]
        if cell.method.name != ORACLE:
            job = _cell_job(cell, experiment, prints[cell.method.name])
        keys.append((jobs.setdefault(job.key, job).key, yardstick.key))
    # Each scenario's jobs stand together, so that a worker can keep its data between them.
    order = {job.scenario: position for position, job in enumerate(yardsticks.values())}
    benchmarks = {a.benchmark.digest: pickle.dumps(a.benchmark) for a in experiment.arenas}
    by_print = {prints[method]: found for method, found in code.items()}
    digests = {arena.name: arena.benchmark.digest for arena in experiment.arenas}
    return RunPlan(
        new_manifest(name, _resolved(experiment), _identity(experiment), digests),
        sorted(jobs.values(), key=lambda job: order[job.scenario]),
        Workspace(by_print, reader.local, benchmarks, folders if reader.local else ()),
        list(keys),
        lambda outcomes: cell_tables(cells, [(outcomes[own], outcomes[y]) for own, y in keys]),
    )


def _scenario(arena: Arena, seed: int) -> ScenarioName:
    return ScenarioName(arena.benchmark.digest, seed, arena.contexts, arena.draws)


def _yardstick_job(arena: Arena, seed: int, code: str) -> Job:
    scenario = _scenario(arena, seed)
    key, place = digest([code, scenario]), f"{arena.name}, seed {seed}"
    return Job(key, ORACLE, place, f"{_REFERENCE}:prepare", {}, code, scenario)


def _cell_job(cell: Cell, experiment: Experiment, code: str) -> Job:
    method, arena, scenario = cell.method, cell.arena, _scenario(cell.arena, cell.seed)
    measures = experiment.file.measure_memory
    arguments = {"name": method.name, "n_train": cell.n_train, "measure_memory": measures}
    return Job(
        digest([code, scenario, arguments, method.effective[arena.name]]),
        method.label,
        f"{arena.name}, n_train {cell.n_train}, seed {cell.seed}",
        f"{_CELL}:prepare",
        {**arguments, "params": method.params_on(arena.name)},
        code,
        scenario,
        experiment.file.time_limit,
        needs_new_process=measures,
    )


def _resolved(experiment: Experiment) -> dict[str, Any]:
    file = experiment.file
    benchmarks = [
        {
            "name": arena.name,
            "digest": arena.benchmark.digest,
            "hidden_confounders": list(arena.benchmark.hidden_confounders),
            **{size: getattr(arena, size) for size in ("seeds", "contexts", "draws")},
        }
        for arena in experiment.arenas
    ]
    keys = ("label", "name", "params", "per_benchmark", "max_n_train", "effective")
    methods = [{key: getattr(method, key) for key in keys} for method in experiment.methods]
    rest = {"description", "n_train", "figures", "published", "measure_memory", "time_limit"}
    return {"benchmarks": benchmarks, "methods": methods, **file.model_dump(include=rest)}


def _identity(experiment: Experiment) -> dict[str, Any]:
    """Which cells there are, whatever the order of the lists."""
    arenas = experiment.arenas
    return {
        "benchmarks": sorted(arena.name for arena in arenas),
        "methods": {
            m.label: [m.name, m.params, m.per_benchmark, m.max_n_train] for m in experiment.methods
        },
        "n_train": sorted(experiment.file.n_train),
        "seeds": sorted({tuple(sorted(arena.seeds)) for arena in arenas}),
        "contexts": sorted({arena.contexts for arena in arenas}),
        "draws": sorted({arena.draws for arena in arenas}),
        "per_benchmark": {
            name: [sorted(own.seeds or ()), own.contexts, own.draws]
            for name, own in experiment.file.per_benchmark.items()
        },
        "measure_memory": experiment.file.measure_memory,
    }


@dataclass(frozen=True)
class StudyRequest:
    """A checked study. `reference` is its `module:Class`, and `effective` includes defaults."""

    study: str
    reference: str
    common: CommonKeys
    settings: dict[str, Any]
    effective: dict[str, Any]
    parts: Sequence[Mapping[str, Any]]


def plan_study(name: str, request: StudyRequest) -> RunPlan:
    if not 0 < len(request.parts) <= MAX_CELLS:
        raise InputError(f"a study has 1 to {MAX_CELLS:,} parts, got {len(request.parts):,}.")
    code = CodeReader().read([*_HARNESS, _PART], request.reference.partition(":")[0])
    fingerprint = code.fingerprint
    # A part that gives no `digest` of its benchmark is taken to read any of the built-in data.
    data = sorted({str(part.get("digest", "")) for part in request.parts})
    files = [path for path in DATA.glob("*/**/*") if path.is_file()] if "" in data else []
    built_in = sorted(digest(path.read_bytes()) for path in files)
    shared = digest([fingerprint, request.reference, request.effective, built_in])
    jobs = [
        Job(
            digest([shared, part]),
            request.study,
            ", ".join(f"{key} {value}" for key, value in part.items() if key != "digest"),
            f"{_PART}:prepare",
            {"study": request.reference, "settings": request.settings, "part": part},
            fingerprint,
            time_limit=request.common.time_limit,
        )
        for part in request.parts
    ]
    identity = {"study": request.study, "settings": request.settings}
    spec = {**identity, "description": request.common.description}
    return RunPlan(
        new_manifest(name, spec, identity, data),
        list({job.key: job for job in jobs}.values()),
        Workspace({fingerprint: code}),
        [(job.key,) for job in jobs],
        lambda outcomes: {STUDY: study_table([outcomes[job.key] for job in jobs])},
    )
