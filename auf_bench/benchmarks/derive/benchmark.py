"""Fitted mechanisms and their task, joined into a benchmark."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from auf_bench.benchmarks.benchmark import Benchmark, Equation
from auf_bench.models.forward import forward, needed
from auf_bench.numerics.seeds import rng_for
from auf_bench.problem.actions import Interval
from auf_bench.problem.expressions import Expression, Texts
from auf_bench.problem.graph import Graph
from auf_bench.problem.task import Task

_TRIAL_CONTEXTS = 2**18  # enough to see bounds that cross in one row of 50,000


def assemble(
    task: Task, mechanisms: Mapping[str, Equation], rows: pd.DataFrame
) -> tuple[Benchmark, list[str]]:
    """The checked benchmark, with notes on what its user should know."""
    texts: dict[str, Texts] = {}
    for name, mechanism in mechanisms.items():
        texts[name] = mechanism.texts(texts)
    task = replace(
        task,
        graph=Graph({name: mechanism.parents for name, mechanism in mechanisms.items()}),
        categorical=task.categorical | {name for name in texts if texts[name]},
    )
    intervals = {name: a for name, a in task.actions.items() if isinstance(a, Interval)}
    notes = [note for part in task.parts for note in _beyond_the_data(part, rows)]
    for name, action in intervals.items():
        if action.parents and _can_cross(action, mechanisms):
            high = Expression.parse(f"maximum({action.low.text}, {action.high.text})")
            task = replace(task, actions=task.actions | {name: replace(action, high=high)})
            notes.append(
                f"the bounds of {name} cross in some generated rows, so its max is now {high.text}."
            )
    return Benchmark(task, dict(mechanisms), texts, digest=""), notes


def _beyond_the_data(task: Task, rows: pd.DataFrame) -> Iterator[str]:
    names = [name for name, action in task.actions.items() if isinstance(action, Interval)]
    for name, low, high in zip(names, *(side.T for side in task.box(names, rows)), strict=True):
        least, most = rows[name].min(), rows[name].max()
        slack = 0.1 * (most - least)
        if low.min() < least - slack or high.max() > most + slack:
            yield (
                f"{name} may be set from {low.min():g} to {high.max():g}, but the table covers "
                f"only {least:g} to {most:g}. Beyond that, effects are flat or extrapolated."
            )


def _can_cross(action: Interval, mechanisms: Mapping[str, Equation]) -> bool:
    """Whether generated contexts reverse bounds that every real row keeps in order."""
    sources, rng = needed(mechanisms, action.parents, ()), rng_for("bounds")
    noise = {name: rng.random((m.noise_size, _TRIAL_CONTEXTS)) for name, m in sources.items()}
    low, high = action.limits(forward(sources, {}, noise), _TRIAL_CONTEXTS)
    return bool(np.any(low > high))
