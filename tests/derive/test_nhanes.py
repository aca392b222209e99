from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp

from auf_bench.benchmarks.derive.fidelity import Aggregates
from auf_bench.benchmarks.derive.storage import read_plain
from auf_bench.benchmarks.loading import load_benchmark, load_task
from auf_bench.benchmarks.nhanes.files import read_joined
from auf_bench.benchmarks.nhanes.variables import prepare
from auf_bench.benchmarks.oracle import best_actions
from auf_bench.benchmarks.worlds import Worlds
from auf_bench.experiments.studies.base import build_study
from auf_bench.specs.builtin import DATA


@pytest.fixture(scope="module")
def nhanes():
    return load_benchmark("nhanes")


def test_the_generator_has_the_tasks_graph(nhanes):
    graph = load_task(DATA / "nhanes" / "task.yaml").graph.parents
    assert {n: set(m.parents) for n, m in nhanes.mechanisms.items()} == {
        name: set(parents) for name, parents in graph.items()
    }


def test_the_validation_study_meets_every_limit_offline(tmp_path):
    study = build_study("nhanes-validation", {"rows": 30_000})
    summary = study.present(pd.concat(map(study.compute, study.parts())), tmp_path)
    assert summary["verdict"].tolist() == ["met"] * (1 + 3 + 17)
    assert summary["real"][0] == 0.357
    assert (tmp_path / "nhanes-validation.pdf").is_file()


def test_the_generator_and_aggregates_match_the_real_table(nhanes, real_table):
    real = prepare(read_joined(real_table("nhanes_2011_2018.csv")))
    generated = nhanes.sample(30_000, np.random.default_rng(0))
    stored = read_plain(DATA / "benchmarks" / "nhanes.aggregates.json", Aggregates)
    numbers = list(stored.numbers)
    assert len(real) == 7699 and len(numbers) == 13
    assert Aggregates.of(nhanes.task, real, list(stored.categories)) == stored
    assert max(ks_2samp(real[name], generated[name]).statistic for name in numbers) <= 0.05
    gaps = real[numbers].corr("spearman") - generated[numbers].corr("spearman")
    assert gaps.abs().to_numpy().max() <= 0.15
    rate = ((generated["HbA1c"] < 5.7) & (generated["FPG"] < 100)).mean()
    assert rate == pytest.approx(0.357, abs=0.025)


def test_bmi_matters_most_and_no_corner_beats_the_oracle(nhanes):
    rng = np.random.default_rng(0)
    contexts = nhanes.sample(2, rng)[list(nhanes.task.context)]
    worlds = Worlds.draw(nhanes, contexts, 4000, rng)
    names = list(nhanes.task.actions)
    low, high = nhanes.task.box(names, contexts)
    corners = np.array(list(product(*zip(low[0], high[0], strict=True))))
    actions = {name: np.tile(corners[:, j], (2, 1)) for j, name in enumerate(names)}
    scores = worlds.success(np.arange(2), actions)
    assert (worlds.score(best_actions(nhanes, contexts, rng)[0]) > scores.max(axis=1) - 0.01).all()
    effects = {
        name: abs(scores[actions[name] == low[0, j]].mean() - scores.mean())
        for j, name in enumerate(names)
    }
    assert effects.pop("BMI") > 3 * max(effects.values())
