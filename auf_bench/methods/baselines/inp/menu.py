"""The choices of one stage, numbered. A continuous action takes evenly spaced values."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from auf_bench.arrays import Array, Values
from auf_bench.problem.actions import LEAVE_ALONE, Interval, Option
from auf_bench.problem.choices import action_table
from auf_bench.problem.task import Task


@dataclass(frozen=True)
class Menu:
    """`task` is the stage alone. Choice 0 leaves it alone, whether or not that is on offer."""

    task: Task
    options: tuple[Option, ...]
    grid: int

    @cached_property
    def choices(self) -> list[tuple[Option, tuple[float, ...]]]:
        """Each has an option, and how far along its bounds each continuous action is."""
        shares = np.linspace(0, 1, self.grid).tolist()
        options = (LEAVE_ALONE, *self.options)
        return [(o, point) for o in options for point in product(shares, repeat=len(o.free))]

    @property
    def size(self) -> int:
        return 1 + sum(int(self.grid ** len(option.free)) for option in self.options)

    @property
    def is_offered(self) -> Array:
        return np.arange(self.size) >= (bool(self.options) and not self.task.offers_past_practice)

    def settings(self, choice: int, seen: Values) -> dict[str, Array]:
        """The raw value of each action that the choice sets, baselines included."""
        option, shares = self.choices[choice]
        found = {name: rule(seen) for name, rule in self.task.baselines.items()}
        found |= {name: np.asarray(level) for name, level in option.fixed.items()}
        for name, share in zip(option.free, shares, strict=True):
            action = self.task.actions[name]
            assert isinstance(action, Interval)
            found[name] = np.nan_to_num((1 - share) * action.low(seen) + share * action.high(seen))
        return found

    def actions(self, chosen: Array, seen: pd.DataFrame) -> pd.DataFrame:
        """The table of actions when episode i takes the choice `chosen[i]`."""
        points, options = [], np.full(len(chosen), -1)
        for index, (option, first, shape) in enumerate(self._spans()):
            options[chosen >= first] = index
            low, high = self.task.box(option.free, seen)
            steps = (chosen - first)[:, None] // shape % self.grid
            points.append(np.clip(low + (high - low) * steps / (self.grid - 1), low, high))
        return action_table(self.task, self.options, points, options)

    def chosen(self, done: pd.DataFrame, seen: pd.DataFrame) -> Array:
        """The reverse: the nearest choice to what each episode did."""
        found, is_set = np.zeros(len(seen), int), done[list(self.task.actions)].notna().to_numpy()
        for option, first, shape in self._spans():
            rows = (is_set == [name in option.altered for name in self.task.actions]).all(axis=1)
            for name, level in option.fixed.items():
                rows &= (done[name] == level).to_numpy()
            low, high = self.task.box(option.free, seen[rows])
            shares = (done[list(option.free)][rows].to_numpy(float) - low) / np.where(
                high > low, high - low, 1
            )
            found[rows] = first + np.rint(shares.clip(0, 1) * (self.grid - 1)) @ shape
        return found

    def _spans(self) -> Iterator[tuple[Option, int, Array]]:
        """Each option, its first choice, and how many choices lie between steps of each action."""
        first = 1
        for option in self.options:
            yield option, first, self.grid ** np.arange(len(option.free))[::-1]
            first += self.grid ** len(option.free)
