"""Doubly robust scores: for each logged row, what it would have come to under planned actions.

ψ = m(x, d) + α (y − m(x, a)), where a is the logged action and d the planned one, m is a
cross-fitted regression, and α weighs the rows whose a resembles d. The mean of ψ is right if either
m or α is. Both take d as one more covariate, so a plan may go by anything known before acting.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import chi2

from auf_bench.advice.evaluation.log import Log
from auf_bench.advice.evaluation.regression import FEWEST_TO_FIT, CrossFit, Regressors
from auf_bench.advice.evaluation.weights import Weights, balanced, calibrated
from auf_bench.advice.support.propensity import Score
from auf_bench.arrays import Array

# A window first holds this share of the rows, times n^(-1/5). That rate would suit a local mean,
# so it undersmooths for a local quadratic, whose bias then shrinks faster than its noise.
_WINDOW_SHARE = 1.5
_WINDOW_STEPS = (0.35, 0.5, 0.7, 1.0, 1.4)  # the multiples of that radius that are tried
_WIDEST = 0.85  # no window is wider than one that holds this share of past practice's own noise
_LEAST_SPREAD = 0.02  # of an action's own, where it followed a formula


@dataclass(frozen=True)
class RobustScores:
    """`values` are (n, targets). `bias` (targets,) is the likely size of that in Σ w ψ."""

    values: Array
    alpha: Array
    unsupported: Array
    bias: Array

    @classmethod
    def zeros(cls, n: int, targets: int) -> "RobustScores":
        return cls(np.zeros((n, targets)), np.zeros(n), np.full(n, False), np.zeros(targets))

    def __add__(self, other: "RobustScores") -> "RobustScores":
        return RobustScores(*(own + vars(other)[name] for name, own in vars(self).items()))

    def take(self, rows: Array) -> "RobustScores":
        return RobustScores(self.values[rows], self.alpha[rows], self.unsupported[rows], self.bias)

    def put(self, rows: Array, part: "RobustScores") -> None:
        self.values[rows], self.alpha[rows] = part.values, part.alpha
        self.unsupported[rows] = part.unsupported
        self.bias[:] += part.bias

    def without(self, rows: Array) -> "RobustScores":
        return replace(self, alpha=self.alpha * ~rows, unsupported=self.unsupported & ~rows)


@dataclass(frozen=True)
class Arm:
    """Logged rows in all of which the plan sets the same actions: the columns of `planned`.

    `given` is what to adjust for, and only `usable` rows can match the plan.
    """

    log: Log
    planned: pd.DataFrame
    given: list[str]
    usable: Array

    def scores(self, targets: Array) -> RobustScores:
        """The first column of `targets` (n, t) chooses the window."""
        logged, wanted = self._features(self.log.data.frame, 1), self._features(self._frame, 0)
        models = [CrossFit.fit(logged, target, self.log.folds) for target in targets.T]
        fitted, promised = (np.column_stack([m(f) for m in models]) for f in (logged, wanted))
        weights, residuals = self.log.data.weights, targets - fitted
        noise, spread = np.sqrt(np.mean(residuals**2, axis=0)), targets[:, 0].std()
        rivals = list(self._candidates())
        # The bias that m sees in smoothing is corrected, but m may be wrong by as much. It counts
        # as no smaller in a wider window, where it would be small only by luck.
        smoothing = np.abs([(weights * rival.alpha) @ (fitted - promised) for rival in rivals])
        imbalance = np.outer([rival.imbalance for rival in rivals], noise)
        biases = np.hypot(np.maximum.accumulate(smoothing), imbalance)
        errors = [
            (bias, noise[0] * np.linalg.norm(weights * r.alpha), spread * weights @ r.unsupported)
            for r, bias in zip(rivals, biases[:, 0], strict=True)
        ]
        best = rivals[index := int(np.linalg.norm(errors, axis=1).argmin())]
        values = promised + best.alpha[:, None] * residuals
        return RobustScores(values, best.alpha, best.unsupported, biases[index])

    @cached_property
    def _names(self) -> list[str]:
        return list(map(str, self.planned))

    @cached_property
    def _frame(self) -> pd.DataFrame:
        """The rows with the planned actions in place of the logged ones."""
        return self.log.data.frame.assign(**{name: self.planned[name] for name in self._names})

    @cached_property
    def _compared(self) -> tuple[Array, Array]:
        return self.log.compared(self.planned)

    @cached_property
    def _covariates(self) -> Regressors:
        """Of the plan and of what is adjusted for."""
        basis, names = self.log.basis, [*self._names, *self.given]
        return Regressors(
            basis.linear(self._frame, names), basis.curved(self._frame, names, self._names)
        )

    def _features(self, frame: pd.DataFrame, is_logged: int) -> Regressors:
        """For m. Offsets from the plan let it follow a ridge along which the plan runs."""
        basis, names = self.log.basis, [*self._names, *self.given]
        agrees, offsets = self._compared
        apart = is_logged * np.column_stack([offsets, ~agrees] if self._names else [offsets])
        own = np.hstack([basis.linear(self._frame, self._names), apart])
        return Regressors(
            np.hstack([basis.linear(frame, names), own]),
            np.hstack([basis.curved(frame, names, self._names), own, apart**2]),
        )

    def _candidates(self) -> Iterator[Weights]:
        """The weights under each window, the narrowest first."""
        agrees, offsets = self._compared[0] & self.usable, self._compared[1]
        expected = np.zeros_like(offsets)
        for j, offset in enumerate(offsets.T):
            expected[:, j] = CrossFit.fit(self._covariates, offset, self.log.folds)(
                self._covariates
            )
        spreads = np.maximum((offsets - expected).std(axis=0), _LEAST_SPREAD)
        offsets, expected = offsets / spreads, expected / spreads
        distances = np.where(agrees, np.linalg.norm(offsets, axis=1), np.inf)
        first, radii = self._radii(distances[agrees], agrees)
        score = self._score(distances <= first, expected)
        others = np.hstack([expected, self._covariates.linear])
        for radius in radii:
            matches = distances <= radius
            propensity = calibrated(self.log, score, matches)
            yield balanced(self.log, propensity, matches, offsets / (radius or 1), others)

    def _radii(self, distances: Array, rows: Array) -> tuple[float, list[float]]:
        """The usual radius and all that are tried, in standard deviations of past practice."""
        if not distances.any():
            return 0.0, [0.0]
        tries = self.log.data.frame[self._names][rows].groupby(self.log.units[rows]).value_counts()
        widest = float(np.sqrt(chi2.ppf(_WIDEST, self._compared[1].shape[1])))
        first = min(
            float(np.quantile(distances, min(_WINDOW_SHARE * len(tries) ** -0.2, 1))), widest
        )
        return first, sorted({min(first * step, widest) for step in _WINDOW_STEPS})

    def _score(self, matches: Array, expected: Array) -> Array:
        """A cross-fitted logit of matching, given the `expected` offsets from the plan."""
        if len(matches) < FEWEST_TO_FIT or matches.all() or not matches.any():
            return np.zeros(len(matches))
        squares = np.minimum(expected**2, 25).sum(axis=1) / 2
        features = np.column_stack([self._covariates.curved, expected, squares])
        return Score.fit(features, 1.0 * matches, self.log.folds, True).past
