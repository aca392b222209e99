"""A plan: what to do in each new row, as the table that is saved and as a short summary."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.problem.actions import Discrete
from auf_bench.problem.choices import with_baselines
from auf_bench.problem.decisions import OK, Decisions
from auf_bench.problem.task import Task
from auf_bench.tables.cells import fold

PROBABILITIES = ("p_success", "p_low", "p_high", "p_no_action")
SCORE, SUPPORT = "score", "support"
CLASH_SUFFIX = "_current"


_ACTS, _GAIN = "\0acts", ["\0gain_low", "\0gain_high"]
_DECIMALS = 4


def plan_table(task: Task, contexts: pd.DataFrame, decisions: Decisions) -> pd.DataFrame:
    """A row per context, with the baselines written out and the figures as they are saved."""
    table = with_baselines(task, contexts, decisions.actions)
    for name, action in task.actions.items():
        if isinstance(action, Discrete) and isinstance(action.values[0], str):
            table[name] = table[name].astype("str")
        else:
            table[name] = table[name].astype(float) + 0.0
    figures = decisions.estimate, decisions.low, decisions.high, decisions.no_action
    limits = decisions.gain_low, decisions.gain_high
    for name, values in zip([*PROBABILITIES, *_GAIN], [*figures, *limits], strict=True):
        is_given = values is not None and decisions.is_probability
        table[name] = np.asarray(values).round(_DECIMALS) if is_given else np.nan
    if not decisions.is_probability:
        table[SCORE] = decisions.estimate
    table[_ACTS] = decisions.actions.notna().any(axis=1)
    table[SUPPORT] = np.array(decisions.notes or [], dtype=object)
    return table


@dataclass(frozen=True)
class Plan:
    """Each frame has a row per new row. `verdicts` holds the estimates and `support`."""

    contexts: pd.DataFrame
    actions: pd.DataFrame
    verdicts: pd.DataFrame
    gain_limits: pd.DataFrame  # a 90% interval for each row's gain
    acted: Array
    served: Array
    warnings: tuple[str, ...]

    @classmethod
    def of(
        cls,
        task: Task,
        contexts: pd.DataFrame,
        table: pd.DataFrame,
        served: Array,
        warnings: tuple[str, ...],
    ) -> "Plan":
        names, acted = list(task.actions), table[_ACTS].eq(True).to_numpy()
        verdicts = table.drop(columns=[*names, *_GAIN, _ACTS])
        return cls(contexts, table[names], verdicts, table[_GAIN], acted, served, warnings)

    @property
    def trusted(self) -> Array:
        return (self.verdicts[SUPPORT] == OK).to_numpy()

    def mean(self, column: str) -> float:
        """The mean of an estimate over the `ok` rows, or NaN if the method gives none."""
        return float(self.verdicts[column][self.trusted].mean())

    def reasons(self, served: bool) -> list[tuple[str, int]]:
        """Why served or unserved rows lack support, with the most common reason first."""
        support = self.verdicts[SUPPORT][self.served == served]
        return Counter(support[support != OK]).most_common()

    def beside(self, own: pd.DataFrame, as_prediction: bool = False) -> pd.DataFrame:
        """The plan's columns after the user's `own`, whose index it takes."""
        added = pd.concat([self.actions, self.verdicts], axis=1)
        if as_prediction:
            added = self.verdicts.drop(columns="p_no_action")
        names = _kept_names(list(own.columns), list(added.columns))
        table = pd.concat([own.reset_index(drop=True), added], axis=1, ignore_index=True)
        return table.set_axis([*names, *added.columns], axis=1).set_axis(own.index)


def _kept_names(own: list[object], added: list[str]) -> list[object]:
    """The user's column names, made distinct from the plan's and from each other."""
    reserved, taken = set(map(fold, added)), {fold(str(name)) for name in (*own, *added)}
    names: list[object] = []
    for index, name in enumerate(own):
        text = str(name)
        if fold(text) in reserved or name in names or not text:
            stem = text + CLASH_SUFFIX if fold(text) in reserved else text or f"column_{index + 1}"
            candidates = (stem, *(f"{stem}_{n}" for n in range(2, len(own) + 2)))
            name = next(candidate for candidate in candidates if fold(candidate) not in taken)
            taken.add(fold(name))
        names.append(name)
    return names


def gain_in_words(plan: Plan) -> str:
    """The expected gain over doing nothing on the `ok` rows, or why there is no such figure.

    Its interval is the mean of the rows' intervals, as if their errors all went together.
    """
    success, alone, n = plan.mean("p_success"), plan.mean("p_no_action"), plan.trusted.sum()
    if not n:
        return "none that the history supports, as no row is ok"
    if np.isnan(success):
        return "unknown, as this method gives no probabilities"
    rows = f"the {n:,} ok row{'s' * int(n > 1)}"
    if np.isnan(alone):
        return f"unknown; on {rows}, the chance of success is {success:.1%} with the plan"
    low, high = 100 * plan.gain_limits[plan.trusted].mean(skipna=False)
    digits = 1 if abs(success - alone) >= 0.01 else 2
    interval = f"90% interval {low:+.{digits}f} to {high:+.{digits}f}"
    return (
        f"{100 * (success - alone):+.{digits}f} points on {rows} "
        f"({'this method gives no interval' if np.isnan(low) else interval}): the mean chance of "
        f"success is {success:.{digits}%} with the plan and {alone:.{digits}%} without"
    )
