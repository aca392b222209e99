"""The part of a manifest that a report reads, checked so that a damaged one gets a message."""

from typing import Any

from pydantic import BaseModel, Field

from auf_bench.errors import InputError, unknown
from auf_bench.experiments.reports.catalogue import FIGURES
from auf_bench.experiments.runner.results import MANIFEST, Results
from auf_bench.validation import validated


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
