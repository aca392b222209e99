from functools import cache

import numpy as np
import pytest

from auf_bench.benchmarks.loading import load_benchmark

_built_in = cache(load_benchmark)


@pytest.fixture
def problem(tmp_path):
    """A benchmark (a built-in name, or YAML text) with training rows and contexts."""

    def draw(source, n, contexts=4):
        if "\n" in source:
            (path := tmp_path / "own.yaml").write_text(source, encoding="utf-8")
        benchmark = load_benchmark(path) if "\n" in source else _built_in(source)
        rng = np.random.default_rng(0)
        rows = benchmark.sample(n, rng)
        return benchmark, rows, benchmark.sample(contexts, rng)[list(benchmark.task.context)]

    return draw
