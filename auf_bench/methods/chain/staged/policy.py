"""`cme-chain`'s decisions at each stage, with the outlook for the whole episode."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.decide.batches import joined, taken
from auf_bench.methods.chain.estimates import Outlook
from auf_bench.methods.chain.report import note_leverage, reported
from auf_bench.methods.chain.staged.choice import (
    FINE,
    Precision,
    chosen,
    outlook,
    precision_at,
    situations,
)
from auf_bench.methods.chain.staged.dynamics import Dynamics
from auf_bench.methods.chain.staged.induction import ByStage, Horizon, Induction
from auf_bench.methods.chain.staged.lookahead import Situation
from auf_bench.methods.chain.staged.states import States
from auf_bench.problem.choices import left_alone
from auf_bench.problem.decisions import EXPECTED, NOTHING_TRIED, OK, Decisions
from auf_bench.problem.feasible import Limit
from auf_bench.problem.rounds import in_round, position, round_view

UNCHARTED = "extrapolated: no simulated episode came near this one"


@dataclass(frozen=True)
class StagedChainPolicy:
    """Looks one stage ahead, to value functions that were learnt on the same mechanisms."""

    dynamics: Dynamics
    horizon: Horizon

    @classmethod
    def plan(cls, dynamics: Dynamics, limits: Sequence[Limit] | None) -> "StagedChainPolicy":
        """With `limits`, one for each stage of a round, every later choice keeps to its own."""
        return cls(dynamics, Induction(dynamics, limits).run())

    def within(self, limits: Sequence[Limit] | None) -> "StagedChainPolicy":
        """The policy of the same mechanisms under other limits."""
        return self.plan(self.dynamics, limits)

    def decide_stage(
        self, stage: int, seen: pd.DataFrame, done: pd.DataFrame, limit: Limit | None = None
    ) -> Decisions:
        """`limit` is this stage's, of those that the policy was planned under."""
        task, states = self.dynamics.task, States.of(self.dynamics.task, stage, seen, done)

        def decide(rows: Array, situation: Situation) -> Decisions:
            later = self.horizon.guide.get(stage)
            actions, is_closed = chosen(situation, later, limit, _precision(states))
            decisions = self._report(situation, actions)
            notes = np.where(is_closed, NOTHING_TRIED, decisions.notes or [])
            return replace(decisions, notes=notes.tolist())

        first, copies = states.distinct()
        decisions = taken(self._in_batches(states.take(first), decide), copies)
        names = {n: in_round(n, position(task, stage)[0]) for n in task.actions if task.rounds}
        return self._whole(stage, seen, decisions, decisions.actions.rename(columns=names))

    def assess_stage(
        self, stage: int, seen: pd.DataFrame, done: pd.DataFrame, actions: pd.DataFrame
    ) -> Decisions:
        """The outlook if `actions` are taken now, and the policy goes on after them."""
        task, states = self.dynamics.task, States.of(self.dynamics.task, stage, seen, done)
        own = round_view(task, position(task, stage)[0], actions) if task.rounds else actions

        def assess(rows: Array, situation: Situation) -> Decisions:
            return self._report(situation, own.iloc[rows].reset_index(drop=True))

        return self._whole(stage, seen, self._in_batches(states, assess), actions)

    def _in_batches(
        self, states: States, decide: Callable[[Array, Situation], Decisions]
    ) -> Decisions:
        if not len(states):
            return Decisions(left_alone(states.task.at(states.stage), 0), np.empty(0), notes=[])
        parts = [(rows, decide(rows, at)) for rows, at in situations(self.dynamics, states)]
        order = np.argsort(np.concatenate([rows for rows, _ in parts]))
        return taken(joined([decisions for _, decisions in parts]), order)

    def _report(self, situation: Situation, actions: pd.DataFrame) -> Decisions:
        """The figures from this round on."""
        dynamics, states = self.dynamics, situation.states

        def outlook_of(actions: pd.DataFrame, values: ByStage, slot: int) -> Outlook:
            return outlook(situation, actions, values.get(states.number), _precision(states), slot)

        alone, notes = left_alone(situation.part, len(states)), np.full(len(states), OK, object)
        for name, rows, leverage in situation.leverages(actions):
            note_leverage(notes, rows, name, leverage)
        if later := self.horizon.going_on.get(states.number):
            notes[situation.is_uncharted(actions, later)] = UNCHARTED
        return reported(
            dynamics.history,
            states.table[list(situation.part.context)],
            Decisions(actions, notes=notes.tolist()),
            (
                outlook_of(actions, self.horizon.going_on, 0),
                outlook_of(alone, self.horizon.idle, 1),
            ),
            float(np.var(dynamics.history.quantities)),
        )

    def _whole(
        self, stage: int, seen: pd.DataFrame, decisions: Decisions, actions: pd.DataFrame
    ) -> Decisions:
        """With `actions`, and with what the finished rounds add to the quantity's mean."""
        task, so_far = self.dynamics.task, np.zeros(len(seen))
        for number in range(1, position(task, stage)[0]):
            values = {
                n: seen[in_round(n, number)].to_numpy() for n in task.objective.quantity_names
            }
            so_far += task.objective.quantity(values) / (task.rounds or 1)
        names = EXPECTED if decisions.expected is not None else ()
        figures = {name: getattr(decisions, name) + so_far for name in names}
        return decisions.with_arrays(actions=actions, **figures)


def _precision(states: States) -> Precision:
    return FINE if states.number == 1 else precision_at(states)
