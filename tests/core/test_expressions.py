"""Expressions: their values, their draws, and what they may not do."""

import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from auf_bench.errors import InputError
from auf_bench.problem.expressions import Expression
from auf_bench.problem.syntax import MAX_DEPTH


def value(text, **values):
    return Expression.parse(text)({name: np.asarray(v) for name, v in values.items()})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-x**2 + 2**-1", -8.5),
        ("2**x**2 / 4 // 10 % 5", 2),
        ("(x > 1) + (x > 2) - (x != 3)", 2),
        ("1 < x <= 3 and not x == 2 or 0", 1),
        ("where(x > 5, 1, minimum(x, maximum(0, 2)))", 2),
        ("sigmoid(x) + tanh(x)", 1 / (1 + math.exp(-3)) + math.tanh(3)),
        ("sqrt(abs(-x)) * log(x) - sin(x) * cos(0)", 3**0.5 * math.log(3) - math.sin(3)),
        ("floor(2.7) + round(2.7) + exp(0)", 6),
        ("1_000 × .5e-1 − x", 47),
        ("9**9**9**9", math.inf),
    ],
)
def test_values(text, expected):
    assert value(text, x=3.0) == pytest.approx(expected)


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').getcwd()",
        "open('made', 'w')",
        "eval('1')",
        "x.__class__",
        "x[0]",
        "(lambda: 1)()",
        "[i for i in x]",
        "(y := 1)",
        "f'{x}'",
        "sin(x=1)",
        "sin(*x)",
        "sin(1)(2)",
        "x if x else 1",
        "x; x",
        "1 << 99999999999",
        "'a' * 9**12",
        "[1] * 9**12",
        "x\0",
        "",
        "(" * 3000 + "1" + ")" * 3000,
        "-" * 9000 + "1",
        "1+" * 4000 + "1",
        "1" * 10_001,
        "0 < (" * 40 + "x" + ") < 1" * 40,
        "0 < normal() < 1",
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_code_and_unbounded_work_are_refused(text):
    with pytest.raises(InputError):
        Expression.parse(text).texts({"x": None})


def test_the_deepest_expression_can_be_evaluated_and_sent_to_a_worker():
    expression = Expression.parse("+".join(["x"] * MAX_DEPTH))
    assert expression.texts({"x": None}) is None
    assert pickle.loads(pickle.dumps(expression))({"x": np.array(1.0)}) == MAX_DEPTH


PIECES = [*"x12()[],+-*/%<>.'`= ", "**", "==", "'a'", " and ", "not ", "where(", "choice(", "beta("]


@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join))
def test_any_text_gives_a_value_or_a_message(text):
    try:
        expression = Expression.parse(text)
        expression.texts(dict.fromkeys(expression.parents))
        noise = np.full((expression.noise_size, 2), 0.3)
        result = expression(dict.fromkeys(expression.parents, np.ones(2)), noise)
    except InputError:
        return
    assert result.dtype.kind in "fU"


@pytest.mark.parametrize(
    ("text", "law"),
    [
        ("normal()", stats.norm()),
        ("normal(1, 3)", stats.norm(1, 3)),
        ("uniform(-1, 3)", stats.uniform(-1, 4)),
        ("beta(2, 5)", stats.beta(2, 5)),
        ("gamma(3, 0.3)", stats.gamma(3, scale=0.3)),
        ("exponential(4)", stats.expon(scale=4)),
        ("lognormal(1, 0.5)", stats.lognorm(0.5, scale=math.e)),
        ("normal(0, 3) - normal(0, 4)", stats.norm(0, 5)),
    ],
)
def test_continuous_draws_follow_scipy(text, law):
    expression = Expression.parse(text)
    draws = expression({}, np.random.default_rng(0).random((expression.noise_size, 20_000)))
    assert stats.kstest(draws, law.cdf).statistic < 0.015


def test_discrete_draws_have_their_probabilities():
    even = (np.arange(1000)[None] + 0.5) / 1000
    assert Expression.parse("bernoulli(0.3)")({}, even).mean() == 0.3
    levels = Expression.parse('choice(["a", "long", "c"], [0.2, p, 0.8 - p])')({"p": 0.5}, even)
    assert [(levels == level).sum() for level in ("a", "long", "c")] == [200, 500, 300]
    assert Expression.parse("choice([1, 2, 3, 6])")({}, even).mean() == 3
