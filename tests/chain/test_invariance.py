"""The answer does not depend on units, offsets, names, order or the batch."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import yaml
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from auf_bench import load_task
from auf_bench.methods.chain import CmeChain

NUMBERS = ("x", "u", "a", "b", "y", "z")
NAMES = (*NUMBERS, "g")
SAME_NAMES = {name: name for name in NAMES}
SAME_UNITS = dict.fromkeys(NUMBERS, (1.0, 0.0))
quick = settings(
    max_examples=4, derandomize=True, deadline=None, database=None, phases=[Phase.generate]
)


@cache
def history():
    rng = np.random.default_rng(0)
    x, u, shock, *noise = rng.normal(size=(7, 330))
    g = rng.choice(["p", "q", "r"], 330)
    a, b = 0.5 * u + 0.3 * x + noise[0], 0.4 * u + noise[1]
    y = np.sin(a + 0.5 * x) - 0.3 * b**2 + 0.3 * u + 0.4 * (g == "q") + 0.3 * shock + 0.1 * noise[2]
    z = 0.5 * b + 0.2 * a + 0.3 * shock + 0.1 * noise[3]
    return pd.DataFrame({"x": x, "u": u, "a": a, "b": b, "y": y, "z": z, "g": g})


def fitted(units=SAME_UNITS, names=SAME_NAMES, order=NAMES):
    """The policy and the new rows, after each number v has become scale * v + offset."""

    def listed(*members):
        return [names[name] for name in order if name in members]

    def at(name, value):
        return units[name][0] * value + units[name][1]

    def plain(name):
        return f"(`{names[name]}` - {units[name][1]!r}) / {units[name][0]!r}"

    graph = {"a": listed("x", "u"), "b": listed("u"), "z": listed("a", "b")}
    graph["y"] = listed("x", "u", "a", "b", "g")
    spec = {
        "context": listed("x", "g"),
        "actions": {names[n]: {"min": at(n, -1.5), "max": at(n, 1.5)} for n in order if n in "ab"},
        "goal": [f"{plain('y')} >= 0.4", f"{plain('y')} - {plain('z')} <= 0.9"],
        "graph": {names[name]: graph[name] for name in order if name in graph},
    }
    with TemporaryDirectory() as folder:
        path = Path(folder, "task.yaml")
        path.write_text(yaml.safe_dump(spec, sort_keys=False), encoding="utf-8")
        task = load_task(path)
    rows = history().assign(**{n: at(n, history()[n]) for n in NUMBERS})
    rows = rows.assign(g=rows["g"].map(lambda level: level + names["g"]))
    rows = rows[list(order)].rename(columns=names)
    policy = CmeChain().fit(task, rows[:300], np.random.default_rng(1))
    return policy, rows[300:].reset_index(drop=True)


def answer(decisions, units=SAME_UNITS, names=SAME_NAMES):
    actions = [(decisions.actions[names[n]] - units[n][1]) / units[n][0] for n in "ab"]
    chances = [decisions.estimate, decisions.low, decisions.high, decisions.no_action]
    return np.column_stack([*actions, *chances])


@cache
def reference():
    policy, new = fitted()
    result = answer(policy.decide(new))
    assert np.isfinite(result).all() and np.ptp(result[:, :2], axis=0).min() > 0.1
    return policy, new, result


scale_and_offset = st.tuples(st.floats(-6, 6), st.floats(-1000, 1000)).map(
    lambda drawn: (10 ** drawn[0], 10 ** drawn[0] * drawn[1])
)


@quick
@given(st.fixed_dictionaries(dict.fromkeys(NUMBERS, scale_and_offset)))
def test_units_and_offsets(units):
    policy, new = fitted(units=units)
    np.testing.assert_allclose(answer(policy.decide(new), units), reference()[2], atol=1e-5)


@quick
@given(st.permutations(NAMES), st.permutations(["yield", "a b", "é", "2", "x", "Y", "_0"]))
def test_names_and_order(order, labels):
    names = dict(zip(NAMES, labels, strict=True))
    policy, new = fitted(names=names, order=order)
    np.testing.assert_allclose(answer(policy.decide(new), names=names), reference()[2], atol=1e-9)


@quick
@given(st.lists(st.integers(0, 29), min_size=1, max_size=40))
def test_the_rest_of_the_batch(rows):
    policy, new, expected = reference()
    np.testing.assert_allclose(answer(policy.decide(new.iloc[rows])), expected[rows], atol=1e-9)


def test_honest_equal_rows_all_count():
    """Many customers buy the same 60 products, so most rows have an exact twin."""
    rng = np.random.default_rng(0)
    traits = rng.normal(size=(60, 3))[rng.integers(60, size=5000)]
    rows = pd.DataFrame(traits, columns=["p", "q", "r"]).assign(a=1.0 * rng.integers(2, size=5000))
    rows["y"] = 1.0 * (rng.random(5000) < 0.1 + 0.1 * rows["a"])
    spec = {"context": ["p", "q", "r"], "actions": {"a": {"values": [0, 1]}}, "goal": ["y == 1"]}
    with TemporaryDirectory() as folder:
        (path := Path(folder, "task.yaml")).write_text(yaml.safe_dump(spec | {"confounders": []}))
        decisions = CmeChain().fit(load_task(path), rows, rng).decide(rows[["p", "q", "r"]][:20])
    assert abs(decisions.estimate.mean() - 0.2) < 0.03
