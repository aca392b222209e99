"""The cores and memory that this process may use, in a container or a SLURM job too."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# Numerical libraries read these as they load. threadpoolctl cannot limit Apple's Accelerate later.
ONE_THREAD = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMEXPR")},
    "VECLIB_MAXIMUM_THREADS": "1",
}

_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By the name of the controller, which is empty in cgroup v2: the files of the limit and of the
# usage, and the prefix in memory.stat of the counts that include nested groups.
_MEMORY_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def available_cores() -> int:
    """The least of the CPU affinity, the cgroup's CPU quota and the SLURM job's CPUs."""
    from joblib import cpu_count

    cores: int = cpu_count()
    return min(cores, _slurm("CPUS_PER_TASK") or _slurm("CPUS_ON_NODE") or cores)


def available_memory() -> int:
    """Bytes: the least of what the machine, the cgroups and the SLURM job have left."""
    import psutil

    room = [psutil.virtual_memory().available, *_cgroup_room()]
    if mebibytes := _slurm("MEM_PER_NODE") or _slurm("MEM_PER_CPU") * _slurm("CPUS_ON_NODE"):
        room.append(mebibytes * 2**20 - psutil.Process().memory_info().rss)
    return max(min(room), 0)


def _slurm(name: str) -> int:
    value = os.environ.get(f"SLURM_{name}", "")
    return int(value) if value.isdecimal() else 0


def _cgroup_room() -> Iterator[int]:
    """What each group above this process has left. Cached files can be evicted, so are free."""
    lines = _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.is_file() else []
    groups = {name: Path(path.lstrip("/")) for _, name, path in (s.split(":", 2) for s in lines)}
    for name in groups.keys() & _MEMORY_FILES.keys():
        *files, prefix = _MEMORY_FILES[name]
        for folder in (_CGROUPS / name / group for group in (groups[name], *groups[name].parents)):
            with suppress(OSError, ValueError, KeyError):  # not mounted here, or the limit is "max"
                limit, usage = (int((folder / file).read_text()) for file in files)
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                cached = sum(int(counts[f"{prefix}{age}_file"]) for age in ("active", "inactive"))
                yield limit - usage + cached
