import pandas as pd
import pytest

from auf_bench.tables.cells import Reading
from auf_bench.tables.new_rows import typed_like
from auf_bench.tables.reader import typed_rows
from auf_bench.tables.sources import from_frame


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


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
