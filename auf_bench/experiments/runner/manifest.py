"""The manifest: what was run, with what, and on what."""

import platform
from pathlib import Path
from typing import Any

import psutil

from auf_bench.experiments.runner.code import digest, library_version, read_code
from auf_bench.experiments.runner.results import FORMAT_VERSION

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
        "code_id": read_code().fingerprint,
        "checksums": {},  # of the tables, once they are written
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


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.is_file() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())
