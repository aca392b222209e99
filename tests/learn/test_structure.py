"""The scores against independent formulas, and the graphs that they lead to."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from auf_bench.methods.chain.history import History
from auf_bench.methods.chain.structure.basis import Stepwise, TermBank
from auf_bench.methods.chain.structure.censoring import truncated_moments
from auf_bench.methods.chain.structure.density import log_density
from auf_bench.methods.chain.structure.graphs import plausible_graphs
from auf_bench.methods.chain.structure.orders import Families
from auf_bench.problem.graph import descendants
from auf_bench.tables.dataset import Dataset

NORMAL = "normal(0, 0.7)"


def weight_after(benchmark, rows, name="z", action="a"):
    """The weight of the graphs in which `name` responds to the action."""
    task = benchmark.task.without_graph()
    graphs = plausible_graphs(History.of(task, Dataset.of(task, rows)), np.random.default_rng(0))
    assert sum(graph.weight for graph in graphs) == pytest.approx(1)
    return sum(g.weight for g in graphs if name in descendants(g.parents, [action]))


@pytest.mark.parametrize("seed", range(5))
def test_stepwise_finds_the_best_of_all_subsets(seed):
    rng = np.random.default_rng(seed)
    columns = rng.normal(size=(6, 400)) + 3 * rng.normal(size=400)
    values, weights = columns[0] - columns[1] + rng.normal(size=400), rng.integers(0, 3, 400)
    basis = TermBank(columns, np.zeros((6, 2), int), np.full(6, 3.0), 6)

    def loss(terms):
        design, targets = (np.repeat(v, weights, axis=0) for v in (basis.design(terms), values))
        return len(targets) / 2 * np.log(np.linalg.lstsq(design, targets)[1][0]) + 3 * len(terms)

    stepwise = Stepwise(basis, 1.0 * weights)
    best = min((terms for k in range(7) for terms in combinations(range(6), k)), key=loss)
    assert stepwise.select(stepwise.moments(values), np.arange(6)) == best


@pytest.mark.parametrize("law", [stats.norm(), stats.expon(), stats.uniform(), stats.t(3)])
def test_the_density_gives_the_entropy(law):
    values = law.rvs(3000, random_state=0)
    found = log_density(values / values.std(), np.ones(3000)) - np.log(values.std())
    assert found.mean() == pytest.approx(law.logpdf(values).mean(), abs=0.04)


def test_truncated_moments_match_scipy():
    low, high = np.array([-np.inf, -1, 4]), np.array([0.3, 0.5, np.inf])
    logs, *moments = truncated_moments(low, high)
    assert np.exp(logs) == pytest.approx(stats.norm.sf(low) - stats.norm.sf(high))
    assert np.array(moments) == pytest.approx(np.array(stats.truncnorm.stats(low, high)))


def test_a_linear_gaussian_pair_ties_at_its_joint_likelihood():
    cause, noise = np.random.default_rng(0).normal(size=(2, 500))
    table = stats.zscore([cause, cause + noise], axis=1)
    families = Families(list(table), [False, False], np.ones(500))
    joint = stats.multivariate_normal(cov=np.corrcoef(table)).logpdf(table.T).sum()
    for first in (0, 1):
        fit = (
            families.best(first, frozenset()).fit + families.best(1 - first, frozenset([first])).fit
        )
        assert fit.score == pytest.approx(joint - np.log(500) / 2, abs=1e-3)


@pytest.mark.parametrize("is_mediator", [False, True])
@pytest.mark.parametrize(
    ("cause", "effect"),
    [
        (NORMAL, f"{{}} + x1 + x2 + {NORMAL}"),  # only independences tell
        (NORMAL, "tanh(2 * {}) + normal(0, 0.3)"),
        ("uniform(-1, 1)", "{} + uniform(-1, 1)"),
        (NORMAL, "{0} + exp(0.6 * {0}) * normal(0, 0.5)"),
        ("round(3 * uniform(-1, 1))", "round({} + 2 * exponential(1))"),
        (NORMAL, "maximum(0, {} + x2 + normal(0, 0.5))"),
        ("uniform(-1, 1)", "minimum(10, maximum(0, round(5 + 3 * {} + x2 + normal(0, 3))))"),
        (NORMAL, "minimum(5, maximum(1, round(3 + {} + x1 + x2 + normal(0, 1))))"),
        ("bernoulli(0.5)", "bernoulli(sigmoid(4 * {} + 3 * x2 - 2))"),
    ],
)
def test_a_confounder_is_told_from_a_mediator(problem, cause, effect, is_mediator):
    first, second = ("a", "z") if is_mediator else ("z", "a")
    pair = {first: cause, second: effect.format(first)}
    benchmark, rows = problem(x1=NORMAL, x2=NORMAL, **pair, y=f"a - 0.6 * z + x1 + {NORMAL}")
    assert weight_after(benchmark, rows) == pytest.approx(float(is_mediator), abs=0.25)


@pytest.mark.parametrize("rounding", ["{}", "round(2 * {}) / 2"])
@pytest.mark.parametrize("spread", [0.2, 3])
def test_what_the_rows_cannot_tell_stays_in_doubt_whatever_the_variances(problem, spread, rounding):
    benchmark, rows = problem(
        h="normal(0, 1)",
        z=rounding.format("h"),
        a=f"{spread} * (z + normal(0, 1))",
        y=f"a / {spread} + z + {NORMAL}",
        keys={"hidden": ["h"]},
    )
    assert 0.15 < weight_after(benchmark, rows) < 0.85


def test_an_effect_of_the_outcome_is_not_adjusted_for(problem):
    benchmark, rows = problem(x=NORMAL, a=NORMAL, y=f"a + x + {NORMAL}", z=f"y + {NORMAL}")
    assert weight_after(benchmark, rows, action="y") > 0.9
