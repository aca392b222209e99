import itertools

import numpy as np
import pandas as pd
import pytest

from auf_bench.benchmarks.loading import load_benchmark, load_task
from auf_bench.methods.registry import build_method


@pytest.fixture
def write(tmp_path):
    numbers = itertools.count()

    def write(text):
        path = tmp_path / f"{next(numbers)}.yaml"
        path.write_text(text)
        return path

    return write


@pytest.fixture
def world(write):
    """A benchmark from its text."""
    return lambda text: load_benchmark(write(text))


@pytest.fixture
def fit():
    def fit(name, task, rows, seed=0, **params):
        return build_method(name, params).fit(task, rows, np.random.default_rng(seed))

    return fit


@pytest.fixture
def exact(write):
    """A task and rows whose least-squares fit is exactly y = offset + effect a + N(0, covariance).

    The actions are a1, a2, ... and the outcomes y1, y2, ...
    """

    def exact(effect, covariance, goal, bounds=(-3, 3), offset=0.0, alter="all"):
        effect, covariance = np.atleast_2d(effect, covariance)
        (q, k), n = effect.shape, 400
        a, y = [f"a{j + 1}" for j in range(k)], [f"y{j + 1}" for j in range(q)]
        draws = np.random.default_rng(0).normal(size=(n, k + q))
        white = np.linalg.qr(draws - draws.mean(axis=0))[0] * np.sqrt(n)
        outcomes = (
            offset + white[:, :k] @ effect.T + white[:, k:] @ np.linalg.cholesky(covariance).T
        )
        lines = [
            "context: []",
            "actions:",
            *(f"  {name}: {{min: {bounds[0]}, max: {bounds[1]}}}" for name in a),
            f"goal: [{goal}]",
            "graph:",
            *(f"  {name}: [{', '.join(a)}]" for name in y),
            f"mutual: [[{', '.join(y)}]]" if np.triu(covariance, 1).any() else "",
            f"alter: {alter}",
        ]
        rows = pd.DataFrame(np.hstack([white[:, :k], outcomes]), columns=a + y)
        return load_task(write("\n".join(lines))), rows

    return exact


@pytest.fixture
def decide(fit):
    """The actions, estimate and note of a task that has no context."""

    def decide(name, problem, **params):
        decisions = fit(name, *problem, **params).decide(pd.DataFrame(index=[0]))
        return decisions.actions.to_numpy()[0], decisions.estimate[0], decisions.notes[0]

    return decide


@pytest.fixture
def two_outcomes(exact):
    return exact([[-1, 0.9], [1.6, -0.9]], 0.1 * np.eye(2), "0 <= y1 <= 2, 0 <= y2 <= 2")
