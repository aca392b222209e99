import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from auf_bench import InputError, influence, load_task
from auf_bench.methods.baselines.inp.method import Inp

WATCHED = """
graph: %s
actions: {V2: {values: [0, 1]}, V3: {values: [0, 1]}, V4: {values: [0, 1]}}
stages:
  - {see: [], alter: [[V2]]}
  - {see: [V2], alter: [[V3]]}
  - {see: [V3], alter: [[V4]]}
goal: [Y == 1]
"""
DOCTOR = WATCHED % "{V3: [V1, V2], Y: [V1, V4]}"
TRADER = WATCHED % "{V2: [V1], V3: [V2], V4: [V3], Y: [V1, V4]}"
DIAL = """
graph: {m: [a], y: [m, b, x]}
actions: {a: {min: -2, max: 2}, b: {min: x - 1, max: x + 1}}
stages: [{see: [x], alter: [[a]]}, {see: [m], alter: [[b]]}]
goal: [abs(y - 1) <= 0.5]
"""


def table(kind, chances, n=100_000):
    """Rows in the exact shares of the noises N1 to N4 and NY."""
    noises = np.array(list(itertools.product([0, 1], repeat=5)))
    counts = np.where(noises, chances, 1 - np.array(chances)).prod(axis=1) * n
    v1, n2, n3, n4, ny = np.repeat(noises, counts.round().astype(int), axis=0).T
    v2, v3, v4 = n2, v1 * n2 * (1 - n3), n4
    if kind == "trader":
        v4 = ((v3 := (v2 := v1 == n2) == n3) == n4).astype(int)
    columns = {"V1": v1, "V2": v2, "V3": v3, "V4": v4, "Y": v4 * (1 - v1) + (1 - v4) * ny}
    return pd.DataFrame(columns, dtype=float)


@pytest.fixture(scope="module")
def doctor():
    return table("doctor", (0.5, 0.1, 0.1, 0.1, 0.4))


@pytest.fixture
def dial():
    x, a, u, b, e = np.random.default_rng(0).normal(size=(5, 2000))
    return pd.DataFrame({"x": x, "a": a, "m": a + u, "b": b, "y": a + u + b - x + 0.2 * e})


def test_the_published_checks(write, doctor):
    found = influence(load_task(write(DOCTOR)), doctor).set_index("action").loc["V2"]
    figures = ["p_altered", "p_watched", "influence"]
    assert list(found[figures]) == pytest.approx([0.68, 0.518, 0.162], abs=1e-3)
    assert found["best"] == 1
    found = influence(load_task(write(TRADER)), table("trader", (0.5, 0.8, 0.8, 0.8, 0.4)))
    assert list(found.loc[0, figures]) == pytest.approx([0.5, 0.6, -0.1], abs=1e-3)


def test_the_doctor_runs_a_test_that_cures_nothing_and_acts_on_its_result(write, doctor):
    policy = Inp().fit(load_task(write(DOCTOR)), doctor, np.random.default_rng(0))
    first = policy.decide_stage(1, *[pd.DataFrame(index=[0])] * 2)
    assert (first.actions["V2"][0], first.estimate[0]) == pytest.approx((1, 0.68), abs=1e-3)
    assert first.no_action[0] == pytest.approx(doctor["Y"].mean(), abs=1e-3)
    seen = pd.DataFrame({"V2": [1.0, 1.0], "V3": [0.0, 1.0]})
    done = seen.assign(V3=np.nan)
    assert policy.decide_stage(2, seen[["V2"]], done[["V2"]]).actions["V3"].isna().all()
    last = policy.decide_stage(3, seen, done)
    assert list(last.actions["V4"]) == [1, 0]
    assert last.estimate == pytest.approx([1 / 1.1, 0.4], abs=1e-3)


def test_continuous_variables_are_binned_and_the_chance_is_kept(write, dial):
    policy = Inp(grid=5).fit(load_task(write(DIAL)), dial, np.random.default_rng(0))
    x, u = np.random.default_rng(1).normal(size=(2, 20_000))
    seen = pd.DataFrame({"x": x})
    first = policy.decide_stage(1, seen, seen[[]])
    seen["m"] = first.actions["a"] + u
    b = policy.decide_stage(2, seen, first.actions).actions["b"]
    miss = seen["m"] + b - x - 1
    spread = np.where(b.isna(), np.hypot(1, 0.2), 0.2)
    miss = miss.fillna(seen["m"] - x - 1)
    success = np.mean(norm.cdf((0.5 - miss) / spread) - norm.cdf((-0.5 - miss) / spread))
    assert success > 0.78  # of 0.85, with m unbinned and b anywhere
    assert first.estimate.mean() == pytest.approx(success, abs=0.015)


def test_an_action_without_effect_has_no_influence_however_many_values_are_tried(write, dial):
    text = "graph: {y: [m, b, x], a: []}\ncontext: [x]\ngoal: [y >= 1]\n"
    text += "actions: {a: {min: -2, max: 2}, b: {min: -1, max: 1}}"
    found = influence(load_task(write(text)), dial).set_index("action")["influence"]
    assert abs(found["a"]) < 0.005
    assert found["b"] > 0.15


def test_text_levels_and_a_yes_or_no_with_continuous_parents(write):
    rng = np.random.default_rng(0)
    x, plan = rng.normal(size=3000), rng.choice(["basic", "plus"], 3000)
    stays = rng.logistic(size=3000) < x + 2 * (plan == "plus") - 1
    rows = pd.DataFrame({"x": x, "plan": plan, "status": np.where(stays, "stays", "leaves")})
    text = "graph: {status: [x, plan]}\ncontext: [x]\nactions: {plan: {values: [basic, plus]}}\n"
    found = influence(load_task(write(text + "goal: [status == 'stays']")), rows, by_history=True)
    assert list(found["best"]) == ["plus"] * 6
    assert found["history"][0].startswith("x <= -0.9")
    assert found["p_altered"].is_monotonic_increasing
    assert found["share"] @ found["p_altered"] == pytest.approx(
        stays[plan == "plus"].mean(), abs=0.02
    )


def test_too_many_sequences_are_refused_before_fitting(write):
    names = [f"a{j}" for j in range(10)]
    text = f"graph: {{y: [{', '.join(names)}]}}\ncontext: []\ngoal: [y >= 1]\nactions:\n"
    task = load_task(write(text + "".join(f"  {n}: {{min: 0, max: 1}}\n" for n in names)))
    with pytest.raises(InputError, match=r"at most 20,000. Even with 3 values .* 59,050"):
        Inp().check(task)


def test_the_command_prints_and_saves_the_table_and_spares_its_input(cli, write, doctor, tmp_path):
    doctor[::20].to_csv(data := tmp_path / "history.csv", index=False)
    command = "influence", write(DOCTOR), "--data", data, "--out"
    done = cli(*command, tmp_path / "influence.csv")
    saved = pd.read_csv(tmp_path / "influence.csv")
    assert list(saved["action"]) == ["V2", "V3", "V4"]
    assert done.out.splitlines()[1].split()[::3] == ["V2", f"{saved['influence'][0]:.3f}"]
    assert "would be overwritten" in cli(*command, data).err
    assert "not defined over `rounds`" in cli("influence", "lagged-syn", "--data", data).err
