"""A plan: what to do in each new row, as the table that is saved and as a short summary."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auf_bench.advice.screen import OK
from auf_bench.arrays import Array
from auf_bench.tables.cells import fold

PROBABILITIES = ("p_success", "p_low", "p_high", "p_no_action")
SCORE, SUPPORT = "score", "support"
CLASH_SUFFIX = "_current"


@dataclass(frozen=True)
class Plan:
    """Each frame has a row per new row. `verdicts` holds the estimates and `support`."""

    contexts: pd.DataFrame
    actions: pd.DataFrame
    verdicts: pd.DataFrame
    served: Array
    warnings: tuple[str, ...]

    @property
    def acted(self) -> Array:
        return self.actions.notna().any(axis=1).to_numpy()

    def mean(self, column: str) -> float:
        """The mean of an estimate over the served rows, or NaN if the method gives none."""
        return float(self.verdicts[column].mean())

    def reasons(self, served: bool) -> list[tuple[str, int]]:
        """Why served or unserved rows lack support, with the most common reason first."""
        support = self.verdicts[SUPPORT][self.served == served]
        return Counter(support[support != OK]).most_common()

    def beside(self, own: pd.DataFrame) -> pd.DataFrame:
        """The plan's columns after the user's `own`, whose index it takes."""
        added = pd.concat([self.actions, self.verdicts], axis=1)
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
    """The expected gain over doing nothing, or why there is no such figure."""
    success, alone = plan.mean("p_success"), plan.mean("p_no_action")
    if not plan.served.any():
        return "none, as no row could be served"
    if np.isnan(success):
        return "unknown, as this method gives no probabilities"
    if np.isnan(alone):
        return f"unknown; the chance of success is {success:.1%} with the plan"
    return (
        f"{100 * (success - alone):+.1f} points: the mean chance of success is {success:.1%} with "
        f"the plan and {alone:.1%} without"
    )
