import numpy as np
import pandas as pd
import pytest

from auf_bench.api import derive as api
from auf_bench.benchmarks.loading import load_benchmark
from auf_bench.benchmarks.worlds import Worlds


@pytest.fixture
def quick(monkeypatch):
    """Leave out the slow figure, and check fidelity on fewer rows."""
    monkeypatch.setattr(api, "draw_validation", lambda fidelity: None)
    monkeypatch.setattr(api, "save_figure", lambda figure, path: None)
    monkeypatch.setattr(api, "_SAMPLE_ROWS", 20_000)


@pytest.fixture
def derived(tmp_path, quick):
    """Derive from a task's text and a table's columns: the result, and the benchmark as loaded."""

    def run(task, columns, mechanism="linear", **options):
        (tmp_path / "task.yaml").write_text(task, encoding="utf-8")
        pd.DataFrame(columns).to_csv(tmp_path / "table.csv", index=False)
        paths = (tmp_path / name for name in ("task.yaml", "table.csv", "out.yaml"))
        result = api.derive(*paths, api.Options(mechanism, **options))
        return result, load_benchmark(tmp_path / "out.yaml")

    return run


@pytest.fixture
def success():
    """The chance of the goal in one context under the given actions."""

    def score(benchmark, context, actions):
        contexts = pd.DataFrame([context])
        worlds = Worlds.draw(benchmark, contexts, 20_000, np.random.default_rng(0))
        return worlds.score(pd.DataFrame([actions]))[0]

    return score
