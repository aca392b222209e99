"""Rows as evidence: their blanks, their weights, which of them share their luck, and when."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auf_bench.arrays import Array


@dataclass(frozen=True)
class Dataset:
    """`frame` has a column per variable, with NaN for a blank. The arrays have an entry per row."""

    frame: pd.DataFrame
    weights: Array  # how much evidence a row is; 1 for one independent case
    groups: Array | None = None  # rows of one number share their luck
    time: Array | None = None

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Dataset":
        """Independent rows of equal weight."""
        return cls(frame, np.ones(len(frame)))

    def __len__(self) -> int:
        return len(self.frame)

    def take(self, rows: Array) -> "Dataset":
        groups, time = (None if v is None else v[rows] for v in (self.groups, self.time))
        return Dataset(
            self.frame.iloc[rows].reset_index(drop=True), self.weights[rows], groups, time
        )

    def complete(self) -> pd.DataFrame:
        """What a method's `fit` is given: the rows without a blank."""
        return self.frame.dropna().reset_index(drop=True)
