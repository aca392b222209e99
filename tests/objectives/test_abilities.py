"""What each method takes of an objective, and how it refuses the rest."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import auf_bench
from auf_bench.errors import InputError
from auf_bench.methods.abilities import require_able
from auf_bench.methods.registry import build_method

GOAL = "goal: [y >= 1]\n"
CONTEXTS = pd.DataFrame({"x": [-0.3, 0.0, 0.3]})
TWO = """\
variables:
  x: uniform(-0.5, 0.5)
  a: uniform(0, 4)
  b: uniform(0, 4)
  k: choice(["off", "on"])
  y: a + 0.5 * b + x + 0.3 * (k == "on") + normal(0, 0.5)
context: [x]
actions:
  a: {{min: 0, max: 4, cost: '{}'}}
  b: {{min: 0, max: 4, cost: '{}'}}
  k: {{values: ["off", "on"], cost: 0.5 * (k == "on")}}
goal: [y >= 3]
enough: 0.8
"""


class Old:
    def check(self):
        raise AssertionError("this means something else")


def fitted(name, benchmark, n=1000):
    rng = np.random.default_rng(0)
    return build_method(name, {}).fit(benchmark.task, benchmark.sample(n, rng), rng)


@pytest.mark.parametrize(
    ("name", "keys", "action", "message"),
    [
        ("care", GOAL + "worth: 5", "cost: a", "`worth`, `cost`. Methods that can: cme, cme-s"),
        ("cme", GOAL + "enough: 0.7", "cost: a", "`enough`. Methods that can: cme-chain, micns"),
        ("qwz23", "goal: [y * y >= 1]", "", "a polytope of outcomes, which 'y . y >= 1' is not"),
        ("grad-rh", "minimize: y", "step: 1", "cannot honour `minimize`, `step`"),
        ("micns", GOAL + "enough: 0.7", "cost: sqrt(a)", "`cost` of a is .* can: cme-chain"),
        ("micns", GOAL, "cost: 9 - abs(a - 1)", "`cost` of a is"),
        ("micns", GOAL, "cost: -2 * a ** 2", "`cost` of a is"),
        ("micns", GOAL, "cost: 3 * (a > 0)", "`cost` of a is"),
        ("mine:Old", "maximize: y", "", "`maximize`.*A plug-in lists what it can do in `honours`"),
    ],
)
def test_a_refusal_names_the_key_and_the_able(line, name, keys, action, message):
    method = Old() if ":" in name else build_method(name, {})
    with pytest.raises(InputError, match=message):
        require_able(name, method, line(keys, action).task)


def test_an_old_plugin_takes_old_tasks_and_a_misspelt_ability_is_named(line):
    task, method = line(GOAL, "baseline: 0, cost: a").task, Old()
    require_able("mine:Old", method, task)
    method.honours = ["maximise"]
    with pytest.raises(InputError, match="Did you mean 'maximize'"):
        require_able("mine:Old", method, task)


def test_micns_refuses_parameters_that_the_task_overrules(line):
    task = line(GOAL + "enough: 0.8", "cost: a").task
    for params, message in (({"tau": 0.7}, "is the tau"), ({"weights": {"a": 2.0}}, "replaces")):
        with pytest.raises(InputError, match=message):
            require_able("micns", build_method("micns", params), task)


def test_run_refuses_before_any_cell(cli, line):
    line("maximize: y")
    Path("e.yaml").write_text("benchmarks: [bank, line.yaml]\nmethods:\n  - cme\n  - care\n")
    status, _, err = cli("run", "e.yaml", "--out", "out")
    assert (status, Path("out").exists()) == (2, False)
    assert "e.yaml:4" in err
    assert "on line, care cannot honour `maximize`" in err


def test_advice_refuses_before_the_fit(line):
    with pytest.raises(InputError, match="care cannot honour `maximize`"):
        auf_bench.fit(
            (task := line("maximize: y")), task.sample(50, np.random.default_rng(0)), "care"
        )


def test_a_study_refuses_another_question(cli, line):
    line("maximize: y")
    Path("s.yaml").write_text("study: tuning\nbenchmarks: [line.yaml]\n")
    assert "has `maximize`" in cli("run", "s.yaml", "--dry-run").err


@pytest.mark.parametrize(
    "costs",
    [
        ("3 * a", "b"),
        ("(a - 1) ** 2", "2 * b * b"),
        ("(2 + x) * abs(a - 1 - x)", "0.3 * b + maximum(0, b - 1.5)"),
        ('where(k == "on", 1, 3) * a ** 2 / 2', "abs(b - 1) + (b - x) ** 2 - b"),
    ],
)
def test_micns_is_as_cheap_as_any_point_of_a_grid(costs):
    Path("two.yaml").write_text(TWO.format(*costs))
    policy = fitted("micns", auf_bench.load_benchmark("two.yaml"))
    found, objective = policy.decide(CONTEXTS), policy.task.objective
    # With one side, the ellipsoid that holds .8 leaves out only half of the rest.
    assert found.estimate == pytest.approx(0.9, abs=1e-4)
    axes = [np.linspace(0, 4, 81)] * 2 + [["off", "on"]]
    grid = pd.MultiIndex.from_product(axes, names=list("abk")).to_frame(index=False)

    def cost(actions, x):
        return objective.cost("abk", {"x": x, **{n: actions[n].to_numpy() for n in "abk"}})

    for row, x in enumerate(CONTEXTS["x"]):
        suffices = policy.estimate(grid.assign(x=x), grid) >= 0.9
        assert cost(found.actions, x)[row] <= cost(grid, x)[suffices].min() + 1e-6


@pytest.mark.parametrize(
    ("keys", "action", "best"),
    [
        ("maximize: (5 - a) * y", "", 2.5),
        ("minimize: 1000 + (y - 3) ** 2", "cost: 2 * a", 2),
        (GOAL + "worth: 4", "cost: a", 1.97),
        ("goal: ['(y - 2) ** 2 <= 1 or y > 99']", "", 2),
        ("maximize: y\nconstraints: [a <= 2.2]", "step: 0.5", 2),
    ],
)
def test_cme_comes_near_the_optimum(line, keys, action, best):
    benchmark = line(keys, action)
    found = fitted("cme", benchmark, 3000).decide(CONTEXTS)
    assert found.actions["a"][1] == pytest.approx(best, abs=0.01 if "step" in action else 0.35)
    if "minimize" in keys:
        assert found.expected[1] == pytest.approx(1001 + (found.actions["a"][1] - 3) ** 2, abs=0.4)
