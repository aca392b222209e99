"""One seed of one benchmark: the training rows, contexts and noise that every method shares."""

from functools import cached_property

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.benchmarks.benchmark import Benchmark
from auf_bench.benchmarks.episodes import Episodes
from auf_bench.benchmarks.worlds import Worlds
from auf_bench.numerics.seeds import rng_for
from auf_bench.problem.choices import left_alone


class Scenario:
    """Everything is drawn on first use, from the benchmark's content, the seed and a purpose.

    Tables are handed out as copies, so that no caller can change what the next one sees.
    """

    def __init__(self, benchmark: Benchmark, seed: int, contexts: int = 50, draws: int = 2000):
        self.benchmark = benchmark
        self.seed = seed
        self.n_contexts = contexts
        self.draws = draws
        self._rows: dict[int, pd.DataFrame] = {}

    def rng(self, *purpose: str | int) -> np.random.Generator:
        return rng_for(self.benchmark.stream, self.seed, *purpose)

    def method_rng(self, n_train: int) -> np.random.Generator:
        """What a method is given to fit `rows(n_train)`, whatever its name or label."""
        return self.rng("method", n_train)

    def rows(self, n_train: int) -> pd.DataFrame:
        """The training rows. Fewer rows are a prefix of more."""
        if n_train not in self._rows:
            self._rows[n_train] = self.benchmark.sample(n_train, self.rng("rows"))
        return self._rows[n_train].copy()

    @property
    def contexts(self) -> pd.DataFrame:
        """The test contexts, drawn apart from the training rows."""
        return self._contexts.copy()

    @cached_property
    def worlds(self) -> Worlds:
        """The scoring noise: `worlds.judge(actions)` is each context's true means."""
        return Worlds.draw(self.benchmark, self._contexts, self.draws, self.rng("worlds"))

    @cached_property
    def episodes(self) -> Episodes:
        """What takes the place of `worlds` with stages or rounds."""
        return Episodes.draw(self.benchmark, self._contexts, self.draws, self.rng("worlds"))

    @cached_property
    def no_action(self) -> Array:
        """Each context's success when nothing is altered."""
        return self.worlds.score(left_alone(self.benchmark.task, self.n_contexts))

    @cached_property
    def _contexts(self) -> pd.DataFrame:
        rows = self.benchmark.cases(self.n_contexts, self.rng("contexts"))
        return rows[list(self.benchmark.task.context)]
