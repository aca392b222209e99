"""Saved models: the same plan without the fit, from a file that keeps opening."""

import io
import json
import sys
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

import auf_bench
from auf_bench.advice.history.evidence import Evidence
from auf_bench.advice.planner import Recipe
from auf_bench.advice.saved import objects
from auf_bench.methods.chain.conditionals.fitting import Form
from auf_bench.methods.registry import BUILT_IN
from auf_bench.models.boosting import Boosting
from auf_bench.specs.builtin import built_in
from auf_bench.specs.tasks import restated_task

FORMAT_1 = Path(__file__).parent / "format1"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def same(first, second):
    pd.testing.assert_frame_equal(first, second, check_exact=True)


def members(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def edit_header(path, change):
    found = members(path)
    change(header := json.loads(found["auf-bench.json"]))
    with ZipFile(path, "w") as archive:
        for name, content in (found | {"auf-bench.json": json.dumps(header)}).items():
            archive.writestr(name, content)


@pytest.fixture
def model(task, history, new):
    new.to_csv("new.csv", index=False)
    auf_bench.fit(task, history, "care").save("loan.model")
    return Path("loan.model")


@pytest.mark.parametrize("method", BUILT_IN)
def test_every_method_gives_the_same_plan_without_fitting(method, task, history, new, monkeypatch):
    if method == "care":
        history.loc[:9, "profit"] = np.nan  # two readings, so two fits
    (advisor := auf_bench.fit(task, history[:100], method, seed=3)).save("m")
    expected = advisor.recommend(new[:3])
    for owner, name in ((Recipe, "fit"), (Evidence, "of"), (Boosting, "_start"), (Form, "choose")):
        monkeypatch.setattr(owner, name, None)
    same(auf_bench.load_model("m").recommend(new[:3]), expected)


def test_a_model_stands_in_for_the_task_its_graph_and_the_history(cli, history):
    Path("g.dot").write_text("digraph { income -> rate; income -> profit; rate -> profit }")
    Path("t.yaml").write_text(
        "context: income\nactions: {rate: {min: 3, max: 18}}\ngoal: profit > 350\ngraph: g.dot"
    )
    history.to_csv("h.csv", index=False)
    history[:5].assign(income=[999, *history.income[1:5]]).to_csv("rows.csv", index=False)
    source = ["t.yaml", "--data", "h.csv", "--seed", "2", "--missing", "income=999"]
    source += ["--method", "care"]

    def outputs(*source):
        rows = [*source, "--for", "rows.csv", "--out"]
        said = (
            cli("recommend", *rows, "plan.csv", "--report", "p.html"),
            cli("predict", *rows, "if.csv"),
        )
        assert [done.status for done in said] == [0, 0]
        names = "plan.csv", "if.csv", "p.html"
        return [done.out for done in said], [Path(name).read_bytes() for name in names]

    expected = outputs(*source)
    assert "<h2>A short rule</h2>" in Path("p.html").read_text(encoding="utf-8")
    assert "holds all 200 past rows" in cli("fit", *source, "--out", "m").out
    for name in ("g.dot", "t.yaml", "h.csv"):
        Path(name).unlink()
    assert outputs("m") == expected


@pytest.mark.parametrize("name", built_in("benchmark"))
def test_every_built_in_task_is_rebuilt_from_plain_data(name):
    task = auf_bench.load_task(name)
    found = restated_task(**json.loads(json.dumps(task.stated)))
    assert (found, found.variables) == (task, task.variables)


def test_format_1_keeps_opening(cli):
    """Never write these files again. The history is a sample of `loan` with further columns."""
    history = pd.read_csv(FORMAT_1 / "history.csv")
    reading = {"missing": ["income=999"], "dates": "day-first"}
    fresh = auf_bench.fit(FORMAT_1 / "task.yaml", history, seed=5, reading=reading, nonlinear=False)
    loaded = auf_bench.load_model(FORMAT_1 / "loan.model")
    assert (loaded.task, loaded.recipe) == (fresh.task, fresh.recipe)
    assert (loaded.reading, loaded.history.kinds) == (fresh.reading, fresh.history.kinds)
    assert loaded.findings == fresh.findings
    same(loaded.history.frame, fresh.history.frame)
    same(loaded.recommend(history[:1]), fresh.recommend(history[:1]))


@pytest.mark.parametrize("kind", ["groups", "counts"])
def test_other_code_fits_again_without_the_other_columns(kind, task_of, history, new, monkeypatch):
    if kind == "groups":
        task, heading = task_of(), "Groups"
        history["branch"] = [f"secret-{i % 40}" for i in range(len(history))]
        history["rate"] = history.groupby("branch").rate.transform("first")
    else:
        text = "context: region\nactions: {plan: {values: [basic, plus]}}\ngoal: won == 1\n"
        task, heading = task_of(text + "confounders: []\nweight: n"), "Weights"
        history["won"], history["month"] = history.profit > 350, history.index % 5
        history["month"] = "secret-" + history.month.astype(str)
        history = history.groupby(["region", "plan", "month", "won"]).size().reset_index(name="n")
    advisor = auf_bench.fit(task, history.assign(name="secret", pin=918273645.5), "care")
    assert ("by branch" if kind == "groups" else "counts 200 cases") in advisor.findings[heading]
    advisor.save("m")
    found = members("m")
    rows = pd.read_parquet(io.BytesIO(found.pop("rows.parquet")))
    stored = b"".join(found.values()) + rows.to_csv().encode()
    for secret in (b"secret", b"918273645", np.float64(918273645.5).tobytes()):
        assert secret not in stored
    monkeypatch.setattr(objects, "fingerprint", lambda: "a later release")
    with pytest.warns(UserWarning, match="fitted again from its stored rows"):
        loaded = auf_bench.load_model("m")
    assert loaded.findings == advisor.findings
    same(loaded.recommend(new), advisor.recommend(new))


def test_a_model_of_other_code_is_renewed_by_fit(model, cli):
    before = model.read_bytes()
    edit_header(model, lambda header: header.update(code="older"))
    assert "fitted again" in cli("recommend", model, "--for", "new.csv", "--out", "a.csv").err
    assert cli("fit", model, "--out", "renewed").status == 0
    assert Path("renewed").read_bytes() == before


def test_damage_is_refused_or_changes_nothing(model, new):
    whole, rng = model.read_bytes(), np.random.default_rng(0)
    expected, refused = auf_bench.load_model(model).recommend(new[:1]), 0
    for place in [*rng.integers(len(whole), size=30), *range(0, 60, 14), *range(-250, 0, 50)]:
        flipped = bytearray(whole)
        flipped[place] ^= 0x55
        model.write_bytes(whole[:place])
        with pytest.raises(auf_bench.InputError, match="damaged"):
            auf_bench.load_model(model)
        model.write_bytes(flipped)
        try:
            same(auf_bench.load_model(model).recommend(new[:1]), expected)
        except auf_bench.InputError as error:
            refused += "damaged" in str(error)
    assert refused >= 30


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda h: h.update(format_version=2, rows=1), "format version 2, and this release reads"),
        (lambda h: h["task"]["keys"].update(novelty=1), "a later release .*'novelty'.* Upgrade"),
        (lambda h: h.update(method="novelty"), "a later release .*unknown method"),
    ],
)
def test_a_newer_model_asks_for_an_upgrade(model, change, message):
    edit_header(model, change)
    with pytest.raises(auf_bench.InputError, match=message):
        auf_bench.load_model(model)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("recommend new.csv --for new.csv --out p.csv", "new.csv is not a model"),
        ("recommend absent --for new.csv --out p.csv", "there is no file 'absent'"),
        ("recommend task.yaml --for new.csv --out p.csv", "Add --data HISTORY"),
        ("recommend loan.model --data new.csv --for new.csv --out p.csv", "Leave out --data"),
        ("recommend loan.model --for new.csv --out p.csv --seed 1", "fitted already, with seed 0"),
        ("predict loan.model --for new.csv --out p.csv --method cme", "with care, not cme"),
        ("recommend loan.model --for new.csv --out loan.model", "is also the model"),
        ("fit task.yaml --data new.csv --out new.csv", "is also the history"),
        ("fit task.yaml --data new.csv --out task.yaml", "is also the task"),
        ("fit loan --data new.csv --out task.yaml", "exists and is no model"),
    ],
)
def test_slips_are_refused_and_change_no_file(model, cli, arguments, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = cli(*arguments.split())
    assert (done.status, message in done.err) == (2, True), done.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_save_keeps_what_was_there_when_it_fails(model, monkeypatch):
    advisor, before = auf_bench.load_model(model), {p: p.read_bytes() for p in Path().iterdir()}
    with pytest.raises(auf_bench.InputError, match="exists and is no model"):
        advisor.save("task.yaml")
    with pytest.raises(auf_bench.InputError, match="left as it is"):
        replace(advisor, task=replace(advisor.task, categorical=frozenset())).save(model)

    def full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(ZipFile, "writestr", full)
    with pytest.raises(OSError, match="No space"):
        advisor.save(model)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_plug_in_is_imported_only_when_the_caller_names_it(task, history, new, monkeypatch):
    Path("own_rule.py").write_text(
        "from auf_bench.methods.baselines.care import Care\n"
        "class Rule:\n"
        "    def __init__(self, size): assert size == 3\n"
        "    def fit(self, task, rows, rng): return Care().fit(task, rows, rng)\n"
    )
    monkeypatch.syspath_prepend(Path.cwd())
    advisor = auf_bench.fit(task, history, "own_rule:Rule", size=3)
    with pytest.warns(UserWarning, match="holds the rows but no fit"):
        advisor.save("m")
    del sys.modules["own_rule"]
    with pytest.raises(auf_bench.InputError, match="add --method own_rule:Rule"):
        auf_bench.load_model("m")
    assert "own_rule" not in sys.modules
    same(auf_bench.load_model("m", "own_rule:Rule").recommend(new), advisor.recommend(new))
