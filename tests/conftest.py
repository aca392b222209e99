import os
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from threadpoolctl import threadpool_limits

from auf_bench.cli.main import main

ROOT = Path(__file__).resolve().parents[1]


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
