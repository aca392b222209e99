"""A method's own plan on the history, in which each row is planned by a fit that did not see it."""

import math
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from auf_bench.advice.advisor import Advisor
from auf_bench.advice.budget import check_budget
from auf_bench.advice.evaluation.comparison import evaluate_actions
from auf_bench.advice.evaluation.log import Log
from auf_bench.advice.evaluation.result import Evaluation
from auf_bench.advice.evaluation.single import Single, SingleChoice, for_everybody
from auf_bench.advice.gain import amount
from auf_bench.advice.history.blanks import readings
from auf_bench.advice.history.evidence import Evidence
from auf_bench.advice.plan import Plan
from auf_bench.advice.planner import Recipe
from auf_bench.advice.threads import one_thread
from auf_bench.arrays import Array
from auf_bench.errors import InputError, listed
from auf_bench.problem.task import Task
from auf_bench.progress import Progress, silent
from auf_bench.tables.cells import Reading, Table
from auf_bench.tables.dataset import FOLDS, Dataset
from auf_bench.tables.new_rows import NewRows
from auf_bench.tables.reader import Rows

_RANKED_ROWS = 100_000  # from which the best single action is learnt
_PROBE_ROWS = 60  # they tell the folds' disagreement to about 5 points


@dataclass(frozen=True)
class OwnPlan:
    """How a plan is made: by a method, from a history, and perhaps within a `budget` for so many
    `cases`. `task` is as the user stated it."""

    task: Task
    history: Rows
    evidence: Evidence
    recipe: Recipe
    budget: float | None = None
    cases: int = 1
    extrapolate: bool = False

    @one_thread()
    def evaluation(self, progress: Progress = silent, most: int | None = None) -> Evaluation:
        """With `most`, that many rows at most are planned, and each fit learns from twice as many.

        The result has the gain that the fits claimed, and that of the best single action.
        """
        data, judged = self.evidence.data, self.judged(most or len(self.evidence.data))
        # The evidence's own task lacks the graph if the method ignores it.
        task, folds = self.evidence.calendar.extended(self.task, data.frame), data.folds
        ranked = np.arange(min(len(data), _RANKED_ROWS, FOLDS * len(judged)))
        choice = SingleChoice(Log.of(*readings(task, data.take(ranked))[0]), folds[ranked])
        plans, singles, claims, chosen = _Folds(), _Folds(), [], []
        tested, probe = np.unique(folds[judged]), judged[:_PROBE_ROWS]
        for done, fold in enumerate(tested):
            progress(f"Cross-fitting {self.recipe.name}", done, len(tested) + 1)
            advisor = self._advisor(np.flatnonzero(folds != fold)[: most and 2 * most])
            allowance, rows = self._allowance(advisor), judged[folds[judged] == fold]
            plan = self._plan(advisor, rows, allowance)
            claims.append(plan.gains["gain"].where(plan.served, 0.0).set_axis(rows))
            plans.add(rows, plan.actions, self._plan(advisor, probe, allowance).actions)
            chosen.append(single := choice.best(fold, advisor.planners[0].support, allowance))
            singles.add(
                rows, *(for_everybody(task, data.frame.iloc[r], single) for r in (rows, probe))
            )
        progress("Evaluating", len(tested), len(tested) + 1)
        held, seed = data.take(judged), self.recipe.seed
        return replace(
            plans.evaluation(task, held, seed),
            claimed_gain=float(np.average(pd.concat(claims).sort_index(), weights=held.weights)),
            single=singles.evaluation(task, held, seed),
            single_actions=tuple(dict.fromkeys(map(_in_words, chosen))),
        )

    def judged(self, most: int) -> Array:
        """The rows to plan. Where one fold has enough and speaks for all, one fit will do."""
        data = self.evidence.data
        is_enough = data.tested == 1 and len(data) >= FOLDS * most
        return np.flatnonzero(data.folds < (1 if is_enough else FOLDS))[:most]

    def _advisor(self, rows: Array) -> Advisor:
        evidence = replace(self.evidence, data=self.evidence.data.take(rows))
        return Advisor.of(self.task, self.history, evidence, self.recipe, Reading())

    def _allowance(self, advisor: Advisor) -> float | None:
        if self.budget is None:
            return None
        return check_budget(self.budget, self.task, advisor.policy, self.recipe.name) / self.cases

    def _plan(self, advisor: Advisor, rows: Array, allowance: float | None) -> Plan:
        # An imputed context would carry the row's own outcome into its plan.
        contexts = self.evidence.data.take(rows).as_recorded()[list(self.task.context)]
        new = NewRows(Table(self.history.source, contexts), contexts, {})
        budget = None if allowance is None else allowance * len(rows)
        try:
            return advisor.plan(new, silent, self.extrapolate, budget)
        except InputError as error:
            raise InputError(f"in a fold of {len(rows):,} rows: {error}") from None


class _Folds:
    """Each fold's actions for its own rows, and for a few probe rows that all folds plan."""

    def __init__(self) -> None:
        self.parts: list[pd.DataFrame] = []
        self.probes: list[pd.DataFrame] = []

    def add(self, rows: Array, actions: pd.DataFrame, probe: pd.DataFrame) -> None:
        self.parts.append(actions.set_axis(rows))
        self.probes.append(probe)

    def evaluation(self, task: Task, data: Dataset, seed: int) -> Evaluation:
        """One fold's luck shapes the others' plans, so the folds' errors go together as far as the
        plans follow noise. A choice between two equal actions has 1 + 2/π times the variance that
        it shows, and two folds differ a third of the time: hence 1 + 2 × their disagreement."""
        actions = pd.concat(self.parts).sort_index().reset_index(drop=True)
        found, log = evaluate_actions(task, data, actions, seed), Log.of(task, data)
        gaps = [log.disagreement(*pair) for pair in combinations(self.probes, 2)]
        # At most it doubles, as it does for a plan that is linear in the other folds' noise.
        factor = math.sqrt(min(1 + 2 * float(np.mean(gaps or 0)), 2))
        _, low, high = found.estimate.widened(factor)
        return replace(
            found,
            gain_low=low,
            gain_high=high,
            chance_gain=found.chance_gain.widened(factor),
            supported_gain=found.supported_gain.widened(factor),
        )


def _in_words(single: Single) -> str:
    values = listed(
        f"{name} = {value if isinstance(value, str) else amount(value)}"
        for name, value in single.values.items()
    )
    return (values or "nothing") + f" for a random {min(single.share, 0.99):.0%}" * (
        single.share < 1
    )
