"""`auf-bench init`."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import auf_bench
from auf_bench import InputError


@pytest.fixture
def described(cli):
    """Each column's description, by its name as the file spells it."""

    def run(*arguments):
        done = cli("init", *arguments)
        assert done.status == 0, done.err
        text = re.sub(r"\n# {4,}", " ", Path("task.yaml").read_text(encoding="utf-8"))
        return dict(re.findall(r"(?m)^#   (\S.*?)  +(.*)$", text))

    return run


def test_each_column_has_its_kind_range_and_blanks(described):
    table = {
        "id": [f"c{i}" for i in range(40)],
        "region": ["north", "NORTH", "south", ""] * 10,
        "paid?": ["yes", "no", "?", "no"] * 10,
        "net profit": [f"{v},5 €" for v in range(40)],
        "stars": [1, 2, 3, 3] * 10,
        "day": pd.date_range("2024-01-05", periods=40).strftime("%d.%m.%Y"),
        "age": [*range(20, 59), 9999],
        "line\nbreak": np.nan,
    }
    pd.DataFrame(table).to_csv("t.csv", sep=";", index=False)
    found = described("t.csv")
    assert 'add --missing "age=9999"' in found.pop("age")
    assert found == {
        "id": "text with 40 different values, too many for categories; 0 blank",
        "region": "category: north, south; 10 blank",
        '"paid?"': "yes/no: no, yes; 10 blank",
        "net profit": "number in €, 0.5 to 39.5; 0 blank",
        "stars": "whole number, 1 to 3 (3 values); 0 blank",
        "day": "date, 2024-01-05 to 2024-02-13; 0 blank",
        "line break": "always blank",
    }
    again = described("t.csv", "--force", "--missing", "age=9999")
    assert again["age"] == "whole number, 20 to 58; 1 blank"


def test_it_gives_no_role_and_works_once_filled_in(described, history):
    history.to_excel("h.xlsx", index=False, startrow=2)
    assert list(described("h.xlsx")) == list(history)
    text = Path("task.yaml").read_text()
    for key, value in (
        ("actions", "{rate: {min: 3, max: 18}}"),
        ("confounders", "[stability]"),
        ("goal", "[profit >= 350]"),
    ):
        with pytest.raises(InputError, match=key):
            auf_bench.load_task("task.yaml")
        Path("task.yaml").write_text(text := text.replace(f"\n{key}:\n", f"\n{key}: {value}\n"))
    assert set(auf_bench.load_task("task.yaml").variables) == {"rate", "profit", "stability"}


def test_it_replaces_nothing_unasked(cli, history):
    history.to_csv("h.csv", index=False)
    Path("task.yaml").write_text("mine")
    assert "--force" in cli("init", "h.csv").err
    assert cli("init", "h.csv", "--out", "h.csv", "--force").status == 2
    assert Path("task.yaml").read_text() == "mine"
