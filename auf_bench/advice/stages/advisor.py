"""The advisor of a task with stages or rounds, which hands out an advisor for each stage."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from auf_bench.advice.advisor import Advisor
from auf_bench.advice.history.blanks import readings
from auf_bench.advice.history.evidence import Evidence
from auf_bench.advice.plan import SUPPORT, Plan
from auf_bench.advice.planner import Planner, Recipe
from auf_bench.advice.scenarios import Scenarios
from auf_bench.advice.stages.columns import StageColumns
from auf_bench.advice.stages.planner import StageCheck, StagePlanner
from auf_bench.advice.stages.policy import NO_BUDGET, StagedFit
from auf_bench.advice.stages.support import StageScreen, StageSupport, given_the_past
from auf_bench.advice.threads import one_thread
from auf_bench.arrays import Array
from auf_bench.errors import InputError, listed
from auf_bench.methods.base import Estimator
from auf_bench.problem.choices import cost_of, left_alone
from auf_bench.problem.decisions import Decisions
from auf_bench.problem.rounds import position
from auf_bench.problem.task import Task
from auf_bench.progress import Progress, silent
from auf_bench.tables.cells import Reading
from auf_bench.tables.new_rows import NewRows
from auf_bench.tables.reader import Rows


def advisor_class(task: Task) -> type[Advisor]:
    return StagedAdvisor if task.is_staged else Advisor


@dataclass(frozen=True, repr=False, kw_only=True)
class StagedAdvisor(Advisor):
    """`checks` has a list for each reading of blank outcomes, with an entry for each stage of a
    round. The planners and the screen are the first stage's."""

    checks: list[list[StageCheck]]

    @classmethod
    @one_thread()
    def of(
        cls, task: Task, history: Rows, evidence: Evidence, recipe: Recipe, reading: Reading
    ) -> "StagedAdvisor":
        _refuse_misses(task)
        stages, checks = range(1, len(task.stages) + 1), list[list[StageCheck]]()
        supports = [StageSupport(given_the_past(evidence.task, s), evidence.data) for s in stages]
        for own, data in readings(evidence.task, evidence.data)[-1 if task.rounds else 0 :]:
            if all(isinstance(found[0].fit.at(1), Estimator) for found in checks):
                fit = StagedFit.of(recipe, own, data, supports)
                checks.append([StageCheck(fit, s, recipe, evidence.correlation) for s in stages])
        planners, screen = _parts(StageColumns(task, 1), evidence, checks)
        notes = (*history.notes, *evidence.warnings)
        return cls(task, history, reading, evidence, planners, screen, notes, checks=checks)

    def at(self, stage: int) -> Advisor:
        columns = StageColumns(self.task, stage)
        shared = self.history, self.reading, self.evidence
        parts = _parts(columns, self.evidence, self.checks)
        return StageAdvisor(
            self.task.at(columns.stage), *shared, *parts, self.notes, columns=columns
        )


def _refuse_misses(task: Task) -> None:
    if task.rounds and task.recording.blank_outcome == "miss":
        raise InputError(
            "with `rounds` the goal is judged on a mean, so one round's blank cannot be a miss. "
            "Fill in the blanks, or use `blank_outcome: unrecorded`."
        )


def _parts(
    columns: StageColumns, evidence: Evidence, checks: list[list[StageCheck]]
) -> tuple[list[Planner], StageScreen]:
    index, left = columns.stage - 1, columns.count - columns.number
    planners: list[Planner] = [
        StagePlanner(
            own.fit.task.at(columns.stage),
            own.fit.data,
            own.recipe,
            own.fit.at(columns.number),
            own.fit.supports[index],
            evidence.correlation,
            checks=[*each[index:], *each[:index]][: left + 1],
            is_last=not left,
        )
        for each in checks
        for own in [each[index]]
    ]
    fills_blanks = isinstance(planners[0].policy, Estimator)
    return planners, StageScreen(columns, evidence.data.frame, evidence.times, fills_blanks)


@dataclass(frozen=True, repr=False, kw_only=True)
class StageAdvisor(Advisor):
    """Its task is one stage of one round. The rest of what `columns` reads rides along with the
    context, for the policy and for the rules of support."""

    columns: StageColumns

    @property
    def whole(self) -> Task:
        return self.columns.task

    @property
    def findings(self) -> dict[str, str]:
        columns, (now, _) = self.columns, position(self.whole, self.columns.number)
        text = f"{columns.number} of {columns.count}" + f", in round {now}" * bool(
            self.whole.rounds
        )
        text += f": sets {listed(map(columns.written, self.task.actions))}"
        if columns.number < columns.count:
            text += (
                ". Figures are for the whole episode: with the plan if each later stage is advised "
                "in its turn, and without it if nothing more is altered"
            )
        return {"Stage": text} | super().findings

    def plan(
        self,
        new: NewRows,
        progress: Progress = silent,
        extrapolate: bool = False,
        budget: float | None = None,
    ) -> Plan:
        if budget is not None:
            raise InputError(NO_BUDGET)
        return super().plan(self.columns.within(new), progress, extrapolate)

    def prediction(self, new: NewRows, progress: Progress = silent) -> Plan:
        return super().prediction(self.columns.within(new), progress)

    def gain_beyond(self, plan: Plan) -> float:
        """Before the last stage, finding it would take as long as the fit."""
        return super().gain_beyond(plan) if self.columns.number == self.columns.count else 0.0

    def scenarios(self, contexts: pd.DataFrame) -> Scenarios:
        found, others = super().scenarios(contexts), [*self.task.context, *self.task.actions]
        rest = contexts.drop(columns=others, errors="ignore").reset_index(drop=True)
        return replace(found, completions=[own.join(rest) for own in found.completions])

    def _answers(
        self,
        frame: pd.DataFrame,
        reasons: Array,
        served: Array,
        answer: Callable[[Scenarios, pd.DataFrame], Decisions],
        progress: Progress,
    ) -> Plan:
        plan, cost = super()._answers(frame, reasons, served, answer, progress), np.nan * served
        cost[served] = cost_of(self.task, frame[served], left_alone(self.task, served.sum()))
        known = frame.drop(columns=list(self.task.actions), errors="ignore")
        own: dict[str, Any] = {"contexts": known, "cost_without": cost, "columns": self.columns}
        return StagePlan(**vars(plan) | own)


@dataclass(frozen=True)
class StagePlan(Plan):
    """Its costs are this stage's alone."""

    columns: StageColumns = field(kw_only=True)

    def beside(self, own: pd.DataFrame, as_prediction: bool = False) -> pd.DataFrame:
        """If `own` is the plan of the stage before, its figures stay, under that stage's number."""
        if self.columns.number > 1 and SUPPORT in own.columns:
            kept = {
                name: f"{name}_stage{self.columns.number - 1}" for name in self.verdicts.columns
            }
            own = own.rename(columns={name: new for name, new in kept.items() if new not in own})
        written = replace(self, actions=self.actions.rename(columns=self.columns.written))
        return Plan.beside(written, own, as_prediction)
