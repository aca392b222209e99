import numpy as np
import pytest
from scipy import integrate, special, stats

X1, X2 = 0.3, 0.8


def true_success(rate):
    """The two outcomes are independent given the sector's stability, which is integrated out."""

    def given(u):
        repayment = special.expit(2 * u**1.1 - 1.5 * rate + 0.2 * X2 + 0.4)
        both = special.ndtr((repayment - 0.6) / 0.05) * special.ndtr(
            (0.8 * rate + 0.5 * u - 0.3) / 0.05
        )
        return 6 * u * (1 - u) * both

    return integrate.quad(given, 0, 1)[0]


@pytest.fixture(scope="module")
def case(conduct):
    return conduct("bank-case", context={"X1": X1, "X2": X2}, seeds=3, n_train=600, draws=8000)


def select(rows, kind, choice):
    return rows[(rows["kind"] == kind) & (rows["choice"] == choice)]


def test_the_true_curve_matches_quadrature(case):
    curve = select(case[0], "curve", "truth").groupby("rate")["success"].mean()
    np.testing.assert_allclose(curve, [true_success(rate) for rate in curve.index], atol=0.012)


@pytest.mark.parametrize("choice", ["nested", "single", "oracle"])
def test_each_choice_is_scored_at_its_own_rate(case, choice):
    chosen = select(case[0], "choice", choice)
    expected = [true_success(rate) for rate in chosen["rate"]]
    np.testing.assert_allclose(chosen["success"], expected, atol=0.02)


@pytest.mark.parametrize("choice", ["nested", "single"])
def test_each_choice_is_the_peak_of_its_curve(case, choice):
    curves = select(case[0], "curve", choice)
    peaks = curves.loc[curves.groupby("seed")["estimate"].idxmax(), "rate"]
    np.testing.assert_allclose(select(case[0], "choice", choice)["rate"], peaks, atol=0.02)


def test_the_summary_gives_student_intervals_and_nested_wins(case):
    rows, summary, figures = case
    nested, single = (select(rows, "choice", name)["success"] for name in ("nested", "single"))
    low, high = stats.t.interval(0.95, 2, nested.mean(), stats.sem(nested))
    shown = summary.set_index("choice")["true success"]
    assert shown["nested"] == f"{nested.mean():.3f} ± {(high - low) / 2:.3f}"
    assert list(shown.index) == ["no action", "nested", "single", "oracle"]
    assert nested.mean() > single.mean()
    assert figures == ["bank-case.pdf", "bank-case.png"]


def test_with_nothing_adjusted_for_the_estimators_coincide(conduct):
    _, summary, _ = conduct("bank-case", seeds=1, n_train=100, draws=500, params={"adjust_for": []})
    table = summary.set_index("choice")
    assert list(table.loc["nested"]) == list(table.loc["single"])
    assert "±" not in table.loc["nested", "true success"]
