import pandas as pd
import pytest

from auf_bench.benchmarks.loading import load_benchmark
from auf_bench.experiments.reports import published
from auf_bench.experiments.reports.summary import Summary
from auf_bench.experiments.runner.results import load_results


@pytest.fixture
def judge(made_up):
    def verdicts(methods, names, **options):
        bank = {"benchmarks": ["bank"], "digests": {"bank": load_benchmark("bank").digest}}
        folder = made_up(methods, published=names, **{"noise": 0} | bank | options)
        summary = Summary(load_results(folder))
        rows = published.verdicts(summary)
        return rows.set_index("method"), published.verdict_table(summary, rows).note

    return verdicts


def test_verdicts_say_where_the_published_mean_lies(judge):
    methods = {"cme": 0.7, "cme-tuned": 0.83, "better": 0.9, "other": 0.5}
    rows, _ = judge(methods, {"cme": "cme", "cme-tuned": "cme", "better": "CME"})
    assert rows["verdict"].to_dict() == {"cme": "above", "cme-tuned": "agrees", "better": "below"}
    assert rows.loc["cme", ["published", "published_sd"]].tolist() == [0.82, 0.078]
    assert rows.loc["cme", "measured"] == pytest.approx(0.7)


def test_the_spread_between_contexts_widens_the_range_and_the_replay_repeats(judge):
    first, second = (judge({"a": 0.74}, {"a": "cme"}, noise=0.2, contexts=50)[0] for _ in "12")
    assert first.loc["a", "verdict"] == "agrees"
    assert first.loc["a", "measured_high"] < 0.82
    pd.testing.assert_frame_equal(first, second)


def test_an_unfinished_cell_gets_no_verdict(judge):
    rows, _ = judge({"a": 0.82}, {"a": "cme"}, failed=lambda *cell: cell[3] == 0)
    assert rows.loc["a", "verdict"] == "unfinished"


@pytest.mark.parametrize("options", [{"digests": {"bank": "a user's own"}}, {"sizes": [500]}])
def test_only_the_built_in_benchmark_at_the_papers_size_is_compared(judge, options):
    rows, note = judge({"a": 0.82}, {"a": "cme"}, **options)
    assert rows.empty
    assert "Not compared: bank." in note


def test_other_sizes_stay_out_of_the_replay(judge):
    level = lambda _benchmark, size, _seed: 0.7 if size == 1000 else 1.0  # noqa: E731
    rows, _ = judge({"a": level}, {"a": "cme"}, sizes=[1000, 5000])
    assert rows["verdict"].tolist() == ["above"]


def test_the_bank_case_gets_the_papers_figures_by_choice():
    table, _ = published.beside_bank_case(pd.DataFrame({"choice": ["single", "oracle", "nested"]}))
    assert table["published success"].fillna(0).tolist() == [0.473, 0, 0.875]
