import numpy as np
import pandas as pd
import pytest

from auf_bench.methods.baselines.grad_rh.centre import Target
from auf_bench.methods.baselines.grad_rh.forms import NetworkForm
from auf_bench.methods.baselines.grad_rh.generator import Gaussian, Generator, Softmax
from auf_bench.methods.baselines.grad_rh.method import distance_loss
from auf_bench.methods.baselines.grad_rh.network import Perceptron, Training
from auf_bench.models.design import Design

ONE = pd.DataFrame(index=[0])
ACTION = "context: []\nactions: {a: {min: -2, max: 2}}\n"


def differences(function, point, step):
    steps = step * np.eye(point.size).reshape(-1, *point.shape)
    slopes = [(function(point + d) - function(point - d)) / (2 * step) for d in steps]
    return np.reshape(slopes, point.shape)


@pytest.mark.parametrize(("loss", "middle"), [("mse", np.mean), ("mae", np.median)])
def test_the_loss_decides_what_is_put_on_the_centre(exact, fit, loss, middle):
    problem = exact(2, 0.25, "-20 <= y1 <= 22", bounds=(-1, 1))
    policy = fit("grad-rh", *problem, form="linear", loss=loss, patience=200)
    policy.noise = np.random.default_rng(0).exponential(size=(255, 1))
    expected = (1 - middle(0.5 * policy.noise)) / 2
    assert policy.decide(ONE).actions.a1[0] == pytest.approx(expected, abs=2e-3)


def test_a_root_outside_the_context_is_drawn_before_its_child(world, fit):
    variables = (
        "variables:\n  u: normal(0, 1)\n  a: uniform(-2, 2)\n  y: a + u**2 + normal(0, 0.05)\n"
    )
    benchmark = world(variables + ACTION + "goal: [-20 <= y <= 22]")
    rows = benchmark.sample(1000, np.random.default_rng(0))
    decisions = fit("grad-rh", benchmark.task, rows, loss="mse").decide(ONE)
    assert decisions.actions.a[0] == pytest.approx(0, abs=0.15)


@pytest.mark.parametrize(
    ("goal", "centre", "radius"),
    [
        ("y1 >= 0, y2 >= 0, y1 + y2 <= 1", (0.2929, 0.2929), 0.2929),
        ("0 <= y1 <= 1, 0 <= y2 <= 4", (0.5, 2), 0.5),
    ],
)
def test_centre_in_raw_units(exact, fit, goal, centre, radius):
    policy = fit("grad-rh", *exact([[1], [7]], np.eye(2), goal, offset=3), form="linear")
    assert tuple(policy.centre.values()) == pytest.approx(centre, abs=1e-4)
    assert policy.target.radius * policy.design.scales.min() == pytest.approx(radius, abs=1e-4)
    assert policy.decide(ONE).warnings == ()


def test_networks_find_the_centre_in_standard_units(exact, fit):
    task, rows = exact([[1], [7]], np.eye(2), "y1 >= 0, y2 >= 0, y1 + y2 <= 1")
    scales = rows[["y1", "y2"]].std(ddof=0).to_numpy()
    radius = 1 / (scales.sum() + np.linalg.norm(scales))
    centre = fit("grad-rh", task, rows, epochs=1).centre
    assert tuple(centre.values()) == pytest.approx(radius * scales)


def test_an_open_goal_is_closed_at_the_training_extremes(exact, fit):
    task, rows = exact([[1], [2]], np.eye(2), "y1 >= 0.6, y2 <= 0.3")
    policy = fit("grad-rh", task, rows, form="linear")
    y1, y2 = (0.6 + rows.y1.max()) / 2, (0.3 + rows.y2.min()) / 2
    assert policy.centre == pytest.approx({"y1": y1, "y2": y2})
    assert f"aims at y1 = {y1:.4g}, y2 = {y2:.4g}" in policy.decide(ONE).warnings[0]


def test_limits_double_until_they_leave_room(exact, fit):
    task, rows = exact(1, 1, "y1 >= 100", offset=10)
    limit = 10 + 32 * (rows.y1.max() - 10)
    assert 10 + (limit - 10) / 2 < 100 < limit
    assert fit("grad-rh", task, rows, form="linear").centre == pytest.approx(
        {"y1": (100 + limit) / 2}
    )


@pytest.mark.parametrize(
    ("name", "near", "far"),
    [("mae", 0.7, 7), ("mse", 0.25, 25), ("insensitive", 0, 4), ("huber", 0.25, 9)],
)
def test_losses_and_their_gradients(name, near, far):
    target = Target(np.array([1.0, 0]), 1.0, np.array([1.0, 2]), False)
    y = np.array([[[1.3, 0.2]], [[-2, 2]]])
    losses, slopes = distance_loss(name, y, target)
    assert losses == pytest.approx([near, far])
    expected = differences(lambda y: distance_loss(name, y, target)[0].sum(), y, 1e-6)
    assert slopes == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("head", [Gaussian(), Softmax(np.eye(2))])
def test_training_gradients_match_finite_differences(head):
    rng, sizes = np.random.default_rng(0), (3, 5, 2)
    weights = Perceptron.random(sizes, rng).weights.astype(float)
    data = rng.normal(size=(20, 3)), rng.integers(2, size=20).astype(float), head.likelihood
    expected = differences(lambda w: Perceptron(w, sizes).loss(*data), weights, 1e-6)
    assert Perceptron(weights, sizes).gradient(*data) == pytest.approx(expected, abs=1e-7)


def test_a_category_passes_on_the_slopes_of_its_chances():
    head, noise = Softmax(np.eye(3)), np.random.default_rng(0).normal(size=400_000)
    outputs, slopes = np.array([[[0.3, -1, 0.8]]]), np.array([[[[1.0], [-2], [0.5]]]])
    ahead, behind = (head.draw(outputs + d * slopes[..., 0], slopes, noise)[0] for d in (0.1, -0.1))
    expected = (ahead - behind).mean(axis=1)[0] / 0.2
    assert head.draw(outputs, slopes, noise)[1].ravel() == pytest.approx(expected, abs=0.01)


def test_gradients_through_the_graph_match_finite_differences(world):
    benchmark = world("""
variables:
  x: normal(0, 1)
  u: choice(["p", "q", "r"], [0.3, 0.3, 0.4])
  a: normal(0, 3)
  b: normal(5, 0.5)
  m: sin(a) + x + where(u == "p", 1, 0) + normal(0, 0.3)
  y: m * b + a + normal(0, 1)
  z: y - m + normal(0, 1)
context: [x]
actions: {a: {min: -2, max: 2}, b: {min: 4, max: 6}}
goal: [y >= 0, z >= 0]
""")
    rng = np.random.default_rng(0)
    design = Design.fit(benchmark.task, benchmark.sample(300, rng))
    form = NetworkForm(design, Training(epochs=10), rng)
    simulate = form.rehearsal(("a", "b"), {"x": np.array([-1, 0.5])}, 2, form.noise(256, rng))
    rows, points = np.arange(2), np.array([[0.4, 5.2], [-1, 4.6]])
    y, back = simulate(rows, points)
    expected = differences(lambda a: (simulate(rows, a)[0] ** 2).mean(axis=1).sum(), points, 1e-3)
    assert back(2 * y) == pytest.approx(expected, rel=0.01, abs=1e-3)


def test_the_network_learns_a_mean_and_a_spread(world):
    variables = "variables:\n  a: uniform(-1, 1)\n  v: a**2 + (0.2 + 0.1 * a) * normal(0, 1)\n"
    benchmark, rng = world(variables + ACTION + "goal: [v >= 0]"), np.random.default_rng(0)
    design, p = Design.fit(benchmark.task, benchmark.sample(1000, rng)), np.array([-0.7, 0, 0.7])
    mechanism = Generator(design, Training(), 0).mechanisms(("a",))["v"]
    drawn = mechanism({"a": design.features("a", p)[:, None]}, rng.normal(size=5000))[..., 0]
    v = drawn * design.quantities[0].scale + design.quantities[0].mean
    assert v.mean(axis=1) == pytest.approx(p**2, abs=0.08)
    assert v.std(axis=1) == pytest.approx(0.2 + 0.1 * p, rel=0.25)


def test_only_the_network_finds_a_peak(world, fit):
    variables = "variables:\n  a: uniform(-2, 2)\n  y: -(a - 0.5)**2 + normal(0, 0.2)\n"
    benchmark = world(variables + ACTION + "goal: [0 <= y <= 1]")
    rows = benchmark.sample(500, np.random.default_rng(0))
    network, linear = (fit("grad-rh", benchmark.task, rows, form=f) for f in ("network", "linear"))
    assert network.decide(ONE).actions.a[0] == pytest.approx(0.5, abs=0.2)
    assert linear.decide(ONE).actions.a[0] > 1.5
