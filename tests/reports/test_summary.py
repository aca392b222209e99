import numpy as np
import pytest
from scipy import stats

from auf_bench.experiments.reports import result_tables
from auf_bench.experiments.reports.summary import Summary
from auf_bench.experiments.runner.results import load_results


@pytest.fixture
def summary(made_up):
    return lambda *methods, **options: Summary(load_results(made_up(*methods, **options)))


def test_means_and_paired_differences_match_scipy(summary):
    def luck(level):
        return lambda _benchmark, _size, seed: level + 0.2 * np.sin(seed)

    methods = {"low": luck(0.5), "high": luck(0.53), "top": {"name": "oracle", "level": 0.9}}
    found = summary(methods, benchmarks=["one"], seeds=8)
    cells = found.results.cells.pivot(index="seed", columns="method", values="success")
    row = result_tables.numbers(found).set_index("method").loc["low"]
    for name, test in {
        "success": stats.ttest_1samp(cells["low"], 0),
        "regret": stats.ttest_1samp(0.9 - cells["low"], 0),
        "gain_over_no_action": stats.ttest_1samp(cells["low"] - 0.2, 0),
        "difference_from_leader": stats.ttest_rel(cells["low"], cells["high"]),
    }.items():
        ends = row[f"{name}_low"], row[f"{name}_high"]
        assert ends == pytest.approx(tuple(test.confidence_interval(0.95)), abs=1e-6)
    # The seeds' shared luck hides this difference from an unpaired comparison.
    assert stats.ttest_ind(cells["low"], cells["high"]).pvalue > 0.5
    behind = result_tables.by_benchmark(found, "behind")[0]
    assert (0, 1) in behind.bold
    assert behind.rows[1] == ["high", "leader"]


def test_failed_and_missing_seeds_show_and_cannot_lead(summary):
    found = summary(
        {"flaky": 0.8, "steady": 0.5, "broken": 0.7, "late": 0.7},
        noise=0,
        failed=lambda b, m, n, s: m == "broken" or (m, b, s) == ("flaky", "one", 2),
        missing=lambda b, m, n, s: m == "late",
    )
    table = result_tables.by_benchmark(found, "value")[0]
    assert table.rows == [
        ["flaky", "0.800 ± 0.000 [3/4]", "0.800 ± 0.000"],
        ["steady", "0.500 ± 0.000", "0.500 ± 0.000"],
        ["broken", "failed", "failed"],
        ["late", "missing", "missing"],
    ]
    assert table.bold == {(1, 1), (0, 2)}
    assert [row[:3] for row in result_tables.ranking(found).rows[:2]] == [
        ["1", "steady", "0.400 ± 0.000"],
        ["–", "flaky", "unfinished (7/8 cells)"],
    ]
    counts = result_tables.numbers(found)[["seeds", "failed", "missing"]]
    assert counts.to_numpy()[:4].tolist() == [[3, 1, 0], [4, 0, 0], [0, 4, 0], [0, 0, 4]]
    assert "Of 32 cells, 9 failed and 8 have not run." in result_tables.caveats(found)[0]
    failures = result_tables.messages(found)[0].rows
    assert ["one", "flaky", "ValueError: <b>no</b>", "1"] in failures
    assert ["two", "late", "not run yet", "4"] in failures


def test_a_size_that_a_method_skips_is_not_missing(summary):
    methods = {"exact": {"level": 0.6, "max_n_train": 100}, "fast": 0.5}
    found = summary(methods, sizes=[5000, 100], noise=0)
    assert result_tables.caveats(found) == []
    assert [row[:2] for row in result_tables.by_benchmark(found, "value")[0].rows] == [
        ["exact", "100"],
        ["fast", "100"],
        ["fast", "5,000"],
    ]
    assert [row[0] for row in result_tables.ranking(found).rows] == ["1", "2", "1"]


def test_one_seed_gives_a_mean_alone(summary):
    found = summary({"a": 0.5}, seeds=1, noise=0)
    assert result_tables.overview(found).iloc[0].tolist() == ["one", "a", "0.500", "0.400"]
    assert result_tables.caveats(found) == ["A mean of one seed has no interval."]


def test_the_ranking_weighs_benchmarks_equally_and_shares_places(summary):
    uneven = lambda benchmark, *_: 0.9 if benchmark == "one" else 0.3  # noqa: E731
    found = summary(
        {"uneven": uneven, "a": 0.7, "b": 0.7, "o": {"name": "oracle", "level": 0.9}}, noise=0
    )
    assert result_tables.ranking(found).rows == [
        ["1", "a", "0.200 ± 0.000", "0.200", "1 of 2"],
        ["1", "b", "0.200 ± 0.000", "0.200", "1 of 2"],
        ["3", "uneven", "0.300 ± 0.000", "0.600", "1 of 2"],
    ]


def test_estimates_and_warnings_are_listed_only_for_methods_that_give_them(summary):
    extra = {"estimate_error": 0.05, "warnings": "first | second"}
    found = summary({"quiet": 0.5, "sure": {"level": 0.5, "extra": extra}}, benchmarks=["one"])
    (errors,) = result_tables.by_benchmark(found, "estimate_error", "coverage")
    assert errors.rows == [["sure", "0.050 ± 0.000"]]
    assert result_tables.messages(found)[0].rows == [
        ["one", "sure", "first", "4"],
        ["one", "sure", "second", "4"],
    ]
