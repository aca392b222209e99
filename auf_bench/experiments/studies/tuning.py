"""`tuning`: the search behind tuned `cme`, scored on the simulator with seeds of its own."""

import json
from collections.abc import Sequence
from itertools import count, islice
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
import yaml
from matplotlib.axes import Axes
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from auf_bench.arrays import Array
from auf_bench.benchmarks.loading import load_benchmark
from auf_bench.display.style import BLUE, INK, ORANGE, RED, new_figure, plain, save_figure
from auf_bench.errors import InputError, unknown
from auf_bench.experiments.reports.result_tables import mean_texts
from auf_bench.experiments.runner.scenario import Scenario
from auf_bench.experiments.specs.schema import Contexts, Draws, Params, Rows
from auf_bench.experiments.studies.base import Part, Study
from auf_bench.experiments.studies.settings import CmeParams, benchmark_parts
from auf_bench.experiments.studies.tuning_search import SEARCHED, ParameterSpace, TuningSearch
from auf_bench.methods.cme.method import Cme
from auf_bench.numerics.seeds import rng_for
from auf_bench.specs.task_schema import Name, Schema

# Reported tables keep to the seeds below this one.
FIRST_TUNING_SEED = 1000
_MOST_POINTS = 5_000_000  # contexts × draws: 40 MB for each variable's noise
_CONFIRMED = ("default", "tuned")


def _searchable(params: Params) -> Params:
    for key in params:
        if key not in SEARCHED:
            raise InputError(unknown("searched parameter", key, SEARCHED), at=(key,))
    return params


class TuningBudget(Schema):
    """The search on one benchmark. It starts from `cme`'s defaults and from `starts`."""

    generations: Annotated[int, Field(ge=0, le=1000)] = 6
    starts: list[Annotated[CmeParams, AfterValidator(_searchable)]] = Field(default_factory=list)


class Scoring(Schema):
    """How one trial is scored, and on how many seeds the stage begins."""

    seeds: Annotated[int, Field(ge=1, le=1000)]
    contexts: Contexts
    draws: Draws

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if (points := self.contexts * self.draws) > _MOST_POINTS:
            raise InputError(
                f"contexts × draws may be {_MOST_POINTS:,}, got {points:,}. Lower either, and use "
                "more seeds instead.",
                at=("draws",),
            )
        return self


def _budgets(value: Any) -> Any:
    """A name, or a list of names, gets the default budget."""
    names = [value] if isinstance(value, str) else value
    if isinstance(names, list) and all(isinstance(name, str) for name in names):
        return {name: {} for name in names}
    return {k: {} if v is None else v for k, v in value.items()} if type(value) is dict else value


class Tuning(Study):
    benchmarks: Annotated[dict[Name, TuningBudget], Field(min_length=1), BeforeValidator(_budgets)]
    n_train: Rows = 1000
    first_seed: Annotated[int, Field(ge=FIRST_TUNING_SEED, lt=2**62)] = FIRST_TUNING_SEED
    samples: Annotated[int, Field(ge=1, le=10_000)] = 24
    search: Scoring = Scoring(seeds=4, contexts=32, draws=256)
    confirm: Scoring = Scoring(seeds=20, contexts=100, draws=500)

    def parts(self) -> list[Part]:
        return benchmark_parts(self.benchmarks, self.n_train)

    def compute(self, part: Part) -> pd.DataFrame:
        reference = str(part["benchmark"])
        budget, benchmark = self.benchmarks[reference], load_benchmark(reference)
        task, n, seeds = benchmark.task, self.n_train, count(self.first_seed)
        trials = []

        def score(stage: str, candidates: Sequence[Params], seed: int) -> Array:
            """Each candidate's success on the simulator. Every trial is recorded."""
            sizes = self.confirm if stage in _CONFIRMED else self.search
            scenario, found = Scenario(benchmark, seed, sizes.contexts, sizes.draws), []
            for params in candidates:
                policy = Cme(**params).fit(task, scenario.rows(n), scenario.method_rng(n))
                found.append(scenario.worlds.score(policy.decide(scenario.contexts).actions).mean())
                trials.append((Path(reference).stem, stage, seed, found[-1], json.dumps(params)))
            return np.array(found)

        rng = rng_for(benchmark.stream, self.first_seed, "tuning")
        search = TuningSearch(ParameterSpace.of(task), score, seeds, rng)
        start = search.screen([{}, *budget.starts], self.samples)
        finalists = [{}, start, *search.evolve(start, budget.generations)]
        winner = search.race("race", finalists, self.search.seeds, 2)
        for seed in islice(seeds, self.confirm.seeds):
            score("default", [{}], seed)
            score("tuned", [winner], seed)
        return pd.DataFrame(trials, columns=["benchmark", "stage", "seed", "success", "params"])

    def present(self, rows: pd.DataFrame, figures: Path) -> pd.DataFrame:
        groups = list(rows.groupby("benchmark", sort=False))
        figure, panels = new_figure(len(groups))
        for axes, (name, trials) in zip(panels, groups, strict=True):
            _draw_trials(axes, trials)
            axes.set_title(plain(name, 30))
        keys = {key.get_label(): key for a in panels for key in a.get_legend_handles_labels()[0]}
        figure.legend(handles=list(keys.values()), loc="outside lower center", ncols=3)
        save_figure(figure, figures / "tuning")
        return pd.DataFrame([_summary(str(name), trials) for name, trials in groups])


def _summary(name: str, trials: pd.DataFrame) -> dict[str, str]:
    is_search = ~trials["stage"].isin(_CONFIRMED)
    paired = trials[~is_search].pivot(index="seed", columns="stage", values="success")
    paired["gain"] = paired["tuned"] - paired["default"]
    scores = mean_texts(paired.melt(), "stage", "value")
    winner = json.loads(trials.loc[trials["stage"] == "tuned", "params"].iloc[0])
    pasted = yaml.safe_dump({name: winner}, default_flow_style=None, sort_keys=False, width=1000)
    return {
        "benchmark": name,
        **{str(stage): score for stage, score in scores.items()},
        "trials": str(is_search.sum()),
        "unseen seeds": f"{paired.index.min()}-{paired.index.max()}",
        "per_benchmark": pasted.strip(),
    }


def _draw_trials(axes: Axes, trials: pd.DataFrame) -> None:
    searched = trials[~trials["stage"].isin(_CONFIRMED)].reset_index()
    methods = [Cme(**json.loads(params)) for params in searched["params"]]
    kinds = [(not method.standardize, method.adjust_for == "paper") for method in methods]
    for raw, literal in sorted(set(kinds)):
        shown = searched.loc[[kind == (raw, literal) for kind in kinds], "success"]
        label = ("raw units" if raw else "standardised") + ", literal set" * literal
        colour, marker = ORANGE if raw else BLUE, "^" if literal else "o"
        axes.scatter(shown.index + 1, shown, 8, colour, marker=marker, lw=0, alpha=0.6, label=label)
    for boundary in searched.drop_duplicates("stage").index[1:]:
        axes.axvline(boundary + 0.5, color="#CCCCCC", lw=0.7, zorder=0)
    for stage, colour, dashes in (("default", INK, "--"), ("tuned", RED, "-")):
        mean = trials.loc[trials["stage"] == stage, "success"].mean()
        axes.axhline(mean, color=colour, ls=dashes, lw=1.1, label=f"{stage}, on unseen seeds")
    axes.set(xlabel="trial", ylabel="success")
