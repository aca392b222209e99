"""The kinds of setting that several studies share.

Benchmark files are read when a study lists its parts, and not when it is built, so that a report
can be drawn again without them.
"""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from auf_bench.benchmarks.loading import load_benchmark
from auf_bench.errors import InputError, listed, within
from auf_bench.experiments.specs.reader import check_rows
from auf_bench.experiments.specs.schema import Params, Rows
from auf_bench.experiments.studies.base import Part
from auf_bench.methods.abilities import demands
from auf_bench.methods.cme.method import Cme
from auf_bench.validation import validated


def _valid_for_cme(params: dict[str, Any]) -> dict[str, Any]:
    validated(Cme, params, "parameter")
    return params


def _rising(values: list[Any]) -> list[Any]:
    if sorted(set(values)) != values:
        raise InputError("list the values in rising order, each once.")
    return values


CmeParams = Annotated[Params, AfterValidator(_valid_for_cme)]
_RISING = AfterValidator(_rising)
Sizes = Annotated[list[Rows], Field(min_length=2), _RISING]
Etas = Annotated[list[Annotated[float, Field(gt=0, le=1e4)]], Field(min_length=2), _RISING]


def benchmark_part(reference: str, n_train: int = 0) -> Part:
    """A part names its benchmark's content too, so that an edited file is computed again.

    A study with training rows fits the paper's estimator, and takes only the paper's question.
    """
    benchmark = load_benchmark(reference)
    check_rows(benchmark, n_train)
    asked = demands(benchmark.task) + ["stages"] * benchmark.task.is_staged
    if n_train and asked:
        keys = listed("a goal that is no polytope" if d == "any-goal" else f"`{d}`" for d in asked)
        raise InputError(
            f"this study is about the highest chance of a polytope within bounds, but {reference} "
            f"has {keys}. Choose another benchmark, or compare settings of cme in an experiment "
            "with a `grid`."
        )
    return {"benchmark": reference, "digest": benchmark.digest}


def benchmark_parts(references: Collection[str], n_train: int = 0) -> list[Part]:
    """A part for each entry of the setting `benchmarks`, which is a list or a mapping."""
    parts: dict[str, Part] = {}
    for index, reference in enumerate(references):
        with within("benchmarks", reference if isinstance(references, Mapping) else index):
            if (name := Path(reference).stem.casefold()) in parts:
                raise InputError(f"two benchmarks are called {name!r}. Keep one, or rename a file.")
            parts[name] = benchmark_part(reference, n_train)
    return list(parts.values())
