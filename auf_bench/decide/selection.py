"""Picking one candidate for each context."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.decide.search import Candidates
from auf_bench.problem.choices import action_table

_TIE = 1e-9  # merits this close, relatively, differ by rounding alone


class Selection(NamedTuple):
    """For each context: the actions, and the chosen candidate's first criterion and note."""

    actions: pd.DataFrame
    merit: Array
    notes: Array


def select(candidates: Candidates, stay: Array | float | None = None) -> Selection:
    """The candidate of highest merit, and the first listed on a tie.

    `stay` is the merit of leaving things alone, which comes first in the list. Without it, a
    context is left alone only if there is no option at all.
    """
    feasible, n = candidates.feasible, len(candidates.feasible.contexts)
    chosen, notes = np.full(n, -1), np.full(n, "infeasible", dtype=object)
    best = np.full((n, 1), -np.inf)
    for index, (_, merit, note) in enumerate(candidates.found):
        wins = _beats(merit, best) if index else np.full(n, True)
        best = np.where(wins[:, None], merit, best)
        chosen[wins], notes = index, np.where(wins, note, notes)
    if stay is not None:
        chosen[~_beats(best[:, :1], np.broadcast_to(stay, n)[:, None])] = -1
    points = [candidate.points for candidate in candidates.found]
    actions = action_table(feasible.task, feasible.options, points, chosen)
    return Selection(
        actions, np.where(chosen < 0, -np.inf if stay is None else stay, best[:, 0]), notes
    )


def _beats(merit: Array, best: Array) -> Array:
    differs = ~np.isclose(merit, best, rtol=_TIE, atol=0)
    return np.asarray((differs & (merit > best))[np.arange(len(merit)), differs.argmax(axis=1)])
