"""The past cases that are like a new one, and the actions that they got."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from auf_bench.advice.support.cloud import FEWEST_CASES, Cloud
from auf_bench.advice.support.propensity import PastPractice
from auf_bench.arrays import Array
from auf_bench.problem.goal import Level

# A caliper of half a standard deviation, for each action. Contexts are rounded to half of that, so
# that those which agree share their similar cases.
_CALIPER, _GRID = 0.5, 0.25
_FEWEST_SIMILAR = 25  # times the square of the number of actions
_MOST_SIMILAR, _MOST_SEARCHED = 1000, 50_000

Place = tuple[int, ...]
Cell = tuple[tuple[str, Level], ...]  # the levels of some actions


@dataclass(frozen=True)
class Got:
    """The similar cases that got some levels, and the region of their dials, if there are any."""

    rows: Array
    cloud: Cloud | None


class SimilarCases:
    """Neighbours in the coordinates of past practice: all within a caliper, and at least a few."""

    def __init__(
        self, practice: PastPractice, past: pd.DataFrame, overhangs: dict[str, float]
    ) -> None:
        """`overhangs` has an entry for each action."""
        self.practice, self.past, self.overhangs = practice, past, overhangs
        n_actions = len(overhangs)
        self.coordinates = practice.coordinates(past, is_past=True)
        self.caliper = _CALIPER * np.sqrt(n_actions)
        self.fewest = int(
            min(_FEWEST_SIMILAR * n_actions**2, max(len(past) / 4, min(len(past), 15)))
        )

    @cached_property
    def got(self) -> Callable[..., Got | None]:
        return lru_cache(4096)(self._got)

    @cached_property
    def _tree(self) -> Callable[[Cell], tuple[Array, KDTree]]:
        return lru_cache(None)(self._cell_tree)

    def places(self, contexts: pd.DataFrame) -> list[Place]:
        rounded = np.rint(self.practice.coordinates(contexts) / _GRID).astype(int)
        return list(map(tuple, rounded.tolist()))

    def _got(self, place: Place, cell: Cell = (), dials: tuple[str, ...] = ()) -> Got | None:
        """None if too few similar cases got the cell's levels."""
        centre, (rows, tree) = np.multiply(place, _GRID), self._tree(cell)
        reach = self._tree(())[1].query(centre, [self.fewest])[0][0]
        if len(rows) < FEWEST_CASES:
            return None
        radius = max(self.caliper, reach + _GRID / 2)
        near = np.sort(tree.query_ball_point(centre, radius)).astype(int)[:_MOST_SIMILAR]
        if len(near) < FEWEST_CASES:
            return None
        scaled = [self.practice.basis.scaled(n, self.past[n].to_numpy()[rows[near]]) for n in dials]
        overhang = np.array([self.overhangs[name] for name in dials])
        return Got(rows[near], Cloud.of(np.column_stack(scaled), overhang) if dials else None)

    def _cell_tree(self, cell: Cell) -> tuple[Array, KDTree]:
        matches = [(self.past[name] == level).to_numpy() for name, level in cell]
        rows = np.flatnonzero(np.all([np.full(len(self.past), True), *matches], axis=0))[
            :_MOST_SEARCHED
        ]
        return rows, KDTree(self.coordinates[rows])
