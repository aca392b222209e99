"""A method fitted to a user's history, which turns new rows into a plan."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from auf_bench.advice.batches import batches, distinct_rows
from auf_bench.advice.budget import Menus, check_budget
from auf_bench.advice.calibration import Calibration, worst
from auf_bench.advice.history.blanks import describe_readings, readings
from auf_bench.advice.history.evidence import Evidence
from auf_bench.advice.history.imputation import Completer
from auf_bench.advice.history.structure import Structure
from auf_bench.advice.learnt_graph import LEARNT, graph_in_words, with_learnt_graph
from auf_bench.advice.plan import PROBABILITIES, SCORE, SUPPORT, Plan, Spending, plan_table
from auf_bench.advice.planner import Planner, Recipe
from auf_bench.advice.reasons.drivers import Typical
from auf_bench.advice.reasons.judge import Judge
from auf_bench.advice.reasons.why import with_reasons
from auf_bench.advice.scenarios import Scenarios
from auf_bench.advice.screen import Screen
from auf_bench.advice.stages.columns import StageColumns
from auf_bench.advice.support.support import Support
from auf_bench.advice.threads import one_thread
from auf_bench.arrays import Array
from auf_bench.errors import InputError
from auf_bench.methods.abilities import require_able
from auf_bench.methods.base import Estimator, Policy
from auf_bench.methods.learnt import task_as_used
from auf_bench.numerics.batching import spread_rows
from auf_bench.problem.choices import left_alone
from auf_bench.problem.decisions import NOTHING_TRIED, OK, Decisions
from auf_bench.problem.task import Task
from auf_bench.progress import Progress, silent
from auf_bench.tables.cells import Reading, fold
from auf_bench.tables.dataset import Dataset
from auf_bench.tables.new_rows import NewRows
from auf_bench.tables.reader import Rows
from auf_bench.tables.sources import from_frame

_CLOSED = "\0closed"
_PROBE_ROWS = 16  # on which the gain beyond the data is estimated


@dataclass(frozen=True, repr=False)
class Advisor:
    """What `auf_bench.fit` returns. `notes` says what is odd about the history.

    There is a planner for each reading of blank outcomes.
    """

    task: Task
    history: Rows
    reading: Reading
    evidence: Evidence
    planners: list[Planner]
    screen: Screen
    notes: tuple[str, ...]
    _typical: dict[bool, Typical | None] = field(default_factory=dict, compare=False)

    @classmethod
    @one_thread()
    def fit(
        cls,
        task: Task,
        history: Rows,
        recipe: Recipe,
        reading: Reading,
        structure: Structure | None = None,
    ) -> "Advisor":
        evidence = cls.evidence_for(task, history, recipe, structure)
        return cls.of(task, history, evidence, recipe, reading)

    @staticmethod
    def evidence_for(
        task: Task, history: Rows, recipe: Recipe, structure: Structure | None = None
    ) -> Evidence:
        """What the method is to learn from, unless it or the history cannot answer the task."""
        require_able(recipe.name, recipe.method, task, granted=("step", "constraints"))
        for name in task.actions:
            if fold(name) in (*PROBABILITIES, SCORE, SUPPORT):
                raise InputError(f"the plan has its own column {name!r}. Rename that action.")
        try:
            return Evidence.of(task_as_used(recipe.method, task), history, recipe.seed, structure)
        except InputError as error:
            text = str(error).removeprefix(f"{history.source}: ")
            raise InputError(" ".join([f"{history.source}: {text}", *history.notes])) from None

    @classmethod
    @one_thread()
    def of(
        cls, task: Task, history: Rows, evidence: Evidence, recipe: Recipe, reading: Reading
    ) -> "Advisor":
        used = task_as_used(recipe.method, evidence.task)
        fits: list[tuple[Task, Dataset, Policy]] = []
        for own, data in readings(used, evidence.data):
            # A method that cannot judge another plan has to go by the first, cautious, reading.
            if all(isinstance(policy, Estimator) for *_, policy in fits):
                fits.append((own, data, recipe.fit(own, data)))
        evidence = replace(evidence, task=with_learnt_graph(used, fits[0][2]))
        support = Support(evidence.task, evidence.data)
        planners = [
            Planner(own, data, recipe, policy, support, evidence.correlation)
            for own, data, policy in fits
        ]
        fills_blanks = isinstance(planners[0].policy, Estimator)
        screen = Screen(
            task_as_used(recipe.method, task), evidence.data.frame, evidence.times, fills_blanks
        )
        notes = (*history.notes, *evidence.warnings)
        return cls(task, history, reading, evidence, planners, screen, notes)

    def __repr__(self) -> str:
        return f"<Advisor: {self.recipe.name} fitted to {len(self.evidence.data):,} rows>"

    def at(self, stage: int) -> "Advisor":
        """The advisor whose task is that one stage."""
        StageColumns(self.task, stage)
        return self

    @property
    def whole(self) -> Task:
        """The task as it was written, of which `task` may be one stage."""
        return self.task

    @property
    def recipe(self) -> Recipe:
        return self.planners[0].recipe

    @property
    def policy(self) -> Policy:
        return self.planners[0].policy

    @property
    def assumed(self) -> Task:
        """The task under the graph that the plan rests on, which may be a learnt one."""
        return with_learnt_graph(task_as_used(self.recipe.method, self.task), self.policy)

    @property
    def calibration(self) -> Calibration | str:
        """The held-out check that went worst, or why there is none."""
        return worst([check for planner in self.planners for check in planner.calibrations])

    @property
    def findings(self) -> dict[str, str]:
        """What was found of blanks, weights, groups, drift and the graph, by heading."""
        found = dict(self.evidence.findings)
        if blanks := int((~self.evidence.data.has(self.task.outcomes)).sum()):
            weighed = [planner.task for planner in self.planners]
            found["Blank outcomes"] = f"{blanks:,}; {describe_readings(self.task, weighed)}"
        if not self.evidence.task.knows_graph:
            found["Graph"] = graph_in_words(self.task, self.policy)
        return found

    def recommend(
        self,
        new_rows: pd.DataFrame,
        budget: float | None = None,
        stage: int = 1,
        extrapolate: bool = False,
        *,
        progress: Progress = silent,
    ) -> pd.DataFrame:
        """`new_rows`, with its index, followed by the actions, their chances and `support`.

        For a later `stage`, the rows hold all that was seen up to it and done before it.
        """
        own, table = self.at(stage), from_frame(new_rows, "new_rows")
        new = StageColumns(self.whole, stage).read(self.history, table, self.reading, False)
        plan = own.plan(new, progress, extrapolate, budget)
        for text in plan.warnings:
            warnings.warn(text, stacklevel=2)
        return own.explained(plan, extrapolate).beside(new_rows)

    def predict(
        self, rows: pd.DataFrame, progress: Progress = silent, *, stage: int = 1
    ) -> pd.DataFrame:
        """`rows`, with its index, followed by the chance under each row's own actions."""
        own, table = self.at(stage), from_frame(rows, "rows")
        new = StageColumns(self.whole, stage).read(self.history, table, self.reading, True)
        return own.prediction(new, progress).beside(rows, as_prediction=True)

    def save(self, path: str | Path) -> None:
        """Write a model file for `auf_bench.load_model`. It holds the history's rows."""
        from auf_bench.advice.saved.model import save_model

        for note in save_model(self, Path(path).expanduser()):
            warnings.warn(note, stacklevel=2)

    @one_thread()
    def plan(
        self,
        new: NewRows,
        progress: Progress = silent,
        extrapolate: bool = False,
        budget: float | None = None,
    ) -> Plan:
        """Decide each distinct context that the history can speak for, within a `budget` if any.

        Where the budget does not bind, the plan is the one without it.
        """
        reasons = self.screen.refusals(new.frame, new.unseen)
        served = reasons == OK

        def unlimited() -> Plan:
            return self._answers(
                new.frame, reasons, served, lambda s, _: s.decide(extrapolate), progress
            ).on_offer()

        if budget is None:
            return unlimited()
        budget = check_budget(budget, self.task, self.policy, self.recipe.name)
        if not served.any():
            return unlimited()
        found = self.menus(new.frame[served], extrapolate, progress).allocate(budget)
        if found.price or (plan := unlimited()).figure("cost").sum() > budget:
            chosen = found.actions.assign(**{_CLOSED: found.is_closed})
            frame = new.frame.join(chosen.set_axis(new.frame.index[served]))
            plan = self._answers(frame, reasons, served, self._allocated, progress).on_offer()
        return replace(plan, budget=Spending(budget, found.price, extrapolate))

    def menus(
        self, contexts: pd.DataFrame, extrapolate: bool, progress: Progress = silent
    ) -> Menus:
        return Menus(
            self.task, contexts[list(self.task.context)], self.scenarios, extrapolate, progress
        )

    def _allocated(self, scenarios: Scenarios, rows: pd.DataFrame) -> Decisions:
        found = scenarios.assess(rows[list(self.task.actions)])
        notes = np.where(rows[_CLOSED], NOTHING_TRIED, found.notes or []).tolist()
        return scenarios.compared(replace(found, notes=notes))

    @one_thread()
    def explained(self, plan: Plan, extrapolate: bool = False) -> Plan:
        """With its `why` column, for one decision by a method that can judge other actions."""
        if self.whole.is_staged or not isinstance(self.policy, Estimator):
            return plan
        if not self.planners[0].gives_chances:  # a score tells no gain, and is slow to probe
            return plan
        judge = Judge.of(self, plan, extrapolate)
        return with_reasons(plan, judge, self.typical(judge))

    def typical(self, judge: Judge) -> Typical | None:
        """The case that reasons compare a row with."""
        if judge.price:
            return Typical.of(judge)
        if judge.extrapolate not in self._typical:
            self._typical[judge.extrapolate] = Typical.of(judge)
        return self._typical[judge.extrapolate]

    @one_thread()
    def prediction(self, new: NewRows, progress: Progress = silent) -> Plan:
        """Assess each row's own actions, also where the history cannot speak for them."""
        if not self.planners[0].gives_chances or not isinstance(self.policy, Estimator):
            raise InputError(
                f"{self.recipe.name} gives no chance for actions that it did not choose. Use "
                "another method, such as cme-chain."
            )
        unknown = self.screen.unknown(new.frame, new.unseen)
        reasons = self.screen.reasons(new.frame, new.unseen)
        reasons = np.where(reasons == OK, self.screen.out_of_bounds(new.frame), reasons)
        reasons = np.where(unknown == OK, reasons, unknown)
        names = list(self.task.actions)
        return self._answers(
            new.frame, reasons, unknown == OK, lambda s, rows: s.assess(rows[names]), progress
        )

    @one_thread()
    def gain_beyond(self, plan: Plan) -> float:
        """How much more the method expects outside the history's support, on a sample of rows."""
        contexts = plan.contexts[plan.served].dropna().reset_index(drop=True)
        if not len(contexts.index):
            return 0.0
        sample = contexts.iloc[spread_rows(len(contexts), _PROBE_ROWS if self.task.context else 1)]
        scenarios = self.scenarios(sample)
        within, beyond = (scenarios.decide(extrapolate) for extrapolate in (False, True))
        if not within.is_probability:
            return 0.0
        objective = self.task.objective
        # Under `enough` alone, only a chance that falls short is worth raising.
        gauge = (
            objective.utility
            if objective.has_units
            else lambda p, *_: np.minimum(p, objective.enough or 1)
        )
        return float(np.nan_to_num(gauge(*beyond.means) - gauge(*within.means)).mean())

    def scenarios(self, contexts: pd.DataFrame) -> Scenarios:
        contexts = contexts[list(self.task.context)].reset_index(drop=True)
        if (time := self.task.recording.time) in self.task.context:
            contexts = contexts.fillna({time: self.evidence.data.frame[time].max()})
        completions = (
            self._completer.completions(contexts) if contexts.isna().any(axis=None) else [contexts]
        )
        calendar = self.evidence.calendar
        return Scenarios(self.planners, [c.assign(**calendar.columns(c)) for c in completions])

    @cached_property
    def _completer(self) -> Completer:
        return Completer.fit(self.task, self.evidence.data.frame)

    def _answers(
        self,
        frame: pd.DataFrame,
        reasons: Array,
        served: Array,
        answer: Callable[[Scenarios, pd.DataFrame], Decisions],
        progress: Progress,
    ) -> Plan:
        """Answer each distinct served row once."""
        rows, context = frame[served], list(self.task.context)
        distinct, copies = distinct_rows(rows)
        parts, notes, done = [], list[str](), 0
        for batch in batches(distinct, context):
            progress("Working out chances", done, len(distinct))
            decisions = answer(self.scenarios(batch), batch.reset_index(drop=True))
            parts.append(plan_table(self.task, batch, decisions).set_axis(batch.index))
            notes, done = [*notes, *decisions.warnings], done + len(batch)
        nothing = plan_table(self.task, distinct[:0], Decisions(left_alone(self.task, 0)))
        table = pd.concat(parts or [nothing]).loc[copies].set_axis(rows.index).reindex(frame.index)
        reasons = np.where(reasons == OK, self.screen.doubts(frame), reasons)
        reasons[reasons == OK] = self.evidence.doubt
        table[SUPPORT] = np.where(reasons == OK, table[SUPPORT], reasons)
        if not self.evidence.task.knows_graph:
            table[SUPPORT] = table[SUPPORT].replace(OK, LEARNT)
        return Plan.of(self.task, frame[context], table, served, tuple(dict.fromkeys(notes)))
