"""How a method that plans no stages or rounds plays them."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from auf_bench.decide.staged import StagedPolicy
from auf_bench.errors import InputError
from auf_bench.methods.abilities import declared
from auf_bench.problem.decisions import Decisions, checked
from auf_bench.problem.rounds import in_round, position, round_view
from auf_bench.problem.task import Task


def task_for(method: object, task: Task) -> Task:
    """What the method is given: one round unless it honours `rounds`, and all stages at once
    unless it honours `stages`."""
    honours = declared(method)
    if task.rounds and "rounds" in honours:
        return task
    try:
        return task.one_round if "stages" in honours else task.one_round.at_once
    except InputError as error:
        raise InputError(f"a method without stages has to decide in advance, but {error}") from None


def manner(given: Task, task: Task) -> str:
    """In words, how a method that is `given` less than the task plays it."""
    manners = {
        "round by round": task.rounds and not given.rounds,
        "in advance": task.later and not given.later,
    }
    return " and ".join(words for words, applies in manners.items() if applies)


def first_decisions(policy: Any, contexts: pd.DataFrame) -> Any:
    """What a policy of either kind answers on a task of one stage."""
    if hasattr(policy, "decide") or not isinstance(policy, StagedPolicy):
        return policy.decide(contexts)
    return policy.decide_stage(1, contexts, pd.DataFrame(index=contexts.index))


def as_staged(policy: Any, given: Task, task: Task, trusted: bool) -> StagedPolicy:
    """A policy for `task`, from one that was fitted for `given`, as `task_for` made it."""
    if not given.is_staged:
        policy = _InAdvance(policy, given, task.one_round, trusted)
    elif not isinstance(policy, StagedPolicy):
        raise InputError(
            f"{type(policy).__name__} needs decide_stage(stage, seen, done), since its method "
            "honours stages or rounds."
        )
    return _RoundByRound(policy, task, trusted) if task.rounds and not given.rounds else policy


@dataclass
class _InAdvance:
    """Decides at the first stage, and carries the rest of that plan out whatever is seen."""

    policy: Any
    given: Task
    task: Task
    trusted: bool
    plan: pd.DataFrame = field(default_factory=pd.DataFrame)

    def decide_stage(self, stage: int, seen: pd.DataFrame, done: pd.DataFrame) -> Decisions:
        names = list(self.task.at(stage).actions)
        if stage > 1:  # a context's episodes follow each other
            rows = np.repeat(np.arange(len(self.plan)), len(seen) // len(self.plan))
            return _vouched(Decisions(self.plan[names].iloc[rows]))
        answer = first_decisions(self.policy, seen.copy())
        decisions = checked(answer, self.given, seen, self.trusted)
        self.plan = decisions.actions
        return _vouched(replace(decisions, actions=self.plan[names]))


@dataclass(frozen=True)
class _RoundByRound:
    """Plays each round as if the goal were judged on that round alone."""

    policy: StagedPolicy
    task: Task
    trusted: bool

    def decide_stage(self, stage: int, seen: pd.DataFrame, done: pd.DataFrame) -> Decisions:
        task, (number, within) = self.task, position(self.task, stage)
        seen = round_view(task, number, seen)[list(task.seen(within))]
        done = round_view(task, number, done)[list(task.done(within))]
        answer = self.policy.decide_stage(within, seen.copy(), done)
        found = checked(answer, task.at(within), seen, self.trusted)
        if task.rounds != 1:  # its estimates are of one round, and so say nothing of the mean
            found = Decisions(found.actions, notes=found.notes, warnings=found.warnings)
        actions = found.actions.rename(columns=partial(in_round, number=number))
        return _vouched(replace(found, actions=actions))


def _vouched(decisions: Decisions) -> Decisions:
    """Decisions that were checked, with missing values that cannot be taken for failures."""
    actions = decisions.actions.convert_dtypes(convert_integer=False)
    return replace(decisions, actions=actions.reset_index(drop=True))
