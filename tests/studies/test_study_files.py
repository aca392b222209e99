import shutil

import pytest

import auf_bench
from auf_bench.api.reports import report
from auf_bench.errors import InputError
from auf_bench.experiments.reports.spec import FIGURES
from auf_bench.experiments.specs.reader import read_experiment
from auf_bench.experiments.specs.source import read_source
from auf_bench.experiments.studies.base import build_study
from auf_bench.specs.builtin import built_in


def parts_of(name, *overrides):
    source = read_source(name, overrides)
    settings = {k: v for k, v in source.data.items() if k not in ("description", "time_limit")}
    with source.locating():
        return build_study(settings.pop("study"), settings).parts()


@pytest.mark.parametrize(
    ("name", "count"), [("bank-case", 20), ("consistency", 8), ("surrogate", 1), ("tuning", 6)]
)
def test_the_built_in_files_are_valid(name, count):
    assert len(parts_of(name)) == count


def test_sensitivity_has_the_grid_and_moves_other_parameters_one_at_a_time():
    source = read_source("sensitivity")
    methods = read_experiment(source.data, source.path.parent, FIGURES).methods
    swept = [tuple(method.params) for method in methods]
    assert swept.count(("ridge_h", "ridge_x")) == 25
    assert set(swept[25:]) == {("bandwidth_x",), ("bandwidth_u",), ("bandwidth_a",), ("eta",)}


@pytest.mark.parametrize(
    ("name", "override", "message"),
    [
        ("bank-case", "context.X3=0.5", "unknown key 'X3'"),
        ("bank-case", "context.X1=2", "at most 1"),
        ("bank-case", "params.ridge=1", "Did you mean 'ridge_"),
        ("bank-case", "draws=1e9", "at most 200,000"),
        ("consistency", "n_train=[500, 100]", "rising order"),
        ("consistency", "etas=[1, 5]", "η above 1"),
        ("consistency", "benchmark=bnak", "Did you mean 'bank'"),
        ("consistency", "schedules={a: {params: {eta: 5}}}", "one target"),
        ("graphs", "benchmarks=[bank, missing.yaml]", "there is no file"),
        ("graphs", "benchmarks=[bank, my/Bank.yaml]", "two benchmarks are called 'bank'"),
        ("surrogate", "corners=[[0, 0], [1, 1], [3, 3]]", "one line"),
        ("surrogate", "noise=[1, 0]", "above 0"),
        ("tuning", "first_seed=5", "at least 1,000"),
        ("tuning", "benchmarks=[bnak]", "Did you mean 'bank'"),
        ("tuning", "benchmarks.bank.starts=[{rank: 50}]", "unknown searched parameter 'rank'"),
        ("tuning", "confirm.draws=1e6", "contexts × draws"),
    ],
)
def test_bad_settings_are_refused_before_any_work(name, override, message):
    with pytest.raises(InputError, match=message) as caught:
        parts_of(name, override)
    assert str(caught.value).startswith(f"--set {override}: ")


def test_an_edited_benchmark_gives_a_new_part(tmp_path):
    path = shutil.copy(built_in("benchmark")["bank"], tmp_path / "own.yaml")
    study = build_study("graphs", {"benchmarks": [str(path)]})
    before = study.parts()
    path.write_text(path.read_text().replace("beta(2, 2)", "beta(2, 3)"))
    assert study.parts() != before


def test_a_run_can_be_reported_again_without_its_benchmark_file(tmp_path):
    path = shutil.copy(built_in("benchmark")["bank"], tmp_path / "007.yaml")
    (tmp_path / "spec.yaml").write_text(f"study: graphs\nbenchmarks: ['{path}']\n")
    auf_bench.run(tmp_path / "spec.yaml", out=tmp_path / "out")
    figure = tmp_path / "out" / "figures" / "graph-007.png"
    first = figure.read_bytes()
    path.unlink()
    figure.unlink()
    assert report(tmp_path / "out").table["benchmark"].tolist() == ["007"]
    assert figure.read_bytes() == first
