"""An experiment as jobs, each keyed by all that its result depends on."""

import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from auf_bench.experiments.reports.catalogue import FIGURES
from auf_bench.experiments.runner.cell import prepare_cell, prepare_oracle
from auf_bench.experiments.runner.code import PACKAGE, digest, read_code
from auf_bench.experiments.runner.jobs import KeyedJob, RunPlan, ScenarioName, Worker
from auf_bench.experiments.runner.manifest import new_manifest
from auf_bench.experiments.runner.tables import cell_tables
from auf_bench.experiments.specs.reader import Cell, Experiment, read_experiment
from auf_bench.methods.registry import ORACLE


def plan_experiment(
    name: str, data: dict[str, Any], home: Path, folders: Sequence[Path]
) -> RunPlan:
    """Check an experiment's data. Call this while plug-ins can be imported from `folders`."""
    experiment = read_experiment(data, home, FIGURES)
    packages = {PACKAGE, *(_package(method.name) for method in experiment.methods)}
    code = {package: read_code(package) for package in packages}
    fingerprints = {package: found.fingerprint for package, found in code.items()}
    cells = list(experiment.cells())
    # Each scenario's jobs stand together, so that a worker can keep its data between them.
    scenarios: dict[ScenarioName | None, dict[str, KeyedJob]] = {}
    keys = []
    for cell in cells:
        job = oracle = _oracle_job(cell, fingerprints[PACKAGE])
        if cell.method.name != ORACLE:
            job = _cell_job(cell, experiment, fingerprints[_package(cell.method.name)])
        jobs = scenarios.setdefault(job.scenario, {oracle.key: oracle})
        keys.append((jobs.setdefault(job.key, job).key, oracle.key))
    benchmarks = {spec.name: spec.benchmark for spec in experiment.benchmarks}
    digests = {label: benchmark.digest for label, benchmark in benchmarks.items()}
    return RunPlan(
        new_manifest(name, _resolved(experiment), _identity(experiment), digests),
        [job for jobs in scenarios.values() for job in jobs.values()],
        Worker([*code.values()], {b.digest: pickle.dumps(b) for b in benchmarks.values()}, folders),
        keys,
        lambda outcomes: cell_tables(cells, [(outcomes[own], outcomes[o]) for own, o in keys]),
    )


def _package(method: str) -> str:
    return method.partition(":")[0].partition(".")[0] if ":" in method else PACKAGE


def _scenario(cell: Cell) -> ScenarioName:
    spec = cell.benchmark
    return ScenarioName(spec.benchmark.digest, cell.seed, spec.contexts, spec.draws)


def _oracle_job(cell: Cell, code: str) -> KeyedJob:
    scenario, place = _scenario(cell), f"{cell.benchmark.name}, seed {cell.seed}"
    return KeyedJob(digest([code, scenario]), ORACLE, place, prepare_oracle, {}, code, scenario)


def _cell_job(cell: Cell, experiment: Experiment, code: str) -> KeyedJob:
    method, benchmark, scenario = cell.method, cell.benchmark.name, _scenario(cell)
    measures = experiment.file.measure_memory
    arguments = {"name": method.name, "n_train": cell.n_train, "measure_memory": measures}
    return KeyedJob(
        digest([code, scenario, arguments, method.effective[benchmark]]),
        method.label,
        f"{benchmark}, n_train {cell.n_train}, seed {cell.seed}",
        prepare_cell,
        {**arguments, "params": method.params | method.per_benchmark.get(benchmark, {})},
        code,
        scenario,
        time_limit=experiment.file.time_limit,
        needs_new_process=measures,
    )


def _resolved(experiment: Experiment) -> dict[str, Any]:
    file = experiment.file
    benchmarks = [
        {
            "name": spec.name,
            "digest": spec.benchmark.digest,
            "hidden_confounders": list(spec.benchmark.hidden_confounders),
            **{size: getattr(spec, size) for size in ("seeds", "contexts", "draws")},
        }
        for spec in experiment.benchmarks
    ]
    methods = [vars(method) for method in experiment.methods]
    rest = {"description", "n_train", "figures", "published", "measure_memory", "time_limit"}
    return {"benchmarks": benchmarks, "methods": methods, **file.model_dump(include=rest)}


def _identity(experiment: Experiment) -> dict[str, Any]:
    """Which cells there are, whatever the order of the lists."""
    specs = experiment.benchmarks
    return {
        "benchmarks": sorted(spec.name for spec in specs),
        "methods": {
            m.label: [m.name, m.params, m.per_benchmark, m.max_n_train] for m in experiment.methods
        },
        "n_train": sorted(experiment.file.n_train),
        "seeds": sorted({tuple(sorted(spec.seeds)) for spec in specs}),
        "contexts": sorted({spec.contexts for spec in specs}),
        "draws": sorted({spec.draws for spec in specs}),
        "per_benchmark": {
            name: [sorted(own.seeds or ()), own.contexts, own.draws]
            for name, own in experiment.file.per_benchmark.items()
        },
        "measure_memory": experiment.file.measure_memory,
    }
