"""The search within steps and constraints, on objectives that are known exactly."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import LinearConstraint, minimize

from auf_bench import InputError
from auf_bench.decide.search import SimulatedScorer, search
from auf_bench.decide.selection import select
from auf_bench.numerics.evolution import Effort
from auf_bench.problem.constraints.conflicts import dead_ends
from auf_bench.problem.feasible import FeasibleSet
from auf_bench.problem.objective import Means

CONTEXTS = pd.DataFrame({"x": [0.1, 0.7, 1.3]})
TENTHS = "min: 0, max: 10, step: 0.1"


@dataclass
class Nearness(SimulatedScorer):
    target: np.ndarray
    draws = (1, 1, 1, 1)

    def effort(self, k):
        return Effort(min(64 * k, 256), 3, min(3 * k, 14), min(3 * k, 12)), np.random.default_rng(0)

    def means(self, option, draws, rows, free):
        return Means(-((np.stack(list(free.values()), axis=-1) - self.target) ** 2).sum(axis=-1))


def nearest(task, target, contexts=CONTEXTS):
    found = search(Nearness(np.array(target)), FeasibleSet(task, contexts, task.options))
    return select(found, -np.inf).actions


def as_written(value):
    return Fraction(repr(float(value)))


# Python's reading of the same text, on exact fractions, is the judge.
RULES = (
    "a + b + c == 10 + x",
    "a + b + c <= 7",
    "a - b < x",
    "10 * a > 3 * c + 1",
    "5 * a / (b + 1) <= 3",
    "a == 0 or a >= 4",
    "c in [1, 3, 8]",
    "not (b > 2 and c > 2)",
    "(a > 1) + (b > 1) + (c > 1) <= 2",
    "a * b <= 6",
    "a != b",
    "b <= 3 + 4 * (plan == 'plus')",
    "plan == 'basic' or c >= 2 * x",
    "a + b - c == 0",
)


@pytest.mark.parametrize("seed", [*range(18), 72, 122])
def test_an_allowed_point_meets_everything_as_it_is_written(constrained, seed):
    rng = np.random.default_rng(seed)
    rules = [str(rule) for rule in rng.choice(RULES, rng.integers(1, 4), replace=False)]
    steps = dict(zip("abc", rng.choice(["", "0.1", "0.25", "1"], 3), strict=True))
    lows = {"a": "0", "b": rng.choice(["0", "x", "3 * x"]), "c": "0"}
    actions = {n: f"min: {lows[n]}, max: 10" + f", step: {s}" * bool(s) for n, s in steps.items()}
    task = constrained(actions | {"plan": "values: [basic, plus]"}, *rules)
    allowed = 0
    for option in task.options:
        domain = FeasibleSet(task, CONTEXTS, ()).domain(option)
        points, is_allowed = domain.restriction(np.arange(3), rng.uniform(0, 10, (3, 30, 3)))
        for row, place in np.argwhere(is_allowed):
            values = dict(zip("abc", map(as_written, points[row, place]), strict=True))
            values |= {"x": as_written(CONTEXTS["x"][row]), **option.fixed}
            assert all(eval(rule, {}, values) for rule in rules), values
            for name, step in steps.items():
                above = values[name] - eval(lows[name], {}, values)
                is_exact = step or any(name in rule.parents for rule in task.constraints)
                assert above >= (0 if is_exact else -1e-15) and values[name] <= 10
                assert not step or above % Fraction(step) == 0, values
        allowed += is_allowed.sum()
    assert allowed or dead_ends(task, CONTEXTS)


@pytest.mark.parametrize("k", [1, 2, 3, 5, 8])
def test_the_optimum_in_a_thin_polytope_is_scipys(constrained, k):
    rng, names = np.random.default_rng(k), "abcdefgh"[:k]
    weights, inner = rng.uniform(-1, 2, (3, k)).round(1), rng.uniform(2, 8, k)
    sums = [" + ".join(f"{w} * {n}" for w, n in zip(row, names, strict=True)) for row in weights]
    at, target = (weights @ inner).round(3), rng.uniform(-3, 13, k)
    rules = [f"{at[0] - 0.01} <= {sums[0]} <= {at[0] + 0.01}", f"{sums[1]} <= {at[1] + 0.5}"]
    ends = [(at[0] - 0.01, at[0] + 0.01), (-np.inf, at[1] + 0.5)]
    if k > 2:
        rules, ends = [*rules, f"{sums[2]} == {at[2]}"], [*ends, (at[2], at[2])]
    sides = [LinearConstraint(row, *end) for row, end in zip(weights, ends, strict=False)]
    best = minimize(
        lambda p: ((p - target) ** 2).sum(), inner, bounds=[(0, 10)] * k, constraints=sides
    )
    found = nearest(constrained(names, *rules), target, CONTEXTS[:1]).to_numpy()[0]
    assert ((found - target) ** 2).sum() == pytest.approx(best.fun, rel=0.005)


@pytest.mark.parametrize(
    "rule", ["37 * a + 101 * b + 500 * c == 562", "a * b * c <= 24", "3 * a + 5 * b + 7 * c <= 31"]
)
def test_the_optimum_on_whole_steps_is_that_of_brute_force(constrained, rule):
    task, target = (
        constrained(dict.fromkeys("abc", "min: 0, max: 10, step: 1"), rule),
        (6.2, 4.9, 3),
    )
    allowed = [
        p for p in product(range(11), repeat=3) if eval(rule, dict(zip("abc", p, strict=True)))
    ]
    best = min(allowed, key=lambda p: np.square(np.subtract(p, target)).sum())
    assert tuple(nearest(task, target).iloc[0]) == best


@pytest.mark.parametrize(
    ("actions", "rules", "target", "best"),
    [
        ({"a": TENTHS}, ["a < 0.4"], [9], [0.3]),
        ({"a": TENTHS}, ["a <= 0.1 + 0.2"], [9], [0.3]),
        ({"a": "min: 3 * x, max: 1, step: 0.3"}, [], [9], [0.9]),
        ("ab", ["a * b == 0"], [3, 11], [0, 10]),
        ("a", ["log(a) <= -4"], [10], [0.01831]),
        ("abcd", ["(a > 0) + (b > 0) + (c > 0) + (d > 0) <= 2"], [10, 1, 10, 2], [10, 0, 10, 0]),
        (
            {"a": "min: 0, max: 10", "b": TENTHS},
            ["3 * a + b == 1", "b == 0.9"],
            [5, 5],
            [1 / 30, 0.9],
        ),
    ],
)
def test_optima_that_can_be_worked_out_by_hand(constrained, actions, rules, target, best):
    found = nearest(constrained(actions, *rules), target, CONTEXTS[:1]).iloc[0].tolist()
    assert found == (pytest.approx(best, rel=1e-9) if "b == 0.9" in rules else best)


def test_a_row_does_not_depend_on_its_batch(constrained):
    task = constrained("abc", "a + b + c == 10 + x", "a / b <= x")
    alone = nearest(task, [5, 5, 5], CONTEXTS[1:2]).iloc[0]
    assert alone.tolist() == nearest(task, [5, 5, 5]).iloc[1].tolist()


@pytest.mark.parametrize(
    ("actions", "rules", "message"),
    [
        ("ab", ["a <= x", "a + b >= 21"], r"yaml:9: .* bounds meets the constraint a \+ b >= 21\."),
        ("abc", ["a > b", "c <= 9", "b > c", "c > a"], r"together: a > b; b > c; c > a\. Loosen"),
        ("ab", ["a >= b", "b >= 6", "a <= 5", "a > 5"], r"together: a <= 5; a > 5\."),
        ({"a": TENTHS}, ["0.31 < a < 0.39"], "bounds and steps meets the constraint 0.31"),
        ({"p": "values: [u, v]"}, ["p != 'u'", "p != 'v'"], "together: p != 'u'; p != 'v'"),
        ({"p": "values: [basic, plus]"}, ["p != 'plsu'"], "Did you mean 'plus'"),
        ({"p": "values: [basic, plus]"}, ["p + x <= 1"], "needs a number, got text"),
        (
            "abcdefgh",
            [*(f"{n} <= 9" for n in "abcdefgh"), "a > b", "b > c", "c > d", "d > a"],
            r"together: a > b; b > c; c > d; d > a\.",
        ),
    ],
)
def test_what_nothing_meets_is_named_on_loading(constrained, actions, rules, message):
    with pytest.raises(InputError, match=message):
        constrained(actions, *rules)


@pytest.mark.parametrize(
    ("entry", "rules", "may_stay"),
    [
        ("min: 0, max: 10", [], [True] * 3),
        ("min: 0, max: 10", ["a <= 10"], [False] * 3),
        ("min: 0, max: 10, cost: a", [], [False] * 3),
        ("min: 0, max: 10, baseline: 1", ["a >= x"], [True, True, False]),
        ("min: 0.5, max: 10, baseline: x", [], [False, True, True]),
        ("min: 0.1, max: 10, step: 0.4, baseline: x", [], [True, False, True]),
    ],
)
def test_doing_nothing_is_offered_only_where_it_is_a_plan(constrained, entry, rules, may_stay):
    task = constrained({"a": entry}, *rules)
    assert FeasibleSet(task, CONTEXTS, task.options).may_stay.tolist() == may_stay
