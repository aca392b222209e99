"""How far a decision can be trusted: its interval, and whether the history backs it."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.methods.chain.simulation import Network
from auf_bench.tables.encoding import UNSEEN

_Z90 = 1.645
_WIDE = 0.35
_BEYOND = 1.5
_DRAWS = 8


def interval(chance: Array, chances: Array, n_rows: Array) -> tuple[Array, Array]:
    """90% limits around `chance`, from its values (n, B) under posterior draws of the mechanisms.

    Those draws leave out the error in the noise's own distribution, which is that of a share
    among the rows it was taken from. Wilson's limits for such a share are added in quadrature.
    """
    below, above = np.quantile(chances, [0.05, 0.95], axis=1, method="weibull") - chances.mean(
        axis=1
    )
    pull = _Z90**2 / n_rows
    centre = (chance + pull / 2) / (1 + pull)
    half = np.sqrt(pull * chance * (1 - chance) + pull**2 / 4) / (1 + pull)
    low = chance - np.hypot(below, chance - (centre - half))
    high = chance + np.hypot(above, centre + half - chance)
    return np.maximum(low, 0), np.minimum(high, 1)


def support_notes(
    networks: Mapping[tuple[str, ...], Network],
    contexts: pd.DataFrame,
    actions: pd.DataFrame,
    widths: Array,
) -> Array:
    """`ok`, or the gravest doubt, for each row."""
    history = networks[()].history
    notes = np.full(len(contexts), "ok", dtype=object)
    for altered, rows, known in history.cases(contexts, actions):
        leverages = networks[altered].simulation(_DRAWS, (1, 1)).leverages(known, len(rows))
        for name, leverage in leverages.items():
            notes[rows[leverage > _BEYOND]] = f"extrapolated: no past row has such causes of {name}"
    notes[widths > _WIDE] = "too few similar cases: the chance is very uncertain"
    for name, codes in history.known(
        contexts, filter(history.levels, history.task.context)
    ).items():
        notes[codes.ravel() == UNSEEN] = f"this {name} is not in the history"
    return notes
