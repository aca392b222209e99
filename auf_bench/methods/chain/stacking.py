"""Boosted trees as rivals to the smooth mechanisms, weighed by their held-out score.

With z the deciders, three experts give the chance of the goal, or the mean of a quantity:

    Q(z)            the smooth mechanisms
    Q(z) + G(z)     the same, corrected by trees fitted to their residuals
    T(z)            trees fitted to the goal or the quantity alone, which owe nothing to Q

The estimate is their weighted mean (stacking; Wolpert, 1992). It is linear in each, so the
g-formula averages G and T over the same draws of z as Q.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.special import expit

from auf_bench.arrays import Array, Values
from auf_bench.methods.base import HeldOut
from auf_bench.methods.chain.network import Learner
from auf_bench.methods.chain.regression.weighting import Sampling
from auf_bench.methods.chain.simulation import MOST_DRAWS
from auf_bench.models.boosting import Boosting, Trees
from auf_bench.problem.objective import Measure

_FEWEST_ROWS = 10  # in each fold
# The simplex, in twentieths.
_WEIGHTS = np.array([w for w in product(range(21), repeat=2) if sum(w) <= 20]) / 20
# In standard errors, for G and T. G needs more: it also mends what only the folds' fits got wrong.
_CLEAR = np.array([2.0, 1.0])
_MORE_ROUNDS = (
    2  # all rows bear more rounds of T than suited two thirds; chosen on five real tables
)
_NO_TREES = Trees(0.0)
# Trees are slow to evaluate, so in a search they see one in so many draws of z.
_TREE_DRAWS, _FINAL_TREE_DRAWS = 16, 128


@dataclass(frozen=True)
class Rivals:
    """G and T as functions of `names`, and the `weights` of Q + G and of T."""

    names: tuple[str, ...] = ()
    correction: Trees = _NO_TREES
    direct: Trees = _NO_TREES
    weights: tuple[float, float] = (0.0, 0.0)
    scale: float | None = None  # the trees' unit for a quantity; for a chance, T gives a logit

    @property
    def shares(self) -> Array:
        """The weights of all three experts."""
        return np.array([1 - sum(self.weights), *self.weights])

    def experts(self, smooth: Array, values: Values) -> Array:
        """(3, n, K): each expert's mean, given Q (n, K) and the simulated values."""
        experts = np.array([smooth] * 3, dtype=float)
        if not any(self.weights):
            return experts
        draws = max(values[name].shape[2] for name in self.names)
        kept = max(draws // _TREE_DRAWS, 2) if draws < MOST_DRAWS else _FINAL_TREE_DRAWS
        columns = np.broadcast_arrays(*(values[name][..., :kept] for name in self.names))
        points, shape = np.stack(columns, axis=-1).reshape(-1, len(columns)), columns[0].shape
        if self.weights[0]:
            experts[1] += self.correction(points).reshape(shape).mean(axis=2) * (self.scale or 1)
        if self.weights[1]:
            scores = self.direct(points).reshape(shape)
            experts[2] = (scores * self.scale if self.scale else expit(scores)).mean(axis=2)
        return experts


@dataclass(frozen=True)
class Stack:
    """For one measure: the rivals from all rows, those from without each tested fold, the
    held-out estimates, and the variance that those leave."""

    rivals: Rivals = Rivals()
    folds: tuple[Rivals, ...] = ()
    held_out: HeldOut | None = None
    variance: float = 0.0

    @classmethod
    def fit(cls, learner: Learner, with_trees: bool, measure: Measure = "chance") -> "Stack":
        history, data, task = learner.history, learner.history.data, learner.history.task
        rows = np.flatnonzero(data.decided(task))
        folds, target = data.folds[rows], history.observed(measure)[rows]
        # Where an action waits on an outcome, the goal is not open given the deciders.
        if (
            learner.before & set(task.outcomes)
            or np.bincount(folds, minlength=3).min() < _FEWEST_ROWS
        ):
            return cls(variance=float(target.var()))
        smooth = [_smooth(learner, fold, measure)[rows] for fold in range(data.tested)]
        held = folds < data.tested
        predicted = np.choose(folds, smooth, mode="clip")[held]
        rivals, partial = Rivals(), (Rivals(),) * data.tested
        if with_trees:
            rivals, partial, predicted = _rivals(learner, measure, rows, smooth)
        variance = float(np.mean((target[held] - predicted) ** 2))
        return cls(rivals, partial, HeldOut(rows[held], predicted), variance)


def _rivals(
    learner: Learner, measure: Measure, rows: Array, smooth: list[Array]
) -> tuple[Rivals, tuple[Rivals, ...], Array]:
    """The rivals from all `rows` and from each fold, and the stacked estimates on held-out rows.

    A quantity is taken in standard deviations, which the trees' settings are made for.
    """
    history, is_chance = learner.history, measure == "chance"
    target, folds = history.observed(measure)[rows], history.data.folds[rows]
    scale = None if is_chance else float(target.std()) or 1.0
    unit, held = scale or 1.0, folds < len(smooth)
    predicted = np.choose(folds, smooth, mode="clip")[held]
    names, boosting = _boosting(learner, rows)
    corrections = boosting.cross_validate([(target - means) / unit for means in smooth], False)
    directs = boosting.cross_validate([target / unit for _ in smooth], is_chance)
    direct = boosting.held_out(directs)[held]
    changes = np.array(
        [
            boosting.held_out(corrections)[held] * unit * (corrections[0].rounds > 0),
            (expit(direct) if is_chance else direct * unit) - predicted,
        ]
    )
    weights = stacking_weights(target[held] - predicted, changes, history.sampling.take(rows[held]))
    rivals = Rivals(names, weights=weights, scale=scale)
    if weights[0]:
        residuals = (target - _smooth(learner, None, measure)[rows]) / unit
        rivals = replace(rivals, correction=boosting.fit(residuals, False, corrections[0].rounds))
    if weights[1]:
        rounds = _MORE_ROUNDS * directs[0].rounds
        rivals = replace(rivals, direct=boosting.fit(target / unit, is_chance, rounds))
    pairs = zip(corrections, directs, strict=True)
    stacked = predicted + weights @ changes
    partial = tuple(Rivals(names, *pair, weights, scale) for pair in pairs)
    return rivals, partial, stacked.clip(0, 1) if is_chance else stacked


def stacking_weights(residuals: Array, changes: Array, sampling: Sampling) -> tuple[float, float]:
    """The w >= 0, with sum at most 1, that minimises |r - wᵀD|².

    r are the smooth model's held-out residuals, and D (2, n) is what each rival would change. A
    rival takes part only if D r is above zero by some standard errors, taken over groups. So
    where the smooth model is right, it stays alone.
    """
    weighted = changes * sampling.cases / sampling.cases.mean()
    totals = sampling.members @ (weighted * residuals).T
    pull = totals.sum(axis=0)
    is_clear = pull > _CLEAR * np.sqrt(len(totals)) * totals.std(axis=0)
    losses = (
        np.einsum("wi,ij,wj->w", _WEIGHTS, weighted @ changes.T, _WEIGHTS) - 2 * _WEIGHTS @ pull
    )
    losses[_WEIGHTS[:, ~is_clear].any(axis=1)] = np.inf
    first, second = _WEIGHTS[losses.argmin()].tolist()
    return first, second


def _smooth(learner: Learner, without: int | None, measure: Measure) -> Array:
    draws = 64 if len(learner.history) <= 5000 else 16
    simulation = learner.network(learner.before, without).simulation(draws, (1, 1))
    return simulation.in_history(learner.before, measure)


def _boosting(learner: Learner, rows: Array) -> tuple[tuple[str, ...], Boosting]:
    """Trees get the propensities too, as they shrink confounders like any other regression."""
    history, data, deciders = learner.history, learner.history.data, learner.deciders
    columns = {name: history.table[name] for name in deciders}
    for name, propensity in learner.network(learner.before).propensities.items():
        columns[name] = propensity.column(history)
    categories = [i for i, name in enumerate(deciders) if history.levels(name)]
    features = np.column_stack(list(columns.values()))[rows]
    derived = len(columns) - len(deciders)
    boosting = Boosting(features, categories, data.weights[rows], data.folds[rows], derived)
    return tuple(columns), boosting
