"""The `methods` of an experiment file: grids expanded, and every parameter checked."""

import copy
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from pydantic import BaseModel

from auf_bench.errors import InputError, KeyPath, unknown, within
from auf_bench.experiments.specs.schema import MAX_METHODS, MethodEntry
from auf_bench.methods.abilities import require_able
from auf_bench.methods.registry import ORACLE, build_method, method_class
from auf_bench.methods.staging import task_for
from auf_bench.problem.task import Task


@dataclass(frozen=True)
class MethodSpec:
    """One labelled method. `effective` is its parameters on each benchmark, defaults included."""

    label: str
    name: str
    params: dict[str, Any]
    per_benchmark: dict[str, dict[str, Any]]
    max_n_train: int | None
    effective: dict[str, dict[str, Any]]
    benchmarks: list[str] | None = None  # the only ones that it runs on

    def runs_on(self, benchmark: str) -> bool:
        return self.benchmarks is None or benchmark in self.benchmarks


def read_methods(entries: Sequence[MethodEntry], tasks: Mapping[str, Task]) -> list[MethodSpec]:
    """`tasks` are the benchmarks' tasks, by name."""
    benchmarks = list(tasks)
    count = sum(math.prod(map(len, entry.grid.values())) for entry in entries)
    if count > MAX_METHODS:
        raise InputError(
            f"with grids expanded there may be {MAX_METHODS:,} methods, got {count:,}. List fewer "
            "values."
        )
    found: dict[str, MethodSpec] = {}
    for index, entry in enumerate(entries):
        with within(index):
            _check_entry(entry, benchmarks)
            for positions in product(*(range(len(values)) for values in entry.grid.values())):
                method = _grid_point(entry, positions, benchmarks)
                _require_able(method, tasks)
                if found.setdefault(method.label, method) is not method:
                    raise InputError(
                        f"the label {method.label!r} is used twice. Give each method its own "
                        "`label`, and each value of a grid once."
                    )
    return list(found.values())


def _require_able(method: MethodSpec, tasks: Mapping[str, Task]) -> None:
    remedy = "Or list the benchmarks that it can take under the method's own `benchmarks`."
    for name in filter(method.runs_on, tasks) if method.name != ORACLE else ():
        params = copy.deepcopy(method.params | method.per_benchmark.get(name, {}))
        try:
            built = build_method(method.name, params)
            require_able(method.name, built, task_for(built, tasks[name]))
        except InputError as error:
            raise InputError(f"on {name}, {error} {remedy}") from None


def _check_entry(entry: MethodEntry, benchmarks: Sequence[str]) -> None:
    if entry.label is not None and not entry.label.isprintable():
        raise InputError("a label is one line of printable text.", at=("label",))
    if entry.name.startswith("__main__:"):
        raise InputError(
            "workers cannot import a class from the running script or notebook. Move it to a "
            "module beside the experiment file."
        )
    if entry.name != ORACLE:
        method_class(entry.name)
    elif entry.params or entry.grid or entry.per_benchmark:
        raise InputError("oracle has no parameters. Remove them.")
    for name in entry.per_benchmark:
        if name not in benchmarks:
            raise InputError(unknown("benchmark", name, benchmarks), at=("per_benchmark", name))
    for index, name in enumerate(entry.benchmarks or ()):
        if name not in benchmarks:
            raise InputError(unknown("benchmark", name, benchmarks), at=("benchmarks", index))
    for key in entry.grid:
        if any(key in params for params in (entry.params, *entry.per_benchmark.values())):
            raise InputError(
                f"{key} is also set in `params` or `per_benchmark`. Keep one.", at=("grid", key)
            )


def _grid_point(
    entry: MethodEntry, positions: Sequence[int], benchmarks: Sequence[str]
) -> MethodSpec:
    """The method at one combination of the grid, given by a position in each of its lists."""
    chosen = dict(zip(entry.grid, positions, strict=True))
    point = {key: entry.grid[key][position] for key, position in chosen.items()}
    params = entry.params | point
    places: dict[str, KeyPath] = {key: ("grid", key, i) for key, i in chosen.items()}
    effective = {}
    if plain := [name for name in benchmarks if name not in entry.per_benchmark]:
        effective = dict.fromkeys(plain, _effective(entry.name, params, places))
    for name, own in entry.per_benchmark.items():
        own_places = places | {key: ("per_benchmark", name, key) for key in own}
        effective[name] = _effective(entry.name, params | own, own_places)
    label = labelled(entry.label or entry.name, point)
    own_keys = entry.per_benchmark, entry.max_n_train, effective, entry.benchmarks
    return MethodSpec(label, entry.name, params, *own_keys)


def _effective(name: str, params: dict[str, Any], places: Mapping[str, KeyPath]) -> dict[str, Any]:
    """Construct the method once, so that a bad parameter stops the run before any work."""
    if name == ORACLE:
        return {}
    try:
        method = build_method(name, copy.deepcopy(params))
    except InputError as error:
        key = str(error.at[0]) if error.at else None
        error.at = (*places.get(key, ("params", key)), *error.at[1:]) if key else ()
        raise
    except Exception as error:  # a plug-in's constructor may refuse its parameters in any way
        raise InputError(f"cannot construct {name}: {type(error).__name__}: {error}") from None
    # A plug-in's defaults are in its source, which is fingerprinted, and need not be plain data.
    if isinstance(method, BaseModel) and ":" not in name:
        return method.model_dump(mode="json")
    return params


def labelled(name: str, point: Mapping[str, Any]) -> str:
    """The name of one point of a grid."""
    settings = ", ".join(f"{key}={_shown(value)}" for key, value in point.items())
    return name + (f"[{settings}]" if point else "")


def _shown(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
