"""The limit under `--extrapolate`."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from auf_bench.advice.support.support import Support
from auf_bench.arrays import Array
from auf_bench.problem.actions import Option
from auf_bench.problem.feasible import Narrowing


@dataclass(frozen=True)
class Anywhere:
    """Whole numbers stay whole, and nothing else of the support holds."""

    support: Support

    def narrowing(self, option: Option, contexts: pd.DataFrame) -> Narrowing:
        within, tried = self.support.narrowing(option, contexts), self.support.tried
        grids = {
            name: replace(grid, decimals=np.full(len(contexts), tried[name].finest), tried=None)
            for name, grid in within.grids.items()
        }
        return Narrowing(grids=grids, examples=within.examples)

    def may_stay(self, contexts: pd.DataFrame) -> Array:
        return self.support.may_stay(contexts)
