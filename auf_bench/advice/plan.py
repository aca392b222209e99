"""A plan: what to do in each new row, as the table that is saved."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.problem.actions import Discrete
from auf_bench.problem.choices import cost_of, with_baselines
from auf_bench.problem.constraints.faults import is_plan
from auf_bench.problem.constraints.grids import as_typed
from auf_bench.problem.decisions import CHANCE, EXPECTED, OK, Decisions
from auf_bench.problem.feasible import is_exact
from auf_bench.problem.task import Task
from auf_bench.tables.cells import fold

PROBABILITIES = ("p_success", "p_low", "p_high", "p_no_action")
SCORE, SUPPORT = "score", "support"
CLASH_SUFFIX = "_current"


_ACTS = "\0acts"
# What the summary needs of each row, beyond what is saved: the gain over doing nothing with its 90%
# interval, and what doing nothing costs.
_GAIN, _COST_WITHOUT = ["\0gain", "\0gain_low", "\0gain_high"], "\0cost_no_action"
_DECIMALS = 4
_DIGITS, _COST_DIGITS = 6, 12  # significant ones


def column_name(task: Task, name: str) -> str:
    """The name of one of the plan's own columns, which steps aside for a variable's."""
    taken = set(map(fold, task.variables))
    while fold(name) in taken:
        name = f"plan_{name}"
    return name


def significant(values: Array, digits: int) -> Array:
    return np.array([float(f"{value:z.{digits}g}") for value in values.tolist()])


def costs(task: Task, contexts: pd.DataFrame, actions: pd.DataFrame) -> Array:
    """Each row's cost as it is saved, which is without rounding error."""
    return significant(cost_of(task, contexts, actions), _COST_DIGITS)


def plan_table(task: Task, contexts: pd.DataFrame, decisions: Decisions) -> pd.DataFrame:
    """A row per context, with the baselines written out and the figures as they are saved."""
    table = with_baselines(task, contexts, decisions.actions)
    for name, action in task.actions.items():
        if isinstance(action, Discrete) and isinstance(action.values[0], str):
            table[name] = table[name].astype("str")
        else:
            values = table[name].to_numpy(dtype=float) + 0.0
            table[name] = as_typed(values, abs(values)) if is_exact(task, name) else values
    objective, means, without = task.objective, decisions.means, decisions.means_without

    def given(key: str) -> Array:
        values = getattr(decisions, key) if decisions.is_probability else None
        return np.full(len(table), np.nan) if values is None else np.asarray(values)

    for name, key in zip(PROBABILITIES, CHANCE, strict=True) if task.goal else ():
        table[name] = given(key).round(_DECIMALS)
    if not decisions.is_probability:
        table[SCORE] = decisions.estimate
    for key in EXPECTED if objective.has_quantity else ():
        table[column_name(task, key)] = significant(given(key), _DIGITS)
    if objective.costs:
        table[column_name(task, "cost")] = costs(task, contexts, decisions.actions)
    extra = np.nan_to_num(means.cost - without.cost) * objective.has_units
    gain = objective.benefit(*means[:2]) - objective.benefit(*without[:2])
    for name, values in zip(_GAIN, (gain, given("gain_low"), given("gain_high")), strict=True):
        table[name] = values - extra if decisions.is_probability else np.nan
    table[_COST_WITHOUT] = without.cost
    table[_ACTS] = decisions.actions.notna().any(axis=1)
    table[SUPPORT] = np.array(decisions.notes or [], dtype=object)
    return table


class Spending(NamedTuple):
    """A budget, and what one more unit of it would gain: 0 if it does not bind."""

    limit: float
    price: float
    extrapolate: bool


@dataclass(frozen=True)
class Plan:
    """Each frame has a row per new row. `verdicts` holds the estimates and `support`."""

    task: Task
    contexts: pd.DataFrame
    actions: pd.DataFrame
    verdicts: pd.DataFrame
    gains: pd.DataFrame  # with a 90% interval: in chance, or else in utility, costs taken off
    cost_without: Array
    acted: Array
    served: Array
    warnings: tuple[str, ...]
    budget: Spending | None = None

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
        verdicts = table.drop(columns=[*names, *_GAIN, _COST_WITHOUT, _ACTS])
        gains, without = (
            table[_GAIN].set_axis(["gain", "low", "high"], axis=1),
            table[_COST_WITHOUT],
        )
        return cls(
            task,
            contexts,
            table[names],
            verdicts,
            gains,
            without.to_numpy(),
            acted,
            served,
            warnings,
        )

    def figure(self, name: str) -> "pd.Series":
        """`cost`, or one of the `expected` columns, under whatever name it has."""
        return self.verdicts[column_name(self.task, name)]

    def on_offer(self) -> "Plan":
        """With no service for the rows that were left with what the task does not offer, such as a
        baseline that breaks a constraint, because nothing better had the history's support."""
        rows = np.flatnonzero(self.served)
        lacks = np.full(len(self.served), False)
        lacks[rows] = ~is_plan(self.task, self.contexts.iloc[rows], self.actions.iloc[rows])
        lacks |= self.served & ~self.acted & (not self.task.offers_past_practice)
        if not lacks.any():
            return self
        actions, verdicts, gains = (t.copy() for t in (self.actions, self.verdicts, self.gains))
        for table in (actions, verdicts, gains):
            table.loc[lacks] = np.nan
        reason = (
            "doing nothing is not on offer, and the history supports no action within the bounds"
        )
        if rules := "; ".join(rule.text for rule in self.task.constraints):
            reason += f" that meets the constraints {rules}"
        verdicts.loc[lacks, SUPPORT] = reason
        return replace(
            self,
            actions=actions,
            verdicts=verdicts,
            gains=gains,
            cost_without=np.where(lacks, np.nan, self.cost_without),
            acted=self.acted & ~lacks,
            served=self.served & ~lacks,
        )

    @property
    def trusted(self) -> Array:
        return (self.verdicts[SUPPORT] == OK).to_numpy()

    def mean(self, column: str) -> float:
        """The mean of an estimate over the `ok` rows, or NaN if the method gives none."""
        return float(
            self.verdicts[column][self.trusted].mean() if column in self.verdicts else np.nan
        )

    def reasons(self, served: bool) -> list[tuple[str, int]]:
        """Why served or unserved rows lack support, with the most common reason first."""
        support = self.verdicts[SUPPORT][self.served == served]
        return Counter(support[support != OK]).most_common()

    def beside(self, own: pd.DataFrame, as_prediction: bool = False) -> pd.DataFrame:
        """The plan's columns after the user's `own`, whose index it takes."""
        added = pd.concat([self.actions, self.verdicts], axis=1)
        if as_prediction:
            without = ["p_no_action", column_name(self.task, "expected_no_action")]
            added = self.verdicts.drop(columns=without, errors="ignore")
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
