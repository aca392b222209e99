import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import auf_bench
from auf_bench.experiments.runner.scenario import Scenario
from auf_bench.methods.baselines.grad_rh.forms import LinearForm, NetworkForm
from auf_bench.methods.baselines.olem_rh.method import OlemRh
from auf_bench.methods.baselines.olem_rh.order import (
    entropy_order,
    gaussian_entropies,
    neighbour_entropies,
)
from auf_bench.methods.learnt import reversed_edges

ESTIMATORS = [neighbour_entropies, gaussian_entropies]


@pytest.mark.parametrize("entropies", ESTIMATORS)
def test_the_effect_goes_last_until_it_is_halved(entropies):
    first, noise = np.random.default_rng(0).normal(size=(2, 2000))
    assert entropy_order({"X2": first + noise, "X1": first}, entropies) == ("X1", "X2")
    assert entropy_order({"X1": first, "X2": (first + noise) / 2}, entropies) == ("X2", "X1")


def test_gaussian_entropies_are_the_conditional_variances():
    first, noise = np.random.default_rng(0).normal(size=(2, 200_000))
    for share, expected in ((1, [0.5, 1]), (0.5, [0.5, 0.25])):
        found = gaussian_entropies(np.column_stack([first, share * (first + noise)]))
        assert np.exp(-2 * found) == pytest.approx(expected, rel=0.02)


def test_neighbour_entropies_match_all_pairs_of_rows():
    points = np.random.default_rng(1).normal(size=(80, 4)).round(0) * [1, 5, 0.1, 2]
    for column, found in enumerate(neighbour_entropies(points)):
        rest = np.delete(points, column, axis=1)
        nearest = (cdist(rest, rest) + np.diag([np.inf] * 80)).min(axis=1)
        assert found == pytest.approx(np.log(nearest.clip(1e-3)).mean())


@pytest.mark.parametrize("entropies", ESTIMATORS)
def test_constants_and_exact_formulas_get_a_place(entropies):
    a, b = np.random.default_rng(0).normal(size=(2, 100))
    order = entropy_order({"a": a, "b": b, "sum": a + b, "same": 0 * a}, entropies)
    assert order[0] == "same"
    assert sorted(order[1:]) == ["a", "b", "sum"]


@pytest.mark.parametrize("form", ["auto", "network"])
def test_nothing_of_the_graph_or_of_a_listing_reaches_a_decision(tangled, misleading, form):
    method, contexts = OlemRh(form=form, hidden=8, epochs=5, steps=10), tangled[1][["x1", "x2"]][:4]
    right, wrong = (
        method.fit(task, rows, np.random.default_rng(0)).decide(contexts)
        for task, rows in ((tangled[0].task, tangled[1]), misleading)
    )
    pd.testing.assert_frame_equal(right.actions, wrong.actions[["a1", "a2"]], check_exact=True)
    assert list(wrong.actions) == ["a2", "a1"]
    assert right.estimate.tolist() == wrong.estimate.tolist()


@pytest.mark.parametrize(("effect", "form"), [("a", LinearForm), ("2 * a**2", NetworkForm)])
def test_held_out_rows_choose_the_form(problem, effect, form):
    benchmark, rows = problem(500, a="normal(0, 1)", y=f"{effect} + normal(0, 1.2)")
    policy = OlemRh().fit(benchmark.task, rows, np.random.default_rng(0))
    assert isinstance(policy.rehearsal.form, form)


def test_an_order_that_puts_the_outcome_first_still_decides(problem):
    benchmark, rows = problem(300, a="normal(0, 1)", y="0.1 * a + normal(0, 0.1)")
    policy = OlemRh().fit(benchmark.task, rows, np.random.default_rng(0))
    assert reversed_edges(benchmark.task.graph.parents, policy.learnt_graphs[0][0]) == [("a", "y")]
    decisions = policy.decide(rows[[]][:2])
    assert decisions.estimate == pytest.approx(decisions.no_action)


def test_it_reaches_the_published_success_on_bermuda():
    benchmark = auf_bench.load_benchmark("bermuda-joint")
    scenario = Scenario(benchmark, 0, 20, 2000)
    policy = OlemRh().fit(benchmark.task, scenario.rows(1000), scenario.method_rng(1000))
    assert scenario.worlds.score(policy.decide(scenario.contexts).actions).mean() > 0.66


def test_the_results_name_the_reversed_edges(problem, tmp_path):
    problem(a="normal(0, 1)", m="0.1 * a + normal(0, 0.1)", y="20 * m + normal(0, 3)")
    spec = "{benchmarks: [problem.yaml], methods: [olem-rh, care], seeds: 1, contexts: 2}"
    (tmp_path / "spec.yaml").write_text(spec, encoding="utf-8")
    results = auf_bench.run(tmp_path / "spec.yaml", out=tmp_path / "out", jobs=1)
    cells = results.set_index("method")
    assert cells.loc["olem-rh", ["reversed_edges", "reversed"]].tolist() == [1, "a -> m"]
    assert np.isnan(cells.loc["care", "reversed_edges"])
    assert "Reversed edges" in (tmp_path / "out" / "summary.md").read_text(encoding="utf-8")
