"""A regression in which no row's prediction has seen that row's group."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from auf_bench.advice.basis import ridge
from auf_bench.arrays import Array
from auf_bench.models.boosting import Boosting, Trees
from auf_bench.tables.dataset import FOLDS

FEWEST_TO_FIT = 30  # rows; with fewer, only a mean is learnt
_PENALTIES = (1.0, 30.0, 1e3, 3e4)  # of the ridge, in rows


class Regressors(NamedTuple):
    """Of the same rows: `linear` for the trees, and `curved` for the ridge."""

    linear: Array
    curved: Array


@dataclass(frozen=True)
class CrossFit:
    """For each fold, a ridge regression and boosted trees on its residuals, fitted without it."""

    folds: Array
    lines: list[tuple[Array, Array]]
    trees: list[Trees]
    scale: float = 1.0  # the unit of the trees' output

    @classmethod
    def fit(cls, features: Regressors, target: Array, folds: Array) -> "CrossFit":
        if len(target) < FEWEST_TO_FIT or not features.linear.shape[1] or not np.ptp(target):
            flat = np.zeros(features.curved.shape[1]), np.asarray(target.mean())
            return cls(folds, [flat] * FOLDS, [Trees(0.0)] * FOLDS)
        trained = [(features.curved[folds != k], target[folds != k]) for k in range(FOLDS)]
        rivals = [[ridge(x, y, penalty) for x, y in trained] for penalty in _PENALTIES]
        held = [_held_out(features.curved, lines, folds) for lines in rivals]
        best = int(np.argmin([np.square(target - index).sum() for index in held]))
        columns = np.column_stack([features.linear, held[best]])
        residuals = [target - features.curved @ slopes - level for slopes, level in rivals[best]]
        # LightGBM keeps single precision, so it is given residuals of unit size.
        scale = float(target.std())
        boosting = Boosting(columns, [], np.ones(len(target)), folds)
        trees = boosting.cross_validate([r / scale for r in residuals], False)
        return cls(folds, rivals[best], trees, scale)

    def __call__(self, features: Regressors, rows: Array | slice = slice(None)) -> Array:
        """For the fitted `rows`, perhaps with other features, from the fold that left each out."""
        folds = self.folds[rows]
        index = _held_out(features.curved, self.lines, folds)
        columns = np.column_stack([features.linear, index])
        for k, trees in enumerate(self.trees):
            index[folds == k] += self.scale * trees(columns[folds == k])
        return index


def _held_out(features: Array, lines: list[tuple[Array, Array]], folds: Array) -> Array:
    every = np.column_stack([features @ slopes + level for slopes, level in lines])
    return every[np.arange(len(folds)), folds]
