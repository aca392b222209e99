"""The search reaches the J of the paper's ascent and of a dense grid."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from auf_bench.methods.cme.method import Cme
from auf_bench.numerics.ascent import ascend

NAMES = ("bandwidth_x", "bandwidth_u", "bandwidth_a", "ridge_h", "ridge_x", "eta", "standardize")
TUNED = {
    "bermuda": (3.1, 1.9, 1.1, 0.0019, 0.0026, 0.94, False),
    "lin-syn1": (6.6, 9.3, 0.077, 0.0054, 0.00055, 7.0, False),
    "bank": (8.8, 5.7, 0.76, 1.1e-5, 0.0022, 32.0, False),
    "non-syn1": (0.21, 8.5, 0.47, 0.16, 0.0013, 8.5, False),
    "non-syn2": (0.29, 0.2, 0.26, 4e-5, 0.026, 3.9, True),
}
OTHERS = {
    "default": {},
    "narrow": {"bandwidth_x": 0.3, "bandwidth_a": 0.12},
    "spiky": {"bandwidth_a": 0.04, "ridge_h": 1e-4},
}


def kernel(a, b):
    return np.exp(-cdist(a, b, "sqeuclidean") / 2)


def best_of_the_papers_ascent(weights, points, low, high, sigma):
    """Projected gradient steps of 0.2, from the 20 rows of largest positive weight."""
    starts = [i for i in np.argsort(-weights)[:20] if weights[i] > 0]
    at, best = np.clip(points[starts], low, high), -np.inf
    for _ in range(60):
        terms = kernel(at, points) * weights
        best = max(best, terms.sum(axis=1).max())
        gradient = terms @ points - terms.sum(axis=1, keepdims=True) * at
        at = np.clip(at + 0.2 * gradient / sigma**2, low, high)
    return best


def best_of_a_grid(weights, points, low, high):
    axes = np.linspace(low, high, 1001 if len(low) == 1 else 81).T
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(low))
    return (weights @ kernel(points, grid)).max(axis=1)


@pytest.mark.parametrize("settings", ["tuned", *OTHERS])
@pytest.mark.parametrize("name", TUNED)
def test_the_search_is_no_worse_than_the_paper_or_a_grid(problem, name, settings):
    benchmark, rows, contexts = problem(name, 400, 12)
    params = OTHERS.get(settings, dict(zip(NAMES, TUNED[name], strict=True)))
    policy = Cme(**params).fit(benchmark.task, rows, np.random.default_rng(0))
    found = policy.decide(contexts).estimate
    for altered, objective in policy.objectives.items():
        space = objective.a
        weights = objective.weights(policy.encoding.encode(contexts, contexts), len(contexts))
        points = space.points(objective.centres, len(rows))
        low, high = (
            space.points(dict(zip(altered, side[:1].T, strict=True)), 1)[0]
            for side in benchmark.task.box(altered, contexts)
        )
        paper = [best_of_the_papers_ascent(w, points, low, high, space.bandwidth) for w in weights]
        rival = np.maximum(paper, best_of_a_grid(weights, points, low, high))
        assert (found >= rival - 1e-6 * np.abs(rival) - 1e-12).all()


def test_ascent_finds_the_projection_onto_a_box():
    targets = np.random.default_rng(0).normal(size=(50, 3))
    scales = np.array([1, 30, 0.2])

    def objective(running, at):
        gaps = at - targets[running]
        return -(scales * gaps**2).sum(axis=1), -2 * scales * gaps

    ones = np.ones_like(targets)
    points, _ = ascend(objective, 0 * ones, (-ones, ones), reach=0.5)
    assert points == pytest.approx(np.clip(targets, -1, 1), abs=1e-4)
