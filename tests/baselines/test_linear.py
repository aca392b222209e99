"""The shared linear-Gaussian fit, against plain least squares and forward simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from auf_bench.benchmarks.loading import load_task
from auf_bench.benchmarks.worlds import Worlds
from auf_bench.errors import InputError
from auf_bench.methods.baselines.linear_policy import log_mass
from auf_bench.models.design import Design
from auf_bench.models.linear import LinearGaussian

CHAIN = """
variables:
  x1: normal(50, 2)
  x2: 3 * x1 + normal(0, 1)
  u: 0.5 * x2 + normal(-70, 1)
  a: u + normal(0, 1)
  m: 2 * a - u + normal(0, 0.5)
  y1: 7 + 0.3 * x2 + m + normal(0, 0.5)
  y2: u - a + normal(0, 1)
context: [x1, x2]
actions: {a: {min: 0, max: 10}}
goal: [y1 >= 55, y2 >= 0]
"""


def moments(task, rows, altered, known):
    """The mean and covariance of the outcomes in raw units."""
    design = Design.fit(task, rows)
    response = LinearGaussian.fit(design).response(altered)
    mean = response.mean({name: np.array([value]) for name, value in known.items()}, 1)[0]
    root = response.root * design.scales[:, None]
    return mean * design.scales + [q.mean for q in design.quantities], root @ root.T


def regress(rows, child, parents):
    inputs = np.column_stack([np.ones(len(rows)), rows[parents]])
    slopes = np.linalg.lstsq(inputs, rows[child])[0]
    return slopes, rows[child].to_numpy() - inputs @ slopes


def test_moments_match_forward_simulation(world):
    benchmark, rng = world(CHAIN), np.random.default_rng(0)
    known = {"x1": 49.0, "x2": 149.0}
    mean, covariance = moments(
        benchmark.task, benchmark.sample(100_000, rng), ("a",), known | {"a": 6}
    )
    worlds = Worlds.draw(benchmark, pd.DataFrame([known]), 100_000, rng)
    y = np.array([*worlds.simulate(np.array([0]), {"a": np.array([[6.0]])}).values()])[:, 0, 0]
    assert mean == pytest.approx(y.mean(axis=1), abs=0.03)
    assert covariance == pytest.approx(np.cov(y), abs=0.04)


def test_a_path_through_the_context_is_not_counted_twice(world):
    benchmark = world(CHAIN)
    design = Design.fit(benchmark.task, benchmark.sample(200, np.random.default_rng(0)))
    slopes = LinearGaussian.fit(design).response(("a",)).slopes
    assert not slopes["x1"].any()
    assert slopes["x2"].all()


@pytest.fixture
def rows():
    rng = np.random.default_rng(1)
    return pd.DataFrame(rng.normal(size=(300, 4)) @ rng.normal(size=(4, 4)) + 5, columns=[*"abyz"])


@pytest.mark.parametrize("is_block", [True, False])
def test_noise_is_shared_within_a_block_only(write, rows, is_block):
    text = "context: []\nactions: {a: {min: 0, max: 1}}\ngoal: [y >= 0, z >= 0]\n"
    text += "graph: {y: [a], z: [a]}\n" + "mutual: [[y, z]]" * is_block
    slopes, residuals = regress(rows, ["y", "z"], ["a"])
    mean, covariance = moments(load_task(write(text)), rows, ("a",), {"a": 2.0})
    assert mean == pytest.approx([1, 2] @ slopes)
    expected = np.cov(residuals.T, ddof=0) * (1 if is_block else np.eye(2))
    assert covariance == pytest.approx(expected, rel=1e-9, abs=0)


def test_an_altered_member_becomes_a_parent_of_the_rest_of_its_block(write, rows):
    text = "context: []\nactions: {a: {min: 0, max: 1}}\ngoal: [y >= 0]\n"
    task = load_task(write(text + "graph: {b: [], y: [b, a]}\nmutual: [[b, a]]"))
    b, y = regress(rows, "b", ["a"])[0], regress(rows, "y", ["a", "b"])[0]
    assert moments(task, rows, ("a",), {"a": 2.0})[0] == pytest.approx(y @ [1, 2, b @ [1, 2]])


def test_a_context_is_evidence_about_its_parent(write, rows):
    text = "context: [z]\nactions: {a: {min: 0, max: 1}}\ngoal: [y >= 0]\n"
    task = load_task(write(text + "graph: {z: [b], a: [b], y: [a, b]}"))
    b, y = regress(rows, "b", ["z"])[0], regress(rows, "y", ["a", "b"])[0]
    mean, _ = moments(task, rows, ("a",), {"a": 2.0, "z": 9.0})
    assert mean == pytest.approx(y @ [1, 2, b @ [1, 9]])


def test_a_column_of_identifiers_is_refused(write):
    text = "context: [id]\nactions: {a: {min: 0, max: 1}}\ngoal: [y >= 0]\nconfounders: []"
    rows = pd.DataFrame({"id": [f"n{i}" for i in range(2001)], "a": 1.0, "y": 1.0})
    with pytest.raises(InputError, match="id has 2,001 different levels"):
        Design.fit(load_task(write(text)), rows)


def test_log_mass_is_accurate_in_both_tails():
    lower, upper = np.array([[-1, 50, -60, 40, -np.inf], [2, 60, -50, np.inf, np.inf]])
    tail = norm.logsf(50)
    expected = [np.log(norm.cdf(2) - norm.cdf(-1)), tail, tail, norm.logsf(40), 0]
    assert log_mass(lower, upper) == pytest.approx(expected)
