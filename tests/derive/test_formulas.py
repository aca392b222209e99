"""Identities, ratios and power laws, and the choice between forms."""

import numpy as np
import pytest
from scipy.special import ndtr, ndtri
from scipy.stats import norm

from auf_bench.benchmarks.derive.formulas import fit_formula, floors_of
from auf_bench.benchmarks.derive.quantiles import could_give
from auf_bench.benchmarks.derive.quantities import crps


def task(graph, goal="y >= 1"):
    return f"context: [x]\nactions: {{a: {{min: 1, max: 3}}}}\ngoal: [{goal}]\ngraph: {graph}\n"


def sample(benchmark):
    return benchmark.sample(20_000, np.random.default_rng(1))


def fitted(features, target):
    return fit_formula(features, target, floors_of(features), in_logs=False)


@pytest.mark.parametrize(
    "law",
    [
        lambda a, b, c: a * b - c,
        lambda a, b, c: (a - b) / a,
        lambda a, b, c: a * b * (1 - c / 10),
        lambda a, b, c: a / b**2,
        lambda a, b, c: a * np.log(b) + 3 * c,
    ],
)
def test_an_identity_is_found_and_holds_beyond_the_table(law):
    rng = np.random.default_rng(0)
    inside, outside = rng.uniform(2, 4, (200, 3)).T, rng.uniform(1, 8, (50, 3)).T
    formula = fitted(inside.T, law(*inside))
    np.testing.assert_allclose(formula([*outside]), law(*outside), atol=1e-6)


def test_noise_seldom_earns_a_term():
    rng = np.random.default_rng(0)
    tables = [rng.uniform(1, 2, (100, 4)) for _ in range(100)]
    formulas = [fitted(x, x.sum(axis=1) + rng.normal(size=100)) for x in tables]
    assert sum(len(formula.terms) > 4 for formula in formulas) <= 3


def test_no_term_rests_on_a_few_rows():
    rng = np.random.default_rng(0)
    rows = np.arange(200)
    early, late = (np.where(part, rng.uniform(1, 2, 200), 0) for part in (rows < 52, rows >= 50))
    features = np.column_stack([early, late, rows == 0])
    formula = fitted(features, 100 * early * late + 100 * (rows == 0))
    used = [{factor.feature for factor in term} for term in formula.terms]
    assert {0, 1} not in used and not any(2 in term for term in used)


@pytest.mark.parametrize("unit", [1e-100, 1e-20, 1e20, 1e100])
def test_extreme_units_do_not_overflow(unit):
    x = np.random.default_rng(0).uniform(1, 2, (100, 2))
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        formula = fitted(x * unit, x.prod(axis=1))
    np.testing.assert_allclose(formula([*x.T * unit]), x.prod(axis=1), atol=0.3)  # as a line does


def test_a_small_difference_of_large_products_keeps_its_sign(derived, success):
    """A few large orders set the least-squares slopes, which are then wrong for all the others."""
    rng = np.random.default_rng(0)
    x = np.where(rng.random(300) < 0.06, 5000.0, 500.0)
    a = np.where(x > 500, rng.uniform(1, 3, 300), rng.uniform(1.9, 2.1, 300)).round(2)
    hours = (x - 400 * (a - 2) + rng.normal(0, 10, 300)).round()
    columns = {"x": x, "a": a, "hours": hours, "bill": a * hours, "y": a * hours - 0.3 * hours}
    graph = "{a: [x], hours: [x, a], bill: [a, hours], y: [bill, hours]}"
    result, benchmark = derived(task(graph, "y >= 850"), columns, "auto", trees=30)
    for rate in (1.9, 2.1):
        truth = ndtr((500 - 400 * (rate - 2) - 850 / (rate - 0.3)) / 10)
        assert success(benchmark, {"x": 500.0}, {"a": rate}) == pytest.approx(truth, abs=0.07)
    rows = sample(benchmark)
    np.testing.assert_allclose(rows["bill"], rows["a"] * rows["hours"], atol=1e-6)
    assert not any("is off by" in note for note in result.notes)


def test_a_power_law_has_noise_in_proportion(derived, success):
    rng = np.random.default_rng(0)
    x, a = np.exp(rng.normal(0, 1.5, 400)), rng.uniform(1, 3, 400)
    columns = {"x": x, "a": a, "y": x**0.7 * a**-0.4 * np.exp(rng.normal(0, 0.1, 400))}
    result, benchmark = derived(task("{y: [x, a]}", "y >= 0.2"), columns, "auto", trees=30)
    assert result.fits[-1].form == "log formula"
    for value in (1.2, 2.0, 2.8):
        truth = ndtr(np.log(0.15**0.7 * value**-0.4 / 0.2) / 0.1)
        assert success(benchmark, {"x": 0.15}, {"a": value}) == pytest.approx(truth, abs=0.08)


def test_a_rare_level_keeps_its_own_spread(derived):
    rng = np.random.default_rng(0)
    is_rare = rng.random(500) < 0.08
    y = np.where(is_rare, rng.normal(100, 10, 500), rng.normal(0, 1, 500))
    columns = {"x": np.where(is_rare, "rare", "usual"), "a": rng.uniform(1, 3, 500), "u": y}
    columns["y"] = columns["a"] + y
    spreads = sample(derived(task("{u: [x], y: [u, a]}"), columns)[1]).groupby("x")["u"].std()
    assert spreads.tolist() == pytest.approx([y[is_rare].std(), y[~is_rare].std()], rel=0.15)


def test_crps_matches_the_normal_closed_form():
    y = np.linspace(-3, 3, 13)
    exact = y * (2 * ndtr(y) - 1) + 2 * norm.pdf(y) - 1 / np.sqrt(np.pi)
    predicted = ndtri((np.arange(20)[:, None] + 0.5) / 20)
    np.testing.assert_allclose(crps(predicted, y), exact, atol=0.02)


def test_a_sample_passes_for_its_own_distribution_and_a_top_code_does_not():
    rng = np.random.default_rng(0)
    drawn, samples = rng.normal(size=50_000), rng.normal(size=(100, 300))
    assert sum(could_give(drawn, rows) for rows in samples) >= 93
    assert not any(could_give(drawn, np.minimum(rows, 1.4)) for rows in samples[:20])
