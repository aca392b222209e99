import json
from itertools import count

import numpy as np
import pytest

from auf_bench.benchmarks.loading import load_benchmark, load_task
from auf_bench.experiments.runner.scenario import Scenario
from auf_bench.experiments.studies.tuning_search import RANGES, ParameterSpace, TuningSearch
from auf_bench.methods.cme.method import Cme
from auf_bench.specs.documents import parse_document


def search_with(score, task="non-syn2"):
    return TuningSearch(
        ParameterSpace.of(load_task(task)), score, count(1000), np.random.default_rng(0)
    )


def test_the_search_finds_a_known_peak_through_noise():
    peak = {"bandwidth_x": 0.2, "bandwidth_a": 3.0, "ridge_h": 0.05}
    rng = np.random.default_rng(1)

    def truth(params):
        method = Cme(**params)
        misses = [np.log(getattr(method, name) / value) ** 2 for name, value in peak.items()]
        return -0.02 * sum(misses) - 0.1 * method.standardize - 0.1 * (method.adjust_for == "graph")

    def score(stage, candidates, seed):
        return (
            np.array([truth(p) for p in candidates])
            + rng.normal(0, 0.02, len(candidates))
            + seed % 3
        )

    search = search_with(score)
    winner = search.race("race", search.evolve(search.screen([{}], 8), 12), 4, 2)
    assert truth({}) < -0.5
    assert truth(winner) > -0.02


def test_a_race_drops_candidates_and_is_not_won_on_one_lucky_seed():
    met = []

    def score(stage, candidates, seed):
        met.append((seed, len(candidates)))
        return np.array([p["eta"] + 2 * (p["eta"] == 3 and seed == 1000) for p in candidates])

    candidates = [{"eta": eta} for eta in (1, 2, 3, 4, 4)]
    assert search_with(score).race("race", candidates, 1, 2) == {"eta": 4}
    assert met == [(1000, 4), (1001, 2), (1002, 2)]


def test_the_literal_set_is_tried_only_where_it_differs():
    assert len(ParameterSpace.of(load_task("bank")).variants({})) == 2
    variants = ParameterSpace.of(load_task("non-syn2")).variants({"eta": 3})
    assert {"eta": 3, "standardize": False, "adjust_for": "paper"} in variants
    assert len(variants) == 4


def test_parameters_survive_the_trip_through_the_cube():
    space = ParameterSpace.of(load_task("non-syn2"))
    for point in np.random.default_rng(0).random((20, len(space.names))):
        params = space.params(point)
        assert space.params(space.point(params)) == params
        assert all(low <= params[name] <= high for name, (low, high) in RANGES.items())


@pytest.fixture(scope="module")
def tuned(conduct):
    start = {"bandwidth_x": 8, "bandwidth_u": 8, "bandwidth_a": 0.12, "ridge_h": 0.1}
    return conduct(
        "tuning",
        benchmarks={"lin-syn1": {"generations": 1, "starts": [start]}},
        n_train=150,
        samples=2,
        search={"seeds": 1, "contexts": 6, "draws": 64},
        confirm={"seeds": 3, "contexts": 8, "draws": 100},
    )


def test_the_winner_is_confirmed_on_tuning_seeds_that_the_search_never_saw(tuned):
    rows, summary, figures = tuned
    seeds = rows.groupby("stage")["seed"].agg(set)
    assert rows["seed"].min() == 1000
    assert seeds["tuned"] == seeds["default"]
    assert sum(map(len, seeds.drop("default"))) == rows["seed"].nunique()
    assert summary["unseen seeds"][0] == f"{min(seeds['tuned'])}-{max(seeds['tuned'])}"
    assert {Cme(**json.loads(p)).standardize for p in rows["params"]} == {True, False}
    assert figures == ["tuning.pdf", "tuning.png"]


def test_the_printed_parameters_give_the_printed_success(tuned):
    rows, summary, _ = tuned
    method = Cme(**parse_document(summary["per_benchmark"][0], "pasted").data["lin-syn1"])
    benchmark, found = load_benchmark("lin-syn1"), []
    for seed in rows.loc[rows["stage"] == "tuned", "seed"]:
        scenario = Scenario(benchmark, seed, 8, 100)
        policy = method.fit(benchmark.task, scenario.rows(150), scenario.method_rng(150))
        found.append(scenario.worlds.score(policy.decide(scenario.contexts).actions).mean())
    assert summary["tuned"][0].startswith(f"{np.mean(found):.3f} ± ")
    assert float(summary["gain"][0].split()[0]) > 0.2
