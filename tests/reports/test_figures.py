from itertools import product

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest

from auf_bench.benchmarks.loading import load_benchmark
from auf_bench.display.style import new_figure, plain, save_figure, saved_figures
from auf_bench.experiments.reports import (
    calibration_figure,
    parameter_figures,
    result_figures,
    size_figures,
)
from auf_bench.experiments.reports.summary import Summary
from auf_bench.experiments.runner.results import load_results

RIDGES = [2e-4, 5e-4, 1e-3, 2e-3, 5e-3]


@pytest.fixture
def draw(made_up):
    def drawings(function, methods, **options):
        return list(function(Summary(load_results(made_up(methods, noise=0, **options)))))

    return drawings


def curves(axes):
    """The points of each line that has markers."""
    return [
        line.get_xydata().round(6).tolist() for line in axes.lines if line.get_marker() != "None"
    ]


def sensitivity():
    """A ridge grid and two one-at-a-time sweeps, which all pass through the same settings."""
    base = {"ridge_h": 1e-3, "ridge_x": 1e-3, "eta": 10, "bandwidth_a": 1}
    changes = [{"ridge_h": h, "ridge_x": x} for h, x in product(RIDGES, RIDGES)]
    changes += [{"eta": eta} for eta in (20, 5, 10)] + [{"bandwidth_a": 2}]
    settings = [base | change for change in changes]
    return {
        f"m{index}": {"params": p, "level": 100 * p["ridge_h"] + 10 * p["ridge_x"] + p["eta"] / 100}
        for index, p in enumerate(settings)
    }


def test_saving_is_repeatable_and_leaves_matplotlibs_settings_alone(tmp_path, hostile):
    before = dict(mpl.rcParams)
    for folder in "ab":
        figure, (axes,) = new_figure()
        for label in hostile:
            axes.plot([0, 1], label=plain(label, 20))
        assert len(axes.legend().texts) == len(hostile)
        save_figure(figure, tmp_path / folder / "eta-0.5")
    first, second = (saved_figures(tmp_path / folder) for folder in "ab")
    assert [path.name for path in first] == ["eta-0.5.pdf", "eta-0.5.png"]
    assert [path.read_bytes() for path in first] == [path.read_bytes() for path in second]
    assert dict(mpl.rcParams) == before


def test_plain_text():
    assert plain("$5 to $6\x00") == r"\$5 to \$6 "
    assert plain("abcdefghij", 7) == "abc…hij"


def test_the_results_figure_puts_each_method_at_its_mean(draw):
    failed = lambda b, m, n, s: m == "broken" or (m, s) == ("flaky", 0)  # noqa: E731
    methods = {"a": 0.4, "b": 0.6, "flaky": 0.8, "broken": 0.5}
    (drawing,) = draw(result_figures.results, methods, failed=failed)
    axes = drawing.figure.axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == list(methods)
    plain_dots, hollow, leader = curves(axes)
    assert (plain_dots, hollow[0], leader) == ([[0.4, 0]], [0.8, 2], [[0.6, 1]])
    assert [text.get_text() for text in axes.texts] == ["failed"]
    assert "hollow" in drawing.caption


def test_hundreds_of_labels_are_cut_to_the_best_and_the_caption_says_so(draw):
    methods = {f"m{index}": index / 400 for index in range(300)}
    (drawing,) = draw(result_figures.results, methods, benchmarks=["one"], seeds=2, contexts=1)
    labels = [label.get_text() for label in drawing.figure.axes[0].get_yticklabels()]
    assert labels == [f"m{index}" for index in range(276, 300)]
    assert "Of 300 methods, only the best 24" in drawing.caption


def test_the_regret_map_has_no_mean_for_an_unfinished_method(draw):
    failed = lambda *cell: cell == ("two", "b", 1000, 0)  # noqa: E731
    (drawing,) = draw(result_figures.regret, {"a": 0.8, "b": 0.5}, failed=failed)
    texts = [text.get_text() for text in drawing.figure.axes[0].texts]
    assert texts == [".100", ".400", ".100", ".400*", ".100", "–"]


def test_the_ridge_grid_leaves_out_the_other_sweeps(draw):
    (drawing,) = draw(parameter_figures.ridge_grid, sensitivity(), benchmarks=["one"], seeds=2)
    (axes,) = drawing.figure.axes
    expected = np.add.outer(100 * np.array(RIDGES), 10 * np.array(RIDGES)) + 0.1
    np.testing.assert_allclose(axes.images[0].get_array(), expected)
    assert (axes.get_ylabel(), axes.get_xlabel()) == ("ridge_h", "ridge_x")


@pytest.mark.parametrize(("built_in", "size", "count"), [(1, 1000, 2), (0, 1000, 1), (1, 500, 1)])
def test_the_published_ridge_table_is_drawn_only_where_it_applies(draw, built_in, size, count):
    digests = {"non-syn1": load_benchmark("non-syn1").digest} if built_in else {}
    options = {"benchmarks": ["non-syn1"], "digests": digests, "sizes": [size], "seeds": 1}
    drawings = draw(parameter_figures.ridge_grid, sensitivity(), **options)
    assert len(drawings) == count
    if count == 2:
        assert drawings[1].figure.axes[1].images[0].get_array()[2, 4] == 0.376


def test_parameter_curves_find_each_one_at_a_time_sweep(draw):
    options = {"benchmarks": ["one"], "seeds": 2, "figures": ["ridge-grid"]}
    (drawing,) = draw(parameter_figures.parameter_curves, sensitivity(), **options)
    assert {axes.get_xlabel(): curves(axes) for axes in drawing.figure.axes} == {
        "bandwidth_a": [[[1, 0.21], [2, 0.21]]],
        "eta": [[[5, 0.16], [10, 0.21], [20, 0.31]]],
    }


def test_a_benchmarks_own_parameters_count_in_a_sweep(draw):
    methods = {
        "a": {"level": 0.3, "params": {"eta": 1}},
        "b": {"level": 0.4, "params": {"eta": 2}, "per_benchmark": {"two": {"eta": 7}}},
    }
    (drawing,) = draw(parameter_figures.parameter_curves, methods)
    assert [curves(axes)[0][1] for axes in drawing.figure.axes] == [[2, 0.4], [7, 0.4]]


def test_learning_curves_have_a_panel_per_benchmark_and_sixteen_to_a_figure(draw):
    methods = {"a": lambda _benchmark, size, _seed: 0.9 - 10 / size}
    names = [f"b{index}" for index in range(17)]
    drawings = draw(
        size_figures.learning_curves, methods, benchmarks=names, sizes=[10000, 100], seeds=1
    )
    panels = [axes for drawing in drawings for axes in drawing.figure.axes]
    assert (len(drawings), [axes.get_title() for axes in panels]) == (2, names)
    assert curves(panels[0]) == [[[100, 0.1], [10000, 0.001]]]


def test_scalability_sets_exact_beside_low_rank(draw):
    methods = {
        f"rank {rank}": {"level": level, "params": {"rank": rank}, "extra": {"peak_memory_mb": mb}}
        for rank, level, mb in [("exact", 0.8, 900), (50, 0.6, 10), (200, 0.7, 40)]
    }
    methods["rank exact"]["max_n_train"] = 1000
    by_size, by_rank = draw(
        size_figures.scalability, methods, benchmarks=["one"], sizes=[1000, 9000]
    )
    assert curves(by_size.figure.axes[3])[:2] == [[[1000, 900]], [[1000, 10], [9000, 10]]]
    success = by_rank.figure.axes[0]
    assert curves(success) == [[[50, 0.6], [200, 0.7]]] * 2
    dashed = [line.get_ydata()[0] for line in success.lines if line.get_linestyle() == "--"]
    assert dashed == pytest.approx([0.8])


def test_calibration_scores_and_bins():
    decisions = pd.DataFrame(
        {"estimate": [0.25] * 6 + [0.95] * 5 + [0.5], "success": [0.2] * 6 + [0.7] * 5 + [0.5]}
    )
    decisions = decisions.assign(low=decisions["estimate"] - 0.1, high=decisions["estimate"] + 0.1)
    expected = {"gap": (6 * 0.05 + 5 * 0.25) / 12, "coverage": 7 / 12, "width": 0.2}
    assert calibration_figure.scores(decisions) == pytest.approx(expected)
    np.testing.assert_allclose(
        calibration_figure.reliability(decisions), [[0.25, 0.2], [0.95, 0.7]]
    )


def test_calibration_tells_a_score_from_a_probability(draw):
    def sure(p):
        return {"estimate": p, "is_probability": True, "low": p - 0.1, "high": p + 0.1}

    methods = {
        "silent": 0.5,
        "score": {"level": 0.5, "claims": lambda p: {"estimate": 2 * p, "is_probability": False}},
        "sure": {"level": 0.5, "claims": sure, "extra": {"coverage": 1.0}},
    }
    claims, coverage = draw(calibration_figure.calibration, methods)
    assert [(a.get_title(), a.get_xlabel(), a.texts[0].get_text()) for a in claims.figure.axes] == [
        ("score", "score (not a probability)", "gap .500"),
        ("sure", "claimed chance", "gap .000\ncoverage 1.000\nwidth .200"),
    ]
    assert curves(coverage.figure.axes[0])[0] == [[1, 0], [1, 1]]
