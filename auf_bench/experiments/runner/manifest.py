"""The manifest: what was run, with what, and on what."""

import json
import platform
from pathlib import Path
from typing import Any

import psutil

from auf_bench.atomic import write_text
from auf_bench.experiments.runner.code import digest, library_version
from auf_bench.experiments.runner.results import FORMAT_VERSION, MANIFEST

_LIBRARIES = ("auf-bench", "numpy", "scipy", "pandas", "scikit-learn", "matplotlib")


def new_manifest(
    name: str, spec: dict[str, Any], identity: dict[str, Any], data: object
) -> dict[str, Any]:
    """`identity` is what makes a spec this spec, by key; `data` names the files that it reads."""
    return {
        "format_version": FORMAT_VERSION,
        "name": name,
        "spec_id": {key: digest(value) for key, value in identity.items()},
        "data_id": digest(data),
        "spec": spec,
        "versions": {
            "python": platform.python_version(),
            **{library: library_version(library) for library in _LIBRARIES},
        },
        "hardware": {
            "system": platform.system(),
            "processor": _processor(),
            "cores": psutil.cpu_count(),
            "memory_gb": round(psutil.virtual_memory().total / 1e9, 1),
        },
    }


def write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    write_text(folder / MANIFEST, json.dumps(manifest, indent=1) + "\n")


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.is_file() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())
