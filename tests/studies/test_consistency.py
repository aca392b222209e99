import numpy as np
import pandas as pd
import pytest
from scipy import stats

from auf_bench.benchmarks.loading import load_benchmark
from auf_bench.experiments.runner.scenario import Scenario
from auf_bench.experiments.studies.consistency import Probes, RidgeDecay, gap_at_a_jump, log_slope


def test_the_truth_matches_the_closed_form(gaussian):
    scenario = Scenario(load_benchmark(gaussian("y >= 0")), 0, contexts=6)
    probes = Probes.draw(scenario)
    chance, means = probes.truth(50, [2.0, 20.0], 2**14)
    mean = -0.4 * probes.actions["a"] - scenario.contexts["x"]
    np.testing.assert_allclose(chance, stats.norm.cdf(mean / 0.5), atol=2e-3)
    for eta, found in zip([2, 20], means, strict=True):
        np.testing.assert_allclose(found, stats.norm.cdf(mean / np.hypot(0.5, 1 / eta)), atol=5e-4)


def test_probes_alter_one_allowed_set_each_within_bounds():
    actions = Probes.draw(Scenario(load_benchmark("bermuda"), 0, contexts=60)).actions
    assert (actions.notna().sum(axis=1) == 1).all()
    assert actions.notna().any().all()
    assert actions.abs().max().max() <= 1


@pytest.mark.parametrize("eta", [2, 10, 500])
def test_the_gap_at_a_jump_matches_its_integral(eta):
    exact = stats.norm.sf(eta) + (stats.norm.pdf(0) - stats.norm.pdf(eta)) / eta
    assert gap_at_a_jump(eta) == pytest.approx(exact, rel=1e-4)


def test_a_schedule_shrinks_each_ridge_at_its_own_rate():
    schedule = RidgeDecay(params={"ridge_h": 2, "ridge_x": 3}, decay_h=0.25, decay_x=0.5)
    method = schedule.method(10_000, 7.0)
    assert (method.ridge_h, method.ridge_x) == pytest.approx((0.2, 0.03))
    assert (method.eta, method.standardize) == (7, False)


def test_the_slope_of_a_power_law_is_its_exponent():
    at = np.array([10.0, 30, 200])
    assert log_slope(pd.DataFrame({"at": at, "value": 5 * at**-0.4})) == pytest.approx(-0.4)
    assert np.isnan(log_slope(pd.DataFrame({"at": at, "value": [1, 0.1, 0]})))


def test_only_the_adjusted_estimator_converges(conduct, gaussian):
    schedule = {"params": {"ridge_h": 1e-3, "ridge_x": 0.03, "rank": 80}, "decay_h": 0.25}
    confounded = schedule | {"params": schedule["params"] | {"adjust_for": []}}
    rows, summary, figures = conduct(
        "consistency",
        benchmark=gaussian("y >= 0"),
        schedules={"adjusted": schedule, "$confounded_{$": confounded},
        n_train=[100, 8000],
        etas=[4, 8, 16],
        seeds=3,
        probes=16,
        draws=2**14,
    )
    errors = rows[rows["quantity"] == "error of J"].groupby(["curve", "at"])["value"].mean()
    assert errors["adjusted", 8000] < 0.5 * errors["adjusted", 100]
    assert errors["adjusted", 8000] < 0.5 * errors["$confounded_{$", 8000]
    slopes = summary.set_index("curve")["slope"].str.replace("−", "-").str[:6].astype(float)
    # Where the density is smooth, the two sides of a threshold cancel to second order.
    assert slopes["gaussian"] == pytest.approx(-2, abs=0.2)
    assert slopes["density with a jump"] == -1
    assert slopes["stated rate, N^(-1/8)"] == -0.125
    assert figures == ["consistency.pdf", "consistency.png"]
