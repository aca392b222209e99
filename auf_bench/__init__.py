"""Choose actions that avoid an undesired future, and compare the methods that do."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from auf_bench.api.advice import fit
    from auf_bench.api.evaluation import evaluate
    from auf_bench.api.experiments import run
    from auf_bench.api.influence import influence
    from auf_bench.api.models import load_model
    from auf_bench.benchmarks.loading import load_benchmark, load_task
    from auf_bench.errors import InputError
    from auf_bench.problem.decisions import Decisions

__all__ = [
    "Decisions",
    "InputError",
    "evaluate",
    "fit",
    "influence",
    "load_benchmark",
    "load_model",
    "load_task",
    "run",
]

# Imported on first use, so that `auf-bench --help` loads no numerical library.
_HOMES = {
    "Decisions": "problem.decisions",
    "InputError": "errors",
    "evaluate": "api.evaluation",
    "fit": "api.advice",
    "influence": "api.influence",
    "load_benchmark": "benchmarks.loading",
    "load_model": "api.models",
    "load_task": "benchmarks.loading",
    "run": "api.experiments",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
