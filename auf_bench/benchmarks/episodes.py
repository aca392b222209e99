"""Playing a staged policy on the true mechanisms, with the same noise for every rival."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auf_bench.arrays import Array, Values
from auf_bench.benchmarks.benchmark import Benchmark
from auf_bench.benchmarks.worlds import finite_means, raw
from auf_bench.decide.staged import StagedPolicy
from auf_bench.errors import InputError
from auf_bench.models.forward import Mechanism, forward, needed, unrolled
from auf_bench.problem.choices import with_baselines
from auf_bench.problem.constraints.conflicts import dead_ends
from auf_bench.problem.constraints.faults import offers_staying
from auf_bench.problem.decisions import Decisions, checked
from auf_bench.problem.objective import Means
from auf_bench.problem.rounds import in_round, position
from auf_bench.problem.task import Task


@dataclass(frozen=True)
class Played:
    """`decisions` has each stage's: the first for each context, the others for each episode."""

    cases: Array  # (3, contexts, draws): each episode's success, quantity and cost
    decisions: list[Decisions]
    seconds: float  # that the policy took

    @property
    def means(self) -> Means:
        return finite_means(self.cases.mean(axis=2))


@dataclass(frozen=True)
class Episodes:
    """`draws` episodes from each context, in that order. Each keeps one draw of all its noise."""

    benchmark: Benchmark
    contexts: pd.DataFrame
    draws: int
    noise: dict[str, Array]

    @classmethod
    def draw(
        cls, benchmark: Benchmark, contexts: pd.DataFrame, draws: int, rng: np.random.Generator
    ) -> "Episodes":
        """Noise is drawn round by round, so a longer horizon begins as a shorter one does."""
        task = benchmark.task
        uniforms = rng.random((task.rounds or 1, benchmark.noise_size, len(contexts) * draws))
        if task.rounds:
            contexts = contexts.rename(columns=lambda name: in_round(name, 1))
        return cls(benchmark, contexts.reset_index(drop=True), draws, benchmark.by_round(uniforms))

    def play(self, policy: StagedPolicy, trusted: bool = True, may_idle: bool = False) -> Played:
        """The policy gets copies of what was seen and done, and nothing else.

        `trusted` is as for `checked`. If it `may_idle`, doing nothing need not be on offer.
        """
        task, state = self.benchmark.task.unrolled, _State(self)
        decided, seconds = [], 0.0
        for number in range(1, len(task.stages) + 1):
            seen = state.table(task.seen(number)) if number > 1 else self.contexts
            done = state.done if number > 1 else pd.DataFrame(index=seen.index)
            shown, start = (seen.copy(), done.copy()), time.perf_counter()
            answer = policy.decide_stage(number, *shown)
            seconds += time.perf_counter() - start
            try:
                decided.append(checked(answer, task.at(number), seen, trusted))
                if not may_idle:
                    _require_on_offer(task.at(number), seen, decided[-1].actions)
            except InputError as error:
                raise InputError(f"{_place(self.benchmark.task, number)}: {error}") from None
            state.carry_out(task.at(number), seen, decided[-1].actions)
        return Played(np.reshape(state.finish(), (3, -1, self.draws)), decided, seconds)


@dataclass(frozen=True)
class _PartlySet:
    """An action that is set in some episodes, and follows its own mechanism in the others."""

    mechanism: Mechanism
    is_set: Array
    values: Array

    @property
    def parents(self) -> tuple[str, ...]:
        return self.mechanism.parents

    def __call__(self, values: Values, noise: Array, /) -> Array:
        return np.where(self.is_set, self.values, self.mechanism(values, noise))


class _State:
    """A batch of episodes under way. A variable is simulated when it is first needed."""

    def __init__(self, episodes: Episodes) -> None:
        benchmark, contexts = episodes.benchmark, episodes.contexts
        self.task, self.noise = benchmark.task.unrolled, episodes.noise
        self.n = len(contexts) * episodes.draws
        self.mechanisms = unrolled(benchmark.task, benchmark.mechanisms)
        self.values = {n: np.repeat(raw(contexts[n]), episodes.draws) for n in self.task.context}
        self.done = pd.DataFrame(index=range(self.n))
        self.charged: dict[str, Array] = {}

    def table(self, names: Iterable[str]) -> pd.DataFrame:
        columns = {name: self.values[name] for name in self._simulated(names)}
        return pd.DataFrame(columns, index=range(self.n))

    def carry_out(self, part: Task, seen: pd.DataFrame, actions: pd.DataFrame) -> None:
        rows = np.repeat(np.arange(len(seen)), self.n // len(seen))
        self.done = pd.concat([self.done, actions.iloc[rows].reset_index(drop=True)], axis=1)
        filled = with_baselines(part, seen, actions)
        for name in part.actions:
            is_set, values = filled[name].notna().to_numpy()[rows], raw(filled[name])[rows]
            self.charged[name] = is_set | part.charges_past
            if is_set.all():
                self.values[name] = values
            elif is_set.any():
                self.mechanisms[name] = _PartlySet(self.mechanisms[name], is_set, values)

    def finish(self) -> list[Array]:
        """Each episode's success, quantity and cost."""
        objective = self.task.objective
        self._simulated(
            [*objective.names, *(n for c in objective.costs.values() for n in c.parents)]
        )
        costs = [np.where(self.charged[n], c(self.values), 0) for n, c in objective.costs.items()]
        cases = objective.goal.holds(self.values), objective.quantity(self.values), sum(costs, 0.0)
        return [np.broadcast_to(case, self.n).astype(float) for case in cases]

    def _simulated(self, names: Iterable[str]) -> list[str]:
        pending = needed(self.mechanisms, wanted := list(names), self.values)
        found = forward(pending, self.values, self.noise)
        self.values |= {name: np.broadcast_to(found[name], self.n) for name in pending}
        return wanted


def _require_on_offer(part: Task, seen: pd.DataFrame, actions: pd.DataFrame) -> None:
    idle = np.flatnonzero(actions.isna().to_numpy().all(axis=1) & ~offers_staying(part, seen))
    stuck = [rows for rows, _ in dead_ends(part, seen.iloc[idle])] if len(idle) else []
    for row in idle[~np.any([np.zeros(len(idle), bool), *stuck], axis=0)]:
        raise InputError(
            f"context {row} is left alone, which is not on offer there: an action with a cost or a "
            "constraint has to be set, unless its baseline is allowed."
        )


def _place(task: Task, number: int) -> str:
    round_number, within = position(task, number)
    return f"in round {round_number}, " * bool(task.rounds) + f"at stage {within}"
