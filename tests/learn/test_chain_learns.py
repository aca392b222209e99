import numpy as np
import pandas as pd
import pytest

import auf_bench
from auf_bench.benchmarks.worlds import Worlds
from auf_bench.errors import InputError
from auf_bench.methods.abilities import require_able
from auf_bench.methods.chain import CmeChain

QUICK = CmeChain(graph="learn", nonlinear=False, noise="constant")


def decided(method, task, rows, n=4):
    return method.fit(task, rows, np.random.default_rng(0)).decide(rows[list(task.context)][:n])


def test_nothing_of_the_graph_a_listing_or_the_units_reaches_a_decision(tangled, misleading):
    task, rows = misleading
    right = decided(QUICK, tangled[0].task, tangled[1])
    wrong = decided(QUICK, task, rows.assign(u=1000 * rows.u + 5, m=rows.m / 1000))
    pd.testing.assert_frame_equal(right.actions, wrong.actions[["a1", "a2"]])
    assert right.actions.notna().any(axis=None)
    for figure in ("estimate", "low", "high"):
        assert getattr(right, figure) == pytest.approx(getattr(wrong, figure))


def test_names_do_not_reach_a_decision(problem):
    def equations(u, m):
        chain = {u: "normal(0, 1)", "a": f"{u} + normal(0, 1)", m: "a + normal(0, 1)"}
        return problem(300, **chain, y=f"{u} + {m} + normal(0, 1)")

    (one, rows), (other, _) = equations("p", "q"), equations("q", "p")
    renamed = rows.rename(columns={"p": "q", "q": "p"})
    assert decided(QUICK, one.task, rows).low == pytest.approx(
        decided(QUICK, other.task, renamed).low
    )


def test_it_adjusts_for_the_confounder_and_not_for_the_mediator(problem):
    benchmark, rows = problem(
        x="normal(0, 1)",
        u="uniform(-1.5, 1.5)",
        a="0.8 * u + 0.3 * x + normal(0, 0.6)",
        m="tanh(a) + normal(0, 0.3)",
        y="2 * m - 0.4 * a - u + 0.2 * x + normal(0, 0.3)",
    )
    worlds = Worlds.draw(benchmark, rows[["x"]][:6], 4000, np.random.default_rng(1))
    own, told = (
        decided(CmeChain(graph=g, trees=False, noise="constant"), benchmark.task, rows, 6)
        for g in ("learn", "task")
    )
    truth = worlds.score(own.actions)
    assert truth.mean() > worlds.score(told.actions).mean() - 0.01
    assert own.estimate == pytest.approx(told.estimate, abs=0.04)


def test_the_interval_holds_the_truth_of_either_order_where_the_rows_tie(problem):
    """The two benchmarks have the same joint distribution."""
    outcome = "a + z + normal(0, 0.5)"
    before, rows = problem(z="normal(0, 1)", a="0.8 * z + normal(0, 0.6)", y=outcome)
    after, _ = problem(a="normal(0, 1)", z="0.8 * a + normal(0, 0.6)", y=outcome)
    contexts, actions = rows[[]][:1], pd.DataFrame({"a": [0.7]})
    found = QUICK.fit(before.task, rows, np.random.default_rng(0)).assess(contexts, actions)
    low, high = sorted(
        Worlds.draw(b, contexts, 20_000, np.random.default_rng(1)).score(actions)[0]
        for b in (before, after)
    )
    assert high - low > 0.15
    assert low - 0.1 < found.low[0] < low < found.estimate[0] < high < found.high[0] < high + 0.1


def test_stages_are_refused():
    benchmark = auf_bench.load_benchmark("bermuda-staged")
    task, rows = benchmark.task, benchmark.sample(50, np.random.default_rng(0))
    with pytest.raises(InputError, match="`graph: learn` is for one decision"):
        QUICK.fit(task, rows, np.random.default_rng(0))


def test_a_method_that_needs_a_graph_is_refused_a_task_without(task):
    with pytest.raises(InputError, match=r"needs a `graph`.* can: cme-chain, olem-rh"):
        require_able("care", object(), task.without_graph())
