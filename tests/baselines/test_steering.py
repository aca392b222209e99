import numpy as np
import pytest
from scipy.optimize import lsq_linear

from auf_bench.models.steering import LinearRounds, steer
from auf_bench.numerics.least_squares import nearest


@pytest.mark.parametrize(("q", "k"), [(1, 20), (2, 1), (3, 2), (5, 40)])
@pytest.mark.parametrize("distance", [0.3, 3, 30])
def test_bounded_least_squares_misses_by_no_more_than_scipy(q, k, distance):
    rng = np.random.default_rng(q)
    effects = rng.normal(size=(q, k)) * np.exp(rng.normal(size=k))
    targets = distance * np.sqrt(k) * rng.normal(size=(20, q))
    low, high = -rng.uniform(0.5, 2, (20, k)), rng.uniform(0.5, 2, (20, k))
    points = nearest(effects, targets, (low, high))
    assert ((low <= points) & (points <= high)).all()
    for point, target, *box in zip(points, targets, low, high, strict=True):
        least = np.linalg.norm(lsq_linear(effects, target, box, method="bvls").fun)
        assert np.linalg.norm(effects @ point - target) == pytest.approx(least, abs=1e-3)


def test_the_forecast_is_the_sum_of_the_equations_run_without_noise():
    rng = np.random.default_rng(0)
    slopes, lags = np.tril(rng.normal(size=(6, 6)), -1), 0.3 * rng.normal(size=(6, 6))
    model = LinearRounds(slopes, lags, rng.normal(size=6), rng.normal(size=(2, 6)))
    previous, seen, plan = rng.normal(size=6), rng.normal(size=2), rng.normal(size=(4, 2))
    total, last = 0, previous
    for index, actions in enumerate(plan):
        fixed = {2: actions[0], 4: actions[1]} | ({} if index else dict(enumerate(seen)))
        now = np.zeros(6)
        for j in range(6):
            now[j] = fixed.get(j, slopes[j] @ now + lags[j] @ last + model.intercepts[j])
        total, last = total + model.readout @ now, now
    found = model.forecast([0, 1], [2, 4], 4)
    free = found.offset + found.previous @ previous + found.seen @ seen
    assert free + np.tensordot(found.effects, plan) == pytest.approx(total)


def test_steering_keeps_near_the_middle_of_the_box_and_reports_its_miss():
    box = np.full((2, 2), [100.0, 0.0]), np.full((2, 2), [200.0, 1.0])
    effects = np.array([[[0.01, 1.0]]])
    points, miss = steer(effects, np.array([[2.2], [5.0]]), box, np.array([50, 0.5]))
    assert points == pytest.approx(np.array([[160, 0.6], [200, 1]]))
    assert miss == pytest.approx([0, 4])
