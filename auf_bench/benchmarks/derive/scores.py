"""Linear, formula or boosted scores for one variable, with their held-out predictions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from auf_bench.arrays import Array
from auf_bench.benchmarks.derive.boosting import Bins, boost, forests_of
from auf_bench.benchmarks.derive.formulas import fit_formula, floors_of, is_shared
from auf_bench.benchmarks.derive.mechanisms import Formula, Line, Score

_FOLDS = 5
# A category with many levels has a forest for each, so it gets fewer rounds.
_FULL_ROUNDS_UP_TO_LEVELS = 5


@dataclass(frozen=True)
class Candidate:
    """Scores fitted to all rows, with each row's held-out prediction and loss."""

    scores: list[Score]
    held_out: Array
    losses: Array


@dataclass(frozen=True)
class Problem:
    """Shuffled rows: features (n, width), and a target of floats or of level numbers from 0."""

    features: Array
    target: Array

    @property
    def is_class(self) -> bool:
        return self.target.dtype.kind == "i"

    def linear(self) -> Candidate:
        """Least squares, or multinomial logistic regression with a mild penalty."""
        mean, spread = self.features.mean(axis=0), self.features.std(axis=0)
        gain = np.divide(1, spread, out=np.zeros_like(spread), where=is_shared(self.features))
        x = (self.features - mean) * gain

        def fit(rows: Array) -> Any:
            model = LogisticRegression(max_iter=1000) if self.is_class else Ridge(alpha=1e-6)
            return model.fit(x[rows], self.target[rows])

        model, held_out = self._cross_fit(fit, x)
        lines = zip(np.ravel(model.intercept_), np.atleast_2d(model.coef_) * gain, strict=True)
        scores: list[Score] = [
            Line(kind="linear", intercept=float(b - w @ mean), weights=w.tolist()) for b, w in lines
        ]
        return self._candidate(scores, held_out)

    def formula(self, in_logs: bool) -> Candidate | None:
        """A formula, unless it is only the line again. Each fold selects its own terms."""
        floors = floors_of(self.features)

        def fit(rows: Array) -> Formula:
            return fit_formula(self.features[rows], self.target[rows], floors, in_logs)

        whole = fit(np.arange(len(self.target)))
        if not in_logs and len(whole.terms) == is_shared(self.features).sum():
            return None
        parts = [
            np.broadcast_to(fit(train)([*self.features[test].T]), len(test))
            for train, test in self._folds()
        ]
        return self._candidate([whole], np.concatenate(parts))

    def boosted(self, most_rounds: int) -> Candidate:
        """Trees, with the number of rounds that does best on the first fold."""
        bins = Bins.of(self.features)
        train, test = self._folds()[0]
        if self.is_class:
            share = min(1.0, _FULL_ROUNDS_UP_TO_LEVELS / (self.target.max() + 1))
            most_rounds = int(np.ceil(most_rounds * share))
        trial = boost(bins.codes[train], self.target[train], most_rounds)
        stages = trial.staged_predict_proba if self.is_class else trial.staged_predict
        rounds = 1 + int(np.argmin([self._loss(p, test).mean() for p in stages(bins.codes[test])]))
        model, held_out = self._cross_fit(
            lambda rows: boost(bins.codes[rows], self.target[rows], rounds), bins.codes
        )
        return self._candidate([*forests_of(model, bins)], held_out)

    def _folds(self) -> list[tuple[Array, Array]]:
        """Training and test rows. Every level's first row always trains, so that none is lost."""
        everyone = np.arange(len(self.target))
        kept = np.unique(self.target, return_index=True)[1] if self.is_class else everyone[:0]
        return [
            (np.delete(everyone, test[~np.isin(test, kept)]), test)
            for test in np.array_split(everyone, _FOLDS)
        ]

    def _cross_fit(self, fit: Callable[[Array], Any], x: Array) -> tuple[Any, Array]:
        predict = "predict_proba" if self.is_class else "predict"
        parts = [getattr(fit(train), predict)(x[test]) for train, test in self._folds()]
        return fit(np.arange(len(x))), np.concatenate(parts)

    def _loss(self, predicted: Array, rows: Array) -> Array:
        if self.is_class:
            return np.asarray(-np.log(predicted[np.arange(len(rows)), self.target[rows]] + 1e-12))
        return np.asarray((predicted - self.target[rows]) ** 2)

    def _candidate(self, scores: list[Score], held_out: Array) -> Candidate:
        if self.is_class and len(scores) == 1:  # the log odds of the second of two levels
            scores = [constant(0.0, self.features.shape[1]), *scores]
        return Candidate(scores, held_out, self._loss(held_out, np.arange(len(held_out))))


def constant(value: float, width: int) -> Line:
    return Line(kind="linear", intercept=float(value), weights=[0.0] * width)
