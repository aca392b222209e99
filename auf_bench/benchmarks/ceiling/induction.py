"""Backward induction on the true equations.

The last stage is searched on draws of the unseen past and of the noise to come. Its best value in
some thousand explored states is fitted, and stands for it when the stage before is searched, and so
on. In an episode each stage is searched afresh, so an error of the fit only blurs the view ahead.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from auf_bench.arrays import Array, Values
from auf_bench.benchmarks.benchmark import Benchmark
from auf_bench.benchmarks.ceiling.belief import evidence, particles
from auf_bench.benchmarks.ceiling.exploring import History, explore
from auf_bench.benchmarks.ceiling.outlook import StageOutlook
from auf_bench.benchmarks.ceiling.values import FittedValue
from auf_bench.benchmarks.worlds import raw
from auf_bench.decide.histories import by_history
from auf_bench.decide.search import SimulatedScorer, search
from auf_bench.decide.selection import select
from auf_bench.models.forward import forward, needed, unrolled
from auf_bench.numerics.batching import blocks
from auf_bench.numerics.evolution import Effort
from auf_bench.numerics.scales import log_width
from auf_bench.numerics.sobol import even_uniforms
from auf_bench.problem.actions import LEAVE_ALONE, Option
from auf_bench.problem.choices import with_baselines
from auf_bench.problem.decisions import Decisions
from auf_bench.problem.feasible import FeasibleSet
from auf_bench.problem.objective import Means
from auf_bench.problem.rounds import in_round

_STATES = 3000  # explored at each stage
_STRAY = 0.3  # of the stages, when exploring around a first plan
_POOL = 8192  # draws of noise, from which those that agree with the readings are kept
_FEW_STATES = 100  # up to which many draws are cheap
# For screening, climbing, polishing and the final merit. A fitted value is smooth, and needs few.
_MANY_DRAWS, _GOAL_DRAWS, _VALUE_DRAWS = (128, 512, 2048, 2048), (16, 32, 256, 256), (8, 16, 32, 64)
_POINTS_PER_BLOCK = 16_384


@dataclass
class TrueInduction:
    """`onward[k]` is the value of playing on after stage k."""

    outlooks: list[StageOutlook]
    pool: dict[str, Array]
    log_widths: dict[str, float]
    onward: dict[int, FittedValue] = field(default_factory=dict)

    @classmethod
    def solve(cls, benchmark: Benchmark, rng: np.random.Generator) -> "TrueInduction":
        policy = cls.unsolved(benchmark, rng)
        if len(policy.outlooks) > 1:
            policy._sweep([explored := explore(benchmark, _STATES, rng, None, 1.0)], rng)
        if len(policy.outlooks) > 2 and not policy.is_exact:
            # Over several stages, random play seldom gets to where good play goes.
            few = [(seen[: _STATES // 3], done[: _STATES // 3]) for seen, done in explored]
            policy._sweep([few, explore(benchmark, _STATES, rng, policy, _STRAY)], rng)
        return policy

    @classmethod
    def unsolved(cls, benchmark: Benchmark, rng: np.random.Generator) -> "TrueInduction":
        task = benchmark.task
        outlooks = [StageOutlook(task, unrolled(task, benchmark.mechanisms), 1)]
        while following := outlooks[-1].following:
            outlooks.append(following)
        # A stage looks no further than the next round, so alternate rounds can share their noise.
        pair = even_uniforms(_POOL, 2 * benchmark.noise_size, rng).T.reshape(2, -1, _POOL)
        past = benchmark.cases(256, rng).select_dtypes(float)
        widths = {str(name): log_width(past[name].to_numpy()) for name in past}
        numbers = range(1, (task.rounds or 0) + 1)
        widths |= {in_round(name, r): widths[name] for name in widths for r in numbers}
        return cls(outlooks, benchmark.by_round(pair[np.arange(task.rounds or 1) % 2]), widths)

    @property
    def is_exact(self) -> bool:
        return all(value.is_table for value in self.onward.values())

    def decide_stage(self, stage: int, seen: pd.DataFrame, done: pd.DataFrame) -> Decisions:
        """`expected` is the utility from this stage on."""
        outlook = self.outlooks[stage - 1]
        whole = outlook.task.unrolled
        # What no longer matters is blanked, so that histories which differ only there go together.
        done = done.assign(
            **{name: np.nan for name in whole.done(stage) if name not in outlook.chosen}
        )

        def decide(seen: pd.DataFrame, done: pd.DataFrame) -> Decisions:
            feasible = FeasibleSet(outlook.part, seen, outlook.part.options)
            scorer = _Search(self, outlook, seen, done)
            alone = scorer.means(LEAVE_ALONE, scorer.draws[-1], np.arange(len(seen)), {}).chance
            stay = np.where(feasible.may_stay, alone[:, 0], -np.inf)
            actions, merit, _ = select(search(scorer, feasible), stay)
            return Decisions(actions, expected=np.where(np.isfinite(merit), merit, alone[:, 0]))

        return by_history(decide, whole, stage, seen, done)

    def _sweep(self, batches: list[list[History]], rng: np.random.Generator) -> None:
        for outlook in self.outlooks[:0:-1]:
            tables = zip(*(batch[outlook.number - 1] for batch in batches), strict=True)
            seen, done = (pd.concat(parts, ignore_index=True) for parts in tables)
            value = self.decide_stage(outlook.number, seen, done).expected
            assert value is not None
            for part in outlook.task.unrolled.parts[: outlook.number - 1]:
                done = with_baselines(part, seen, done)
            state = outlook.state(
                {n: raw(seen[n]) for n in outlook.part.context},
                {n: done[n].to_numpy() for n in outlook.chosen},
            )
            self.onward[outlook.number - 1] = FittedValue.fit(state, value, rng)


class _Search(SimulatedScorer):
    """One stage in histories that set the same actions. Arrays are (history, candidate, draw)."""

    def __init__(
        self, policy: TrueInduction, outlook: StageOutlook, seen: pd.DataFrame, done: pd.DataFrame
    ) -> None:
        self.policy, self.outlook, self.is_cheap = policy, outlook, len(seen) <= _FEW_STATES
        self.onward = policy.onward.get(outlook.number)
        self.draws = _MANY_DRAWS if self.is_cheap else _VALUE_DRAWS if self.onward else _GOAL_DRAWS
        # What was seen comes last, as a blanked action reads as its baseline in `done`.
        known = {str(name): raw(table[name]) for table in (done, seen) for name in table}
        mechanisms = outlook.mechanisms
        readings = evidence(mechanisms, outlook.targets, known, outlook.watched(map(str, done)))
        drawn = particles(mechanisms, readings, known, policy.pool, self.draws[-1])
        known |= {n: raw(pd.Series(v)) for n, v in outlook.part.baseline(seen).items()}
        self.intervened = {*map(str, done), *outlook.part.baselines}
        self.known = {name: values[:, None, None] for name, values in known.items()}
        self.known |= {name: values[:, None] for name, values in drawn.items()}

    def log_width(self, action: str) -> float:
        return self.policy.log_widths[action]

    def effort(self, k: int) -> tuple[Effort, np.random.Generator]:
        rng = np.random.default_rng(0)
        if k == 1:
            return Effort(96, 2, 3, 4) if self.is_cheap else Effort(48, 2, 1, 3), rng
        return Effort(min(48 * k, 256), 2 + 2 * self.is_cheap, min(2 * k, 10), min(2 * k, 8)), rng

    def means(self, option: Option, draws: int, rows: Array, free: Values) -> Means:
        """The utility takes the place of the chance, by which the default objective ranks."""
        outlook, k = self.outlook, max((values.shape[1] for values in free.values()), default=1)
        pending = needed(outlook.mechanisms, outlook.targets, [*self.known, *option.altered])
        noise = {name: self.policy.pool[name][:, None, None, :draws] for name in pending}
        unset = {
            name: np.full((), np.nan) for name in outlook.task.unrolled.done(outlook.number + 1)
        }
        used = {*outlook.targets, *self.intervened}.union(*(m.parents for m in pending.values()))
        found = np.empty((len(rows), k))
        for block in blocks(len(rows), k * draws, _POINTS_PER_BLOCK):
            known = {n: v[rows[block], :, :draws] for n, v in self.known.items() if n in used}
            known |= {name: np.full((1, 1, 1), level) for name, level in option.fixed.items()}
            known |= {name: values[block, :, None] for name, values in free.items()}
            done = unset | {name: known[name] for name in (*self.intervened, *option.altered)}
            found[block] = outlook.value(forward(pending, known, noise), done, self.onward)
        return Means(found)
