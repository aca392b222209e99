import os
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import auf_bench
from auf_bench.cli.main import main

ROOT = Path(__file__).resolve().parents[1]
LOAN_TASK = """
context: [region, income]
actions:
  rate: {min: 3, max: 18}
  plan: {values: [basic, plus]}
goal: [repayment >= 0.6, profit >= 350]
confounders: [stability]
"""


@pytest.fixture(autouse=True, scope="session")
def _one_thread():
    """Test processes run side by side, and would slow each other with a thread pool each."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def real_table():
    """The path of a real table, which the repository does not carry. Skips if it is absent."""
    folder = Path(os.environ.get("AUF_BENCH_TABLES", ROOT.parent / "shared" / "data"))

    def find(name):
        if not (folder / name).is_file():
            pytest.skip(f"{name} is not in the folder that AUF_BENCH_TABLES names")
        return folder / name

    return find


class Finished(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run `auf-bench` in this process, through its real entry point."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["auf-bench", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Finished(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def task_of(tmp_path):
    """Write task.yaml, by default the loan task with some text replaced, and load it."""

    def build(text=LOAN_TASK, swap=()):
        for old, new in dict(swap).items():
            assert old in text
            text = text.replace(old, new)
        (tmp_path / "task.yaml").write_text(text, encoding="utf-8")
        return auf_bench.load_task(tmp_path / "task.yaml")

    return build


@pytest.fixture
def task(task_of):
    return task_of()


@pytest.fixture(scope="session")
def loan():
    return auf_bench.load_benchmark("loan")


@pytest.fixture
def history(loan):
    return loan.sample(200, np.random.default_rng(0))


@pytest.fixture
def new(history):
    return history[["region", "income"]].head(6).copy()


@pytest.fixture
def recommend(cli, task, history, new):
    """Run `recommend` with a quick method on files that a test may first write again."""
    history.to_csv("history.csv", index=False)
    new.to_csv("new.csv", index=False)

    def run(*extra, data="history.csv", new="new.csv", out="plan.csv", method="care"):
        files = ["--data", data, "--for", new, "--out", out]
        return cli("recommend", "task.yaml", *files, "--method", method, *extra)

    return run
