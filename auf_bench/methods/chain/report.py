"""From the outlooks with and without an action: whether it is worth taking, and what to say."""

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.methods.chain.estimates import Outlook
from auf_bench.methods.chain.history import History
from auf_bench.problem.decisions import CHANCE, EXPECTED, TOO_UNCERTAIN, WIDE, Z90, Decisions
from auf_bench.problem.objective import unit_of
from auf_bench.tables.encoding import UNSEEN

# A gain is clear when it is 90% likely to be above zero. One too small to show in the plan's four
# decimals is none, and one of five points is worth taking even where it is uncertain.
_CLEARANCE, _NO_GAIN, _LARGE_GAIN = 1.28, 1e-4, 0.05
_BEYOND = 1.5  # times the largest posterior variance at a training row

Outlooks = tuple[Outlook, Outlook]  # with the actions, and without


def least_gain(history: History, error: Array, share: float = 1.0) -> Array:
    """What actions have to gain over doing nothing, given the standard `error` of that gain.

    `share` is the part of the whole benefit that they decide.
    """
    objective = history.task.objective
    unit = share * objective.unit(history.quantities)
    margin = (_CLEARANCE * error).clip(_NO_GAIN * unit, _LARGE_GAIN * unit)
    return np.asarray(margin * objective.weighs_benefit)


def note_leverage(notes: Array, rows: Array, name: str, leverage: Array) -> None:
    notes[rows[leverage > _BEYOND]] = f"extrapolated: no past row has such causes of {name}"


def reported(
    history: History, seen: pd.DataFrame, bare: Decisions, outlooks: Outlooks, variance: float
) -> Decisions:
    """`bare` with its figures, and with any graver doubt in place of its notes.

    `variance` is that of the quantity's residuals.
    """
    (chosen, passive), objective = outlooks, history.task.objective
    means, (gain, error) = chosen.means, chosen.gain_over(passive, objective)
    figures = {"gain_low": gain - Z90 * error, "gain_high": gain + Z90 * error}
    widths = np.zeros(len(seen))
    if errors := chosen.errors.get("chance"):
        low, high = errors.interval(means.chance, chosen.n_rows)
        figures |= zip(CHANCE, (means.chance, low, high, passive.means.chance), strict=True)
        widths = high - low
    if errors := chosen.errors.get("expected"):
        low, high = errors.interval_of_mean(means.expected, variance / chosen.n_rows)
        figures |= zip(EXPECTED, (means.expected, low, high, passive.means.expected), strict=True)
        widths = np.maximum(widths, (high - low) / unit_of(history.quantities))
    if objective.costs:
        figures |= {"cost": means.cost, "cost_no_action": passive.means.cost}
    notes = np.array(bare.notes, dtype=object)
    notes[widths > WIDE] = TOO_UNCERTAIN
    for name, codes in history.known(seen, filter(history.levels, seen.columns)).items():
        notes[codes.ravel() == UNSEEN] = f"this {name} is not in the history"
    return bare.with_arrays(**figures, notes=notes.tolist())
