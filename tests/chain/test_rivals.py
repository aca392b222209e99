"""What smooth terms on independent rows miss: groups, edges, confounders and subgroups."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import minimize
from scipy.special import expit

from auf_bench import load_benchmark
from auf_bench.methods.chain import CmeChain
from auf_bench.methods.chain.conditionals.fitting import _gate_on
from auf_bench.methods.chain.conditionals.gates import Gate
from auf_bench.methods.chain.conditionals.sample import Sample
from auf_bench.methods.chain.regression.evidence import Moments, Posterior
from auf_bench.methods.chain.regression.inputs import Input
from auf_bench.methods.chain.regression.kinks import Kink
from auf_bench.methods.chain.regression.model import Regression, Style
from auf_bench.methods.chain.regression.selection import learn
from auf_bench.methods.chain.regression.weighting import Sampling, Weighting
from auf_bench.methods.chain.stacking import stacking_weights


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_grouped_evidence_is_that_of_a_normal_with_random_intercepts(rng):
    groups, w, rho = rng.integers(7, size=40), rng.uniform(0.5, 2, 40), 0.4
    design, targets, prior = rng.normal(size=(3, 40)), rng.normal(size=40), np.array([0.5, 1, 2])
    same = groups == groups[:, None]
    sigma = (1 - rho) * np.diag(1 / w) + rho * same * (same @ w) / (same @ w**2)
    weighting = Weighting(w, Sampling(np.ones(40), groups), rho)
    np.testing.assert_allclose(weighting.solve(design), design @ np.linalg.inv(sigma))
    fit = Posterior.solve(Moments.of(design, targets, weighting), prior, 0.7)
    joint = stats.multivariate_normal(cov=design.T @ (prior[:, None] * design) + 0.7 * sigma)
    constant = 0.5 * np.log(w / (2 * np.pi)).sum()
    assert fit.evidence + constant == pytest.approx(joint.logpdf(targets))


@pytest.mark.parametrize("rho", [0.0, 0.2, 0.7])
def test_the_residuals_tell_how_much_a_group_shares(rng, rho):
    groups, points = np.repeat(np.arange(150), 10), rng.normal(size=(1, 1500))
    noise = np.sqrt(rho) * rng.normal(size=150)[groups] + np.sqrt(1 - rho) * rng.normal(size=1500)
    fit = Regression([Input("x")], points, Style(), Sampling(np.ones(1500), groups))
    learn(fit, points[0] + noise, np.ones(1500))
    assert fit.weighting.correlation == pytest.approx(rho, abs=0.07)


@pytest.mark.parametrize(
    "truth",
    [
        lambda p: np.maximum(p[0] + p[1] - 0.3, 0),
        lambda p: 1.0 * (p[0] - 0.5 * p[2] > 0.2),
        lambda p: (p[3] > 0) * np.abs(p[1] - p[2]),
    ],
    ids=["hinge", "jump", "kink in one arm"],
)
def test_an_edge_is_found_and_drawn_as_it_was_fitted(rng, truth):
    points, new = rng.normal(size=(2, 4, 1000))
    points[3], new[3] = np.sign(points[3]), np.sign(new[3])
    fit = Regression([Input(name) for name in "abcd"], points, Style())
    learn(fit, truth(points) + 0.2 * rng.normal(size=1000), np.ones(1000))
    surface = fit.surface()
    assert any(isinstance(part, Kink) for part in surface.projections)
    assert np.abs(surface.at(new) - truth(new)).mean() < 0.035
    drawn = surface.drawn((1, 1), rng)(list(new[:, None, None, :]))
    np.testing.assert_allclose(drawn.ravel(), surface.at(new), atol=1e-3)


def test_stacking_weights_are_the_best_on_the_simplex_and_zero_for_noise(rng):
    changes, plain = rng.normal(size=(2, 3000)), Sampling(np.ones(3000))
    residuals = [0.9, 0.5] @ changes + rng.normal(size=3000)
    best = minimize(
        lambda w: np.mean((residuals - w @ changes) ** 2),
        [0.3, 0.3],
        bounds=[(0, 1)] * 2,
        constraints={"type": "ineq", "fun": lambda w: 1 - w.sum()},
    )
    np.testing.assert_allclose(stacking_weights(residuals, changes, plain), best.x, atol=0.03)
    assert stacking_weights(rng.normal(size=3000) - 0.1 * changes.sum(axis=0), changes, plain) == (
        0,
        0,
    )


@pytest.mark.parametrize(
    ("name", "regret"), [("jump", 0.08), ("decades", 0.02), ("equal-rows", 0.01)]
)
def test_pitfalls(attempt, name, regret):
    result = attempt(f"stress-{name}", n=1500)
    assert -0.01 < result.regret < regret
    assert result.gap < 0.07


def test_a_pooled_confounder_does_not_lend_its_effect_to_the_action():
    benchmark, effects = load_benchmark("stress-many-levels"), []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        policy = CmeChain().fit(benchmark.task, benchmark.sample(750, rng), rng)
        effects += np.diff(
            policy.estimate(pd.DataFrame(index=[0, 1]), pd.DataFrame({"a": [-1, 1]}))
        ).tolist()
    assert abs(np.mean(effects)) < 0.05  # pooling alone gives about 0.15


def test_a_small_subgroup_is_found_among_many_rows(rng):
    benchmark = load_benchmark("stress-minority")
    policy = CmeChain().fit(benchmark.task, benchmark.sample(40_000, rng), rng)
    decisions = policy.decide(pd.DataFrame({"x": 0.0, "kind": ["common", "rare"]}))
    np.testing.assert_allclose(decisions.actions["a"], [2, -2], atol=0.1)
    np.testing.assert_allclose(decisions.estimate, stats.norm.sf(1, 0.8), atol=0.05)


def test_a_rare_category_with_a_binary_outcome_gets_its_own_effect(tmp_path):
    (tmp_path / "rare.yaml").write_text("""
        variables:
          x: normal(0, 1)
          rare: bernoulli(0.015)
          a: bernoulli(0.5)
          y: bernoulli(0.45 + a * (0.12 - 0.27 * rare))
        context: [x, rare]
        categorical: [rare]
        actions: {a: {values: [0, 1]}}
        goal: [y == 1]
    """)
    benchmark = load_benchmark(tmp_path / "rare.yaml")
    new, treated = pd.DataFrame({"x": 0.0, "rare": [0, 1]}), pd.DataFrame({"a": [1, 1]})
    for seed in range(3):
        rng = np.random.default_rng(seed)
        policy = CmeChain(trees=False).fit(benchmark.task, benchmark.sample(60_000, rng), rng)
        np.testing.assert_allclose(policy.estimate(new, treated), [0.57, 0.30], atol=0.06)


def test_trees_keep_learning_what_no_term_can_express(attempt):
    problem = """
        variables:
          x: uniform(0, 1)
          z: uniform(0, 1)
          v: uniform(0, 1)
          a: bernoulli(0.5)
          y: bernoulli(0.2 + 0.6 * ((floor(3 * x) + floor(2 * z) + a * floor(2 * v)) % 2))
        context: [x, z, v]
        actions: {a: {values: [0, 1]}}
        goal: [y == 1]
    """
    few, many, smooth = (
        attempt(problem, n=n, contexts=40, trees=trees).gap
        for n, trees in ((3000, True), (40_000, True), (40_000, False))
    )
    assert many < 0.05 and many < 0.6 * few and many < 0.5 * smooth


def test_a_gate_recovers_from_a_pilot_that_showed_no_event_in_most_groups(rng):
    x, rows = rng.integers(4, size=30_000).astype(float), np.arange(30_000)
    events = (rng.random(30_000) < 0.01) * 1.0
    sample = Sample((Input("x", 4),), {"x": x}, events, Sampling(np.ones(30_000)), rows)
    points, _, sampling = sample.pilot(rows)
    gate = Gate(sample.inputs, points, Style(), sampling)
    gate.fit((rng.random(points.shape[1]) < 0.3 * (points[0] == points[0, 0])) * 1.0)
    chances = expit(_gate_on(gate, 1.0, sample, rows).at(points))
    np.testing.assert_allclose(chances, 0.01, atol=0.004)
