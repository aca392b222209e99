"""What passes between a pool and its workers."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Job:
    """What a pool knows of a job. A subclass adds what its handler needs."""

    time_limit: float | None = None
    needs_new_process: bool = False


@dataclass(frozen=True)
class Failure:
    """Why a job gave no result."""

    reason: str


# `handler(job, start_clock)` returns a job's result, and calls `start_clock()` where the time limit
# begins. Each worker gets one copy, which can keep what jobs share. Raising ends the worker.
Handler = Callable[[Any, Callable[[], None]], Any]

# Yields each job with its result or Failure as it ends. Closing the generator stops the rest.
Pool = Callable[[Handler, Sequence[Job]], Generator[tuple[Any, Any], None, None]]
