"""Boosted trees as rivals to the smooth mechanisms, weighed by their held-out score.

With z the deciders, three experts give the chance of the goal:

    Q(z)            the smooth mechanisms
    Q(z) + G(z)     the same, corrected by trees fitted to their residuals
    T(z)            trees fitted to the goal alone, which owe nothing to Q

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

    @property
    def shares(self) -> Array:
        """The weights of all three experts."""
        return np.array([1 - sum(self.weights), *self.weights])

    def experts(self, smooth: Array, values: Values) -> Array:
        """(3, n, K): each expert's chance, given Q (n, K) and the simulated values."""
        experts = np.array([smooth] * 3, dtype=float)
        if not any(self.weights):
            return experts
        draws = max(values[name].shape[2] for name in self.names)
        kept = max(draws // _TREE_DRAWS, 2) if draws < MOST_DRAWS else _FINAL_TREE_DRAWS
        columns = np.broadcast_arrays(*(values[name][..., :kept] for name in self.names))
        points, shape = np.stack(columns, axis=-1).reshape(-1, len(columns)), columns[0].shape
        if self.weights[0]:
            experts[1] += self.correction(points).reshape(shape).mean(axis=2)
        if self.weights[1]:
            experts[2] = expit(self.direct(points)).reshape(shape).mean(axis=2)
        return experts


@dataclass(frozen=True)
class Stack:
    """The rivals from all rows, those from without each tested fold, and the held-out chances."""

    rivals: Rivals = Rivals()
    folds: tuple[Rivals, ...] = ()
    held_out: HeldOut | None = None

    @classmethod
    def fit(cls, learner: Learner, with_trees: bool) -> "Stack":
        history, data, task = learner.history, learner.history.data, learner.history.task
        rows = np.flatnonzero(data.decided(task))
        folds, tested = data.folds[rows], range(data.tested)
        # Where an action waits on an outcome, the goal is not open given the deciders.
        if (
            learner.before & set(task.outcomes)
            or np.bincount(folds, minlength=3).min() < _FEWEST_ROWS
        ):
            return cls()
        met = task.objective.value({n: data.frame[n].to_numpy()[rows] for n in task.outcomes}) * 1.0
        smooth = [_chances(learner, fold)[rows] for fold in tested]
        held = folds < data.tested
        predicted = np.choose(folds, smooth, mode="clip")[held]
        if not with_trees:
            return cls(Rivals(), (Rivals(),) * data.tested, HeldOut(rows[held], predicted))
        names, boosting = _boosting(learner, rows)
        corrections = boosting.cross_validate([met - chances for chances in smooth], False)
        directs = boosting.cross_validate([met for _ in tested], True)
        changes = np.array(
            [
                boosting.held_out(corrections)[held],
                expit(boosting.held_out(directs)[held]) - predicted,
            ]
        )
        changes[0] *= corrections[0].rounds > 0
        weights = stacking_weights(
            met[held] - predicted, changes, history.sampling.take(rows[held])
        )
        rivals = Rivals(names, weights=weights)
        if weights[0]:
            residuals = met - _chances(learner, None)[rows]
            rivals = replace(
                rivals, correction=boosting.fit(residuals, False, corrections[0].rounds)
            )
        if weights[1]:
            rivals = replace(
                rivals, direct=boosting.fit(met, True, _MORE_ROUNDS * directs[0].rounds)
            )
        partial = tuple(
            Rivals(names, *pair, weights) for pair in zip(corrections, directs, strict=True)
        )
        return cls(rivals, partial, HeldOut(rows[held], (predicted + weights @ changes).clip(0, 1)))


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


def _chances(learner: Learner, without: int | None) -> Array:
    draws = 64 if len(learner.history) <= 5000 else 16
    simulation = learner.network(learner.before, without).simulation(draws, (1, 1))
    return simulation.in_history(learner.before)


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
