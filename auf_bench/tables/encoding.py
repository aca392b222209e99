"""Columns as numbers: category codes, one-hot features and standardisation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auf_bench.arrays import Array, Values
from auf_bench.problem.actions import Option
from auf_bench.problem.goal import Level
from auf_bench.problem.task import Task

UNSEEN = -1


@dataclass(frozen=True)
class Column:
    """One variable as the training rows show it.

    A category has `levels`, in order of first appearance, and is encoded as the level's index
    (UNSEEN for any other). A number keeps its raw units; `scale` is 1 if it is constant.
    """

    levels: tuple[Level, ...] | None = None
    mean: float = 0.0
    scale: float = 1.0

    @classmethod
    def fit(cls, values: "pd.Series", categorical: bool) -> "Column":
        if categorical or not pd.api.types.is_numeric_dtype(values):
            return cls(levels=tuple(values.drop_duplicates().tolist()))
        numbers = values.to_numpy(dtype=float)
        if numbers.min() == numbers.max():
            return cls(mean=float(numbers[0]))
        return cls(mean=float(numbers.mean()), scale=float(numbers.std()))

    @property
    def width(self) -> int:
        """The number of features."""
        return 1 if self.levels is None else len(self.levels)

    def encode(self, values: "pd.Series | Sequence[Level] | Array") -> Array:
        if self.levels is None:
            return np.asarray(values, dtype=float)
        return np.asarray(pd.Index(self.levels).get_indexer(pd.Index(values)), dtype=float)

    def features(self, encoded: Array, standardize: bool = True) -> Array:
        """(..., width): a one-hot category, or the number."""
        if self.levels is not None:
            return np.asarray(encoded[..., None] == np.arange(self.width), dtype=float)
        return ((encoded - self.mean) / self.scale if standardize else encoded)[..., None]


@dataclass(frozen=True)
class Encoding:
    """The columns of a task's variables."""

    columns: dict[str, Column]

    @classmethod
    def fit(cls, task: Task, rows: pd.DataFrame) -> "Encoding":
        return cls({n: Column.fit(rows[n], n in task.categorical) for n in task.variables})

    def encode(self, frame: pd.DataFrame, names: Iterable[str] | None = None) -> dict[str, Array]:
        """A float array for each of `names`, which defaults to every variable."""
        names = self.columns if names is None else names
        return {name: self.columns[name].encode(frame[name]) for name in names}

    def features(
        self, values: Values, names: Sequence[str], shape: tuple[int, ...], standardize: bool = True
    ) -> Array:
        """(*shape, total width): the features of the encoded `names`, side by side."""
        parts = [self.columns[name].features(values[name], standardize) for name in names]
        parts = [np.broadcast_to(part, (*shape, part.shape[-1])) for part in parts]
        return np.concatenate([np.empty((*shape, 0)), *parts], axis=-1)

    def fixed(self, option: Option) -> dict[str, Array]:
        """An option's discrete values, encoded as scalars."""
        return {n: self.columns[n].encode([level])[0, ...] for n, level in option.fixed.items()}

    def seen(self, options: Iterable[Option]) -> list[Option]:
        """The options that set no category to a level that the training rows lack."""
        return [
            option
            for option in options
            if all(
                (levels := self.columns[name].levels) is None or level in levels
                for name, level in option.fixed.items()
            )
        ]
