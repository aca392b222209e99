"""J and its parts against slow, obvious versions of the paper's formulas."""

import math
import statistics
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.kernel_ridge import KernelRidge

from auf_bench.errors import InputError
from auf_bench.methods.cme import kernel_sums
from auf_bench.methods.cme.estimator import automatic_eta
from auf_bench.methods.cme.method import Cme, CmeSingle
from auf_bench.numerics import ridge

PROBLEM = """
variables:
  x1: uniform(0, 4)
  x2: normal(1, 2)
  x3: exponential(0.5)
  u: 0.5 * x1 + normal(0, 1)
  a: 0.4 * u + normal(0, 0.5)
  b: 3 * u + normal(10, 3)
  y: sin(a) + 0.1 * b - 0.3 * u + 0.2 * x1 + normal(0, 0.3)
  z: a - u + normal(0, 0.5)
context: {context}
actions: {{a: {{min: -1, max: 2}}, b: {{min: 5, max: 20}}}}
goal: [0.8 <= y <= 2.5, y - 2 * z > 1]
"""
SETTINGS = {"ridge_h": 2e-3, "ridge_x": 5e-3, "eta": 7.0}
MULTIPLES = {"bandwidth_x": 1.3, "bandwidth_u": 0.8, "bandwidth_a": 0.6}


def plain_kernel(rows, names, multiple, standardize):
    """k(v, v') on two rows given as dicts."""
    units = {n: statistics.pstdev(r[n] for r in rows) if standardize else 1 for n in names}

    def distance(v, w):
        return math.sqrt(sum(((v[n] - w[n]) / units[n]) ** 2 for n in names))

    sigma = multiple * statistics.median(distance(v, w) for v, w in combinations(rows, 2)) or 1
    return lambda v, w: math.exp(-(distance(v, w) ** 2) / (2 * sigma**2))


def plain_objective(rows, context, confounders, standardize):
    n = len(rows)
    k_x, k_u, k_a = (
        plain_kernel(rows, names, multiple, standardize)
        for names, multiple in zip((context, confounders, "ab"), MULTIPLES.values(), strict=True)
    )
    margins = np.array([[r["y"] - 0.8, 2.5 - r["y"], r["y"] - 2 * r["z"] - 1] for r in rows])
    margins /= margins.std(axis=0) if standardize else 1
    w = norm.cdf(SETTINGS["eta"] * margins).prod(axis=1)
    k_hh = np.array([[k_x(r, s) * k_u(r, s) * k_a(r, s) for s in rows] for r in rows])
    k_xx = np.array([[k_x(r, s) for s in rows] for r in rows])
    alpha = np.linalg.solve(k_hh + n * SETTINGS["ridge_h"] * np.eye(n), w)

    def objective(query):
        near = [k_x(r, query) for r in rows]
        gamma = np.linalg.solve(k_xx + n * SETTINGS["ridge_x"] * np.eye(n), near)
        total = 0.0
        for i, r in enumerate(rows):
            embedded = sum(k_u(r, s) * gamma[j] for j, s in enumerate(rows)) if confounders else 1
            total += alpha[i] * near[i] * embedded * k_a(r, query)
        return total

    return objective


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize(("method", "confounders"), [(Cme, ["u"]), (CmeSingle, [])])
@pytest.mark.parametrize("context", [["x1"], ["x1", "x2", "x3"]])
def test_exact_j_is_the_double_loop(problem, context, method, confounders, standardize):
    benchmark, rows, contexts = problem(PROBLEM.format(context=context), 80, 3)
    settings = method(rank="exact", standardize=standardize, **SETTINGS, **MULTIPLES)
    policy = settings.fit(benchmark.task, rows, np.random.default_rng(0))
    objective = plain_objective(rows.to_dict("records"), context, confounders, standardize)

    def plain(actions):
        return [objective(query) for query in contexts.join(actions).to_dict("records")]

    actions = pd.DataFrame({"a": [-0.5, 0.4, 1.9], "b": [6.0, 13.0, 18.0]})
    assert policy.estimate(contexts, actions) == pytest.approx(plain(actions), abs=1e-8, rel=0)
    decisions = policy.decide(contexts)
    assert decisions.estimate == pytest.approx(plain(decisions.actions), abs=1e-8, rel=0)
    assert not decisions.is_probability


@pytest.mark.parametrize("bandwidth", [1.0, 0.1])
def test_the_search_climbs_the_gradient_of_j(problem, monkeypatch, bandwidth):
    benchmark, rows, contexts = problem("non-syn1", 400, 1)
    policy = Cme(bandwidth_a=bandwidth).fit(benchmark.task, rows, np.random.default_rng(0))
    climbed, ascend = [], kernel_sums.ascend

    def spy(objective, *args, **kwargs):
        climbed.append(objective)
        return ascend(objective, *args, **kwargs)

    monkeypatch.setattr(kernel_sums, "ascend", spy)
    policy.decide(contexts)
    space = policy.objectives["A1", "A2"].free

    def j(a):
        return policy.estimate(contexts, pd.DataFrame([a], columns=["A1", "A2"]))[0]

    for a in np.array([[0.1, 0.4], [-0.6, 0.2], [0.5, 0.7]]):
        point = space.points({"A1": a[:1], "A2": a[1:]}, 1)
        (value,), (gradient,) = climbed[0](np.array([0]), point)
        # The search sees J times a positive constant, with actions in bandwidths.
        scale = value / j(a)
        per_unit = space.points({"A1": a[:1] + 1, "A2": a[1:] + 1}, 1)[0] - point[0]
        differences = [(j(a + h) - j(a - h)) / 2e-6 for h in 1e-6 * np.eye(2)]
        assert scale > 0
        assert gradient * per_unit / scale == pytest.approx(differences, rel=1e-4, abs=1e-7)


@pytest.mark.parametrize(("columns", "rank"), [(1, "exact"), (4, "exact"), (2, 250), (2, "auto")])
def test_ridge_is_scikit_learns(columns, rank):
    rng = np.random.default_rng(1)
    points, queries = rng.normal(size=(300, columns)), rng.normal(size=(20, columns))
    targets = np.column_stack([np.sin(points.sum(axis=1)), rng.normal(size=300)])
    fit = ridge.fit_ridge(lambda rows: (points[rows], targets[rows]), 300, 1e-3, rank, rng)
    other = KernelRidge(alpha=300 * 1e-3, kernel="rbf", gamma=0.5).fit(points, targets)
    assert fit(queries) == pytest.approx(other.predict(queries), abs=1e-6)


def test_low_rank_converges_to_exact(problem):
    benchmark, rows, contexts = problem("non-syn1", 600, 30)
    actions = rows[["A1", "A2"]].head(30).clip(-1, 1)

    def j(rank):
        policy = Cme(rank=rank).fit(benchmark.task, rows, np.random.default_rng(0))
        return policy.estimate(contexts, actions)

    errors = [np.abs(j(rank) - j("exact")).max() for rank in (10, 40, 160, 500)]
    assert errors == sorted(errors, reverse=True)
    assert errors[0] > 1e-3
    assert errors[-1] < 1e-4


def test_auto_on_many_rows_is_low_rank_and_close_to_exact(problem):
    benchmark, rows, contexts = problem("non-syn1", ridge.EXACT_UP_TO + 200, 30)
    auto, exact = (
        Cme(rank=rank).fit(benchmark.task, rows, np.random.default_rng(0))
        for rank in ("auto", "exact")
    )
    assert len(auto.objectives["A1", "A2"].alpha) < 500
    reached = exact.estimate(contexts, auto.decide(contexts).actions)
    assert reached == pytest.approx(exact.decide(contexts).estimate, abs=1e-3)


def test_an_exact_fit_too_large_for_memory_is_refused_first(problem, monkeypatch):
    benchmark, rows, _ = problem("bank", 20_000)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=10**9))
    with monkeypatch.context() as patch, pytest.raises(InputError) as refusal:
        patch.setattr(ridge, "gaussian", lambda *_: pytest.fail("the fit was started"))
        Cme(rank="exact").fit(benchmark.task, rows, np.random.default_rng(0))
    assert str(refusal.value) == (
        "an exact fit on 20,000 rows needs 3.2 GB of memory, and 1.0 GB are free. Set rank to "
        "auto, or to a number such as 500."
    )
    assert Cme().fit(benchmark.task, rows, np.random.default_rng(0)).warnings == ()


def test_eta_follows_the_goal_rate():
    assert [automatic_eta(rate) for rate in (0, 0.099, 0.1, 0.299, 0.3)] == [5, 5, 10, 10, 20]
