"""What cme decides, on every shape of task."""

import numpy as np
import pandas as pd
import pytest

from auf_bench.benchmarks.worlds import Worlds
from auf_bench.errors import InputError
from auf_bench.methods.cme.method import Cme, CmeSingle
from auf_bench.methods.registry import build_method

AIM = """
variables:
  x: uniform(-1, 1)
  a: uniform(-2, 2)
  y: a - x + normal(0, 0.1)
context: [x]
actions: {a: {min: -2, max: 2}}
goal: [-0.4 <= y <= 0.4]
"""


def fit(benchmark, rows, method=Cme, **params):
    return method(**params).fit(benchmark.task, rows, np.random.default_rng(0))


def test_on_bank_adjusting_beats_the_single_estimator(problem):
    benchmark, rows, contexts = problem("bank", 1000, 40)
    worlds = Worlds.draw(benchmark, contexts, 1000, np.random.default_rng(1))
    nested, single = (
        worlds.score(fit(benchmark, rows, method).decide(contexts).actions).mean()
        for method in (Cme, CmeSingle)
    )
    assert nested > 0.78
    assert nested > single + 0.1


@pytest.mark.parametrize("rank", ["exact", 60])
def test_repeating_every_row_changes_nothing(problem, rank):
    benchmark, rows, contexts = problem(AIM, 150)
    once, thrice = (
        fit(benchmark, table, rank=rank).decide(contexts)
        for table in (rows, pd.concat([rows] * 3, ignore_index=True))
    )
    assert thrice.estimate == pytest.approx(once.estimate, abs=1e-4)
    assert thrice.actions["a"].to_numpy() == pytest.approx(once.actions["a"].to_numpy(), abs=1e-3)


def test_with_no_positive_weight_things_are_left_alone(problem):
    benchmark, rows, _ = problem(AIM, 200)
    decisions = fit(benchmark, rows).decide(pd.DataFrame({"x": [0.0, 1e4]}))
    assert decisions.actions["a"].isna().tolist() == [False, True]
    assert decisions.notes == ["ok", "no similar history speaks for any action"]
    assert decisions.estimate[1] == 0


def test_a_goal_far_from_every_row_leaves_things_alone(problem):
    benchmark, rows, contexts = problem(AIM.replace("-0.4 <= y <= 0.4", "y >= 500"), 200)
    assert fit(benchmark, rows).decide(contexts).actions["a"].isna().all()


def test_with_no_context_every_row_gets_the_one_best_action(problem):
    text = AIM.replace("context: [x]", "").replace("a - x", "a - 0.7 - 0.1 * x")
    benchmark, rows, contexts = problem(text.replace("(-2, 2)", "(-2, 2) + 0.2 * x"), 400)
    assert fit(benchmark, rows).decide(contexts).actions["a"].tolist() == pytest.approx(
        [0.7] * 4, abs=0.15
    )


def test_a_constant_context_column_changes_nothing(problem):
    benchmark, rows, contexts = problem(AIM, 200)
    wider, _, _ = problem(AIM.replace("[x]", "[x, c]").replace("  a: u", "  c: 3\n  a: u"), 1)
    plain = fit(benchmark, rows).decide(contexts)
    padded = fit(wider, rows.assign(c=3.0)).decide(contexts.assign(c=3.0))
    assert padded.estimate == pytest.approx(plain.estimate)


@pytest.mark.parametrize("bandwidth", [1.0, 0.02])
def test_bounds_may_depend_on_the_row_and_the_batch_does_not_matter(problem, bandwidth):
    text = AIM.replace("{min: -2, max: 2}", "{min: x + 0.1, max: 2 * x + 1.2}")
    benchmark, rows, contexts = problem(text, 300, 8)
    policy = fit(benchmark, rows, bandwidth_a=bandwidth)
    chosen, x = policy.decide(contexts).actions["a"], contexts["x"]
    assert chosen.between(x + 0.1, 2 * x + 1.2).all()
    assert (chosen < x + 0.5).all()
    alone = [policy.decide(contexts.iloc[[i]]).actions["a"][0] for i in range(len(contexts))]
    assert alone == pytest.approx(chosen.tolist(), abs=1e-6)


def test_categories_and_discrete_actions(problem):
    benchmark, rows, _ = problem(
        """
        variables:
          side: choice(["left", "right"])
          key: choice(["red", "blue"])
          dose: choice([1, 2, 3])
          a: uniform(-1, 1)
          fits: (side == "left") == (key == "red")
          door: where(fits and dose == 2 and a > 0, "open", "shut")
        context: [side]
        actions: {key: {values: [red, blue]}, dose: {values: [1, 2, 3]}, a: {min: -1, max: 1}}
        goal: [door == "open"]
        """,
        600,
    )
    contexts = pd.DataFrame({"side": ["left", "right"]})
    policy = fit(benchmark, rows, bandwidth_a=0.5)
    actions = (decisions := policy.decide(contexts)).actions
    assert actions["key"].tolist() == ["red", "blue"]
    assert actions["dose"].tolist() == [2, 2]
    assert (actions["a"] > 0).all()
    assert policy.estimate(contexts, actions) == pytest.approx(decisions.estimate)
    never_blue = fit(benchmark, rows[rows["key"] == "red"]).decide(contexts)
    assert "blue" not in never_blue.actions["key"].tolist()


def test_one_action_at_a_time_is_respected(problem):
    benchmark, rows, contexts = problem("bermuda", 300)
    policy = fit(benchmark, rows)
    assert (policy.decide(contexts).actions.notna().sum(axis=1) == 1).all()
    assert np.isnan(policy.estimate(contexts, rows.head(4))).all()


def test_standardised_decisions_ignore_units(problem):
    benchmark, rows, contexts = problem("bank", 300)

    def other_units(table):
        return table.assign(X1=1e6 + 1e3 * table["X1"])

    moved = fit(benchmark, other_units(rows).assign(U1=rows["U1"] / 1e4))
    assert moved.decide(other_units(contexts)).estimate == pytest.approx(
        fit(benchmark, rows).decide(contexts).estimate
    )


@pytest.mark.parametrize("name", ["non-syn2", "non-syn1", "lin-syn1"])
def test_only_the_shape_with_no_adjustment_set_is_warned_of(problem, name):
    benchmark, rows, contexts = problem(name, 100)
    expected = (
        "U1: caused by one altered action and a cause of another, so no adjustment set makes J "
        "the causal quantity. cme-chain handles this shape.",
    )
    assert fit(benchmark, rows).decide(contexts).warnings == expected * (name == "non-syn2")


def test_adjust_for(problem):
    benchmark, rows, _ = problem("non-syn2", 50)
    sets = [
        Cme(adjust_for=choice).adjustment(benchmark.task, ("A1", "A2"))
        for choice in ("graph", "paper", ["U2", "A1"])
    ]
    assert sets == [(), ("U1",), ("U2",)]
    with pytest.raises(InputError, match=r"adjust for 'u1'\. Did you mean 'U1'"):
        fit(benchmark, rows, adjust_for=["u1"])


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"ridge_h": -0.001}, "must be above 0, got -0.001."),
        ({"ridgeh": 1}, "unknown parameter 'ridgeh'. Did you mean 'ridge_h'?"),
        ({"rank": "full"}, "must be 'auto' or 'exact' or a whole number, got 'full'."),
        ({"standardize": "no"}, "must be true or false, got 'no'."),
    ],
)
def test_a_bad_parameter_is_named(params, message):
    with pytest.raises(InputError) as refusal:
        build_method("cme", params)
    assert str(refusal.value).startswith(message)
    assert refusal.value.at == tuple(params)
