import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, ndtr
from scipy.stats import ks_2samp, spearmanr
from typer.testing import CliRunner

from auf_bench.api.derive import Options, derive
from auf_bench.benchmarks.derive.fidelity import Aggregates, Fidelity
from auf_bench.benchmarks.derive.quantiles import knots, quantile_map
from auf_bench.benchmarks.loading import load_benchmark, load_task
from auf_bench.benchmarks.oracle import best_actions
from auf_bench.cli.main import app
from auf_bench.errors import InputError

TASK = "context: [x]\nactions: {a: {min: -2, max: 2}}\ngoal: [y >= 1]\nconfounders: [u]\n"


def confounded(n, effect=lambda a: a):
    x, u, e, f = np.random.default_rng(0).normal(size=(4, n))
    a = u + e
    return {"x": x, "u": u, "a": a, "y": x + effect(a) - 2 * u + 0.5 * f}


def sample(benchmark, n=20_000):
    return benchmark.sample(n, np.random.default_rng(1))


@pytest.mark.parametrize("mechanism", ["linear", "trees"])
def test_interventions_follow_the_true_effect_through_confounding(derived, success, mechanism):
    _, benchmark = derived(TASK, confounded(5000), mechanism, trees=150)
    for a in (-1.0, 0.0, 1.0):
        truth = ndtr((0.5 + a - 1) / np.hypot(2, 0.5))
        assert success(benchmark, {"x": 0.5}, {"a": a}) == pytest.approx(truth, abs=0.04)


@pytest.mark.parametrize(
    ("effect", "form"),
    [(np.negative, "linear"), (np.square, "formula"), (lambda a: 3 * np.sign(a), "trees")],
)
def test_auto_takes_the_simplest_form_that_fits(derived, effect, form):
    result, _ = derived(TASK, confounded(800, effect), "auto", trees=100)
    forms = {fit.name: fit.form for fit in result.fits}
    assert forms == {"x": "quantiles", "u": "linear", "a": "linear", "y": form}


def test_heaps_rounding_and_signs_are_kept(derived):
    rows = confounded(3000)
    rows["x"] = 60 * np.round(np.exp(rows["x"]) * 4)
    rows["u"] = np.minimum(rows["u"], 0.8)
    rows["y"] = np.round(np.maximum(rows["y"], 0), 1)
    generated = sample(derived(TASK, rows)[1])
    assert (generated["x"] % 60 == 0).mean() > 0.96
    assert (generated["u"].max(), generated["y"].min()) == (0.8, 0)
    assert generated["y"].round(1).equals(generated["y"])
    for name in ("x", "u", "y"):
        assert ks_2samp(rows[name], generated[name]).statistic < 0.04


def test_spread_follows_the_prediction(derived):
    rng = np.random.default_rng(0)
    a = rng.uniform(0, 2, 5000)
    task = "actions: {a: {min: 0, max: 2}}\ngoal: [y >= 1]\nconfounders: []"
    rows = sample(derived(task, {"a": a, "y": 5 * a + (0.2 + a) * rng.normal(size=5000)})[1])
    for at in (0.3, 1.7):
        near = rows[(rows["a"] - at).abs() < 0.05]
        assert (near["y"] - 5 * near["a"]).std() == pytest.approx(0.2 + at, rel=0.15)


def test_outliers_do_not_create_effects(derived, success):
    x, a, e = np.random.default_rng(0).normal(size=(3, 4000))
    columns = {"x": x, "a": a, "y": np.exp(0.5 * x + 1.5 * e)}
    _, benchmark = derived(TASK.replace("[u]", "[]"), columns, "trees", trees=60)
    for value in (-2.0, 0.0, 2.0):
        chance = success(benchmark, {"x": 1.0}, {"a": value})
        assert chance == pytest.approx(ndtr(0.5 / 1.5), abs=0.05)


def test_an_exact_function_stays_exact(derived):
    a, x = np.random.default_rng(0).integers(0, 15, (2, 600))
    rows = sample(derived(TASK.replace("[u]", "[]"), {"x": x, "a": a, "y": a + 2 * x})[1])
    assert rows["y"].equals(rows["a"] + 2 * rows["x"])


@pytest.mark.parametrize("mechanism", ["linear", "trees"])
def test_categories_anywhere_and_awkward_names(derived, success, mechanism):
    rng = np.random.default_rng(0)
    n = 3000
    region, code = rng.choice(["NA", "no", "$é: #"], n), rng.choice([3, 7], n)
    plan = np.where(rng.random(n) < np.where(code == 7, 0.8, 0.3), "plus", "1e3")
    calls = rng.integers(0, 3, n)
    good = rng.random(n) < expit(2 * (plan == "plus") - (code == 7) - (region == "NA") + calls - 1)
    task = """
    context: [home region]
    actions: {plan: {values: ["1e3", plus]}, "2020": {values: [0, 2]}}
    goal: ['`loan $tatus` == "repaid"']
    categorical: [code]
    graph: {plan: [code], loan $tatus: [home region, code, plan, "2020"]}
    alter: one
    """
    columns = {"home region": region, "code": code, "plan": plan, "2020": calls}
    columns["loan $tatus"] = np.where(good, "repaid", rng.choice(["late", "lost"], n))
    _, benchmark = derived(task, columns, mechanism, trees=50)
    assert benchmark.texts["home region"] == set(region)
    assert benchmark.task.allowed_sets == (("plan",), ("2020",))
    assert set(sample(benchmark)["code"]) == {3, 7}
    truth = expit(np.add.outer([0, -1], [0, 1, 2])).mean()
    chance = success(benchmark, {"home region": "NA"}, {"plan": "plus", "2020": np.nan})
    assert chance == pytest.approx(truth, abs=0.04)
    contexts = pd.DataFrame({"home region": ["no"]})
    assert best_actions(benchmark, contexts, rng)[0].notna().sum(axis=1).item() == 1


def test_a_context_that_is_evidence_informs_its_parent(derived, success):
    u, e, f, g = np.random.default_rng(0).normal(size=(4, 4000))
    task = TASK.replace("confounders: [u]", "graph: {x: [u], a: [u], y: [a, u]}")
    _, benchmark = derived(task, {"u": u, "x": u + e, "a": u + f, "y": u + f + 2 * u + g})
    truth = ndtr((2 * 0.75 - 1) / np.sqrt(4 * 0.5 + 1))
    assert success(benchmark, {"x": 1.5}, {"a": 0.0}) == pytest.approx(truth, abs=0.04)


def test_a_mutual_block_keeps_its_dependence_and_a_missing_edge_is_reported(derived):
    x, a, shared, e = np.random.default_rng(0).normal(size=(4, 2000))
    columns = {"x": x, "a": a, "y": a + 2 * shared, "z": x - 2 * shared + e}
    task = TASK.replace("confounders: [u]", "graph: {y: [a], z: [x]}")
    result, _ = derived(task, columns)
    assert any(re.search("of y and z is off.*probably lacks an edge", n) for n in result.notes)
    result, benchmark = derived(task + "mutual: [[y, z]]", columns, force=True)
    rows = sample(benchmark)
    assert rows["y"].corr(rows["z"]) == pytest.approx(-4 / np.sqrt(30), abs=0.04)
    assert not result.notes


def test_a_wrong_form_is_not_blamed_on_the_graph_alone(derived):
    x, a = np.random.default_rng(0).normal(size=(2, 2000))
    columns = {"x": x, "a": a, "y": a**3 * np.exp(x) - 2 * a}
    task = TASK.replace("confounders: [u]", "graph: {y: [x, a]}")
    notes = derived(task, columns)[0].notes
    assert any("an edge between them, so a mechanism may have the wrong form" in n for n in notes)
    assert not any("probably lacks" in note for note in notes)


def test_a_missing_edge_between_parents_does_not_rescale_an_effect(derived, success):
    x, e, a, f = np.random.default_rng(0).normal(size=(4, 3000))
    u = x + 0.2 * e
    task = TASK.replace("[x]", "[x, u]").replace("confounders: [u]", "graph: {y: [x, u, a]}")
    _, benchmark = derived(task, {"x": x, "u": u, "a": a, "y": 3 * (x - u) + a + f})
    chance = success(benchmark, {"x": 0.0, "u": 0.0}, {"a": 2.0})
    assert chance == pytest.approx(ndtr(1), abs=0.03)


def test_bounds_that_depend_on_the_row_never_cross(derived):
    rows = confounded(500)
    rows["the cap"] = rows["x"] + np.random.default_rng(1).exponential(size=500)
    task = TASK.replace("[x]", "[x, the cap]").replace("-2, max: 2", "x, max: '`the cap`'")
    _, benchmark = derived(task.replace("confounders: [u]", "graph: {y: [a, x]}"), rows)
    generated = sample(benchmark)
    low, high = benchmark.task.box(["a"], generated)
    assert (generated["the cap"] < generated["x"]).any()
    np.testing.assert_array_equal(low[:, 0], generated["x"])
    np.testing.assert_array_equal(high[:, 0], generated[["x", "the cap"]].max(axis=1))


@pytest.mark.parametrize("n", [20, 47, 600])
@pytest.mark.parametrize("mechanism", ["linear", "formula", "trees"])
def test_the_generator_holds_no_value_of_the_table(derived, n, mechanism):
    rows = {name: np.round(1000 + 10 * x, 3) for name, x in confounded(n).items()}
    result, benchmark = derived(TASK.replace(">= 1", ">= 1000"), rows, mechanism, trees=10)
    stored = np.array(re.findall(r"\d+\.\d+", result.files[1].read_text()), dtype=float)
    for name, column in rows.items():
        # Among this many numbers, a mean may equal some value by chance.
        assert np.isin(column, stored).mean() <= 0.03
        assert not np.isin([column.min(), column.max()], stored).any()
        mechanism = json.loads(result.files[1].read_text())["mechanisms"][name]
        assert len(mechanism["real"]) <= n / 5 + 4
        assert ks_2samp(column, sample(benchmark)[name]).pvalue > 0.05


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.tuples(st.integers(-50, 50), st.integers(1, 12)), min_size=20, max_size=60),
    st.sampled_from([1e-9, 0.1, 1 / 3, 1e9]),
    st.booleans(),
)
def test_maps_rise_and_knots_lie_on_the_distribution(repeats, unit, extrapolate):
    values = np.repeat(*zip(*repeats, strict=True)) * unit
    for probability, value in zip(*knots(values), strict=True):
        slack = 0.03 + 9 / len(values)
        assert (values < value).mean() - slack <= probability <= (values <= value).mean() + slack
    raw = np.random.default_rng(0).normal(size=5000) * unit
    xs, ys = quantile_map(raw, values, extrapolate)
    assert (np.diff(xs) >= 0).all() and (np.diff(ys) >= 0).all()
    assert ys[0] >= 0 or values.min() < 0


@pytest.mark.parametrize("mechanism", ["linear", "formula", "trees"])
def test_degenerate_columns_are_reproduced(derived, mechanism):
    rows = pd.DataFrame(confounded(300))
    rows = rows.assign(
        x=5.0,
        only="same",
        u=np.where(rows.index == 7, "rare", "usual"),
        tiny=1e-9 * rows["u"],
        clock=1.7e9 + rows["x"],
        spike=np.where(rows.index < 3, rows["a"], 0),
        y=(rows["y"] > 3).astype(int),
    )
    task = TASK.replace("[u]", "[only, u, tiny, clock, spike]").replace(">= 1", "== 1")
    generated = sample(derived(task, rows, mechanism, trees=10)[1])
    assert set(generated["x"]) == {5} and set(generated["only"]) == {"same"}
    assert set(generated["y"]) == {0, 1} and set(generated["spike"]) == {0}
    assert (generated["u"] == "rare").mean() < 0.02
    for name in ("tiny", "clock", "y"):
        assert ks_2samp(rows[name], generated[name]).statistic < 0.05


def test_a_fitted_variable_can_be_replaced_by_an_expression(derived):
    rows = confounded(500)
    rows["x"] = np.where(rows["x"] > 0, "north", "south")
    result, whole = derived(TASK, rows)
    path = result.files[0]
    path.write_text(path.read_text().replace("x: {fitted: out.fitted.json}", """x: '"north"'"""))
    generated, everywhere = sample(load_benchmark(path)), sample(whole)
    assert set(generated["x"]) == {"north"}
    expected = everywhere["y"][everywhere["x"] == "north"].mean()
    assert generated["y"].mean() == pytest.approx(expected, abs=0.06)


def test_fidelity_figures_match_scipy(tmp_path):
    (tmp_path / "task.yaml").write_text(TASK)
    task, real = load_task(tmp_path / "task.yaml"), pd.DataFrame(confounded(3000))
    other = pd.DataFrame(confounded(4000, np.abs))
    real["u"], other["u"] = np.sign(real["u"]), np.sign(other["u"] - 1)
    fidelity = Fidelity.of(Aggregates.of(task, real, ["u"]), task, other)
    distances = fidelity.select("distance").set_index("variable")["gap"]
    assert distances["y"] == pytest.approx(ks_2samp(real["y"], other["y"]).statistic, abs=0.004)
    assert distances["u"] == pytest.approx(real["u"].mean() / 2 - other["u"].mean() / 2, abs=1e-5)
    pair = fidelity.worst("correlation").iloc[0]
    expected = [spearmanr(t[pair["variable"]], t[pair["other"]])[0] for t in (real, other)]
    assert [pair["real"], pair["generated"]] == pytest.approx(expected, abs=1e-5)
    assert fidelity.select("goal")["generated"].item() == (other["y"] >= 1).mean()


@pytest.mark.parametrize(
    ("task", "change", "message"),
    [
        (TASK, lambda t: t.head(19), "19 complete rows"),
        (TASK, lambda t: t.assign(a=1), "action a never varies"),
        (TASK, lambda t: t.assign(x=[f"id{i // 3}" for i in t.index]), "x has 34 levels"),
        (TASK.replace(">= 1", "== 1"), lambda t: t, "task.yaml:3: goal: y is continuous"),
        (TASK.replace("min: -2", "min: 2 * x"), lambda t: t, "task.yaml:2: actions.a: the bounds"),
        (
            TASK.replace("min: -2, max: 2", "values: [up, out]"),
            lambda t: t.assign(a=np.where(t["a"] > 0, "up", "down")),
            "must occur in the table: unknown level of a 'out'",
        ),
    ],
)
def test_what_cannot_be_fitted_is_refused_and_nothing_is_written(
    derived, tmp_path, task, change, message
):
    with pytest.raises(InputError, match=message):
        derived(task, change(pd.DataFrame(confounded(100))))
    assert {path.name for path in tmp_path.iterdir()} == {"task.yaml", "table.csv"}


@pytest.mark.parametrize("name", ["out.yaml", "out.fitted.json", "out-validation.pdf"])
def test_no_file_is_replaced_without_force(derived, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=f"{name} exists"):
        derived(TASK, confounded(100))
    assert (tmp_path / name).read_text() == "mine"


def test_inputs_are_not_replaced_even_by_force(derived, tmp_path):
    derived(TASK, confounded(100))
    (tmp_path / "link.yaml").symlink_to(tmp_path / "table.csv")
    for task, out in [
        ("task.yaml", "task.yaml"),
        ("task.yaml", "link.yaml"),
        ("out.yaml", "out.yml"),
    ]:
        with pytest.raises(InputError, match="is an input"):
            derive(tmp_path / task, tmp_path / "table.csv", tmp_path / out, Options(force=True))


def test_the_same_table_gives_the_same_benchmark(derived):
    digests = {derived(TASK, confounded(200), "auto", trees=5, force=True)[1].digest for _ in "12"}
    assert len(digests) == 1


def test_the_command_prints_fidelity_and_draws_the_figure(tmp_path):
    rows = pd.DataFrame(confounded(200))
    rows["$x_{[b]$"] = np.where(rows.pop("x") > 0, "$\\up$", "down")
    rows.loc[:2, "y"] = np.nan
    rows.fillna(-999).to_csv(tmp_path / "table.csv", sep=";", decimal=",", index=False)
    (tmp_path / "task.yaml").write_text(TASK.replace("[x]", "['$x_{[b]$']"))
    task, data, out = (str(tmp_path / n) for n in ("task.yaml", "table.csv", "new/mine.yaml"))
    options = ["--data", data, "--out", out, "--trees", "9", "--missing", "y=-999"]
    result = CliRunner().invoke(app, ["derive", task, *options])
    assert result.exit_code == 0, result.output
    assert "Fitted to 197 complete rows" in result.stdout and "$x_{[b]$" in result.stdout
    assert f"Goal rate: real {(rows['y'].dropna() >= 1).mean():.3f}" in result.stdout
    assert "left out 3 of 200 rows" in result.stderr
    assert (tmp_path / "new/mine-validation.png").read_bytes().startswith(b"\x89PNG")
    assert load_benchmark(out).task.context == ("$x_{[b]$",)
