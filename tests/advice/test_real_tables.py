"""Real measurements, which the repository does not carry."""

import numpy as np
import pandas as pd
import pytest

import auf_bench
from auf_bench import InputError
from auf_bench.tables.cells import Reading
from auf_bench.tables.reader import read_rows

LIGHT = """
context: [blue]
actions: {red: {min: 0, max: 85}}
goal: [8000 <= ir_1 <= 12000]
confounders: [green]
"""


def true_success(untouched, blue):
    """Success at each red from 0 to 85. Nearby rows are moved there along the fitted slopes."""
    inputs = untouched[["red", "green", "blue"]].assign(one=1)
    per_red, _, per_blue, _ = np.linalg.lstsq(inputs, untouched["ir_1"])[0]
    near = untouched[abs(untouched["blue"] - blue) <= 10]
    to_red = np.arange(86)[:, None] - near["red"].to_numpy()
    light = (near["ir_1"] + per_blue * (blue - near["blue"])).to_numpy() + per_red * to_red
    return np.average((light >= 8000) & (light <= 12000), axis=1, weights=abs(to_red) <= 20)


def test_light_tunnel_with_a_confounded_history(real_table, task_of):
    """The inputs were randomised. Keeping rows whose red follows green confounds the two."""
    rows, rng = pd.read_csv(real_table("light_tunnel.csv")), np.random.default_rng(0)
    pool, untouched = rows[:3000], rows[3000:]
    history = pool[rng.random(3000) < np.exp(-(((pool["red"] - pool["green"]) / 16) ** 2) / 2)]
    assert history["red"].corr(history["green"]) > 0.7
    new = pd.DataFrame({"blue": range(5, 85, 5)})
    plan = auf_bench.fit(task_of(LIGHT), history).recommend(new)
    curves = [true_success(untouched, blue) for blue in new["blue"]]
    truth = np.array([np.interp(a, range(86), c) for a, c in zip(plan["red"], curves, strict=True)])
    regret = np.mean(np.max(curves, axis=1) - truth)
    gap = np.mean(abs(plan["p_success"].to_numpy() - truth))
    print(f"{len(history)} rows: success {truth.mean():.3f}, regret {regret:.3f}, gap {gap:.3f}")
    assert regret <= 0.04
    assert gap <= 0.08


def test_concrete_gets_more_cement_and_less_water(real_table, task_of):
    task = task_of(
        "context: [age]\nactions: {cement: {min: 150, max: 400}, water: {min: 140, max: 220}}\n"
        "goal: strength >= 40\nconfounders: [slag, ash, superplastic]"
    )
    history = pd.read_csv(real_table("concrete.csv"))
    plan = auf_bench.fit(task, history, "cme").recommend(pd.DataFrame({"age": [28, 3650]}))
    assert plan["cement"][0] > history["cement"].median()
    assert plan["water"][0] < history["water"].median()
    assert plan["support"][1].startswith("age is far outside the history")


def test_raw_nhanes_codes_are_caught(real_table, task_of):
    task = task_of(
        "context: [RIDAGEYR, cycle]\nactions: {PAD680: {min: 120, max: 600}}\n"
        "goal: LBXGH < 5.7\nconfounders: [BMXBMI]"
    )
    path = real_table("nhanes_2011_2018.csv")
    with pytest.raises(InputError, match="PAD680=7777"):
        read_rows(path, task)
    rows = read_rows(path, task, reading=Reading(missing=("PAD680=7777", "PAD680=9999")))
    expected = pd.read_csv(path)[list(task.variables)].dropna().query("PAD680 < 7777")
    assert rows.frame.equals(expected.reset_index(drop=True).astype(rows.frame.dtypes))
