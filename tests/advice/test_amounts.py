"""Costs, quantities and conditions whose units are mixed up, or that have no value."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import auf_bench
from auf_bench.advice.checks import check_history
from auf_bench.advice.reasons.judge import Judge
from auf_bench.errors import InputError
from auf_bench.tables.reader import read_rows

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
CLEAN = pd.DataFrame(
    np.random.default_rng(0).integers([0, 5, 10, 20, 1], [31, 25, 40, 60, 9], (200, 5)) * 1.0,
    columns=["discount", "usual", "margin", "units", "size"],
)
SHARES = ["discount", "usual", "margin"]


def task(action, keys):
    roles = "context: [usual, size]\nconfounders: []\n"
    Path("t.yaml").write_text(f"{roles}actions: {{discount: {{min: 0, {action}}}}}\n{keys}")
    return auf_bench.load_task("t.yaml")


def read(tmp_path, action, keys):
    CLEAN.assign(**CLEAN[SHARES].map("{:.0f}%".format)).to_csv("h.csv", index=False)
    return read_rows(tmp_path / "h.csv", task(action, keys)).frame


@pytest.mark.parametrize(
    ("action", "keys", "fractions"),
    [
        ("max: 0.3, baseline: usual", "goal: units > 30", ["discount", "usual"]),
        ("max: 0.3, cost: abs(discount - usual)", "goal: units > 30", ["discount", "usual"]),
        ("max: 0.3", "goal: units > 30\nconstraints: [discount <= usual]", ["discount", "usual"]),
        ("max: 30", "goal: margin >= 0.25 or units > 50", ["margin"]),
        ("max: 30", "goal: margin >= 25 or units > 50", []),
        ("max: 30", "goal: margin * units >= 8", ["margin"]),
        ("max: 30", "maximize: units + 9 * (margin >= 0.25)", ["margin"]),
        ("max: 30", "maximize: (1 - usual) * units", ["usual"]),
        ("max: 30", "maximize: margin", []),
        ("max: 30", "goal: units > 30\nconstraints: [discount <= usual + 1]", []),
    ],
)
def test_every_expression_says_what_a_percentage_is(tmp_path, action, keys, fractions):
    found = read(tmp_path, action, keys)
    expected = CLEAN.assign(**CLEAN[fractions] / 100)
    pd.testing.assert_frame_equal(found, expected[found.columns])


@pytest.mark.parametrize(
    ("action", "keys", "message"),
    [
        ("max: 0.3", "maximize: margin * units", "in margin could be 12 or 0.12"),
        ("max: 30, cost: usual * size", "goal: units > 30", "in usual could be 12 or 0.12"),
        ("max: 30", "maximize: (1 - discount) * units", "as 12 in one place"),
        ("max: 30", "goal: units > 30\nconstraints: [discount <= 0.2]", "as 12 in one place"),
    ],
)
def test_a_percentage_that_could_be_either_is_refused(tmp_path, action, keys, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, action, keys)


@pytest.mark.parametrize(
    ("action", "keys", "message"),
    [
        ("max: 30", "goal: margin >= 0.25 or units > 50", "like a percentage"),
        ("max: 30", "goal: units > 30\nconstraints: [discount <= 0.2]", "like a percentage"),
        ("max: 30", "maximize: size * (1 - discount) * units", "Write 1 - discount / 100"),
        ("max: 30, cost: log(discount)", "maximize: units", "cost: .* is not a finite number"),
    ],
)
def test_plain_numbers_that_do_not_fit_an_expression_are_refused(action, keys, message):
    with pytest.raises(InputError, match=message):
        check_history(task(action, keys), CLEAN)


def test_a_condition_that_always_holds_is_pointed_out():
    [note] = check_history(task("max: 30", "goal: margin * units >= 8"), CLEAN)
    assert note.startswith("every row of the history meets 'margin * units >= 8'")


def test_a_row_without_a_cost_or_a_quantity_is_not_served_and_spoils_no_budget():
    stated = task("max: 30, baseline: 0, cost: discount / size", "maximize: units / (usual - 4)")
    new = pd.DataFrame({"usual": [10, 4, 10], "size": [0, 3, 3]})
    plan = auf_bench.fit(stated, CLEAN).recommend(new, 5, 1, False)
    assert plan["support"][0] == "discount / size is undefined in this context"
    assert plan["support"][1] == "units / (usual - 4) is undefined in this context"
    assert plan["cost"].isna().tolist() == [True, True, False]


def test_a_confounder_in_the_quantity_is_not_to_be_dropped(tmp_path):
    (tmp_path / "t.yaml").write_text(
        "actions: {a: {min: 0, max: 1}}\nconfounders: [u]\nmaximize: y * u"
    )
    with pytest.raises(InputError, match="move it to `context`"):
        auf_bench.load_task("t.yaml")


def test_the_mean_of_a_yes_or_no_stays_between_0_and_1():
    history = CLEAN.assign(sold=1 * (CLEAN["discount"] + CLEAN["units"] / 4 > 24))
    advisor = auf_bench.fit(task("max: 30", "maximize: sold"), history)
    found = advisor.predict(CLEAN[:40]).filter(like="expected").to_numpy()
    assert 0 <= found.min() < 0.05
    assert 0.95 < found.max() <= 1


def test_of_two_readings_of_a_loss_the_reasons_go_by_the_higher():
    history = CLEAN.assign(units=CLEAN["units"].mask(CLEAN.index % 4 == 0))
    advisor = auf_bench.fit(task("max: 30", "minimize: units"), history)
    found = Judge(advisor).worth(CLEAN[["usual", "size"]], CLEAN[["discount"]])
    assert found.expected.mean() == pytest.approx(history["units"].mean(), abs=2)


def test_the_best_single_action_is_named_as_it_is_given():
    history = CLEAN.assign(units=CLEAN["units"] / 9 - (CLEAN["discount"] - 17) ** 2 / 9)
    stated = task("max: 30, step: 10", "goal: units > 0")
    found = auf_bench.evaluate(stated, history.assign(discount=history["discount"] + 0.5))
    assert set(found.single_actions) <= {f"discount = {value}" for value in (0, 10, 20, 30)}


def test_a_plan_without_a_cost_in_some_row_gets_no_evaluation():
    plan = pd.DataFrame({"discount": [-1] + [15] * 199})
    with pytest.raises(InputError, match="not a finite number in 1 of the rows"):
        auf_bench.evaluate(task("max: 30, cost: sqrt(discount)", "maximize: units"), CLEAN, plan)
