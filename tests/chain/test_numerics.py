"""The pieces of cme-chain's regressions, each against a plain version of its formula."""

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import approx_fprime
from sklearn.linear_model import LogisticRegression

from auf_bench.methods.chain.conditionals.gates import Gate
from auf_bench.methods.chain.conditionals.noise import NoiseLaw, looks_normal
from auf_bench.methods.chain.conditionals.shape import fit_shape
from auf_bench.methods.chain.regression.evidence import Moments, Posterior
from auf_bench.methods.chain.regression.features import ONE, Features, WeightedSum
from auf_bench.methods.chain.regression.inputs import Input, Warp
from auf_bench.methods.chain.regression.lengthscales import KernelProblem
from auf_bench.methods.chain.regression.model import Regression, Style
from auf_bench.methods.chain.regression.selection import learn
from auf_bench.methods.chain.regression.weighting import Sampling, Weighting


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def inputs(d):
    return [Input(f"v{i}") for i in range(d)]


@pytest.mark.parametrize("functions", [(1, 1), (3, 1), (1, 4)])
@pytest.mark.parametrize("seed", range(6))
def test_a_weighted_sum_equals_the_sum_written_out(seed, functions):
    rng = np.random.default_rng(seed)
    d = 7
    pairs = [(i, j) for i in range(ONE, d) for j in range(i, d)]
    centres, precisions = rng.normal(size=(9, d)), rng.random((9, d)) * (rng.random((9, d)) < 0.4)
    features = Features(np.array(pairs), centres, precisions)
    weights = rng.normal(size=(*functions, len(features)))
    values = [rng.normal(size=np.where(rng.random(3) < 0.5, (2, 3, 4), 1)) for _ in range(d)]
    full = [np.broadcast_to(v, (2, 3, 4)) for v in [*values, 1.0]]
    gaps = np.stack(full[:d], axis=-1)[..., None, :] - centres
    products = np.stack([full[i] * full[j] for i, j in pairs], axis=-1)
    table = np.concatenate([products, np.exp(-0.5 * (precisions * gaps**2).sum(-1))], axis=-1)
    result = np.broadcast_to(WeightedSum(features, weights)(values), (2, 3, 4))
    np.testing.assert_allclose(result, (table * weights).sum(-1), atol=1e-4)


def log_evidence(design, targets, prior, noise):
    covariance = design.T @ (prior[:, None] * design) + noise * np.eye(len(targets))
    return stats.multivariate_normal(cov=covariance).logpdf(targets)


def test_evidence_gains_and_losses_equal_those_of_the_joint_normal(rng):
    design, prior, ones = (
        rng.normal(size=(7, 40)),
        rng.uniform(0.2, 2, 4),
        Weighting(np.ones(40), Sampling(np.ones(40))),
    )
    targets = design.sum(axis=0) + rng.normal(size=40)
    old, new = design[:4], design[4:]
    small = Posterior.solve(Moments.of(old, targets, ones), prior, 0.7)
    expected = log_evidence(old, targets, prior, 0.7)
    assert small.evidence - 20 * np.log(2 * np.pi) == pytest.approx(expected)

    gain, variance = small.gain_from(new @ new.T, old @ new.T, new @ targets)
    both = np.append(prior, [variance] * 3)
    assert gain == pytest.approx(log_evidence(design, targets, both, 0.7) - expected)
    large = Posterior.solve(Moments.of(design, targets, ones), both, 0.7)
    assert large.loss_without(slice(4, 7)) == pytest.approx(gain)


def test_the_bandwidth_gradient_matches_finite_differences(rng):
    points = rng.normal(size=(150, 3))
    targets = np.sin(points[:, 0]) * points[:, 1] + 0.2 * rng.normal(size=150)
    problem = KernelProblem(points, points.T, targets, rng.uniform(0.5, 2, 150))
    logs = np.log([1.0, 1.5, 2.0, 0.8, 0.5, 0.1])
    numeric = approx_fprime(logs, lambda at: problem.cost(at)[0], 1e-6)
    np.testing.assert_allclose(problem.cost(logs)[1], numeric, atol=1e-4)


def test_a_linear_truth_gets_least_squares_and_no_curves(rng):
    points = rng.normal(size=(3, 800))
    targets = [0.5, -0.3, 0.2] @ points + 0.3 * rng.normal(size=800)
    regression = Regression(inputs(3), points, Style())
    fitted = learn(regression, targets, np.ones(800))
    design = np.column_stack([np.ones(800), points.T])
    assert np.std(fitted - design @ np.linalg.lstsq(design, targets)[0]) < 0.01
    assert not len(regression.surface().features.centres)


def test_a_three_way_interaction_is_learnt_with_honest_error_bars(rng):
    def truth(p):
        return np.sin(1.2 * p[0] + p[1] * p[2])

    points, new = rng.uniform(-1.7, 1.7, (2, 4, 1000))
    regression = Regression(inputs(4), points, Style())
    learn(regression, truth(points) + 0.2 * rng.normal(size=1000), np.ones(1000))
    surface = regression.surface()
    errors = surface.at(new) - truth(new)
    assert errors.std() < 0.1
    assert 0.7 < np.std(errors / np.sqrt(surface.leverage(new) * surface.reach)) < 1.4


def test_a_curve_in_a_sum_of_inputs_gives_up_its_direction(rng):
    direction = np.array([0.6, -0.5, 0.4, 0.3, 0.4, 0, 0, 0, 0, 0])
    points, new = rng.normal(size=(2, 10, 800))
    regression = Regression(inputs(10), points, Style())
    learn(regression, np.sin(1.5 * direction @ points) + 0.2 * rng.normal(size=800), np.ones(800))
    surface = regression.surface()
    (projection,) = surface.projections
    assert abs(projection.direction @ direction) / np.linalg.norm(direction) > 0.995
    assert np.std(surface.at(new) - np.sin(1.5 * direction @ new)) < 0.08
    drawn = surface.drawn((1, 1), rng)(list(new[:, None, None, :]))
    np.testing.assert_allclose(drawn.ravel(), surface.at(new), atol=1e-3)


def test_a_gate_agrees_with_logistic_regression(rng):
    points = rng.normal(size=(2, 3000))
    yes = (rng.logistic(size=3000) < [1.5, -0.7] @ points - 0.5).astype(float)
    gate = Gate(inputs(2), points, Style())
    gate.fit(yes)
    expected = LogisticRegression(C=1e6).fit(points.T, yes).decision_function(points.T)
    assert np.abs(gate.logits - expected).mean() < 0.06


@pytest.mark.parametrize("law", [stats.norm(), stats.expon(), stats.t(3), stats.uniform()])
def test_a_noise_law_recovers_its_distribution(rng, law):
    sample = law.rvs(5000, random_state=rng)
    fitted, levels = NoiseLaw.fit(sample, np.ones(5000)), np.linspace(0.02, 0.98, 49)
    np.testing.assert_allclose(fitted.cdf(law.ppf(levels)), levels, atol=0.02)
    np.testing.assert_allclose(fitted.cdf(fitted.quantile(levels)), levels, atol=0.003)
    assert looks_normal(sample) == (law.dist.name == "norm")


def test_a_warp_finds_the_logarithm_and_can_be_undone(rng):
    values = rng.lognormal(size=2000)
    warp = Warp.fit(values, 0.1)
    assert np.corrcoef(warp(values), np.log(values))[0, 1] > 0.995
    np.testing.assert_allclose(warp.undo(warp(values)), values)
    assert Warp.fit(rng.normal(size=2000), 0.02) is None


def test_a_shape_is_found_only_where_it_changes(rng):
    points, skewed = rng.normal(size=(2, 2000)), rng.exponential(size=2000) - 1
    assert fit_shape(inputs(2), points, skewed, Style()) is None
    shape = fit_shape(inputs(2), points, np.sign(points[0]) * skewed, Style())
    blend = shape.blend(shape.index.at(np.array([[-1.2, 1.2], [0, 0]])))
    below_zero = sum(share * law.cdf(0.0) for share, law in zip(blend, shape.laws, strict=True))
    np.testing.assert_allclose(below_zero, [np.exp(-1), 1 - np.exp(-1)], atol=0.06)
