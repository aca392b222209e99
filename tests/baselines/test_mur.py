import numpy as np
import pandas as pd
import pytest

from auf_bench import InputError, load_task
from auf_bench.methods.baselines.mur.aim import Aim
from auf_bench.methods.baselines.mur.method import Farmur, Gmur
from auf_bench.problem.goal import Goal

CHECK = """
graph: {y: [z, prev(z)]}
context: []
actions: {z: {min: -5, max: 5}}
rounds: 2
goal: [0.9 <= y <= 1.1]
"""


def play(method, task, series, *stages):
    rows = pd.DataFrame(series)
    rows = rows.assign(**{lag: rows[name].shift() for lag, name in task.lags.items()})[1:]
    policy = method().fit(task, rows, np.random.default_rng(0))
    tables = [pd.DataFrame([seen]) for seen in stages]
    return [policy.decide_stage(k, seen, seen[[]]).actions for k, seen in enumerate(tables, 1)]


@pytest.mark.parametrize(("method", "first", "second"), [(Gmur, 1, 0.5), (Farmur, 12 / 13, 0.338)])
def test_the_published_check(write, method, first, second):
    z = np.random.default_rng(0).normal(3, 1, 50)
    series = {"z": z, "y": z + 0.5 * np.roll(z, 1)}
    later = {"z@0": 0.0, "z@1": first, "y@1": 1.2}
    played = play(method, load_task(write(CHECK)), series, {"z@0": 0.0}, later)
    assert [played[0]["z@1"][0], played[1]["z@2"][0]] == pytest.approx([first, second], abs=1e-3)


def test_a_lagged_category_carries_its_effect_into_the_next_round(write):
    text = """
    graph: {y: [z, mode, prev(mode)]}
    context: []
    actions: {z: {min: -50, max: 50}, mode: {values: [fast]}}
    rounds: 2
    goal: [9 <= y <= 11]
    """
    rng = np.random.default_rng(0)
    mode, z = np.array(["slow", "fast", *rng.choice(["slow", "fast"], 60)]), rng.normal(size=62)
    series = {"z": z, "mode": mode, "y": z + (mode == "fast") + 4 * np.roll(mode == "fast", 1)}
    (actions,) = play(Farmur, load_task(write(text)), series, {"mode@0": "slow"})
    assert actions["z@1"][0] == pytest.approx((20 - 1 - 5) / 2, abs=1e-3)


def test_of_two_sets_that_reach_the_centre_the_one_that_removes_noise_wins(write):
    text = CHECK.replace("z, prev(z)", "z, w").replace("{z:", "{w: {min: -5, max: 5}, z:")
    rng = np.random.default_rng(0)
    w, z = rng.normal(0, 0.1, 99), rng.normal(0, 2, 99)
    task = load_task(write(text + "alter: one"))
    (actions,) = play(Gmur, task, {"w": w, "z": z, "y": w + z}, {"unused": 0})
    assert actions.notna().to_dict("list") == {"w@1": [False], "z@1": [True]}


@pytest.mark.parametrize(
    ("lines", "centre"),
    [
        (["(a - 1.2)**2 + (b - 1500)**2 / 1e6 <= 0.64"], [1.2, 1500]),
        (["(a - 40)**2 + (b + 3)**2 <= 1e-4"], [40, -3]),
        (["1.9 <= a <= 2", "0 <= b <= 9000"], [1.95, 4500]),
        (["abs(a + b / 1000 - 3) <= 0.01", "abs(a - 2) <= 1"], [2, 1000]),
        (["1 <= a <= 3", "not (b < 1 or b > 3)"], [2, 2]),
    ],
)
def test_the_aim_is_the_centre_of_symmetry(lines, centre):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"a": rng.normal(size=99), "b": rng.normal(0, 1000, 99)})
    aim = Aim.fit(Goal.parse(lines), rows, rng)
    assert aim.centre == pytest.approx(centre, rel=2e-3)


def test_an_open_goal_is_aimed_well_inside_and_says_so():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"a": rng.normal(size=999), "b": rng.normal(size=999)})
    aim = Aim.fit(Goal.parse(["a >= 2", "20 <= b <= 40"]), rows, rng)
    assert aim.centre == pytest.approx([5, 30], abs=3)
    assert aim.centre[0] > 4.5
    assert "no centre" in aim.warnings[0]


def test_a_goal_on_a_category_is_refused(write):
    task = load_task(
        write(
            CHECK.replace("0.9 <= y <= 1.1", 'y == "good"')
            .replace("rounds: 2", "")
            .replace(", prev(z)", "")
        )
    )
    with pytest.raises(InputError, match="y is a category"):
        Gmur().check(task)
