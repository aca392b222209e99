"""One part of a study."""

import pkgutil
from collections.abc import Callable
from typing import Any

import pandas as pd

from auf_bench.experiments.runner.jobs import Record


def prepare(study: str, settings: dict[str, Any], part: dict[str, Any]) -> Callable[[], Record]:
    """`study` is a reference to its class, as `module:Class`."""
    built = pkgutil.resolve_name(study).model_validate(settings)

    def work() -> Record:
        rows: pd.DataFrame = built.compute(part)
        return {
            "columns": {
                str(name): [None if pd.isna(value) else _plain(value) for value in column.tolist()]
                for name, column in rows.items()
            }
        }

    return work


def _plain(value: Any) -> Any:
    value = value.item() if hasattr(value, "item") else value
    return value if isinstance(value, bool | int | float) else str(value)
