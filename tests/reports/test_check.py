import pandas as pd
import pytest

COLUMNS = ["benchmark", "method", "n_train", "seed", "status", "success", "fit_seconds"]


def rows(method, *successes, benchmark="bank", n_train=1000):
    return [
        (benchmark, method, n_train, seed, "failed" if success is None else "ok", success, 1.0)
        for seed, success in enumerate(successes)
    ]


@pytest.fixture
def check(tmp_path, cli):
    """Check rows against reference rows. Each folder holds results.csv alone."""

    def run(new, reference, *options):
        for name, table in (("new", new), ("reference", reference)):
            (tmp_path / name).mkdir(exist_ok=True)
            pd.DataFrame(table, columns=COLUMNS).to_csv(
                tmp_path / name / "results.csv", index=False
            )
        return cli("check", tmp_path / "new", "--against", tmp_path / "reference", *options)

    return run


def test_order_timings_and_gains_do_not_matter(check):
    reference = rows("cme", 0.5, 0.7) + rows("NA", 0.2, 0.2)
    new = [(*row[:-1], 99.0) for row in rows("cme", 0.5, 0.7) + rows("NA", 0.9, 0.9)][::-1]
    status, out, err = check(new, reference)
    assert (status, err) == (0, "")
    assert out.startswith("check passed: cells paired: 4; means compared: 2;")


def test_each_regression_is_named_and_no_gain_elsewhere_hides_it(check):
    reference = rows("a", 0.5, 0.7) + rows("b", 0.5, 0.5) + rows("a", 0.5, n_train=50)
    new = rows("a", 0.48, 0.68) + rows("b", 0.9, 0.9) + rows("a", 0.4, n_train=50)
    status, out, _ = check(new, reference)
    assert status == 1
    assert out.splitlines()[:-1] == [
        "regression: a on bank with n_train 50: success fell by 0.1000, from 0.5000 to 0.4000, "
        "on 1 seed",
        "regression: a on bank with n_train 1000: success fell by 0.0200 ± 0.0000, from 0.6000 to "
        "0.5800, on 2 seeds",
    ]


@pytest.mark.parametrize(
    ("success", "options", "status"),
    [
        (0.49, [], 0),
        (0.4899, [], 1),
        (0.46, ["--tolerance", 0.05], 0),
        (0.4999, ["--tolerance", 0], 1),
        (0.5, ["--tolerance", 0], 0),
    ],
)
def test_the_tolerance(check, success, options, status):
    assert check(rows("a", success), rows("a", 0.5), *options)[0] == status


def test_only_shared_seeds_are_compared(check):
    assert check(rows("a", 0.4, 1.0, 1.0), rows("a", 0.5))[0] == 1
    status, _, err = check(rows("a", 0.5, 0.0, 0.0), rows("a", 0.5))
    assert status == 0
    assert "absent from the reference: 2 of 3 cells" in err


@pytest.mark.parametrize(
    ("new", "line"),
    [
        (rows("a", 0.9), "missing: a on bank with n_train 1000: seed 1"),
        (rows("renamed", 0.9, 0.9), "missing: a on bank with n_train 1000: seeds 0, 1"),
        ([], "missing: a on bank with n_train 1000: seeds 0, 1"),
        (rows("a", 0.9, None), "failed: a on bank with n_train 1000: seed 1"),
        (rows("a", 0.9, float("nan")), "failed: a on bank with n_train 1000: seed 1"),
        (rows("a", 0.9, 0.9) + rows("b", None), "failed: b on bank with n_train 1000: seed 0"),
    ],
)
def test_missing_and_failed_rows_fail(check, new, line):
    status, out, _ = check(new, rows("a", 0.5, 0.5))
    assert (status, out.splitlines()[0]) == (1, line)


def test_a_cell_that_failed_only_in_the_reference_is_noted(check):
    status, _, err = check(rows("a", 0.5, 0.5), rows("a", 0.5, None))
    assert status == 0
    assert "failed in the reference: a on bank with n_train 1000: seed 1" in err


@pytest.mark.parametrize(
    ("reference", "options", "message"),
    [
        ([], [], "no cell of the reference has a result"),
        (rows("a", None), [], "no cell of the reference has a result"),
        (rows("a", 0.5) * 2, [], "results.csv:3: this benchmark, method, n_train and seed came"),
        (rows("a", 50), [], "results.csv:2: success is not from 0 to 1"),
        (rows("a", "high"), [], "results.csv:2: success must be a number"),
        (rows("a", 0.5), ["--tolerance", "nan"], "the tolerance is a fall in a probability"),
        (rows("a", 0.5), ["--tolerance", "-0.1"], "the tolerance is a fall in a probability"),
        (rows("a", 0.5), ["--tolerance", "5"], "For one percentage point, give 0.01."),
    ],
)
def test_bad_input_is_refused(check, reference, options, message):
    status, out, err = check(rows("a", 0.5), reference, *options)
    assert (status, out) == (2, "")
    assert message in err


def test_a_weakened_method_fails_the_gate(tmp_path, cli):
    def run(name, cme_params):
        (tmp_path / f"{name}.yaml").write_text(
            f"benchmarks: [bank]\nmethods: [no-action, {{name: cme, params: {cme_params}}}]\n"
            "seeds: 2\nn_train: 300\ncontexts: 5\ndraws: 300\n"
        )
        assert cli("run", tmp_path / f"{name}.yaml", "--out", tmp_path / name, "--jobs", 1)[0] == 0
        return cli("check", tmp_path / name, "--against", tmp_path / "reference")

    assert run("reference", "{}")[0] == 0
    status, out, _ = run("confounded", "{adjust_for: []}")
    assert status == 1
    assert [line.partition(": success")[0] for line in out.splitlines()[:-1]] == [
        "regression: cme on bank with n_train 300"
    ]
