"""`inp` (ICLR 2026): alter an action only where that beats leaving it alone and watching."""

from dataclasses import dataclass
from math import prod
from typing import ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

from auf_bench.decide.histories import StageByStage
from auf_bench.errors import InputError
from auf_bench.methods.base import Settings
from auf_bench.methods.baselines.inp.menu import Menu
from auf_bench.methods.baselines.inp.model import CaseModel
from auf_bench.methods.baselines.inp.recursion import ChoicePoint, Recursion
from auf_bench.models.design import EncodedRows
from auf_bench.problem.decisions import Decisions
from auf_bench.problem.graph import ancestors, descendants
from auf_bench.problem.task import Task

# Each sequence of choices is simulated on every case, at some 30 million cases a second.
_WORK, _MOST_SEQUENCES = 2**26, 20_000
_LEAST_CASES, _MOST_CASES = 2**12, 2**17
_CASES_PER_HISTORY = 64  # half of them choose, which tells chances about 0.1 apart
_LEAST_GRID = 3  # both bounds and the middle


class Inp(Settings):
    """InP: the best of altering each action and watching it, over discrete or binned histories."""

    honours: ClassVar = ("stages", "any-goal")

    bins: int = Field(6, ge=1, description="most bins for a continuous variable that is seen")
    grid: int = Field(9, ge=2, description="most values to try for a continuous action")

    def check(self, task: Task) -> None:
        parts = task.parts
        grid = min(self.grid, _LEAST_GRID)
        if (count := prod(Menu(p, p.options, grid).size for p in parts)) > _MOST_SEQUENCES:
            raise InputError(
                f"it tries every sequence of choices, and takes at most {_MOST_SEQUENCES:,}. Even "
                f"with {grid} values for each continuous action there are {count:,}."
            )

    def fit(self, task: Task, rows: pd.DataFrame, rng: np.random.Generator) -> "InpPolicy":
        recursion, warnings = self.solved(task, rows, rng)
        return InpPolicy(recursion.model.design, tuple(recursion.menus), recursion.points, warnings)

    def solved(
        self, task: Task, rows: pd.DataFrame, rng: np.random.Generator
    ) -> tuple[Recursion, tuple[str, ...]]:
        """The recursion, and a warning for each parameter that had to be lowered."""
        self.check(task)
        design, due = EncodedRows.fit(task, rows), _due(task)
        model = CaseModel.fit(design, [name for names in due for name in names])
        menus = self._menus(design)
        affordable = 2 ** (_WORK // prod(menu.size for menu in menus)).bit_length() // 2
        cases = model.cases(min(max(affordable, _LEAST_CASES), _MOST_CASES), rng)
        seen = task.seen(len(menus))
        room = len(cases.weights) / _CASES_PER_HISTORY
        room /= prod(float(len(model.levels[name])) for name in seen if name in model.levels)
        binned = sum(name not in model.levels for name in seen)
        bins = int(np.clip(room ** (1 / binned) + 1e-9, 1, self.bins)) if binned else self.bins
        recursion = Recursion(task, model, menus, due, bins)
        recursion.solve(cases)
        used = {"bins": (bins, self.bins), "grid": (menus[0].grid, self.grid)}
        return recursion, tuple(
            f"`{key}` was lowered from {asked} to {got}, as there are too many histories"
            for key, (got, asked) in used.items()
            if got < asked
        )

    def _menus(self, design: EncodedRows) -> list[Menu]:
        """With the finest grid at which every sequence of choices gets enough cases."""
        parts = design.task.parts
        is_discrete = not any(option.free for part in parts for option in part.options)
        for grid in range(self.grid, min(self.grid, _LEAST_GRID) - 1, -1):
            menus = [Menu(p, tuple(design.encoding.seen(p.options)), grid) for p in parts]
            if is_discrete or prod(menu.size for menu in menus) * _LEAST_CASES <= _WORK:
                break
        return menus


def _due(task: Task) -> list[list[str]]:
    """The variables that matter, parents first, by the last stage that can affect them."""
    dag = task.dag(list(task.actions))
    wanted = {*task.goal.names, *task.seen(len(task.stages))}
    last = dict.fromkeys(wanted | ancestors(dag, wanted), 0)
    for number, stage in enumerate(task.stages, 1):
        last |= dict.fromkeys(
            last.keys() & {*stage.actions, *descendants(dag, stage.actions)}, number
        )
    return [[n for n in dag if last.get(n) == number] for number in range(len(task.stages) + 1)]


@dataclass(frozen=True)
class InpPolicy(StageByStage):
    design: EncodedRows
    menus: tuple[Menu, ...]
    points: dict[tuple[int, ...], ChoicePoint]
    warnings: tuple[str, ...]

    def decide_stage(self, stage: int, seen: pd.DataFrame, done: pd.DataFrame) -> Decisions:
        n, encoded = len(seen), self.design.encoding.encode(seen, self.design.task.seen(stage))
        paths = [menu.chosen(done, seen) for menu in self.menus[: stage - 1]]
        sizes = [menu.size for menu in self.menus[: stage - 1]]
        keys = np.ravel_multi_index(paths, sizes) if paths else np.zeros(n, int)
        best, chance, left_alone = np.empty(n, int), np.empty(n), np.empty(n)
        for rows in pd.Series(keys).groupby(keys).indices.values():
            path, histories = tuple(int(p[rows[0]]) for p in paths), np.zeros(len(rows), int)
            for split in (s for k in range(stage) for s in self.points[path[:k]].splits):
                histories = split.follow(histories, encoded[split.name][rows])
            point = self.points[path]
            best[rows], chance[rows] = point.best[histories], point.chance[histories]
            left_alone[rows] = point.left_alone[histories]
        actions = self.menus[stage - 1].actions(best, seen)
        return Decisions(actions, chance, no_action=left_alone, warnings=self.warnings)
