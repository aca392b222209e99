"""Boosted trees, with as many rounds as held-out rows call for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import logit

from auf_bench.arrays import Array

if TYPE_CHECKING:
    from lightgbm import Booster

_MOST_ROUNDS = 500
# A split on a derived feature has its gain scaled by this, so it has to be far the best.
_DERIVED_GAIN = 0.3
_PATIENCE = 20  # rounds without a lower held-out loss


@dataclass(frozen=True)
class Trees:
    """offset + the sum of the trees: a mean, or a logit. There may be no tree at all."""

    offset: float
    booster: "Booster | None" = None
    rounds: int = 0

    def __call__(self, features: Array) -> Array:
        """(n,) for features (n, d)."""
        if self.booster is None or not self.rounds or not len(features):
            return np.full(len(features), self.offset)
        scores = self.booster.predict(features, 0, self.rounds, raw_score=True, num_threads=1)
        return np.asarray(np.add(self.offset, np.asarray(scores)))


@dataclass(frozen=True)
class Boosting:
    """Features (n, d), of which the columns `categories` hold codes, and each row's fold."""

    features: Array
    categories: Sequence[int]
    weights: Array
    folds: Array
    derived: int = 0  # the last so many features only sum up the others

    def cross_validate(self, targets: Sequence[Array], is_binary: bool) -> list[Trees]:
        """Trees fitted to `targets[k]` without fold k, all stopped at their best joint round."""
        runs = [self._start(y, self.folds != k, is_binary) for k, y in enumerate(targets)]
        losses = [sum(self._first_loss(y, k, runs[k][0], is_binary) for k, y in enumerate(targets))]
        while len(losses) <= min(_MOST_ROUNDS, int(np.argmin(losses)) + _PATIENCE):
            losses.append(sum(self._step(booster, k) for k, (_, booster) in enumerate(runs)))
        return [Trees(*run, int(np.argmin(losses))) for run in runs]

    def fit(self, target: Array, is_binary: bool, rounds: int) -> Trees:
        offset, booster = self._start(target, np.full(len(target), True), is_binary)
        for _ in range(rounds):
            booster.update()
        return Trees(offset, booster.free_dataset(), rounds)

    def held_out(self, trees: Sequence[Trees]) -> Array:
        """Each row's score from the trees that did not see it; NaN in a fold that is not tested."""
        scores = np.full(len(self.folds), np.nan)
        for k, fitted in enumerate(trees):
            scores[self.folds == k] = fitted(self.features[self.folds == k])
        return scores

    def _start(self, target: Array, train: Array, is_binary: bool) -> "tuple[float, Booster]":
        from lightgbm import Booster, Dataset

        weights = self.weights / self.weights.mean()
        mean = float(np.average(target[train], weights=weights[train]))
        offset = float(logit(np.clip(mean, 1e-6, 1 - 1e-6))) if is_binary else mean
        settings = self._settings(is_binary)

        def rows(mask: Array, **more: Any) -> Dataset:
            start = np.full(mask.sum(), offset)
            return Dataset(
                self.features[mask],
                target[mask],
                weight=weights[mask],
                init_score=start,
                params=settings,
                categorical_feature=list(self.categories),
                **more,
            )

        booster = Booster(settings, fitted := rows(train))
        if not train.all():
            booster.add_valid(rows(~train, reference=fitted), "held out")
        return offset, booster

    def _step(self, booster: "Booster", fold: int) -> float:
        booster.update()
        return float(booster.eval_valid()[0][2] * self.weights[self.folds == fold].sum())

    def _first_loss(self, target: Array, fold: int, offset: float, is_binary: bool) -> float:
        y = target[self.folds == fold]
        losses = np.logaddexp(0, offset) - y * offset if is_binary else (y - offset) ** 2
        return float(self.weights[self.folds == fold] @ losses)

    def _settings(self, is_binary: bool) -> dict[str, Any]:
        """Trees grow with the rows."""
        n, d = self.features.shape
        return {
            "objective": "binary" if is_binary else "l2",
            "learning_rate": 0.08 if n < 100_000 else 0.2,
            "num_leaves": int(np.clip(np.sqrt(n) / 5, 4, 48)),
            "min_data_in_leaf": int(np.clip(n // 20, 5, 20)),
            "lambda_l2": 2.0 if is_binary else 10.0,
            "min_data_per_group": 20,
            "max_cat_to_onehot": 8,
            "feature_contri": [1.0] * (d - self.derived) + [_DERIVED_GAIN] * self.derived,
            "feature_pre_filter": False,
            "force_col_wise": True,
            "deterministic": True,
            "num_threads": 1,
            "verbosity": -1,
        }
