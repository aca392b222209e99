"""`cme-chain`'s decisions at each stage, with the outlook for the whole episode."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.methods.chain.report import note_leverage, reported
from auf_bench.methods.chain.staged.choice import (
    FINE,
    ByStage,
    Choice,
    Precision,
    chosen,
    outlook,
    precision_at,
    situations,
    valued,
)
from auf_bench.methods.chain.staged.dynamics import Dynamics
from auf_bench.methods.chain.staged.induction import Induction
from auf_bench.methods.chain.staged.states import States
from auf_bench.problem.choices import left_alone
from auf_bench.problem.decisions import NOTHING_TRIED, OK, Decisions
from auf_bench.problem.feasible import Limit
from auf_bench.problem.rounds import in_round, position, round_view


@dataclass(frozen=True)
class StagedChainPolicy:
    """`going_on` and `idle` hold what follows each stage, under this policy and under none."""

    dynamics: Dynamics
    going_on: ByStage
    idle: ByStage

    @classmethod
    def plan(cls, dynamics: Dynamics, limits: Sequence[Limit] | None) -> "StagedChainPolicy":
        """With `limits`, one for each stage of a round, every later choice keeps to its own."""
        return cls(dynamics, *Induction(dynamics, limits).values())

    def within(self, limits: Sequence[Limit] | None) -> "StagedChainPolicy":
        """The policy of the same mechanisms under other limits."""
        return self.plan(self.dynamics, limits)

    def decide_stage(
        self, stage: int, seen: pd.DataFrame, done: pd.DataFrame, limit: Limit | None = None
    ) -> Decisions:
        """`limit` is this stage's, of those that the policy was planned under."""
        task, states = self.dynamics.task, States.of(self.dynamics.task, stage, seen, done)
        (first, copies), now = states.distinct(), position(task, stage)[0]
        choice = chosen(self.dynamics, states.take(first), self.going_on, limit, _precision(states))
        decisions = self._report(states.take(first), choice, copies, seen)
        names = {name: in_round(name, now) for name in task.actions if task.rounds}
        return replace(decisions, actions=decisions.actions.rename(columns=names))

    def assess_stage(
        self, stage: int, seen: pd.DataFrame, done: pd.DataFrame, actions: pd.DataFrame
    ) -> Decisions:
        """The outlook if `actions` are taken now, and the policy goes on after them."""
        task, states = self.dynamics.task, States.of(self.dynamics.task, stage, seen, done)
        own = round_view(task, position(task, stage)[0], actions) if task.rounds else actions
        own, n = own.reset_index(drop=True), len(actions)
        prospects = valued(self.dynamics, states, own, self.going_on, _precision(states))
        choice = Choice(own, prospects, np.full(n, False))
        return replace(self._report(states, choice, np.arange(n), seen), actions=actions)

    def _report(
        self, states: States, choice: Choice, copies: Array, seen: pd.DataFrame
    ) -> Decisions:
        """For the episodes `seen`, which are `copies` of `states`."""
        dynamics, history = self.dynamics, self.dynamics.history
        alone = left_alone(dynamics.task.at(states.stage), len(states))
        active = choice.prospects[copies]
        passive = valued(dynamics, states, alone, self.idle, _precision(states))[copies]
        for prospects in (active, passive):
            prospects[:, 0, 1] += self._quantity_so_far(states.number, seen)
        notes = np.full(len(states), OK, dtype=object)
        for batch, situation in situations(dynamics, states):
            for name, rows, leverage in situation.leverages(choice.actions.iloc[batch]):
                note_leverage(notes, batch[rows], name, leverage)
        decisions = reported(
            history,
            states.table[list(dynamics.task.seen(states.stage))].iloc[copies],
            Decisions(
                choice.actions.iloc[copies].reset_index(drop=True), notes=notes[copies].tolist()
            ),
            (outlook(dynamics, active), outlook(dynamics, passive)),
            float(np.var(history.quantities)),
        )
        notes = np.where(choice.is_closed[copies], NOTHING_TRIED, decisions.notes or [])
        return replace(decisions, notes=notes.tolist())

    def _quantity_so_far(self, stage: int, seen: pd.DataFrame) -> Array | float:
        """What the finished rounds add to the quantity's mean."""
        task, total = self.dynamics.task, np.zeros(len(seen))
        for number in range(1, position(task, stage)[0]):
            names = task.objective.quantity_names
            total += task.objective.quantity(
                {n: seen[in_round(n, number)].to_numpy() for n in names}
            )
        return total / (task.rounds or 1)


def _precision(states: States) -> Precision:
    return FINE if states.number == 1 else precision_at(states)
