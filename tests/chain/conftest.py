from dataclasses import dataclass
from textwrap import dedent
from typing import Any

import numpy as np
import pytest

from auf_bench import load_benchmark
from auf_bench.benchmarks.oracle import best_actions
from auf_bench.benchmarks.worlds import Worlds
from auf_bench.methods.chain import CmeChain


@dataclass
class Attempt:
    """cme-chain's decisions on a benchmark, beside the truth."""

    benchmark: Any
    contexts: Any
    decisions: Any
    worlds: Any

    @property
    def truth(self):
        return self.worlds.score(self.decisions.actions)

    @property
    def regret(self):
        best, _ = best_actions(self.benchmark, self.contexts, np.random.default_rng(3))
        return (self.worlds.score(best) - self.truth).mean()

    @property
    def gap(self):
        return np.abs(self.decisions.estimate - self.truth).mean()


@pytest.fixture
def written(tmp_path):
    def write(text):
        path = tmp_path / "problem.yaml"
        path.write_text(dedent(text), encoding="utf-8")
        return path

    return write


@pytest.fixture
def attempt(written):
    def run(source, n=1000, seed=0, contexts=10, task=None, **params):
        benchmark = load_benchmark(written(source) if "\n" in source else source)
        rng = np.random.default_rng(seed)
        rows = benchmark.sample(n, rng)
        new = benchmark.sample(contexts, rng)[list(benchmark.task.context)]
        decisions = CmeChain(**params).fit(task or benchmark.task, rows, rng).decide(new)
        return Attempt(benchmark, new, decisions, Worlds.draw(benchmark, new, 5000, rng))

    return run
