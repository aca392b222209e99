import os
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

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
