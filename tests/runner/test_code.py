"""Which code a saved cell depends on."""

import pickle
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import auf_bench
from auf_bench.experiments.runner.code import Code, importing_from, read_code
from auf_bench.experiments.runner.execute import Run
from auf_bench.experiments.runner.jobs import KeyedJob, Worker
from auf_bench.parallel.process import WorkerProcess


def fingerprint(project, plugin):
    with importing_from([project.folder]):
        return read_code(plugin).fingerprint


def test_any_source_of_the_package_counts_and_its_place_does_not(tmp_path):
    def of_the_copy():
        script = "from auf_bench.experiments.runner.code import *; print(read_code().fingerprint)"
        return subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)

    shutil.copytree(Path(auf_bench.__file__).parent, tmp_path / "auf_bench")
    before = of_the_copy()
    assert before.strip() == read_code().fingerprint
    with (tmp_path / "auf_bench" / "numerics" / "ridge.py").open("a") as file:
        file.write("EDITED = True\n")
    assert of_the_copy() != before


@pytest.mark.parametrize(
    ("source", "file", "counts"),
    [
        ("from . import helper", "pack/helper.py", True),
        ("__import__('pack.deep.' + 'helper')", "pack/deep/helper.py", True),
        ("def fit():\n    from other.deep import VALUE", "other/deep.py", True),
        ("try:\n    import absent\nexcept ImportError:\n    import other", "other.py", True),
        ("from importlib import import_module\nimport_module('other')", "other.py", True),
        ("import importlib\nimportlib.import_module('other.deep')", "other/deep.py", True),
        ("import os, mine", "shared_level.py", True),
        ("import mine", "other.py", False),
    ],
)
def test_a_plugins_own_package_and_its_imports_count(project, source, file, counts):
    project.write("pack/method.py", source)
    project.write(file, "VALUE = 1")
    before = fingerprint(project, "pack")
    project.write(file, "VALUE = 2")
    assert (fingerprint(project, "pack") != before) == counts


def test_a_linked_folder_counts(project):
    project.write("pack/method.py", "from .linked import helper")
    project.write("elsewhere/helper.py", "VALUE = 1")
    (project.folder / "pack" / "linked").symlink_to(project.folder / "elsewhere")
    before = fingerprint(project, "pack")
    project.write("elsewhere/helper.py", "VALUE = 2")
    assert fingerprint(project, "pack") != before


def test_a_plugins_libraries_count_by_version(project):
    project.write("uses_library.py", "import yaml, json")
    with importing_from([project.folder]):
        code = read_code("uses_library")
    assert set(code.local) == {"uses_library.py"}
    assert {"PyYAML", "numpy"} <= set(code.libraries)


def test_an_installed_plugin_counts_by_its_source_and_is_not_sent():
    code = read_code("yaml")
    assert (set(code.packages), code.local) == ({"auf_bench", "yaml"}, {})


def outcome(worker, job):
    with closing(WorkerProcess(pickle.dumps(worker))) as process:
        return process.run(job)


def test_a_package_is_sent_whole_to_a_worker_that_lacks_its_files(project):
    project.write("pack/method.py", "from .deep import Method")
    project.write("pack/deep/__init__.py", "from mine import Fixed as Method")
    project.spec(f"[{{name: pack.method:Method, params: {{log: '{project.folder}/log'}}}}]")
    plan = Run(project.folder / "e.yaml", project.folder / "out").plan
    shutil.rmtree(project.folder / "pack")
    project.write("shared_level.py", "LEVEL = 0.9\n")
    assert outcome(plan.worker, plan.jobs[1])["actions"] == ['{"a": 0.5}'] * 3


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (Code({}, {"auf_bench": "other"}, {}), "the worker's auf_bench differs"),
        (Code({"numpy": "0.1"}, {}, {}), "the run has 0.1"),
    ],
)
def test_a_worker_with_other_code_gives_no_result(code, reason):
    job = KeyedJob("key", "", "", dict, {}, code.fingerprint)
    assert reason in outcome(Worker([code], {}), job).reason
