"""Experiment files and --set, through `run --dry-run`."""

import pytest

from auf_bench.specs.builtin import built_in

TOY = "benchmarks: [toy.yaml]\n"
CME = f"{TOY}methods: [cme]\n"
GRID = ", ".join(f"{key}: {list(range(1, 100))}" for key in ("eta", "ridge_h", "ridge_x", "rank"))


@pytest.mark.parametrize(
    ("text", "place", "message"),
    [
        ("", "1: ", "needs `benchmarks` and `methods`"),
        (TOY, "1: ", "'methods' is missing"),
        (f"{CME}seed: 3", "3: seed", "Did you mean 'seeds'?"),
        (f"{CME}seeds: 0", "3: seeds", "from 1 to 100,000"),
        (f"{CME}seeds: true", "3: seeds", "got True"),
        (f"{CME}seeds: 1e15", "3: seeds", "from 1 to 100,000"),
        (f"{CME}seeds:\n- 4\n- 4", "5: seeds[1]", "listed twice"),
        (f"{CME}n_train: [10, 10]", "3: n_train[1]", "listed twice"),
        (f"{CME}n_train: 1e9", "3: n_train", "at most 10,000,000"),
        (f"{CME}n_train: 2.5", "3: n_train", "a whole number"),
        (f"{CME}draws: 1e9", "3: draws", "contexts × draws may be"),
        (f"{CME}seeds: 100000\nn_train: [1, 2, 3]", "3: seeds", "200,000 cells"),
        (f"{CME}time_limit: 0", "3: time_limit", "above 0"),
        (f"{CME}figures: [regrets]", "3: figures[0]", "Did you mean 'regret'?"),
        (f"{CME}published: {{cmee: CME}}", "3: published.cmee", "Did you mean 'cme'?"),
        (f"{CME}per_benchmark: {{toi: {{seeds: 1}}}}", "3: per_b", "Did you mean 'toy'?"),
        (f"{CME}per_benchmark: {{toy: {{seed: 1}}}}", "3: per_b", "Did you mean 'seeds'?"),
        ("methods: [cme]\nbenchmarks: [bnak]", "2: benchmarks[0]", "Did you mean 'bank'?"),
        ("methods: [cme]\nbenchmarks: [no.yaml]", "2: benchmarks[0]", "there is no file"),
        ("methods: [cme]\nbenchmarks: [bank, b/bank.yaml]", "2: benchmarks[1]", "both be called"),
        (f"{TOY}methods:\n- care\n- cem", "4: methods[1]", "Did you mean 'cme'?"),
        (f"{TOY}methods:\n- cme\n- cme", "4: methods[1]", "'cme' is used twice"),
        (f"{TOY}methods:\n- name: cme\n  lable: a", "4: methods[0]", "Did you mean 'label'?"),
        (f"{TOY}methods:\n- name: cme\n  params: {{etta: 1}}", "4: methods[0].params", "'eta'?"),
        (f"{TOY}methods:\n- name: cme\n  params: {{ridge_h: -1}}", "4: methods[0]", "above 0"),
        (f"{TOY}methods:\n- name: cme\n  grid:\n    ridge_h:\n    - 1\n    - 0", "7: ", "above 0"),
        (f"{TOY}methods: [{{name: cme, grid: {{eta: [5, 5]}}}}]", "2: ", "used twice"),
        (f"{TOY}methods: [{{name: cme, grid: {{{GRID}}}}}]", "2: ", "2,000 methods"),
        (f"{TOY}methods: [{{name: cme, grid: {{eta: 5}}, params: {{eta: 1}}}}]", "2: ", "also set"),
        (f"{TOY}methods:\n- name: cme\n  per_benchmark: {{toi: {{}}}}", "4: ", "mean 'toy'?"),
        (f"{TOY}methods:\n- name: cme\n  per_benchmark:\n    toy: {{eat: 1}}", "5: ", "'eta'?"),
        (f"{TOY}methods: [{{name: cme, max_n_train: 5}}]", "2: ", "would never run"),
        (f"{TOY}methods: [{{name: oracle, params: {{a: 1}}}}]", "2: ", "no parameters"),
        (f"{TOY}methods: [nowhere:Thing]", "2: methods[0]", "cannot load the plug-in"),
        (f"{TOY}methods: [__main__:Thing]", "2: methods[0]", "Move it to a module"),
        (f"{TOY}methods: [{{name: mine:Fixed, params: {{valu: 1}}}}]", "2: ", "mean 'value'?"),
        ("study: surogate", "1: study", "Did you mean 'surrogate'?"),
        ("study: surrogate\netaz: [1, 2]", "2: etaz", "Did you mean 'etas'?"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_fault_is_named_with_its_line(project, text, place, message):
    project.write("b/bank.yaml", (project.folder / "toy.yaml").read_text())
    project.write("e.yaml", text)
    result = project.run()
    assert result.status == 2
    assert result.err.startswith(f"error: e.yaml:{place}")
    assert message in result.err
    assert not (project.folder / "out").exists()


def test_a_dry_run_expands_grids_and_sizes_and_writes_nothing(project):
    project.spec(
        "[{name: cme, grid: {ridge_h: [1e-4, 1], eta: [5, auto]}}, {name: care, max_n_train: 10}]",
        benchmarks="[toy.yaml, bank]",
        n_train="[10, 1e3]",
        per_benchmark="{bank: {seeds: [7], contexts: 9}}",
    )
    before = set(project.folder.rglob("*"))
    result = project.run("--dry-run")
    assert "cme[ridge_h=0.0001, eta=auto]" in result.out
    assert "bank (seeds 1, contexts 9, draws 2,000)" in result.out
    assert f"{(4 * 2 + 1) * (2 + 1)} cells: 0 saved" in result.out
    assert set(project.folder.rglob("*")) == before


@pytest.mark.parametrize(
    ("override", "shown"),
    [
        ("seeds=[3, 4, 5]", "toy (seeds 3,"),
        ("per_benchmark.toy.draws=7", "draws 7)"),
        ("methods.1=oracle", "  oracle\n"),
        ("methods[0].label=a=b", "  a=b\n"),
        ("methods.cme.grid.eta=[1, 2]", "cme[eta=2]"),
    ],
)
def test_set_reaches_any_key(project, override, shown):
    project.spec("[cme, no-action]")
    assert shown in project.run("--dry-run", "--set", override).out


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("seeds", "write KEY=VALUE"),
        ("sedes=1", "Did you mean 'seeds'?"),
        ("sedes.a=1", "Did you mean 'seeds'?"),
        ("seeds.a=1", "single value 2"),
        ("methods.2=cme", "has 2 entries"),
        ("methods.cem.label=a", "Did you mean 'cme'?"),
        ("methods.0.params.ridge_h=-1", "above 0"),
    ],
)
def test_a_bad_override_is_blamed_rather_than_the_file(project, override, message):
    project.spec("[cme, no-action]")
    result = project.run("--set", override)
    assert result.status == 2
    assert result.err.startswith(f"error: --set {override}: ")
    assert message in result.err


def test_benchmarks_and_plugins_are_found_beside_the_spec(project):
    project.write("sub/own.yaml", (project.folder / "toy.yaml").read_text())
    project.write("sub/beside.py", "from mine import Fixed as Method\n")
    project.write("sub/e.yaml", "benchmarks: [own.yaml]\nmethods: [beside:Method]\n")
    result = project.cli("run", "sub/e.yaml", "--dry-run")
    assert "20 cells" in result.out
    assert "results/runs/e" in result.out


@pytest.mark.parametrize("name", built_in("experiment"))
def test_every_built_in_experiment_is_valid(project, name):
    result = project.cli("run", name, "--dry-run")
    assert (result.status, result.err) == (0, "")
