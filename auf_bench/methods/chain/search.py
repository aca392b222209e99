"""The best values of one option's continuous actions, inside what the history has seen."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from auf_bench.arrays import Array, Values
from auf_bench.methods.chain.history import History, standardise
from auf_bench.methods.chain.simulation import MOST_DRAWS, Simulation
from auf_bench.numerics.evolution import Effort, maximise
from auf_bench.problem.actions import Option

_DRAWS = (16, 32, 128)  # for screening, climbing and polishing


def _effort(k: int) -> Effort:
    if k == 1:
        return Effort(screened=24, starts=2, climbing=2, polishing=3)
    return Effort(min(64 * k, 256), 3, min(3 * k, 14), min(3 * k, 12))


@dataclass(frozen=True)
class Search:
    """`ranges` limits each numeric action. `simulation` gives the option's, by number of draws."""

    history: History
    option: Option
    ranges: Mapping[str, tuple[float, float]]
    simulation: Callable[[int], Simulation]

    def best(self, contexts: pd.DataFrame, rng: np.random.Generator) -> tuple[Array, Array]:
        """Raw values (n, k) and their chances, which are -inf where the bounds leave nothing."""
        history, n = self.history, len(contexts)
        columns = history.encoding.columns
        free = [name for name in history.order if name in self.option.free]
        bounds = history.task.box(free, contexts)
        seen = np.array([self.ranges[name] for name in free]).reshape(-1, 2)
        low, high = np.maximum(bounds[0], seen[:, 0]), np.minimum(bounds[1], seen[:, 1])
        ends = {
            name: standardise(columns[name], np.array([low[:, j], high[:, j]]))
            for j, name in enumerate(free)
        }
        known = history.known(contexts, history.task.context)
        for name, value in history.encoding.fixed(self.option).items():
            known[name] = np.full((n, 1, 1), standardise(columns[name], value))
        chance = partial(self._chance, known, ends)
        stages = [partial(chance, draws) for draws in _DRAWS]
        unit = maximise(stages, low.shape, _effort(len(free)), rng)
        chances = chance(MOST_DRAWS, np.arange(n), unit[:, None])[:, 0]
        values = np.clip(low * (1 - unit) + high * unit, *bounds)
        listed = [free.index(name) for name in self.option.free]
        return values[:, listed], np.where((low <= high).all(axis=1), chances, -np.inf)

    def _chance(self, known: Values, ends: Values, draws: int, rows: Array, unit: Array) -> Array:
        """(P, K): the chance in contexts `rows` (P,) at points (P, K, k) of the unit cube."""
        values = {name: column[rows] for name, column in known.items()}
        for j, (name, (start, end)) in enumerate(ends.items()):
            width = (end - start)[rows, None, None]
            values[name] = start[rows, None, None] + unit[..., j, None] * width
        return self.simulation(draws).chance(values, len(rows))
