"""`cme-chain` over stages and rounds, against closed forms and an exact recursion."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.stats import norm

from auf_bench import load_task
from auf_bench.advice.saved.objects import decode, encode
from auf_bench.methods.chain import CmeChain
from auf_bench.methods.chain.staged import induction, values
from auf_bench.methods.chain.staged.policy import UNCHARTED
from auf_bench.numerics.evolution import steepest
from auf_bench.numerics.particles import systematic, tempered
from auf_bench.problem.feasible import Narrowing

WIDE = {"min": -4, "max": 4}


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    def fitted(keys, rows, nonlinear=False):
        path = tmp_path_factory.mktemp("staged") / "task.yaml"
        path.write_text(yaml.safe_dump(keys, sort_keys=False))
        task, rows = load_task(path), pd.DataFrame(rows)
        if task.rounds:
            rows = rows.assign(**{lag: rows[name].shift() for lag, name in task.lags.items()})[1:]
        return CmeChain(nonlinear=nonlinear).fit(task, rows, np.random.default_rng(0))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(induction, "_EPISODES", 400)
        yield fitted


def table(n=1, **columns):
    return pd.DataFrame(columns, index=range(n), dtype=float)


def within(half, deviation, offset=0.0):
    """P(|offset + N(0, deviation²)| <= half)."""
    return norm.cdf((half - offset) / deviation) - norm.cdf((-half - offset) / deviation)


# Alter or watch. Each mechanism is P(v = 1 | the values before it).
TRADER = {
    "V1": lambda v: 0.5,
    "V2": lambda v: 0.2 + 0.6 * v["V1"],
    "V3": lambda v: 0.2 + 0.6 * v["V2"],
    "V4": lambda v: 0.2 + 0.6 * v["V3"],
    "Y": lambda v: v["V4"] * (1 - v["V1"]) + (1 - v["V4"]) * 0.4,
}
DOCTOR = TRADER | {
    "V2": lambda v: 0.1,
    "V3": lambda v: v["V1"] * v["V2"] * 0.9,
    "V4": lambda v: 0.1,
}


def exact(mechanisms, were_set, seen):
    """The best chance after a history, times the probability of what it saw."""
    if len(known := were_set | seen) == 3:
        total = 0.0
        for v in (known | {"V1": v1, "Y": 1} for v1 in (0, 1)):
            chances = [(mechanisms[n](v), v[n]) for n in mechanisms if n not in were_set]
            total += np.prod([p if value else 1 - p for p, value in chances])
        return total
    name = f"V{len(known) + 2}"
    altered = max(exact(mechanisms, were_set | {name: a}, seen) for a in (0, 1))
    return max(altered, sum(exact(mechanisms, were_set, seen | {name: a}) for a in (0, 1)))


def binary_policy(fit, mechanisms, graph):
    rng, rows = np.random.default_rng(0), {}
    for name, chance in mechanisms.items():
        rows[name] = 1.0 * (rng.random(6000) < chance(rows))
    keys = {
        "graph": graph | {"Y": ["V1", "V4"]},
        "actions": {name: {"values": [0, 1]} for name in ("V2", "V3", "V4")},
        "stages": [
            {"alter": [["V2"]]},
            {"see": ["V2"], "alter": [["V3"]]},
            {"see": ["V3"], "alter": [["V4"]]},
        ],
        "goal": ["Y == 1"],
    }
    return fit(keys, rows, nonlinear=True)


def test_an_action_that_was_watched_is_evidence_and_one_that_was_set_is_not(fit):
    policy = binary_policy(fit, TRADER, {"V2": ["V1"], "V3": ["V2"], "V4": ["V3"]})
    first = policy.decide_stage(1, table(), table())
    assert first.actions["V2"].isna().all()
    assert first.estimate == pytest.approx(exact(TRADER, {}, {}), abs=0.02)
    levels, is_set = np.transpose(list(product((0, 1), (False, True))))
    done = table(4, V2=np.where(is_set, levels, np.nan))
    expected = [
        exact(TRADER, {"V2": v}, {}) if s else exact(TRADER, {}, {"V2": v}) / 0.5
        for v, s in zip(levels, is_set, strict=True)
    ]
    assert expected == pytest.approx([0.8, 0.5, 0.4, 0.5])
    second = policy.decide_stage(2, table(4, V2=levels), done)
    assert second.estimate == pytest.approx(expected, abs=0.03)


def test_an_action_with_no_path_to_the_goal_is_set_for_what_it_reveals(fit):
    policy = binary_policy(fit, DOCTOR, {"V3": ["V1", "V2"], "V2": [], "V4": []})
    first = policy.decide_stage(1, table(), table())
    assert first.actions["V2"].tolist() == [1]
    assert first.low < exact(DOCTOR, {}, {}) == pytest.approx(0.68) and first.high > 0.68
    assert first.no_action == pytest.approx(0.1 * 0.5 + 0.9 * 0.4, abs=0.02)
    assert policy.decide_stage(2, table(V2=1), table(V2=1)).actions["V3"].isna().all()
    last = policy.decide_stage(3, table(2, V2=1, V3=[0, 1]), table(2, V2=1, V3=np.nan))
    assert last.actions["V4"][0] == 1 and last.actions["V4"][1] != 1
    assert last.estimate[0] == pytest.approx(0.5 / 0.55, abs=0.03)


# E = Q + P + noise is read between the stages, and Y = P + D + noise. P is never seen.
READING = {
    "graph": {"Q": [], "E": ["Q", "P"], "D": ["P"], "Y": ["P", "D"]},
    "actions": {"Q": WIDE, "D": WIDE},
    "stages": [{"alter": [["Q"]]}, {"see": ["E"], "alter": [["D"]]}],
    "goal": ["-1 <= Y <= 1"],
}


def readings(seed=1, n=3000):
    q, p, e, d, y = np.random.default_rng(seed).standard_normal((5, n))
    return {"Q": q, "P": p, "E": q + p + e, "D": (d := p + 2 * d), "Y": p + d + 0.5 * y}


@pytest.fixture(scope="module")
def reader(fit):
    return fit(READING, readings())


def test_a_reading_is_weighed_as_in_the_gaussian_posterior(reader):
    found = reader.decide_stage(2, table(2, E=-1), table(2, Q=[1, np.nan]))
    # P | E, Q = 1 is N(-1, 1/2). With Q unknown, it is N(-1/3, 2/3).
    assert found.actions["D"].tolist() == pytest.approx([1, 1 / 3], abs=0.08)
    chances = within(1, np.sqrt(np.array([1 / 2, 2 / 3]) + 0.25))
    assert found.estimate == pytest.approx(chances, abs=0.015)
    assert (found.low < chances).all() and (chances < found.high).all()


def test_the_first_chance_counts_on_the_reading_to_come(reader):
    first = reader.decide_stage(1, table(), table())
    assert first.actions["Q"].notna().all()
    assert first.estimate == pytest.approx(0.7518, abs=0.015)
    assert first.no_action == pytest.approx(within(1, np.sqrt(4 + 4 + 0.25)), abs=0.015)
    waiting = reader.assess_stage(1, table(), table(), table(Q=np.nan))
    assert waiting.estimate == pytest.approx(within(1, np.sqrt(2 / 3 + 0.25)), abs=0.015)


def test_intervals_cover_the_true_chance_at_both_stages(fit, monkeypatch):
    monkeypatch.setattr(induction, "_EPISODES", 90)
    monkeypatch.setattr(values, "_ITERATIONS", 30)
    sums, covered, widths = np.sqrt(2) * norm.ppf((np.arange(20) + 0.5) / 20), [], []
    for seed in range(16):
        policy = fit(
            READING | {"actions": {"Q": {"min": 0, "max": 0}, "D": WIDE}}, readings(seed, 200)
        )
        first = policy.assess_stage(1, table(), table(), table(Q=0))
        last = policy.decide_stage(2, table(20, E=sums), table(20, Q=0))
        true = within(1, np.sqrt(0.75), sums / 2 + last.actions["D"].to_numpy())
        pairs = (first, true.mean()), (last, true)
        covered.append([np.mean((d.low <= p) & (p <= d.high)) for d, p in pairs])
        widths.append(first.high - first.low)
    assert np.mean(covered, axis=0).min() >= 0.75 and np.mean(widths) < 0.16


def test_a_decision_does_not_depend_on_its_batch(reader):
    rng = np.random.default_rng(2)
    seen, done = table(9, E=rng.normal(size=9)), table(9, Q=rng.choice([np.nan, 0, 1], 9))
    whole, part = (reader.decide_stage(2, seen[k:], done[k:]) for k in (0, 6))
    assert whole.actions["D"][6:].tolist() == part.actions["D"].tolist()
    assert whole.high[6:].tolist() == part.high.tolist()


class AtLeast:
    def __init__(self, low):
        self.low = low

    def narrowing(self, option, contexts):
        return Narrowing(low=self.low)

    def may_stay(self, contexts):
        return np.full(len(contexts), self.low < 0)


def test_a_promise_rests_only_on_later_actions_within_their_limit(reader):
    limits = [AtLeast(-2.0), AtLeast(0.5)]
    policy = reader.within(limits)
    means = np.sqrt(0.5) * norm.ppf((np.arange(1000) + 0.5) / 1000)
    expected = within(1, np.sqrt(0.75), means + np.maximum(-means, 0.5)).mean()
    first = policy.decide_stage(1, table(), table(), limits[0])
    assert expected < 0.65 and first.estimate == pytest.approx(expected, abs=0.02)
    assert policy.decide_stage(2, table(E=2), table(Q=0), limits[1]).actions["D"][0] == 0.5


def test_a_first_move_is_paid_for_only_if_it_earns_its_cost(fit):
    # Knowing Q lowers the mean square of Y from 2/3 + 1/4 to 1/2 + 1/4.
    for cost, is_set in ((0.08, True), (0.25, False)):
        actions = {"Q": WIDE | {"cost": cost}, "D": WIDE}
        keys = {k: v for k, v in READING.items() if k != "goal"}
        policy = fit(keys | {"actions": actions, "minimize": "Y**2"}, readings())
        first = policy.decide_stage(1, table(), table())
        assert first.actions["Q"].notna().all() == is_set
        assert first.cost == pytest.approx(cost * is_set)
        assert first.expected == pytest.approx(0.75 if is_set else 11 / 12, abs=0.05)


def lagged(goal, rounds=3):
    z, noise = np.random.default_rng(3).standard_normal((2, 2000)) * [[3], [1]]
    keys = {
        "graph": {"y": ["z", "prev(z)"]},
        "actions": {"z": {"min": -9, "max": 9}},
        "rounds": rounds,
        "goal": [goal],
    }
    return keys, {"z": z, "y": z + 0.5 * np.roll(z, 1) + noise}


@pytest.mark.parametrize("goal", ["0.6 <= y <= 1.4", "(y - 1)**2 <= 0.16"])
def test_over_rounds_only_the_last_noise_is_left_in_the_mean(fit, goal):
    policy, n, rng = fit(*lagged(goal)), 200, np.random.default_rng(4)
    seen, done, best = table(n, **{"z@0": rng.normal(0, 2, n)}), table(n), within(3 * 0.4, 1)
    for r in (1, 2, 3):
        found = policy.decide_stage(r, seen, done)
        assert found.estimate.mean() == pytest.approx(best, abs=0.025)
        done[f"z@{r}"] = found.actions[f"z@{r}"]
        seen[f"z@{r}"] = done[f"z@{r}"].fillna(pd.Series(rng.normal(0, 3, n)))
        noise = rng.normal(size=n) * (r < 3)
        seen[f"y@{r}"] = seen[f"z@{r}"] + 0.5 * seen[f"z@{r - 1}"] + noise
        if r == 1:
            astray = policy.decide_stage(2, seen[:2].assign(**{"y@1": [1.0, 90.0]}), done[:2])
            assert astray.notes == ["ok", UNCHARTED] and astray.estimate[1] < 0.2
    miss = seen[["y@1", "y@2", "y@3"]].sum(axis=1) - 3
    assert within(3 * 0.4, 1, miss).mean() > best - 0.015


def test_a_reading_stands_in_for_a_cause_that_the_table_lacks(fit):
    rows = readings()
    rows["D"], rows["Y"] = rows["D"] - rows["P"], rows["Y"] - rows.pop("P")
    policy = fit(READING | {"graph": {"Q": [], "E": ["Q"], "D": [], "Y": ["D"]}}, rows)
    found = policy.decide_stage(2, table(E=-1), table(Q=1))
    assert found.actions["D"][0] == pytest.approx(1, abs=0.1)
    assert found.estimate == pytest.approx(0.7518, abs=0.02)


def test_a_quantity_over_rounds_counts_what_an_action_leaves_to_the_next(fit):
    keys, rows = lagged(None)
    del keys["goal"]
    actions = {"z": {"min": 0, "max": 1, "cost": "1.25 * z"}}
    policy = fit(keys | {"actions": actions, "maximize": "y"}, rows)
    # z earns 1 now and 0.5 in the next round, so it pays in every round but the last.
    first = policy.decide_stage(1, table(**{"z@0": 0}), table())
    assert first.actions["z@1"][0] == pytest.approx(1, abs=0.01)
    assert [first.expected[0], first.cost[0]] == pytest.approx([1, 2.5 / 3], abs=0.06)
    done = table(**{"z@1": 1, "z@2": 1})
    last = policy.decide_stage(3, done.assign(**{"z@0": 0.0, "y@1": 4.0, "y@2": 1.5}), done)
    assert last.actions["z@3"][0] == 0 and last.expected == pytest.approx(2, abs=0.04)


def test_text_levels_baselines_and_a_saved_policy(fit):
    rng = np.random.default_rng(5)
    sick, test, drug, told = rng.random((4, 3000)) < 0.5
    result = np.where(np.where(test, sick, told), "bad", "fine")
    rows = {"sick": sick * 1.0, "test": np.where(test, "yes", "no"), "result": result}
    rows |= {"drug": drug * 1.0, "end": np.where(sick == drug, "well", "ill")}
    keys = {
        "graph": {"result": ["sick", "test"], "test": [], "drug": [], "end": ["sick", "drug"]},
        "categorical": ["result", "end"],
        "actions": {
            "test": {"values": ["no", "yes"], "baseline": "no"},
            "drug": {"values": [0, 1], "baseline": 0},
        },
        "stages": [{"alter": [["test"]]}, {"see": ["result"], "alter": [["drug"]]}],
        "goal": ['end == "well"'],
    }
    policy = decode(*encode(fit(keys, rows, nonlinear=True)))
    first = policy.decide_stage(1, table(), table())
    assert first.actions["test"].tolist() == ["yes"] and first.estimate > 0.95
    assert first.no_action == pytest.approx(0.5, abs=0.03)
    seen = pd.DataFrame({"result": ["bad", "fine", "bad", "odd"]})
    last = policy.decide_stage(2, seen, pd.DataFrame({"test": ["yes", "yes", None, "yes"]}))
    assert last.actions["drug"].fillna(0).tolist()[:2] == [1, 0]
    assert last.estimate[:3] == pytest.approx([1, 1, 0.5], abs=0.05)
    assert last.notes[3] == "this result is not in the history"
    assert policy.decide_stage(2, seen[:0], pd.DataFrame({"test": []})).actions.empty


def test_sharp_readings_give_the_gaussian_posterior():
    rng = np.random.default_rng(6)
    slopes, seen = rng.standard_normal((2, 3)) / 0.03, rng.standard_normal((5, 2, 1)) * 30
    scores = tempered(
        lambda rows, z: -((slopes @ z - seen[rows]) ** 2).sum(axis=1) / 2,
        rng.standard_normal((5, 3, 512)),
        rng,
    )
    precision = np.eye(3) + slopes.T @ slopes
    means = np.linalg.solve(precision, slopes.T @ seen)
    white = np.linalg.cholesky(precision).T @ (scores - means)
    assert np.abs(white.mean(axis=2)).max() < 0.25
    assert np.abs(white @ white.mT / 512 - np.eye(3)).max() < 0.35


def test_resampling_gives_each_particle_its_share_to_within_one():
    weights = np.random.default_rng(7).dirichlet(np.full(20, 0.3), 50)
    for picks, shares in zip(systematic(weights, 64), weights, strict=True):
        assert np.abs(np.bincount(picks, minlength=20) - 64 * shares).max() < 1


def test_steepest_ascent_reaches_a_corner_and_an_inner_peak():
    slopes, start = np.array([1, -1, 0.5, -0.3, 0.2, 2, -1]), np.full((1, 7), 0.4)
    assert steepest(lambda points: points @ slopes, start, 1)[0].tolist() == list(slopes > 0)
    peak = steepest(lambda points: -((points - 0.7) ** 2).sum(axis=2), start, 4)
    assert peak == pytest.approx(np.full((1, 7), 0.7), abs=0.01)
