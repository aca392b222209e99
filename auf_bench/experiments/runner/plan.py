"""An experiment or a study as jobs, each keyed by all that it depends on, and its manifest."""

import pickle
import platform
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import psutil

from auf_bench.errors import InputError
from auf_bench.experiments.reports.spec import FIGURES
from auf_bench.experiments.runner.cell import prepare_cell, prepare_oracle
from auf_bench.experiments.runner.code import LIBRARIES, PACKAGE, digest, library_version, read_code
from auf_bench.experiments.runner.jobs import (
    KeyedJob,
    Outcome,
    Record,
    RunPlan,
    ScenarioName,
    Worker,
)
from auf_bench.experiments.runner.results import FORMAT_VERSION, STUDY
from auf_bench.experiments.runner.tables import cell_tables
from auf_bench.experiments.specs.reader import Cell, Experiment, read_experiment
from auf_bench.experiments.specs.schema import MAX_CELLS, CommonKeys
from auf_bench.experiments.studies.base import Part, build_study
from auf_bench.methods.registry import ORACLE
from auf_bench.specs.builtin import DATA, built_in
from auf_bench.validation import validated

_RECORDED = (*LIBRARIES, "auf-bench", "matplotlib")


def plan_run(name: str, data: dict[str, Any], home: Path, folders: Sequence[Path]) -> RunPlan:
    """Check a spec's data, with paths relative to `home` and plug-ins importable from `folders`."""
    if "study" in data:
        return _plan_study(name, data, home)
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
        _manifest(name, _resolved(experiment), _identity(experiment), digests),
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
            "file": spec.stem,
            "parameters": spec.benchmark.parameters,
            "hidden_confounders": list(spec.benchmark.hidden_confounders),
            **{size: getattr(spec, size) for size in ("seeds", "contexts", "draws", "n_train")},
        }
        for spec in experiment.benchmarks
    ]
    methods = [vars(method) for method in experiment.methods]
    rest = {"description", "n_train", "figures", "published", "measure_memory", "time_limit"}
    return {"benchmarks": benchmarks, "methods": methods, **file.model_dump(include=rest)}


def _identity(experiment: Experiment) -> dict[str, Any]:
    """Which cells there are, whatever the order of the lists."""
    specs = experiment.benchmarks
    given = {e.label or Path(e.name).stem: e.params for e in experiment.file.benchmarks if e.params}
    return {
        "benchmarks": [*sorted(spec.name for spec in specs), *sorted(given.items())],
        "methods": {
            m.label: [m.name, m.params, m.per_benchmark, m.max_n_train, *sorted(m.benchmarks or ())]
            for m in experiment.methods
        },
        "n_train": sorted(experiment.file.n_train),
        "seeds": sorted({tuple(sorted(spec.seeds)) for spec in specs}),
        "contexts": sorted({spec.contexts for spec in specs}),
        "draws": sorted({spec.draws for spec in specs}),
        "per_benchmark": {
            name: [sorted(own.seeds or ()), own.contexts, own.draws, *sorted(own.n_train or ())]
            for name, own in experiment.file.per_benchmark.items()
        },
        "measure_memory": experiment.file.measure_memory,
    }


def _plan_study(name: str, data: dict[str, Any], home: Path) -> RunPlan:
    settings = dict(data)
    study = str(settings.pop("study"))
    given = {key: settings.pop(key) for key in CommonKeys.model_fields if key in settings}
    effective = build_study(study, settings).model_dump(mode="json")
    common = validated(CommonKeys, given)
    for key in settings.keys() & {"benchmark", "benchmarks"}:
        settings[key] = _beside(settings[key], home)
    parts = build_study(study, settings).parts()
    if not 0 < len(parts) <= MAX_CELLS:
        raise InputError(f"a study has 1 to {MAX_CELLS:,} parts, got {len(parts):,}.")
    # A part that gives no `digest` of its benchmark is taken to read any of the built-in data.
    digests = sorted({str(part.get("digest", "")) for part in parts})
    files = [path for path in DATA.glob("*/**/*") if path.is_file()] if "" in digests else []
    fingerprint = (code := read_code()).fingerprint
    shared = digest([fingerprint, study, effective, sorted(digest(p.read_bytes()) for p in files)])
    identity = {"study": study, "settings": settings}
    jobs = [
        KeyedJob(
            digest([shared, part]),
            study,
            ", ".join(f"{key} {value}" for key, value in part.items() if key != "digest"),
            _prepare_part,
            {**identity, "part": part},
            fingerprint,
            time_limit=common.time_limit,
        )
        for part in parts
    ]

    def tables(outcomes: Mapping[str, Outcome]) -> dict[str, pd.DataFrame]:
        """A study with a failed part has no table."""
        records = [outcomes[job.key] for job in jobs]
        rows = [pd.DataFrame(record["columns"]) for record in records if isinstance(record, dict)]
        if len(rows) < len(jobs):
            return {}
        return {STUDY: pd.concat(rows, ignore_index=True).infer_objects()}

    manifest = _manifest(name, identity | {"description": common.description}, identity, digests)
    distinct = list({job.key: job for job in jobs}.values())
    return RunPlan(manifest, distinct, Worker([code], {}), [(job.key,) for job in jobs], tables)


def _beside(references: Any, home: Path) -> Any:
    """A study's benchmark, or its list or mapping of them, with paths taken from `home`."""
    if isinstance(references, dict):
        return {_beside(reference, home): value for reference, value in references.items()}
    if isinstance(references, list):
        return [_beside(reference, home) for reference in references]
    is_path = references not in built_in("benchmark") and Path(references).suffix
    return str(home / Path(references).expanduser()) if is_path else references


def _prepare_part(study: str, settings: dict[str, Any], part: Part) -> Callable[[], Record]:
    built = build_study(study, settings)
    return lambda: {
        "columns": {str(name): list(map(_plain, c)) for name, c in built.compute(part).items()}
    }


def _plain(value: Any) -> Any:
    if pd.isna(value):
        return None
    value = value.item() if hasattr(value, "item") else value
    return value if isinstance(value, bool | int | float) else str(value)


def _manifest(
    name: str, spec: dict[str, Any], identity: dict[str, Any], data: object
) -> dict[str, Any]:
    """`identity` is what makes a spec this spec, by key; `data` names the files that it reads."""
    return {
        "format_version": FORMAT_VERSION,
        "name": name,
        "spec_id": {key: digest(value) for key, value in identity.items()},
        "data_id": digest(data),
        "code_id": read_code().fingerprint,
        "checksums": {},  # of the tables, once they are written
        "spec": spec,
        "versions": {
            **{library: library_version(library) for library in _RECORDED},
            "python": platform.python_version(),  # in full, unlike in a cell's key
        },
        "hardware": {
            "system": platform.system(),
            "processor": _processor(),
            "cores": psutil.cpu_count(),
            "memory_gb": round(psutil.virtual_memory().total / 1e9, 1),
        },
    }


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.is_file() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())
