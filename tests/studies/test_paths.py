import shutil

import auf_bench
from auf_bench.specs.builtin import built_in


def test_a_study_finds_its_benchmarks_beside_its_file(tmp_path, monkeypatch):
    (folder := tmp_path / "specs").mkdir()
    shutil.copy(built_in("benchmark")["bank"], folder / "own.yaml")
    (folder / "draw.yaml").write_text("study: graphs\nbenchmarks: [own.yaml]\n")
    monkeypatch.chdir(tmp_path)
    auf_bench.run("specs/draw.yaml", out="out", jobs=1)
    assert (tmp_path / "out" / "figures" / "graph-own.png").is_file()


def test_a_path_given_to_a_built_in_experiment_starts_at_the_working_directory(
    tmp_path, monkeypatch, cli
):
    shutil.copy(built_in("benchmark")["bank"], tmp_path / "own.yaml")
    monkeypatch.chdir(tmp_path)
    finished = cli("run", "quick", "--set", "benchmarks=[own.yaml]", "--dry-run")
    assert finished.status == 0
    assert "own (seeds 3" in finished.out
