"""How past actions followed from some columns, as coordinates in which similar cases lie close.

Cases are similar when they would have been treated alike, which is what a propensity score says
(Rosenbaum and Rubin, 1983). A column that never swayed the choice then makes no case unusual.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auf_bench.advice.basis import SAMPLE_ROWS, Featuriser, logistic, ridge
from auf_bench.arrays import Array
from auf_bench.models.boosting import Boosting, Trees
from auf_bench.problem.goal import Level
from auf_bench.tables.dataset import FOLDS, Dataset

_LOGITS_PER_UNIT = 2.0  # about the standard deviation of the logistic distribution
_LEAST_SPREAD = 0.02  # of an action's own, where it followed a formula
_MOST_LEVELS = 8


@dataclass(frozen=True)
class Score:
    """Trees for each fold, on the features and on a linear index of them."""

    slopes: Array
    trees: list[Trees]
    past: Array  # each sampled row's score from the fold that did not see it

    @classmethod
    def fit(cls, features: Array, target: Array, folds: Array, is_binary: bool) -> "Score":
        index, slopes = np.empty(len(target)), []
        for fold in range(FOLDS):
            x, y = features[folds != fold], target[folds != fold]
            slopes.append(logistic(x, y) if is_binary else ridge(x, y)[0])
            index[folds == fold] = features[folds == fold] @ slopes[-1]
        boosting = Boosting(np.column_stack([features, index]), [], np.ones(len(target)), folds)
        trees = boosting.cross_validate([target] * FOLDS, is_binary)
        return cls(np.mean(slopes, axis=0), trees, boosting.held_out(trees))

    def __call__(self, features: Array) -> Array:
        features = np.column_stack([features, np.einsum("nd,d->n", features, self.slopes)])
        return np.asarray(np.mean([trees(features) for trees in self.trees], axis=0))


@dataclass(frozen=True)
class PastPractice:
    """Scores of each dial's mean and spread, and of the logit of each level of the other actions.

    They are fitted to the first rows of a history, which are a sample of it.
    """

    basis: Featuriser
    causes: list[str]
    means: dict[str, Score]
    spreads: dict[str, Score]
    residuals: dict[str, Array]
    logits: dict[tuple[str, Level], Score]

    @classmethod
    def fit(
        cls,
        basis: Featuriser,
        data: Dataset,
        causes: list[str],
        dials: list[str],
        levels: list[str],
    ) -> "PastPractice":
        rows, means, spreads, residuals, logits = data.frame[:SAMPLE_ROWS], {}, {}, {}, {}
        # Stretches of time would make bad folds here: practice is to be described, not foreseen.
        folds = Dataset(
            rows, data.weights, None if data.groups is None else data.groups[: len(rows)]
        ).folds
        features = basis.linear(rows, causes)
        for name in dials if causes else ():
            target = basis.scaled(name, rows[name].to_numpy())
            means[name] = Score.fit(features, target, folds, False)
            residuals[name] = target - means[name].past
            sizes = np.abs(residuals[name]) + _LEAST_SPREAD
            spreads[name] = Score.fit(features, sizes / sizes.mean(), folds, False)
        for name in levels if causes else ():
            for level in rows[name].value_counts(sort=False).nlargest(_MOST_LEVELS).index:
                target = 1.0 * (rows[name] == level).to_numpy()
                logits[name, level] = Score.fit(features, target, folds, True)
        return cls(basis, causes, means, spreads, residuals, logits)

    def coordinates(self, rows: pd.DataFrame, is_past: bool = False) -> Array:
        """(n, ·), in which one unit is a change of about one standard deviation in the actions."""

        def scores(score: Score) -> Array:
            known = score.past if is_past else np.empty(0)
            return np.concatenate([known, score(features[len(known) :])])

        features, columns = self.basis.linear(rows, self.causes), [np.zeros(len(rows))]
        for name, mean in self.means.items():
            columns.append(scores(mean) / max(self.residuals[name].std(), _LEAST_SPREAD))
            columns.append(np.log(np.maximum(scores(self.spreads[name]), 0.1)))
        columns += [scores(logit) / _LOGITS_PER_UNIT for logit in self.logits.values()]
        return np.column_stack(columns)
