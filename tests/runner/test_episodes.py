"""Staged benchmarks: what a policy is shown, how episodes are scored, and their parameters."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from auf_bench import Decisions, InputError, load_benchmark
from auf_bench.experiments.reports.published import verdicts
from auf_bench.experiments.reports.summary import Summary
from auf_bench.experiments.runner.scenario import Scenario
from auf_bench.methods.no_action import Passive

# u is never seen, and m reveals it: b = a - m cancels it exactly.
TWO = """\
parameters: {noise: 0.5}
variables:
  x: normal()
  u: normal()
  a: x + normal()
  m: a + u
  b: normal()
  y: u + b + normal(0, noise)
actions: {a: {min: -1, max: 1}, b: {min: -9, max: 9}}
stages: [{see: [x], alter: [[a]]}, {see: [m], alter: [[b]]}]
goal: [-0.5 <= y <= 0.5]
"""
LAGGED = """\
parameters: {horizon: 3}
variables:
  x: 0.5 * prev(x) + normal()
  z: normal()
  y: x + z + 0.5 * prev(y) + normal()
context: [x]
actions: {z: {min: -9, max: 9}}
rounds: horizon
goal: [y >= 0]
"""
PLUGINS = """\
import numpy as np, pandas as pd
from auf_bench import Decisions

class Cancels:
    honours = ["stages"]
    def __init__(self, second=None):
        self.second = second
    def fit(self, task, rows, rng):
        return self
    def decide_stage(self, stage, seen, done):
        actions = {"a": np.ones(len(seen))} if stage == 1 else {"b": self.second or done.a - seen.m}
        chance = np.full(len(seen), 0.6827)
        return Decisions(pd.DataFrame(actions, seen.index), chance, low=chance, high=chance)

class Plain:
    honours = ["any-goal"]
    def fit(self, task, rows, rng):
        assert not task.is_staged
        self.task = task
        return self
    def decide(self, contexts):
        assert list(contexts) == list(self.task.context)
        return pd.DataFrame(0.0, contexts.index, list(self.task.actions))
"""


@pytest.fixture
def scenario(tmp_path):
    def make(text, contexts=20, draws=500, **params):
        (tmp_path / "b.yaml").write_text(text)
        return Scenario(load_benchmark(tmp_path / "b.yaml", params), 0, contexts, draws)

    return make


class Spy:
    """Sets every action to one value, keeps what it is shown, and then spoils it."""

    def __init__(self, scenario, value=0.0):
        self.task, self.value, self.calls = scenario.benchmark.task.unrolled, value, []
        self.played = scenario.episodes.play(self, trusted=False)

    def decide_stage(self, stage, seen, done):
        self.calls.append((seen.copy(), done.copy()))
        seen.loc[:, :], done.loc[:, :] = 1e6, 1e6
        return Decisions(pd.DataFrame(self.value, seen.index, list(self.task.at(stage).actions)))


def test_a_policy_is_shown_nothing_before_its_stage(scenario):
    calls = [(set(seen), set(done), len(seen)) for seen, done in Spy(scenario(TWO)).calls]
    assert calls == [({"x"}, set(), 20), ({"x", "m"}, {"a"}, 10_000)]
    first, second, _ = ({*seen, *done} for seen, done in Spy(scenario(LAGGED)).calls)
    assert first == {"x@0", "y@0", "x@1"}
    assert second == first | {"z@1", "y@1", "x@2"}


@pytest.mark.parametrize(("text", "future"), [(TWO, ["b", "y"]), (LAGGED, ["z@3", "y@3"])])
def test_what_is_shown_does_not_depend_on_the_noise_to_come(scenario, text, future):
    before = Spy(same := scenario(text))
    for name in future:
        same.episodes.noise[name][:] = 0.99
    after = Spy(same)
    for (seen, _), (again, _) in zip(before.calls, after.calls, strict=True):
        pd.testing.assert_frame_equal(seen, again)
    assert before.played.means.chance.mean() != after.played.means.chance.mean()


def test_an_episode_keeps_its_noise_whatever_is_done(scenario):
    low, high = (Spy(scenario(TWO), value).calls[1][0] for value in (0.0, 1.0))
    np.testing.assert_allclose(high["m"] - low["m"], 1)


def test_settings_share_their_random_numbers_but_not_their_cells(scenario):
    quiet, loud = scenario(TWO, noise=0.1), scenario(TWO, noise=2)
    assert quiet.benchmark.digest != loud.benchmark.digest
    left = [rows["y"] - rows["u"] - rows["b"] for rows in (quiet.rows(50), loud.rows(50))]
    np.testing.assert_allclose(20 * left[0], left[1])
    short, long = (Spy(scenario(LAGGED, horizon=horizon)) for horizon in (2, 4))
    pd.testing.assert_frame_equal(short.calls[1][0], long.calls[1][0])


def test_a_baseline_changes_the_digest_and_not_the_stream(scenario):
    plain, zero, one = (
        scenario(TWO.replace("max: 9", f"max: 9{more}")).benchmark
        for more in ("", ", baseline: 0", ", baseline: 1")
    )
    assert len({plain.digest, zero.digest, one.digest}) == 3
    assert plain.stream == zero.stream == one.stream


@pytest.mark.parametrize("carry", [0.5, 1])
def test_training_rows_are_one_series(scenario, carry):
    text = LAGGED.replace("0.5 * prev(y) + normal()", f"{carry} * prev(y)")
    rows = scenario(text).rows(2500 if carry < 1 else 200)
    np.testing.assert_array_equal(rows["prev(y)"][1:], rows["y"][:-1])
    np.testing.assert_allclose(rows["y"], rows["x"] + rows["z"] + carry * rows["prev(y)"])


def test_contexts_come_from_series_that_have_settled(scenario):
    contexts = scenario(LAGGED, contexts=4000).contexts
    assert contexts["prev(x)"].var() == pytest.approx(1 / (1 - 0.5**2), rel=0.07)
    assert abs(contexts["x"].autocorr()) < 0.05


def test_text_carries_over_from_its_start(scenario):
    text = LAGGED.replace("  z:", '  s: where(prev(s) == "on", "off", "on")\n  z:')
    assert set(scenario(text + "start: {s: on}").rows(4)["s"][::2]) == {"off"}
    with pytest.raises(InputError, match="needs its first level in `start`"):
        scenario(text)


def test_the_quantity_and_the_cost_are_means_over_rounds(scenario):
    text = LAGGED.replace("max: 9", "max: 9, cost: 3 * z") + "maximize: z**2 + 0 * y\n"
    means = Spy(scenario(text), 2.0).played.means
    np.testing.assert_allclose([means.expected, means.cost], [[4] * 20, [6] * 20])
    same = scenario(text)
    with pytest.raises(InputError, match="in round 1, at stage 1: context 0 is left alone"):
        same.episodes.play(Passive(same.benchmark.task))


def test_a_constraint_across_stages_is_checked(scenario):
    text = TWO.replace("see: [m]", "see: [m, a]") + "constraints: [a + b <= 1]\n"
    Spy(scenario(text), 0.5)
    with pytest.raises(InputError, match=r"at stage 2: .* constraint a \+ b <= 1"):
        Spy(scenario(text), 0.6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            LAGGED.replace("rounds: horizon", ""),
            r"variables.x: prev\(x\) is a value .* Add `rounds`",
        ),
        (LAGGED.replace("context: [x]", "hidden: [x]"), "x is hidden, but a round opens"),
        (LAGGED.replace("0.5 * prev(x)", "1e9 * prev(x)"), "must not grow for ever"),
        (LAGGED + "start: {z: 1}", r"nothing uses prev\(z\)"),
        (LAGGED.replace("* prev(x)", "^ prev(x)") + "start: {x: 1}", "variables.x: cannot read"),
        (TWO.replace("noise", "x"), "x is a variable too"),
        (TWO.replace("m: a + u", "m: a + b") + "mutual: [[m, b]]", "sees m, which descends from b"),
    ],
)
def test_a_benchmark_that_cannot_be_is_refused(scenario, text, message):
    with pytest.raises(InputError, match=message):
        scenario(text)


def test_pi_gives_way_to_a_variable_or_parameter(scenario):
    text = TWO.replace("u: normal()", "u: pi")
    values = [
        scenario(changed).rows(1)["u"][0]
        for changed in (
            text,
            text.replace("{noise", "{pi: -2, noise"),
            text.replace("  u:", "  pi: 3\n  u:"),
        )
    ]
    assert values == [np.pi, -2, 3]


@pytest.mark.parametrize(
    ("name", "params", "chance"),
    [
        ("bermuda-staged", {}, 0.203),
        ("ride-hailing", {}, 0.031),
        ("trader", {}, 0.398),
        ("farmer", {}, 0.102),
        ("doctor", {}, 0.419),
        ("lagged-syn", {"horizon": 5}, 0.035),
        ("bermuda-lagged", {"horizon": 1}, 0.001),
    ],
)
def test_doing_nothing_has_its_known_chance(name, params, chance):
    benchmark = load_benchmark(name, params)
    played = Scenario(benchmark, 0, 4000, 5).episodes.play(Passive(benchmark.task))
    assert played.means.chance.mean() == pytest.approx(chance, abs=0.04 * np.sqrt(chance))


def test_plug_ins_of_both_kinds_in_an_experiment(project):
    project.write("two.yaml", TWO)
    project.write("staged.py", PLUGINS)
    methods = (
        "[staged:Cancels, staged:Plain, {name: staged:Cancels, label: wild, params: {second: 10}}]"
    )
    project.spec(methods, benchmarks="[two.yaml]", seeds=1, contexts=40, draws=50)
    assert project.run().status == 1
    cancels, plain, wild = project.results().cells.itertuples()
    assert cancels.success == pytest.approx(2 * norm.cdf(1) - 1, abs=0.03)
    assert cancels.regret == pytest.approx(0, abs=0.015)
    assert cancels.later_error == pytest.approx(abs(0.6827 - cancels.success))
    assert 0.75 < cancels.coverage < 1  # of an exact chance, by a truth from 50 episodes
    assert plain.success == pytest.approx(2 * norm.cdf(0.5 / np.sqrt(1.25)) - 1, abs=0.03)
    assert (cancels.played, plain.played, plain.ceiling) == ("", "in advance", "lower bound")
    assert "at stage 2: b is outside its bounds" in wild.error


def test_a_grid_of_horizons_is_played_round_by_round(project):
    project.write("staged.py", PLUGINS)
    project.write(
        "e.yaml",
        "benchmarks: [{name: lagged-syn, grid: {horizon: [1, 2]}}]\nseeds: 1\ncontexts: 5\n"
        "methods: [no-action, {name: staged:Plain, benchmarks: [lagged-syn]}]\n"
        "per_benchmark: {lagged-syn: {n_train: 30}}\npublished: {no-action: no-action}\n",
    )
    assert project.run(draw=True).status == 0
    results = project.results()
    assert list(results.cells["benchmark"].unique()) == [f"lagged-syn[horizon={h}]" for h in "12"]
    assert {(b["draws"], *b["n_train"]) for b in results.manifest["spec"]["benchmarks"]} == {
        (40, 30)
    }
    summary = (project.folder / "out" / "summary.md").read_text()
    assert "play round by round: staged:Plain" in summary
    assert "the oracle is the best policy" in summary


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ("[{name: trader, params: {p9: 1}}]", "benchmarks[0].params.p9: unknown parameter 'p9'"),
        ("[{name: trader, grid: {p1: [0.5, high]}}]", "grid.p1[1]: a benchmark's parameter is a"),
        ("[{name: trader, params: {p1: 2}}]", "in trader[p1=2]: "),
        ("[{name: trader, grid: {p1: [0.5, 0.5]}}]", "both be called 'trader[p1=0.5]'"),
        ("[{name: trader, params: {p1: 1}, grid: {p1: [0]}}]", "p1 is also set in `params`"),
    ],
)
def test_a_faulty_setting_is_placed(project, entries, message):
    project.spec("[no-action]", benchmarks=entries)
    assert message in project.run("--dry-run").err


def test_settings_can_be_overridden_and_are_told_apart(project):
    project.spec("[no-action]", benchmarks="[farmer, trader, {name: trader, params: {p1: 0.3}}]")
    out = project.run("--dry-run", "--set", "benchmarks.farmer.grid.pY=[0.1]").out
    assert all(f"  {name} (" in out for name in ("farmer[pY=0.1]", "trader", "trader[p1=0.3]"))


def test_a_setting_is_compared_with_its_own_published_figure(project):
    entries = "[{name: bermuda-lagged, grid: {horizon: [1, 2]}}]"
    sizes = {"seeds": 1, "n_train": 1000, "contexts": 50, "draws": 40}
    project.spec(
        "[no-action, gmur]",
        benchmarks=entries,
        published="{no-action: no-action, gmur: gmur}",
        **sizes,
    )
    project.run()
    rows = verdicts(Summary(project.results()))
    assert set(rows["benchmark"]) == {"bermuda-lagged[horizon=1]"}
    assert rows[["published", "verdict"]].to_numpy().tolist() == [
        [0.018, "above"],
        [0.103, "agrees"],
    ]


def test_a_derived_benchmark_keeps_its_stages(project):
    project.write("two.yaml", TWO)
    project.cli("sample", "two.yaml", "--rows", "100", "--out", "rows.csv")
    assert project.cli("derive", "two.yaml", "--data", "rows.csv", "--out", "d.yaml").status == 0
    given, derived = (load_benchmark(project.folder / name).task for name in ("two.yaml", "d.yaml"))
    assert derived.stages == given.stages
    done = project.cli("derive", "lagged-syn", "--data", "rows.csv", "--out", "r.yaml")
    assert "cannot honour `rounds`" in done.err
