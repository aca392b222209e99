"""Context that follows from time: the seasons of a date, and the present under a trend."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.problem.graph import Graph
from auf_bench.problem.task import Task

# Each cycle's length in days, and how much of one turn the history has to cover.
_CYCLES = {"time of year": (365.2425, 0.9), "time of day": (1.0, 3.0)}
_WEEKDAY = "weekday"
_FEWEST_WEEKS = 3


@dataclass(frozen=True)
class Calendar:
    """`cycles` pairs a date of the context with a cycle. `present` gives the time of new cases."""

    cycles: tuple[tuple[str, str], ...] = ()
    present: dict[str, float] = field(default_factory=dict)

    @classmethod
    def fit(cls, rows: pd.DataFrame, dates: list[str], present: dict[str, float]) -> "Calendar":
        cycles = []
        for name in dates:
            days = rows[name].to_numpy()
            for cycle, (length, turns) in _CYCLES.items():
                if np.ptp(days) >= turns * length and len(np.unique(days % length)) > 2:
                    cycles.append((name, cycle))
            # Monthly dates fall on all weekdays too, but are not those of single days.
            is_daily = (
                (np.diff(np.unique(days // 1)) < 7).mean() > 0.5 if np.ptp(days) > 1 else False
            )
            if is_daily and np.ptp(days) >= 7 * _FEWEST_WEEKS:
                cycles.append((name, _WEEKDAY))
        return cls(tuple(cycles), present)

    def columns(self, rows: pd.DataFrame) -> dict[str, Array]:
        found = {name: np.full(len(rows), time) for name, time in self.present.items()}
        for name, cycle in self.cycles:
            days = rows[name].to_numpy(dtype=float)
            if cycle == _WEEKDAY:
                found[f"{cycle} of {name}"] = days // 1 % 7
                continue
            angle = 2 * np.pi * (days / _CYCLES[cycle][0] % 1)
            found[f"{cycle} of {name} (sine)"] = np.sin(angle)
            found[f"{cycle} of {name} (cosine)"] = np.cos(angle)
        return found

    def extended(self, task: Task, rows: pd.DataFrame) -> Task:
        """The task in which these columns are context, and may bear on everything else."""
        added = tuple(self.columns(rows[:0]))
        parents = {
            name: own if name in task.context else tuple(dict.fromkeys((*own, *added)))
            for name, own in task.graph.parents.items()
            if name not in added
        }
        weekdays = {f"{cycle} of {name}" for name, cycle in self.cycles if cycle == _WEEKDAY}
        return replace(
            task,
            stage=replace(task.stage, see=(*task.context, *added)),
            graph=Graph(dict.fromkeys(added, ()) | parents, task.graph.blocks),
            categorical=task.categorical | weekdays,
        )
