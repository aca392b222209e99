from dataclasses import replace

import numpy as np
import pytest
import yaml

import auf_bench
from auf_bench.problem.graph import Graph


@pytest.fixture
def problem(tmp_path):
    """A benchmark from its equations, in which each name's first letter gives its role."""

    def build(n=1000, seed=0, keys=(), **variables):
        spec = {
            "variables": variables,
            "context": [name for name in variables if name[0] == "x"],
            "actions": {name: {"min": -1.5, "max": 1.5} for name in variables if name[0] == "a"},
            "goal": ["0.5 <= y <= 2"],
        }
        path = tmp_path / "problem.yaml"
        path.write_text(yaml.dump(spec | dict(keys), sort_keys=False), encoding="utf-8")
        benchmark = auf_bench.load_benchmark(path)
        return benchmark, benchmark.sample(n, np.random.default_rng(seed))

    return build


@pytest.fixture
def tangled(problem):
    return problem(
        300,
        keys={"alter": "one"},
        x1="normal(0, 1)",
        x2="0.5 * x1 + normal(0, 1)",
        u="0.5 * x2 + normal(0, 1)",
        a1="0.7 * u + normal(0, 0.7)",
        m="0.8 * a1 + normal(0, 0.7)",
        a2="0.5 * m + normal(0, 0.8)",
        y="m + 0.5 * a2 - u + 0.3 * x1 + normal(0, 1.2)",
    )


@pytest.fixture
def misleading(tangled):
    """The same roles and rows, with a wrong graph and every listing turned round."""
    task, rows = tangled[0].task, tangled[1]
    parents = {"y": ("a1",), "a2": (), "m": ("y",), "a1": (), "u": ("a2",)}
    stage = replace(task.stage, see=task.context[::-1], alter=task.allowed_sets[::-1])
    actions = dict(reversed(task.actions.items()))
    graph = Graph(parents | {"x2": (), "x1": ()})
    return replace(task, stage=stage, actions=actions, graph=graph), rows[rows.columns[::-1]]
