"""Goals: strictness, emptiness, and thresholds that sit on a level."""

import numpy as np
import pandas as pd
import pytest

from auf_bench.errors import InputError
from auf_bench.methods.cme.estimator import probit_weights
from auf_bench.models.region import Region
from auf_bench.problem.goal import Goal
from auf_bench.tables.encoding import Column, Encoding

ROWS = pd.DataFrame(
    {
        "y": [0.0, 1.0, 2.0, 3.0] * 10,
        "p": [0.1, 0.1, 0.2, 0.0] * 10,
        "q": [0.2, 0.1, 0.2, 0.3] * 10,
        "status": ["repaid", "late", "NA", "repaid"] * 10,
    }
)


def region(line, rows=ROWS):
    encoding = Encoding({name: Column.fit(rows[name], False) for name in rows})
    return Region.fit(Goal.parse([line]), encoding, rows), encoding.encode(rows)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("y <= 1", [1, 1, 0, 0]),
        ("y < 1", [1, 0, 0, 0]),
        ("1 < y <= 3", [0, 0, 1, 1]),
        ("y >= 0", [1, 1, 1, 1]),
        ("y > 3", [0, 0, 0, 0]),
        ("y >= 1.01", [0, 0, 1, 1]),
        ("y == 2", [0, 0, 1, 0]),
        ("-(y - 1) / 2 >= sqrt(4) - 2", [1, 1, 0, 0]),
        ("p + q <= 0.3", [1, 1, 0, 1]),
        ("p + q > 0.3", [0, 0, 1, 0]),
        ("p >= q", [0, 1, 1, 0]),
        ('status == "repaid"', [1, 0, 0, 1]),
        ('"NA" != status and y > 0', [0, 1, 0, 1]),
    ],
)
def test_the_goal_and_its_surrogate_keep_strictness(line, expected):
    raw = {name: ROWS[name].to_numpy() for name in ROWS}
    assert Goal.parse([line]).holds(raw)[:4].tolist() == expected
    assert probit_weights(*region(line), eta=20)[:4] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("line", "bound"), [("y <= 1", 1.5), ("y < 1", 0.5), ("y <= 3", 3.5)])
def test_a_threshold_on_a_level_moves_midway(line, bound):
    assert region(line)[0].bounds == pytest.approx([bound])


def test_a_threshold_on_a_continuous_outcome_stays():
    rows = pd.DataFrame({"y": np.random.default_rng(0).normal(size=200)})
    assert region("y < 0.3", rows)[0].bounds.tolist() == [0.3]


@pytest.mark.parametrize(
    "lines",
    [
        ["y > 1", "y <= 1"],
        ["y + z >= 3", "y <= 1", "z <= 1"],
        ['s == "a"', 's == "b"'],
        ['s == "a"', 's != "a"'],
        ["2e-9 <= y <= 1e-9"],
        ["1e12 + 1 <= y <= 1e12"],
    ],
)
def test_an_empty_region_is_refused_at_the_line_that_empties_it(lines):
    with pytest.raises(InputError, match="the region is empty") as refusal:
        Goal.parse(lines)
    assert refusal.value.at == (len(lines) - 1,)


@pytest.mark.parametrize(
    ("line", "inside"),
    [("1 <= y <= 1", 1), ("1e-15 < y < 3e-15", 2e-15), ("1e9 < y < 1e9 + 1", 1e9 + 0.5)],
)
def test_a_thin_region_is_not_empty(line, inside):
    assert Goal.parse([line]).holds({"y": np.array(inside)})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("y > 1 or z", "is not a comparison"),
        ("y in []", "cannot read"),
        ("(y in [1, 2]) in [0, 1]", "a variable of its own"),
        ("y - y > 0", "names no outcome"),
        ("y / 0 > 1", "not finite"),
        ("y > normal(0, 1)", "cannot hold a random draw"),
        ('y > "high"', "text can only be compared"),
        ("y = 1", "Write equality as =="),
        ("y => 1", "Write <= or >="),
    ],
)
def test_what_is_no_goal_is_refused(line, message):
    with pytest.raises(InputError, match=message):
        Goal.parse([line])


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("y < 1 or y >= 3", [True, False, False, True]),
        ("y in [1, 3]", [False, True, False, True]),
        ("y not in (1, 3)", [True, False, True, False]),
        ('status in ["late", "NA"]', [False, True, True, False]),
        ('not (status == "repaid" and y > 1)', [True, True, True, False]),
        ("y * q > 0.3 and y < 3", [False, False, True, False]),
        ("p + q <= 0.3 or y > 5", [True, True, False, True]),
        ("p + q > 0.3 or y > 5", [False, False, True, False]),
        ("not sqrt(y - 1) > 1", [False, True, True, False]),
    ],
)
def test_a_goal_that_is_no_polytope(line, expected):
    goal = Goal.parse([line])
    assert goal.holds({n: ROWS[n].to_numpy() for n in ROWS})[:4].tolist() == expected
    assert goal.is_polytope == ("not in" in line)


def test_a_side_that_names_what_is_known_is_a_condition():
    goal = Goal.parse(["y >= target", "in > 0"], known=["target"])
    assert (goal.outcomes, goal.names) == (("in",), {"in": 1, "y": 0, "target": 0})
