"""The base of fitted objects that are their own file format."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from auf_bench.errors import InputError

# Small enough that sums and differences of such numbers stay finite.
Number = Annotated[float, Field(ge=-1e150, le=1e150)]


class Plain(BaseModel):
    """Immutable plain data, checked when it is built."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)


def require(holds: bool, message: str) -> None:
    if not holds:
        raise InputError(f"{message}.")


def rising(values: Iterable[float]) -> bool:
    return all(a <= b for a, b in pairwise(values))
