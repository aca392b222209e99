"""Start-up, the direction of imports, and the small shared pieces."""

import ast
import os
import subprocess
import sys
from pathlib import Path
from typing import Annotated, Literal

import pytest
from pydantic import Field

import auf_bench
from auf_bench.atomic import replacing, write_text
from auf_bench.errors import InputError
from auf_bench.experiments.specs.reader import read_experiment
from auf_bench.specs.task_schema import Schema
from auf_bench.validation import validated

LAYERS = [
    *("parallel", "problem", "numerics", "tables", "specs", "models", "decide", "methods"),
    *("benchmarks", "display", "experiments", "advice", "api", "cli"),
]


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_help_imports_nothing_heavy():
    done = python(
        "import atexit, sys\n"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
        "from auf_bench.cli.main import main\n"
        "sys.argv[1:] = ['--help']\n"
        "main()"
    )
    assert done.returncode == 0
    assert "recommend" in done.stdout
    assert "typer" in (modules := set(done.stderr.split()))
    assert not modules & {"numpy", "scipy", "pandas", "sklearn", "matplotlib"}


def test_seeds_do_not_import_scipy():
    done = python("import sys, auf_bench.numerics.seeds; print('scipy' in sys.modules)")
    assert done.stdout == "False\n"


def test_output_that_the_terminal_cannot_encode_is_no_crash():
    done = python(
        "import sys\n"
        "from auf_bench.cli.main import app, main\n"
        "app.command('show')(lambda: print('0.5 \\xb1 0.1'))\n"
        "sys.argv[1:] = ['show']\n"
        "main()",
        PYTHONIOENCODING="ascii",
    )
    assert (done.returncode, done.stdout) == (0, "0.5 ? 0.1\n")


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = [f"{prefix}{alias.name}".split(".") for alias in node.names]
            yield from (name[1] for name in names if name[0] == "auf_bench" and name[1:])


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_one_way(layer):
    forbidden = set(LAYERS[LAYERS.index(layer) + 1 :])
    forbidden |= {"benchmarks": {"methods"}, "advice": {"experiments"}}.get(layer, set())
    paths = list((Path(auf_bench.__file__).parent / layer).rglob("*.py"))
    assert paths
    assert [(p.name, n) for p in paths for n in imported_packages(p) if n in forbidden] == []


def test_no_class_name_is_defined_twice():
    paths = Path(auf_bench.__file__).parent.rglob("*.py")
    trees = [ast.parse(path.read_text(encoding="utf-8")) for path in paths]
    names = [node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef)]
    assert sorted({name for name in names if names.count(name) > 1}) == []


class Line(Schema):
    kind: Literal["line"]
    slope: float


class Forest(Schema):
    kind: Literal["trees"]
    trees: list[int]
    depth: int


class Holder(Schema):
    model: Annotated[Line | Forest, Field(discriminator="kind")]


@pytest.mark.parametrize(
    ("fields", "at", "message"),
    [
        ({"trees": [1], "depth": "deep"}, ("model", "depth"), "must be a whole number"),
        ({"trees": [1, "x"], "depth": 1}, ("model", "trees", 1), "must be a whole number"),
        ({"trees": [1]}, ("model",), "the key 'depth' is missing"),
        ({"trees": [1], "dept": 1}, ("model", "dept"), "Did you mean 'depth'"),
    ],
)
def test_a_unions_tag_is_not_taken_for_the_field_of_that_name(fields, at, message):
    with pytest.raises(InputError, match=message) as refusal:
        validated(Holder, {"model": {"kind": "trees", **fields}})
    assert refusal.value.at == at


def test_a_misspelt_published_method_is_refused_at_load():
    def read(name):
        data = {"benchmarks": ["bank"], "methods": ["cme"], "published": {"cme": name}}
        return read_experiment(data, Path(), [])

    assert read("No action").file.published == {"cme": "No action"}
    with pytest.raises(InputError, match=r"method 'gradrh'\. Did you mean 'grad-rh'") as refusal:
        read("gradrh")
    assert refusal.value.at == ("published", "cme")


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    write_text(path := tmp_path / "plan.csv", "old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("plan.csv", "old")]
