"""Every baseline on every shape of task, scored on the true mechanisms."""

import pickle

import numpy as np
import pandas as pd
import pytest

from auf_bench.benchmarks.loading import load_benchmark, load_task
from auf_bench.benchmarks.worlds import Worlds
from auf_bench.methods.base import Estimator
from auf_bench.methods.registry import build_method
from auf_bench.problem.choices import left_alone

METHODS = {
    "care": ("care", {}),
    "micns": ("micns", {}),
    "qwz23": ("qwz23", {"scenarios": 300, "node_limit": 0}),
    "grad-rh-linear": ("grad-rh", {"form": "linear"}),
    "grad-rh": ("grad-rh", {"hidden": 48, "draws": 64, "steps": 80, "epochs": 150}),
}

SHAPES = {
    "categories": """
variables:
  x: normal(100, 10)
  region: choice(["n", "s", "NA"], [0.3, 0.3, 0.4])
  kind: where(x + normal(0, 10) > 100, "big", "small")
  plan: where((kind == "big") + normal(0, 1) > 0.5, "plus", "basic")
  a: 0.05 * x + normal(0, 1)
  y: a + 2 * (plan == "plus") + (region == "s") - 0.4 * (kind == "big") + normal(0, 0.4)
context: [x, region]
actions: {a: {min: 3, max: 0.06 * x + 1}, plan: {values: [basic, plus]}}
goal: [7.5 <= y <= 9.5]
""",
    "category as outcome and mediator": """
variables:
  x: normal(0, 1)
  a: uniform(-2, 2)
  m: where(a + normal(0, 1) > 0, "on", "off")
  status: where((m == "on") + normal(0.1 * x, 0.25) > 0.5, "repaid", where(x > 0, "late", "lost"))
context: [x]
actions: {a: {min: -2, max: 2}}
goal: [status == "repaid"]
""",
    "discrete action, yes or no outcome": """
variables:
  x: normal(0, 1)
  dose: choice([0, 1, 2], [0.5, 0.3, 0.2])
  churned: bernoulli(0.9 - 0.4 * dose)
context: [x]
actions: {dose: {values: [0, 1, 2]}}
goal: [churned == 0]
""",
    "allowed sets, oblique and open goal": """
variables:
  x: normal(0, 0.5)
  u: normal(0, 0.3)
  a: u + normal(0, 1)
  b: 0.3 * a + normal(0, 1)
  c: normal(0, 1)
  y: a + u + x + normal(0, 0.3)
  z: b + u + 0.1 * c + normal(0, 0.3)
context: [x]
actions: {a: {min: -2, max: 2}, b: {min: -2, max: 2}, c: {min: -2, max: 2}}
alter: [[c], [a, b], [b]]
goal: [0 <= y - z <= 2, y + z >= 0.5]
""",
    "no context, constants, three outcomes": """
variables:
  k: 7
  a: normal(0, 1)
  b: normal(0, 1)
  c: normal(0, 1)
  idle: 1
  y: a + k + normal(0, 0.3)
  z: b - 0.5 * a + idle - 1 + normal(0, 0.3)
  w: c + normal(0, 0.3)
  steady: 2
context: []
actions: {a: {min: -2, max: 2}, b: {min: -2, max: 2}, c: {min: -2, max: 2}, idle: {min: 1, max: 1}}
goal: [7 <= y <= 9, 0 <= z <= 2, w <= 0, steady >= 1]
""",
    "no noise, extreme units": """
variables:
  x: normal(0, 1)
  k: 3
  a: normal(1e9, 1e6)
  b: normal(0, 1e-7)
  y: 1e-14 * (a - 1e9) + 2e-9 * x
  z: 1e12 * b + 1e4 * x + k
context: [x, k]
actions: {a: {min: 998e6, max: 1002e6}, b: {min: -2e-7, max: 2e-7}}
goal: [0 <= y <= 1e-8, 0 <= z <= 1e5]
""",
}


@pytest.fixture(params=METHODS)
def method(request):
    return build_method(*METHODS[request.param])


@pytest.mark.parametrize("shape", SHAPES)
def test_decisions_succeed_are_estimated_well_and_repeat(world, method, shape):
    benchmark, rng = world(SHAPES[shape]), np.random.default_rng(0)
    task, rows = benchmark.task, benchmark.sample(600, rng)
    rows = pd.concat([rows, rows.iloc[:200]])
    contexts = benchmark.sample(6, rng)[list(task.context)].set_axis(list("fedcba"))
    policy = method.fit(task, rows, np.random.default_rng(1))
    decisions, worlds = policy.decide(contexts), Worlds.draw(benchmark, contexts, 2000, rng)
    success, no_action = worlds.score(decisions.actions), worlds.score(left_alone(task, 6))

    assert success.mean() > max(0.7, no_action.mean() + 0.2)
    # A Gaussian is a rough model of a yes or no, and of an outcome without noise.
    error = 0.15 if {"status", "churned"} & set(task.outcomes) or "no noise" in shape else 0.08
    assert decisions.estimate.mean() == pytest.approx(success.mean(), abs=error)
    assert decisions.no_action.mean() == pytest.approx(no_action.mean(), abs=0.08)
    assert set(decisions.notes) <= {"ok", "relaxed", "search_limit"}
    for option in task.options:
        low, high = task.box(option.free, contexts)
        chosen = decisions.actions[list(option.free)].to_numpy(dtype=float)
        assert not ((chosen < low) | (chosen > high)).any()

    assert isinstance(policy, Estimator)
    assert (policy.estimate(contexts, decisions.actions) == decisions.estimate).all()
    assert (policy.estimate(contexts, left_alone(task, 6)) == decisions.no_action).all()
    copy = pickle.loads(pickle.dumps(policy))
    for batch in ([4], [5, 1, 1], []):
        again = copy.decide(contexts.iloc[batch])
        expected = decisions.actions.iloc[batch].reset_index(drop=True)
        pd.testing.assert_frame_equal(again.actions, expected, check_exact=True, check_dtype=False)
        assert (again.estimate == decisions.estimate[batch]).all()


def test_unseen_levels(world, method):
    benchmark = world(SHAPES["categories"])
    rows = benchmark.sample(600, np.random.default_rng(0))
    contexts = pd.DataFrame({"x": 100.0, "region": ["n", "new", "s"]})
    policy = method.fit(benchmark.task, rows[rows.plan == "plus"], np.random.default_rng(0))
    actions = policy.decide(contexts).actions
    assert actions.plan.tolist() == ["plus"] * 3
    assert actions.a[0] > actions.a[1] > actions.a[2]
    assert np.isnan(policy.estimate(contexts, actions.assign(plan="basic"))).all()


def test_nothing_is_altered_if_no_option_was_ever_seen(write, method):
    text = "context: []\nactions: {plan: {values: [new]}}\ngoal: [y >= 2]\nconfounders: []"
    rows = pd.DataFrame({"plan": "old", "y": np.arange(10.0)})
    decisions = method.fit(load_task(write(text)), rows, np.random.default_rng(0)).decide(rows[[]])
    assert decisions.actions.plan.isna().all()
    assert set(decisions.notes) == {"infeasible"}


def test_blocks_and_evidence(write, method):
    task = load_task(
        write("""
context: [signal]
actions: {a: {min: -4, max: 4}, b: {min: -4, max: 4}}
alter: [[b]]
goal: [-1 <= y <= 1, z <= 3]
graph: {signal: [u], a: [], b: [], y: [a, b, u], z: []}
mutual: [[a, b], [y, z]]
""")
    )
    u, b, *noise = np.random.default_rng(0).normal(size=(6, 800))
    a = b + 0.2 * noise[0]
    rows = pd.DataFrame({"u": u, "a": a, "b": b, "signal": u + 0.2 * noise[1]})
    rows = rows.assign(y=a + b + u + 0.2 * noise[2], z=noise[2] + noise[3])
    policies = [method.fit(task, rows, np.random.default_rng(0)) for _ in range(2)]
    first, second = (p.decide(pd.DataFrame({"signal": [-1.5, 1.5]})).actions for p in policies)
    assert first.a.isna().all()
    assert first.b.to_numpy() == pytest.approx([0.72, -0.72], abs=0.3)
    assert first.equals(second)


@pytest.mark.parametrize(
    ("name", "regret"), [("care", 0.01), ("qwz23", 0.03), ("grad-rh-linear", 0.04), ("micns", 0.1)]
)
def test_regret_on_a_linear_benchmark(name, regret):
    benchmark, rng = load_benchmark("lin-syn1"), np.random.default_rng(0)
    policy = build_method(*METHODS[name]).fit(benchmark.task, benchmark.sample(1000, rng), rng)
    contexts = benchmark.sample(5, rng)[list(benchmark.task.context)]
    worlds = Worlds.draw(benchmark, contexts, 10_000, rng)
    assert worlds.score(policy.decide(contexts).actions).mean() >= 0.9532 - regret
