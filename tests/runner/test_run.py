"""Running, resuming and reusing, counted by the fits that really happen."""

import json
import shutil
import subprocess
import sys
from unittest.mock import patch

import pandas as pd
import pytest

from auf_bench import InputError, load_benchmark
from auf_bench.experiments.runner.cell import prepare_cell
from auf_bench.experiments.runner.results import CELL_COLUMNS, load_results
from auf_bench.experiments.runner.scenario import Scenario

METHODS = [
    "mine:Vandal",
    "{name: mine:Fixed, label: NA}",
    "{name: mine:Fixed, label: =x, per_benchmark: {toy: {value: 0.9}}}",
    "{name: mine:Random, label: '007'}",
    "{name: mine:Random, label: twin}",
    "no-action",
    "oracle",
    "cme",
]


def listed(methods):
    return f"[{', '.join(methods)}]"


@pytest.fixture(scope="module")
def first(new_project):
    project = new_project()
    project.spec(listed(METHODS))
    project.result = project.run(draw=True)
    return project


@pytest.fixture
def done(first, project):
    """A copy of the finished project at another path, with no fit logged."""
    shutil.copytree(first.folder, project.folder, dirs_exist_ok=True)
    (project.folder / "fits.log").unlink()
    return project


def test_scores_match_what_can_be_worked_out_by_hand(first):
    cells = first.results().cells
    assert list(cells.columns) == CELL_COLUMNS
    assert set(cells["status"]) == {"ok"}
    mean = cells.groupby("method").mean(numeric_only=True)
    expected = {"NA": 0.5, "=x": 0.9, "no-action": 0.25, "oracle": 1}
    assert mean["success"][list(expected)].to_dict() == pytest.approx(expected, abs=0.02)
    assert mean["no_action"].tolist() == [mean["success"]["no-action"]] * len(METHODS)
    assert mean["regret"].tolist() == pytest.approx(mean["success"]["oracle"] - mean["success"])
    assert mean["estimate_error"]["=x"] == pytest.approx(0.4, abs=0.02)
    assert mean["coverage"][["NA", "=x"]].tolist() == [1, 0]
    assert mean["interval_width"]["NA"] == pytest.approx(0.4)
    assert mean.loc["no-action", ["estimate_error", "coverage", "peak_memory_mb"]].isna().all()


def test_decisions_add_up_to_the_cells(first):
    results = first.results()
    means = results.decisions.groupby(["method", "seed"], sort=False)["success"].mean()
    assert means.tolist() == pytest.approx(results.cells["success"].tolist())
    by_method = results.decisions.groupby("method").first()
    assert json.loads(by_method["actions"]["=x"]) == {"a": 0.9}
    assert json.loads(by_method["actions"]["no-action"]) == {}
    assert by_method["is_probability"][["NA", "cme"]].tolist() == [True, False]
    assert "toy,'=x," in (results.folder / "results.csv").read_text()


def test_the_table_and_the_figures_place_are_printed(first):
    assert first.result.status == 0
    assert "no-action" in first.result.out
    assert "Figures: out/figures" in first.result.out
    assert list((first.folder / "out" / "figures").glob("*.png"))


def test_a_warning_is_shown_once_and_recorded_in_each_cell(first):
    assert first.result.err.count("rows were any good") == 1
    cells = first.results().cells
    assert cells["warnings"].str.contains("any good").tolist() == [True] * 2 + [False] * 14


def test_every_method_sees_the_rows_that_sample_writes(first):
    first.cli("sample", "toy.yaml", "--rows", "20", "--seed", "1", "--out", "rows.csv")
    rows = pd.read_csv(first.folder / "rows.csv")
    assert [float(total) for _, _, total in first.fits()[4:]] == [rows["y"].sum()] * 4


def test_the_oracle_runs_once_a_seed_and_twins_share_their_cells(first):
    assert len(first.saved()) == 2 * (len(METHODS) - 1)
    success = first.results().cells.groupby("method")["success"].apply(list)
    assert success["007"] == success["twin"]
    assert len(set(success["twin"])) == 2


def test_a_scenario_draws_its_data_once_for_all_methods(project):
    benchmark = load_benchmark(project.folder / "toy.yaml")
    scenario, sample = Scenario(benchmark, 0, 3, 10), type(benchmark).sample
    with patch.object(type(benchmark), "sample", autospec=True, side_effect=sample) as spy:
        for name in ("no-action", "care"):
            prepare_cell(scenario, name, {}, 20, measure_memory=False)()
    assert sorted(call.args[1] for call in spy.call_args_list) == [3, 20]


def test_reordering_and_describing_lose_nothing(first, done):
    done.spec(listed(METHODS[::-1]), seeds="[1, 0]", description="new", time_limit=5)
    done.edit("toy.yaml", "variables:", "# a comment\nvariables:")
    assert "0 computed, 16 reused" in done.run().err
    assert done.fits() == []
    assert done.results().cells["success"].tolist() == first.scores()["success"].tolist()[::-1]


@pytest.mark.parametrize(
    ("file", "old", "new", "saved"),
    [
        ("mine.py", "/ 3", "/ 4", 6),
        ("toy.yaml", "y >= 0", "y >= 0.1", 0),
        ("e.yaml", "value: 0.9", "value: 0.8", 14),
        ("e.yaml", "cme]", "{name: cme, params: {ridge_h: 1e-2}}]", 14),
        ("e.yaml", "cme]", "{name: cme, label: same, params: {ridge_h: 1e-3}}]", 16),
        ("e.yaml", "seeds: 2", "seeds: [1, 5]", 8),
        ("e.yaml", "n_train: 20", "n_train: 21", 2),
        ("e.yaml", "contexts: 3", "contexts: 4", 0),
        ("e.yaml", "draws: 2000", "draws: 2001", 0),
    ],
)
def test_a_change_invalidates_just_the_cells_that_it_affects(done, file, old, new, saved):
    done.edit(file, old, new)
    assert f"16 cells: {saved} saved" in done.run("--dry-run", "--replace").out


def test_an_edited_helper_of_a_plugin_changes_the_result(done):
    done.edit("shared_level.py", "0.5", "0.1")
    assert "10 computed, 6 reused" in done.run().err
    cells = done.results().cells
    assert cells["success"][cells["method"] == "NA"].mean() == pytest.approx(0.1, abs=0.02)


def test_damaged_cells_are_computed_again(first, done):
    cut, empty, swapped, keyless, altered, *rest = [
        p for p in done.saved() if '"low"' in p.read_text()
    ]
    cut.write_bytes(cut.read_bytes()[:100])
    empty.write_bytes(b"")
    shutil.copy(rest[0], swapped)
    keyless.write_text(keyless.read_text().replace('"warnings"', '"other"'))
    altered.write_text(altered.read_text().replace('"means": [[0.', '"means": [[0.1'))
    done.write("out/cells/.partial-0.json", "{")
    assert done.run().status == 0
    assert len(done.fits()) == 5
    assert done.scores().equals(first.scores())
    assert not list((done.folder / "out").rglob(".partial-*"))


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("results.csv", lambda text: text[: text.rindex(",ok,0.") + 7]),
        ("results.csv", lambda text: text[: text.rindex("toy,")]),
        ("decisions.csv", lambda text: text.replace("0.9", "0.8")),
    ],
)
def test_a_damaged_table_is_refused_and_a_run_restores_it(first, done, name, damage):
    whole = (done.folder / "out" / name).read_text()
    done.write(f"out/{name}", damage(whole))
    for command in (["report", "out"], ["check", "out", "--against", str(first.folder / "out")]):
        refusal = done.cli(*command, draw=True)
        assert (refusal.status, f"{name}: this was cut short or changed" in refusal.err) == (
            2,
            True,
        )
    assert "0 computed, 16 reused" in done.run().err
    assert (done.folder / "out" / name).read_text() == whole


def test_converted_line_endings_are_no_damage(first, done):
    path = done.folder / "out" / "results.csv"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert done.scores().equals(first.scores())


def test_another_specs_results_are_kept(first, done):
    before = (done.folder / "out" / "results.csv").read_bytes()
    for extra in ([], ["--dry-run"]):
        refusal = done.run("--set", "seeds=1", *extra)
        assert refusal.status == 2
        assert "differs in seeds" in refusal.err
        assert "--replace" in refusal.err
    assert "0 computed, 8 reused" in done.run("--set", "seeds=1", "--replace").err
    assert len(done.results().cells) == 8
    assert (done.folder / "out" / "replaced" / "1" / "results.csv").read_bytes() == before


@pytest.mark.parametrize("name", ["results.csv", "manifest.json", "figures/a.png", "summary.md"])
def test_files_that_are_not_ours_are_kept(project, name):
    project.spec("[no-action]")
    project.write(f"out/{name}", '{"mine": 1}')
    assert project.run().status == 2
    assert [p.read_text() for p in project.folder.glob("out/**/*.*")] == ['{"mine": 1}']


def test_a_newer_format_is_refused(done):
    done.edit("out/manifest.json", '"format_version": 2', '"format_version": 3')
    assert "Upgrade auf-bench" in done.run().err
    with pytest.raises(InputError, match="format version 3"):
        done.results()


def test_results_csv_alone_can_be_loaded_and_damage_is_named(first, tmp_path):
    text = (first.folder / "out" / "results.csv").read_text()
    (tmp_path / "results.csv").write_text(text)
    assert load_results(tmp_path).cells.equals(first.results().cells)
    (tmp_path / "results.csv").write_text(text.replace("NA,20,0,ok,", "NA,20,0,ok,x"))
    with pytest.raises(InputError, match=r"results.csv:4: success must be a number"):
        load_results(tmp_path)


def test_an_unguarded_script_with_two_workers_gives_the_same_results(first, done):
    done.write(
        "script.py",
        "import auf_bench, auf_bench.api.reports as reports\n"
        "reports.report = lambda folder: 'not drawn'\n"
        "table = auf_bench.run('e.yaml', out='two', jobs=2, overrides={'seeds': range(2)})\n"
        "print(len(table), *table.columns)\n",
    )
    done.write("meet", "")
    command = [sys.executable, "script.py"]
    script = subprocess.run(command, cwd=done.folder, capture_output=True, text=True, check=True)
    assert script.stdout.split() == ["16", *CELL_COLUMNS]
    assert len({process for _, process, _ in done.fits()}) == 2
    assert done.scores("two").equals(first.scores())
    assert done.results("two").decisions.equals(first.results().decisions)


def test_peak_memory_belongs_to_its_own_cell(project):
    project.spec("[{name: mine:Hungry, grid: {value: [1, 0.1]}}]", seeds=1, measure_memory="true")
    project.run()
    assert project.results().cells["peak_memory_mb"].tolist() == pytest.approx([200, 20], abs=10)


def test_a_study_is_saved_by_part_and_resumes(project):
    project.write("e.yaml", "study: graphs\nbenchmarks: [toy.yaml, bank]\n")
    assert "2 parts: 2 computed" in project.run().err
    rows = project.results().study_rows
    assert rows["benchmark"].tolist() == ["toy", "bank"]
    project.edit("out/study.csv", "bank", "bnak")
    assert "study.csv: this was cut short or changed" in project.cli("report", "out", draw=True).err
    assert "0 computed, 2 reused" in project.run().err
    assert project.results().study_rows.equals(rows)
    project.edit("toy.yaml", "y >= 0", "y >= 0.1")
    assert "1 saved, 1 to run" in project.run("--dry-run").out


def test_list_shows_what_is_built_in_with_defaults(project):
    shown = project.cli("list").out
    for text in ("non-syn1", "oracle", "ridge_h: 0.001", "standardize: true", "bank-case"):
        assert text in shown
    assert "non-syn1" not in project.cli("list", "methods").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sample", "bnak", "--out", "a.csv"], "Did you mean 'bank'?"),
        (["sample", "bank", "--out", "a.csv", "--rows", "10000000000"], "over the limit"),
        (["sample", "toy.yaml", "--out", "toy.yaml"], "must end in"),
        (["run", "surogate"], "Did you mean 'surrogate'?"),
        (["run", "surrogate", "--jobs", "0"], "at least 1"),
        (["run", "surrogate", "--out", "toy.yaml"], "is a file"),
    ],
)
def test_bad_arguments_are_refused(project, arguments, message):
    result = project.cli(*arguments)
    assert result.status == 2
    assert message in result.err
