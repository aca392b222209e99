"""A study as jobs, one for each of its parts."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from auf_bench.errors import InputError
from auf_bench.experiments.runner.code import digest, read_code
from auf_bench.experiments.runner.jobs import KeyedJob, Outcome, Record, RunPlan, Worker
from auf_bench.experiments.runner.manifest import new_manifest
from auf_bench.experiments.runner.results import STUDY
from auf_bench.experiments.specs.schema import MAX_CELLS, CommonKeys
from auf_bench.experiments.studies.base import Part, build_study
from auf_bench.specs.builtin import DATA, built_in
from auf_bench.validation import validated


def plan_study(name: str, data: dict[str, Any], home: Path) -> RunPlan:
    """Check a study's data. Paths are relative to `home`."""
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

    manifest = new_manifest(name, identity | {"description": common.description}, identity, digests)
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
