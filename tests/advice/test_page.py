"""The page of a plan, and the statistics behind it."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import auf_bench
from auf_bench.advice.calibration import Calibration, cross_validate, observed_task
from auf_bench.advice.sensitivity import e_value, strongest_known
from auf_bench.tables.dataset import Dataset

CONFOUNDED = "actions: {a: {min: -2, max: 2}}\ngoal: y >= 0\nconfounders: [u]"


def page_text():
    return re.sub(r'"data:image/png[^"]*"', "PNG", Path("page.html").read_text(encoding="utf-8"))


def test_page_is_whole_and_keeps_user_text_as_text(recommend, task_of, history, new):
    tag = r"<script>$\x{$</script>"
    task_of(swap={"plus": f"'{tag}'", "income": f"'{tag}s'"})
    for name, frame in (("history.csv", history), ("new.csv", new)):
        frame.replace("plus", tag).rename(columns={"income": f"{tag}s"}).to_csv(name, index=False)
    assert recommend("--report", "page.html").status == 0
    page = page_text()
    assert "<script" not in page and "&lt;script&gt;" in page
    assert re.findall(r"(?:src|href)=(\S+)", page) == ["PNG"] * 4
    assert "unavailable" not in page
    plan = pd.read_csv("plan.csv")
    ratio = plan["p_success"].mean() / plan["p_no_action"].mean()
    assert f"<strong>{ratio + (ratio**2 - ratio) ** 0.5:.1f} times" in page


@pytest.mark.parametrize(
    ("method", "texts"),
    [
        ("cme-single", ["gives no probabilities", "was not adjusted for <code>stability"]),
        ("no-action", ["curves are unavailable: this method cannot judge actions"]),
    ],
)
def test_page_says_what_a_method_lacks(method, texts, recommend):
    assert recommend("--report", "page.html", method=method).status == 0
    assert all(text in page_text() for text in texts)


def test_calibration_holds_under_confounding(task_of):
    """Here a raises y, but goes with a low y: chances that ignore u would look badly off."""
    rng = np.random.default_rng(0)
    u, noise = rng.normal(size=1500), rng.normal(size=(2, 1500))
    a = u + 0.5 * noise[0]
    history = pd.DataFrame({"u": u, "a": a, "y": a - 2 * u + 0.5 * noise[1]})
    advisor = auf_bench.fit(task_of(CONFOUNDED), history, "care")
    fair, data = advisor.calibration, advisor.evidence.data
    assert fair.gap < 0.03 and fair.skill > 0.5 and not fair.is_off
    held = cross_validate(advisor.recipe.fit, advisor.task, data)
    unfair = Calibration(advisor.task, data.take(held.rows), held.predicted)
    assert unfair.gap > 0.2 and unfair.is_off


def test_action_that_waits_on_another_is_left_to_respond(task_of):
    task = task_of(
        "actions: {a: {min: 0, max: 1}, b: {min: 0, max: 1}}\ngoal: y >= 0\n"
        "graph: {a: [u], m: [a], b: [m], y: [u, m, b]}"
    )
    observed = observed_task(task)
    assert (observed.context, observed.allowed_sets) == (("u",), (("a",),))


@pytest.mark.parametrize("size", [1, 8])
def test_gap_by_luck_is_the_gap_of_right_chances(task_of, size):
    """Rows of a group are copies here, so their correlation is 1."""
    rng, task, groups = np.random.default_rng(0), task_of(CONFOUNDED), np.arange(800) // size
    chances, trials = rng.random(800)[groups], []
    for _ in range(40):
        rows = pd.DataFrame({"y": chances - rng.random(800)[groups]})
        trials.append(Calibration(task, Dataset(rows, np.ones(800), groups), chances, 1.0))
    assert np.mean([t.gap for t in trials]) == pytest.approx(trials[0].gap_by_luck, rel=0.15)
    assert np.mean([t.is_off for t in trials]) <= 0.05


@pytest.mark.parametrize("ratio", [1.2, 2, 3.9])
def test_e_value_is_the_strength_whose_bias_equals_the_ratio(ratio):
    strength = e_value(0.2 * ratio, 0.2)
    assert strength**2 / (2 * strength - 1) == pytest.approx(ratio)
    assert e_value(0.2, 0.2 * ratio) == 1


def test_strongest_known_variable(task_of):
    rows = pd.DataFrame({"u": [0.0] * 4 + [1.0] * 4, "v": list("abababab")})
    rows["y"] = [1.0, -1, -1, -1, -1, 1, 1, 1]
    assert strongest_known(task_of(CONFOUNDED), rows, ["v", "u"]) == ("u", 3)
