"""What a spec can ask of its report, and the check that gives a damaged manifest a message."""

from typing import Any

from pydantic import BaseModel, Field

from auf_bench.errors import InputError, unknown
from auf_bench.experiments.runner.results import MANIFEST, Results
from auf_bench.validation import validated

# By name, the function that draws each from the results.
FIGURES = {
    "ridge-grid": "auf_bench.experiments.reports.parameter_figures:ridge_grid",
    "parameter-curves": "auf_bench.experiments.reports.parameter_figures:parameter_curves",
    "learning-curves": "auf_bench.experiments.reports.size_figures:learning_curves",
    "calibration": "auf_bench.experiments.reports.calibration_figure:calibration",
    "scalability": "auf_bench.experiments.reports.size_figures:scalability",
    "regret": "auf_bench.experiments.reports.result_figures:regret",
}

# What an experiment must hold for each to be drawn.
NEEDS = {
    "ridge-grid": "methods that set both ridge_h and ridge_x, and differ in nothing else",
    "parameter-curves": "methods that differ in one numeric parameter alone",
    "learning-curves": "a method",
    "calibration": "a method that estimates its own success",
    "scalability": "a method other than no-action and oracle",
    "regret": "a method other than oracle",
}


class _Benchmark(BaseModel):
    name: str
    digest: str
    hidden_confounders: list[str]
    seeds: list[int] = Field(min_length=1)
    contexts: int
    draws: int


class _Method(BaseModel):
    label: str
    name: str
    params: dict[str, Any]
    per_benchmark: dict[str, dict[str, Any]]
    max_n_train: int | None
    benchmarks: list[str] | None = None


class _Experiment(BaseModel):
    benchmarks: list[_Benchmark] = Field(min_length=1)
    methods: list[_Method] = Field(min_length=1)
    n_train: list[int] = Field(min_length=1)
    figures: list[str]
    published: dict[str, str]


class _Study(BaseModel):
    study: str
    settings: dict[str, Any]


class _Manifest(BaseModel):
    name: str
    spec: dict[str, Any]


def checked_spec(results: Results) -> dict[str, Any]:
    if not results.manifest:
        raise InputError(
            f"{results.folder}: there is no {MANIFEST} here to say what was run. Give a folder "
            "written by `run`."
        )
    try:
        spec = validated(_Manifest, results.manifest).spec
        validated(_Study if "study" in spec else _Experiment, spec)
        for name in set(spec.get("figures", ())) - set(FIGURES):
            raise InputError(unknown("figure", name, FIGURES))
    except InputError as error:
        place = "".join(f"{key}: " for key in error.at[-1:])
        raise InputError(
            f"{results.folder / MANIFEST}: {place}{error} Or run the experiment again."
        ) from None
    return spec
