"""Limits that a container or SLURM sets, from made-up files and variables."""

import os
from types import SimpleNamespace

import psutil
import pytest

from auf_bench import InputError, resources
from auf_bench.numerics.ridge import require_memory

GB = 10**9


@pytest.fixture(autouse=True)
def _a_large_machine(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(resources, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(resources, "_CGROUPS", tmp_path)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=100 * GB))
    monkeypatch.setattr(psutil.Process, "memory_info", lambda self: SimpleNamespace(rss=2**20))
    monkeypatch.setattr("joblib.cpu_count", lambda: 16)


def v2(folder, limit):
    stat = f"anon {GB}\nactive_file {GB // 4}\ninactive_file {3 * GB // 4}\n"
    files = {"max": limit, "current": 2 * GB, "stat": stat}
    return {f"{folder}/memory.{name}": text for name, text in files.items()}


def v1(folder, limit):
    stat = f"inactive_file 0\ntotal_active_file 0\ntotal_inactive_file {GB}\n"
    files = {"limit_in_bytes": limit, "usage_in_bytes": 2 * GB, "stat": stat}
    return {f"{folder}/memory.{name}": text for name, text in files.items()}


@pytest.mark.parametrize(
    ("files", "free"),
    [
        ({}, 100),
        ({"membership": "0::/\n", **v2(".", 4 * GB)}, 3),
        ({"membership": "0::/\n", **v2(".", "max")}, 100),
        ({"membership": "0::/job/step\n", **v2("job", 6 * GB), **v2("job/step", "max")}, 5),
        ({"membership": "4:memory:/job\n2:cpu,cpuacct:/\n0::/\n", **v1("memory/job", 8 * GB)}, 7),
        # In a container, the group's own folder is mounted as the root.
        ({"membership": "4:memory:/docker/a:b\n", **v1("memory", 3 * GB)}, 2),
        ({"membership": "4:memory:/\n", **v1("memory", 2**63 - 4096)}, 100),
    ],
)
def test_the_tightest_cgroup_bounds_the_memory(tmp_path, files, free):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(str(text))
    assert resources.available_memory() == free * GB
    with pytest.raises(InputError, match=f"needs 800.0 GB of memory, and {free}.0 GB are free"):
        require_memory(100 * GB, "a fit")


@pytest.mark.parametrize(
    ("variables", "cores", "memory"),
    [
        ({"CPUS_ON_NODE": "4", "MEM_PER_CPU": "500"}, 4, 1999 * 2**20),
        ({"CPUS_ON_NODE": "4", "CPUS_PER_TASK": "2", "MEM_PER_NODE": "1000"}, 2, 999 * 2**20),
        ({"CPUS_ON_NODE": "64", "MEM_PER_NODE": "0"}, 16, 100 * GB),  # --mem=0 is the whole node
        ({"CPUS_PER_TASK": "many"}, 16, 100 * GB),
    ],
)
def test_a_slurm_job_bounds_both(monkeypatch, variables, cores, memory):
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert (resources.available_cores(), resources.available_memory()) == (cores, memory)
