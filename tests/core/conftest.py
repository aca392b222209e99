from pathlib import Path

import pytest

from auf_bench.benchmarks.loading import load_task
from auf_bench.errors import InputError


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Load text or bytes as the file t.yaml."""
    monkeypatch.chdir(tmp_path)

    def read(content, loader=load_task):
        Path("t.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        return loader("t.yaml")

    return read


@pytest.fixture
def refusal(load):
    """The message with which a file is refused."""

    def message(content):
        with pytest.raises(InputError) as raised:
            load(content)
        return str(raised.value)

    return message
