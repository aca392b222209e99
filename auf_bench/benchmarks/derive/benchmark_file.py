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
    }
    objective = task.objective
    for key, rules in (("baseline", task.baselines), ("cost", objective.costs)):
        for name, rule in rules.items():
            content["actions"][name][key] = _bound(rule)
    asked = {
        "constraints": [rule.text for rule in task.constraints],
        "goal": list(task.goal.lines),
        **{key: rule.text for key, rule in objective.quantities.items()},
        "worth": objective.worth and _short(objective.worth),
        "enough": objective.enough,
    }
    content |= {key: value for key, value in asked.items() if value}
    if task.categorical:
        content["categorical"] = sorted(task.categorical)
    if task.later:
        del content["context"]
        content["stages"] = [
            {"see": list(stage.see), "alter": list(map(list, stage.alter))} for stage in task.stages
        ]
    elif task.allowed_sets != (tuple(task.actions),) or not task.charges_past:
        content["alter"] = [list(names) for names in task.allowed_sets]
    options: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "width": 96}
    write_text(path, yaml.dump(content, Dumper=_Dumper, default_flow_style=None, **options))


def _entry(action: Action) -> dict[str, Any]:
    if isinstance(action, Discrete):
        return {"values": [_short(value) for value in action.values]}
    step = {"step": _short(action.step)} if action.step else {}
    return {"min": _bound(action.low), "max": _bound(action.high), **step}


def _bound(bound: Expression) -> float | str:
    return _short(bound.tree) if isinstance(bound.tree, float) else bound.text


def _short(value: float | str) -> float | str:
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 1e15
    return int(value) if is_whole else value
