from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import auf_bench
from auf_bench.tables.cells import Reading
from auf_bench.tables.new_rows import typed_like
from auf_bench.tables.reader import typed_rows
from auf_bench.tables.sources import from_frame

TASK = """
context: [region, income]
actions:
  rate: {min: 3, max: 18}
  plan: {values: [basic, plus]}
goal: [repayment >= 0.6, profit >= 350]
confounders: [stability]
"""


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def task_of():
    """Write task.yaml, by default the loan task with some text replaced, and load it."""

    def build(text=TASK, swap=()):
        for old, new in dict(swap).items():
            assert old in text
            text = text.replace(old, new)
        Path("task.yaml").write_text(text, encoding="utf-8")
        return auf_bench.load_task("task.yaml")

    return build


@pytest.fixture
def task(task_of):
    return task_of()


@pytest.fixture
def history():
    return auf_bench.load_benchmark("loan").sample(200, np.random.default_rng(0))


@pytest.fixture
def new(history):
    return history[["region", "income"]].head(6).copy()


@pytest.fixture
def typed():
    """A DataFrame as a task's rows, blanks included."""

    def read(frame, task, names=None, **options):
        table, names = from_frame(frame, "t"), names or task.variables
        return typed_rows(table, task, names, Reading(**options), keep_blanks=True)

    return read


@pytest.fixture
def typed_new():
    """One column of new rows, read like the history's."""

    def read(rows, name, cells, **options):
        table = from_frame(pd.DataFrame({name: cells}), "new")
        return typed_like(rows, table, [name], Reading(**options))

    return read


@pytest.fixture
def recommend(cli, task, history, new):
    """Run `recommend` with a quick method on files that a test may first write again."""
    history.to_csv("history.csv", index=False)
    new.to_csv("new.csv", index=False)

    def run(*extra, data="history.csv", new="new.csv", out="plan.csv"):
        files = ["--data", data, "--for", new, "--out", out]
        return cli("recommend", "task.yaml", *files, "--method", "care", *extra)

    return run
