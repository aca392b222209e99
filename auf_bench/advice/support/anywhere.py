"""The limit under `--extrapolate`."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from auf_bench.advice.support.support import Support
from auf_bench.advice.support.tried import Tried
from auf_bench.arrays import Array
from auf_bench.problem.feasible import Domain


@dataclass(frozen=True)
class Anywhere:
    """Whole numbers stay whole, and nothing else of the support holds."""

    support: Support

    def narrowed(self, domain: Domain, contexts: pd.DataFrame) -> Domain:
        tried = [self.support.tried[name] for name in domain.option.free]
        low, high = domain.low.copy(), domain.high.copy()
        for j, values in enumerate(tried):
            low[:, j], high[:, j] = values.within(low[:, j], high[:, j], anywhere=True)
        starts = self.support.narrowed(domain, contexts).restriction
        assert starts is not None
        is_open = domain.is_open & (low <= high).all(axis=1)
        domain = Domain(domain.option, low, np.maximum(low, high), is_open)
        return replace(domain, restriction=_Rounding(starts.starts, tried, domain))

    def may_stay(self, contexts: pd.DataFrame) -> Array:
        return self.support.may_stay(contexts)


@dataclass(frozen=True)
class _Rounding:
    starts: Array
    tried: list[Tried]
    domain: Domain

    def __call__(self, rows: Array, points: Array) -> tuple[Array, Array]:
        scales = np.array([10.0 ** (0 if t.is_whole else t.finest) for t in self.tried])
        rounded = (points * scales).round() / scales
        return rounded.clip(self.domain.low[rows, None], self.domain.high[rows, None]), np.array(
            True
        )
