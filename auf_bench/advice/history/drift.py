"""Whether outcomes respond as they used to, by Chow's test at many times and a test for trend.

Both ask whether the level, and the slopes of the actions and the context, change with time. A break
ends the history that is used. A trend makes time a context variable, set to the present.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from auf_bench.advice.history.working import Working, orthonormal
from auf_bench.arrays import Array
from auf_bench.problem.task import Task
from auf_bench.tables.dataset import Dataset

# A false break costs most of the rows, and a false trend only a little precision.
_BREAK_LEVEL, _TREND_LEVEL = 0.005, 0.05
_CUTS = 24  # times tried in a pass; closer ones are nearly the same test
_FEWEST_ROWS = 40  # on either side of a break
_MOST_SLOPES = 8  # of the context


@dataclass(frozen=True)
class Drift:
    """`since` is the time of the last break, if there is one."""

    since: float | None
    has_trend: bool


def find_drift(task: Task, data: Dataset) -> Drift:
    """Binary segmentation towards the present: cut at a break, then test what is left."""
    assert data.time is not None
    since = None
    while True:
        usable = data.time >= (-np.inf if since is None else since)
        if (usable & data.decided(task)).sum() < _FEWEST_ROWS:
            return Drift(since, False)
        test = _Test(Working.fit(task, data, usable, task.recording.time), data)
        if (cut := test.found_break(max(_FEWEST_ROWS, 4 * len(task.variables)))) is None:
            return Drift(since, test.has_trend())
        since = cut


class _Test:
    def __init__(self, working: Working, data: Dataset) -> None:
        assert data.time is not None
        self.working, self.time = working, data.time[working.rows]
        self.residuals = working.unexplained(working.targets)
        actions, level = working.actions, np.ones((len(self.time), 1))
        self.changing = np.hstack([level, actions, actions**2, working.others[:, :_MOST_SLOPES]])
        self.clock = ((self.time - self.time.mean()) / (self.time.std() or 1))[:, None]
        self.effect = 1.0 if data.groups is None else working.sharing(data.groups).effect

    def found_break(self, fewest: int) -> float | None:
        """The best break, if it is significant and a trend does not explain it as well."""
        ordered = np.sort(self.time)
        cuts = np.unique(ordered[fewest : len(ordered) - fewest + 1])
        cuts = cuts[np.searchsorted(ordered, cuts) >= fewest]
        if not len(cuts):
            return None
        step = -(-len(cuts) // _CUTS)
        middle = max(range(0, len(cuts), step), key=lambda i: self._score(self._after(cuts[i]))[0])
        near = cuts[max(middle - step, 0) : middle + step + 1]
        best = float(
            max(near[:: -(-len(near) // _CUTS)], key=lambda t: self._score(self._after(t))[0])
        )
        after, trend = self._after(best), self.changing * self.clock
        alone, steady, both = map(self._score, (after, trend, np.hstack([after, trend])))
        looks = min(len(cuts), _CUTS)
        if alone[0] < steady[0] + 2 * np.log(looks):
            alone = both[0] - steady[0], both[1] - steady[1]
        return best if self._chance(*alone) * looks < _BREAK_LEVEL else None

    def has_trend(self) -> bool:
        """A trend in the actions counts too, since time could then pass for their effect."""
        blocks = self.clock, self.changing * self.clock
        outcomes = min(self._chance(*self._score(block)) for block in blocks) * len(blocks)
        actions = self.working.actions - self.working.actions.mean(axis=0)
        squares = (self.clock.T @ actions) ** 2 / (actions.var(axis=0) + 1e-12) / len(actions)
        chosen = chdtrc(1, squares.max() / self.effect) * squares.size
        return bool(outcomes < _TREND_LEVEL or chosen < _BREAK_LEVEL)

    def _after(self, cut: float) -> Array:
        return np.asarray(self.changing * (self.time >= cut)[:, None])

    def _score(self, features: Array) -> tuple[float, int]:
        """The likelihood-ratio statistic of adding features, over the design effect, and its
        degrees of freedom; for the goal's term where it is largest."""
        span = orthonormal(self.working.unexplained(features), len(features))
        shares = ((span.T @ self.residuals) ** 2).sum(axis=0) / (
            (self.residuals**2).sum(axis=0) + 1e-9
        )
        spare = len(features) - self.working.span.shape[1] - span.shape[1] / 2
        return float(-spare * np.log1p(-min(shares.max(), 1 - 1e-12)) / self.effect), span.shape[1]

    def _chance(self, statistic: float, freedom: int) -> float:
        return float(chdtrc(freedom, statistic) * self.residuals.shape[1]) if freedom else 1.0
