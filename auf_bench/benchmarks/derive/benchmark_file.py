"""Writing the benchmark file that goes with a fitted generator."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from auf_bench.atomic import write_text
from auf_bench.problem.actions import Action, Discrete
from auf_bench.problem.expressions import Expression
from auf_bench.problem.task import Task


class _Dumper(yaml.SafeDumper):
    """PyYAML leaves the text `1e3` unquoted, and benchmark files read that as a number."""

    def represent_str(self, data: str) -> yaml.ScalarNode:
        style = None if data[:1].isalpha() and data.isprintable() else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)


def write_benchmark(
    path: Path, task: Task, variables: Iterable[str], fitted: str, description: str
) -> None:
    """`task` as a benchmark whose `variables` come from the file called `fitted`."""
    content: dict[str, Any] = {
        "description": description,
        "variables": {name: {"fitted": fitted} for name in variables},
        "context": list(task.context),
        "actions": {name: _entry(action) for name, action in task.actions.items()},
        "goal": list(task.goal.lines),
    }
    for name, rule in task.baselines.items():
        content["actions"][name]["baseline"] = _bound(rule)
    if task.categorical:
        content["categorical"] = sorted(task.categorical)
    if task.allowed_sets != (tuple(task.actions),):
        content["alter"] = [list(names) for names in task.allowed_sets]
    options: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "width": 96}
    write_text(path, yaml.dump(content, Dumper=_Dumper, default_flow_style=None, **options))


def _entry(action: Action) -> dict[str, Any]:
    if isinstance(action, Discrete):
        return {"values": [_short(value) for value in action.values]}
    return {"min": _bound(action.low), "max": _bound(action.high)}


def _bound(bound: Expression) -> float | str:
    return _short(bound.tree) if isinstance(bound.tree, float) else bound.text


def _short(value: float | str) -> float | str:
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 1e15
    return int(value) if is_whole else value
