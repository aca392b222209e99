"""The rivals for stages and rounds on the true simulators."""

import numpy as np
import pytest

from auf_bench import InputError, load_benchmark
from auf_bench.experiments.runner.scenario import Scenario
from auf_bench.methods.abilities import require_able
from auf_bench.methods.registry import build_method


@pytest.mark.parametrize(
    ("benchmark", "rows", "method", "params", "success"),
    [
        ("bermuda-staged", 1000, "msr", {}, 0.695),
        ("bermuda-staged", 1000, "msr", {"lookahead": True}, 0.965),
        ("lagged-syn", 1000, "gmur", {}, 0.324),
        ("lagged-syn", 1000, "farmur", {}, 0.95),
        ("bermuda-lagged", 1000, "farmur", {}, 0.743),
        ("trader", 10_000, "inp", {}, 0.60),
        ("farmer", 10_000, "inp", {}, 0.64),
        ("doctor", 10_000, "inp", {}, 0.66),
    ],
)
def test_success_is_near_the_known_figure(fit, benchmark, rows, method, params, success):
    scenario = Scenario(world := load_benchmark(benchmark), 0, 200, 20)
    policy = fit(method, world.task, scenario.rows(rows), **params)
    assert scenario.episodes.play(policy).means.chance.mean() == pytest.approx(success, abs=0.03)


THREE_STAGES = """
variables:
  g: choice(["p", "q"], [0.5, 0.5])
  u: normal(0, 1)
  a: normal(0, 1)
  m1: a + u + normal(0, 0.3)
  mode: choice(["lo", "hi"], [0.5, 0.5])
  m2: m1 + (mode == "hi") + normal(0, 0.5)
  c1: normal(0, 1)
  c2: m2 + normal(0, 1)
  w: normal(0, 0.3)
  y1: m2 + c1 + w + (g == "p") + normal(0, 0.2)
  y2: u + c2 + w + normal(0, 0.2)
actions:
  a: {min: -2, max: 2}
  mode: {values: [lo, hi]}
  c1: {min: -1, max: 1}
  c2: {min: -1, max: 1}
stages:
  - {see: [g], alter: [[a]]}
  - {see: [m1], alter: [[mode]]}
  - {see: [m2], alter: [[c1, c2], [c1]]}
goal: [1 <= y1 <= 2.5, 0 <= y2 <= 1.5]
"""


def test_with_three_stages_and_two_outcomes_each_chance_is_kept(fit, world):
    scenario = Scenario(benchmark := world(THREE_STAGES), 0, 10, 50)
    policy = fit("msr", benchmark.task, scenario.rows(3000), lookahead=True)
    played = scenario.episodes.play(policy)
    first, second, last = (np.mean(found.estimate) for found in played.decisions)
    assert [second, last] == pytest.approx([played.means.chance.mean()] * 2, abs=0.04)
    assert 5 * np.mean(played.decisions[0].no_action) < first < second + 0.02


@pytest.mark.parametrize(
    ("benchmark", "method", "reason"),
    [
        ("lagged-syn", "msr", "polytope"),
        ("pricing", "farmur", "cannot honour `maximize`"),
        ("incentive", "inp", "cannot honour"),
    ],
)
def test_a_rival_says_what_it_cannot_honour(benchmark, method, reason):
    with pytest.raises(InputError, match=reason):
        require_able(method, build_method(method, {}), load_benchmark(benchmark).task)
