"""Filling blanks by predictive mean matching: with the values of rows that were predicted alike."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from auf_bench.advice.basis import SAMPLE_ROWS, Featuriser, ridge
from auf_bench.arrays import Array
from auf_bench.numerics.batching import blocks
from auf_bench.problem.task import Task

COMPLETIONS = 8  # of a new row
_SWEEPS, _DONORS = 5, 5  # the usual settings of chained equations (van Buuren, 2018)
_CONTINUOUS, _SMOOTHING = 30, 0.03  # distinct values; and the share of ranks to move by
_PENALTY = 5.0  # of the ridge, in rows
_MOST_AXES = 3
_BESIDE = 0.5  # the weight, beside the predicted mean, of agreeing in outcomes and actions


def imputed(task: Task, frame: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Chained equations: each column is matched on all the others, the outcomes included.

    That is right whenever being blank depends only on what was recorded, even on the outcome.
    Products with the outcomes and the actions keep interactions from being washed out, and
    matching on those too keeps what no mean shows, such as a peak.
    """
    blank = frame.isna()
    names = [str(name) for name in frame if blank[name].any()]
    basis, filled = Featuriser.fit(task, frame, map(str, frame)), frame.copy()
    for name in names * (_SWEEPS if len(names) > 1 else 1):
        donors, takers = np.flatnonzero(~blank[name])[:SAMPLE_ROWS], np.flatnonzero(blank[name])
        others = [str(other) for other in frame if other != name]
        leading = (*task.outcomes, *task.actions)
        beside = basis.linear(filled, (n for n in leading if n != name))[:, :_MOST_AXES] * _BESIDE
        known = basis.curved(filled.iloc[donors], others, leading)
        slopes = _leading_slopes(known, basis.linear(filled.iloc[donors], [name]))
        wanted = np.vstack(
            [
                basis.curved(filled.iloc[takers[part]], others, leading) @ slopes
                for part in blocks(len(takers), 1, SAMPLE_ROWS)
            ]
        )
        # The jitter breaks ties at random, so that equal rows do not all take the same donors.
        pairs = (known @ slopes, beside[donors]), (wanted, beside[takers])
        offered, wanted = (v + rng.normal(0, 1e-3, v.shape) for v in map(np.hstack, pairs))
        near = KDTree(offered).query(wanted, range(1, min(_DONORS, len(donors)) + 1))[1]
        picked = donors[near[np.arange(len(near)), rng.integers(near.shape[1], size=len(near))]]
        values = frame[name].to_numpy()[picked]
        if (
            name in basis.widths
            and name not in task.actions
            and frame[name].nunique() > _CONTINUOUS
        ):
            values = _smoothed(values, np.sort(frame[name].to_numpy()[donors]), rng)
        filled.loc[blank[name], name] = values
    return filled


def _smoothed(values: Array, ordered: Array, rng: np.random.Generator) -> Array:
    """Values moved a few ranks, since exact twins of their donors would look like a pattern."""
    ranks = np.searchsorted(ordered, values) + rng.normal(0, _SMOOTHING * len(ordered), len(values))
    return ordered.take(np.abs(np.rint(ranks)).astype(int), mode="clip")


def information_kept(task: Task, frame: pd.DataFrame) -> float:
    """(1 - λ) / (1 + λ): the precision of one imputation, by Rubin's rules, over what it seems.

    The missing information λ is taken from the share of rows without an action, and the share of
    blanks among the other inputs.
    """
    blank = frame.drop(columns=list(task.outcomes)).isna()
    others = blank.drop(columns=list(task.actions)).to_numpy()
    kept = (1 - blank[list(task.actions)].any(axis=1).mean()) * (
        1 - others.sum() / max(others.size, 1)
    )
    return float(kept / (2 - kept))


@dataclass(frozen=True)
class Completer:
    """What the blanks of a new row might be, going by past rows that agree on the rest."""

    basis: Featuriser
    past: pd.DataFrame
    _matchers: dict[tuple[str, ...], tuple[Array, KDTree, Array]] = field(
        default_factory=dict, compare=False
    )

    @classmethod
    def fit(cls, task: Task, rows: pd.DataFrame) -> "Completer":
        past = rows[list(task.context)][:SAMPLE_ROWS]
        return cls(Featuriser.fit(task, past, task.context), past)

    def completions(self, contexts: pd.DataFrame) -> list[pd.DataFrame]:
        """Copies of the contexts, whose blanks come from evenly ranked donors among the nearest."""
        found = [contexts.copy() for _ in range(COMPLETIONS)]
        patterns, which = np.unique(contexts.isna(), axis=0, return_inverse=True)
        for index, pattern in enumerate(patterns):
            rows, blank = np.flatnonzero(which.ravel() == index), tuple(contexts.columns[pattern])
            if not blank:
                continue
            slopes, tree, rank = self._matcher(blank)
            given = self.basis.linear(contexts.iloc[rows], contexts.columns[~pattern])
            count = min(max(len(self.past) // 8, COMPLETIONS), 128, len(self.past))
            near = tree.query(given @ slopes, range(1, count + 1))[1]
            near = np.take_along_axis(near, np.argsort(rank[near], axis=1, kind="stable"), axis=1)
            for place, copy in enumerate(found):
                donors = near[:, (2 * place + 1) * count // (2 * COMPLETIONS)]
                for name in blank:
                    copy.loc[copy.index[rows], name] = self.past[name].to_numpy()[donors]
        return found

    def _matcher(self, blank: tuple[str, ...]) -> tuple[Array, KDTree, Array]:
        if blank not in self._matchers:
            given = self.basis.linear(self.past, (n for n in self.past.columns if n not in blank))
            missing = self.basis.linear(self.past, blank)
            slopes = _leading_slopes(given, missing)
            rank = missing @ _main_axes(missing)[:, 0]
            self._matchers[blank] = slopes, KDTree(given @ slopes), rank
        return self._matchers[blank]


def _leading_slopes(features: Array, targets: Array) -> Array:
    """Ridge slopes, along the few directions in which the predictions vary most."""
    slopes = ridge(features, targets, _PENALTY)[0]
    return np.asarray(slopes @ _main_axes(features @ slopes))


def _main_axes(matrix: Array) -> Array:
    centred = matrix - matrix.mean(axis=0)
    return np.asarray(np.linalg.eigh(centred.T @ centred)[1][:, : -_MOST_AXES - 1 : -1])
