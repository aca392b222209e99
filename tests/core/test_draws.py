"""The draws that are inverted by our own formulas, against SciPy's quantiles."""

import numpy as np
import pytest
from scipy import stats

from auf_bench.problem.expressions import Expression

U = np.r_[np.random.default_rng(0).random(2000), 1e-9, 1 - 1e-9]


@pytest.mark.parametrize(
    ("text", "law"),
    [
        *((f"poisson({mean})", stats.poisson(mean)) for mean in (0.01, 3, 1e6)),
        *(
            (f"binomial({n}, {p})", stats.binom(n, p))
            for n, p in ((1, 0.3), (40, 0.97), (10**6, 0.5))
        ),
        ("laplace(1, 2)", stats.laplace(1, 2)),
        ("student_t(3)", stats.t(3)),
        ("truncated_normal(1, 2, 0, 2.5)", stats.truncnorm(-0.5, 0.75, 1, 2)),
        ("truncated_normal(0, 1, 40, 50)", stats.truncnorm(40, 50)),
    ],
)
def test_a_draw_is_the_quantile_of_its_uniform(text, law):
    np.testing.assert_allclose(Expression.parse(text)({}, U[None]), law.ppf(U), 1e-6, 1e-9)


@pytest.mark.parametrize(
    "text",
    [
        "poisson(-1)",
        "binomial(2.5, 0.5)",
        "binomial(2, 1.5)",
        "truncated_normal(0, 1, 2, 1)",
        "student_t(0)",
    ],
)
def test_an_impossible_parameter_gives_no_number(text):
    assert np.isnan(Expression.parse(text)({}, U[None])).all()


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("poisson(0)", 0),
        ("binomial(5, 1) + binomial(0, 0.5) + binomial(5, 0)", 5),
        ("minimum(3, 2, 1, 4) + maximum(1, 2, 7)", 8),
        ("sign(-3) * clip(5, 0, 2)", -2),
    ],
)
def test_what_is_certain(text, value):
    assert (Expression.parse(text)({}, np.stack([U] * 3)) == value).all()
