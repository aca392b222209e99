"""The keys, types and size limits of experiment files."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from auf_bench.errors import InputError
from auf_bench.specs.task_schema import Name, Names, Schema, distinct

MAX_ROWS = 10_000_000
MAX_SEEDS = 100_000
MAX_CONTEXTS = 100_000
MAX_METHODS = 2_000  # with grids expanded
MAX_BENCHMARKS = 2_000
MAX_CELLS = 200_000
MAX_DECISIONS = 5_000_000  # cells × contexts
MAX_NUMBERS = 250_000_000  # in one seed's training rows, and in its scoring noise: 2 GB each


def _as_whole(value: Any) -> Any:
    """1e6 is a whole number too."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _as_seeds(value: Any) -> Any:
    if isinstance(value, list):
        return value
    count = _as_whole(value)
    if type(count) is not int or not 1 <= count <= MAX_SEEDS:
        raise InputError(
            f"must be a number of seeds from 1 to {MAX_SEEDS:,}, or a list of seeds such as "
            f"[0, 7], got {value!r:.60}."
        )
    return list(range(count))


def _as_entry(value: Any) -> Any:
    return {"name": value} if isinstance(value, str) else value


def _as_mapping(value: Any) -> Any:
    return {} if value is None else value


_WHOLE = BeforeValidator(_as_whole)
Rows = Annotated[int, Field(ge=1, le=MAX_ROWS), _WHOLE]
Contexts = Annotated[int, Field(ge=1, le=MAX_CONTEXTS), _WHOLE]
Draws = Annotated[int, Field(ge=1), _WHOLE]
Seeds = Annotated[
    list[Annotated[int, Field(ge=0, lt=2**63), _WHOLE]],
    Field(min_length=1),
    BeforeValidator(_as_seeds),
    AfterValidator(distinct),
]
Sizes = Annotated[
    list[Rows], Field(min_length=1), BeforeValidator(_as_list), AfterValidator(distinct)
]
Params = Annotated[dict[str, Any], BeforeValidator(_as_mapping)]
Choices = Annotated[list[Any], Field(min_length=1), BeforeValidator(_as_list)]


class MethodEntry(Schema):
    name: str
    label: Name | None = None
    params: Params = Field(default_factory=dict)
    per_benchmark: dict[str, Params] = Field(default_factory=dict)
    grid: dict[str, Choices] = Field(default_factory=dict)
    max_n_train: Annotated[int, Field(ge=1), _WHOLE] | None = None
    benchmarks: Annotated[Names, Field(min_length=1)] | None = None


class BenchmarkEntry(Schema):
    name: str
    label: Name | None = None
    params: Params = Field(default_factory=dict)
    grid: dict[str, Choices] = Field(default_factory=dict)


class BenchmarkSizes(Schema):
    seeds: Seeds | None = None
    contexts: Contexts | None = None
    draws: Draws | None = None
    n_train: Sizes | None = None


class CommonKeys(Schema):
    """What a table of cells and a study share. Neither changes any result."""

    description: str = ""
    time_limit: Annotated[float, Field(gt=0, le=1e6)] = 900.0  # seconds


class ExperimentFile(CommonKeys):
    benchmarks: Annotated[
        list[Annotated[BenchmarkEntry, BeforeValidator(_as_entry)]],
        Field(min_length=1, max_length=MAX_BENCHMARKS),
        BeforeValidator(_as_list),
    ]
    methods: Annotated[
        list[Annotated[MethodEntry, BeforeValidator(_as_entry)]],
        Field(min_length=1, max_length=MAX_METHODS),
        BeforeValidator(_as_list),
    ]
    seeds: Seeds = Field(default_factory=lambda: list(range(20)))
    n_train: Sizes = Field(default_factory=lambda: [1000])
    contexts: Contexts = 50
    draws: Draws = 2000
    per_benchmark: dict[str, BenchmarkSizes] = Field(default_factory=dict)
    measure_memory: bool = False
    figures: Names = Field(default_factory=list)
    published: dict[str, str] = Field(default_factory=dict)
