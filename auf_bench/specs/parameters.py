"""A benchmark's `parameters`: named numbers, written into its expressions."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

from auf_bench.errors import InputError, unknown
from auf_bench.problem.syntax import with_numbers
from auf_bench.specs.task_schema import ActionEntry, TaskFile

_EXPRESSION_KEYS = ("variables", "goal", "maximize", "minimize", "constraints", "rounds")


def checked_parameters(spec: TaskFile, given: Mapping[str, object]) -> dict[str, float]:
    """An InputError about a parameter has that parameter as its `at`."""
    numbers = {}
    for name, value in given.items():
        if name not in spec.parameters:
            raise InputError(unknown("parameter", name, spec.parameters), (name,))
        if not isinstance(value, Real) or not math.isfinite(value):
            raise InputError(f"a benchmark's parameter is a number, got {value!r}.", (name,))
        numbers[name] = float(value)
    return numbers


def with_parameters(spec: TaskFile, given: Mapping[str, float]) -> TaskFile:
    """The file with each parameter's value, and that of `pi`, in place of its name."""
    values = spec.parameters | dict(given)
    if spec.variables is None:
        return spec
    for name in (name for name in values if name in spec.variables):
        raise InputError(f"{name} is a variable too. Rename one.", at=("parameters", name))
    numbers = ({} if "pi" in spec.variables else {"pi": math.pi}) | values
    update = {key: _filled(getattr(spec, key), numbers) for key in _EXPRESSION_KEYS}
    actions = {name: _action(entry, numbers) for name, entry in spec.actions.items()}
    start = {name: numbers.get(v, v) if isinstance(v, str) else v for name, v in spec.start.items()}
    update = {key: value for key, value in update.items() if value != getattr(spec, key)}
    return spec.model_copy(
        update=update | {"actions": actions, "start": start, "parameters": values}
    )


def _action(entry: ActionEntry, numbers: Mapping[str, float]) -> ActionEntry:
    is_level = entry.baseline in (entry.values or ())
    keys = ("min", "max", "cost", *["baseline"] * (not is_level))
    return entry.model_copy(update={key: _filled(getattr(entry, key), numbers) for key in keys})


def _filled(value: Any, numbers: Mapping[str, float]) -> Any:
    if isinstance(value, dict):
        return {key: _filled(item, numbers) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, numbers) for item in value]
    return with_numbers(value, numbers) if isinstance(value, str) else value
