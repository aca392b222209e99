"""Which code a saved cell depends on."""

import sys

import pytest

from auf_bench.api.experiments import Request, _planned
from auf_bench.experiments.runner.code import Code, CodeReader
from auf_bench.experiments.runner.jobs import Failure, Job, Workspace
from auf_bench.experiments.runner.plugins import importing_from
from auf_bench.experiments.runner.worker import Worker


def test_a_method_depends_on_its_own_code_and_on_no_other_methods(project):
    project.spec("[cme, care]")
    plan, _ = _planned(Request(project.folder / "e.yaml"))
    uses = {job.subject: set(plan.workspace.code[job.code].modules) for job in plan.jobs}
    for module, users in {
        "methods.cme": {"cme"},
        "numerics.ridge": {"cme"},
        "methods.baselines.care": {"care"},
        "benchmarks.oracle": {"oracle"},
        "benchmarks.worlds": {"cme", "care", "oracle"},
        "problem.expressions": {"cme", "care", "oracle"},
        "specs.tasks": {"cme", "care", "oracle"},
        "display.style": set(),
        "cli.main": set(),
        "api.experiments": set(),
    }.items():
        assert {name for name in uses if f"auf_bench.{module}" in uses[name]} == users


@pytest.mark.parametrize(
    ("source", "module"),
    [
        ("from . import helper", "pack.helper"),
        ("def fit():\n    from .helper import VALUE", "pack.helper"),
        ("try:\n    import absent\nexcept ImportError:\n    import shared_level", "shared_level"),
        ("from importlib import import_module\nimport_module('pack.helper')", "pack.helper"),
        ("from auf_bench.methods.registry import build_method", "auf_bench.methods.baselines.care"),
        ("import auf_bench as ab", "auf_bench.methods.baselines.care"),
    ],
)
def test_a_plugins_imports_are_followed(project, source, module):
    project.write("pack/method.py", source)
    project.write("pack/helper.py", "VALUE = 1")
    with importing_from([project.folder]):
        assert module in CodeReader().read([], "pack.method").modules


def test_a_plugins_libraries_count_by_version(project):
    project.write("uses_library.py", "import yaml, json")
    with importing_from([project.folder]):
        code = CodeReader().read([], "uses_library")
    assert set(code.modules) == {"uses_library"}
    assert {"PyYAML", "numpy"} <= set(code.libraries)


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (Code({"auf_bench.errors": "other"}, {}), "auf_bench.errors differs"),
        (Code({}, {"numpy": "0.1"}), "the run has 0.1"),
    ],
)
def test_a_worker_with_other_code_gives_no_result(monkeypatch, code, reason):
    monkeypatch.setattr("sys.meta_path", list(sys.meta_path))
    arguments = {"study": "auf_bench.experiments.specs.schema:CommonKeys", "settings": {}}
    job = Job(
        "key", "", "", "auf_bench.experiments.runner.part:prepare", arguments | {"part": {}}, "code"
    )
    outcome = Worker(Workspace({"code": code})).run(job, on_start=pytest.fail)
    assert isinstance(outcome, Failure)
    assert reason in outcome.reason
