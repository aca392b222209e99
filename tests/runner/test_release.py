"""What the first release wrote still opens, whole."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from auf_bench import load_benchmark
from auf_bench.experiments.runner.results import load_results

RELEASE = Path(__file__).with_name("release")


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    shutil.copytree(RELEASE, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def assert_as_released(name):
    pd.testing.assert_frame_equal(pd.read_csv(name), pd.read_csv(RELEASE / name), rtol=1e-9)


@pytest.mark.parametrize("folder", ["experiment", "study"])
def test_the_report_has_the_same_numbers(cli, folder):
    Path(folder, "summary.csv").unlink()
    assert cli("report", folder).status == 0
    assert_as_released(f"{folder}/summary.csv")
    assert list(Path(folder, "figures").glob("*.png"))


def test_every_row_is_read_and_compared(cli):
    results = load_results("experiment")
    assert (len(results.cells), len(results.decisions)) == (12, 36)
    success = results.cells.groupby(["benchmark", "method"])["success"].mean()
    assert success["derived", "=cme"] == pytest.approx(0.797, abs=5e-4)
    status, out, _ = cli("check", "experiment", "--against", RELEASE / "experiment")
    assert (status, "cells paired: 12; means compared: 6" in out) == (0, True)


def test_the_derived_benchmark_has_the_same_digest_and_rows(cli):
    saved = load_results("experiment").manifest["spec"]["benchmarks"][1]
    assert load_benchmark("derived.yaml").digest == saved["digest"]
    Path("derived-sample.csv").unlink()
    cli("sample", "derived.yaml", "--rows", 20, "--seed", 1, "--out", "derived-sample.csv")
    assert_as_released("derived-sample.csv")


@pytest.mark.parametrize("folder", ["experiment", "study"])
def test_running_again_loses_nothing(cli, folder):
    status, _, err = cli("run", f"{folder}.yaml", "--out", folder, "--jobs", 1)
    assert (status, "Moved the earlier results" in err) == (0, True)
    for path in (RELEASE / folder).rglob("*.*"):
        place = "cells" if path.parent.name == "cells" else "replaced/1"
        assert Path(folder, place, path.name).read_bytes() == path.read_bytes()
    new, old = load_results(folder), load_results(Path(folder, "replaced", "1"))
    assert new.cells["no_action"].tolist() == pytest.approx(old.cells["no_action"].tolist())
    assert len(new.study_rows) == len(old.study_rows)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("results.csv", lambda t: t[: t.rindex(",ok,0.") + 7], ":13: this row is cut short"),
        ("results.csv", lambda t: t[: t.rindex(",ok,0.") + 7] + "\n", ":13: this row is cut short"),
        ("results.csv", lambda t: t.replace(",ok,0.", ",ok,0.1", 1), ":2: regret is not oracle"),
        ("decisions.csv", lambda t: t[:-5], ":37: this row is cut short"),
    ],
)
def test_a_damaged_experiment_is_refused(cli, name, damage, message):
    path = Path("experiment", name)
    path.write_text(damage(path.read_text()))
    for command in (
        ("report", "experiment"),
        ("check", "experiment", "--against", RELEASE / "experiment"),
        ("check", RELEASE / "experiment", "--against", "experiment"),
    ):
        status, _, err = cli(*command)
        assert (status, f"{name}{message}" in err) == (2, True)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda t: t[:-9], "study.csv:6: this row is cut short"),
        (lambda t: t.replace(",1.77", ",x1.77"), "study.csv:3: y1 must be a number"),
        (lambda t: t.replace("success", "other"), "not the rows of a surrogate study"),
        (lambda t: t.partition("\n")[0] + "\n", "not the rows of a surrogate study"),
    ],
)
def test_a_damaged_study_is_refused(cli, damage, message):
    path = Path("study", "study.csv")
    path.write_text(damage(path.read_text()))
    status, _, err = cli("report", "study")
    assert (status, message in err) == (2, True), err
